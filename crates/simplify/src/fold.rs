//! One walk down the dominator tree that simplifies each instruction and numbers values.
//!
//! A rule gives a value that equals the instruction. What it makes on the way goes before the
//! instruction, and is simplified and numbered in turn, to a bounded depth. After legalizing, a rule
//! that would need an illegal instruction has no effect.

mod arithmetic;
mod bits;
mod bulk;
mod bytes;
mod compare;
mod convert;
mod divide;
mod evaluate;
mod memory;
mod narrow;
mod table;

use bisel_ir::{Block, Domain, Inst, IntPredicate, Op, Shape, Type, Value};
pub use evaluate::integer as evaluate;

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Graph, NOWHERE, conversion, is_removable, mix, reset};
use crate::numbers::{CERTAIN, is_word};

const MAX_DEPTH: u32 = 6;

/// What is known about one value.
#[derive(Clone, Copy)]
struct Facts {
    /// For an integer of up to 64 bits: those that may be set.
    possible: u64,
    /// A stretch ends at each call and each join.
    stretch: u32,
    /// For an access of memory, the one before it in its stretch.
    earlier: Value,
}

const UNKNOWN: Facts = Facts { possible: u64::MAX, stretch: 0, earlier: Value::NONE };

#[derive(Default)]
pub struct Buffers {
    numbered: table::Table,
    facts: Vec<Facts>,
    /// By block: the stretch and the latest access at its end.
    ends: Vec<(u32, Value)>,
}

struct Folder<'a> {
    graph: &'a mut Graph,
    flow: &'a Flow,
    env: &'a Environment<'a>,
    buffers: &'a mut Buffers,
    /// Whether to use the rules that trade a plain form for a fast one.
    lowers: bool,
    block: Block,
    at: Value,
    stretch: u32,
    stretches: u32,
    latest_access: Value,
    depth: u32,
    has_failed: bool,
    has_decided: bool,
}

/// Gives whether a branch has been decided.
pub fn run(
    graph: &mut Graph,
    flow: &mut Flow,
    buffers: &mut Buffers,
    env: &Environment,
    lowers: bool,
) -> bool {
    flow.find_dominators(graph);
    graph.sweep();
    buffers.numbered.clear(graph.instruction_count());
    reset(&mut buffers.facts, graph.value_count(), UNKNOWN);
    buffers.ends.resize(graph.block_count(), (0, Value::NONE));
    let mut folder = Folder {
        graph,
        flow,
        env,
        buffers,
        lowers,
        block: NOWHERE,
        at: Value::NONE,
        stretch: 0,
        stretches: 0,
        latest_access: Value::NONE,
        depth: 0,
        has_failed: false,
        has_decided: false,
    };
    flow.order.iter().for_each(|&block| folder.visit_block(block));
    folder.has_decided
}

