//! Numbers, strings, containers, names and types as fields.

use std::ops::Range;

use bisel_emit::Reg;
use bisel_ir::{Block, Symbol, Type};
use bisel_mlir::{self as mlir, Attribute, Extent, Shaped};

use super::{Field, Names, Read, Scope, Written, absent_is, require, wanted};

/// The outer name in a reference to one of a function's imports.
const IMPORT: &[u8] = b"import";
const MAX_ALIGN_LOG2: u32 = 32;

macro_rules! integers {
    ($($ty:ident)*) => {$(
        impl Field for $ty {
            fn write(&self, _: &Names) -> Written {
                Attribute::Integer((*self).into())
            }

            fn read(attribute: &Attribute, _: &Scope) -> Read<$ty> {
                // MLIR's own printer shows the upper half of 64 bits as negative.
                let number = attribute.as_integer().map(|number| match number {
                    ..0 if $ty::MAX as u64 == u64::MAX => number + (1 << 64),
                    _ => number,
                });
                let what = concat!("an integer that fits in ", stringify!($ty));
                number.and_then(|it| it.try_into().ok()).ok_or_else(|| wanted(what, attribute))
            }

            absent_is!(0);
        }
    )*};
}
integers!(u8 u16 u32 u64 i32 i64);

impl Field for bool {
    fn write(&self, _: &Names) -> Written {
        if *self { Attribute::Unit } else { Attribute::Bool(false) }
    }

    fn read(attribute: &Attribute, _: &Scope) -> Read<bool> {
        match *attribute {
            Attribute::Unit => Ok(true),
            Attribute::Bool(truth) => Ok(truth),
            _ => Err(wanted("`true` or `false`", attribute)),
        }
    }

    absent_is!(false);
}

/// The shortest decimal that is read back as this.
pub fn shortest(number: f32) -> f64 {
    let short = number.to_string().parse().ok().filter(|&it: &f64| it as f32 == number);
    short.unwrap_or(number.into())
}

/// A frequency or a probability.
impl Field for f32 {
    fn write(&self, _: &Names) -> Written {
        match self.is_finite() {
            true => Attribute::Float(shortest(*self)),
            false => Attribute::string(self.to_string()),
        }
    }

    fn read(attribute: &Attribute, _: &Scope) -> Read<f32> {
        let number = match *attribute.untyped() {
            Attribute::Float(number) => Some(number),
            // MLIR's own printer gives the bits of a float that has no short decimal.
            Attribute::Integer(bits) if attribute != attribute.untyped() => {
                Some(f64::from_bits(bits as u64))
            }
            _ => None,
        };
        let number = number.map(|it| it as f32).filter(|it| it.is_finite() && *it >= 0.0);
        number.ok_or_else(|| wanted("a float that is not negative", attribute))
    }
}

impl Field for String {
    fn write(&self, _: &Names) -> Written {
        Attribute::string(self.clone())
    }

    fn read(attribute: &Attribute, _: &Scope) -> Read<String> {
        attribute.as_str().map(String::from).ok_or_else(|| wanted("a string", attribute))
    }

    absent_is!(String::new());
}

/// A string that need not be UTF-8.
#[derive(Default, PartialEq)]
pub struct Bytes(pub Vec<u8>);

impl Field for Bytes {
    fn write(&self, _: &Names) -> Written {
        Attribute::String(self.0.clone().into())
    }

    fn read(attribute: &Attribute, _: &Scope) -> Read<Bytes> {
        attribute.as_bytes().map(|it| Bytes(it.into())).ok_or_else(|| wanted("a string", attribute))
    }

    absent_is!(Bytes::default());
}

/// Bytes in the order of memory, as `"0x01FF"`.
pub struct Hex(pub Vec<u8>);

impl Field for Hex {
    fn write(&self, _: &Names) -> Written {
        let digits = self.0.iter().map(|byte| format!("{byte:02X}"));
        Attribute::string(format!("0x{}", digits.collect::<String>()))
    }

    fn read(attribute: &Attribute, _: &Scope) -> Read<Hex> {
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(&pair[0])? * 16 + digit(pair.get(1)?)?) as u8);
        let digits = attribute.as_bytes().and_then(|text| text.strip_prefix(b"0x"));
        let bytes = digits.and_then(|digits| digits.chunks(2).map(byte).collect());
        bytes.map(Hex).ok_or_else(|| wanted("bytes such as \"0x01FF\"", attribute))
    }
}

/// Log2 of an alignment, which is written in bytes.
#[derive(PartialEq)]
pub struct Align(pub u8);

