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
pub use constants::{Constants, little_endian, widen};
pub use import::{add_caller, result_offsets};
pub use kind::{Form, Kind};
pub use nest::{Dim, Nest, Role, Store, Sum, identity};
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
    pub passed: Vec<Passed>,
    /// The first kernel of its *run*: those that are called in a row, with no other code between them.
    pub run: usize,
    /// The operation that does most of its work, and how many were fused with that.
    pub operation: String,
    pub span: Span,
    pub fused: usize,
}

/// What one of a kernel's parameters stands for. A scalar is like the memory at its value.
#[derive(Clone, Copy, Debug)]
pub struct Passed {
    /// The same for the same thing, within a run. Only memrefs may overlap, and a kernel with one ends its run.
    pub place: Place,
    pub origin: Origin,
    /// Those of a tensor.
    pub bytes: Option<u64>,
    /// Whether it points into a buffer of ours.
    pub is_padded: bool,
    /// Whether it may be read after the run.
    pub outlives: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Of the function that calls the kernel.
    Argument(usize),
    Result(usize),
    Constant(u32),
    Temporary,
    Computed,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Origin::Argument(index) => write!(f, "argument {index}"),
            Origin::Result(index) => write!(f, "result {index}"),
            Origin::Constant(_) => f.write_str("constant"),
            Origin::Temporary => f.write_str("temporary"),
            Origin::Computed => f.write_str("from scalar code"),
        }
    }
}

/// A function of the text.
pub struct Entry {
    pub name: Vec<u8>,
    pub params: Vec<Kind>,
    pub results: Vec<Kind>,
    pub is_defined: bool,
    pub has_c_interface: bool,
    pub wrapper: Option<Symbol>,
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
