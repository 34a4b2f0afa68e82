//! Finds where divided webs change places, gives them slots, and decides when to store each value.
//!
//! A value is stored either wherever it leaves a register for its slot, or once where it is defined,
//! whichever runs less often. Webs share a slot if one ends before the other starts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bisel_emit::Reg;
use bisel_machine::{Function, Slot, SlotKind, Value};

use crate::assign::Assignment;
use crate::live::{Kind, Liveness, Segment};
use crate::numbering::Numbering;
use crate::webs::Webs;

/// A side without a register is the web's slot, or else its constant.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    /// If it is odd, this is a store that follows the moves of the gap before.
    pub at: u32,
    pub value: Value,
    pub from: Option<Reg>,
    pub to: Option<Reg>,
}

#[derive(Default)]
pub struct Transitions {
    /// In the order of the code.
    pub all: Vec<Transition>,
    /// By leader.
    pub slots: Vec<Slot>,
    /// By value: whether its slot has it from its def on.
    pub is_stored_at_def: Vec<bool>,
    store_costs: Vec<f32>,
    held: Vec<(Value, Segment, Reg)>,
    in_memory: Vec<Value>,
}

impl Transitions {
    pub fn find(
        &mut self,
        function: &mut Function,
        numbering: &Numbering,
        live: &Liveness,
        webs: &Webs,
        assignment: &Assignment,
    ) {
        let (pieces, count) = (&assignment.pieces, function.values.len());
        let mut held = std::mem::take(&mut self.held);
        held.clear();
        for (index, piece) in (0..).zip(&pieces.all) {
            if piece.reg != Reg::NONE && assignment.is_divided[piece.web.index()] {
                held.extend(
                    pieces.segments(index).iter().map(|&segment| (piece.web, segment, piece.reg)),
                );
            }
        }
        held.sort_unstable_by_key(|it| (it.0, it.1.start));
        self.all.clear();
        self.in_memory.clear();
        self.store_costs.clear();
        self.store_costs.resize(count, 0.0);
        let mut rest = &held[..];
        for web in (0..count as u32).map(Value).filter(|web| assignment.is_divided[web.index()]) {
            let mut uncovered = 0;
            for &segment in &webs.of(web).segments {
                let within;
                (within, rest) = rest.split_at(
                    rest.iter().take_while(|it| it.0 == web && it.1.start < segment.end).count(),
                );
                self.follow(segment, within, numbering);
                uncovered += segment.end
                    - segment.start
                    - within.iter().map(|it| it.1.end - it.1.start).sum::<u32>();
            }
            if uncovered > 0 && live.lives[web.index()].recipe.is_none() {
                self.in_memory.push(web);
            }
        }
        self.held = held;
        self.all.sort_by_key(|transition| transition.at);
        self.choose_stores(numbering, live, webs, assignment);
        self.share_slots(function, webs);
    }

    /// `held` are the parts of the segment that have registers.
    fn follow(&mut self, segment: Segment, held: &[(Value, Segment, Reg)], numbering: &Numbering) {
        let value = segment.value;
        for (index, &(_, Segment { start, end, .. }, reg)) in held.iter().enumerate() {
            let from =
                held[..index].last().filter(|before| before.1.end == start).map(|before| before.2);
            let is_entered = start > segment.start && !numbering.is_block_start(start);
            if is_entered && from != Some(reg) {
                self.all.push(Transition { at: start, value, from, to: Some(reg) });
            }
            let is_just_loaded =
                is_entered && from.is_none() && end <= numbering.extent_at(start).end;
            let goes_on = held.get(index + 1).is_some_and(|after| after.1.start == end);
            if end < segment.end && !goes_on && !is_just_loaded && !numbering.is_block_start(end) {
                self.all.push(Transition { at: end, value, from: Some(reg), to: None });
                self.store_costs[value.index()] += numbering.extent_at(end).frequency;
            }
        }
    }

    fn choose_stores(
        &mut self,
        numbering: &Numbering,
        live: &Liveness,
        webs: &Webs,
        assignment: &Assignment,
    ) {
        self.is_stored_at_def.clear();
        self.is_stored_at_def.resize(live.lives.len(), false);
        let is_divided = |value: Value| assignment.is_divided[webs.leader(value).index()];
        for def in
            live.occurrences.iter().filter(|it| it.kind == Kind::CopiedDef && is_divided(it.value))
        {
            if def.piece == crate::NONE || assignment.pieces.reg(def.piece).is_some() {
                continue;
            }
            self.is_stored_at_def[def.value.index()] = true;
            let source = live.occurrences.get(def.partner as usize);
            if let Some(source) =
                source.filter(|it| webs.leader(it.value) == webs.leader(def.value))
            {
                let is_held = assignment.pieces.reg(source.piece).is_some();
                self.store_costs[source.value.index()] +=
                    f32::from(is_held) * numbering.extent_at(def.at).frequency;
            }
        }
        for (value, life) in live.lives.iter().enumerate().filter(|it| self.store_costs[it.0] > 0.0)
        {
            let once = numbering.extents[life.home as usize].frequency;
            self.is_stored_at_def[value] |=
                life.recipe.is_none() && self.store_costs[value] > once * 1.001;
        }
    }

    fn share_slots(&mut self, function: &mut Function, webs: &Webs) {
        self.slots.clear();
        self.slots.resize(function.values.len(), Slot::NONE);
        self.in_memory.sort_by_key(|&web| webs.of(web).segments[0].start);
        // By size: each slot, and where its last web ends.
        let mut shelves: [BinaryHeap<Reverse<(u32, Slot)>>; 4] = Default::default();
        for &leader in &self.in_memory {
            let web = webs.of(leader);
            let log2 = web.ty.bytes().next_power_of_two().ilog2().max(3);
            let shelf = &mut shelves[log2 as usize - 3];
            let is_free = shelf.peek().is_some_and(|first| first.0.0 < web.segments[0].start);
            let free = is_free.then(|| shelf.pop()).flatten().map(|first| first.0.1);
            let slot = free.unwrap_or_else(|| {
                function.new_slot(1 << log2, log2.min(4) as u8, SlotKind::Spill)
            });
            shelf.push(Reverse((web.segments[web.segments.len() - 1].end, slot)));
            self.slots[leader.index()] = slot;
        }
    }
}
