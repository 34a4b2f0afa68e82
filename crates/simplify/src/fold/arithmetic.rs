//! Rules for sums, products and shifts of integers of up to 64 bits. A constant is on the right.

use bisel_ir::{Inst, Op, Type, Value};

use super::Folder;
use crate::numbers::mask;

impl Folder<'_> {
    pub(super) fn add(&mut self, a: Value, b: Value) -> Option<Value> {
        if let Some(number) = self.graph.number(b) {
            return self.add_number(a, number);
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some(difference) = self.graph.matching(b, Op::Sub) {
                if difference.arg(1) == a {
                    return Some(difference.arg(0));
                } else if self.graph.number(difference.arg(0)) == Some(0) && self.is_single(b) {
                    return Some(self.binary(Op::Sub, a, difference.arg(1)));
                }
            }
            // An address takes its offset last.
            if self.graph.ty(a) == Type::I64
                && let Some((rest, offset)) = self.take_offset(b)
            {
                let sum = self.binary(Op::Add, a, rest);
                return Some(self.with(Op::Add, sum, offset));
            }
        }
        None
    }

    /// The promise is worth more than most rules, which would lose it.
    pub(super) fn add_without_wrapping(&mut self, a: Value, b: Value) -> Option<Value> {
        let (number, inner) = (self.graph.number(b)?, self.graph.inst(a));
        if number == 0 || a.is_constant() {
            return self.add_number(a, number);
        }
        let (base, first) = self.graph.with_number(a, Op::Add)?;
        (inner.immediate() == Inst::NO_WRAP).then(|| {
            let both = self.like(a, first.wrapping_add(number));
            self.make(Inst::new(Op::Add, inner.ty(), [base.0, both.0, Inst::NO_WRAP]))
        })
    }

    /// Splits `x + k`, `(x + k) << s` or `(x + k) * s` into a value and a small number.
    fn take_offset(&mut self, value: Value) -> Option<(Value, i64)> {
        let op = self.graph.op(value);
        if !matches!(op, Op::Add | Op::Shl | Op::Mul) || !self.is_own(value) {
            return None;
        }
        let (inner, number) = self.graph.with_number(value, op)?;
        let fits = |offset: &i64| self.env.addressing.has_offset(*offset);
        if op == Op::Add {
            return fits(&number).then_some((inner, number));
        }
        let (index, step) =
            self.graph.with_number(inner, Op::Add).filter(|_| self.is_own(inner))?;
        let factor =
            if op == Op::Mul { number } else { 1i64.checked_shl(number.try_into().ok()?)? };
        let offset = Some(step.wrapping_mul(factor)).filter(fits)?;
        Some((self.with(op, index, number), offset))
    }

    fn add_number(&mut self, a: Value, number: i64) -> Option<Value> {
        let def = self.graph.inst(a);
        match def.op {
            _ if number == 0 => Some(a),
            Op::SymbolAddr | Op::SlotAddr => self.graph.moved_address(&def, number),
            // Otherwise both the sum and its operand would have to last until here.
            Op::Add if self.is_single(a) || self.graph.block_of(a) == self.block => {
                let sum = self.graph.number(def.arg(1))?.wrapping_add(number);
                let fits = |number| self.env.addressing.has_offset(number);
                (self.is_single(a) || fits(sum)).then(|| self.with(Op::Add, def.arg(0), sum))
            }
            Op::Sub if self.is_single(a) => {
                let first = self.like(a, self.graph.number(def.arg(0))?.wrapping_add(number));
                Some(self.binary(Op::Sub, first, def.arg(1)))
            }
            _ => None,
        }
    }

    pub(super) fn subtract(&mut self, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.graph.inst(a), self.graph.inst(b));
        Some(match (left.op, right.op) {
            _ if a == b => self.like(a, 0),
            (_, Op::Const) => self.with(Op::Add, a, right.bits().wrapping_neg()),
            (Op::SymbolAddr, Op::SymbolAddr) | (Op::SlotAddr, Op::SlotAddr)
                if left.words[0] == right.words[0] =>
            {
                self.like(a, left.bits().wrapping_sub(right.bits()))
            }
            (Op::Add, _) if left.arg(0) == b => left.arg(1),
            (Op::Add, _) if left.arg(1) == b => left.arg(0),
            (_, Op::Sub) if right.arg(0) == a => right.arg(1),
            (_, Op::Sub) if self.graph.number(right.arg(0)) == Some(0) && self.is_single(b) => {
                self.binary(Op::Add, a, right.arg(1))
            }
            (Op::Const, Op::Add) if self.is_single(b) => {
                let first =
                    self.like(a, left.bits().wrapping_sub(self.graph.number(right.arg(1))?));
                self.binary(Op::Sub, first, right.arg(0))
            }
            _ => return None,
        })
    }

    pub(super) fn multiply(&mut self, a: Value, number: i64) -> Option<Value> {
        let factor = number as u64 & mask(self.graph.ty(a));
        if factor == 0 {
            return Some(self.like(a, 0));
        } else if factor.is_power_of_two() {
            return Some(self.with(Op::Shl, a, factor.ilog2().into()));
        } else if number == -1 {
            return Some(self.negate(a));
        } else if let Some((inner, other)) = self.graph.with_number(a, Op::Mul)
            && self.is_single(a)
        {
            return Some(self.with(Op::Mul, inner, number.wrapping_mul(other)));
        } else if !self.lowers || self.env.for_size || self.graph.ty(a).bits() < 32 {
            return None;
        }
        // Two steps of a cycle each are faster than a multiplication.
        let (twos, size) = (number.trailing_zeros(), number.unsigned_abs());
        let odd = size >> twos;
        if number < 0 {
            let shifted = (odd == 1).then(|| self.with(Op::Shl, a, twos.into()))?;
            return Some(self.negate(shifted));
        } else if (odd - 1).is_power_of_two()
            && (twos == 0 || self.env.addressing.has_shift((odd - 1).ilog2().into()))
        {
            let shifted = self.with(Op::Shl, a, (odd - 1).ilog2().into());
            let sum = self.binary(Op::Add, a, shifted);
            return Some(self.with(Op::Shl, sum, twos.into()));
        }
        let shifted = (size + 1)
            .is_power_of_two()
            .then(|| self.with(Op::Shl, a, (size + 1).ilog2().into()))?;
        Some(self.binary(Op::Sub, shifted, a))
    }

    pub(super) fn shift(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let (ty, possible) = (self.graph.ty(a), self.possible(a));
        let width = i64::from(ty.bits());
        if possible == 0 {
            return Some(self.like(a, 0));
        } else if op == Op::AShr && possible >> (width - 1) == 0 {
            return Some(self.binary(Op::LShr, a, b));
        }
        let count = self.graph.number(b)? & mask(ty) as i64;
        if count == 0 {
            return Some(a);
        } else if !(0..width).contains(&count) {
            return Some(self.like(a, 0));
        }
        let seen = if op == Op::Shl { mask(ty) >> count } else { mask(ty) >> count << count };
        if possible & seen == 0 {
            return Some(self.like(a, 0));
        } else if let Some(simpler) = self.demand(a, seen) {
            return Some(self.binary(op, simpler, b));
        } else if op == Op::Shl
            && let Some(field) = self.shift_field(a, count)
        {
            return Some(field);
        }
        let inner_op = self.graph.op(a);
        if !matches!(inner_op, Op::Shl | Op::LShr | Op::AShr | Op::Mul) {
            return None;
        }
        let (inner, first) = self.graph.with_number(a, inner_op)?;
        Some(match (op, inner_op) {
            (Op::Shl, Op::Mul) if self.is_single(a) => self.with(Op::Mul, inner, first << count),
            (_, Op::Mul) => return None,
            _ if !(0..width).contains(&first) => return None,
            (Op::AShr, Op::AShr) => self.with(op, inner, (first + count).min(width - 1)),
            _ if op == inner_op && first + count >= width => self.like(a, 0),
            _ if op == inner_op && self.is_single(a) => self.with(op, inner, first + count),
            (Op::LShr, Op::AShr) if count == width - 1 => self.binary(op, inner, b),
            (Op::LShr, Op::Shl) if first == count && self.possible(inner) <= mask(ty) >> count => {
                inner
            }
            _ if first != count || !self.is_single(a) => return None,
            (Op::AShr, Op::Shl) if matches!(width - count, 8 | 16 | 32) => {
                let low = self.cast(Op::Trunc, Type::int((width - count) as u32), inner);
                self.cast(Op::SExt, ty, low)
            }
            (Op::LShr, Op::Shl) if width - count <= 32 => {
                self.with(Op::And, inner, (mask(ty) >> count) as i64)
            }
            (Op::Shl, Op::LShr | Op::AShr) if count < 12 => self.with(Op::And, inner, -1 << count),
            _ => return None,
        })
    }

    /// The operations with a rule or two each.
    pub(super) fn rare(&mut self, inst: Inst) -> Option<Value> {
        use Op::*;
        let (ty, [a, b, _]) = (inst.ty(), inst.words.map(Value));
        let number = (inst.op.arity() == 2).then(|| self.graph.number(b)).flatten();
        Some(match (inst.op, number) {
            (UMulHigh | SMulHigh, Some(0)) => b,
            (UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow, Some(0))
            | (UMulOverflow | SMulOverflow, Some(0)) => self.graph.int(Type::I1, 0),
            (RotL | RotR, Some(0)) => a,
            (RotL | RotR, None) if ty.bits().is_power_of_two() => {
                let count = self.demand(b, u64::from(ty.bits() - 1))?;
                self.binary(inst.op, a, count)
            }
            (SMin | SMax | UMin | UMax, _) if a == b => a,
            (Bswap | BitReverse, _) if self.graph.op(a) == inst.op => self.graph.arg(a, 0),
            _ => return None,
        })
    }
}
