//! The loops of one leaf, and the stores of its tiles.
//!
//! Accesses that move alike share a *stream*: one pointer, which each loop advances. Wherever a
//! counter is known while compiling, it goes into the offsets instead.

use bisel_graph::lower::{self, POINTER};
use bisel_graph::{Access, Affine, Id, Nest, Node, Place, Role};
use bisel_ir::{Op, Value};
use rustc_hash::FxHashMap;

use super::{Emitter, repeat};
use crate::cost::Analysis;
use crate::machine::LINE;
use crate::plan::{Piece, Tile};
use crate::simd::Address;

#[derive(Clone)]
pub struct Stream {
    /// `None` for a counter.
    place: Option<Place>,
    /// That of its first access.
    at: Affine,
    pointer: Value,
    /// What the pointer has taken in of the offsets that are known.
    bias: i64,
    /// The most that the loops so far add to it.
    reach: i64,
}

/// A node, its row and column, and its lanes if it is a splat.
pub type Key = (Id, i64, i64, u32);

pub struct Leaf<'l, 'e, 'f> {
    pub emitter: &'l mut Emitter<'e, 'f>,
    pub nest: &'l Nest,
    pub tile: &'l Tile,
    pub analysis: Analysis<'l>,
    streams: Vec<Stream>,
    /// By dimension: the counter, less what loops have added to the streams.
    pub index: Vec<i64>,
    /// The tile at hand: its size, and where its cell at hand is.
    pub rows: usize,
    pub pieces: Vec<Piece>,
    pub cell: (usize, usize),
    /// By sum, way, row and column.
    pub sums: Vec<Value>,
    pub way: usize,
    pub known: FxHashMap<Key, Value>,
    /// The keys, in the order in which they became known.
    pub trail: Vec<Key>,
    /// The tile's vectors of neighbouring terms, by their addresses.
    pub groups: FxHashMap<(Value, i64), Value>,
}

pub fn run(emitter: &mut Emitter, nest: &Nest, tile: &Tile) {
    let counters = nest.body.ids().filter_map(|id| {
        if let Node::Index(at) = nest.body.node(id) { Some((None, at)) } else { None }
    });
    let mut streams: Vec<Stream> = Vec::new();
    for (place, at) in nest.accesses().map(|it| (Some(it.0.place), &it.0.at)).chain(counters) {
        if !streams.iter().any(|it| it.place == place && it.at.has_steps_of(at)) {
            let outer = |dim: usize| {
                if matches!(nest.dims[dim].role, Role::Outer(_)) {
                    nest.dims[dim].extent
                } else {
                    1
                }
            };
            let reach = at.range(outer).1 as i64 - at.constant;
            streams.push(Stream {
                place,
                at: at.clone(),
                pointer: emitter.start(nest, place, at),
                bias: 0,
                reach,
            });
        }
    }
    let (analysis, index) = (Analysis::new(nest, emitter.machine), vec![0; nest.dims.len()]);
    let (pieces, cell, sums, known, trail, groups) = Default::default();
    let mut leaf = Leaf {
        emitter,
        nest,
        tile,
        analysis,
        streams,
        index,
        rows: 1,
        pieces,
        cell,
        sums,
        way: 0,
        known,
        trail,
        groups,
    };
    leaf.set_width(tile.columns.width());
    leaf.parallel(&tile.order);
}

