//! What a description says about each form of each instruction, as data.

use crate::{Class, Code, Operand, Reg, RegSet};

/// A set of one target's features, a bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub u64);

impl Features {
    #[inline]
    pub const fn has(self, all: Features) -> bool {
        self.0 & all.0 == all.0
    }

    pub const fn with(self, other: Features) -> Features {
        Features(self.0 | other.0)
    }

    pub const fn without(self, other: Features) -> Features {
        Features(self.0 & !other.0)
    }
}

/// What an instruction does besides reading and writing its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(pub u8);

impl Effects {
    /// The description's word for each bit, from the lowest.
    pub const NAMES: [&str; 6] =
        ["sets_flags", "uses_flags", "loads", "stores", "barrier", "hidden"];
    pub const SETS_FLAGS: Effects = Effects(1);
    pub const USES_FLAGS: Effects = Effects(2);
    pub const LOADS: Effects = Effects(4);
    pub const STORES: Effects = Effects(8);
    pub const BARRIER: Effects = Effects(16);
    /// It uses registers that are none of its operands, or transfers control in a way of its own.
    pub const HIDDEN: Effects = Effects(32);

    pub const fn with(self, other: Effects) -> Effects {
        Effects(self.0 | other.0)
    }

    /// Whether it has any of these.
    #[inline]
    pub const fn has(self, any: Effects) -> bool {
        self.0 & any.0 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandRole {
    In,
    /// Written after every input has been read.
    Out,
    /// Written while inputs are still needed, so it shares no register with one.
    Early,
    InOut,
}

#[derive(Clone, Copy, Debug)]
pub enum OperandKind {
    /// Any register of the class, under these names.
    Reg(Class, &'static [&'static str]),
    /// Implied by the instruction; it takes no place in a list of operands.
    Fixed(Reg),
    /// Between the bounds, both included.
    Int(i64, i64),
    /// A number that is written as the name at that index.
    Named(&'static [&'static str]),
    Mem,
    Label,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct OperandSpec {
    pub role: OperandRole,
    pub kind: OperandKind,
}

#[derive(Clone, Copy, Debug)]
pub enum Piece {
    Text(&'static str),
    /// An index into the operands that are not fixed.
    Operand(u8),
}

#[derive(Debug)]
pub struct Form {
    pub name: &'static str,
    /// Its place in the target's table.
    pub index: u16,
    /// Whether its first two inputs may be exchanged.
    pub commutes: bool,
    pub operands: &'static [OperandSpec],
    pub syntax: &'static [Piece],
    pub features: Features,
    pub effects: Effects,
    pub clobbers: RegSet,
    pub cost: u16,
    /// Encodes the form if the operands are of its kinds and meet its conditions.
    pub encode: fn(&mut Code, &[Operand]) -> bool,
}

impl Form {
    /// Whether its assembly is one statement.
    pub fn is_single(&self) -> bool {
        !self.syntax.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains('\n')))
    }

    /// Whether only assembly uses it. It may then declare more effects than it has.
    pub fn is_for_assembly(&self) -> bool {
        self.name.starts_with("asm.")
    }

    /// The operands that a user of the form chooses.
    pub fn explicit_operands(&self) -> impl Iterator<Item = &OperandSpec> {
        self.operands.iter().filter(|spec| !matches!(spec.kind, OperandKind::Fixed(_)))
    }
}
