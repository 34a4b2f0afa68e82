//! Fills in a function's debug tables. Nothing here fails: what makes no sense is left out.

use bisel_ir::debug::{self, Binding, Id, Location, Nodes, Relation};
use bisel_ir::{Op, Type, Value};
use gimli::constants::DW_TAG_subprogram;

use super::{Lower, Val};
use crate::types::TypeId;

/// What a record says about a variable.
#[derive(Clone, Copy, Debug)]
pub struct Described {
    pub relation: Relation,
    pub variable: Id,
    pub expression: Id,
    pub value: Value,
}

impl<'a> Lower<'a> {
    #[inline]
    pub fn has_debug_info(&self) -> bool {
        self.module.unit.is_some()
    }

    /// The module's nodes, and the function's.
    pub fn nodes(&mut self) -> (&'a Nodes, &mut Nodes) {
        (&self.module.nodes, &mut self.builder.debug().nodes)
    }

    #[inline]
    pub fn nodes_with(&self, id: Id) -> &Nodes {
        self.builder.function().debug.nodes.or(&self.module.nodes, id)
    }

    /// The text of a `metadata` argument, which may be in a list.
    pub(super) fn text_of(&self, argument: Val) -> &[u8] {
        let id = if argument.ty == TypeId::METADATA { Id(argument.value.0) } else { Id::NONE };
        let id = self.nodes_with(id).list(id).first().copied().unwrap_or(id);
        self.nodes_with(id).text(id)
    }

    pub fn describe_as(&mut self, subprogram: Id) {
        let entry = self.nodes_with(subprogram).entry(subprogram);
        if self.has_debug_info() && entry.is_some_and(|entry| entry.tag == DW_TAG_subprogram.0) {
            self.builder.debug().subprogram = subprogram;
        }
    }

    /// The instructions from `first` on come from this place.
    #[inline]
    pub fn locate(&mut self, first: Value, location: Location) {
        let end = self.next_value();
        self.builder.debug().locate(first..end, location);
        if let Some(described) = self.awaits_location.take() {
            self.bind(first, described, location.inlined_at);
        }
    }

    pub fn bind_with_next_location(&mut self, described: Described) {
        self.awaits_location = Some(described).filter(|_| self.has_debug_info());
    }

    pub fn bind(&mut self, at: Value, described: Described, inlined_at: Id) {
        let Described { relation, variable, expression, mut value } = described;
        let function = self.builder.function();
        let is_lost = value == Value::NONE
            || (!value.is_constant() && value >= at)
            || matches!(function.def(value).op, Op::Undef | Op::Placeholder);
        let width = if is_lost { 0 } else { function.type_of(value).bits() };
        if is_lost || (relation == Relation::Address && function.type_of(value) != function.pointer)
        {
            value = Value::NONE;
        }
        let bits = debug::fragment(self.nodes_with(expression).expression(expression));
        let binding =
            Binding { at, variable, inlined_at, expression, bits, relation, value, width };
        self.builder.debug().bindings.push(binding);
    }

    /// The value, unless it is an aggregate.
    pub fn scalar(&self, value: Val) -> Value {
        if self.ir(value.ty) == Type::VOID { Value::NONE } else { value.value }
    }

    /// The constant that a node holds, if it fits in a word.
    pub fn number_in(&mut self, node: Id) -> Value {
        match self.nodes_with(node).number(node) {
            Some((number, bits @ 1..=64)) => self.builder.int(Type::int(bits), number as i64),
            _ => Value::NONE,
        }
    }
}
