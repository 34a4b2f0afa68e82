//! Does an integer operation at a wider type, extending just the operands whose upper bits matter.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Rewriter;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Upper {
    Any,
    Zero,
    Sign,
}

impl Rewriter<'_> {
    /// `wide` and `wide_source` are at least as wide as the instruction's own types.
    pub(super) fn promote(&mut self, inst: Inst, wide: Type, wide_source: Type) -> Option<Value> {
        use Upper::*;
        let (op, ty, source) = (inst.op, inst.ty(), inst.source_type());
        let (a, b) = (inst.arg(0), inst.arg(1));
        let spare = wide.bits() - ty.bits();
        let mut binary = |left, right| {
            let (a, b) = (self.widen(wide, ty, a, left), self.widen(wide, ty, b, right));
            self.op(Inst::new(op, wide, [a.0, b.0, inst.words[2]]))
        };
        let result = match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => binary(Any, Any),
            Op::Shl => binary(Any, Zero),
            Op::AShr => binary(Sign, Zero),
            Op::LShr | Op::UDiv | Op::URem | Op::UMin | Op::UMax => binary(Zero, Zero),
            Op::SDiv | Op::SRem | Op::SMin | Op::SMax => binary(Sign, Sign),
            Op::ICmp if IntPredicate::ALL[inst.immediate() as usize].is_signed() => {
                return Some(binary(Sign, Sign));
            }
            Op::ICmp => return Some(binary(Zero, Zero)),
            Op::Select if ty.is_int() => {
                let (b, c) = (self.widen(wide, ty, b, Any), self.widen(wide, ty, inst.arg(2), Any));
                self.select(wide, a, b, c)
            }
            Op::Freeze | Op::Abs | Op::Ctpop | Op::Ctlz | Op::Cttz | Op::Bswap | Op::BitReverse => {
                let upper = match op {
                    Op::Abs => Sign,
                    Op::Ctpop | Op::Ctlz => Zero,
                    _ => Any,
                };
                let mut a = self.widen(wide, ty, a, upper);
                if op == Op::Cttz {
                    let stop = self.mask(wide, ty.bits()..ty.bits() + 1);
                    a = self.binary(Op::Or, wide, a, stop);
                }
                let result = self.unary(op, wide, a);
                match op {
                    Op::Ctlz => self.with(Op::Sub, wide, result, spare),
                    Op::Bswap | Op::BitReverse => self.with(Op::LShr, wide, result, spare),
                    _ => result,
                }
            }
            Op::Trunc => {
                return Some(self.convert(
                    Op::Trunc,
                    self.container(ty),
                    self.container(source),
                    a,
                ));
            }
            Op::ZExt => return Some(self.widen(self.container(ty), source, a, Zero)),
            Op::SExt => return Some(self.widen(self.container(ty), source, a, Sign)),
            Op::SiToFp | Op::UiToFp if wide_source != source => {
                let a =
                    self.widen(wide_source, source, a, if op == Op::SiToFp { Sign } else { Zero });
                return Some(self.convert(Op::SiToFp, ty, wide_source, a));
            }
            Op::FpToSi | Op::FpToUi if wide != ty => self.convert(Op::FpToSi, wide, source, a),
            Op::Load if ty.is_int() => return Some(self.load_exactly(inst)),
            Op::Store if ty.is_int() => return Some(self.store_exactly(inst)),
            _ => return None,
        };
        Some(self.convert(Op::Trunc, self.container(ty), wide, result))
    }

    fn widen(&mut self, to: Type, from: Type, mut value: Value, upper: Upper) -> Value {
        let container = self.container(from);
        let spare = container.bits() - from.bits();
        if let Some(known) = self.known(from, value).filter(|_| from.bits() < 64) {
            let above = 64 - from.bits();
            return self.int(
                to,
                if upper == Upper::Zero { known as i64 } else { (known as i64) << above >> above },
            );
        } else if spare > 0 && upper == Upper::Zero {
            let mask = self.mask(container, 0..from.bits());
            value = self.binary(Op::And, container, value, mask);
        } else if spare > 0 && upper == Upper::Sign {
            value = self.with(Op::Shl, container, value, spare);
            value = self.with(Op::AShr, container, value, spare);
        }
        self.resize(to, container, value, upper == Upper::Sign)
    }

    fn load_exactly(&mut self, load: Inst) -> Value {
        let (whole, mut result) = (self.whole_bytes(load.ty()), None);
        let mut limbs = super::values::Pieces::new();
        let unit = if whole.bits() > 64 { Type::I64 } else { whole };
        for (offset, piece) in pieces(load.ty()) {
            let mut part = self.load(piece, load.arg(0), offset, load.mem_flags());
            part = self.resize(unit, piece, part, false);
            part = self.with(Op::Shl, unit, part, offset % 8 * 8);
            let merged = result.map_or(part, |lower| self.binary(Op::Or, unit, lower, part));
            result = Some(merged).filter(|_| piece != Type::I64);
            limbs.extend((piece == Type::I64).then_some(merged));
        }
        limbs.extend(result);
        let value = if limbs.len() > 1 { self.compound(limbs) } else { limbs[0] };
        self.convert(Op::Trunc, self.container(load.ty()), whole, value)
    }

    fn store_exactly(&mut self, store: Inst) -> Value {
        let (ty, whole) = (store.ty(), self.whole_bytes(store.ty()));
        let upper = if ty.bits() % 8 == 0 { Upper::Any } else { Upper::Zero };
        let (value, mut limbs) =
            (self.widen(whole, ty, store.arg(0), upper), super::values::Pieces::new());
        self.disassemble(whole, value, &mut limbs);
        let unit = if whole.bits() > 64 { Type::I64 } else { whole };
        for (offset, piece) in pieces(ty) {
            let part = self.with(Op::LShr, unit, limbs[offset as usize / 8], offset % 8 * 8);
            let part = self.resize(piece, unit, part, false);
            self.store(piece, part, store.arg(1), offset, store.mem_flags());
        }
        Value::NONE
    }

    fn whole_bytes(&self, ty: Type) -> Type {
        if ty == Type::I1 { Type::I8 } else { self.container(ty) }
    }
}

/// The offsets and types of the accesses that cover exactly the bytes of an integer, largest first.
fn pieces(ty: Type) -> impl Iterator<Item = (u32, Type)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let size = 1 << (ty.bytes() - offset).min(8).checked_ilog2()?;
        offset += size;
        Some((offset - size, Type::int(size * 8)))
    })
}
