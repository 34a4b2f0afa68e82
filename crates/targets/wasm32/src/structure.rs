//! Turns any graph of nodes into nested `block`s and `loop`s, in near-linear time.
//!
//! 1. Nodes that only jump are bypassed.
//! 2. `loops` finds the natural loops. If there is a cycle with several entries, `untangle` gives
//!    each such cycle a dispatcher, and the loops are found again.
//! 3. The nodes are put in an order in which only edges to a loop's header go backwards, and in which
//!    each loop is contiguous.
//! 4. Each target of a forward edge gets a `block` that ends before it. It starts at the first source,
//!    or as much earlier as it must to nest.

mod loops;
mod untangle;

use loops::Loops;

use crate::body::{Body, Exit, NONE, reset};
use crate::locals::Locals;

/// A `block` or a `loop`.
#[derive(Clone, Copy)]
pub struct Scope {
    pub is_loop: bool,
    /// The position before which it closes.
    pub end: u32,
    /// The next scope that opens at the same position, within this one.
    inner: u32,
}

#[derive(Default)]
pub struct Structure {
    /// The reachable nodes.
    pub order: Vec<u32>,
    /// By node: its index in the order.
    pub positions: Vec<u32>,
    scopes: Vec<Scope>,
    /// By position: the outermost scope that opens there.
    outermost: Vec<u32>,
    loops: Loops,
    /// By node: where a jump to it ends up.
    destinations: Vec<u32>,
    /// By a loop's header: the top of the stack of its nodes that can be placed. By node: the one below it.
    ready: Vec<u32>,
    below: Vec<u32>,
    /// The loops as ranges of positions, in the order of their ends.
    extents: Vec<[u32; 2]>,
    /// By position: that of the first node which needs a `block` to get there.
    first_sources: Vec<u32>,
    /// The ranges of the outermost scopes that have closed so far.
    closed: Vec<[u32; 2]>,
}

impl Structure {
    pub fn run(&mut self, body: &mut Body, locals: &Locals) {
        self.bypass(body, locals);
        if !self.loops.find(body) {
            untangle::run(body, &self.loops.preorder, &self.loops.predecessors);
            assert!(self.loops.find(body), "every cycle now has one entry");
        }
        self.sort(body);
        self.place_scopes(body);
    }

    /// Those that open at a position, from the outermost.
    #[inline]
    pub fn opening(&self, position: usize) -> impl Iterator<Item = Scope> {
        let scope = |index: u32| self.scopes.get(index as usize).copied();
        std::iter::successors(scope(self.outermost[position]), move |outer| scope(outer.inner))
    }

    /// Only forward jumps are followed, so no cycle is.
    fn bypass(&mut self, body: &mut Body, locals: &Locals) {
        reset(&mut self.destinations, body.nodes.len(), 0);
        for (index, node) in body.nodes.iter().enumerate().rev() {
            let only_jumps = node.exit == Exit::Jump
                && node.tokens.range().is_empty()
                && body.moves[node.moves.range()].iter().all(|it| locals.are_same(it.to, it.from));
            self.destinations[index] =
                match only_jumps.then(|| body.targets[node.edges.start as usize]) {
                    Some(target) if target as usize > index => self.destinations[target as usize],
                    target => target.unwrap_or(index as u32),
                };
        }
        body.targets.iter_mut().for_each(|target| *target = self.destinations[*target as usize]);
    }

    /// A node waits for all its forward edges, and then for its loop to be the innermost open one.
    fn sort(&mut self, body: &Body) {
        let (count, Loops { nodes: loops, .. }) = (body.nodes.len(), &mut self.loops);
        reset(&mut self.positions, count, NONE);
        reset(&mut self.ready, count, NONE);
        self.below.resize(count, NONE);
        self.order.clear();
        self.extents.clear();
        // The first node is no loop's header, so it stands for the function.
        let (mut open, mut next) = (0, 0);
        loop {
            if next == NONE && open == 0 {
                return;
            } else if next == NONE {
                self.extents.push([self.positions[open as usize], self.order.len() as u32]);
                open = loops[open as usize].header;
            } else {
                self.positions[next as usize] = self.order.len() as u32;
                self.order.push(next);
                open = if loops[next as usize].is_header { next } else { open };
                let mut visit = |&target: &u32| {
                    let data = &mut loops[target as usize];
                    if self.positions[target as usize] == NONE {
                        data.forward_edges -= 1;
                        if data.forward_edges == 0 {
                            self.below[target as usize] =
                                std::mem::replace(&mut self.ready[data.header as usize], target);
                        }
                    }
                };
                // The last to be pushed comes next, and that should be the first in the source.
                match body.successors(next) {
                    pair @ [first, second] if first > second => pair.iter().for_each(&mut visit),
                    all => all.iter().rev().for_each(&mut visit),
                }
            }
            next = self.ready[open as usize];
            if next != NONE {
                self.ready[open as usize] = self.below[next as usize];
            }
        }
    }

    fn place_scopes(&mut self, body: &Body) {
        let count = self.order.len();
        reset(&mut self.first_sources, count + 1, NONE);
        for (position, &node) in self.order.iter().enumerate().rev() {
            let falls_through = body.nodes[node as usize].exit != Exit::Table;
            for &target in body.successors(node) {
                let end = self.positions[target as usize] as usize;
                if end > position + usize::from(falls_through) {
                    self.first_sources[end] = position as u32;
                }
            }
        }
        reset(&mut self.outermost, count, NONE);
        self.scopes.clear();
        self.closed.clear();
        let mut loops = self.extents.iter().peekable();
        for (end, &first_source) in (0..).zip(&self.first_sources) {
            let ending = std::iter::from_fn(|| loops.next_if(|extent| extent[1] == end));
            let block = (first_source != NONE).then_some((first_source, false));
            for (mut start, is_loop) in ending.map(|extent| (extent[0], true)).chain(block) {
                while let Some(within) = self.closed.pop_if(|scope| scope[1] > start) {
                    start = start.min(within[0]);
                }
                self.closed.push([start, end]);
                let inner = std::mem::replace(
                    &mut self.outermost[start as usize],
                    self.scopes.len() as u32,
                );
                self.scopes.push(Scope { is_loop, end, inner });
            }
        }
    }
}
