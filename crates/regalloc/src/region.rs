//! Splits a piece into the region in which one register serves it best, and the rest.
//!
//! Each bundle is in the region or not. Uses gain by being in it, its borders cost loads and stores,
//! and where the register is taken it cannot be. That is a minimum cut, so the borders of a region
//! fall outside loops. If the hot part of the piece finds no register, that part is cut out anyway,
//! and is then heavy enough to evict others.

use bisel_emit::{Reg, RegSet};
use smallvec::SmallVec;

use crate::NONE;
use crate::assign::Assigner;
use crate::cut::Cut;
use crate::live::{Occurrence, Segment};
use crate::numbering::{Extent, Numbering};
use crate::piece::{Phase, Piece};

const MAX_DEPTH: u8 = 5;
/// How many steps all the cuts may take: a base, and more for each point.
const BUDGET: (usize, usize) = (500_000, 150);
/// A piece in more blocks than this tries only the few registers that promise most.
const LARGE: usize = 32;
const FEW: usize = 2;
/// A block is hot if it runs at least this share as often as the hottest with a use.
const HOT: f32 = 0.125;
/// A free register is good enough if it gains this share of what the hot part could.
const ENOUGH: f32 = 0.7;

/// What a piece covers of one block.
#[derive(Clone, Copy)]
struct Span {
    extent: Extent,
    start: u32,
    end: u32,
    /// The nodes of the bundles at its entry and exit; `NONE` where the piece is not live.
    nodes: [u32; 2],
    /// A range of `Splitter::uses`.
    uses: (u32, u32),
    has_def: bool,
    /// The registers that are taken at each of its ends, between each end and the nearest use, and
    /// anywhere.
    at_ends: [RegSet; 2],
    near_ends: [RegSet; 2],
    anywhere: RegSet,
}

impl Span {
    #[inline]
    fn has_uses(&self) -> bool {
        self.uses.0 < self.uses.1
    }
}

#[derive(Default)]
pub struct Splitter {
    spans: Vec<Span>,
    /// The occurrences that cost something.
    uses: Vec<Occurrence>,
    /// By bundle, and the bundles that have one.
    nodes: Vec<u32>,
    bundles: Vec<u32>,
    cut: Cut,
    best: Vec<bool>,
    budget: usize,
}

#[derive(Clone, Copy)]
enum Aim {
    Register(Reg),
    /// The blocks that run at least this often.
    Hot(f32),
}

impl Aim {
    fn is_blocked(self, taken: RegSet) -> bool {
        matches!(self, Aim::Register(reg) if taken.contains(reg))
    }
}

/// What loads and stores cost, for each time that a block runs.
#[derive(Clone, Copy)]
struct Prices {
    /// Of leaving the region without a def nearby.
    leaving: f32,
    is_repeatable: bool,
}

impl Splitter {
    pub fn reset(&mut self, numbering: &Numbering) {
        self.bundles.clear();
        self.nodes.clear();
        self.nodes.resize(numbering.bundle_count(), NONE);
        self.budget = BUDGET.0 + BUDGET.1 * numbering.end() as usize;
    }

    fn node(&mut self, bundle: u32) -> u32 {
        if self.nodes[bundle as usize] == NONE {
            self.nodes[bundle as usize] = self.bundles.len() as u32;
            self.bundles.push(bundle);
        }
        self.nodes[bundle as usize]
    }

    /// What each end of a span with uses gains by being in the region.
    fn gains(span: &Span, aim: Aim, prices: Prices) -> [f32; 2] {
        let leaving = match span.has_def {
            true if prices.is_repeatable => -1.0,
            true => 1.0,
            false => prices.leaving,
        };
        let entry = if aim.is_blocked(span.near_ends[0]) { -prices.leaving } else { 1.0 };
        let exit = if aim.is_blocked(span.near_ends[1]) { -1.0 } else { leaving };
        [entry * span.extent.frequency, exit * span.extent.frequency]
    }

    /// For each register: what no region for it gains more than, and how often the blocks run in
    /// which it is taken.
    fn prospects(&self, allowed: RegSet, prices: Prices) -> [(f32, f32); Reg::COUNT] {
        let (mut prospects, mut best) = ([(0.0, 0.0); Reg::COUNT], 0.0);
        for span in &self.spans {
            for reg in (span.anywhere & allowed).iter().filter(|_| self.spans.len() > LARGE) {
                prospects[reg.index()].1 += span.extent.frequency;
            }
            for end in (0..2).filter(|&end| span.has_uses() && span.nodes[end] != NONE) {
                let gain = Splitter::gains(span, Aim::Hot(0.0), prices)[end].max(0.0);
                best += gain;
                (span.near_ends[end] & allowed)
                    .iter()
                    .for_each(|reg| prospects[reg.index()].0 -= gain);
            }
        }
        allowed.iter().for_each(|reg| prospects[reg.index()].0 += best);
        prospects
    }

