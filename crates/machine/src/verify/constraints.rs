//! After allocation: each operand's place is one that it may have, whatever that place holds.

use bisel_emit::{Class, Reg, RegSet};
use bisel_ir::Type;

use super::flaw::{Check, Flaw, Site, check_block, place_name, require, value_name};
use crate::{Constraint, FrameKind, Function, Inst, Op, Operand, Place, Role, SlotKind};

pub(super) fn check(function: &Function) -> Result<(), Flaw> {
    let mut allocatable = function.isa.allocatable();
    if function.frame.kind != FrameKind::Bare {
        allocatable &= !function.isa.frame_pointer.set();
    }
    let mut checker =
        Checker { function, allocatable, first_defs: vec![None; function.values.len()] };
    for &block in &function.order {
        let params = &function.block(block).params;
        checker.check_params(params).map_err(|it| Site::of(block).flaw(function, it))?;
        check_block(function, block, |_, inst| checker.check_inst(inst))?;
    }
    Ok(())
}

/// Whether it only moves one value, and so is no def of it.
pub(super) fn is_move(function: &Function, inst: &Inst) -> bool {
    matches!((inst.op, function.operands(inst)), (Op::Copy(_), [to, from]) if to.value == from.value)
}

struct Checker<'a> {
    function: &'a Function,
    allocatable: RegSet,
    first_defs: Vec<Option<Inst>>,
}

impl Checker<'_> {
    fn has(&self, operand: &Operand) -> String {
        format!("has {} in {}", value_name(operand.value), place_name(self.function, operand.place))
    }

    fn check_params(&self, params: &[Operand]) -> Check {
        let mut places = rustc_hash::FxHashSet::default();
        for param in params {
            self.check_place(param, RegSet::EMPTY)?;
            self.check_pin(param)?;
            require!(places.insert(param.place), "{}, and another parameter too", self.has(param));
        }
        Ok(())
    }

    fn check_inst(&mut self, inst: &Inst) -> Check {
        let function = self.function;
        let (operands, destroyed) = (function.operands(inst), function.destroyed(inst));
        let is_in_transit = matches!(inst.op, Op::Copy(_)) || function.is_repeatable(inst);
        let transfer =
            if is_in_transit { RegSet::of(&function.isa.transfer) } else { RegSet::EMPTY };
        let (mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
        for (index, operand) in operands.iter().enumerate() {
            let reg = operand.place.reg().map_or(RegSet::EMPTY, Reg::set);
            if operand.is_use() {
                read |= reg;
            } else {
                require!((written & reg).is_empty(), "{}, and another def too", self.has(operand));
                written |= reg;
            }
            if operand.role == Role::Tied {
                let is_tied = operand.place == operands[index - 1].place;
                require!(is_tied, "{}, away from the use that it is tied to", self.has(operand));
                continue;
            }
            self.check_place(operand, transfer)?;
            if operand.constraint == Constraint::Reg && !is_in_transit {
                require!((destroyed & reg).is_empty(), "{}, which it destroys", self.has(operand));
                // A move reads its value where that has just been copied to.
                if inst.op != Op::Move {
                    self.check_pin(operand)?;
                }
            }
        }
        for operand in operands.iter().filter(|operand| !operand.is_use()) {
            let is_read = operand.place.reg().is_some_and(|reg| read.contains(reg));
            let is_early = operand.role == Role::Early;
            require!(!is_early || !is_read, "{} early, over one of its uses", self.has(operand));
            if !is_move(function, inst) {
                self.check_repeat(inst, operand)?;
            }
        }
        if let Op::Copy(ty) = inst.op { self.check_copy(inst, ty) } else { Ok(()) }
    }

    fn check_place(&self, operand: &Operand, also_allowed: RegSet) -> Check {
        let function = self.function;
        let (value, has) = (function.values[operand.value.index()], || self.has(operand));
        match (operand.constraint, operand.place) {
            (Constraint::Fixed(reg), place) => {
                let wanted = Place::Reg(reg);
                require!(place == wanted, "{}, not {}", has(), place_name(function, wanted));
            }
            (constraint, Place::Reg(reg)) => {
                let is_allowed = (self.allocatable | also_allowed).contains(reg);
                require!(is_allowed || self.may_hold(operand, reg), "{}, which is reserved", has());
                // Copies carry values of either class to fixed and transfer registers.
                let fits = reg.class() == (function.isa.class_of)(value.ty)
                    || (constraint == Constraint::Any && value.ty.bits() <= 64);
                require!(fits, "{}, which is of another class", has());
            }
            (Constraint::Any, Place::Slot(slot)) => {
                let slot = function.slots[slot.index()];
                require!(slot.kind == SlotKind::Spill, "{}, which is no spill slot", has());
                require!(slot.size >= value.ty.bytes().into(), "{}, which is too small", has());
            }
            _ => return Err(format!("{}, but needs a register", has())),
        }
        Ok(())
    }

    /// An author may also use the registers that are not allocated, but for the frame's own.
    fn may_hold(&self, operand: &Operand, reg: Reg) -> bool {
        let (function, isa) = (self.function, self.function.isa);
        let is_frames = (reg == isa.stack_pointer && Some(reg) != function.platform.dialect.zero)
            || (reg == isa.frame_pointer && function.frame.kind != FrameKind::Bare);
        !is_frames && (function.is_kept || function.values[operand.value.index()].pin == Some(reg))
    }

    fn check_pin(&self, operand: &Operand) -> Check {
        let pin = self.function.values[operand.value.index()].pin.map(Place::Reg);
        if let Some(pin) = pin.filter(|&pin| pin != operand.place) {
            let pin = place_name(self.function, pin);
            return Err(format!("{}, but it is pinned to {pin}", self.has(operand)));
        }
        Ok(())
    }

    /// A repeat makes no copy of its value stale, so all of that value's defs must give the same.
    fn check_repeat(&mut self, inst: &Inst, def: &Operand) -> Check {
        let function = self.function;
        let first = self.first_defs[def.value.index()].get_or_insert(*inst);
        if function.is_repeatable(first) || function.is_repeatable(inst) {
            let is_same =
                first.op == inst.op && function.immediates(first) == function.immediates(inst);
            require!(is_same, "defines {} as something else than before", value_name(def.value));
        }
        Ok(())
    }

    fn check_copy(&self, inst: &Inst, ty: Type) -> Check {
        let function = self.function;
        let operands = function.operands(inst);
        let held = function.type_of(operands[0].value);
        require!(
            ty.bytes() >= held.bytes() || !is_move(function, inst),
            "copies only {ty} of a value of type {held}"
        );
        let (reg, slot) = match (operands[0].place, operands[1].place) {
            (Place::Slot(a), Place::Slot(b)) if a != b => return Err("copies between slots".into()),
            (Place::Reg(reg), Place::Slot(slot)) | (Place::Slot(slot), Place::Reg(reg)) => {
                (reg, slot)
            }
            _ => return Ok(()),
        };
        // Targets may move a whole word of an integer register.
        let size = ty.bytes().max(if reg.class() == Class::INT { 8 } else { 0 });
        let fits = function.slots[slot.index()].size >= size.into();
        require!(fits, "copies {size} bytes, more than slot {} has", slot.0);
        Ok(())
    }
}
