//! The bitstream container: nested blocks of records, which abbreviations may compress.
//!
//! A block lies within its parent, every entry takes at least two bits and every element of a list
//! at least one, so reading is linear in the input whatever that holds.

use super::abbreviation::{Abbreviation, Scalars, Tail};
use super::bits::Bits;
use crate::error::{Error, Res, error, fail};
use crate::limits::{MAX_ABBREVIATION_OPERANDS, MAX_ALIGN_LOG2};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

/// The abbreviations that every later block of a kind starts with, by the block's id.
#[derive(Debug, Default)]
pub struct BlockInfo([Shared; 32]);

#[derive(Debug, Default)]
struct Shared {
    abbreviations: Vec<Abbreviation>,
    /// Where each was defined. Zig writes the module's metadata first, and that is read last.
    positions: Vec<u64>,
}

impl BlockInfo {
    pub fn read(&mut self, extent: Extent, buffer: &mut Buffer) -> Res<()> {
        const SET_BLOCK_ID: u64 = 1;
        let (mut block, mut target) = (extent.open_plain(), None);
        loop {
            match block.bits.fixed(block.width) {
                _ if block.bits.position > block.end => return Err(overrun()),
                END_BLOCK => return Ok(()),
                ENTER_BLOCK => _ = block.enter()?,
                DEFINE_ABBREVIATION => {
                    let abbreviation = Abbreviation::parse(&mut block.bits)?;
                    if let Some(list) = target.and_then(|id: u64| self.0.get_mut(id as usize)) {
                        list.abbreviations.push(abbreviation);
                        list.positions.push(block.bits.position);
                    }
                }
                id => {
                    if let (SET_BLOCK_ID, [block_id, ..]) = block.read_record(id, buffer)? {
                        target = Some(*block_id);
                    }
                }
            }
        }
    }
}

/// Where a block is, so that it can be read later, or never.
#[derive(Clone, Copy, Debug)]
pub struct Extent<'a> {
    pub id: u64,
    bits: Bits<'a>,
    end: u64,
    width: u32,
}

impl<'a> Extent<'a> {
    /// The top level of a file, after its magic number.
    pub fn file(data: &'a [u8]) -> Extent<'a> {
        Extent { id: 0, bits: Bits { data, position: 32 }, end: data.len() as u64 * 8, width: 2 }
    }

    /// The bytes that hold it.
    pub fn bytes(&self) -> &'a [u8] {
        let range = self.bits.position as usize / 8..self.end as usize / 8;
        self.bits.data.get(range).unwrap_or_default()
    }

    pub fn bit_count(&self) -> u64 {
        self.end - self.bits.position
    }

    #[inline]
    pub fn open(self, info: &'a BlockInfo) -> Block<'a> {
        let shared = info.0.get(self.id as usize).map_or(&[][..], |all| {
            &all.abbreviations[..all.positions.partition_point(|&at| at <= self.bits.position)]
        });
        Block { shared, ..self.open_plain() }
    }

    /// Opens a block that takes no abbreviations from outside.
    #[inline]
    pub fn open_plain(self) -> Block<'a> {
        let Extent { bits, end, width, .. } = self;
        Block { bits, end, width, shared: &[], own: Vec::new(), blob: &[] }
    }
}

/// Holds the operands of the latest record.
#[derive(Debug)]
pub struct Buffer(Vec<u64>);

impl Default for Buffer {
    fn default() -> Buffer {
        Buffer(vec![0; MAX_ABBREVIATION_OPERANDS as usize])
    }
}

impl Buffer {
    #[inline(always)]
    fn scalars(&mut self) -> &mut Scalars {
        self.0.first_chunk_mut().expect("the buffer never shrinks")
    }

    #[inline(always)]
    fn slots(&mut self, start: usize, count: usize) -> &mut [u64] {
        if self.0.len() < start + count {
            self.0.resize(start + count, 0);
        }
        &mut self.0[start..start + count]
    }
}

