//! Merges adjacent stores of constants, or of the bytes of one value, into wider ones.
//!
//! A store may move down to another if only stores to other bytes of the same object are in between.

use bisel_ir::{Block, Inst, Op, Type, Value};
use smallvec::SmallVec;

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Graph, VECTOR};
use crate::numbers::mask;
use crate::place::Place;

const MAX_OPEN: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Number(u64),
    /// The bytes of a value from this bit up, and whether they are stored in reverse.
    Part(Value, i64, bool),
    Other,
}

#[derive(Clone, Copy)]
struct Piece {
    store: Value,
    place: Place,
    contents: Contents,
}

pub fn merge(graph: &mut Graph, flow: &mut Flow, env: &Environment) {
    flow.find_edges(graph);
    flow.order.iter().for_each(|&block| merge_in(graph, block, env));
    graph.sweep();
}

fn merge_in(graph: &mut Graph, block: Block, env: &Environment) {
    let (mut open, mut next) = (SmallVec::<[Piece; MAX_OPEN]>::new(), graph.first(block));
    while next != Value::NONE {
        let (store, inst) = (next, graph.raw(next));
        next = graph.next(store);
        if inst.op != Op::Store || inst.mem_flags().is_volatile() {
            if inst.op == Op::Load || inst.has_effect() {
                open.clear();
            }
            continue;
        }
        let mut piece =
            Piece { store, place: Place::of(graph, store), contents: contents(graph, store) };
        open.retain(|other| !other.place.may_overlap(&piece.place));
        while let Some((index, merged)) =
            (0..open.len()).rev().find_map(|it| Some((it, join(graph, env, open[it], piece)?)))
        {
            graph.remove(open.remove(index).store);
            piece = merged;
        }
        if open.len() == MAX_OPEN {
            open.remove(0);
        }
        open.extend((piece.contents != Contents::Other).then_some(piece));
    }
}

fn contents(graph: &Graph, store: Value) -> Contents {
    let (ty, value) = (graph.raw(store).ty(), graph.arg(store, 0));
    if !matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64) {
        return Contents::Other;
    } else if let Some(number) = graph.number(value) {
        return Contents::Number(number as u64 & mask(ty));
    }
    let Some(whole) = graph.matching(value, Op::Trunc).map(|it| it.arg(0)) else {
        return Contents::Other;
    };
    let shifted = graph.with_number(whole, Op::LShr).or_else(|| graph.with_number(whole, Op::AShr));
    let (source, bit) = shifted.unwrap_or((whole, 0));
    let is_inside = (0..=i64::from(graph.ty(source).bits() - ty.bits())).contains(&bit);
    if is_inside { Contents::Part(source, bit, false) } else { Contents::Other }
}

/// Makes the later store do the work of both.
fn join(graph: &mut Graph, env: &Environment, earlier: Piece, later: Piece) -> Option<Piece> {
    let (size, distance) = (later.place.size, earlier.place.distance_to(&later.place)?);
    if earlier.place.size != size || distance.unsigned_abs() != size.into() {
        return None;
    }
    let (low, high) = if distance > 0 { (earlier, later) } else { (later, earlier) };
    let (first, bits) = (graph.inst(low.store), i64::from(8 * size));
    if !env.addressing.fast_unaligned && 1 << first.mem_flags().align_log2().min(8) < 2 * size {
        return None;
    }
    let is_in_order = |reversed: bool, wanted: bool| size == 1 || reversed == wanted;
    let contents = match (low.contents, high.contents) {
        (Contents::Number(0), Contents::Number(0)) if size == 8 && env.has(Op::Store, VECTOR) => {
            Contents::Other
        }
        _ if size == 8 => return None,
        (Contents::Number(low), Contents::Number(high)) => Contents::Number(high << bits | low),
        (Contents::Part(a, low, x), Contents::Part(b, high, y)) if a == b && x == y => {
            if high == low + bits && is_in_order(x, false) {
                Contents::Part(a, low, false)
            } else if low == high + bits && is_in_order(x, true) && env.has(Op::Bswap, Type::I64) {
                Contents::Part(a, high, true)
            } else {
                return None;
            }
        }
        _ => return None,
    };
    let (at, ty) = (later.store, if size == 8 { VECTOR } else { Type::int(16 * size) });
    let value = match contents {
        Contents::Number(number) => graph.int(ty, number as i64),
        Contents::Part(source, bit, is_reversed) => {
            let shifted = if bit == 0 { source } else { graph.with(at, Op::LShr, source, bit) };
            let part = graph.convert(at, Op::Trunc, ty, shifted);
            if is_reversed {
                graph.insert(at, Inst::new(Op::Bswap, ty, [part.0, 0, 0]))
            } else {
                part
            }
        }
        Contents::Other => graph.bytes(ty, &[]),
    };
    graph.rewrite(at, Inst::new(Op::Store, ty, [value.0, first.words[1], first.words[2]]));
    Some(Piece { store: at, place: Place::of(graph, at), contents })
}
