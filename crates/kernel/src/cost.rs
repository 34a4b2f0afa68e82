//! Estimates the cycles of a leaf, and finds the best tile for given columns.
//!
//! A tile computes each node once for each row and column that the node changes with. Its time is
//! that of the busiest unit, or the latency of its sums. `memory` adds what the caches cost.

mod memory;
mod work;

use bisel_graph::{Access, Nest, Role};
use bisel_ir::Type;
use work::{BY_COLUMN, BY_ROW, Summary, Work};

use crate::Machine;
use crate::plan::{Columns, Piece, Tile};

/// A loop's own instructions.
const LOOP_OVERHEAD: f64 = 3.0;
/// Sums are written out in full up to so many instructions, which keeps compiling quick.
const MOST_UNROLLED: f64 = 360.0;
const MOST_ROWS: u32 = 16;

pub struct Analysis<'a> {
    pub nest: &'a Nest,
    pub machine: &'a Machine,
    pub dependences: Vec<u64>,
    /// By node: whether each step computes it.
    pub in_step: Vec<bool>,
    pub is_reorderable: bool,
    /// Whether its multiply-adds take a number from memory into all lanes.
    splats_for_free: bool,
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
        let splats_for_free = nest.sums.iter().all(|it| nest.body.ty(it.next).is_float())
            && machine.has("dense.mul_add_splat", Type::F32.filling(16));
        Analysis { nest, machine, dependences, in_step, is_reorderable, splats_for_free }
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
        let by_row = if count == 1 && self.splats_for_free { 0 } else { by_row };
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
        // Without sums, rows serve only to use all of each line that a transposition touches.
        let is_transposed = |dim: usize| {
            nest.accesses().any(|(it, ty)| {
                it.at.step(dim) == i64::from(ty.bytes())
                    && columns.dim.is_some_and(|own| it.at.step(own) != 0)
            })
        };
        let rows = nest.dims_in(Role::Parallel).filter(|&dim| {
            (!nest.sums.is_empty() || (is_transposed(dim) && nest.body.len() < 12))
                && Some(dim) != columns.dim
                && nest.dims[dim].extent > 1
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
