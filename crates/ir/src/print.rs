//! The text form of the IR, for tests and debugging. Nothing reads it back.

mod function;
mod module;

use std::fmt::{self, Display};

use crate::{Function, Module, Value};

impl Function {
    /// The reachable blocks, with constants written where they are used.
    pub fn display<'a>(&'a self, module: &'a Module) -> impl Display + 'a {
        function::Printer { function: self, module }
    }

    /// One instruction, without its edges.
    pub fn display_inst<'a>(&'a self, at: Value, module: &'a Module) -> impl Display + 'a {
        function::OneInst(function::Printer { function: self, module }, at)
    }
}

/// Writes the items with commas between them.
fn commas<T>(
    f: &mut fmt::Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut fmt::Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        write(f, item)?;
    }
    Ok(())
}

/// An enum's variant in lower case.
fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// Displays as `+8`, or as nothing if it is zero.
struct Offset(i64);

impl Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "{:+}", self.0) }
    }
}
