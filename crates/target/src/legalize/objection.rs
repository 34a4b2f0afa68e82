//! Tells why an instruction could not have come from the legalizer.

use bisel_ir::{Builder, Function, Op, Shape, Signature, Value};

use super::{Legalizer, needs_code};

impl Legalizer {
    /// With the features that were selected last. The function has been verified.
    pub fn objection(&self, function: &Function, at: Value) -> Option<String> {
        let (table, inst) = (&self.table, function.def(at));
        let fits = |signature: Signature| {
            let Signature { params, results, info } = signature;
            params.iter().chain(results).all(|param| table.holds(param.ty))
                && (results.len() < 2
                    || (table.architecture.returns_in_registers)(results, info.conv))
        };
        if at.0 == function.block(Builder::ENTRY).start && !fits(function.signature()) {
            return Some("the function's signature is not legal".into());
        }
        let mut operands: Vec<_> =
            inst.args().chain(function.list_of(inst).iter().copied()).collect();
        if inst.op.is_terminator() {
            let edges = function.edges(function.block_of(at)).iter();
            operands.extend(edges.flat_map(|&edge| function.edge_args(edge)));
        }
        let callee = (inst.op == Op::Call).then(|| function.def(operands[0]));
        let is_legal = match (inst.op.shape(), callee) {
            (_, Some(callee)) if callee.op == Op::Asm => {
                operands.swap_remove(0);
                function.asms[callee.words[0] as usize].plan.is_some()
            }
            (Shape::Call, _) => fits(function.call_signature(inst)),
            (Shape::Native, _) => {
                let native = &table.architecture.description.natives[inst.words[2] as usize];
                table.features.has(native.features)
            }
            _ => table.is_legal(inst),
        };
        let is_computed = |it: &Value| it.is_constant() && needs_code(function.def(*it), function);
        let types = [inst.ty(), inst.source_type()].into_iter().filter(|ty| ty.bits() != 0);
        let name = || types.fold(inst.op.name().to_string(), |name, ty| format!("{name}.{ty}"));
        match operands.iter().any(is_computed) {
            true => Some(format!("`{}` has a constant that is not legal", name())),
            false => (!is_legal).then(|| format!("`{}` is not legal on this target", name())),
        }
    }
}
