//! Calls of inline assembly.

use bisel_ir::{Inst, Value};
use bisel_target::{Refusal, Target};

use super::Lowering;

impl<T: Target> Lowering<'_, T> {
    pub(super) fn asm(&mut self, _call: Value, _inst: &Inst) -> Result<(), Refusal> {
        Err(Refusal::new("inline assembly is not supported"))
    }
}
