//! Puts a counter's next value as late in its block as it can be, and lets what follows use that in
//! place of the old value. The two can then share a register.

use bisel_ir::{Block, Inst, IntPredicate, Op, Value};
use smallvec::SmallVec;

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Args, Graph, reset};
use crate::loops::{Loops, NO_LOOP};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Other,
    Increment,
    /// The walk has passed it, but none of its users yet.
    Waiting,
    /// For a counter: its next value is in place, in the block at hand.
    Superseded(Value),
}

#[derive(Default)]
pub struct Increments {
    states: Vec<State>,
    all: Vec<Value>,
    blocks: Vec<Block>,
    passed: Vec<Value>,
}

impl Increments {
    pub fn find(&mut self, graph: &Graph, flow: &Flow, loops: &Loops) {
        let count = if loops.all.is_empty() { 0 } else { graph.value_count() };
        reset(&mut self.states, count, State::Other);
        self.all.clear();
        for (id, each) in (0..).zip(&loops.all) {
            let edges = flow.incoming(each.header).iter().filter(|&&it| flow.leads_back(graph, it));
            for &edge in edges {
                for (&param, next) in
                    graph.block(each.header).params.iter().zip(graph.edge_args(edge))
                {
                    if graph.op(next) == Op::Add
                        && graph.arg(next, 0) == param
                        && loops.is_invariant(graph, id, graph.arg(next, 1))
                        && !self.contains(next)
                    {
                        self.states[next.index()] = State::Increment;
                        self.all.push(next);
                    }
                }
            }
        }
    }

    /// Any other sum with a number that an edge passes is placed in its block in the same way.
    fn add_passed(&mut self, graph: &Graph, flow: &Flow, loops: &Loops) {
        let blocks = flow.order.iter().filter(|&&block| loops.of(block) != NO_LOOP);
        for arg in
            blocks.flat_map(|&block| graph.edges(block)).flat_map(|edge| graph.edge_args(edge))
        {
            if graph
                .with_number(arg, Op::Add)
                .is_some_and(|it| graph.uses(it.0) > 1 && !it.0.is_constant())
                && !self.contains(arg)
            {
                self.states[arg.index()] = State::Increment;
                self.all.push(arg);
            }
        }
    }

    fn state(&self, value: Value) -> State {
        self.states.get(value.index()).copied().unwrap_or(State::Other)
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.state(value) == State::Increment
    }

    pub fn place(&mut self, graph: &mut Graph, flow: &Flow, loops: &Loops, env: &Environment) {
        self.add_passed(graph, flow, loops);
        self.blocks.clear();
        self.blocks.extend(self.all.iter().map(|&value| graph.block_of(value)));
        self.blocks.sort_unstable();
        self.blocks.dedup();
        for index in 0..self.blocks.len() {
            let block = self.blocks[index];
            if matches!(graph.op(graph.terminator(block)), Op::Jump | Op::Branch) {
                self.place_in(graph, block, env);
            }
        }
    }

    fn place_in(&mut self, graph: &mut Graph, block: Block, env: &Environment) {
        let last = graph.terminator(block);
        let end = with_its_comparison(graph, last);
        self.passed.clear();
        let mut next = graph.first(block);
        while next != end {
            let value = next;
            next = graph.next(value);
            let mut needed = SmallVec::<[Value; 2]>::new();
            graph.for_operands(value, |it| {
                needed.extend((self.state(it) == State::Waiting).then_some(it))
            });
            needed.into_iter().for_each(|increment| {
                self.settle(graph, increment, with_its_comparison(graph, value))
            });
            if self.contains(value) {
                self.states[value.index()] = State::Waiting;
                self.passed.push(value);
            } else if matches!(graph.op(value), Op::Load | Op::Store) {
                self.rebase(graph, value, env);
            }
        }
        for index in 0..self.passed.len() {
            self.settle(graph, self.passed[index], end);
        }
        if let Some(mut compare) = graph.matching(end, Op::ICmp)
            && IntPredicate::ALL[compare.immediate() as usize].is_equality()
            && let Some((next, step)) = self.successor(graph, compare.arg(0))
            && let Some(number) = graph.number(compare.arg(1))
        {
            let number = graph.int(compare.ty(), number.wrapping_add(step));
            compare.words = [next.0, number.0, compare.immediate()];
            graph.rewrite(end, compare);
        }
        if end != last {
            graph.inst(end).args().for_each(|counter| _ = self.delay(graph, block, counter));
        }
        self.passed.iter().for_each(|&it| self.states[graph.arg(it, 0).index()] = State::Other);
    }

    /// If the branch still needs the old value, the next one is computed on the edge that passes it.
    fn delay(&self, graph: &mut Graph, block: Block, counter: Value) -> Option<()> {
        let State::Superseded(next) = self.state(counter) else { return None };
        let passes = |&edge: &u32| graph.edge_args(edge).any(|arg| arg == next);
        let edge = graph.edges(block).find(passes).filter(|_| graph.uses(next) == 1)?;
        let side = graph.create_block(block);
        graph.jump(side, graph.route(edge));
        graph.redirect(edge, (side, Args::new()));
        graph.move_before(next, graph.terminator(side));
        Some(())
    }

    fn settle(&mut self, graph: &mut Graph, increment: Value, before: Value) {
        if self.state(increment) == State::Waiting {
            graph.move_before(increment, before);
            self.states[increment.index()] = State::Other;
            self.states[graph.arg(increment, 0).index()] = State::Superseded(increment);
        }
    }

    /// The next value of a counter and its step, if that has been computed by now.
    fn successor(&self, graph: &Graph, counter: Value) -> Option<(Value, i64)> {
        let State::Superseded(next) = self.state(counter) else { return None };
        Some((next, graph.number(graph.arg(next, 1))?))
    }

    fn rebase(&self, graph: &mut Graph, access: Value, env: &Environment) {
        let address = graph.address(access);
        let (base, offset) = graph.with_number(address, Op::Add).unwrap_or((address, 0));
        if let Some((next, step)) = self.successor(graph, base)
            && let offset = offset.wrapping_sub(step)
            && address != next
            && env.addressing.has_offset(offset)
        {
            let words = [next.0, graph.int(graph.ty(next), offset).0, 0];
            let address = graph.insert(access, Inst::new(Op::Add, graph.ty(next), words));
            graph.set_arg(access, usize::from(graph.op(access) == Op::Store), address);
        }
    }
}

/// Where something goes that must precede the instruction, yet not part it from its comparison.
fn with_its_comparison(graph: &Graph, value: Value) -> Value {
    let previous = graph.previous(value);
    let is_paired = matches!(graph.op(value), Op::Branch | Op::Select)
        && graph.arg(value, 0) == previous
        && matches!(graph.op(previous), Op::ICmp | Op::FCmp);
    if is_paired { previous } else { value }
}
