//! MLIR's syntax, read and written. Nothing here knows what an operation means.
//!
//! [`parse`] gives a tree of [`Operation`]s that borrows from the text, and a [`Printer`] writes one.
//! Both know the generic form and `module`. A [`Dialects`] supplies every other custom form, from
//! the pieces that [`Parser`] and [`Printer`] offer.
//!
//! Any input gives a tree or an [`Error`]. The tree is at most [`MAX_DEPTH`] deep, and its size is
//! linear in that of the text, however aliases multiply. Names are not resolved.

mod attribute;
mod lexer;
mod operation;
mod parser;
mod printer;

pub use attribute::{Attribute, Bytes, Dictionary, Extent, Location, Opaque, Shaped, Text, Type};
pub use lexer::Token;
pub use operation::{Block, Document, Operation, Region, Successor, Value};
pub use parser::{MAX_DEPTH, Parser, parse};
pub use printer::Printer;

/// Bytes of the text. What was not read from text has the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    #[cold]
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { message: message.into(), span: self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub span: Span,
}

pub type Result<T> = std::result::Result<T, Error>;

/// The custom forms of some operations.
pub trait Dialects {
    /// Reads what follows the operation's name, up to its location. The results have their names
    /// and wait for their types. Gives `false`, having read nothing, if it knows no such form.
    fn parse<'a>(&self, parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>)
    -> Result<bool>;

    /// Whether [`print`](Dialects::print) can write the operation.
    fn has_form(&self, operation: &Operation) -> bool;

    /// Writes what [`parse`](Dialects::parse) reads.
    fn print(&self, printer: &mut Printer, operation: &Operation);
}

/// Knows no custom form.
pub struct GenericOnly;

impl Dialects for GenericOnly {
    fn parse<'a>(&self, _: &mut Parser<'a, '_>, _: &mut Operation<'a>) -> Result<bool> {
        Ok(false)
    }

    fn has_form(&self, _: &Operation) -> bool {
        false
    }

    fn print(&self, _: &mut Printer, _: &Operation) {}
}
