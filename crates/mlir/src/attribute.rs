//! Types, attributes and locations. Each displays as it is read, with no aliases.
//!
//! What has a syntax of its own between `<` and `>`, such as a dialect's type, an affine map or
//! dense elements, stays [`Opaque`] text until someone wants it.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter, Write};

use crate::lexer::is_bare;

pub type Text<'a> = Cow<'a, str>;
/// The contents of a string, which need not be UTF-8.
pub type Bytes<'a> = Cow<'a, [u8]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opaque<'a> {
    /// Without `#` or `!`. A dialect's has a dot or a body.
    pub name: Text<'a>,
    /// Without the outer brackets.
    pub body: Option<Text<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type<'a> {
    #[default]
    None,
    Index,
    /// Signless, unless it says whether it is signed.
    Integer {
        bits: u32,
        is_signed: Option<bool>,
    },
    /// Such as `f32` or `bf16`.
    Float(Text<'a>),
    Function(Vec<Type<'a>>, Vec<Type<'a>>),
    Tuple(Vec<Type<'a>>),
    Complex(Box<Type<'a>>),
    Vector(Box<Shaped<'a>>),
    Tensor(Box<Shaped<'a>>),
    MemRef(Box<Shaped<'a>>),
    Dialect(Opaque<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Fixed(u64),
    Dynamic,
    Scalable(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shaped<'a> {
    /// `None` if it is unranked.
    pub extents: Option<Vec<Extent>>,
    pub element: Type<'a>,
    /// An encoding, or a layout and a memory space.
    pub attributes: Vec<Attribute<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute<'a> {
    Unit,
    Bool(bool),
    /// With a float's type, it gives the bits.
    Integer(i128),
    /// Finite.
    Float(f64),
    String(Bytes<'a>),
    /// `@outer::@inner`, with at least one name.
    Symbol(Vec<Bytes<'a>>),
    Array(Vec<Attribute<'a>>),
    Dictionary(Dictionary<'a>),
    Type(Type<'a>),
    Location(Box<Location<'a>>),
    /// `dense<…>`, `array<…>`, `affine_map<…>` and the like.
    Builtin(Opaque<'a>),
    Dialect(Opaque<'a>),
    /// `attribute : type`
    Typed(Box<(Attribute<'a>, Type<'a>)>),
}

impl<'a> Attribute<'a> {
    pub fn string(text: impl Into<Text<'a>>) -> Attribute<'a> {
        Attribute::String(match text.into() {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        })
    }

    pub fn untyped(&self) -> &Attribute<'a> {
        if let Attribute::Typed(typed) = self { &typed.0 } else { self }
    }

    pub fn as_integer(&self) -> Option<i128> {
        if let Attribute::Integer(number) = self.untyped() { Some(*number) } else { None }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Attribute::String(bytes) = self.untyped() { Some(bytes) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        std::str::from_utf8(self.as_bytes()?).ok()
    }

    pub fn as_array(&self) -> Option<&[Attribute<'a>]> {
        if let Attribute::Array(items) = self { Some(items) } else { None }
    }
}

/// In the order of the text. No two entries have the same name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dictionary<'a>(pub Vec<(Text<'a>, Attribute<'a>)>);

impl<'a> Dictionary<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Attribute<'a>> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }

    pub fn push(&mut self, name: impl Into<Text<'a>>, attribute: Attribute<'a>) {
        self.0.push((name.into(), attribute));
    }

    pub fn remove(&mut self, name: &str) -> Option<Attribute<'a>> {
        let index = self.0.iter().position(|entry| entry.0 == name)?;
        Some(self.0.remove(index).1)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Location<'a> {
    Unknown,
    /// Of a range, only the start is kept.
    File {
        name: Bytes<'a>,
        line: u32,
        column: u32,
    },
    Named(Bytes<'a>, Option<Box<Location<'a>>>),
    /// The callee's, then the caller's.
    CallSite(Box<[Location<'a>; 2]>),
    Fused(Option<Attribute<'a>>, Vec<Location<'a>>),
    /// Stands for a later definition while the text is read. A finished tree has none.
    Alias(Text<'a>),
}

/// Displays its items with commas between them.
pub(crate) struct Commas<I>(pub I);

impl<I: Iterator<Item: Display> + Clone> Display for Commas<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.clone().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            item.fmt(f)?;
        }
        Ok(())
    }
}

pub(crate) struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b'\\' => f.write_str("\\\\")?,
                b' '..=b'~' if byte != b'"' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}

/// Displays bare if it can, else in quotes.
pub(crate) struct Name<'a>(pub &'a [u8]);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match std::str::from_utf8(self.0) {
            Ok(name) if is_bare(name) => f.write_str(name),
            _ => Quoted(self.0).fmt(f),
        }
    }
}

/// `(inputs) -> results`
pub(crate) struct Arrow<I, R>(pub I, pub R);

impl<'t, 'a: 't, I, R> Display for Arrow<I, R>
where
    I: Iterator<Item = &'t Type<'a>> + Clone,
    R: Iterator<Item = &'t Type<'a>> + Clone,
{
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "({}) -> ", Commas(self.0.clone()))?;
        let mut results = self.1.clone();
        match (results.next(), results.next()) {
            (Some(only), None) if !matches!(only, Type::Function(..)) => only.fmt(f),
            _ => write!(f, "({})", Commas(self.1.clone())),
        }
    }
}

impl Display for Opaque<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.body.iter().try_for_each(|body| write!(f, "<{body}>"))
    }
}

impl Display for Type<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::None => f.write_str("none"),
            Type::Index => f.write_str("index"),
            Type::Integer { bits, is_signed: None } => write!(f, "i{bits}"),
            Type::Integer { bits, is_signed: Some(true) } => write!(f, "si{bits}"),
            Type::Integer { bits, is_signed: Some(false) } => write!(f, "ui{bits}"),
            Type::Float(name) => f.write_str(name),
            Type::Function(inputs, results) => Arrow(inputs.iter(), results.iter()).fmt(f),
            Type::Tuple(types) => write!(f, "tuple<{}>", Commas(types.iter())),
            Type::Complex(part) => write!(f, "complex<{part}>"),
            Type::Vector(shaped) => write!(f, "vector<{shaped}>"),
            Type::Tensor(shaped) => write!(f, "tensor<{shaped}>"),
            Type::MemRef(shaped) => write!(f, "memref<{shaped}>"),
            Type::Dialect(opaque) => write!(f, "!{opaque}"),
        }
    }
}

impl Display for Shaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.extents.is_none() { "*x" } else { "" })?;
        for extent in self.extents.iter().flatten() {
            match extent {
                Extent::Fixed(size) => write!(f, "{size}x")?,
                Extent::Dynamic => f.write_str("?x")?,
                Extent::Scalable(size) => write!(f, "[{size}]x")?,
            }
        }
        self.element.fmt(f)?;
        self.attributes.iter().try_for_each(|attribute| write!(f, ", {attribute}"))
    }
}

