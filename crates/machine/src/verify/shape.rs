//! Checks that an instruction's operands and immediates fit its form or operation, and that
//! whatever it names by an index exists.

use bisel_emit::{Class, Effects, Form, OperandKind, OperandRole, OperandSpec, Reg};

use super::flaw::{Check, reg_name, require, value_name};
use crate::{
    Base, Constraint, Function, Immediate, Inst, Label, Memory, Op, Operand, Place, Role, SlotKind,
    Stage,
};

pub(super) fn check(function: &Function, inst: &Inst) -> Check {
    let (operands, immediates) = (function.operands(inst), function.immediates(inst));
    operands.iter().try_for_each(|operand| check_operand(function, operand))?;
    immediates.iter().try_for_each(|immediate| check_immediate(function, immediate))?;
    for (index, operand) in operands.iter().enumerate() {
        let follows_use = index > 0 && operands[index - 1].is_use();
        require!(operand.role != Role::Tied || follows_use, "has a tied def that follows no use");
    }
    require!(is_known(function, inst.op), "names something that does not exist");
    match function.form(inst) {
        Some(form) => FormWalk { function, operands, immediates, spill: None }.check(form),
        None => check_operation(function, inst.op, operands, immediates),
    }
}

pub(super) fn check_operand(function: &Function, operand: &Operand) -> Check {
    let value = operand.value;
    require!(value.index() < function.values.len(), "names no value");
    let exists = |reg: Reg| usize::from(reg.0) < Reg::COUNT;
    let is_known = match operand.place {
        Place::None => true,
        Place::Reg(reg) => exists(reg),
        Place::Slot(slot) => slot.index() < function.slots.len(),
    };
    let is_known =
        is_known && !matches!(operand.constraint, Constraint::Fixed(reg) if !exists(reg));
    require!(is_known, "wants {} in a place that does not exist", value_name(value));
    Ok(())
}

fn check_immediate(function: &Function, immediate: &Immediate) -> Check {
    let is_known = match *immediate {
        Immediate::Memory(Memory { base: Base::Slot(slot), .. }) => {
            slot.index() < function.slots.len()
        }
        Immediate::Label(label) | Immediate::Memory(Memory { base: Base::Label(label), .. }) => {
            match label {
                Label::Taken => true,
                Label::Block(block) => block.index() < function.block_count(),
                Label::Pool(index) => (index as usize) < function.pool.len(),
            }
        }
        _ => true,
    };
    require!(is_known, "names a slot or a label that does not exist");
    Ok(())
}

fn is_known(function: &Function, op: Op) -> bool {
    let (index, count) = match op {
        Op::Form(index) => (index.into(), function.platform.forms.len()),
        Op::Constant(constant) => return constant.is_constant(),
        Op::Call(index) | Op::Invoke(index) | Op::TailCall(index) => (index, function.calls.len()),
        Op::Asm(index) => (index, function.generic.asms.len()),
        Op::Table(index) => (index, function.tables.len()),
        Op::Bind(index) => (index, function.bound.len()),
        _ => return true,
    };
    (index as usize) < count
}

fn check_operation(function: &Function, op: Op, operands: &[Operand], rest: &[Immediate]) -> Check {
    use {Op::*, Role::*};
    let are = |roles: &[Role]| operands.iter().map(|it| it.role).eq(roles.iter().copied());
    let all = |role| operands.iter().all(|it| it.role == role);
    let fits = match op {
        Copy(_) => are(&[Def, Use]),
        Move => operands.chunks(2).all(|pair| matches!(pair, [_, def] if def.role == Tied)),
        Constant(_) | Address | Load(_) | TlsAddress(_) | StackSave => are(&[Def]),
        FrameAddress(_) | ReturnAddress(_) | Undefined => are(&[Def]),
        Store(_) | StackRestore | VaStart | IndirectJump => are(&[Use]),
        Extend(..) | Alloca(_) | Table(_) => are(&[Use, Tied]),
        CopyArgument(_) => are(&[Use]) || are(&[Use, Tied, Early, Early]),
        VaArg(_) => are(&[Use, Early, Early]),
        CheckGuard => are(&[Early]),
        StoreGuard | Prologue | Epilogue | Bind(_) | Unreachable => are(&[]),
        Receive => all(Def),
        Jump | Invoke(_) | TailCall(_) | Return => all(Use),
        Call(_) => operands.iter().skip_while(|it| it.is_use()).all(|it| it.role == Def),
        Asm(_) | Form(_) => true,
    };
    require!(fits, "has the wrong number of operands, or some in the wrong roles");

    if let Address | Load(_) | Store(_) | CopyArgument(_) | StoreGuard | CheckGuard = op {
        let [Immediate::Memory(memory @ Memory { shift: None, .. })] = rest else {
            return Err("needs one memory operand, without an index".into());
        };
        require!(memory.is_in_frame(), "needs memory in the frame");
        require!(!is_spill(function, memory), "uses a spill slot");
    } else {
        require!(rest.is_empty(), "takes no immediates");
    }

    let is_free = |it: &Operand| it.constraint == Constraint::Any;
    let is_loose = matches!(op, Copy(_) | Jump)
        || (op == Undefined && function.stage >= Stage::Allocated)
        || (matches!(op, Constant(_) | Address | Load(_)) && function.stage >= Stage::Allocated)
        || !operands.iter().any(is_free);
    require!(is_loose, "needs its operands in registers");
    let is_framing = matches!(op, Prologue | Epilogue);
    require!(!is_framing || function.stage >= Stage::Framed, "comes before the frame is made");

    let mut handed_over = operands;
    if let Some(call) = op.call() {
        let is_indirect = function.calls[call as usize].symbol.is_none();
        let has_callee = operands.first().is_some_and(Operand::is_use);
        require!(!is_indirect || has_callee, "has no callee");
        handed_over = &operands[usize::from(is_indirect)..];
    } else if !matches!(op, Receive | Return) {
        return Ok(());
    }
    let is_fixed = |it: &Operand| matches!(it.constraint, Constraint::Fixed(_));
    require!(
        function.stage < Stage::CallsLowered || handed_over.iter().all(is_fixed),
        "has an argument or a result that is in no fixed register"
    );
    Ok(())
}

