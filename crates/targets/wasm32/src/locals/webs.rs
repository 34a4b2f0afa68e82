//! Finds where the values that outlast their nodes are alive, and joins the two ends of moves.
//!
//! A *web* is a set of values that are never alive at once, and so can share a local. Both steps have
//! a budget that is linear in the function's size. Beyond it, a value counts as alive everywhere.

use bisel_ir::Value;

use crate::abi::ValType;
use crate::body::{Body, NONE, Predecessors, Span, Token, reset};

/// At `-O0`, and at `-O2`.
const STEPS_PER_TOKEN: [usize; 2] = [6, 100];
/// A segment that is copied also leaves its old memory behind.
const STEPS_PER_COPY: usize = 16;
const EVERYWHERE: Span = Span { start: 0, end: u32::MAX };

/// Of a token. Each node has one position before its tokens, and one after them for its moves.
#[inline]
pub fn position(node: usize, token: usize) -> u32 {
    (token + 2 * node + 1) as u32
}

/// From the first position at which a web is alive to just past the last.
#[derive(Clone, Copy)]
pub struct Interval {
    pub web: Value,
    pub ty: ValType,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
struct Life {
    /// The node and the position of its definition.
    def: (u32, u32),
    first_use: u32,
    /// Sorted, in `segments`; those of the whole web if this is its first member.
    segments: Span,
    is_moved: bool,
    /// The first member of its web, and the next.
    web: u32,
    next: u32,
    size: u32,
}

#[derive(Default)]
pub struct Webs {
    /// By their start.
    pub intervals: Vec<Interval>,
    lives: Vec<Life>,
    /// A node, a position, and the value's next use.
    uses: Vec<[u32; 3]>,
    segments: Vec<Span>,
    merged: Vec<Span>,
    predecessors: Predecessors,
    /// By node: the last value that was found alive in it, and until where.
    reached: Vec<(u32, u32)>,
    touched: Vec<u32>,
    /// By node: how many more backward edges span it than the one before.
    nesting: Vec<i32>,
    /// The moves by their indices, each with its depth in loops.
    candidates: Vec<(i32, u32)>,
    budget: usize,
}

impl Webs {
    pub fn find(&mut self, body: &mut Body, optimizes: bool) {
        self.budget = STEPS_PER_TOKEN[usize::from(optimizes)]
            * (body.tokens.len() + body.nodes.len() + body.moves.len());
        self.segments.clear();
        self.note_accesses(body);
        self.predecessors.find(body, 0..body.nodes.len() as u32);
        reset(&mut self.reached, body.nodes.len(), (NONE, 0));
        let frame = body.frame_pointer().index();
        for value in (0..body.values.len()).filter(|&it| body.values[it].is_far && it != frame) {
            if self.lives[value].def.0 != NONE {
                self.explore(body, value as u32);
            }
        }
        self.coalesce(body);
        self.intervals.clear();
        for (value, life) in (0..).zip(&self.lives).filter(|(value, life)| life.web == *value) {
            if let own @ [first, ..] = &self.segments[life.segments.range()] {
                let (ty, end) = (body.values[value as usize].ty, own[own.len() - 1].end);
                self.intervals.push(Interval { web: Value(value), ty, start: first.start, end });
            }
        }
        self.intervals.sort_unstable_by_key(|interval| (interval.start, interval.web));
    }

    pub fn members(&self, web: Value) -> impl Iterator<Item = Value> {
        let next = |&it: &u32| Some(self.lives[it as usize].next).filter(|&next| next != NONE);
        std::iter::successors(Some(web.0), next).map(Value)
    }

    fn note_accesses(&mut self, body: &mut Body) {
        let Webs { lives, uses, .. } = self;
        let life = |web| Life {
            def: (NONE, 0),
            first_use: NONE,
            segments: Span::default(),
            is_moved: false,
            web,
            next: NONE,
            size: 1,
        };
        lives.clear();
        lives.extend((0..body.values.len() as u32).map(life));
        lives[..body.param_count].iter_mut().for_each(|life| life.def = (0, 0));
        uses.clear();
        for step in body.moves.iter().filter(|step| step.from != Value::NONE) {
            body.values[step.from.index()].is_far = true;
            (lives[step.from.index()].is_moved, lives[step.to.index()].is_moved) = (true, true);
        }
        for (index, node) in body.nodes.iter().enumerate() {
            let mut note_use = |life: &mut Life, at: usize| {
                uses.push([index as u32, position(index, at), life.first_use]);
                life.first_use = uses.len() as u32 - 1;
            };
            for at in node.tokens.range() {
                match body.tokens[at] {
                    Token::Get(value) if body.values[value.index()].is_far => {
                        note_use(&mut lives[value.index()], at)
                    }
                    Token::Set(value) | Token::Tee(value) => {
                        lives[value.index()].def = (index as u32, position(index, at))
                    }
                    _ => {}
                }
            }
            for step in &body.moves[node.moves.range()] {
                let target = body.targets[node.edges.start as usize];
                lives[step.to.index()].def = (target, start_of(body, target));
                if step.from != Value::NONE {
                    note_use(&mut lives[step.from.index()], node.tokens.end as usize);
                }
            }
        }
    }

