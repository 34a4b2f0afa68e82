//! The constrained intrinsics, for code that changes the rounding mode or reads the exception flags.
//!
//! Nothing folds or reorders the floating-point operations of a function that is marked as strict. So
//! the plain ones serve, once a volatile store keeps each from being dropped or merged into a later one.

use bisel_ir::{FloatPredicate, MemFlags, Op, Type};

use super::{Call, Lower, Val};
use crate::error::{Res, excerpt, fail, unsupported};
use crate::intrinsics::Intrinsic;
use crate::opcodes::{Cast, FLOAT_PREDICATES};
use crate::types::TypeId;

impl Lower<'_> {
    pub(super) fn strict(&mut self, name: &[u8], call: &Call, result: TypeId) -> Res<Val> {
        self.builder.make_floats_strict();
        let plain = &name[b"llvm.experimental.constrained.".len()..];
        let stem = plain.split(|&byte| byte == b'.').next().unwrap_or(plain);
        let count = call.args.iter().take_while(|arg| arg.ty != TypeId::METADATA).count();
        let op = str::from_utf8(stem).ok().and_then(Op::from_name);
        let value = match (stem, call.args.split_at(count)) {
            (b"fcmp" | b"fcmps", (&[a, b], &[predicate, ..])) => {
                self.strict_compare(a, b, predicate, stem == b"fcmps")?
            }
            (_, (&[a, b], _))
                if let Some(op @ (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem)) = op =>
            {
                self.binary(op, a, b)?
            }
            (_, (&[a], _)) if let Some(cast) = Cast::from_name(stem) => {
                self.cast(cast, a, result)?
            }
            (_, (args, _)) => {
                let params: Vec<_> = args.iter().map(|arg| arg.ty).collect();
                let ty = self.scratch.types.function(result, &params, false)?;
                match Intrinsic::resolve(&[b"llvm.", stem].concat(), ty, self.types()) {
                    Some(kind @ (Intrinsic::Plain(_) | Intrinsic::RoundToInt(_))) => {
                        self.intrinsic(kind, name, &Call { ty, args, ..*call }, result)?
                    }
                    _ => return unsupported(format_args!("the intrinsic `{}`", excerpt(name))),
                }
            }
        };
        self.expect(value, result)?;
        self.pin(value);
        Ok(value)
    }

    fn pin(&mut self, value: Val) {
        let ty = self.ir(value.ty);
        if ty != Type::VOID {
            let slot = self.builder.stack_slot(ty.bytes().into(), 0);
            self.builder.store(ty, value.value, slot, MemFlags::aligned(0).volatile(true));
        }
    }

    /// Targets differ in which comparisons signal for a quiet NaN, so none is given a NaN but the
    /// test for one, which is quiet everywhere. Dividing zero by zero then signals, if it must.
    fn strict_compare(&mut self, a: Val, b: Val, predicate: Val, signals: bool) -> Res<Val> {
        let text = self.text_of(predicate);
        let Some(code) = FLOAT_PREDICATES.iter().position(|&name| name == text) else {
            fail!("`{}` is no predicate of a constrained comparison", excerpt(text));
        };
        let (unordered, ty) = (self.fcmp(FloatPredicate::Uno, a, b)?, self.ir(a.ty));
        let zero = Val { value: self.builder.zero(ty), ..a };
        let (a, b) = (self.select(unordered, zero, a)?, self.select(unordered, zero, b)?);
        if signals {
            let one = Val { value: self.float_constant(ty, 0)?, ..a };
            let operand = self.select(unordered, zero, one)?;
            let quotient = self.binary(Op::FDiv, operand, operand)?;
            self.pin(quotient);
        }
        let ordered = self.fcmp(FloatPredicate::ALL[code], a, b)?;
        let if_unordered = self.fcmp(FloatPredicate::ALL[code / 8 * 15], a, b)?;
        self.select(unordered, if_unordered, ordered)
    }
}
