//! Data as attributes. One [`Field`] gives both directions, so that they cannot drift apart.
//!
//! A field that has its default is left out. An attribute that nothing asks for is an error, unless
//! its name has a dot, as those do that other tools may add.

mod basic;
mod records;

use std::borrow::Cow;

use bisel_emit::Dialect;
use bisel_ir::{Block, Symbol};
use bisel_mlir::{self as mlir, Attribute, Dictionary, Operation, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::syntax;
pub use basic::{Align, Bytes, Hex, read_type, shortest, write_type};
pub use records::Record;
pub(crate) use records::{record, variants};

pub type Written = Attribute<'static>;
/// The error says what was wanted.
pub type Read<T> = Result<T, String>;

/// What writing needs to know about the things that a field can name.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub symbols: &'a [Vec<u8>],
    pub imports: &'a [Cow<'static, str>],
    pub dialect: &'static Dialect,
}

/// The same for reading.
pub struct Scope<'a> {
    pub symbols: &'a FxHashMap<Vec<u8>, Symbol>,
    pub imports: FxHashMap<Vec<u8>, Symbol>,
    pub blocks: FxHashMap<&'a str, Block>,
    /// A block below this number may be named even if the text has no such label.
    pub block_count: u32,
    pub dialect: &'static Dialect,
}

impl<'a> Scope<'a> {
    pub fn new(symbols: &'a FxHashMap<Vec<u8>, Symbol>, dialect: &'static Dialect) -> Scope<'a> {
        let (imports, blocks, block_count) = Default::default();
        Scope { symbols, imports, blocks, block_count, dialect }
    }

    pub fn block(&self, label: &str) -> Read<Block> {
        let numbered = || label.strip_prefix('b')?.parse().ok().filter(|&it| it < self.block_count);
        let block = self.blocks.get(label).copied().or_else(|| numbered().map(Block));
        block.ok_or_else(|| format!("the block `^{label}` is not defined"))
    }
}

pub trait Field: Sized {
    fn write(&self, names: &Names) -> Written;
    fn read(attribute: &Attribute, scope: &Scope) -> Read<Self>;

    /// What leaving it out means, if it may be left out.
    fn absent() -> Option<Self> {
        None
    }

    fn is_absent(&self) -> bool {
        false
    }
}

/// Supplies the two methods of a [`Field`] that is left out when it equals this.
macro_rules! absent_is {
    ($default:expr) => {
        fn absent() -> Option<Self> {
            Some($default)
        }

        fn is_absent(&self) -> bool {
            *self == $default
        }
    };
}
pub(crate) use absent_is;

#[cold]
pub fn wanted(what: &str, found: &Attribute) -> String {
    format!("expected {what}, but found `{:.60}`", found.to_string())
}

/// Gathers an operation's immediates and attributes, or the entries of a dictionary.
pub struct Builder<'n> {
    pub names: &'n Names<'n>,
    pub immediates: Vec<Written>,
    pub attributes: Dictionary<'static>,
}

impl<'n> Builder<'n> {
    pub fn new(names: &'n Names<'n>) -> Builder<'n> {
        Builder { names, immediates: Vec::new(), attributes: Dictionary::default() }
    }

    pub fn immediate(&mut self, field: &impl Field) {
        self.immediates.push(field.write(self.names));
    }

    pub fn put(&mut self, name: &'static str, field: &impl Field) {
        if !field.is_absent() {
            self.attributes.push(name, field.write(self.names));
        }
    }

    /// Writes it unless it is what a reader would assume.
    pub fn put_unless<T: Field + PartialEq>(&mut self, name: &'static str, field: &T, assumed: &T) {
        if field != assumed {
            self.attributes.push(name, field.write(self.names));
        }
    }

    pub fn operation(self, name: impl Into<mlir::Text<'static>>) -> Operation<'static> {
        let mut operation = Operation { attributes: self.attributes, ..Operation::new(name) };
        syntax::set_immediates(&mut operation, self.immediates);
        operation
    }
}

/// Hands out what a [`Builder`] has gathered.
pub struct Fields<'o> {
    pub scope: &'o Scope<'o>,
    pub immediates: &'o [Attribute<'o>],
    attributes: &'o Dictionary<'o>,
    asked: SmallVec<[&'static str; 16]>,
}

impl<'o> Fields<'o> {
    pub fn new(attributes: &'o Dictionary<'o>, scope: &'o Scope<'o>) -> Fields<'o> {
        Fields { scope, immediates: &[], attributes, asked: SmallVec::new() }
    }

    /// Lets `read` take from the operation, and refuses what it leaves.
    pub fn of<T>(
        operation: &'o Operation<'o>,
        scope: &'o Scope<'o>,
        read: impl FnOnce(&mut Fields<'o>) -> Read<T>,
    ) -> mlir::Result<T> {
        let mut fields = Fields::new(&operation.attributes, scope);
        fields.immediates = syntax::immediates(operation);
        fields.allow(&[syntax::IMMEDIATE, syntax::IMMEDIATES]);
        read(&mut fields).and_then(|value| fields.finish().map(|()| value)).at(operation.span)
    }

    /// Says that these attributes are read elsewhere.
    pub fn allow(&mut self, names: &[&'static str]) {
        self.asked.extend_from_slice(names);
    }

    pub fn raw(&mut self, name: &'static str) -> Option<&'o Attribute<'o>> {
        self.asked.push(name);
        self.attributes.get(name)
    }

    pub fn given<T: Field>(&mut self, name: &'static str) -> Read<Option<T>> {
        let read = self.raw(name).map(|attribute| T::read(attribute, self.scope));
        read.transpose().map_err(|fault| format!("in `{name}`: {fault}"))
    }

    pub fn get<T: Field>(&mut self, name: &'static str) -> Read<T> {
        self.given(name)?.or_else(T::absent).ok_or_else(|| format!("`{name}` is missing"))
    }

    pub fn immediate<T: Field>(&mut self) -> Read<T> {
        T::read(self.immediates.split_off_first().ok_or("an immediate is missing")?, self.scope)
    }

    /// An immediate that may be left out.
    pub fn last_immediate<T: Field + Default>(&mut self) -> Read<T> {
        if self.immediates.is_empty() { Ok(T::default()) } else { self.immediate() }
    }

    pub fn finish(self) -> Read<()> {
        let mut names = self.attributes.0.iter().map(|entry| &*entry.0);
        match names.find(|name| !name.contains('.') && !self.asked.contains(name)) {
            Some(name) => Err(format!("the attribute `{name}` has no meaning here")),
            None if self.immediates.is_empty() => Ok(()),
            None => Err("there are too many immediates".into()),
        }
    }
}

/// Gives a message its place.
pub trait At<T> {
    fn at(self, span: Span) -> mlir::Result<T>;
}

impl<T> At<T> for Read<T> {
    fn at(self, span: Span) -> mlir::Result<T> {
        self.map_err(|message| span.error(message))
    }
}

/// Gives an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)+)),
        }
    };
}
pub(crate) use require;
