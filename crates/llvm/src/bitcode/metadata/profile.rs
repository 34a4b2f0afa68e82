//! Finds the nodes that weigh branches. Nothing is decoded until a branch names one.

use std::sync::OnceLock;

use super::{
    DISTINCT_NODE, GLOBAL_ATTACHMENT, INDEX, INDEX_OFFSET, KIND, NAME, NAMED_NODE, NODE, STRINGS,
    VALUE, split_strings,
};
use crate::bitcode::constants;
use crate::bitcode::stream::{Block, BlockInfo, Buffer, Entry, Extent, Operands};
use crate::constants::{Constants, Form};
use crate::error::Res;

const TAG: &[u8] = b"branch_weights";

/// As much of a node as weights need.
#[derive(Clone, Copy, Debug)]
enum Item {
    Tag,
    Number(u32),
    /// The first operand and the last two, each a node's number plus one.
    List([u32; 3]),
    Other,
}

/// Nodes, by their numbers.
#[derive(Debug, Default)]
pub struct Summary(Vec<Item>);

#[derive(Debug, Default)]
pub struct Profile<'a> {
    /// The module's blocks of metadata.
    pub blocks: Vec<Extent<'a>>,
    has_tag: OnceLock<bool>,
    summary: OnceLock<Summary>,
}

fn has_tag(extent: &Extent) -> bool {
    memchr::memmem::find(extent.bytes(), TAG).is_some()
}

impl<'a> Profile<'a> {
    /// Whether a function with this metadata of its own can have weights at all.
    pub fn may_weigh(&self, own: Option<Extent>) -> bool {
        *self.has_tag.get_or_init(|| self.blocks.iter().any(has_tag)) || own.iter().any(has_tag)
    }

    pub fn summary(&self, info: &'a BlockInfo, buffer: &mut Buffer, pool: &Constants) -> &Summary {
        self.summary.get_or_init(|| {
            let mut summary = Summary::default();
            let read =
                self.blocks.iter().try_for_each(|it| summary.read(it.open(info), buffer, pool));
            // Weights are only hints, so those of a damaged block are left out.
            read.map_or_else(|_| Summary::default(), |()| summary)
        })
    }
}

impl Summary {
    pub fn read(&mut self, mut block: Block, buffer: &mut Buffer, pool: &Constants) -> Res<()> {
        loop {
            let (code, operands) = match block.next(buffer)? {
                Entry::End => return Ok(()),
                Entry::Block(_) => continue,
                Entry::Record(code, operands) => (code, operands),
            };
            let item = match (code, operands) {
                (STRINGS, _) => {
                    let take =
                        |text| self.0.push(if text == TAG { Item::Tag } else { Item::Other });
                    split_strings(
                        std::mem::take(&mut block.blob),
                        Operands(operands).array()?,
                        take,
                    )?;
                    continue;
                }
                (NAME | NAMED_NODE | KIND | GLOBAL_ATTACHMENT | INDEX_OFFSET | INDEX, _) => {
                    continue;
                }
                (VALUE, &[_, id]) => {
                    match pool.items.get(constants::id(id) as usize).map(|it| it.form) {
                        Some(Form::Bits(bits)) => Item::Number(bits as u32),
                        Some(Form::Zero) => Item::Number(0),
                        _ => Item::Other,
                    }
                }
                (NODE | DISTINCT_NODE, &([tag, first, second] | [tag, _, first, second])) => {
                    Item::List([tag, first, second].map(constants::id))
                }
                _ => Item::Other,
            };
            self.0.push(item);
        }
    }

    /// `own` has the function's nodes, whose numbers follow on from these.
    pub fn weights(&self, own: &Summary, node: u32) -> Option<[u32; 2]> {
        let item = |number: u32| match (number as usize).checked_sub(self.0.len()) {
            Some(index) => own.0.get(index).copied(),
            None => Some(self.0[number as usize]),
        };
        let Item::List(operands) = item(node)? else { return None };
        match operands.map(|operand| item(operand.wrapping_sub(1))) {
            [Some(Item::Tag), Some(Item::Number(a)), Some(Item::Number(b))] => Some([a, b]),
            _ => None,
        }
    }
}