pub enum Entry<'a, 'r> {
    End,
    /// It has been stepped over.
    Block(Extent<'a>),
    /// The code and the operands.
    Record(u64, &'r [u64]),
}

pub struct Block<'a> {
    bits: Bits<'a>,
    end: u64,
    width: u32,
    shared: &'a [Abbreviation],
    own: Vec<Abbreviation>,
    /// That of the latest record that had one.
    pub blob: &'a [u8],
}

#[cold]
fn overrun() -> Box<Error> {
    error!("a record runs past the end of its block: the bitcode is damaged")
}

impl<'a> Block<'a> {
    pub fn position(&self) -> u64 {
        self.bits.position
    }

    pub fn seek(&mut self, position: u64) -> Res<()> {
        if position > self.end {
            return Err(overrun());
        }
        self.bits.position = position;
        Ok(())
    }

    #[inline]
    pub fn bits_left(&self) -> u64 {
        self.end.saturating_sub(self.bits.position)
    }

    #[inline(always)]
    pub fn next<'r>(&mut self, buffer: &'r mut Buffer) -> Res<Entry<'a, 'r>> {
        loop {
            match self.bits.fixed(self.width) {
                id @ UNABBREVIATED.. => {
                    let (code, operands) = self.read_record(id, buffer)?;
                    return Ok(Entry::Record(code, operands));
                }
                _ if self.bits.position > self.end => return Err(overrun()),
                END_BLOCK => return Ok(Entry::End),
                ENTER_BLOCK => return self.enter().map(Entry::Block),
                _ => self.define_abbreviation()?,
            }
        }
    }

    /// Calls `visit` with each record. Nested blocks are skipped.
    pub fn for_each(
        mut self,
        buffer: &mut Buffer,
        mut visit: impl FnMut(u64, &[u64]) -> Res<()>,
    ) -> Res<()> {
        loop {
            match self.next(buffer)? {
                Entry::End => return Ok(()),
                Entry::Block(_) => {}
                Entry::Record(code, operands) => visit(code, operands)?,
            }
        }
    }

    /// Reads any definitions that come next, so that the position is that of the next entry.
    pub fn read_abbreviations(&mut self) -> Res<()> {
        while self.bits_left() > 0 && { self.bits }.fixed(self.width) == DEFINE_ABBREVIATION {
            self.bits.fixed(self.width);
            self.define_abbreviation()?;
        }
        Ok(())
    }

    #[cold]
    fn define_abbreviation(&mut self) -> Res<()> {
        self.own.push(Abbreviation::parse(&mut self.bits)?);
        Ok(())
    }

