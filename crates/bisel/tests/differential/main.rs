//! Generates IR from seeds, and checks that our code for it behaves as `llc`'s does.
//!
//! `BISEL_SEEDS=first-last` replaces each test's own range of seeds. A failure leaves its files in
//! a folder that it names.

#[path = "../support/mod.rs"]
mod support;

mod graph;
mod intrinsics;
mod operations;
mod programs;
mod signatures;
mod suite;
mod types;
mod variants;
mod vectors;

use support::{Target, seeds};

/// Sets of flags for our compiler: the baseline, and those that enable or disable rules.
fn feature_sets(target: &Target, generator: &str) -> &'static [&'static [&'static str]] {
    match (target.name, generator) {
        // The module's functions, or the suite, name their own features.
        (_, "intrinsics") | ("x86_64", "signatures") => &[&[]],
        // On a host without AVX-512, the first is compiled but not run. The `mlir` tests run such code in Bochs.
        ("x86_64", "vectors") => &[
            &["-mattr=+zmm-arithmetic"],
            &[],
            &["-mattr=+sse4.2"],
            &["-mattr=+avx"],
            &["-mcpu=x86-64-v3"],
        ],
        ("wasm32", "signatures") => &[&[]],
        // `llc` gets no SIMD, with which it does not extend narrow lanes before it shifts them right.
        ("wasm32", "vectors") => &[&[], &["-mattr=+simd128"]],
        ("wasm32", _) => &[&["-mcpu=mvp"], &[]],
        ("x86_64", _) => &[&[], &["-mcpu=x86-64-v3"]],
        (_, "vectors") => &[&[]],
        ("aarch64", _) => &[&[], &["-mattr=+lse"]],
        _ => &[&[], &["-mattr=+zba,+zbb"], &["-mattr=-m,-c"]],
    }
}

macro_rules! tests {
    ($($name:ident: $generator:ident, $target:ident, $seeds:expr;)*) => {$(
        #[test]
        fn $name() {
            let target = &support::$target;
            for seed in seeds($seeds) {
                $generator::generate(target, seed).check(feature_sets(target, stringify!($generator)));
            }
        }
    )*};
}

tests! {
    operations_x86_64: operations, X86_64, 1..=1;
    operations_aarch64: operations, AARCH64, 1..=1;
    operations_riscv64: operations, RISCV64, 1..=1;
    operations_wasm32: operations, WASM32, 1..=1;
    programs_x86_64: programs, X86_64, 1..=3;
    programs_aarch64: programs, AARCH64, 1..=2;
    programs_riscv64: programs, RISCV64, 1..=2;
    programs_wasm32: programs, WASM32, 1..=1;
    signatures_x86_64: signatures, X86_64, 1..=4;
    signatures_aarch64: signatures, AARCH64, 1..=2;
    signatures_riscv64: signatures, RISCV64, 1..=2;
    signatures_wasm32: signatures, WASM32, 1..=2;
    vectors_x86_64: vectors, X86_64, 1..=2;
    vectors_aarch64: vectors, AARCH64, 1..=1;
    vectors_riscv64: vectors, RISCV64, 1..=1;
    vectors_wasm32: vectors, WASM32, 1..=1;
    intrinsics_x86_64: intrinsics, X86_64, 1..=1;
    intrinsics_aarch64: intrinsics, AARCH64, 1..=1;
    intrinsics_wasm32: intrinsics, WASM32, 1..=1;
}

#[test]
fn operations_nvptx64() {
    seeds(1..=1).for_each(|seed| operations::generate(&support::NVPTX64, seed).check_on_gpu());
}

#[test]
fn programs_nvptx64() {
    seeds(1..=1).for_each(|seed| programs::generate(&support::NVPTX64, seed).check_on_gpu());
}

#[test]
fn vectors_nvptx64() {
    seeds(1..=1).for_each(|seed| vectors::generate(&support::NVPTX64, seed).check_on_gpu());
}
