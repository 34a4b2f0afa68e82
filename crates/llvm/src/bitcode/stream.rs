//! The bitstream container: nested blocks of records, which abbreviations may compress.
//!
//! A block lies within its parent, every entry takes at least two bits and every element of a list
//! at least one, so reading is linear in the input whatever that holds.

use super::bits::{Bits, PEEK_BITS};
use crate::error::{Error, Res, error, fail};
use crate::limits::{MAX_ABBREVIATION_OPERANDS, MAX_ALIGN_LOG2};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// A scalar of an abbreviation, in a form in which all kinds are read by the same arithmetic.
#[derive(Clone, Copy, Debug, Default)]
struct Field {
    literal: u64,
    mask: u64,
    /// The bit that says that another chunk follows; zero unless the width is variable.
    more: u64,
    width: u32,
    is_char6: bool,
    /// The fields before may have used up the bits that were fetched for them.
    refill: bool,
}

impl Field {
    fn fixed(width: u32) -> Field {
        Field { mask: (1 << width) - 1, width, ..Field::default() }
    }

    #[inline(always)]
    fn read(&self, bits: &mut Bits) -> u64 {
        if self.more != 0 {
            return if self.width == 6 { bits.vbr6() } else { bits.vbr(self.width) };
        }
        let value = bits.fixed(self.width) | self.literal;
        if self.is_char6 { CHAR6[value as usize % 64].into() } else { value }
    }
}

#[derive(Clone, Copy, Debug)]
enum Tail {
    None,
    Array(Field),
    Blob,
}

#[derive(Clone, Debug)]
pub struct Abbreviation {
    /// The first is the record's code.
    fields: Vec<Field>,
    tail: Tail,
    /// No field is a character, or so wide that two chunks overflow a fetch.
    is_simple: bool,
}

impl Abbreviation {
    fn parse(bits: &mut Bits) -> Res<Abbreviation> {
        let count = bits.vbr(5);
        if !(1..=MAX_ABBREVIATION_OPERANDS).contains(&count) {
            fail!("an abbreviation has {count} operands");
        }
        let (mut fields, mut tail) = (Vec::with_capacity(count as usize), Tail::None);
        for index in 0..count {
            if bits.fixed(1) == 1 {
                fields.push(Field { literal: bits.vbr(8), ..Field::default() });
                continue;
            }
            match bits.fixed(3) {
                encoding @ (1 | 2) => fields.push(match (encoding, bits.vbr(5)) {
                    (_, 0) => Field::default(),
                    (1, width @ 1..=32) => Field::fixed(width as u32),
                    (2, width @ 2..=32) => {
                        Field { more: 1 << (width - 1), ..Field::fixed(width as u32) }
                    }
                    (_, width) => fail!("an abbreviation has a field of {width} bits"),
                }),
                3 if index + 2 == count => tail = Tail::Array(Field::default()),
                4 => fields.push(Field { is_char6: true, ..Field::fixed(6) }),
                5 if index + 1 == count && matches!(tail, Tail::None) => tail = Tail::Blob,
                _ => fail!("an abbreviation is malformed"),
            }
        }
        if let Tail::Array(element) = &mut tail {
            *element = fields.pop().unwrap_or_default();
        }
        if fields.is_empty() || matches!(tail, Tail::Array(Field { width: 0, .. })) {
            fail!("an abbreviation is malformed");
        }
        let mut used = 0;
        for field in &mut fields {
            let most = field.width << u32::from(field.more != 0);
            field.refill = used + most > PEEK_BITS;
            used = if field.refill { most } else { used + most };
        }
        let is_simple = fields.iter().all(|field| !field.is_char6 && field.more < 1 << 16);
        Ok(Abbreviation { fields, tail, is_simple })
    }

    /// Reads the scalars into the start of `out`.
    #[inline(always)]
    fn read_fields(&self, bits: &mut Bits, out: &mut [u64]) {
        if !self.is_simple {
            return self.fields.iter().zip(out).for_each(|(field, slot)| *slot = field.read(bits));
        }
        let mut word = bits.peek();
        for (field, slot) in self.fields.iter().zip(out) {
            if field.refill {
                word = bits.peek();
            }
            // One chunk or two is a toss-up, so take both without a branch.
            let has_second = word & field.more != 0;
            let second = (word >> field.width) & field.mask & u64::from(has_second).wrapping_neg();
            if second & field.more != 0 {
                *slot = bits.vbr(field.width);
                word = bits.peek();
                continue;
            }
            *slot =
                (word & field.mask & !field.more) | (second << field.width) >> 1 | field.literal;
            let used = field.width << u32::from(has_second);
            word >>= used;
            bits.position += u64::from(used);
        }
    }
}

/// The abbreviations that every block of a kind starts with, by the block's id.
#[derive(Debug, Default)]
pub struct BlockInfo([Vec<Abbreviation>; 32]);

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
                        list.push(abbreviation);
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

    pub fn bit_count(&self) -> u64 {
        self.end - self.bits.position
    }

    #[inline]
    pub fn open(self, info: &'a BlockInfo) -> Block<'a> {
        let shared = info.0.get(self.id as usize).map_or(&[][..], Vec::as_slice);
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
            buffer.slots(1, count).fill_with(|| bits.vbr6());
            len += count;
        } else {
            let Some(abbreviation) = self.abbreviation(id) else {
                fail!("abbreviation {id} is not defined: the bitcode is damaged");
            };
            abbreviation.read_fields(&mut bits, &mut buffer.0);
            len = abbreviation.fields.len();
            match &abbreviation.tail {
                Tail::None => {}
                Tail::Array(element) => {
                    let count = self.list_length(&mut bits, element.width)?;
                    buffer.slots(len, count).fill_with(|| element.read(&mut bits));
                    len += count;
                }
                Tail::Blob => (bits, self.blob) = self.read_blob(bits)?,
            }
        }
        self.bits.position = bits.position;
        if bits.position > self.end {
            return Err(overrun());
        }
        Ok((buffer.0[0], &buffer.0[1..len]))
    }

    #[cold]
    fn read_blob(&self, mut bits: Bits<'a>) -> Res<(Bits<'a>, &'a [u8])> {
        let len = self.list_length(&mut bits, 8)?;
        bits.align_to_word();
        let start = (bits.position / 8) as usize;
        let blob = bits.data.get(start..start + len).ok_or_else(overrun)?;
        bits.position += len as u64 * 8;
        bits.align_to_word();
        Ok((bits, blob))
    }

    /// If the next record has one of the codes and is abbreviated as just an array, appends its
    /// elements as bytes and gives the code. A long string then never takes eight times its size.
    #[inline]
    pub fn next_string(&mut self, codes: [u64; 2], out: &mut Vec<u8>) -> Res<Option<u64>> {
        let mut bits = self.bits;
        let Some(Abbreviation { fields, tail: Tail::Array(element), .. }) =
            self.abbreviation(bits.fixed(self.width))
        else {
            return Ok(None);
        };
        let [Field { literal: code, width: 0, .. }] = fields[..] else { return Ok(None) };
        if !codes.contains(&code) {
            return Ok(None);
        }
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
