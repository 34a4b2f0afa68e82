// Checks long double: arithmetic in its own precision, conversions, comparisons, calls and returns.
typedef long double real;
static volatile real one = 1, three = 3;
static volatile unsigned long long top = 0x8000000000000001ull;

__attribute__((noinline)) static real mix(int a, real b, double c, real d) { return (b - d) / c + a; }
__attribute__((noinline)) static _Complex long double pair(real x) { return __builtin_complex(x, -x - 1); }

int main(void) {
  if (one + 0x1p-60L == one || (double)(one + 0x1p-60L) != 1.0) return 1;
  if (mix(2, three * 5, 4.0, three) != 5) return 2;
  if ((unsigned long long)(real)top != top || (long long)(-three / 2) != -1) return 3;
  if (!(one < three) || one >= three || (one - one) / (one - one) == one) return 4;
  if (__real__ pair(three) != 3 || __imag__ pair(three) != -4) return 5;
  if (__builtin_fabsl(-three) != 3 || __builtin_copysignl(three, -one) != -3) return 6;
  if ((__int128)(three * 0x1p100L) != (__int128)3 << 100 || (float)(one / three) != 1.0f / 3) return 7;
  real total = 0;
  for (int i = 0; i < 20; i++) total += i & 1 ? three : mix(0, one, 1.0, 0);
  return total != 40 ? 8 : 0;
}
