//! Records where each instruction comes from, and where the values of variables are meanwhile.
//!
//! No pass knows of this, and it only adds labels, so the code is the same with and without it.

mod knowledge;
mod variables;

use bisel_emit::Label;
use bisel_emit::debug::FrameBase;
use bisel_ir::debug::Location;
use bisel_machine::{Function, Inst, Op};

use super::Emission;
pub use variables::Variables;

#[derive(Default)]
pub struct Tracker {
    location: Location,
    /// For the rest of the block, from its last instruction. `None` is part of the prologue.
    coming: Vec<Option<Location>>,
    /// The latest label made here, and its offset.
    mark: Option<(Label, u32)>,
}

impl Emission<'_> {
    fn mark(&mut self) -> Label {
        if let Some((label, _)) = self.tracker.mark.filter(|mark| mark.1 == self.code.offset()) {
            return label;
        }
        let label = self.code.new_label();
        self.code.bind(label);
        self.tracker.mark.insert((label, self.code.offset())).0
    }

    pub(super) fn trace_block(&mut self) {
        let (debug, insts) = (&self.function.generic.debug, &self.function.block(self.block).insts);
        if !debug.is_present() {
            return;
        }
        let own = |inst: &Inst| debug.location(inst.origin).filter(|_| !is_incidental(inst));
        // What has no line of its own prepares for what follows, or else finishes what came last.
        // If nothing in the block has one, the line of the code before it would be wrong.
        let scope = self.code.trace.rows.last().map(|row| Location { line: 0, column: 0, ..row.1 });
        let mut location = insts.iter().rev().find_map(own).or(scope);
        let mut is_in_prologue = false;
        self.tracker.coming.clear();
        self.tracker.coming.extend(insts.iter().rev().map(|inst| {
            is_in_prologue |= inst.op == Op::Prologue && self.block == Function::ENTRY;
            location = own(inst).or(location);
            location.filter(|_| !is_in_prologue)
        }));
        self.follow_into_block();
    }

    /// Comes before the instruction's code.
    #[inline]
    pub(super) fn trace_instruction(&mut self, inst: &Inst) {
        let Some(location) = self.tracker.coming.pop() else { return };
        if let Some(location) = location.filter(|&it| it != self.tracker.location) {
            let label = self.mark();
            self.tracker.location = location;
            self.code.trace.rows.push((label, location));
        }
        self.follow_over(inst);
    }

    pub(super) fn trace_end(&mut self) {
        if self.function.generic.debug.is_present() {
            self.stop_following();
            self.code.trace.frame = Some((self.mark(), FrameBase::Caller));
        }
    }
}

/// Whether it may be far from the code whose location it has, or has no code.
fn is_incidental(inst: &Inst) -> bool {
    matches!(inst.op, Op::Copy(_) | Op::Constant(_) | Op::Address | Op::Receive | Op::Bind(_))
}
