//! Reads MLIR's `linalg`, and the dialects around it, into fused loop nests; see `docs/mlir.md`.
//!
//! Scalar code, control flow and calling conventions become generic SSA at once. Each structured
//! operation becomes a [`Nest`], and those between two pieces of scalar code are fused and given
//! buffers. What is left of them are the [`Kernel`]s: functions that the code calls, and whose
//! bodies a back end still has to make. Nothing here depends on a target.

mod affine;
mod attributes;
mod body;
mod constants;
mod fuse;
mod header;
mod import;
mod kind;
pub mod lower;
mod maps;
mod nest;
mod scalar;
mod syntax;

pub use affine::Affine;
use bisel_ir::{Function, Module, Symbol, Type};
pub use bisel_mlir::{Error, Result, Span};
pub use body::{Access, Body, Dot, Id, Node, Place};
pub use constants::{Constants, little_endian};
pub use kind::{Form, Kind};
pub use nest::{Dim, Nest, Role, Store, Sum};
pub use syntax::is_graph;

/// Every buffer and constant of ours is aligned to this, and so many bytes after it can be read.
pub const PADDING: u64 = 64;

pub struct Program {
    pub module: Module,
    /// All but the kernels', each with the operation that it comes from.
    pub functions: Vec<(Function, Span)>,
    pub kernels: Vec<Kernel>,
    pub constants: Constants,
    pub entries: Vec<Entry>,
}

/// A nest as a function without results. Its places are constants and arguments.
pub struct Kernel {
    pub symbol: Symbol,
    pub nest: Nest,
    pub params: Vec<Type>,
    /// By parameter: whether it points into a buffer of ours.
    pub is_padded: Vec<bool>,
    /// The operation that does most of its work, and how many were fused with that.
    pub operation: String,
    pub span: Span,
    pub fused: usize,
}

/// A function of the text.
pub struct Entry {
    pub name: Vec<u8>,
    pub params: Vec<Kind>,
    pub results: Vec<Kind>,
    pub is_defined: bool,
    pub has_c_interface: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Gives every public function a `_mlir_ciface_` wrapper, whether it asks or not.
    pub wraps_all: bool,
}

pub fn read(input: &[u8], settings: Settings) -> Result<Program> {
    import::module(&bisel_mlir::parse(input, &syntax::Forms)?, settings, true)
}

/// The C header for a program that is read with [`Settings::wraps_all`].
pub fn header(input: &[u8]) -> Result<String> {
    let document = bisel_mlir::parse(input, &syntax::Forms)?;
    import::module(&document, Settings { wraps_all: true }, false)
        .map(|program| header::write(&program.entries))
}
