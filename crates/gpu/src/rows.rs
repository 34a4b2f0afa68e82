//! Runs a reduction with one block for each of its results, and then what follows it on the same rows.
//!
//! A softmax or a normalisation so reads its input once and writes its output once. A later *stage*
//! reads what an earlier one wrote only within its own row, and only from shared memory.

use bisel_graph::{Access, Affine, Nest, Place};
use bisel_ir::Type;

use crate::Api;
use crate::buffers::{Buffer, buffer_of, fills};
use crate::mapping::{count, is_reorderable, parallel_dims, reducing_dims};
use crate::profile::THREADS;

/// More would save little, and each is priced with all before it.
const MOST_STAGES: usize = 12;

#[derive(Clone)]
pub struct Stage {
    pub nest: Nest,
    /// The dimensions that count the rows, and the other parallel ones. A stage with sums has none of those.
    pub outer: Vec<usize>,
    pub inner: Vec<usize>,
}

/// A buffer whose row is in shared memory, with at least a word for each element.
#[derive(Clone)]
pub struct Local {
    pub place: Place,
    pub offset: u64,
    /// Whether it goes to the device's memory too.
    pub is_kept: bool,
}

#[derive(Clone)]
pub struct Rows {
    pub count: u64,
    pub threads: u32,
    pub stages: Vec<Stage>,
    pub locals: Vec<Local>,
    /// The bytes of those.
    pub shared: u64,
}

impl Stage {
    /// With the leading dimensions as rows, of which one may have to be split.
    fn of(nest: &Nest, rows: u64) -> Option<Stage> {
        let mut outer = parallel_dims(nest);
        let at = (0..=outer.len()).find(|&at| count(nest, &outer[..at]) >= rows)?;
        let (covered, inner) = (count(nest, &outer[..at]), outer.split_off(at));
        if covered == rows {
            return Some(Stage { nest: nest.clone(), outer, inner });
        }
        let (last, size) = (outer[at - 1], covered / rows);
        let divides = covered.is_multiple_of(rows) && nest.dims[last].extent.is_multiple_of(size);
        divides.then(|| Stage::of(&nest.split(last, size), rows))?
    }

    /// The bytes from the start of its row.
    pub fn within_row(&self, access: &Access) -> Affine {
        self.outer.iter().fold(access.at.clone(), |at, &dim| at.with_step(dim, 0))
    }

    fn keeps_to_its_row(&self, access: &Access, ty: Type, bytes: u64) -> bool {
        let row_step = |at: usize| count(&self.nest, &self.outer[at + 1..]) * bytes;
        let (low, high) = self.within_row(access).range(|dim| self.nest.dims[dim].extent);
        access.extra.is_none()
            && (low >= 0 && high + i128::from(ty.bytes()) <= bytes.into())
            && self
                .outer
                .iter()
                .enumerate()
                .all(|(at, &dim)| access.at.step(dim) == row_step(at) as i64)
    }
}

impl Rows {
    pub fn of(nest: &Nest, api: Api) -> Option<Rows> {
        let (outer, terms) = (parallel_dims(nest), count(nest, &reducing_dims(nest)));
        let threads = if api.is_cuda() {
            (terms / 16).next_power_of_two().clamp(32, 256) as u32
        } else {
            THREADS
        };
        let (count, stage) =
            (count(nest, &outer), Stage { nest: nest.clone(), outer, inner: Vec::new() });
        let rows = Rows { count, threads, stages: vec![stage], locals: Vec::new(), shared: 0 };
        (is_reorderable(nest) && rows.all_shared(api) <= api.most_shared()).then_some(rows)
    }

    pub fn local(&self, place: Place) -> Option<&Local> {
        self.locals.iter().find(|it| it.place == place)
    }

    pub fn is_only_shared(&self, place: Place) -> bool {
        self.local(place).is_some_and(|it| !it.is_kept)
    }

    /// For one sum: a place for the part of each warp or subgroup.
    pub fn bytes_for_parts(&self, ty: Type, api: Api) -> u64 {
        u64::from(self.threads / if api.is_cuda() { 32 } else { 1 } * ty.bytes().max(4))
    }

    pub fn all_shared(&self, api: Api) -> u64 {
        let types = self
            .stages
            .iter()
            .flat_map(|it| it.nest.sums.iter().map(|sum| it.nest.body.ty(sum.next)));
        self.shared + types.map(|ty| self.bytes_for_parts(ty, api)).sum::<u64>()
    }

    /// With one more stage, if that needs an earlier one and can have all that it needs from shared memory.
    pub fn joined(&self, nest: &Nest, buffers: &[Buffer], api: Api) -> Option<Rows> {
        let (stage, mut rows) = (Stage::of(nest, self.count)?, self.clone());
        let touches = |place: Place| {
            self.stages.iter().any(|it| it.nest.accesses().any(|it| it.0.place == place))
        };
        let is_plain = nest.sums.is_empty() || (stage.inner.is_empty() && is_reorderable(nest));
        (is_plain && !nest.stores.iter().any(|it| touches(it.access.place))).then_some(())?;
        let mut depends = false;
        for (id, access) in stage.nest.body.loads() {
            let Some(writer) = self.stages.iter().find(|it| it.nest.writes(access.place)) else {
                continue;
            };
            let (bytes, ty) = (buffers[buffer_of(access) as usize].bytes(), stage.nest.body.ty(id));
            let mut stores = writer.nest.stores.iter().filter(|it| it.access.place == access.place);
            let suits = fills(&writer.nest, buffer_of(access), bytes)
                && stage.keeps_to_its_row(access, ty, bytes / self.count)
                && stores.all(|it| {
                    writer.nest.body.ty(it.value).bytes() == ty.bytes()
                        && writer.keeps_to_its_row(&it.access, ty, bytes / self.count)
                });
            depends = suits.then_some(true)?;
            if rows.local(access.place).is_none() {
                rows.locals.push(Local { place: access.place, offset: rows.shared, is_kept: true });
                rows.shared +=
                    bytes / self.count / u64::from(ty.bytes()) * u64::from(ty.bytes().max(4));
            }
        }
        rows.stages.push(stage);
        (depends && rows.stages.len() <= MOST_STAGES && rows.all_shared(api) <= api.most_shared())
            .then_some(rows)
    }
}
