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

use bisel_target::{Backend, Isa};

struct Machine;

pub static BACKEND: Backend = Backend {
    architectures: &["aarch64", "arm64"],
    description: &description::DESCRIPTION,
    platform: &platform::PLATFORM,
    default_cpu: |_| "generic",
    variants: &["", "+lse"],
    select_abi: abi::select,
    returns_in_registers: abi::returns_in_registers,
    passes_by_reference: false,
    vector_passing: abi::vector_passing,
    c: c::CONVENTION,
    va_list_size: 32,
    fast_unaligned: true,
    isa: &Isa::of::<Machine>(),
    fast_tier: bisel_fast::new::<Machine>,
};
