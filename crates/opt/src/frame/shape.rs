//! The offsets in a frame, and its prologue and epilogue. All follow from the function.
//!
//! A full frame is the shared [`Frame`]. The others are addressed from the stack pointer:
//!
//! ```text
//! incoming arguments
//! the return address if a call pushes it, or the record of a linked frame
//! what an author has reserved
//! saved registers
//! the guard, exposed variables, large variables, small ones, spills
//! outgoing arguments                                   <- stack pointer
//! ```

use bisel_emit::{Cfi, Code, Mem, Reg};
use bisel_machine::{Base, FrameKind, Function, Immediate, Memory, Op, Place, Slot, SlotKind};
use bisel_target::{Assignment, Frame, Isa, Linking, Refusal, VarArgs};
use smallvec::SmallVec;

const MAX_SIZE: u64 = 1 << 30;

pub struct Shape {
    isa: &'static Isa,
    kind: FrameKind,
    /// What slots and incoming arguments are addressed from.
    pub base: Reg,
    /// By slot; `None` if no instruction uses it.
    pub offsets: Vec<Option<i32>>,
    incoming: i32,
    /// Unless it is full: how much is on the stack before the registers are saved, and after that.
    pushed: u32,
    /// The part of the first that an author has reserved.
    reserved: u32,
    pub size: u32,
    saved: SmallVec<[Reg; 16]>,
    pub shared: Frame,
    /// Where the function's own arguments and results are.
    pub own: Assignment,
    /// For a variadic function: the frame as it was before it had room for the registers.
    before_varargs: Option<Frame>,
    pub varargs: VarArgs,
}

/// The slots that are in use, from the one that should be furthest from the guard.
fn used_slots(function: &Function) -> Vec<Slot> {
    let mut is_used = vec![false; function.slots.len()];
    for inst in function.insts().filter(|_| !function.slots.is_empty()) {
        for operand in function.operands(inst) {
            if let Place::Slot(slot) = operand.place {
                is_used[slot.index()] = true;
            }
        }
        for immediate in function.immediates(inst) {
            if let Immediate::Memory(Memory { base: Base::Slot(slot), .. }) = immediate {
                is_used[slot.index()] = true;
            }
        }
    }
    let mut slots: Vec<_> =
        (0..is_used.len() as u32).map(Slot).filter(|it| is_used[it.index()]).collect();
    slots.sort_by_key(|slot| {
        let data = &function.slots[slot.index()];
        let rank = [SlotKind::Spill, SlotKind::Variable, SlotKind::Exposed]
            .iter()
            .position(|&it| it == data.kind);
        (rank.unwrap_or(usize::MAX), data.size)
    });
    slots
}

impl Shape {
    pub fn new(function: &Function, linking: &Linking) -> Result<Shape, Refusal> {
        let (isa, kind) = (function.isa, function.frame.kind);
        let mut shape = Shape {
            isa,
            kind,
            base: if kind == FrameKind::Full { isa.frame_pointer } else { isa.stack_pointer },
            offsets: vec![None; function.slots.len()],
            incoming: 0,
            pushed: 0,
            reserved: 0,
            size: 0,
            saved: SmallVec::new(),
            shared: Frame::default(),
            own: Assignment::default(),
            before_varargs: None,
            varargs: VarArgs::default(),
        };
        (isa.reset_frame)(&mut shape.shared, linking.module.function_info(function.generic.symbol));
        (isa.assign)(function.generic.signature(), function.features, &mut shape.own);
        let (mut callee, mut outgoing) = (Assignment::default(), 0);
        for call in &function.calls {
            callee.clear();
            (isa.assign)(call.signature(), function.features, &mut callee);
            outgoing = outgoing.max(callee.stack_size);
            if kind == FrameKind::Full {
                shape.shared.reserve_outgoing(&callee)?;
            }
        }
        match kind {
            FrameKind::Full => shape.lay_out_full(function)?,
            _ => shape.lay_out_compact(function, outgoing)?,
        }
        Ok(shape)
    }

    fn lay_out_full(&mut self, function: &Function) -> Result<(), Refusal> {
        let (isa, frame) = (self.isa, &mut self.shared);
        if function.generic.signature().info.named_params.is_some() {
            self.before_varargs = Some(frame.clone());
            self.varargs = (isa.save_varargs)(&mut Code::default(), frame, &self.own);
        }
        let mut slots = used_slots(function);
        // The frame grows down from the guard; without one, the spills get the short offsets.
        if slots.last().is_some_and(|slot| function.slots[slot.index()].kind == SlotKind::Guard) {
            slots.reverse();
        }
        for slot in slots {
            let data = &function.slots[slot.index()];
            self.offsets[slot.index()] = Some(frame.allocate(data.size, data.align_log2));
        }
        frame.saved = function.frame.saved;
        frame.is_dynamic =
            function.insts().any(|inst| matches!(inst.op, Op::Alloca(_) | Op::StackRestore));
        self.incoming = (isa.record_above + frame.prefix) as i32;
        frame.finish()
    }

