//! Bisel compiles LLVM IR to machine code, quickly, with no LLVM inside.
//!
//! ```
//! let ir = b"define i32 @answer() { ret i32 42 }";
//! let mut options = bisel::Options::default();
//! options.triple = Some("x86_64-unknown-linux-gnu".into());
//! options.file_type = bisel::FileType::Assembly;
//!
//! let mut assembly = Vec::new();
//! bisel::compile(ir, &options, &mut assembly)?;
//! assert!(String::from_utf8_lossy(&assembly).contains("movl\t$42, %eax"));
//! # Ok::<(), bisel::Error>(())
//! ```
//!
//! This crate and the `bisel` command are the stable interface. The `bisel-*` crates are internal.

mod error;
mod options;
mod pipeline;
mod target;
mod timings;

pub use error::{Error, Excerpt};
pub use options::{FileType, Options, RelocationModel};
pub use pipeline::compile;
pub use timings::Timings;
