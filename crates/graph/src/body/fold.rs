//! Computes what is constant, and keeps arithmetic on counters affine. No rule changes a result.

use bisel_ir::{IntPredicate, Op, Type};

use super::{Body, Id, Node};
use crate::Affine;

/// Beyond this, a step could overflow when it meets an extent.
const MAX_STEP: u64 = 1 << 40;

fn signed(bits: u64, ty: Type) -> i64 {
    (bits as i64) << (64 - ty.bits()) >> (64 - ty.bits())
}

impl Body {
    /// The bits of an operation on integers, given those of its operands. The upper ones may be set.
    pub fn evaluate(&self, node: &Node, operand: impl Fn(Id) -> Option<u64>) -> Option<u64> {
        let Node::Apply(op, args, predicate) = node else { return None };
        let (ty, a, b) = (self.ty(args[0]), operand(args[0])?, operand(args[args.len() - 1])?);
        let (x, y) = (signed(a, ty), signed(b, ty));
        Some(match op {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl => a << (b % 64),
            Op::LShr => a >> (b % 64),
            Op::SDiv => x.checked_div(y)? as u64,
            Op::SRem => x.checked_rem(y)? as u64,
            Op::SMin => x.min(y) as u64,
            Op::SMax => x.max(y) as u64,
            Op::SExt => x as u64,
            Op::ZExt | Op::Trunc | Op::Bitcast => a,
            Op::ICmp => {
                let plain = IntPredicate::ALL[usize::from(predicate & !1)];
                let order = if plain.is_signed() { x.cmp(&y) } else { a.cmp(&b) };
                let holds = match plain.unsigned() {
                    IntPredicate::Eq => order.is_eq(),
                    IntPredicate::Ult => order.is_lt(),
                    _ => order.is_gt(),
                };
                u64::from(holds) ^ u64::from(predicate & 1)
            }
            _ => return None,
        })
    }

    pub(super) fn fold(&mut self, node: &Node, ty: Type) -> Option<Id> {
        if let Some(bits) = self.evaluate(node, |id| self.as_const(id)) {
            return Some(self.bits(ty, bits));
        }
        match *node {
            Node::Index(ref affine) if affine.dims() == 0 => Some(self.int(ty, affine.constant)),
            Node::Widen(half, bits) => {
                let number = crate::constants::widen(half, self.as_const(bits)?);
                Some(self.bits(ty, number.into()))
            }
            Node::Apply(op, ref args, _) => self.fold_operation(op, args, ty),
            _ => None,
        }
    }

    fn fold_operation(&mut self, op: Op, args: &[Id], ty: Type) -> Option<Id> {
        let (a, last) = (args[0], args[args.len() - 1]);
        match (op, self.as_const(last)) {
            (Op::Select, _) if args[1] == last => Some(last),
            (Op::Select, _) => Some(if self.as_const(a)? == 0 { last } else { args[1] }),
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl, Some(0)) | (Op::Mul, Some(1)) => {
                Some(a)
            }
            (Op::Trunc | Op::Bitcast, _) => {
                let undone: &[Op] = if op == Op::Trunc { &[Op::ZExt, Op::SExt] } else { &[op] };
                let inner = undone.iter().find_map(|&it| self.args_of(it, a))?[0];
                (self.ty(inner) == ty).then_some(inner)
            }
            (Op::Add | Op::Sub | Op::Mul, _) => {
                let (a, b) = (self.as_affine(a)?, self.as_affine(last)?);
                let result = match op {
                    Op::Add => a.plus(&b, 1),
                    Op::Sub => a.plus(&b, -1),
                    _ if b.dims() == 0 => Affine::default().plus(&a, b.constant),
                    _ if a.dims() == 0 => Affine::default().plus(&b, a.constant),
                    _ => return None,
                };
                let is_small = result.terms().all(|term| term.1.unsigned_abs() <= MAX_STEP);
                is_small.then(|| self.index(result))
            }
            _ => None,
        }
    }
}
