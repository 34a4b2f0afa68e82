// The plainest `cblas_sgemm` and `cblas_dgemm`. They abort on arguments that a real library refuses.

#include <stdlib.h>

enum { ROW_MAJOR = 101, COLUMN_MAJOR, PLAIN = 111, TRANSPOSED, CONJUGATED };

struct steps {
  long row, column;
};

static struct steps steps_of(int order, int form, int rows, int columns, int leading) {
  int has_rows = (order == ROW_MAJOR) == (form == PLAIN);
  if (order < ROW_MAJOR || order > COLUMN_MAJOR || form < PLAIN || form > CONJUGATED) abort();
  if (rows < 0 || columns < 0 || leading < 1 || leading < (has_rows ? columns : rows)) abort();
  return has_rows ? (struct steps){leading, 1} : (struct steps){1, leading};
}

#define GEMM(name, T)                                                                                       \
  void name(int order, int a_form, int b_form, int m, int n, int k, T alpha, const T *a, int lda,           \
            const T *b, int ldb, T beta, T *c, int ldc) {                                                   \
    struct steps in_a = steps_of(order, a_form, m, k, lda), in_b = steps_of(order, b_form, k, n, ldb);      \
    struct steps in_c = steps_of(order, PLAIN, m, n, ldc);                                                  \
    for (int i = 0; i < m; i++)                                                                             \
      for (int j = 0; j < n; j++) {                                                                         \
        T sum = 0, *out = c + i * in_c.row + j * in_c.column;                                               \
        for (int l = 0; l < k; l++) sum += a[i * in_a.row + l * in_a.column] * b[l * in_b.row + j * in_b.column]; \
        *out = alpha * sum + (beta == 0 ? 0 : beta * *out);                                                 \
      }                                                                                                     \
  }

GEMM(cblas_sgemm, float)
GEMM(cblas_dgemm, double)
