//! A block's row, stage by stage. Sums are combined within each warp or subgroup, and then through shared memory.

use bisel_graph::{identity, lower};
use bisel_ir::{IntPredicate, Op, Type, Value};

use super::points::{self, Point, Scope};
use super::points_at_once;
use super::writer::{WORD, Writer};
use crate::mapping::{count, reducing_dims};
use crate::rows::{Rows, Stage};

const WARP: u32 = 32;

pub fn run(writer: &mut Writer, rows: &Rows, row: Value) {
    let (mut free, threads) = (rows.shared, u64::from(rows.threads));
    for (index, stage @ Stage { nest, outer, inner }) in rows.stages.iter().enumerate() {
        if index > 0 {
            writer.barrier();
        }
        let scope = Scope { nest, rows: Some((rows, stage)) };
        let mut start = Point::origin(writer, &scope).at(writer, outer, row);
        if nest.sums.is_empty() {
            writer.strided(
                writer.thread,
                [threads, count(nest, inner), points_at_once(nest)],
                Vec::new(),
                |writer, indices, none| {
                    let points =
                        indices.iter().map(|&index| start.at(writer, inner, index)).collect();
                    points::store(writer, points);
                    none
                },
            );
            continue;
        }
        let combiner = |sum: usize| {
            (
                nest.combiner(sum).expect("its terms may come in any order"),
                nest.body.ty(nest.sums[sum].next),
            )
        };
        let combiners: Vec<(Op, Type)> = (0..nest.sums.len()).map(combiner).collect();
        let nothing = combiners
            .iter()
            .map(|&(op, ty)| lower::constant(writer.out, ty, identity(op, ty), 0))
            .collect();
        let own = start.sum(writer, &reducing_dims(nest), (writer.thread, threads), nothing);
        let mut parts: Vec<Part> = Vec::new();
        for (&(op, ty), value) in combiners.iter().zip(own) {
            parts.push(Part { op, ty, value: within_group(writer, op, value), offset: free });
            free += rows.bytes_for_parts(ty, writer.api);
        }
        let has_groups = !writer.api.is_cuda() || rows.threads > WARP;
        if has_groups {
            publish(writer, &parts);
        }
        let is_first = writer.below(writer.thread, 1);
        writer.when(Some(is_first), Vec::new(), |writer, none| {
            let totals: Vec<Value> = parts
                .iter()
                .map(|it| if has_groups { gather(writer, it, rows) } else { it.value })
                .collect();
            start.complete(writer, &totals);
            points::store(writer, vec![start]);
            none
        });
    }
}

/// A sum within one warp or subgroup, and where those of the block go in shared memory.
struct Part {
    op: Op,
    ty: Type,
    value: Value,
    offset: u64,
}

impl Part {
    fn address(&self, writer: &mut Writer, group: Value) -> Value {
        writer.mul_add(group, self.ty.bytes().max(4).into(), writer.shared)
    }
}

fn with_neighbour(writer: &mut Writer, op: Op, value: Value, mask: Value) -> Value {
    let words = Vec::from_iter(
        writer.split_words(value).into_iter().map(|it| writer.word("gpu.shuffle_xor", &[it, mask])),
    );
    let other = writer.join_words(&words, writer.out.type_of(value));
    writer.apply(op, value, other)
}

fn within_group(writer: &mut Writer, op: Op, value: Value) -> Value {
    let ty = writer.out.type_of(value);
    if writer.api.is_cuda() {
        return (0..WARP.ilog2()).fold(value, |value, bit| {
            let mask = writer.int(1 << bit);
            with_neighbour(writer, op, value, mask)
        });
    } else if matches!((op, ty), (Op::FAdd, Type::F32) | (Op::Add, WORD)) {
        return writer.native("gpu.subgroup_add", &[value], Some(ty));
    }
    // Vulkan's own minimum and maximum leave NaNs open.
    let (size, one) = (writer.word("gpu.subgroup_size", &[]), writer.int(1));
    let has_several = writer.out.icmp(IntPredicate::Ult, WORD, one, size);
    writer.when(Some(has_several), vec![value, one], |writer, carried| {
        writer.repeat_while(carried, |writer, carried| {
            let next = [
                with_neighbour(writer, op, carried[0], carried[1]),
                writer.with(Op::Shl, carried[1], 1),
            ];
            (writer.out.icmp(IntPredicate::Ult, WORD, next[1], size), next.into())
        })
    })[0]
}

fn publish(writer: &mut Writer, parts: &[Part]) {
    let [group, lane] = match writer.api.is_cuda() {
        true => writer.divide(writer.thread, WARP.into()),
        false => ["gpu.subgroup", "gpu.lane"].map(|name| writer.word(name, &[])),
    };
    let is_first = writer.below(lane, 1);
    writer.when(Some(is_first), Vec::new(), |writer, none| {
        for part in parts {
            let address = part.address(writer, group);
            writer.store_shared(part.value, address, part.offset);
        }
        none
    });
    writer.barrier();
}

fn gather(writer: &mut Writer, part: &Part, rows: &Rows) -> Value {
    let groups = if writer.api.is_cuda() {
        writer.int((rows.threads / WARP).into())
    } else {
        writer.word("gpu.subgroups", &[])
    };
    let first =
        vec![lower::constant(writer.out, part.ty, identity(part.op, part.ty), 0), writer.int(0)];
    writer.repeat_while(first, |writer, carried| {
        let address = part.address(writer, carried[1]);
        let own = writer.load_shared(part.ty, address, part.offset);
        let next = [writer.apply(part.op, carried[0], own), writer.with(Op::Add, carried[1], 1)];
        (writer.out.icmp(IntPredicate::Ult, WORD, next[1], groups), next.into())
    })[0]
}
