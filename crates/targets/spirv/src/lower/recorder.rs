//! Receives the instructions of rules, and writes each as its head says.

use bisel_emit::{Class, Code, Features, Form, Label, Mem, OperandKind, OperandRole, Reg, RegSet};
use bisel_ir::{Function, Inst, Symbol, Type, Value};
use bisel_target::native::{Argument, Results};
use bisel_target::{Address, Context, Emit, without_registers};
use smallvec::SmallVec;

use super::Lowering;
use crate::description::member::*;
use crate::forms::{self, Head};
use crate::module::GLSL;
use crate::words::{Id, decoration, op};

impl Lowering<'_> {
    fn operation(&mut self, form: &Form, head: &Head, inputs: &[Argument]) -> Option<Id> {
        let (opcode, mut operands) = match head.kind {
            KIND_EXTENDED | KIND_EXACT_EXTENDED => {
                (op::EXT_INST, SmallVec::<[u32; 8]>::from_slice(&[GLSL, head.number.into()]))
            }
            _ => (head.number, SmallVec::new()),
        };
        let specs = form.operands.iter().filter(|it| it.role == OperandRole::In);
        for (spec, input) in specs.zip(inputs) {
            operands.extend(match spec.kind {
                OperandKind::Named(_) => None,
                OperandKind::Int(..) => Some(input.number() as u32),
                _ => Some(self.id(input.value())),
            });
        }
        let Some((storage, ty)) = forms::result(form) else {
            self.put(opcode, &operands);
            return None;
        };
        let plain = self.module.type_of(ty);
        let ty = storage.map_or(plain, |storage| self.module.pointer_to(storage, plain));
        let id = self.define(opcode, ty, &operands);
        if matches!(head.kind, KIND_EXACT | KIND_EXACT_EXTENDED) {
            self.module.decorate(id, &[decoration::NO_CONTRACTION]);
        }
        Some(id)
    }

    fn shared_memory(&mut self) -> Id {
        if self.kernel.shared == 0 {
            self.refuse("it uses shared memory, but has none");
        }
        *self.shared_memory.get_or_insert_with(|| self.module.shared_memory(self.kernel.shared))
    }
}

impl Context for Lowering<'_> {
    fn function(&self) -> &Function {
        self.kernel.function
    }

    fn features(&self) -> Features {
        Features::default()
    }

    fn is_direct(&self, _: Symbol) -> bool {
        false
    }
}

impl Emit for Lowering<'_> {
    const RECORDS: bool = true;

    fn record(&mut self, form: &Form, inputs: &[Argument]) -> Results {
        let head = Head::of(form, inputs, &mut self.heads);
        self.module.require(head.capabilities.iter().copied());
        let ty = forms::result(form).map_or(Type::VOID, |it| it.1);
        self.interface.float_widths.extend(ty.is_float().then(|| ty.bits()));
        let result = match head.kind {
            KIND_CONSTANT => Some(self.module.constant(ty, inputs[0].number())),
            KIND_BUILT_IN => Some(self.module.built_in(head.number, ty)),
            KIND_SHARED_MEMORY => Some(self.shared_memory()),
            KIND_CONDITION => {
                self.condition = self.id(inputs[0].value());
                None
            }
            _ => self.operation(form, &head, inputs),
        };
        if matches!(head.kind, KIND_BUILT_IN | KIND_SHARED_MEMORY) {
            self.interface.variables.extend(result);
        }
        [result.map_or(Value::NONE, Value), Value::NONE, Value::NONE, Value::NONE]
    }

    fn take(&mut self) -> i64 {
        self.tape.pop().expect("the tape has what its rules take")
    }

    fn take_value(&mut self) -> Value {
        let value = Value(self.take() as u32);
        self.mapped(value)
    }

    /// A branch names both of its targets, so no condition is negated.
    fn branch(&self) -> (Label, i64) {
        (Label(0), 0)
    }

    fn label_of(&mut self, _: &Inst) -> Label {
        unreachable!("no rule reads a label")
    }

    fn scratch(&mut self) -> Address {
        unreachable!("no rule needs memory of its own")
    }

    fn bind_result(&mut self, _: Value, _: Value) {
        unreachable!("no native has several results")
    }

    without_registers!();
}
