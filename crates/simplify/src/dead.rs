//! Drops values that only keep each other alive, around a cycle. Use counts find all other dead code.

use bisel_ir::{Op, Value};

use crate::flow::Flow;
use crate::graph::{Graph, is_removable, reset};

#[derive(Default)]
pub struct Buffers {
    is_live: Vec<bool>,
    /// By parameter: its index.
    indices: Vec<u32>,
    work: Vec<Value>,
}

pub fn run(graph: &mut Graph, flow: &mut Flow, buffers: &mut Buffers) {
    flow.find_edges(graph);
    let has_params = |&block: &_| !graph.block(block).params.is_empty();
    let mut joins = flow.order[1..].iter().filter(|block| has_params(block));
    if !joins.any(|&block| flow.incoming(block).iter().any(|&edge| flow.leads_back(graph, edge))) {
        return;
    }
    let Buffers { is_live, indices, work } = buffers;
    reset(is_live, graph.value_count(), false);
    indices.resize(graph.value_count(), 0);
    work.clear();
    for &block in &flow.order {
        for (index, param) in (0..).zip(&graph.block(block).params) {
            indices[param.index()] = index;
        }
        work.extend(graph.values(block).filter(|&value| !is_removable(graph.raw(value))));
    }
    while let Some(value) = work.pop() {
        let mut mark = |operand: Value| {
            if !operand.is_constant() && !std::mem::replace(&mut is_live[operand.index()], true) {
                work.push(operand);
            }
        };
        if graph.op(value) != Op::Param {
            graph.for_operands(value, mark);
            continue;
        }
        for &edge in flow.incoming(graph.block_of(value)) {
            mark(graph.edge_arg(edge, indices[value.index()] as usize));
        }
    }
    for &block in &flow.order[1..] {
        graph.retain_params(block, flow.incoming(block), |_, param| is_live[param.index()]);
    }
    graph.sweep();
}
