//! Gives an author's control flow the shape that the passes rely on, and keeps its order.

use crate::{Block, Edge, Flow, Function, Op, Stage};

pub fn drop_unreachable(function: &mut Function) {
    let (mut flow, mut is_reached) = (Flow::default(), vec![false; function.block_count()]);
    flow.compute(function);
    flow.reverse_postorder.iter().for_each(|block| is_reached[block.index()] = true);
    function.order.retain(|block| is_reached[block.index()]);
}

/// Puts a block with a jump on each edge into a join that is no jump's. One that a branch falls into
/// follows the branch, and the others come last. No block has parameters yet.
pub fn split_edges(function: &mut Function) {
    let mut arrivals = vec![0u32; function.block_count()];
    let targets = function.order.iter().flat_map(|&block| function.successors(block));
    targets.for_each(|target| arrivals[target.index()] += 1);
    let (mut order, mut last) = (Vec::new(), Vec::new());
    for block in std::mem::take(&mut function.order) {
        order.push(block);
        let terminator = *function.terminator(block);
        // Its target's label must be where the moves are. After allocation there are none.
        let is_labelled = terminator.op == Op::IndirectJump && function.stage < Stage::Allocated;
        if terminator.op == Op::Jump || is_labelled {
            continue;
        }
        for index in 0..function.block(block).successors.len() {
            let Edge { target, probability } = function.block(block).successors[index];
            if arrivals[target.index()] > 1 {
                let stub = jump_to(function, target, function.block(block).frequency * probability);
                function.block_mut(block).successors[index].target = stub;
                let falls = index == 1 && function.is_conditional(&terminator);
                (if falls { &mut order } else { &mut last }).push(stub);
            }
        }
    }
    order.append(&mut last);
    function.order = order;
}

fn jump_to(function: &mut Function, target: Block, frequency: f32) -> Block {
    let (block, jump) = (function.new_block(), function.new_inst(Op::Jump, &[], &[]));
    let data = function.block_mut(block);
    data.insts.push(jump);
    data.successors.push(Edge { target, probability: 1.0 });
    data.frequency = frequency;
    block
}
