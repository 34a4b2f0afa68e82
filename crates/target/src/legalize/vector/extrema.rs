//! The minima and maxima of floats, from natives that know nothing of NaNs or the signs of zeros.

use bisel_ir::{FloatPredicate, Op, Type, Value};

use crate::legalize::Rewriter;

impl Rewriter<'_> {
    /// `minnum`, `maxnum`, `minimum` or `maximum`.
    pub(super) fn extrema(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let is_min = matches!(op, Op::MinNum | Op::Minimum);
        // Where its operands are equal or unordered, the native gives the second.
        let name = if is_min { "lesser" } else { "greater" };
        if matches!(op, Op::MinNum | Op::MaxNum) {
            if self.are_numbers(ty, b, 0) {
                return self.lanewise(name, ty, &[a, b]);
            }
            let chosen = self.lanewise(name, ty, &[b, a])?;
            let is_nan = self.fcmp(FloatPredicate::Uno, ty, a, a);
            return Some(self.select(ty, is_nan, b, chosen));
        }
        let chosen = self.lanewise(name, ty, &[b, a])?;
        if self.are_numbers(ty, b, 1) {
            return Some(chosen);
        }
        // Between numbers, the two orders differ at most in the sign of zero.
        let other = self.lanewise(name, ty, &[a, b])?;
        let merged = self.bitwise(if is_min { "or" } else { "and" }, ty, &[chosen, other]);
        let nan = self.binary(Op::FAdd, ty, a, b);
        let is_nan = self.fcmp(FloatPredicate::Uno, ty, a, b);
        Some(self.select(ty, is_nan, nan, merged))
    }

    /// Whether each lane is a constant, no NaN, and at least `least` in its bits without the sign.
    fn are_numbers(&mut self, ty: Type, vector: Value, least: u64) -> bool {
        let (infinity, sign) = match ty.element() {
            Type::F32 => (f32::INFINITY.to_bits().into(), 1 << 31),
            Type::F64 => (f64::INFINITY.to_bits(), 1 << 63),
            _ => return false,
        };
        let fits = |lane: &u64| (least..=infinity).contains(&(lane & !sign));
        self.lane_numbers(ty, vector).is_some_and(|lanes| lanes.iter().all(fits))
    }
}
