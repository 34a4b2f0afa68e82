//! WebAssembly with clang's ABI: the description in `description`, both tiers for it, and its objects.
//!
//! ```text
//! legal IR → select → lower → stackify → locals → structure → encode     one function, by a `Compiler`
//! batches of functions → link → object or text                           the module
//! ```
//!
//! `-O2` runs the generic passes first, and shares locals; all else is the same. See `docs/webassembly.md`.

mod abi;
mod batch;
mod body;
mod compiler;
mod encode;
mod externs;
mod forms;
mod leb;
mod link;
mod locals;
mod lower;
mod select;
mod stackify;
mod structure;

#[allow(unused, clippy::all, reason = "generated")]
mod description {
    include!(concat!(env!("OUT_DIR"), "/description.rs"));
}

pub use batch::Batch;
use bisel_ir::Type;
use bisel_target::{Architecture, ByReference};
pub use compiler::{Compiler, Settings};
pub use link::Linked;

struct Machine;

pub static ARCHITECTURE: Architecture = Architecture {
    names: &["wasm32"],
    description: &description::DESCRIPTION,
    default_cpu: |_| "generic",
    variants: &[
        "+tail-call",
        "+tail-call,+simd128,+atomics",
        "+tail-call,-sign-ext,-nontrapping-fptoint,-bulk-memory-opt",
    ],
    pointer: Type::I32,
    select_abi: abi::select,
    returns_in_registers: |results, _| results.len() < 2,
    by_reference: ByReference::ByVal,
    checks_signatures: true,
    has_calls: true,
    vector_passing: abi::vector_passing,
    c: abi::CONVENTION,
    va_list_size: 4,
    fast_unaligned: true,
    has_libgcc: true,
    syntax: None,
    passes_assembly_on: false,
};
