//! Expands the intrinsics that have an operation, or are simple enough to need none.
//!
//! The arguments have the types of a signature that [`Intrinsic::resolve`] has accepted.

use bisel_ir::{IntPredicate, MemFlags, Op, Ordering, Shape, Type, Value};

use super::{Call, Lower, Val};
use crate::error::{Res, excerpt, fail, unsupported};
use crate::intrinsics::Intrinsic;
use crate::types::TypeId;

impl Lower<'_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        name: &[u8],
        call: &Call,
        result: TypeId,
    ) -> Res<Val> {
        let (args, to, pointer) = (call.args, self.ir(result), self.builder.pointer());
        let from = args.first().map_or(Type::VOID, |arg| self.ir(arg.ty));
        let arg = |index: usize| args[index].value;
        let immediate = |lower: &Self, index: usize| match lower.as_number(arg(index)) {
            Some(number) => Ok(number),
            None => fail!("argument {} of `{}` must be a constant", index + 1, excerpt(name)),
        };
        let value = match intrinsic {
            Intrinsic::Ignore if result == TypeId::VOID => Value::NONE,
            Intrinsic::Ignore => self.builder.zero(to),
            Intrinsic::Describe(_) => Value::NONE,
            Intrinsic::Pair(kind) => return self.pair(kind, args[0], result),
            Intrinsic::Strict => return self.strict(name, call, result),
            Intrinsic::Lanewise(kind) => {
                return self
                    .lanewise(kind, args, result)?
                    .map_or_else(|| self.misused(name, call), Ok);
            }
            Intrinsic::Masked(kind) => {
                return self
                    .masked(kind, args, result)?
                    .map_or_else(|| self.misused(name, call), Ok);
            }
            Intrinsic::FixedPoint => {
                let scale = immediate(self, 2)? as u32;
                self.fixed_point(&name[b"llvm.".len()..], to, [arg(0), arg(1)], scale)?
            }
            Intrinsic::ReadRegister => {
                let op = match self.text_of(args[0]) {
                    b"sp" | b"rsp" => Op::StackSave,
                    b"fp" | b"rbp" | b"x29" => Op::FrameAddress,
                    b"tp" => Op::ThreadPointer,
                    other => {
                        return unsupported(format_args!(
                            "reading the register `{}`",
                            excerpt(other)
                        ));
                    }
                };
                let whole = self.builder.push(op, pointer, [0; 3]);
                self.builder.resize(to, pointer, whole, false)
            }
            Intrinsic::Identity => arg(0),
            Intrinsic::Expect => {
                self.note_expectation(args);
                arg(0)
            }
            Intrinsic::True => self.builder.int(to, 1),
            Intrinsic::Plain(op) if op.shape() == Shape::Scale => {
                if self.ir(args[1].ty).element() != Type::I32 {
                    return unsupported(format_args!("the intrinsic `{}`", excerpt(name)));
                }
                self.builder.binary(op, from, arg(0), arg(1))
            }
            Intrinsic::Plain(op) => match op.arity() {
                0 => self.builder.push(op, to, [0; 3]),
                1 => self.builder.unary(op, from, arg(0)),
                2 => self.builder.binary(op, from, arg(0), arg(1)),
                _ => self.builder.ternary(op, from, arg(0), arg(1), arg(2)),
            },
            Intrinsic::Overflow(plain, test) => {
                let parts = [plain, test].map(|op| self.builder.binary(op, from, arg(0), arg(1)));
                return self.build(result, |_, index, _| parts[index]);
            }
            Intrinsic::Saturate(op) => self.builder.convert(op, to, from, arg(0)),
            Intrinsic::RoundToInt(op) => {
                let rounded = self.builder.unary(op, from, arg(0));
                self.builder.convert(Op::FpToSi, to, from, rounded)
            }
            Intrinsic::Fold(op) => self.fold_lanes(op, args)?,
            Intrinsic::Bulk(op) => self.bulk(op, call)?,
            Intrinsic::Frame(op) => {
                let depth = immediate(self, 0)? as u32;
                self.budget.spend(depth.into())?;
                self.builder.push(op, to, [depth, 0, 0])
            }
            Intrinsic::Selector => self.selector(arg(0))?,
            Intrinsic::SetJump => self.builder.unary(Op::SetJump, to, arg(0)),
            Intrinsic::ThreeWay { signed } => {
                let less = if signed { IntPredicate::Slt } else { IntPredicate::Ult };
                let [above, below] = [less.swapped(), less].map(|predicate| {
                    let holds = self.builder.icmp(predicate, from, arg(0), arg(1));
                    self.builder.convert(Op::ZExt, to, from.as_bool(), holds)
                });
                self.builder.binary(Op::Sub, to, above, below)
            }
            Intrinsic::Canonicalize => {
                let one = self.splat_bits(to, float_one(to.element()))?;
                self.builder.binary(Op::FMul, to, arg(0), one)
            }
            Intrinsic::ClearCache => {
                self.call_runtime("__clear_cache", &[arg(0), arg(1)]);
                Value::NONE
            }
            Intrinsic::IsClass => {
                let classes = immediate(self, 1)? as u32 & 0x3ff;
                self.builder.push(Op::IsClass, from, [arg(0).0, classes, 0])
            }
            Intrinsic::IsConstant => {
                let op = (from != Type::VOID).then(|| self.builder.function().def(arg(0)).op);
                self.builder.int(to, matches!(op, Some(Op::Const | Op::Bytes)).into())
            }
            Intrinsic::LoadRelative => {
                let offset = self.builder.resize(pointer, self.ir(args[1].ty), arg(1), true);
                let entry = self.builder.binary(Op::Add, pointer, arg(0), offset);
                let distance = self.builder.load(Type::I32, entry, MemFlags::aligned(2));
                let distance = self.builder.resize(pointer, Type::I32, distance, true);
                self.builder.binary(Op::Add, pointer, arg(0), distance)
            }
            Intrinsic::ObjectSize => {
                let unknown = if immediate(self, 1)? == 0 { -1 } else { 0 };
                self.builder.int(to, unknown)
            }
            Intrinsic::PointerMask => {
                let mask = self.builder.resize(to, self.ir(args[1].ty), arg(1), false);
                self.builder.binary(Op::And, to, arg(0), mask)
            }
            Intrinsic::Prefetch if immediate(self, 3)? == 0 => Value::NONE,
            Intrinsic::Prefetch => {
                let hint = (immediate(self, 1)? & 1) << 2 | immediate(self, 2)? & 3;
                self.builder.push(Op::Prefetch, pointer, [arg(0).0, hint as u32, 0])
            }
            Intrinsic::VaCopy => {
                let unused = self.builder.int(pointer, 0);
                self.builder.ternary(Op::VaCopy, pointer, arg(0), arg(1), unused)
            }
            Intrinsic::VaStart => {
                if self.builder.function().signature().info.named_params.is_none() {
                    fail!("`llvm.va_start` needs a variadic function");
                }
                self.builder.unary(Op::VaStart, pointer, arg(0))
            }
            Intrinsic::Other => {
                return unsupported(format_args!("the intrinsic `{}`", excerpt(name)));
            }
            Intrinsic::WrongSignature => {
                fail!("`{}` cannot have the type `{}`", excerpt(name), self.types().show(call.ty))
            }
        };
        Ok(Val { ty: result, value })
    }

    fn misused(&self, name: &[u8], call: &Call) -> Res<Val> {
        let ty = self.types().show(call.ty);
        unsupported(format_args!("`{}` with the type `{ty}` and these arguments", excerpt(name)))
    }

    fn fold_lanes(&mut self, op: Op, args: &[Val]) -> Res<Value> {
        let vector = args[args.len() - 1];
        let ty = self.ir(vector.ty);
        self.budget.spend(4 * u64::from(ty.lanes()))?;
        let mut total = if args.len() > 1 { args[0].value } else { Value::NONE };
        for index in 0..ty.lanes() {
            let lane = self.lane(ty, vector.value, index);
            total = match total {
                Value::NONE => lane,
                _ => self.builder.binary(op, ty.element(), total, lane),
            };
        }
        Ok(total)
    }

    fn bulk(&mut self, op: Op, call: &Call) -> Res<Value> {
        let align = |position: usize| call.attributes.at(position).align.unwrap_or(0);
        let log2 = if op == Op::MemSet { align(1) } else { align(1).min(align(2)) };
        let length = self.as_size(op.name(), call.args[2])?;
        let unit = Type::int(8 << log2.min(3));
        let is_volatile =
            call.args.get(3).is_some_and(|flag| self.as_number(flag.value) != Some(0));
        // The operations have no flag for it, so fences keep an optimiser from merging or moving them.
        let fence = |this: &mut Self| {
            if is_volatile && this.scratch.reads_hints {
                this.builder.push(Op::Fence, Type::VOID, [Ordering::Relaxed as u32, 0, 0]);
            }
        };
        fence(self);
        let bulk = self.builder.ternary(op, unit, call.args[0].value, call.args[1].value, length);
        fence(self);
        Ok(bulk)
    }
}

fn float_one(ty: Type) -> u128 {
    match ty {
        Type::F16 => 0x3c00,
        Type::BF16 => 0x3f80,
        Type::F32 => 1f32.to_bits().into(),
        Type::F64 => 1f64.to_bits().into(),
        Type::F80 => 0x3fff << 64 | 1 << 63,
        _ => 0x3fff << 112,
    }
}
