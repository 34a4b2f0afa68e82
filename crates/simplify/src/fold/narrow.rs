//! Rules that compute in fewer bits, or in fewer steps, what only some bits are wanted of.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Folder;

impl Folder<'_> {
    /// Whether the low bits of the value come from the low bits of its operands, and it may go.
    fn wraps(&self, value: Value) -> bool {
        use Op::*;
        let is_short_shift = |(_, count): (Value, i64)| (0..32).contains(&count);
        self.is_own(value)
            && (matches!(self.graph.op(value), Add | Sub | Mul | And | Or | Xor)
                || self.graph.with_number(value, Shl).is_some_and(is_short_shift))
    }

    /// Whether to compute a 64-bit value in 32 bits, which has shorter constants and clears the rest.
    fn shortens(&self, value: Value) -> bool {
        self.lowers
            && self.env.addressing.compares_words
            && self.graph.ty(value) == Type::I64
            && self.wraps(value)
    }

    /// For `trunc` of an operation.
    pub(super) fn narrow_operation(&mut self, to: Type, value: Value, def: Inst) -> Option<Value> {
        // C computes narrow integers in `int`. If the operands were extended, that can be undone.
        let is_narrow = |operand: Value| match self.graph.op(operand) {
            Op::ZExt | Op::SExt => self.graph.raw(operand).source_type() == to,
            op => op == Op::Const,
        };
        let undoes = def.op != Op::Shl && self.wraps(value) && def.args().all(is_narrow);
        (undoes || (to == Type::I32 && self.shortens(value))).then(|| {
            let [a, b] = [0, 1].map(|index| self.cast(Op::Trunc, to, def.arg(index)));
            self.binary(def.op, a, b)
        })
    }

    /// For `value & kept`.
    pub(super) fn narrow_masked(&mut self, value: Value, kept: u64) -> Option<Value> {
        let shifted = self.graph.with_number(value, Op::LShr).filter(|_| self.is_own(value));
        let (inner, count) = shifted.unwrap_or((value, 0));
        if !(0..32).contains(&count) || kept > u64::from(u32::MAX >> count) || !self.shortens(inner)
        {
            return None;
        }
        let low = self.cast(Op::Trunc, Type::I32, inner);
        let low = self.with(Op::LShr, low, count);
        let low = self.with(Op::And, low, kept as i64);
        Some(self.cast(Op::ZExt, Type::I64, low))
    }

    /// `(x >> a & m) << b` needs only one shift. That pays unless an address can do the second.
    pub(super) fn shift_field(&mut self, value: Value, count: i64) -> Option<Value> {
        let (addressing, ty) = (&self.env.addressing, self.graph.ty(value));
        if !self.lowers || addressing.shifts == 0 || addressing.has_shift(count) {
            return None;
        }
        let masked = self.graph.matching(value, Op::ZExt).map_or(value, |it| it.arg(0));
        let (shifted, kept) = self.graph.with_number(masked, Op::And)?;
        let (whole, first) = self.graph.with_number(shifted, Op::LShr)?;
        let own = self.graph.ty(whole);
        let fits = (count..own.bits().into()).contains(&first)
            && count < 31
            && (0..1 << (31 - count)).contains(&kept)
            && own.bits() >= 32;
        (fits && [value, masked, shifted].iter().all(|&it| self.is_own(it))).then(|| {
            let shifted = self.with(Op::LShr, whole, first - count);
            let field = self.with(Op::And, shifted, kept << count);
            self.cast(Op::ZExt, ty, field)
        })
    }

    /// Whether a value has at most one bit, or exactly one, can be seen without counting.
    pub(super) fn compare_count(
        &mut self,
        predicate: IntPredicate,
        a: Value,
        number: i64,
    ) -> Option<Value> {
        use IntPredicate::*;
        let bits = self.graph.arg(a, 0);
        let (op, test) = match (predicate, number) {
            _ if !self.is_single(a) => return None,
            (Ult, 2) => (Op::And, Eq),
            (Ugt, 1) => (Op::And, Ne),
            (Eq, 1) => (Op::Xor, Ugt),
            (Ne, 1) => (Op::Xor, Ule),
            _ => return None,
        };
        let less = self.with(Op::Add, bits, -1);
        let other = if op == Op::And { self.like(bits, 0) } else { less };
        let combined = self.binary(op, bits, less);
        Some(self.icmp(test, combined, other))
    }
}
