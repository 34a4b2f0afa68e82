//! x86-64 with the System V ABI: the description in `description`, and the Rust that goes with it.

mod abi;
mod c;
mod machine;
mod platform;
mod syntax;
mod tuning;
mod vectors;

#[allow(unused, clippy::all, reason = "generated")]
mod description {
    include!(concat!(env!("OUT_DIR"), "/description.rs"));
}

use bisel_target::{Backend, Isa};

struct Machine;

pub static BACKEND: Backend = Backend {
    architectures: &["x86_64", "amd64"],
    description: &description::DESCRIPTION,
    platform: &platform::PLATFORM,
    default_cpu: |_| "x86-64",
    variants: &[
        "",
        "+sse4.2,+popcnt,+cx16",
        "+avx",
        "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+cx16",
    ],
    select_abi: abi::select,
    returns_in_registers: abi::returns_in_registers,
    passes_by_reference: false,
    vector_passing: abi::vector_passing,
    c: c::CONVENTION,
    va_list_size: 24,
    fast_unaligned: true,
    isa: &Isa::of::<Machine>(),
    fast_tier: bisel_fast::new::<Machine>,
};
