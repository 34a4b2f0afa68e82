//! For `--no-spill`: finds where an allocated function has run out of registers, and what is live there.

use std::collections::BTreeSet;

use bisel_emit::{Class, RegSet};
use bisel_machine::{Block, Flow, Function, Inst, Op, Place, Value};
use bisel_target::Refusal;

type Live = BTreeSet<Value>;

/// More values than this are counted, but not named.
const MAX_NAMED: usize = 64;

/// An instruction, the values of one class that need a register there, and how many there are for them.
struct Crowd {
    inst: Inst,
    live: Vec<Value>,
    registers: usize,
}

pub fn refuse_spills(function: &Function) -> Result<(), Refusal> {
    let params = function.order.iter().flat_map(|&block| &function.block(block).params);
    let operands = function.insts().flat_map(|inst| function.operands(inst)).chain(params);
    let spilled: Live =
        operands.filter(|it| matches!(it.place, Place::Slot(_))).map(|it| it.value).collect();
    let Some(&first) = spilled.first() else { return Ok(()) };
    let class = (function.isa.class_of)(function.type_of(first));
    let Some(Crowd { inst, live, registers }) = find_worst(function, class, &spilled) else {
        return Err(Refusal::new(format!("%{} must be spilled", first.0)));
    };
    let named = live.iter().take(MAX_NAMED).map(|value| {
        let pin = function.values[value.index()].pin;
        let pin = pin.and_then(|reg| function.platform.dialect.register_name(reg));
        format!("%{}{}", value.0, pin.map_or(String::new(), |name| format!(" in {name}")))
    });
    let victim = live.iter().find(|it| spilled.contains(it)).unwrap_or(&first).0;
    let (place, kept) = match inst.op.call() {
        Some(_) => ("across this call", "that it keeps"),
        None => ("here", "for them"),
    };
    let message = format!(
        "%{victim} must be spilled: {} values are live {place}, with {registers} registers {kept}: {}{}",
        live.len(),
        named.collect::<Vec<_>>().join(", "),
        if live.len() > MAX_NAMED { ", …" } else { "" }
    );
    Err(Refusal { at: Some(inst.origin).filter(|&it| it != bisel_ir::Value::NONE), message })
}

/// Of the places where a spilled value is live, the one that is furthest over its limit.
fn find_worst(function: &Function, class: Class, spilled: &Live) -> Option<Crowd> {
    let (isa, mut flow) = (function.isa, Flow::default());
    flow.compute(function);
    let mut at_start = vec![Live::new(); function.block_count()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in flow.reverse_postorder.iter().rev() {
            let live = walk(function, block, class, &at_start, |_, _| ());
            changed |= live != at_start[block.index()];
            at_start[block.index()] = live;
        }
    }
    let usable = class.regs() & (isa.allocatable() | function.pinned());
    let count = |set: RegSet| set.iter().count();
    let mut worst: Option<Crowd> = None;
    for &block in flow.reverse_postorder.iter().rev() {
        walk(function, block, class, &at_start, |inst, after| {
            let mut live = after.clone();
            let defs = function.operands(inst).iter().filter(|it| !it.is_use());
            defs.filter(|_| inst.op.call().is_some()).for_each(|it| _ = live.remove(&it.value));
            let is_wide = live.iter().any(|&it| function.type_of(it).bits() > 64);
            let halves =
                if is_wide && inst.op.call().is_some() { isa.half_saved } else { RegSet::EMPTY };
            let registers = count(usable & !function.clobbers(inst) & !halves);
            let is_worse = |it: &Crowd| live.len() + it.registers >= it.live.len() + registers;
            if worst.as_ref().is_none_or(is_worse) && !live.is_disjoint(spilled) {
                worst = Some(Crowd { inst: *inst, live: live.into_iter().collect(), registers });
            }
        });
    }
    worst
}

/// Shows each instruction but the allocator's own what is live after it, from the last. Gives what is
/// live at the start.
fn walk(
    function: &Function,
    block: Block,
    class: Class,
    at_start: &[Live],
    mut show: impl FnMut(&Inst, &Live),
) -> Live {
    let mut live: Live =
        function.successors(block).flat_map(|it| &at_start[it.index()]).copied().collect();
    for inst in function.block(block).insts.iter().rev() {
        let operands = function.operands(inst);
        if matches!((inst.op, operands), (Op::Copy(_), [to, from]) if to.value == from.value) {
            continue;
        } else if !function.is_repeatable(inst) && !matches!(inst.op, Op::Bind(_) | Op::Jump) {
            show(inst, &live);
        }
        operands.iter().filter(|it| !it.is_use()).for_each(|it| _ = live.remove(&it.value));
        let uses = operands.iter().filter(|it| it.is_use()).map(|it| it.value);
        live.extend(uses.filter(|&it| (function.isa.class_of)(function.type_of(it)) == class));
    }
    function.block(block).params.iter().for_each(|it| _ = live.remove(&it.value));
    live
}
