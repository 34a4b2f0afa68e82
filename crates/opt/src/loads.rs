//! Lets an instruction read a vector from memory itself, where it has a form that does.
//!
//! Rules fold the loads of scalars. Vector instructions are natives, which have no patterns, so
//! their loads are folded here. Only a load with one use moves, and never past a store.

use bisel_emit::{Effects, Form, OperandKind, OperandRole};
use bisel_machine::{Bound, Function, Immediate, Inst, Op, Operand, Role};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many instructions are searched for the use.
const WINDOW: usize = 16;
/// In place of a count of uses: the value is gone.
const FOLDED: u32 = u32::MAX;

#[derive(Default)]
pub struct LoadFolder {
    uses: Vec<u32>,
    /// By form: the one that takes memory for its last register.
    twins: FxHashMap<u16, Option<&'static Form>>,
}

impl LoadFolder {
    pub fn run(&mut self, function: &mut Function) {
        if function.insts().all(|inst| inst.vector_align_log2.is_none()) || function.has_pins() {
            return;
        }
        self.uses.clear();
        self.uses.resize(function.values.len(), 0);
        let operands = function.insts().flat_map(|inst| function.operands(inst));
        operands.filter(|it| it.is_use()).for_each(|it| self.uses[it.value.index()] += 1);
        for position in 0..function.order.len() {
            let block = function.order[position];
            let (mut insts, mut kept) = (std::mem::take(&mut function.block_mut(block).insts), 0);
            for index in 0..insts.len() {
                let inst = insts[index];
                if self.fold(function, &inst, &mut insts[index + 1..]).is_none() {
                    insts[kept] = inst;
                    kept += 1;
                }
            }
            insts.truncate(kept);
            function.block_mut(block).insts = insts;
        }
        let is_folded = |bound: &&mut Bound| matches!(**bound, Bound::Value(it) if self.uses[it.index()] == FOLDED);
        function.bound.iter_mut().filter(is_folded).for_each(|bound| *bound = Bound::Lost);
    }

    /// Succeeds if the instruction is a load, and one of those `after` it now does its work.
    fn fold(&mut self, function: &mut Function, load: &Inst, after: &mut [Inst]) -> Option<()> {
        let (form, (result, address)) =
            (function.form(load)?, function.operands(load).split_first()?);
        let (loaded, &[memory @ Immediate::Memory(_)]) = (result.value, function.immediates(load))
        else {
            return None;
        };
        let align_log2 = load.vector_align_log2?;
        if function.effects(load) != Effects::LOADS
            || (result.role, self.uses[loaded.index()]) != (Role::Def, 1)
        {
            return None;
        }
        let code = after.iter_mut().filter(|inst| !matches!(inst.op, Op::Bind(_))).take(WINDOW);
        let user = code
            .take_while(|inst| !function.effects(inst).has(Effects::STORES.with(Effects::BARRIER)))
            .find(|inst| function.operands(inst).iter().any(|operand| operand.value == loaded))?;
        let (plain, forms) = (function.form(user)?, function.platform.forms);
        let twin = (*self.twins.entry(plain.index).or_insert_with(|| twin_of(forms, plain)))?;
        let alignment = (function.isa.alignment_to_fold)(form, twin)?;

        let mut operands = SmallVec::<[Operand; 6]>::from_slice(function.operands(user));
        let last = operands.pop()?;
        if plain.commutes && operands.len() == 2 && operands[0].value == loaded {
            operands[0].value = last.value;
        } else if last.value != loaded {
            return None;
        }
        if align_log2 < alignment {
            return None;
        }
        operands.extend_from_slice(address);
        let immediates: SmallVec<[Immediate; 2]> =
            [memory].iter().chain(function.immediates(user)).copied().collect();
        let mut folded = function.new_inst(Op::Form(twin.index), &operands, &immediates);
        folded.origin = user.origin;
        *user = folded;
        self.uses[loaded.index()] = FOLDED;
        Some(())
    }
}

/// The form that differs only by taking memory for the last register, which only numbers follow.
fn twin_of(forms: &'static [Form], form: &Form) -> Option<&'static Form> {
    let is_register = |kind| matches!(kind, OperandKind::Reg(..));
    let last =
        form.operands.iter().take_while(|spec| is_register(spec.kind)).count().checked_sub(1)?;
    let only_numbers =
        form.operands[last + 1..].iter().all(|spec| matches!(spec.kind, OperandKind::Int(..)));
    if !only_numbers || form.operands[last].role != OperandRole::In {
        return None;
    }
    let shape = |form: &Form| {
        form.operands.iter().map(|spec| (spec.role, std::mem::discriminant(&spec.kind)))
    };
    let memory = (OperandRole::In, std::mem::discriminant(&OperandKind::Mem));
    let wanted =
        || shape(form).enumerate().map(|(index, own)| if index == last { memory } else { own });
    forms.iter().find(|other| {
        (other.name, other.features) == (form.name, form.features) && shape(other).eq(wanted())
    })
}
