//! The layout of a stack frame, and the prologue and epilogue that go with it.
//!
//! ```text
//! incoming stack arguments
//! `prefix`: argument registers that a variadic function must keep next to those
//! the return address and the caller's frame pointer          <- frame pointer
//! the stack protector's guard, if any, and the slots that could overflow into it
//! other slots and spills, then the saved registers
//! dynamic allocations
//! outgoing stack arguments                                   <- stack pointer
//! ```
//!
//! Every function has a frame pointer, and addresses its slots from it. So a slot's offset is known
//! as soon as it is allocated, long before the size of the frame is.

use bisel_emit::{Cfi, Code, Mem, Reg, RegSet};
use bisel_ir::{Function, FunctionInfo, Inst, IntPredicate, StackProtector, Type};

use crate::{Assignment, Refusal, Target, protector};

/// Leaves room in 32 bits for the offsets that rules add to a slot's.
const MAX_SIZE: u64 = 1 << 30;
const PAGE: u64 = 4096;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub prefix: u32,
    /// The callee-saved registers that the function changes.
    pub saved: RegSet,
    /// Where the copy of the stack protector's guard is, once the slots are placed.
    pub guard: Option<i32>,
    /// Whether the body moves the stack pointer.
    pub is_dynamic: bool,
    /// The bytes in use below the frame pointer.
    depth: u64,
    outgoing: u64,
    align_log2: u8,
    probes: bool,
    protector: StackProtector,
    slots: Vec<i32>,
    /// Where the saved registers start.
    save_area: i32,
}

impl Frame {
    /// The alignment of the stack and frame pointers. The legalizer provides for larger ones.
    pub const ALIGN_LOG2: u8 = 4;

    pub fn reset<T: Target>(&mut self, info: &FunctionInfo) {
        let slots = std::mem::take(&mut self.slots);
        *self = Frame {
            depth: T::RECORD_BELOW.into(),
            align_log2: Frame::ALIGN_LOG2,
            probes: info.probe_stack,
            protector: info.stack_protector,
            slots,
            ..Frame::default()
        };
    }

    /// Gives the function's slots their places: the small ones nearest, where offsets are short.
    /// With a protector the exposed ones are nearest, so that they overflow into nothing else.
    pub fn place_slots(&mut self, function: &Function) {
        self.slots.clear();
        self.slots.resize(function.slots().len(), 0);
        let exposed = protector::exposed_slots(function, self.protector);
        self.guard = exposed.as_ref().map(|_| self.allocate(8, 3));
        for near in [true, false] {
            for (index, slot) in function.slots().iter().enumerate() {
                if exposed.as_ref().map_or(slot.size <= 16, |exposed| exposed[index]) == near {
                    self.slots[index] =
                        self.allocate(slot.size.max(1), slot.align_log2.min(Frame::ALIGN_LOG2));
                }
            }
        }
    }

    /// Gives an offset from the frame pointer. If the frame grows too large, the offset is a
    /// harmless wrong one, and [`finish`](Frame::finish) refuses the function.
    #[inline]
    pub fn allocate(&mut self, size: u64, align_log2: u8) -> i32 {
        let mask = (1 << align_log2) - 1;
        self.depth = (self.depth + size.min(2 * MAX_SIZE) + mask) & !mask;
        -(self.depth.min(MAX_SIZE) as i32)
    }

    /// The offset from the frame pointer of a `slot` constant.
    #[inline]
    pub fn slot_address(&self, constant: &Inst) -> i32 {
        self.slots[constant.words[0] as usize] + constant.bits() as i32
    }

    /// The offset from the frame pointer of an incoming stack argument.
    pub fn incoming<T: Target>(&self, offset: u64) -> i32 {
        (offset.min(MAX_SIZE) + u64::from(T::RECORD_ABOVE + self.prefix)) as i32
    }

    /// Refuses stack arguments that no frame could hold.
    #[inline]
    pub fn check_arguments(assignment: &Assignment) -> Result<(), Refusal> {
        if assignment.stack_size > MAX_SIZE || 1 << assignment.stack_align_log2.min(32) > MAX_SIZE {
            return Err(Refusal::new(
                "the arguments on the stack are larger than the limit of 1 GiB",
            ));
        }
        Ok(())
    }

