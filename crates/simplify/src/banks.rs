//! Gives a parameter, a load or a select the type of the register bank that most of its neighbours
//! are in. It only moves bitcasts; folding then removes those that meet.

use bisel_ir::{Block, Inst, Op, Type, Value};

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Graph, conversion, reset};

#[derive(Default)]
pub struct Buffers {
    /// By value: its users that want it in the other bank, and those that do not mind.
    votes: Vec<[u32; 2]>,
    candidates: Vec<Value>,
}

/// The type of the same size in the other bank.
fn twin(ty: Type) -> Option<Type> {
    Some(match ty {
        Type::I32 => Type::F32,
        Type::I64 => Type::F64,
        Type::F32 => Type::I32,
        Type::F64 => Type::I64,
        _ => return None,
    })
}

fn crosses(inst: &Inst) -> bool {
    inst.op == Op::Bitcast && twin(inst.source_type()) == Some(inst.ty())
}

pub fn run(graph: &mut Graph, flow: &mut Flow, buffers: &mut Buffers, env: &Environment) {
    if !graph.any_instruction(crosses) {
        return;
    }
    flow.find_edges(graph);
    graph.sweep();
    let Buffers { votes, candidates } = buffers;
    reset(votes, graph.value_count(), [0; 2]);
    candidates.clear();
    for value in flow.order.iter().flat_map(|&block| graph.values(block)) {
        match graph.raw(value) {
            inst if crosses(inst) => votes[graph.arg(value, 0).index()][0] += 1,
            inst if inst.op == Op::Store => votes[graph.arg(value, 0).index()][1] += 1,
            inst if matches!(inst.op, Op::Load | Op::Select) && !inst.has_effect() => {
                candidates.push(value)
            }
            _ => {}
        }
    }
    let mut chooser = Chooser { graph, votes, env };
    candidates.iter().for_each(|&value| _ = chooser.instruction(value));
    for &block in &flow.order[1..] {
        chooser.params(block, flow);
    }
    graph.sweep();
}

struct Chooser<'a> {
    graph: &'a mut Graph,
    votes: &'a [[u32; 2]],
    env: &'a Environment<'a>,
}

impl Chooser<'_> {
    /// The other type, if fewer values would cross with it.
    fn better_type(&self, value: Value, inputs: impl Iterator<Item = Value>) -> Option<Type> {
        let (graph, ty) = (&*self.graph, self.graph.ty(value));
        let (other, &[wanted, indifferent]) = (twin(ty)?, self.votes.get(value.index())?);
        let mut gain =
            2 * i64::from(wanted) + i64::from(indifferent) - i64::from(graph.uses(value));
        for input in inputs {
            gain += match graph.raw(input) {
                def if crosses(def) => 1,
                def if def.op == Op::Load && graph.uses(input) == 1 => 0,
                _ if input.is_constant() => 0,
                _ => -1,
            };
        }
        let is_legal = |to, from| (self.env.is_legal)(&conversion(Op::Bitcast, to, from, value));
        (gain > 0 && is_legal(other, ty) && is_legal(ty, other)).then_some(other)
    }

    fn instruction(&mut self, value: Value) -> Option<()> {
        let inst = self.graph.inst(value);
        let ty =
            self.better_type(value, inst.args().skip(1)).filter(|&it| self.env.has(inst.op, it))?;
        let mut words = inst.words;
        for word in &mut words[1..inst.op.arity()] {
            *word = self.graph.convert(value, Op::Bitcast, ty, Value(*word)).0;
        }
        let new = self.graph.insert(value, Inst::new(inst.op, ty, words));
        self.graph.rewrite(value, conversion(Op::Bitcast, inst.ty(), ty, new));
        Some(())
    }

    fn params(&mut self, block: Block, flow: &Flow) {
        let (incoming, count) = (flow.incoming(block), self.graph.block(block).params.len());
        let end = |graph: &Graph, edge| graph.terminator(graph.edge(edge).from);
        // Parallel edges would need the same bitcast, and nothing can go before `invoked`.
        let is_plain = |&edge: &u32| {
            let from = self.graph.edge(edge).from;
            let parallels =
                self.graph.edges(from).filter(|&it| self.graph.edge(it).target == block);
            matches!(self.graph.op(end(self.graph, edge)), Op::Jump | Op::Branch)
                && parallels.count() == 1
        };
        if count == 0 || !incoming.iter().all(is_plain) {
            return;
        }
        for index in 0..count {
            let old = self.graph.block(block).params[index];
            let args = incoming.iter().map(|&edge| self.graph.edge_arg(edge, index));
            let Some(ty) = self.better_type(old, args) else { continue };
            let new = self.graph.add_param(block, ty);
            for &edge in incoming {
                let arg = self.graph.edge_arg(edge, index);
                let arg = self.graph.convert(end(self.graph, edge), Op::Bitcast, ty, arg);
                self.graph.push_arg(edge, arg);
            }
            let back = self.graph.convert(
                self.graph.start_of(block),
                Op::Bitcast,
                self.graph.ty(old),
                new,
            );
            self.graph.replace(old, back);
        }
        self.graph.retain_params(block, incoming, |graph, param| graph.resolve(param) == param);
    }
}
