//! Value types. A type describes itself in 24 bits, so there is no table to share or to grow.
//!
//! The low byte is the kind. The next two hold the width of an unusual integer or the lane count
//! of a vector. Every type has exactly one encoding, so equal types have equal bits.

use std::fmt;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);

const ODD_INT: u32 = 13;
/// Plus the element's kind.
const VECTOR: u32 = 16;
/// Plus the element's width, less one.
const ODD_INT_VECTOR: u32 = 128;

const NAMES: [&str; Type::COMMON_COUNT] =
    ["void", "i1", "i8", "i16", "i32", "i64", "i128", "f16", "bf16", "f32", "f64", "f80", "f128"];
const BITS: [u8; Type::COMMON_COUNT] = [0, 1, 8, 16, 32, 64, 128, 16, 16, 32, 64, 80, 128];

impl Type {
    pub const VOID: Type = Type(0);
    pub const I1: Type = Type(1);
    pub const I8: Type = Type(2);
    pub const I16: Type = Type(3);
    pub const I32: Type = Type(4);
    pub const I64: Type = Type(5);
    pub const I128: Type = Type(6);
    pub const F16: Type = Type(7);
    pub const BF16: Type = Type(8);
    pub const F32: Type = Type(9);
    pub const F64: Type = Type(10);
    pub const F80: Type = Type(11);
    pub const F128: Type = Type(12);

    /// The named types above have the [`raw`](Type::raw) values below this, and can index tables.
    pub const COMMON_COUNT: usize = 13;
    pub const MAX_INT_BITS: u32 = u16::MAX as u32;
    pub const MAX_LANES: u32 = u16::MAX as u32;

    /// The integer type of that width, if it is within `1..=MAX_INT_BITS`.
    pub const fn try_int(bits: u32) -> Option<Type> {
        Some(match bits {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            128 => Type::I128,
            _ if bits == 0 || bits > Type::MAX_INT_BITS => return None,
            _ => Type(ODD_INT | bits << 8),
        })
    }

    pub const fn int(bits: u32) -> Type {
        Type::try_int(bits).expect("the width is within the limit")
    }

    /// A vector of up to `MAX_LANES` scalars of up to 128 bits.
    pub const fn vector(element: Type, lanes: u32) -> Option<Type> {
        if lanes == 0 || lanes > Type::MAX_LANES || element.is_vector() || element.0 == 0 {
            None
        } else if element.kind() != ODD_INT {
            Some(Type((VECTOR + element.0) | lanes << 8))
        } else if element.parameter() <= 128 {
            Some(Type((ODD_INT_VECTOR + element.parameter() - 1) | lanes << 8))
        } else {
            None
        }
    }

    /// Reads a type as it is displayed: `i32`, `f64`, `i8x16`.
    pub fn from_name(name: &str) -> Option<Type> {
        if let Some((element, lanes)) = name.split_once('x') {
            return Type::vector(Type::from_name(element)?, lanes.parse().ok()?);
        }
        match NAMES.iter().position(|known| *known == name) {
            Some(kind) => Some(Type(kind as u32)),
            None => Type::try_int(name.strip_prefix('i')?.parse().ok()?),
        }
    }

    #[inline]
    pub const fn raw(self) -> u32 {
        self.0
    }

    /// The inverse of [`raw`](Type::raw).
    #[inline]
    pub const fn from_raw(raw: u32) -> Type {
        Type(raw)
    }

    #[inline]
    const fn kind(self) -> u32 {
        self.0 & 0xff
    }

    #[inline]
    const fn parameter(self) -> u32 {
        self.0 >> 8
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.kind(), 1..=6 | ODD_INT)
    }

    /// Whether this is a scalar float.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.0, 7..=12)
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.kind() >= VECTOR
    }

    /// Whether any of them is one, found without a branch: only vectors' kinds have the upper bits.
    #[inline]
    pub fn any_is_vector(types: impl Iterator<Item = Type>) -> bool {
        Type(types.fold(0, |bits, ty| bits | ty.0)).is_vector()
    }

    /// A vector's lane count; 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.parameter() } else { 1 }
    }

    /// A vector's element; a scalar itself.
    #[inline]
    pub const fn element(self) -> Type {
        match self.kind() {
            0..VECTOR => self,
            VECTOR..ODD_INT_VECTOR => Type(self.kind() - VECTOR),
            _ => Type(ODD_INT | (self.kind() - ODD_INT_VECTOR + 1) << 8),
        }
    }

    /// A vector with as many lanes as this one, of a named scalar type.
    #[inline]
    pub const fn with_element(self, element: Type) -> Type {
        debug_assert!(self.is_vector() && (element.0 as usize) < Type::COMMON_COUNT);
        Type((VECTOR + element.0) | self.parameter() << 8)
    }

    /// The vector of this named scalar type that is `bytes` long.
    #[inline]
    pub const fn filling(self, bytes: u32) -> Type {
        debug_assert!((self.0 as usize) < Type::COMMON_COUNT);
        Type((VECTOR + self.0) | (bytes * 8 / self.bits()) << 8)
    }

    /// `i1`, with as many lanes as this has: the result of comparing two of these.
    #[inline]
    pub const fn as_bool(self) -> Type {
        if self.is_vector() { Type((VECTOR + 1) | self.parameter() << 8) } else { Type::I1 }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        if (self.0 as usize) < Type::COMMON_COUNT {
            return BITS[self.0 as usize] as u32;
        }
        let element = self.element();
        let bits = if element.kind() == ODD_INT {
            element.parameter()
        } else {
            BITS[element.0 as usize] as u32
        };
        bits * self.lanes()
    }

    /// How many bytes a store writes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            ODD_INT => write!(f, "i{}", self.parameter()),
            VECTOR.. => write!(f, "{}x{}", self.element(), self.lanes()),
            kind => f.write_str(NAMES[kind as usize]),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        for name in ["i1", "i7", "i128", "i65535", "bf16", "f80", "i8x16", "i3x5", "f64x65535"] {
            assert_eq!(Type::from_name(name).unwrap().to_string(), name);
        }
    }

    #[test]
    fn sizes() {
        let ty = Type::from_name("i3x5").unwrap();
        assert_eq!((ty.bits(), ty.bytes(), ty.lanes(), ty.element()), (15, 2, 5, Type::int(3)));
        assert_eq!(ty.as_bool().to_string(), "i1x5");
        assert_eq!(Type::F80.bytes(), 10);
    }

    #[test]
    fn limits() {
        for name in ["i0", "i65536", "i8x0", "i129x2", "voidx2", "i8x2x2"] {
            assert_eq!(Type::from_name(name), None, "{name}");
        }
    }
}
