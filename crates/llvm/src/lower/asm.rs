//! Calls of inline assembly, and `callbr`, which is such a call and a `switch` on how it was left.

use bisel_ir::{AbiParam, AsmArgument, CallInfo, Op, Signature, Type, Value};

use super::{Call, Label, Lower, Val};
use crate::attributes::Attributes;
use crate::error::{Res, fail, unsupported};
use crate::types::TypeId;

/// The most bytes of a structure that registers can hold as one operand.
const MAX_IN_REGISTERS: u64 = 16;

fn label_count(constraints: &str) -> usize {
    constraints.split(',').filter(|item| item.starts_with('!')).count()
}

impl Lower<'_> {
    pub(super) fn asm_call(&mut self, callee: Value, call: &Call, result: TypeId) -> Res<Val> {
        self.scratch.values.clear();
        self.scratch.abi.clear();
        let mut arguments = Vec::new();
        for (index, &arg) in call.args.iter().enumerate() {
            if arg.ty == TypeId::METADATA {
                fail!("inline assembly cannot take metadata");
            }
            self.scratch.describe(arg.ty, Attributes::default())?;
            self.flatten(arg)?;
            let pointee = self.covering_type(call.attributes.at(index + 1).pointee);
            arguments.push(AsmArgument { leaves: self.types()[arg.ty].leaves, pointee });
        }
        self.scratch.describe_result(result, Attributes::default())?;
        let asm = self.builder.asm_mut(callee);
        if arguments.iter().any(|each| each.leaves != 1 || each.pointee != Type::VOID) {
            asm.arguments = arguments;
        }
        if label_count(&asm.constraints) > 0 {
            self.scratch.abi.push(AbiParam::new(Type::I32));
        }
        let (params, results) = self.scratch.abi.split_at(self.scratch.values.len());
        let signature = Signature { params, results, info: CallInfo::default() };
        let first = self.builder.call(callee, &self.scratch.values, signature);
        if result == TypeId::VOID {
            return Ok(Val::VOID);
        }
        self.build(result, |_, index, _| first.plus(index))
    }

    fn covering_type(&self, ty: TypeId) -> Type {
        match (self.ir(ty), self.types().size(ty)) {
            (Type::VOID, Ok(size @ 1..=MAX_IN_REGISTERS)) => Type::int(8 * size as u32),
            (ir, _) => ir,
        }
    }

    /// Directly follows the call of a `callbr`. The first label is where it falls through to.
    pub fn asm_branch(&mut self, labels: &[Label]) -> Res<()> {
        let function = self.builder.function();
        let call = function.insts().iter().rfind(|inst| inst.op != Op::Result);
        let callee = call.filter(|call| call.op == Op::Call).map(|call| function.def(call.arg(0)));
        let Some(callee) = callee.filter(|callee| callee.op == Op::Asm) else {
            return unsupported("`callbr` of anything but inline assembly");
        };
        if label_count(&function.asms[callee.words[0] as usize].constraints) + 1 != labels.len() {
            fail!("`callbr` needs a `!` constraint for each of its labels");
        } else if let [next] = labels {
            return self.jump(*next);
        }
        let exit = Value(self.builder.next_value().0 - 1);
        let targets = labels.iter().map(|&label| self.target(label)).collect::<Res<Vec<_>>>()?;
        let cases: Vec<_> =
            (1..labels.len()).map(|number| self.builder.int(Type::I32, number as i64)).collect();
        self.builder.switch(Type::I32, exit, &cases, &targets);
        Ok(())
    }
}
