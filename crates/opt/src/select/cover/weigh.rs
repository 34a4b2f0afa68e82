//! The net cost of a match at one root, and whether it is allowed there.
//!
//! Any instruction without effects may be folded, from any block that dominates the root's: its
//! operands are still what they were. What that saves is its own net cost, times the *share* of it
//! that is this root's. A load is folded only if nothing else needs it and no effect comes between.

use std::ops::Range;

use bisel_ir::{Op, Value};
use bisel_target::choices::{MAX_STEPS, Step, Test};

use super::Search;
use super::matches::Match;
use super::prices::Price;

/// Fragments fold instructions only this deep, which bounds the work on a long chain.
const MAX_DEPTH: u8 = 5;
/// Further than this, the registers of a load's address would stay taken for too long.
const MAX_LOAD_DISTANCE: u32 = 32;

const COPY: f32 = 0.6;
/// For keeping an operand alive up to the root, when nothing later needs it.
const LAST_USE: f32 = 0.1;
/// The same, if it would otherwise have died in an earlier block.
const FAR_LAST_USE: f32 = 0.45;

/// In a loop, a constant may well stay in its register, and then costs only that.
const LOOP_FREQUENCY: f32 = 2.0;
const HOISTED: f32 = 0.6;

/// What lies between the root and a part of its pattern.
#[derive(Clone, Copy, PartialEq)]
pub struct Path {
    /// The instruction whose operand the part is; `NONE` if it is the root itself.
    user: Value,
    /// How many of the part's uses the pattern covers.
    uses: u8,
    depth: u8,
    /// How much of the part's cost goes away with the root's use of it.
    share: f32,
    /// Whether only the root needs the instructions on the way.
    is_exclusive: bool,
    /// Whether one of them is in another block.
    is_far: bool,
}

/// The cheapest match of a fragment, and when it was so: for which root, in which walk, by which path.
#[derive(Clone, Copy)]
pub struct Verdict {
    occasion: (Value, bool, Path),
    cost: f32,
    index: u32,
}

impl Path {
    pub const ROOT: Path = Path {
        user: Value::NONE,
        uses: 1,
        depth: 0,
        share: 1.0,
        is_exclusive: true,
        is_far: false,
    };

    #[inline]
    pub fn into_fragment(self, step: &Step) -> Path {
        Path { uses: self.uses.max(step.uses), depth: self.depth + 1, ..self }
    }
}

