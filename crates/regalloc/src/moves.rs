//! Orders the moves of one gap, which are meant to happen all at once.
//!
//! A move runs when nothing reads its destination any more. What is then left is cycles, each of which
//! is broken through a spare register or slot. Constants read nothing, and come last.

use bisel_emit::{Reg, RegSet};
use bisel_ir::Type;
use bisel_machine::{Constraint, Function, Inst, Op, Operand, Place, Role, Slot, SlotKind, Value};

use crate::NONE;

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub value: Value,
    pub from: Place,
    pub to: Place,
    /// What to load the source as, and what to store the destination as, if they are slots.
    pub types: [Type; 2],
}

#[derive(Default)]
pub struct Moves {
    moves: Vec<Move>,
    constants: Vec<(Inst, Place, Type)>,
    /// By place: how many moves read it, and the one that writes it.
    places: Vec<(u32, u32)>,
    ready: Vec<u32>,
    spare_slot: Option<Slot>,
}

fn index(place: Place) -> usize {
    match place {
        Place::Reg(reg) => reg.index(),
        Place::Slot(slot) => Reg::COUNT + slot.index(),
        Place::None => unreachable!("a move has both its places"),
    }
}

pub struct Output<'a> {
    pub function: &'a mut Function,
    pub insts: &'a mut Vec<Inst>,
    /// The registers that hold nothing on either side of the gap, and cost nothing to use.
    pub free: RegSet,
}

impl Output<'_> {
    fn spare_register(&self, ty: Type) -> Reg {
        let class = (self.function.isa.class_of)(ty);
        (self.free & class.regs()).first().unwrap_or(self.function.isa.transfer[class.index()])
    }

    pub fn copy(&mut self, Move { value, from, to, types }: Move) {
        let ty = match (from, to) {
            (Place::Slot(_), Place::Slot(_)) => {
                let through = Place::Reg(self.spare_register(types[0]));
                self.copy(Move { value, from, to: through, types });
                return self.copy(Move { value, from: through, to, types });
            }
            (Place::Slot(_), _) => types[0],
            (_, Place::Slot(_)) => types[1],
            _ => self.function.type_of(value),
        };
        let operands = [(Role::Def, to), (Role::Use, from)];
        let operands =
            operands.map(|(role, place)| Operand::new(value, role, Constraint::Any).at(place));
        self.insts.push(self.function.new_inst(Op::Copy(ty), &operands, &[]));
    }

    fn repeat(&mut self, recipe: &Inst, to: Place, stored_as: Type) {
        let mut inst = self.function.duplicate(recipe);
        let value = self.function.operands(&inst)[0].value;
        let (ty, spare) = (self.function.type_of(value), self.spare_register(stored_as));
        // Without a register of its class, the emitter borrows one.
        let is_indirect =
            matches!(to, Place::Slot(_)) && spare.class() == (self.function.isa.class_of)(ty);
        let place = if is_indirect { Place::Reg(spare) } else { to };
        self.function.operands_mut(&inst)[0] = Operand::write(value).anywhere().at(place);
        inst.origin = bisel_ir::Value::NONE;
        self.insts.push(inst);
        if is_indirect {
            self.copy(Move { value, from: place, to, types: [stored_as; 2] });
        }
    }
}

impl Moves {
    pub fn reset(&mut self) {
        self.spare_slot = None;
    }

    pub fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.constants.is_empty()
    }

    pub fn add(&mut self, each: Move) {
        if each.from != each.to {
            self.moves.push(each);
        }
    }

    pub fn add_constant(&mut self, recipe: Inst, to: Place, stored_as: Type) {
        self.constants.push((recipe, to, stored_as));
    }

    /// Appends the moves, and forgets them.
    pub fn emit(&mut self, out: &mut Output) {
        match self.moves[..] {
            [] => {}
            [only] => out.copy(only),
            _ => self.emit_in_order(out),
        }
        self.moves.clear();
        self.constants.drain(..).for_each(|(recipe, to, ty)| out.repeat(&recipe, to, ty));
    }

    fn emit_in_order(&mut self, out: &mut Output) {
        self.places.resize(Reg::COUNT + out.function.slots.len(), (0, NONE));
        for (number, each) in (0..).zip(&self.moves) {
            // Two moves to one place are stores of one value.
            if self.places[index(each.to)].1 == NONE {
                self.places[index(each.to)].1 = number;
                self.places[index(each.from)].0 += 1;
            }
        }
        let is_ready =
            |number: &u32| self.places[index(self.moves[*number as usize].to)] == (0, *number);
        self.ready.extend((0..self.moves.len() as u32).rev().filter(is_ready));
        self.run_ready(out);
        for number in 0..self.moves.len() {
            let first = self.moves[number];
            if self.places[index(first.to)].1 != number as u32 {
                continue;
            }
            let saved = self.spare_place(&first, out);
            out.copy(Move { to: saved, types: [first.types[0]; 2], ..first });
            self.places[index(first.to)].1 = NONE;
            self.release(first.from);
            self.run_ready(out);
            out.copy(Move { from: saved, ..first });
        }
    }

    /// A move between slots needs the spare register for itself.
    fn spare_place(&mut self, first: &Move, out: &mut Output) -> Place {
        let writer = |each: &Move| self.moves.get(self.places[index(each.from)].1 as usize);
        let rest = std::iter::successors(writer(first), |each| writer(each))
            .take_while(|each| each.to != first.to);
        if rest.into_iter().all(|each| each.from.reg().or(each.to.reg()).is_some()) {
            return Place::Reg(out.spare_register(first.types[0]));
        }
        let function = &mut *out.function;
        let slot = *self.spare_slot.get_or_insert_with(|| function.new_slot(8, 3, SlotKind::Spill));
        let (data, size) =
            (&mut function.slots[slot.index()], first.types[0].bytes().next_power_of_two());
        data.size = data.size.max(size.into());
        Place::Slot(slot)
    }

    fn release(&mut self, source: Place) {
        let (readers, writer) = &mut self.places[index(source)];
        *readers -= 1;
        if *readers == 0 && *writer != NONE {
            self.ready.push(*writer);
        }
    }

    fn run_ready(&mut self, out: &mut Output) {
        while let Some(number) = self.ready.pop() {
            let each = self.moves[number as usize];
            out.copy(each);
            self.places[index(each.to)].1 = NONE;
            self.release(each.from);
        }
    }
}
