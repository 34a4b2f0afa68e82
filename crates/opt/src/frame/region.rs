//! The part of a function that has the frame: all that one block outside the loops dominates.

use bisel_ir::{self as ir, Dominators};
use bisel_machine::{Block, Flow, Function};

pub struct Region {
    pub start: Block,
    /// Only computed if the start is not the entry.
    dominators: Dominators,
}

fn generic(block: Block) -> ir::Block {
    ir::Block(block.0)
}

impl Region {
    /// The smallest one that holds these blocks, if there are any.
    pub fn around(function: &Function, flow: &mut Flow, blocks: &[Block]) -> Option<Region> {
        let mut region = Region { start: *blocks.first()?, dominators: Dominators::default() };
        if region.start != Function::ENTRY {
            flow.compute(function);
            let successor = |block: ir::Block, index: usize| {
                function
                    .block(Block(block.0))
                    .successors
                    .get(index)
                    .map(|edge| generic(edge.target))
            };
            region.dominators.compute_for(function.block_count(), successor);
            for &block in blocks {
                while flow.loop_of(region.start).is_some() || !region.contains(block) {
                    region.start = Block(region.dominators.immediate(generic(region.start)).0);
                }
            }
        }
        Some(region)
    }

    pub fn contains(&self, block: Block) -> bool {
        self.start == Function::ENTRY
            || self.dominators.dominates(generic(self.start), generic(block))
    }
}
