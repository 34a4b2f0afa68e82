//! NVIDIA's assembler, and our interpreter in place of a GPU.

use std::path::Path;
use std::process::Command;

use bisel_warps::{Gpu, Loaded, Module};

/// The PTX must assemble without a warning. A function that is only declared may stay so.
pub fn assemble(path: &Path, cpu: &str) {
    let ptxas =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/cuda/nvidia/cuda_nvcc/bin/ptxas");
    let mut command = Command::new(ptxas);
    command.args(["-O0", "-c", "-arch", cpu]).arg(path);
    super::run(command.arg("-o").arg(path.with_extension("cubin")));
}

pub fn load(text: &str) -> (Gpu, Loaded) {
    let mut gpu = Gpu::default();
    let module = gpu.load(Module::parse(text).unwrap_or_else(|error| panic!("{error}")));
    (gpu, module)
}
