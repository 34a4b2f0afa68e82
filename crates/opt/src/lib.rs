//! The `-O2` tier: a list of passes over a whole function, which `pipeline` has.
//!
//! The function is generic SSA until its instructions are selected, and machine SSA from then on.
//! The tier may *decline* a function that needs something which only the `-O0` tier does.

mod calls;
mod copies;
mod emit;
mod extensions;
mod flags;
mod frame;
mod layout;
mod loads;
mod pipeline;
mod pressure;
mod schedule;
mod select;

use bisel_target::Refusal;
pub use pipeline::{Level, NEEDED_TO_SELECT, Optimizer, Settings, level_before, pass_names};

/// Why a function has not come through.
#[derive(Clone, Debug)]
pub enum Stop {
    Refused(Refusal),
    /// The `-O0` tier is to compile it, for this reason.
    Declined(&'static str),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Stop {
        Stop::Refused(refusal)
    }
}
