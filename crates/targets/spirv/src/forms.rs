//! Reads what the description says about an instruction: its head, and the type of its result.

use bisel_emit::{Code, Form, Operand, OperandKind, OperandRole, Reg};
use bisel_ir::Type;
use bisel_target::native::Argument;
use smallvec::SmallVec;

use crate::words::Storage;

/// What a form's encoding writes; see `machine.rules`.
pub struct Head {
    /// A member of the description's `kind`.
    pub kind: i64,
    pub number: u16,
    pub capabilities: SmallVec<[u32; 1]>,
}

impl Head {
    /// It is appended to `code`.
    pub fn of(form: &Form, inputs: &[Argument], code: &mut Code) -> Head {
        let outputs = form.operands.iter().filter(|it| it.role == OperandRole::Out);
        let inputs = inputs.iter().map(|input| match *input {
            Argument::Number(number) => Operand::Int(number),
            Argument::Label(label) => Operand::Label(label),
            _ => Operand::Reg(Reg(0)),
        });
        let operands: SmallVec<[_; 8]> =
            outputs.map(|_| Operand::Reg(Reg(0))).chain(inputs).collect();
        let start = code.bytes().len();
        assert!(
            (form.encode)(code, &operands),
            "rulec has checked the operands of `{}`",
            form.name
        );
        let (words, _) = code.bytes()[start..].as_chunks();
        let mut words = words.iter().copied().map(u32::from_le_bytes);
        let first = words.next().expect("every form has a head");
        Head { kind: (first >> 16).into(), number: first as u16, capabilities: words.collect() }
    }
}

/// The type of a form's result, if it has one; with a storage class, that of a pointer to it.
pub fn result(form: &Form) -> Option<(Option<Storage>, Type)> {
    let output = form.operands.first().filter(|it| it.role == OperandRole::Out)?;
    let OperandKind::Reg(_, &[view]) = output.kind else { return None };
    let (storage, name) = match view.split_once('.') {
        Some(("global", name)) => (Some(Storage::PhysicalStorageBuffer), name),
        Some(("input", name)) => (Some(Storage::Input), name),
        Some(("workgroup", name)) => (Some(Storage::Workgroup), name),
        _ => (None, view),
    };
    Some((storage, Type::from_name(name)?))
}
