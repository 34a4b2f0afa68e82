//! Finds the module flags and a GPU's annotations in the module's metadata.
//!
//! Metadata is numbered strings first, then record by record. A large block has an index of the
//! records' positions, and then only the few records that the flags need are decoded.

mod nodes;
mod profile;

pub use nodes::{DEBUG, Surroundings, id, required_id};
pub use profile::{Profile, Summary};

use super::bits::Bits;
use super::constants;
use super::stream::{Block, Buffer, Entry, Operands, string};
use crate::constants::{ConstId, Constant, Constants, Form};
use crate::error::{Res, error, fail};
use crate::gpu::Annotation;
use crate::parsed::Flags;

const VALUE: u64 = 2;
const NODE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_NODE: u64 = 5;
const KIND: u64 = 6;
const NAMED_NODE: u64 = 10;
const STRINGS: u64 = 35;
const GLOBAL_ATTACHMENT: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;

/// More flags than this are not looked at; front ends write about ten.
const MOST_FLAGS: usize = 256;
/// No annotation that we know has a longer key.
const MOST_KEY_BYTES: usize = 64;

struct Metadata<'a> {
    block: Block<'a>,
    strings: Vec<&'a [u8]>,
    /// Where each record that has a number starts.
    positions: Vec<u64>,
}

pub fn read_flags(
    block: Block,
    buffer: &mut Buffer,
    pool: &Constants,
    flags: &mut Flags,
) -> Res<()> {
    let mut metadata = Metadata { block, strings: Vec::new(), positions: Vec::new() };
    for id in metadata.scan(b"llvm.module.flags", buffer)?.into_iter().take(MOST_FLAGS) {
        flags.any = true;
        // The operands of a node are numbers plus one.
        let Some((NODE | DISTINCT_NODE, &[_, key, value])) = metadata.record(id, buffer)? else {
            fail!("a module flag is malformed");
        };
        let (key, value) = (key.wrapping_sub(1), value.wrapping_sub(1));
        let Some(key) = metadata.strings.get(key as usize).copied() else { continue };
        if let Some(text) = metadata.strings.get(value as usize) {
            flags.set_string(key, text);
        } else if let Some((VALUE, &[_, constant])) = metadata.record(value, buffer)?
            && let Some(Constant { form: Form::Bits(number), .. }) =
                pool.items.get(constants::id(constant) as usize)
        {
            flags.set_number(key, *number);
        }
    }
    Ok(())
}

/// Each node is a global, and then keys and values in turn.
pub fn annotations(block: Block, buffer: &mut Buffer, pool: &Constants) -> Res<Vec<Annotation>> {
    let mut metadata = Metadata { block, strings: Vec::new(), positions: Vec::new() };
    let (mut annotations, malformed) = (Vec::new(), || error!("an annotation is malformed"));
    let mut nodes = metadata.scan(b"nvvm.annotations", buffer)?;
    nodes.sort_unstable();
    nodes.dedup();
    for id in nodes {
        let Some((NODE | DISTINCT_NODE, &[subject, ref pairs @ ..])) =
            metadata.record(id, buffer)?
        else {
            continue;
        };
        let pairs = pairs.as_chunks().0.to_vec();
        // A global that has been dropped leaves its node behind.
        let Some(subject) = metadata.constant(subject.wrapping_sub(1), buffer)? else { continue };
        for [key, value] in pairs {
            let key = metadata.strings.get(key.wrapping_sub(1) as usize).ok_or_else(malformed)?;
            let key = key[..key.len().min(MOST_KEY_BYTES)].to_vec();
            let value = metadata.number(value.wrapping_sub(1), pool, buffer)?;
            annotations.push(Annotation { subject, key, value });
        }
    }
    Ok(annotations)
}

impl Metadata<'_> {
    fn constant(&mut self, id: u64, buffer: &mut Buffer) -> Res<Option<ConstId>> {
        Ok(match self.record(id, buffer)? {
            Some((VALUE, &[_, constant])) => Some(constants::id(constant)),
            _ => None,
        })
    }

    fn number(&mut self, id: u64, pool: &Constants, buffer: &mut Buffer) -> Res<Option<i64>> {
        Ok(match self.constant(id, buffer)?.and_then(|id| pool.items.get(id as usize)) {
            Some(Constant { form: Form::Bits(number), .. }) => Some(*number),
            Some(Constant { form: Form::Zero, .. }) => Some(0),
            _ => None,
        })
    }

    /// Notes where everything is, and gives the operands of the node with that name.
    fn scan(&mut self, wanted: &[u8], buffer: &mut Buffer) -> Res<Vec<u64>> {
        let (mut name, mut indexed_from) = (Vec::new(), 0);
        loop {
            self.block.read_abbreviations()?;
            let position = self.block.position();
            let (code, mut operands) = match self.block.next(buffer)? {
                Entry::End => return Ok(Vec::new()),
                Entry::Block(_) => continue,
                Entry::Record(code, operands) => (code, Operands(operands)),
            };
            match code {
                STRINGS => {
                    let blob = std::mem::take(&mut self.block.blob);
                    split_strings(blob, operands.array()?, |text| self.strings.push(text))?;
                }
                INDEX_OFFSET => {
                    let [low, high] = operands.array()?;
                    indexed_from = self.block.position();
                    self.block.seek(indexed_from.saturating_add(low | high << 32))?;
                }
                INDEX => self.positions.extend(operands.0.iter().map(|&distance| {
                    indexed_from = indexed_from.saturating_add(distance);
                    indexed_from
                })),
                NAME => name = string(operands.0),
                NAMED_NODE if name == wanted => return Ok(operands.0.to_vec()),
                NAMED_NODE | KIND | GLOBAL_ATTACHMENT => {}
                _ => self.positions.push(position),
            }
        }
    }

    fn record<'r>(&mut self, id: u64, buffer: &'r mut Buffer) -> Res<Option<(u64, &'r [u64])>> {
        let index = (id as usize).wrapping_sub(self.strings.len());
        let Some(&position) = self.positions.get(index) else { return Ok(None) };
        self.block.seek(position)?;
        Ok(match self.block.next(buffer)? {
            Entry::Record(code, operands) => Some((code, operands)),
            _ => None,
        })
    }
}

/// The blob holds the lengths, and from `offset` on the characters.
fn split_strings<'a>(
    blob: &'a [u8],
    [count, offset]: [u64; 2],
    mut take: impl FnMut(&'a [u8]),
) -> Res<()> {
    let malformed = || error!("the strings of the metadata are malformed");
    let (lengths, mut text) = blob.split_at_checked(offset as usize).ok_or_else(malformed)?;
    if count > lengths.len() as u64 * 8 / 6 {
        return Err(malformed());
    }
    let mut lengths = Bits { data: lengths, position: 0 };
    for _ in 0..count {
        take(text.split_off(..lengths.vbr6() as usize).ok_or_else(malformed)?);
    }
    Ok(())
}
