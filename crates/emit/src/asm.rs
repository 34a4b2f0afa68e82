//! Writes assembly that GNU as and LLVM's assembler accept.
//!
//! Names from the module stay data: each is either plain, or quoted and escaped, or refused.
//! Private symbols and labels are numbered, under a prefix that no other name may have.

mod debug;
mod directives;
mod printer;

pub use directives::write;
pub use printer::Printer;
