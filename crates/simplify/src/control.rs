//! Simplifies the graph of blocks: drops needless parameters, leads edges past blocks that do
//! nothing, and joins straight lines.

use bisel_ir::{Block, Op, Value};

use crate::flow::Flow;
use crate::graph::{Args, EdgeId, Graph, reset};

/// Each round frees the parameters of one more level of loops.
const MAX_ROUNDS: usize = 4;
const MAX_BYPASSED: usize = 4;
/// Blocks that take or pass more stay, since each edge that went past would repeat them.
const MAX_ARGUMENTS: usize = 8;

#[derive(Default)]
pub struct Buffers {
    /// By block: whether the walk from the end has been there.
    is_visited: Vec<bool>,
}

pub fn simplify(graph: &mut Graph, flow: &mut Flow, buffers: &mut Buffers) {
    flow.find_edges(graph);
    drop_params(graph, flow);
    reset(&mut buffers.is_visited, graph.block_count(), false);
    let shape = graph.shape;
    for &block in flow.order.iter().rev() {
        bypass_from(graph, flow, block, &buffers.is_visited);
        buffers.is_visited[block.index()] = true;
    }
    if graph.shape != shape {
        flow.find_edges(graph);
        drop_params(graph, flow);
    }
    for &block in &flow.order {
        while graph.block(block).exists()
            && let Some(target) = graph.jump_target(block)
            && flow.incoming(target).len() == 1
            && !graph.block(target).is_pinned
        {
            graph.absorb_successor(block);
        }
    }
    graph.sweep();
}

/// Those that nothing uses, and those that always get the same value.
fn drop_params(graph: &mut Graph, flow: &Flow) {
    for _ in 0..MAX_ROUNDS {
        let edits = graph.edits;
        for &block in &flow.order[1..] {
            let count = graph.block(block).params.len();
            for index in 0..count {
                let param = graph.block(block).params[index];
                if let Some(value) = only_argument(graph, flow.incoming(block), param, index) {
                    graph.replace(param, value);
                }
            }
            if count > 0 {
                graph.retain_params(block, flow.incoming(block), |graph, it| graph.uses(it) > 0);
            }
        }
        graph.sweep();
        if graph.edits == edits {
            break;
        }
    }
}

fn only_argument(
    graph: &mut Graph,
    incoming: &[EdgeId],
    param: Value,
    index: usize,
) -> Option<Value> {
    let (mut only, mut has_undef) = (None, false);
    for arg in incoming.iter().map(|&edge| graph.edge_arg(edge, index)) {
        if graph.op(arg) == Op::Undef {
            has_undef = true;
        } else if arg != param && *only.get_or_insert(arg) != arg {
            return None;
        }
    }
    match only {
        // All users of a parameter see the same bits, which `undef` would not promise.
        None => Some(graph.bytes(graph.ty(param), &[])),
        Some(value) => (!has_undef || value.is_constant()).then_some(value),
    }
}

fn bypass_from(graph: &mut Graph, flow: &Flow, block: Block, is_visited: &[bool]) {
    let op = graph.op(graph.terminator(block));
    if !matches!(op, Op::Jump | Op::Branch | Op::Switch) {
        return;
    }
    let edges = graph.edges(block);
    for edge in edges.clone() {
        for _ in 0..MAX_BYPASSED {
            let skipped = graph.edge(edge).target;
            // A block that is not visited yet starts a cycle, which must not get a second entry.
            let Some(route) = route_past(graph, flow, edge).filter(|_| is_visited[skipped.index()])
            else {
                break;
            };
            let conflicts = match op {
                _ if route.1.is_empty() => false,
                Op::Switch => true,
                _ => edges
                    .clone()
                    .any(|it| graph.edge(it).target == route.0 && graph.route(it) != route),
            };
            if conflicts || route.0 == skipped {
                break;
            }
            graph.lose_bindings(skipped, graph.first(route.0));
            graph.redirect(edge, route);
        }
    }
    if op == Op::Branch && graph.edge(edges.start).target == graph.edge(edges.start + 1).target {
        graph.jump(block, graph.route(edges.start));
    }
}

/// Where the edge leads in the end, if its target only jumps on, or branches on a constant argument.
fn route_past(graph: &Graph, flow: &Flow, edge: EdgeId) -> Option<(Block, Args)> {
    let block = graph.edge(edge).target;
    let data = graph.block(block);
    if data.first != data.last || data.is_pinned || data.params.len() > MAX_ARGUMENTS {
        return None;
    }
    let passed = |value: Value| match data.params.iter().position(|&param| param == value) {
        Some(index) => graph.edge_arg(edge, index),
        None => value,
    };
    let (first, mut local_uses) = (graph.edges(block).start, 0);
    let onward = match graph.op(data.last) {
        Op::Jump => first,
        Op::Branch if data.params.contains(&graph.arg(data.last, 0)) => {
            local_uses = 1;
            let is_entered_again = |&edge: &EdgeId| flow.leads_back(graph, edge);
            if flow.incoming(block).iter().rev().take(MAX_ARGUMENTS).any(is_entered_again) {
                return None;
            }
            first + u32::from(graph.number(passed(graph.arg(data.last, 0)))? == 0)
        }
        _ => return None,
    };
    let width = |edge: EdgeId| graph.block(graph.edge(edge).target).params.len();
    if graph.edges(block).any(|edge| width(edge) > MAX_ARGUMENTS) {
        return None;
    }
    // Such a block is where its predecessors share the copies.
    if data.params.is_empty() && width(onward) > 0 && flow.incoming(block).len() > 1 {
        return None;
    }
    let passed_on = graph.edges(block).flat_map(|edge| graph.edge_args(edge));
    local_uses += passed_on.filter(|arg| data.params.contains(arg)).count() as u32;
    let uses: u32 = data.params.iter().map(|&param| graph.uses(param)).sum();
    (uses == local_uses)
        .then(|| (graph.edge(onward).target, graph.edge_args(onward).map(passed).collect()))
}
