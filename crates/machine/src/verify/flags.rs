//! Whatever uses the flags finds them as one of the target's own instructions has left them.

use bisel_emit::Effects;

use super::flaw::{Flaw, Site};
use crate::{Block, Flow, Function, Inst, Op};

pub(super) fn check(function: &Function, flow: &Flow) -> Result<(), Flaw> {
    for &block in &flow.reverse_postorder {
        let mut is_known = false;
        for (index, inst) in function.block(block).insts.iter().enumerate() {
            let effects = function.effects(inst);
            if effects.has(Effects::USES_FLAGS) && !std::mem::replace(&mut is_known, true) {
                check_use(function, flow, Site::at(block, index))?;
            }
            if effects.has(Effects::SETS_FLAGS) {
                is_known = matches!(inst.op, Op::Form(_));
            }
        }
    }
    Ok(())
}

fn check_use(function: &Function, flow: &Flow, site: Site) -> Result<(), Flaw> {
    // The entry's `Receive` counts as setting them, so each path has a setter.
    let setters = flag_setters(function, flow, site, |_| false);
    let is_form = |setter: &Site| matches!(setter.inst(function).op, Op::Form(_));
    let is_local =
        matches!(setters[..], [only] if only.block == site.block && only.index < site.index);
    match setters.iter().find(|it| !is_form(it)) {
        Some(&loss) if loss.inst(function).op != Op::Receive => {
            let mut flaw = site.flaw(function, "uses flags that have been destroyed");
            if let Some(&def) =
                flag_setters(function, flow, loss, |_| false).iter().find(|it| is_form(it))
            {
                flaw = flaw.with(function, def, "they are set by");
            }
            Err(flaw.with(function, loss, "they are overwritten by"))
        }
        None if is_local || (function.is_kept && !setters.is_empty()) => Ok(()),
        _ if function.is_kept => Err(site.flaw(function, "uses flags that nothing has set")),
        _ => Err(site.flaw(function, "uses flags that nothing in its block has set")),
    }
}

/// On each path to an instruction, the last one that sets the flags and is not `passed_over`.
pub fn flag_setters(
    function: &Function,
    flow: &Flow,
    site: Site,
    passed_over: impl Fn(Site) -> bool,
) -> Vec<Site> {
    let (mut setters, mut seen) = (Vec::new(), rustc_hash::FxHashSet::<Block>::default());
    let mut pending = vec![(site.block, site.index.unwrap_or(0) as usize)];
    while let Some((block, end)) = pending.pop() {
        let sets = |&(index, inst): &(usize, &Inst)| {
            function.effects(inst).has(Effects::SETS_FLAGS) && !passed_over(Site::at(block, index))
        };
        match function.block(block).insts[..end].iter().enumerate().rfind(sets) {
            Some((index, _)) => setters.push(Site::at(block, index)),
            None => {
                let earlier = flow.predecessors(block).iter().filter(|&&it| seen.insert(it));
                pending.extend(earlier.map(|&it| (it, function.block(it).insts.len())));
            }
        }
    }
    setters
}
