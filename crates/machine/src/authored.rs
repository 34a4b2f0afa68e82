//! What a function needs that has come from an author, and not from selection.
//!
//! One in the *effect form* defines its variables many times, and first needs [`rebuild_ssa`].
//! Then [`settle`] draws the conclusions that an author need not spell out.

mod edges;
mod rebuild;
mod widths;

use bisel_emit::Features;

use crate::verify::Site;
use crate::{Constraint, Flaw, Flow, Function, Op, Role, Value};
pub use edges::{drop_unreachable, split_edges};
pub use rebuild::rebuild_ssa;

/// For a kept function that is selected, and whose structure has been checked. No instruction moves.
pub fn settle(function: &mut Function) -> Result<(), Flaw> {
    let mut flow = Flow::default();
    flow.compute(function);
    widths::infer(function, &flow)?;
    pin_ties(function)
}

/// Adds the features that these need, and all that those imply.
pub fn require_features(function: &mut Function, needed: Features) {
    let all = function.isa.description.features.iter().filter(|it| needed.has(it.bit));
    function.features = all.fold(function.features, |features, it| features.with(it.implied));
}

/// An instruction that overwrites a pinned value does so in that value's register.
fn pin_ties(function: &mut Function) -> Result<(), Flaw> {
    for block in function.order.clone() {
        for index in 0..function.block(block).insts.len() {
            let inst = function.block(block).insts[index];
            for at in (1..function.operands(&inst).len()).filter(|_| matches!(inst.op, Op::Form(_)))
            {
                let [used, def] = [at - 1, at].map(|at| function.operands(&inst)[at]);
                let [pin, other] = [used, def].map(|it| function.values[it.value.index()].pin);
                let is_open = def.role == Role::Tied && used.constraint == Constraint::Reg;
                let Some(pin) = pin.filter(|_| is_open) else { continue };
                if let Some(other) = other.filter(|&other| other != pin) {
                    let [from, to] =
                        [pin, other].map(|it| function.platform.dialect.register_name(it));
                    let problem = format!(
                        "overwrites %{} in {}, so its result cannot be in {}; put a `machine.move` first",
                        used.value.0,
                        from.unwrap_or_default(),
                        to.unwrap_or_default()
                    );
                    return Err(Site::at(block, index).flaw(function, problem));
                }
                let pair = &mut function.operands_mut(&inst)[at - 1..=at];
                pair.iter_mut().for_each(|it| *it = it.fixed(pin));
            }
        }
    }
    Ok(())
}

/// Before allocation, drops what does nothing: moves between free values, and undefined values that
/// nothing uses. The function has been verified.
pub fn tidy(function: &mut Function) {
    let mut sources: Vec<_> = (0..function.values.len() as u32).map(Value).collect();
    let mut flow = Flow::default();
    flow.compute(function);
    for &block in &flow.reverse_postorder {
        let mut insts = std::mem::take(&mut function.block_mut(block).insts);
        insts.retain_mut(|inst| {
            function
                .operands_mut(inst)
                .iter_mut()
                .for_each(|it| it.value = sources[it.value.index()]);
            if inst.op != Op::Move {
                return true;
            }
            let mut kept = Vec::new();
            for pair in function.operands(inst).to_vec().chunks(2) {
                let [from, to] = [0, 1].map(|at| function.values[pair[at].value.index()]);
                if from.pin.or(to.pin).is_some() || to.ty.bits() > from.ty.bits() {
                    kept.extend_from_slice(pair);
                } else {
                    sources[pair[1].value.index()] = pair[0].value;
                }
            }
            function.set_operands(inst, &kept);
            !kept.is_empty()
        });
        function.block_mut(block).insts = insts;
    }
    drop_unused_undefined(function);
}

fn drop_unused_undefined(function: &mut Function) {
    let mut is_used = vec![false; function.values.len()];
    let operands = function.insts().flat_map(|inst| function.operands(inst));
    operands.filter(|it| it.is_use()).for_each(|it| is_used[it.value.index()] = true);
    for block in function.order.clone() {
        let mut insts = std::mem::take(&mut function.block_mut(block).insts);
        insts
            .retain(|it| it.op != Op::Undefined || is_used[function.operands(it)[0].value.index()]);
        function.block_mut(block).insts = insts;
    }
}