fn is_spill(function: &Function, memory: &Memory) -> bool {
    matches!(memory.base, Base::Slot(slot) if function.slots[slot.index()].kind == SlotKind::Spill)
}

/// Takes operands and immediates from the front, as a form asks for them.
struct FormWalk<'a> {
    function: &'a Function,
    operands: &'a [Operand],
    immediates: &'a [Immediate],
    /// The slot of a use that has been folded into a memory operand.
    spill: Option<Place>,
}

impl FormWalk<'_> {
    fn check(mut self, form: &Form) -> Check {
        require!(self.function.features.has(form.features), "needs a feature that is off");
        require!(!form.effects.has(Effects::HIDDEN), "does more than its operands show");
        form.operands.iter().try_for_each(|spec| self.take(spec))?;
        require!(self.immediates.is_empty(), "has too many immediates");
        match (self.spill, self.operands) {
            (None, []) => Ok(()),
            (None, _) => Err("has too many operands".into()),
            (Some(slot), [last]) if last.is_use() && last.constraint == Constraint::Any => {
                require!(last.place == slot, "reads another slot than its last operand is in");
                Ok(())
            }
            (Some(_), _) => Err("reads a spill slot, but its last operand names no value".into()),
        }
    }

    fn take(&mut self, spec: &OperandSpec) -> Check {
        let (class, fixed) = match spec.kind {
            OperandKind::Reg(class, _) => (class, None),
            OperandKind::Fixed(reg) => (reg.class(), Some(reg)),
            kind => return self.take_immediate(kind),
        };
        match spec.role {
            OperandRole::In => self.take_register(Role::Use, Some(class), fixed),
            OperandRole::Out if !self.operands.first().is_some_and(Operand::is_use) => {
                self.take_register(Role::Def, Some(class), fixed)
            }
            OperandRole::Early => self.take_register(Role::Early, Some(class), fixed),
            OperandRole::InOut | OperandRole::Out => {
                self.take_register(Role::Use, Some(class), fixed)?;
                self.take_register(Role::Tied, Some(class), None)
            }
        }
    }

    fn take_register(&mut self, role: Role, class: Option<Class>, fixed: Option<Reg>) -> Check {
        let function = self.function;
        let operand = self.operands.split_off_first().ok_or("has too few operands")?;
        let (name, ty) = (|| value_name(operand.value), function.type_of(operand.value));
        let is_stricter = (operand.role, role) == (Role::Early, Role::Def);
        require!(
            operand.role == role || is_stricter,
            "has {} as {:?} where its form has {role:?}",
            name(),
            operand.role
        );
        require!(
            class.is_none_or(|class| class == (function.isa.class_of)(ty)),
            "has {}, of type {ty}, in a register of another class",
            name()
        );
        require!(operand.constraint != Constraint::Any, "needs {} in a register", name());
        if let Some(reg) = fixed {
            let is_fixed = operand.constraint == Constraint::Fixed(reg);
            require!(is_fixed, "needs {} fixed in {}", name(), reg_name(function, reg));
        }
        Ok(())
    }

    fn take_immediate(&mut self, kind: OperandKind) -> Check {
        let immediate = self.immediates.split_off_first().ok_or("has too few immediates")?;
        let (number, range) = match (kind, *immediate) {
            (OperandKind::Int(low, high), Immediate::Int(number)) => (number, low..=high),
            (OperandKind::Named(names), Immediate::Int(number)) => {
                (number, 0..=names.len() as i64 - 1)
            }
            (OperandKind::Mem, Immediate::Memory(memory)) => return self.take_address(&memory),
            (OperandKind::Label, Immediate::Label(_)) => return Ok(()),
            (OperandKind::Symbol, Immediate::Symbol(_)) => return Ok(()),
            _ => return Err("has an immediate of the wrong kind".into()),
        };
        require!(range.contains(&number), "has the immediate {number}, which is not in {range:?}");
        Ok(())
    }

    fn take_address(&mut self, memory: &Memory) -> Check {
        if let (Base::Slot(slot), true) = (memory.base, is_spill(self.function, memory)) {
            let is_whole = memory.offset == 0 && memory.shift.is_none();
            require!(is_whole, "reads a spill slot at an offset");
            self.spill = Some(Place::Slot(slot));
        }
        if memory.base == Base::Reg {
            self.take_register(Role::Use, Some(Class::INT), None)?;
        }
        // A gather's index is a vector.
        if memory.shift.is_some() { self.take_register(Role::Use, None, None) } else { Ok(()) }
    }
}
