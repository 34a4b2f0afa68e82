// `scf` and `cf`, with each kind of value carried across their edges.

// inputs: 3..9
func.func @fibonacci(%n: index) -> (i64, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %0:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %one, %b = %one) -> (i64, i64) {
    %1 = arith.addi %a, %b : i64
    scf.yield %b, %1 : i64, i64
  }
  return %0#0, %0#1 : i64, i64
}

func.func @narrow_counters(%x: i32) -> (i32, i32) {
  %from = arith.constant 100 : i8
  %to = arith.constant 200 : i8
  %step = arith.constant 7 : i8
  %0 = scf.for unsigned %i = %from to %to step %step iter_args(%sum = %x) -> (i32) : i8 {
    %2 = arith.extui %i : i8 to i32
    %3 = arith.addi %sum, %2 : i32
    scf.yield %3 : i32
  }
  %1 = scf.for %i = %to to %from step %step iter_args(%sum = %x) -> (i32) : i8 {
    %2 = arith.extsi %i : i8 to i32
    %3 = arith.addi %sum, %2 : i32
    scf.yield %3 : i32
  }
  return %0, %1 : i32, i32
}

// inputs: _ _ _ 4..4 0..0
func.func @rotated_tensors(%a: tensor<19xi32>, %b: tensor<19xi32>, %c: tensor<19xi32>, %n: index, %zero: index) -> (tensor<19xi32>, tensor<19xi32>, tensor<19xi32>, tensor<19xi32>) {
  %c1 = arith.constant 1 : index
  %0:3 = scf.for %i = %zero to %n step %c1 iter_args(%x = %a, %y = %b, %z = %c) -> (tensor<19xi32>, tensor<19xi32>, tensor<19xi32>) {
    %2 = arith.subi %x, %y : tensor<19xi32>
    scf.yield %z, %x, %2 : tensor<19xi32>, tensor<19xi32>, tensor<19xi32>
  }
  %1 = scf.for %i = %n to %zero step %c1 iter_args(%x = %0#0) -> tensor<19xi32> {
    scf.yield %a : tensor<19xi32>
  }
  return %0#0, %0#1, %0#2, %1 : tensor<19xi32>, tensor<19xi32>, tensor<19xi32>, tensor<19xi32>
}

func.func @swapped(%a: tensor<5xi16>, %b: tensor<5xi16>, %p: memref<7xi32>, %q: memref<7xi32>) -> (tensor<5xi16>, tensor<5xi16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0:4 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b, %from = %p, %to = %q) -> (tensor<5xi16>, tensor<5xi16>, memref<7xi32>, memref<7xi32>) {
    linalg.sub ins(%from, %to : memref<7xi32>, memref<7xi32>) outs(%to : memref<7xi32>)
    scf.yield %y, %x, %to, %from : tensor<5xi16>, tensor<5xi16>, memref<7xi32>, memref<7xi32>
  }
  linalg.mul ins(%0#2, %0#2 : memref<7xi32>, memref<7xi32>) outs(%0#2 : memref<7xi32>)
  return %0#0, %0#1 : tensor<5xi16>, tensor<5xi16>
}

// The loop changes a copy of what it also reads unchanged.
func.func @outer_tensor_in_a_loop(%a: tensor<6xi32>) -> (tensor<6xi32>, tensor<6xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %outer = arith.muli %a, %a : tensor<6xi32>
  %0:2 = scf.for %i = %c0 to %c6 step %c1 iter_args(%t = %outer, %sum = %a) -> (tensor<6xi32>, tensor<6xi32>) {
    %j = affine.apply affine_map<(i) -> (5 - i)>(%i)
    %x = tensor.extract %outer[%j] : tensor<6xi32>
    %1 = tensor.insert %x into %t[%i] : tensor<6xi32>
    %2 = tensor.insert %x into %outer[%c0] : tensor<6xi32>
    %3 = arith.addi %sum, %2 : tensor<6xi32>
    %4 = arith.xori %3, %t : tensor<6xi32>
    scf.yield %1, %4 : tensor<6xi32>, tensor<6xi32>
  }
  return %0#0, %0#1 : tensor<6xi32>, tensor<6xi32>
}

