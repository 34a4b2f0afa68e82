//! Turns what the builder collected into a finished function, in time linear in its size.
//!
//! It gives edges their arguments, replaces placeholders, orders the reachable blocks and counts
//! uses. The order is the one in which blocks were filled, except that a block waits until one of
//! its predecessors has been placed.

use std::hint::select_unpredictable;

use crate::function::NOWHERE;
use crate::{Block, Builder, Function, Inst, Op, Value};

const SPARE_COUNTS: usize = 16;

/// A flaw in the structure of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    #[error("a block is never defined")]
    EmptyBlock(Block),
    #[error("a block has no terminator")]
    NoTerminator(Block),
    #[error("the entry block cannot be a branch target")]
    EdgeToEntry { from: Block },
    #[error("a phi has no value for one of its block's predecessors")]
    MissingIncoming { from: Block, param: Value },
    #[error("a phi has a value for a block that is not a predecessor")]
    StrayIncoming { from: Block, param: Value },
    #[error("a phi has two different values for one predecessor")]
    ConflictingIncoming { from: Block, param: Value },
    #[error("a value is used where its definition does not dominate the use")]
    NotDominated { far_use: usize },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Incoming {
    pub from: Block,
    pub to: Block,
    pub index: u32,
    pub value: Value,
}

/// A use of something that is not defined earlier in the same block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FarUse {
    pub value: Value,
    pub user: Value,
    pub block: Block,
}

/// What only matters until the function is finished and verified.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pending {
    pub incoming: Vec<Incoming>,
    pub has_placeholders: bool,
    /// Constants count only if one of them may be a placeholder.
    pub far_uses: Vec<FarUse>,
    /// Per block: the last predecessor seen, and where its arguments start.
    latest_edge: Vec<(Block, u32)>,
    ready: Vec<Block>,
}

impl Pending {
    pub fn clear(&mut self) {
        self.incoming.clear();
        self.far_uses.clear();
        self.has_placeholders = false;
    }
}

impl Function {
    pub(crate) fn finish(&mut self) -> Result<(), BuildError> {
        let has_params = self.check_blocks()?;
        if self.pending.has_placeholders {
            self.replace_placeholders();
        }
        if has_params || !self.pending.incoming.is_empty() {
            self.fill_edge_args()?;
        }
        self.order_blocks();
        self.count_uses::<true>();
        Ok(())
    }

    /// Gives whether any block but the entry has parameters.
    pub(crate) fn check_blocks(&self) -> Result<bool, BuildError> {
        let mut has_params = false;
        for (index, data) in self.blocks.iter().enumerate() {
            let block = Block(index as u32);
            if data.start == NOWHERE {
                return Err(BuildError::EmptyBlock(block));
            } else if data.end == NOWHERE {
                return Err(BuildError::NoTerminator(block));
            } else if self.edges(block).iter().any(|edge| edge.target == Builder::ENTRY) {
                return Err(BuildError::EdgeToEntry { from: block });
            }
            has_params |= index > 0 && data.params > 0;
        }
        Ok(has_params)
    }

    /// Placeholders that are never resolved, or only to each other, stay for the verifier to find.
    fn replace_placeholders(&mut self) {
        let next = |constants: &[Inst], value: Value| {
            let def = value.is_constant().then(|| constants[value.index()])?;
            (def.op == Op::Placeholder && def.arg(0) != Value::NONE).then(|| def.arg(0))
        };
        let mut chain = Vec::new();
        for index in 0..self.constants.len() {
            let mut end = Value::constant(index);
            // Cutting each link as it is followed ends cycles and keeps long chains linear.
            while let Some(following) = next(&self.constants, end) {
                self.constants[end.index()].words[0] = Value::NONE.0;
                chain.push(end);
                end = following;
            }
            for link in chain.drain(..).filter(|&link| link != end) {
                self.constants[link.index()].words[0] = end.0;
            }
        }
        let constants = std::mem::take(&mut self.constants);
        self.map_operands(|value| next(&constants, value).unwrap_or(value));
        self.constants = constants;
    }

    /// The edges must have no arguments yet.
    #[inline]
    pub(crate) fn map_operands(&mut self, resolved: impl Fn(Value) -> Value) {
        for inst in &mut self.insts {
            // A loop over the operands would end unpredictably.
            let arity = inst.op.arity();
            for (index, word) in inst.words[..2].iter_mut().enumerate() {
                let operand = select_unpredictable(index < arity, *word, 0);
                *word = select_unpredictable(index < arity, resolved(Value(operand)).0, *word);
            }
            if arity > 2 {
                inst.words[2] = resolved(inst.arg(2)).0;
            }
        }
        let incoming = self.pending.incoming.iter_mut().map(|entry| &mut entry.value);
        for value in self.lists.iter_mut().chain(incoming) {
            *value = resolved(*value);
        }
    }

