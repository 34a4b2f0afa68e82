//! What finds a fault in a backend and makes it small. Nothing here knows a target or a tier: the
//! caller does the compiling.

mod bisect;
mod cut;
mod generate;
mod random;
mod reduce;
mod runner;
pub mod sample;

pub use bisect::{Culprit, bisect};
pub use cut::{extract, split};
pub use generate::{Generated, Repertoire, generate, generate_for};
pub use random::Random;
pub use reduce::{Progress, reduce};
pub use runner::{Job, Runner, first_difference};
