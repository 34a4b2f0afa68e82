//! Finds which memory each address points into, since an access that names it is faster.
//!
//! The IR has no pointer type. But the reader hides a pointer's bits whenever they become an integer,
//! so an addition that starts from a known object is a step within that object.

use bisel_ir::gpu::Space;
use bisel_ir::{Op, Role, Value};

use super::Subject;

/// Each round goes round the loops once more. After these, nothing is known.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Knowledge {
    Unseen,
    In(Space),
    /// Anywhere, or no address at all.
    Nothing,
}

impl Knowledge {
    fn meet(self, other: Knowledge) -> Knowledge {
        match self {
            Knowledge::Unseen => other,
            _ if self == other => self,
            _ => Knowledge::Nothing,
        }
    }
}

/// By instruction.
pub fn infer(subject: Subject) -> Vec<Option<Space>> {
    let function = subject.function;
    let mut known = vec![Knowledge::Unseen; function.insts().len()];
    let is_kernel = subject.module.gpu.kernels.contains_key(&function.symbol);
    for (knowledge, param) in known.iter_mut().zip(function.signature().params) {
        *knowledge = match param.role {
            Role::ByVal => Knowledge::In(Space::Local),
            // The host has no other memory to point into.
            _ if is_kernel && param.is_pointer => Knowledge::In(Space::Global),
            _ => Knowledge::Nothing,
        };
    }
    let is_settled = (0..MAX_ROUNDS).any(|_| !improve(subject, &mut known));
    let space = |knowledge| match knowledge {
        Knowledge::In(space) if is_settled => Some(space),
        _ => None,
    };
    known.into_iter().map(space).collect()
}

/// Whether anything changed. The layout puts each value after its operands, and a parameter after
/// one of its arguments, so nothing unseen is ever read.
fn improve(subject: Subject, known: &mut [Knowledge]) -> bool {
    let (function, mut has_changed) = (subject.function, false);
    let of = |known: &[Knowledge], value: Value| match function.def(value) {
        _ if !value.is_constant() => known[value.index()],
        def if def.op == Op::SlotAddr => Knowledge::In(Space::Local),
        def if def.op == Op::SymbolAddr => {
            subject.space_of(def.symbol()).map_or(Knowledge::Nothing, Knowledge::In)
        }
        _ => Knowledge::Nothing,
    };
    let mut learn = |known: &mut [Knowledge], value: Value, more: Knowledge| {
        let old = known[value.index()];
        known[value.index()] = old.meet(more);
        has_changed |= known[value.index()] != old;
    };
    for &block in function.layout() {
        let data = function.block(block);
        for value in data.values().skip(data.params as usize) {
            let inst = function.def(value);
            let arg = |index| of(known, inst.arg(index));
            let more = match inst.op {
                Op::Add if arg(0) == Knowledge::Nothing => arg(1),
                Op::Add if arg(1) == Knowledge::Nothing => arg(0),
                Op::Select => arg(1).meet(arg(2)),
                Op::Alloca => Knowledge::In(Space::Local),
                Op::Freeze => arg(0),
                _ => Knowledge::Nothing,
            };
            learn(known, value, more);
        }
        for &edge in function.edges(block) {
            for (param, &arg) in
                function.block(edge.target).param_values().zip(function.edge_args(edge))
            {
                let more = of(known, arg);
                learn(known, param, more);
            }
        }
    }
    has_changed
}
