//! On random control-flow graphs, the layout, the dominator tree and the verifier agree with the
//! definition of dominance.

use bisel_ir::{
    Block, Builder, CallInfo, Dominators, Function, Op, Signature, Symbol, Type, Value, verify,
};
use proptest::prelude::*;

/// By block: its successors, none of which is the entry.
type Graph = Vec<Vec<u32>>;

fn graphs() -> impl Strategy<Value = Graph> {
    (2..12u32).prop_flat_map(|count| {
        prop::collection::vec(prop::collection::vec(1..count, 0..4), count as usize)
    })
}

/// A function of that shape, in which block `user` uses a value that block `definer` computes.
fn build(graph: &Graph, definer: u32, user: u32) -> Function {
    let mut function = Function::default();
    let signature = Signature { params: &[], results: &[], info: CallInfo::default() };
    let mut builder = Builder::new(&mut function, Symbol(0), Type::I64, signature);
    let (zero, later) = (builder.int(Type::I64, 0), builder.placeholder(Type::I64));
    (1..graph.len()).for_each(|_| _ = builder.create_block());
    for (block, successors) in (0..).zip(graph) {
        if block > 0 {
            builder.start_block(Block(block));
        }
        if block == definer {
            let value: Value = builder.unary(Op::Freeze, Type::I64, zero);
            builder.resolve(later, value);
        }
        let targets: Vec<Block> = successors.iter().map(|&target| Block(target)).collect();
        builder.indirect_jump(if block == user { later } else { zero }, &targets);
    }
    builder.finish().unwrap();
    function
}

fn is_reachable(graph: &Graph, goal: u32, avoiding: Option<u32>) -> bool {
    let (mut seen, mut open) = (Vec::new(), vec![0]);
    while let Some(block) = open.pop() {
        if Some(block) != avoiding && !seen.contains(&block) {
            seen.push(block);
            open.extend(&graph[block as usize]);
        }
    }
    seen.contains(&goal)
}

fn dominates(graph: &Graph, a: u32, b: u32) -> bool {
    is_reachable(graph, b, None) && !is_reachable(graph, b, Some(a))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn dominators_are_found_and_come_first(graph in graphs()) {
        let (function, mut tree) = (build(&graph, 0, 0), Dominators::default());
        tree.compute(&function);
        for b in 0..graph.len() as u32 {
            prop_assert_eq!(function.block(Block(b)).is_reachable(), is_reachable(&graph, b, None));
            for a in 0..graph.len() as u32 {
                prop_assert_eq!(tree.dominates(Block(a), Block(b)), dominates(&graph, a, b));
                prop_assert!(!dominates(&graph, a, b) || function.block(Block(a)).position <= function.block(Block(b)).position);
            }
        }
    }

    #[test]
    fn a_use_is_accepted_just_where_it_is_dominated(graph in graphs(), definer in 0..12u32, user in 0..12u32) {
        let (definer, user) = (definer % graph.len() as u32, user % graph.len() as u32);
        let is_valid = !is_reachable(&graph, user, None) || dominates(&graph, definer, user);
        prop_assert_eq!(verify::all(&build(&graph, definer, user)).is_ok(), is_valid);
    }
}

#[test]
fn an_operand_of_the_wrong_type_is_refused() {
    let mut function = Function::default();
    let signature = Signature { params: &[], results: &[], info: CallInfo::default() };
    let mut builder = Builder::new(&mut function, Symbol(0), Type::I64, signature);
    let (narrow, wide) = (builder.int(Type::I32, 1), builder.int(Type::I64, 1));
    builder.binary(Op::Add, Type::I64, narrow, wide);
    builder.ret(&[]);
    builder.finish().unwrap();
    assert_eq!(
        verify::all(&function).unwrap_err().message,
        "add.i64 has an operand of the wrong type"
    );
}
