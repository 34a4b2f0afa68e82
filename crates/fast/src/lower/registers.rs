//! The register allocator: greedy, with no look-ahead but each value's count of remaining uses.
//!
//! A value that is not pinned is in at most one register, and is stored at most once: SSA values do
//! not change, and within a region the store dominates all that follows. None of this changes the
//! flags, since it can come between a comparison and its user.

use std::cmp::Reverse;

use bisel_emit::{Class, Mem, Reg, RegSet};
use bisel_ir::{Type, Value};
use bisel_target::{Frame, Source, Target, load_constant};

use super::Lowering;
use crate::state::{Scope, ValueState};

impl<T: Target> Lowering<'_, T> {
    /// A rule's temporaries have no type, so they count as filling their register.
    #[inline]
    fn type_in(&self, value: Value, class: Class) -> Type {
        self.function
            .insts()
            .get(value.index())
            .map_or_else(|| T::widest(class, self.out.code.features), |inst| inst.result_type())
    }

    #[inline(always)]
    pub(super) fn source(&self, value: Value) -> Source {
        match self.values.get(value.0 as usize) {
            None => Source::Constant(value),
            Some(state) if state.reg == Reg::NONE => Source::Frame(state.slot),
            Some(state) => Source::Reg(state.reg),
        }
    }

    /// Puts a copy of the value in `reg`, without recording it.
    pub(super) fn fetch(&mut self, value: Value, reg: Reg) {
        let (source, ty) = (self.source(value), self.type_in(value, reg.class()));
        let out = &mut *self.out;
        match source {
            Source::Constant(_) => load_constant::<T>(
                &mut out.code,
                reg,
                value,
                self.function,
                &out.frame,
                self.linking,
            ),
            Source::Frame(offset) => {
                T::load(&mut out.code, reg, Mem::at(T::FRAME_POINTER, offset), ty)
            }
            Source::Reg(from) => T::copy(&mut out.code, reg, from, ty),
        }
    }

    #[inline]
    pub(super) fn want_register_for(&mut self, value: Value) {
        let state = &self.values[value.index()];
        self.wanted = match state {
            ValueState { scope: Scope::Pinned, reg, .. } => reg.set(),
            ValueState { scope: Scope::Local, crosses_call: true, .. } => {
                T::CALLEE_SAVED & self.usable
            }
            ValueState { hint: Reg::NONE, .. } => RegSet::EMPTY,
            ValueState { hint, .. } => hint.set() & self.usable,
        };
    }

    /// An unoccupied register that is not among `excluded`, from `wanted` if one is free there.
    #[inline(always)]
    pub(super) fn free_register(&mut self, class: Class, excluded: RegSet, wanted: RegSet) -> Reg {
        let free = class.regs() & !self.occupied & !excluded;
        let choice = if (free & wanted).is_empty() {
            (free & self.usable).preferring(!T::CALLEE_SAVED).preferring(T::PREFERRED)
        } else {
            free & wanted
        };
        let reg = choice.first().unwrap_or_else(|| self.evict_one(class));
        self.touched |= reg.set();
        reg
    }

    /// Takes a value that is stored already if there is one, and the oldest among equals.
    #[cold]
    fn evict_one(&mut self, class: Class) -> Reg {
        let candidates = (class.regs() & self.occupied & self.usable & !self.locked).iter();
        let victim = candidates.min_by_key(|reg| {
            let owner = self.owners[reg.index()];
            (self.values[owner.index()].slot == ValueState::NO_SLOT, owner)
        });
        let victim = victim.expect("a target leaves enough registers unpinned for any instruction");
        self.evict(victim);
        victim
    }

    pub(super) fn evict(&mut self, reg: Reg) {
        let owner = self.owners[reg.index()];
        if self.values[owner.index()].slot == ValueState::NO_SLOT {
            self.spill(owner, reg);
        }
        self.values[owner.index()].reg = Reg::NONE;
        self.occupied &= !reg.set();
    }

    /// Moves the occupant of `reg`, if it has one, to one of `havens`, or else to its slot.
    /// The register keeps its contents.
    #[inline]
    pub(super) fn vacate(&mut self, reg: Reg, havens: RegSet) {
        if !self.occupied.contains(reg) {
            return;
        }
        let free = havens & reg.class().regs() & self.usable & !self.occupied & !self.locked;
        let Some(haven) = free.first() else { return self.evict(reg) };
        let owner = self.owners[reg.index()];
        self.fetch(owner, haven);
        self.occupied &= !reg.set();
        self.occupy(haven, owner);
    }

    /// The registers that can be used without saving them first.
    pub(super) fn paid_for(&self) -> RegSet {
        self.touched | !T::CALLEE_SAVED
    }

    fn spill(&mut self, value: Value, reg: Reg) {
        let ty = self.type_in(value, reg.class());
        let size = ValueState::slot_size_for(ty);
        let slot =
            self.out.free_slots[usize::from(size)].pop().unwrap_or_else(|| self.new_slot(size));
        T::store(&mut self.out.code, Mem::at(T::FRAME_POINTER, slot), reg, ty);
        let state = &mut self.values[value.index()];
        (state.slot, state.slot_size) = (slot, size);
    }

    pub(super) fn new_slot(&mut self, size: u8) -> i32 {
        self.out.frame.allocate(8 << size, (3 + size).min(Frame::ALIGN_LOG2))
    }

    fn free_slot(&mut self, value: Value) {
        let state = &mut self.values[value.index()];
        let slot = std::mem::replace(&mut state.slot, ValueState::NO_SLOT);
        // Those above the frame pointer are the caller's.
        if slot < 0 && self.reuses_slots {
            self.out.free_slots[usize::from(state.slot_size)].push(slot);
        }
    }

    #[inline]
    pub(super) fn occupy(&mut self, reg: Reg, value: Value) {
        self.values[value.index()].reg = reg;
        self.owners[reg.index()] = value;
        self.occupied |= reg.set();
    }

    /// A new value, with one use, in `reg`.
    #[inline(always)]
    pub(super) fn temporary(&mut self, reg: Reg) -> Value {
        let value = Value(self.values.len() as u32);
        self.values.push(ValueState { uses: 1, reg, ..ValueState::UNUSED });
        self.owners[reg.index()] = value;
        self.occupied |= reg.set();
        self.locked |= reg.set();
        value
    }

    /// Counts off one use of a value or constant.
    #[inline(always)]
    pub(super) fn consume(&mut self, value: Value) {
        if let Some(state) = self.values.get_mut(value.0 as usize) {
            state.uses -= 1;
            self.release_if_dead(value);
        }
    }

    #[inline(always)]
    pub(super) fn release_if_dead(&mut self, value: Value) {
        let Some(state) = self.values.get_mut(value.0 as usize).filter(|state| state.uses == 0)
        else {
            return;
        };
        if state.reg != Reg::NONE {
            self.occupied &= !state.reg.set();
            state.reg = Reg::NONE;
        }
        if state.slot != ValueState::NO_SLOT && state.scope == Scope::Local {
            self.free_slot(value);
        }
    }

    /// Whether this is the last use of a value that is in a register.
    #[inline]
    pub(super) fn dies_in_register(&self, value: Value) -> Option<Reg> {
        let state = self.values.get(value.0 as usize)?;
        (state.uses == 1 && state.reg != Reg::NONE).then_some(state.reg)
    }

    /// Consumes a use, and gives an unoccupied register with the value, which may be overwritten.
    #[inline]
    pub(super) fn claim(&mut self, value: Value, class: Class) -> Reg {
        let reg = match self.dies_in_register(value) {
            Some(reg) if !self.reserved.contains(reg) => reg,
            _ => self.copy_to_new_register(value, class),
        };
        self.consume(value);
        reg
    }

    fn copy_to_new_register(&mut self, value: Value, class: Class) -> Reg {
        if let Source::Reg(from) = self.source(value) {
            self.locked |= from.set();
        }
        let reg = self.free_register(class, self.locked, self.wanted);
        self.fetch(value, reg);
        reg
    }

    #[inline]
    pub(super) fn unlock(&mut self) {
        (self.locked, self.reserved) = (RegSet::EMPTY, RegSet::EMPTY);
    }

    /// Makes `result`, which a rule gave, the instruction's value.
    #[inline]
    pub(super) fn bind(&mut self, value: Value, result: Value) {
        let reg =
            self.dies_in_register(result).unwrap_or_else(|| self.copy_for_binding(value, result));
        self.consume(result);
        self.settle(value, reg);
    }

    #[cold]
    fn copy_for_binding(&mut self, value: Value, result: Value) -> Reg {
        let reg = self.copy_to_new_register(result, T::class_of(self.function.type_of(value)));
        self.unlock();
        reg
    }

    /// The value has just been computed in `reg`, which is unoccupied.
    #[inline(always)]
    pub(super) fn settle(&mut self, value: Value, reg: Reg) {
        match self.values[value.index()] {
            ValueState { uses: 0, .. } => {}
            ValueState { scope: Scope::Local, .. } => self.occupy(reg, value),
            _ => self.settle_global(value, reg),
        }
    }

    fn settle_global(&mut self, value: Value, reg: Reg) {
        let state = self.values[value.index()];
        if state.scope == Scope::Global {
            self.occupy(reg, value);
            self.spill(value, reg);
            self.out.expiring.push(Reverse((state.last, value)));
        } else if state.reg != reg {
            T::copy(&mut self.out.code, state.reg, reg, self.function.type_of(value));
        }
    }

    /// At the start of a region only global values are alive, and registers are only their copies.
    #[inline]
    pub(super) fn forget_registers(&mut self) {
        for reg in std::mem::take(&mut self.occupied).iter() {
            let state = &mut self.values[self.owners[reg.index()].index()];
            debug_assert_eq!(state.scope, Scope::Global);
            state.reg = Reg::NONE;
        }
    }

    #[inline]
    pub(super) fn enter_block(&mut self, position: u32, pinned: RegSet) {
        while let Some(&Reverse((_, value))) =
            self.out.expiring.peek().filter(|first| first.0.0 < position)
        {
            self.out.expiring.pop();
            self.free_slot(value);
        }
        self.usable = T::ALLOCATABLE & !pinned;
        self.touched |= pinned;
        (self.occupied & pinned).iter().for_each(|reg| self.vacate(reg, self.paid_for()));
    }
}
