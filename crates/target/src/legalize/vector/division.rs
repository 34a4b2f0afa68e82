//! Division of every lane by one constant, as a multiplication by its scaled reciprocal.
//!
//! The formulas are Granlund and Montgomery's, for a multiplier that is one bit wider than a lane.

use bisel_ir::{Op, Type, Value};

use crate::legalize::Rewriter;

impl Rewriter<'_> {
    pub(super) fn divide(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let divisor = self.uniform(ty, b)?;
        let quotient = match op {
            Op::UDiv | Op::URem => self.unsigned_quotient(ty, a, divisor)?,
            _ => {
                let spare = 64 - ty.element().bits();
                self.signed_quotient(ty, a, (divisor << spare) as i64 >> spare)?
            }
        };
        if matches!(op, Op::UDiv | Op::SDiv) {
            return Some(quotient);
        }
        let product = self.binary(Op::Mul, ty, quotient, b);
        Some(self.binary(Op::Sub, ty, a, product))
    }

    fn unsigned_quotient(&mut self, ty: Type, a: Value, divisor: u64) -> Option<Value> {
        let (log2, divisor) = (divisor.checked_sub(1)?.checked_ilog2()? + 1, u128::from(divisor));
        let multiplier = (((1 << log2) - divisor) << ty.element().bits()) / divisor + 1;
        let multiplier = self.numbers(ty, |_| multiplier as u64);
        let high = self.lanewise("umulh", ty, &[a, multiplier])?;
        // Half the sum of the two, without overflow.
        let difference = self.binary(Op::Sub, ty, a, high);
        let half = self.shift(Op::LShr, ty, difference, 1)?;
        let mean = self.binary(Op::Add, ty, half, high);
        self.shift(Op::LShr, ty, mean, log2 - 1)
    }

    fn signed_quotient(&mut self, ty: Type, a: Value, divisor: i64) -> Option<Value> {
        let size = divisor.unsigned_abs();
        let log2 = size.checked_sub(1)?.checked_ilog2()? + 1;
        let multiplier = (1u128 << (ty.element().bits() + log2 - 1)) / u128::from(size) + 1;
        let multiplier = self.numbers(ty, |_| multiplier as u64);
        let high = self.lanewise("smulh", ty, &[a, multiplier])?;
        let sum = self.binary(Op::Add, ty, high, a);
        let (floor, sign) = (self.shift(Op::AShr, ty, sum, log2 - 1)?, self.signs(ty, a));
        let (from, less) = if divisor > 0 { (floor, sign) } else { (sign, floor) };
        Some(self.binary(Op::Sub, ty, from, less))
    }
}
