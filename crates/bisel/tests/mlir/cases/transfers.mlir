// The `vector` dialect's accesses to memory. A lane that is off often lies in a guard page.

func.func @tail_by_transfer(%x: memref<21xf32>, %y: memref<21xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c21 = arith.constant 21 : index
  %pad = arith.constant 100.0 : f32
  %0 = scf.for %i = %c0 to %c21 step %c8 iter_args(%sum = %pad) -> f32 {
    %a = vector.transfer_read %x[%i], %pad : memref<21xf32>, vector<8xf32>
    %1 = arith.mulf %a, %a : vector<8xf32>
    vector.transfer_write %1, %y[%i] : vector<8xf32>, memref<21xf32>
    %2 = vector.reduction <add>, %a, %sum : vector<8xf32> into f32
    scf.yield %2 : f32
  }
  return %0 : f32
}

func.func @tail_by_mask(%x: memref<21xi16>, %y: memref<21xi16>) -> i16 {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c21 = arith.constant 21 : index
  %start = arith.constant dense<3> : vector<16xi16>
  %0 = scf.for %i = %c0 to %c21 step %c16 iter_args(%last = %start) -> vector<16xi16> {
    %left = arith.subi %c21, %i : index
    %mask = vector.create_mask %left : vector<16xi1>
    %a = vector.maskedload %x[%i], %mask, %last : memref<21xi16>, vector<16xi1>, vector<16xi16> into vector<16xi16>
    vector.maskedstore %y[%i], %mask, %a : memref<21xi16>, vector<16xi1>, vector<16xi16>
    scf.yield %a : vector<16xi16>
  }
  %1 = vector.reduction <add>, %0 : vector<16xi16> into i16
  return %1 : i16
}

// inputs: _ _ _ 3..4
func.func @corner(%a: memref<5x6xi32>, %b: memref<4x8xi32>, %pad: i32, %i: index) {
  %c0 = arith.constant 0 : index
  %0 = vector.transfer_read %a[%i, %i], %pad : memref<5x6xi32>, vector<4x8xi32>
  %1 = vector.transfer_read %b[%c0, %c0], %pad {in_bounds = [true, true]} : memref<4x8xi32>, vector<4x8xi32>
  vector.transfer_write %0, %b[%c0, %c0] {in_bounds = [true, false]} : vector<4x8xi32>, memref<4x8xi32>
  vector.transfer_write %1, %a[%i, %i] : vector<4x8xi32>, memref<5x6xi32>
  return
}

func.func @permuted(%a: memref<5x6xi32>, %b: memref<3x4xi32>, %c: memref<3x4xi32>, %pad: i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %turned = vector.transfer_read %a[%c2, %c2], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<5x6xi32>, vector<3x4xi32>
  %repeated = vector.transfer_read %a[%c2, %c0], %pad {permutation_map = affine_map<(i, j) -> (i, 0)>, in_bounds = [true, true]} : memref<5x6xi32>, vector<3x4xi32>
  %column = vector.transfer_read %a[%c2, %c2], %pad {permutation_map = affine_map<(i, j) -> (i)>} : memref<5x6xi32>, vector<4xi32>
  vector.transfer_write %turned, %b[%c0, %c0] : vector<3x4xi32>, memref<3x4xi32>
  vector.transfer_write %repeated, %c[%c0, %c0] : vector<3x4xi32>, memref<3x4xi32>
  vector.transfer_write %turned, %a[%c0, %c0] {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<3x4xi32>, memref<5x6xi32>
  vector.transfer_write %column, %a[%c2, %c2] : vector<4xi32>, memref<5x6xi32>
  return
}

func.func @masked_transfers(%a: memref<2x8xi64>, %b: memref<2x8xi64>, %pad: i64) {
  %c0 = arith.constant 0 : index
  %some = arith.constant dense<[[true, false, true, true, false, false, true, true], [false, true, true, true, true, false, true, false]]> : vector<2x8xi1>
  %others = vector.constant_mask [2, 7] : vector<2x8xi1>
  %0 = vector.transfer_read %a[%c0, %c0], %pad, %some : memref<2x8xi64>, vector<2x8xi64>
  vector.transfer_write %0, %b[%c0, %c0], %others : vector<2x8xi64>, memref<2x8xi64>
  return
}

func.func @strided_memory(%a: memref<7xi32, strided<[3], offset: 1>>, %pad: i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %0 = vector.transfer_read %a[%c2], %pad : memref<7xi32, strided<[3], offset: 1>>, vector<8xi32>
  vector.transfer_write %0, %a[%c0] : vector<8xi32>, memref<7xi32, strided<[3], offset: 1>>
  return
}

func.func @on_tensors(%a: tensor<3x10xi32>, %pad: i32) -> (tensor<3x10xi32>, tensor<3x10xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %t = arith.muli %a, %a : tensor<3x10xi32>
  %0 = vector.transfer_read %t[%c2, %c5], %pad : tensor<3x10xi32>, vector<8xi32>
  %1 = vector.transfer_write %0, %a[%c0, %c0] : vector<8xi32>, tensor<3x10xi32>
  %2 = vector.transfer_write %0, %t[%c2, %c0] : vector<8xi32>, tensor<3x10xi32>
  %3 = arith.subi %2, %t : tensor<3x10xi32>
  return %1, %3 : tensor<3x10xi32>, tensor<3x10xi32>
}

// inputs: _ -6..14 _
func.func @gather_and_scatter(%a: memref<11xi32>, %at: memref<8xi32>, %out: memref<9xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant dense<10> : vector<8xi32>
  %i = vector.load %at[%c0] : memref<8xi32>, vector<8xi32>
  %is_within = arith.cmpi ult, %i, %end : vector<8xi32>
  %0 = vector.gather %a[%c1] [%i], %is_within, %i : memref<11xi32>, vector<8xi32>, vector<8xi1>, vector<8xi32> into vector<8xi32>
  %to = arith.constant dense<[7, -1, 0, 3, 99, 1, 5, 4]> : vector<8xi16>
  %mask = arith.constant dense<[true, true, true, true, false, true, true, true]> : vector<8xi1>
  vector.scatter %out[%c1] [%to], %mask, %0 : memref<9xi32>, vector<8xi16>, vector<8xi1>, vector<8xi32>
  return
}

func.func @no_dimensions(%a: memref<i32>, %b: memref<i32>, %pad: i32) {
  %0 = vector.transfer_read %a[], %pad : memref<i32>, vector<i32>
  %1 = arith.muli %0, %0 : vector<i32>
  vector.transfer_write %1, %b[] : vector<i32>, memref<i32>
  return
}
