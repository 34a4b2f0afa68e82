//! Removes the extensions of values whose registers hold them extended already.
//!
//! The target says what each instruction leaves in the upper bits. A parameter has what all of its
//! arguments have. A value that now stands for its extension becomes as wide as the register, so that
//! copies and spills keep those bits.

use bisel_ir::{Extension, Type};
use bisel_machine::{Bound, Function, Immediate, Inst, Op, Value};
use bisel_target::Widening;

/// From which bit up a register has only zeros, and only copies of the bit below.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Known {
    zeros: u8,
    signs: u8,
}

impl Known {
    const NOTHING: Known = Known { zeros: 64, signs: 64 };
    /// Of a parameter, until an argument says otherwise.
    const EVERYTHING: Known = Known { zeros: 0, signs: 0 };

    fn of(bits: u8, extension: Extension) -> Known {
        match extension {
            Extension::Sign => Known { zeros: 64, signs: bits },
            _ => Known { zeros: bits, signs: (bits + 1).min(64) },
        }
    }

    fn or(self, other: Known) -> Known {
        Known { zeros: self.zeros.max(other.zeros), signs: self.signs.max(other.signs) }
    }
}

fn widening(function: &Function, inst: &Inst) -> Option<Widening> {
    let (bits, extension, is_all_it_does) = match inst.op {
        Op::Extend(ty, extension) => (ty.bits() as u8, extension, true),
        Op::Constant(constant) => {
            let is_int = function.generic.type_of(constant).is_int();
            let number = function.generic.as_const(constant).filter(|&it| is_int && it >= 0)?;
            (64 - number.leading_zeros() as u8, Extension::Zero, false)
        }
        _ => {
            let number =
                |it: &Immediate| if let Immediate::Int(number) = *it { Some(number) } else { None };
            let last = function.immediates(inst).iter().rev().find_map(number);
            return (function.isa.widening)(function.form(inst)?, last.unwrap_or(0));
        }
    };
    Some(Widening { bits, extension, is_all_it_does })
}

/// Pairs of values, sorted by the first.
fn paired_with(pairs: &[(Value, Value)], first: Value) -> impl Iterator<Item = Value> {
    let later = &pairs[pairs.partition_point(|pair| pair.0 < first)..];
    later.iter().take_while(move |pair| pair.0 == first).map(|pair| pair.1)
}

pub fn trim(function: &mut Function) {
    let mut known = vec![Known::NOTHING; function.values.len()];
    let (mut extensions, mut passed) = (Vec::new(), Vec::new());
    for &block in &function.order {
        for inst in &function.block(block).insts {
            let operands = function.operands(inst);
            if inst.op == Op::Jump {
                let params = &function.block(function.block(block).successors[0].target).params;
                passed.extend(
                    operands.iter().zip(params).map(|(arg, param)| (arg.value, param.value)),
                );
            } else if let Some(widening) = widening(function, inst) {
                let Some(result) = operands.iter().find(|it| !it.is_use()) else { continue };
                known[result.value.index()] = Known::of(widening.bits, widening.extension);
                let input =
                    operands.iter().find(|it| it.is_use()).filter(|_| widening.is_all_it_does);
                extensions.extend(input.map(|input| (result.value, input.value, widening)));
            }
        }
    }
    if extensions.is_empty() {
        return;
    }
    passed.iter().for_each(|&(_, param)| known[param.index()] = Known::EVERYTHING);
    passed.sort_unstable();
    let mut changed: Vec<_> = passed.iter().map(|pair| pair.0).collect();
    changed.dedup();
    while let Some(arg) = changed.pop() {
        for param in paired_with(&passed, arg) {
            let joined = known[param.index()].or(known[arg.index()]);
            if std::mem::replace(&mut known[param.index()], joined) != joined {
                changed.push(param);
            }
        }
    }

    let (mut stands_for, mut widened) = (vec![Value::NONE; function.values.len()], Vec::new());
    for (result, input, Widening { bits, extension, .. }) in extensions {
        let has = known[input.index()];
        if (if extension == Extension::Sign { has.signs } else { has.zeros }) <= bits {
            let earlier = stands_for[input.index()];
            stands_for[result.index()] = if earlier == Value::NONE { input } else { earlier };
            widened.push(input);
        }
    }
    widen(function, widened, passed, &stands_for);
    replace(function, &stands_for);
}

/// Also widens all that is passed to those values, or that they stand for.
fn widen(
    function: &mut Function,
    mut values: Vec<Value>,
    mut passed: Vec<(Value, Value)>,
    stands_for: &[Value],
) {
    passed.iter_mut().for_each(|pair| *pair = (pair.1, pair.0));
    passed.sort_unstable();
    let mut is_done = vec![false; function.values.len()];
    while let Some(value) = values.pop() {
        if value != Value::NONE && !std::mem::replace(&mut is_done[value.index()], true) {
            function.values[value.index()].ty = Type::I64;
            values.extend(paired_with(&passed, value).chain([stands_for[value.index()]]));
        }
    }
}

fn replace(function: &mut Function, stands_for: &[Value]) {
    let replaced = |value: Value| Some(stands_for[value.index()]).filter(|&it| it != Value::NONE);
    for index in 0..function.order.len() {
        let block = function.order[index];
        let mut insts = std::mem::take(&mut function.block_mut(block).insts);
        insts.retain(|inst| {
            function.operands_mut(inst).iter_mut().all(|operand| {
                let found = replaced(operand.value);
                operand.value = found.unwrap_or(operand.value);
                operand.is_use() || found.is_none()
            })
        });
        function.block_mut(block).insts = insts;
    }
    for bound in &mut function.bound {
        if let Bound::Value(value) = bound {
            *value = replaced(*value).unwrap_or(*value);
        }
    }
}
