//! Checks that a function is what its [`Stage`] promises. It shares nothing with the allocator.
//!
//! Each check relies on those before it, so a function that is malformed in any way gives a
//! [`Flaw`] and no panic.

mod constraints;
mod contents;
mod definitions;
mod facts;
mod flags;
mod flaw;
mod frames;
mod pins;
mod shape;
mod structure;

pub(crate) use definitions::find_overwrite;
pub use flags::flag_setters;
pub use flaw::{Flaw, Site};
pub use structure::check as check_structure;

use crate::{Flow, Function, Stage};

pub fn verify(function: &Function) -> Result<(), Flaw> {
    structure::check(function)?;
    let mut flow = Flow::default();
    flow.compute(function);
    flags::check(function, &flow)?;
    if function.stage < Stage::Allocated {
        definitions::check(function, &flow)?;
        return pins::check(function, &flow);
    }
    constraints::check(function)?;
    if function.stage >= Stage::Framed {
        frames::check(function)?;
    }
    contents::check(function, &flow)
}
