//! Bisel compiles to machine code, quickly, with no LLVM inside.
//!
//! A language builds a [`Module`] function by function, and then writes it as an object or as
//! assembly, or loads it into a [`Jit`]:
//!
//! ```
//! use bisel::{Compiler, Jit, Linkage, Type};
//!
//! let compiler = Compiler::for_host()?;
//! let mut module = compiler.module("example");
//! let signature = module.signature(&[Type::I64], &[Type::I64]);
//! let square = module.declare_function("square", signature, Linkage::Export)?;
//!
//! let mut f = module.build(square)?;
//! let x = f.param(0);
//! let product = f.mul(x, x);
//! f.ret(&[product]);
//! f.finish()?;
//!
//! // SAFETY: the module has no constructors, and the function has this type.
//! let code = unsafe { Jit::new().load(module) }?;
//! let square: extern "C" fn(i64) -> i64 = unsafe { code.function("square") }?;
//! assert_eq!(square(12), 144);
//! # Ok::<(), bisel::Error>(())
//! ```
//!
//! LLVM IR, as bitcode or as text, goes through [`compile`]:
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
//! Both use the fast tier, unless [`Options::opt_level`] asks for the optimising one.
//!
//! This crate, its C header and the `bisel` command are the stable interface. The `bisel-*` crates
//! are internal, and the feature `unstable` adds a module of that name which any release may change.

#![deny(missing_docs)]

mod build;
mod error;
mod graphs;
mod guard;
mod input;
#[doc(hidden)]
pub mod internal;
#[cfg(target_os = "linux")]
mod jit;
mod options;
mod passes;
mod pipeline;
mod target;
mod timings;
#[cfg(feature = "unstable")]
pub mod unstable;
mod worker;
mod write;

pub use build::{
    AtomicOp, BinaryOp, Block, CScalar, CType, Compiler, Condition, Contents, Conversion, Data,
    DataKind, Function, FunctionBuilder, Linkage, Module, Results, Signature, SourceFile, Symbol,
    Type, UnaryOp, Value, Variable,
};
pub use error::{Error, Excerpt};
#[cfg(target_os = "linux")]
pub use jit::{Jit, JitOptions, LoadedModule};
pub use options::{FileType, OptLevel, Options, RelocationModel};
pub use pipeline::compile;
pub use timings::Timings;
