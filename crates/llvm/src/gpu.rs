//! What only modules for NVIDIA's GPUs may have: address spaces, kernels and scopes.
//!
//! A pointer into any space becomes a generic address, so `addrspacecast` costs nothing. Only
//! `ptrtoint`, `inttoptr` and inline assembly see the address within the space; see `lower::gpu`.

use bisel_ir::Ordering;
use bisel_ir::gpu::{Scope, Space};

use crate::constants::ConstId;

/// The spaces, each with its number.
pub const SPACES: [(u64, Space); 4] =
    [(1, Space::Global), (3, Space::Shared), (4, Space::Constant), (5, Space::Local)];

/// How an atomic instruction synchronises, and with whom.
pub type Synchronization = (Ordering, Scope);

/// One pair of a node of `nvvm.annotations`.
#[derive(Debug)]
pub struct Annotation {
    pub subject: ConstId,
    pub key: Vec<u8>,
    pub value: Option<i64>,
}

/// The triple that was asked for, if any, replaces the module's own.
pub fn is_target(asked: Option<&str>, own: &[u8]) -> bool {
    asked.filter(|it| !it.is_empty()).map_or(own, str::as_bytes).starts_with(b"nvptx64")
}

/// A scope that we do not have is taken for a wider one.
pub fn scope(name: &[u8]) -> Scope {
    match name {
        b"singlethread" | b"block" => Scope::Block,
        b"cluster" | b"device" => Scope::Device,
        _ => Scope::System,
    }
}
