//! Records where each instruction comes from, and where the values of variables are meanwhile.
//!
//! The allocator knows nothing of this. Between instructions, each value that a variable is bound to
//! is looked up, and a change of place ends one stay and starts another. A variable is never shown
//! with a stale value: where that is in doubt, it has none.

use std::ops::Range;

use bisel_emit::debug::{FrameBase, Point, Stay, Storage};
use bisel_emit::{Label, Reg};
use bisel_ir::debug::{Binding, Location, Relation};
use bisel_ir::{Block, Dominators, Function, Op, Value};
use bisel_target::Target;

use super::Lowering;
use crate::analysis::Loops;
use crate::state::{Scope, ValueState};

/// These two bound the work per instruction and per binding.
const MAX_FOLLOWED: usize = 256;
const MAX_LOOK_AHEAD: usize = 32;

#[derive(Clone, Copy)]
struct Followed {
    binding: u32,
    block: Block,
    since: Label,
    storage: Storage,
}

#[derive(Default)]
pub struct Tracker {
    followed: Vec<Followed>,
    /// The current block's bindings that are still to come.
    pending: Range<usize>,
    /// By binding: the position of the next block in the layout that binds any of the same bits.
    rebound_at: Vec<u32>,
    dominators: Dominators,
    /// The latest label made here, and its offset.
    mark: Option<(Label, u32)>,
    location: Location,
    /// That of the returns, which share the epilogue.
    exit: Option<Location>,
}

impl Tracker {
    pub fn reset(&mut self, function: &Function) {
        self.followed.clear();
        (self.mark, self.location, self.exit) = Default::default();
        let bindings = &function.debug.bindings;
        if bindings.iter().all(|binding| is_permanent(binding, function)) {
            return;
        }
        self.dominators.compute(function);
        let in_block = |(position, &block): (usize, &Block)| {
            let data = function.block(block);
            function
                .debug
                .bindings_at(data.start..data.end)
                .map(move |index| (index, position as u32))
        };
        let mut order: Vec<_> = function.layout().iter().enumerate().flat_map(in_block).collect();
        let variable = |index: usize| (bindings[index].variable, bindings[index].inlined_at);
        order.sort_by_key(|&(index, _)| variable(index));
        self.rebound_at.clear();
        self.rebound_at.resize(bindings.len(), u32::MAX);
        for mut rest in order.chunk_by(|a, b| variable(a.0) == variable(b.0)) {
            while let Some(&(index, _)) = rest.split_off_first() {
                let overlapping = rest
                    .iter()
                    .take(MAX_LOOK_AHEAD)
                    .find(|it| bindings[it.0].overlaps(&bindings[index]));
                self.rebound_at[index] =
                    overlapping.or(rest.get(MAX_LOOK_AHEAD)).map_or(u32::MAX, |it| it.1);
            }
        }
    }
}

fn is_permanent(binding: &Binding, function: &Function) -> bool {
    let is_address = |value| matches!(function.def(value).op, Op::SlotAddr | Op::SymbolAddr);
    binding.relation != Relation::Value && binding.value != Value::NONE && is_address(binding.value)
}

