//! Drops the allocator's copies that put a value where it still is, and turns reloads of a value that
//! is still in some register into copies from there.
//!
//! What registers hold is followed from a block into those of its successors that only it leads to.

use bisel_emit::Reg;
use bisel_machine::{Block, Flow, Function, Inst, Op, Place, Value};

type Contents = [Value; Reg::COUNT];

pub fn trim(function: &mut Function, flow: &mut Flow) {
    flow.compute(function);
    let is_join = |block: &Block| flow.predecessors(*block).len() != 1;
    let mut pending = Vec::new();
    for &root in flow.reverse_postorder.iter().filter(|it| is_join(it)) {
        pending.push((root, [Value::NONE; Reg::COUNT]));
        while let Some((block, mut contents)) = pending.pop() {
            for param in &function.block(block).params {
                param.place.reg().into_iter().for_each(|reg| contents[reg.index()] = param.value);
            }
            let mut insts = std::mem::take(&mut function.block_mut(block).insts);
            insts.retain_mut(|inst| follow(function, inst, &mut contents));
            function.block_mut(block).insts = insts;
            pending.extend(
                function.successors(block).filter(|it| !is_join(it)).map(|next| (next, contents)),
            );
        }
    }
}

/// Gives whether the instruction is still needed.
fn follow(function: &mut Function, inst: &mut Inst, contents: &mut Contents) -> bool {
    let is_copy = matches!(inst.op, Op::Copy(_))
        && function.operands(inst)[0].value == function.operands(inst)[1].value;
    if is_copy || function.is_repeatable(inst) {
        let result = function.operands(inst)[0];
        let Place::Reg(to) = result.place else { return true };
        if contents[to.index()] == result.value {
            return false;
        } else if is_copy && function.operands(inst)[1].place.reg().is_none() {
            let mut holders = (to.class().regs() & function.isa.allocatable()).iter();
            if let Some(holder) = holders.find(|reg| contents[reg.index()] == result.value) {
                inst.op = Op::Copy(function.type_of(result.value));
                function.operands_mut(inst)[1].place = Place::Reg(holder);
            }
        }
    }
    function.clobbers(inst).iter().for_each(|reg| contents[reg.index()] = Value::NONE);
    for def in function.operands(inst).iter().filter(|it| !it.is_use()) {
        // The registers for moves may change at any time.
        if let Some(reg) = def.place.reg().filter(|reg| !function.isa.transfer.contains(reg)) {
            contents[reg.index()] = def.value;
        }
    }
    if let (true, [_, source]) = (is_copy, function.operands(inst)) {
        let reg = source.place.reg().filter(|reg| !function.isa.transfer.contains(reg));
        reg.into_iter().for_each(|reg| contents[reg.index()] = source.value);
    }
    true
}