impl Search<'_> {
    /// The least net cost among the matches, and the first that has it.
    pub(super) fn cheapest(&mut self, matches: Range<u32>, path: Path) -> (f32, u32) {
        let mut best = (f32::INFINITY, matches.start);
        for index in matches {
            match self.weigh(index, path) {
                Some(cost) if cost < best.0 => best = (cost, index),
                _ => {}
            }
        }
        debug_assert!(best.0.is_finite(), "a base rule folds nothing, and so is always allowed");
        best
    }

    #[inline]
    pub(super) fn cheapest_of_fragment(
        &mut self,
        fragment: u8,
        value: Value,
        path: Path,
    ) -> (f32, u32) {
        let (index, occasion) =
            (self.group_of(fragment, value), (self.root, self.is_deciding, path));
        let group = &self.cover.matches.groups[index];
        if let Some(verdict) = group.verdict.filter(|verdict| verdict.occasion == occasion) {
            return (verdict.cost, verdict.index);
        }
        let best = self.cheapest(group.matches.clone(), path);
        self.cover.matches.groups[index].verdict =
            Some(Verdict { occasion, cost: best.0, index: best.1 });
        best
    }

    /// `None` if the match may not be used here.
    #[inline]
    pub(super) fn weigh(&mut self, index: u32, path: Path) -> Option<f32> {
        let (found, choices) = (self.cover.matches.get(index), self.setting.choices);
        let steps = choices.steps_of(&choices.variants[usize::from(found.variant)]);
        let (mut paths, mut cost, mut outliving) = ([path; MAX_STEPS], found.price.cost, 0);
        for (index, step) in steps.iter().enumerate() {
            let (value, path) = (
                self.cover.matches.part(found, index),
                paths[usize::from(step.parent) % MAX_STEPS],
            );
            match step.test {
                Test::Node(_) => {
                    let (inner, saving) = self.through(path, value)?;
                    (paths[index % MAX_STEPS], cost) = (inner, cost - saving);
                }
                Test::Value | Test::Constant => {
                    let capture = step.capture.map_or(0, |it| 1 << it);
                    cost += self.operand_cost(value, path, found.price, capture);
                    outliving |= if self.outlives_root(value) { capture } else { 0 };
                }
                Test::Fragment(fragment) => {
                    cost += self.cheapest_of_fragment(fragment, value, path.into_fragment(step)).0;
                }
                _ => {}
            }
        }
        let copies =
            found.price.overwritten.iter().filter(|&&set| set != 0 && set & !outliving == 0);
        Some(cost + COPY * copies.count() as f32)
    }

    /// By step of a match that is allowed: the path to its part or, for an operation, to its operands.
    #[inline]
    pub(super) fn paths_within(&mut self, found: Match, path: Path) -> [Path; MAX_STEPS] {
        let (choices, mut paths) = (self.setting.choices, [path; MAX_STEPS]);
        for (index, step) in
            choices.steps_of(&choices.variants[usize::from(found.variant)]).iter().enumerate()
        {
            paths[index] = paths[usize::from(step.parent)];
            if let Test::Node(_) = step.test {
                let value = self.cover.matches.part(found, index);
                paths[index] = self.through(paths[index], value).expect("the match is allowed").0;
            }
        }
        paths
    }

    /// The path to the operands of an instruction that is folded, and what folding it saves.
    #[inline]
    fn through(&mut self, path: Path, value: Value) -> Option<(Path, f32)> {
        if path.user == Value::NONE {
            return Some((Path { user: value, ..path }, 0.0));
        } else if path.depth > MAX_DEPTH {
            return None;
        }
        let (function, root) = (self.setting.function, &self.cover.nodes[self.root.index()]);
        let (effects, frequency) = (root.effects, root.frequency);
        let (node, uses) = (&mut self.cover.nodes[value.index()], function.use_count(value));
        let is_near = (self.block_start..self.root.0).contains(&value.0);
        let is_exclusive = path.is_exclusive && uses == 1 && !node.is_needed;
        // A volatile load is needed from the start.
        if function.def(value).op == Op::Load
            && !(is_exclusive
                && is_near
                && node.effects == effects
                && self.root.0 - value.0 <= MAX_LOAD_DISTANCE)
        {
            return None;
        }
        if !self.is_deciding && node.last_folder.replace(path.user) != Some(path.user) {
            node.folders += u32::from(path.uses);
        }
        let stays = node.is_needed || (self.is_deciding && uses > 1 && node.folders < uses);
        let share = match uses {
            _ if stays => 0.0,
            0 | 1 => path.share,
            _ => path.share * (f32::from(path.uses) / uses as f32).min(1.0),
        };
        // Taking work out of a hotter block would keep its operands alive there, so that counts no more.
        let often =
            if is_near || node.frequency >= frequency { 1.0 } else { node.frequency / frequency };
        let inner = Path {
            user: value,
            uses: 1,
            share,
            is_exclusive,
            is_far: path.is_far || !is_near,
            ..path
        };
        Some((inner, share * often * node.net_cost))
    }

    #[inline]
    fn operand_cost(&mut self, value: Value, path: Path, price: Price, capture: u16) -> f32 {
        let is_base = price.bases & capture != 0;
        match self.cover.nodes.get(value.0 as usize) {
            Some(node) if node.is_needed => 0.0,
            Some(_) if path.is_far => FAR_LAST_USE,
            Some(_) => LAST_USE,
            None if is_base && self.setting.function.def(value).op == Op::SlotAddr => 0.0,
            None => {
                let is_in_loop = self.cover.nodes[self.root.index()].frequency > LOOP_FREQUENCY;
                let stays = (price.overwritten[0] | price.overwritten[1]) & capture == 0;
                let share = if is_in_loop && stays && !self.cover.for_size { HOISTED } else { 1.0 };
                LAST_USE + share * self.cover.prices.of_constant(&self.setting, value)
            }
        }
    }

    /// A guess. What comes from a block that runs less often is likely to be needed again by a loop.
    #[inline]
    fn outlives_root(&self, value: Value) -> bool {
        self.cover.nodes.get(value.0 as usize).is_some_and(|node| {
            let is_needed = if self.is_deciding {
                node.is_needed
            } else {
                self.setting.function.use_count(value) > 1
            };
            is_needed || 2.0 * node.frequency < self.cover.nodes[self.root.index()].frequency
        })
    }
}
