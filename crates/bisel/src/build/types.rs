//! The types of values.

use std::fmt;

use bisel_ir as ir;

/// An integer, a float or a vector. Integers have no sign: operations do. An address is an integer
/// of the [pointer type](crate::Module::pointer_type).
///
/// ```
/// use bisel::Type;
///
/// let lanes = Type::vector(Type::F32, 4).unwrap();
/// assert_eq!((lanes.to_string(), lanes.bits()), ("f32x4".into(), 128));
/// assert_eq!(Type::int(64), Some(Type::I64));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(crate) ir::Type);

impl Type {
    /// A truth value, as comparisons give it. In memory it is a byte.
    pub const I1: Type = Type(ir::Type::I1);
    /// An integer of 8 bits.
    pub const I8: Type = Type(ir::Type::I8);
    /// An integer of 16 bits.
    pub const I16: Type = Type(ir::Type::I16);
    /// An integer of 32 bits.
    pub const I32: Type = Type(ir::Type::I32);
    /// An integer of 64 bits.
    pub const I64: Type = Type(ir::Type::I64);
    /// An integer of 128 bits.
    pub const I128: Type = Type(ir::Type::I128);
    /// IEEE 754's binary16.
    pub const F16: Type = Type(ir::Type::F16);
    /// IEEE 754's binary32.
    pub const F32: Type = Type(ir::Type::F32);
    /// IEEE 754's binary64.
    pub const F64: Type = Type(ir::Type::F64);
    /// The x87's extended precision, on x86-64 only.
    pub const F80: Type = Type(ir::Type::F80);
    /// IEEE 754's binary128.
    pub const F128: Type = Type(ir::Type::F128);

    /// An integer of 1 to 65,535 bits.
    pub fn int(bits: u32) -> Option<Type> {
        ir::Type::try_int(bits).map(Type)
    }

    /// A vector of 1 to 65,535 scalars of up to 128 bits.
    pub fn vector(element: Type, lanes: u32) -> Option<Type> {
        ir::Type::vector(element.0, lanes).filter(|_| element != Type::F80).map(Type)
    }

    /// The size of a value. A load or a store touches the fewest bytes that hold it.
    pub fn bits(self) -> u32 {
        self.0.bits()
    }

    /// Whether it is a scalar integer.
    pub fn is_int(self) -> bool {
        self.0.is_int()
    }

    /// Whether it is a scalar float.
    pub fn is_float(self) -> bool {
        self.0.is_float()
    }

    /// A vector's element and number of lanes.
    pub fn as_vector(self) -> Option<(Type, u32)> {
        self.0.is_vector().then(|| (Type(self.0.element()), self.0.lanes()))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
