//! Finds where one field gets a new value, and which of those values reaches a block.
//!
//! Its *sites* are the blocks that write it, and their iterated dominance frontier. What reaches a
//! place is the value of the nearest site above it in the dominator tree. A merge becomes a parameter
//! only once something asks for it.

use bisel_ir::{Block, Type, Value};

use crate::flow::Flow;
use crate::graph::{Graph, reset};

const END: u32 = u32::MAX;
const MIN_STEPS: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Site {
    block: Block,
    /// The nearest site that dominates it.
    parent: u32,
    /// One further up, chosen as in a skew-binary list, so that a climb takes logarithmic time.
    skip: u32,
    depth: u32,
    is_merge: bool,
    param: Value,
    written: Value,
}

#[derive(Default)]
pub struct Sites {
    /// By block: the head of its frontier in `links`, and its index among the sites at hand.
    heads: Vec<u32>,
    site_of: Vec<u32>,
    links: Vec<(Block, u32)>,
    /// In the order of the dominator tree.
    all: Vec<Site>,
    /// Blocks whose newest parameter has no arguments yet.
    unfilled: Vec<Block>,
    steps_left: usize,
}

impl Sites {
    /// Finds the frontiers, unless they are too large.
    pub fn prepare(&mut self, graph: &Graph, flow: &Flow, steps: usize) -> bool {
        reset(&mut self.heads, graph.block_count(), END);
        reset(&mut self.site_of, graph.block_count(), END);
        self.links.clear();
        self.steps_left = steps + MIN_STEPS;
        for &join in flow.order.iter().filter(|&&block| flow.incoming(block).len() > 1) {
            for &edge in flow.incoming(join) {
                let mut block = graph.edge(edge).from;
                while block != flow.parent(join) {
                    let head = &mut self.heads[block.index()];
                    if self.links.get(*head as usize).is_some_and(|link| link.0 == join) {
                        break;
                    }
                    let next = std::mem::replace(head, self.links.len() as u32);
                    self.links.push((join, next));
                    block = flow.parent(block);
                }
            }
            if self.links.len() > self.steps_left {
                return false;
            }
        }
        true
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    fn site_at(&mut self, block: Block) -> &mut Site {
        let index = &mut self.site_of[block.index()];
        // What other fields left in the table points at other blocks, or at nothing.
        if self.all.get(*index as usize).is_none_or(|site| site.block != block) {
            *index = self.all.len() as u32;
            let (param, written) = (Value::NONE, Value::NONE);
            self.all.push(Site {
                block,
                parent: END,
                skip: END,
                depth: 1,
                is_merge: false,
                param,
                written,
            });
        }
        &mut self.all[*index as usize]
    }

    /// Work that only a debugger needs does not count, since it must not change the code.
    pub fn find(&mut self, flow: &Flow, writes: &[(Block, Value)], counts: bool) {
        self.all.clear();
        writes.iter().for_each(|&(block, value)| self.site_at(block).written = value);
        let mut next = 0;
        while let Some(site) = self.all.get(next) {
            let mut link = self.heads[site.block.index()];
            while let Some(&(join, rest)) = self.links.get(link as usize) {
                (self.site_at(join).is_merge, link) = (true, rest);
                self.steps_left = self.steps_left.saturating_sub(counts.into());
            }
            next += 1;
        }
        self.all.sort_unstable_by_key(|site| flow.position(site.block));
        for index in 1..self.all.len() {
            let parent = self.enclosing(flow, index as u32 - 1, self.all[index].block);
            let above = |index: u32| {
                self.all.get(index as usize).map_or((END, 0), |it| (it.skip, it.depth))
            };
            let (near, depth) = above(parent);
            let (far, near_depth) = above(near);
            let skip = if depth - near_depth == near_depth - above(far).1 { far } else { parent };
            self.all[index] = Site { parent, skip, depth: depth + 1, ..self.all[index] };
        }
    }

    /// Climbs from a site to the first that dominates the block.
    fn enclosing(&self, flow: &Flow, mut index: u32, block: Block) -> u32 {
        let beside =
            |index: u32| self.all.get(index as usize).filter(|it| !flow.dominates(it.block, block));
        while let Some(site) = beside(index) {
            index = if beside(site.skip).is_some() { site.skip } else { site.parent };
        }
        index
    }

    fn nearest(&self, flow: &Flow, block: Block) -> u32 {
        let is_before = |site: &Site| flow.position(site.block) <= flow.position(block);
        self.enclosing(flow, (self.all.partition_point(is_before) as u32).wrapping_sub(1), block)
    }

    pub fn value_at_start(
        &mut self,
        graph: &mut Graph,
        flow: &Flow,
        block: Block,
        ty: Type,
    ) -> Value {
        let index = self.nearest(flow, block);
        match self.all.get(index as usize) {
            Some(site) if site.block == block && site.is_merge => self.param(graph, index, ty),
            Some(site) if site.block == block => self.value_at_end(graph, site.parent, ty),
            _ => self.value_at_end(graph, index, ty),
        }
    }

    fn value_at_end(&mut self, graph: &mut Graph, index: u32, ty: Type) -> Value {
        match self.all.get(index as usize) {
            None => graph.undef(ty),
            Some(site) if site.written != Value::NONE => site.written,
            Some(_) => self.param(graph, index, ty),
        }
    }

    fn param(&mut self, graph: &mut Graph, index: u32, ty: Type) -> Value {
        let site = &mut self.all[index as usize];
        if site.param == Value::NONE {
            site.param = graph.add_param(site.block, ty);
            self.unfilled.push(site.block);
        }
        site.param
    }

    pub fn pass_arguments(&mut self, graph: &mut Graph, flow: &Flow, ty: Type) {
        while let Some(block) = self.unfilled.pop() {
            for &edge in flow.incoming(block) {
                let index = self.nearest(flow, graph.edge(edge).from);
                let value = self.value_at_end(graph, index, ty);
                graph.push_arg(edge, value);
            }
            self.steps_left = self.steps_left.saturating_sub(flow.incoming(block).len());
        }
    }

    /// Each with its parameter, or [`Value::NONE`] if nothing needs one.
    pub fn merges(&self) -> impl Iterator<Item = (Block, Value)> {
        self.all.iter().filter(|site| site.is_merge).map(|site| (site.block, site.param))
    }
}
