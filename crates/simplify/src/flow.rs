//! What passes need to know about edges: the order of blocks, their predecessors and dominators.
//!
//! Each part is computed again only if an edge has changed. Nothing here recurses.

use bisel_ir::{Block, Builder, Dominators};

use crate::graph::{EdgeId, Graph, NOWHERE, reset};

#[derive(Clone, Copy)]
struct Place {
    parent: Block,
    /// The blocks that it dominates are numbered `enter..enter + size`.
    enter: u32,
    size: u32,
    next_child: u32,
}

#[derive(Default)]
pub struct Flow {
    /// The reachable blocks. Only an edge that closes a cycle leads backwards. With dominators, the
    /// blocks that one dominates also follow it directly.
    pub order: Vec<Block>,
    /// By block: where its edges start in `incoming`.
    starts: Vec<u32>,
    incoming: Vec<EdgeId>,
    /// By block: its index in `order`.
    positions: Vec<u32>,
    places: Vec<Place>,
    /// The shapes of the graph for which the edges, and the dominators, were found.
    edges_for: u64,
    dominators_for: u64,
    tree: Dominators,
    stack: Vec<(Block, EdgeId)>,
    spare: Vec<Block>,
}

impl Flow {
    /// Also deletes the blocks that nothing leads to.
    pub fn find_edges(&mut self, graph: &mut Graph) {
        if self.edges_for == graph.shape {
            return;
        }
        self.search(graph);
        for block in (1..graph.block_count() as u32).map(Block) {
            if self.starts[block.index()] == 0 && graph.block(block).exists() {
                graph.delete_block(block);
            }
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        reset(&mut self.incoming, total as usize, 0);
        for &block in &self.order {
            for edge in graph.edges(block).rev() {
                let start = &mut self.starts[graph.edge(edge).target.index()];
                *start -= 1;
                self.incoming[*start as usize] = edge;
            }
        }
        self.order.reverse();
        self.number(graph);
        self.edges_for = graph.shape;
    }

    fn number(&mut self, graph: &Graph) {
        self.positions.resize(graph.block_count(), 0);
        (0..)
            .zip(&self.order)
            .for_each(|(position, block)| self.positions[block.index()] = position);
    }

    /// Lists the blocks in postorder, and counts the edges to each.
    fn search(&mut self, graph: &Graph) {
        reset(&mut self.starts, graph.block_count() + 1, 0);
        self.order.clear();
        self.stack.clear();
        self.stack.push((Builder::ENTRY, graph.edges(Builder::ENTRY).end));
        while let Some((block, edge)) = self.stack.last_mut() {
            if *edge == graph.edges(*block).start {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            *edge -= 1;
            let target = graph.edge(*edge).target;
            self.starts[target.index()] += 1;
            if self.starts[target.index()] == 1 {
                self.stack.push((target, graph.edges(target).end));
            }
        }
    }

    pub fn find_dominators(&mut self, graph: &mut Graph) {
        self.find_edges(graph);
        if std::mem::replace(&mut self.dominators_for, graph.shape) == graph.shape {
            return;
        }
        let successor =
            |block, index| graph.edges(block).nth(index).map(|it| graph.edge(it).target);
        self.tree.compute_for(graph.block_count(), successor);
        let root = Place { parent: NOWHERE, enter: 0, size: 1, next_child: 1 };
        reset(&mut self.places, graph.block_count(), root);
        for &block in self.order[1..].iter().rev() {
            let parent = self.tree.immediate(block);
            self.places[block.index()].parent = parent;
            self.places[parent.index()].size += self.places[block.index()].size;
        }
        self.spare.clone_from(&self.order);
        for &block in &self.spare[1..] {
            let Place { parent, size, .. } = self.places[block.index()];
            let enter = self.places[parent.index()].next_child;
            self.places[parent.index()].next_child += size;
            self.places[block.index()] = Place { parent, enter, size, next_child: enter + 1 };
            self.order[enter as usize] = block;
        }
        self.number(graph);
    }

    #[inline]
    pub fn incoming(&self, block: Block) -> &[EdgeId] {
        &self.incoming[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The index in `order`.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }

    /// Whether the edge is still there, and closes a cycle.
    #[inline]
    pub fn leads_back(&self, graph: &Graph, edge: EdgeId) -> bool {
        let (from, target) = (graph.edge(edge).from, graph.edge(edge).target);
        graph.has_edge(edge) && self.position(target) <= self.position(from)
    }

    /// The position after the last block that it dominates. This and what follows need dominators.
    #[inline]
    pub fn end(&self, block: Block) -> u32 {
        self.places[block.index()].enter + self.places[block.index()].size
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.places[block.index()].parent
    }

    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.position(b).wrapping_sub(self.position(a)) < self.places[a.index()].size
    }
}