    /// Walks back from each use to the definition.
    fn explore(&mut self, body: &Body, value: u32) {
        let Webs { lives, uses, segments, predecessors, reached, touched, budget, .. } = self;
        let (life, first) = (&mut lives[value as usize], segments.len());
        let mut reach = |touched: &mut Vec<u32>, node: u32, end: u32| {
            let known = &mut reached[node as usize];
            if known.0 != value {
                *known = (value, end);
                touched.push(node);
            }
            known.1 = known.1.max(end);
        };
        touched.clear();
        reach(touched, life.def.0, life.def.1 + 1);
        let mut next = life.first_use;
        while let Some(&[node, position, rest]) = uses.get(next as usize) {
            reach(touched, node, position);
            next = rest;
        }
        let mut visited = 1;
        while let Some(&node) = touched.get(visited).filter(|_| *budget > 0) {
            for (source, _) in predecessors.of(node) {
                reach(
                    touched,
                    source,
                    position(source as usize, body.nodes[source as usize].tokens.end as usize) + 1,
                );
                *budget = budget.saturating_sub(1);
            }
            visited += 1;
        }
        let segment = |&node: &u32| Span {
            start: if node == life.def.0 { life.def.1 } else { start_of(body, node) },
            end: reached[node as usize].1,
        };
        if visited < touched.len() {
            segments.push(EVERYWHERE);
        } else if life.is_moved {
            touched.sort_unstable();
            touched.iter().map(segment).for_each(|next| append(segments, first, next));
        } else {
            let hull =
                |a: Span, b: Span| Span { start: a.start.min(b.start), end: a.end.max(b.end) };
            segments.extend(touched.iter().map(segment).reduce(hull));
        }
        life.segments = Span::new(first, segments.len());
    }

    /// The moves in the deepest loops get the first chance.
    fn coalesce(&mut self, body: &Body) {
        reset(&mut self.nesting, body.nodes.len() + 1, 0);
        for source in 0..body.nodes.len() as u32 {
            for &target in body.successors(source).iter().filter(|&&target| target <= source) {
                self.nesting[target as usize] += 1;
                self.nesting[source as usize + 1] -= 1;
            }
        }
        self.candidates.clear();
        let mut depth = 0;
        for (node, change) in body.nodes.iter().zip(&self.nesting) {
            depth += change;
            let moves = node.moves.range().filter(|&at| body.moves[at].from != Value::NONE);
            self.candidates.extend(moves.map(|at| (-depth, at as u32)));
        }
        self.candidates.sort_unstable();
        for index in 0..self.candidates.len() {
            let step = body.moves[self.candidates[index].1 as usize];
            let [a, b] = [step.from, step.to].map(|value| self.lives[value.index()].web);
            // A function's parameter has its local already, so it must stay the first of its web.
            let rank =
                |web: u32| ((web as usize) < body.param_count, self.lives[web as usize].size);
            let (kept, joined) = if rank(a) >= rank(b) { (a, b) } else { (b, a) };
            if a != b {
                self.join(kept, joined);
            }
        }
    }

    /// Does nothing if they are alive at once. A web that is the last to have grown grows in place, so a
    /// long chain of moves takes linear time.
    fn join(&mut self, kept: u32, joined: u32) {
        let [own, other] = [kept, joined].map(|web| self.lives[web as usize].segments.range());
        let (mut a, mut b) = (&self.segments[own.clone()], &self.segments[other]);
        let (Some(start), false) = (b.first().map(|it| it.start), a.is_empty()) else { return };
        let (before, is_last) =
            (a.partition_point(|it| it.end < start), own.end == self.segments.len());
        let cost = a.len() - before + b.len() + if is_last { 0 } else { STEPS_PER_COPY * a.len() };
        // Most webs are short, and those are joined whatever is left.
        if cost > self.budget.max(4 * STEPS_PER_COPY) {
            return;
        }
        (self.budget, a) = (self.budget.saturating_sub(cost), &a[before..]);
        self.merged.clear();
        while let Some(&next) = match (a.first(), b.first()) {
            (Some(x), Some(y)) if y.start <= x.start => b.split_off_first(),
            _ => a.split_off_first().or_else(|| b.split_off_first()),
        } {
            if self.merged.last().is_some_and(|last| last.end > next.start) {
                return;
            }
            append(&mut self.merged, 0, next);
        }
        let first = if is_last { own.start } else { self.segments.len() };
        if !is_last {
            self.segments.extend_from_within(own.start..own.start + before);
        }
        self.segments.truncate(first + before);
        self.segments.extend(&self.merged);
        let (mut last, rest) =
            (joined, std::mem::replace(&mut self.lives[kept as usize].next, joined));
        loop {
            self.lives[last as usize].web = kept;
            match self.lives[last as usize].next {
                NONE => break,
                next => last = next,
            }
        }
        self.lives[last as usize].next = rest;
        self.lives[kept as usize].size += self.lives[joined as usize].size;
        self.lives[kept as usize].segments = Span::new(first, self.segments.len());
    }
}

#[inline]
fn start_of(body: &Body, node: u32) -> u32 {
    position(node as usize, body.nodes[node as usize].tokens.start as usize) - 1
}

/// To the list that starts at `first`.
#[inline]
fn append(segments: &mut Vec<Span>, first: usize, next: Span) {
    match segments[first..].last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => segments.push(next),
    }
}
