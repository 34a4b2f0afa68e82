/* Written by Bisel. A descriptor's `aligned + offset` is its first element. The functions
   do not read what a type fixes: sizes, strides, and the offset unless it is `?`.
   Release a tensor that is returned with free(result.allocated). */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef BISEL_MEMREF_1D_F32
#define BISEL_MEMREF_1D_F32
typedef struct { float *allocated, *aligned; int64_t offset, sizes[1], strides[1]; } bisel_memref_1d_f32;
#endif

/* (tensor<3xf32>, f32) -> (tensor<3xf32>, f32) */
typedef struct { bisel_memref_1d_f32 result0; float result1; } bisel_results_mlir_ciface_scale;
void _mlir_ciface_scale(bisel_results_mlir_ciface_scale *results, const bisel_memref_1d_f32 *arg0, float arg1);

/* () -> (i32) */
int32_t bisel_1_an____odd_name(void);

/* (i1, i8, i32) -> (i64) */
int64_t _mlir_ciface_report(bool arg0, int8_t arg1, int32_t arg2);

/* (i64) -> (i64) */
int64_t _mlir_ciface_pass_on(int64_t arg0);

/* (i64) -> (i1) */
bool _mlir_ciface_is_odd(int64_t arg0);

/* (i64) -> (i32) */
int32_t _mlir_ciface_low_word(int64_t arg0);

#ifdef __cplusplus
}
#endif
