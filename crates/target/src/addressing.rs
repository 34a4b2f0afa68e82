//! What the generic passes are told about a target.

use bisel_ir::Type;

/// What a target's loads and stores can compute, and what else steers choices. None of it can make
/// code wrong.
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

impl Addressing {
    /// Any base, scaled index and offset at once, and few registers.
    pub const RICH: Addressing = Addressing {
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
    };

    pub fn has_offset(&self, offset: i64) -> bool {
        (self.min_offset.into()..=self.max_offset.into()).contains(&offset)
    }

    /// Whether an access of this type can shift its index so.
    pub fn scales(&self, shift: i64, access: Type) -> bool {
        self.has_shift(shift)
            && (shift == 0 || !self.shift_matches_size || 1 << shift == access.bytes())
    }

    pub fn has_shift(&self, shift: i64) -> bool {
        (0..8).contains(&shift) && self.shifts >> shift & 1 != 0
    }
}

impl Default for Addressing {
    fn default() -> Addressing {
        Addressing::RICH
    }
}
