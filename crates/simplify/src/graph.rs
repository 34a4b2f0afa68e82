//! The form in which passes edit a function: instructions in linked lists, and edges that own their
//! arguments.
//!
//! - Constants and instructions share one table. Equal constants are one value.
//! - There are use counts but no use lists. A replaced value forwards to its replacement, and every
//!   accessor follows that.
//! - An instruction is changed in place only if it keeps its value, so bindings never go stale.
//! - What loses its last use stays until [`Graph::sweep`].
//! - Edges between the same two blocks have the same arguments.
//! - Nothing comes between a call, its results and an `invoked`, or before a `landing_pad`.

mod blocks;
mod constants;
mod debug;
mod transfer;

use std::cell::Cell;
use std::ops::Range;

use bisel_ir::{Block, Function, Inst, Op, Type, Value};
pub use blocks::{Args, BlockNode, Edge, EdgeId};
pub use constants::mix;

/// The block of a constant, or of an instruction that has been removed.
pub const NOWHERE: Block = Block(u32::MAX);

/// What moves 16 bytes at once, where a target can.
pub const VECTOR: Type = Type::vector(Type::I64, 2).unwrap();

#[derive(Clone, Copy)]
struct Node {
    inst: Inst,
    previous: Value,
    next: Value,
    block: Block,
    uses: u32,
}

#[derive(Default)]
pub struct Graph {
    /// Has the signatures, slots and other pools. Its body is out of date.
    pub function: Function,
    nodes: Vec<Node>,
    forward: Vec<Cell<Value>>,
    /// Each list follows its length.
    lists: Vec<Value>,
    blocks: Vec<BlockNode>,
    edges: Vec<Edge>,
    constants: constants::Table,
    debug: debug::Tables,
    unused: Vec<Value>,
    transfer: transfer::Buffers,
    /// Counts the edits, and those of them that change edges.
    pub edits: u64,
    pub shape: u64,
    /// Whether it calls `setjmp` or the like, so that control can arrive along no edge.
    pub returns_twice: bool,
}

/// Which word says where the instruction's list starts.
#[inline]
fn list_word(op: Op) -> Option<usize> {
    match op {
        Op::Call | Op::Switch => Some(1),
        Op::Return | Op::Native | Op::NativeEffect => Some(0),
        _ => None,
    }
}

/// Whether the instruction may be dropped if nothing uses it.
#[inline]
pub fn is_removable(inst: &Inst) -> bool {
    inst.op > Op::Result && !inst.has_effect()
}

impl Graph {
    /// One more than the highest index of a value.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// Those that have been removed count too. Debug information makes no difference.
    pub fn instruction_count(&self) -> usize {
        self.nodes.len() - self.constants.count
    }

    pub fn any_instruction(&self, test: impl Fn(&Inst) -> bool) -> bool {
        self.nodes.iter().any(|node| test(&node.inst) && node.block != NOWHERE)
    }

    #[inline(always)]
    pub fn resolve(&self, value: Value) -> Value {
        if self.forward[value.index()].get() == value { value } else { self.follow(value) }
    }

    fn follow(&self, mut value: Value) -> Value {
        loop {
            let next = self.forward[value.index()].get();
            let beyond = self.forward[next.index()].get();
            if beyond == next {
                return next;
            }
            // Halving the path keeps long chains of copies linear.
            self.forward[value.index()].set(beyond);
            value = beyond;
        }
    }

    #[inline]
    pub fn inst(&self, value: Value) -> Inst {
        let mut inst = self.nodes[value.index()].inst;
        let arity = inst.op.arity();
        for word in inst.words.iter_mut().take(arity) {
            *word = self.resolve(Value(*word)).0;
        }
        inst
    }

    /// The instruction, if it has this operation.
    #[inline]
    pub fn matching(&self, value: Value, op: Op) -> Option<Inst> {
        (self.op(value) == op).then(|| self.inst(value))
    }

