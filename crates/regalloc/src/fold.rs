//! Lets an instruction read a spilled value from its slot, where it has a form that takes memory.

use bisel_emit::{Class, Effects, Form, OperandKind, OperandRole, OperandSpec};
use bisel_ir::Type;
use bisel_machine::{
    Base, Constraint, Function, Immediate, Inst, Memory, Op, Operand, Place, Role, Slot,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::live::Occurrence;

#[derive(Clone, Copy)]
pub struct Fold {
    form: u16,
    /// Which operand goes, and where among the immediates its memory comes.
    pub operand: usize,
    immediate: usize,
}

#[derive(Default)]
pub struct Folds {
    /// By the gap of their instructions.
    chosen: FxHashMap<u32, Fold>,
    /// By form and operand, for the one target that an allocator serves.
    known: FxHashMap<(u16, usize), Option<Fold>>,
}

fn is_alike(a: &OperandSpec, b: &OperandSpec) -> bool {
    use OperandKind::*;
    a.role == b.role
        && match (a.kind, b.kind) {
            (Reg(_, a), Reg(_, b)) | (Named(a), Named(b)) => a == b,
            (Fixed(a), Fixed(b)) => a == b,
            (Int(a, b), Int(c, d)) => (a, b) == (c, d),
            _ => false,
        }
}

/// The form that differs only by taking memory for this operand of the instruction.
fn find_twin(forms: &[Form], form: &Form, operand: usize) -> Option<Fold> {
    let (mut operands, mut immediate) = (0, 0);
    let position = form.operands.iter().position(|spec| {
        let is_register = matches!(spec.kind, OperandKind::Reg(..) | OperandKind::Fixed(_));
        immediate += usize::from(!is_register);
        operands += if is_register { 1 + usize::from(spec.role == OperandRole::InOut) } else { 0 };
        operands > operand
    })?;
    let is_twin = |other: &&Form| {
        let fits = |(index, (a, b)): (usize, (&OperandSpec, &OperandSpec))| {
            if index == position { matches!(b.kind, OperandKind::Mem) } else { is_alike(a, b) }
        };
        (other.name, other.features, other.operands.len())
            == (form.name, form.features, form.operands.len())
            && other.effects == form.effects.with(Effects::LOADS)
            && form.operands.iter().zip(other.operands).enumerate().all(fits)
    };
    forms.iter().find(is_twin).map(|twin| Fold { form: twin.index, operand, immediate })
}

impl Folds {
    pub fn reset(&mut self) {
        if !self.chosen.is_empty() {
            self.chosen = FxHashMap::default();
        }
    }

    pub fn at(&self, gap: u32) -> Option<Fold> {
        self.chosen.get(&gap).copied()
    }

    pub fn try_fold(&mut self, function: &Function, inst: &Inst, used: &Occurrence) -> bool {
        let (Some(form), operands) = (function.form(inst), function.operands(inst)) else {
            return false;
        };
        let ty = function.type_of(used.value);
        // An instruction on vectors could read more than a scalar's slot has, or need alignment.
        let is_scalar = (function.isa.class_of)(ty) == Class::INT
            || [(Type::F32, ".f32"), (Type::F64, ".f64")]
                .iter()
                .any(|it| ty == it.0 && form.name.ends_with(it.1));
        let mut readers = (0..operands.len()).filter(|&index| operands[index].value == used.value);
        let (Some(index), None) = (readers.next(), readers.next()) else { return false };
        if !is_scalar
            || function.is_kept
            || operands[index].constraint != Constraint::Reg
            || function.immediates(inst).iter().any(|it| matches!(it, Immediate::Memory(_)))
            || self.chosen.contains_key(&used.at)
        {
            return false;
        }
        let twin = *self
            .known
            .entry((form.index, index))
            .or_insert_with(|| find_twin(function.platform.forms, form, index));
        self.chosen.extend(twin.map(|twin| (used.at, twin)));
        twin.is_some()
    }
}

impl Fold {
    /// The instruction that reads the slot. Its last operand still names the value.
    pub fn apply(self, function: &mut Function, inst: &Inst, slot: Slot) -> Inst {
        let mut operands = SmallVec::<[Operand; 6]>::from_slice(function.operands(inst));
        let mut immediates = SmallVec::<[Immediate; 4]>::from_slice(function.immediates(inst));
        let value = operands.remove(self.operand).value;
        operands.push(Operand::new(value, Role::Use, Constraint::Any).at(Place::Slot(slot)));
        immediates.insert(self.immediate, Immediate::Memory(Memory::new(Base::Slot(slot), 0)));
        let mut folded = function.new_inst(Op::Form(self.form), &operands, &immediates);
        (folded.origin, folded.is_volatile) = (inst.origin, inst.is_volatile);
        folded
    }
}
