//! Reorders the instructions of each block, before registers are allocated.
//!
//! A block is cut into *regions* of at most 64 nodes, at whatever has effects that its operands do
//! not show. A node is one instruction, or all those from one that sets the flags to the last that
//! reads them; so nothing comes between a comparison and its branch. `graph` finds the order that a
//! region must keep, and `order` picks one. Debug bindings never change the order of the code.

mod graph;
mod order;

use std::ops::Range;

use bisel_emit::{Class, Effects};
use bisel_machine::{Block, Flow, Function, Inst, Op, Value};
use bisel_target::Core;

use graph::{Graph, MAX_NODES};

/// Fewer nodes have little to gain.
const MIN_NODES: usize = 3;

#[derive(Default)]
pub struct Scheduler {
    flow: Flow,
    values: Vec<ValueUse>,
    /// By position of a block: at most how many values of each class it has alive at its start.
    alive: Vec<[i32; Class::MAX_COUNT]>,
    nodes: Vec<Range<u32>>,
    /// Of the block at hand, without debug bindings.
    inst_count: usize,
    graph: Graph,
    insts: Vec<Inst>,
}

#[derive(Clone, Copy)]
struct ValueUse {
    block: Block,
    /// The uses that no region has passed yet.
    uses_left: u32,
    /// The parameter that a jump passes it to, if one does.
    parameter: Value,
    /// Its place in the graph of the region at hand, if that has this value there.
    local: u32,
}

/// The circumstances of one region.
struct Region<'a> {
    function: &'a Function,
    flow: &'a Flow,
    core: &'static Core,
    block: Block,
    insts: &'a [Inst],
    nodes: &'a [Range<u32>],
}

impl Scheduler {
    pub fn run(&mut self, function: &mut Function) {
        if function.has_pins() {
            return;
        }
        let core = function.isa.description.core(function.features);
        self.flow.compute(function);
        self.count_uses(function);
        if core.is_in_order {
            self.bound_liveness(function);
        }
        for position in 0..self.flow.reverse_postorder.len() {
            let block = self.flow.reverse_postorder[position];
            if function.block(block).insts.len() > MIN_NODES {
                self.schedule_block(function, core, block);
            } else {
                self.pass_over(function, &function.block(block).insts);
            }
        }
    }

    fn count_uses(&mut self, function: &Function) {
        let unused = ValueUse {
            block: Function::ENTRY,
            uses_left: 0,
            parameter: Value::NONE,
            local: u32::MAX,
        };
        self.values.clear();
        self.values.resize(function.values.len(), unused);
        for &block in &function.order {
            let data = function.block(block);
            data.params.iter().for_each(|param| self.values[param.value.index()].block = block);
            for operand in data.insts.iter().flat_map(|inst| function.operands(inst)) {
                let value = &mut self.values[operand.value.index()];
                if operand.is_use() { value.uses_left += 1 } else { value.block = block }
            }
            let last = function.terminator(block);
            if last.op == Op::Jump {
                for (arg, param) in function
                    .operands(last)
                    .iter()
                    .zip(&function.block(data.successors[0].target).params)
                {
                    self.values[arg.value.index()].parameter = param.value;
                }
            }
        }
    }

    /// Takes each value to be alive from its block to its last use, or to the end of a loop that it enters.
    fn bound_liveness(&mut self, function: &Function) {
        let (flow, blocks) = (&self.flow, &self.flow.reverse_postorder);
        let outermost = |block| {
            std::iter::successors(flow.loop_of(block), |&it| flow.loops[it as usize].parent).last()
        };
        let (mut loop_ends, mut ends) = (vec![0; flow.loops.len()], vec![0; function.values.len()]);
        let nests: Vec<_> = blocks.iter().map(|&block| outermost(block)).collect();
        for (position, nest) in (0..).zip(&nests) {
            nest.iter().for_each(|&index| loop_ends[index as usize] = position);
        }
        for ((position, &block), nest) in (0..).zip(blocks).zip(nests) {
            let operands =
                function.block(block).insts.iter().flat_map(|inst| function.operands(inst));
            for value in
                operands.filter(|operand| operand.is_use()).map(|operand| operand.value.index())
            {
                let entered =
                    nest.filter(|_| flow.loop_of(self.values[value].block) != flow.loop_of(block));
                ends[value] =
                    entered.map_or(position, |index| loop_ends[index as usize]).max(ends[value]);
            }
        }
        self.alive.clear();
        self.alive.resize(blocks.len() + 1, [0; Class::MAX_COUNT]);
        for ((value, data), end) in self.values.iter().zip(&function.values).zip(ends) {
            let (start, class) =
                (flow.position(value.block), (function.isa.class_of)(data.ty).index());
            if end > start {
                self.alive[start as usize][class] += 1;
                self.alive[end as usize + 1][class] -= 1;
            }
        }
        for position in 1..self.alive.len() {
            self.alive[position] = std::array::from_fn(|class| {
                self.alive[position][class] + self.alive[position - 1][class]
            });
        }
    }

