//! Keeps the unwinder's rules right where code with a frame and code without one follow each other.

use bisel_emit::{Cfi, Code};
use bisel_machine::{Block, Function, Op};

use super::Emission;

pub struct State {
    /// By block: whether the frame is there at its start.
    pub starts_framed: Vec<bool>,
    /// What the rules say at the end of the code so far.
    pub is_framed: bool,
    /// Whether the rules for the frame have been put aside.
    is_remembered: bool,
}

impl State {
    pub fn new(function: &Function) -> State {
        let has = |block, op| function.block(block).insts.iter().any(|inst| inst.op == op);
        let mut starts_framed = vec![false; function.block_count()];
        let mut framed: Vec<_> =
            function.order.iter().copied().find(|&it| has(it, Op::Prologue)).into_iter().collect();
        while let Some(block) = framed.pop() {
            if !has(block, Op::Epilogue) {
                let unseen = |it: &Block| !std::mem::replace(&mut starts_framed[it.index()], true);
                framed.extend(function.successors(block).filter(unseen));
            }
        }
        State { starts_framed, is_framed: false, is_remembered: false }
    }
}

impl Emission<'_> {
    pub(super) fn describe_frame(&mut self) {
        let wanted = self.unwinding.starts_framed[self.block.index()];
        if std::mem::replace(&mut self.unwinding.is_framed, wanted) == wanted {
            return;
        } else if wanted && std::mem::take(&mut self.unwinding.is_remembered) {
            return self.code.cfi(Cfi::Recall);
        }
        let mut rehearsal = Code::default();
        rehearsal.features = self.code.features;
        if wanted {
            self.shape.prologue(&mut rehearsal);
        } else {
            self.remember();
            self.shape.epilogue(&mut rehearsal);
        }
        let is_frame = |change: &Cfi| matches!(change, Cfi::Frame(..));
        let others = rehearsal.cfi_changes().filter(|it| !is_frame(it));
        rehearsal
            .cfi_changes()
            .filter(is_frame)
            .last()
            .into_iter()
            .chain(others)
            .for_each(|it| self.code.cfi(it));
    }

    fn remember(&mut self) {
        if !std::mem::replace(&mut self.unwinding.is_remembered, true) {
            self.code.cfi(Cfi::Remember);
        }
    }

    pub(super) fn prologue(&mut self) {
        self.shape.prologue(self.code);
        self.unwinding.is_framed = true;
    }

    pub(super) fn epilogue(&mut self) {
        if self.next != Block::NONE {
            self.remember();
        }
        self.shape.epilogue(self.code);
        self.unwinding.is_framed = false;
    }
}
