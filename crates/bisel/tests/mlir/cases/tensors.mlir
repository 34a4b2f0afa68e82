// The `tensor` dialect, and tensors as values: no change to one shows in another.

// inputs: -999..999
func.func @heads(%a: tensor<6x20xf32>) -> tensor<4x30xf32> {
  %0 = tensor.expand_shape %a [[0], [1, 2]] output_shape [6, 4, 5] : tensor<6x20xf32> into tensor<6x4x5xf32>
  %e0 = tensor.empty() : tensor<4x6x5xf32>
  %1 = linalg.transpose ins(%0 : tensor<6x4x5xf32>) outs(%e0 : tensor<4x6x5xf32>) permutation = [1, 0, 2]
  %2 = tensor.collapse_shape %1 [[0], [1, 2]] : tensor<4x6x5xf32> into tensor<4x30xf32>
  return %2 : tensor<4x30xf32>
}

// The reshape cuts across both transposes' dimensions.
func.func @reshape_between_transposes(%a: tensor<6x10xi32>) -> tensor<15x4xi32> {
  %e0 = tensor.empty() : tensor<10x6xi32>
  %0 = linalg.transpose ins(%a : tensor<6x10xi32>) outs(%e0 : tensor<10x6xi32>) permutation = [1, 0]
  %shape = arith.constant dense<[4, 15]> : tensor<2xi64>
  %1 = tensor.reshape %0(%shape) : (tensor<10x6xi32>, tensor<2xi64>) -> tensor<4x15xi32>
  %e1 = tensor.empty() : tensor<15x4xi32>
  %2 = linalg.transpose ins(%1 : tensor<4x15xi32>) outs(%e1 : tensor<15x4xi32>) permutation = [1, 0]
  return %2 : tensor<15x4xi32>
}

func.func @unit_shapes(%a: tensor<1x1xf32>) -> (tensor<f32>, tensor<1x1x1xf32>) {
  %0 = tensor.collapse_shape %a [] : tensor<1x1xf32> into tensor<f32>
  %1 = tensor.expand_shape %0 [] output_shape [1, 1, 1] : tensor<f32> into tensor<1x1x1xf32>
  %2 = tensor.cast %1 : tensor<1x1x1xf32> to tensor<1x1x1xf32>
  return %0, %2 : tensor<f32>, tensor<1x1x1xf32>
}

// Each result is freed, so each must be new.
func.func @returned_twice(%a: tensor<9xi32>) -> (tensor<9xi32>, tensor<9xi32>, tensor<9xi32>, tensor<3x3xi32>) {
  %0 = arith.muli %a, %a : tensor<9xi32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [3, 3] : tensor<9xi32> into tensor<3x3xi32>
  return %a, %0, %0, %1 : tensor<9xi32>, tensor<9xi32>, tensor<9xi32>, tensor<3x3xi32>
}

// inputs: _ 0..3
func.func @elements(%a: tensor<4x5xi16>, %i: index) -> (tensor<4x5xi16>, tensor<4x5xi16>, i16, index, index) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %x = tensor.extract %a[%i, %c4] : tensor<4x5xi16>
  %0 = arith.addi %a, %a : tensor<4x5xi16>
  %1 = tensor.insert %x into %0[%c1, %i] : tensor<4x5xi16>
  %y = tensor.extract %0[%c1, %i] : tensor<4x5xi16>
  %2 = tensor.insert %y into %a[%i, %i] : tensor<4x5xi16>
  %dim = tensor.dim %a, %c1 : tensor<4x5xi16>
  %rank = tensor.rank %a : tensor<4x5xi16>
  return %1, %2, %y, %dim, %rank : tensor<4x5xi16>, tensor<4x5xi16>, i16, index, index
}

func.func @built(%x: f64, %y: f64, %n: index) -> (tensor<2x2xf64>, tensor<3x7xf64>, tensor<3x11xindex>) {
  %0 = tensor.from_elements %x, %y, %y, %y : tensor<2x2xf64>
  %1 = tensor.splat %x : tensor<3x7xf64>
  %2 = tensor.generate {
  ^bb0(%i: index, %j: index):
    %3 = arith.muli %i, %n : index
    %4 = arith.subi %3, %j : index
    tensor.yield %4 : index
  } : tensor<3x11xindex>
  return %0, %1, %2 : tensor<2x2xf64>, tensor<3x7xf64>, tensor<3x11xindex>
}

// inputs: _ 0..2
func.func @slices(%a: tensor<5x7x40xi32>, %i: index) -> (tensor<2x3x13xi32>, tensor<19xi32>, tensor<5x1xi32>) {
  %0 = tensor.extract_slice %a[1, 0, 3] [2, 3, 13] [3, 2, 3] : tensor<5x7x40xi32> to tensor<2x3x13xi32>
  %1 = tensor.extract_slice %a[%i, 6, %i] [1, 1, 19] [1, 1, 1] : tensor<5x7x40xi32> to tensor<19xi32>
  %2 = tensor.extract_slice %a[0, 6, 39] [5, 1, 1] [1, 1, 1] : tensor<5x7x40xi32> to tensor<5x1xi32>
  return %0, %1, %2 : tensor<2x3x13xi32>, tensor<19xi32>, tensor<5x1xi32>
}

