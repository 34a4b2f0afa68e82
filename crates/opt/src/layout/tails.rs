//! Gives a block that jumps to a short tail its own copy of that.
//!
//! An interpreter's handlers thereby each end in their own indirect jump, which is predicted far
//! better than one that they share. A jump to a bare return becomes the return.

use bisel_machine::{Block, Flow, Function, Op};
use smallvec::SmallVec;

/// The most instructions to copy, by how the tail ends.
const MAX_DISPATCH: usize = 20;
const MAX_RETURN: usize = 2;
const MAX_BLOCKS: usize = 4;
/// Each copy of an indirect jump has all its edges.
const MAX_NEW_EDGES: usize = 1 << 18;

/// Gives whether it has changed anything.
pub fn duplicate(function: &mut Function, flow: &Flow) -> bool {
    let mut copies = Vec::new();
    let mut edges = 0;
    for &block in &flow.reverse_postorder {
        let data = function.block(block);
        // A block with nothing but its jump costs nothing as it is.
        if function.terminator(block).op != Op::Jump || length(function, block) == 0 {
            continue;
        }
        let tail = tail_from(function, data.successors[0].target);
        if let Some(&last) =
            tail.last().filter(|_| flow.predecessors(tail[0]).len() > 1 && !tail.contains(&block))
        {
            edges += function.block(last).successors.len();
            copies.extend((edges <= MAX_NEW_EDGES).then_some((block, tail)));
        }
    }
    for (block, tail) in &copies {
        let mut previous = *block;
        for &original in tail {
            let (copy, mut data) = (function.new_block(), function.block(original).clone());
            data.insts.iter_mut().for_each(|inst| *inst = function.duplicate(inst));
            (data.frequency, data.address_taken) = (function.block(*block).frequency, false);
            *function.block_mut(copy) = data;
            function.block_mut(previous).successors[0].target = copy;
            previous = copy;
        }
    }
    !copies.is_empty()
}

fn length(function: &Function, block: Block) -> usize {
    let size = |op: Op| match op {
        Op::Bind(_) | Op::Jump | Op::Receive => 0,
        // These must not be copied, or are long.
        Op::Asm(_) | Op::Prologue | Op::Epilogue | Op::Call(_) | Op::CheckGuard => MAX_DISPATCH + 1,
        _ => 1,
    };
    let insts = function.block(block).insts.iter();
    let total = insts
        .rev()
        .try_fold(0, |sum, inst| Some(sum + size(inst.op)).filter(|&it| it <= MAX_DISPATCH));
    total.unwrap_or(MAX_DISPATCH + 1)
}

/// The blocks from this one to an indirect jump or a return; none if they are too long.
fn tail_from(function: &Function, mut block: Block) -> SmallVec<[Block; MAX_BLOCKS]> {
    let (mut tail, mut total) = (SmallVec::new(), 0);
    while tail.len() < MAX_BLOCKS {
        tail.push(block);
        total += length(function, block);
        match function.terminator(block).op {
            Op::Jump => block = function.block(block).successors[0].target,
            Op::IndirectJump if total <= MAX_DISPATCH => return tail,
            Op::Return if total <= MAX_RETURN => return tail,
            _ => break,
        }
    }
    SmallVec::new()
}
