//! Computes C's `sqrt` with the target's instruction, and calls it only where it sets `errno`.

use bisel_ir::{Block, FloatPredicate, Inst, Op, Tail, Type, Value};

use crate::Environment;
use crate::graph::{Args, Graph};
use crate::numbers::CERTAIN;

pub fn inline(graph: &mut Graph, env: &Environment) {
    if env.for_size || graph.function.has_strict_floats {
        return;
    }
    for block in (0..graph.block_count() as u32).map(Block) {
        let mut value =
            if graph.block(block).exists() { graph.terminator(block) } else { Value::NONE };
        // Going backwards, each instruction moves to a new block only once.
        while value != Value::NONE {
            let call = value;
            value = graph.previous(call);
            if let Some(argument) = radicand(graph, call, env) {
                bypass(graph, block, call, argument);
            }
        }
    }
}

fn radicand(graph: &Graph, value: Value, env: &Environment) -> Option<Value> {
    let call = graph.matching(value, Op::Call)?;
    let signature = graph.function.call_signature(&call);
    let ([param], [result]) = (signature.params, signature.results) else { return None };
    let name: &[u8] = match param.ty {
        Type::F32 => b"sqrtf",
        Type::F64 => b"sqrt",
        _ => return None,
    };
    let callee = graph.matching(call.arg(0), Op::SymbolAddr).filter(|it| it.bits() == 0)?.symbol();
    let callee = callee.as_import().is_none().then(|| env.module.symbol(callee))?;
    let fits = env.module.name(callee.name) == name
        && !callee.is_defined()
        && !signature.info.is_opaque
        && signature.info.tail != Tail::Required
        && result.ty == param.ty
        && env.has(Op::Sqrt, param.ty)
        && graph.op(graph.next(graph.next(value))) != Op::Invoked;
    graph.list(&call).next().filter(|_| fits)
}

fn bypass(graph: &mut Graph, block: Block, call: Value, argument: Value) {
    let (ty, result) = (graph.ty(argument), graph.next(call));
    let rest = graph.split_block(graph.next(result));
    let slow = graph.split_block(call);
    // The result's users get the parameter, so the call needs a result of its own.
    let (param, own) = (graph.add_param(rest, ty), graph.insert(result, graph.inst(result)));
    graph.replace(result, param);
    graph.jump(slow, (rest, Args::from_slice(&[own])));
    let (at, zero) = (graph.terminator(block), graph.bytes(ty, &[]));
    let root = graph.insert(at, Inst::new(Op::Sqrt, ty, [argument.0, 0, 0]));
    let is_plain =
        graph.insert(at, Inst::new(Op::FCmp, ty, [argument.0, zero.0, FloatPredicate::Oge as u32]));
    graph.branch(
        block,
        is_plain,
        CERTAIN - 1,
        [(rest, Args::from_slice(&[root])), (slow, Args::new())],
    );
}
