//! The two small languages of LLVM's inline assembly: constraint strings and templates.

mod constraints;
mod template;

pub use constraints::{Direction, Item, parse_constraints};
pub use template::{Template, is_blank, is_plain_name, listing};
