// Checks slots, spills and stack arguments at offsets beyond what one instruction can reach.
#include <pthread.h>

struct block { long words[700]; };
static volatile long source = 1;

__attribute__((noinline)) static long ends(struct block b, long a1, long a2, long a3, long a4, long a5,
                                           long a6, long a7, long a8, double d, long last) {
  return b.words[0] + b.words[699] + a8 + (long)d + last;
}

static void *run(void *unused) {
  volatile char small[5000], medium[70000], large[20000000];
  volatile short odd[3001];
  struct block b = {{[0] = 1, [699] = 2}};
  long x = source * 3, y = source * 5;
  small[0] = 1, small[4999] = 2, medium[3] = 3, medium[69999] = 4;
  large[1] = 5, large[17000001] = 6, large[source * 19999999] = 7, odd[3000] = 8;
  if (ends(b, 0, 0, 0, 0, 0, 0, 0, x, 10.0, y) != 21) return (void *)1;
  long total = small[0] + small[4999] + medium[3] + medium[69999] + large[1] + large[17000001];
  return (void *)(long)(total + large[19999999] + odd[3000] + x + y != 44 ? 2 : 0);
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  void *status;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 << 20);
  if (pthread_create(&thread, &attributes, run, 0) || pthread_join(thread, &status)) return 3;
  return (long)status;
}
