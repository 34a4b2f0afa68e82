//! What an instruction means, as far as the lifter must know. A target's module says which it is.

use bisel_emit::{Form, Operand, OperandKind, OperandRole, Reg};

/// The stack pointer, which on AArch64 has no number of its own.
pub const STACK: Reg = Reg(u8::MAX - 1);
/// An integer that lives from one step of an instruction to the next.
pub const TEMPORARY: Reg = Reg(u8::MAX - 2);

/// A form with its explicit operands.
#[derive(Clone, Debug)]
pub struct Plain {
    pub form: &'static Form,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// That of the line.
    Target,
    Reg(Reg),
}

/// Those with a [`Plain`] stay that instruction, unless they work on the stack pointer or the frame.
#[derive(Clone, Debug)]
pub enum Step {
    Plain(Plain),
    /// Its result does not depend on the one register that it reads, as with `xor %eax, %eax`.
    Cancel(Plain),
    /// It keeps part of the register that its form only says it writes.
    Merge(Plain),
    /// A whole register gets another's value and this much more.
    Sum {
        to: Reg,
        from: Reg,
        offset: i64,
        plain: Option<Plain>,
    },
    /// `to = a ± b`
    Combine {
        to: Reg,
        a: Reg,
        b: Reg,
        is_subtracted: bool,
        plain: Plain,
    },
    Number {
        to: Reg,
        number: i64,
        plain: Plain,
    },
    /// A load or a store of all that a callee must save of this register.
    Access {
        reg: Reg,
        is_load: bool,
        plain: Plain,
    },
    /// The steps that do the same, for when the base is in the frame.
    Compound {
        base: Reg,
        steps: Vec<Step>,
        plain: Plain,
    },
    /// The first half of a pair that builds the target's address, or that of its entry in the GOT.
    High {
        to: Reg,
        is_got: bool,
    },
    /// The second half, whose one offset is still 0. The target is only its own if it `is_absolute`.
    Low {
        base: Reg,
        is_absolute: bool,
        plain: Plain,
    },
    /// The target's address, all at once.
    Address {
        to: Reg,
    },
    /// The same, where a table has its entries as distances from this place in the code.
    Anchor {
        to: Reg,
    },
    Branch(Plain),
    Jump(Callee),
    Call(Callee),
    Return,
    /// Compilers expect nothing to come after it.
    Trap(Plain),
}

impl Plain {
    /// The first form of this name that takes such operands.
    pub fn named(forms: &'static [Form], name: &str, operands: Vec<Operand>) -> Plain {
        let fits = |form: &&Form| {
            let agrees = |(spec, operand): (&bisel_emit::OperandSpec, &Operand)| {
                use {Operand as Given, OperandKind as Wanted};
                matches!(
                    (spec.kind, operand),
                    (Wanted::Reg(..), Given::Reg(_))
                        | (Wanted::Mem, Given::Mem(_))
                        | (Wanted::Int(..), Given::Int(_))
                )
            };
            form.name == name
                && form.explicit_operands().count() == operands.len()
                && form.explicit_operands().zip(&operands).all(agrees)
        };
        Plain {
            form: forms.iter().find(fits).expect("the target's module names its forms"),
            operands,
        }
    }

    /// Each operand of the form, a fixed register too, with its role.
    pub fn all(&self) -> impl Iterator<Item = (OperandRole, OperandKind, Operand)> {
        let mut explicit = self.operands.iter();
        self.form.operands.iter().filter_map(move |spec| match spec.kind {
            OperandKind::Fixed(reg) => Some((spec.role, spec.kind, Operand::Reg(reg))),
            kind => Some((spec.role, kind, *explicit.next()?)),
        })
    }

    pub fn writes(&self, reg: Reg) -> bool {
        self.all().any(|(role, _, operand)| role != OperandRole::In && operand == Operand::Reg(reg))
    }
}

impl Step {
    pub fn plain(&self) -> Option<&Plain> {
        match self {
            Step::Plain(plain)
            | Step::Cancel(plain)
            | Step::Merge(plain)
            | Step::Branch(plain)
            | Step::Trap(plain) => Some(plain),
            Step::Combine { plain, .. }
            | Step::Number { plain, .. }
            | Step::Access { plain, .. } => Some(plain),
            Step::Compound { plain, .. } | Step::Low { plain, .. } => Some(plain),
            Step::Sum { plain, .. } => plain.as_ref(),
            _ => None,
        }
    }

    /// A call counts as writing every register.
    pub fn writes(&self, reg: Reg) -> bool {
        match *self {
            Step::Sum { to, .. }
            | Step::High { to, .. }
            | Step::Address { to }
            | Step::Anchor { to } => to == reg,
            Step::Call(_) => true,
            _ => self.plain().is_some_and(|plain| plain.writes(reg)),
        }
    }
}
