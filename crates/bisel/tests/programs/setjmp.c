// Checks that values computed before a setjmp survive its second return, whatever ran in between.
#include <setjmp.h>

static jmp_buf buffer;
static volatile long source = 1, sink;

__attribute__((noinline)) static void bail(long a, long b) {
  sink = a + b;
  longjmp(buffer, 7);
}

int main(void) {
  long a = source * 3, b = source * 5, c = source * 7, d = source * 11, e = source * 13;
  long f = source * 17, g = source * 19, h = source * 23;
  double x = source * 0.5;
  volatile int rounds = 0;
  int code = setjmp(buffer);
  if (a + b + c + d + e + f + g + h != 98 || x != 0.5) return 1;
  if (code != (rounds ? 7 : 0)) return 2;
  if (rounds++ == 3) return 0;
  // The values above are dead here, so their places are tempting.
  long v[12];
  for (int i = 0; i < 12; i++) v[i] = source + i;
  long p = v[0] * source, q = v[1] * source, r = v[2] * source, s = v[3] * source;
  sink = _setjmp((jmp_buf){0});
  bail(p + q, r + s);
}
