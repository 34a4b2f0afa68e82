//! Finds what holds for certain at each point of an allocated function: which bindings are in force,
//! and which places have their values.
//!
//! At a join, only what holds on every edge is kept. To forget is always safe, and that bounds the
//! work: a state has room for so many facts, and a loop that does not settle soon starts with none.

use bisel_emit::RegSet;
use bisel_machine::{Block, Bound, Flow, Function, Inst, Op, Place, Value};

use super::variables::is_permanent;

/// The facts of each kind that all blocks together may hold, and the bounds for one block.
const BUDGET: usize = 1 << 20;
const ROOM: [usize; 2] = [8, 128];
const PATIENT_ROUNDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
struct InForce {
    binding: u32,
    /// Its value has not been computed yet: the def was moved down, past the binding.
    is_waiting: bool,
}

/// Both lists have the oldest first.
#[derive(Clone, Default, PartialEq)]
pub struct Knowledge {
    in_force: Vec<InForce>,
    places: Vec<(Value, Place)>,
}

#[derive(Default)]
pub struct Analysis {
    /// By value: whether any binding names it.
    is_bound: Vec<bool>,
    room: usize,
    /// By block, once it has been reached.
    starts: Vec<Option<Knowledge>>,
    flow: Flow,
}

impl Knowledge {
    pub fn bindings(&self) -> impl Iterator<Item = u32> {
        self.in_force.iter().map(|it| it.binding)
    }

    pub fn places(&self) -> &[(Value, Place)] {
        &self.places
    }

    /// Says whether anything was forgotten.
    fn intersect(&mut self, other: &Knowledge) -> bool {
        let before = self.in_force.len() + self.places.len();
        if self != other {
            self.in_force.retain(|it| other.in_force.contains(it));
            self.places.retain(|it| other.places.contains(it));
        }
        self.in_force.len() + self.places.len() < before
    }
}

impl Analysis {
    pub fn compute(&mut self, function: &Function) {
        self.is_bound.clear();
        self.is_bound.resize(function.values.len(), false);
        for bound in &function.bound {
            if let Bound::Value(value) = bound {
                self.is_bound[value.index()] = true;
            }
        }
        self.room = (BUDGET / function.order.len()).clamp(ROOM[0], ROOM[1]);
        self.flow.compute(function);
        self.starts.clear();
        self.starts.resize(function.block_count(), None);
        self.starts[Function::ENTRY.index()] = Some(Knowledge::default());
        let mut is_due = vec![true; function.block_count()];
        for round in 0.. {
            if !self.run_round(function, &mut is_due, round >= PATIENT_ROUNDS) {
                break;
            }
        }
    }

    /// Says whether another is needed.
    fn run_round(&mut self, function: &Function, is_due: &mut [bool], gives_up: bool) -> bool {
        let mut again = false;
        for position in 0..self.flow.reverse_postorder.len() {
            let block = self.flow.reverse_postorder[position];
            if gives_up && self.flow.headed_by(block).is_some() {
                self.starts[block.index()] = Some(Knowledge::default());
            } else if !std::mem::take(&mut is_due[block.index()]) {
                continue;
            }
            let mut state = self.at_start(block);
            for inst in &function.block(block).insts {
                self.step(&mut state, function, block, inst);
            }
            for target in function.successors(block) {
                let changed = match &mut self.starts[target.index()] {
                    Some(known) => known.intersect(&state),
                    unknown => unknown.replace(state.clone()).is_none(),
                };
                is_due[target.index()] |= changed;
                again |= changed && self.flow.is_back_edge(block, target);
            }
        }
        again && !gives_up
    }

    pub fn at_start(&self, block: Block) -> Knowledge {
        self.starts[block.index()].clone().unwrap_or_default()
    }

    pub fn step(&self, state: &mut Knowledge, function: &Function, block: Block, inst: &Inst) {
        let operands = function.operands(inst);
        if let Op::Bind(binding) = inst.op {
            return self.bind(state, function, binding);
        }
        // A value may be in more places than were known, such as the slot of a jump's argument.
        for operand in operands.iter().filter(|operand| operand.is_use()) {
            self.add(state, operand.value, operand.place);
        }
        let isa = function.isa;
        let mut lost = function.clobbers(inst) | RegSet::of(&isa.transfer);
        if inst.op == Op::Epilogue {
            lost |= function.frame.saved;
        } else if function.is_repeatable(inst) && operands[0].place.reg().is_none() {
            // It borrows this register to fill a slot.
            lost |= isa.order[0][0].set();
        }
        state.places.retain(|&(value, place)| match place {
            Place::Reg(reg) if isa.half_saved.contains(reg) => {
                !lost.contains(reg) && function.type_of(value).bits() <= 64
            }
            Place::Reg(reg) => !lost.contains(reg),
            _ => inst.op != Op::Epilogue,
        });
        let is_same_again = function.is_repeatable(inst)
            || matches!((inst.op, operands), (Op::Copy(_), [to, from]) if to.value == from.value);
        for def in operands.iter().filter(|operand| !operand.is_use()) {
            state.places.retain(|it| it.1 != def.place);
            if !is_same_again {
                self.redefine(state, function, def.value);
            }
            self.add(state, def.value, def.place);
        }
        if inst.op == Op::Jump {
            for param in &function.block(function.block(block).successors[0].target).params {
                self.redefine(state, function, param.value);
                self.add(state, param.value, param.place);
            }
        }
    }

    fn bind(&self, state: &mut Knowledge, function: &Function, binding: u32) {
        let bindings = &function.generic.debug.bindings;
        let new = &bindings[binding as usize];
        state.in_force.retain(|old| {
            let old = &bindings[old.binding as usize];
            (old.variable, old.inlined_at) != (new.variable, new.inlined_at) || !old.overlaps(new)
        });
        let is_waiting = match function.bound[binding as usize] {
            Bound::Value(value) => state.places.iter().all(|it| it.0 != value),
            Bound::Constant if !is_permanent(function, binding) => false,
            _ => return,
        };
        push_within(&mut state.in_force, InForce { binding, is_waiting }, self.room);
    }

    /// A variable that had the value's earlier meaning does not follow it to the new one.
    fn redefine(&self, state: &mut Knowledge, function: &Function, value: Value) {
        if self.is_bound[value.index()] {
            state.places.retain(|it| it.0 != value);
            state.in_force.retain_mut(|it| {
                function.bound[it.binding as usize] != Bound::Value(value)
                    || std::mem::take(&mut it.is_waiting)
            });
        }
    }

    fn add(&self, state: &mut Knowledge, value: Value, place: Place) {
        if self.is_bound[value.index()] && !state.places.contains(&(value, place)) {
            push_within(&mut state.places, (value, place), self.room);
        }
    }
}

fn push_within<T>(facts: &mut Vec<T>, fact: T, room: usize) {
    if facts.len() == room {
        facts.remove(0);
    }
    facts.push(fact);
}
