//! Natives: the vector operations and vendor intrinsics that a description offers by name.
//!
//! The legalizer finds one in the table and emits an `Op::Native` with its index, so selection has
//! nothing left to choose. Most are a single instruction, and are run by interpreting its form:
//! slower than a generated rule, but thousands of them add no code.

use bisel_emit::{Features, Form, Label, Operand, OperandKind, OperandRole, RegSet, SymbolRef};
use bisel_ir::{Inst, Type, Value};
use smallvec::SmallVec;

use crate::{Address, Emit, Held, Match, catalogue};

#[derive(Debug)]
pub struct Native {
    pub name: &'static str,
    pub params: &'static [Parameter],
    pub results: &'static [Type],
    pub features: Features,
    pub has_effect: bool,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Value(Type),
    /// A number between the bounds, both included; for a vector, the same one in every lane.
    Constant(Type, i32, i32),
    /// An address, which the body takes in a register, or as a `mem`.
    Pointer,
    Memory,
}

impl Parameter {
    pub fn ty(self, pointer: Type) -> Type {
        match self {
            Parameter::Value(ty) | Parameter::Constant(ty, ..) => ty,
            Parameter::Pointer | Parameter::Memory => pointer,
        }
    }
}

#[derive(Debug)]
pub enum Body {
    Form {
        form: u16,
        inputs: &'static [Input],
    },
    /// Generated code, found by the native's index.
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Parameter(u8),
    Number(i32),
}

/// An input of a form or of a native, while its rule runs.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Value(Value),
    Address(Address),
    Number(i64),
    Label(Label),
    Symbol(SymbolRef),
}

/// Those that there are, then [`Value::NONE`].
pub type Results = [Value; 4];

type Arguments = SmallVec<[Argument; 8]>;

impl Argument {
    pub fn value(self) -> Value {
        let Argument::Value(value) = self else { unreachable!("rulec has checked the kinds") };
        value
    }

    pub fn address(self) -> Address {
        let Argument::Address(address) = self else { unreachable!("rulec has checked the kinds") };
        address
    }

    pub fn number(self) -> i64 {
        let Argument::Number(number) = self else { unreachable!("rulec has checked the kinds") };
        number
    }
}

/// Pushes a native's arguments on the tape, then the instruction and the native's index.
#[inline(never)]
pub fn select(matcher: &mut impl Match, inst: &Inst, natives: &[Native]) {
    for (index, param) in natives[inst.words[2] as usize].params.iter().enumerate().rev() {
        let arg = matcher.function().list_of(inst)[index];
        match param {
            Parameter::Constant(..) => matcher.push(matcher.function().def(arg).bits()),
            _ => matcher.push_value(arg),
        }
    }
    matcher.push(matcher.root().0.into());
    matcher.push(inst.words[2].into());
}

/// Runs what [`select`] has pushed. Gives the result, if there is exactly one.
#[inline(never)]
pub fn apply<E: Emit>(
    emit: &mut E,
    natives: &[Native],
    forms: &[Form],
    run: fn(&mut E, usize, &[Argument]) -> Results,
) -> Value {
    let (index, root) = (emit.take() as usize, Value(emit.take() as u32));
    let native = &natives[index];
    catalogue::note(catalogue::Fired::Native(index));
    let take = |param: &Parameter| match param {
        Parameter::Constant(..) => Argument::Number(emit.take()),
        Parameter::Memory => Argument::Address(Address::value(emit.take_value())),
        _ => Argument::Value(emit.take_value()),
    };
    let arguments: Arguments = native.params.iter().map(take).collect();
    let results = match native.body {
        Body::Function => run(emit, index, &arguments),
        Body::Form { form, inputs } => {
            for (index, argument) in (0..).zip(&arguments) {
                let value = match *argument {
                    Argument::Value(value) => Address::value(value),
                    Argument::Address(address) => address,
                    _ => continue,
                };
                match inputs.iter().filter(|&&input| input == Input::Parameter(index)).count() {
                    0 => value.discard(emit),
                    count => value.keep(emit, count as u32 - 1),
                }
            }
            let argument = |input: &Input| match *input {
                Input::Parameter(index) => arguments[usize::from(index)],
                Input::Number(number) => Argument::Number(number.into()),
            };
            let mut inputs: Arguments = inputs.iter().map(argument).collect();
            emit_form(emit, &forms[usize::from(form)], &mut inputs)
        }
    };
    if native.results.len() < 2 {
        return results[0];
    }
    for (index, &computed) in results[..native.results.len()].iter().enumerate() {
        emit.bind_result(root.plus(1 + index), computed);
    }
    Value::NONE
}

