//! Compiled functions, kept until the whole module can be written. Each worker has its own batch, and
//! nothing about it but its functions reaches the file.

use std::borrow::Cow;

use bisel_emit::{Features, Line, Reloc};
use bisel_ir::Symbol;
use rustc_hash::FxHashMap;

use crate::abi::{FunctionType, ValType};
use crate::body::Span;

/// Numbers types in the order in which they are met.
#[derive(Default)]
pub struct Types {
    pub all: Vec<FunctionType>,
    indices: FxHashMap<FunctionType, u32>,
}

impl Types {
    #[inline]
    pub fn intern(&mut self, ty: FunctionType) -> u32 {
        *self.indices.entry(ty).or_insert_with_key(|ty| {
            self.all.push(ty.clone());
            self.all.len() as u32 - 1
        })
    }
}

/// The spans and the types are those of its batch.
pub struct Record {
    pub order: usize,
    pub symbol: Symbol,
    pub ty: u32,
    pub features: Features,
    pub bytes: Span,
    /// The addend of a call's is the type that the caller expects.
    pub relocs: Span,
    pub imports: Span,
    pub listing: Option<Box<Listing>>,
}

pub struct Listing {
    pub locals: Vec<ValType>,
    pub lines: Vec<Line>,
}

#[derive(Default)]
pub struct Batch {
    pub(crate) records: Vec<Record>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocs: Vec<Reloc>,
    pub(crate) imports: Vec<Cow<'static, str>>,
    pub(crate) types: Types,
    /// The module's label symbols, each with what stands for its block's address.
    pub(crate) labels: Vec<(Symbol, u32)>,
    pub(crate) assumes_one_thread: bool,
}

impl Batch {
    /// The runtime routines that the code needs.
    pub fn names_needed(&self) -> impl Iterator<Item = &[u8]> {
        self.imports.iter().map(|name| name.as_bytes())
    }
}
