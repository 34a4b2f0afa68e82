//! Rules for conversions.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Folder;
use crate::numbers::{is_word, mask};

/// Whether loads and stores of the type move just its bits, between memory and one register.
pub fn is_plain(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64 | Type::F32 | Type::F64)
}

impl Folder<'_> {
    pub(super) fn convert(&mut self, op: Op, to: Type, value: Value) -> Option<Value> {
        let (from, def) = (self.graph.ty(value), self.graph.inst(value));
        match op {
            Op::Bitcast => self.bitcast(to, value, def),
            Op::FpExt | Op::FpTrunc => self.real_constant(to, self.real(value)?),
            Op::SiToFp | Op::UiToFp if is_word(from) => {
                if op == Op::UiToFp && from == Type::I64 && self.is_never_negative(value) {
                    return Some(self.cast(Op::SiToFp, to, value));
                }
                // Any larger would be rounded twice.
                let number = i32::try_from(self.graph.number(value)?).ok();
                self.real_constant(to, number.filter(|&it| op == Op::SiToFp || it >= 0)?.into())
            }
            Op::Trunc | Op::ZExt | Op::SExt if to.is_int() => self.change_width(op, to, value, def),
            _ => None,
        }
    }

    fn bitcast(&mut self, to: Type, value: Value, def: Inst) -> Option<Value> {
        let from = self.graph.ty(value);
        match def.op {
            Op::Bitcast => Some(self.cast(Op::Bitcast, to, def.arg(0))),
            _ if !is_plain(to) || !is_plain(from) => None,
            Op::Const => Some(self.graph.bytes(to, &def.bits().to_le_bytes())),
            Op::Load if self.is_single(value) && !def.has_effect() => self.load_part(value, to, 0),
            _ => None,
        }
    }

    fn change_width(&mut self, op: Op, to: Type, value: Value, def: Inst) -> Option<Value> {
        let (from, inner) = (self.graph.ty(value), def.arg(0));
        match (op, def.op) {
            (Op::Trunc, Op::Trunc | Op::ZExt | Op::SExt) => {
                // A narrower extension is no cheaper than the one that is there.
                let is_worth = self.is_single(value) || to.bits() <= def.source_type().bits();
                return is_worth.then(|| self.resize(def.op, to, inner));
            }
            (Op::SExt, Op::SExt | Op::ZExt) | (Op::ZExt, Op::ZExt) => {
                return Some(self.cast(def.op, to, inner));
            }
            _ if !is_word(to) || !is_word(from) => return None,
            (_, Op::Undef) => return Some(self.graph.int(to, 0)),
            (Op::ZExt, Op::Const) => {
                return Some(self.graph.int(to, def.bits() & mask(from) as i64));
            }
            (_, Op::Const) => return Some(self.graph.int(to, def.bits())),
            _ => {}
        }
        if op == Op::Trunc {
            return self.truncate(to, value, def);
        } else if def.op == Op::Trunc && is_word(def.source_type()) {
            let is_extended = match op {
                Op::ZExt => self.possible(inner) <= mask(from),
                _ => self.signed_width(inner) <= from.bits(),
            };
            if is_extended {
                return Some(self.resize(op, to, inner));
            } else if op == Op::ZExt && from == Type::I1 {
                let whole = self.resize(op, to, inner);
                return Some(self.with(Op::And, whole, 1));
            }
        }
        // Where words are not compared as they are, they are kept sign-extended.
        let prefers_zeros = self.env.addressing.compares_words || from != Type::I32;
        (op == Op::SExt && prefers_zeros && self.is_never_negative(value))
            .then(|| self.cast(Op::ZExt, to, value))
    }

    /// The number is the sign extension of this many of its low bits.
    fn signed_width(&self, value: Value) -> u32 {
        let (def, width) = (self.graph.raw(value), self.graph.ty(value).bits());
        match self.graph.with_number(value, Op::AShr) {
            Some((_, count)) if (0..width.into()).contains(&count) => width - count as u32,
            _ if def.op == Op::SExt => def.source_type().bits(),
            _ => 65 - self.possible(value).leading_zeros(),
        }
    }

    fn truncate(&mut self, to: Type, value: Value, def: Inst) -> Option<Value> {
        if let Some(simpler) = self.demand(value, mask(to)) {
            return Some(self.cast(Op::Trunc, to, simpler));
        } else if let Some(narrow) = self.narrow_load(value, to) {
            return Some(narrow);
        } else if to == Type::I1 && self.lowers && self.graph.op(value) == Op::LShr {
            // Targets test a bit where it is.
            let (bits, count) = self.graph.with_number(value, Op::LShr).filter(|it| it.1 < 31)?;
            let bit = self.with(Op::And, bits, 1i64.checked_shl(count.try_into().ok()?)?);
            let zero = self.like(bit, 0);
            return self.is_single(value).then(|| self.icmp(IntPredicate::Ne, bit, zero));
        }
        self.narrow_operation(to, value, def)
    }
}
