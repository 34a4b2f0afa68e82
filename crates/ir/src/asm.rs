//! Inline assembly: as it was written, and as the legalizer has resolved it for a target.
//!
//! If its constraints name labels, the call has one more result than its outputs: an `i32` that is
//! 0 if control fell through, and `n` if it left by the `n`th label.

use crate::{Block, Symbol, Type};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InlineAsm {
    pub text: Vec<u8>,
    pub constraints: String,
    pub intel_syntax: bool,
    /// The arguments as they were written, if any is not simply one value.
    pub arguments: Vec<AsmArgument>,
    /// Once the call is legal, this stands for the constraints.
    pub plan: Option<Box<AsmPlan>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AsmArgument {
    /// How many of the call's values it is.
    pub leaves: u32,
    /// For an address, a type that covers what it points to; else `void`.
    pub pointee: Type,
}

/// Sets of registers have a bit for each of the target's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AsmPlan {
    /// By the call's arguments.
    pub inputs: Vec<AsmInput>,
    /// By the call's results.
    pub outputs: Vec<AsmOutput>,
    /// By the numbers that the template uses.
    pub operands: Vec<AsmOperand>,
    pub clobbers: u64,
    /// Templates that run before and after the text, each with its one operand.
    pub before: Vec<(String, AsmOperand)>,
    pub after: Vec<(String, AsmOperand)>,
    /// The number of labels.
    pub exits: u32,
    pub unwinds: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmInput {
    /// In one of these registers.
    In(u64),
    /// In the register of this output.
    Tied(u32),
    /// The same as `In`, unless it is an address that an instruction can hold by itself.
    Address(u64),
    /// It only has to be computed.
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AsmOutput {
    pub registers: u64,
    /// It shares no register with an input that is not tied to it.
    pub is_early: bool,
}

/// The types are those from before legalization, which decide how a register is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmOperand {
    Input(u32, Type),
    Output(u32, Type),
    /// A register whose value is not wanted.
    Register(u8, Type),
    /// The memory at this input.
    Memory(u32),
    /// On a stack of registers, this far from the top.
    Stack(u8),
    Number(i64),
    Symbol(Symbol, i64),
    Block(Block),
    /// A label, counted from 0.
    Exit(u32),
    /// Nothing that the template can name.
    Nothing,
}
