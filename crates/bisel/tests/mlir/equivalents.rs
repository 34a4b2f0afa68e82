//! What MLIR's own lowering does not take, beside another way to write it.

use crate::devices::Place;
use crate::machines::AVX2;
use crate::suite::Suite;

fn check(name: &str, module: &str, reference: &str) {
    let mut suite = Suite::with_reference(name, module, reference);
    suite.check(&AVX2, &[]);
    suite.check_at(Place::Cuda(80), 0, false);
    suite.finish();
}

#[test]
fn negative_padding_crops() {
    let padded = |cropping: &str, from: &str, low_and_high: &str| {
        format!(
            "func.func @f(%x: tensor<5x6xi32>, %fill: i32) -> tensor<5x5xi32> {{
               {cropping}
               %z = tensor.pad {} {low_and_high} {{
               ^bb0(%i: index, %j: index):
                 tensor.yield %fill : i32
               }} : tensor<{from}xi32> to tensor<5x5xi32>
               return %z : tensor<5x5xi32>
             }}",
            if cropping.is_empty() { "%x" } else { "%y" }
        )
    };
    let cropping =
        "%y = tensor.extract_slice %x[2, 0] [3, 4] [1, 1] : tensor<5x6xi32> to tensor<3x4xi32>";
    check(
        "pad",
        &padded("", "5x6", "low[-2, 1] high[2, -2]"),
        &padded(cropping, "3x4", "low[0, 1] high[2, 0]"),
    );
}

#[test]
fn new_memory_may_have_gaps_and_a_memref_another_shape() {
    let through = |layout: &str, reshaping: &str| {
        format!(
            "func.func @f(%x: memref<3x4xi32>, %y: memref<12xi32>) {{
               %between = memref.alloc() : memref<3x4xi32{layout}>
               memref.copy %x, %between : memref<3x4xi32> to memref<3x4xi32{layout}>
               %shape = memref.alloca() : memref<2xindex>
               %z = {reshaping}
               memref.copy %between, %z : memref<3x4xi32{layout}> to memref<3x4xi32>
               memref.dealloc %between : memref<3x4xi32{layout}>
               return
             }}"
        )
    };
    check(
        "gaps",
        &through(
            ", strided<[999, 2], offset: 5>",
            "memref.reshape %y(%shape) : (memref<12xi32>, memref<2xindex>) -> memref<3x4xi32>",
        ),
        &through(
            "",
            "memref.expand_shape %y [[0, 1]] output_shape [3, 4] : memref<12xi32> into memref<3x4xi32>",
        ),
    );
}
