//! An author's branches pass arguments themselves. This gives them back those that wait in a block of
//! their edge's own, which reading would add again.

use bisel_mlir::{Operation, Successor};
use rustc_hash::FxHashMap;

use super::JUMP;
use crate::syntax::MACHINE;

pub fn fold<'a>(function: &mut Operation<'a>) {
    let mut arrivals = FxHashMap::<_, u32>::default();
    for operation in function.body() {
        let is_branch = operation.dialect_and_name().0 != MACHINE;
        for successor in &operation.successors {
            *arrivals.entry(successor.label.clone()).or_default() += if is_branch { 1 } else { 2 };
        }
    }
    let mut folded = FxHashMap::<_, Successor<'a>>::default();
    function.regions[0].blocks.retain(|block| match &block.operations[..] {
        [jump] if jump.name == JUMP && arrivals.get(&block.label) == Some(&1) => {
            folded.insert(block.label.clone(), jump.successors[0].clone());
            false
        }
        _ => true,
    });
    for successor in function.body_mut().flat_map(|it| &mut it.successors) {
        if let Some(further) = folded.remove(&successor.label) {
            *successor = further;
        }
    }
}