// inputs: _ _ 0..3
func.func @patches(%a: tensor<4x30xi8>, %b: tensor<9xi8>, %i: index) -> (tensor<4x30xi8>, tensor<4x30xi8>) {
  %0 = tensor.insert_slice %b into %a[%i, 5] [1, 9] [1, 3] : tensor<9xi8> into tensor<4x30xi8>
  %1 = tensor.insert_slice %b into %0[3, %i] [1, 9] [1, 1] : tensor<9xi8> into tensor<4x30xi8>
  return %0, %1 : tensor<4x30xi8>, tensor<4x30xi8>
}

func.func @shifted_within_itself(%a: tensor<70xi32>) -> tensor<70xi32> {
  %0 = arith.addi %a, %a : tensor<70xi32>
  %1 = tensor.extract_slice %0[0] [69] [1] : tensor<70xi32> to tensor<69xi32>
  %2 = tensor.insert_slice %1 into %0[1] [69] [1] : tensor<69xi32> into tensor<70xi32>
  return %2 : tensor<70xi32>
}

func.func @transposed_onto_itself(%a: tensor<11x11xi32>) -> tensor<11x11xi32> {
  %0 = arith.muli %a, %a : tensor<11x11xi32>
  %1 = linalg.transpose ins(%0 : tensor<11x11xi32>) outs(%0 : tensor<11x11xi32>) permutation = [1, 0]
  %2 = linalg.sub ins(%1, %0 : tensor<11x11xi32>, tensor<11x11xi32>) outs(%0 : tensor<11x11xi32>) -> tensor<11x11xi32>
  return %2 : tensor<11x11xi32>
}

func.func @pads(%a: tensor<3x10xi64>, %x: i64) -> (tensor<6x13xi64>, tensor<4x12xi64>) {
  %0 = tensor.pad %a nofold low[1, 0] high[2, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : i64
  } : tensor<3x10xi64> to tensor<6x13xi64>
  %1 = tensor.pad %a low[0, 2] high[1, 0] {
  ^bb0(%i: index, %j: index):
    %2 = arith.subi %i, %j : index
    %3 = arith.index_cast %2 : index to i64
    tensor.yield %3 : i64
  } : tensor<3x10xi64> to tensor<4x12xi64>
  return %0, %1 : tensor<6x13xi64>, tensor<4x12xi64>
}

func.func @concatenations(%a: tensor<3x5xf16>, %b: tensor<3x18xf16>) -> (tensor<3x28xf16>, tensor<6x18xf16>) {
  %n = arith.negf %b : tensor<3x18xf16>
  %0 = tensor.concat dim(1) %a, %n, %a : (tensor<3x5xf16>, tensor<3x18xf16>, tensor<3x5xf16>) -> tensor<3x28xf16>
  %1 = tensor.concat dim(0) %n, %b : (tensor<3x18xf16>, tensor<3x18xf16>) -> tensor<6x18xf16>
  return %0, %1 : tensor<3x28xf16>, tensor<6x18xf16>
}

func.func @one_condition(%a: tensor<13xf32>, %b: tensor<13xf32>, %c: i1) -> (tensor<13xf32>, tensor<13xf32>) {
  %0 = arith.select %c, %a, %b : tensor<13xf32>
  %1 = arith.select %c, %b, %a : tensor<13xf32>
  return %0, %1 : tensor<13xf32>, tensor<13xf32>
}

// The first product lives on while later ones come and go.
// inputs: -1..1
func.func @long_lives(%a: tensor<10x10xf64>) -> tensor<10x10xf64> {
  %0 = linalg.matmul ins(%a, %a : tensor<10x10xf64>, tensor<10x10xf64>) outs(%a : tensor<10x10xf64>) -> tensor<10x10xf64>
  %1 = linalg.matmul ins(%0, %a : tensor<10x10xf64>, tensor<10x10xf64>) outs(%0 : tensor<10x10xf64>) -> tensor<10x10xf64>
  %2 = linalg.matmul ins(%a, %1 : tensor<10x10xf64>, tensor<10x10xf64>) outs(%a : tensor<10x10xf64>) -> tensor<10x10xf64>
  %3 = linalg.matmul ins(%2, %a : tensor<10x10xf64>, tensor<10x10xf64>) outs(%1 : tensor<10x10xf64>) -> tensor<10x10xf64>
  %4 = linalg.matmul ins(%3, %0 : tensor<10x10xf64>, tensor<10x10xf64>) outs(%2 : tensor<10x10xf64>) -> tensor<10x10xf64>
  return %4 : tensor<10x10xf64>
}

func.func private @doubled(%a: tensor<21xi32>) -> (tensor<21xi32>, tensor<21xi32>) {
  %0 = arith.addi %a, %a : tensor<21xi32>
  return %0, %a : tensor<21xi32>, tensor<21xi32>
}

func.func @through_calls(%a: tensor<21xi32>) -> tensor<21xi32> {
  %0 = arith.muli %a, %a : tensor<21xi32>
  %1:2 = call @doubled(%0) : (tensor<21xi32>) -> (tensor<21xi32>, tensor<21xi32>)
  %2:2 = call @doubled(%1#0) : (tensor<21xi32>) -> (tensor<21xi32>, tensor<21xi32>)
  %3 = arith.xori %2#0, %1#1 : tensor<21xi32>
  %4 = arith.subi %3, %0 : tensor<21xi32>
  return %4 : tensor<21xi32>
}
