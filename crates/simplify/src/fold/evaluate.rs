//! Computes operations on constants, and has the few rules for floats.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Folder;
use crate::numbers::{mask, sign_extend};

pub fn holds(predicate: IntPredicate, a: i64, b: i64) -> bool {
    use IntPredicate::*;
    // Sign extension keeps the unsigned order too.
    let order = if predicate.is_signed() { a.cmp(&b) } else { (a as u64).cmp(&(b as u64)) };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ult | Slt => order.is_lt(),
        Uge | Sge => order.is_ge(),
        Ugt | Sgt => order.is_gt(),
        Ule | Sle => order.is_le(),
    }
}

/// The operands are sign-extended; the result is still to be truncated. What would trap stays.
pub fn integer(inst: &Inst, [a, b, c]: [i64; 3]) -> Option<i64> {
    use Op::*;
    let (ty, width) = (inst.ty(), inst.ty().bits());
    let [ua, ub, uc] = [a, b, c].map(|number| number as u64 & mask(ty));
    let ([wa, wb], [sa, sb]) = ([ua, ub].map(u128::from), [a, b].map(i128::from));
    let overflows = |exact: i128| i64::from(i128::from(sign_extend(ty, exact as i64)) != exact);
    let funnel = |low: u128, right: u64| ((wa << width | low) >> right) as i64;
    let turn = |count: u64| count % u64::from(width);
    Some(match inst.op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UMulHigh => ((wa * wb) >> width) as i64,
        SMulHigh => ((sa * sb) >> width) as i64,
        UDiv => ua.checked_div(ub)? as i64,
        URem => ua.checked_rem(ub)? as i64,
        SDiv => a.checked_div(b)?,
        SRem => a.checked_rem(b)?,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl | LShr | AShr if ub >= width.into() => 0,
        Shl => a << ub,
        LShr => (ua >> ub) as i64,
        AShr => a >> ub,
        RotL => funnel(wa, u64::from(width) - turn(ub)),
        RotR => funnel(wa, turn(ub)),
        FShl => funnel(wb, u64::from(width) - turn(uc)),
        FShr => funnel(wb, turn(uc)),
        SMin => a.min(b),
        SMax => a.max(b),
        UMin => ua.min(ub) as i64,
        UMax => ua.max(ub) as i64,
        UAddOverflow => (wa + wb > mask(ty).into()).into(),
        USubOverflow => (ua < ub).into(),
        UMulOverflow => (wa * wb > mask(ty).into()).into(),
        SAddOverflow => overflows(sa + sb),
        SSubOverflow => overflows(sa - sb),
        SMulOverflow => overflows(sa * sb),
        Abs => a.wrapping_abs(),
        Ctlz => (ua.leading_zeros() - (64 - width)).into(),
        Cttz => ua.trailing_zeros().min(width).into(),
        Ctpop => ua.count_ones().into(),
        Bswap => (ua.swap_bytes() >> (64 - width)) as i64,
        BitReverse => (ua.reverse_bits() >> (64 - width)) as i64,
        ICmp => holds(IntPredicate::ALL[inst.immediate() as usize], a, b).into(),
        _ => return None,
    })
}

impl Folder<'_> {
    /// The number in an `f32` or `f64` constant, unless it is a NaN or the rounding may change.
    pub(super) fn real(&self, value: Value) -> Option<f64> {
        let def = self.graph.raw(value);
        let number = match (def.op, def.ty()) {
            (Op::Const, Type::F32) => f32::from_bits(def.bits() as u32).into(),
            (Op::Const, Type::F64) => f64::from_bits(def.bits() as u64),
            _ => return None,
        };
        (!number.is_nan() && !self.graph.function.has_strict_floats).then_some(number)
    }

    /// Rounds to the type. Targets differ in the NaNs that they make, so those are left to them.
    pub(super) fn real_constant(&mut self, ty: Type, number: f64) -> Option<Value> {
        let bits = match ty {
            _ if number.is_nan() || self.graph.function.has_strict_floats => return None,
            Type::F32 => (number as f32).to_bits().into(),
            Type::F64 => number.to_bits(),
            _ => return None,
        };
        Some(self.graph.constant(Inst::with_bits(Op::Const, ty, 0, bits as i64)))
    }

    pub(super) fn float(&mut self, inst: Inst) -> Option<Value> {
        let (ty, a) = (inst.ty(), inst.arg(0));
        if inst.op == Op::FNeg {
            return self.real_constant(ty, -self.real(a)?);
        } else if !matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv) {
            return None;
        }
        // An `f64` is so much wider than an `f32` that rounding twice does no harm.
        match (inst.op, self.real(a), self.real(inst.arg(1))) {
            (Op::FAdd, Some(x), Some(y)) => self.real_constant(ty, x + y),
            (Op::FSub, Some(x), Some(y)) => self.real_constant(ty, x - y),
            (Op::FMul, Some(x), Some(y)) => self.real_constant(ty, x * y),
            (Op::FDiv, Some(x), Some(y)) => self.real_constant(ty, x / y),
            (Op::FAdd | Op::FMul, Some(_), None) if !inst.arg(1).is_constant() => {
                Some(self.binary(inst.op, inst.arg(1), a))
            }
            (Op::FMul, None, Some(2.0)) => Some(self.binary(Op::FAdd, a, a)),
            (Op::FDiv, None, Some(y)) if has_exact_inverse(y) => {
                let inverse = self.real_constant(ty, 1.0 / y)?;
                Some(self.binary(Op::FMul, a, inverse))
            }
            _ => None,
        }
    }
}

/// Whether it is a power of two whose inverse is normal even as an `f32`.
fn has_exact_inverse(number: f64) -> bool {
    number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs())
}