func.func @tiled_matmul(%a: tensor<12x10xf32>, %b: tensor<10x18xf32>, %c: tensor<12x18xf32>) -> tensor<12x18xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %c12 = arith.constant 12 : index
  %c18 = arith.constant 18 : index
  %0 = scf.for %i = %c0 to %c12 step %c4 iter_args(%outer = %c) -> tensor<12x18xf32> {
    %rows = tensor.extract_slice %a[%i, 0] [4, 10] [1, 1] : tensor<12x10xf32> to tensor<4x10xf32>
    %1 = scf.for %j = %c0 to %c18 step %c9 iter_args(%inner = %outer) -> tensor<12x18xf32> {
      %columns = tensor.extract_slice %b[0, %j] [10, 9] [1, 1] : tensor<10x18xf32> to tensor<10x9xf32>
      %tile = tensor.extract_slice %inner[%i, %j] [4, 9] [1, 1] : tensor<12x18xf32> to tensor<4x9xf32>
      %2 = linalg.matmul ins(%rows, %columns : tensor<4x10xf32>, tensor<10x9xf32>) outs(%tile : tensor<4x9xf32>) -> tensor<4x9xf32>
      %3 = tensor.insert_slice %2 into %inner[%i, %j] [4, 9] [1, 1] : tensor<4x9xf32> into tensor<12x18xf32>
      scf.yield %3 : tensor<12x18xf32>
    }
    scf.yield %1 : tensor<12x18xf32>
  }
  return %0 : tensor<12x18xf32>
}

func.func @matrix_powers(%a: tensor<9x9xi32>) -> tensor<9x9xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a) -> tensor<9x9xi32> {
    %1 = linalg.matmul ins(%x, %x : tensor<9x9xi32>, tensor<9x9xi32>) outs(%x : tensor<9x9xi32>) -> tensor<9x9xi32>
    %2 = linalg.transpose ins(%1 : tensor<9x9xi32>) outs(%x : tensor<9x9xi32>) permutation = [1, 0]
    scf.yield %2 : tensor<9x9xi32>
  }
  return %0 : tensor<9x9xi32>
}

func.func @carried_vectors(%a: memref<5x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant dense<0.0> : vector<8xf32>
  %ones = arith.constant dense<1.0> : vector<2x8xf32>
  %none = arith.constant dense<false> : vector<8xi1>
  %0:4 = scf.for %i = %c0 to %c5 step %c1 iter_args(%x = %zero, %y = %zero, %z = %ones, %seen = %none) -> (vector<8xf32>, vector<8xf32>, vector<2x8xf32>, vector<8xi1>) {
    %row = vector.load %a[%i, %c0] : memref<5x8xf32>, vector<8xf32>
    %1 = arith.addf %x, %row : vector<8xf32>
    %2 = vector.shuffle %z, %z [1, 0] : vector<2x8xf32>, vector<2x8xf32>
    %3 = vector.insert %1, %2[0] : vector<8xf32> into vector<2x8xf32>
    %4 = arith.cmpf olt, %row, %y : vector<8xf32>
    %5 = arith.xori %4, %seen : vector<8xi1>
    scf.yield %y, %1, %3, %5 : vector<8xf32>, vector<8xf32>, vector<2x8xf32>, vector<8xi1>
  }
  %6 = arith.select %0#3, %0#0, %0#1 : vector<8xi1>, vector<8xf32>
  vector.store %6, %a[%c0, %c0] : memref<5x8xf32>, vector<8xf32>
  vector.transfer_write %0#2, %a[%c1, %c0] : vector<2x8xf32>, memref<5x8xf32>
  return
}