impl Leaf<'_, '_, '_> {
    pub fn set_width(&mut self, width: u64) {
        self.pieces = self
            .tile
            .columns
            .pieces(width, self.tile.columns.reduces(self.nest), self.emitter.machine)
            .collect();
    }

    /// What becomes known within stays there.
    pub fn scoped(&mut self, body: impl FnOnce(&mut Self)) {
        let start = self.trail.len();
        body(self);
        self.trail.drain(start..).for_each(|key| _ = self.known.remove(&key));
    }

    fn offset(&self, at: &Affine) -> i64 {
        let cell = |dim: usize| match Some(dim) {
            dim if dim == self.tile.row => self.cell.0 as i64,
            dim if dim == self.tile.columns.dim => self.pieces[self.cell.1].offset.into(),
            _ => 0,
        };
        at.terms().fold(at.constant, |sum, (dim, step)| {
            sum.wrapping_add(step.wrapping_mul(self.index[dim] + cell(dim)))
        })
    }

    /// For the cell at hand. Also gives the greatest offset from the place's start that it may have.
    pub fn locate(&self, place: Option<Place>, at: &Affine) -> (Address, i64) {
        let stream = self
            .streams
            .iter()
            .find(|it| it.place == place && it.at.has_steps_of(at))
            .expect("each has a stream");
        let (offset, step) = (self.offset(at), self.tile.columns.dim.map_or(0, |dim| at.step(dim)));
        (
            Address { base: stream.pointer, offset: offset.wrapping_sub(stream.bias), step },
            offset.saturating_add(stream.reach),
        )
    }

    /// Its extra offset must be a scalar.
    pub fn address(&mut self, access: &Access) -> Address {
        let (mut address, _) = self.locate(Some(access.place), &access.at);
        if let Some(extra) = access.extra {
            let extra = self.value(extra);
            address.base = self.emitter.out.binary(Op::Add, POINTER, address.base, extra);
        }
        address
    }

    /// Runs the body for `count` runs of `size` points along a dimension, from where that is now.
    pub fn advance(&mut self, dim: usize, count: u64, size: u64, body: &mut dyn FnMut(&mut Self)) {
        let (start, saved) = (self.index[dim], self.streams.clone());
        if count == 1 {
            self.scoped(&mut *body);
        } else if count > 1 {
            let moving: Vec<usize> =
                (0..saved.len()).filter(|&it| saved[it].at.step(dim) != 0).collect();
            let stride = |stream: &Stream| stream.at.step(dim).wrapping_mul(size as i64);
            let mut carried = Vec::new();
            self.cell = (0, 0);
            for &index in &moving {
                let (bias, stream) = (self.offset(&saved[index].at), &mut self.streams[index]);
                carried
                    .push(self.emitter.out.offset(stream.pointer, bias.wrapping_sub(stream.bias)));
                (stream.bias, stream.reach) = (
                    bias,
                    stream
                        .reach
                        .saturating_add(stride(stream).max(0).saturating_mul(count as i64 - 1)),
                );
            }
            // The sums of a tile that is not there yet are not carried.
            carried.extend(self.sums.iter().filter(|&&it| it != Value::NONE));
            repeat(
                self,
                |this| this.emitter.out,
                count,
                &carried,
                |this, _, params| {
                    let mut params = params.into_iter();
                    moving
                        .iter()
                        .zip(&mut params)
                        .for_each(|(&index, pointer)| this.streams[index].pointer = pointer);
                    this.sums
                        .iter_mut()
                        .filter(|it| **it != Value::NONE)
                        .zip(params)
                        .for_each(|(sum, param)| *sum = param);
                    this.scoped(&mut *body);
                    let next = moving.iter().map(|&index| {
                        this.emitter.out.offset(this.streams[index].pointer, stride(&saved[index]))
                    });
                    next.chain(this.sums.iter().copied().filter(|&it| it != Value::NONE)).collect()
                },
            );
        }
        (self.streams, self.index[dim]) = (saved, start + (count * size) as i64);
    }

    fn parallel(&mut self, dims: &[usize]) {
        let Some((&dim, inner)) = dims.split_first() else { return self.run_tile() };
        if self.nest.sums.is_empty() && inner.is_empty() {
            let stored: Vec<Id> = self.nest.stores.iter().map(|it| it.value).collect();
            self.hoist(&stored, 1 << dim);
        }
        for (count, size) in self.tile.runs(dim, self.nest.dims[dim].extent) {
            if Some(dim) == self.tile.row {
                self.rows = size as usize;
            } else if Some(dim) == self.tile.columns.dim {
                self.set_width(size);
            }
            self.advance(dim, count, size, &mut |this| this.parallel(inner));
        }
        self.index[dim] = 0;
    }

    /// The cells of the tile. The shorter side changes faster, so fewer of their operands are alive.
    pub fn cells(&self, columns: usize) -> Vec<(usize, usize)> {
        let mut cells: Vec<_> =
            (0..self.rows).flat_map(|row| (0..columns).map(move |column| (row, column))).collect();
        if self.rows < columns {
            cells.sort_by_key(|cell| cell.1);
        }
        cells
    }

    /// Those that store.
    fn cells_by_row(&self) -> Vec<(usize, usize)> {
        let columns = if self.tile.columns.reduces(self.nest) { 1 } else { self.pieces.len() };
        (0..self.rows).flat_map(|row| (0..columns).map(move |column| (row, column))).collect()
    }

    fn prefetch_outputs(&mut self) {
        const INTO_EVERY_CACHE: u32 = 3;
        for store in self.nest.stores.iter().filter(|it| it.access.extra.is_none()) {
            let mut last = None;
            for cell in self.cells_by_row() {
                self.cell = cell;
                let at = self.address(&store.access);
                if last.is_none_or(|last: i64| last.abs_diff(at.offset) >= LINE) {
                    let address = at.of_lane(self.emitter.out, 0);
                    self.emitter.out.push(Op::Prefetch, POINTER, [address.0, INTO_EVERY_CACHE, 0]);
                    last = Some(at.offset);
                }
            }
        }
    }

    fn run_tile(&mut self) {
        if self.tile.prefetches {
            self.prefetch_outputs();
        }
        if !self.nest.sums.is_empty() {
            self.run_sums();
        }
        let (reduces, nest) = (self.tile.columns.reduces(self.nest), self.nest);
        let cells = self.cells_by_row();
        let is_masked = self.pieces.iter().any(|it| it.active < it.lanes);
        // A load of a sum's start would wait for a masked store to the row before, which it overlaps.
        for &cell in cells.iter().filter(|_| is_masked) {
            self.cell = cell;
            let totals = nest.body.ids().filter(|&id| matches!(nest.body.node(id), Node::Total(_)));
            totals.for_each(|id| _ = self.value(id));
        }
        for cell in cells {
            self.cell = cell;
            let mut piece = self.pieces[cell.1];
            (piece.lanes, piece.active) = (
                if reduces { 0 } else { piece.lanes },
                if self.tile.overwrites { piece.lanes } else { piece.active },
            );
            // An output may be an input too, so all is loaded before anything is stored.
            let mut values = Vec::new();
            self.scoped(|this| {
                values.extend(nest.stores.iter().map(|it| {
                    if piece.lanes == 0 { this.value(it.value) } else { this.vector(it.value) }
                }))
            });
            for (store, value) in nest.stores.iter().zip(values) {
                let (ty, to, Emitter { out, simd, .. }) =
                    (nest.body.ty(store.value), self.address(&store.access), &mut *self.emitter);
                if piece.lanes > 0 {
                    simd.store(out, ty, value, to, piece);
                } else {
                    let address = to.of_lane(out, 0);
                    out.store(ty, value, address, lower::flags_for(ty));
                }
            }
        }
        self.sums.clear();
        self.groups.clear();
    }
}
