// A two-layer perceptron, as torch-mlir writes it.
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
module {
  // inputs: -1.0..1.0
  // within: 1e-5
  func.func @kernel(%arg0: tensor<8x64xf32>, %arg1: tensor<64x128xf32>, %arg2: tensor<128xf32>, %arg3: tensor<10x128xf32>, %arg4: tensor<10xf32>) -> tensor<8x10xf32> attributes {llvm.emit_c_interface} {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<8x128xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<8x128xf32>) -> tensor<8x128xf32>
    %2 = linalg.matmul ins(%arg0, %arg1 : tensor<8x64xf32>, tensor<64x128xf32>) outs(%1 : tensor<8x128xf32>) -> tensor<8x128xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%2, %arg2 : tensor<8x128xf32>, tensor<128xf32>) outs(%0 : tensor<8x128xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %10 = arith.addf %in, %in_0 : f32
      linalg.yield %10 : f32
    } -> tensor<8x128xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<8x128xf32>) outs(%0 : tensor<8x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %10 = arith.cmpf ugt, %in, %cst : f32
      %11 = arith.select %10, %in, %cst : f32
      linalg.yield %11 : f32
    } -> tensor<8x128xf32>
    %5 = tensor.empty() : tensor<128x10xf32>
    %transposed = linalg.transpose ins(%arg3 : tensor<10x128xf32>) outs(%5 : tensor<128x10xf32>) permutation = [1, 0] 
    %6 = tensor.empty() : tensor<8x10xf32>
    %7 = linalg.fill ins(%cst : f32) outs(%6 : tensor<8x10xf32>) -> tensor<8x10xf32>
    %8 = linalg.matmul ins(%4, %transposed : tensor<8x128xf32>, tensor<128x10xf32>) outs(%7 : tensor<8x10xf32>) -> tensor<8x10xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%8, %arg4 : tensor<8x10xf32>, tensor<10xf32>) outs(%6 : tensor<8x10xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %10 = arith.addf %in, %in_0 : f32
      linalg.yield %10 : f32
    } -> tensor<8x10xf32>
    return %9 : tensor<8x10xf32>
  }
}
