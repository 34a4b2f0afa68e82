//! PTX, the assembly of NVIDIA's GPUs: the description in `description`, and both tiers for it.
//!
//! ```text
//! legal IR → select → lower     one function, as text with virtual registers, by a `Compiler`
//! routines → module             the header, prototypes, variables and bodies
//! ```
//!
//! NVIDIA's assembler allocates registers, schedules and optimises loops. So `-O2` only runs the
//! generic passes that tidy a function, and all else is the same. See `docs/ptx.md`.

mod abi;
mod compiler;
mod kernels;
mod lower;
mod module;
mod names;
mod runtime;

#[allow(unused, clippy::all, reason = "generated")]
mod description {
    include!(concat!(env!("OUT_DIR"), "/description.rs"));
}

use bisel_ir::Type;
use bisel_target::{Architecture, ByReference, VectorPassing};
pub use compiler::{Compiler, Routine};
pub use kernels::{Kernel, kernels};
pub use module::{processor, write};

struct Machine;

pub static ARCHITECTURE: Architecture = Architecture {
    names: &["nvptx64"],
    description: &description::DESCRIPTION,
    default_cpu: |_| "sm_80",
    variants: &["", "+sm_90"],
    pointer: Type::I64,
    select_abi: abi::select,
    returns_in_registers: |_, _| true,
    by_reference: ByReference::Nothing,
    checks_signatures: false,
    has_calls: true,
    vector_passing: |ty, _| VectorPassing::Lanes(ty.element()),
    c: abi::CONVENTION,
    va_list_size: 8,
    fast_unaligned: false,
    has_libgcc: false,
    syntax: None,
    passes_assembly_on: true,
};

/// Appends a line of text.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        writeln!($text, $($format)*).expect("a string takes any text")
    }};
}
use put;
