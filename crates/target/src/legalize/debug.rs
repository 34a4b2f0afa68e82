//! Carries locations and bindings over to the rewritten function.
//!
//! A variable whose address is computed, not a slot's, gets a slot for that address. A debugger then
//! finds the variable long after the code has stopped needing it. The optimising tier does without.

use bisel_ir::debug::{Binding, Location, Relation};
use bisel_ir::{BlockData, Builder, Function, MemFlags, Op, Value};

use super::values::is_compound;
use super::{Rewriter, needs_code};

/// Whether the function must be rewritten for the sake of its variables.
#[inline]
pub fn needs_slots(function: &Function) -> bool {
    let is_computed = |it: &Binding| it.value != Value::NONE && !it.value.is_constant();
    function.debug.bindings.iter().any(|it| it.relation == Relation::Address && is_computed(it))
}

impl Rewriter<'_> {
    /// Before each instruction of the block that is not a parameter. Gives its location.
    #[inline]
    pub(super) fn carry_bindings(
        &mut self,
        block: &BlockData,
        inst: Value,
        next: &mut usize,
    ) -> Option<Location> {
        let input = self.input;
        while let Some(binding) = input.debug.bindings.get(*next).filter(|it| it.at <= inst) {
            *next += 1;
            let (relation, value) = self.bound_value(binding, block, inst);
            let at = self.out.next_value();
            self.out.debug().bindings.push(Binding { at, relation, value, ..binding.clone() });
        }
        input.debug.location(inst)
    }

    fn bound_value(
        &mut self,
        binding: &Binding,
        block: &BlockData,
        before: Value,
    ) -> (Relation, Value) {
        let (input, &Binding { relation, value, .. }) = (self.input, binding);
        if value == Value::NONE || (value.is_constant() && !needs_code(input.def(value), input)) {
            return (relation, value);
        }
        // Nothing has checked that a binding's value dominates it.
        let is_at_hand = value.is_constant()
            || block.contains(value)
            || input.block(Builder::ENTRY).contains(value);
        let has_room = !matches!(input.def(before).op, Op::LandingPad | Op::Result | Op::Invoked);
        if relation == Relation::Address
            && is_at_hand
            && has_room
            && !self.buffers.spares_debugger_code
        {
            let (address, pointer) = (self.mapped(value), input.pointer);
            let slot = self.out.stack_slot(pointer.bytes().into(), 3);
            self.store(pointer, address, slot, 0, MemFlags::aligned(3));
            return (Relation::KeptAddress, slot);
        }
        let mapped = self.buffers.map.get(value.0 as usize).copied();
        let is_whole = |&mapped: &Value| !is_compound(mapped) && !input.type_of(value).is_vector();
        (relation, mapped.filter(is_whole).unwrap_or(Value::NONE))
    }
}
