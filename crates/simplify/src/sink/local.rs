//! Puts into each block what its instructions can absorb: the arithmetic of an address, the
//! comparison of a branch or a select, and the extension of a load.

use bisel_ir::{Block, Inst, Op, Type, Value};
use smallvec::SmallVec;

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Graph, NOWHERE, conversion, reset};
use crate::loops::{Loops, NO_LOOP};
use crate::numbers::is_word;

/// A base with this many uses probably lasts anyway.
const MANY_USES: u32 = 4;
/// A sum of two values with more uses is better kept in one register.
const MAX_SUM_USES: u32 = 4;

#[derive(Clone, Copy)]
struct Notes {
    /// The uses that could absorb it, and whether those are all.
    absorbing: u32,
    is_absorbed: bool,
}

#[derive(Default)]
pub struct Buffers {
    notes: Vec<Notes>,
}

struct Localizer<'a> {
    graph: &'a mut Graph,
    loops: &'a Loops,
    notes: &'a mut [Notes],
    env: &'a Environment<'a>,
    block: Block,
}

pub fn run(
    graph: &mut Graph,
    flow: &Flow,
    loops: &Loops,
    buffers: &mut Buffers,
    env: &Environment,
) {
    let blank = Notes { absorbing: 0, is_absorbed: false };
    reset(&mut buffers.notes, graph.value_count(), blank);
    let mut localizer = Localizer { graph, loops, notes: &mut buffers.notes, env, block: NOWHERE };
    flow.order.iter().rev().for_each(|&block| localizer.count(block));
    flow.order.iter().for_each(|&block| localizer.fill(block));
}

