//! Decides what kind of frame a function has, what it saves, and where it is set up and taken down.
//!
//! The prologue goes in the deepest block outside all loops that dominates every use of the frame.
//! There is an epilogue wherever control leaves what that block dominates.

pub mod isolate;
mod region;
pub mod shape;

use bisel_emit::RegSet;
use bisel_ir::FramePointer;
use bisel_machine::{Flow, FrameKind, Function, Immediate, Inst, Op, Operand, Place, Stage};
use bisel_target::{Assignment, Frame, Linking, Refusal};

use crate::Stop;
use region::Region;
use shape::Shape;

const PAGE: u64 = 4096;

/// Whether it needs the stack aligned and the return address saved.
fn calls(function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Call(_) | Op::Invoke(_) | Op::TlsAddress(_) | Op::CheckGuard => true,
        Op::Asm(index) => !function.generic.asms[index as usize].text.is_empty(),
        _ => false,
    }
}

fn uses_frame(function: &Function, inst: &Inst) -> bool {
    let is_in_frame =
        |it: &Immediate| matches!(it, Immediate::Memory(memory) if memory.is_in_frame());
    calls(function, inst) || function.immediates(inst).iter().any(is_in_frame)
}

/// Comes before allocation, which must know whether the frame pointer is free.
pub fn choose_kind(function: &mut Function, linking: &Linking) -> Result<(), Stop> {
    use Op::*;
    let info = linking.module.function_info(function.generic.symbol);
    let mut assignment = Assignment::default();
    let mut is_overaligned = |call: &bisel_machine::Call| {
        assignment.clear();
        (function.isa.assign)(call.signature(), function.features, &mut assignment);
        assignment.stack_align_log2 > Frame::ALIGN_LOG2
    };
    let may_be_overaligned = |call: &&bisel_machine::Call| {
        call.params
            .iter()
            .any(|param| param.align_log2 > Frame::ALIGN_LOG2 || param.ty.bytes() > 16)
    };
    // Spills come on top of the variables, and fewer values than this cannot fill half a page.
    let may_need_probes = || {
        function.slots.iter().map(|slot| slot.size.min(PAGE)).sum::<u64>() > PAGE / 2
            || function.values.len() > 1500
    };
    let moves_stack = |inst: &Inst| {
        matches!(inst.op, Alloca(_) | StackSave | StackRestore | FrameAddress(_) | ReturnAddress(_))
    };
    let is_full = function.generic.signature().info.named_params.is_some()
        || function.insts().any(moves_stack)
        || function.calls.iter().filter(may_be_overaligned).any(&mut is_overaligned)
        || (info.probe_stack && may_need_probes());
    function.frame.kind = match info.frame_pointer {
        _ if is_full => FrameKind::Full,
        FramePointer::All => FrameKind::Linked,
        FramePointer::NonLeaf if function.insts().any(|inst| calls(function, inst)) => {
            FrameKind::Linked
        }
        _ => FrameKind::Bare,
    };
    if function.frame.kind != FrameKind::Bare && function.is_kept {
        let pointer = function.isa.frame_pointer;
        let name = function.platform.dialect.register_name(pointer).unwrap_or_default();
        if function.pinned().contains(pointer) || function.frame.reserved > 0 {
            let message = format!(
                "it needs {name} as its frame pointer, so it can neither pin that nor have `reserved`"
            );
            return Err(Refusal::new(message).into());
        }
    }
    Ok(())
}

pub fn lower(function: &mut Function, flow: &mut Flow, linking: &Linking) -> Result<(), Stop> {
    let (isa, info) = (function.isa, linking.module.function_info(function.generic.symbol));
    let link = isa.link.map_or(RegSet::EMPTY, |reg| reg.set());
    let overlaid = (isa.overlaid)(function.features);
    let kept = (isa.preserved)(function.features) | overlaid | link;
    let (mut saved, mut users) = (RegSet::EMPTY, Vec::new());
    for &block in &function.order {
        let (data, mut touched, mut uses_frame) = (function.block(block), RegSet::EMPTY, false);
        let mut note = |operand: &Operand| match operand.place {
            Place::Reg(reg)
                if overlaid.contains(reg) && function.type_of(operand.value).is_vector() => {}
            Place::Reg(reg) => touched |= reg.set(),
            _ => uses_frame = true,
        };
        data.params
            .iter()
            .chain(data.insts.iter().flat_map(|inst| function.operands(inst)))
            .for_each(&mut note);
        for inst in &data.insts {
            uses_frame |= self::uses_frame(function, inst);
            touched |=
                function.destroyed(inst) | if calls(function, inst) { link } else { RegSet::EMPTY };
        }
        saved |= touched & kept;
        users.extend((uses_frame || !(touched & kept).is_empty()).then_some(block));
    }
    let kind = function.frame.kind;
    function.frame.saved = if kind == FrameKind::Bare { saved } else { saved & !link };
    // Further in, a prologue could come between an author's flags and their use.
    let is_at_entry = function.is_kept && !users.is_empty();
    if kind == FrameKind::Full || info.frame_pointer == FramePointer::All || is_at_entry {
        users = vec![Function::ENTRY];
    }
    function.stage = Stage::Framed;
    let Some(region) = Region::around(function, flow, &users) else { return Ok(()) };
    if info.probe_stack
        && kind != FrameKind::Full
        && u64::from(Shape::new(function, linking)?.size) >= PAGE
    {
        return Err(Stop::Declined("its spills need stack probes"));
    }
    wrap(function, &region);
    Ok(())
}

fn wrap(function: &mut Function, region: &Region) {
    let is_inside = |block| region.contains(block);
    for index in 0..function.order.len() {
        let block = function.order[index];
        let terminator = *function.terminator(block);
        let leaves = matches!(terminator.op, Op::Return | Op::TailCall(_))
            || !function.successors(block).all(is_inside);
        if leaves && is_inside(block) {
            let mut epilogue = function.new_inst(Op::Epilogue, &[], &[]);
            epilogue.origin = terminator.origin;
            let insts = &mut function.block_mut(block).insts;
            insts.insert(insts.len() - 1, epilogue);
        }
    }
    let prologue = function.new_inst(Op::Prologue, &[], &[]);
    let insts = &mut function.block_mut(region.start).insts;
    insts.insert(usize::from(insts[0].op == Op::Receive), prologue);
}
