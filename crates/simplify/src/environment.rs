//! What the passes know about the module, the target and the user's wishes.

use std::cell::RefCell;
use std::fmt::{self, Write};

use bisel_ir::{Inst, Module, Op, Type};

/// What a target's loads and stores can compute, and what else steers choices. None of it can make
/// code wrong. The default fits x86-64.
#[derive(Clone, Copy, Debug)]
pub struct Addressing {
    /// Bit `n` is set if an address can add an index that is shifted left by `n`.
    pub shifts: u8,
    /// Whether a shift other than 0 must match the size of the access.
    pub shift_matches_size: bool,
    /// Whether an address can have both an index and an offset.
    pub index_with_offset: bool,
    pub min_offset: i32,
    pub max_offset: i32,
    /// The integer registers that the allocator can use.
    pub registers: u8,
    /// Whether a `select` of integers is an instruction or two, without a branch.
    pub cheap_selects: bool,
    /// The same for floats.
    pub cheap_float_selects: bool,
    /// Whether 32-bit integers can be compared without extending them.
    pub compares_words: bool,
    /// Whether a misaligned access costs about as much as an aligned one.
    pub fast_unaligned: bool,
}

impl Default for Addressing {
    fn default() -> Addressing {
        Addressing {
            shifts: 0b1111,
            shift_matches_size: false,
            index_with_offset: true,
            min_offset: -(1 << 29),
            max_offset: (1 << 29) - 1,
            registers: 15,
            cheap_selects: true,
            cheap_float_selects: false,
            compares_words: true,
            fast_unaligned: true,
        }
    }
}

impl Addressing {
    pub(crate) fn has_offset(&self, offset: i64) -> bool {
        (self.min_offset.into()..=self.max_offset.into()).contains(&offset)
    }

    /// Whether an access of this type can shift its index so.
    pub(crate) fn scales(&self, shift: i64, access: Type) -> bool {
        self.has_shift(shift)
            && (shift == 0 || !self.shift_matches_size || 1 << shift == access.bytes())
    }

    pub(crate) fn has_shift(&self, shift: i64) -> bool {
        (0..8).contains(&shift) && self.shifts >> shift & 1 != 0
    }
}

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub module: &'a Module,
    /// Whether the target has a rule for the instruction's operation and types.
    pub is_legal: &'a dyn Fn(&Inst) -> bool,
    pub for_size: bool,
    /// If so, passes make only legal instructions.
    pub is_legalized: bool,
    pub addressing: Addressing,
    /// Where passes say what they decide.
    pub log: Option<&'a RefCell<String>>,
}

impl Environment<'_> {
    /// Whether an operation that is no conversion is legal.
    pub(crate) fn has(&self, op: Op, ty: Type) -> bool {
        (self.is_legal)(&Inst::new(op, ty, [0; 3]))
    }

    #[inline]
    pub(crate) fn note(&self, line: fmt::Arguments) {
        if let Some(log) = self.log {
            writeln!(log.borrow_mut(), "{line}").expect("a string takes any text");
        }
    }
}
