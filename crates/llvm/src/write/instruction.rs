//! The instructions that are neither calls nor terminators.

use bisel_ir::{FloatPredicate, Inst, IntPredicate, Op, Ordering, Shape, Type, Value};

use super::body::Body;
use super::constants::{suffix, type_name};
use super::{commas, word};
use crate::opcodes::UPDATES;

/// A type and a value.
type Argument = (String, String);

fn immediate(ty: &str, value: impl ToString) -> Argument {
    (ty.into(), value.to_string())
}

fn ordering(ordering: Ordering) -> &'static str {
    ["monotonic", "acquire", "release", "acq_rel", "seq_cst"][ordering as usize]
}

/// The operation whose wrapping this one tells of.
fn wrapping(op: Op) -> Option<Op> {
    match op {
        Op::UAddOverflow | Op::SAddOverflow => Some(Op::Add),
        Op::USubOverflow | Op::SSubOverflow => Some(Op::Sub),
        Op::UMulOverflow | Op::SMulOverflow => Some(Op::Mul),
        _ => None,
    }
}

impl Body<'_, '_> {
    /// Gives how many it has written: what the reader makes of one instruction becomes one again.
    pub fn instruction(&mut self, at: Value) -> usize {
        let (inst, next) = (self.function.def(at), self.function.def(at.plus(1)));
        let is_pair = wrapping(next.op) == Some(inst.op) && next.words[..2] == inst.words[..2];
        if is_pair && !self.is_pointer(at) {
            self.overflow(next, Some(at), at.plus(1));
            return 2;
        } else if inst.op.shape() == Shape::Overflow {
            self.overflow(inst, None, at);
        } else if inst.op == Op::CompareSwap {
            let [address, old, new] =
                [0, 1, 2].map(|index| self.typed(inst.arg(index), index == 0));
            let pair = self.temporary(&format!("cmpxchg {address}, {old}, {new} seq_cst seq_cst"));
            let part = |index| format!("extractvalue {{ {}, i1 }} {pair}, {index}", inst.ty());
            self.define_if_used(at, &part(0));
            if next.op == Op::ICmp && next.words == [at.0, inst.words[1], IntPredicate::Eq as u32] {
                self.define_if_used(at.plus(1), &part(1));
                return 2;
            }
        } else {
            let text = self.text_of(at, inst);
            if inst.result_type() == Type::VOID { self.line(&text) } else { self.define(at, &text) }
        }
        1
    }

    fn argument(&mut self, value: Value, as_pointer: bool) -> Argument {
        (type_name(self.function.type_of(value), as_pointer), self.operand(value, as_pointer))
    }

    fn arguments(&mut self, inst: &Inst) -> Vec<Argument> {
        inst.args().map(|arg| self.argument(arg, false)).collect()
    }

    fn overflow(&mut self, test: &Inst, result: Option<Value>, wrapped: Value) {
        let pair = format!(
            "{{ {}, {} }}",
            type_name(test.ty(), false),
            type_name(test.result_type(), false)
        );
        let name = format!("{}.{}", test.op.name().replace("_", ".with."), suffix(test.ty()));
        let args = self.arguments(test);
        let call = self.intrinsic(&name, &pair, &args);
        let whole = self.temporary(&call);
        for (index, value) in [result, Some(wrapped)].into_iter().enumerate() {
            value.into_iter().for_each(|it| {
                self.define_if_used(it, &format!("extractvalue {pair} {whole}, {index}"))
            });
        }
    }

