//! How a nest is run: steps, their leaves, and those leaves' tiles.
//!
//! A leaf within `n` repeats may have dimensions whose roles are `Outer(0)` to `Outer(n - 1)`.

use bisel_graph::{Access, Nest, Role};
use bisel_ir::Type;

use crate::Machine;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub summary: String,
    pub steps: Vec<Step>,
    /// The bytes that `Place::Scratch` counts into.
    pub scratch: u64,
    /// Copies of constants to make while compiling. Each stores to a constant that does not exist yet.
    pub packs: Vec<Nest>,
    pub cycles: f64,
}

#[derive(Clone, Debug)]
pub enum Step {
    Run(Nest, Tile),
    Repeat(u64, Vec<Step>),
    Library(Box<Gemm>),
}

/// The vectors of a tile, side by side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns {
    /// A reducing one gives each lane a sum of its own.
    pub dim: Option<usize>,
    /// 0 for scalars.
    pub lanes: u32,
    pub count: u32,
    /// The bytes of the widest lane.
    pub size: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Tile {
    pub columns: Columns,
    pub row: Option<usize>,
    pub rows: u32,
    /// The parallel dimensions, the outermost first.
    pub order: Vec<usize>,
    /// How many copies of each sum take turns, to hide latency.
    pub ways: u32,
    /// The most steps of the sums to write out without a loop.
    pub unroll: u64,
    /// Whether a vector at the end of a row may be stored whole.
    pub overwrites: bool,
    /// Whether the lines to store to are fetched while the sums run.
    pub prefetches: bool,
}

/// One vector of a tile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Piece {
    pub offset: u32,
    pub lanes: u32,
    pub active: u32,
}

/// `c += a b` by `cblas_*gemm`.
#[derive(Clone, Debug)]
pub struct Gemm {
    pub ty: Type,
    /// The loops around it.
    pub nest: Nest,
    pub sizes: [u64; 3],
    /// For `a`, `b` and `c`: whether it is transposed, and its leading dimension.
    pub operands: [(Access, bool, i64); 3],
}

impl Columns {
    pub fn width(&self) -> u64 {
        u64::from(self.lanes.max(1) * self.count)
    }

    pub fn reduces(&self, nest: &Nest) -> bool {
        self.dim.is_some_and(|dim| nest.dims[dim].role == Role::Reducing)
    }

    /// Those that cover so many elements. The last is as narrow as it can be, unless sums are in the lanes.
    pub fn pieces(
        self,
        width: u64,
        reduces: bool,
        machine: &Machine,
    ) -> impl Iterator<Item = Piece> + Clone + '_ {
        (0..width as u32).step_by(self.lanes.max(1) as usize).map(move |offset| {
            let active = (width as u32 - offset).min(self.lanes.max(1));
            let keeps = reduces || active >= self.lanes;
            Piece {
                offset,
                active,
                lanes: if keeps {
                    self.lanes
                } else {
                    machine.lanes_for(active, self.lanes, self.size)
                },
            }
        })
    }
}

impl Tile {
    /// How many tiles of which size cover a parallel dimension. Rows are shared out evenly.
    pub fn runs(
        &self,
        dim: usize,
        extent: u64,
    ) -> impl Iterator<Item = (u64, u64)> + Clone + use<> {
        let runs = if self.row == Some(dim) {
            let count = extent.div_ceil(self.rows.into());
            [(extent % count, extent / count + 1), (count - extent % count, extent / count)]
        } else {
            let size = self.size(dim);
            [(extent / size, size), (1, extent % size)]
        };
        runs.into_iter().filter(|run| run.0 * run.1 > 0)
    }

    pub fn size(&self, dim: usize) -> u64 {
        match Some(dim) {
            dim if dim == self.row => self.rows.into(),
            dim if dim == self.columns.dim => self.columns.width(),
            _ => 1,
        }
    }

    /// The reducing dimensions, the outermost first.
    pub fn reducing(&self, nest: &Nest) -> Vec<usize> {
        let mut dims: Vec<usize> = nest.dims_in(Role::Reducing).collect();
        dims.sort_by_key(|&dim| Some(dim) == self.columns.dim);
        dims
    }
}
