// Each of linalg's products, and a few of its windows. `windows.rs` generates the others.

func.func @matmul(%a: tensor<13x7xf32>, %b: tensor<7x37xf32>, %c: tensor<13x37xf32>) -> tensor<13x37xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<13x7xf32>, tensor<7x37xf32>) outs(%c : tensor<13x37xf32>) -> tensor<13x37xf32>
  return %0 : tensor<13x37xf32>
}

func.func @both_transposed(%a: memref<9x5xf64>, %b: memref<11x9xf64>, %c: memref<5x11xf64>) {
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%a, %b : memref<9x5xf64>, memref<11x9xf64>) outs(%c : memref<5x11xf64>)
  return
}

func.func @broadcast_operand(%a: tensor<6xf32>, %b: tensor<6x18xf32>, %c: tensor<3x18xf32>) -> tensor<3x18xf32> {
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%a, %b : tensor<6xf32>, tensor<6x18xf32>) outs(%c : tensor<3x18xf32>) -> tensor<3x18xf32>
  return %0 : tensor<3x18xf32>
}

func.func @strided_operands(%a: memref<7x9xf32, strided<[1, 8], offset: 2>>, %b: memref<9x19xf32, strided<[41, 2]>>, %c: memref<7x19xf32, strided<[23, 1], offset: ?>>) {
  linalg.matmul ins(%a, %b : memref<7x9xf32, strided<[1, 8], offset: 2>>, memref<9x19xf32, strided<[41, 2]>>) outs(%c : memref<7x19xf32, strided<[23, 1], offset: ?>>)
  return
}

func.func @one_tensor_thrice(%a: tensor<17x17xf32>) -> tensor<17x17xf32> {
  %0 = linalg.matmul ins(%a, %a : tensor<17x17xf32>, tensor<17x17xf32>) outs(%a : tensor<17x17xf32>) -> tensor<17x17xf32>
  %1 = linalg.matmul ins(%0, %0 : tensor<17x17xf32>, tensor<17x17xf32>) outs(%0 : tensor<17x17xf32>) -> tensor<17x17xf32>
  return %1 : tensor<17x17xf32>
}

// A lane of padding must not bring a NaN or an infinity into another's sum.
// inputs: edges 0..1 0..0
func.func @special_values(%a: tensor<19x1xf32>, %b: tensor<1x5xf32>, %c: tensor<19x5xf32>) -> tensor<19x5xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<19x1xf32>, tensor<1x5xf32>) outs(%c : tensor<19x5xf32>) -> tensor<19x5xf32>
  return %0 : tensor<19x5xf32>
}

func.func @empty_sum(%a: tensor<3x0xf32>, %b: tensor<0x5xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<3x0xf32>, tensor<0x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// Pairs of the largest products overflow an i16.
// inputs: edges
func.func @bytes(%a: tensor<5x23xi8>, %b: tensor<23x19xi8>, %c: tensor<5x19xi32>) -> (tensor<5x19xi32>, tensor<5x19xi32>) {
  %0 = linalg.matmul ins(%a, %b : tensor<5x23xi8>, tensor<23x19xi8>) outs(%c : tensor<5x19xi32>) -> tensor<5x19xi32>
  %1 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : tensor<5x23xi8>, tensor<23x19xi8>) outs(%c : tensor<5x19xi32>) -> tensor<5x19xi32>
  return %0, %1 : tensor<5x19xi32>, tensor<5x19xi32>
}

// inputs: edges
func.func @other_integers(%a: memref<5x5xi16>, %b: memref<5x5xi32>, %c: memref<5x5xi64>, %d: memref<5x5xi8>) {
  linalg.matmul ins(%a, %a : memref<5x5xi16>, memref<5x5xi16>) outs(%b : memref<5x5xi32>)
  linalg.matmul ins(%a, %b : memref<5x5xi16>, memref<5x5xi32>) outs(%c : memref<5x5xi64>)
  linalg.matmul ins(%b, %c : memref<5x5xi32>, memref<5x5xi64>) outs(%d : memref<5x5xi8>)
  return
}

// inputs: 0..1 0..1 0..0
func.func @booleans(%a: tensor<6x3xi1>, %b: tensor<3x21xi1>, %c: tensor<6x21xi1>) -> tensor<6x21xi1> {
  %0 = linalg.matmul ins(%a, %b : tensor<6x3xi1>, tensor<3x21xi1>) outs(%c : tensor<6x21xi1>) -> tensor<6x21xi1>
  return %0 : tensor<6x21xi1>
}

func.func @mixed_types(%a: tensor<4x9xf16>, %b: tensor<9x17xi8>, %c: tensor<4x17xf32>, %d: tensor<17x3xbf16>, %e: tensor<4x3xf64>) -> tensor<4x3xf64> {
  %0 = linalg.matmul ins(%a, %b : tensor<4x9xf16>, tensor<9x17xi8>) outs(%c : tensor<4x17xf32>) -> tensor<4x17xf32>
  %1 = linalg.matmul ins(%0, %d : tensor<4x17xf32>, tensor<17x3xbf16>) outs(%e : tensor<4x3xf64>) -> tensor<4x3xf64>
  return %1 : tensor<4x3xf64>
}

// inputs: _ _ -128..127 -128..127 _
func.func @quantized(%a: tensor<6x14xi8>, %b: tensor<14x17xi8>, %za: i32, %zb: i32, %c: tensor<6x17xi32>) -> tensor<6x17xi32> {
  %0 = linalg.quantized_matmul ins(%a, %b, %za, %zb : tensor<6x14xi8>, tensor<14x17xi8>, i32, i32) outs(%c : tensor<6x17xi32>) -> tensor<6x17xi32>
  return %0 : tensor<6x17xi32>
}

