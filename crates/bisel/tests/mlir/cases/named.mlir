// Linalg's named operations other than products. `operations.rs` has the elementwise ones.

func.func @fills(%x: f32, %n: i8, %half: memref<3x7xf16>, %bytes: memref<67xi8>) -> tensor<5x9xf32> {
  %h = arith.truncf %x : f32 to f16
  linalg.fill ins(%h : f16) outs(%half : memref<3x7xf16>)
  linalg.fill ins(%n : i8) outs(%bytes : memref<67xi8>)
  %e = tensor.empty() : tensor<5x9xf32>
  %0 = linalg.fill ins(%x : f32) outs(%e : tensor<5x9xf32>) -> tensor<5x9xf32>
  return %0 : tensor<5x9xf32>
}

func.func @copies(%a: memref<21xi8>, %signed: memref<21xi32>, %unsigned: memref<21xf32>, %half: memref<21xbf16>) {
  linalg.copy ins(%a : memref<21xi8>) outs(%signed : memref<21xi32>)
  linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%a : memref<21xi8>) outs(%unsigned : memref<21xf32>)
  linalg.copy ins(%unsigned : memref<21xf32>) outs(%half : memref<21xbf16>)
  return
}

func.func @maps(%a: tensor<3x11xf32>, %b: tensor<3x11xf32>) -> (tensor<3x11xf32>, tensor<3x11xi32>) {
  %0 = linalg.map { arith.subf } ins(%a, %b : tensor<3x11xf32>, tensor<3x11xf32>) outs(%a : tensor<3x11xf32>)
  %e = tensor.empty() : tensor<3x11xi32>
  %1 = linalg.map ins(%0 : tensor<3x11xf32>) outs(%e : tensor<3x11xi32>)
    (%x: f32, %init: i32) {
      %2 = math.absf %x : f32
      %3 = arith.fptoui %2 : f32 to i32
      linalg.yield %3 : i32
    }
  return %0, %1 : tensor<3x11xf32>, tensor<3x11xi32>
}

func.func @reductions(%a: tensor<4x5x19xf32>, %b: tensor<5xf32>, %c: tensor<f32>) -> (tensor<5xf32>, tensor<f32>) {
  %0 = linalg.reduce { arith.addf } ins(%a : tensor<4x5x19xf32>) outs(%b : tensor<5xf32>) dimensions = [0, 2]
  %1 = linalg.reduce ins(%a : tensor<4x5x19xf32>) outs(%c : tensor<f32>) dimensions = [0, 1, 2]
    (%x: f32, %sum: f32) {
      %2 = arith.subf %sum, %x : f32
      linalg.yield %2 : f32
    }
  return %0, %1 : tensor<5xf32>, tensor<f32>
}

// The short form puts the output first.
func.func @short_form_order(%a: memref<3x9xi32>, %b: memref<3xi32>) {
  linalg.reduce { arith.subi } ins(%a : memref<3x9xi32>) outs(%b : memref<3xi32>) dimensions = [1]
  return
}

func.func @two_reductions(%a: memref<9x17xi16>, %b: memref<9x17xf64>, %c: memref<17xi16>, %d: memref<17xf64>) {
  linalg.reduce ins(%a, %b : memref<9x17xi16>, memref<9x17xf64>) outs(%c, %d : memref<17xi16>, memref<17xf64>) dimensions = [0]
    (%x: i16, %y: f64, %u: i16, %v: f64) {
      %0 = arith.minsi %x, %u : i16
      %1 = arith.addf %y, %v : f64
      linalg.yield %0, %1 : i16, f64
    }
  return
}

// inputs: edges
func.func @extremes_with_nans(%a: tensor<23x5xf32>, %b: tensor<23xf32>) -> (tensor<23xf32>, tensor<23xf32>, tensor<23xf32>, tensor<23xf32>) {
  %0 = linalg.reduce { arith.maximumf } ins(%a : tensor<23x5xf32>) outs(%b : tensor<23xf32>) dimensions = [1]
  %1 = linalg.reduce { arith.minimumf } ins(%a : tensor<23x5xf32>) outs(%b : tensor<23xf32>) dimensions = [1]
  %2 = linalg.reduce { arith.maxnumf } ins(%a : tensor<23x5xf32>) outs(%b : tensor<23xf32>) dimensions = [1]
  %3 = linalg.reduce { arith.minnumf } ins(%a : tensor<23x5xf32>) outs(%b : tensor<23xf32>) dimensions = [1]
  return %0, %1, %2, %3 : tensor<23xf32>, tensor<23xf32>, tensor<23xf32>, tensor<23xf32>
}

