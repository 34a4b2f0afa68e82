//! After allocation: each use finds its value in its place, on every path.
//!
//! The code is run on symbols. A state says which values each place holds for certain; at a join
//! only what holds on all edges is kept, and loops are run until that changes no more. A block's
//! state shares most of its memory with its neighbours', so huge functions stay cheap.

use bisel_emit::RegSet;
use smallvec::SmallVec;

use super::constraints::is_move;
use super::definitions::operands;
use super::facts::{Members, Relation};
use super::flaw::{Flaw, Site, place_name, value_name};
use crate::{Block, Flow, Function, Inst, Op, Operand, Place, Value};

/// A slot holds a value if both relations say so. Then neither a store nor a def needs a search.
#[derive(Clone, PartialEq)]
struct State {
    /// Sorted by value, and no set is empty.
    registers: Vec<(Value, RegSet)>,
    /// By slot: what was last put there.
    last_stored: Relation,
    /// By value: the slots that it has been put in since its def.
    stored_in: Relation,
}

impl State {
    fn registers_of(&self, value: Value) -> RegSet {
        let found = self.registers.binary_search_by_key(&value, |entry| entry.0);
        found.map_or(RegSet::EMPTY, |index| self.registers[index].1)
    }

    fn slots_of(&self, value: Value) -> Members {
        let slots = self.stored_in.get(value.0).iter().copied();
        slots.filter(|&slot| self.last_stored.get(slot).contains(&value.0)).collect()
    }

    fn holds(&self, operand: &Operand) -> bool {
        match operand.place {
            Place::Reg(reg) => self.registers_of(operand.value).contains(reg),
            Place::Slot(slot) => self.slots_of(operand.value).contains(&slot.0),
            Place::None => false,
        }
    }

    fn keep_registers(&mut self, kept: impl Fn(Value) -> RegSet) {
        self.registers.retain_mut(|(value, regs)| {
            *regs &= kept(*value);
            !regs.is_empty()
        });
    }

    fn set_registers(&mut self, value: Value, regs: RegSet) {
        match (self.registers.binary_search_by_key(&value, |entry| entry.0), regs.is_empty()) {
            (Ok(index), true) => drop(self.registers.remove(index)),
            (Ok(index), false) => self.registers[index].1 = regs,
            (Err(_), true) => {}
            (Err(index), false) => self.registers.insert(index, (value, regs)),
        }
    }

    fn forget(&mut self, value: Value) {
        self.set_registers(value, RegSet::EMPTY);
        self.stored_in.set(value.0, &[]);
    }

    fn overwrite(&mut self, place: Place) {
        match place {
            Place::Reg(reg) => self.keep_registers(|_| !reg.set()),
            Place::Slot(slot) => self.last_stored.set(slot.0, &[]),
            Place::None => {}
        }
    }

    fn add(&mut self, value: Value, place: Place) {
        match place {
            Place::Reg(reg) => self.set_registers(value, self.registers_of(value) | reg.set()),
            Place::Slot(slot) => {
                self.last_stored.insert(slot.0, value.0);
                self.stored_in.insert(value.0, slot.0);
            }
            Place::None => {}
        }
    }

    /// All at once, each parameter is wherever its argument is, and nowhere else.
    fn rename(&mut self, args: &[Operand], params: &[Operand]) {
        let places = |arg: &Operand| (self.registers_of(arg.value), self.slots_of(arg.value));
        let places: SmallVec<[_; 8]> = args.iter().map(places).collect();
        for (param, (regs, slots)) in params.iter().zip(places) {
            self.set_registers(param.value, regs);
            self.stored_in.set(param.value.0, &slots);
            slots.iter().for_each(|&slot| self.last_stored.insert(slot, param.value.0));
            // If the argument is not there, it is the jump that should be blamed.
            self.add(param.value, param.place);
        }
    }

    fn intersect(&mut self, other: &State) {
        self.keep_registers(|value| other.registers_of(value));
        self.last_stored.intersect(&other.last_stored);
        self.stored_in.intersect(&other.stored_in);
    }
}

struct Checker<'a> {
    function: &'a Function,
    flow: &'a Flow,
    /// By block: the states at its start and end, once it has been run.
    states: Vec<Option<[State; 2]>>,
}

