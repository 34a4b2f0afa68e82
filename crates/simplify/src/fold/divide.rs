//! Division by constants as multiplication, after Granlund and Montgomery, and one division for
//! both a quotient and a remainder.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Folder;
use crate::numbers::mask;

/// The least `shift` from `least` up, and its factor, such that `x * factor >> shift` is
/// `x / divisor` for all `x` up to `most`. The divisor is below 2^63 and no power of two.
fn reciprocal(divisor: u64, most: u64, least: u32) -> (u128, u32) {
    let attempt = |shift: u32| {
        let factor = (1u128 << shift).div_ceil(divisor.into());
        let error = factor * u128::from(divisor) - (1 << shift);
        (error * u128::from(most) < 1 << shift).then_some((factor, shift))
    };
    (least..128).find_map(attempt).expect("the error is less than the divisor")
}

impl Folder<'_> {
    pub(super) fn divide(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let (ty, is_signed) = (self.graph.ty(a), matches!(op, Op::SDiv | Op::SRem));
        let is_remainder = matches!(op, Op::URem | Op::SRem);
        if is_signed && self.is_never_negative(a) && self.is_never_negative(b) {
            return Some(self.binary(if is_remainder { Op::URem } else { Op::UDiv }, a, b));
        }
        let Some(number) = self.graph.number(b).filter(|&number| number != 0) else {
            return self.share_division(op, a, b);
        };
        let size = if is_signed { number.unsigned_abs() } else { number as u64 & mask(ty) };
        let quotient = match (is_signed, size.is_power_of_two()) {
            _ if size == 1 && is_remainder => return Some(self.like(a, 0)),
            _ if size == 1 => a,
            (false, true) if is_remainder => return Some(self.with(Op::And, a, (size - 1) as i64)),
            (false, true) => self.with(Op::LShr, a, size.ilog2().into()),
            _ if !self.lowers => return None,
            (true, true) => {
                let rounded = self.round_toward_zero(a, size.ilog2());
                if is_remainder {
                    let multiple = self.with(Op::And, rounded, -1 << size.ilog2());
                    return Some(self.binary(Op::Sub, a, multiple));
                }
                self.with(Op::AShr, rounded, size.ilog2().into())
            }
            _ if !self.env.has(Op::UMulHigh, Type::I64) => return None,
            (true, false) => self.signed_quotient(a, size),
            (false, false) => self.unsigned_quotient(a, size),
        };
        Some(if is_remainder {
            let multiple = self.with(Op::Mul, quotient, size as i64);
            self.binary(Op::Sub, a, multiple)
        } else if is_signed && number < 0 {
            self.negate(quotient)
        } else {
            quotient
        })
    }

    /// Adds `2^log2 - 1` to a negative number.
    fn round_toward_zero(&mut self, a: Value, log2: u32) -> Value {
        let (ty, width) = (self.graph.ty(a), self.graph.ty(a).bits());
        if self.env.addressing.cheap_selects && (2..12).contains(&log2) && width >= 32 {
            let (zero, biased) = (self.like(a, 0), self.with(Op::Add, a, (1 << log2) - 1));
            let is_negative = self.icmp(IntPredicate::Slt, a, zero);
            return self.make(Inst::new(Op::Select, ty, [is_negative.0, biased.0, a.0]));
        }
        let sign = self.with(Op::AShr, a, (width - 1).into());
        let bias = self.with(Op::LShr, sign, (width - log2).into());
        self.binary(Op::Add, a, bias)
    }

    fn unsigned_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let (ty, most) = (self.graph.ty(a), self.possible(a));
        if divisor > most / 2 {
            let divisor = self.like(a, divisor as i64);
            let is_one = self.icmp(IntPredicate::Uge, a, divisor);
            return self.cast(Op::ZExt, ty, is_one);
        }
        let (factor, shift) = reciprocal(divisor, most, 1);
        if factor.checked_mul(most.into()).is_some_and(|product| product >> 64 == 0) && shift < 64 {
            let is_short = ty.bits() <= 32 && (factor * u128::from(most)) >> 32 == 0 && shift < 32;
            let wide = self.cast(Op::ZExt, if is_short { Type::I32 } else { Type::I64 }, a);
            let product = self.with(Op::Mul, wide, factor as i64);
            let quotient = self.with(Op::LShr, product, shift.into());
            return self.cast(Op::Trunc, ty, quotient);
        }
        let (factor, shift) = reciprocal(divisor, most, 64);
        if factor >> 64 != 0 && divisor.is_multiple_of(2) {
            let twos = divisor.trailing_zeros();
            let rest = self.with(Op::LShr, a, twos.into());
            return self.with(Op::UDiv, rest, (divisor >> twos) as i64);
        }
        let wide = self.cast(Op::ZExt, Type::I64, a);
        let (mut high, mut shift) = (self.with(Op::UMulHigh, wide, factor as i64), shift - 64);
        if factor >> 64 != 0 {
            // The factor's 65th bit adds the dividend, which is done by halves lest it overflow.
            let difference = self.binary(Op::Sub, wide, high);
            let half = self.with(Op::LShr, difference, 1);
            (high, shift) = (self.binary(Op::Add, half, high), shift - 1);
        }
        let quotient = self.with(Op::LShr, high, shift.into());
        self.cast(Op::Trunc, ty, quotient)
    }

    fn signed_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let (ty, wide) = (self.graph.ty(a), self.cast(Op::SExt, Type::I64, a));
        let most = 1 << (ty.bits() - 1);
        let (factor, shift) = reciprocal(divisor, most, 1);
        let floor = if (factor * u128::from(most)) >> 63 == 0 && shift < 64 {
            let product = self.with(Op::Mul, wide, factor as i64);
            self.with(Op::AShr, product, shift.into())
        } else {
            let (factor, shift) = reciprocal(divisor, most, 64);
            let mut high = self.with(Op::SMulHigh, wide, factor as i64);
            if (factor as i64) < 0 {
                high = self.binary(Op::Add, high, wide);
            }
            self.with(Op::AShr, high, (shift - 64).into())
        };
        let floor = self.cast(Op::Trunc, ty, floor);
        let is_negative = self.with(Op::LShr, a, (ty.bits() - 1).into());
        self.binary(Op::Add, floor, is_negative)
    }

    fn share_division(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let (ty, words) = (self.graph.ty(a), [a.0, b.0, 0]);
        let partner = match op {
            Op::UDiv => Op::URem,
            Op::SDiv => Op::SRem,
            Op::URem => Op::UDiv,
            _ => Op::SDiv,
        };
        let other =
            self.find(&Inst::new(partner, ty, words)).filter(|_| self.env.has(Op::Mul, ty))?;
        if matches!(op, Op::URem | Op::SRem) {
            let multiple = self.binary(Op::Mul, other, b);
            return Some(self.binary(Op::Sub, a, multiple));
        }
        // The remainder came first, so the division moves up to it.
        let division = Inst::new(op, ty, words);
        let quotient = self.graph.insert(other, division);
        self.enter(quotient, &division);
        let multiple = self.graph.binary(other, Op::Mul, quotient, b);
        self.graph.rewrite(other, Inst::new(Op::Sub, ty, [a.0, multiple.0, 0]));
        Some(quotient)
    }
}