// inputs: _ _ 1..1 0..0
func.func @branches(%a: tensor<11xi32>, %m: memref<11xi32>, %yes: i1, %no: i1) -> (tensor<11xi32>, tensor<11xi32>) {
  %before = arith.addi %a, %a : tensor<11xi32>
  %0 = scf.if %yes -> tensor<11xi32> {
    %2 = arith.muli %before, %a : tensor<11xi32>
    scf.yield %2 : tensor<11xi32>
  } else {
    scf.yield %a : tensor<11xi32>
  }
  %1 = scf.if %no -> tensor<11xi32> {
    %2 = arith.subi %0, %before : tensor<11xi32>
    scf.yield %2 : tensor<11xi32>
  } else {
    scf.yield %before : tensor<11xi32>
  }
  scf.if %yes {
    linalg.mul ins(%m, %m : memref<11xi32>, memref<11xi32>) outs(%m : memref<11xi32>)
  }
  scf.if %no {
    linalg.mul ins(%m, %m : memref<11xi32>, memref<11xi32>) outs(%m : memref<11xi32>)
  }
  return %0, %1 : tensor<11xi32>, tensor<11xi32>
}

// inputs: 20..99 _
func.func @while_loop(%start: i32, %a: tensor<10xi64>) -> (tensor<10xi64>, tensor<10xi64>) {
  %one = arith.constant 1 : i32
  %0:3 = scf.while (%n = %start, %t = %a) : (i32, tensor<10xi64>) -> (tensor<10xi64>, tensor<10xi64>, i32) {
    %goes_on = arith.cmpi sgt, %n, %one : i32
    %1 = arith.muli %t, %a : tensor<10xi64>
    scf.condition(%goes_on) %1, %t, %n : tensor<10xi64>, tensor<10xi64>, i32
  } do {
  ^bb0(%u: tensor<10xi64>, %v: tensor<10xi64>, %n: i32):
    %half = arith.shrui %n, %one : i32
    %1 = arith.subi %v, %u : tensor<10xi64>
    scf.yield %half, %1 : i32, tensor<10xi64>
  }
  return %0#0, %0#1 : tensor<10xi64>, tensor<10xi64>
}

// inputs: 0..5
func.func @switches(%a: memref<4x6xindex>, %b: memref<4x6xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  scf.parallel (%i, %j) = (%c0, %c1) to (%c4, %c6) step (%c1, %c2) {
    %key = memref.load %a[%i, %j] : memref<4x6xindex>
    %0 = scf.index_switch %key -> index
    case 2 {
      scf.yield %i : index
    }
    case 5 {
      scf.yield %j : index
    }
    default {
      scf.yield %c6 : index
    }
    memref.store %0, %a[%i, %j] : memref<4x6xindex>
    %x = memref.load %b[%i, %j] : memref<4x6xi32>
    %1 = func.call @classify(%x) : (i32) -> i32
    memref.store %1, %b[%i, %j] : memref<4x6xi32>
    scf.reduce
  }
  return
}

func.func private @classify(%x: i32) -> i32 {
  %ten = arith.constant 10 : i32
  %0 = scf.execute_region -> i32 {
    cf.switch %x : i32, [
      default: ^done(%x : i32),
      1: ^done(%ten : i32),
      -1: ^square,
      3: ^square
    ]
  ^square:
    %1 = arith.muli %x, %x : i32
    cf.br ^end(%1 : i32)
  ^done(%y: i32):
    %2 = arith.addi %y, %ten : i32
    cf.br ^end(%2 : i32)
  ^end(%last: i32):
    scf.yield %last : i32
  }
  return %0 : i32
}

// The blocks are not in the order in which their values are defined.
// inputs: 3..6 _
func.func @blocks(%n: i32, %p: memref<9xi32>, %q: memref<9xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^head(%n, %p, %q : i32, memref<9xi32>, memref<9xi32>)
^exit:
  return %next : i32
^body:
  linalg.add ins(%x, %y : memref<9xi32>, memref<9xi32>) outs(%y : memref<9xi32>)
  cf.br ^head(%next, %y, %x : i32, memref<9xi32>, memref<9xi32>)
^head(%left: i32, %x: memref<9xi32>, %y: memref<9xi32>):
  %next = arith.subi %left, %one : i32
  %goes_on = arith.cmpi sgt, %left, %zero : i32
  cf.cond_br %goes_on weights([9, 1]), ^body, ^exit
}

