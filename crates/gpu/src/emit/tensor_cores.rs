//! A block's tile of a product on tensor cores: four warps with a quarter each.
//!
//! `cp.async` fills a ring of *slots* in shared memory, several ahead of the one that `ldmatrix` reads.
//! An operand lies there as it does in memory, with each row one chunk longer, so that the eight
//! rows of a matrix fall into different banks. What lies beyond an operand is zero.

use bisel_graph::lower::POINTER;
use bisel_ir::{Op, Value};

use super::points::Scope;
use super::tiles::Corner;
use super::writer::{WORD, Writer};
use crate::profile::THREADS;
use crate::tensor_cores::{self, TensorTiles};

const SLOTS: u64 = 4;
const CHUNK: u64 = tensor_cores::CHUNK as u64;
/// The bytes of a row or column in one slot, and in one `mma.sync`.
const DEPTH: u64 = 64;
const STEP: u64 = 32;
/// The rows or columns that one `ldmatrix` gives.
const FRAGMENT: u64 = 16;

/// One operand's part of a slot.
struct Part {
    offset: u64,
    lines: u64,
    /// The bytes of a line, without its padding.
    length: u64,
}

impl Part {
    fn of(tiles: &TensorTiles, side: usize) -> Part {
        let (size, element) = (u64::from(tiles.size), u64::from(tiles.element));
        let (lines, length) = if tiles.matrices[side].runs_along_terms {
            (size, DEPTH)
        } else {
            (DEPTH / element, size * element)
        };
        Part { offset: if side == 0 { 0 } else { Part::of(tiles, 0).end() }, lines, length }
    }

    fn pitch(&self) -> u64 {
        self.length + CHUNK
    }

    fn end(&self) -> u64 {
        self.offset + self.lines * self.pitch()
    }
}

/// The bytes of a row of sums, which take the slots' place at the end.
fn sums_pitch(tiles: &TensorTiles) -> u64 {
    4 * u64::from(tiles.size) + 32
}

pub fn shared(tiles: &TensorTiles) -> u32 {
    (SLOTS * Part::of(tiles, 1).end()).max(u64::from(tiles.size) * sums_pitch(tiles)) as u32
}

pub fn run(writer: &mut Writer, tiles: &TensorTiles, block: Value) {
    let (product, scope) = (&tiles.product, Scope::global(&tiles.product.nest));
    let (corner, ty) = (
        Corner::new(writer, product, &scope, block, tiles.size),
        product.nest.body.ty(product.nest.sums[0].next),
    );
    let (turns, half) =
        ((product.depth() * u64::from(tiles.element)).div_ceil(DEPTH), corner.size / 2);
    let [warp, lane] = writer.divide(writer.thread, 32);
    let quarter = writer.divide(warp, 2).map(|it| writer.with(Op::Mul, it, half));
    let starts =
        tiles.matrices.each_ref().map(|it| corner.point.clone().address(writer, &it.start));
    let fetch = |writer: &mut Writer, turn: Value| {
        (0..2).for_each(|side| copy(writer, tiles, &corner, side, starts[side], turn))
    };
    for turn in 0..SLOTS - 1 {
        if turn < turns {
            let turn = writer.int(turn);
            fetch(writer, turn);
        }
        writer.native("gpu.commit_copies", &[], None);
    }
    // By fragment of rows, then by eight columns, four each.
    let zeros = vec![writer.out.zero(ty); (half * half / 32) as usize];
    let sums = writer.repeat(turns, zeros, |writer, turn, mut sums| {
        wait(writer, SLOTS - 2);
        let ahead = writer.with(Op::Add, turn, SLOTS - 1);
        let is_needed = writer.below(ahead, turns);
        writer.when(Some(is_needed), Vec::new(), |writer, none| {
            fetch(writer, ahead);
            none
        });
        writer.native("gpu.commit_copies", &[], None);
        let slot = slot(writer, tiles, turn);
        for step in 0..DEPTH / STEP {
            let [left, right] = [0, 1]
                .map(|side| fragments(writer, tiles, side, [slot, quarter[side], lane], step));
            let halves: Vec<&[Value]> = right.iter().flat_map(|it| it.chunks(2)).collect();
            for ((a, b), sums) in
                left.iter().flat_map(|a| halves.iter().map(move |b| (a, b))).zip(sums.chunks_mut(4))
            {
                let next = writer.quad(&tiles.native, &[&a[..], b, sums].concat(), ty);
                sums.copy_from_slice(&next);
            }
        }
        sums
    });
    wait(writer, 0);

    // A lane has two neighbouring columns, in its group's row and in the one eight below.
    let ([group, pair], pitch) = (writer.divide(lane, 4), sums_pitch(tiles));
    let (row, column) =
        (writer.apply(Op::Add, quarter[0], group), writer.mul_add(pair, 2, quarter[1]));
    let start = writer.mul_add(row, pitch, writer.shared);
    let address = writer.mul_add(column, 4, start);
    for (index, sum) in (0..).zip(sums) {
        let (down, across) = (index / 4 / (half / 8), index / 4 % (half / 8));
        writer.store_shared(
            sum,
            address,
            (FRAGMENT * down + 8 * (index >> 1 & 1)) * pitch + 4 * (8 * across + (index & 1)),
        );
    }
    writer.barrier();
    corner.finish(writer, 0..corner.size, pitch);
}

