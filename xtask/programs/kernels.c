// Prints the nanoseconds that each contender takes on three buffers: the best of several turns.
//
// Usage: kernels M N K CONTENDER...  The buffers suit a row-major product of floats of that size.
// A contender is `openblas`, `libxsmm`, or a shared library with the MLIR function `kernel`.
// A later one that takes twice as long as the third gets only one turn.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROW_MAJOR = 101, NOT_TRANSPOSED = 111, MOST_CONTENDERS = 256, TURNS = 12 };

// Our code reads no more of a descriptor than this.
struct buffer {
  float *allocated, *aligned;
  long offset;
};
typedef void contender(struct buffer *a, struct buffer *b, struct buffer *c);
typedef void generated(const float *a, const float *b, float *c);

void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
generated *libxsmm_smmdispatch(int, int, int, const int *, const int *, const int *, const float *, const float *,
                               const int *, const int *);

static int m, n, k;
static generated *from_libxsmm;

static void openblas(struct buffer *a, struct buffer *b, struct buffer *c) {
  cblas_sgemm(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, m, n, k, 1, a->aligned, k, b->aligned, n, 1, c->aligned, n);
}

// It is column-major.
static void libxsmm(struct buffer *a, struct buffer *b, struct buffer *c) { from_libxsmm(b->aligned, a->aligned, c->aligned); }

static contender *find(const char *name) {
  if (!strcmp(name, "openblas")) return openblas;
  if (strcmp(name, "libxsmm") != 0) return (contender *)dlsym(dlopen(name, RTLD_NOW), "_mlir_ciface_kernel");
  int no_flags = 0;
  from_libxsmm = libxsmm_smmdispatch(n, m, k, 0, 0, 0, 0, 0, &no_flags, &no_flags);
  return from_libxsmm ? libxsmm : 0;
}

static struct buffer buffer(long count) {
  float *data = aligned_alloc(64, (count + 15) / 16 * 64);
  for (long at = 0; at < count; at++) data[at] = (float)(at * 7 % 5 - 2);
  return (struct buffer){data, data, 0};
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  static contender *contenders[MOST_CONTENDERS];
  static double best[MOST_CONTENDERS];
  int count = argc - 4;
  if (count < 1 || count > MOST_CONTENDERS) return 2;
  m = atoi(argv[1]), n = atoi(argv[2]), k = atoi(argv[3]);
  for (int at = 0; at < count; at++)
    if (!(contenders[at] = find(argv[4 + at]))) return 1;
  struct buffer a = buffer((long)m * k), b = buffer((long)k * n), c = buffer((long)m * n);
  for (int turn = 0; turn < TURNS; turn++)
    for (int at = 0; at < count; at++) {
      if (turn > 0 && at > 2 && best[at] > 2 * best[2]) continue;
      // Warming the caches and the vector units also finds how many calls to time.
      long calls = 0;
      for (double end = nanoseconds() + 2e6; nanoseconds() < end; calls++) contenders[at](&a, &b, &c);
      double start = nanoseconds();
      for (long call = 0; call < calls; call++) contenders[at](&a, &b, &c);
      double each = (nanoseconds() - start) / (double)calls;
      if (turn == 0 || each < best[at]) best[at] = each;
    }
  for (int at = 0; at < count; at++) printf("%f\n", best[at]);
  free(a.allocated), free(b.allocated), free(c.allocated);
  return 0;
}
