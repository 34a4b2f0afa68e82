//! What an instruction calculates, and which flags are read after it, in terms that fit any target.

use bisel_emit::{Effects, Form, OperandKind};
use bisel_machine::{Function, Immediate, Inst, Role, Value};
use bisel_target::{Arithmetic, FlagSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Value(Value),
    Number(i64),
    /// Memory, or none. Two of these need not be the same.
    Other,
}

pub struct Described {
    pub form: &'static Form,
    pub arithmetic: Arithmetic,
    pub inputs: [Input; 2],
    /// The first, if it has several.
    pub result: Option<Value>,
}

pub fn describe(function: &Function, inst: &Inst) -> Option<Described> {
    let (form, operands) = (function.form(inst)?, function.operands(inst));
    let result = operands.iter().find(|it| !it.is_use()).map(|it| it.value);
    let number = match *function.immediates(inst) {
        [] => None,
        [Immediate::Int(number)] => Some(number),
        // Only a first operand that is overwritten is certainly no part of the address.
        [Immediate::Memory(_)] if operands.get(1)?.role == Role::Tied => {
            let inputs = [Input::Value(operands[0].value), Input::Other];
            return Some(Described {
                form,
                arithmetic: (function.isa.arithmetic)(form, None)?,
                inputs,
                result,
            });
        }
        _ => return None,
    };
    let arithmetic = (function.isa.arithmetic)(form, number)?;
    let values = operands.iter().filter(|it| it.is_use()).map(|it| Input::Value(it.value));
    let mut all = values.chain(number.or(arithmetic.implied).map(Input::Number));
    let inputs = [(); 2].map(|()| all.next().unwrap_or(Input::Other));
    all.next().is_none().then_some(Described { form, arithmetic, inputs, result })
}

/// Those that anything reads before they are set again.
pub fn flags_read(function: &Function, after: &[Inst]) -> FlagSet {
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
