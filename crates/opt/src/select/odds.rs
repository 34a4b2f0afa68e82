//! Guesses how likely each edge is.
//!
//! The first of these that tells the edges apart decides: the branch's own weights, a path that
//! must end badly, leaving a loop, and what is compared (after Ball and Larus).

use bisel_ir::{self as ir, FloatPredicate, IntPredicate, Op, Type};
use bisel_machine::{Block, Flow, Function};

use super::blocks::Skeleton;

const EXIT: f32 = 1.0 / 31.0;
const LIKELY: f32 = 0.625;

/// How often a block may be expected to run, beside one of which nothing is known.
const COLD_CALL: f32 = 1.0 / 16.0;
const FATAL: f32 = 1.0 / 65536.0;

pub fn weigh_edges(generic: &ir::Function, out: &mut Function, flow: &Flow, skeleton: &Skeleton) {
    let warmth = warmth(generic, out, flow, skeleton);
    for &block in generic.layout() {
        let body = skeleton.body(block);
        if out.block(body).successors.len() < 2 {
            continue;
        }
        let inst = generic.def(generic.block(block).terminator());
        let is_exit = |to: Block| flow.loop_of(body).is_some_and(|it| !flow.contains(it, to));
        let edges = &mut out.block_mut(body).successors;
        for edge in edges.iter_mut() {
            edge.probability =
                warmth[edge.target.index()] * if is_exit(edge.target) { EXIT } else { 1.0 };
        }
        let first = match inst.op {
            Op::Branch if inst.words[1] != 0 => Some(inst.words[1] as f32 / 65536.0),
            Op::Branch if edges[0].probability == edges[1].probability => {
                Some(by_condition(generic, inst.arg(0)))
            }
            _ => None,
        };
        if let Some(first) = first {
            (edges[0].probability, edges[1].probability) = (first, 1.0 - first);
        }
        let total: f32 = edges.iter().map(|edge| edge.probability).sum();
        edges.iter_mut().for_each(|edge| edge.probability /= total);
    }
}

/// By machine block. A block is no warmer than the warmest that it leads on to.
fn warmth(generic: &ir::Function, out: &Function, flow: &Flow, skeleton: &Skeleton) -> Vec<f32> {
    let mut warmth = vec![1.0f32; out.block_count()];
    let is_cold_call =
        |inst: &ir::Inst| inst.op == Op::Call && generic.call_signature(inst).info.is_cold;
    for &block in generic.layout() {
        let data = generic.block(block);
        let insts = &generic.insts()[data.start as usize..data.end as usize];
        if generic.def(data.terminator()).op == Op::Unreachable
            || generic.landing_pad(block).is_some()
        {
            warmth[skeleton.body(block).index()] = FATAL;
        } else if insts.iter().any(is_cold_call) {
            warmth[skeleton.body(block).index()] = COLD_CALL;
        }
    }
    for &block in flow.reverse_postorder.iter().rev() {
        let onward =
            |to: Block| if flow.is_back_edge(block, to) { 1.0 } else { warmth[to.index()] };
        if let Some(warmest) = out.successors(block).map(onward).reduce(f32::max) {
            warmth[block.index()] = warmth[block.index()].min(warmest);
        }
    }
    warmth
}

/// The chance that a condition holds.
fn by_condition(generic: &ir::Function, condition: ir::Value) -> f32 {
    use IntPredicate::*;
    let test = generic.def(condition);
    let is_likely = match test.op {
        Op::ICmp => {
            let tested = generic.def(test.arg(0));
            let is_one_bit = tested.op == Op::And
                && generic.as_const(tested.arg(1)).is_some_and(|mask| mask.count_ones() == 1);
            match (IntPredicate::ALL[test.immediate() as usize], generic.as_const(test.arg(1))) {
                _ if is_one_bit => return 0.5,
                (predicate @ (Eq | Ne), Some(0 | -1)) => predicate == Ne,
                (predicate @ (Eq | Ne), None) if test.ty() == Type::I64 => predicate == Ne,
                (Slt | Sle, Some(0 | 1)) => false,
                (Sgt | Sge, Some(0 | -1)) => true,
                _ => return 0.5,
            }
        }
        Op::FCmp => match FloatPredicate::ALL[test.immediate() as usize] {
            FloatPredicate::Oeq | FloatPredicate::Ueq => false,
            FloatPredicate::One | FloatPredicate::Une => true,
            FloatPredicate::Uno => return FATAL,
            FloatPredicate::Ord => return 1.0 - FATAL,
            _ => return 0.5,
        },
        _ => return 0.5,
    };
    if is_likely { LIKELY } else { 1.0 - LIKELY }
}