    /// Makes room for a call's stack arguments. Before a dynamic allocation, do so for every call.
    #[inline]
    pub fn reserve_outgoing(&mut self, assignment: &Assignment) -> Result<(), Refusal> {
        Frame::check_arguments(assignment)?;
        self.outgoing = self.outgoing.max(assignment.stack_size);
        self.align_log2 = self.align_log2.max(assignment.stack_align_log2);
        Ok(())
    }

    fn outgoing_size(&self) -> u64 {
        self.outgoing.next_multiple_of(1 << self.align_log2)
    }

    /// Takes as many bytes as `reg` says from the stack, and leaves their address in `reg`.
    pub fn allocate_dynamic<T: Target>(&self, code: &mut Code, reg: Reg, align_log2: u8) {
        let (outgoing, scratch) = (self.outgoing_size() as i64, T::SCRATCH[0]);
        T::subtract_from(code, reg, T::STACK_POINTER);
        T::add_offset(code, reg, reg, outgoing);
        T::align_down(code, reg, align_log2.max(self.align_log2));
        T::add_offset(code, scratch, reg, -outgoing);
        self.lower_stack_to_scratch::<T>(code);
    }

    fn lower_stack_to_scratch<T: Target>(&self, code: &mut Code) {
        let (sp, scratch) = (T::STACK_POINTER, T::SCRATCH[0]);
        if self.probes {
            let (again, done) = (code.new_label(), code.new_label());
            code.bind(again);
            T::add_offset(code, sp, sp, -(PAGE as i64));
            T::branch(code, IntPredicate::Ule, sp, scratch, done);
            T::store(code, Mem::at(sp, 0), scratch, Type::I64);
            T::jump(code, again);
            code.bind(done);
        }
        T::add_offset(code, sp, scratch, 0);
        if self.probes {
            T::load(code, scratch, Mem::at(sp, 0), Type::I64);
        }
    }

    /// Fixes the layout, once every slot and every saved register is known.
    pub fn finish(&mut self) -> Result<(), Refusal> {
        self.save_area = self.allocate(8 * self.saved.iter().count() as u64, 3);
        if self.depth + self.outgoing_size() > MAX_SIZE {
            return Err(Refusal::new("the stack frame is larger than the limit of 1 GiB"));
        }
        Ok(())
    }

    /// Each saved register, its place, and the type that it is saved as.
    fn saves<T: Target>(&self) -> impl Iterator<Item = (Reg, Mem, Type)> {
        self.saved.iter().zip((self.save_area..).step_by(8)).map(|(reg, offset)| {
            let ty = if reg.class() == bisel_emit::Class::INT { Type::I64 } else { Type::F64 };
            (reg, Mem::at(T::FRAME_POINTER, offset), ty)
        })
    }

    fn size<T: Target>(&self) -> u64 {
        self.depth.next_multiple_of(1 << Frame::ALIGN_LOG2) + self.outgoing_size()
            - u64::from(T::RECORD_BELOW)
    }

    /// How far the stack pointer stays below the record, if that is known.
    pub fn fixed_size<T: Target>(&self) -> Option<u64> {
        (!self.is_dynamic && self.align_log2 == Frame::ALIGN_LOG2).then(|| self.size::<T>())
    }

    pub fn prologue<T: Target>(&self, code: &mut Code) {
        let (sp, scratch) = (T::STACK_POINTER, T::SCRATCH[0]);
        T::enter(code, self);
        let size = self.size::<T>();
        if self.align_log2 > Frame::ALIGN_LOG2 || (self.probes && size >= PAGE) {
            T::add_offset(code, scratch, sp, -(size as i64));
            T::align_down(code, scratch, self.align_log2);
            self.lower_stack_to_scratch::<T>(code);
        } else {
            T::add_offset(code, sp, sp, -(size as i64));
        }
        for (reg, place, ty) in self.saves::<T>() {
            T::store(code, place, reg, ty);
            code.cfi(Cfi::Saved(reg, (self.incoming::<T>(0) - place.offset) as u32));
        }
    }

    /// All but the return or tail call itself. Code that follows it needs its unwind rules back.
    pub fn epilogue<T: Target>(&self, code: &mut Code) {
        for (reg, place, ty) in self.saves::<T>() {
            T::load(code, reg, place, ty);
        }
        self.saved.iter().for_each(|reg| code.cfi(Cfi::Restored(reg)));
        T::leave(code, self);
    }
}
