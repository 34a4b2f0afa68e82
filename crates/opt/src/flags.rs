//! Removes comparisons whose outcome is in the flags already, or can be put there for nothing.
//!
//! A comparison goes if the same one has just been made, or if arithmetic in its block sets all the
//! flags that its readers want. That arithmetic may move down to the comparison's place, and may
//! change to its form that sets the flags. What each form does comes from [`Arithmetic`].

use bisel_emit::{Effects, Form, OperandKind};
use bisel_machine::{Function, Immediate, Inst, Op, Operand, Value};
use bisel_target::{Arithmetic, Calculation, FlagSet};

/// How many instructions are searched for the arithmetic.
const WINDOW: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Value(Value),
    Number(i64),
    Other,
}

/// An instruction, as far as this pass understands it.
struct Described {
    form: &'static Form,
    arithmetic: Arithmetic,
    inputs: [Input; 2],
    result: Option<Value>,
}

pub fn reuse_flags(function: &mut Function) {
    for position in 0..function.order.len() {
        let block = function.order[position];
        let mut insts = std::mem::take(&mut function.block_mut(block).insts);
        // The instructions that stay are gathered at the front.
        let mut kept = 0;
        for index in 0..insts.len() {
            let (inst, (before, after)) = (insts[index], insts.split_at_mut(index + 1));
            if !is_comparison(function, &inst)
                || !replace(function, &mut before[..kept], &inst, after)
            {
                insts[kept] = inst;
                kept += 1;
            }
        }
        insts.truncate(kept);
        function.block_mut(block).insts = insts;
    }
}

/// Whether all that it does is to set the flags.
#[inline]
fn is_comparison(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Form(_))
        && function.effects(inst) == Effects::SETS_FLAGS
        && function.operands(inst).iter().all(|operand| operand.is_use())
}

fn describe(function: &Function, inst: &Inst) -> Option<Described> {
    let (form, operands) = (function.form(inst)?, function.operands(inst));
    let number = match *function.immediates(inst) {
        [] => None,
        [Immediate::Int(number)] => Some(number),
        [Immediate::Memory(_)] => return describe_with_memory(function, inst),
        _ => return None,
    };
    let values = operands.iter().filter(|it| it.is_use()).map(|it| Input::Value(it.value));
    let mut inputs = values.chain(number.map(Input::Number));
    Some(Described {
        form,
        arithmetic: (function.isa.arithmetic)(form, number)?,
        inputs: [(); 2].map(|()| inputs.next().unwrap_or(Input::Other)),
        result: operands.iter().find(|it| !it.is_use()).map(|it| it.value),
    })
}

/// Its result can still be tested, but its inputs equal nothing.
fn describe_with_memory(function: &Function, inst: &Inst) -> Option<Described> {
    let (form, result) =
        (function.form(inst)?, function.operands(inst).iter().find(|it| !it.is_use())?);
    let arithmetic = (function.isa.arithmetic)(form, None)?;
    Some(Described { form, arithmetic, inputs: [Input::Other; 2], result: Some(result.value) })
}

/// Whether the comparison is needless, perhaps after a change to what is `before` it.
fn replace(function: &Function, before: &mut [Inst], comparison: &Inst, after: &[Inst]) -> bool {
    let Some(Operand { value: first, .. }) = function.operands(comparison).first().copied() else {
        return false;
    };
    let (mut flags_between, mut effects_between) = (false, Effects(0));
    let code = (0..before.len()).rev().filter(|&index| !matches!(before[index].op, Op::Bind(_)));
    let mut found = None;
    for index in code.take(WINDOW) {
        let (inst, effects) = (&before[index], function.effects(&before[index]));
        if !effects_between.has(Effects::SETS_FLAGS) && is_same(function, inst, comparison) {
            return true;
        }
        let is_related = || function.operands(inst).iter().any(|operand| operand.value == first);
        if is_related()
            && let Some(form) = stands_in(function, inst, comparison, after)
        {
            let is_unchanged = inst.op == Op::Form(form.index);
            let must_move =
                if is_unchanged { effects_between.has(Effects::SETS_FLAGS) } else { flags_between };
            found = Some((index, form, must_move));
            break;
        }
        effects_between = effects_between.with(effects);
        flags_between |= effects.has(Effects::SETS_FLAGS.with(Effects::USES_FLAGS));
    }
    let Some((index, form, must_move)) = found else { return false };
    if must_move && !can_sink(function, &before[index], &before[index + 1..]) {
        return false;
    }
    before[index].op = Op::Form(form.index);
    if must_move {
        sink(&mut before[index..]);
    }
    true
}

