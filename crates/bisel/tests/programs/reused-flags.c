// Checks arithmetic whose flags or result an optimiser may use twice, on the values where they turn.
#include <stdint.h>

#define APART __attribute__((noinline)) static

static volatile int64_t edges[] = {0, 1, -1, 2, 128, -128, INT32_MAX, INT32_MIN, UINT32_MAX, 1LL << 32, INT64_MAX, INT64_MIN};
static volatile uint64_t seen;

// Keeps a value from the optimiser, so that a check shares nothing with what it checks.
#define HIDDEN(x) ({ volatile __typeof__(x) hidden = (x); hidden; })

#define TEST(T, U, name, result, test, wanted)                          \
  APART int name##_##T(U a, U b, U *out) {                              \
    T r = (T)(result);                                                  \
    *out = r;                                                           \
    if (test) { seen = 1; return 1; }                                   \
    return 0;                                                           \
  }                                                                     \
  static int check_##name##_##T(U a, U b) {                             \
    U out;                                                              \
    T r = HIDDEN((T)(result));                                          \
    return name##_##T(HIDDEN(a), HIDDEN(b), &out) == HIDDEN(wanted) && out == (U)r; \
  }

#define CHECKED(T, W, name, op, operator, second)                       \
  APART T name##_##T(T a, T b) {                                        \
    T r;                                                                \
    if (__builtin_##op##_overflow(a, (T)(second), &r)) return seen = 7; \
    return r ^ a;                                                       \
  }                                                                     \
  static int check_##name##_##T(T a, T b) {                             \
    W whole = HIDDEN((W)a operator (W)(T)(second));                     \
    return name##_##T(a, b) == (whole == (T)whole ? (T)whole ^ a : 7);  \
  }

#define EACH(T, U, test, checked)                                                                   \
  test(T, U, sum_zero, a + b, r == 0, r == 0) test(T, U, sum_sign, a + b, r < 0, r < 0)             \
  test(T, U, sum_above, a + b, r > 0, r > 0) test(T, U, sum_wraps, a + b, (U)r < a, (U)r < a)       \
  test(T, U, step_wraps, a + 1, (U)r < 1, (U)r < 1) test(T, U, down, a - 1, r != 0, r != 0)         \
  test(T, U, less, a - b, (T)a < (T)b, (T)a < (T)b) test(T, U, below, a - b, a < b, a < b)          \
  test(T, U, difference, a - b, r <= 0, r <= 0) test(T, U, masked, a & b, r > 0, r > 0)             \
  test(T, U, low_half, a & 0x80000001u, r < 0, r < 0) test(T, U, shifted, a << 3, r >= 0, r >= 0)   \
  test(T, U, by_count, a >> (b & 31), r == 0, r == 0) test(T, U, product, a * b, r == 0, r == 0)    \
  test(T, U, narrowed, a + b, (int8_t)r == 0, (int8_t)r == 0)                                       \
  checked(T, __int128, add, add, +, b) checked(T, __int128, sub, sub, -, b)                         \
  checked(T, __int128, mul, mul, *, b) checked(T, __int128, next, add, +, 1)                        \
  checked(T, __int128, less_128, sub, -, 128) checked(T, __int128, thrice, mul, *, 3)               \
  checked(U, unsigned __int128, add, add, +, b) checked(U, unsigned __int128, mul, mul, *, b)

EACH(int32_t, uint32_t, TEST, CHECKED)
EACH(int64_t, uint64_t, TEST, CHECKED)

APART uint64_t folded_product(uint64_t a, uint64_t b) {
  unsigned __int128 whole = (unsigned __int128)a * b;
  return (uint64_t)whole ^ (uint64_t)(whole >> 64);
}

#define RUN(T, U, name, ...) if (number++, !check_##name##_##T(a, b)) return number;

int main(void) {
  for (int i = 0; i < 144; i++) {
    int64_t a = edges[i / 12], b = edges[i % 12];
    int number = 0;
    EACH(int32_t, uint32_t, RUN, RUN)
    EACH(int64_t, uint64_t, RUN, RUN)
    unsigned __int128 whole = HIDDEN((unsigned __int128)(uint64_t)a * (uint64_t)b);
    if (folded_product(a, b) != ((uint64_t)whole ^ (uint64_t)(whole >> 64))) return 100;
  }
  return 0;
}
