// Calls the functions of `module.mlir` through its header, as C or as C++.

#include <stdio.h>
#include <stdlib.h>

#include "module.h"

int main(void) {
  float numbers[] = {1, 2, 3};
  bisel_memref_1d_f32 input = {numbers, numbers, 0, {3}, {1}};
  bisel_results_mlir_ciface_scale results;
  _mlir_ciface_scale(&results, &input, 3);
  const float *scaled = results.result0.aligned;
  printf("%g %g %g | %g | %d\n", scaled[0], scaled[1], scaled[2], results.result1, bisel_1_an____odd_name());
  free(results.result0.allocated);
  return 0;
}
