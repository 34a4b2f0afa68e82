//! Writes the places into the operands, and the moves into the gaps.
//!
//! The walk meets the operands in the order of their occurrences. A def that can be repeated is
//! dropped, and loaded again wherever it is needed.

use bisel_emit::Reg;
use bisel_machine::{Function, Inst, Op, Place, Role, Slot, Value};

use crate::NONE;
use crate::assign::Assignment;
use crate::fold::Folds;
use crate::live::{Kind, Liveness, Occurrence};
use crate::moves::{Move, Moves, Output};
use crate::numbering::{Extent, Numbering};
use crate::transitions::{Transition, Transitions};
use crate::webs::Webs;

#[derive(Default)]
pub struct Buffers {
    moves: Moves,
    old: Vec<Inst>,
    new: Vec<Inst>,
    /// The values that the last instruction has left in fixed registers.
    just_defined: Vec<(Value, Reg)>,
    next_occurrence: usize,
    next_transition: usize,
}

pub struct Rewriter<'a> {
    pub function: &'a mut Function,
    pub numbering: &'a Numbering,
    pub live: &'a Liveness,
    pub webs: &'a Webs,
    pub assignment: &'a Assignment,
    pub folds: &'a Folds,
    pub transitions: &'a Transitions,
    pub buffers: &'a mut Buffers,
}

impl Rewriter<'_> {
    pub fn run(mut self) {
        (self.buffers.next_occurrence, self.buffers.next_transition) = (0, 0);
        self.buffers.moves.reset();
        for extent in &self.numbering.extents {
            self.block(extent);
        }
    }

    fn slot(&self, value: Value) -> Slot {
        self.transitions.slots[self.webs.leader(value).index()]
    }

    fn place(&self, value: Value, reg: Option<Reg>) -> Place {
        reg.map_or_else(|| Place::Slot(self.slot(value)), Place::Reg)
    }

    fn place_of(&self, occurrence: &Occurrence) -> Place {
        self.place(occurrence.value, self.assignment.pieces.reg(occurrence.piece))
    }

    /// `owner` is the value whose place `to` is.
    fn add_move(&mut self, value: Value, from: Place, to: Place, owner: Value) {
        let types = [value, owner].map(|value| self.webs.of(value).ty);
        let is_own_slot = to == Place::Slot(self.slot(value));
        match self.live.lives[value.index()].recipe {
            Some(_) if is_own_slot => {}
            Some(recipe) if from.reg().is_none() => {
                self.buffers.moves.add_constant(recipe, to, types[1])
            }
            _ if is_own_slot && self.transitions.is_stored_at_def[value.index()] => {}
            _ => self.buffers.moves.add(Move { value, from, to, types }),
        }
    }

    /// Plans the store that follows a def, if the value is to have one.
    fn store_at_def(&mut self, value: Value, from: Place) {
        if self.transitions.is_stored_at_def[value.index()]
            && self.live.lives[value.index()].recipe.is_none()
        {
            let (to, ty) = (Place::Slot(self.slot(value)), self.webs.of(value).ty);
            self.buffers.moves.add(Move { value, from, to, types: [ty; 2] });
        }
    }

    fn block(&mut self, extent: &Extent) {
        for index in 0..self.function.block(extent.block).params.len() {
            let value = self.function.block(extent.block).params[index].value;
            let all = self
                .live
                .occurrences_of(value)
                .iter()
                .map(|&it| &self.live.occurrences[it as usize]);
            let place =
                self.place_of(all.into_iter().find(|it| it.is_def()).expect("a jump leads here"));
            self.function.block_mut(extent.block).params[index].place = place;
            self.store_at_def(value, place);
        }
        let mut old = std::mem::take(&mut self.buffers.old);
        std::mem::swap(&mut old, &mut self.function.block_mut(extent.block).insts);
        self.buffers.just_defined.clear();
        let mut gap = extent.first_gap();
        for inst in old.drain(..) {
            if let Op::Bind(_) = inst.op {
                self.buffers.new.push(inst);
            } else {
                self.inst(inst, gap);
                gap += 2;
            }
        }
        self.function.block_mut(extent.block).insts.append(&mut self.buffers.new);
        self.buffers.old = old;
    }

    fn inst(&mut self, inst: Inst, gap: u32) {
        let stride = if inst.op == Op::Jump { 2 } else { 1 };
        let count = stride * self.function.operands(&inst).len();
        let occurrences = &self.live.occurrences[self.buffers.next_occurrence..][..count];
        self.buffers.next_occurrence += count;
        for (index, occurrence) in occurrences.iter().step_by(stride).enumerate() {
            let place = self.operand(occurrence);
            self.function.operands_mut(&inst)[index].place = place;
        }
        // What `Receive` defines is there from the block's start, so the moves may follow it.
        if inst.op == Op::Receive {
            self.buffers.new.push(inst);
        }
        self.emit_gap(gap);

        self.buffers.just_defined.clear();
        let mut is_dropped = inst.op == Op::Receive;
        for (index, def) in occurrences.iter().enumerate().filter(|it| it.1.is_def() && stride == 1)
        {
            let (value, place) = (def.value, self.function.operands(&inst)[index].place);
            is_dropped |= self.live.lives[value.index()].recipe.is_some();
            self.store_at_def(value, place);
            if def.fixed != Reg::NONE {
                self.buffers.just_defined.push((value, def.fixed));
            }
            if def.kind == Kind::CopiedDef && def.piece != NONE {
                let from = if def.fixed == Reg::NONE { Place::None } else { place };
                self.add_move(value, from, self.place_of(def), value);
            }
        }
        if let Some(fold) = self.folds.at(gap) {
            let operand = self.function.operands(&inst)[fold.operand];
            debug_assert_eq!(operand.role, Role::Use);
            let slot = self.slot(operand.value);
            self.buffers.new.push(fold.apply(self.function, &inst, slot));
        } else if !is_dropped {
            self.buffers.new.push(inst);
        }
    }

    /// Gives an operand's place, and plans the copy that brings a use there.
    fn operand(&mut self, occurrence: &Occurrence) -> Place {
        let (value, is_copied) =
            (occurrence.value, matches!(occurrence.kind, Kind::CopiedUse | Kind::Idle));
        let (place, owner) = match self.live.occurrences.get(occurrence.partner as usize) {
            _ if occurrence.fixed != Reg::NONE => (Place::Reg(occurrence.fixed), value),
            Some(partner) if is_copied => (self.place_of(partner), partner.value),
            _ => (self.place_of(occurrence), value),
        };
        if is_copied {
            let fresh = self.buffers.just_defined.iter().find(|it| it.0 == value);
            let from = fresh.map_or_else(|| self.place_of(occurrence), |it| Place::Reg(it.1));
            self.add_move(value, from, place, owner);
        }
        place
    }

    fn next_transition(&mut self, point: u32) -> Option<Transition> {
        let next =
            self.transitions.all.get(self.buffers.next_transition).filter(|it| it.at == point)?;
        self.buffers.next_transition += 1;
        Some(*next)
    }

    fn emit_gap(&mut self, gap: u32) {
        for point in [gap, gap + 1] {
            while let Some(Transition { value, from, to, .. }) = self.next_transition(point) {
                self.add_move(value, self.place(value, from), self.place(value, to), value);
            }
            if !self.buffers.moves.is_empty() {
                let registers = &self.assignment.registers;
                let free = registers.allocatable
                    & !registers.preserved
                    & !registers.taken.within(gap - 1, gap + 1);
                let Buffers { moves, new, .. } = &mut *self.buffers;
                moves.emit(&mut Output { function: self.function, insts: new, free });
            }
        }
    }
}