fn is_same(function: &Function, a: &Inst, b: &Inst) -> bool {
    a.op == b.op
        && function.operands(a) == function.operands(b)
        && function.immediates(a) == function.immediates(b)
}

/// The form in which `inst` sets the flags as the comparison would, for all who read them.
fn stands_in(
    function: &Function,
    inst: &Inst,
    comparison: &Inst,
    after: &[Inst],
) -> Option<&'static Form> {
    let (own, wanted) = (describe(function, inst)?, describe(function, comparison)?);
    let (result, [a, b]) = (Input::Value(own.result?), wanted.inputs);
    let (calculation, bits) = (own.arithmetic.calculation, own.arithmetic.bits);
    let tests_result = match wanted.arithmetic.calculation {
        Calculation::Subtract => (a, b) == (result, Input::Number(0)),
        Calculation::And => (a, b) == (result, result),
        _ => false,
    };
    let subtracts = wanted.arithmetic.calculation == Calculation::Subtract && b != Input::Other;
    let agreeing = match calculation {
        // A 32-bit instruction clears the rest of its register.
        _ if tests_result && (bits, wanted.arithmetic.bits) == (32, 64) => FlagSet::ZERO,
        _ if bits != wanted.arithmetic.bits => return None,
        _ if tests_result => own.arithmetic.like_test,
        Calculation::Subtract if subtracts && own.inputs == [a, b] => FlagSet::ALL,
        // A sum has wrapped if it is below one of its terms.
        Calculation::Add if subtracts && a == result && own.inputs.contains(&b) => {
            own.arithmetic.like_wrapping
        }
        _ => return None,
    };
    if !agreeing.contains(flags_read(function, after)) {
        return None;
    }
    match own.arithmetic.with_flags {
        Some(name) => function
            .platform
            .forms
            .iter()
            .rev()
            .find(|it| it.name == name && has_same_operands(it, own.form)),
        None => Some(own.form),
    }
}

fn has_same_operands(a: &Form, b: &Form) -> bool {
    let kinds = |form: &Form| form.operands.iter().map(|spec| std::mem::discriminant(&spec.kind));
    kinds(a).eq(kinds(b))
}

/// Those that anything reads before they are set again.
fn flags_read(function: &Function, after: &[Inst]) -> FlagSet {
    let mut read = FlagSet::NONE;
    for inst in after {
        let effects = function.effects(inst);
        if let Some(form) = function.form(inst).filter(|_| effects.has(Effects::USES_FLAGS)) {
            let is_number =
                |kind: &OperandKind| !matches!(kind, OperandKind::Reg(..) | OperandKind::Fixed(_));
            let kinds = form.operands.iter().map(|spec| spec.kind).filter(is_number);
            let condition = kinds.zip(function.immediates(inst)).find_map(|pair| match pair {
                (OperandKind::Named(_), &Immediate::Int(number)) => Some(number),
                _ => None,
            });
            read = read.with((function.isa.flags_read)(form, condition));
        }
        if effects.has(Effects::SETS_FLAGS) {
            break;
        }
    }
    read
}

fn can_sink(function: &Function, inst: &Inst, between: &[Inst]) -> bool {
    let is_result =
        |value| function.operands(inst).iter().any(|it| !it.is_use() && it.value == value);
    let loads = function.effects(inst).has(Effects::LOADS);
    let mut are_flags_own = function.effects(inst).has(Effects::SETS_FLAGS);
    between.iter().all(|other| {
        let effects = function.effects(other);
        let reads_flags = are_flags_own && effects.has(Effects::USES_FLAGS);
        are_flags_own &= !effects.has(Effects::SETS_FLAGS);
        !reads_flags
            && !effects.has(Effects::BARRIER)
            && !(loads && effects.has(Effects::STORES))
            && !function.operands(other).iter().any(|operand| is_result(operand.value))
    })
}

/// Moves the first past the others. Debug bindings may name its result, so they stay after it.
fn sink(insts: &mut [Inst]) {
    insts.rotate_left(1);
    insts.sort_by_key(|inst| matches!(inst.op, Op::Bind(_)));
}
