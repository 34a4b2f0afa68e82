// `linalg.generic`: what vectorises, and what must stay a loop.

#all = affine_map<(i, j) -> (i, j)>
#turned = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#none = affine_map<(i, j) -> ()>
#line = affine_map<(i) -> (i)>
#each = {indexing_maps = [#line, #line], iterator_types = ["parallel"]}
#rows = {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}

func.func @several_results(%a: tensor<5x19xf32>, %b: tensor<19xi16>, %s: f32) -> (tensor<5x19xf32>, tensor<19x5xi64>, tensor<5x19xi1>) {
  %e0 = tensor.empty() : tensor<5x19xf32>
  %e1 = tensor.empty() : tensor<19x5xi64>
  %e2 = tensor.empty() : tensor<5x19xi1>
  %0:3 = linalg.generic {indexing_maps = [#all, #column, #none, #all, #turned, #all], iterator_types = ["parallel", "parallel"], doc = "three at once"}
      ins(%a, %b, %s : tensor<5x19xf32>, tensor<19xi16>, f32) outs(%e0, %e1, %e2 : tensor<5x19xf32>, tensor<19x5xi64>, tensor<5x19xi1>) {
  ^bb0(%x: f32, %y: i16, %z: f32, %o0: f32, %o1: i64, %o2: i1):
    %f = arith.sitofp %y : i16 to f32
    %p = arith.mulf %x, %f fastmath<fast> : f32
    %n = arith.fptosi %p : f32 to i64
    %less = arith.cmpf olt, %x, %z : f32
    linalg.yield %p, %n, %less : f32, i64, i1
  } -> (tensor<5x19xf32>, tensor<19x5xi64>, tensor<5x19xi1>)
  return %0#0, %0#1, %0#2 : tensor<5x19xf32>, tensor<19x5xi64>, tensor<5x19xi1>
}

func.func @sum_and_squares(%a: tensor<6x45xf32>, %start: tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>) {
  %sum, %squares = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<6x45xf32>) outs(%start, %start : tensor<6xf32>, tensor<6xf32>) {
  ^bb0(%x: f32, %s: f32, %q: f32):
    %0 = arith.addf %x, %s : f32
    %1 = math.fma %x, %x, %q : f32
    linalg.yield %0, %1 : f32, f32
  } -> (tensor<6xf32>, tensor<6xf32>)
  return %sum, %squares : tensor<6xf32>, tensor<6xf32>
}

func.func @outputs_of_three_shapes(%a: tensor<7x18xi32>, %r: tensor<7xi32>, %c: tensor<18xi32>) -> (tensor<7xi32>, tensor<18xi32>, tensor<7x18xi32>) {
  %0:3 = linalg.generic {indexing_maps = [#all, #row, #column, #all], iterator_types = ["reduction", "reduction"]}
      ins(%a : tensor<7x18xi32>) outs(%r, %c, %a : tensor<7xi32>, tensor<18xi32>, tensor<7x18xi32>) {
  ^bb0(%x: i32, %u: i32, %v: i32, %w: i32):
    %1 = arith.addi %x, %u : i32
    %2 = arith.maxui %x, %v : i32
    %3 = arith.muli %x, %w : i32
    linalg.yield %1, %2, %3 : i32, i32, i32
  } -> (tensor<7xi32>, tensor<18xi32>, tensor<7x18xi32>)
  return %0#0, %0#1, %0#2 : tensor<7xi32>, tensor<18xi32>, tensor<7x18xi32>
}

func.func @running_sum(%a: tensor<3x18xi32>, %r: tensor<3xi32>) -> (tensor<3xi32>, tensor<3x18xi32>) {
  %0:2 = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "reduction"]} outs(%r, %a : tensor<3xi32>, tensor<3x18xi32>) {
  ^bb0(%sum: i32, %x: i32):
    %1 = arith.addi %x, %sum : i32
    linalg.yield %1, %1 : i32, i32
  } -> (tensor<3xi32>, tensor<3x18xi32>)
  return %0#0, %0#1 : tensor<3xi32>, tensor<3x18xi32>
}

// There are many ties, and the first must win.
func.func @argmax(%a: tensor<9x41xf32>) -> (tensor<9xf32>, tensor<9xi64>) {
  %least = arith.constant dense<0xFF800000> : tensor<9xf32>
  %zero = arith.constant dense<0> : tensor<9xi64>
  %0:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<9x41xf32>) outs(%least, %zero : tensor<9xf32>, tensor<9xi64>) {
  ^bb0(%x: f32, %best: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %max = arith.maximumf %x, %best : f32
    %wins = arith.cmpf ogt, %x, %best : f32
    %where = arith.select %wins, %here, %at : i64
    linalg.yield %max, %where : f32, i64
  } -> (tensor<9xf32>, tensor<9xi64>)
  return %0#0, %0#1 : tensor<9xf32>, tensor<9xi64>
}

func.func @order_matters(%a: memref<5x33xi32>, %hash: memref<5xi32>, %last: memref<5xi32>, %difference: memref<5xi32>) {
  %c31 = arith.constant 31 : i32
  linalg.generic #rows ins(%a : memref<5x33xi32>) outs(%hash : memref<5xi32>) {
  ^bb0(%x: i32, %h: i32):
    %0 = arith.muli %h, %c31 overflow<none> : i32
    %1 = arith.addi %0, %x : i32
    linalg.yield %1 : i32
  }
  linalg.generic #rows ins(%a : memref<5x33xi32>) outs(%last : memref<5xi32>) {
  ^bb0(%x: i32, %h: i32):
    linalg.yield %x : i32
  }
  linalg.generic #rows ins(%a : memref<5x33xi32>) outs(%difference : memref<5xi32>) {
  ^bb0(%x: i32, %h: i32):
    %0 = arith.subi %x, %h : i32
    linalg.yield %0 : i32
  }
  return
}