    pub(crate) fn fill_edge_args(&mut self) -> Result<(), BuildError> {
        let Function { pending, blocks, edges, lists, constants, bytes, .. } = self;
        pending.incoming.sort_unstable_by_key(|entry| entry.from);
        pending.latest_edge.clear();
        pending.latest_edge.resize(blocks.len(), (Block(NOWHERE), 0));
        let same = |a: Value, b: Value| {
            let contents = |def: Inst| match def.op {
                Op::Bytes => (None, &bytes[def.words[0] as usize..][..def.ty().bytes() as usize]),
                _ => (Some(def), &[][..]),
            };
            let constant =
                |value: Value| value.is_constant().then(|| contents(constants[value.index()]));
            a == b || (a.is_constant() && constant(a) == constant(b))
        };
        let param = |block: Block, index: u32| Value(blocks[block.index()].start + index);
        let mut incoming = pending.incoming.iter().peekable();
        for (from, data) in blocks.iter().enumerate() {
            let from = Block(from as u32);
            let outgoing = &mut edges[data.edges.start as usize..data.edges.end as usize];
            let first_arg = lists.len();
            // Edges between the same two blocks share their arguments.
            for edge in outgoing.iter_mut() {
                let latest = &mut pending.latest_edge[edge.target.index()];
                if latest.0 != from {
                    *latest = (from, lists.len() as u32);
                    let count = blocks[edge.target.index()].params as usize;
                    lists.resize(lists.len() + count, Value::NONE);
                }
                edge.args = latest.1;
            }
            while let Some(entry) = incoming.next_if(|entry| entry.from == from) {
                let param = param(entry.to, entry.index);
                let (source, start) = pending.latest_edge[entry.to.index()];
                if source != from || entry.index >= blocks[entry.to.index()].params {
                    return Err(BuildError::StrayIncoming { from, param });
                }
                let arg = &mut lists[(start + entry.index) as usize];
                if *arg != Value::NONE && !same(*arg, entry.value) {
                    return Err(BuildError::ConflictingIncoming { from, param });
                }
                *arg = entry.value;
            }
            if let Some(gap) = lists[first_arg..].iter().position(|&arg| arg == Value::NONE) {
                let gap = (first_arg + gap) as u32;
                let missing = outgoing.iter().find_map(|edge| {
                    let index = gap.checked_sub(edge.args)?;
                    (index < blocks[edge.target.index()].params).then(|| param(edge.target, index))
                });
                let param = missing.expect("every argument belongs to an edge");
                return Err(BuildError::MissingIncoming { from, param });
            }
        }
        Ok(())
    }

    pub(crate) fn order_blocks(&mut self) {
        let Function { pending, blocks, edges, filled, layout, .. } = self;
        for &next in filled.iter() {
            let frontier = blocks[next.index()].start;
            if next != Builder::ENTRY && blocks[next.index()].predecessors == 0 {
                continue;
            }
            pending.ready.push(next);
            while let Some(block) = pending.ready.pop() {
                let data = &mut blocks[block.index()];
                data.position = layout.len() as u32;
                layout.push(block);
                for edge in &edges[data.edges.start as usize..data.edges.end as usize] {
                    let target = &mut blocks[edge.target.index()];
                    target.predecessors += 1;
                    // Its turn came when nothing led to it yet.
                    if target.predecessors == 1 && target.start < frontier {
                        pending.ready.push(edge.target);
                    }
                }
            }
        }
    }

    /// The far uses are only of interest to the verifier.
    pub(crate) fn count_uses<const LISTS_FAR_USES: bool>(&mut self) {
        let mut counts = std::mem::take(&mut self.use_counts);
        let mut far_uses = std::mem::take(&mut self.pending.far_uses);
        let (total, has_placeholders) = (self.insts.len(), self.pending.has_placeholders);
        // Which words are instructions is unpredictable, so the others count too, in spare entries.
        // There are many, so that one increment does not wait for the one before.
        counts.resize(total + SPARE_COUNTS, 0);
        for &block in &self.layout {
            let data = self.block(block);
            let mut count = |value: Value, is_operand: bool, user: Value, spare: usize| {
                let is_inst = is_operand & ((value.0 as usize) < total);
                counts[select_unpredictable(
                    is_inst,
                    value.0 as usize,
                    total + spare % SPARE_COUNTS,
                )] += 1;
                let is_near = value.0.wrapping_sub(data.start) < user.0 - data.start;
                if LISTS_FAR_USES
                    & is_operand
                    & !is_near
                    & (has_placeholders | !value.is_constant())
                {
                    far_uses.push(FarUse { value, user, block });
                }
            };
            for (user, inst) in
                data.values().zip(&self.insts[data.start as usize..data.end as usize])
            {
                let arity = inst.op.arity();
                count(inst.arg(0), arity > 0, user, 2 * user.index());
                count(inst.arg(1), arity > 1, user, 2 * user.index() + 1);
                if (arity > 2)
                    | matches!(inst.op, Op::Native | Op::NativeEffect | Op::Call | Op::Return)
                {
                    count(inst.arg(2), arity > 2, user, 0);
                    self.list_of(inst).iter().for_each(|&arg| count(arg, true, user, 1));
                }
            }
            for &edge in self.edges(block) {
                self.edge_args(edge).iter().for_each(|&arg| count(arg, true, data.terminator(), 0));
            }
        }
        (self.use_counts, self.pending.far_uses) = (counts, far_uses);
    }
}
