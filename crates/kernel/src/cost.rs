//! Estimates the cycles of a leaf, and finds the best tile for given columns.
//!
//! A tile computes each node once for each row and column that the node changes with. Its time is
//! that of the busiest unit, or the latency of its sums. `memory` adds what the caches cost.

mod memory;

use bisel_graph::{Access, Dot, Id, Nest, Node, Role};
use bisel_ir::{Op, Shape};

use crate::Machine;
use crate::machine::LINE;
use crate::plan::{Columns, Piece, Tile};

/// A loop's own instructions.
const LOOP_OVERHEAD: f64 = 3.0;
/// Sums are written out in full up to so many instructions, which keeps compiling quick.
const MOST_UNROLLED: f64 = 360.0;
const MOST_ROWS: u32 = 16;

/// The bits of a node's class.
const BY_ROW: usize = 1;
const BY_COLUMN: usize = 2;

#[derive(Clone, Copy)]
struct Lanes {
    dim: usize,
    count: u32,
}

#[derive(Clone, Copy, Default)]
struct Work {
    /// In units of a multiplication.
    arithmetic: f64,
    loads: f64,
    stores: f64,
    instructions: f64,
    /// Cycles for each lane, of what no vector instruction does.
    serial: f64,
}

impl Work {
    /// `count` instructions that each take `size` turns of their unit, and have `lanes` between them.
    fn add(&mut self, other: &Work, count: f64, size: f64, lanes: f64) {
        self.arithmetic += other.arithmetic * size;
        self.loads += other.loads * size;
        self.stores += other.stores * size;
        self.instructions += other.instructions * count;
        self.serial += other.serial * lanes;
    }
}

/// A nest's work by class, for one choice of row and column dimensions.
#[derive(Default)]
struct Summary {
    step: [Work; 4],
    finish: [Work; 4],
    sums: [u32; 4],
    /// The values that a step's other classes use.
    shared: [u32; 4],
}

pub struct Analysis<'a> {
    pub nest: &'a Nest,
    pub machine: &'a Machine,
    pub dependences: Vec<u64>,
    /// By node: whether each step computes it.
    pub in_step: Vec<bool>,
    pub is_reorderable: bool,
}

/// Whether the operation is a call, or otherwise takes one lane at a time.
pub fn is_serial(node: &Node) -> bool {
    match node {
        Node::Apply(op, ..) => {
            (Op::Sin..=Op::Ldexp).contains(op)
                || matches!(op, Op::FRem | Op::SDiv | Op::UDiv | Op::SRem | Op::URem)
        }
        _ => matches!(node, Node::Call(..)),
    }
}

/// The time of two things that go on at once. The nearer they are, the more they hold each other up.
fn overlapped(a: f64, b: f64) -> f64 {
    let (short, long) = (a.min(b), a.max(b).max(f64::MIN_POSITIVE));
    long + 0.25 * short * short / long
}

