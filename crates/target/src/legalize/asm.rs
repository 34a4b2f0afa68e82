//! Calls of inline assembly, whose operands follow their constraints and no calling convention.

use bisel_ir::{Edge, Inst, Value};

use super::Rewriter;

impl Rewriter<'_> {
    /// Copies a call of the input, and maps its results. If it has an `unwind` edge, the output's
    /// call must be made with [`emit_call`](Self::emit_call).
    pub(super) fn asm_call(&mut self, _call: Value, _inst: Inst, _unwind: Option<Edge>) {
        self.refuse("inline assembly".into());
    }
}
