// Calls each function of `callee.mlir`, which another compiler compiles.

func.func private @many(memref<3x5xi32>, f64, memref<3x5xi32, strided<[7, 1], offset: ?>>, i8, f32, memref<i32>) -> f64
func.func private @pair(f32, i64) -> (i64, f32)
func.func private @three(i32, i32, i32) -> (i32, i32, i32)
func.func private @seven(f32, f64, i8, i1) -> (i8, f64, i1, f32, f32, i8, f64)
func.func private @halves(f16, f16) -> f16
func.func private @vectors(vector<4xf32>, vector<2x4xf32>) -> vector<2x4xf32>
func.func private @view(memref<3x5xi32>) -> memref<3xi32, strided<[5], offset: 2>>
func.func private @allocate(i32) -> (memref<i32>, i32, memref<2x9xi32>)
func.func private @transposed(tensor<3x5xi32>) -> tensor<5x3xi32>
func.func private @wrapped(i64, f64) -> f64 attributes {llvm.emit_c_interface}

// inputs: _ _ 1..2 -9.0..9.0 _ -9.0..9.0 _
func.func @call_many(%a: memref<3x5xi32>, %b: memref<5x7xi32>, %i: index, %x: f64, %n: i8, %y: f32, %c: memref<i32>) -> f64 {
  %part = memref.subview %b[%i, %i] [3, 5] [1, 1] : memref<5x7xi32> to memref<3x5xi32, strided<[7, 1], offset: ?>>
  %0 = call @many(%a, %x, %part, %n, %y, %c) : (memref<3x5xi32>, f64, memref<3x5xi32, strided<[7, 1], offset: ?>>, i8, f32, memref<i32>) -> f64
  return %0 : f64
}

// inputs: -9.0..9.0 _
func.func @call_pair_and_three(%x: f32, %n: i64, %a: i32, %b: i32, %c: i32) -> (i64, f32, i32, i32, i32) {
  %0:2 = call @pair(%x, %n) : (f32, i64) -> (i64, f32)
  %1:3 = call @three(%a, %b, %c) : (i32, i32, i32) -> (i32, i32, i32)
  return %0#0, %0#1, %1#0, %1#1, %1#2 : i64, f32, i32, i32, i32
}

// inputs: -9.0..9.0 -9.0..9.0 _ 1..1
func.func @call_seven(%x: f32, %y: f64, %n: i8, %c: i1) -> (i8, f64, i1, f32, f32, i8, f64) {
  %0:7 = call @seven(%x, %y, %n, %c) : (f32, f64, i8, i1) -> (i8, f64, i1, f32, f32, i8, f64)
  return %0#0, %0#1, %0#2, %0#3, %0#4, %0#5, %0#6 : i8, f64, i1, f32, f32, i8, f64
}

// inputs: -9.0..9.0
func.func @call_halves(%x: f32, %y: f32) -> f32 {
  %0 = arith.truncf %x : f32 to f16
  %1 = arith.truncf %y : f32 to f16
  %2 = call @halves(%0, %1) : (f16, f16) -> f16
  %3 = arith.extf %2 : f16 to f32
  return %3 : f32
}

// inputs: -9.0..9.0
func.func @call_vectors(%m: memref<12xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %x = vector.load %m[%c0] : memref<12xf32>, vector<4xf32>
  %flat = vector.load %m[%c4] : memref<12xf32>, vector<8xf32>
  %y = vector.shape_cast %flat : vector<8xf32> to vector<2x4xf32>
  %0 = call @vectors(%x, %y) : (vector<4xf32>, vector<2x4xf32>) -> vector<2x4xf32>
  %1 = vector.shape_cast %0 : vector<2x4xf32> to vector<8xf32>
  vector.store %1, %m[%c0] : memref<12xf32>, vector<8xf32>
  return
}

func.func @call_view(%a: memref<3x5xi32>, %x: i32) {
  %0 = call @view(%a) : (memref<3x5xi32>) -> memref<3xi32, strided<[5], offset: 2>>
  linalg.fill ins(%x : i32) outs(%0 : memref<3xi32, strided<[5], offset: 2>>)
  return
}

func.func @call_allocate(%x: i32, %out: memref<2x9xi32>) -> (i32, i32) {
  %0:3 = call @allocate(%x) : (i32) -> (memref<i32>, i32, memref<2x9xi32>)
  %1 = memref.load %0#0[] : memref<i32>
  memref.copy %0#2, %out : memref<2x9xi32> to memref<2x9xi32>
  memref.dealloc %0#0 : memref<i32>
  memref.dealloc %0#2 : memref<2x9xi32>
  return %1, %0#1 : i32, i32
}

func.func @call_transposed(%a: tensor<3x5xi32>) -> tensor<5x3xi32> {
  %0 = arith.muli %a, %a : tensor<3x5xi32>
  %1 = call @transposed(%0) : (tensor<3x5xi32>) -> tensor<5x3xi32>
  %2 = arith.addi %1, %1 : tensor<5x3xi32>
  return %2 : tensor<5x3xi32>
}

// inputs: -99..99
func.func @call_wrapped(%x: i64, %y: f64) -> f64 {
  %0 = call @wrapped(%x, %y) : (i64, f64) -> f64
  return %0 : f64
}
