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

func.func private @report(i1, i8, i32) -> i64 attributes {llvm.emit_c_interface}

func.func @pass_on(%x: i64) -> i64 {
  %bit = arith.trunci %x : i64 to i1
  %byte = arith.trunci %x : i64 to i8
  %word = arith.trunci %x : i64 to i32
  %sum = func.call @report(%bit, %byte, %word) : (i1, i8, i32) -> i64
  return %sum : i64
}

func.func @is_odd(%x: i64) -> i1 {
  %bit = arith.trunci %x : i64 to i1
  return %bit : i1
}

func.func @low_word(%x: i64) -> i32 {
  %word = arith.trunci %x : i64 to i32
  return %word : i32
}
