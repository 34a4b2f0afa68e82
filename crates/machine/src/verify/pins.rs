//! Before allocation: nothing needs a pinned value's register while that value is live.
//!
//! From each use of a pinned value, a walk goes back to its def or to its previous use. Only one
//! value is live in a register at a time, so the walks of all together cross each block a few times.

use bisel_emit::Reg;

use super::definitions::operands;
use super::flaw::{Flaw, Site, reg_name, value_name};
use crate::{Block, Constraint, Flow, Function, Op, Operand, Role, Value};

pub(super) fn check(function: &Function, flow: &Flow) -> Result<(), Flaw> {
    let all = || flow.reverse_postorder.iter().flat_map(|&block| operands(function, block));
    let steady = function.platform.dialect.steady;
    let pin =
        |it: &Operand| function.values[it.value.index()].pin.filter(|&it| !steady.contains(it));
    let reads = all().filter(|it| it.1.is_use());
    let mut reads: Vec<_> =
        reads.filter_map(|(site, it)| Some((it.value, pin(it)?, site))).collect();
    reads.sort_by_key(|read| read.0);
    let mut seen = vec![Value::NONE; if reads.is_empty() { 0 } else { function.block_count() }];
    for (value, reg, site) in reads {
        let Some(loss) = (Walk { function, value, reg }).find_loss(site, flow, &mut seen) else {
            continue;
        };
        let (name, place) = (value_name(value), reg_name(function, reg));
        let flaw = site.flaw(function, format!("reads {name} from {place}, which may not hold it"));
        return Err(flaw.with_history(function, value, loss));
    }
    Ok(())
}

struct Walk<'a> {
    function: &'a Function,
    value: Value,
    reg: Reg,
}

impl Walk<'_> {
    /// Whether the operand puts another value into the register.
    fn takes(&self, operand: &Operand) -> bool {
        let is_pinned =
            !operand.is_use() && self.function.values[operand.value.index()].pin == Some(self.reg);
        operand.value != self.value
            && (is_pinned || operand.constraint == Constraint::Fixed(self.reg))
    }

    fn is_cut_by_calls(&self) -> bool {
        self.function.isa.half_saved.contains(self.reg)
            && self.function.type_of(self.value).bits() > 64
    }

    /// Whether the instruction that reads the value in its register needs that for another as well.
    /// The copies before an instruction all happen at once, so they cannot get in each other's way.
    fn is_lost_at(&self, read: Site) -> bool {
        let inst = read.inst(self.function);
        let own = self.function.operands(inst);
        let is_tied = |at: usize| own.get(at + 1).is_some_and(|next| next.role == Role::Tied);
        let uses = || (0..own.len()).filter(|&at| own[at].value == self.value);
        let stays = |at: usize| {
            [Constraint::Reg, Constraint::Fixed(self.reg)].contains(&own[at].constraint)
        };
        let is_in_place = uses().any(stays) && !uses().any(is_tied) && inst.op != Op::Jump;
        let is_handed_over = inst.op.call().is_some() || inst.op == Op::Return;
        let is_destroyed = !is_handed_over && self.function.destroyed(inst).contains(self.reg);
        is_in_place && (is_destroyed || own.iter().any(|it| it.role != Role::Def && self.takes(it)))
    }

    /// `seen` has, by block, the last value for which the whole block was walked.
    fn find_loss(&self, read: Site, flow: &Flow, seen: &mut [Value]) -> Option<Site> {
        let (function, index) = (self.function, read.index? as usize);
        if self.is_lost_at(read) {
            return Some(read);
        }
        let mut pending = vec![(read.block, index)];
        while let Some((block, end)) = pending.pop() {
            match self.walk(block, end) {
                Some(None) => continue,
                Some(loss) => return loss,
                None => {}
            }
            for &earlier in flow.predecessors(block) {
                if std::mem::replace(&mut seen[earlier.index()], self.value) != self.value {
                    pending.push((earlier, function.block(earlier).insts.len()));
                }
            }
        }
        None
    }

    /// `None` if the value must already be there when the block starts; else where it is lost, if it is.
    fn walk(&self, block: Block, end: usize) -> Option<Option<Site>> {
        let (function, data) = (self.function, self.function.block(block));
        let defines = |all: &[Operand]| all.iter().any(|it| it.value == self.value && !it.is_use());
        for (index, inst) in data.insts[..end].iter().enumerate().rev() {
            let (operands, site) = (function.operands(inst), Site::at(block, index));
            if defines(operands) {
                return Some(
                    operands.iter().any(|it| !it.is_use() && self.takes(it)).then_some(site),
                );
            } else if function.clobbers(inst).contains(self.reg)
                || (inst.op.call().is_some() && self.is_cut_by_calls())
                || operands.iter().any(|it| self.takes(it))
            {
                return Some(Some(site));
            } else if operands.iter().any(|it| it.value == self.value) {
                return Some(None);
            }
        }
        let is_taken = data.params.iter().any(|param| self.takes(param));
        (is_taken || defines(&data.params)).then_some(is_taken.then_some(Site::of(block)))
    }
}