impl<'a> Analysis<'a> {
    pub fn new(nest: &'a Nest, machine: &'a Machine) -> Analysis<'a> {
        let (dependences, reducing) = (nest.dependences(), nest.mask_of(Role::Reducing));
        let needed = nest.body.needed_by(nest.sums.iter().map(|sum| sum.next));
        let in_step = needed
            .iter()
            .zip(&dependences)
            .map(|(&is_needed, mask)| is_needed && mask & reducing != 0)
            .collect();
        let is_reorderable = (0..nest.sums.len()).all(|sum| nest.combiner(sum).is_some());
        Analysis { nest, machine, dependences, in_step, is_reorderable }
    }

    fn access_work(
        &self,
        access: &Access,
        size: u32,
        along: Option<Lanes>,
        is_store: bool,
    ) -> Work {
        // The share of vectors that lie across two lines, where rows do not start at whole vectors.
        let straddles = along.map_or(0.0, |Lanes { dim, count }| {
            let bytes = (u64::from(count).min(self.nest.dims[dim].extent) * u64::from(size))
                .next_power_of_two();
            let others = access.at.terms().filter(|it| it.0 != dim);
            let alignment = 1 << others.fold(bytes, |all, it| all | it.1 as u64).trailing_zeros();
            (bytes - alignment) as f64 / LINE as f64
        });
        let along = along.map(|it| it.dim);
        let step = along.map_or(size.into(), |dim| access.at.step(dim));
        let is_scattered = access
            .extra
            .zip(along)
            .is_some_and(|(extra, dim)| self.dependences[extra.index()] >> dim & 1 != 0);
        let (loads, stores) =
            if is_store { (0.0, 1.0 + straddles) } else { (1.0 + straddles, 0.0) };
        let serial = match step == i64::from(size) && !is_scattered {
            true => 0.0,
            false if is_scattered => 2.5,
            false if !is_store && step == 2 * i64::from(size) => 0.3,
            false => 1.2,
        };
        Work { loads, stores, serial, instructions: 1.0, arithmetic: 0.0 }
    }

    /// `along` has its lanes, if it is a vector.
    fn node_work(&self, id: Id, along: Option<Lanes>) -> Work {
        let (body, machine) = (&self.nest.body, self.machine);
        let (arithmetic, instructions) = match body.node(id) {
            Node::Load(access) => {
                return self.access_work(access, body.ty(id).bytes(), along, false);
            }
            Node::Apply(Op::SDiv | Op::UDiv | Op::SRem | Op::URem, ..) => {
                return Work { serial: 8.0, ..Work::default() };
            }
            node if is_serial(node) => {
                return Work {
                    serial: if along.is_some() { 45.0 } else { 40.0 },
                    ..Work::default()
                };
            }
            Node::Const(_)
            | Node::Input(_)
            | Node::Carried(_)
            | Node::Total(_)
            | Node::Apply(Op::Bitcast, ..) => (0.0, 0.0),
            Node::Apply(Op::FMulAdd, ..) if !machine.fuses() => (1.5, 3.0),
            Node::Dot(Dot::SignedPairs, _) => (1.3, 2.0),
            Node::Apply(Op::FMulAdd | Op::Fma | Op::FMul | Op::Mul, ..) | Node::Dot(..) => {
                (1.0, 1.0)
            }
            Node::Apply(Op::FDiv | Op::Sqrt, ..) => (7.0, 1.0),
            Node::Apply(Op::Maximum | Op::Minimum | Op::MaxNum | Op::MinNum, ..) => (2.5, 4.0),
            Node::Apply(op, ..) if op.shape() == Shape::Convert => (1.5, 1.5),
            Node::Widen(..) | Node::Narrow(..) | Node::Index(_) => (1.5, 1.5),
            _ => (0.6, 1.0),
        };
        Work { arithmetic, instructions, ..Work::default() }
    }

    fn summary(&self, row: Option<usize>, columns: Columns) -> Summary {
        let (nest, mut summary) = (self.nest, Summary::default());
        let class_of = |mask: u64| {
            [row, columns.dim]
                .into_iter()
                .rev()
                .fold(0, |class, dim| class << 1 | dim.map_or(0, |dim| mask >> dim & 1) as usize)
        };
        let class = |id: Id| class_of(self.dependences[id.index()]);
        let along = |class: usize| {
            columns
                .dim
                .filter(|_| class & BY_COLUMN != 0 && columns.lanes > 0)
                .map(|dim| Lanes { dim, count: columns.lanes })
        };
        let mut is_shared = vec![false; nest.body.len()];
        for id in nest.body.ids() {
            let phase =
                if self.in_step[id.index()] { &mut summary.step } else { &mut summary.finish };
            phase[class(id)].add(&self.node_work(id, along(class(id))), 1.0, 1.0, 1.0);
            for &operand in nest
                .body
                .node(id)
                .operands()
                .iter()
                .filter(|it| self.in_step[it.index()] && class(**it) != class(id))
            {
                if !std::mem::replace(&mut is_shared[operand.index()], true) {
                    summary.shared[class(operand)] += 1;
                    let is_splat = along(class(id)).is_some() && along(class(operand)).is_none();
                    if is_splat
                        && !(matches!(nest.body.node(operand), Node::Load(_))
                            && self.machine.fuses())
                    {
                        summary.step[class(operand)].add(
                            &Work { arithmetic: 1.0, instructions: 1.0, ..Work::default() },
                            1.0,
                            1.0,
                            1.0,
                        );
                    }
                }
            }
        }
        for sum in &nest.sums {
            summary.sums[class(sum.next) | class(sum.start)] += 1;
            let start_and_end = Work { arithmetic: 0.6, instructions: 2.0, ..Work::default() };
            summary.finish[class(sum.next)].add(&start_and_end, 1.0, 1.0, 1.0);
        }
        for store in &nest.stores {
            let class = class_of(store.access.at.dims());
            summary.finish[class].add(
                &self.access_work(
                    &store.access,
                    nest.body.ty(store.value).bytes(),
                    along(class),
                    true,
                ),
                1.0,
                1.0,
                1.0,
            );
        }
        summary
    }

    fn fits(&self, summary: &Summary, tile: &Tile) -> bool {
        let (rows, count) = (tile.rows, tile.columns.count);
        let sums = summary
            .sums
            .iter()
            .zip([1, rows, count, rows * count])
            .map(|(sums, cells)| sums * cells)
            .sum::<u32>();
        let [by_none, by_row, by_column, _] = summary.shared;
        let by_row = if count == 1
            && self.machine.has("dense.mul_add_splat", bisel_ir::Type::F32.filling(16))
        {
            0
        } else {
            by_row
        };
        let operands = by_none + (by_column * count + by_row).min(by_row * rows + by_column);
        let own =
            summary.step[BY_COLUMN | if tile.row.is_some() { BY_ROW } else { 0 }].instructions;
        sums * tile.ways + operands + (own as u32).saturating_sub(1).min(4)
            <= self.machine.registers
            || rows * count * tile.ways == 1
    }

    /// The work of one tile of that size.
    fn total(
        &self,
        by_class: &[Work; 4],
        rows: f64,
        pieces: impl Iterator<Item = Piece>,
        columns: Columns,
    ) -> Work {
        let turns = |lanes: u32| {
            f64::from((lanes * columns.size).div_ceil(self.machine.core.datapath).max(1))
        };
        let (count, size, lanes) = pieces.fold((0.0, 0.0, 0.0), |sum, it| {
            (sum.0 + 1.0, sum.1 + turns(it.lanes), sum.2 + f64::from(it.active))
        });
        let mut work = Work::default();
        for (class, own) in by_class.iter().enumerate() {
            let times = if class & BY_ROW != 0 { rows } else { 1.0 };
            match class & BY_COLUMN != 0 {
                true => work.add(own, times * count, times * size, times * lanes),
                false => work.add(own, times, times, times),
            }
        }
        work
    }

    fn time(&self, work: &Work) -> f64 {
        let core = &self.machine.core;
        let units = [
            work.arithmetic / core.multiplies,
            work.loads / core.loads,
            work.stores,
            work.instructions / core.issues,
        ];
        // Units that are nearly as busy get in the way.
        units.into_iter().fold(0.0, f64::max) + 0.04 * units.iter().sum::<f64>() + work.serial
    }

    /// Also settles how far its sums are unrolled.
    fn compute(&self, summary: &Summary, tile: &mut Tile) -> f64 {
        let (nest, columns, core) = (self.nest, tile.columns, &self.machine.core);
        let (reduces, own) = (
            columns.reduces(nest),
            [tile.row, columns.dim].into_iter().flatten().fold(0, |mask, dim| mask | 1 << dim),
        );
        let (tiles, steps) = (
            nest.points(!own & !nest.mask_of(Role::Reducing)),
            nest.points(!own & nest.mask_of(Role::Reducing)),
        );
        let runs = |dim: Option<usize>| {
            dim.map_or(vec![(1, 1)], |dim| tile.runs(dim, nest.dims[dim].extent).collect())
        };
        let (mut cycles, mut code) = (0.0, 0.0);
        let column_runs = runs(columns.dim);
        for (row_count, rows) in runs(tile.row) {
            let mut stepping = 0.0;
            for &(count, width) in &column_runs {
                let pieces = columns.pieces(width, reduces, self.machine);
                let mut step = self.total(&summary.step, rows as f64, pieces.clone(), columns);
                let mut finish = self.total(&summary.finish, rows as f64, pieces, columns);
                code += step.instructions;
                (step.instructions, finish.instructions) =
                    (step.instructions + LOOP_OVERHEAD / 4.0, finish.instructions + LOOP_OVERHEAD);
                // Masks are slow, and so are the several accesses that stand in for one.
                if !(width % u64::from(columns.lanes.max(1))).max(1).is_power_of_two() {
                    finish.serial += 6.0 + rows as f64;
                }
                // A short chain overlaps with those of the next tiles.
                let chain = core.latency / f64::from(tile.ways)
                    * (steps * if reduces { count as f64 } else { 1.0 } / 24.0).min(1.0);
                stepping += count as f64
                    * if nest.sums.is_empty() {
                        0.0
                    } else {
                        steps * overlapped(self.time(&step), chain)
                    };
                stepping += self.time(&finish)
                    * if reduces { 1.0 / column_runs.len() as f64 } else { count as f64 };
            }
            let folding = if reduces {
                rows as f64 * f64::from(2 * columns.lanes.ilog2() + columns.count)
            } else {
                0.0
            };
            cycles +=
                row_count as f64 * (stepping + folding + f64::from(tile.ways - 1) * rows as f64);
        }
        tile.unroll = (MOST_UNROLLED / code.max(1.0)).clamp(1.0, 32.0) as u64;
        cycles * tiles
    }

    /// Orders of the parallel dimensions: with the rows outside the columns, and the other way round.
    fn orders(&self, tile: &Tile) -> [Vec<usize>; 2] {
        let (nest, mut dims) = (self.nest, Vec::from_iter(self.nest.dims_in(Role::Parallel)));
        let by_stride = |dims: &mut Vec<usize>, access: &Access| {
            dims.sort_by_key(|&dim| {
                (
                    Some(dim) == tile.columns.dim,
                    std::cmp::Reverse(access.at.step(dim).unsigned_abs()),
                )
            })
        };
        by_stride(&mut dims, &nest.stores[0].access);
        let Some(row) = tile.row else {
            let mut other = dims.clone();
            nest.body.loads().take(1).for_each(|it| by_stride(&mut other, it.1));
            return [dims, other];
        };
        let stepping = nest
            .body
            .loads()
            .filter(|it| self.in_step[it.0.index()])
            .map(|it| self.dependences[it.0.index()]);
        let [with_row, without] = [1, 0].map(|wanted| {
            stepping
                .clone()
                .filter(|mask| mask >> row & 1 == wanted)
                .fold(0, |all, mask| all | mask)
        });
        // The dimensions that both kinds of load walk come first.
        let side = |dim: usize| (without >> dim & 1) as i8 - (with_row >> dim & 1) as i8;
        [1, -1].map(|sign| {
            let mut order = dims.clone();
            order.sort_by_key(|&dim| {
                (
                    side(dim) != 0 || tile.size(dim) > 1,
                    sign * side(dim),
                    dim == row || Some(dim) == tile.columns.dim,
                )
            });
            order
        })
    }

    /// The best rows, order and unrolling for these columns, and their cycles. `None` if they do not fit.
    pub fn best_tile(&self, columns: Columns) -> Option<(Tile, f64)> {
        let nest = self.nest;
        let rows = nest.dims_in(Role::Parallel).filter(|&dim| {
            !nest.sums.is_empty() && Some(dim) != columns.dim && nest.dims[dim].extent > 1
        });
        let mut best: Option<(Tile, f64)> = None;
        for row in [None].into_iter().chain(rows.map(Some)) {
            let (summary, extent) =
                (self.summary(row, columns), row.map_or(1, |row| nest.dims[row].extent));
            let may_split = self.is_reorderable && !nest.sums.is_empty() && !columns.reduces(nest);
            let mut fastest: Option<(Tile, f64)> = None;
            // Only the heights that sharing out evenly gives.
            for rows in (1..=MOST_ROWS)
                .rev()
                .filter(|&rows| extent.div_ceil(extent.div_ceil(rows.into())) == rows.into())
            {
                let mut tile = Tile { columns, row, rows, ways: 1, ..Tile::default() };
                if !self.fits(&summary, &tile)
                    || fastest.as_ref().is_some_and(|it| it.0.rows > rows + 2)
                {
                    continue;
                }
                while self.fits(&summary, &tile)
                    && (tile.ways == 1 || (may_split && tile.ways * rows * columns.count <= 8))
                {
                    let cycles = self.compute(&summary, &mut tile);
                    if fastest.as_ref().is_none_or(|it| cycles < it.1) {
                        fastest = Some((tile.clone(), cycles));
                    }
                    tile.ways *= 2;
                }
            }
            let Some((tile, compute)) =
                fastest.filter(|it| best.as_ref().is_none_or(|best| it.1 < best.1))
            else {
                continue;
            };
            for order in self.orders(&tile) {
                let mut tile = Tile { order, ..tile.clone() };
                let waits = memory::cycles(nest, &tile, &self.machine.core);
                tile.prefetches =
                    waits[1] > 0.0 && nest.points(nest.mask_of(Role::Reducing)) >= 32.0;
                let cycles = waits.into_iter().fold(compute, overlapped);
                if best.as_ref().is_none_or(|it| cycles < it.1) {
                    best = Some((tile, cycles));
                }
            }
        }
        best
    }
}
