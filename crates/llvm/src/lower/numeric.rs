//! The intrinsics that take a float apart, and fixed-point arithmetic, from plain operations.

use bisel_ir::{FloatPredicate, IntPredicate, Op, Type, Value};

use super::{Lower, Val};
use crate::error::{Res, fail, unsupported};
use crate::types::{Class, Kind, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pair {
    Frexp,
    Modf,
    SinCos,
}

/// The bits below the exponent, and the exponent's bias.
fn format(ty: Type) -> (u32, u128) {
    match ty.element() {
        Type::F16 => (10, 15),
        Type::BF16 => (7, 127),
        Type::F32 => (23, 127),
        Type::F64 => (52, 1023),
        Type::F80 => (64, 16383),
        _ => (112, 16383),
    }
}

/// Integers of that width, in as many lanes as `ty` has.
fn integers(ty: Type, bits: u32) -> Res<Type> {
    let lane = Type::try_int(bits);
    let whole =
        if ty.is_vector() { lane.and_then(|lane| Type::vector(lane, ty.lanes())) } else { lane };
    whole.map_or_else(|| unsupported(format_args!("arithmetic on lanes of {bits} bits")), Ok)
}

impl Lower<'_> {
    /// 2 to that power, in each lane.
    pub(super) fn float_constant(&mut self, ty: Type, exponent: i32) -> Res<Value> {
        let (fraction, bias) = format(ty);
        let leading_one = u128::from(ty.element() == Type::F80) << 63;
        self.splat_bits(ty, bias.wrapping_add_signed(exponent.into()) << fraction | leading_one)
    }

    fn with_number(&mut self, op: Op, ty: Type, value: Value, number: u128) -> Res<Value> {
        let number = self.splat_bits(ty, number)?;
        Ok(self.builder.binary(op, ty, value, number))
    }

    pub(super) fn pair(&mut self, kind: Pair, x: Val, result: TypeId) -> Res<Val> {
        let (types, ty) = (self.types(), self.ir(x.ty));
        let second = match (types[result].kind, types.members(result)) {
            (Kind::Struct { .. }, [first, second]) if first.ty == x.ty => Some(&types[second.ty]),
            _ => None,
        };
        let fits = |class, ir: Type| match kind {
            Pair::Frexp => class == Class::Int && ir.as_bool() == ty.as_bool(),
            _ => ir == ty,
        };
        let Some(second) = second.filter(|it| fits(it.class, it.ir)).map(|it| it.ir) else {
            fail!("the intrinsic cannot give a `{}`", types.show(result));
        };
        let (builder, x) = (&mut self.builder, x.value);
        let parts = match kind {
            Pair::SinCos => [Op::Sin, Op::Cos].map(|op| builder.unary(op, ty, x)),
            Pair::Frexp => self.frexp(ty, second, x)?,
            Pair::Modf => {
                let (whole, zero) = (builder.unary(Op::FTrunc, ty, x), builder.zero(ty));
                let is_whole = builder.fcmp(FloatPredicate::Oeq, ty, x, whole);
                let rest = builder.binary(Op::FSub, ty, x, whole);
                let rest = builder.select(ty, is_whole, zero, rest);
                [builder.binary(Op::CopySign, ty, rest, x), whole]
            }
        };
        self.build(result, |_, index, _| parts[index])
    }

    fn frexp(&mut self, ty: Type, count: Type, x: Value) -> Res<[Value; 2]> {
        const SUBNORMAL: u32 = 0x90;
        const NORMAL: u32 = 0x108;
        let ((fraction, bias), int) = (format(ty), integers(ty, ty.element().bits())?);
        let [is_small, is_ordinary] = [SUBNORMAL, SUBNORMAL | NORMAL]
            .map(|classes| self.builder.push(Op::IsClass, ty, [x.0, classes, 0]));
        let (large, one) = (self.float_constant(ty, fraction as i32)?, self.float_constant(ty, 0)?);
        let scale = self.builder.select(ty, is_small, large, one);
        let normal = self.builder.binary(Op::FMul, ty, x, scale);
        let bits = self.builder.convert(Op::Bitcast, int, ty, normal);

        let field = self.with_number(Op::LShr, int, bits, fraction.into())?;
        let field = self.with_number(Op::And, int, field, 2 * bias + 1)?;
        let (scaled, plain) = (
            self.splat_bits(int, bias - 1 + u128::from(fraction))?,
            self.splat_bits(int, bias - 1)?,
        );
        let base = self.builder.select(int, is_small, scaled, plain);
        let exponent = self.builder.binary(Op::Sub, int, field, base);
        let (exponent, zero) =
            (self.builder.resize(count, int, exponent, true), self.builder.zero(count));

        let rest = self.with_number(Op::And, int, bits, !((2 * bias + 1) << fraction))?;
        let half = self.with_number(Op::Or, int, rest, (bias - 1) << fraction)?;
        let half = self.builder.convert(Op::Bitcast, ty, int, half);
        Ok([
            self.builder.select(ty, is_ordinary, half, x),
            self.builder.select(count, is_ordinary, exponent, zero),
        ])
    }

    /// Works in enough bits to be exact, and rounds down. `stem` is as in `sdiv.fix.sat`.
    pub(super) fn fixed_point(
        &mut self,
        stem: &[u8],
        ty: Type,
        operands: [Value; 2],
        scale: u32,
    ) -> Res<Value> {
        let (signed, bits) = (stem[0] == b's', ty.element().bits());
        if scale > bits {
            fail!("a fixed-point scale of {scale} does not fit in {bits} bits");
        }
        let wide = integers(ty, 2 * bits + u32::from(signed && scale == bits))?;
        let [a, b] = operands.map(|value| self.builder.resize(wide, ty, value, signed));
        let mut exact = if &stem[1..4] == b"mul" {
            let product = self.builder.binary(Op::Mul, wide, a, b);
            self.with_number(if signed { Op::AShr } else { Op::LShr }, wide, product, scale.into())?
        } else {
            let a = self.with_number(Op::Shl, wide, a, scale.into())?;
            if signed {
                self.divide_down(wide, a, b)
            } else {
                self.builder.binary(Op::UDiv, wide, a, b)
            }
        };
        if stem[8..].starts_with(b".sat") {
            let ones = self.builder.constant(ty, &vec![0xff; ty.bytes() as usize]);
            let largest = self.with_number(Op::LShr, ty, ones, signed.into())?;
            let smallest = self.builder.binary(Op::Xor, ty, largest, ones);
            let ops = if signed { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
            for (op, limit) in ops.into_iter().zip([largest, smallest]) {
                let limit = self.builder.resize(wide, ty, limit, signed);
                exact = self.builder.binary(op, wide, exact, limit);
            }
        }
        Ok(self.builder.resize(ty, wide, exact, signed))
    }

    fn divide_down(&mut self, ty: Type, a: Value, b: Value) -> Value {
        let (builder, mask) = (&mut self.builder, ty.as_bool());
        let [quotient, rest, signs] =
            [Op::SDiv, Op::SRem, Op::Xor].map(|op| builder.binary(op, ty, a, b));
        let zero = builder.zero(ty);
        let is_inexact = builder.icmp(IntPredicate::Ne, ty, rest, zero);
        let is_negative = builder.icmp(IntPredicate::Slt, ty, signs, zero);
        let was_raised = builder.binary(Op::And, mask, is_inexact, is_negative);
        let correction = builder.convert(Op::SExt, ty, mask, was_raised);
        builder.binary(Op::Add, ty, quotient, correction)
    }
}
