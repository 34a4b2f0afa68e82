//! Turns what is known at each instruction into stays: for each binding, one place at a time.
//!
//! A stay that an instruction ends covers only that instruction's first byte. So a caller's frame,
//! which is looked up within its call, never shows a register that the callee may have changed.

use bisel_emit::debug::{Point, Stay, Storage};
use bisel_emit::{Label, RegSet};
use bisel_ir::debug::Relation;
use bisel_ir::{self as ir, Module};
use bisel_machine::{Base, Bound, Function, Immediate, Inst, Op, Place, Slot, Value};
use rustc_hash::FxHashMap;

use super::super::Emission;
use super::knowledge::{Analysis, Knowledge};
use crate::frame::shape::Shape;

/// A stay that has not ended yet.
#[derive(Clone, Copy)]
struct Open {
    binding: u32,
    storage: Storage,
    /// `Place::None` for a value that has a home.
    place: Place,
    /// `None` until the instruction that starts it is over.
    since: Option<Label>,
}

/// The registers that hold a value, and one of the slots.
#[derive(Clone, Copy, Default)]
struct Holders {
    regs: RegSet,
    slot: Option<Slot>,
}

#[derive(Default)]
pub struct Variables {
    /// Whether any binding holds for only part of the function.
    is_needed: bool,
    analysis: Analysis,
    /// By binding: where its value is for good, if it is a constant or an argument on the stack.
    homes: Vec<Option<Storage>>,
    state: Knowledge,
    open: Vec<Open>,
    /// Those that the latest instruction ends, and its label and offset.
    ending: Vec<Open>,
    latest: Option<(Label, u32)>,
    /// These two are blank between instructions. By binding, and by value.
    lacks_stay: Vec<bool>,
    holders: Vec<Holders>,
}

/// Whether it gives the variable's address for the whole function.
pub(super) fn is_permanent(function: &Function, binding: u32) -> bool {
    let (generic, data) = (&function.generic, &function.generic.debug.bindings[binding as usize]);
    function.bound[binding as usize] == Bound::Constant
        && data.relation != Relation::Value
        && matches!(generic.def(data.value).op, ir::Op::SlotAddr | ir::Op::SymbolAddr)
}

/// An offset from the frame base, which is where the arguments on the stack start.
fn frame_offset(shape: &Shape, base: Base, offset: i32) -> Option<i32> {
    let start = match base {
        Base::Slot(slot) => shape.offsets[slot.index()]?,
        _ => shape.start_of(base).offset,
    };
    Some((start - shape.start_of(Base::Incoming).offset).wrapping_add(offset))
}

fn constant_storage(def: &ir::Inst, shape: &Shape, module: &Module) -> Option<Storage> {
    let is_defined = |it: ir::Symbol| it.as_import().is_none() && module.symbol(it).is_defined();
    match def.op {
        ir::Op::Const => Some(Storage::Number(def.bits())),
        ir::Op::SlotAddr => frame_offset(shape, Base::Slot(Slot(def.words[0])), def.bits() as i32)
            .map(Storage::FrameAddress),
        ir::Op::SymbolAddr if is_defined(def.symbol()) => {
            Some(Storage::SymbolAddress(def.symbol(), def.bits() as i32))
        }
        _ => None,
    }
}

impl Variables {
    /// Comes once, before the function is first encoded.
    pub fn prepare(&mut self, function: &Function, shape: &Shape, module: &Module) {
        let (generic, count) = (&function.generic, function.bound.len());
        self.is_needed = (0..count as u32).any(|binding| !is_permanent(function, binding));
        let mut repeated = FxHashMap::<Value, Storage>::default();
        if self.is_needed {
            self.analysis.compute(function);
            self.open.clear();
            self.ending.clear();
            self.latest = None;
            self.lacks_stay.clear();
            self.lacks_stay.resize(count, false);
            self.holders.clear();
            self.holders.resize(function.values.len(), Holders::default());
            let repeatable = function.insts().filter(|inst| function.is_repeatable(inst));
            repeated.extend(repeatable.filter_map(|inst| {
                let storage = match (inst.op, function.immediates(inst)) {
                    (Op::Constant(it), _) => constant_storage(generic.def(it), shape, module),
                    (op, [Immediate::Memory(memory)]) => {
                        let offset = frame_offset(shape, memory.base, memory.offset);
                        offset.map(if op == Op::Address {
                            Storage::FrameAddress
                        } else {
                            Storage::Frame
                        })
                    }
                    _ => None,
                };
                Some((function.operands(inst)[0].value, storage?))
            }));
        }
        let home = |(bound, binding): (&Bound, &ir::debug::Binding)| match bound {
            Bound::Lost => None,
            Bound::Value(value) => repeated.get(value).copied(),
            Bound::Constant => constant_storage(generic.def(binding.value), shape, module),
        };
        self.homes.clear();
        self.homes.extend(function.bound.iter().zip(&generic.debug.bindings).map(home));
    }

