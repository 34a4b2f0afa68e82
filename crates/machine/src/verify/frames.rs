//! Once framed: whatever needs the frame is between a prologue and an epilogue on every path.

use bisel_emit::RegSet;

use super::flaw::{Check, Flaw, Site, check_block, reg_name, require};
use crate::{Block, Function, Immediate, Inst, Op, Place};

/// Of the paths that lead here, the one that has come furthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Before,
    Within,
    After,
}

pub(super) fn check(function: &Function) -> Result<(), Flaw> {
    let preserved = (function.isa.preserved)(function.features);
    let mut phases = vec![None; function.block_count()];
    phases[Function::ENTRY.index()] = Some(Phase::Before);
    let mut pending = vec![Function::ENTRY];
    while let Some(block) = pending.pop() {
        let mut phase = phases[block.index()].expect("a pending block has been reached");
        check_block(function, block, |_, inst| step(function, preserved, &mut phase, inst))?;
        for target in function.successors(block) {
            let known = &mut phases[target.index()];
            let differs = known.is_some_and(|it| (it == Phase::Within) != (phase == Phase::Within));
            if differs && !only_traps(function, target) {
                let problem = "is reached both with and without the frame";
                return Err(Site::of(target).flaw(function, problem));
            }
            if *known < Some(phase) {
                *known = Some(phase);
                pending.push(target);
            }
        }
    }
    Ok(())
}

fn only_traps(function: &Function, block: Block) -> bool {
    function.block(block).insts[0].op == Op::Unreachable
}

fn step(function: &Function, preserved: RegSet, phase: &mut Phase, inst: &Inst) -> Check {
    let is_within = *phase == Phase::Within;
    match inst.op {
        Op::Prologue => {
            require!(*phase == Phase::Before, "is the second on a path");
            *phase = Phase::Within;
        }
        Op::Epilogue => {
            require!(is_within, "is on a path that has no frame");
            *phase = Phase::After;
        }
        Op::Return | Op::TailCall(_) => require!(!is_within, "is on a path without an epilogue"),
        // Its registers are written by whoever leads here.
        Op::Receive => return Ok(()),
        _ => {}
    }
    require!(is_within || !needs_frame(function, inst), "needs the frame, but is outside it");
    let defs = function.operands(inst).iter().filter(|operand| !operand.is_use());
    let written = (defs.filter_map(|def| def.place.reg()))
        .fold(function.destroyed(inst), |set, reg| set | reg.set());
    let saved = if is_within { function.frame.saved } else { RegSet::EMPTY };
    match (written & preserved & !saved).first() {
        Some(reg) => Err(format!("writes {}, which is not saved there", reg_name(function, reg))),
        None => Ok(()),
    }
}

fn needs_frame(function: &Function, inst: &Inst) -> bool {
    use Op::*;
    let is_in_frame = |it: &Immediate| matches!(it, Immediate::Memory(it) if it.is_in_frame());
    matches!(inst.op, Call(_) | Invoke(_) | Alloca(_) | StackSave | StackRestore | VaStart)
        || matches!(inst.op, FrameAddress(_))
        || function.immediates(inst).iter().any(is_in_frame)
        || function.operands(inst).iter().any(|it| matches!(it.place, Place::Slot(_)))
}
