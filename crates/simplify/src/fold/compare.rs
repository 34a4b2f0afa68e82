//! Rules for comparisons of integers, and for selects.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Folder;
use super::evaluate::holds;
use crate::numbers::{is_word, mask, sign_extend};

impl Folder<'_> {
    fn truth(&mut self, holds: bool) -> Value {
        self.graph.int(Type::I1, holds.into())
    }

    /// What is one answer if the condition holds, and the other if not.
    fn either(&mut self, condition: Value, answers: [bool; 2]) -> Value {
        match answers {
            [true, false] => condition,
            [false, true] => self.with(Op::Xor, condition, 1),
            [both, _] => self.truth(both),
        }
    }

    pub(super) fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
        if a == b {
            return Some(self.truth(holds(predicate, 0, 0)));
        } else if let Some(number) = self.graph.number(b) {
            return self.compare_with(predicate, a, number);
        }
        let op = self.graph.op(a);
        if matches!(op, Op::ZExt | Op::SExt) && op == self.graph.op(b) {
            let (x, y) = (self.graph.arg(a, 0), self.graph.arg(b, 0));
            if self.graph.ty(x) == self.graph.ty(y) && self.narrows(a) && self.narrows(b) {
                let predicate = if op == Op::ZExt { predicate.unsigned() } else { predicate };
                return Some(self.icmp(predicate, x, y));
            }
        }
        None
    }

    /// Whether to compare what an extension extends.
    fn narrows(&self, extension: Value) -> bool {
        let from = self.graph.raw(extension).source_type();
        (self.is_single(extension) || (from == Type::I32 && self.graph.op(extension) == Op::ZExt))
            && self.env.addressing.compares_words
            && matches!(from, Type::I8 | Type::I16 | Type::I32)
    }

    /// What the value is the lower half of, if halves can be compared.
    fn low_word(&self, value: Value) -> Option<Value> {
        self.graph.low_word_of(value).filter(|_| self.env.addressing.compares_words)
    }

    fn compare_with(&mut self, predicate: IntPredicate, a: Value, number: i64) -> Option<Value> {
        use IntPredicate::*;
        let (ty, def, possible) = (self.graph.ty(a), self.graph.inst(a), self.possible(a));
        if ty == Type::I1 {
            return Some(self.either(a, [-1, 0].map(|it| holds(predicate, it, number))));
        }
        let most = (mask(ty) >> 1) as i64;
        let [low, high] = match predicate.is_signed() && possible > most as u64 {
            true => [!most, most],
            false => [0, sign_extend(ty, possible as i64)],
        };
        let is_decided = match predicate {
            Eq | Ne => number as u64 & mask(ty) & !possible != 0 || possible == 0,
            _ => holds(predicate, low, number) == holds(predicate, high, number),
        };
        if is_decided {
            return Some(self.truth(holds(predicate, low, number)));
        }
        let (predicate, subject, number) = match (predicate, number, def.op) {
            (Ult, 1, _) | (Ule, 0, _) => (Eq, a, 0),
            (Ugt, 0, _) | (Uge, 1, _) => (Ne, a, 0),
            // Zero is the cheapest to compare with.
            (Slt, 1, _) => (Sle, a, 0),
            (Sge, 1, _) => (Sgt, a, 0),
            (Sgt, -1, _) => (Sge, a, 0),
            (Sle, -1, _) => (Slt, a, 0),
            (.., Op::ZExt | Op::SExt) if def.source_type() == Type::I1 => {
                let set = if def.op == Op::ZExt { 1 } else { -1 };
                return Some(
                    self.either(def.arg(0), [set, 0].map(|it| holds(predicate, it, number))),
                );
            }
            (.., Op::Ctpop) if ty.bits() >= 8 => return self.compare_count(predicate, a, number),
            (.., Op::Select) => {
                let arms = [self.graph.number(def.arg(1))?, self.graph.number(def.arg(2))?];
                return Some(self.either(def.arg(0), arms.map(|it| holds(predicate, it, number))));
            }
            (.., Op::ZExt) if number as u64 <= mask(def.source_type()) && self.narrows(a) => {
                (predicate.unsigned(), def.arg(0), number)
            }
            (.., Op::SExt)
                if sign_extend(def.source_type(), number) == number && self.narrows(a) =>
            {
                (predicate, def.arg(0), number)
            }
            (.., Op::And)
                if let Some(whole) = self.low_word(a).filter(|_| number as u64 >> 32 == 0) =>
            {
                (predicate.unsigned(), self.cast(Op::Trunc, Type::I32, whole), number)
            }
            _ if !predicate.is_equality() => return None,
            _ if number != 0 && possible.is_power_of_two() => (predicate.negated(), a, 0),
            _ if !self.is_own(a) => return None,
            (_, 0, Op::Sub | Op::Xor) => return Some(self.icmp(predicate, def.arg(0), def.arg(1))),
            (.., Op::Add) => {
                (predicate, def.arg(0), number.wrapping_sub(self.graph.number(def.arg(1))?))
            }
            (_, 0, Op::And) if self.graph.number(def.arg(1)) == Some(!most) => {
                (if predicate == Eq { Sge } else { Slt }, def.arg(0), 0)
            }
            _ => return None,
        };
        let number = self.like(subject, number);
        Some(self.icmp(predicate, subject, number))
    }

    pub(super) fn select(&mut self, ty: Type, test: Value, a: Value, b: Value) -> Option<Value> {
        let is_undef = |value| self.graph.op(value) == Op::Undef;
        let chosen = match self.graph.number(test) {
            Some(number) => Some(if number != 0 { a } else { b }),
            None if a == b || is_undef(b) || is_undef(test) => Some(a),
            None => is_undef(a).then_some(b),
        };
        if let Some(chosen) = chosen {
            return Some(if is_undef(chosen) { self.graph.bytes(ty, &[]) } else { chosen });
        } else if self.graph.ty(test) != Type::I1 {
            return None;
        } else if let Some((opposite, -1)) = self.graph.with_number(test, Op::Xor) {
            return Some(self.make(Inst::new(Op::Select, ty, [opposite.0, b.0, a.0])));
        } else if !is_word(ty) {
            return None;
        }
        let numbers = [a, b].map(|arm| self.graph.number(arm));
        if ty == Type::I1 {
            let (op, is_negated, other) = match numbers {
                [_, Some(0)] => (Op::And, false, a),
                [Some(-1), _] => (Op::Or, false, b),
                [Some(_), _] => (Op::And, true, b),
                [_, Some(_)] => (Op::Or, true, a),
                _ => return None,
            };
            let test = self.either(test, [!is_negated, is_negated]);
            return Some(self.binary(op, test, other));
        }
        match numbers {
            [Some(x), Some(y)] => self.select_numbers(ty, test, x, y),
            _ if self.lowers && self.env.addressing.cheap_selects => {
                self.split_select(ty, test, a, b)
            }
            [_, Some(0)] | [Some(0), _] if self.lowers => {
                let keeps_first = numbers[1] == Some(0);
                let test = self.either(test, [keeps_first, !keeps_first]);
                let ones = self.cast(Op::SExt, ty, test);
                Some(self.binary(Op::And, if keeps_first { a } else { b }, ones))
            }
            _ => None,
        }
    }

    /// Two selects are shorter than making truth values of two comparisons.
    fn split_select(&mut self, ty: Type, test: Value, a: Value, b: Value) -> Option<Value> {
        let logic = self.graph.inst(test);
        let is_test = |it: Value| self.graph.op(it) == Op::ICmp && self.is_own(it);
        if !matches!(logic.op, Op::And | Op::Or) || !self.is_own(test) || !logic.args().all(is_test)
        {
            return None;
        }
        let inner = self.make(Inst::new(Op::Select, ty, [logic.words[1], a.0, b.0]));
        let [a, b] = if logic.op == Op::And { [inner, b] } else { [a, inner] };
        Some(self.make(Inst::new(Op::Select, ty, [logic.words[0], a.0, b.0])))
    }

    /// Arithmetic on the condition, if the numbers differ by one, or are zero and a power of two.
    fn select_numbers(&mut self, ty: Type, test: Value, x: i64, y: i64) -> Option<Value> {
        let is_step = |from: i64, to: i64| {
            let step = to.wrapping_sub(from) as u64 & mask(ty);
            (step == 1 || (from == 0 && step.is_power_of_two())).then(|| step.ilog2())
        };
        let (test, base, shift) = match (is_step(y, x), is_step(x, y)) {
            _ if (x, y) == (-1, 0) => return Some(self.cast(Op::SExt, ty, test)),
            (Some(shift), _) => (test, y, shift),
            (_, Some(shift)) if self.is_single(test) => (self.with(Op::Xor, test, 1), x, shift),
            _ => return None,
        };
        let bit = self.cast(Op::ZExt, ty, test);
        let step = self.with(Op::Shl, bit, shift.into());
        Some(self.with(Op::Add, step, base))
    }
}
