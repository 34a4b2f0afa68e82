//! Before allocation: each value has one def, which dominates its uses.
//!
//! Dominators are found as Cooper, Harvey and Kennedy do, on positions in the reverse postorder.
//! Taking the latest predecessor first keeps that linear on a long chain of early exits.

use super::flaw::{Flaw, Site, value_name};
use crate::{Block, Flow, Function, Inst, Operand, Value};

const NONE: u32 = u32::MAX;

pub(super) fn check(function: &Function, flow: &Flow) -> Result<(), Flaw> {
    let mut defs: Vec<Option<Site>> = vec![None; function.values.len()];
    for (site, operand) in function.order.iter().flat_map(|&block| operands(function, block)) {
        if !operand.is_use()
            && let Some(first) = defs[operand.value.index()].replace(site)
        {
            let problem = format!("defines {} again", value_name(operand.value));
            return Err(site.flaw(function, problem).with(function, first, "it is defined by"));
        }
    }
    let subtrees = number_subtrees(&immediate_dominators(flow));
    let dominates = |a: Block, b: Block| {
        let enter = subtrees[flow.position(b) as usize].start;
        subtrees.get(flow.position(a) as usize).is_some_and(|subtree| subtree.contains(&enter))
    };
    let reachable = flow.reverse_postorder.iter().flat_map(|&block| operands(function, block));
    for (site, operand) in reachable.filter(|(_, operand)| operand.is_use()) {
        let reads = |problem| {
            site.flaw(function, format!("reads {}, {problem}", value_name(operand.value)))
        };
        let def = defs[operand.value.index()].ok_or_else(|| reads("which nothing defines"))?;
        let is_defined = if def.block == site.block {
            def.index < site.index
        } else {
            dominates(def.block, site.block)
        };
        if !is_defined {
            let flaw = reads("whose def does not dominate it");
            return Err(flaw.with(function, def, "it is defined by"));
        }
    }
    Ok(())
}

/// The parameters of a block, and then the operands of its instructions.
pub(super) fn operands(
    function: &Function,
    block: Block,
) -> impl Iterator<Item = (Site, &Operand)> {
    let data = function.block(block);
    let params = data.params.iter().map(move |param| (Site::of(block), param));
    params.chain(data.insts.iter().enumerate().flat_map(move |(index, inst)| {
        function.operands(inst).iter().map(move |operand| (Site::at(block, index), operand))
    }))
}

/// Goes back from a use to its value's def, and gives an instruction on the way that `overwrites`.
/// `seen` has, by block, the last value for which the whole block was walked.
pub(crate) fn find_overwrite(
    function: &Function,
    flow: &Flow,
    read: Site,
    value: Value,
    seen: &mut [Value],
    overwrites: impl Fn(&Inst) -> bool,
) -> Option<Site> {
    let defines = |all: &[Operand]| all.iter().any(|it| it.value == value && !it.is_use());
    let mut pending = vec![(read.block, read.index? as usize)];
    while let Some((block, end)) = pending.pop() {
        let data = function.block(block);
        let ends_walk = |inst: &Inst| defines(function.operands(inst)) || overwrites(inst);
        match data.insts[..end].iter().rposition(ends_walk) {
            Some(index) if overwrites(&data.insts[index]) => return Some(Site::at(block, index)),
            None if !defines(&data.params) => {}
            _ => continue,
        }
        for &earlier in flow.predecessors(block) {
            if std::mem::replace(&mut seen[earlier.index()], value) != value {
                pending.push((earlier, function.block(earlier).insts.len()));
            }
        }
    }
    None
}

fn immediate_dominators(flow: &Flow) -> Vec<u32> {
    let mut above = vec![NONE; flow.reverse_postorder.len()];
    above[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (position, &block) in flow.reverse_postorder.iter().enumerate().skip(1) {
            let earlier = flow.predecessors(block).iter().rev().map(|&it| flow.position(it));
            let known = earlier.filter(|&it| above[it as usize] != NONE);
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (above[a.max(b) as usize], a.min(b));
                }
                a
            });
            let common = common.expect("a predecessor comes earlier in the reverse postorder");
            changed |= std::mem::replace(&mut above[position], common) != common;
        }
    }
    above
}

/// Gives each node of a tree the range of its descendants' numbers, its own first.
fn number_subtrees(parents: &[u32]) -> Vec<std::ops::Range<u32>> {
    let mut sizes = vec![1; parents.len()];
    for node in (1..parents.len()).rev() {
        sizes[parents[node] as usize] += sizes[node];
    }
    // A range grows as its children are given theirs.
    let mut ranges = vec![0..1; parents.len()];
    for node in 1..parents.len() {
        let parent = &mut ranges[parents[node] as usize];
        let start = parent.end;
        parent.end += sizes[node];
        ranges[node] = start..start + 1;
    }
    ranges
}
