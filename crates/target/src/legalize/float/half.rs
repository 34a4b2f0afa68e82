//! The two 16-bit floats without hardware. Their conversions are inline, since libgcc only has all
//! of them from version 13. Every result is rounded once, to nearest.

use bisel_ir::FloatPredicate::One;
use bisel_ir::IntPredicate::{Ne, Slt, Uge, Ugt};
use bisel_ir::{Inst, Op, Shape, Type, Value};

use super::{fraction_bits, infinite_exponent};
use crate::legalize::Rewriter;

impl Rewriter<'_> {
    /// Single precision is wide enough that rounding twice does no harm, but for a fused result.
    pub(super) fn in_single_precision(&mut self, mut inst: Inst) -> Option<Value> {
        let (ty, shape) = (inst.ty(), inst.op.shape());
        let floats = match shape {
            Shape::Unary | Shape::Binary | Shape::Ternary | Shape::Compare => shape.arity(),
            Shape::Scale => 1,
            _ => return None,
        };
        let wide = if shape == Shape::Ternary { Type::F64 } else { Type::F32 };
        for word in &mut inst.words[..floats] {
            *word = self.convert(Op::FpExt, wide, ty, Value(*word)).0;
        }
        let result = match shape {
            Shape::Ternary => {
                let exact = self.binary(Op::FMul, wide, inst.arg(0), inst.arg(1));
                self.odd_sum(exact, inst.arg(2))
            }
            _ => self.op(Inst::new(inst.op, wide, inst.words)),
        };
        Some(if shape == Shape::Compare {
            result
        } else {
            self.convert(Op::FpTrunc, ty, wide, result)
        })
    }

    /// An inexact sum of doubles gets an odd last bit, which keeps it off the ties of a later rounding.
    fn odd_sum(&mut self, a: Value, b: Value) -> Value {
        let (ty, int) = (Type::F64, Type::I64);
        let sum = self.binary(Op::FAdd, ty, a, b);
        let b_part = self.binary(Op::FSub, ty, sum, a);
        let a_part = self.binary(Op::FSub, ty, sum, b_part);
        let [a_lost, b_lost] =
            [(a, a_part), (b, b_part)].map(|(all, part)| self.binary(Op::FSub, ty, all, part));
        let (lost, zero) = (self.binary(Op::FAdd, ty, a_lost, b_lost), self.constant(ty, &[]));
        let is_inexact = self.fcmp(One, ty, lost, zero);
        let [bits, lost] = [sum, lost].map(|value| self.convert(Op::Bitcast, int, ty, value));
        let signs = self.binary(Op::Xor, int, bits, lost);
        let is_too_large = self.with(Op::LShr, int, signs, 63);
        let truncated = self.binary(Op::Sub, int, bits, is_too_large);
        let odd = self.with(Op::Or, int, truncated, 1);
        let bits = self.select(int, is_inexact, odd, bits);
        self.convert(Op::Bitcast, ty, int, bits)
    }

    pub(super) fn half_to_single(&mut self, from: Type, value: Value) -> Value {
        let (int, single) = (Type::I32, Type::F32);
        let bits = self.convert(Op::Bitcast, Type::I16, from, value);
        let bits = self.resize(int, Type::I16, bits, false);
        let mut result = self.with(Op::Shl, int, bits, 16);
        if from == Type::F16 {
            // Scaling moves the exponent to its new bias, and normalises a subnormal.
            let (sign, size) =
                (self.with(Op::And, int, result, i32::MIN), self.with(Op::And, int, bits, 0x7fff));
            let moved = self.with(Op::Shl, int, size, 13);
            let (small, scale) = (
                self.convert(Op::Bitcast, single, int, moved),
                self.power_of_two(single, 112, false),
            );
            let finite = self.binary(Op::FMul, single, small, scale);
            let (finite, other) = (
                self.convert(Op::Bitcast, int, single, finite),
                self.with(Op::Or, int, moved, 0x7f80_0000),
            );
            let is_other = self.icmp_with(Uge, int, size, 0x7c00);
            let size = self.select(int, is_other, other, finite);
            result = self.binary(Op::Or, int, size, sign);
        }
        self.convert(Op::Bitcast, single, int, result)
    }

    pub(super) fn float_to_half(&mut self, to: Type, from: Type, value: Value) -> Value {
        let (bits, int) =
            (Type::int(from.bits()), if from.bits() > 64 { Type::I128 } else { Type::I64 });
        let (point, new_point) =
            (fraction_bits(from) - u32::from(from == Type::F80), fraction_bits(to));
        let (infinite, infinity) =
            (infinite_exponent(from) as i64, (infinite_exponent(to) as i64) << new_point);
        let raw = self.convert(Op::Bitcast, bits, from, value);
        let whole = self.resize(int, bits, raw, false);
        let (field, below) =
            (self.with(Op::LShr, int, whole, fraction_bits(from)), self.mask(int, 0..point));
        let (field, fraction) =
            (self.with(Op::And, int, field, infinite), self.binary(Op::And, int, whole, below));
        let leading = self.with(Op::UMin, int, field, 1);
        let leading = self.with(Op::Shl, int, leading, point);
        let significand = self.binary(Op::Or, int, fraction, leading);

        // How far the exponent is above the least normal one of the result, or else below it.
        let least = self.int(int, infinite / 2 - infinite_exponent(to) as i64 / 2 + 1);
        let exponent = self.with(Op::UMax, int, field, 1);
        let [above, beneath] = [(exponent, least), (least, exponent)]
            .map(|(a, b)| self.binary(Op::USubSat, int, a, b));
        let beneath = self.with(Op::UMin, int, beneath, new_point + 2);
        let dropped = self.with(Op::Add, int, beneath, point - new_point);
        let (kept, most) =
            (self.binary(Op::LShr, int, significand, dropped), self.mask(int, 0..int.bits() - 1));
        let (is_odd, width) = (self.with(Op::And, int, kept, 1), self.int(int, int.bits().into()));
        let spare = self.binary(Op::Sub, int, width, dropped);
        let below_half = self.binary(Op::LShr, int, most, spare);
        let rounded = [is_odd, below_half]
            .into_iter()
            .fold(significand, |sum, it| self.binary(Op::Add, int, sum, it));
        let (rounded, above) = (
            self.binary(Op::LShr, int, rounded, dropped),
            self.with(Op::Shl, int, above, new_point),
        );
        let size = self.binary(Op::Add, int, rounded, above);
        let size = self.with(Op::UMin, int, size, infinity);

        let has_fraction = self.with(Op::UMin, int, fraction, 1);
        let rank = self.binary(Op::Add, int, field, has_fraction);
        let (is_nan, payload) = (
            self.icmp_with(Ugt, int, rank, infinite),
            self.with(Op::LShr, int, fraction, point - new_point),
        );
        let nan = self.with(Op::Or, int, payload, infinity | 1 << (new_point - 1));
        let size = self.select(int, is_nan, nan, size);
        let sign = self.with(Op::LShr, int, whole, from.bits() - 16);
        let sign = self.with(Op::And, int, sign, 0x8000);
        let result = self.binary(Op::Or, int, size, sign);
        let result = self.resize(Type::I16, int, result, false);
        self.convert(Op::Bitcast, to, Type::I16, result)
    }

    /// The bits that a single would lose are first folded into its last, so that conversion is exact.
    pub(super) fn integer_to_half(&mut self, op: Op, to: Type, from: Type, value: Value) -> Value {
        let (single, precision) = (Type::F32, fraction_bits(Type::F32) + 1);
        // An `f16` is infinite long before that matters.
        if to == Type::F16 || from.bits() <= precision {
            let value = self.convert(op, single, from, value);
            return self.convert(Op::FpTrunc, to, single, value);
        }
        let size = if op == Op::SiToFp { self.unary(Op::Abs, from, value) } else { value };
        let (zeros, spare) =
            (self.unary(Op::Ctlz, from, size), self.int(from, (from.bits() - precision).into()));
        let dropped = self.binary(Op::USubSat, from, spare, zeros);
        let leading = self.binary(Op::LShr, from, size, dropped);
        let kept = self.binary(Op::Shl, from, leading, dropped);
        let is_inexact = self.icmp(Ne, from, kept, size);
        let sticky = self.resize(from, Type::I1, is_inexact, false);
        let sticky = self.binary(Op::Shl, from, sticky, dropped);
        let size = self.binary(Op::Or, from, kept, sticky);
        let mut result = self.convert(Op::UiToFp, single, from, size);
        if op == Op::SiToFp {
            let (is_negative, negated) =
                (self.icmp_with(Slt, from, value, 0), self.unary(Op::FNeg, single, result));
            result = self.select(single, is_negative, negated, result);
        }
        self.convert(Op::FpTrunc, to, single, result)
    }
}
