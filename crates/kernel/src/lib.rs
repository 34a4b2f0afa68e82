//! Gives a graph's kernels their bodies for a processor; see `docs/kernels.md`.
//!
//! A *plan* cuts a nest into smaller ones, under loops over blocks. Each of those *leaves* has a
//! *tile*: the rows and vectors that are in registers at once. Packing an operand is a leaf too. So
//! one cost model prices every candidate, and one emitter writes generic SSA for all of them.

mod candidates;
mod contraction;
mod cost;
mod emit;
mod explain;
mod machine;
mod plan;
mod schedule;
mod simd;

use bisel_graph::{Kernel, Program, Span};
use bisel_ir::Function;
pub use explain::explain;
pub use machine::Machine;

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How many threads one kernel may use. Up to 1, it starts none.
    pub threads: usize,
    /// Whether it may call `cblas_sgemm` and `cblas_dgemm`.
    pub blas: bool,
    /// Overrules the cost model: the place in its order, modulo the number of candidates.
    pub candidate: usize,
}

/// About how long a kernel takes.
pub fn cycles(kernel: &Kernel, machine: &Machine, settings: Settings) -> f64 {
    let parts = schedule::of(&kernel.nest, machine, settings).parts.into_iter();
    parts.map(|part| part.candidates[0].cycles / part.tasks as f64).fold(0.0, f64::max)
}

/// Takes the program's kernels, and gives their functions.
pub fn compile(
    program: &mut Program,
    machine: &Machine,
    settings: Settings,
) -> Vec<(Function, Span)> {
    let mut functions = Vec::new();
    for kernel in std::mem::take(&mut program.kernels) {
        let schedule = schedule::of(&kernel.nest, machine, settings);
        functions.extend(
            emit::kernel(program, &kernel, &schedule, machine)
                .into_iter()
                .map(|it| (it, kernel.span)),
        );
    }
    functions
}
