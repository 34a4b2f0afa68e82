//! The sums of a tile: their start, their steps, and their totals.
//!
//! A sum whose terms may come in any order starts from nothing and takes in its start at the end,
//! so that no step waits for a load of the output.

use bisel_graph::lower;
use bisel_graph::{Id, Node, Role, identity};
use bisel_ir::{IntPredicate, Op, Type, Value};

use super::Emitter;
use super::leaf::Leaf;

/// How many steps a turn of a loop has at most.
const MOST_PER_TURN: u64 = 4;

impl Leaf<'_, '_, '_> {
    fn columns(&self) -> usize {
        if self.tile.columns.reduces(self.nest) {
            self.tile.columns.count as usize
        } else {
            self.pieces.len()
        }
    }

    fn dependence(&self, sum: usize) -> u64 {
        let (own, dependences) = (self.nest.sums[sum], &self.analysis.dependences);
        dependences[own.start.index()]
            | dependences[own.next.index()]
            | self.nest.mask_of(Role::Reducing)
    }

    /// The cell that stands for this one, since a sum is kept only once where it does not change.
    fn own_cell(&self, sum: usize, (row, column): (usize, usize)) -> (usize, usize) {
        let changes = |dim: Option<usize>| {
            usize::from(dim.is_some_and(|dim| self.dependence(sum) >> dim & 1 != 0))
        };
        (row * changes(self.tile.row), column * changes(self.tile.columns.dim))
    }

    fn slot(&self, sum: usize, way: usize, cell: (usize, usize)) -> usize {
        let (row, column) = self.own_cell(sum, cell);
        ((sum * self.tile.ways as usize + way) * self.rows + row) * self.columns() + column
    }

    pub fn carried(&self, sum: usize) -> Value {
        self.sums[self.slot(sum, self.way, self.cell)]
    }

    fn lanes_of(&self, sum: usize) -> u32 {
        let is_vector =
            self.tile.columns.dim.is_some_and(|dim| self.dependence(sum) >> dim & 1 != 0);
        if is_vector { self.pieces[self.cell.1].lanes } else { 0 }
    }

    fn with_lanes(&mut self, id: Id, lanes: u32) -> Value {
        if lanes > 0 { self.vector(id) } else { self.value(id) }
    }

    /// The operation that takes in the start at the end, if the sum does not begin with it.
    fn late_start(&self, sum: usize) -> Option<Op> {
        let is_free = self.nest.body.as_const(self.nest.sums[sum].start).is_some()
            && self.tile.ways == 1
            && !self.tile.columns.reduces(self.nest);
        (self.analysis.is_reorderable && !is_free).then(|| self.nest.combiner(sum)).flatten()
    }

    /// Each sum with each cell that has its own.
    fn own_cells(&self, columns: usize) -> Vec<(usize, (usize, usize))> {
        let all = self
            .cells(columns)
            .into_iter()
            .flat_map(|cell| (0..self.nest.sums.len()).map(move |sum| (sum, cell)));
        all.filter(|&(sum, cell)| self.own_cell(sum, cell) == cell).collect()
    }

    pub fn run_sums(&mut self) {
        let (nest, ways) = (self.nest, self.tile.ways as usize);
        if self.tile.columns.reduces(nest) {
            self.set_width(self.tile.columns.width());
        }
        let late: Vec<Option<Op>> = (0..nest.sums.len()).map(|sum| self.late_start(sum)).collect();
        self.sums = vec![Value::NONE; nest.sums.len() * ways * self.rows * self.columns()];
        for (sum, cell) in self.own_cells(self.columns()) {
            self.cell = cell;
            let (ty, lanes) = (nest.body.ty(nest.sums[sum].next), self.lanes_of(sum));
            // A positive zero is cheaper, and only differs if every product is a negative one.
            let is_product = nest.body.args_of(Op::FMulAdd, nest.sums[sum].next).is_some();
            let start = match late[sum] {
                Some(op) => self.constant(ty, if is_product { 0 } else { identity(op, ty) }, lanes),
                None => self.with_lanes(nest.sums[sum].start, lanes),
            };
            (0..ways)
                .map(|way| self.slot(sum, way, cell))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|slot| self.sums[slot] = start);
        }
        self.scoped(|this| {
            this.hoist(
                &nest.sums.iter().map(|it| it.next).collect::<Vec<_>>(),
                nest.mask_of(Role::Reducing),
            );
            this.reducing(&this.tile.reducing(nest));
        });
        self.way = 0;
    }

    fn reducing(&mut self, dims: &[usize]) {
        let Some((&dim, inner)) = dims.split_first() else { return self.step() };
        let steps = |dim: usize| self.nest.dims[dim].extent.div_ceil(self.tile.size(dim));
        let (extent, size, within) = (
            self.nest.dims[dim].extent,
            self.tile.size(dim),
            inner.iter().fold(1u64, |all, &it| all.saturating_mul(steps(it))),
        );
        let is_whole = within.saturating_mul(steps(dim)) <= self.tile.unroll;
        let per_turn =
            (self.tile.unroll.min(MOST_PER_TURN).max(self.tile.ways.into()) / within).max(1);
        // The last steps come after the loop, so that only they need masks to stay within a buffer.
        let has_tail =
            inner.is_empty() && size == 1 && self.pieces.iter().any(|it| it.active < it.lanes);
        let turns = if is_whole { 0 } else { (extent - u64::from(has_tail)) / (size * per_turn) };
        let steps = |this: &mut Self, end: u64| {
            while (this.index[dim] as u64) < end {
                let width = size.min(end - this.index[dim] as u64);
                if Some(dim) == this.tile.columns.dim {
                    this.set_width(width);
                }
                this.advance(dim, 1, width, &mut |this| this.reducing(inner));
            }
        };
        self.advance(dim, turns, size * per_turn, &mut |this| steps(this, size * per_turn));
        steps(self, extent);
        self.index[dim] = 0;
    }

    fn step(&mut self) {
        let (nest, mut results) = (self.nest, Vec::new());
        for (sum, cell) in self.own_cells(self.pieces.len()) {
            self.cell = cell;
            let (next, lanes, piece) =
                (nest.sums[sum].next, self.lanes_of(sum), self.pieces[cell.1]);
            let mut value = self.with_lanes(next, lanes);
            if self.tile.columns.reduces(nest) && piece.active < piece.lanes {
                let numbers = Type::int(8 * self.tile.columns.size);
                let limit = self.constant(numbers, piece.active.into(), lanes);
                let (old, Emitter { out, simd, .. }) = (self.carried(sum), &mut *self.emitter);
                let (count, compare) = (
                    simd.count(out, numbers, lanes),
                    Node::Apply(Op::ICmp, Default::default(), IntPredicate::Slt as u8),
                );
                let is_active =
                    simd.apply(out, &compare, [Type::I1, numbers], &[count, limit], lanes);
                value =
                    self.operate(Op::Select, nest.body.ty(next), &[is_active, value, old], lanes);
            }
            results.push((self.slot(sum, self.way, cell), value));
        }
        results.into_iter().for_each(|(slot, value)| self.sums[slot] = value);
        self.way = (self.way + 1) % self.tile.ways as usize;
    }

    pub fn operate(&mut self, op: Op, ty: Type, args: &[Value], lanes: u32) -> Value {
        let (node, Emitter { out, simd, .. }) =
            (Node::Apply(op, Default::default(), 0), &mut *self.emitter);
        if lanes == 0 {
            lower::apply(out, &node, ty, args)
        } else {
            simd.apply(out, &node, [ty; 2], args, lanes)
        }
    }

    /// For the cell at hand.
    pub fn total(&mut self, sum: usize) -> Value {
        let Some(op) = self.late_start(sum) else { return self.carried(sum) };
        let (own, reduces, mut lanes) =
            (self.nest.sums[sum], self.tile.columns.reduces(self.nest), self.lanes_of(sum));
        let ty = self.nest.body.ty(own.next);
        let columns = if reduces { 0..self.columns() } else { self.cell.1..self.cell.1 + 1 };
        let slots =
            columns.flat_map(|column| (0..self.tile.ways as usize).map(move |way| (way, column)));
        let mut parts: Vec<Value> = slots
            .map(|(way, column)| self.sums[self.slot(sum, way, (self.cell.0, column))])
            .collect();
        while parts.len() > 1 {
            parts = parts
                .chunks(2)
                .map(
                    |pair| {
                        if pair.len() == 2 { self.operate(op, ty, pair, lanes) } else { pair[0] }
                    },
                )
                .collect();
        }
        let mut total = parts[0];
        while reduces && lanes > 0 {
            let Emitter { out, simd, .. } = &mut *self.emitter;
            total = match lanes {
                1 => simd.first(out, ty, total),
                _ => {
                    let halves =
                        [simd.shorten(out, total, lanes / 2), simd.upper(out, ty, total, lanes)];
                    self.operate(op, ty, &halves, lanes / 2)
                }
            };
            lanes /= 2;
        }
        let start = self.with_lanes(own.start, lanes);
        self.operate(op, ty, &[total, start], lanes)
    }
}
