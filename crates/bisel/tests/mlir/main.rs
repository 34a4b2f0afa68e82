//! Compiles MLIR for each kind of SIMD and for GPUs, and checks that it behaves as MLIR's own lowering does.
//!
//! A failure leaves its files in a folder that it names. These variables change what runs:
//!
//! - `BISEL_SEEDS=first-last` replaces each test's own range of seeds.
//! - `BISEL_MACHINES=avx2,neon` leaves out the other machines.
//! - `BISEL_BOCHS=1` runs AVX-512 in Bochs, as a host without it does.

#[path = "../support/mod.rs"]
mod support;

mod accuracy;
mod bochs;
mod command;
mod devices;
mod equivalents;
mod gpus;
mod graphs;
mod machines;
mod numbers;
mod objects;
mod oracle;
mod program;
mod random;
mod running;
mod signature;
mod suite;
mod written;

use std::path::{Path, PathBuf};

use support::seeds;

/// One of the files beside this.
fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mlir").join(name)
}
