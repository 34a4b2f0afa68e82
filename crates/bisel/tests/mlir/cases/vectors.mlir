// The `vector` dialect's operations on values. Each function changes a memref in place.

func.func @broadcasts(%m: memref<6x5xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %row = vector.load %m[%c0, %c0] : memref<6x5xi32>, vector<5xi32>
  %column = vector.transfer_read %m[%c3, %c3], %x : memref<6x5xi32>, vector<3x1xi32>
  %0 = vector.broadcast %row : vector<5xi32> to vector<3x5xi32>
  %1 = vector.broadcast %column : vector<3x1xi32> to vector<3x5xi32>
  %2 = vector.broadcast %x : i32 to vector<3x5xi32>
  %3 = arith.subi %1, %2 : vector<3x5xi32>
  vector.transfer_write %0, %m[%c0, %c0] : vector<3x5xi32>, memref<6x5xi32>
  vector.transfer_write %3, %m[%c3, %c0] : vector<3x5xi32>, memref<6x5xi32>
  return
}

func.func @shapes(%m: memref<24xi16>) {
  %c0 = arith.constant 0 : index
  %0 = vector.load %m[%c0] : memref<24xi16>, vector<24xi16>
  %1 = vector.shape_cast %0 : vector<24xi16> to vector<2x3x4xi16>
  %2 = vector.transpose %1, [2, 0, 1] : vector<2x3x4xi16> to vector<4x2x3xi16>
  %3 = vector.shape_cast %2 : vector<4x2x3xi16> to vector<4x6xi16>
  %4 = vector.bitcast %3 : vector<4x6xi16> to vector<4x3xi32>
  %5 = arith.muli %4, %4 : vector<4x3xi32>
  %6 = vector.bitcast %5 : vector<4x3xi32> to vector<4x6xi16>
  %7 = vector.shape_cast %6 : vector<4x6xi16> to vector<24xi16>
  vector.store %7, %m[%c0] : memref<24xi16>, vector<24xi16>
  return
}

// inputs: -999..999
func.func @square_transpose(%m: memref<8x8xf32>) {
  %c0 = arith.constant 0 : index
  %pad = ub.poison : f32
  %0 = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true]} : memref<8x8xf32>, vector<8x8xf32>
  %1 = vector.transpose %0, [1, 0] : vector<8x8xf32> to vector<8x8xf32>
  vector.transfer_write %1, %m[%c0, %c0] {in_bounds = [true, true]} : vector<8x8xf32>, memref<8x8xf32>
  return
}

// inputs: _ 0..7
func.func @elements(%m: memref<3x8xi64>, %i: index) -> (i64, i64) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i64
  %v = vector.transfer_read %m[%c0, %c0], %pad : memref<3x8xi64>, vector<3x8xi64>
  %x = vector.extract %v[2, 5] : i64 from vector<3x8xi64>
  %y = vector.extract %v[1, %i] : i64 from vector<3x8xi64>
  %row = vector.extract %v[0] : vector<8xi64> from vector<3x8xi64>
  %0 = vector.insert %x, %row[%i] : i64 into vector<8xi64>
  %1 = vector.insert %0, %v[2] : vector<8xi64> into vector<3x8xi64>
  %2 = vector.insert %y, %1[0, 7] : i64 into vector<3x8xi64>
  vector.transfer_write %2, %m[%c0, %c0] : vector<3x8xi64>, memref<3x8xi64>
  return %x, %y : i64, i64
}