    /// For the type and the immediates: the operands may have been replaced.
    #[inline]
    pub fn raw(&self, value: Value) -> &Inst {
        &self.nodes[value.index()].inst
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.raw(value).op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.raw(value).result_type()
    }

    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.resolve(self.raw(value).arg(index))
    }

    /// That of a load or a store.
    #[inline]
    pub fn address(&self, access: Value) -> Value {
        self.arg(access, usize::from(self.op(access) == Op::Store))
    }

    /// Whether a pure instruction depends on the state of the floating-point unit, or may change it.
    #[inline]
    pub fn is_tied_to_its_place(&self, inst: &Inst) -> bool {
        self.function.has_strict_floats
            && (inst.op == Op::Native
                || inst.ty().element().is_float()
                || inst.source_type().element().is_float())
    }

    #[inline]
    pub fn uses(&self, value: Value) -> u32 {
        self.nodes[value.index()].uses
    }

    #[inline]
    pub fn block_of(&self, value: Value) -> Block {
        self.nodes[value.index()].block
    }

    /// [`Value::NONE`] after a terminator.
    #[inline]
    pub fn next(&self, value: Value) -> Value {
        self.nodes[value.index()].next
    }

    /// [`Value::NONE`] before the first instruction that is no parameter.
    #[inline]
    pub fn previous(&self, value: Value) -> Value {
        self.nodes[value.index()].previous
    }

    #[inline]
    fn list_range(&self, inst: &Inst) -> Range<usize> {
        list_word(inst.op).map_or(0..0, |word| {
            let start = inst.words[word] as usize;
            start..start + self.lists[start - 1].0 as usize
        })
    }

    /// The arguments of a call or a native, the values of a return or the cases of a switch.
    #[inline]
    pub fn list(&self, inst: &Inst) -> impl ExactSizeIterator<Item = Value> + use<'_> {
        self.lists[self.list_range(inst)].iter().map(|&value| self.resolve(value))
    }

    /// Gives the word that names the list.
    pub fn add_list(&mut self, values: &[Value]) -> u32 {
        self.lists.push(Value(values.len() as u32));
        self.lists.extend_from_slice(values);
        (self.lists.len() - values.len()) as u32
    }

    /// Those in the record and in its list, but not those on edges.
    #[inline]
    pub fn for_operands(&self, value: Value, mut visit: impl FnMut(Value)) {
        let inst = self.raw(value);
        inst.args().for_each(|arg| visit(self.resolve(arg)));
        self.list(inst).for_each(visit);
    }

    #[inline]
    fn add_node(&mut self, inst: Inst, block: Block, value: Value) -> Value {
        self.nodes.push(Node { inst, previous: Value::NONE, next: Value::NONE, block, uses: 0 });
        self.forward.push(Cell::new(value));
        value
    }

    #[inline]
    fn acquire(&mut self, value: Value) {
        let value = self.resolve(value);
        self.nodes[value.index()].uses += 1;
    }

    #[inline]
    fn release(&mut self, value: Value) {
        let value = self.resolve(value);
        let node = &mut self.nodes[value.index()];
        node.uses -= 1;
        if node.uses == 0 && !value.is_constant() {
            self.unused.push(value);
        }
    }

    fn acquire_operands(&mut self, inst: &Inst) {
        inst.args().for_each(|arg| self.acquire(arg));
        self.list_range(inst).for_each(|index| self.acquire(self.lists[index]));
    }

    fn release_operands(&mut self, inst: &Inst) {
        inst.args().for_each(|arg| self.release(arg));
        self.list_range(inst).for_each(|index| self.release(self.lists[index]));
    }

    fn link(&mut self, value: Value, before: Value) {
        let Node { previous, block, .. } = self.nodes[before.index()];
        let node = &mut self.nodes[value.index()];
        (node.previous, node.next, node.block) = (previous, before, block);
        self.nodes[before.index()].previous = value;
        match previous {
            Value::NONE => self.blocks[block.index()].first = value,
            _ => self.nodes[previous.index()].next = value,
        }
        self.edits += 1;
    }

    /// It must have a successor. It keeps its own links, so that a walk can go on from it.
    fn unlink(&mut self, value: Value) {
        let Node { previous, next, block, .. } = self.nodes[value.index()];
        self.nodes[next.index()].previous = previous;
        match previous {
            Value::NONE => self.blocks[block.index()].first = next,
            _ => self.nodes[previous.index()].next = next,
        }
        self.nodes[value.index()].block = NOWHERE;
        self.debug.hand_on(value, next);
        self.edits += 1;
    }

    /// The new instruction has the location of the one that it goes before. If nothing has used it
    /// by the next sweep, it goes again.
    pub fn insert(&mut self, before: Value, inst: Inst) -> Value {
        let value = self.add_node(inst, NOWHERE, Value(self.nodes.len() as u32));
        self.acquire_operands(&inst);
        self.link(value, before);
        self.debug.copy_location(before, value);
        self.unused.push(value);
        value
    }

    pub fn binary(&mut self, before: Value, op: Op, a: Value, b: Value) -> Value {
        self.insert(before, Inst::new(op, self.ty(a), [a.0, b.0, 0]))
    }

    /// A binary operation with a number.
    pub fn with(&mut self, before: Value, op: Op, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.binary(before, op, a, b)
    }

    /// `address + offset`, as one addition at most.
    pub fn displace(&mut self, before: Value, address: Value, offset: i64) -> Value {
        let def = *self.raw(address);
        match self.with_number(address, Op::Add) {
            _ if offset == 0 => address,
            Some((base, first)) if first.wrapping_add(offset) == 0 => base,
            Some((base, first)) => self.with(before, Op::Add, base, first.wrapping_add(offset)),
            None => match self.moved_address(&def, offset) {
                Some(constant) => constant,
                None => self.with(before, Op::Add, address, offset),
            },
        }
    }

    /// Gives the value itself if it has the type already.
    pub fn convert(&mut self, before: Value, op: Op, to: Type, value: Value) -> Value {
        let from = self.ty(value);
        if from == to { value } else { self.insert(before, conversion(op, to, from, value)) }
    }

    pub fn move_before(&mut self, value: Value, before: Value) {
        if self.next(value) != before {
            self.unlink(value);
            self.link(value, before);
        }
    }

    /// Changes how a value is computed, or what an instruction without one does.
    pub fn rewrite(&mut self, value: Value, inst: Inst) {
        let old = std::mem::replace(&mut self.nodes[value.index()].inst, inst);
        self.acquire_operands(&inst);
        self.release_operands(&old);
        self.edits += 1;
    }

    pub fn set_arg(&mut self, user: Value, index: usize, value: Value) {
        let old = std::mem::replace(&mut self.nodes[user.index()].inst.words[index], value.0);
        self.acquire(value);
        self.release(Value(old));
        self.edits += 1;
    }

    /// Gives all uses of `old` to `new`. An instruction goes at once; a parameter stays, unused.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        debug_assert!(old != new && self.ty(old) == self.ty(new));
        let uses = std::mem::take(&mut self.nodes[old.index()].uses);
        self.nodes[new.index()].uses += uses;
        self.forward[old.index()].set(new);
        self.edits += 1;
        if self.op(old) != Op::Param {
            self.remove(old);
        }
    }

    /// Drops an instruction that is no terminator.
    pub fn remove(&mut self, value: Value) {
        self.unlink(value);
        self.release_operands(&self.nodes[value.index()].inst.clone());
    }

    /// Drops the instructions that have lost their last use, and in turn their operands.
    #[inline]
    pub fn sweep(&mut self) {
        while let Some(value) = self.unused.pop() {
            let node = &self.nodes[value.index()];
            if node.uses == 0 && node.block != NOWHERE && is_removable(&node.inst) {
                self.remove(value);
            }
        }
    }
}

pub fn conversion(op: Op, to: Type, from: Type, value: Value) -> Inst {
    Inst::new(op, to, [value.0, from.raw(), 0])
}

/// Empties a table and fills it again.
pub fn reset<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