    fn text_of(&mut self, at: Value, inst: &Inst) -> String {
        use Op::*;
        let (name, is_pointer, own) = (inst.op.name(), self.is_pointer(at), self.own_type(at));
        let [a, b, c] = [0, 1, 2].map(|index| inst.arg(index));
        match inst.op {
            Add if is_pointer => {
                let promise = if inst.words[2] == Inst::NO_WRAP { " nuw" } else { "" };
                format!(
                    "getelementptr{promise} i8, {}, {}",
                    self.typed(a, true),
                    self.typed(b, false)
                )
            }
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr
            | FAdd | FSub | FMul | FDiv | FRem => {
                format!("{name} {}, {}", self.typed(a, false), self.operand(b, false))
            }
            FNeg | Freeze => format!("{name} {}", self.typed(a, is_pointer)),
            UMulHigh | SMulHigh => self.high_product(inst),
            ICmp => {
                let (predicate, pointers) =
                    (word(IntPredicate::ALL[c.index()]), self.is_pointer(a));
                format!(
                    "icmp {predicate} {}, {}",
                    self.typed(a, pointers),
                    self.operand(b, pointers)
                )
            }
            FCmp => format!(
                "fcmp {} {}, {}",
                word(FloatPredicate::ALL[c.index()]),
                self.typed(a, false),
                self.operand(b, false)
            ),
            Select => format!(
                "select {}, {}, {}",
                self.typed(a, false),
                self.typed(b, is_pointer),
                self.typed(c, is_pointer)
            ),
            Trunc | ZExt | SExt | FpTrunc | FpExt | FpToSi | FpToUi | SiToFp | UiToFp | Bitcast => {
                format!("{name} {} to {own}", self.typed(a, false))
            }
            ExtractLane | InsertLane | Shuffle => {
                let name = if inst.op == Shuffle {
                    "shufflevector".into()
                } else {
                    name.replace("_lane", "element")
                };
                let args = commas(
                    self.arguments(inst).into_iter().map(|(ty, value)| format!("{ty} {value}")),
                );
                // Only the mask can have lanes of -1 that mean any value.
                match args
                    .rsplit_once("> <")
                    .filter(|(_, mask)| inst.op == Shuffle && !mask.contains(" x "))
                {
                    Some((inputs, mask)) => {
                        format!("{name} {inputs}> <{}", mask.replace("-1", "poison"))
                    }
                    None => format!("{name} {args}"),
                }
            }
            Fence => match Ordering::ALL[a.index()] {
                Ordering::Relaxed => "fence syncscope(\"singlethread\") seq_cst".into(),
                order => format!("fence {}", ordering(order)),
            },
            Alloca => {
                format!("alloca i8, {}, align {}", self.typed(a, false), 1u64 << inst.immediate())
            }
            VaArg => format!("va_arg {}, {own}", self.typed(a, true)),
            SetJump => self.special_call(inst, &own),
            _ => match inst.op.shape() {
                Shape::Load | Shape::Store | Shape::Update => self.access(inst, &own),
                Shape::Nullary | Shape::Effect | Shape::Bulk => self.special_call(inst, &own),
                _ => self.computing_call(inst, &own),
            },
        }
    }

    fn high_product(&mut self, inst: &Inst) -> String {
        let (ty, bits) = (inst.ty(), inst.ty().element().bits());
        let (own, mut wide) = (type_name(ty, false), format!("i{}", 2 * bits));
        let mut count = bits.to_string();
        if ty.is_vector() {
            (count, wide) =
                (format!("splat ({wide} {count})"), format!("<{} x {wide}>", ty.lanes()));
        }
        let extend = if inst.op == Op::SMulHigh { "sext" } else { "zext" };
        let [a, b] = [0, 1].map(|index| {
            let narrow = self.typed(inst.arg(index), false);
            self.temporary(&format!("{extend} {narrow} to {wide}"))
        });
        let product = self.temporary(&format!("mul {wide} {a}, {b}"));
        format!(
            "trunc {wide} {} to {own}",
            self.temporary(&format!("lshr {wide} {product}, {count}"))
        )
    }

