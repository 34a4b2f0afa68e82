// The `memref` dialect, and operations that see one another's writes.

// inputs: _ 0..2
func.func @elements(%a: memref<3x4xi16>, %i: index) -> (i16, index, index) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = memref.load %a[%i, %c3] : memref<3x4xi16>
  memref.store %0, %a[%c1, %i] : memref<3x4xi16>
  %dim = memref.dim %a, %c1 : memref<3x4xi16>
  %rank = memref.rank %a : memref<3x4xi16>
  return %0, %dim, %rank : i16, index, index
}

func.func @temporaries(%a: memref<5x13xi32>) {
  %heap = memref.alloc() {alignment = 256 : i64} : memref<13x5xi32>
  %aligned = memref.assume_alignment %heap, 256 : memref<13x5xi32>
  %stack = memref.alloca() : memref<5x13xi32>
  linalg.transpose ins(%a : memref<5x13xi32>) outs(%aligned : memref<13x5xi32>) permutation = [1, 0]
  linalg.mul ins(%heap, %heap : memref<13x5xi32>, memref<13x5xi32>) outs(%heap : memref<13x5xi32>)
  linalg.transpose ins(%aligned : memref<13x5xi32>) outs(%stack : memref<5x13xi32>) permutation = [1, 0]
  memref.dealloc %heap : memref<13x5xi32>
  linalg.sub ins(%stack, %a : memref<5x13xi32>, memref<5x13xi32>) outs(%a : memref<5x13xi32>)
  return
}

func.func @returned(%a: memref<4x6xi8>) -> (memref<4x6xi8>, memref<2x3xi8, strided<[6, 2], offset: 7>>) {
  %0 = memref.alloc() : memref<4x6xi8>
  memref.copy %a, %0 : memref<4x6xi8> to memref<4x6xi8>
  %1 = memref.subview %a[1, 1] [2, 3] [1, 2] : memref<4x6xi8> to memref<2x3xi8, strided<[6, 2], offset: 7>>
  return %0, %1 : memref<4x6xi8>, memref<2x3xi8, strided<[6, 2], offset: 7>>
}

// What lies between the rows of a view must stay.
// inputs: _ _ 0..3
func.func @subviews(%a: memref<8x30xi32>, %b: memref<3x11xi32>, %i: index) {
  %0 = memref.subview %a[%i, 2] [3, 11] [2, 1] : memref<8x30xi32> to memref<3x11xi32, strided<[60, 1], offset: ?>>
  linalg.add ins(%0, %b : memref<3x11xi32, strided<[60, 1], offset: ?>>, memref<3x11xi32>) outs(%0 : memref<3x11xi32, strided<[60, 1], offset: ?>>)
  %column = memref.subview %0[0, 4] [3, 1] [1, 1] : memref<3x11xi32, strided<[60, 1], offset: ?>> to memref<3xi32, strided<[60], offset: ?>>
  %part = memref.subview %b[2, 1] [1, 3] [1, 4] : memref<3x11xi32> to memref<3xi32, strided<[4], offset: 23>>
  memref.copy %column, %part : memref<3xi32, strided<[60], offset: ?>> to memref<3xi32, strided<[4], offset: 23>>
  return
}

func.func @interleaved(%a: memref<41xi16>) {
  %even = memref.subview %a[2] [20] [2] : memref<41xi16> to memref<20xi16, strided<[2], offset: 2>>
  %odd = memref.subview %a[1] [20] [2] : memref<41xi16> to memref<20xi16, strided<[2], offset: 1>>
  linalg.mul ins(%odd, %odd : memref<20xi16, strided<[2], offset: 1>>, memref<20xi16, strided<[2], offset: 1>>) outs(%even : memref<20xi16, strided<[2], offset: 2>>)
  return
}

func.func @backwards(%a: memref<19xi32>, %b: memref<19xi32>) {
  %0 = memref.subview %a[18] [19] [-1] : memref<19xi32> to memref<19xi32, strided<[-1], offset: 18>>
  linalg.sub ins(%0, %b : memref<19xi32, strided<[-1], offset: 18>>, memref<19xi32>) outs(%b : memref<19xi32>)
  linalg.mul ins(%b, %b : memref<19xi32>, memref<19xi32>) outs(%0 : memref<19xi32, strided<[-1], offset: 18>>)
  return
}

func.func @shapes(%a: memref<6x10xi64, strided<[12, 1]>>, %b: memref<60xi64>) {
  %0 = memref.expand_shape %a [[0, 1], [2, 3]] output_shape [2, 3, 2, 5] : memref<6x10xi64, strided<[12, 1]>> into memref<2x3x2x5xi64, strided<[36, 12, 5, 1]>>
  %1 = memref.collapse_shape %0 [[0, 1], [2], [3]] : memref<2x3x2x5xi64, strided<[36, 12, 5, 1]>> into memref<6x2x5xi64, strided<[12, 5, 1]>>
  %2 = memref.expand_shape %b [[0, 1, 2]] output_shape [5, 6, 2] : memref<60xi64> into memref<5x6x2xi64>
  linalg.transpose ins(%1 : memref<6x2x5xi64, strided<[12, 5, 1]>>) outs(%2 : memref<5x6x2xi64>) permutation = [2, 0, 1]
  return
}