/// After it, every thread's older copies have arrived, and all have finished with the slot before.
fn wait(writer: &mut Writer, pending: u64) {
    let pending = writer.int(pending);
    writer.native("gpu.wait_copies", &[pending], None);
    writer.barrier();
}

fn slot(writer: &mut Writer, tiles: &TensorTiles, turn: Value) -> Value {
    let [_, index] = writer.divide(turn, SLOTS);
    writer.mul_add(index, Part::of(tiles, 1).end(), writer.shared)
}

/// Starts this thread's copies of one operand, for one turn.
fn copy(
    writer: &mut Writer,
    tiles: &TensorTiles,
    corner: &Corner,
    side: usize,
    start: Value,
    turn: Value,
) {
    let (part, matrix, element) =
        (Part::of(tiles, side), &tiles.matrices[side], u64::from(tiles.element));
    // Each is its first index, its end, the size of a tile along it, and its step in memory.
    let across = (corner.first[side], tiles.product.extent(side), corner.size, matrix.steps[0]);
    let along = (
        writer.with(Op::Mul, turn, DEPTH / element),
        tiles.product.depth(),
        DEPTH / element,
        matrix.steps[1],
    );
    let (major, minor) = if matrix.runs_along_terms { (across, along) } else { (along, across) };
    let ([line, chunk], slot) =
        (writer.divide(writer.thread, part.length / CHUNK), slot(writer, tiles, turn));
    let to = writer.mul_add(line, part.pitch(), slot);
    let (to, mut first, mut bytes) = (
        writer.mul_add(chunk, CHUNK, to),
        writer.mul_add(chunk, CHUNK / element, minor.0),
        writer.int(CHUNK),
    );
    let zero = writer.int(0);
    if !minor.1.is_multiple_of(minor.2) {
        // A copy of nothing still gets an address within the operand.
        let (is_within, end) = (writer.below(first, minor.1), writer.int(minor.1));
        let left = writer.apply(Op::Sub, end, first);
        let left = writer.with(Op::UMin, left, CHUNK / element);
        let left = writer.with(Op::Mul, left, element);
        (first, bytes) =
            (writer.select(is_within, first, zero), writer.select(is_within, left, zero));
    }
    let first = writer.recast(first, POINTER);
    let (start, first_line) =
        (writer.mul_add(first, element, start), writer.apply(Op::Add, major.0, line));
    for lines in (0..part.lines).step_by((u64::from(THREADS) * CHUNK / part.length) as usize) {
        let (mut line, mut bytes) = (writer.with(Op::Add, first_line, lines), bytes);
        if !major.1.is_multiple_of(major.2) {
            let is_within = writer.below(line, major.1);
            (line, bytes) =
                (writer.select(is_within, line, zero), writer.select(is_within, bytes, zero));
        }
        let line = writer.recast(line, POINTER);
        let (from, offset) = (
            writer.mul_add(line, major.3 as u64, start),
            writer.int(part.offset + lines * part.pitch()),
        );
        writer.native("gpu.copy_async", &[to, offset, from, bytes], None);
    }
}

/// A warp's part of one operand for one step. The four matrices of a fragment come in the order in
/// which `mma.sync` takes them, since the hardware wants its operands in adjacent registers: on the left
/// the rows change first, and on the right the terms.
fn fragments(
    writer: &mut Writer,
    tiles: &TensorTiles,
    side: usize,
    [slot, first, lane]: [Value; 3],
    step: u64,
) -> Vec<[Value; 4]> {
    let (part, [matrix, line]) = (Part::of(tiles, side), writer.divide(lane, 8));
    let halves = writer.divide(matrix, 2);
    let (later, further) = (halves[side], halves[1 - side]);
    let (across, pitch, element) =
        (writer.mul_add(further, 8, first), part.pitch(), u64::from(tiles.element));
    // The bytes from one row or column to the next, and from 16 bytes of terms to the next.
    let (native, apart, deeper) = match tiles.matrices[side].runs_along_terms {
        true => ("gpu.load_matrices", pitch, CHUNK),
        false => ("gpu.load_matrices_transposed", element, CHUNK / element * pitch),
    };
    let address = [(line, pitch), (across, apart), (later, deeper)]
        .into_iter()
        .fold(slot, |sum, (it, bytes)| writer.mul_add(it, bytes, sum));
    let load = |index: u64| {
        let offset =
            writer.int(part.offset + index * FRAGMENT * apart + step * STEP / CHUNK * deeper);
        writer.quad(native, &[address, offset], WORD)
    };
    (0..u64::from(tiles.size) / 2 / FRAGMENT).map(load).collect()
}
