//! The dominator tree, by Lengauer and Tarjan's algorithm with path compression.
//!
//! The simpler iterative algorithms are quadratic on long chains of early exits, which generated
//! code has. Nothing here recurses. Nodes are numbered in depth-first order.

use crate::{Block, Builder, Edge, Function};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    block: Block,
    parent: u32,
    semi: u32,
    idom: u32,
    /// The forest of processed nodes, and the node of least `semi` on the way to `ancestor`.
    ancestor: u32,
    best: u32,
    /// Heads of linked lists: the predecessors, and the nodes whose semidominator this is.
    first_predecessor: u32,
    bucket: u32,
    next_in_bucket: u32,
    /// The subtree of the dominator tree is numbered `enter..enter + size`.
    enter: u32,
    size: u32,
    next_child: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Dominators {
    number: Vec<u32>,
    nodes: Vec<Node>,
    /// A predecessor, and the next link of its list.
    predecessors: Vec<(u32, u32)>,
    stack: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn compute(&mut self, function: &Function) {
        let successor = |block, index| function.edges(block).get(index).map(|it: &Edge| it.target);
        self.compute_for(function.block_count(), successor);
    }

    /// For any graph that starts at the entry block. `successor` gives where a block's nth edge leads.
    pub fn compute_for(
        &mut self,
        blocks: usize,
        successor: impl Fn(Block, usize) -> Option<Block>,
    ) {
        self.search(blocks, successor);
        self.find_immediate_dominators();
        self.number_tree();
    }

    /// Whether every path to `b` passes through `a`. False if either is unreachable.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let node = |block: Block| self.nodes.get(self.number[block.index()] as usize);
        node(a).zip(node(b)).is_some_and(|(a, b)| b.enter.wrapping_sub(a.enter) < a.size)
    }

    /// The range of numbers that the blocks which it dominates have, its own first; or unreachable.
    #[inline]
    pub(crate) fn subtree(&self, block: Block) -> Option<(u32, u32)> {
        let node = self.nodes.get(self.number[block.index()] as usize)?;
        Some((node.enter, node.enter + node.size))
    }

    /// The block must be reachable, here and below.
    #[inline]
    pub fn immediate(&self, block: Block) -> Block {
        self.nodes[self.nodes[self.number[block.index()] as usize].idom as usize].block
    }

    /// One for each edge from a reachable block.
    #[inline]
    pub(crate) fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        let first = self.nodes[self.number[block.index()] as usize].first_predecessor;
        let link = |index: u32| self.predecessors.get(index as usize);
        std::iter::successors(link(first), move |it| link(it.1))
            .map(|it| self.nodes[it.0 as usize].block)
    }

    fn node(&mut self, number: u32) -> &mut Node {
        &mut self.nodes[number as usize]
    }

    fn discover(&mut self, block: Block, parent: u32) {
        let number = self.nodes.len() as u32;
        self.number[block.index()] = number;
        self.stack.push((number, 0));
        self.nodes.push(Node {
            block,
            parent,
            semi: number,
            idom: 0,
            ancestor: NONE,
            best: number,
            first_predecessor: NONE,
            bucket: NONE,
            next_in_bucket: NONE,
            enter: 0,
            size: 1,
            next_child: 1,
        });
    }

    fn search(&mut self, blocks: usize, successor: impl Fn(Block, usize) -> Option<Block>) {
        self.number.clear();
        self.number.resize(blocks, NONE);
        self.nodes.clear();
        self.predecessors.clear();
        self.discover(Builder::ENTRY, 0);
        while let Some((from, next_edge)) = self.stack.pop() {
            let Some(target) = successor(self.node(from).block, next_edge as usize) else {
                continue;
            };
            self.stack.push((from, next_edge + 1));
            if self.number[target.index()] == NONE {
                self.discover(target, from);
            }
            let link = self.predecessors.len() as u32;
            let target = self.node(self.number[target.index()]);
            let rest = std::mem::replace(&mut target.first_predecessor, link);
            self.predecessors.push((from, rest));
        }
    }

    /// The node of least semidominator on the forest's path from `start`, not counting the root.
    fn evaluate(&mut self, start: u32) -> u32 {
        let mut at = start;
        loop {
            let above = self.node(at).ancestor;
            if above == NONE || self.node(above).ancestor == NONE {
                break;
            }
            self.stack.push((at, above));
            at = above;
        }
        while let Some((below, above)) = self.stack.pop() {
            let Node { best, ancestor, .. } = *self.node(above);
            let own_best = self.node(below).best;
            if self.node(best).semi < self.node(own_best).semi {
                self.node(below).best = best;
            }
            self.node(below).ancestor = ancestor;
        }
        self.node(start).best
    }

    fn find_immediate_dominators(&mut self) {
        for number in (1..self.nodes.len() as u32).rev() {
            let Node { parent, first_predecessor: mut link, .. } = *self.node(number);
            let mut semi = parent;
            while let Some(&(predecessor, rest)) = self.predecessors.get(link as usize) {
                let best = self.evaluate(predecessor);
                semi = semi.min(self.node(best).semi);
                link = rest;
            }
            let rest = std::mem::replace(&mut self.node(semi).bucket, number);
            let node = self.node(number);
            (node.semi, node.ancestor, node.next_in_bucket) = (semi, parent, rest);
            let mut waiting = std::mem::replace(&mut self.node(parent).bucket, NONE);
            while waiting != NONE {
                let best = self.evaluate(waiting);
                let bypassed = self.node(best).semi < self.node(waiting).semi;
                self.node(waiting).idom = if bypassed { best } else { parent };
                waiting = self.node(waiting).next_in_bucket;
            }
        }
        for number in 1..self.nodes.len() as u32 {
            let Node { idom, semi, .. } = *self.node(number);
            if idom != semi {
                self.node(number).idom = self.node(idom).idom;
            }
        }
    }

    /// A dominator's number is less than its children's, so two sweeps number the tree.
    fn number_tree(&mut self) {
        for number in (1..self.nodes.len() as u32).rev() {
            let Node { idom, size, .. } = *self.node(number);
            self.node(idom).size += size;
        }
        for number in 1..self.nodes.len() as u32 {
            let Node { idom, size, .. } = *self.node(number);
            let enter = self.node(idom).next_child;
            self.node(idom).next_child += size;
            (self.node(number).enter, self.node(number).next_child) = (enter, enter + 1);
        }
    }
}
