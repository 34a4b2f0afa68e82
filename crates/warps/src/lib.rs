//! An interpreter for PTX that follows NVIDIA's manual, and reports what the manual leaves
//! undefined. It shares no code with the PTX target, which it is there to check.
//!
//! `parse` and `decode` turn text into a `program` once, and `run` executes that a warp at a time.
//! Built as a shared library, the crate stands in for CUDA's `driver`.

mod decode;
mod driver;
mod gpu;
mod number;
mod parse;
mod program;
mod run;
mod types;

pub use gpu::{Gpu, Loaded};
pub use program::Module;

/// The error is a report for the user.
type Result<T> = std::result::Result<T, String>;
