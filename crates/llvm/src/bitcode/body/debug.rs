//! A body's metadata, the locations of its instructions, and the records that bind variables.
//!
//! A location or a binding follows the instruction that it is about; a binding holds before it.

use bisel_ir::Value;
use bisel_ir::debug::{Id, Location, Node, Relation};

use super::Body;
use crate::bitcode::metadata::{DEBUG, Surroundings, id, required_id};
use crate::bitcode::stream::{Block, Buffer, Operands};
use crate::error::Res;
use crate::lower::{Described, Val};

const SAME_LOCATION: u64 = 33;
const LOCATION: u64 = 35;
const BLOCK_ADDRESS_USERS: u64 = 60;
const VALUE: u64 = 61;
const DECLARE: u64 = 62;
const ASSIGN: u64 = 63;
const PLAIN_VALUE: u64 = 64;
const DECLARE_VALUE: u64 = 66;

/// Whether the record only says something about the instructions around it.
#[inline]
pub fn is_annotation(code: u64) -> bool {
    matches!(code, SAME_LOCATION | LOCATION | BLOCK_ADDRESS_USERS..=DECLARE_VALUE)
}

impl Body<'_> {
    #[inline]
    pub(super) fn annotation(&mut self, code: u64, mut operands: Operands) -> Res<()> {
        match code {
            _ if !self.lower.has_debug_info() => return Ok(()),
            LOCATION => {
                let [line, column, scope, inlined_at] = operands.array()?;
                let (line, column) = (line as u32, column as u32);
                self.location =
                    Location { line, column, scope: id(scope), inlined_at: id(inlined_at) };
            }
            SAME_LOCATION => {}
            VALUE | DECLARE | ASSIGN | PLAIN_VALUE | DECLARE_VALUE => {
                return self.binding(code, operands);
            }
            _ => return Ok(()),
        }
        self.lower.locate(self.latest, self.location);
        Ok(())
    }

    #[inline(never)]
    fn binding(&mut self, code: u64, mut operands: Operands) -> Res<()> {
        let [location, variable, expression, value] = operands.array()?;
        let value = match code {
            PLAIN_VALUE => self.known_value(self.relative(value)),
            _ => self.value_in(required_id(value)),
        };
        let [location, variable, expression] = [location, variable, expression].map(required_id);
        let relation = if code == DECLARE { Relation::Address } else { Relation::Value };
        let inlined_at =
            self.lower.nodes_with(location).location(location).unwrap_or_default().inlined_at;
        self.lower.bind(
            self.latest,
            Described { relation, variable, expression, value },
            inlined_at,
        );
        Ok(())
    }

    /// What an older writer says with a call of `llvm.dbg.*`, whose location comes after it.
    pub(super) fn binding_call(&mut self, relation: Relation) {
        if let &[value, variable, expression, ..] = &self.lists.operands[..] {
            let (variable, expression) = (Id(variable.value.0), Id(expression.value.0));
            let value = self.value_in(Id(value.value.0));
            self.lower.bind_with_next_location(Described { relation, variable, expression, value });
        }
    }

    /// The value that a node wraps.
    fn value_in(&mut self, mut node: Id) -> Value {
        if let &[only] = self.lower.nodes_with(node).list(node) {
            node = only;
        }
        match self.lower.nodes_with(node).get(node) {
            Node::Foreign(number) => self.known_value(number),
            _ => self.lower.number_in(node),
        }
    }

    /// Describing a variable is no reason to refuse a function, so a bad value is just lost.
    fn known_value(&mut self, number: u32) -> Value {
        let known = match self.lists.values.get(number as usize) {
            Some(Val { value: Value::NONE, .. }) => self.import(number).ok().flatten(),
            known => known.copied(),
        };
        known.map_or(Value::NONE, |known| self.lower.scalar(known))
    }

    pub(super) fn metadata(&mut self, block: Block, buffer: &mut Buffer) -> Res<()> {
        let tables = self.lower.tables;
        let (outer, own) = self.lower.nodes();
        let around =
            Surroundings { nodes: outer, constants: &tables.constants, types: &tables.types };
        around.read(block, buffer, own, |_, _| {})
    }

    /// The function's own attachments have no instruction's number before their pairs.
    pub(super) fn attachments(&mut self, block: Block, buffer: &mut Buffer) -> Res<()> {
        block.for_each(buffer, |_, operands| {
            if let (pairs, []) = operands.as_chunks()
                && let Some(&[_, node]) = pairs.iter().find(|pair| pair[0] == DEBUG)
            {
                self.lower.describe_as(required_id(node));
            }
            Ok(())
        })
    }
}