    fn solve(&mut self, aim: Aim, prices: Prices) -> f32 {
        self.cut.reset(self.bundles.len());
        for span in &self.spans {
            let (frequency, [entry, exit]) = (span.extent.frequency, span.nodes);
            // Code in a block that would be empty costs a jump too.
            let is_stub = span.extent.first_gap() == span.extent.last_gap();
            let cost = if is_stub { 1.25 * frequency } else { frequency };
            let is_cold = matches!(aim, Aim::Hot(least) if frequency < least);
            let gains = if span.has_uses() {
                Splitter::gains(span, aim, prices)
            } else if aim.is_blocked(span.anywhere) || is_cold || entry == NONE || exit == NONE {
                [-prices.leaving * cost, -cost]
            } else {
                if entry != exit {
                    self.cut.link(entry, exit, [prices.leaving * cost, cost]);
                }
                continue;
            };
            for end in (0..2).filter(|&end| span.nodes[end] != NONE) {
                let is_barred = aim.is_blocked(span.at_ends[end]);
                self.cut.add_gain(
                    span.nodes[end],
                    if is_barred { f32::NEG_INFINITY } else { gains[end] },
                );
            }
        }
        self.budget = self.budget.saturating_sub(self.spans.len());
        self.cut.solve(&mut self.budget).unwrap_or_else(|| {
            self.budget = 0;
            0.0
        })
    }

    fn keep_as_best(&mut self) {
        self.best.clear();
        self.best.extend((0..self.bundles.len() as u32).map(|node| self.cut.is_on(node)));
    }
}

