//! Orders the blocks so that the likely edges fall through, and aligns the tops of loops.
//!
//! As Pettis and Hansen do, it joins blocks into chains along the heaviest edges first. A loop is
//! thereby cut where that costs least, which also rotates it. Cold chains go last.

mod tails;

use bisel_machine::{Block, Flow, Function, Op, Stage};

/// A chain that never runs more often than this is cold.
const COLD: f32 = 1.0 / 200.0;
/// Falling through an unconditional edge saves an instruction, too.
const JUMP_BONUS: f32 = 1.2;
/// Falling from a branch into a join sends the other way round by two jumps.
const JOIN_PENALTY: f32 = 0.4;
/// A block is aligned if it is jumped back to this many times as often as it is fallen into.
const ALIGNMENT_GAIN: f32 = 4.0;

/// By block: where control really goes when it is sent there. Only those that lead to themselves
/// have code.
pub fn destinations(function: &Function) -> Vec<Block> {
    let mut destinations = vec![Block::NONE; function.block_count()];
    let only_jumps = |block: Block| {
        let data = function.block(block);
        let is_empty = data.insts.iter().all(|inst| {
            matches!(inst.op, Op::Jump | Op::Bind(_) | Op::Receive | Op::Move | Op::Undefined)
        });
        is_empty && !data.address_taken && block != Function::ENTRY
    };
    let mut path = Vec::new();
    for &first in &function.order {
        let mut block = first;
        // A block leads to itself while its path is followed, which ends a cycle.
        while destinations[block.index()] == Block::NONE {
            destinations[block.index()] = block;
            if only_jumps(block) {
                path.push(block);
                block = function.block(block).successors[0].target;
            }
        }
        let end = destinations[block.index()];
        path.drain(..).for_each(|block| destinations[block.index()] = end);
    }
    destinations
}

#[derive(Clone, Copy)]
struct Link {
    next: Block,
    /// At either end of a chain: the other end.
    other_end: Block,
    is_first: bool,
}

pub fn run(function: &mut Function, flow: &mut Flow, for_size: bool) {
    if function.is_kept {
        function.stage = Stage::LaidOut;
        return;
    }
    flow.compute(function);
    if !for_size && tails::duplicate(function, flow) {
        flow.compute(function);
    }
    let mut order = std::mem::take(&mut function.order);
    flow.nested_order(function, &mut order);
    function.order = order;
    let destinations = destinations(function);
    let (real, empty): (Vec<_>, Vec<_>) =
        function.order.iter().partition(|it| destinations[it.index()] == **it);
    let links = chain(function, flow, &real, &destinations);

    let mut ranks = vec![0; function.block_count()];
    (0..).zip(&real).for_each(|(rank, block)| ranks[block.index()] = rank);
    let members = |first: Block| {
        std::iter::successors(Some(first), |block| {
            Some(links[block.index()].next).filter(|&it| it != Block::NONE)
        })
    };
    let mut firsts: Vec<Block> =
        real.iter().copied().filter(|block| links[block.index()].is_first).collect();
    firsts.sort_by_cached_key(|&first| {
        let is_cold = members(first).all(|block| function.block(block).frequency < COLD);
        (is_cold, members(first).map(|block| ranks[block.index()]).min())
    });
    function.order.clear();
    function.order.extend(firsts.into_iter().flat_map(members));
    if !for_size && function.isa.loop_align_log2 > 0 && !flow.loops.is_empty() {
        align_loops(function, flow, &destinations);
    }
    function.order.extend(empty);
    function.stage = Stage::LaidOut;
}

/// The edges that could fall through, each with how often it is taken.
fn direct_edges(
    function: &Function,
    block: Block,
    destinations: &[Block],
) -> impl Iterator<Item = (Block, f32)> {
    let data = function.block(block);
    let count = match function.terminator(block).op {
        Op::Table(_) | Op::IndirectJump => 0,
        Op::Invoke(_) => 1,
        _ => 2,
    };
    let edges = data.successors.iter().take(count);
    edges.map(|edge| (destinations[edge.target.index()], data.frequency * edge.probability))
}

fn chain(function: &Function, flow: &Flow, real: &[Block], destinations: &[Block]) -> Vec<Link> {
    let mut sources = vec![0u32; function.block_count()];
    let mut edges = Vec::new();
    for &from in real {
        for (to, weight) in direct_edges(function, from, destinations) {
            sources[to.index()] += u32::from(!flow.is_back_edge(from, to));
            edges.push((weight, from, to));
        }
    }
    for (weight, from, to) in &mut edges {
        let is_back_edge = flow.is_back_edge(*from, *to);
        *weight *= match function.is_conditional(function.terminator(*from)) {
            false => JUMP_BONUS,
            true if is_back_edge || sources[to.index()] > 1 => JOIN_PENALTY,
            true => 1.0,
        };
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    let alone = |index| Link { next: Block::NONE, other_end: Block(index), is_first: true };
    let mut links: Vec<_> = (0..function.block_count() as u32).map(alone).collect();
    for (weight, from, to) in edges {
        let (first, last) = (links[from.index()].other_end, links[to.index()].other_end);
        // Cold code stays out of the way, even where nothing better follows.
        let is_cold = weight < COLD
            && function.block(from).frequency.max(function.block(to).frequency) > 64.0 * weight;
        if links[from.index()].next == Block::NONE
            && links[to.index()].is_first
            && first != to
            && !is_cold
        {
            (links[from.index()].next, links[to.index()].is_first) = (to, false);
            (links[first.index()].other_end, links[last.index()].other_end) = (last, first);
        }
    }
    links
}

fn align_loops(function: &mut Function, flow: &Flow, destinations: &[Block]) {
    let mut positions = vec![0; function.block_count()];
    (0..).zip(&function.order).for_each(|(position, block)| positions[block.index()] = position);
    // How often each block is jumped back to, less what the padding before it would cost.
    let mut gains = vec![0.0; function.block_count()];
    for &from in &function.order {
        for (to, weight) in direct_edges(function, from, destinations) {
            if positions[to.index()] == positions[from.index()] + 1 {
                gains[to.index()] -= ALIGNMENT_GAIN * weight;
            } else if positions[to.index()] <= positions[from.index()] {
                gains[to.index()] += weight;
            }
        }
    }
    for index in 0..function.order.len() {
        let block = function.order[index];
        let Some(header) = flow.loop_of(block).map(|it| flow.loops[it as usize].header) else {
            continue;
        };
        if gains[block.index()] > (0.2 * function.block(header).frequency).max(0.2) {
            function.block_mut(block).align_log2 = function.isa.loop_align_log2;
        }
    }
}
