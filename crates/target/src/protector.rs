//! Decides which functions get a stack protector, and which of their slots it must guard.
//!
//! The IR keeps no types of slots. So `ssp` and `sspstrong` both protect a function if it has a
//! dynamic allocation or an *exposed* slot: one that is not only accessed at constant offsets.

use bisel_ir::{Function, Op, StackProtector, Value};

/// By slot, whether it is exposed; `None` if the function needs no protector.
pub fn exposed_slots(function: &Function, level: StackProtector) -> Option<Vec<bool>> {
    if level == StackProtector::None {
        return None;
    }
    let mut exposed = vec![false; function.slots().len()];
    let mut note = |value: Value, accessed_bytes: Option<u32>| {
        let def = function.def(value);
        if def.op == Op::SlotAddr {
            let (slot, start) = (def.words[0] as usize, u64::try_from(def.bits()).ok());
            let end = start.zip(accessed_bytes).map(|(start, size)| start + u64::from(size));
            exposed[slot] |= end.is_none_or(|end| end > function.slots()[slot].size);
        }
    };
    for inst in function.insts() {
        for (index, arg) in inst.args().enumerate() {
            let is_address = matches!((inst.op, index), (Op::Load, 0) | (Op::Store, 1));
            note(arg, is_address.then(|| inst.ty().bytes()));
        }
        function.list_of(inst).iter().for_each(|&arg| note(arg, None));
    }
    for &edge in function.layout().iter().flat_map(|&block| function.edges(block)) {
        function.edge_args(edge).iter().for_each(|&arg| note(arg, None));
    }
    let allocates = function.insts().iter().any(|inst| inst.op == Op::Alloca);
    (level == StackProtector::Required || allocates || exposed.contains(&true)).then_some(exposed)
}
