//! Keeps the early ways out of a function free of its frame.
//!
//! A value that lives across a call wants a saved register from its def on, and so the prologue
//! before that. So the part that needs the frame anyway gets those values as parameters of its own,
//! which the allocator leaves apart because only one jump passes them. And the ways around that
//! part get returns of their own, so that their results share no saved register with its.

use bisel_machine::{Block, Edge, Flow, Function, Op, Operand, Value};
use rustc_hash::FxHashSet;

use super::region::Region;

/// The frame must be needed at most this often, for each call of the function.
const MAX_FREQUENCY: f32 = 0.9;
/// More than this would not fit in the registers that need no saving.
const MAX_VALUES: usize = 8;

pub fn run(function: &mut Function, flow: &mut Flow) {
    let needs_frame = |block: &Block| {
        function.block(*block).insts.iter().any(|inst| super::uses_frame(function, inst))
    };
    if needs_frame(&Function::ENTRY) {
        return;
    }
    let users: Vec<_> = function.order.iter().copied().filter(needs_frame).collect();
    let Some(region) = Region::around(function, flow, &users) else { return };
    if function.block(region.start).frequency > MAX_FREQUENCY {
        return;
    }
    let (inside, outside): (Vec<Block>, Vec<Block>) =
        function.order.iter().partition(|&&it| region.contains(it));
    separate_returns(function, &inside, &outside);
    let mut is_outer = vec![false; function.values.len()];
    for &block in &outside {
        let data = function.block(block);
        let insts = data.insts.iter().filter(|inst| !function.is_repeatable(inst));
        let defs = insts
            .flat_map(|inst| function.operands(inst))
            .chain(&data.params)
            .filter(|it| !it.is_use());
        defs.for_each(|def| {
            is_outer[def.value.index()] = function.values[def.value.index()].pin.is_none()
        });
    }
    let mut passed = Vec::new();
    for operand in inside
        .iter()
        .flat_map(|&it| &function.block(it).insts)
        .flat_map(|inst| function.operands(inst))
    {
        passed
            .extend(std::mem::take(&mut is_outer[operand.value.index()]).then_some(operand.value));
    }
    if (1..=MAX_VALUES).contains(&passed.len()) {
        pass_as_parameters(function, region.start, &inside, &passed);
    }
}

fn separate_returns(function: &mut Function, inside: &[Block], outside: &[Block]) {
    let only_returns = |block: &Block| {
        let insts = &function.block(*block).insts;
        insts.iter().all(|inst| matches!(inst.op, Op::Return | Op::Bind(_)))
    };
    let exits = inside.iter().flat_map(|&block| function.successors(block));
    let exits: FxHashSet<_> = exits.filter(only_returns).collect();
    for &block in outside {
        let jump = *function.terminator(block);
        let Some(exit) =
            function.successors(block).find(|it| jump.op == Op::Jump && exits.contains(it))
        else {
            continue;
        };
        let own = function.duplicate(&{ *function.terminator(exit) });
        for index in 0..function.operands(&own).len() {
            let value = function.operands(&own)[index].value;
            if let Some(at) = function.block(exit).params.iter().position(|it| it.value == value) {
                function.operands_mut(&own)[index].value = function.operands(&jump)[at].value;
            }
        }
        let data = function.block_mut(block);
        data.insts.pop();
        data.insts.push(own);
        data.successors.clear();
    }
}

fn pass_as_parameters(function: &mut Function, start: Block, inside: &[Block], passed: &[Value]) {
    let params: Vec<_> =
        passed.iter().map(|&value| function.new_value(function.type_of(value))).collect();
    for &block in inside {
        for index in 0..function.block(block).insts.len() {
            let inst = function.block(block).insts[index];
            for operand in function.operands_mut(&inst) {
                operand.value = passed
                    .iter()
                    .position(|&it| it == operand.value)
                    .map_or(operand.value, |at| params[at]);
            }
        }
    }
    let args: Vec<_> = passed.iter().map(|&value| Operand::read(value).anywhere()).collect();
    let (body, jump) = (function.new_block(), function.new_inst(Op::Jump, &args, &[]));
    let head = function.block_mut(start);
    let insts = std::mem::replace(&mut head.insts, vec![jump]);
    let successors = std::mem::replace(
        &mut head.successors,
        [Edge { target: body, probability: 1.0 }][..].into(),
    );
    let frequency = head.frequency;
    let data = function.block_mut(body);
    (data.insts, data.successors, data.frequency) = (insts, successors, frequency);
    data.params.extend(params.iter().map(|&value| Operand::write(value).anywhere()));
    let position =
        function.order.iter().position(|&it| it == start).expect("the start is in the order");
    function.order.insert(position + 1, body);
}
