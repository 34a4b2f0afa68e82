//! The frame in linear memory, and the operations that need it or another part of the runtime.
//!
//! From its address upwards, a frame holds the unnamed arguments of calls, the slots in the order of
//! their first use, and the stack protector's guard. Dynamic allocations lie below it.

use bisel_emit::{Operand, SymbolRef};
use bisel_ir::{Inst, IntPredicate, Op, Slot, Type, Value};
use bisel_target::{Address, Frame, Refusal, exposed_slots};

use super::Lowering;
use crate::abi::ValType;
use crate::body::Exit;
use crate::description::member::{GLOBAL_STACK_POINTER, GLOBAL_TLS_BASE};
use crate::description::{do_zero_extend, feature};
use crate::forms::*;

const ALIGN: u64 = 1 << Frame::ALIGN_LOG2;
/// Offsets within it fit an `i32`, with room for those that rules add.
const MAX_SIZE: u64 = 1 << 30;
const STACK_POINTER: &[Operand] = &[Operand::Int(GLOBAL_STACK_POINTER)];

impl Lowering<'_> {
    #[inline]
    pub(super) fn frame_pointer(&mut self) -> Value {
        self.body.frame.exists = true;
        self.body.frame_pointer()
    }

    #[inline]
    fn allocate(&mut self, size: u64, align_log2: u8) -> u64 {
        let offset = self.body.frame.size.next_multiple_of(1 << align_log2);
        // A frame that is too large is refused in the end.
        self.body.frame.size = offset.saturating_add(size).min(MAX_SIZE + ALIGN);
        offset
    }

    #[inline]
    pub(super) fn slot_offset(&mut self, slot: u32) -> u64 {
        if self.buffers.slots[slot as usize] == u64::MAX {
            let data = self.subject.function.slot(Slot(slot));
            self.buffers.slots[slot as usize] = self.allocate(data.size, data.align_log2);
        }
        self.buffers.slots[slot as usize]
    }

    /// How far above the frame's address an access is, if its base is a slot's address.
    #[inline]
    pub(super) fn frame_offset(&mut self, base: Value, offset: i32) -> Option<i32> {
        let def = base.is_constant().then(|| self.subject.function.def(base))?;
        let slot = (def.op == Op::SlotAddr).then(|| self.slot_offset(def.words[0]))?;
        i32::try_from(slot as i64 + def.bits() + i64::from(offset)).ok().filter(|&sum| sum >= 0)
    }

    pub(super) fn in_frame(&mut self, offset: i64) -> Value {
        let frame = self.frame_pointer();
        if offset == 0 { frame } else { self.with_number(I32_ADD, frame, offset) }
    }

    fn with_number(&mut self, form: u16, value: Value, number: i64) -> Value {
        let number = self.number(number);
        self.emit(form, &[value, number], &[])
    }

    /// This and `store` are for what is aligned to its size.
    fn load(&mut self, ty: ValType, base: Value, offset: u64) -> Value {
        let (base, mem) =
            self.place(Address::value(base).plus(offset as i32), ty.ir().bytes().ilog2() as u8);
        self.append(LOADS[ty.index()], Effect::Reads, &[base], &[mem], Some(ty))
    }

    fn store(&mut self, value: Value, base: Value, offset: u64) {
        let ty = self.body.values[value.index()].ty;
        let (base, mem) =
            self.place(Address::value(base).plus(offset as i32), ty.ir().bytes().ilog2() as u8);
        self.emit(STORES[ty.index()], &[base, value], &[mem]);
    }

    pub(super) fn store_in_frame(&mut self, value: Value, offset: u64) {
        let frame = self.frame_pointer();
        self.store(value, frame, offset.min(MAX_SIZE));
    }

    pub(super) fn finish_frame(&mut self) -> Result<(), Refusal> {
        let frame = &mut self.body.frame;
        frame.size = frame.size.next_multiple_of(ALIGN);
        if frame.size > MAX_SIZE {
            return Err(Refusal::new(format!("the frame is larger than {MAX_SIZE} bytes")));
        }
        Ok(())
    }

    /// The slots that could overflow lie next to the guard.
    pub(super) fn start_protector(&mut self) {
        let function = self.subject.function;
        let level = self.subject.module.function_info(function.symbol).stack_protector;
        let Some(exposed) = exposed_slots(function, level) else { return };
        for is_exposed in [false, true] {
            (0..)
                .zip(&exposed)
                .filter(|it| *it.1 == is_exposed)
                .for_each(|(slot, _)| _ = self.slot_offset(slot));
        }
        let (offset, guard) = (self.allocate(4, 2), self.load_guard());
        self.store_in_frame(guard, offset);
        self.guard = Some(offset);
    }

    fn load_guard(&mut self) -> Value {
        let symbol = SymbolRef::from(self.code.import("__stack_chk_guard"));
        let address = self.symbol_address(symbol);
        self.load(ValType::I32, address, 0)
    }

    fn symbol_address(&mut self, symbol: SymbolRef) -> Value {
        self.emit(I32_ADDRESS, &[], &[Operand::Symbol(symbol)])
    }

    pub(super) fn check_protector(&mut self) {
        let Some(offset) = self.guard else { return };
        let (frame, intact) = (self.frame_pointer(), self.new_label());
        let both = [self.load(ValType::I32, frame, offset), self.load_guard()];
        let is_intact = self.emit(I32_COMPARE, &both, &[Operand::Int(IntPredicate::Eq as i64)]);
        self.branch_or_continue(is_intact, intact);
        self.call_runtime("__stack_chk_fail");
        self.end_node(Exit::Trap, Value::NONE, []);
        self.bind_label(intact);
    }

    /// From here on the stack pointer may be anywhere, so the exits restore it from the frame's address.
    fn expose_stack_pointer(&mut self) {
        (self.body.frame.exists, self.body.frame.moves_pointer) = (true, true);
    }

    /// Gives the result, or [`Value::NONE`].
    pub(super) fn without_rule(&mut self, inst: &Inst) -> Result<Value, String> {
        Ok(match inst.op {
            Op::Freeze => self.mapped(inst.arg(0)),
            Op::Alloca => {
                self.expose_stack_pointer();
                let operands =
                    [self.emit(GLOBAL_GET, &[], STACK_POINTER), self.operand(inst.arg(0))];
                let align = ALIGN.max(1 << inst.immediate().min(31));
                let lowered = self.emit(I32_SUB, &operands, &[]);
                let aligned = self.with_number(I32_AND, lowered, -(align as i64));
                self.emit(GLOBAL_SET, &[aligned], STACK_POINTER);
                aligned
            }
            Op::StackSave => {
                self.expose_stack_pointer();
                self.emit(GLOBAL_GET, &[], STACK_POINTER)
            }
            Op::StackRestore => {
                self.expose_stack_pointer();
                let saved = self.operand(inst.arg(0));
                self.emit(GLOBAL_SET, &[saved], STACK_POINTER)
            }
            // Frames are not linked, so no caller's can be found.
            Op::FrameAddress if inst.immediate() > 0 => self.number(0),
            Op::FrameAddress => self.frame_pointer(),
            Op::TlsAddress if self.subject.features.has(feature::ATOMICS) => {
                let base = self.emit(GLOBAL_GET, &[], &[Operand::Int(GLOBAL_TLS_BASE)]);
                let offset = self.emit(I32_TLS, &[], &[Operand::Symbol(inst.symbol().into())]);
                self.emit(I32_ADD, &[base, offset], &[])
            }
            Op::TlsAddress => {
                self.buffers.assumes_one_thread = true;
                self.symbol_address(inst.symbol().into())
            }
            Op::VaStart => {
                let unnamed = self.own_unnamed().ok_or("`va_start` needs a variadic function")?;
                self.store(unnamed, self.mapped(inst.arg(0)), 0);
                Value::NONE
            }
            Op::VaArg => self.next_argument(inst.ty(), self.mapped(inst.arg(0))),
            Op::LandingPad => {
                // No edge leads here.
                let zero = self.number(0);
                self.buffers.map[self.origin.index() + 1..][..2].fill(zero);
                Value::NONE
            }
            // No register is hidden from a collector, which cannot see locals in any case.
            Op::SaveRegisters => Value::NONE,
            op => {
                return Err(format!(
                    "the operation `{}` is not supported on WebAssembly",
                    op.name()
                ));
            }
        })
    }

    fn next_argument(&mut self, ty: Type, list: Value) -> Value {
        let (passed, mut address) = (ValType::of(ty), self.load(ValType::I32, list, 0));
        let size = i64::from(passed.ir().bytes());
        if size > 4 {
            let beyond = self.with_number(I32_ADD, address, size - 1);
            address = self.with_number(I32_AND, beyond, -size);
        }
        let next = self.with_number(I32_ADD, address, size);
        self.store(next, list, 0);
        let value = self.load(passed, address, 0);
        if ty == Type::I1 { do_zero_extend(self, value, 1) } else { value }
    }
}