impl Field for Align {
    fn write(&self, _: &Names) -> Written {
        Attribute::Integer(1 << self.0)
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Align> {
        match u64::read(attribute, scope)? {
            bytes if bytes.is_power_of_two() && bytes.ilog2() <= MAX_ALIGN_LOG2 => {
                Ok(Align(bytes.ilog2() as u8))
            }
            _ => Err(wanted(&format!("a power of two up to 2^{MAX_ALIGN_LOG2}"), attribute)),
        }
    }

    absent_is!(Align(0));
}

/// In an array, `None` is `unit`.
impl<T: Field> Field for Option<T> {
    fn write(&self, names: &Names) -> Written {
        self.as_ref().map_or(Attribute::Unit, |field| field.write(names))
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Self> {
        (*attribute != Attribute::Unit).then(|| T::read(attribute, scope)).transpose()
    }

    fn absent() -> Option<Self> {
        Some(None)
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

impl<T: Field> Field for Box<T> {
    fn write(&self, names: &Names) -> Written {
        T::write(self, names)
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Self> {
        T::read(attribute, scope).map(Box::new)
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, names: &Names) -> Written {
        Attribute::Array(self.iter().map(|item| item.write(names)).collect())
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Self> {
        let items = attribute.as_array().ok_or_else(|| wanted("an array", attribute))?;
        items.iter().map(|item| T::read(item, scope)).collect()
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }

    fn is_absent(&self) -> bool {
        self.is_empty()
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn write(&self, names: &Names) -> Written {
        Attribute::Array(vec![self.0.write(names), self.1.write(names)])
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Self> {
        let Some([a, b]) = attribute.as_array() else { return Err(wanted("a pair", attribute)) };
        Ok((A::read(a, scope)?, B::read(b, scope)?))
    }
}

/// Some of a variable's bits.
impl Field for Range<u32> {
    fn write(&self, names: &Names) -> Written {
        (self.start, self.end).write(names)
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Self> {
        let (start, end) = Field::read(attribute, scope)?;
        require!(start <= end, "the range ends before it starts");
        Ok(start..end)
    }

    absent_is!(bisel_ir::debug::Binding::WHOLE);
}

impl Field for Symbol {
    fn write(&self, names: &Names) -> Written {
        Attribute::Symbol(match self.as_import() {
            Some(index) => vec![IMPORT.into(), names.imports[index].as_bytes().to_vec().into()],
            None => vec![names.symbols[self.index()].clone().into()],
        })
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Symbol> {
        let Attribute::Symbol(path) = attribute else { return Err(wanted("a symbol", attribute)) };
        let symbol = match &path[..] {
            [name] => scope.symbols.get(&**name),
            [outer, name] if **outer == *IMPORT => scope.imports.get(&**name),
            _ => None,
        };
        symbol.copied().ok_or_else(|| format!("the symbol `{attribute}` is not declared"))
    }
}

/// An attribute cannot refer to a block, so this is its label in a string.
impl Field for Block {
    fn write(&self, _: &Names) -> Written {
        Attribute::string(self.to_string())
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Block> {
        scope.block(&String::read(attribute, scope)?)
    }
}

impl Field for Reg {
    fn write(&self, names: &Names) -> Written {
        Attribute::string(names.dialect.register_name(*self).unwrap_or("?"))
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Reg> {
        let reg = attribute.as_str().and_then(|name| scope.dialect.register_named(name));
        reg.ok_or_else(|| wanted("a register", attribute))
    }
}

impl Field for Type {
    fn write(&self, _: &Names) -> Written {
        Attribute::Type(write_type(*self))
    }

    fn read(attribute: &Attribute, _: &Scope) -> Read<Type> {
        let Attribute::Type(ty) = attribute else { return Err(wanted("a type", attribute)) };
        if *ty == mlir::Type::None { Ok(Type::VOID) } else { read_type(ty) }
    }

    absent_is!(Type::VOID);
}

pub fn write_type(ty: Type) -> mlir::Type<'static> {
    match ty {
        Type::VOID => mlir::Type::None,
        _ if ty.is_int() => mlir::Type::Integer { bits: ty.bits(), is_signed: None },
        _ if ty.is_float() => mlir::Type::Float(ty.to_string().into()),
        _ => mlir::Type::Vector(Box::new(Shaped {
            extents: Some(vec![Extent::Fixed(ty.lanes().into())]),
            element: write_type(ty.element()),
            attributes: Vec::new(),
        })),
    }
}

/// That of a value, so never `void`.
pub fn read_type(ty: &mlir::Type) -> Read<Type> {
    let known = match ty {
        mlir::Type::Integer { bits, is_signed: None } => Type::try_int(*bits),
        mlir::Type::Float(name) => Type::from_name(name),
        mlir::Type::Vector(shaped) => match (shaped.extents.as_deref(), &shaped.attributes[..]) {
            (Some(&[Extent::Fixed(lanes @ ..=0xffff)]), []) => {
                Type::vector(read_type(&shaped.element)?, lanes as u32)
            }
            _ => None,
        },
        _ => None,
    };
    known.ok_or_else(|| format!("a generic value cannot have the type `{:.60}`", ty.to_string()))
}
