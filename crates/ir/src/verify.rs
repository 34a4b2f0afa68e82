//! Checks of a finished function.
//!
//! A reader checks types in its own terms as it goes, and then needs only [`dominance`].
//! [`all`] is for functions from anywhere else, the legalizer's among them.

mod dominance;
mod types;

pub use dominance::dominance;
pub use types::{converts, in_domain};

use crate::{Dominators, Function, Value};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The instruction at fault.
    pub at: Value,
    pub message: String,
}

pub fn all(function: &Function) -> Result<(), Error> {
    dominance(function, &mut Dominators::default())?;
    types::check(function)
}
