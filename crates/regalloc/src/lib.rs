//! The register allocator: gives every operand of a machine function a place.
//!
//! ```text
//! commute → number → live ranges → coalesce into webs → assign, evict, split, spill → rewrite
//! ```
//!
//! A *web* is a set of values that are never live at once, and so can share a place. It is cut into
//! *pieces*, each of which gets one register. Wherever a web is live and no piece with a register
//! covers it, it is in its slot, or nowhere if it is a constant that can be loaded again.
//!
//! A *bundle* is a set of block boundaries that edges join. At all of them a web is in one piece,
//! so every move is inside a block, and edges need no repair.

mod assign;
mod busy;
mod commute;
mod cut;
mod fold;
mod live;
mod moves;
mod numbering;
mod piece;
mod policy;
mod region;
mod rewrite;
mod spill;
mod transitions;
mod webs;

use bisel_machine::{Flow, Function, Stage, Value};
pub use policy::{Candidate, Decision, LeastWeight, Policy};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The operands of one instruction, with the values that are pinned there, do not fit.
    OutOfRegisters(Value),
    /// Its register is needed for something else while it is live.
    PinConflict(Value),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Error::OutOfRegisters(Value(number)) => {
                write!(f, "no register is left for %{number} where an instruction needs one")
            }
            Error::PinConflict(Value(number)) => {
                write!(f, "the register of %{number} is needed for something else while it is live")
            }
        }
    }
}

/// Allocates one function after another, reusing its memory.
#[derive(Default)]
pub struct Allocator {
    flow: Flow,
    numbering: numbering::Numbering,
    live: live::Liveness,
    webs: webs::Webs,
    assignment: assign::Assignment,
    folds: fold::Folds,
    transitions: transitions::Transitions,
    rewriter: rewrite::Buffers,
}

impl Allocator {
    /// The function's calls must be lowered, and the kind of its frame chosen. Each eviction is added
    /// to `log`, if there is one.
    pub fn run(
        &mut self,
        function: &mut Function,
        policy: &dyn Policy,
        log: Option<&mut Vec<Decision>>,
    ) -> Result<(), Error> {
        let Allocator { flow, numbering, live, webs, assignment, folds, transitions, rewriter } =
            self;
        flow.compute(function);
        // Defs come before their uses in this order, whatever the author's is.
        let authors_order = function
            .is_kept
            .then(|| std::mem::replace(&mut function.order, flow.reverse_postorder.clone()));
        if !function.is_kept {
            commute::run(function, flow);
        }
        numbering.compute(function);
        assignment.registers.reset(function, numbering.end());
        live.compute(function, flow, numbering, &mut assignment.registers);
        webs.coalesce(function, live);
        assign::Assigner { function, numbering, live, webs, folds, policy, log, state: assignment }
            .run()?;
        transitions.find(function, numbering, live, webs, assignment);
        rewrite::Rewriter {
            function,
            numbering,
            live,
            webs,
            assignment,
            folds,
            transitions,
            buffers: rewriter,
        }
        .run();
        if let Some(order) = authors_order {
            function.order = order;
        }
        function.stage = Stage::Allocated;
        Ok(())
    }
}
