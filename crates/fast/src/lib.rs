//! The `-O0` tier: from legal IR to machine code, with no machine IR between them.
//!
//! `analysis` walks the function backwards. It finds each instruction's rule, which also tells
//! what is dead or folded away, and how long every other value lives. `lower` then walks forwards
//! and runs those rules, choosing registers and encoding each instruction on the spot.
//!
//! A *region* is a run of blocks of which each but the first is entered only from the one before.
//! Registers keep their contents throughout a region. A value that outlives its region is *global*:
//! it is either pinned to one register for its whole life, or stored in the frame where it is
//! defined. So nothing need be reconciled where paths join, but for the blocks' parameters.

mod analysis;
mod lower;
mod state;

use std::marker::PhantomData;

use bisel_emit::{Code, Features};
use bisel_ir::Function;
use bisel_target::{Linking, Refusal, Target, Tier};

/// The tier for one target. With `listing`, its code can be printed as assembly.
pub fn new<T: Target>(listing: bool) -> Box<dyn Tier> {
    const { assert!(T::PINNABLE.0 & T::DESCRIPTION.fixed_registers.0 == 0) };
    Box::new(Compiler::<T> {
        analysis: Default::default(),
        buffers: lower::Buffers::new(listing),
        target: PhantomData,
    })
}

struct Compiler<T> {
    analysis: analysis::Analysis,
    buffers: lower::Buffers,
    target: PhantomData<fn() -> T>,
}

impl<T: Target> Tier for Compiler<T> {
    fn compile(
        &mut self,
        function: &Function,
        mut features: Features,
        linking: &Linking,
    ) -> Result<&Code, Refusal> {
        features = T::specialize(function, features);
        if function.insts().len() > T::NEAR_INSTS {
            features = T::with_longer_reach(features).unwrap_or(features);
        }
        loop {
            self.analysis.run::<T>(function, features, linking);
            lower::run::<T>(function, features, linking, &mut self.analysis, &mut self.buffers)?;
            if self.buffers.code.finish(function).is_ok() {
                return Ok(&self.buffers.code);
            }
            let too_large = || Refusal::new("the function is too large for this target's branches");
            features = T::with_longer_reach(features).ok_or_else(too_large)?;
        }
    }
}