impl Display for Attribute<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Attribute::Unit => f.write_str("unit"),
            Attribute::Bool(truth) => truth.fmt(f),
            Attribute::Integer(number) => number.fmt(f),
            Attribute::Float(number) => {
                // MLIR wants a point even before an exponent.
                let text = format!("{number:?}");
                f.write_str(&if text.contains('.') { text } else { text.replace('e', ".0e") })
            }
            Attribute::String(bytes) => Quoted(bytes).fmt(f),
            Attribute::Symbol(path) => path.iter().enumerate().try_for_each(|(index, name)| {
                write!(f, "{}@{}", if index == 0 { "" } else { "::" }, Name(name))
            }),
            Attribute::Array(items) => write!(f, "[{}]", Commas(items.iter())),
            Attribute::Dictionary(dictionary) => dictionary.fmt(f),
            Attribute::Type(ty) => ty.fmt(f),
            Attribute::Location(location) => write!(f, "loc({location})"),
            Attribute::Builtin(opaque) => opaque.fmt(f),
            Attribute::Dialect(opaque) => write!(f, "#{opaque}"),
            Attribute::Typed(typed) => match &**typed {
                (Attribute::Integer(bits @ 0..), ty @ Type::Float(_)) => {
                    write!(f, "0x{bits:X} : {ty}")
                }
                (attribute, ty) => write!(f, "{attribute} : {ty}"),
            },
        }
    }
}

/// One entry of a dictionary.
pub(crate) struct Entry<'t, 'a>(pub &'t (Text<'a>, Attribute<'a>));

impl Display for Entry<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            (name, Attribute::Unit) => Name(name.as_bytes()).fmt(f),
            (name, attribute) => write!(f, "{} = {attribute}", Name(name.as_bytes())),
        }
    }
}

impl Display for Dictionary<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", Commas(self.0.iter().map(Entry)))
    }
}

impl Display for Location<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Location::Unknown => f.write_str("unknown"),
            Location::File { name, line, column } => write!(f, "{}:{line}:{column}", Quoted(name)),
            Location::Named(name, None) => Quoted(name).fmt(f),
            Location::Named(name, Some(child)) => write!(f, "{}({child})", Quoted(name)),
            Location::CallSite(pair) => write!(f, "callsite({} at {})", pair[0], pair[1]),
            Location::Fused(None, parts) => write!(f, "fused[{}]", Commas(parts.iter())),
            Location::Fused(Some(metadata), parts) => {
                write!(f, "fused<{metadata}>[{}]", Commas(parts.iter()))
            }
            Location::Alias(name) => write!(f, "#{name}"),
        }
    }
}
