//! Debug information: nodes as operations, source locations, and what a binding says.
//!
//! Nodes refer to each other by number, and are never trusted; see [`bisel_ir::debug`].

use std::ops::Range;

use bisel_ir::Value;
use bisel_ir::debug::{Binding, Entry, Id, Location, Node, Nodes, Relation};
use bisel_mlir::{self as mlir, Attribute, Operation};

use crate::field::{Builder, Bytes, Fields, Names, Record, Scope, record, require};

pub const NODE: &str = "bisel.node";

/// Those from `first` on.
pub fn write_nodes<'n>(
    nodes: &'n Nodes,
    first: Id,
    names: &'n Names<'n>,
) -> impl Iterator<Item = Operation<'static>> + 'n {
    let end = if nodes.end() == Id::BEYOND { first } else { nodes.end() };
    (first.0..end.0).map(Id).map(move |id| {
        let mut out = Builder::new(names);
        out.immediate(&id);
        match nodes.get(id) {
            Node::None | Node::Foreign(_) => {}
            Node::Text(..) => out.put("text", &Some(Bytes(nodes.text(id).into()))),
            Node::List(..) => out.put("list", &Some(nodes.list(id).to_vec())),
            Node::Expression(..) => out.put("expression", &Some(nodes.expression(id).to_vec())),
            Node::Number { .. } => {
                let (number, bits) = nodes.number(id).unwrap_or_default();
                out.put("number", &(number as u64, (number >> 64) as i64));
                out.put("bits", &bits);
            }
            Node::Location(location) => out.put("location", &location),
            Node::Entry(_) => {
                let entry = nodes.entry(id).copied().unwrap_or_default();
                out.put("tag", &Some(0u16).filter(|_| entry.tag == 0));
                entry.put(&mut out);
            }
        }
        out.operation(NODE)
    })
}

pub fn read_node(operation: &Operation, scope: &Scope, nodes: &mut Nodes) -> mlir::Result<()> {
    Fields::of(operation, scope, |fields| {
        require!(fields.immediate::<Id>()? == nodes.end(), "the next node is {}", nodes.end().0);
        let node = if let Some(Bytes(text)) = fields.given("text")? {
            nodes.new_text(&text)
        } else if let Some(list) = fields.given::<Vec<Id>>("list")? {
            nodes.new_list(list)
        } else if let Some(words) = fields.given::<Vec<u64>>("expression")? {
            nodes.new_expression(&words)
        } else if let Some((low, high)) = fields.given::<(u64, i64)>("number")? {
            nodes.new_number(i128::from(high) << 64 | i128::from(low), fields.get("bits")?)
        } else if let Some(location) = fields.given("location")? {
            Node::Location(location)
        } else if fields.raw("tag").is_some() {
            nodes.new_entry(Entry::take(fields)?)
        } else {
            Node::None
        };
        nodes.push(node);
        Ok(())
    })
}

/// A body's nodes, and those of its module.
#[derive(Clone, Copy)]
pub struct Sources<'a>(pub &'a Nodes, pub &'a Nodes);

impl Sources<'_> {
    /// `fused<[scope, inlined_at]>["file":line:column]`. The file is only for people to read.
    pub fn write(self, location: Option<Location>) -> Option<Box<mlir::Location<'static>>> {
        let Location { line, column, scope, inlined_at } = location?;
        let entry = |id| self.0.or(self.1, id).entry(id);
        let name = entry(scope).and_then(|it| entry(it.file)).map_or(Id::NONE, |file| file.name);
        let name = self.0.or(self.1, name).text(name).to_vec().into();
        let ids = [scope].into_iter().chain((inlined_at != Id::NONE).then_some(inlined_at));
        let ids = Attribute::Array(ids.map(|id| Attribute::Integer(id.0.into())).collect());
        let place = mlir::Location::File { name, line, column };
        Some(Box::new(mlir::Location::Fused(Some(ids), vec![place])))
    }
}

/// A location of any other shape has no scope, and so says nothing to a debugger.
pub fn read_location(location: Option<&mlir::Location>) -> Option<Location> {
    let mlir::Location::Fused(Some(Attribute::Array(ids)), parts) = location? else { return None };
    let [mlir::Location::File { line, column, .. }] = parts[..] else { return None };
    let id = |index: usize| Some(Id(ids.get(index)?.as_integer()?.try_into().ok()?));
    Some(Location { line, column, scope: id(0)?, inlined_at: id(1).unwrap_or_default() })
}

/// A [`Binding`] without its place. Its value is a name in a string and no operand, since it need
/// not be available there, and must keep nothing alive.
pub struct Tie {
    variable: Id,
    inlined_at: Id,
    expression: Id,
    bits: Range<u32>,
    relation: Relation,
    width: u32,
    pub value: Option<String>,
}

record!(Tie {
    "variable" variable, "value" value, "inlined_at" inlined_at, "expression" expression,
    "bits" bits, "relation" relation, "width" width,
});

impl Tie {
    pub fn new(binding: &Binding, value: Option<String>) -> Tie {
        let Binding { variable, inlined_at, expression, bits, relation, width, at: _, value: _ } =
            binding.clone();
        Tie { variable, inlined_at, expression, bits, relation, width, value }
    }

    pub fn binding(self, at: Value, value: Value) -> Binding {
        let Tie { variable, inlined_at, expression, bits, relation, width, value: _ } = self;
        Binding { at, variable, inlined_at, expression, bits, relation, value, width }
    }
}
