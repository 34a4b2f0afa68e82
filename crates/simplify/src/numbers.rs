//! Arithmetic on the numbers of constants, and on branch probabilities.

use bisel_ir::Type;

pub const CERTAIN: u32 = 1 << 16;

/// All bits of an integer type of up to 64.
#[inline]
pub fn mask(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

/// Whether it is an integer type of up to 64 bits.
#[inline]
pub fn is_word(ty: Type) -> bool {
    ty.is_int() && ty.bits() <= 64
}

/// Takes the number as one of that type.
#[inline]
pub fn sign_extend(ty: Type, number: i64) -> i64 {
    number << (64 - ty.bits()) >> (64 - ty.bits())
}

/// A branch's word for these two weights.
pub fn probability(taken: u64, other: u64) -> u32 {
    ((taken * u64::from(CERTAIN) / (taken + other).max(1)) as u32).clamp(1, CERTAIN - 1)
}