impl<T: Target> Lowering<'_, T> {
    fn mark(&mut self) -> Label {
        let (code, mark) = (&mut self.out.code, &mut self.out.tracker.mark);
        if let Some((label, _)) = mark.filter(|mark| mark.1 == code.offset()) {
            return label;
        }
        let label = code.new_label();
        code.bind(label);
        mark.insert((label, code.offset())).0
    }

    fn begin_row(&mut self, location: Location) {
        if std::mem::replace(&mut self.out.tracker.location, location) != location {
            let label = self.mark();
            self.out.code.trace.rows.push((label, location));
        }
    }

    /// Comes before any of the block's code, once the registers of the last region are forgotten.
    pub(super) fn trace_block(&mut self, block: Block, loops: &Loops) {
        let (function, data) = (self.function, self.function.block(block));
        self.out.tracker.pending = function.debug.bindings_at(data.start..data.end);
        self.follow();
        // A binding holds on if every path here passes it, and none can pass a later one.
        self.stop_following(|tracker, followed| {
            let rebound_at = tracker.rebound_at[followed.binding as usize];
            let home = function.block(followed.block).position;
            !tracker.dominators.dominates(followed.block, block)
                || (loops.repeats(home, data.position)
                    && rebound_at <= loops.extend(home, data.position))
        });
        if data.position > 0 && self.blocks[data.position as usize].starts_region {
            let first = data.values().find_map(|value| function.debug.location(value));
            self.begin_row(first.unwrap_or(Location { line: 0, ..self.out.tracker.location }));
        }
    }

    pub(super) fn trace_instruction(&mut self, inst: Value) {
        let function = self.function;
        self.follow();
        while let Some(index) = self
            .out
            .tracker
            .pending
            .clone()
            .next()
            .filter(|&it| function.debug.bindings[it].at <= inst)
        {
            self.out.tracker.pending.next();
            self.bind_variable(index);
        }
        let Some(location) = function.debug.location(inst) else { return };
        self.begin_row(location);
        if function.def(inst).op == Op::Return {
            let exit = self.out.tracker.exit.get_or_insert(location);
            exit.line = if exit.line == location.line { exit.line } else { 0 };
        }
    }

    pub(super) fn trace_epilogue(&mut self) {
        self.follow();
        self.stop_following(|_, _| true);
        if let Some(location) = self.out.tracker.exit {
            self.begin_row(location);
        }
    }

    pub(super) fn trace_end(&mut self) {
        self.out.code.trace.frame = Some((self.mark(), FrameBase::Pointer(T::FRAME_POINTER)));
    }

    fn bind_variable(&mut self, index: usize) {
        let bindings = &self.function.debug.bindings;
        let (new, binding) = (&bindings[index], index as u32);
        let is_full = self.out.tracker.followed.len() == MAX_FOLLOWED;
        self.stop_following(|tracker, followed| {
            let old = &bindings[followed.binding as usize];
            (is_full && followed.binding == tracker.followed[0].binding)
                || ((old.variable, old.inlined_at) == (new.variable, new.inlined_at)
                    && old.overlaps(new))
        });
        let Some(storage) = self.storage(new.value) else { return };
        if is_permanent(new, self.function) {
            self.out.code.trace.stays.push(Stay { binding, during: None, storage });
        } else {
            let followed = Followed { binding, block: self.block, since: self.mark(), storage };
            self.out.tracker.followed.push(followed);
        }
    }

    fn stop_following(&mut self, ends: impl Fn(&Tracker, &Followed) -> bool) {
        for index in (0..self.out.tracker.followed.len()).rev() {
            if ends(&self.out.tracker, &self.out.tracker.followed[index]) {
                let (followed, end) = (self.out.tracker.followed.remove(index), self.mark());
                self.end_stay(followed, Point::at(end));
            }
        }
    }

    fn end_stay(&mut self, Followed { binding, since, storage, .. }: Followed, end: Point) {
        let during = Some([Point::at(since), end]);
        self.out.code.trace.stays.push(Stay { binding, during, storage });
    }

    /// Notes which values have moved. All that is known of an old place is that it held at the last look.
    #[inline]
    pub(super) fn follow(&mut self) {
        let Some((last, _)) =
            self.out.tracker.mark.filter(|_| !self.out.tracker.followed.is_empty())
        else {
            return;
        };
        let now = self.mark();
        for index in (0..self.out.tracker.followed.len()).rev() {
            let old = self.out.tracker.followed[index];
            let found = self.storage(self.function.debug.bindings[old.binding as usize].value);
            if found == Some(old.storage) {
                continue;
            }
            self.end_stay(old, Point { is_just_after: now != last, ..Point::at(last) });
            match found {
                Some(storage) => {
                    self.out.tracker.followed[index] = Followed { since: now, storage, ..old }
                }
                None => _ = self.out.tracker.followed.remove(index),
            }
        }
    }

    fn storage(&self, value: Value) -> Option<Storage> {
        let def = (value != Value::NONE).then(|| self.function.def(value))?;
        let position = self.function.block(self.block).position;
        Some(match self.values.get(value.0 as usize) {
            Some(state) if state.scope != Scope::Local && state.last < position => return None,
            Some(state) if state.slot != ValueState::NO_SLOT => Storage::Frame(state.slot),
            Some(state) if state.reg != Reg::NONE => Storage::Reg(state.reg),
            _ => match def.op {
                Op::Const => Storage::Number(def.bits()),
                Op::SlotAddr => Storage::FrameAddress(self.out.frame.slot_address(def)),
                Op::SymbolAddr
                    if def.symbol().as_import().is_none()
                        && self.linking.module.symbol(def.symbol()).is_defined() =>
                {
                    Storage::SymbolAddress(def.symbol(), def.bits() as i32)
                }
                _ => return None,
            },
        })
    }
}
