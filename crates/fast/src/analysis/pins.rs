//! Gives the most used global values a register each, for every block in which they are alive.

use std::cmp::Reverse;

use bisel_emit::RegSet;
use bisel_ir::{Function, Value};
use bisel_target::Target;

use crate::state::{BlockState, Scope, ValueState};

/// Below this weight, a value is not worth saving and restoring a register for.
const WEIGHT_TO_SAVE: u16 = 4;
/// The blocks looked at, per instruction of the function, before the search gives up.
const STEPS_PER_INST: usize = 16;

pub struct Candidate {
    pub value: Value,
    /// The position of its definition.
    pub first: u32,
    pub weight: u16,
}

pub fn choose<T: Target>(
    function: &Function,
    candidates: &mut [Candidate],
    values: &mut [ValueState],
    blocks: &mut [BlockState],
) {
    candidates.sort_unstable_by_key(|candidate| (Reverse(candidate.weight), candidate.value));
    let mut steps = STEPS_PER_INST * function.insts().len();
    let mut paid = !T::CALLEE_SAVED;
    for &mut Candidate { value, first, weight } in candidates {
        let state = &mut values[value.index()];
        let life = &mut blocks[first as usize..=state.last as usize];
        let affordable = if weight < WEIGHT_TO_SAVE { paid } else { !RegSet::EMPTY };
        let mut free = T::PINNABLE & T::class_of(function.type_of(value)).regs() & affordable;
        for block in life.iter() {
            free &= !(block.pinned | block.unpinnable);
            if steps == 0 {
                return;
            }
            steps -= 1;
            if free.is_empty() {
                break;
            }
        }
        if let Some(reg) = free.preferring(!T::CALLEE_SAVED).preferring(paid).first() {
            life.iter_mut().for_each(|block| block.pinned |= reg.set());
            paid |= reg.set();
            // It never runs out of uses, so nothing takes its register.
            (state.scope, state.reg, state.uses) = (Scope::Pinned, reg, state.uses + u32::MAX / 2);
        }
    }
}
