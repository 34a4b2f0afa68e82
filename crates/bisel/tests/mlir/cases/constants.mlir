// Each way to write a constant, as a result and as weights.

memref.global "private" constant @table : memref<2x3xi32> = dense<[[1, -2, 3], [2147483647, -2147483648, 0]]>
memref.global "private" constant @blob : memref<2x2xf32> = dense_resource<floats> {alignment = 128 : i64}
memref.global "private" @counter : memref<i64> = dense<40>
memref.global @zeros : memref<19xf32> = dense<0.0>
memref.global "private" @scratch : memref<19xf32> = uninitialized

// signed zeros
func.func @scalars() -> (i1, i8, i8, i16, i32, i64, index, f32, f32, f32, f32, f64, f64, f16, bf16) {
  %0 = arith.constant true
  %1 = arith.constant -128 : i8
  %2 = arith.constant 255 : i8
  %3 = arith.constant 0x7fff : i16
  %4 = arith.constant -7 : i32
  %5 = arith.constant -9223372036854775808 : i64
  %6 = arith.constant 12 : index
  %7 = arith.constant -0.0 : f32
  %8 = arith.constant 0xFF800000 : f32
  %9 = arith.constant 1.401300e-45 : f32
  %10 = arith.constant 3.40282347E+38 : f32
  %11 = arith.constant 0.1 : f64
  %12 = arith.constant 0x7FF8000000000000 : f64
  %13 = arith.constant 6.1e-5 : f16
  %14 = arith.constant 3.14159 : bf16
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14 : i1, i8, i8, i16, i32, i64, index, f32, f32, f32, f32, f64, f64, f16, bf16
}

func.func @lists() -> (tensor<2x3xf32>, tensor<37xi16>, tensor<f64>, tensor<3xf16>, tensor<3xbf16>, tensor<10xi1>, tensor<2xindex>) {
  %0 = arith.constant dense<[[1.5, -2.0, 0x7F800000], [1.0e-3, 0.0, 7.0]]> : tensor<2x3xf32>
  %1 = arith.constant dense<-300> : tensor<37xi16>
  %2 = arith.constant dense<2.5> : tensor<f64>
  %3 = arith.constant dense<[0.1, 65504.0, -6.0e-8]> : tensor<3xf16>
  %4 = arith.constant dense<[0.1, 1.0e38, -1.00390625]> : tensor<3xbf16>
  %5 = arith.constant dense<[true, false, false, true, true, true, false, false, false, true]> : tensor<10xi1>
  %6 = arith.constant dense<[5, -1]> : tensor<2xindex>
  return %0, %1, %2, %3, %4, %5, %6 : tensor<2x3xf32>, tensor<37xi16>, tensor<f64>, tensor<3xf16>, tensor<3xbf16>, tensor<10xi1>, tensor<2xindex>
}

func.func @strings() -> (tensor<3xf32>, tensor<2x3xi8>, tensor<5xi32>, tensor<12xi1>) {
  %0 = arith.constant dense<"0x0000803F000000C00000c040"> : tensor<3xf32>
  %1 = arith.constant dense<"0x017F80FF0002"> : tensor<2x3xi8>
  %2 = arith.constant dense<"0x78563412"> : tensor<5xi32>
  %3 = arith.constant dense<"0xA609"> : tensor<12xi1>
  return %0, %1, %2, %3 : tensor<3xf32>, tensor<2x3xi8>, tensor<5xi32>, tensor<12xi1>
}

// The same weights serve plain, transposed and as a result.
func.func @shared_weights(%x: tensor<9x2xf32>) -> (tensor<9x2xf32>, tensor<2x2xf32>) {
  %w = arith.constant dense_resource<floats> : tensor<2x2xf32>
  %zero = arith.constant dense<0.0> : tensor<9x2xf32>
  %e = tensor.empty() : tensor<2x2xf32>
  %t = linalg.transpose ins(%w : tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) permutation = [1, 0]
  %0 = linalg.matmul ins(%x, %w : tensor<9x2xf32>, tensor<2x2xf32>) outs(%zero : tensor<9x2xf32>) -> tensor<9x2xf32>
  %1 = linalg.matmul ins(%0, %t : tensor<9x2xf32>, tensor<2x2xf32>) outs(%x : tensor<9x2xf32>) -> tensor<9x2xf32>
  return %1, %w : tensor<9x2xf32>, tensor<2x2xf32>
}

func.func @byte_weights(%x: tensor<7x5xi8>) -> tensor<7x3xi32> {
  %w = arith.constant dense_resource<bytes> : tensor<5x3xi8>
  %bias = arith.constant dense<[100, -200, 300]> : tensor<3xi32>
  %e = tensor.empty() : tensor<7x3xi32>
  %0 = linalg.broadcast ins(%bias : tensor<3xi32>) outs(%e : tensor<7x3xi32>) dimensions = [0]
  %1 = linalg.matmul ins(%x, %w : tensor<7x5xi8>, tensor<5x3xi8>) outs(%0 : tensor<7x3xi32>) -> tensor<7x3xi32>
  return %1 : tensor<7x3xi32>
}

// The second call sees whether the first wrote to the constant.
func.func @constant_as_output(%a: tensor<2x5xf32>, %b: tensor<5x2xf32>, %x: f32) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<2x5xf32>, tensor<5x2xf32>) outs(%w : tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = tensor.insert %x into %w[%c1, %c1] : tensor<2x2xf32>
  return %0, %1 : tensor<2x2xf32>, tensor<2x2xf32>
}

func.func @globals(%ints: memref<2x3xi32>, %floats: memref<2x2xf32>, %row: memref<19xf32>) -> i64 {
  %table = memref.get_global @table : memref<2x3xi32>
  %blob = memref.get_global @blob : memref<2x2xf32>
  memref.copy %table, %ints : memref<2x3xi32> to memref<2x3xi32>
  linalg.add ins(%blob, %floats : memref<2x2xf32>, memref<2x2xf32>) outs(%floats : memref<2x2xf32>)
  %zeros = memref.get_global @zeros : memref<19xf32>
  %scratch = memref.get_global @scratch : memref<19xf32>
  linalg.add ins(%zeros, %row : memref<19xf32>, memref<19xf32>) outs(%scratch : memref<19xf32>)
  memref.copy %scratch, %zeros : memref<19xf32> to memref<19xf32>
  memref.copy %scratch, %row : memref<19xf32> to memref<19xf32>
  %counter = memref.get_global @counter : memref<i64>
  %old = memref.load %counter[] : memref<i64>
  %new = arith.addi %old, %old : i64
  memref.store %new, %counter[] : memref<i64>
  return %new : i64
}

// inputs: _ 0..0
func.func @poison(%x: f32, %never: i1) -> f32 {
  %0 = ub.poison : f32
  %1 = arith.select %never, %0, %x : f32
  return %1 : f32
}

{-#
  dialect_resources: {
    builtin: {
      floats: "0x040000000000803F000000C00000404000008040",
      bytes: "0x01000000017F80FF000203FD107080817E05FB"
    }
  }
#-}
