//! AArch64 with the AAPCS64: the description in `description`, and the Rust that goes with it.

mod abi;
mod c;
mod externs;
mod machine;
mod platform;
mod syntax;
mod tuning;

#[allow(unused, clippy::all, reason = "generated")]
mod description {
    include!(concat!(env!("OUT_DIR"), "/description.rs"));
}

use bisel_target::{Architecture, Backend, ByReference, Isa};

struct Machine;

pub static BACKEND: Backend = Backend {
    architecture: Architecture {
        names: &["aarch64", "arm64"],
        description: &description::DESCRIPTION,
        default_cpu: |_| "generic",
        variants: &["", "+lse"],
        pointer: bisel_ir::Type::I64,
        select_abi: abi::select,
        returns_in_registers: abi::returns_in_registers,
        by_reference: ByReference::Nothing,
        checks_signatures: false,
        has_calls: true,
        vector_passing: abi::vector_passing,
        c: c::CONVENTION,
        va_list_size: 32,
        fast_unaligned: true,
        has_libgcc: true,
        syntax: Some(&syntax::SYNTAX),
        passes_assembly_on: false,
    },
    platform: &platform::PLATFORM,
    isa: &Isa::of::<Machine>(),
    fast_tier: bisel_fast::new::<Machine>,
};
