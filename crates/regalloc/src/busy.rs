//! Which registers are taken at each point, and by whom.
//!
//! Each point has a set of registers, and a tree above those has their unions. So one walk finds all
//! the registers that are free throughout a range, however long it is.

use std::collections::BTreeMap;

use bisel_emit::{Class, Reg, RegSet};
use bisel_machine::{FrameKind, Function};

use crate::live::Segment;

const FAN_OUT_LOG2: u32 = 4;
const FAN_OUT: usize = 1 << FAN_OUT_LOG2;

#[derive(Default)]
pub struct Busy {
    /// The points themselves come first.
    levels: Vec<Vec<u64>>,
}

impl Busy {
    fn reset(&mut self, points: u32) {
        self.levels.resize_with(32 / FAN_OUT_LOG2 as usize, Vec::new);
        let mut length = points as usize;
        for level in &mut self.levels {
            level.clear();
            level.resize(length.next_multiple_of(FAN_OUT), 0);
            length = if length > FAN_OUT { length.div_ceil(FAN_OUT) } else { 0 };
        }
    }

    fn add(&mut self, start: u32, end: u32, regs: RegSet) {
        let (mut first, mut last) = (start as usize, end as usize - 1);
        for level in self.levels.iter_mut().take_while(|level| !level.is_empty()) {
            level[first..=last].iter_mut().for_each(|set| *set |= regs.0);
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
        }
    }

    fn remove(&mut self, start: u32, end: u32, reg: Reg) {
        let (mut first, mut last) = (start as usize, end as usize - 1);
        self.levels[0][first..=last].iter_mut().for_each(|set| *set &= !reg.set().0);
        for height in 1..self.levels.len() {
            let [below, level] = &mut self.levels[height - 1..=height] else { break };
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            for (set, children) in
                level.iter_mut().zip(below.chunks(FAN_OUT)).take(last + 1).skip(first)
            {
                *set = children.iter().fold(0, |all, set| all | set);
            }
        }
    }

    /// Those that are taken anywhere from `start` up to `end`.
    #[inline]
    pub fn within(&self, start: u32, end: u32) -> RegSet {
        let union = |sets: &[u64]| sets.iter().fold(0, |all, set| all | set);
        let (mut start, mut end, mut all) = (start as usize, end.max(start) as usize, 0);
        for level in &self.levels {
            if end - start <= 2 * FAN_OUT {
                return RegSet(all | union(&level[start..end]));
            }
            let (first, last) = (start.div_ceil(FAN_OUT), end / FAN_OUT);
            all |= union(&level[start..first * FAN_OUT]) | union(&level[last * FAN_OUT..end]);
            (start, end) = (first, last);
        }
        unreachable!("the top level is short")
    }

    /// Those of `wanted` that are free in all the segments.
    pub fn free(&self, segments: &[Segment], mut wanted: RegSet) -> RegSet {
        for segment in segments {
            wanted &= !self.within(segment.start, segment.end);
            if wanted.is_empty() {
                break;
            }
        }
        wanted
    }
}

#[derive(Default)]
pub struct Registers {
    pub allocatable: RegSet,
    pub preserved: RegSet,
    /// Those that some piece has had.
    pub used: RegSet,
    /// What instructions themselves and pinned values need.
    pub fixed: Busy,
    /// That, and what pieces have.
    pub taken: Busy,
    /// By register, and then by the end of a segment: its start and its piece.
    owners: Vec<BTreeMap<u32, (u32, u32)>>,
}

impl Registers {
    pub fn reset(&mut self, function: &Function, points: u32) {
        self.allocatable = function.isa.allocatable();
        if function.frame.kind != FrameKind::Bare {
            self.allocatable &= !function.isa.frame_pointer.set();
        }
        (self.preserved, self.used) = ((function.isa.preserved)(function.features), RegSet::EMPTY);
        self.fixed.reset(points);
        self.taken.reset(points);
        self.owners.resize_with(Class::MAX_COUNT * Class::MAX_REGS, BTreeMap::new);
        self.owners.iter_mut().for_each(BTreeMap::clear);
    }

    pub fn reserve(&mut self, start: u32, end: u32, regs: RegSet) {
        if !regs.is_empty() {
            self.fixed.add(start, end, regs);
            self.taken.add(start, end, regs);
        }
    }

    pub fn occupy(&mut self, segments: &[Segment], reg: Reg, piece: u32) {
        self.used |= reg.set();
        for run in segments.chunk_by(|a, b| a.end == b.start) {
            let (start, end) = (run[0].start, run[run.len() - 1].end);
            self.taken.add(start, end, reg.set());
            self.owners[reg.index()].insert(end, (start, piece));
        }
    }

    pub fn vacate(&mut self, segments: &[Segment], reg: Reg) {
        for run in segments.chunk_by(|a, b| a.end == b.start) {
            let (start, end) = (run[0].start, run[run.len() - 1].end);
            self.taken.remove(start, end, reg);
            self.owners[reg.index()].remove(&end);
        }
    }

    /// The pieces that have the register somewhere in the segment, perhaps more than once.
    pub fn owners(&self, segment: Segment, reg: Reg) -> impl Iterator<Item = u32> {
        let later = self.owners[reg.index()].range(segment.start + 1..).map(|entry| *entry.1);
        later.take_while(move |owner| owner.0 < segment.end).map(|owner| owner.1)
    }
}
