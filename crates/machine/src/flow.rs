//! The control flow of a function: predecessors, reverse postorder and the tree of loops.
//!
//! Loops are found from the innermost by walking back from each back edge, with the loops that are
//! done collapsed into their headers. So the time is near-linear, and nothing recurses.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Block, Function};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: Block,
    /// An index into [`Flow::loops`], which is greater than this loop's own.
    pub parent: Option<u32>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Whether it, or a loop in it, can be entered elsewhere than at its header.
    pub is_irreducible: bool,
    /// The loops in it are numbered from `first` up to its own `number`, in another order than theirs.
    first: u32,
    number: u32,
}

#[derive(Clone, Copy)]
struct Node {
    /// The range of its predecessors.
    start: u32,
    end: u32,
    /// Its subtree of the search is numbered `enter..exit`.
    enter: u32,
    exit: u32,
    position: u32,
    innermost: u32,
    /// The header of a finished loop that holds it, or the block itself.
    leader: Block,
}

#[derive(Default)]
pub struct Flow {
    /// The blocks that the entry reaches. Only a back edge leads to an earlier one.
    pub reverse_postorder: Vec<Block>,
    /// Inner loops come first.
    pub loops: Vec<Loop>,
    nodes: Vec<Node>,
    predecessors: Vec<Block>,
    preorder: Vec<Block>,
    stack: Vec<(Block, u32)>,
}

