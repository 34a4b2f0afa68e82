func.func @scale(%x: tensor<3xf32>, %factor: f32) -> (tensor<3xf32>, f32) {
  %factors = tensor.splat %factor : tensor<3xf32>
  %scaled = arith.mulf %x, %factors : tensor<3xf32>
  %twice = arith.addf %factor, %factor : f32
  return %scaled, %twice : tensor<3xf32>, f32
}

func.func @"an */ odd name"() -> i32 {
  %answer = arith.constant 42 : i32
  return %answer : i32
}