    fn access(&mut self, inst: &Inst, own: &str) -> String {
        let flags = inst.mem_flags();
        let is_plain = matches!(inst.op, Op::Load | Op::Store);
        let (atomic, order) = if is_plain {
            ("", String::new())
        } else {
            (" atomic", format!(" {}", ordering(flags.ordering())))
        };
        let volatile = if flags.is_volatile() { " volatile" } else { "" };
        let (address, value) = (self.typed(inst.arg(inst.op.arity() - 1), true), inst.arg(0));
        let start = match inst.op.shape() {
            Shape::Load => format!("load{atomic}{volatile} {own}, {address}"),
            Shape::Store => format!(
                "store{atomic}{volatile} {}, {address}",
                self.typed(value, self.is_pointer(value))
            ),
            _ => {
                let name = UPDATES.iter().find(|it| it.1 == inst.op).map_or("", |it| it.0);
                format!("atomicrmw{volatile} {name} {address}, {}", self.typed(value, false))
            }
        };
        format!("{start}{order}, align {}", 1u64 << flags.align_log2())
    }

    fn computing_call(&mut self, inst: &Inst, own: &str) -> String {
        let (mut name, mut args) = (inst.op.name().replace('_', "."), self.arguments(inst));
        let mut overloads = vec![inst.ty()];
        match inst.op {
            Op::RotL | Op::RotR => {
                name = name.replace("rot", "fsh");
                args.insert(0, args[0].clone());
            }
            Op::Abs | Op::Ctlz | Op::Cttz => args.push(immediate("i1", false)),
            Op::FTrunc => name = "trunc".into(),
            Op::Powi | Op::Ldexp => overloads.push(self.function.type_of(inst.arg(1))),
            Op::FpToSiSat | Op::FpToUiSat => overloads.push(inst.source_type()),
            Op::IsClass => {
                name = "is.fpclass".into();
                args.push(immediate("i32", inst.immediate()));
            }
            _ if inst.op.shape() == Shape::Reduce => name = format!("vector.{name}"),
            _ => {}
        }
        let name = overloads.into_iter().fold(name, |name, ty| format!("{name}.{}", suffix(ty)));
        self.intrinsic(&name, own, &args)
    }

    fn special_call(&mut self, inst: &Inst, own: &str) -> String {
        let addresses = inst.args().take(if inst.op == Op::MemSet { 1 } else { 2 });
        let mut args: Vec<_> = addresses.map(|address| self.argument(address, true)).collect();
        let name = match inst.op {
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                args.iter_mut()
                    .for_each(|arg| arg.1 = format!("align {} {}", inst.ty().bytes(), arg.1));
                let rest: Vec<_> =
                    inst.args().skip(args.len()).map(|it| self.argument(it, false)).collect();
                args.extend(rest.into_iter().chain([immediate("i1", false)]));
                let second = if inst.op == Op::MemSet { "" } else { ".p0" };
                &format!("{}.p0{second}.{}", inst.op.name(), self.function.pointer)
            }
            Op::Prefetch => {
                args.extend(
                    [inst.immediate() >> 2, inst.immediate() & 3, 1].map(|it| immediate("i32", it)),
                );
                "prefetch.p0"
            }
            Op::FrameAddress | Op::ReturnAddress => {
                args.push(immediate("i32", inst.immediate()));
                if inst.op == Op::FrameAddress { "frameaddress.p0" } else { "returnaddress" }
            }
            Op::TlsAddress => {
                args.push(("ptr".into(), self.writer.address(inst.symbol(), 0)));
                "threadlocal.address.p0"
            }
            Op::StackSave => "stacksave.p0",
            Op::StackRestore => "stackrestore.p0",
            Op::ThreadPointer => "thread.pointer",
            Op::CycleCounter => "readcyclecounter",
            Op::RoundingMode => "get.rounding",
            Op::SaveRegisters => "eh.unwind.init",
            Op::VaStart => "va_start.p0",
            Op::VaCopy => "va_copy.p0",
            Op::SetJump => "eh.sjlj.setjmp",
            Op::LongJump => "eh.sjlj.longjmp",
            Op::DebugTrap => "debugtrap",
            op => op.name(),
        };
        self.intrinsic(name, own, &args)
    }
}
