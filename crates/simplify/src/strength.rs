//! Gives products of a loop's counter, and addresses that need more than an addressing mode can do,
//! counters of their own.
//!
//! A *linear* value is made of one counter and invariant values, by adding and by multiplying with
//! something invariant. All of that wraps in one type, so it grows by the same step each time around.

use bisel_ir::{Block, Inst, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{EdgeId, Graph};
use crate::hoist::SPARE_REGISTERS;
use crate::loops::Loops;
use crate::pressure::Pressure;

const MAX_DEPTH: u32 = 5;
const MAX_NEW_COUNTERS: usize = 6;
/// A loop with more parameters has no registers to spare.
const MAX_PARAMS: usize = 24;
/// A pointer with a larger step could come around without touching all of memory.
const MAX_STEP: u64 = 1 << 12;

/// The end of a loop that has no other: it stops when some value equals an invariant one.
#[derive(Clone, Copy)]
struct Test {
    branch: Value,
    compare: Inst,
}

/// Gives whether anything has changed. What it puts before loops is still to be folded.
pub fn run(
    graph: &mut Graph,
    flow: &mut Flow,
    loops: &mut Loops,
    pressure: &mut Pressure,
    env: &Environment,
) -> bool {
    loops.add_preheaders(graph, flow);
    if loops.all.is_empty() || env.for_size {
        return false;
    }
    pressure.measure(graph, flow, loops);
    let edits = graph.edits;
    let mut blocks = SmallVec::<[Block; 8]>::new();
    for (id, each) in (0..).zip(&loops.all) {
        let (&[entry, latch], Some(jump)) =
            (flow.incoming(each.header), loops.entering_jump(graph, id))
        else {
            continue;
        };
        let (mut block, demands) = (graph.edge(latch).from, pressure.of[id as usize]);
        let ends_plainly = matches!(graph.op(graph.terminator(block)), Op::Jump | Op::Branch);
        if !ends_plainly
            || loops.of(block) != id
            || graph.block(each.header).params.len() > MAX_PARAMS
        {
            continue;
        }
        // Only what runs each time around is worth a counter.
        blocks.clear();
        while blocks.last() != Some(&each.header) {
            match loops.of(block) {
                inner if inner == id => blocks.push(block),
                inner => block = loops.all[inner as usize].header,
            }
            block = flow.parent(block);
        }
        let registers = u32::from(env.addressing.registers);
        let limit = if demands.has_calls {
            registers / 3
        } else {
            registers.saturating_sub(SPARE_REGISTERS)
        };
        let (room, derived) = (limit.saturating_sub(demands.held[0]), SmallVec::new());
        let mut reducer =
            Reducer { graph, loops, env, id, entry, latch, jump, room, derived, test: None };
        if each.size == 1 && demands.exits == 1 && !demands.has_calls {
            reducer.test = reducer.find_test();
        }
        blocks.iter().rev().for_each(|&block| reducer.addresses(block));
        reducer.graph.sweep();
        blocks.iter().rev().for_each(|&block| reducer.products(block));
    }
    graph.edits != edits
}

struct Reducer<'a> {
    graph: &'a mut Graph,
    loops: &'a Loops,
    env: &'a Environment<'a>,
    id: u32,
    entry: EdgeId,
    latch: EdgeId,
    /// The end of the preheader.
    jump: Value,
    /// How many more values the loop can hold.
    room: u32,
    /// The new counters, each after what it has replaced.
    derived: SmallVec<[(Inst, Value); MAX_NEW_COUNTERS]>,
    test: Option<Test>,
}

