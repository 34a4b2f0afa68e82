// A quantised convolution, pooled and flattened.
func.func @layer(%x: tensor<1x9x11x3xi8>, %w: tensor<20x3x3x3xi8>, %bias: tensor<20xi32>) -> tensor<4x100xi8> {
  %three = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %none = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %factor = "tosa.const"() <{values = dense<1234567890> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<40> : tensor<1xi8>}> : () -> tensor<1xi8>
  %sums = tosa.conv2d %x, %w, %bias, %three, %none {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 1, 1, 0>, stride = array<i64: 1, 1>}
    : (tensor<1x9x11x3xi8>, tensor<20x3x3x3xi8>, tensor<20xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x8x10x20xi32>
  %bytes = tosa.rescale %sums, %factor, %shift, %zero, %three {input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
    : (tensor<1x8x10x20xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x8x10x20xi8>
  %pooled = tosa.max_pool2d %bytes {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>} : (tensor<1x8x10x20xi8>) -> tensor<1x4x5x20xi8>
  %shape = tosa.const_shape {values = dense<[4, 100]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %flat = tosa.reshape %pooled, %shape : (tensor<1x4x5x20xi8>, !tosa.shape<2>) -> tensor<4x100xi8>
  return %flat : tensor<4x100xi8>
}
