//! Floating-point operations in terms of their bits, of comparisons, or of a wider format.

mod fused;
mod half;
mod wide;

use bisel_ir::FloatPredicate::*;
use bisel_ir::{Inst, IntPredicate, Op, Shape as OpShape, Type, Value};

use super::Rewriter;

/// The bits below the exponent. Those of `f80` include its explicit leading one.
fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => 10,
        Type::BF16 => 7,
        Type::F32 => 23,
        Type::F64 => 52,
        Type::F80 => 64,
        _ => 112,
    }
}

/// The encoding of 2 to the power of an exponent field, which may be that of infinity.
fn with_exponent(ty: Type, field: u128) -> u128 {
    field << fraction_bits(ty) | u128::from(ty == Type::F80) << 63
}

fn infinite_exponent(ty: Type) -> u128 {
    (1 << (ty.bits() - 1 - fraction_bits(ty))) - 1
}

fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::BF16)
}

impl Rewriter<'_> {
    pub(super) fn float(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, a, b) = (inst.op, inst.ty(), inst.arg(0), inst.arg(1));
        if op.shape() == OpShape::Convert {
            return self.float_conversion(op, ty, inst.source_type(), a);
        } else if !ty.is_float() {
            return None;
        }
        let int = Type::int(ty.bits());
        let bits = |this: &mut Self, value| this.convert(Op::Bitcast, int, ty, value);
        let result = match op {
            Op::Load => self.op(Inst::new(op, int, inst.words)),
            Op::Store => {
                let value = bits(self, a);
                return Some(self.op(Inst::new(op, int, [value.0, b.0, inst.words[2]])));
            }
            Op::Freeze => self.unary(op, int, a),
            Op::Select => {
                let (b, c) = (bits(self, b), bits(self, inst.arg(2)));
                self.select(int, a, b, c)
            }
            Op::FNeg => {
                let (a, sign) = (bits(self, a), self.sign_bit(int));
                self.binary(Op::Xor, int, a, sign)
            }
            Op::FAbs => self.magnitude(ty, a),
            Op::CopySign => {
                let (size, b, sign) = (self.magnitude(ty, a), bits(self, b), self.sign_bit(int));
                let sign = self.binary(Op::And, int, b, sign);
                self.binary(Op::Or, int, size, sign)
            }
            Op::IsClass => return Some(self.is_class(ty, a, inst.immediate())),
            _ if is_half(ty) => return self.in_single_precision(inst),
            Op::Fma if !self.table.architecture.has_calls && ty.bits() <= 64 => {
                return Some(self.fused(ty, [a, b, inst.arg(2)]));
            }
            Op::FMulAdd => {
                let product = self.binary(Op::FMul, ty, a, b);
                return Some(self.binary(Op::FAdd, ty, product, inst.arg(2)));
            }
            Op::MinNum
            | Op::MaxNum
            | Op::Minimum
            | Op::Maximum
            | Op::MinimumNum
            | Op::MaximumNum => {
                return Some(self.extremum(op, ty, a, b));
            }
            _ => return None,
        };
        Some(self.convert(Op::Bitcast, ty, int, result))
    }

    /// The bits without the sign.
    fn magnitude(&mut self, ty: Type, value: Value) -> Value {
        let int = Type::int(ty.bits());
        let (bits, mask) =
            (self.convert(Op::Bitcast, int, ty, value), self.mask(int, 0..ty.bits() - 1));
        self.binary(Op::And, int, bits, mask)
    }

    /// Gives infinity if the format does not reach that far.
    fn power_of_two(&mut self, ty: Type, exponent: u32, negative: bool) -> Value {
        let field = (infinite_exponent(ty) / 2 + u128::from(exponent)).min(infinite_exponent(ty));
        self.constant(
            ty,
            &(with_exponent(ty, field) | u128::from(negative) << (ty.bits() - 1)).to_le_bytes(),
        )
    }

    fn extremum(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        let is_min = matches!(op, Op::MinNum | Op::Minimum | Op::MinimumNum);
        let second_wins = self.fcmp(if is_min { Olt } else { Ogt }, ty, b, a);
        let mut result = self.select(ty, second_wins, b, a);
        if !matches!(op, Op::MinNum | Op::MaxNum) {
            // Equal numbers differ at most in the sign of zero.
            let int = Type::int(ty.bits());
            let [a_bits, b_bits] = [a, b].map(|value| self.convert(Op::Bitcast, int, ty, value));
            let merged = self.binary(if is_min { Op::Or } else { Op::And }, int, a_bits, b_bits);
            let (merged, are_equal) =
                (self.convert(Op::Bitcast, ty, int, merged), self.fcmp(Oeq, ty, a, b));
            result = self.select(ty, are_equal, merged, result);
        }
        // So far, a NaN on either side has given `a`.
        let suspect = if matches!(op, Op::Minimum | Op::Maximum) { b } else { a };
        let is_nan = self.fcmp(Uno, ty, suspect, suspect);
        self.select(ty, is_nan, b, result)
    }

    fn is_class(&mut self, ty: Type, value: Value, classes: u32) -> Value {
        let (int, infinity) = (Type::int(ty.bits()), with_exponent(ty, infinite_exponent(ty)));
        let quiet = infinity | 1 << (fraction_bits(ty) - 1 - u32::from(ty == Type::F80));
        let normal = 1 << fraction_bits(ty);
        // The mask's bits for the negative and the positive members, and their magnitudes.
        let ranges = [
            (0, 0, infinity + 1..quiet),
            (1, 1, quiet..1 << (ty.bits() - 1)),
            (2, 9, infinity..infinity + 1),
            (3, 8, normal..infinity),
            (4, 7, 1..normal),
            (5, 6, 0..1),
        ];
        let (size, bits) = (self.magnitude(ty, value), self.convert(Op::Bitcast, int, ty, value));
        let mut result = self.int(Type::I1, 0);
        for (negative, positive, range) in ranges {
            let sign = match (classes >> negative & 1, classes >> positive & 1) {
                (0, 0) => continue,
                (1, 0) => self.icmp_with(IntPredicate::Slt, int, bits, 0),
                (0, _) => self.icmp_with(IntPredicate::Sge, int, bits, 0),
                _ => self.int(Type::I1, 1),
            };
            let [start, length] = [range.start, range.end - range.start]
                .map(|bound| self.constant(int, &bound.to_le_bytes()));
            let offset = self.binary(Op::Sub, int, size, start);
            let is_within = self.icmp(IntPredicate::Ult, int, offset, length);
            let is_member = self.binary(Op::And, Type::I1, is_within, sign);
            result = self.binary(Op::Or, Type::I1, result, is_member);
        }
        result
    }

    fn float_conversion(&mut self, op: Op, to: Type, from: Type, value: Value) -> Option<Value> {
        let (word, single) = (Type::I64, Type::F32);
        Some(match op {
            Op::FpExt if is_half(from) && to == single => self.half_to_single(from, value),
            Op::FpTrunc if is_half(to) => self.float_to_half(to, from, value),
            _ if is_half(from) && to != single => {
                let value = self.convert(Op::FpExt, single, from, value);
                self.convert(op, to, single, value)
            }
            Op::SiToFp | Op::UiToFp if is_half(to) => self.integer_to_half(op, to, from, value),
            Op::FpToSiSat | Op::FpToUiSat => self.saturate(op == Op::FpToSiSat, to, from, value),
            Op::SiToFp | Op::UiToFp if from.bits() > self.widest_call().bits() => {
                self.wide_to_float(op == Op::SiToFp, to, from, value)
            }
            Op::FpToSi | Op::FpToUi if to.bits() > self.widest_call().bits() => {
                self.float_to_wide(to, from, value)
            }
            Op::SiToFp | Op::UiToFp if from.bits() < 64 => {
                self.promote(Inst::new(op, to, [value.0, from.raw(), 0]), to, word)?
            }
            Op::FpToSi | Op::FpToUi if to.bits() < 64 => {
                self.promote(Inst::new(op, to, [value.0, from.raw(), 0]), word, from)?
            }
            Op::UiToFp if from == word && self.table.allows(Op::SiToFp, to, from) => {
                self.unsigned_to_float(to, value)
            }
            Op::FpToUi if to == word && self.table.allows(Op::FpToSi, to, from) => {
                let limit = self.power_of_two(from, 63, false);
                // Only a large number is lowered, so that no exception flag is raised in vain.
                let (is_large, zero) =
                    (self.fcmp(Oge, from, value, limit), self.constant(from, &[]));
                let excess = self.select(from, is_large, limit, zero);
                let lowered = self.binary(Op::FSub, from, value, excess);
                let low_bits = self.convert(Op::FpToSi, to, from, lowered);
                let top_bit = self.resize(to, Type::I1, is_large, false);
                let top_bit = self.with(Op::Shl, to, top_bit, 63);
                self.binary(Op::Xor, to, low_bits, top_bit)
            }
            _ => return None,
        })
    }

    fn unsigned_to_float(&mut self, to: Type, value: Value) -> Value {
        let word = Type::I64;
        let small = self.convert(Op::SiToFp, to, word, value);
        let large = if fraction_bits(to) >= 64 {
            let wrap = self.power_of_two(to, 64, false);
            self.binary(Op::FAdd, to, small, wrap)
        } else {
            // The lost bit is kept at the bottom, where it decides the rounding and nothing else.
            let (half, odd) =
                (self.with(Op::LShr, word, value, 1), self.with(Op::And, word, value, 1));
            let half = self.binary(Op::Or, word, half, odd);
            let half = self.convert(Op::SiToFp, to, word, half);
            self.binary(Op::FAdd, to, half, half)
        };
        let is_large = self.icmp_with(IntPredicate::Slt, word, value, 0);
        self.select(to, is_large, large, small)
    }

    fn saturate(&mut self, signed: bool, to: Type, from: Type, value: Value) -> Value {
        let size = to.bits() - u32::from(signed);
        let (zero, largest) = (self.int(to, 0), self.mask(to, 0..size));
        let (floor, smallest) = if signed {
            (self.power_of_two(from, size, true), self.sign_bit(to))
        } else {
            (self.constant(from, &[]), zero)
        };
        let ceiling = self.power_of_two(from, size, false);
        let exact = self.convert(if signed { Op::FpToSi } else { Op::FpToUi }, to, from, value);
        [(Oge, ceiling, largest), (Ole, floor, smallest), (Uno, value, zero)].into_iter().fold(
            exact,
            |result, (predicate, bound, limit)| {
                let is_beyond = self.fcmp(predicate, from, value, bound);
                self.select(to, is_beyond, limit, result)
            },
        )
    }
}