impl Folder<'_> {
    fn visit_block(&mut self, block: Block) {
        self.block = block;
        match self.flow.incoming(block) {
            [_] => {
                (self.stretch, self.latest_access) =
                    self.buffers.ends[self.flow.parent(block).index()]
            }
            _ => self.start_stretch(),
        }
        self.learn_params();
        self.at = self.graph.first(block);
        while self.at != self.graph.terminator(block) {
            self.visit(self.at);
            // A rule may have removed the instruction and those after it, which keep their links.
            self.at = self.graph.next(self.at);
            while self.graph.block_of(self.at) == NOWHERE {
                self.at = self.graph.next(self.at);
            }
            self.graph.sweep();
        }
        self.visit_terminator();
        self.graph.sweep();
        self.buffers.ends[block.index()] = (self.stretch, self.latest_access);
    }

    fn start_stretch(&mut self) {
        self.stretches += 1;
        (self.stretch, self.latest_access) = (self.stretches, Value::NONE);
    }

    #[inline]
    fn facts(&mut self, value: Value) -> &mut Facts {
        if value.index() >= self.buffers.facts.len() {
            self.buffers.facts.resize(self.graph.value_count() + 16, UNKNOWN);
        }
        &mut self.buffers.facts[value.index()]
    }

    #[inline]
    fn visit(&mut self, value: Value) {
        let inst = self.graph.inst(value);
        match inst.op {
            Op::Result => {}
            Op::Load if !inst.has_effect() => self.load(value, inst),
            Op::Store if !inst.mem_flags().is_volatile() => self.store(value, inst),
            _ if !is_removable(&inst) => self.effect(value, inst),
            _ => match self.attempt(|this| this.simplify(inst)).or_else(|| self.find(&inst)) {
                Some(other) => self.graph.replace(value, other),
                None => self.enter(value, &inst),
            },
        }
    }

    fn visit_terminator(&mut self) {
        let (mut inst, edges) = (self.graph.inst(self.at), self.graph.edges(self.block));
        let is_dead_end = |graph: &Graph, edge| {
            let target = graph.block(graph.edge(edge).target);
            graph.op(target.first) == Op::Unreachable
        };
        let taken = match inst.op {
            Op::Branch => match self.graph.number(inst.arg(0)) {
                Some(number) => edges.start + u32::from(number == 0),
                None if is_dead_end(self.graph, edges.start) => edges.start + 1,
                None if is_dead_end(self.graph, edges.start + 1) => edges.start,
                None => {
                    if let Some((test, -1)) = self.graph.with_number(inst.arg(0), Op::Xor) {
                        inst.words = [test.0, (CERTAIN - inst.probability()) % CERTAIN, 0];
                        self.graph.rewrite(self.at, inst);
                        self.graph.swap_edges(edges.start, edges.start + 1);
                    }
                    return;
                }
            },
            Op::Switch if let Some(number) = self.graph.number(inst.arg(0)) => {
                let index =
                    self.graph.list(&inst).position(|it| self.graph.number(it) == Some(number));
                edges.start + index.map_or(0, |index| index as u32 + 1)
            }
            _ => return,
        };
        self.graph.jump(self.block, self.graph.route(taken));
        self.has_decided = true;
    }

    /// Runs a rule, and discards its result if it needs something illegal.
    #[inline]
    fn attempt(&mut self, rule: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Value> {
        let outer = std::mem::replace(&mut self.has_failed, false);
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        let has_failed = std::mem::replace(&mut self.has_failed, outer);
        result.filter(|_| !has_failed)
    }

    fn simplify(&mut self, inst: Inst) -> Option<Value> {
        let (ty, [a, b, _]) = (inst.ty(), inst.words.map(Value));
        match inst.op.shape() {
            Shape::Select => return self.select(ty, a, b, inst.arg(2)),
            Shape::Convert => return self.convert(inst.op, ty, a),
            _ if inst.op == Op::Freeze => return self.freeze(a),
            _ if inst.op.domain() == Domain::Float => return self.float(inst),
            _ if inst.op.domain() != Domain::Int || !is_word(ty) || inst.op.arity() == 0 => {
                return None;
            }
            _ => {}
        }
        if inst.args().any(Value::is_constant)
            && let Some(value) = self.with_constants(inst)
        {
            return Some(value);
        }
        match inst.op {
            Op::ICmp => self.compare(IntPredicate::ALL[inst.immediate() as usize], a, b),
            Op::Add if inst.immediate() == Inst::NO_WRAP => self.add_without_wrapping(a, b),
            Op::Add => self.add(a, b),
            Op::Sub => self.subtract(a, b),
            Op::Mul => self.multiply(a, self.graph.number(b)?),
            Op::And => self.and(a, b),
            Op::Or => self.or(a, b),
            Op::Xor => self.xor(a, b),
            Op::Shl | Op::LShr | Op::AShr => self.shift(inst.op, a, b),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(inst.op, a, b),
            _ => self.rare(inst),
        }
    }

    /// Evaluates the instruction, or else puts its constant on the right.
    fn with_constants(&mut self, mut inst: Inst) -> Option<Value> {
        let (ty, mut numbers, mut are_all_known) = (inst.ty(), [0; 3], true);
        for (index, arg) in inst.args().enumerate() {
            if self.graph.op(arg) == Op::Undef {
                inst.words[index] = self.graph.int(ty, 0).0;
                return Some(self.make(inst));
            }
            match self.graph.number(arg) {
                Some(number) => numbers[index] = number,
                None => are_all_known = false,
            }
        }
        if are_all_known {
            return evaluate::integer(&inst, numbers)
                .map(|it| self.graph.int(inst.result_type(), it));
        }
        let rank = |value: Value| {
            u8::from(value.is_constant()) + u8::from(self.graph.number(value).is_some())
        };
        if (inst.op.commutes() || inst.op == Op::ICmp) && rank(inst.arg(0)) > rank(inst.arg(1)) {
            inst.words.swap(0, 1);
            if inst.op == Op::ICmp {
                inst.words[2] = IntPredicate::ALL[inst.words[2] as usize].swapped() as u32;
            }
            return Some(self.make(inst));
        }
        None
    }

    /// No rule gives `undef` for anything else, and a register holds the same bits for all who read it.
    fn freeze(&mut self, value: Value) -> Option<Value> {
        match self.graph.op(value) {
            Op::Undef => Some(self.graph.bytes(self.graph.ty(value), &[])),
            // The legalizer may yet find that a lane or a limb is `undef`.
            _ if !self.env.is_legalized && !crate::numbers::is_word(self.graph.ty(value)) => None,
            Op::ExtractLane | Op::Bitcast | Op::Trunc if !self.env.is_legalized => None,
            _ => (self.lowers || value.is_constant()).then_some(value),
        }
    }

    /// What stands for the instruction in the table, if it may be shared.
    #[inline]
    fn key(&self, inst: &Inst) -> Option<Inst> {
        let mut key = *inst;
        if inst.op.commutes() && key.words[0] > key.words[1] {
            key.words.swap(0, 1);
        } else if inst.op == Op::Native {
            key.words[0] =
                self.graph.list(inst).fold(0, |hash, arg| mix(hash, arg.0.into())) as u32;
        }
        (!self.graph.is_tied_to_its_place(inst)).then_some(key)
    }

    /// An equal instruction that is worth using here.
    #[inline]
    fn find(&self, inst: &Inst) -> Option<Value> {
        self.buffers.numbered.get(&self.key(inst)?).filter(|&other| {
            self.graph.list(inst).eq(self.graph.list(self.graph.raw(other)))
                && self.graph.block_of(other) != NOWHERE
                && self.flow.dominates(self.graph.block_of(other), self.block)
                && (self.buffers.facts[other.index()].stretch == self.stretch
                    || !self.is_cheap(inst))
        })
    }

    /// Whether computing it again is better than keeping it across a call or a join.
    fn is_cheap(&self, inst: &Inst) -> bool {
        use Op::*;
        matches!(inst.op, Add | Sub | And | Or | Xor | Shl | LShr | AShr | ICmp | FCmp)
            || matches!(inst.op, Trunc | ZExt | SExt | Bitcast)
            || (inst.op == TlsAddress && (self.env.module.pie || !self.env.module.pic))
    }

    fn enter(&mut self, value: Value, inst: &Inst) {
        let facts = Facts { possible: self.infer(inst), stretch: self.stretch, ..UNKNOWN };
        *self.facts(value) = facts;
        if let Some(key) = self.key(inst) {
            self.buffers.numbered.set(key, value);
        }
    }

    /// A value that equals this pure instruction.
    fn make(&mut self, inst: Inst) -> Value {
        if self.depth < MAX_DEPTH
            && let Some(value) = self.attempt(|this| this.simplify(inst))
        {
            return value;
        } else if !self.allows(&inst) {
            self.has_failed = true;
            return self.graph.undef(inst.result_type());
        }
        self.find(&inst).unwrap_or_else(|| {
            let value = self.graph.insert(self.at, inst);
            self.enter(value, &inst);
            value
        })
    }

    fn allows(&self, inst: &Inst) -> bool {
        !self.env.is_legalized || (self.env.is_legal)(inst)
    }

    fn unary(&mut self, op: Op, a: Value) -> Value {
        self.make(Inst::new(op, self.graph.ty(a), [a.0, 0, 0]))
    }

    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(Inst::new(op, self.graph.ty(a), [a.0, b.0, 0]))
    }

    fn with(&mut self, op: Op, a: Value, number: i64) -> Value {
        let b = self.like(a, number);
        self.binary(op, a, b)
    }

    /// A number of the value's type.
    fn like(&mut self, value: Value, number: i64) -> Value {
        self.graph.int(self.graph.ty(value), number)
    }

    fn negate(&mut self, a: Value) -> Value {
        let zero = self.like(a, 0);
        self.binary(Op::Sub, zero, a)
    }

    fn icmp(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.make(Inst::new(Op::ICmp, self.graph.ty(a), [a.0, b.0, predicate as u32]))
    }

    fn cast(&mut self, op: Op, to: Type, value: Value) -> Value {
        let from = self.graph.ty(value);
        if from == to { value } else { self.make(conversion(op, to, from, value)) }
    }

    /// Truncates, or else extends with `extension`.
    fn resize(&mut self, extension: Op, to: Type, value: Value) -> Value {
        let is_narrower = to.bits() < self.graph.ty(value).bits();
        self.cast(if is_narrower { Op::Trunc } else { extension }, to, value)
    }

    /// Whether the instruction goes once its one user does.
    #[inline]
    fn is_single(&self, value: Value) -> bool {
        self.graph.uses(value) <= 1
    }

    /// The same, and computing it here is no more often than where it is.
    #[inline]
    fn is_own(&self, value: Value) -> bool {
        self.is_single(value) && self.graph.block_of(value) == self.block
    }
}
