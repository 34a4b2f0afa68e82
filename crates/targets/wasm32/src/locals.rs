//! Gives a local to each value that does not stay on the stack.
//!
//! One walk hands out *slots*. A value that is only read within its node holds one from its write to
//! its last read. Any other holds one for an interval of the walk: all of it at `-O0`, and else what
//! `webs` has found. At last the slots are numbered, so that the busiest have one-byte indices.

mod webs;

use std::cmp::Reverse;

use bisel_ir::Value;
use webs::{Interval, Webs};

use crate::abi::ValType;
use crate::body::{Body, NONE, Token, ValueData, reset};

/// Engines refuse 50,000 locals, so even `-O0` shares them in a function that comes near that.
const MAX_UNSHARED: usize = 20_000;
const ONE_BYTE_INDICES: usize = 128;

#[derive(Clone, Copy)]
struct Slot {
    ty: ValType,
    accesses: u32,
    index: u32,
}

#[derive(Default)]
pub struct Locals {
    /// By value.
    slot_of: Vec<u32>,
    /// The first are the parameters.
    slots: Vec<Slot>,
    /// By type.
    free: [Vec<u32>; 5],
    webs: Webs,
    ending: Vec<Interval>,
    order: Vec<u32>,
    /// Those that follow the parameters, in their order.
    pub declared: Vec<ValType>,
}

impl Locals {
    /// This spends the counts of uses.
    pub fn assign(&mut self, body: &mut Body, optimizes: bool) {
        reset(&mut self.slot_of, body.values.len(), NONE);
        self.slots.clear();
        self.free.iter_mut().for_each(Vec::clear);
        for fixed in 0..body.param_count + usize::from(body.frame.exists) {
            self.slot_of[fixed] = self.take(body.values[fixed].ty);
        }
        let is_crowded = || {
            body.values.len() > MAX_UNSHARED
                && body.values.iter().filter(|it| it.is_far).count() > MAX_UNSHARED
        };
        if optimizes || is_crowded() {
            self.share(body, optimizes);
        } else {
            self.walk(body, |_, _| ());
        }
    }

    fn share(&mut self, body: &mut Body, optimizes: bool) {
        let (mut webs, mut ending) =
            (std::mem::take(&mut self.webs), std::mem::take(&mut self.ending));
        webs.find(body, optimizes);
        ending.clone_from(&webs.intervals);
        ending.sort_unstable_by_key(|interval| (interval.end, interval.web));
        let (mut starts, mut ends) = (webs.intervals.iter().peekable(), ending.iter().peekable());
        self.walk(body, |locals, position| {
            // Intervals may start and end between two calls, so they go in the order of time.
            loop {
                let next_start = starts.peek().map_or(u32::MAX, |it| it.start);
                if let Some(ended) = ends.next_if(|it| it.end <= position.min(next_start)) {
                    locals.release(ended.web);
                } else if let Some(started) = starts.next_if(|it| it.start <= position) {
                    let own = locals.slot_of[started.web.index()];
                    let slot = if own == NONE { locals.take(started.ty) } else { own };
                    webs.members(started.web).for_each(|it| locals.slot_of[it.index()] = slot);
                } else {
                    break;
                }
            }
        });
        (self.webs, self.ending) = (webs, ending);
    }

    /// Calls `advance` with the position of whatever needs a slot next.
    #[inline]
    fn walk(&mut self, body: &mut Body, mut advance: impl FnMut(&mut Locals, u32)) {
        for (index, node) in body.nodes.iter().enumerate() {
            for at in node.tokens.range() {
                let (value, reads) = match body.tokens[at] {
                    Token::Get(value) => (value, 1),
                    Token::Set(value) | Token::Tee(value) => (value, 0),
                    _ => continue,
                };
                advance(self, webs::position(index, at));
                let data = &mut body.values[value.index()];
                self.access(value, data);
                data.uses -= reads;
                if data.uses == 0 && !data.is_far {
                    self.release(value);
                }
            }
            for step in &body.moves[node.moves.range()] {
                if step.from != Value::NONE {
                    let data = &mut body.values[step.from.index()];
                    data.uses -= 1;
                    if data.uses == 0 && !data.is_far {
                        self.release(step.from);
                    }
                }
            }
        }
        advance(self, u32::MAX - 1);
        for step in &body.moves {
            if step.from != Value::NONE {
                self.access(step.from, &body.values[step.from.index()]);
            }
            self.access(step.to, &body.values[step.to.index()]);
        }
    }

    /// A value that lasts and has no interval gets a slot that nothing else ever has.
    #[inline]
    fn access(&mut self, value: Value, data: &ValueData) {
        if self.slot_of[value.index()] == NONE {
            self.slot_of[value.index()] =
                if data.is_far { self.fresh(data.ty) } else { self.take(data.ty) };
        }
        self.slots[self.slot_of[value.index()] as usize].accesses += 1;
    }

    #[inline]
    fn take(&mut self, ty: ValType) -> u32 {
        self.free[ty.index()].pop().unwrap_or_else(|| self.fresh(ty))
    }

    fn fresh(&mut self, ty: ValType) -> u32 {
        self.slots.push(Slot { ty, accesses: 0, index: self.slots.len() as u32 });
        self.slots.len() as u32 - 1
    }

    #[inline]
    fn release(&mut self, value: Value) {
        let slot = self.slot_of[value.index()];
        self.free[self.slots[slot as usize].ty.index()].push(slot);
    }

    /// Whether a move between them does nothing.
    #[inline]
    pub fn are_same(&self, a: Value, b: Value) -> bool {
        self.slot_of.get(a.0 as usize) == self.slot_of.get(b.0 as usize)
    }

    /// Values that were made since [`assign`](Locals::assign) get slots of their own.
    pub fn number(&mut self, body: &Body) {
        for data in &body.values[self.slot_of.len()..] {
            let slot = self.fresh(data.ty);
            self.slot_of.push(slot);
        }
        let (slots, first) = (&mut self.slots, body.param_count);
        self.order.clear();
        self.order.extend(first as u32..slots.len() as u32);
        if slots.len() > ONE_BYTE_INDICES {
            self.order.sort_by_key(|&slot| Reverse(slots[slot as usize].accesses));
        }
        // Each run of one type takes two bytes to declare.
        let short = ONE_BYTE_INDICES.saturating_sub(first).min(self.order.len());
        for group in <[_; 2]>::from(self.order.split_at_mut(short)) {
            group.sort_by_key(|&slot| Reverse(slots[slot as usize].ty));
        }
        (first as u32..)
            .zip(&self.order)
            .for_each(|(index, &slot)| slots[slot as usize].index = index);
        self.declared.clear();
        self.declared.extend(self.order.iter().map(|&slot| slots[slot as usize].ty));
    }

    #[inline]
    pub fn index(&self, value: Value) -> i64 {
        self.slots[self.slot_of[value.index()] as usize].index.into()
    }
}