func.func @casts(%a: memref<40xi32>, %b: memref<4x9xi32>) {
  %0 = memref.reinterpret_cast %a to offset: [3], sizes: [4, 9], strides: [1, 4] : memref<40xi32> to memref<4x9xi32, strided<[1, 4], offset: 3>>
  %1 = memref.cast %b : memref<4x9xi32> to memref<4x9xi32, strided<[?, ?], offset: ?>>
  linalg.copy ins(%0 : memref<4x9xi32, strided<[1, 4], offset: 3>>) outs(%1 : memref<4x9xi32, strided<[?, ?], offset: ?>>)
  return
}

func.func @bytes_as_floats(%bytes: memref<100xi8>, %a: memref<3x7xf32>) {
  %c16 = arith.constant 16 : index
  %0 = memref.view %bytes[%c16][] : memref<100xi8> to memref<3x7xf32>
  linalg.negf ins(%a : memref<3x7xf32>) outs(%0 : memref<3x7xf32>)
  return
}

// Each step reads what the one before wrote, or overwrites what that read.
func.func @in_order(%a: memref<9x9xi32>, %b: memref<9x9xi32>, %c: memref<9x9xi32>) -> i32 {
  %c8 = arith.constant 8 : index
  %one = arith.constant 1 : i32
  linalg.transpose ins(%a : memref<9x9xi32>) outs(%b : memref<9x9xi32>) permutation = [1, 0]
  linalg.fill ins(%one : i32) outs(%a : memref<9x9xi32>)
  linalg.matmul ins(%b, %c : memref<9x9xi32>, memref<9x9xi32>) outs(%a : memref<9x9xi32>)
  %0 = memref.load %a[%c8, %c8] : memref<9x9xi32>
  linalg.fill ins(%0 : i32) outs(%c : memref<9x9xi32>)
  memref.store %one, %c[%c8, %c8] : memref<9x9xi32>
  linalg.mul ins(%c, %b : memref<9x9xi32>, memref<9x9xi32>) outs(%b : memref<9x9xi32>)
  return %0 : i32
}

func.func private @fill_then_add(%a: memref<21xi32>, %b: memref<21xi32>, %c: memref<21xi32>) {
  %seven = arith.constant 7 : i32
  linalg.fill ins(%seven : i32) outs(%a : memref<21xi32>)
  linalg.add ins(%b, %c : memref<21xi32>, memref<21xi32>) outs(%c : memref<21xi32>)
  linalg.add ins(%a, %c : memref<21xi32>, memref<21xi32>) outs(%a : memref<21xi32>)
  return
}

func.func @arguments_that_alias(%a: memref<21xi32>, %b: memref<21xi32>) {
  call @fill_then_add(%a, %a, %b) : (memref<21xi32>, memref<21xi32>, memref<21xi32>) -> ()
  call @fill_then_add(%b, %a, %b) : (memref<21xi32>, memref<21xi32>, memref<21xi32>) -> ()
  return
}

func.func @flags_and_halves(%flags: memref<2xi1>, %a: memref<2xbf16>, %b: memref<2xf16>) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.load %a[%c1] : memref<2xbf16>
  %y = memref.load %b[%c0] : memref<2xf16>
  %wide = arith.extf %x : bf16 to f32
  %narrow = arith.truncf %wide : f32 to f16
  memref.store %narrow, %b[%c1] : memref<2xf16>
  %less = arith.cmpf olt, %narrow, %y : f16
  memref.store %less, %flags[%c1] : memref<2xi1>
  %0 = memref.load %flags[%c0] : memref<2xi1>
  return %0 : i1
}

// Each turn reads the memory of the one before, or the argument.
func.func @passed_between_turns(%m: memref<2x3xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%before = %m) -> memref<2x3xi32> {
    %own = memref.alloca() : memref<2x3xi32>
    linalg.fill ins(%x : i32) outs(%own : memref<2x3xi32>)
    %is_second = arith.cmpi eq, %i, %c1 : index
    %other = arith.select %is_second, %m, %before : memref<2x3xi32>
    linalg.add ins(%own, %other : memref<2x3xi32>, memref<2x3xi32>) outs(%own : memref<2x3xi32>)
    scf.yield %own : memref<2x3xi32>
  }
  memref.copy %last, %m : memref<2x3xi32> to memref<2x3xi32>
  return
}
