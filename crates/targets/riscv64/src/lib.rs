//! RISC-V 64 with the lp64d and lp64 ABIs: the description in `description`, and the Rust that goes with it.

mod abi;
mod c;
mod externs;
mod machine;
mod platform;
mod syntax;
mod tuning;
mod vectors;

#[allow(unused, clippy::all, reason = "generated")]
mod description {
    include!(concat!(env!("OUT_DIR"), "/description.rs"));
}

use bisel_target::{Architecture, Backend, ByReference, Isa};

struct Machine;

pub static BACKEND: Backend = Backend {
    architecture: Architecture {
        names: &["riscv64", "riscv64gc"],
        description: &description::DESCRIPTION,
        default_cpu,
        variants: &["+m,+a,+f,+d,+c", "+m,+a,+f,+d,+c,+zba,+zbb,+zbs", "+f,+d"],
        pointer: bisel_ir::Type::I64,
        select_abi: abi::select,
        returns_in_registers: abi::returns_in_registers,
        by_reference: ByReference::ByValAndLarge,
        checks_signatures: false,
        has_calls: true,
        vector_passing: abi::vector_passing,
        c: c::CONVENTION,
        va_list_size: 8,
        fast_unaligned: false,
        has_libgcc: true,
        syntax: Some(&syntax::SYNTAX),
        passes_assembly_on: false,
    },
    platform: &platform::PLATFORM,
    isa: &Isa::of::<Machine>(),
    fast_tier: bisel_fast::new::<Machine>,
};

/// Linux assumes RV64GC. But a list that names basic extensions means just those, as it does to `llc`.
fn default_cpu(features: &str) -> &'static str {
    let is_basic =
        |feature: &str| matches!(feature.trim(), "+i" | "+m" | "+a" | "+f" | "+d" | "+c");
    if features.split(',').any(is_basic) { "generic-rv64" } else { "rv64gc" }
}
