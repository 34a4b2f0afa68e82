//! The reference semantics of the generic IR: slow, simple, and independent of every target.
//!
//! Each bit of a value or of memory may be *poison*: uninitialised, or left unspecified by an
//! operation. Poison spreads through arithmetic. It is an error only where it decides something: a
//! branch, an address, a divisor, or what libc does.

mod bits;
mod compute;
mod float;
mod integer;
mod libc;
mod machine;
mod memory;

use std::fmt;

pub use bits::Bits;
pub use compute::compute;
pub use float::{approximate, from_f64, is_approximate};
pub use machine::Machine;

/// What a program's entry may be called. For wasm32, clang renames a `main` that has parameters.
pub const MAIN_NAMES: [&str; 3] = ["main", "__main_argc_argv", "__main_void"];

/// What to do where a correct compiler has a choice of results: a NaN's payload, the zero that `minnum`
/// takes, whether `fmuladd` fuses, and what `freeze` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choices {
    /// As some compiler might, so that any correct program runs.
    Make,
    /// The bits are poison, so that all others can be compared with compiled code.
    Mark,
}

/// Why a program does not go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Exit(i32),
    Undefined(String),
    /// It traps or aborts, as compiled code would too.
    Abort(String),
    Unsupported(String),
    OutOfSteps,
}

#[derive(Clone, Debug)]
pub struct Stop {
    pub cause: Cause,
    /// The instruction at hand in each function, the innermost first.
    pub backtrace: Vec<String>,
}

type Outcome<T> = Result<T, Box<Cause>>;

#[cold]
fn undefined<T>(what: impl fmt::Display) -> Outcome<T> {
    Err(Box::new(Cause::Undefined(what.to_string())))
}

#[cold]
fn unsupported<T>(what: impl fmt::Display) -> Outcome<T> {
    Err(Box::new(Cause::Unsupported(what.to_string())))
}

#[cold]
fn abort<T>(what: impl fmt::Display) -> Outcome<T> {
    Err(Box::new(Cause::Abort(what.to_string())))
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::Exit(status) => write!(f, "the program exits with {status}")?,
            Cause::Undefined(what) => write!(f, "undefined behaviour: {what}")?,
            Cause::Abort(what) => write!(f, "the program aborts: {what}")?,
            Cause::Unsupported(what) => write!(f, "the interpreter does not support {what}")?,
            Cause::OutOfSteps => f.write_str("the program runs for too many steps")?,
        }
        self.backtrace.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl std::error::Error for Stop {}
