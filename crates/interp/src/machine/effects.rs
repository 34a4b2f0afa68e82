//! The instructions that touch memory, the stack or the processor. There is one thread, so an atomic
//! access is a plain one.

use bisel_ir::{Domain, Inst, IntPredicate, Op, Shape, Value};

use super::{Frame, Machine};
use crate::memory::{Kind, POISON};
use crate::{Bits, Outcome, abort, float, integer, undefined, unsupported};

impl Machine<'_> {
    fn address(&mut self, value: Value, align: u64) -> Outcome<u64> {
        match self.number(value, "an address")? {
            address if address.is_multiple_of(align) => Ok(address),
            _ => undefined(format_args!("an address is not aligned to {align} bytes")),
        }
    }

    pub(super) fn effect(&mut self, inst: &Inst) -> Outcome<Bits> {
        let (ty, [a, b, c]) = (inst.ty(), [0, 1, 2].map(|index| inst.arg(index)));
        let align = || 1 << inst.mem_flags().align_log2();
        let (top, word) = (self.memory.stack_top(), self.memory.word_size());
        let stack_pointer = top - 16 * self.stack.len() as u64;
        match inst.op {
            Op::Load | Op::AtomicLoad => {
                let address = self.address(a, align())?;
                return self.memory.load(address, ty.bits());
            }
            Op::Store | Op::AtomicStore => {
                let (value, address) = (self.value(a)?, self.address(b, align())?);
                self.memory.store(address, ty.bits(), &value)?;
            }
            Op::CompareSwap => {
                let address = self.address(a, ty.bytes().into())?;
                let (old, expected, new) =
                    (self.memory.load(address, ty.bits())?, self.value(b)?, self.value(c)?);
                match integer::apply(
                    Op::ICmp,
                    ty.bits(),
                    IntPredicate::Eq as u32,
                    &[old.clone(), expected],
                )?
                .known()
                {
                    Some(0) => {}
                    Some(_) => self.memory.store(address, ty.bits(), &new)?,
                    None => return undefined("what `cmpxchg` compares is poison"),
                }
                return Ok(old);
            }
            op if op.shape() == Shape::Update => {
                let (operand, address) = (self.value(a)?, self.address(b, align())?);
                let old = self.memory.load(address, ty.bits())?;
                let new = self.updated(inst, old.clone(), operand)?;
                self.memory.store(address, ty.bits(), &new)?;
                return Ok(old);
            }
            Op::MemCopy | Op::MemMove | Op::MemSet => self.bulk(inst)?,
            Op::Alloca => {
                let size = self.number(a, "the size of an allocation")?;
                let address =
                    self.memory.allocate(Kind::Stack, size, 1 << inst.immediate(), POISON)?;
                self.stack.push(address);
                return Ok(Bits::word(address));
            }
            Op::StackSave => return Ok(Bits::word(stack_pointer)),
            Op::StackRestore => {
                let length = (top.wrapping_sub(self.number(a, "a saved stack")?) / 16) as usize;
                let Frame { first_slot, function, .. } = *self.frame();
                if !(first_slot + function.slots().len()..=self.stack.len()).contains(&length) {
                    return undefined(
                        "the stack is restored to a place that this function did not save",
                    );
                }
                self.shrink_stack(length)?;
            }
            Op::FrameAddress | Op::ReturnAddress => {
                let depth = self.frames.len().saturating_sub(inst.immediate() as usize);
                let caller = self
                    .frames
                    .get(depth.wrapping_sub(2))
                    .map(|it| self.addresses[it.function.symbol.index()] + u64::from(it.at.0));
                let frame = top - 16 * depth as u64;
                return Ok(Bits::word(if inst.op == Op::FrameAddress {
                    frame
                } else {
                    caller.unwrap_or(1)
                }));
            }
            Op::TlsAddress => return Ok(Bits::word(self.addresses[inst.symbol().index()])),

            Op::CycleCounter | Op::ThreadPointer if self.choices == crate::Choices::Mark => {
                return Ok(Bits::poison(ty.bits()));
            }
            Op::ThreadPointer => return Ok(Bits::word(top)),
            Op::CycleCounter => return Ok(Bits::int(ty.bits(), !self.steps as i64)),
            Op::RoundingMode => return Ok(Bits::word(1)),
            Op::Fence | Op::Prefetch | Op::SaveRegisters => {}
            Op::VaStart => {
                let list = self.address(a, word)?;
                self.start_arguments(list)?;
            }
            Op::VaArg => {
                let list = self.address(a, word)?;
                return self.next_argument(list, ty);
            }
            Op::VaCopy => {
                let (to, from) = (self.address(a, word)?, self.address(b, word)?);
                self.memory.copy(to, from, self.convention.list_words() * word)?;
            }
            Op::SetJump | Op::LongJump => {
                let buffer = self.address(a, word)?;
                if inst.op == Op::LongJump {
                    return self.long_jump(buffer).map(|()| Bits::word(1));
                }
                self.set_jump(buffer)?;
            }
            Op::Trap | Op::DebugTrap => return abort("it traps"),
            op => {
                return unsupported(format_args!(
                    "`{}`, which only the legalizer makes",
                    op.name()
                ));
            }
        }
        Ok(Bits::ZERO)
    }

    fn bulk(&mut self, inst: &Inst) -> Outcome<()> {
        let (size, align) = (self.number(inst.arg(2), "a length")?, inst.ty().bytes().into());
        if size == 0 {
            return Ok(());
        }
        let to = self.address(inst.arg(0), align)?;
        if inst.op == Op::MemSet {
            let byte = self.value(inst.arg(1))?.byte(0);
            return self.memory.bytes(to, size, true).map(|bytes| bytes.fill(byte));
        }
        let from = self.address(inst.arg(1), align)?;
        if inst.op == Op::MemCopy && (1..size).contains(&to.abs_diff(from)) {
            return undefined("the ranges of a `memcpy` overlap");
        }
        self.memory.copy(to, from, size)
    }

    /// What an atomic update leaves in memory.
    fn updated(&self, inst: &Inst, old: Bits, operand: Bits) -> Outcome<Bits> {
        use IntPredicate::{Eq, Uge, Ugt};
        let (ty, width) = (inst.ty(), inst.ty().bits());
        let with =
            |op: Op, other: &Bits| integer::apply(op, width, 0, &[old.clone(), other.clone()]);
        let holds = |predicate: IntPredicate, other: &Bits| {
            integer::apply(Op::ICmp, width, predicate as u32, &[old.clone(), other.clone()])
                .map(|it| it == Bits::word(1))
        };
        let [zero, one, ones] = [0, 1, -1].map(|number| Bits::int(width, number));
        let op = match inst.op {
            Op::AtomicSwap => return Ok(operand),
            Op::AtomicNand => {
                return integer::apply(Op::Xor, width, 0, &[with(Op::And, &operand)?, ones]);
            }
            Op::AtomicUIncWrap | Op::AtomicUDecWrap | Op::AtomicUSubCond
                if old.has_poison() || operand.has_poison() =>
            {
                return Ok(Bits::poison(width));
            }
            Op::AtomicUIncWrap => {
                return if holds(Uge, &operand)? { Ok(zero) } else { with(Op::Add, &one) };
            }
            Op::AtomicUDecWrap if holds(Eq, &zero)? || holds(Ugt, &operand)? => return Ok(operand),
            Op::AtomicUDecWrap => return with(Op::Sub, &one),
            Op::AtomicUSubCond => {
                return with(Op::Sub, if holds(Uge, &operand)? { &operand } else { &zero });
            }
            Op::AtomicFMin => Op::MinNum,
            Op::AtomicFMax => Op::MaxNum,
            Op::AtomicFMinimum => Op::Minimum,
            Op::AtomicFMaximum => Op::Maximum,
            op => Op::from_name(&op.name()["atomic_".len()..])
                .expect("it is named after its operation"),
        };
        if op.domain() == Domain::Float {
            Ok(float::apply(op, ty, 0, &[old.clone(), operand], self.choices))
        } else {
            with(op, &operand)
        }
    }
}