/// Does for any form what a generated emitter does for its own. An operand that is overwritten
/// gets its register before the other inputs, and so never shares one with them.
#[inline(never)]
pub fn emit_form<E: Emit>(emit: &mut E, form: &Form, inputs: &mut [Argument]) -> Results {
    use OperandRole::*;
    if E::RECORDS {
        return emit.record(form, inputs);
    }
    if let (true, [Argument::Value(a), Argument::Value(b), ..]) = (form.commutes, &mut *inputs) {
        (*a, *b) = emit.commute(*a, *b);
    }
    // Each operand's step, its place among the inputs, the outputs and the explicit operands.
    let mut steps = SmallVec::<[(u8, usize, [usize; 3]); 8]>::new();
    let (mut next, mut fixed, mut destroyed) = ([0; 3], form.clobbers, form.clobbers);
    for (index, spec) in form.operands.iter().enumerate() {
        let at = if let OperandKind::Fixed(reg) = spec.kind { reg.set() } else { RegSet::EMPTY };
        let is_input = matches!(spec.role, In | InOut);
        fixed |= at;
        destroyed |= if is_input { RegSet::EMPTY } else { at };
        let step = match spec.role {
            In | InOut if !at.is_empty() => 0,
            InOut => 1,
            In => 2,
            Early => 3,
            Out => 4,
        };
        steps.push((step, index, next));
        let counted = [is_input, spec.role != In, at.is_empty()];
        next = [0, 1, 2].map(|list| next[list] + usize::from(counted[list]));
    }
    steps.sort_unstable();
    if !fixed.is_empty() {
        emit.reserve(fixed);
    }
    let (mut results, mut operands) = ([Value::NONE; 4], [Operand::Int(0); 8]);
    for (step, index, [input, output, explicit]) in steps {
        if step > 0 && !destroyed.is_empty() {
            emit.clobber(std::mem::take(&mut destroyed));
        }
        let spec = form.operands[index];
        match (spec.kind, spec.role) {
            (OperandKind::Fixed(reg), In) => emit.read_at(inputs[input].value(), reg),
            (OperandKind::Fixed(reg), InOut) => {
                results[output] = emit.modify_at(inputs[input].value(), reg)
            }
            (OperandKind::Fixed(reg), _) => results[output] = emit.define_at(reg),
            (OperandKind::Reg(class, _), In) => {
                operands[explicit] = Operand::Reg(emit.read(inputs[input].value(), class));
            }
            (OperandKind::Reg(class, _), role) => {
                let (value, reg) = match role {
                    InOut => emit.modify(inputs[input].value(), class),
                    Early => emit.define_early(class),
                    _ => emit.define(class),
                };
                (results[output], operands[explicit]) = (value, Operand::Reg(reg));
            }
            (OperandKind::Mem, _) => {
                operands[explicit] = Operand::Mem(emit.address(inputs[input].address()))
            }
            _ => {
                operands[explicit] = match inputs[input] {
                    Argument::Label(label) => Operand::Label(label),
                    Argument::Symbol(symbol) => Operand::Symbol(symbol),
                    other => Operand::Int(other.number()),
                }
            }
        }
    }
    if !destroyed.is_empty() {
        emit.clobber(destroyed);
    }
    let is_encoded = (form.encode)(emit.place(), &operands[..next[2]]);
    assert!(is_encoded, "a description meets the conditions of `{}`", form.name);
    results
}
