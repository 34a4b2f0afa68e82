//! Decodes a whole block of metadata: the module's, or that of one function.
//!
//! A node's id is one more than its number in the bitcode, as in most operands of records.

use bisel_ir::debug::{Flags, Id, Location, Node, Nodes};

use super::{
    DISTINCT_NODE, GLOBAL_ATTACHMENT, INDEX, INDEX_OFFSET, KIND, NAME, NAMED_NODE, NODE, STRINGS,
    VALUE, split_strings,
};
use crate::bitcode::constants;
use crate::bitcode::stream::{Block, Buffer, Entry, Operands, signed, string};
use crate::constants::{Constants, Form};
use crate::error::Res;
use crate::metadata::Metadata;
use crate::metadata::kinds::{COMPOSITE_TYPE, ENUMERATOR, Field, Kind, NAMESPACE};
use crate::types::{Class, Types};

const LOCATION: u64 = 7;
const EXPRESSION: u64 = 29;
const ARGUMENT_LIST: u64 = 46;
/// The kind of attachment that is `!dbg`.
pub const DEBUG: u64 = 0;

pub fn id(operand: u64) -> Id {
    Id(u32::try_from(operand).unwrap_or(0))
}

/// For the few operands that cannot be null, and so are plain numbers.
pub fn required_id(operand: u64) -> Id {
    id(operand.wrapping_add(1))
}

/// What a block may refer to.
pub struct Surroundings<'a> {
    pub nodes: &'a Nodes,
    pub constants: &'a Constants,
    pub types: &'a Types,
}

impl Surroundings<'_> {
    pub fn read_module(&self, block: Block, buffer: &mut Buffer, into: &mut Metadata) -> Res<()> {
        let (Metadata { nodes, units, attachments }, mut name) = (into, Vec::new());
        self.read(block, buffer, nodes, |code, operands| match (code, operands) {
            (NAME, _) => name = string(operands),
            (NAMED_NODE, _) if name == b"llvm.dbg.cu" => {
                units.extend(operands.iter().copied().map(required_id));
            }
            (GLOBAL_ATTACHMENT, [global, pairs @ ..]) => {
                let described = pairs.as_chunks().0.iter().filter(|&&[kind, _]| kind == DEBUG);
                attachments
                    .extend(described.map(|pair| (constants::id(*global), required_id(pair[1]))));
            }
            _ => {}
        })
    }

    /// `other` gets the records that are no nodes.
    pub fn read(
        &self,
        mut block: Block,
        buffer: &mut Buffer,
        nodes: &mut Nodes,
        mut other: impl FnMut(u64, &[u64]),
    ) -> Res<()> {
        loop {
            match block.next(buffer)? {
                Entry::End => return Ok(()),
                Entry::Block(_) => {}
                Entry::Record(STRINGS, operands) => {
                    split_strings(
                        std::mem::take(&mut block.blob),
                        Operands(operands).array()?,
                        |text| {
                            let node = nodes.new_text(text);
                            nodes.push(node);
                        },
                    )?;
                }
                Entry::Record(
                    code @ (NAME | NAMED_NODE | KIND | GLOBAL_ATTACHMENT | INDEX_OFFSET | INDEX),
                    operands,
                ) => other(code, operands),
                Entry::Record(code, operands) => {
                    let node = self.node(code, operands, nodes);
                    nodes.push(node);
                }
            }
        }
    }

    fn node(&self, code: u64, operands: &[u64], nodes: &mut Nodes) -> Node {
        match (code, operands) {
            (LOCATION, &[_, line, column, scope, inlined_at, ..]) => Node::Location(Location {
                line: line as u32,
                column: column as u32,
                scope: required_id(scope),
                inlined_at: id(inlined_at),
            }),
            (VALUE, &[_, value]) => self.value(constants::id(value), nodes),
            (NODE | DISTINCT_NODE, _) => nodes.new_list(operands.iter().copied().map(id)),
            (ARGUMENT_LIST, _) => nodes.new_list(operands.iter().copied().map(required_id)),
            (EXPRESSION, [_, words @ ..]) => nodes.new_expression(words),
            (_, [first, fields @ ..]) => Kind::with_code(code)
                .map_or(Node::None, |kind| self.entry(kind, *first, fields, nodes)),
            _ => Node::None,
        }
    }

    /// Any value but an integer constant is left as its number.
    fn value(&self, value: u32, nodes: &mut Nodes) -> Node {
        let constant = self.constants.items.get(value as usize).filter(|it| !it.is_gap());
        let integer = constant.map(|it| (it.form, &self.types[it.ty]));
        let Some((form, ty)) =
            integer.filter(|(_, ty)| ty.class == Class::Int && !ty.ir.is_vector())
        else {
            return Node::Foreign(value);
        };
        let number = match form {
            Form::Zero => 0,
            Form::Bits(bits) => bits.into(),
            Form::Bytes(run) => match run.of(&self.constants.bytes).first_chunk() {
                Some(bytes) => i128::from_le_bytes(*bytes),
                None => return Node::None,
            },
            _ => return Node::None,
        };
        nodes.new_number(number, ty.ir.bits())
    }

    fn entry(&self, kind: &Kind, first: u64, operands: &[u64], nodes: &mut Nodes) -> Node {
        const SUBPROGRAM: u16 = gimli::constants::DW_TAG_subprogram.0;
        let mut entry = kind.blank();
        let mask = if kind.code == COMPOSITE_TYPE { 4 } else { 2 };
        let are_sizes_nodes = first & mask != 0 && entry.tag != SUBPROGRAM;
        for (&(_, field), &operand) in kind.fields[..kind.in_record].iter().zip(operands) {
            let number = match field {
                Field::Size | Field::Offset if are_sizes_nodes => nodes
                    .or(self.nodes, id(operand))
                    .number(id(operand))
                    .map_or(0, |it| it.0 as u64),
                _ => operand,
            };
            field.set(&mut entry, number);
        }
        match (kind.code, operands) {
            (NAMESPACE, _) => Field::Flag(Flags::EXPORT_SYMBOLS).set(&mut entry, first & 2),
            // The value has no node of its own, so an enumerator keeps it in its sizes.
            (ENUMERATOR, &[bits, _, low, ref high @ ..]) => {
                Field::Flag(Flags::UNSIGNED).set(&mut entry, first & 2);
                let high = high.first().map_or(0, |&word| signed(word));
                let value = i128::from(high) << 64 | i128::from(signed(low) as u64);
                let spare = 128u64.saturating_sub(bits).min(127);
                let value = if first & 2 == 0 { value << spare >> spare } else { value };
                (entry.size, entry.offset) = (value as u64, (value >> 64) as u64);
            }
            _ => {}
        }
        nodes.new_entry(entry)
    }
}
