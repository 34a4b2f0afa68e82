//! Instructions: the target's forms, and the few operations that its Rust code expands.

use bisel_emit::SymbolRef;
use bisel_ir::{Extension, Symbol, Type};

use crate::{Block, Slot};

/// Each variant lists its operands and then, after a semicolon, its immediates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// An index into the target's forms. Its operands and immediates are each in the form's order.
    /// An `inout` is a use and a tied def, and a `mem` has a use for its base and one for its index
    /// if it has them. An `out` that keeps part of its register may be written as an `inout`.
    /// With [`Label::Taken`] it ends its block, and is a conditional branch.
    Form(u16),

    /// `def, use`. Moves as much as the type covers. One of the two places may be a slot.
    Copy(Type),
    /// `(use, tied)…`, and no code: each value gets a new name. The allocator's copies before it are
    /// all that happens, so it costs nothing where both names get one register.
    Move,
    /// `def`, and no code: whatever its register holds.
    Undefined,
    /// `def`: one of the constants of the generic function, but no `slot`. Leaves the flags alone.
    /// The allocator may repeat it, or an `Address`, or a `Load` of an incoming argument, in any place.
    Constant(bisel_ir::Value),
    /// `def; memory`, which is in the frame.
    Address,
    /// `def; memory`, which is in the frame.
    Load(Type),
    /// `use; memory`, which is in the frame.
    Store(Type),
    /// `use, tied`: extends an integer of this type to the whole register.
    Extend(Type, Extension),
    /// `use; memory`, or `use, tied, early, early; memory` for a loop: copies this many bytes from
    /// the address to the outgoing arguments.
    CopyArgument(u32),
    /// `def…`: first in its block. Gives the function's arguments, the results of the `Invoke` that
    /// leads here, or the exception and its selector. Their registers are taken from the block's start.
    Receive,
    /// `[callee], argument…, result…`: an index into the function's calls. Once calls are lowered,
    /// only the arguments in registers are left, and they and the results are fixed.
    Call(u32),
    /// `input or output…`: an index into the generic function's assembly. Each output is a def, in
    /// order, after the input that is tied to it if there is one; the other inputs that need a
    /// register follow, in order. An input that only has to be computed is left out.
    Asm(u32),
    /// `def`
    TlsAddress(Symbol),
    /// `use, tied`, with log2 of the alignment.
    Alloca(u8),
    /// `def`
    StackSave,
    /// `use`
    StackRestore,
    /// `def`, this many callers up.
    FrameAddress(u32),
    ReturnAddress(u32),
    /// `use`
    VaStart,
    /// `use, early, early`: the list, a temporary, and the argument.
    VaArg(Type),
    /// `; memory`
    StoreGuard,
    /// `early; memory`: ends the program unless the stack protector's guard is as it was stored.
    CheckGuard,
    Prologue,
    Epilogue,
    /// No code: one of the generic function's debug bindings takes effect here.
    Bind(u32),

    /// `argument…` for the parameters of the one successor. No other terminator has arguments.
    Jump,
    /// `use, tied`: an index into the function's tables. The use is the entry to take.
    Table(u32),
    /// `use`
    IndirectJump,
    /// A `Call` without results. It returns to its first successor and unwinds to its second; each
    /// has no other predecessor, and starts with a `Receive`.
    Invoke(u32),
    /// A `Call` without results, which takes this function's place.
    TailCall(u32),
    /// `result…`
    Return,
    Unreachable,
}

impl Op {
    /// The index of its call.
    #[inline]
    pub fn call(self) -> Option<u32> {
        match self {
            Op::Call(index) | Op::Invoke(index) | Op::TailCall(index) => Some(index),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// The first successor. The second is where the branch falls through to.
    Taken,
    Block(Block),
    /// An index into the function's pool.
    Pool(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The instruction's next operand.
    Reg,
    Symbol(Symbol),
    Label(Label),
    Slot(Slot),
    /// The arguments that came on the stack, and those that go there.
    Incoming,
    Outgoing,
}

/// The memory at `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub base: Base,
    /// If it has an index, that is the operand after the base.
    pub shift: Option<u8>,
    pub offset: i32,
}

impl Memory {
    #[inline]
    pub fn new(base: Base, offset: i32) -> Memory {
        Memory { base, shift: None, offset }
    }

    #[inline]
    pub fn is_in_frame(&self) -> bool {
        matches!(self.base, Base::Slot(_) | Base::Incoming | Base::Outgoing)
    }
}

/// Any part of an instruction that is no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Int(i64),
    Memory(Memory),
    Label(Label),
    Symbol(SymbolRef),
}

/// Its operands and immediates are in the pools of the function that made it.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// The generic instruction that it comes from, and whose source location it has; or `NONE`.
    pub origin: bisel_ir::Value,
    pub(crate) first_operand: u32,
    pub(crate) operand_count: u32,
    pub(crate) first_immediate: u32,
    pub(crate) immediate_count: u8,
    /// It accesses memory in a way that must not be removed, repeated or reordered.
    pub is_volatile: bool,
    /// In a kept function: Bisel has selected it for one of the author's generic operations.
    pub is_selected: bool,
    /// If it comes from the load of a vector: log2 of that load's alignment.
    pub vector_align_log2: Option<u8>,
}

impl Inst {
    /// Where its operands are in the function's pool.
    #[inline]
    pub fn operand_range(&self) -> std::ops::Range<usize> {
        self.first_operand as usize..(self.first_operand + self.operand_count) as usize
    }

    #[inline]
    pub(crate) fn immediate_range(&self) -> std::ops::Range<usize> {
        let first = self.first_immediate as usize;
        first..first + usize::from(self.immediate_count)
    }
}
