//! What a module's object has, and what it must not have.

use std::process::Command;

use crate::machines::AVX2;
use crate::suite::{Folder, compile};
use crate::support::run;

/// Gives its size and its symbols.
fn object_of(module: &str) -> (u64, String) {
    let folder = Folder::new("object");
    let object = compile(&AVX2, &folder.write("it.mlir", module), &[]).unwrap();
    (object.metadata().unwrap().len(), run(Command::new("nm").arg(object)))
}

#[test]
fn a_private_function_does_not_take_calls_of_the_c_library() {
    let (_, symbols) = object_of(
        "func.func private @sinf(%x: f32) -> f32 { return %x : f32 }
         func.func @f(%x: f32) -> f32 { %y = math.sin %x : f32  return %y : f32 }",
    );
    assert!(symbols.contains("U sinf\n"), "{symbols}");
}

#[test]
fn zeros_and_shared_weights_take_no_more_room() {
    let (size, _) = object_of("memref.global @zeros : memref<10000000000xf32> = dense<0.0>");
    assert!(size < 10_000, "{size}");
    let digits: String = (0..256 * 256).map(|it| format!("{it:08X}")).collect();
    let step = |it: usize| {
        let types = "tensor<8x256xf32>, tensor<256x256xf32>";
        format!(
            "%x{} = linalg.matmul ins(%x{it}, %w : {types}) outs(%x0 : tensor<8x256xf32>) -> tensor<8x256xf32>\n",
            it + 1
        )
    };
    let (size, _) = object_of(&format!(
        "func.func @f(%x0: tensor<8x256xf32>) -> tensor<8x256xf32> {{
           %w = arith.constant dense<\"0x{digits}\"> : tensor<256x256xf32>
           {} return %x9 : tensor<8x256xf32>
         }}",
        (0..9).map(step).collect::<String>()
    ));
    assert!(size < 2 * 4 * 256 * 256, "{size}");
}

#[test]
fn nested_loops_copy_a_tensor_only_on_the_way_in_and_out() {
    let (_, symbols) = object_of(
        "!t = tensor<99xf32>
         func.func @f(%a: !t, %n: index, %x: f32, %c: i1) -> !t {
           %0 = scf.for %i = %n to %n step %n iter_args(%t = %a) -> !t {
             %1 = scf.while (%u = %t) : (!t) -> !t { scf.condition(%c) %u : !t } do {
             ^bb0(%v: !t):
               %2 = scf.if %c -> !t { %w = tensor.insert %x into %v[%i] : !t  scf.yield %w : !t } else { scf.yield %v : !t }
               scf.yield %2 : !t
             }
             scf.yield %1 : !t
           }
           return %0 : !t
         }",
    );
    let kernels = symbols.lines().filter(|it| it.contains(" f.") && !it.ends_with("body"));
    assert_eq!(kernels.count(), 2, "{symbols}");
}

#[test]
fn an_empty_tensor_may_be_returned_on_one_path_and_filled_on_another() {
    let (_, symbols) = object_of(
        "!t = tensor<9xf32>
         func.func private @fill(!t) -> !t
         func.func @f(%c: i1) -> !t {
           %e = tensor.empty() : !t
           cf.cond_br %c, ^first, ^second
         ^first:
           %a = func.call @fill(%e) : (!t) -> !t
           return %a : !t
         ^second:
           return %e : !t
         }",
    );
    assert!(symbols.contains("T f\n"), "{symbols}");
}