pub(super) fn check(function: &Function, flow: &Flow) -> Result<(), Flaw> {
    let mut checker = Checker { function, flow, states: vec![None; function.block_count()] };
    // A state only ever shrinks, so a read that fails in any round is wrong.
    let mut is_due = vec![true; function.block_count()];
    let mut again = true;
    while std::mem::take(&mut again) {
        for &block in &flow.reverse_postorder {
            if std::mem::take(&mut is_due[block.index()]) && checker.run(block)? {
                for target in function.successors(block) {
                    is_due[target.index()] = true;
                    again |= flow.is_back_edge(block, target);
                }
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    /// Says whether the state at the block's end has changed.
    fn run(&mut self, block: Block) -> Result<bool, Flaw> {
        let function = self.function;
        let earlier = self.flow.predecessors(block).iter();
        let mut ends = earlier.filter_map(|it| Some(&self.states[it.index()].as_ref()?[1]));
        let mut start = ends.next().cloned().unwrap_or_else(|| State {
            registers: Vec::new(),
            last_stored: Relation::new(function.slots.len()),
            stored_in: Relation::new(function.values.len()),
        });
        ends.for_each(|end| start.intersect(end));
        let old = &self.states[block.index()];
        if old.as_ref().is_some_and(|[old, _]| *old == start) {
            return Ok(false);
        }
        let mut state = start.clone();
        for (index, inst) in function.block(block).insts.iter().enumerate() {
            let mut uses = function.operands(inst).iter().filter(|operand| operand.is_use());
            if let Some(stale) = uses.find(|operand| !state.holds(operand)) {
                return Err(self.explain(Site::at(block, index), &start, stale));
            }
            self.step(&mut state, block, inst);
        }
        let changed = old.as_ref().is_none_or(|[_, old]| *old != state);
        self.states[block.index()] = Some([start, state]);
        Ok(changed)
    }

    fn step(&self, state: &mut State, block: Block, inst: &Inst) {
        let (function, isa) = (self.function, self.function.isa);
        let operands = function.operands(inst);
        // In a kept function, the clobbers say which instructions go through those.
        let transfer = if function.is_kept { RegSet::EMPTY } else { RegSet::of(&isa.transfer) };
        let mut lost = function.clobbers(inst);
        match inst.op {
            Op::Copy(_) | Op::Bind(_) | Op::Jump => {}
            Op::Epilogue => lost |= function.frame.saved | transfer,
            _ => lost |= transfer,
        }
        // A constant goes into a slot through a register that is parked meanwhile.
        if function.is_repeatable(inst) && operands[0].place.reg().is_none() {
            lost |= isa.transfer[0].set();
        }
        let is_call = inst.op.call().is_some() || matches!(inst.op, Op::TlsAddress(_));
        state.keep_registers(|value| {
            let is_cut = is_call && function.type_of(value).bits() > 64;
            if is_cut { !(lost | isa.half_saved) } else { !lost }
        });
        let is_same_again = is_move(function, inst) || function.is_repeatable(inst);
        let stays = matches!((inst.op, operands), (Op::Copy(_), [a, b]) if a.place == b.place);
        for def in operands.iter().filter(|operand| !operand.is_use()) {
            if !is_same_again {
                state.forget(def.value);
            }
            let is_steady =
                def.place.reg().is_some_and(|it| function.platform.dialect.steady.contains(it));
            if !stays && !is_steady {
                state.overwrite(def.place);
            }
            state.add(def.value, def.place);
        }
        if inst.op == Op::Jump {
            let target = function.block(block).successors[0].target;
            state.rename(operands, &function.block(target).params);
        }
    }

    fn explain(&self, site: Site, start: &State, stale: &Operand) -> Flaw {
        let function = self.function;
        let (value, place) = (value_name(stale.value), place_name(function, stale.place));
        let mut flaw =
            site.flaw(function, format!("reads {value} from {place}, which may not hold it"));
        let inst_at = |it: Site| Some(&function.block(it.block).insts[it.index? as usize]);
        let mut all = function.order.iter().flat_map(|&block| operands(function, block));
        let def = all.find(|&(site, operand)| {
            let is_def = operand.value == stale.value && !operand.is_use();
            is_def && inst_at(site).is_none_or(|inst| !is_move(function, inst))
        });
        if let Some((def, _)) = def {
            flaw = flaw.with(function, def, "it is defined by");
        }
        match self.find_loss(site, start, stale) {
            Some(loss) => flaw.with(function, loss, "it is overwritten by"),
            None => Flaw { message: flaw.message + "; some path never puts it there", ..flaw },
        }
    }

    /// Goes back along the paths on which the place lacks the value, to where it last had it.
    fn find_loss(&self, site: Site, start: &State, stale: &Operand) -> Option<Site> {
        let mut is_seen = vec![false; self.function.block_count()];
        let mut pending = vec![(site.block, site.index? as usize, start)];
        while let Some((block, count, start)) = pending.pop() {
            let (mut state, mut loss) = (start.clone(), None);
            for (index, inst) in self.function.block(block).insts.iter().enumerate().take(count) {
                if state.holds(stale) {
                    loss = Some(Site::at(block, index));
                }
                self.step(&mut state, block, inst);
            }
            if loss.is_some() {
                return loss;
            }
            for &earlier in self.flow.predecessors(block) {
                if let Some([start, end]) = &self.states[earlier.index()]
                    && !end.holds(stale)
                    && !std::mem::replace(&mut is_seen[earlier.index()], true)
                {
                    pending.push((earlier, usize::MAX, start));
                }
            }
        }
        None
    }
}
