//! A block's tile of a product, on the plain arithmetic units; and the epilogue that all tiles share.
//!
//! The factors may be any expressions: they are computed on their way into shared memory. Beyond the
//! rows or columns they repeat the last, and beyond the terms they are zero.

use bisel_graph::lower;
use bisel_ir::{Op, Type, Value};

use super::POINTS_AT_ONCE;
use super::points::{self, Point, Scope};
use super::writer::Writer;
use crate::product::Product;
use crate::profile::THREADS;

pub const TILE: u32 = 64;
/// All that Vulkan is sure to have.
pub const SHARED: u32 = 16 << 10;
/// The threads that are side by side in a row. Each has every such column, of every such row.
const ACROSS: u64 = 16;
const DOWN: u64 = THREADS as u64 / ACROSS;
/// The bytes of each row or column that are in shared memory at once.
const DEPTH: u64 = 64;

pub struct Corner<'s> {
    pub product: &'s Product,
    /// That of its batch.
    pub point: Point<'s>,
    /// Its first row and column.
    pub first: [Value; 2],
    pub size: u64,
}

impl<'s> Corner<'s> {
    pub fn new(
        writer: &mut Writer,
        product: &'s Product,
        scope: &'s Scope,
        block: Value,
        size: u32,
    ) -> Corner<'s> {
        let size = u64::from(size);
        let [rest, column] = writer.divide(block, product.extent(1).div_ceil(size));
        let [batch, row] = writer.divide(rest, product.extent(0).div_ceil(size));
        let point = Point::origin(writer, scope).at(writer, &product.batch, batch);
        Corner {
            product,
            point,
            first: [row, column].map(|it| writer.with(Op::Mul, it, size)),
            size,
        }
    }

    /// Stores some rows of the tile, whose sums are in shared memory with so many bytes for a row.
    /// That lets neighbouring threads store side by side, and keeps the epilogue in one loop.
    pub fn finish(&self, writer: &mut Writer, rows: std::ops::Range<u64>, pitch: u64) {
        let (product, nest) = (self.product, &self.product.nest);
        let (ty, edges) = (
            nest.body.ty(nest.sums[0].next),
            [0, 1].map(|side| !product.extent(side).is_multiple_of(self.size)),
        );
        let at_once = if edges == [false; 2] && nest.body.len() < 100 { POINTS_AT_ONCE } else { 1 };
        let (count, first_row) =
            ((rows.end - rows.start) * self.size, writer.with(Op::Add, self.first[0], rows.start));
        writer.strided(
            writer.thread,
            [THREADS.into(), count, at_once],
            Vec::new(),
            |writer, indices, none| {
                let cell = |&index: &Value| {
                    let [row, column] = writer.divide(index, self.size);
                    let start = writer.mul_add(row, pitch, writer.shared);
                    let address = writer.mul_add(column, ty.bytes().into(), start);
                    (
                        [
                            writer.apply(Op::Add, first_row, row),
                            writer.apply(Op::Add, self.first[1], column),
                        ],
                        address,
                    )
                };
                let cells: Vec<([Value; 2], Value)> = indices.iter().map(cell).collect();
                let tests = (0..2)
                    .filter(|&side| edges[side])
                    .map(|side| writer.below(cells[0].0[side], product.extent(side)));
                let is_within =
                    Vec::from_iter(tests).into_iter().reduce(|a, b| writer.apply(Op::And, a, b));
                writer.when(is_within, none, |writer, none| {
                    let point = |&([row, column], address): &([Value; 2], Value)| {
                        let mut point = self.point.at(writer, &product.sides[0], row).at(
                            writer,
                            &product.sides[1],
                            column,
                        );
                        let sum = writer.load_shared(ty, address, 0);
                        point.complete(writer, &[sum]);
                        point
                    };
                    let points = cells.iter().map(point).collect();
                    points::store(writer, points);
                    none
                })
            },
        );
    }
}

/// In shared memory, each term of an operand has a row. One more element spreads a column over the banks.
struct Layout {
    ty: Type,
    size: u64,
    depth: u64,
    pitch: u64,
}

