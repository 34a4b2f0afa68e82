//! Takes a sum, difference or product from the instruction that computed it for another reason.
//!
//! The IR tests for overflow apart from the arithmetic, and takes the halves of a product apart. So
//! selection computes some results twice. The instruction that is there for its flags, or for its
//! second result, is a *source*. It serves the rest of its block, and blocks that only that leads to.

use bisel_emit::Effects;
use bisel_machine::{Bound, Function, Inst, Op, Value};
use bisel_target::{Calculation, FlagSet};

use super::describe::{Input, describe, flags_read};
use super::{WINDOW, can_sink, sink};

const NONE: u32 = u32::MAX;

/// A calculation, its width and its inputs.
type Key = (Calculation, u8, [Input; 2]);

struct Source {
    key: Key,
    result: Value,
    /// The one before it that also serves wherever it does.
    earlier: u32,
}

#[derive(Default)]
struct Sharing {
    sources: Vec<Source>,
    /// Each result that is gone, and the one that stands for it.
    replaced: Vec<(Value, Value)>,
}

pub fn share(function: &mut Function) {
    let (mut sharing, mut inherited) = (Sharing::default(), Vec::new());
    for position in 0..function.order.len() {
        let block = function.order[position];
        let mut insts = std::mem::take(&mut function.block_mut(block).insts);
        let latest = inherited.get(block.index()).copied().unwrap_or(NONE);
        let latest = sharing.in_block(function, &mut insts, latest);
        function.block_mut(block).insts = insts;
        // The targets of a branch have no other predecessor.
        if latest != NONE && function.is_conditional(function.terminator(block)) {
            inherited.resize(function.block_count(), NONE);
            function.successors(block).for_each(|next| inherited[next.index()] = latest);
        }
    }
    if !sharing.replaced.is_empty() {
        rename(function, &sharing.replaced);
    }
}

impl Sharing {
    /// Gives the latest source at the block's end.
    fn in_block(&mut self, function: &Function, insts: &mut Vec<Inst>, mut latest: u32) -> u32 {
        let mut kept = 0;
        for index in 0..insts.len() {
            let (inst, (before, after)) = (insts[index], insts.split_at_mut(index + 1));
            let is_source = is_source(function, &inst, after);
            if is_source && let Some((key, result)) = key_of(function, &inst) {
                self.sources.push(Source { key, result, earlier: latest });
                latest = self.sources.len() as u32 - 1;
                if self.absorb(function, &mut before[..kept], inst) {
                    continue;
                }
            } else if !is_source && let Some(pair) = self.find(function, latest, &inst) {
                self.replaced.push(pair);
                continue;
            }
            insts[kept] = inst;
            kept += 1;
        }
        insts.truncate(kept);
        latest
    }

    /// The instruction's result and that of a source, if they are equal.
    #[inline]
    fn find(&self, function: &Function, latest: u32, inst: &Inst) -> Option<(Value, Value)> {
        let first = self.sources.get(latest as usize)?;
        let input = Input::Value(function.operands(inst).iter().find(|it| it.is_use())?.value);
        let sources =
            std::iter::successors(Some(first), |it| self.sources.get(it.earlier as usize));
        sources.take(WINDOW).filter(|source| source.key.2.contains(&input)).find_map(|source| {
            let (key, result) = key_of(function, inst)?;
            is_same(key, source.key).then_some((result, source.result))
        })
    }

    /// Puts the latest source in place of a plain twin that is just `before` it, if there is one.
    fn absorb(&mut self, function: &Function, before: &mut [Inst], source: Inst) -> bool {
        let code =
            (0..before.len()).rev().filter(|&index| !matches!(before[index].op, Op::Bind(_)));
        let found = code.take(WINDOW).find_map(|index| {
            let (inst, after) = (&before[index], &before[index + 1..]);
            let pair = self.find(function, self.sources.len() as u32 - 1, inst)?;
            let is_latest = pair.1 == self.sources[self.sources.len() - 1].result;
            let is_plain =
                || !self.sources.iter().rev().take(WINDOW + 1).any(|it| it.result == pair.0);
            (is_latest && is_plain() && can_sink(function, inst, after)).then_some((index, pair))
        });
        let Some((index, pair)) = found else { return false };
        self.replaced.push(pair);
        before[index] = source;
        sink(&mut before[index..]);
        true
    }
}

#[inline]
fn is_source(function: &Function, inst: &Inst, after: &[Inst]) -> bool {
    if !matches!(inst.op, Op::Form(_)) || !function.effects(inst).has(Effects::SETS_FLAGS) {
        return false;
    }
    match function.operands(inst).iter().filter(|operand| !operand.is_use()).count() {
        0 => false,
        1 => flags_read(function, after) != FlagSet::NONE,
        _ => true,
    }
}

fn key_of(function: &Function, inst: &Inst) -> Option<(Key, Value)> {
    let described = describe(function, inst).filter(|it| !it.inputs.contains(&Input::Other))?;
    let bits = described.arithmetic.bits;
    let key = match (described.arithmetic.calculation, described.inputs) {
        (Calculation::Other | Calculation::And, _) => return None,
        (Calculation::Subtract, [a, Input::Number(k)]) => {
            (Calculation::Add, bits, [a, Input::Number(k.wrapping_neg())])
        }
        (calculation, inputs) => (calculation, bits, inputs),
    };
    Some((key, described.result?))
}

fn is_same(a: Key, (calculation, bits, [first, second]): Key) -> bool {
    a == (calculation, bits, [first, second])
        || (calculation != Calculation::Subtract && a == (calculation, bits, [second, first]))
}

fn rename(function: &mut Function, replaced: &[(Value, Value)]) {
    let mut names: Vec<_> = (0..function.values.len() as u32).map(Value).collect();
    replaced.iter().for_each(|&(old, new)| names[old.index()] = new);
    for position in 0..function.order.len() {
        let block = function.order[position];
        for index in 0..function.block(block).insts.len() {
            let inst = function.block(block).insts[index];
            function
                .operands_mut(&inst)
                .iter_mut()
                .for_each(|it| it.value = names[it.value.index()]);
        }
    }
    for bound in &mut function.bound {
        if let Bound::Value(value) = bound {
            *value = names[value.index()];
        }
    }
}
