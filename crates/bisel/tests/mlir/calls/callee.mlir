// What `caller.mlir` calls. A memref is passed as its fields, and several results as a structure.

func.func @many(%a: memref<3x5xi32>, %x: f64, %b: memref<3x5xi32, strided<[7, 1], offset: ?>>, %n: i8, %y: f32, %c: memref<i32>) -> f64 {
  linalg.sub ins(%a, %b : memref<3x5xi32>, memref<3x5xi32, strided<[7, 1], offset: ?>>) outs(%a : memref<3x5xi32>)
  %0 = arith.extsi %n : i8 to i32
  memref.store %0, %c[] : memref<i32>
  %1 = arith.extf %y : f32 to f64
  %2 = arith.subf %x, %1 : f64
  return %2 : f64
}

func.func @pair(%x: f32, %n: i64) -> (i64, f32) {
  return %n, %x : i64, f32
}

func.func @three(%x: i32, %y: i32, %z: i32) -> (i32, i32, i32) {
  return %z, %x, %y : i32, i32, i32
}

func.func @seven(%x: f32, %y: f64, %n: i8, %c: i1) -> (i8, f64, i1, f32, f32, i8, f64) {
  %0 = arith.negf %x : f32
  %1 = arith.muli %n, %n : i8
  %2 = arith.addf %y, %y : f64
  return %n, %y, %c, %x, %0, %1, %2 : i8, f64, i1, f32, f32, i8, f64
}

func.func @halves(%x: f16, %y: f16) -> f16 {
  %0 = arith.subf %x, %y : f16
  return %0 : f16
}

func.func @vectors(%x: vector<4xf32>, %y: vector<2x4xf32>) -> vector<2x4xf32> {
  %0 = vector.insert %x, %y[1] : vector<4xf32> into vector<2x4xf32>
  %1 = arith.mulf %0, %y : vector<2x4xf32>
  return %1 : vector<2x4xf32>
}

func.func @view(%a: memref<3x5xi32>) -> memref<3xi32, strided<[5], offset: 2>> {
  %0 = memref.subview %a[0, 2] [3, 1] [1, 1] : memref<3x5xi32> to memref<3xi32, strided<[5], offset: 2>>
  return %0 : memref<3xi32, strided<[5], offset: 2>>
}

// The caller frees these.
func.func @allocate(%x: i32) -> (memref<i32>, i32, memref<2x9xi32>) {
  %0 = memref.alloc() : memref<i32>
  %1 = memref.alloc() {alignment = 64 : i64} : memref<2x9xi32>
  %2 = arith.muli %x, %x : i32
  memref.store %x, %0[] : memref<i32>
  linalg.fill ins(%2 : i32) outs(%1 : memref<2x9xi32>)
  return %0, %2, %1 : memref<i32>, i32, memref<2x9xi32>
}

func.func @transposed(%a: tensor<3x5xi32>) -> tensor<5x3xi32> {
  %e = tensor.empty() : tensor<5x3xi32>
  %0 = linalg.transpose ins(%a : tensor<3x5xi32>) outs(%e : tensor<5x3xi32>) permutation = [1, 0]
  return %0 : tensor<5x3xi32>
}

// The caller declares `wrapped` with a C interface, which is this.
func.func @_mlir_ciface_wrapped(%x: i64, %y: f64) -> f64 {
  %0 = arith.sitofp %x : i64 to f64
  %1 = arith.subf %0, %y : f64
  return %1 : f64
}
