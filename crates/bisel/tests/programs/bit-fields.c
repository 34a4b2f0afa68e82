// Checks the masks and shifts for which some targets have one instruction.
#include <stdint.h>

static volatile uint64_t numbers[] = {0, -1, 1, 0x8000, 0x80000000, 0x0123456789abcdef, 0xfedcba9876543210, 0x8000000000000800};
static volatile int seen;

// The second time, the optimiser sees no constant.
#define HIDDEN(k) ({ volatile __typeof__(k) hidden = (k); hidden; })
#define PLAIN(k) (k)

#define CASES(each, T, K)                                                           \
  each(T, insert_high, (a & K(0x7ff)) | b << K(11))                                 \
  each(T, insert_low, (a & ~(T)K(0x1fff)) | (b & K(0x1fff)))                        \
  each(T, insert_middle, (a & ~(T)K(0x1f00)) | (b & K(0x1f)) << K(8))               \
  each(T, scaled_field, (uint64_t)((uint32_t)a >> K(7) & K(0xff)) << K(4))          \
  each(T, raised_field, (a & K(0x3ff)) << K(5))                                     \
  each(T, high_bit, a & K(0x8000) ? (seen = 1, b) : (seen = 2, seen = 3, a))        \
  each(T, byte_count, a << (uint8_t)(b & K(31)) ^ a >> (uint16_t)(-b & K(31)))

#define DEFINE(T, name, value) __attribute__((noinline)) static T name##_##T(T a, T b) { return value; }
CASES(DEFINE, uint32_t, PLAIN)
CASES(DEFINE, uint64_t, PLAIN)

#define RUN(T, name, value) { T a = numbers[i / 8], b = numbers[i % 8]; if (number++, name##_##T(a, b) != (T)(value)) return number; }

int main(void) {
  for (int i = 0; i < 64; i++) {
    int number = 0;
    CASES(RUN, uint32_t, HIDDEN)
    CASES(RUN, uint64_t, HIDDEN)
  }
  return 0;
}
