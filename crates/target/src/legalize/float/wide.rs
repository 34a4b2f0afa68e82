//! Conversions between floats and the integers that are too wide for the runtime library.

use bisel_ir::IntPredicate::{Ne, Slt};
use bisel_ir::{Op, Type, Value};

use super::{fraction_bits, infinite_exponent, with_exponent};
use crate::legalize::Rewriter;

impl Rewriter<'_> {
    /// Converts the leading bits, the lowest of which stands for all that follow, and scales.
    pub(super) fn wide_to_float(
        &mut self,
        signed: bool,
        to: Type,
        from: Type,
        value: Value,
    ) -> Value {
        let lead = self.widest_call();
        let size = if signed { self.unary(Op::Abs, from, value) } else { value };
        let (zeros, spare) =
            (self.unary(Op::Ctlz, from, size), self.int(from, (from.bits() - lead.bits()).into()));
        let dropped = self.binary(Op::USubSat, from, spare, zeros);
        let leading = self.binary(Op::LShr, from, size, dropped);
        let kept = self.binary(Op::Shl, from, leading, dropped);
        let is_inexact = self.icmp(Ne, from, kept, size);
        let sticky = self.resize(lead, Type::I1, is_inexact, false);
        let leading = self.resize(lead, from, leading, false);
        let leading = self.binary(Op::Or, lead, leading, sticky);
        let leading = self.convert(Op::UiToFp, to, lead, leading);

        let (bits, infinite) = (Type::int(to.bits()), infinite_exponent(to) as i64);
        let field = self.resize(bits, from, dropped, false);
        let field = self.with(Op::Add, bits, field, infinite / 2);
        let field = self.with(Op::UMin, bits, field, infinite);
        let field = self.with(Op::Shl, bits, field, fraction_bits(to));
        let leading_one = self.constant(bits, &with_exponent(to, 0).to_le_bytes());
        let scale = self.binary(Op::Or, bits, field, leading_one);
        let scale = self.convert(Op::Bitcast, to, bits, scale);
        let result = self.binary(Op::FMul, to, leading, scale);
        if !signed {
            return result;
        }
        let (is_negative, negated) =
            (self.icmp_with(Slt, from, value, 0), self.unary(Op::FNeg, to, result));
        self.select(to, is_negative, negated, result)
    }

    /// Shifts the significand into place.
    pub(super) fn float_to_wide(&mut self, to: Type, from: Type, value: Value) -> Value {
        let (bits, infinite) = (Type::int(from.bits()), infinite_exponent(from) as i64);
        let point = fraction_bits(from) - u32::from(from == Type::F80);
        let raw = self.convert(Op::Bitcast, bits, from, value);
        let (fraction, one) = (self.mask(bits, 0..point), self.mask(bits, point..point + 1));
        let significand = self.binary(Op::And, bits, raw, fraction);
        let significand = self.binary(Op::Or, bits, significand, one);
        let significand = self.resize(to, bits, significand, false);
        let field = self.with(Op::LShr, bits, raw, fraction_bits(from));
        let field = self.with(Op::And, bits, field, infinite);
        let field = self.resize(to, bits, field, false);
        let whole = self.int(to, infinite / 2 + i64::from(point));
        let (up, down) = (
            self.binary(Op::USubSat, to, field, whole),
            self.binary(Op::USubSat, to, whole, field),
        );
        let down = self.with(Op::UMin, to, down, point + 1);
        let size = self.binary(Op::LShr, to, significand, down);
        let size = self.binary(Op::Shl, to, size, up);
        let (zero, is_negative) = (self.int(to, 0), self.icmp_with(Slt, bits, raw, 0));
        let negated = self.binary(Op::Sub, to, zero, size);
        self.select(to, is_negative, negated, size)
    }
}