    /// Brings the open stays in line with the state. `written` tells the places that an instruction
    /// has only just filled; a stay can move at once to any other, and those are given back.
    fn compare(
        &mut self,
        function: &Function,
        shape: &Shape,
        written: impl Fn(Place) -> bool,
    ) -> Vec<(Open, Open)> {
        for &(value, place) in self.state.places() {
            let holders = &mut self.holders[value.index()];
            match place {
                Place::Reg(reg) => holders.regs |= reg.set(),
                Place::Slot(slot) => _ = holders.slot.get_or_insert(slot),
                Place::None => {}
            }
        }
        self.state.bindings().for_each(|binding| self.lacks_stay[binding as usize] = true);
        let holders_for = |binding: u32| match function.bound[binding as usize] {
            Bound::Value(value) => self.holders[value.index()],
            _ => Holders::default(),
        };
        let best_for = |binding: u32| {
            let Holders { regs, slot } = holders_for(binding);
            let in_slot = || {
                let offset = frame_offset(shape, Base::Slot(slot?), 0)?;
                Some((Storage::Frame(offset), Place::Slot(slot?)))
            };
            let home = self.homes[binding as usize].map(|storage| (storage, Place::None));
            let in_register = || regs.first().map(|reg| (Storage::Reg(reg), Place::Reg(reg)));
            let (storage, place) = home.or_else(in_slot).or_else(in_register)?;
            Some(Open { binding, storage, place, since: None })
        };
        let mut moved = Vec::new();
        self.open.retain(|old| {
            let lacks_stay = &mut self.lacks_stay[old.binding as usize];
            let holds = match old.place {
                Place::Reg(reg) => holders_for(old.binding).regs.contains(reg),
                Place::Slot(slot) => holders_for(old.binding).slot == Some(slot),
                Place::None => true,
            };
            if *lacks_stay && holds {
                *lacks_stay = false;
                return true;
            }
            match best_for(old.binding).filter(|new| *lacks_stay && !written(new.place)) {
                Some(new) => {
                    *lacks_stay = false;
                    moved.push((*old, new));
                }
                None => self.ending.push(*old),
            }
            false
        });
        for binding in self.state.bindings() {
            if std::mem::take(&mut self.lacks_stay[binding as usize]) {
                self.open.extend(best_for(binding));
            }
        }
        self.state.places().iter().for_each(|it| self.holders[it.0.index()] = Holders::default());
        moved
    }
}

impl Emission<'_> {
    pub(super) fn follow_into_block(&mut self) {
        if self.variables.is_needed {
            self.settle();
            self.variables.state = self.variables.analysis.at_start(self.block);
            self.update(|_| false);
        }
    }

    pub(super) fn follow_over(&mut self, inst: &Inst) {
        if self.variables.is_needed {
            self.settle();
            let Variables { analysis, state, .. } = self.variables;
            analysis.step(state, self.function, self.block, inst);
            let operands = self.function.operands(inst);
            self.update(|place| operands.iter().any(|it| !it.is_use() && it.place == place));
        }
    }

    pub(super) fn stop_following(&mut self) {
        if self.variables.is_needed {
            self.settle();
            self.variables.state = Knowledge::default();
            self.update(|_| false);
            self.settle();
        }
        for (binding, home) in (0..).zip(&self.variables.homes) {
            let home = home.filter(|_| is_permanent(self.function, binding));
            self.code.trace.stays.extend(home.map(|storage| Stay {
                binding,
                during: None,
                storage,
            }));
        }
    }

    fn update(&mut self, written: impl Fn(Place) -> bool) {
        for (old, new) in self.variables.compare(self.function, self.shape, written) {
            let now = self.mark();
            self.end_stay(old, Point::at(now));
            self.variables.open.insert(0, Open { since: Some(now), ..new });
        }
        if !self.variables.ending.is_empty() {
            self.variables.latest = Some((self.mark(), self.code.offset()));
        }
    }

    /// Does what had to wait for the end of the latest instruction.
    fn settle(&mut self) {
        if let Some((label, offset)) = self.variables.latest.take() {
            let end = Point { is_just_after: self.code.offset() > offset, ..Point::at(label) };
            while let Some(old) = self.variables.ending.pop() {
                self.end_stay(old, end);
            }
        }
        // Those that are to start are the last.
        if self.variables.open.last().is_some_and(|it| it.since.is_none()) {
            let now = self.mark();
            self.variables.open.iter_mut().for_each(|it| _ = it.since.get_or_insert(now));
        }
    }

    fn end_stay(&mut self, Open { binding, storage, since, .. }: Open, end: Point) {
        let during = since.map(|since| [Point::at(since), end]);
        self.code.trace.stays.extend(during.map(|_| Stay { binding, during, storage }));
    }
}
