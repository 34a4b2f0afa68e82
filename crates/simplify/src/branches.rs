//! Chooses between branches and straight code, and lets tail calls see their returns.

use bisel_ir::{Block, Inst, Op, Tail, Type, Value};
use smallvec::SmallVec;

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Args, EdgeId, Graph};
use crate::numbers::{CERTAIN, is_word};

/// How many branches one may become.
const MAX_SPLITS: usize = 8;
/// Each new edge repeats this many arguments at most.
const MAX_ARGUMENTS: usize = 16;

/// Turns a branch into a select, if it only chooses one integer, with one cheap instruction at most.
pub fn flatten(graph: &mut Graph, flow: &mut Flow, env: &Environment) {
    flow.find_edges(graph);
    for &block in flow.order.iter().rev().filter(|_| env.addressing.cheap_selects) {
        let branch = graph.raw(graph.terminator(block));
        if branch.op == Op::Branch && branch.probability() == 0 {
            flatten_one(graph, flow, block);
        }
    }
}

fn flatten_one(graph: &mut Graph, flow: &Flow, block: Block) -> Option<()> {
    let (at, first) = (graph.terminator(block), graph.edges(block).start);
    let [(taken, x), (other, y)] = [first, first + 1].map(|edge| arm(graph, flow, edge));
    let target = graph.edge(taken).target;
    let count = graph.block(target).params.len();
    if target != graph.edge(other).target || x.and(y).is_some() || count > MAX_ARGUMENTS {
        return None;
    }
    let mut differing =
        (0..count).filter(|&it| graph.edge_arg(taken, it) != graph.edge_arg(other, it));
    let index = differing.next().filter(|_| differing.next().is_none())?;
    let (a, b) = (graph.edge_arg(taken, index), graph.edge_arg(other, index));
    // A value that a loop carries would have to wait for the condition each time around.
    if !is_word(graph.ty(a)) || flow.leads_back(graph, taken) {
        return None;
    }
    if let Some(speculated) = x.or(y) {
        graph.move_before(speculated, at);
        graph.forget_line(speculated);
    }
    for edge in [taken, other].into_iter().filter(|&edge| !(first..first + 2).contains(&edge)) {
        graph.lose_bindings(graph.edge(edge).from, graph.first(target));
    }
    let mut route = graph.route(taken);
    route.1[index] =
        graph.insert(at, Inst::new(Op::Select, graph.ty(a), [graph.arg(at, 0).0, a.0, b.0]));
    graph.jump(block, route);
    Some(())
}

/// The edge that leads on from one side of a branch, and the instruction on the way.
fn arm(graph: &Graph, flow: &Flow, edge: EdgeId) -> (EdgeId, Option<Value>) {
    use Op::*;
    let block = graph.edge(edge).target;
    let data = graph.block(block);
    let is_own = flow.incoming(block).len() == 1 && data.params.is_empty() && !data.is_pinned;
    let is_cheap =
        matches!(graph.op(data.first), Add | Sub | And | Or | Xor | Shl | ZExt | SExt | Trunc)
            && is_word(graph.ty(data.first));
    match graph.jump_target(block) {
        Some(_) if is_own && data.first == data.last => (graph.edges(block).start, None),
        Some(_) if is_own && is_cheap && graph.next(data.first) == data.last => {
            (graph.edges(block).start, Some(data.first))
        }
        _ => (edge, None),
    }
}

pub fn expand(graph: &mut Graph, env: &Environment) {
    for block in (0..graph.block_count() as u32).map(Block) {
        if !graph.block(block).exists() {
            continue;
        }
        match graph.op(graph.terminator(block)) {
            Op::Branch => split_condition(graph, block),
            Op::Jump => _ = copy_return(graph, block),
            _ => {}
        }
        if !env.addressing.cheap_float_selects {
            branch_on_selects(graph, block, env);
        }
    }
    graph.sweep();
}