impl Localizer<'_> {
    /// The base and the offset, if an address can hold the value so.
    fn displaced(&self, value: Value) -> Option<(Value, i64)> {
        let fits = |&(_, offset): &(Value, i64)| self.env.addressing.has_offset(offset);
        self.graph
            .with_number(value, Op::Add)
            .filter(fits)
            .filter(|_| self.graph.ty(value) == self.graph.function.pointer)
    }

    fn count(&mut self, block: Block) {
        let (graph, mut value) = (&*self.graph, self.graph.terminator(block));
        while value != Value::NONE {
            let (inst, notes) = (graph.raw(value), &mut self.notes[value.index()]);
            notes.is_absorbed = notes.absorbing == graph.uses(value);
            let (is_absorbed, notes) = (notes.is_absorbed, &mut *self.notes);
            let mut absorb = |operand: Value| notes[operand.index()].absorbing += 1;
            // Adding a number on the way to a call costs no more than a copy does.
            let is_displaced = |&operand: &Value| graph.with_number(operand, Op::Add).is_some();
            match inst.op {
                Op::Load => absorb(graph.arg(value, 0)),
                Op::Store => absorb(graph.arg(value, 1)),
                Op::Call => graph.list(inst).filter(is_displaced).for_each(absorb),
                Op::Add if is_absorbed && graph.number(graph.arg(value, 1)).is_some() => {
                    absorb(graph.arg(value, 0))
                }
                Op::Add if is_absorbed => {
                    graph.inst(value).args().filter(|&it| graph.op(it) == Op::Shl).for_each(absorb)
                }
                Op::ICmp
                    if graph.op(graph.arg(value, 0)) == Op::And
                        && graph.number(graph.arg(value, 1)) == Some(0) =>
                {
                    absorb(graph.arg(value, 0))
                }
                _ => {}
            }
            value = graph.previous(value);
        }
    }

    fn fill(&mut self, block: Block) {
        self.block = block;
        let mut next = self.graph.first(block);
        while next != Value::NONE {
            let value = next;
            next = self.graph.next(value);
            match self.graph.op(value) {
                Op::Load | Op::Prefetch => self.address(value, 0),
                Op::Store => self.address(value, 1),
                Op::Branch | Op::Select => self.condition(value),
                Op::ZExt | Op::SExt => self.extension(value),
                Op::Call => self.arguments(value),
                _ => {}
            }
        }
    }

    fn is_here(&self, value: Value) -> bool {
        self.graph.block_of(value) == self.block
    }

    fn is_absorbed(&self, value: Value) -> bool {
        self.notes.get(value.index()).is_some_and(|notes| notes.is_absorbed)
    }

    fn is_in_this_loop(&self, value: Value) -> bool {
        self.loops.of(self.graph.block_of(value)) == self.loops.of(self.block)
    }

    /// Makes an operand one of this block, by copying it if need be.
    fn pull(&mut self, user: Value, index: usize) -> Value {
        let operand = self.graph.arg(user, index);
        if self.is_here(operand) {
            return operand;
        }
        let copy = self.graph.insert(user, self.graph.inst(operand));
        self.graph.set_arg(user, index, copy);
        copy
    }

    /// Whether adding the number again here is better than keeping the sum.
    fn is_worth_displacing(&self, sum: Value, base: Value) -> bool {
        let is_counter =
            self.graph.op(base) == Op::Param && self.loops.of(self.graph.block_of(base)) != NO_LOOP;
        self.is_here(sum)
            || self.is_absorbed(sum)
            || (self.graph.uses(base) >= MANY_USES && !is_counter)
    }

    fn address(&mut self, access: Value, index: usize) {
        let (addressing, ty) = (self.env.addressing, self.graph.raw(access).ty());
        let (mut user, mut index, address) = (access, index, self.graph.arg(access, index));
        if let Some((base, offset)) = self.displaced(address) {
            if !self.is_worth_displacing(address, base) {
                return;
            }
            (user, index) = (self.pull(access, index), 0);
            if let Some((root, first)) = self.displaced(base)
                && addressing.has_offset(first + offset)
                && self.is_absorbed(base)
            {
                let pointer = self.graph.function.pointer;
                let both = self.graph.int(pointer, first + offset);
                let promise = self.graph.raw(user).immediate() & self.graph.raw(base).immediate();
                self.graph.rewrite(user, Inst::new(Op::Add, pointer, [root.0, both.0, promise]));
            }
            if !addressing.index_with_offset {
                return;
            }
        }
        let sum = self.graph.arg(user, index);
        let Some(parts) = self.graph.matching(sum, Op::Add).filter(|_| addressing.shifts != 0)
        else {
            return;
        };
        let is_worth = self.is_absorbed(sum)
            && self.is_in_this_loop(sum)
            && self.notes[sum.index()].absorbing <= MAX_SUM_USES
            && !parts.arg(1).is_constant();
        if !self.is_here(sum) && !is_worth {
            return;
        }
        let sum = self.pull(user, index);
        let is_index = |&index: &usize| {
            let part = self.graph.arg(sum, index);
            self.graph.with_number(part, Op::Shl).is_some_and(|it| addressing.scales(it.1, ty))
                && (self.is_here(part) || (self.is_absorbed(part) && self.is_in_this_loop(part)))
        };
        if let Some(index) = [1, 0].into_iter().find(is_index) {
            self.pull(sum, index);
        }
    }

    fn arguments(&mut self, call: Value) {
        let mut inst = self.graph.inst(call);
        let is_far = |this: &Self, arg: Value| {
            !this.is_here(arg)
                && this.displaced(arg).is_some_and(|it| this.is_worth_displacing(arg, it.0))
        };
        if self.graph.list(&inst).any(|arg| is_far(self, arg)) {
            let mut args: SmallVec<[Value; 8]> = self.graph.list(&inst).collect();
            for arg in &mut args {
                if is_far(self, *arg) {
                    *arg = self.graph.insert(call, self.graph.inst(*arg));
                }
            }
            inst.words[1] = self.graph.add_list(&args);
            self.graph.rewrite(call, inst);
        }
    }

    /// Each branch and select gets a comparison of its own, right before it.
    fn condition(&mut self, user: Value) {
        let mut test = self.graph.arg(user, 0);
        let inst = self.graph.inst(test);
        if !matches!(inst.op, Op::ICmp | Op::FCmp)
            || inst.ty().is_vector()
            || self.graph.is_tied_to_its_place(&inst)
            || (!self.is_in_this_loop(test) && !inst.arg(1).is_constant())
            || (!self.is_here(test) && self.graph.returns_twice)
        {
            return;
        }
        let is_shared = self.graph.uses(test) > 1;
        if is_shared {
            test = self.graph.insert(user, inst);
            self.graph.set_arg(user, 0, test);
        } else {
            self.graph.move_before(test, user);
        }
        let masked = inst.arg(0);
        if inst.op == Op::ICmp
            && self.is_absorbed(masked)
            && self.graph.with_number(masked, Op::And).is_some()
            && (is_shared || !self.is_here(masked))
        {
            let copy = self.graph.insert(test, self.graph.inst(masked));
            self.graph.set_arg(test, 0, copy);
        }
    }

    /// A load extends its value once, for all users.
    fn extension(&mut self, value: Value) {
        let op = self.graph.op(value);
        let (narrow, ty) = (self.graph.arg(value, 0), self.graph.ty(value));
        let (def, from) = (self.graph.inst(narrow), self.graph.ty(narrow));
        if !matches!(from, Type::I8 | Type::I16 | Type::I32) || !is_word(ty) {
            return;
        }
        let wide = match def.op {
            Op::Load if def.has_effect() => return,
            Op::Load if self.graph.uses(narrow) == 1 => {
                if !self.is_here(narrow) {
                    self.graph.move_before(value, self.graph.next(narrow));
                }
                return;
            }
            Op::Load => {
                let load = self.graph.insert(narrow, def);
                let whole = if ty == Type::I64 { ty } else { self.graph.function.pointer };
                let wide = self.graph.convert(narrow, op, whole, load);
                self.graph.rewrite(narrow, conversion(Op::Trunc, from, whole, wide));
                wide
            }
            Op::Trunc
                if self
                    .graph
                    .matching(def.arg(0), op)
                    .is_some_and(|it| it.source_type() == from) =>
            {
                def.arg(0)
            }
            _ => return,
        };
        if self.graph.ty(wide).bits() >= ty.bits() {
            let extended = self.graph.convert(value, Op::Trunc, ty, wide);
            self.graph.replace(value, extended);
        }
    }
}