impl Flow {
    pub fn compute(&mut self, function: &Function) {
        self.search(function);
        self.list_predecessors(function);
        self.find_loops();
        self.number_loops();
    }

    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block.index()];
        &self.predecessors[node.start as usize..node.end as usize]
    }

    /// The block's index in the reverse postorder; `u32::MAX` if it is unreachable.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.nodes[block.index()].position
    }

    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }

    /// The index of the innermost loop that holds the block.
    #[inline]
    pub fn loop_of(&self, block: Block) -> Option<u32> {
        Some(self.nodes[block.index()].innermost).filter(|&index| index != NONE)
    }

    /// The index of the loop whose header the block is.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<u32> {
        self.loop_of(block).filter(|&index| self.loops[index as usize].header == block)
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.loop_of(block).map_or(0, |index| self.loops[index as usize].depth)
    }

    #[inline]
    pub fn contains(&self, index: u32, block: Block) -> bool {
        let outer = &self.loops[index as usize];
        self.loop_of(block).is_some_and(|inner| {
            (outer.first..=outer.number).contains(&self.loops[inner as usize].number)
        })
    }

    /// The one block from which a loop is entered, if there is one.
    pub fn preheader(&self, index: u32) -> Option<Block> {
        let Loop { header, is_irreducible, .. } = self.loops[index as usize];
        let mut outside = self.predecessors(header).iter().filter(|&&it| !self.contains(index, it));
        outside.next().copied().filter(|_| !is_irreducible && outside.next().is_none())
    }

    /// A reverse postorder in which a loop's blocks stay together where they can.
    pub fn nested_order(&self, function: &Function, order: &mut Vec<Block>) {
        order.clear();
        if self.loops.is_empty() {
            return order.extend(&self.reverse_postorder);
        }
        let forward = |to: Block| {
            self.predecessors(to).iter().filter(|&&it| !self.is_back_edge(it, to)).count()
        };
        let mut waiting: Vec<usize> =
            self.reverse_postorder.iter().map(|&block| forward(block)).collect();
        let mut ready = BinaryHeap::from([(0, Reverse(0))]);
        while let Some((_, Reverse(position))) = ready.pop() {
            let block = self.reverse_postorder[position as usize];
            order.push(block);
            for target in function.successors(block).filter(|&it| !self.is_back_edge(block, it)) {
                let position = self.position(target);
                waiting[position as usize] -= 1;
                if waiting[position as usize] == 0 {
                    // A header takes its turn among the blocks around its loop.
                    let depth = self.depth(target) - u32::from(self.headed_by(target).is_some());
                    ready.push((depth, Reverse(position)));
                }
            }
        }
    }

    fn search(&mut self, function: &Function) {
        let unseen = |index| Node {
            start: 0,
            end: 0,
            enter: NONE,
            exit: 0,
            position: NONE,
            innermost: NONE,
            leader: Block(index),
        };
        self.nodes.clear();
        self.nodes.extend((0..function.block_count() as u32).map(unseen));
        self.preorder.clear();
        self.reverse_postorder.clear();
        self.discover(Function::ENTRY);
        while let Some((block, done)) = self.stack.last_mut() {
            // From the last, so that the first successor comes first in the result.
            let Some(target) = function.block(*block).successors.iter().nth_back(*done as usize)
            else {
                self.nodes[block.index()].exit = self.preorder.len() as u32;
                self.reverse_postorder.push(*block);
                self.stack.pop();
                continue;
            };
            *done += 1;
            let node = &mut self.nodes[target.target.index()];
            node.end += 1;
            if node.enter == NONE {
                self.discover(target.target);
            }
        }
        self.reverse_postorder.reverse();
    }

    fn discover(&mut self, block: Block) {
        self.nodes[block.index()].enter = self.preorder.len() as u32;
        self.preorder.push(block);
        self.stack.push((block, 0));
    }

    fn list_predecessors(&mut self, function: &Function) {
        let mut total = 0;
        for (position, block) in (0..).zip(&self.reverse_postorder) {
            let node = &mut self.nodes[block.index()];
            let count = node.end;
            (node.start, node.end, node.position) = (total, total, position);
            total += count;
        }
        self.predecessors.clear();
        self.predecessors.resize(total as usize, Block::NONE);
        for &block in &self.reverse_postorder {
            for target in function.successors(block) {
                let node = &mut self.nodes[target.index()];
                self.predecessors[node.end as usize] = block;
                node.end += 1;
            }
        }
    }

    fn leader(&mut self, mut block: Block) -> Block {
        loop {
            let above = self.nodes[block.index()].leader;
            if above == block {
                return block;
            }
            self.nodes[block.index()].leader = self.nodes[above.index()].leader;
            block = above;
        }
    }

    fn find_loops(&mut self) {
        self.loops.clear();
        for number in (0..self.preorder.len()).rev() {
            let header = self.preorder[number];
            let Node { enter, exit, start, end, .. } = self.nodes[header.index()];
            let is_below =
                |this: &Flow, it: Block| (enter..exit).contains(&this.nodes[it.index()].enter);
            for &latch in &self.predecessors[start as usize..end as usize] {
                if is_below(self, latch) {
                    self.stack.push((latch, 0));
                }
            }
            if self.stack.is_empty() {
                continue;
            }
            let (index, mut is_irreducible) = (self.loops.len() as u32, false);
            self.nodes[header.index()].innermost = index;
            while let Some((block, _)) = self.stack.pop() {
                let member = self.leader(block);
                if member == header {
                    continue;
                } else if !is_below(self, member) {
                    is_irreducible = true;
                    continue;
                }
                let node = &mut self.nodes[member.index()];
                node.leader = header;
                match self.loops.get_mut(node.innermost as usize) {
                    Some(inner) => {
                        inner.parent = Some(index);
                        is_irreducible |= inner.is_irreducible;
                    }
                    None => node.innermost = index,
                }
                let earlier = &self.predecessors[node.start as usize..node.end as usize];
                self.stack.extend(earlier.iter().map(|&block| (block, 0)));
            }
            self.loops.push(Loop {
                header,
                parent: None,
                depth: 1,
                is_irreducible,
                first: 0,
                number: 0,
            });
        }
    }

    fn number_loops(&mut self) {
        // At first `number` counts the loops within, and `free` is the next number to hand out.
        for index in 0..self.loops.len() {
            if let Loop { parent: Some(parent), number, .. } = self.loops[index] {
                self.loops[parent as usize].number += number + 1;
            }
        }
        let mut free = vec![0; self.loops.len() + 1];
        for index in (0..self.loops.len()).rev() {
            let Loop { parent, number: within, .. } = self.loops[index];
            let depth = parent.map_or(1, |parent| self.loops[parent as usize].depth + 1);
            let next = &mut free[parent.map_or(self.loops.len(), |parent| parent as usize)];
            let first = std::mem::replace(next, *next + within + 1);
            free[index] = first;
            self.loops[index] = Loop { depth, first, number: first + within, ..self.loops[index] };
        }
    }
}
