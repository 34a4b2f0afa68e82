//! PTX's fundamental types.

use crate::number::Format;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub kind: Kind,
    /// Those of one element.
    pub bits: u32,
    /// Two elements share a word, as in `f16x2`.
    pub pair: bool,
}

impl Type {
    pub const PREDICATE: Type = Type { kind: Kind::Predicate, bits: 1, pair: false };
    pub const B32: Type = Type { kind: Kind::Bits, bits: 32, pair: false };
    pub const B64: Type = Type { kind: Kind::Bits, bits: 64, pair: false };

    /// The name has no dot.
    pub fn named(name: &str) -> Option<Type> {
        let (element, pair) = name.strip_suffix("x2").map_or((name, false), |rest| (rest, true));
        let (kind, bits) = match element {
            "pred" => (Kind::Predicate, 1),
            "f16" => (Kind::Float(Format::F16), 16),
            "bf16" => (Kind::Float(Format::Bf16), 16),
            "f32" => (Kind::Float(Format::F32), 32),
            "f64" => (Kind::Float(Format::F64), 64),
            _ => match element.split_at_checked(1)? {
                ("b", bits) => (Kind::Bits, bits.parse().ok()?),
                ("u", bits) => (Kind::Unsigned, bits.parse().ok()?),
                ("s", bits) => (Kind::Signed, bits.parse().ok()?),
                _ => return None,
            },
        };
        let exists = match (kind, pair) {
            (Kind::Predicate, false) => true,
            (_, false) => matches!(bits, 8 | 16 | 32 | 64),
            (_, true) => bits == 16 && kind != Kind::Bits,
        };
        exists.then_some(Type { kind, bits, pair })
    }

    pub fn bytes(self) -> usize {
        (self.bits as usize).div_ceil(8) << usize::from(self.pair)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn format(self) -> Option<Format> {
        match self.kind {
            Kind::Float(format) => Some(format),
            _ => None,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// Replaces what lies above one element by zeros, or by its sign.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let sign = u64::from(self.is_signed()) << (self.bits - 1);
        ((value & self.mask()) ^ sign).wrapping_sub(sign)
    }

    /// The number that an element stands for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        let value = self.extend(value);
        if self.is_signed() { i128::from(value as i64) } else { i128::from(value) }
    }

    pub fn saturate(self, value: i128) -> u64 {
        let max = i128::from(self.mask() >> u32::from(self.is_signed()));
        value.clamp(if self.is_signed() { !max } else { 0 }, max) as u64
    }
}