// The lanes beyond the end would divide by zero, and add to the sum.
// inputs: 1..100
func.func @tail_lanes(%a: tensor<3x13xi32>, %r: tensor<3xi32>) -> tensor<3xi32> {
  %top = arith.constant 1000 : i32
  %0 = linalg.generic #rows ins(%a : tensor<3x13xi32>) outs(%r : tensor<3xi32>) {
  ^bb0(%x: i32, %sum: i32):
    %1 = arith.divsi %top, %x : i32
    %2 = arith.addi %sum, %1 : i32
    linalg.yield %2 : i32
  } -> tensor<3xi32>
  return %0 : tensor<3xi32>
}

// inputs: _ 0..10 0..20
func.func @gathers(%table: tensor<11x21xf32>, %rows: tensor<6xi64>, %columns: tensor<21xi32>) -> (tensor<6x21xf32>, tensor<6x21xf32>) {
  %e = tensor.empty() : tensor<6x21xf32>
  %0:2 = linalg.generic {indexing_maps = [#row, #column, #all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%rows, %columns : tensor<6xi64>, tensor<21xi32>) outs(%e, %e : tensor<6x21xf32>, tensor<6x21xf32>) {
  ^bb0(%r: i64, %c: i32, %o0: f32, %o1: f32):
    %i = arith.index_cast %r : i64 to index
    %j = linalg.index 1 : index
    %k = arith.index_cast %c : i32 to index
    %1 = tensor.extract %table[%i, %j] : tensor<11x21xf32>
    %2 = tensor.extract %table[%i, %k] : tensor<11x21xf32>
    linalg.yield %1, %2 : f32, f32
  } -> (tensor<6x21xf32>, tensor<6x21xf32>)
  return %0#0, %0#1 : tensor<6x21xf32>, tensor<6x21xf32>
}

// A lane beyond the end would index the table at -1.
// inputs: _ 1..9 _
func.func @gather_from_memref(%table: memref<9xi8>, %at: memref<19xindex>, %out: memref<19xi8>) {
  linalg.generic #each ins(%at : memref<19xindex>) outs(%out : memref<19xi8>) {
  ^bb0(%i: index, %o: i8):
    %j = affine.apply affine_map<(i) -> (i - 1)>(%i)
    %0 = memref.load %table[%j] : memref<9xi8>
    linalg.yield %0 : i8
  }
  return
}

func.func @gather_from_a_result(%a: tensor<23xf32>) -> tensor<23xf32> {
  %squares = arith.mulf %a, %a : tensor<23xf32>
  %0 = linalg.generic #each ins(%squares : tensor<23xf32>) outs(%squares : tensor<23xf32>) {
  ^bb0(%x: f32, %o: f32):
    %i = linalg.index 0 : index
    %next = affine.min affine_map<(i) -> (i + 1, 22)>(%i)
    %before = affine.max affine_map<(i) -> (i - 1, 0)>(%i)
    %1 = tensor.extract %squares[%next] : tensor<23xf32>
    %2 = tensor.extract %squares[%before] : tensor<23xf32>
    %3 = arith.subf %1, %2 : f32
    linalg.yield %3 : f32
  } -> tensor<23xf32>
  return %0 : tensor<23xf32>
}

func.func @divided_indices(%a: tensor<3x7xf32>, %b: tensor<5x2xf32>, %out: tensor<6x20xf32>) -> tensor<6x20xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i floordiv 2, j floordiv 3)>, affine_map<(i, j) -> ((i + j) mod 5, i ceildiv 5)>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %b : tensor<3x7xf32>, tensor<5x2xf32>) outs(%out : tensor<6x20xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %1 = arith.subf %x, %y : f32
    linalg.yield %1 : f32
  } -> tensor<6x20xf32>
  return %0 : tensor<6x20xf32>
}

