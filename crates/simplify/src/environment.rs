//! What the passes know about the module, the target and the user's wishes.

use std::cell::RefCell;
use std::fmt::{self, Write};

use bisel_ir::{Inst, Module, Op, Type};
pub use bisel_target::Addressing;

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub module: &'a Module,
    /// Whether the target has a rule for the instruction's operation and types.
    pub is_legal: &'a dyn Fn(&Inst) -> bool,
    pub for_size: bool,
    /// If so, passes make only legal instructions.
    pub is_legalized: bool,
    pub addressing: Addressing,
    /// Where passes say what they decide.
    pub log: Option<&'a RefCell<String>>,
}

impl Environment<'_> {
    /// Whether an operation that is no conversion is legal.
    pub(crate) fn has(&self, op: Op, ty: Type) -> bool {
        (self.is_legal)(&Inst::new(op, ty, [0; 3]))
    }

    #[inline]
    pub(crate) fn note(&self, line: fmt::Arguments) {
        if let Some(log) = self.log {
            writeln!(log.borrow_mut(), "{line}").expect("a string takes any text");
        }
    }
}
