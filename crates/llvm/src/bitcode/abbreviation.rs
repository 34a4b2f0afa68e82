//! An abbreviation: the widths and fixed values with which a kind of record is written.
//!
//! Nearly every instruction is a few value numbers of variable width and then a few small fields.
//! A [`Shortcut`] reads those from one word; anything else is read field by field.

use super::bits::{Bits, PEEK_BITS, short_vbr6};
use crate::error::{Res, fail};
use crate::limits::MAX_ABBREVIATION_OPERANDS;

pub type Scalars = [u64; MAX_ABBREVIATION_OPERANDS as usize];

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// One scalar. The default is a zero that takes no bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Field {
    literal: u64,
    /// The bits of a chunk that are part of the number.
    payload: u64,
    /// The bit that says that another chunk follows; zero unless the width is variable.
    more: u64,
    pub width: u32,
    is_char6: bool,
}

impl Field {
    fn fixed(width: u32) -> Field {
        Field { payload: (1 << width) - 1, width, ..Field::default() }
    }

    fn variable(width: u32) -> Field {
        Field { more: 1 << (width - 1), width, ..Field::fixed(width - 1) }
    }

    #[inline(always)]
    pub fn read(&self, bits: &mut Bits) -> u64 {
        if self.more != 0 {
            return if self.width == 6 { bits.vbr6() } else { bits.vbr(self.width) };
        }
        let value = bits.fixed(self.width) | self.literal;
        if self.is_char6 { CHAR6[value as usize % 64].into() } else { value }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Shortcut {
    code: u64,
    /// How many fields of 6-bit chunks come first.
    numbers: usize,
    /// The other fields, as if each were one chunk: their places after the numbers, and their masks.
    shifts: [u32; Shortcut::SMALL],
    masks: [u64; Shortcut::SMALL],
    /// The bits that say that one of those has a second chunk after all.
    more: u64,
    width: u32,
}

impl Shortcut {
    const SMALL: usize = 3;

    fn new(fields: &[Field]) -> Option<Shortcut> {
        let [Field { literal: code, width: 0, .. }, fields @ ..] = fields else { return None };
        let numbers = fields.iter().take_while(|field| field.more == 1 << 5).count();
        if fields.len() - numbers > Shortcut::SMALL {
            return None;
        }
        let mut shortcut = Shortcut { code: *code, numbers, ..Shortcut::default() };
        for (index, field) in fields[numbers..].iter().enumerate() {
            (shortcut.shifts[index], shortcut.masks[index]) = (shortcut.width, field.payload);
            shortcut.more |= field.more.unbounded_shl(shortcut.width);
            shortcut.width += field.width;
        }
        let is_plain = fields.iter().all(|field| !field.is_char6 && field.literal == 0);
        (is_plain && numbers as u32 * 12 + shortcut.width <= PEEK_BITS).then_some(shortcut)
    }

    /// Says whether the record was short enough.
    #[inline(always)]
    fn read(&self, bits: &mut Bits, out: &mut Scalars) -> bool {
        let (mut word, mut used, numbers) = (bits.peek(), self.width, self.numbers % 8);
        out[0] = self.code;
        for slot in &mut out[1..1 + numbers] {
            let Some((number, width)) = short_vbr6(word) else { return false };
            (*slot, word, used) = (number, word >> width, used + width);
        }
        for index in 0..Shortcut::SMALL {
            out[1 + numbers + index] = word >> self.shifts[index] & self.masks[index];
        }
        let fits = word & self.more == 0;
        if fits {
            bits.position += u64::from(used);
        }
        fits
    }
}

/// What follows the scalars.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Tail {
    None,
    Array(Field),
    Blob,
    /// Writers define some that they never use, so this is only an error in a record.
    Malformed,
}

#[derive(Clone, Debug)]
pub struct Abbreviation {
    /// The first is the record's code.
    fields: Vec<Field>,
    shortcut: Option<Shortcut>,
    pub tail: Tail,
}

impl Abbreviation {
    pub fn parse(bits: &mut Bits) -> Res<Abbreviation> {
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
            match (bits.fixed(3), tail) {
                (encoding @ (1 | 2), _) => fields.push(match (encoding, bits.vbr(5)) {
                    (_, 0) => Field::default(),
                    (1, width @ 1..=32) => Field::fixed(width as u32),
                    (2, width @ 2..=32) => Field::variable(width as u32),
                    (_, width) => fail!("an abbreviation has a field of {width} bits"),
                }),
                (4, _) => fields.push(Field { is_char6: true, ..Field::fixed(6) }),
                (3, Tail::None) if index + 2 == count => tail = Tail::Array(Field::default()),
                (5, Tail::None) if index + 1 == count => tail = Tail::Blob,
                (3 | 5, _) => tail = Tail::Malformed,
                (encoding, _) => fail!("an abbreviation has the unknown encoding {encoding}"),
            }
        }
        if let Tail::Array(element) = &mut tail {
            *element = fields.pop().unwrap_or_default();
        }
        if fields.is_empty() || matches!(tail, Tail::Array(Field { width: 0, .. })) {
            tail = Tail::Malformed;
        }
        Ok(Abbreviation { shortcut: Shortcut::new(&fields), fields, tail })
    }

    /// The code and the element, if the operands are just an array.
    #[inline]
    pub fn as_array(&self) -> Option<(u64, &Field)> {
        match (&self.tail, &self.fields[..]) {
            (Tail::Array(element), [Field { literal, width: 0, .. }]) => Some((*literal, element)),
            _ => None,
        }
    }

    /// Reads the code and the other scalars into the start of `out`, and gives their number.
    #[inline(always)]
    pub fn read_scalars(&self, bits: &mut Bits, out: &mut Scalars) -> usize {
        if !self.shortcut.as_ref().is_some_and(|shortcut| shortcut.read(bits, out)) {
            bits.position = self.read_one_by_one(*bits, out);
        }
        self.fields.len()
    }

    /// Takes a copy and gives the new position, so that the caller's can stay in a register.
    #[inline(never)]
    fn read_one_by_one(&self, mut bits: Bits, out: &mut Scalars) -> u64 {
        self.fields.iter().zip(out).for_each(|(field, slot)| *slot = field.read(&mut bits));
        bits.position
    }
}