func.func @slices(%m: memref<4x8xi8>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i8
  %v = vector.transfer_read %m[%c0, %c0], %pad : memref<4x8xi8>, vector<4x8xi8>
  %0 = vector.extract_strided_slice %v {offsets = [1, 2], sizes = [2, 3], strides = [1, 1]} : vector<4x8xi8> to vector<2x3xi8>
  %1 = vector.insert_strided_slice %0, %v {offsets = [2, 5], strides = [1, 1]} : vector<2x3xi8> into vector<4x8xi8>
  %row = vector.extract %0[1] : vector<3xi8> from vector<2x3xi8>
  %2 = vector.insert_strided_slice %row, %1 {offsets = [0, 1], strides = [1]} : vector<3xi8> into vector<4x8xi8>
  %3 = vector.extract_strided_slice %2 {offsets = [1], sizes = [3], strides = [1]} : vector<4x8xi8> to vector<3x8xi8>
  vector.transfer_write %2, %m[%c0, %c0] : vector<4x8xi8>, memref<4x8xi8>
  vector.transfer_write %3, %m[%c0, %c0] : vector<3x8xi8>, memref<4x8xi8>
  return
}

func.func @shuffles(%m: memref<32xi32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c24 = arith.constant 24 : index
  %a = vector.load %m[%c0] : memref<32xi32>, vector<8xi32>
  %b = vector.load %m[%c8] : memref<32xi32>, vector<3xi32>
  %0 = vector.shuffle %a, %b [10, 0, 7, 7, 8, 3, 9, 1] : vector<8xi32>, vector<3xi32>
  %1 = vector.interleave %0, %a : vector<8xi32> -> vector<16xi32>
  %even, %odd = vector.deinterleave %0 : vector<8xi32> -> vector<4xi32>
  %e:4 = vector.to_elements %odd : vector<4xi32>
  %2 = vector.from_elements %e#3, %e#0, %e#0, %e#2, %e#1 : vector<5xi32>
  vector.store %even, %m[%c0] : memref<32xi32>, vector<4xi32>
  vector.store %1, %m[%c8] : memref<32xi32>, vector<16xi32>
  vector.store %2, %m[%c24] : memref<32xi32>, vector<5xi32>
  return
}

// inputs: _ 1..2 -3..-1 9..99
func.func @masks(%m: memref<3x7xindex>, %some: index, %negative: index, %many: index) {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %m[%c0, %c0], %c0 : memref<3x7xindex>, vector<3x7xindex>
  %0 = vector.create_mask %some, %many : vector<3x7xi1>
  %1 = vector.constant_mask [3, 4] : vector<3x7xi1>
  %2 = vector.create_mask %many, %negative : vector<3x7xi1>
  %3 = arith.xori %0, %1 : vector<3x7xi1>
  %4 = arith.ori %3, %2 : vector<3x7xi1>
  %step = vector.step : vector<7xindex>
  %5 = vector.broadcast %step : vector<7xindex> to vector<3x7xindex>
  %6 = arith.select %4, %5, %v : vector<3x7xi1>, vector<3x7xindex>
  vector.transfer_write %6, %m[%c0, %c0] : vector<3x7xindex>, memref<3x7xindex>
  return
}

func.func @integer_reductions(%m: memref<12xi32>, %x: i32) -> (i32, i32, i32, i32, i32, i32, i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%c0] : memref<12xi32>, vector<12xi32>
  %w = vector.load %m[%c0] : memref<12xi32>, vector<3xi32>
  %0 = vector.reduction <add>, %v, %x : vector<12xi32> into i32
  %1 = vector.reduction <mul>, %v : vector<12xi32> into i32
  %2 = vector.reduction <minsi>, %v : vector<12xi32> into i32
  %3 = vector.reduction <maxsi>, %v, %x : vector<12xi32> into i32
  %4 = vector.reduction <minui>, %v : vector<12xi32> into i32
  %5 = vector.reduction <maxui>, %v : vector<12xi32> into i32
  %6 = vector.reduction <and>, %w : vector<3xi32> into i32
  %7 = vector.reduction <or>, %w : vector<3xi32> into i32
  %8 = vector.reduction <xor>, %v : vector<12xi32> into i32
  return %0, %1, %2, %3, %4, %5, %6, %7, %8 : i32, i32, i32, i32, i32, i32, i32, i32, i32
}

