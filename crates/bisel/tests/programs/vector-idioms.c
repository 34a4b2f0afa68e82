// Checks the vector operations that have shorter code when more is known of their operands.
#include <stdint.h>

#define VECTOR(T, count) T __attribute__((vector_size(count * sizeof(T))))

static volatile int64_t numbers[] = {0, 1, -1, 127, -128, 255, 32767, -32768, 65535, INT32_MAX, INT32_MIN, 12345};
static volatile double floats[] = {0.0, -0.0, 1.5, -2.5, __builtin_nan(""), __builtin_inf(), 1.5};

#define PRODUCT(name, A, B, T, count, second)                                                         \
  __attribute__((noinline)) static void name(VECTOR(T, count) *out, VECTOR(A, count) *a, VECTOR(B, count) *b) { \
    VECTOR(T, count) y = __builtin_convertvector(*b, VECTOR(T, count)); (void)y;                      \
    *out = __builtin_convertvector(*a, VECTOR(T, count)) * (second);                                  \
  }                                                                                                   \
  static int check_##name(int i, int j) {                                                             \
    VECTOR(A, count) a; VECTOR(B, count) b; VECTOR(T, count) out;                                     \
    for (int lane = 0; lane < count; lane++) a[lane] = numbers[(i + lane) % 12], b[lane] = numbers[(j + 5 * lane) % 12]; \
    name(&out, &a, &b);                                                                               \
    for (int lane = 0; lane < count; lane++) {                                                        \
      volatile T x = a[lane], y = b[lane]; (void)y;                                                   \
      if (out[lane] != (T)(x * (second))) return 0;                                                   \
    }                                                                                                 \
    return 1;                                                                                         \
  }

#define PRODUCTS(each)                                                                                \
  each(shorts, int16_t, int16_t, uint32_t, 8, y) each(bytes, uint8_t, int8_t, uint32_t, 4, y)         \
  each(mixed, uint16_t, int16_t, uint32_t, 4, y) each(scaled, int16_t, int16_t, uint32_t, 4, 32767)   \
  each(too_large, int16_t, int16_t, uint32_t, 4, 32768) each(words, uint32_t, uint32_t, uint64_t, 4, y) \
  each(signed_words, int32_t, int32_t, uint64_t, 2, y) each(unlike, uint32_t, int32_t, uint64_t, 2, y) \
  each(upper, uint32_t, uint64_t, uint64_t, 2, y >> 32) each(wider, uint32_t, uint64_t, uint64_t, 2, y >> 31) \
  each(lower, uint32_t, uint64_t, uint64_t, 2, y & 0xffffffff)
PRODUCTS(PRODUCT)

// The loop is for the vectoriser.
#define CHOICE(name, T, choice)                                                                       \
  __attribute__((noinline)) static void name(T *restrict out, const T *x, const T *y) {               \
    for (int i = 0; i < 48; i++) { T a = x[i], b = y[i]; (void)b; out[i] = choice; }                  \
  }                                                                                                   \
  static int check_##name(int first, int j) {                                                         \
    T x[48], y[48], out[48];                                                                          \
    for (int i = 0; i < 48; i++) x[i] = floats[(i + first) % 7], y[i] = floats[i / 7];                \
    name(out, x, y);                                                                                  \
    for (int i = 0; i < 48; i++) {                                                                    \
      volatile T a = x[i], b = y[i]; (void)b;                                                         \
      T wanted = choice;                                                                              \
      if (__builtin_memcmp(&wanted, &out[i], sizeof wanted)) return 0;                                \
    }                                                                                                 \
    return 1;                                                                                         \
  }

#define CHOICES(each)                                                                                 \
  each(greater, float, a > b ? a : b) each(lesser, double, a < b ? a : b) each(other, float, a > b ? b : a) \
  each(positive, float, a > 0 ? a : 0) each(not_less, double, a >= b ? a : b) each(cleared, double, a > b ? 0 : a)
CHOICES(CHOICE)

#define RUN(name, ...) if (number++, !check_##name(i / 12, i % 12)) return number;

int main(void) {
  for (int i = 0; i < 144; i++) {
    int number = 0;
    PRODUCTS(RUN)
    CHOICES(RUN)
  }
  return 0;
}