    fn enter(&mut self) -> Res<Extent<'a>> {
        let (id, width) = (self.bits.vbr(8), self.bits.vbr(4));
        self.bits.align_to_word();
        let length = self.bits.fixed(32) * 32;
        let (bits, end) = (self.bits, self.bits.position + length);
        if end > self.end {
            fail!(
                "a block runs past the end of what holds it: the bitcode is truncated or damaged"
            );
        } else if !(2..=32).contains(&width) {
            fail!("a block has abbreviation ids of {width} bits");
        }
        self.bits.position = end;
        Ok(Extent { id, bits, end, width: width as u32 })
    }

    #[inline(always)]
    fn abbreviation(&self, id: u64) -> Option<&Abbreviation> {
        let index = id.wrapping_sub(UNABBREVIATED + 1) as usize;
        self.shared.get(index).or_else(|| self.own.get(index - self.shared.len()))
    }

    #[inline(always)]
    fn list_length(&self, bits: &mut Bits, element_bits: u32) -> Res<usize> {
        let count = bits.vbr6();
        if count.saturating_mul(element_bits.into()) > self.end.saturating_sub(bits.position) {
            return Err(overrun());
        }
        Ok(count as usize)
    }

    #[inline(always)]
    fn read_record<'r>(&mut self, id: u64, buffer: &'r mut Buffer) -> Res<(u64, &'r [u64])> {
        // A copy, so that the position stays in a register.
        let mut bits = self.bits;
        let mut len = 1;
        if id == UNABBREVIATED {
            buffer.0[0] = bits.vbr6();
            let count = self.list_length(&mut bits, 6)?;
            for slot in buffer.slots(1, count) {
                *slot = bits.vbr6();
            }
            len += count;
        } else {
            let Some(abbreviation) = self.abbreviation(id) else {
                fail!("abbreviation {id} is not defined: the bitcode is damaged");
            };
            len = abbreviation.read_scalars(&mut bits, buffer.scalars());
            if let Tail::Array(element) = abbreviation.tail {
                let count = self.list_length(&mut bits, element.width)?;
                for slot in buffer.slots(len, count) {
                    *slot = element.read(&mut bits);
                }
                len += count;
            } else if !matches!(abbreviation.tail, Tail::None) {
                (bits.position, self.blob) = self.read_blob(bits, abbreviation.tail)?;
            }
        }
        self.bits.position = bits.position;
        if bits.position > self.end {
            return Err(overrun());
        }
        Ok((buffer.0[0], &buffer.0[1..len]))
    }

    #[cold]
    fn read_blob(&self, mut bits: Bits<'a>, tail: Tail) -> Res<(u64, &'a [u8])> {
        if let Tail::Malformed = tail {
            fail!("a record uses an abbreviation that is malformed");
        }
        let len = self.list_length(&mut bits, 8)?;
        bits.align_to_word();
        let start = (bits.position / 8) as usize;
        let blob = bits.data.get(start..start + len).ok_or_else(overrun)?;
        bits.position += len as u64 * 8;
        bits.align_to_word();
        Ok((bits.position, blob))
    }

    /// If the next record has one of the codes and is abbreviated as just an array, appends its
    /// elements as bytes and gives the code. A long string then never takes eight times its size.
    #[inline]
    pub fn next_string(&mut self, codes: [u64; 2], out: &mut Vec<u8>) -> Res<Option<u64>> {
        let mut bits = self.bits;
        let shape = self.abbreviation(bits.fixed(self.width)).and_then(Abbreviation::as_array);
        let Some((code, element)) = shape.filter(|(code, _)| codes.contains(code)) else {
            return Ok(None);
        };
        let count = self.list_length(&mut bits, element.width)?;
        out.extend((0..count).map(|_| element.read(&mut bits) as u8));
        self.seek(bits.position)?;
        Ok(Some(code))
    }
}

/// The operands of a record that have not been used yet.
#[derive(Clone, Copy, Debug)]
pub struct Operands<'r>(pub &'r [u64]);

impl<'r> Operands<'r> {
    #[inline(always)]
    pub fn next(&mut self) -> Res<u64> {
        self.array().map(|[operand]| operand)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Res<[u64; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(*first)
    }

    pub fn take(&mut self, count: u64) -> Res<&'r [u64]> {
        self.0.split_off(..count as usize).ok_or_else(too_short)
    }

    /// Steps over a range of integers of that width.
    pub fn skip_range(&mut self, width: u64) -> Res<()> {
        let words = if width > 64 { self.next()? } else { 2 };
        self.take((words >> 32) + (words & 0xffff_ffff)).map(drop)
    }
}

#[cold]
fn too_short() -> Box<Error> {
    error!("a record has too few operands")
}

/// The operands as the characters of a string.
pub fn string(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&character| character as u8).collect()
}

/// Undoes the encoding that keeps the sign in the lowest bit.
#[inline]
pub fn signed(operand: u64) -> i64 {
    match operand {
        1 => i64::MIN,
        _ if operand & 1 == 0 => (operand >> 1) as i64,
        _ => -((operand >> 1) as i64),
    }
}

/// An alignment is stored as its log2 plus one, or as zero if there is none.
#[inline]
pub fn alignment(operand: u64) -> Res<Option<u8>> {
    if operand > u64::from(MAX_ALIGN_LOG2) + 1 {
        fail!("an alignment is larger than 2^{MAX_ALIGN_LOG2}");
    }
    Ok((operand as u8).checked_sub(1))
}
