//! The assembler, for inline and module assembly. It has no encoder of its own: an instruction is
//! matched against the syntax of the description's [`Form`](bisel_emit::Form)s, which encode it.
//!
//! Nothing here knows a particular processor. A target's [`Dialect`] turns what users write into
//! the syntax of its forms: aliases, pseudo-instructions, addresses and relocation specifiers.
//!
//! [`inline`] reads LLVM's constraint strings and templates.

mod assembler;
mod directive;
mod expr;
mod forms;
pub mod inline;
mod macros;
mod scan;
mod statements;
mod symbols;
mod tracer;

pub use assembler::{Assembler, Encoded, Reference};
pub use expr::Value;
pub use forms::{Entry, FormIndex};
pub use scan::{Scanner, split_operands};

use bisel_emit::{Mem, Platform};

/// An error is its message.
pub type Res<T> = Result<T, String>;

/// Handles a statement, given its first word in lower case and the rest.
type Handler<T> = fn(&mut Assembler, &str, &str) -> Res<T>;

pub struct Dialect {
    pub platform: &'static Platform,
    pub index: FormIndex,
    /// Assembles an instruction, in the end with [`Assembler::encode`].
    pub instruction: Handler<()>,
    /// Handles a directive of the target's own, or gives false.
    pub directive: Handler<bool>,
    /// Reads a memory operand as the target prints one.
    pub mem: fn(&mut Assembler, &mut Scanner) -> Option<Mem>,
    /// The description's name for a register or keyword that has another.
    pub alias: fn(&str) -> Option<&'static str>,
    pub dwarf_register: fn(&str) -> Option<u8>,
    /// The relocation for data of this size with a specifier, and whether that is thread-local.
    pub data_reloc: fn(&str, usize) -> Option<(u32, bool)>,
    /// The size of `.word`.
    pub word_size: usize,
    /// The size of the shortest instruction, of which the others' are multiples.
    pub shortest_form: usize,
    /// A form that takes more bytes has used a register that the text does not name.
    pub longest_form: usize,
    /// Log2 of the alignment of instructions. If that is 0, `.align` counts bytes, not bits, and a
    /// number as a branch's target is an address, not a distance.
    pub code_align_log2: u8,
}
