//! Conversions of `f16` and `bf16` from integer and `f32` operations, which every target vectorises.
//! All round to the nearest, with ties to even.

use bisel_ir::{FloatPredicate, IntPredicate, Op, Type};

use super::{Body, Id, Node};

/// What turns the exponent of an `f16` into that of an `f32`.
const REBIAS: i64 = (127 - 15) << 23;
const INFINITY: i64 = 0xff << 23;

impl Body {
    /// Like [`add`](Body::add), but it leaves no conversion of a half.
    pub fn add_without_halves(&mut self, node: Node, ty: Type) -> Id {
        match node {
            Node::Widen(Type::BF16, bits) => {
                let wide = self.resize(Type::I32, bits, false);
                let raised = self.with_int(Op::Shl, wide, 16);
                self.convert(Op::Bitcast, Type::F32, raised)
            }
            Node::Widen(_, bits) => self.widen_f16(bits),
            Node::Narrow(Type::BF16, number) => {
                let bits = self.bits_of(number);
                let (rounded, high) =
                    (self.shift_rounding(bits, 16), self.with_int(Op::LShr, bits, 16));
                let quiet = self.with_int(Op::Or, high, 0x40);
                let is_nan = self.fcmp(FloatPredicate::Uno, number, number);
                let chosen = self.select(is_nan, quiet, rounded);
                self.resize(Type::I16, chosen, false)
            }
            Node::Narrow(_, number) => self.narrow_f16(number),
            node => self.add(node, ty),
        }
    }

    fn shift_rounding(&mut self, bits: Id, amount: i64) -> Id {
        let kept = self.with_int(Op::LShr, bits, amount);
        let is_odd = self.with_int(Op::And, kept, 1);
        let raised = self.with_int(Op::Add, bits, (1 << (amount - 1)) - 1);
        let raised = self.apply(Op::Add, &[raised, is_odd]);
        self.with_int(Op::LShr, raised, amount)
    }

    fn widen_f16(&mut self, bits: Id) -> Id {
        let wide = self.resize(Type::I32, bits, false);
        let (size, sign) =
            (self.with_int(Op::And, wide, 0x7fff), self.with_int(Op::And, wide, 0x8000));
        let placed = self.with_int(Op::Shl, size, 13);
        let (normal, special) =
            (self.with_int(Op::Add, placed, REBIAS), self.with_int(Op::Or, placed, INFINITY));
        let count = self.convert(Op::SiToFp, Type::F32, size);
        let tiny = self.with_float(Op::FMul, count, 2f64.powi(-24));
        let (tiny, is_tiny) = (self.bits_of(tiny), self.icmp_with(IntPredicate::Slt, size, 0x400));
        let is_special = self.icmp_with(IntPredicate::Sgt, size, 0x7bff);
        let large = self.select(is_special, special, normal);
        let (size, sign) = (self.select(is_tiny, tiny, large), self.with_int(Op::Shl, sign, 16));
        let whole = self.apply(Op::Or, &[size, sign]);
        self.convert(Op::Bitcast, Type::F32, whole)
    }

    fn narrow_f16(&mut self, number: Id) -> Id {
        let (bits, size) = (self.bits_of(number), self.apply(Op::FAbs, &[number]));
        let size_bits = self.bits_of(size);
        let rebiased = self.with_int(Op::Sub, size_bits, REBIAS);
        let normal = self.shift_rounding(rebiased, 13);
        let normal = self.with_int(Op::SMin, normal, 0x7c00);
        // Beside a half, an `f32` counts in the same steps as a subnormal `f16`.
        let counted = self.with_float(Op::FAdd, size, 0.5);
        let counted = self.bits_of(counted);
        let tiny = self.with_int(Op::And, counted, 0x7ff);
        let is_tiny = self.fcmp_with(FloatPredicate::Olt, size, 2f64.powi(-14));
        let (is_nan, nan) =
            (self.fcmp(FloatPredicate::Uno, size, size), self.int(Type::I32, 0x7e00));
        let size = self.select(is_tiny, tiny, normal);
        let (size, high) = (self.select(is_nan, nan, size), self.with_int(Op::LShr, bits, 16));
        let sign = self.with_int(Op::And, high, 0x8000);
        let whole = self.apply(Op::Or, &[size, sign]);
        self.resize(Type::I16, whole, false)
    }

    /// An `f64` as an `f32` that is odd unless it is exact. Rounding that again does no harm.
    pub fn round_to_odd(&mut self, number: Id) -> Id {
        let near = self.convert(Op::FpTrunc, Type::F32, number);
        let (bits, back) = (self.bits_of(near), self.convert(Op::FpExt, Type::F64, near));
        let sizes = [back, number].map(|it| self.apply(Op::FAbs, &[it]));
        let is_above = self.fcmp(FloatPredicate::Ogt, sizes[0], sizes[1]);
        let is_inexact = self.fcmp(FloatPredicate::One, back, number);
        let [is_above, is_inexact] =
            [is_above, is_inexact].map(|it| self.resize(Type::I32, it, false));
        let below = self.apply(Op::Sub, &[bits, is_above]);
        let odd = self.apply(Op::Or, &[below, is_inexact]);
        self.convert(Op::Bitcast, Type::F32, odd)
    }
}
