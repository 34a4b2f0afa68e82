//! Which bits of an integer may be set, which of them a user sees, and the rules for logic.

use bisel_ir::{FloatPredicate, Inst, IntPredicate, Op, Slot, Type, Value};

use super::Folder;
use crate::numbers::{is_word, mask};

/// A parameter with more arguments is not looked at.
const MAX_EDGES: usize = 8;

/// All bits up to the highest of these.
fn up_to(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// All bits from this one up.
fn from(bit: u32) -> u64 {
    u64::MAX.checked_shl(bit).unwrap_or(0)
}

impl Folder<'_> {
    /// The bits that may be set in an integer of up to 64 bits.
    #[inline]
    pub(super) fn possible(&self, value: Value) -> u64 {
        let def = self.graph.raw(value);
        let bits = match def.op {
            Op::Const => def.bits() as u64,
            Op::SlotAddr => {
                let align = self.graph.function.slot(Slot(def.words[0])).align_log2;
                from(align.into()) | def.bits() as u64
            }
            _ => self.buffers.facts.get(value.index()).map_or(u64::MAX, |facts| facts.possible),
        };
        bits & mask(def.result_type())
    }

    pub(super) fn is_never_negative(&self, value: Value) -> bool {
        self.possible(value) >> (self.graph.ty(value).bits() - 1) == 0
    }

    /// An argument that comes later is still unknown, as it must be.
    pub(super) fn learn_params(&mut self) {
        let incoming = self.flow.incoming(self.block);
        for index in 0..self.graph.block(self.block).params.len() {
            let param = self.graph.block(self.block).params[index];
            let is_intact = |&edge: &u32| self.graph.edge(edge).target == self.block;
            if is_word(self.graph.ty(param))
                && (1..=MAX_EDGES).contains(&incoming.len())
                && incoming.iter().all(|edge| is_intact(edge) && self.graph.has_edge(*edge))
            {
                let args = incoming.iter().map(|&edge| self.graph.edge_arg(edge, index));
                self.facts(param).possible = args.fold(0, |bits, arg| bits | self.possible(arg));
            }
        }
    }

    #[inline]
    pub(super) fn infer(&self, inst: &Inst) -> u64 {
        use Op::*;
        let (ty, of) = (inst.ty(), |index| self.possible(inst.arg(index)));
        if !is_word(ty) {
            return u64::MAX;
        }
        let count = || self.graph.number(inst.arg(1)).filter(|&it| (it as u64) < ty.bits().into());
        match inst.op {
            And => of(0) & of(1),
            Or | Xor => of(0) | of(1),
            Select => of(1) | of(2),
            ZExt | Trunc if is_word(inst.source_type()) => of(0),
            Shl => count().map_or(u64::MAX, |count| of(0) << count),
            LShr => count().map_or(up_to(of(0)), |count| of(0) >> count),
            Add => {
                let (a, b) = (of(0), of(1));
                a.checked_add(b).map_or(u64::MAX, up_to) & from((a | b).trailing_zeros())
            }
            Mul => {
                let (a, b) = (of(0), of(1));
                a.checked_mul(b).map_or(u64::MAX, up_to)
                    & from(a.trailing_zeros() + b.trailing_zeros())
            }
            UDiv => up_to(of(0)),
            URem | UMin => up_to(of(0).min(of(1))),
            UMax => of(0) | of(1),
            Ctlz | Cttz | Ctpop => up_to(ty.bits().into()),
            _ => u64::MAX,
        }
    }

    /// A simpler value with the same bits in `seen`.
    pub(super) fn demand(&mut self, value: Value, seen: u64) -> Option<Value> {
        let op = self.graph.op(value);
        if !matches!(op, Op::And | Op::Or | Op::Xor | Op::ZExt | Op::SExt) {
            return None;
        }
        let (def, ty) = (self.graph.inst(value), self.graph.ty(value));
        // With other users, both it and its operand would have to last. But then, those of a value
        // that is put together from parts tend to want only parts too.
        let joins = op == Op::Or && !def.arg(1).is_constant() && !self.lowers;
        if !self.is_single(value) && self.graph.block_of(value) != self.block && !joins {
            return None;
        }
        match op {
            Op::And => {
                let kept = self.graph.number(def.arg(1))? as u64;
                (seen & !kept & self.possible(def.arg(0)) == 0).then(|| def.arg(0))
            }
            Op::Or | Op::Xor => {
                (0..2).find(|&it| self.possible(def.arg(1 - it)) & seen == 0).map(|it| def.arg(it))
            }
            _ if seen & !mask(def.source_type()) != 0 => None,
            _ => match self.graph.matching(def.arg(0), Op::Trunc) {
                Some(narrowing) if narrowing.source_type() == ty => Some(narrowing.arg(0)),
                _ if op == Op::SExt && self.is_single(value) => {
                    Some(self.cast(Op::ZExt, ty, def.arg(0)))
                }
                _ => None,
            },
        }
    }

    pub(super) fn and(&mut self, a: Value, b: Value) -> Option<Value> {
        let (possible, kept) = (self.possible(a), self.possible(b));
        if possible & kept == 0 {
            return Some(self.like(a, 0));
        } else if a == b {
            return Some(a);
        }
        let number = self.graph.number(b)?;
        if possible & !kept == 0 {
            return Some(a);
        } else if let Some(simpler) = self.demand(a, kept) {
            return Some(self.binary(Op::And, simpler, b));
        } else if let Some((inner, first)) = self.graph.with_number(a, Op::And)
            && self.is_single(a)
        {
            return Some(self.with(Op::And, inner, first & number));
        } else if let Some(narrow) = self.narrow_masked(a, kept) {
            return Some(narrow);
        } else if !matches!(kept, 0xff | 0xffff | 0xffff_ffff) {
            return None;
        }
        let narrow = self.narrow_load(a, Type::int(kept.count_ones()))?;
        Some(self.cast(Op::ZExt, self.graph.ty(a), narrow))
    }

    pub(super) fn or(&mut self, a: Value, b: Value) -> Option<Value> {
        let (possible, set) = (self.possible(a), self.possible(b));
        if a == b || set == 0 {
            return Some(a);
        }
        let Some(number) = self.graph.number(b) else {
            return self
                .rotation(a, b)
                .or_else(|| self.rotation(b, a))
                .or_else(|| self.join_loads(a, b));
        };
        if possible & !set == 0 {
            return Some(b);
        } else if let Some((inner, first)) = self.graph.with_number(a, Op::Or)
            && self.is_single(a)
        {
            return Some(self.with(Op::Or, inner, first | number));
        }
        (possible & set == 0).then(|| self.binary(Op::Add, a, b))
    }

    /// `x << n | x >> (width - n)`. Where one shift is by the whole width, any result will do.
    fn rotation(&mut self, left: Value, right: Value) -> Option<Value> {
        let left = self.graph.matching(left, Op::Shl)?;
        let right = self.graph.matching(right, Op::LShr).filter(|it| it.arg(0) == left.arg(0))?;
        let (graph, width) = (&*self.graph, i64::from(left.ty().bits()));
        let is_rest = |rest: Value, count: Value| match graph.matching(rest, Op::Sub) {
            Some(sub) => graph.number(sub.arg(0)) == Some(width) && sub.arg(1) == count,
            None => {
                graph.number(count).is_some_and(|it| graph.number(rest) == width.checked_sub(it))
            }
        };
        let (op, count) = match (left.arg(1), right.arg(1)) {
            _ if width < 32 => return None,
            (count, rest) if is_rest(rest, count) => (Op::RotL, count),
            (rest, count) if is_rest(rest, count) => (Op::RotR, count),
            _ => return None,
        };
        let rotates = self.env.has(Op::RotL, left.ty());
        rotates.then(|| self.binary(op, left.arg(0), count))
    }

    pub(super) fn xor(&mut self, a: Value, b: Value) -> Option<Value> {
        if a == b {
            return Some(self.like(a, 0));
        }
        let (number, mut def) = (self.graph.number(b)?, self.graph.inst(a));
        def.words[2] = match def.op {
            _ if number == 0 => return Some(a),
            Op::Xor => {
                let both = self.graph.number(def.arg(1))? ^ number;
                return (both == 0 || self.is_single(a))
                    .then(|| self.with(Op::Xor, def.arg(0), both));
            }
            _ if !self.is_single(a) => return None,
            Op::ICmp => IntPredicate::ALL[def.immediate() as usize].negated() as u32,
            Op::FCmp if !self.graph.function.has_strict_floats => {
                FloatPredicate::True as u32 - def.immediate()
            }
            _ => return None,
        };
        Some(self.make(def))
    }
}
