//! MLIR's own way to an object: plain loops, then `llc`.

use std::path::Path;

use crate::machines::Machine;
use crate::source;
use crate::support::{llvm, run};

const BUFFERIZE: &str = "--one-shot-bufferize=bufferize-function-boundaries \
    allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map";
const TO_LLVM: &str = "--convert-bufferization-to-memref --convert-linalg-to-loops \
    --lower-vector-multi-reduction --convert-vector-to-scf=full-unroll --expand-strided-metadata \
    --lower-affine --math-expand-ops=ops=clampf --convert-math-to-funcs --arith-expand \
    --convert-vector-to-llvm --convert-vector-to-scf=full-unroll --lower-affine --convert-scf-to-cf \
    --convert-math-to-libm --convert-vector-to-llvm --convert-math-to-llvm --convert-to-llvm \
    --reconcile-unrealized-casts";

/// Leaves its other files beside the object.
pub fn compile(machine: &Machine, module: &Path, object: &Path) {
    let [lowered, ir] = ["lowered.mlir", "ll"].map(|it| object.with_extension(it));
    let library = source("oracle/softmax.mlir");
    // Copying before each write spares it an analysis that refuses loops which swap their tensors.
    // It then leaves the rest of a vector's destination undefined, though.
    let has_transfers = std::fs::read_to_string(module).unwrap().contains("transfer_write");
    let bufferize = BUFFERIZE.to_string() + if has_transfers { "" } else { " copy-before-write" };
    run(llvm("mlir-opt")
        .arg("--mlir-disable-threading")
        .arg(format!("--transform-preload-library=transform-library-paths={}", library.display()))
        .args(["--transform-interpreter", "--convert-elementwise-to-linalg", &bufferize])
        .args(TO_LLVM.split(' '))
        .arg(module)
        .arg("-o")
        .arg(&lowered));
    run(llvm("mlir-translate").arg("--mlir-to-llvmir").arg(&lowered).arg("-o").arg(&ir));
    machine.target.compile(llvm("llc"), &ir, object, machine.flags);
}

pub fn generic_form(module: &Path) -> String {
    run(llvm("mlir-opt").args(["--mlir-print-op-generic", "--mlir-disable-threading"]).arg(module))
}