// inputs: _ _ 1..1
func.func @tensors_across_blocks(%a: tensor<9xi32>, %b: tensor<9xi32>, %c: i1) -> tensor<9xi32> {
  %0 = arith.muli %a, %b : tensor<9xi32>
  %1 = arith.addi %a, %b : tensor<9xi32>
  cf.cond_br %c, ^join(%0, %1 : tensor<9xi32>, tensor<9xi32>), ^other
^other:
  cf.br ^join(%1, %0 : tensor<9xi32>, tensor<9xi32>)
^join(%x: tensor<9xi32>, %y: tensor<9xi32>):
  %2 = arith.subi %x, %y : tensor<9xi32>
  %3 = arith.xori %2, %0 : tensor<9xi32>
  return %3 : tensor<9xi32>
}

// Each level needs its own temporaries.
func.func private @descend(%n: i32, %a: memref<5x5xi32>) {
  %one = arith.constant 1 : i32
  %goes_on = arith.cmpi sgt, %n, %one : i32
  scf.if %goes_on {
    %own = memref.alloca() : memref<5x5xi32>
    linalg.transpose ins(%a : memref<5x5xi32>) outs(%own : memref<5x5xi32>) permutation = [1, 0]
    %less = arith.subi %n, %one : i32
    func.call @descend(%less, %own) : (i32, memref<5x5xi32>) -> ()
    linalg.matmul ins(%own, %own : memref<5x5xi32>, memref<5x5xi32>) outs(%a : memref<5x5xi32>)
  }
  return
}

// inputs: 4..4 _
func.func @recursion(%n: i32, %a: memref<5x5xi32>) {
  call @descend(%n, %a) : (i32, memref<5x5xi32>) -> ()
  return
}

// Each level takes over the buffer of the one around it; `%kept` is read after the loops, and `%seen` within.
func.func @nested_in_place(%a: tensor<5x6xi32>) -> (tensor<5x6xi32>, tensor<5x6xi32>, tensor<5x6xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0 : i32
  %own = arith.addi %a, %a : tensor<5x6xi32>
  %kept = arith.muli %a, %a : tensor<5x6xi32>
  %seen = arith.muli %own, %a : tensor<5x6xi32>
  %0:3 = scf.for %i = %c0 to %c5 step %c1 iter_args(%t = %own, %k = %kept, %s = %seen) -> (tensor<5x6xi32>, tensor<5x6xi32>, tensor<5x6xi32>) {
    %1:2 = scf.for %j = %c0 to %c5 step %c1 iter_args(%u = %t, %v = %k) -> (tensor<5x6xi32>, tensor<5x6xi32>) {
      %x = tensor.extract %u[%j, %i] : tensor<5x6xi32>
      %is_negative = arith.cmpi slt, %x, %zero : i32
      %2:2 = scf.if %is_negative -> (tensor<5x6xi32>, tensor<5x6xi32>) {
        %changed = tensor.insert %x into %u[%i, %j] : tensor<5x6xi32>
        %before = tensor.extract %u[%i, %j] : tensor<5x6xi32>
        %other = tensor.insert %before into %v[%j, %j] : tensor<5x6xi32>
        scf.yield %other, %changed : tensor<5x6xi32>, tensor<5x6xi32>
      } else {
        scf.yield %u, %v : tensor<5x6xi32>, tensor<5x6xi32>
      }
      scf.yield %2#0, %2#1 : tensor<5x6xi32>, tensor<5x6xi32>
    }
    %first = tensor.extract %seen[%c0, %i] : tensor<5x6xi32>
    %3 = tensor.insert %first into %s[%c0, %c1] : tensor<5x6xi32>
    %4 = tensor.insert %first into %3[%i, %c0] : tensor<5x6xi32>
    scf.yield %1#0, %1#1, %4 : tensor<5x6xi32>, tensor<5x6xi32>, tensor<5x6xi32>
  }
  %5 = arith.subi %0#1, %kept : tensor<5x6xi32>
  return %0#0, %5, %0#2 : tensor<5x6xi32>, tensor<5x6xi32>, tensor<5x6xi32>
}
