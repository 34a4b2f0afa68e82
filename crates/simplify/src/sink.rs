//! Moves instructions down to where they are needed, for a selector that sees one block at a time.
//!
//! First `local` copies what users can absorb. Then an instruction that only one side of a branch
//! needs goes there. Last, `increments` puts each counter's next value after the old one's last use.

mod increments;
mod local;

use bisel_ir::{Block, Op, Value};

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Graph, is_removable, reset};
use crate::loops::Loops;

/// Past how many branches an instruction may move.
const MAX_STEPS: usize = 8;
/// How far to search up the dominator tree.
const MAX_CLIMB: usize = 32;

/// What some instructions do that others should not move past.
#[derive(Clone, Copy, Default)]
struct Effects {
    writes: bool,
    calls: bool,
}

#[derive(Default)]
pub struct Buffers {
    local: local::Buffers,
    increments: increments::Increments,
    /// By value: the least and the greatest position of a block that uses it.
    spans: Vec<[u32; 2]>,
    effects: Vec<Effects>,
}

pub fn run(
    graph: &mut Graph,
    flow: &mut Flow,
    loops: &mut Loops,
    buffers: &mut Buffers,
    env: &Environment,
) {
    loops.find(graph, flow);
    graph.sweep();
    local::run(graph, flow, loops, &mut buffers.local, env);
    graph.sweep();
    // After a second return, an operand's place may hold what a later turn of a loop put there.
    if graph.returns_twice {
        return;
    }
    buffers.increments.find(graph, flow, loops);
    if flow.order.len() > 1 {
        reset(&mut buffers.spans, graph.value_count(), [u32::MAX, 0]);
        buffers.effects.resize(graph.block_count(), Effects::default());
        let mut sinker = Sinker { graph, flow, loops, buffers };
        flow.order.iter().rev().for_each(|&block| sinker.empty(block));
    }
    buffers.increments.place(graph, flow, loops, env);
}

struct Sinker<'a> {
    graph: &'a mut Graph,
    flow: &'a Flow,
    loops: &'a Loops,
    buffers: &'a mut Buffers,
}

fn note_use(spans: &mut [[u32; 2]], value: Value, position: u32) {
    let span = &mut spans[value.index()];
    *span = [span[0].min(position), span[1].max(position)];
}

impl Sinker<'_> {
    /// Goes backwards, so that all users have found their places already.
    fn empty(&mut self, block: Block) {
        let position = self.flow.position(block);
        for arg in self.graph.edges(block).flat_map(|edge| self.graph.edge_args(edge)) {
            note_use(&mut self.buffers.spans, arg, position);
        }
        let (mut previous, mut later) = (self.graph.terminator(block), Effects::default());
        while previous != Value::NONE {
            let (value, inst, mut home) = (previous, self.graph.raw(previous), block);
            previous = self.graph.previous(value);
            if !is_removable(inst) {
                later.writes |= inst.has_effect() && !inst.op.is_terminator();
                later.calls |= inst.op == Op::Call;
            } else if (position + 1..u32::MAX).contains(&self.buffers.spans[value.index()][0])
                && !self.graph.is_tied_to_its_place(inst)
            {
                home = match self.buffers.increments.contains(value) {
                    true => self.lowest_in_loop(value, block).unwrap_or(block),
                    false => self.side(value, block, later),
                };
            }
            if home != block {
                self.graph.move_before(value, self.graph.start_of(home));
            }
            let position = self.flow.position(home);
            self.graph.for_operands(value, |it| note_use(&mut self.buffers.spans, it, position));
        }
        self.buffers.effects[block.index()] = later;
    }

    fn covers(&self, block: Block, value: Value) -> bool {
        let [first, last] = self.buffers.spans[value.index()];
        self.flow.position(block) <= first && last < self.flow.end(block)
    }

    /// Follows branches for as long as one side has all uses.
    fn side(&self, value: Value, mut block: Block, mut passed: Effects) -> Block {
        let (graph, mut operands) = (&*self.graph, 0);
        graph.for_operands(value, |operand| operands += u32::from(!operand.is_constant()));
        for _ in 0..MAX_STEPS {
            if (passed.writes && graph.op(value) == Op::Load)
                || (passed.calls && operands > 1)
                || graph.op(graph.terminator(block)) != Op::Branch
            {
                break;
            }
            let mut targets = graph.edges(block).map(|edge| graph.edge(edge).target);
            let Some(next) =
                targets.find(|&it| self.flow.incoming(it).len() == 1 && self.covers(it, value))
            else {
                break;
            };
            (block, passed) = (next, self.buffers.effects[next.index()]);
        }
        block
    }

    fn lowest_in_loop(&self, value: Value, block: Block) -> Option<Block> {
        let first = self.flow.order[self.buffers.spans[value.index()][0] as usize];
        let above =
            std::iter::successors(Some(first), |&it| (it != block).then(|| self.flow.parent(it)));
        above
            .take(MAX_CLIMB)
            .find(|&it| self.covers(it, value) && self.loops.of(it) == self.loops.of(block))
    }
}