pub fn run(writer: &mut Writer, product: &Product, block: Value) {
    let (scope, ty) =
        (Scope::global(&product.nest), product.nest.body.ty(product.nest.sums[0].next));
    let (corner, tile, size) =
        (Corner::new(writer, product, &scope, block, TILE), u64::from(TILE), u64::from(ty.bytes()));
    let layout = Layout { ty, size, depth: DEPTH / size, pitch: (tile + 1) * size };
    let [row, column] = writer.divide(writer.thread, ACROSS);
    let (rows, columns) = (tile / DOWN, tile / ACROSS);
    let zeros = vec![writer.out.zero(ty); (rows * columns) as usize];
    let sums =
        writer.repeat(product.depth().div_ceil(layout.depth), zeros, |writer, turn, sums| {
            (0..2).for_each(|side| stage(writer, &corner, &layout, side, turn));
            writer.barrier();
            let sums = writer.repeat(layout.depth, sums, |writer, term, sums| {
                let start = writer.mul_add(term, layout.pitch, writer.shared);
                let [left, right] = [(0, row, rows, DOWN), (1, column, columns, ACROSS)].map(
                    |(side, own, count, apart)| {
                        let (address, offset) =
                            (writer.mul_add(own, size, start), side * layout.depth * layout.pitch);
                        Vec::from_iter((0..count).map(|index| {
                            writer.load_shared(ty, address, offset + index * apart * size)
                        }))
                    },
                );
                let pairs = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b)));
                pairs.zip(sums).map(|((a, b), sum)| mul_add(writer, ty, [a, b, sum])).collect()
            });
            writer.barrier();
            sums
        });
    let (pitch, start) = (tile * size, writer.mul_add(column, size, writer.shared));
    let (address, at_once) = (writer.mul_add(row, pitch, start), u64::from(SHARED) / pitch);
    for (first, sums) in
        (0..).step_by(at_once as usize).zip(sums.chunks((at_once / DOWN * columns) as usize))
    {
        if first > 0 {
            writer.barrier();
        }
        for (index, &sum) in (0..).zip(sums) {
            writer.store_shared(
                sum,
                address,
                index / columns * DOWN * pitch + index % columns * ACROSS * size,
            );
        }
        writer.barrier();
        corner.finish(writer, first..first + at_once, pitch);
    }
}

fn mul_add(writer: &mut Writer, ty: Type, [a, b, sum]: [Value; 3]) -> Value {
    if ty.is_float() {
        return writer.out.ternary(Op::FMulAdd, ty, a, b, sum);
    }
    let product = writer.apply(Op::Mul, a, b);
    writer.apply(Op::Add, sum, product)
}

/// Neighbouring threads take what is side by side in memory.
fn stage(
    writer: &mut Writer,
    corner: &Corner,
    &Layout { ty, size, depth, pitch }: &Layout,
    side: usize,
    turn: Value,
) {
    let product = corner.product;
    let at_once = if product.nest.body.len() < 100 { POINTS_AT_ONCE } else { 1 };
    writer.strided(
        writer.thread,
        [THREADS.into(), depth * corner.size, at_once],
        Vec::new(),
        |writer, indices, none| {
            let element = |&index: &Value| {
                let [own, term] = match product.runs_along_terms(side) {
                    true => writer.divide(index, depth),
                    false => {
                        let [term, own] = writer.divide(index, corner.size);
                        [own, term]
                    }
                };
                let (across, along) = (
                    writer.apply(Op::Add, corner.first[side], own),
                    writer.mul_add(turn, depth, term),
                );
                let clamped = [(across, product.extent(side)), (along, product.depth())]
                    .map(|(it, end)| writer.with(Op::UMin, it, end - 1));
                let mut point = corner.point.at(writer, &product.sides[side], clamped[0]).at(
                    writer,
                    &product.terms,
                    clamped[1],
                );
                let mut value = point.value(writer, product.factors[side]);
                if !product.depth().is_multiple_of(depth) {
                    let (is_within, zero) = (
                        writer.below(along, product.depth()),
                        lower::constant(writer.out, ty, 0, 0),
                    );
                    value = writer.select(is_within, value, zero);
                }
                let start = writer.mul_add(term, pitch, writer.shared);
                (value, writer.mul_add(own, size, start))
            };
            for (value, address) in Vec::from_iter(indices.iter().map(element)) {
                writer.store_shared(value, address, side as u64 * depth * pitch);
            }
            none
        },
    );
}
