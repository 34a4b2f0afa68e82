//! Operands of machine instructions, once registers have been chosen.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use bisel_ir::Symbol;

/// A register class: the registers numbered from `32 * class`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(pub u8);

impl Class {
    /// A target's first class holds integers and addresses.
    pub const INT: Class = Class(0);
    pub const MAX_COUNT: usize = 2;
    pub const MAX_REGS: usize = 32;

    #[inline]
    pub const fn regs(self) -> RegSet {
        RegSet((u32::MAX as u64) << (self.0 * 32))
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u8);

impl Reg {
    pub const COUNT: usize = Class::MAX_COUNT * Class::MAX_REGS;
    pub const NONE: Reg = Reg(u8::MAX);

    /// The number that encodings use.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 % 32
    }

    #[inline]
    pub const fn class(self) -> Class {
        Class(self.0 / 32)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % Reg::COUNT
    }

    #[inline]
    pub const fn set(self) -> RegSet {
        RegSet(1 << self.index())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(mut regs: &[Reg]) -> RegSet {
        let mut bits = 0;
        while let [first, rest @ ..] = regs {
            bits |= first.set().0;
            regs = rest;
        }
        RegSet(bits)
    }

    /// The registers from `first` to `last`, both included.
    pub const fn span(first: Reg, last: Reg) -> RegSet {
        RegSet((last.set().0 - first.set().0) | last.set().0)
    }

    pub const fn with(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    pub const fn without(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn contains(self, reg: Reg) -> bool {
        self.0 & reg.set().0 != 0
    }

    #[inline]
    pub const fn first(self) -> Option<Reg> {
        if self.0 == 0 { None } else { Some(Reg(self.0.trailing_zeros() as u8)) }
    }

    /// The members that are also in `preferred`, or all of them if none is.
    #[inline]
    pub fn preferring(self, preferred: RegSet) -> RegSet {
        if (self & preferred).is_empty() { self } else { self & preferred }
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let reg = self.first()?;
            self.0 &= self.0 - 1;
            Some(reg)
        })
    }
}

impl BitOr for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl Not for RegSet {
    type Output = RegSet;
    #[inline]
    fn not(self) -> RegSet {
        RegSet(!self.0)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        self.0 |= other.0;
    }
}

impl BitAndAssign for RegSet {
    #[inline]
    fn bitand_assign(&mut self, other: RegSet) {
        self.0 &= other.0;
    }
}

/// A place in the code of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolRef {
    pub symbol: Symbol,
    pub offset: i32,
}

impl From<Symbol> for SymbolRef {
    fn from(symbol: Symbol) -> SymbolRef {
        SymbolRef { symbol, offset: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Reg(Reg),
    Symbol(Symbol),
    Label(Label),
}

/// The memory at `base + (index << shift) + offset`. Which of these a target can encode is its affair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Base,
    /// [`Reg::NONE`] if there is none.
    pub index: Reg,
    pub shift: u8,
    pub offset: i32,
}

impl Mem {
    #[inline]
    pub const fn at(base: Reg, offset: i32) -> Mem {
        Mem { base: Base::Reg(base), index: Reg::NONE, shift: 0, offset }
    }

    pub const fn indexed(base: Reg, index: Reg, shift: u8) -> Mem {
        Mem { base: Base::Reg(base), index, shift, offset: 0 }
    }

    pub const fn label(label: Label) -> Mem {
        Mem { base: Base::Label(label), index: Reg::NONE, shift: 0, offset: 0 }
    }

    #[inline]
    pub fn is_indexed(self) -> bool {
        self.index != Reg::NONE
    }

    /// The base register; [`Reg::NONE`] if the base is a symbol or label.
    #[inline]
    pub fn base_reg(self) -> Reg {
        if let Base::Reg(reg) = self.base { reg } else { Reg::NONE }
    }
}

/// Any operand, for the code that handles all forms alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Int(i64),
    Mem(Mem),
    Label(Label),
    Symbol(SymbolRef),
}
