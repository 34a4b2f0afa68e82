//! Removes comparisons whose outcome is in the flags already, or can be put there for nothing.
//!
//! A comparison goes if the same one has just been made, or if arithmetic in its block sets all the
//! flags that its readers want. That arithmetic may move down to the comparison's place, and may
//! change to its form that sets the flags. Before that, `results` makes one instruction of
//! arithmetic and the test for its overflow. What each form does comes from the target.

mod describe;
mod results;

use bisel_emit::{Effects, Form};
use bisel_machine::{Function, Inst, Op, Operand};
use bisel_target::{Calculation, FlagSet};

use describe::{Input, describe, flags_read};

/// How many instructions are searched for the arithmetic.
const WINDOW: usize = 8;

pub fn reuse_flags(function: &mut Function) {
    if function.has_pins() {
        return;
    }
    results::share(function);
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
        _ if tests_result && (bits, wanted.arithmetic.bits) == (32, 64) => {
            own.arithmetic.like_test.within(FlagSet::ZERO)
        }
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

fn can_sink(function: &Function, inst: &Inst, between: &[Inst]) -> bool {
    let is_result =
        |value| function.operands(inst).iter().any(|it| !it.is_use() && it.value == value);
    let loads = function.effects(inst).has(Effects::LOADS);
    let mut are_flags_own = function.effects(inst).has(Effects::SETS_FLAGS);
    between.iter().all(|other| {
        let effects = function.effects(other);
        let reads_flags = are_flags_own && effects.has(Effects::USES_FLAGS);
        are_flags_own &= !effects.has(Effects::SETS_FLAGS);
        let conflicts = reads_flags
            || effects.has(Effects::BARRIER)
            || (loads && effects.has(Effects::STORES))
            || function.operands(other).iter().any(|operand| is_result(operand.value));
        !conflicts
    })
}

/// Moves the first past the others. Debug bindings may name its result, so they stay after it.
fn sink(insts: &mut [Inst]) {
    insts.rotate_left(1);
    insts.sort_by_key(|inst| matches!(inst.op, Op::Bind(_)));
}
