//! `fma` on integers, for a target that has neither the instruction nor a library.
//!
//! The product is exact in an integer of twice the width. Whatever is shifted out below leaves a sticky
//! lowest bit. That happens only where the two terms are too far apart to cancel.

use bisel_ir::IntPredicate::*;
use bisel_ir::{Op, Type, Value};

use super::{Rewriter, fraction_bits, infinite_exponent};

const EXPONENT: Type = Type::I32;
/// The exponent of a zero, which is below all others.
const LOWEST: i64 = -(1 << 20);

/// The sign is an `i1`. With the exponent of a float's field, the size is its significand.
#[derive(Clone, Copy)]
struct Term {
    is_negative: Value,
    size: Value,
    exponent: Value,
}

impl Rewriter<'_> {
    pub(super) fn fused(&mut self, ty: Type, operands: [Value; 3]) -> Value {
        let (int, wide) = (Type::int(ty.bits()), Type::int(2 * ty.bits()));
        let [a, b, c] = operands.map(|operand| self.term(ty, operand));
        let exponents = self.binary(Op::Add, EXPONENT, a.exponent, b.exponent);
        let bias = infinite_exponent(ty) as u32 / 2 + fraction_bits(ty);
        let product = Term {
            is_negative: self.binary(Op::Xor, Type::I1, a.is_negative, b.is_negative),
            size: self.binary(Op::Mul, wide, a.size, b.size),
            exponent: self.with(Op::Sub, EXPONENT, exponents, bias),
        };
        let sum = self.sum(wide, [product, c]);
        let finite = self.rounded(ty, sum);

        let infinity = self.mask(int, fraction_bits(ty)..ty.bits() - 1);
        let [a_size, b_size, c_size] = operands.map(|operand| self.magnitude(ty, operand));
        let larger = self.binary(Op::UMax, int, a_size, b_size);
        let [has_finite_factors, has_finite_addend] =
            [larger, c_size].map(|size| self.icmp(Ult, int, size, infinity));
        let usual = self.select(ty, has_finite_addend, finite, operands[2]);
        let unrounded = self.ternary(Op::FMulAdd, ty, operands[0], operands[1], operands[2]);
        self.select(ty, has_finite_factors, usual, unrounded)
    }

    fn term(&mut self, ty: Type, number: Value) -> Term {
        let (int, fraction) = (Type::int(ty.bits()), fraction_bits(ty));
        let (bits, size) = (self.convert(Op::Bitcast, int, ty, number), self.magnitude(ty, number));
        let field = self.with(Op::LShr, int, size, fraction);
        let exponent = self.with(Op::UMax, int, field, 1);
        // This leaves the leading one of a normal number.
        let excess = self.with(Op::Sub, int, exponent, 1);
        let excess = self.with(Op::Shl, int, excess, fraction);
        let size = self.binary(Op::Sub, int, size, excess);
        Term {
            is_negative: self.icmp_with(Slt, int, bits, 0),
            size: self.resize(Type::int(2 * ty.bits()), int, size, false),
            exponent: self.resize(EXPONENT, int, exponent, false),
        }
    }

    /// The same number, with that many zeros before its first one.
    fn normalized(&mut self, wide: Type, term: Term, zeros: u32) -> Term {
        let leading = self.unary(Op::Ctlz, wide, term.size);
        let leading = self.resize(EXPONENT, wide, leading, false);
        let shift = self.with(Op::Sub, EXPONENT, leading, zeros);
        let (amount, lowered) = (
            self.resize(wide, EXPONENT, shift, false),
            self.binary(Op::Sub, EXPONENT, term.exponent, shift),
        );
        let (is_zero, lowest) =
            (self.icmp_with(Eq, wide, term.size, 0), self.int(EXPONENT, LOWEST));
        Term {
            size: self.binary(Op::Shl, wide, term.size, amount),
            exponent: self.select(EXPONENT, is_zero, lowest, lowered),
            ..term
        }
    }

    /// The term's size at an exponent that is at least its own.
    fn size_at(&mut self, wide: Type, term: Term, exponent: Value) -> Value {
        let distance = self.binary(Op::Sub, EXPONENT, exponent, term.exponent);
        let shift = self.with(Op::UMin, EXPONENT, distance, wide.bits() - 1);
        let shift = self.resize(wide, EXPONENT, shift, false);
        let kept = self.binary(Op::LShr, wide, term.size, shift);
        let restored = self.binary(Op::Shl, wide, kept, shift);
        let is_inexact = self.icmp(Ne, wide, restored, term.size);
        let sticky = self.resize(wide, Type::I1, is_inexact, false);
        self.binary(Op::Or, wide, kept, sticky)
    }

    fn sum(&mut self, wide: Type, terms: [Term; 2]) -> Term {
        // One zero for a carry, and one for the sign.
        let [first, second] = terms.map(|term| self.normalized(wide, term, 2));
        let exponent = self.binary(Op::SMax, EXPONENT, first.exponent, second.exponent);
        let [x, y] = [first, second].map(|term| {
            let (size, zero) = (self.size_at(wide, term, exponent), self.int(wide, 0));
            let negated = self.binary(Op::Sub, wide, zero, size);
            self.select(wide, term.is_negative, negated, size)
        });
        let sum = self.binary(Op::Add, wide, x, y);
        let is_below_zero = self.icmp_with(Slt, wide, sum, 0);
        // Two negative zeros give a third.
        let are_negative = self.binary(Op::And, Type::I1, first.is_negative, second.is_negative);
        let is_negative = self.binary(Op::Or, Type::I1, is_below_zero, are_negative);
        Term { is_negative, size: self.unary(Op::Abs, wide, sum), exponent }
    }

    /// The nearest float, or the even one of two.
    fn rounded(&mut self, ty: Type, term: Term) -> Value {
        let (int, wide, fraction) =
            (Type::int(ty.bits()), Type::int(2 * ty.bits()), fraction_bits(ty));
        let (term, dropped) = (self.normalized(wide, term, 1), wide.bits() - 2 - fraction);
        let exponent = self.with(Op::SMax, EXPONENT, term.exponent, 1 - i64::from(dropped));
        let size = self.size_at(wide, term, exponent);
        let truncated = self.with(Op::LShr, wide, size, dropped);
        let (odd, below_half) =
            (self.with(Op::And, wide, truncated, 1), self.mask(wide, 0..dropped - 1));
        let increment = self.binary(Op::Add, wide, below_half, odd);
        let size = self.binary(Op::Add, wide, size, increment);
        let size = self.with(Op::LShr, wide, size, dropped);
        let size = self.resize(int, wide, size, false);

        // The leading one, and any carry, add to the field.
        let field = self.with(Op::Add, EXPONENT, exponent, dropped - 1);
        let field = self.with(Op::UMin, EXPONENT, field, infinite_exponent(ty) as u32 - 1);
        let field = self.resize(int, EXPONENT, field, false);
        let field = self.with(Op::Shl, int, field, fraction);
        let (bits, infinity) =
            (self.binary(Op::Add, int, field, size), self.mask(int, fraction..ty.bits() - 1));
        let bits = self.binary(Op::UMin, int, bits, infinity);
        let sign = self.resize(int, Type::I1, term.is_negative, false);
        let sign = self.with(Op::Shl, int, sign, ty.bits() - 1);
        let bits = self.binary(Op::Or, int, bits, sign);
        self.convert(Op::Bitcast, ty, int, bits)
    }
}