func.func @reversed_diagonal_and_strided(%a: tensor<21xf64>, %b: tensor<21x21xf64>, %c: tensor<2x62xf64>) -> tensor<21xf64> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (20 - i)>, affine_map<(i) -> (i, i)>, affine_map<(i) -> (1, 3 * i + 1)>, #line], iterator_types = ["parallel"]}
      ins(%a, %b, %c : tensor<21xf64>, tensor<21x21xf64>, tensor<2x62xf64>) outs(%a : tensor<21xf64>) {
  ^bb0(%x: f64, %y: f64, %z: f64, %o: f64):
    %1 = math.fma %x, %y, %z : f64
    %2 = arith.addf %1, %o : f64
    linalg.yield %2 : f64
  } -> tensor<21xf64>
  return %0 : tensor<21xf64>
}

func.func @partial_and_overlapping_outputs(%a: tensor<4x9xi32>, %square: tensor<4x4xi32>, %long: tensor<12xi32>) -> (tensor<4x4xi32>, tensor<12xi32>) {
  %0:2 = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (i, i)>, affine_map<(i, j) -> (i + j)>], iterator_types = ["reduction", "reduction"]}
      ins(%a : tensor<4x9xi32>) outs(%square, %long : tensor<4x4xi32>, tensor<12xi32>) {
  ^bb0(%x: i32, %d: i32, %l: i32):
    %1 = arith.xori %x, %d : i32
    %2 = arith.addi %x, %l : i32
    linalg.yield %1, %2 : i32, i32
  } -> (tensor<4x4xi32>, tensor<12xi32>)
  return %0#0, %0#1 : tensor<4x4xi32>, tensor<12xi32>
}

// inputs: -9..9
func.func @iota(%s: index) -> tensor<5x19xindex> {
  %e = tensor.empty() : tensor<5x19xindex>
  %0 = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]} outs(%e : tensor<5x19xindex>) {
  ^bb0(%o: index):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %1 = affine.apply affine_map<(i, j)[s] -> ((i - j) floordiv 3 * 100 + (s - j) mod 4 * 10 + (j - 9) ceildiv 4)>(%i, %j)[%s]
    linalg.yield %1 : index
  } -> tensor<5x19xindex>
  return %0 : tensor<5x19xindex>
}

// inputs: -2..2
func.func @payload_with_a_branch(%a: tensor<29xi32>, %b: tensor<29xi32>) -> tensor<29xi32> {
  %zero = arith.constant 0 : i32
  %0 = linalg.generic #each ins(%a : tensor<29xi32>) outs(%b : tensor<29xi32>) {
  ^bb0(%x: i32, %o: i32):
    %is_zero = arith.cmpi eq, %x, %zero : i32
    %1 = scf.if %is_zero -> i32 {
      scf.yield %o : i32
    } else {
      %2 = arith.divsi %o, %x : i32
      scf.yield %2 : i32
    }
    linalg.yield %1 : i32
  } -> tensor<29xi32>
  return %0 : tensor<29xi32>
}

// As torch-mlir writes an embedding.
// inputs: _ 0..7
func.func @payload_with_an_assertion(%table: tensor<8x10xf32>, %ids: tensor<5xi64>) -> tensor<5x10xf32> {
  %c8 = arith.constant 8 : index
  %e = tensor.empty() : tensor<5x10xf32>
  %0 = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<5xi64>) outs(%e : tensor<5x10xf32>) {
  ^bb0(%id: i64, %o: f32):
    %i = arith.index_cast %id : i64 to index
    %j = linalg.index 1 : index
    %fits = arith.cmpi slt, %i, %c8 : index
    cf.assert %fits, "index must be smaller than dim size"
    %1 = tensor.extract %table[%i, %j] : tensor<8x10xf32>
    linalg.yield %1 : f32
  } -> tensor<5x10xf32>
  return %0 : tensor<5x10xf32>
}

func.func private @twice(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}

// inputs: 0..4
func.func @payload_with_effects(%a: memref<30xi32>, %counts: memref<5xi32>) {
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%a : memref<30xi32>) {
  ^bb0(%x: i32):
    %i = arith.index_cast %x : i32 to index
    %0 = memref.load %counts[%i] : memref<5xi32>
    %1 = func.call @twice(%0) : (i32) -> i32
    memref.store %1, %counts[%i] : memref<5xi32>
    linalg.yield %0 : i32
  }
  return
}

func.func @no_loops_and_no_turns(%a: tensor<f32>, %b: tensor<0xf32>) -> (tensor<f32>, tensor<0xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%a : tensor<f32>) {
  ^bb0(%x: f32):
    %2 = arith.negf %x : f32
    linalg.yield %2 : f32
  } -> tensor<f32>
  %1 = linalg.generic #each ins(%b : tensor<0xf32>) outs(%b : tensor<0xf32>) {
  ^bb0(%x: f32, %o: f32):
    %2 = arith.addf %x, %o : f32
    linalg.yield %2 : f32
  } -> tensor<0xf32>
  return %0, %1 : tensor<f32>, tensor<0xf32>
}