impl Assigner<'_> {
    /// Replaces a piece that has found no register.
    pub fn divide(&mut self, piece: u32) {
        let mut splitter = std::mem::take(&mut self.state.splitter);
        let may_split = self.state.pieces[piece].depth < MAX_DEPTH
            && splitter.budget > 0
            && !self.is_local(piece);
        let aim = may_split.then(|| self.find_region(piece, &mut splitter)).flatten();
        if !aim.is_some_and(|aim| self.split(piece, aim, &splitter)) {
            self.spill(piece);
        }
        self.state.splitter = splitter;
    }

    fn find_region(&self, piece: u32, splitter: &mut Splitter) -> Option<Aim> {
        self.find_spans(piece, splitter);
        let Piece { web, allowed, depth, .. } = self.state.pieces[piece];
        let is_repeatable = self.live.lives[web.index()].recipe.is_some();
        let leaving = if is_repeatable {
            0.0
        } else if self.webs.of(web).is_constant {
            0.05
        } else {
            0.7
        };
        let prices = Prices { leaving, is_repeatable };
        let prospects = splitter.prospects(allowed, prices);
        let mut registers: SmallVec<[Reg; 32]> = self.in_order(allowed).collect();
        let merit = |reg: &Reg| prospects[reg.index()].0 - prospects[reg.index()].1;
        registers.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        if splitter.spans.len() > LARGE {
            registers.truncate(FEW);
        }
        let mut best = (None, 0.0);
        for reg in registers {
            if prospects[reg.index()].0 > best.1 * 1.01 {
                let gain = splitter.solve(Aim::Register(reg), prices);
                if gain > best.1 * 1.01 {
                    best = (Some(Aim::Register(reg)), gain);
                    splitter.keep_as_best();
                }
            }
        }
        let used = splitter.spans.iter().filter(|span| span.has_uses());
        let least = HOT * used.map(|span| span.extent.frequency).fold(0.0, f32::max);
        if depth == 0 && splitter.spans.iter().any(|span| span.extent.frequency < least) {
            let gain = splitter.solve(Aim::Hot(least), prices);
            if gain * ENOUGH > best.1 {
                splitter.keep_as_best();
                return Some(Aim::Hot(least));
            }
        }
        best.0
    }

    fn find_spans(&self, piece: u32, splitter: &mut Splitter) {
        splitter.bundles.drain(..).for_each(|bundle| splitter.nodes[bundle as usize] = NONE);
        splitter.spans.clear();
        splitter.uses.clear();
        let all = self
            .state
            .pieces
            .occurrences(piece)
            .iter()
            .map(|&index| self.live.occurrences[index as usize]);
        splitter.uses.extend(all.filter(|it| it.weight > 0.0 || it.partner == NONE));
        for segment in self.state.pieces.segments(piece) {
            let (first, last) = (
                self.numbering.position_at(segment.start),
                self.numbering.position_at(segment.end - 1),
            );
            for &extent in &self.numbering.extents[first as usize..=last as usize] {
                let (start, end, none) =
                    (segment.start.max(extent.start), segment.end.min(extent.end), RegSet::EMPTY);
                match splitter.spans.last_mut() {
                    Some(span) if span.extent.start == extent.start => span.end = end,
                    _ => splitter.spans.push(Span {
                        extent,
                        start,
                        end,
                        nodes: [NONE; 2],
                        uses: (0, 0),
                        has_def: false,
                        at_ends: [none; 2],
                        near_ends: [none; 2],
                        anywhere: none,
                    }),
                }
            }
        }
        let (taken, mut next) = (&self.state.registers.taken, 0);
        for index in 0..splitter.spans.len() {
            let mut span = splitter.spans[index];
            let Span { extent, start, end, .. } = span;
            let count = splitter.uses[next..].iter().take_while(|it| it.at < end).count();
            let uses = &splitter.uses[next..next + count];
            (span.uses, next) = ((next as u32, (next + count) as u32), next + count);
            span.has_def = uses.iter().any(Occurrence::is_def);
            span.anywhere = taken.within(start, end);
            if let (Some(first), Some(last)) = (uses.first(), uses.last()) {
                span.near_ends = [taken.within(start, first.end()), taken.within(last.at, end)];
            }
            if start == extent.start {
                span.nodes[0] = splitter.node(extent.bundles[0]);
                span.at_ends[0] = taken.within(start, extent.first_gap());
            }
            if end == extent.end {
                span.nodes[1] = splitter.node(extent.bundles[1]);
                span.at_ends[1] = taken.within(extent.last_gap(), end);
            }
            splitter.spans[index] = span;
        }
    }

    /// The part of a span that is not in the region: from one gap to another, or to an end.
    fn outside(&self, span: &Span, aim: Aim, splitter: &Splitter) -> (u32, u32) {
        let [enters, leaves] = span.nodes.map(|node| node != NONE && splitter.best[node as usize]);
        let (extent, uses) =
            (span.extent, &splitter.uses[span.uses.0 as usize..span.uses.1 as usize]);
        let is_free = |start: u32, end: u32| {
            !aim.is_blocked(
                self.state.registers.taken.within(start.max(span.start), end.min(span.end)),
            )
        };
        let is_whole = |other: usize| span.nodes[other] == NONE && span.has_uses();
        if ((enters && (leaves || is_whole(1))) || (leaves && is_whole(0)))
            && !aim.is_blocked(span.anywhere)
        {
            return (extent.end, extent.end);
        }
        let (mut from, mut to) = (extent.start, extent.end);
        if leaves {
            to = extent.last_gap();
            for gap in uses.iter().rev().map(|it| (it.at & !1).max(extent.first_gap())) {
                if !is_free(gap, to) {
                    break;
                }
                to = to.min(gap);
            }
        }
        if enters {
            from = extent.first_gap();
            let limit = if span.nodes[1] == NONE { extent.end } else { to.min(extent.last_gap()) };
            for gap in uses.iter().map(|it| it.end().next_multiple_of(2).min(limit)) {
                if !is_free(from, gap) {
                    break;
                }
                from = from.max(gap);
            }
        }
        (from, to)
    }

    /// False if either part would be empty.
    fn split(&mut self, piece: u32, aim: Aim, splitter: &Splitter) -> bool {
        let mut parts = [Vec::<Segment>::new(), Vec::new()];
        let mut spans = splitter
            .spans
            .iter()
            .map(|span| (span.extent.end, self.outside(span, aim, splitter)))
            .peekable();
        for segment in self.state.pieces.segments(piece) {
            let mut start = segment.start;
            while start < segment.end {
                while spans.next_if(|span| span.0 <= start).is_some() {}
                let &(block_end, (from, to)) = spans.peek().expect("a span covers each point");
                let (is_outside, end) = match start {
                    _ if start < from => (false, from),
                    _ if start < to => (true, to),
                    _ => (false, block_end),
                };
                let (part, end) = (&mut parts[usize::from(is_outside)], end.min(segment.end));
                match part.last_mut() {
                    Some(last) if last.end == start && start != segment.start => last.end = end,
                    _ => part.push(Segment { start, end, ..*segment }),
                }
                start = end;
            }
        }
        if parts.iter().any(Vec::is_empty) {
            return false;
        }
        self.retire(piece);
        let Piece { web, depth, .. } = self.state.pieces[piece];
        let occurrences = self.state.pieces.occurrences(piece).to_vec();
        let [region, rest] =
            parts.map(|segments| self.add_piece(web, &segments, &occurrences, depth + 1));
        match aim {
            Aim::Register(reg) => self.assign(region, reg),
            Aim::Hot(_) => self.enqueue(region),
        }
        // A constant that is not used is better loaded again than kept.
        if self.live.lives[web.index()].recipe.is_some() {
            self.spill(rest);
        } else {
            self.state.pieces[rest].phase = Phase::Waiting;
            self.enqueue(rest);
        }
        true
    }
}
