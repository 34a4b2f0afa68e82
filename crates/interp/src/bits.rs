//! A value of any type: its bits, and which of them are poison.
//!
//! It does not know its width. Bits beyond that, and the value of a poison bit, are zero. A vector's
//! lanes are packed without padding, as in memory.

use std::rc::Rc;

use bisel_ir::Type;
use num_bigint::BigUint;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub value: u64,
    pub poison: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bits {
    Narrow(Word),
    /// The least significant first.
    Wide(Rc<[Word]>),
}

fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

impl Bits {
    pub const ZERO: Bits = Bits::word(0);

    /// It must fit the type.
    pub const fn word(value: u64) -> Bits {
        Bits::Narrow(Word { value, poison: 0 })
    }

    /// `word` gives each word, which need not be tidy.
    #[inline]
    fn build(width: u32, word: impl Fn(usize) -> Word) -> Bits {
        let tidy = |index: u32| {
            let (Word { value, poison }, mask) =
                (word(index as usize), low_bits(width - 64 * index));
            Word { value: value & !poison & mask, poison: poison & mask }
        };
        if width <= 64 {
            Bits::Narrow(tidy(0))
        } else {
            Bits::Wide((0..width.div_ceil(64)).map(tidy).collect())
        }
    }

    pub fn poison(width: u32) -> Bits {
        Bits::build(width, |_| Word { value: 0, poison: u64::MAX })
    }

    /// Truncated or sign-extended.
    #[inline]
    pub fn int(width: u32, value: i64) -> Bits {
        Bits::build(width, |index| Word {
            value: if index == 0 { value } else { value >> 63 } as u64,
            poison: 0,
        })
    }

    #[inline]
    pub fn from_halves(width: u32, value: u128, poison: u128) -> Bits {
        let half = |all: u128, index: usize| all.checked_shr(64 * index as u32).unwrap_or(0) as u64;
        Bits::build(width, |index| Word { value: half(value, index), poison: half(poison, index) })
    }

    pub fn from_big(width: u32, value: &BigUint, poison: &BigUint) -> Bits {
        Bits::from_bytes(width, &value.to_bytes_le(), &poison.to_bytes_le())
    }

    /// Missing bytes are zero.
    #[inline]
    pub fn from_bytes(width: u32, value: &[u8], poison: &[u8]) -> Bits {
        let word = |bytes: &[u8], index: usize| {
            let own = bytes.get(8 * index..).unwrap_or_default().iter().take(8);
            own.rfold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        Bits::build(width, |index| Word { value: word(value, index), poison: word(poison, index) })
    }

    #[inline]
    fn at(&self, index: usize) -> Word {
        match self {
            Bits::Narrow(word) if index == 0 => *word,
            Bits::Narrow(_) => Word::default(),
            Bits::Wide(words) => words.get(index).copied().unwrap_or_default(),
        }
    }

    fn words(&self) -> &[Word] {
        match self {
            Bits::Narrow(word) => std::slice::from_ref(word),
            Bits::Wide(words) => words,
        }
    }

    /// Each byte, and its poison.
    #[inline]
    pub fn byte(&self, index: usize) -> [u8; 2] {
        let word = self.at(index / 8);
        [word.value, word.poison].map(|it| (it >> (index % 8 * 8)) as u8)
    }

    #[inline]
    pub fn has_poison(&self) -> bool {
        self.words().iter().any(|word| word.poison != 0)
    }

    /// The lowest 64 bits, if none is poison.
    #[inline]
    pub fn known(&self) -> Option<u64> {
        (!self.has_poison()).then(|| self.at(0).value)
    }

    /// The lowest 128 bits, and their poison.
    #[inline]
    pub fn halves(&self) -> [u128; 2] {
        let (low, high) = (self.at(0), self.at(1));
        [[low.value, high.value], [low.poison, high.poison]]
            .map(|[low, high]| u128::from(high) << 64 | u128::from(low))
    }

    pub fn big(&self) -> [BigUint; 2] {
        let all = |part: fn(&Word) -> u64| {
            BigUint::new(
                self.words()
                    .iter()
                    .map(part)
                    .flat_map(|it| [it as u32, (it >> 32) as u32])
                    .collect(),
            )
        };
        [all(|word| word.value), all(|word| word.poison)]
    }

    pub fn frozen(&self, width: u32) -> Bits {
        Bits::build(width, |index| Word { poison: 0, ..self.at(index) })
    }

    /// Beyond the value's own width there are zeros.
    #[inline]
    pub fn field(&self, start: u32, width: u32) -> Bits {
        Bits::build(width, |index| {
            let (low, high) =
                (self.at(start as usize / 64 + index), self.at(start as usize / 64 + index + 1));
            let part = |low: u64, high: u64| {
                ((u128::from(high) << 64 | u128::from(low)) >> (start % 64)) as u64
            };
            Word { value: part(low.value, high.value), poison: part(low.poison, high.poison) }
        })
    }

    /// A scalar is its own only lane, and stands for each of a vector's.
    #[inline]
    pub fn lane(&self, ty: Type, index: u32) -> Bits {
        let width = ty.element().bits();
        if ty.is_vector() { self.field(index * width, width) } else { self.clone() }
    }

    /// Joins fields, each with its width, from the least significant.
    pub fn join(fields: impl IntoIterator<Item = (Bits, u32)>) -> Bits {
        let (mut words, mut end) = (SmallVec::<[Word; 9]>::new(), 0);
        for (field, width) in fields {
            words.resize((end + width) as usize / 64 + 2, Word::default());
            for (index, word) in (end as usize / 64..).zip(field.words()) {
                let [value, poison] =
                    [word.value, word.poison].map(|it| u128::from(it) << (end % 64));
                for (target, shift) in words[index..].iter_mut().zip([0, 64]) {
                    target.value |= (value >> shift) as u64;
                    target.poison |= (poison >> shift) as u64;
                }
            }
            end += width;
        }
        Bits::build(end, |index| words[index])
    }
}