    fn lay_out_compact(&mut self, function: &Function, outgoing: u64) -> Result<(), Refusal> {
        let (isa, saved) = (self.isa, function.frame.saved);
        self.saved.extend(isa.link.filter(|&link| saved.contains(link)));
        self.saved.extend(saved.iter().filter(|&reg| Some(reg) != isa.link));
        self.pushed = match self.kind {
            FrameKind::Linked => isa.record_above + isa.record_below,
            _ => 8 * u32::from(isa.link.is_none()),
        };
        let unit = if isa.link.is_some() { 16 } else { 8 };
        self.reserved = function.frame.reserved.saturating_sub(self.pushed).next_multiple_of(unit);
        self.pushed += self.reserved;
        // Where calls use a register, the stack pointer is aligned at all times.
        let mut is_aligned =
            isa.link.is_some() || function.insts().any(|inst| super::calls(function, inst));
        let mut end = outgoing;
        for slot in used_slots(function) {
            let data = &function.slots[slot.index()];
            let offset = end.next_multiple_of(1 << data.align_log2);
            self.offsets[slot.index()] = Some(offset as i32);
            end = offset + data.size.min(2 * MAX_SIZE);
            is_aligned |= data.align_log2 > 3;
        }
        let save_area =
            8 * self.saved.len().next_multiple_of(if isa.link.is_some() { 2 } else { 1 }) as u64;
        let total = (end + save_area + u64::from(self.pushed)).next_multiple_of(if is_aligned {
            16
        } else {
            8
        });
        if total > MAX_SIZE {
            return Err(Refusal::new("the stack frame is larger than the limit of 1 GiB"));
        }
        (self.size, self.incoming) = (total as u32 - self.pushed, total as i32);
        Ok(())
    }

    pub fn slot(&self, slot: Slot) -> Mem {
        Mem::at(self.base, self.offsets[slot.index()].expect("an instruction uses the slot"))
    }

    /// The start of what a memory operand in the frame counts from.
    pub fn start_of(&self, base: Base) -> Mem {
        match base {
            Base::Slot(slot) => self.slot(slot),
            Base::Incoming => Mem::at(self.base, self.incoming),
            _ => Mem::at(self.isa.stack_pointer, 0),
        }
    }

    /// With a frame pointer, the unwinder need not follow the stack pointer.
    fn note_depth(&self, code: &mut Code, depth: u32) {
        if self.kind == FrameKind::Bare {
            code.cfi(Cfi::Frame(self.isa.stack_pointer, self.pushed + depth));
        }
    }

    pub fn prologue(&self, code: &mut Code) {
        let isa = self.isa;
        if self.kind == FrameKind::Full {
            (isa.prologue)(&self.shared, code);
            if let Some(frame) = &self.before_varargs {
                (isa.save_varargs)(code, &mut frame.clone(), &self.own);
            }
            return;
        } else if self.kind == FrameKind::Linked {
            (isa.enter)(code, &self.shared);
        } else if self.reserved > 0 {
            (isa.add_offset)(code, isa.stack_pointer, isa.stack_pointer, -i64::from(self.reserved));
            self.note_depth(code, 0);
        }
        (isa.open_frame)(code, &self.saved, self.size, &mut |code, depth| {
            self.note_depth(code, depth)
        });
        for (&reg, depth) in self.saved.iter().zip((8..).step_by(8)) {
            code.cfi(Cfi::Saved(reg, self.pushed + depth));
        }
    }

    pub fn epilogue(&self, code: &mut Code) {
        let isa = self.isa;
        if self.kind == FrameKind::Full {
            return (isa.epilogue)(&self.shared, code);
        }
        // A register's word is given up once the stack pointer has passed it.
        let mut left = self.saved.len();
        (isa.close_frame)(code, &self.saved, self.size, &mut |code, depth| {
            self.note_depth(code, depth);
            let still = left.min(depth as usize / 8);
            self.saved[still..left].iter().for_each(|&reg| code.cfi(Cfi::Restored(reg)));
            left = still;
        });
        if self.kind == FrameKind::Linked {
            (isa.leave)(code, &self.shared);
        } else if self.reserved > 0 {
            (isa.add_offset)(code, isa.stack_pointer, isa.stack_pointer, self.reserved.into());
            code.cfi(Cfi::Frame(isa.stack_pointer, self.pushed - self.reserved));
        }
    }
}
