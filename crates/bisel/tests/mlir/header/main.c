// Calls the functions of `module.mlir` through its header, as C or as C++.

#include <stdio.h>
#include <stdlib.h>

#include "module.h"

int64_t _mlir_ciface_report(bool arg0, int8_t arg1, int32_t arg2) { return (int64_t)arg0 + arg1 + arg2; }

int main(void) {
  float numbers[] = {1, 2, 3};
  bisel_memref_1d_f32 input = {numbers, numbers, 0, {3}, {1}};
  bisel_results_mlir_ciface_scale results;
  _mlir_ciface_scale(&results, &input, 3);
  const float *scaled = results.result0.aligned;
  printf("%g %g %g | %g | %d\n", scaled[0], scaled[1], scaled[2], results.result1, bisel_1_an____odd_name());
  // C counts on narrow integers being extended.
  int64_t wide = 0x1000001fe;
  printf("%ld %d %d\n", (long)_mlir_ciface_pass_on(wide), _mlir_ciface_is_odd(wide), _mlir_ciface_low_word(wide) == 0x1fe);
  free(results.result0.allocated);
  return 0;
}
