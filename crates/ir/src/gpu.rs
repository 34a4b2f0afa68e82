//! What a module for a GPU says besides its symbols and bodies.
//!
//! Every pointer in the IR is a generic address, whichever memory it points into.

use std::collections::BTreeMap;

use crate::Symbol;

#[derive(Clone, Debug, Default)]
pub struct Gpu {
    /// The variables that are not in global memory.
    pub spaces: BTreeMap<Symbol, Space>,
    /// The functions that the host launches, each with the numbers of its bounds.
    pub kernels: BTreeMap<Symbol, BTreeMap<Bound, Vec<u32>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Space {
    #[default]
    Global,
    /// Each block of threads has its own.
    Shared,
    /// Only the host writes it.
    Constant,
    /// Each thread has its own.
    Local,
}

impl Space {
    pub fn name(self) -> &'static str {
        ["global", "shared", "const", "local"][self as usize]
    }
}

/// A promise about a kernel's launches, or a limit on what it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    /// These two have a number for each of up to three axes.
    MostThreads,
    ExactThreads,
    FewestBlocksPerProcessor,
    MostRegisters,
}

impl Bound {
    pub const ALL: [Bound; 4] = {
        use Bound::*;
        [MostThreads, ExactThreads, FewestBlocksPerProcessor, MostRegisters]
    };
}

/// The threads with which an atomic operation or a fence synchronises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    System,
    Device,
    Block,
}

impl Scope {
    /// From the second word of a `fence`, or from the bits that [`MemFlags`](crate::MemFlags) has for it.
    pub fn from_bits(bits: u32) -> Scope {
        match bits {
            1 => Scope::Device,
            2 => Scope::Block,
            _ => Scope::System,
        }
    }
}
