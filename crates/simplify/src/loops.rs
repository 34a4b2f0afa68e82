//! The natural loops, as a tree. A cycle with several entries is no loop here.

use bisel_ir::{Block, Op, Value};

use crate::flow::Flow;
use crate::graph::{EdgeId, Graph, reset};

pub const NO_LOOP: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Loop {
    pub header: Block,
    pub parent: u32,
    /// The last edge that leads back to the header.
    pub latch: EdgeId,
    /// The edge into the loop, if there is just one.
    entry: Option<EdgeId>,
    /// The loops within it, itself included, are numbered `enter..enter + size`.
    enter: u32,
    pub size: u32,
    /// While loops are found, one that is further out; then, the next number to give away.
    link: u32,
}

#[derive(Default)]
pub struct Loops {
    /// Each comes before those that it is in.
    pub all: Vec<Loop>,
    innermost: Vec<u32>,
    work: Vec<Block>,
    found_for: u64,
}

impl Loops {
    pub fn find(&mut self, graph: &mut Graph, flow: &mut Flow) {
        flow.find_dominators(graph);
        if std::mem::replace(&mut self.found_for, graph.shape) == graph.shape {
            return;
        }
        self.all.clear();
        reset(&mut self.innermost, graph.block_count(), NO_LOOP);
        for &header in flow.order.iter().rev() {
            let is_latch = |&&edge: &&EdgeId| flow.dominates(header, graph.edge(edge).from);
            let latches = flow.incoming(header).iter().filter(is_latch);
            if let Some(&latch) = latches.clone().next_back() {
                self.work.clear();
                self.work.extend(latches.map(|&edge| graph.edge(edge).from));
                self.collect(graph, flow, header, latch);
            }
        }
        let mut next = 0;
        for index in (0..self.all.len()).rev() {
            let Loop { parent, size, .. } = self.all[index];
            let counter = self.all.get_mut(parent as usize).map_or(&mut next, |it| &mut it.link);
            let enter = std::mem::replace(counter, *counter + size);
            (self.all[index].enter, self.all[index].link) = (enter, enter + 1);
        }
    }

    /// Walks back from the latches to the header, stepping over the loops that are known.
    fn collect(&mut self, graph: &Graph, flow: &Flow, header: Block, latch: EdgeId) {
        let id = self.all.len() as u32;
        let edges = flow.incoming(header);
        let entry = (edges.len() == self.work.len() + 1).then_some(edges[0]);
        self.all.push(Loop { header, parent: NO_LOOP, latch, entry, enter: 0, size: 1, link: id });
        self.innermost[header.index()] = id;
        while let Some(mut block) = self.work.pop() {
            match self.innermost[block.index()] {
                NO_LOOP => self.innermost[block.index()] = id,
                inner => {
                    let outer = self.outermost(inner) as usize;
                    if outer == id as usize {
                        continue;
                    }
                    (self.all[outer].parent, self.all[outer].link) = (id, id);
                    self.all[id as usize].size += self.all[outer].size;
                    block = self.all[outer].header;
                }
            }
            self.work.extend(flow.incoming(block).iter().map(|&edge| graph.edge(edge).from));
        }
    }

    fn outermost(&mut self, mut id: u32) -> u32 {
        while self.all[id as usize].link != id {
            let above = self.all[self.all[id as usize].link as usize].link;
            (self.all[id as usize].link, id) = (above, above);
        }
        id
    }

    /// Gives each loop that one branch enters a block of its own on that edge.
    pub fn add_preheaders(&mut self, graph: &mut Graph, flow: &mut Flow) {
        self.find(graph, flow);
        for edge in self.all.iter().filter_map(|each| each.entry) {
            let from = graph.edge(edge).from;
            if graph.op(graph.terminator(from)) == Op::Branch {
                let preheader = graph.create_block(from);
                graph.jump(preheader, graph.route(edge));
                graph.redirect(edge, (preheader, Default::default()));
            }
        }
        self.find(graph, flow);
    }

    /// The jump that is the only way into the loop.
    pub fn entering_jump(&self, graph: &Graph, id: u32) -> Option<Value> {
        let last = graph.terminator(graph.edge(self.all[id as usize].entry?).from);
        (graph.op(last) == Op::Jump).then_some(last)
    }

    #[inline]
    pub fn of(&self, block: Block) -> u32 {
        self.innermost[block.index()]
    }

    #[inline]
    pub fn contains(&self, id: u32, block: Block) -> bool {
        let (outer, inner) = (&self.all[id as usize], self.all.get(self.of(block) as usize));
        inner.is_some_and(|inner| inner.enter.wrapping_sub(outer.enter) < outer.size)
    }

    #[inline]
    pub fn is_invariant(&self, graph: &Graph, id: u32, value: Value) -> bool {
        value.is_constant() || !self.contains(id, graph.block_of(value))
    }

    /// Whether the block runs each time the loop goes around by its last latch.
    pub fn always_runs(&self, graph: &Graph, flow: &Flow, id: u32, block: Block) -> bool {
        flow.dominates(block, graph.edge(self.all[id as usize].latch).from)
    }
}