impl Reducer<'_> {
    fn header(&self) -> Block {
        self.loops.all[self.id as usize].header
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.loops.is_invariant(self.graph, self.id, value)
    }

    /// The first value of a parameter, its next one and its step, if it is a counter.
    fn counter(&self, param: Value) -> Option<[Value; 3]> {
        let index = self.graph.block(self.header()).params.iter().position(|&it| it == param)?;
        let [first, next] = [self.entry, self.latch].map(|edge| self.graph.edge_arg(edge, index));
        let sum = self.graph.matching(next, Op::Add).filter(|sum| sum.arg(0) == param)?;
        self.is_invariant(sum.arg(1)).then_some([first, next, sum.arg(1)])
    }

    /// The counter of a linear value.
    fn source(&self, value: Value, depth: u32) -> Option<Value> {
        let inst = self.graph.inst(value);
        match inst.op {
            Op::Param => return self.counter(value).map(|_| value),
            Op::Add | Op::Sub | Op::Mul | Op::Shl if depth < MAX_DEPTH => {}
            _ => return None,
        }
        let source = |index| self.source(inst.arg(index), depth + 1);
        match [0, 1].map(|index| self.is_invariant(inst.arg(index))) {
            [false, true] if inst.op != Op::Shl || inst.arg(1).is_constant() => source(0),
            [true, false] if inst.op != Op::Shl => source(1),
            [false, false] if matches!(inst.op, Op::Add | Op::Sub) => {
                source(0).filter(|&first| source(1) == Some(first))
            }
            _ => None,
        }
    }

    /// What a linear instruction gives when its counter is `count`, computed before the loop.
    fn evaluate(&mut self, inst: Inst, count: Value) -> Value {
        let [a, b] = [inst.arg(0), inst.arg(1)].map(|operand| match self.graph.op(operand) {
            _ if self.is_invariant(operand) => operand,
            Op::Param => count,
            _ => self.evaluate(self.graph.inst(operand), count),
        });
        self.graph.binary(self.jump, inst.op, a, b)
    }

    /// By how much a linear instruction grows when its counter grows by `step`.
    fn growth(&mut self, inst: Inst, step: Value) -> Value {
        let scales = matches!(inst.op, Op::Mul | Op::Shl);
        let [a, b] = [inst.arg(0), inst.arg(1)].map(|operand| match self.graph.op(operand) {
            _ if self.is_invariant(operand) && scales => operand,
            _ if self.is_invariant(operand) => self.graph.int(inst.ty(), 0),
            Op::Param => step,
            _ => self.growth(self.graph.inst(operand), step),
        });
        let numbers = self.graph.number(a).zip(self.graph.number(b));
        match numbers.and_then(|(x, y)| crate::fold::evaluate(&inst, [x, y, 0])) {
            Some(number) => self.graph.int(inst.ty(), number),
            None => self.graph.binary(self.jump, inst.op, a, b),
        }
    }

    fn addresses(&mut self, block: Block) {
        let mut access = self.graph.first(block);
        while access != Value::NONE {
            if matches!(self.graph.op(access), Op::Load | Op::Store) {
                let whole = self.graph.address(access);
                let (address, offset) =
                    self.graph.with_number(whole, Op::Add).unwrap_or((whole, 0));
                if self.graph.op(address) == Op::Add
                    && !self.is_absorbed(address, offset, self.graph.raw(access).ty())
                {
                    self.reduce(address, true);
                }
            }
            access = self.graph.next(access);
        }
    }

    /// Whether the access can compute the sum by itself, from the counter or its next value.
    fn is_absorbed(&self, sum: Value, offset: i64, ty: Type) -> bool {
        let (addressing, sum) = (&self.env.addressing, self.graph.inst(sum));
        let is_plain = |value: Value| {
            let counter = self.graph.with_number(value, Op::Add).map_or(value, |it| it.0);
            self.graph.op(counter) == Op::Param && !self.is_invariant(counter)
        };
        let is_index = |value: Value| {
            let (index, shift) = self.graph.with_number(value, Op::Shl).unwrap_or((value, 0));
            addressing.scales(shift, ty) && is_plain(index)
        };
        (offset == 0 || addressing.index_with_offset) && sum.args().any(is_index)
    }

    fn products(&mut self, block: Block) {
        let mut value = self.graph.first(block);
        while value != Value::NONE {
            let next = self.graph.next(value);
            if self.graph.op(value) == Op::Mul
                && self.graph.uses(value) > 0
                && matches!(self.graph.ty(value), Type::I32 | Type::I64)
            {
                self.reduce(value, false);
            }
            value = next;
        }
    }

    fn reduce(&mut self, value: Value, is_address: bool) -> Option<()> {
        let source = (!self.is_invariant(value)).then(|| self.source(value, 0))??;
        let formula = self.graph.inst(value);
        let [first, count, step] = self.counter(source).filter(|it| it[1] != value)?;
        if let Some(known) = self.derived.iter().find(|it| self.is_same(it.0, formula, 0)) {
            self.graph.replace(value, known.1);
            return Some(());
        }
        let frees = formula.args().any(|it| self.is_invariant(it) && self.graph.uses(it) == 1);
        if self.derived.len() == MAX_NEW_COUNTERS || (!frees && self.room == 0) {
            return None;
        }
        self.room -= u32::from(!frees);
        let (first, step) = (self.evaluate(formula, first), self.growth(formula, step));
        let param = self.graph.add_param(self.header(), formula.ty());
        let end = self.graph.terminator(self.graph.edge(self.latch).from);
        let next = self.graph.binary(end, Op::Add, param, step);
        self.graph.push_arg(self.entry, first);
        self.graph.push_arg(self.latch, next);
        if is_address {
            self.replace_test(count, formula, next);
        }
        self.graph.replace(value, param);
        self.derived.push((formula, param));
        self.env.note(format_args!("strength-reduce: {} gets a counter", self.header()));
        Some(())
    }

    fn is_same(&self, a: Inst, b: Inst, depth: u32) -> bool {
        let agree = |(x, y): (Value, Value)| {
            let is_sum = matches!(self.graph.op(x), Op::Add | Op::Sub | Op::Mul | Op::Shl);
            x == y
                || (is_sum
                    && depth < MAX_DEPTH
                    && self.is_same(self.graph.inst(x), self.graph.inst(y), depth + 1))
        };
        a.op == b.op && a.args().zip(b.args()).all(agree)
    }

    fn find_test(&self) -> Option<Test> {
        let block = self.graph.edge(self.latch).from;
        let (branch, edges) = (self.graph.terminator(block), self.graph.edges(block));
        let compare =
            self.graph.matching(self.graph.matching(branch, Op::Branch)?.arg(0), Op::ICmp)?;
        let predicate = if edges.start == self.latch { IntPredicate::Ne } else { IntPredicate::Eq };
        let leaves = |edge| !self.loops.contains(self.id, self.graph.edge(edge).target);
        let fits = compare.immediate() == predicate as u32 && self.is_invariant(compare.arg(1));
        (fits && edges.into_iter().any(leaves)).then_some(Test { branch, compare })
    }

    /// Lets a pointer end the loop, so that the counter may go. The pointer could reach its end too
    /// early only if the loop, which has no other way out, were to access all of memory.
    fn replace_test(&mut self, count: Value, formula: Inst, next: Value) {
        let step = self.graph.number(self.graph.arg(next, 1));
        let is_small = step.is_some_and(|step| (1..=MAX_STEP).contains(&step.unsigned_abs()));
        if let Some(Test { branch, mut compare }) =
            self.test.take_if(|it| is_small && it.compare.arg(0) == count)
        {
            compare.words = [next.0, self.evaluate(formula, compare.arg(1)).0, compare.immediate()];
            let test = self.graph.insert(branch, compare);
            self.graph.set_arg(branch, 0, test);
        }
    }
}