func.func @any_and_all(%a: tensor<19x3xi1>, %b: tensor<19xi1>) -> (tensor<19xi1>, tensor<19xi1>) {
  %0 = linalg.reduce { arith.ori } ins(%a : tensor<19x3xi1>) outs(%b : tensor<19xi1>) dimensions = [1]
  %1 = linalg.reduce { arith.andi } ins(%a : tensor<19x3xi1>) outs(%b : tensor<19xi1>) dimensions = [1]
  return %0, %1 : tensor<19xi1>, tensor<19xi1>
}

// inputs: -99..99
func.func @transposes(%a: memref<3x17x9xf32>, %b: memref<9x3x17xf32>, %c: memref<33x18xi8>, %d: memref<18x33xi8>) {
  linalg.transpose ins(%a : memref<3x17x9xf32>) outs(%b : memref<9x3x17xf32>) permutation = [2, 0, 1]
  linalg.transpose ins(%c : memref<33x18xi8>) outs(%d : memref<18x33xi8>) permutation = [1, 0]
  return
}

func.func @broadcasts(%a: tensor<5xf64>, %b: tensor<i16>) -> (tensor<2x5x7xf64>, tensor<35xi16>) {
  %e0 = tensor.empty() : tensor<2x5x7xf64>
  %e1 = tensor.empty() : tensor<35xi16>
  %0 = linalg.broadcast ins(%a : tensor<5xf64>) outs(%e0 : tensor<2x5x7xf64>) dimensions = [0, 2]
  %1 = linalg.broadcast ins(%b : tensor<i16>) outs(%e1 : tensor<35xi16>) dimensions = [0]
  return %0, %1 : tensor<2x5x7xf64>, tensor<35xi16>
}

func.func @elementwise_with_maps(%a: tensor<9x6xf32>, %b: tensor<9xf32>, %c: tensor<6x9xf32>) -> tensor<6x9xf32> {
  %0 = linalg.elementwise kind=#linalg.elementwise_kind<sub>
    indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]
    ins(%a, %b : tensor<9x6xf32>, tensor<9xf32>) outs(%c : tensor<6x9xf32>) -> tensor<6x9xf32>
  return %0 : tensor<6x9xf32>
}

// Without the greatest taken off, these would vanish.
// inputs: -209.0..-200.0
// within: 1e-6
func.func @softmax(%a: tensor<3x5x37xf32>) -> (tensor<3x5x37xf32>, tensor<3x5x37xf32>) {
  %e = tensor.empty() : tensor<3x5x37xf32>
  %0 = linalg.softmax dimension(2) ins(%a : tensor<3x5x37xf32>) outs(%e : tensor<3x5x37xf32>) -> tensor<3x5x37xf32>
  %1 = linalg.softmax dimension(1) ins(%a : tensor<3x5x37xf32>) outs(%e : tensor<3x5x37xf32>) -> tensor<3x5x37xf32>
  return %0, %1 : tensor<3x5x37xf32>, tensor<3x5x37xf32>
}

// inputs: -3.0..3.0
// within: 1e-14
func.func @softmax_of_doubles(%a: tensor<7x11xf64>) -> tensor<7x11xf64> {
  %0 = linalg.softmax dimension(0) ins(%a : tensor<7x11xf64>) outs(%a : tensor<7x11xf64>) -> tensor<7x11xf64>
  return %0 : tensor<7x11xf64>
}

// inputs: -3.0..3.0
// within: 2e-3
func.func @softmax_of_halves(%a: tensor<3x10xf16>) -> tensor<3x10xf16> {
  %0 = linalg.softmax dimension(1) ins(%a : tensor<3x10xf16>) outs(%a : tensor<3x10xf16>) -> tensor<3x10xf16>
  return %0 : tensor<3x10xf16>
}

// Fusion must keep each rounding between two operations.
// inputs: -9.0..9.0
func.func @rounded_halves(%a: tensor<45xf16>, %b: tensor<45xbf16>) -> (tensor<45xf32>, tensor<45xf32>) {
  %0 = linalg.square ins(%a : tensor<45xf16>) outs(%a : tensor<45xf16>) -> tensor<45xf16>
  %1 = linalg.sub ins(%0, %a : tensor<45xf16>, tensor<45xf16>) outs(%a : tensor<45xf16>) -> tensor<45xf16>
  %2 = arith.extf %1 : tensor<45xf16> to tensor<45xf32>
  %3 = arith.truncf %2 to_nearest_even : tensor<45xf32> to tensor<45xbf16>
  %4 = arith.extf %3 : tensor<45xbf16> to tensor<45xf32>
  return %2, %4 : tensor<45xf32>, tensor<45xf32>
}