// These sums round, so they show the order.
// inputs: -9.0..9.0 -9.0..9.0 _
func.func @float_reductions(%m: memref<16xf32>, %x: f32, %whole: memref<16xf32>) -> (f32, f32, f32, f32, f32, f32, f32) {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%c0] : memref<16xf32>, vector<16xf32>
  %w = vector.load %whole[%c0] : memref<16xf32>, vector<16xf32>
  %0 = vector.reduction <add>, %v, %x : vector<16xf32> into f32
  %1 = vector.reduction <mul>, %v : vector<16xf32> into f32
  %2 = vector.reduction <minimumf>, %v : vector<16xf32> into f32
  %3 = vector.reduction <maximumf>, %v, %x : vector<16xf32> into f32
  %4 = vector.reduction <minnumf>, %v : vector<16xf32> into f32
  %5 = vector.reduction <maxnumf>, %v : vector<16xf32> into f32
  %6 = vector.reduction <add>, %w fastmath<reassoc> : vector<16xf32> into f32
  return %0, %1, %2, %3, %4, %5, %6 : f32, f32, f32, f32, f32, f32, f32
}

func.func @multi_reductions(%m: memref<2x3x4xi32>, %out: memref<3xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %m[%c0, %c0, %c0], %x : memref<2x3x4xi32>, vector<2x3x4xi32>
  %start = vector.load %out[%c0] : memref<3xi32>, vector<3xi32>
  %0 = vector.multi_reduction <add>, %v, %start [0, 2] : vector<2x3x4xi32> to vector<3xi32>
  %1 = vector.multi_reduction <maxsi>, %v, %x [0, 1, 2] : vector<2x3x4xi32> to i32
  vector.store %0, %out[%c0] : memref<3xi32>, vector<3xi32>
  return %1 : i32
}

#matmul = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}

func.func @products(%m: memref<4x8xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c = vector.transfer_read %m[%c0, %c0], %x : memref<4x8xf32>, vector<4x8xf32>
  %a = vector.transfer_read %m[%c0, %c1], %x : memref<4x8xf32>, vector<4x3xf32>
  %b = vector.transfer_read %m[%c1, %c0], %x : memref<4x8xf32>, vector<3x8xf32>
  %u = vector.load %m[%c1, %c1] : memref<4x8xf32>, vector<4xf32>
  %v = vector.extract %b[2] : vector<8xf32> from vector<3x8xf32>
  %0 = vector.contract #matmul %a, %b, %c : vector<4x3xf32>, vector<3x8xf32> into vector<4x8xf32>
  %scaled = vector.outerproduct %v, %x, %v : vector<8xf32>, f32
  %1 = vector.outerproduct %u, %scaled, %0 {kind = #vector.kind<add>} : vector<4xf32>, vector<8xf32>
  %2 = vector.outerproduct %u, %v : vector<4xf32>, vector<8xf32>
  %3 = vector.fma %2, %c, %1 : vector<4x8xf32>
  vector.transfer_write %3, %m[%c0, %c0] : vector<4x8xf32>, memref<4x8xf32>
  %dot = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<add>}
    %v, %scaled, %x : vector<8xf32>, vector<8xf32> into f32
  return %dot : f32
}

func.func @constants(%m: memref<2x4xf16>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f16
  %v = vector.transfer_read %m[%c0, %c0], %pad : memref<2x4xf16>, vector<2x4xf16>
  %k = arith.constant dense<[[0.5, 1.5, -2.0, 3.0], [4.0, 0.1, 6.0, 7.0]]> : vector<2x4xf16>
  %mask = arith.constant dense<[[true, false, true, true], [false, true, true, false]]> : vector<2x4xi1>
  %0 = arith.mulf %v, %k : vector<2x4xf16>
  %1 = arith.select %mask, %0, %k : vector<2x4xi1>, vector<2x4xf16>
  vector.transfer_write %1, %m[%c0, %c0] : vector<2x4xf16>, memref<2x4xf16>
  return
}