    fn schedule_block(&mut self, function: &mut Function, core: &'static Core, block: Block) {
        let mut insts = std::mem::take(&mut function.block_mut(block).insts);
        let (mut start, mut next) = (0, 0);
        self.inst_count = insts.iter().filter(|it| !matches!(it.op, Op::Bind(_))).count();
        self.nodes.clear();
        while next < insts.len() {
            if matches!(insts[next].op, Op::Bind(_)) {
                next += 1;
                continue;
            }
            let (end, can_move) = node_at(function, &insts, next);
            if can_move {
                self.nodes.push(next as u32..end as u32);
            }
            if !can_move || self.nodes.len() == MAX_NODES {
                let last = if can_move { end } else { next };
                self.schedule_region(function, core, block, &mut insts, start..last);
                self.pass_over(function, &insts[last..end]);
                self.nodes.clear();
                start = end;
            }
            next = end;
        }
        function.block_mut(block).insts = insts;
    }

    fn pass_over(&mut self, function: &Function, insts: &[Inst]) {
        for operand in
            insts.iter().flat_map(|inst| function.operands(inst)).filter(|it| it.is_use())
        {
            self.values[operand.value.index()].uses_left -= 1;
        }
    }

    fn schedule_region(
        &mut self,
        function: &Function,
        core: &'static Core,
        block: Block,
        insts: &mut [Inst],
        range: Range<usize>,
    ) {
        if self.nodes.len() < MIN_NODES {
            return self.pass_over(function, &insts[range]);
        }
        let region = Region { function, flow: &self.flow, core, block, insts, nodes: &self.nodes };
        self.graph.build(&region, &mut self.values);
        let registers = function.isa.order.map(|order| order.len() as i32);
        let room = core.is_in_order.then(|| {
            // Values that stay within the block may cross the region too, unless it is all there is.
            let others = self.inst_count - self.graph.inst_count;
            let alive = self.alive[self.flow.position(block) as usize];
            let params = function.block(block).params.len() as i32;
            std::array::from_fn(|class| registers[class] - alive[class] - params - others as i32)
        });
        let Some(order) = order::choose(&self.graph, core, registers, room) else { return };

        // A binding waits for all that came before it, so bindings stay in order and after their values.
        self.insts.clear();
        let (mut placed, mut first_unplaced, mut passed) = (0u64, 0, range.start);
        let is_binding = |inst: &&Inst| matches!(inst.op, Op::Bind(_));
        for &node in order.iter() {
            let Range { start, end } = self.nodes[usize::from(node)];
            self.insts
                .extend(insts[start as usize..end as usize].iter().filter(|it| !is_binding(it)));
            placed |= 1 << node;
            first_unplaced = first_unplaced.max(placed.trailing_ones() as usize);
            let complete = self.nodes.get(first_unplaced).map_or(range.end, |it| it.start as usize);
            self.insts.extend(insts[passed..complete].iter().filter(is_binding));
            passed = complete;
        }
        insts[range].copy_from_slice(&self.insts);
    }
}

/// Where the node that starts here ends, and whether it may move.
#[inline]
fn node_at(function: &Function, insts: &[Inst], start: usize) -> (usize, bool) {
    let can_move = |inst: &Inst| match inst.op {
        Op::Form(_) => {
            !function.effects(inst).has(Effects::BARRIER) && !function.is_conditional(inst)
        }
        op => matches!(op, Op::Constant(_) | Op::Address | Op::Bind(_)),
    };
    let mut end = start + 1;
    if function.effects(&insts[start]).has(Effects::SETS_FLAGS) {
        for (index, inst) in insts.iter().enumerate().skip(end) {
            let effects = function.effects(inst);
            if effects.has(Effects::USES_FLAGS) {
                end = index + 1;
            } else if effects.has(Effects::SETS_FLAGS) {
                break;
            }
        }
    }
    (end, insts[start..end].iter().all(can_move))
}
