//! What the assembler took a unit's statements for, so that its code can be lifted.

use crate::{Form, Operand};

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// All that went into sections of code, in the order of the text.
    pub code: Vec<Emitted>,
    /// Each symbol that an expression in data names, after the section of that data.
    pub named_in_data: Vec<(u32, u32)>,
}

/// The bytes of one instruction, of a prefix, or of a directive.
#[derive(Clone, Debug)]
pub struct Emitted {
    pub section: u32,
    pub offset: u64,
    pub size: u64,
    /// It may have given several of these.
    pub statement: String,
    /// `None` unless a form says all that the bytes do.
    pub instruction: Option<Instruction>,
    /// One of the unit's symbols, and an addend.
    pub target: Option<(u32, i64)>,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub form: &'static Form,
    pub mnemonic: String,
    /// A label, a symbol, or memory that is based on one, stands for the target.
    pub operands: Vec<Operand>,
    /// The relocation by which the linker puts the target in.
    pub elf: Option<u32>,
}