func.func @quantized_batch(%a: memref<2x3x9xi8>, %b: memref<2x9x5xi8>, %c: memref<2x3x5xi32>) {
  %za = arith.constant -128 : i32
  %zb = arith.constant 3 : i32
  linalg.quantized_batch_matmul ins(%a, %b, %za, %zb : memref<2x3x9xi8>, memref<2x9x5xi8>, i32, i32) outs(%c : memref<2x3x5xi32>)
  return
}

func.func @batches(%a: memref<3x5x7xf32>, %b: memref<3x7x9xf32>, %c: memref<3x5x9xf32>, %d: memref<5x9xf32>, %e: memref<3x5x7xf32>) {
  linalg.batch_matmul ins(%a, %b : memref<3x5x7xf32>, memref<3x7x9xf32>) outs(%c : memref<3x5x9xf32>)
  linalg.batch_reduce_matmul ins(%a, %b : memref<3x5x7xf32>, memref<3x7x9xf32>) outs(%d : memref<5x9xf32>)
  linalg.batch_matmul indexing_maps = [affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>]
    ins(%d, %b : memref<5x9xf32>, memref<3x7x9xf32>) outs(%e : memref<3x5x7xf32>)
  return
}

func.func @with_vectors(%a: tensor<19x35xf32>, %x: tensor<35xf32>, %y: tensor<19xf32>, %s: tensor<f32>) -> (tensor<19xf32>, tensor<35xf32>, tensor<f32>) {
  %0 = linalg.matvec ins(%a, %x : tensor<19x35xf32>, tensor<35xf32>) outs(%y : tensor<19xf32>) -> tensor<19xf32>
  %1 = linalg.vecmat ins(%y, %a : tensor<19xf32>, tensor<19x35xf32>) outs(%x : tensor<35xf32>) -> tensor<35xf32>
  %2 = linalg.dot ins(%1, %x : tensor<35xf32>, tensor<35xf32>) outs(%s : tensor<f32>) -> tensor<f32>
  return %0, %1, %2 : tensor<19xf32>, tensor<35xf32>, tensor<f32>
}

func.func @batches_of_vectors(%a: memref<2x5x21xf64>, %x: memref<2x21xf64>, %y: memref<2x5xf64>) {
  linalg.batch_matvec ins(%a, %x : memref<2x5x21xf64>, memref<2x21xf64>) outs(%y : memref<2x5xf64>)
  linalg.batch_vecmat ins(%y, %a : memref<2x5xf64>, memref<2x5x21xf64>) outs(%x : memref<2x21xf64>)
  return
}

func.func @byte_dot(%x: memref<203xi8>, %y: memref<203xi8>, %s: memref<i32>) {
  linalg.dot ins(%x, %y : memref<203xi8>, memref<203xi8>) outs(%s : memref<i32>)
  return
}

func.func @tiled(%a: memref<2x3x4x4xi8>, %b: memref<3x3x8x4xi8>, %c: memref<2x3x4x8xi32>, %d: memref<2x1x3x2x1xf32>, %e: memref<2x2x3x5x1xf32>, %f: memref<2x1x2x2x5xf32>) {
  linalg.mmt4d ins(%a, %b : memref<2x3x4x4xi8>, memref<3x3x8x4xi8>) outs(%c : memref<2x3x4x8xi32>)
  linalg.batch_mmt4d ins(%d, %e : memref<2x1x3x2x1xf32>, memref<2x2x3x5x1xf32>) outs(%f : memref<2x1x2x2x5xf32>)
  return
}

func.func @einsum(%a: tensor<3x6x2x5xf32>, %b: tensor<5x9x3xf32>, %c: tensor<9x2x6xf32>) -> tensor<9x2x6xf32> {
  %0 = linalg.contract indexing_maps = [affine_map<(i, j, n, k, l) -> (k, i, j, l)>, affine_map<(i, j, n, k, l) -> (l, n, k)>, affine_map<(i, j, n, k, l) -> (n, j, i)>]
    ins(%a, %b : tensor<3x6x2x5xf32>, tensor<5x9x3xf32>) outs(%c : tensor<9x2x6xf32>) -> tensor<9x2x6xf32>
  return %0 : tensor<9x2x6xf32>
}

func.func @strided_and_dilated(%x: tensor<1x9x12x3xf32>, %w: tensor<2x3x3x10xf32>, %y: tensor<1x4x6x10xf32>) -> tensor<1x4x6x10xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf {dilations = dense<[1, 3]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>}
    ins(%x, %w : tensor<1x9x12x3xf32>, tensor<2x3x3x10xf32>) outs(%y : tensor<1x4x6x10xf32>) -> tensor<1x4x6x10xf32>
  return %0 : tensor<1x4x6x10xf32>
}

func.func @default_strides(%x: memref<1x5x5x9xf32>, %w: memref<3x3x9xf32>, %y: memref<1x3x3x9xf32>) {
  linalg.depthwise_conv_2d_nhwc_hwc ins(%x, %w : memref<1x5x5x9xf32>, memref<3x3x9xf32>) outs(%y : memref<1x3x3x9xf32>)
  return
}

func.func @modulo_two(%a: tensor<40x8xi1>, %b: tensor<8x17xi1>, %c: tensor<40x17xi1>) -> tensor<40x17xi1> {
  %0 = linalg.generic {
    indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%a, %b : tensor<40x8xi1>, tensor<8x17xi1>) outs(%c : tensor<40x17xi1>) {
  ^bb0(%x: i1, %y: i1, %sum: i1):
    %product = arith.muli %x, %y : i1
    %next = arith.addi %sum, %product : i1
    linalg.yield %next : i1
  } -> tensor<40x17xi1>
  return %0 : tensor<40x17xi1>
}