/// `branch a & b` becomes two branches, since a comparison is cheapest when it is branched on.
fn split_condition(graph: &mut Graph, start: Block) {
    let mut work = SmallVec::<[Block; 8]>::from_slice(&[start]);
    for _ in 0..MAX_SPLITS {
        let Some((block, logic)) = std::iter::from_fn(|| work.pop())
            .find_map(|block| Some((block, splittable(graph, block, start)?)))
        else {
            return;
        };
        let (first, chance) =
            (graph.edges(block).start, graph.raw(graph.terminator(block)).probability());
        let ([taken, other], second) =
            ([first, first + 1].map(|it| graph.route(it)), graph.create_block(block));
        // Both tests are thought to share the ways out evenly.
        let is_or = logic.op == Op::Or;
        let out = if is_or { chance } else { CERTAIN - chance };
        let [early, late] =
            [out / 2, out / 2 * CERTAIN / (CERTAIN - out / 2)].map(|out| match chance {
                0 => 0,
                _ => if is_or { out } else { CERTAIN - out }.clamp(1, CERTAIN - 1),
            });
        graph.branch(second, logic.arg(1), late, [taken.clone(), other.clone()]);
        let onward = (second, Args::new());
        graph.branch(
            block,
            logic.arg(0),
            early,
            if is_or { [taken, onward] } else { [onward, other] },
        );
        graph.sweep();
        work.extend([second, block]);
    }
}

fn splittable(graph: &Graph, block: Block, home: Block) -> Option<Inst> {
    let test = graph.arg(graph.terminator(block), 0);
    let is_logic =
        |value| matches!(graph.op(value), Op::And | Op::Or) && graph.block_of(value) == home;
    let is_test = |value| is_logic(value) || matches!(graph.op(value), Op::ICmp | Op::FCmp);
    let logic = (is_logic(test) && graph.uses(test) == 1).then(|| graph.inst(test))?;
    let is_narrow = |edge| graph.block(graph.edge(edge).target).params.len() <= MAX_ARGUMENTS;
    (logic.args().any(is_test) && graph.edges(block).all(is_narrow)).then_some(logic)
}

/// For a block that makes a `tail` call, and jumps to one that returns its results.
fn copy_return(graph: &mut Graph, block: Block) -> Option<()> {
    let (edge, target) = (graph.edges(block).start, graph.jump_target(block)?);
    let mut ret = graph.matching(graph.first(target), Op::Return)?;
    let mut before = std::iter::successors(Some(graph.terminator(block)), |&value| {
        Some(graph.previous(value)).filter(|&it| it != Value::NONE)
    });
    let call = before.find(|&it| !matches!(graph.op(it), Op::Jump | Op::Result))?;
    let signature = graph.function.call_signature(&graph.matching(call, Op::Call)?);
    let params = &graph.block(target).params;
    if signature.info.tail != Tail::Allowed || params.len() > MAX_ARGUMENTS {
        return None;
    }
    let passed = |value| {
        params.iter().position(|&it| it == value).map_or(value, |it| graph.edge_arg(edge, it))
    };
    let values: Args = graph.list(&ret).map(passed).collect();
    let mut result = call;
    for &value in &values {
        result = graph.next(result);
        if value != result {
            return None;
        }
    }
    ret.words[0] = graph.add_list(&values);
    graph.terminate(block, ret, []);
    Some(())
}

/// A target without a `select` of floats would move both to integer registers and one back. That
/// is only worth it if the condition compares floats, which tend to be hard to predict.
fn branch_on_selects(graph: &mut Graph, block: Block, env: &Environment) {
    let mut value = graph.terminator(block);
    // Going backwards, each instruction moves to a new block only once.
    while value != Value::NONE {
        let (select, ty) = (value, graph.raw(value).ty());
        value = graph.previous(select);
        if graph.op(select) != Op::Select
            || !matches!(ty, Type::F32 | Type::F64 | Type::F80 | Type::F128)
            || env.has(Op::Select, ty)
            || (ty.bits() <= 64
                && env.addressing.cheap_selects
                && graph.op(graph.arg(select, 0)) == Op::FCmp)
        {
            continue;
        }
        let (inst, rest) = (graph.inst(select), graph.split_block(select));
        let (param, side) = (graph.add_param(rest, ty), graph.create_block(block));
        graph.jump(side, (rest, Args::from_slice(&[inst.arg(2)])));
        graph.branch(
            block,
            inst.arg(0),
            0,
            [(rest, Args::from_slice(&[inst.arg(1)])), (side, Args::new())],
        );
        graph.replace(select, param);
    }
}
