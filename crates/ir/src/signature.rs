//! Signatures of functions and calls, with all that a calling convention may depend on.
//!
//! An aggregate is listed leaf by leaf, as LLVM lists it before it assigns locations. When the
//! legalizer breaks a value into parts, each part remembers the type that it came from.

use crate::Type;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallConv {
    #[default]
    C,
    Fast,
    Cold,
}

/// What the bits above a narrow integer must hold when it is handed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// The value is the address of `size` bytes, of which the callee gets its own copy.
    ByVal,
    /// The address at which the result is written.
    StructReturn,
    /// The static chain of a nested function.
    Nest,
}

/// One parameter or result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AbiParam {
    pub ty: Type,
    /// The type before legalization.
    pub original: Type,
    /// `ByVal`: the size of the copy. A result: its offset in the aggregate that is returned.
    /// On a GPU, so it is for the leaves of a parameter.
    pub size_or_offset: u32,
    /// Which piece of `original` this is, from the least significant, and how many there are.
    pub part: u16,
    pub parts: u16,
    /// On the first leaf of an array, the number of leaves, else 0: some ABIs keep them together.
    /// On a GPU, a structure counts as an array.
    pub array_leaves: u16,
    /// Whether this parameter is a leaf of a structure or an array.
    pub in_aggregate: bool,
    /// Whether it was a pointer in LLVM. This only matters for writing it out again.
    pub is_pointer: bool,
    /// `ByVal`: log2 of the copy's alignment. Otherwise that of an explicit stack alignment, or 0.
    pub align_log2: u8,
    pub extension: Extension,
    pub role: Role,
}

impl AbiParam {
    #[inline]
    pub fn new(ty: Type) -> AbiParam {
        AbiParam { ty, original: ty, parts: 1, ..AbiParam::default() }
    }

    pub fn extended(self, extension: Extension) -> AbiParam {
        AbiParam { extension, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    #[default]
    No,
    /// The callee does not touch the caller's stack.
    Allowed,
    /// The call must reuse the caller's frame.
    Required,
}

/// What a function or a call says about itself besides its types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallInfo {
    pub conv: CallConv,
    /// For a variadic function, how many of the parameters are named.
    pub named_params: Option<u32>,
    pub tail: Tail,
    /// As `setjmp` does.
    pub returns_twice: bool,
    /// The call or its callee is `cold` or `noreturn`.
    pub is_cold: bool,
    /// The callee need not do what the C library's function of its name does.
    pub is_opaque: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    pub params: &'a [AbiParam],
    pub results: &'a [AbiParam],
    pub info: CallInfo,
}

/// A signature whose parameters and results are adjacent in a function's pool.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PooledSignature {
    pub start: u32,
    pub params: u32,
    pub results: u32,
    pub info: CallInfo,
}
