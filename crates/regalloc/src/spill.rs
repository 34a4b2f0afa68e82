//! Moves a piece to its web's slot, but for the stretches of a block in which it needs a register.
//!
//! Occurrences that follow each other share a register for as long as one is free. A use on its own
//! reads the slot directly, if its instruction has a form for that.

use crate::assign::Assigner;
use crate::live::{Kind, Occurrence, Segment};
use crate::piece::{Phase, Piece};

/// After this many splits, no two instructions share a register.
const MAX_DEPTH: u8 = 8;

impl Assigner<'_> {
    pub fn spill(&mut self, piece: u32) {
        self.retire(piece);
        let Piece { web, depth, allowed, .. } = self.state.pieces[piece];
        let occurrences = self.state.pieces.occurrences(piece).to_vec();
        let (mut rest, mut segments) = (&occurrences[..], Vec::new());
        while !rest.is_empty() {
            let may_share = depth < MAX_DEPTH && !self.live.lives[web.index()].is_unbounded;
            let (run, least) = (self.run_length(piece, rest, may_share), self.through(rest, 0));
            let (is_minimal, run) =
                (run == least, rest.split_off(..run).expect("it is within them"));
            let [first, last] =
                [run[0], run[run.len() - 1]].map(|it| self.live.occurrences[it as usize]);
            let needs_register =
                run.iter().any(|&it| self.live.occurrences[it as usize].needs_register());
            if is_minimal && (!needs_register || self.fold(&last)) {
                continue;
            }
            let all = self.state.pieces.segments(piece);
            let later = &all[all.partition_point(|it| it.end <= first.at)..];
            let within = later.iter().take_while(|it| it.start < last.end());
            segments.clear();
            segments.extend(within.map(|it| Segment {
                start: it.start.max(first.at),
                end: it.end.min(last.end()),
                ..*it
            }));
            let part = self.add_piece(web, &segments, run, depth + 1);
            if is_minimal {
                self.state.pieces[part].phase = Phase::Minimal;
                self.enqueue(part);
            } else {
                let free = self.state.registers.taken.free(&segments, allowed);
                self.assign(part, self.choose(part, free));
            }
        }
    }

    /// How many of the occurrences, from the first, are to share a register.
    fn run_length(&self, piece: u32, occurrences: &[u32], may_share: bool) -> usize {
        let all = || occurrences.iter().map(|&index| &self.live.occurrences[index as usize]);
        let first = &self.live.occurrences[occurrences[0] as usize];
        let extent = self.numbering.extent_at(first.at);
        // What a jump passes must be where the whole bundle has it.
        let is_passed = |it: &Occurrence| it.kind == Kind::CopiedDef && it.partner != crate::NONE;
        let is_idle =
            |it: &Occurrence| it.kind == Kind::CopiedUse || it.weight == 0.0 || is_passed(it);
        let mut last = 0;
        if !may_share || all().take(self.through(occurrences, 0)).all(is_idle) {
            return self.through(occurrences, last);
        }
        let (mut free, mut reached) = (self.state.pieces[piece].allowed, first.at);
        for (index, next) in
            all().enumerate().take_while(|(_, it)| it.at < extent.end && !is_passed(it))
        {
            free &= !self.state.registers.taken.within(reached, next.end());
            if free.is_empty() {
                break;
            }
            reached = next.end();
            if next.kind != Kind::CopiedDef && next.weight > 0.0 {
                last = index;
            }
        }
        self.through(occurrences, last)
    }

    /// How many there are up to the one at `index` and those that share its points.
    fn through(&self, occurrences: &[u32], index: usize) -> usize {
        let end = self.live.occurrences[occurrences[index] as usize].end();
        index
            + occurrences[index..]
                .iter()
                .take_while(|&&it| self.live.occurrences[it as usize].at < end)
                .count()
    }

    fn fold(&mut self, occurrence: &Occurrence) -> bool {
        let is_stored = self.live.lives[occurrence.value.index()].recipe.is_none();
        let inst = self.live.insts[occurrence.at as usize / 2]
            .filter(|_| is_stored && occurrence.kind == Kind::Use);
        inst.is_some_and(|inst| self.folds.try_fold(self.function, &inst, occurrence))
    }
}
