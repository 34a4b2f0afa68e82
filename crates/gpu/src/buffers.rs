//! Numbers the memory and the scalars that all kernels use, so that nests of a run can be compared.
//!
//! In the nests that it gives, `Place::Argument` counts buffers and `Node::Input` counts scalars.

use std::ops::Range;

use bisel_graph::{Access, Nest, Node, Origin, Place, Program};
use rustc_hash::FxHashMap;

/// One of the arguments with which the host calls a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    pub kernel: usize,
    pub index: usize,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub origin: Origin,
    /// The bytes around its address that kernels may touch.
    pub range: Range<i64>,
    pub outlives: bool,
    /// Its address within the device's one allocation, if it is there.
    pub offset: Option<u64>,
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        self.range.start.abs_diff(self.range.end)
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Constant(_))
    }
}

#[derive(Default)]
pub struct Operands {
    pub buffers: Vec<Buffer>,
    pub scalars: Vec<Param>,
    /// By kernel.
    pub nests: Vec<Nest>,
    /// By kernel and buffer: the argument that has its address on the host.
    pub params: FxHashMap<(usize, u32), usize>,
}

pub fn buffer_at(place: Place) -> u32 {
    let Place::Argument(buffer) = place else { unreachable!("every place has been numbered") };
    buffer
}

pub fn buffer_of(access: &Access) -> u32 {
    buffer_at(access.place)
}

/// Whether the nest sets every byte of the buffer without reading any.
pub fn fills(nest: &Nest, buffer: u32, bytes: u64) -> bool {
    let stores = nest.stores.iter().filter(|it| buffer_of(&it.access) == buffer);
    let mut sizes = stores
        .map(|it| nest.points(it.access.at.dims()) * f64::from(nest.body.ty(it.value).bytes()));
    sizes.any(|size| size == bytes as f64) && !nest.reads(Place::Argument(buffer))
}

impl Operands {
    pub fn of(program: &Program) -> Operands {
        let (mut all, mut known) = (Operands::default(), FxHashMap::default());
        for (number, kernel) in program.kernels.iter().enumerate() {
            let Operands { buffers, scalars, params, .. } = &mut all;
            let mut rename = |access: &mut Access, ty| {
                let span = kernel.nest.span_of(access, ty);
                let (key, origin, bytes, outlives, index) = match access.place {
                    Place::Constant(id) => {
                        let bytes = program.constants.bytes(id).len() as u64;
                        ((0, access.place), Origin::Constant(id), Some(bytes), true, None)
                    }
                    _ => {
                        let index = buffer_of(access) as usize;
                        let it = kernel.passed[index];
                        ((kernel.run, it.place), it.origin, it.bytes, it.outlives, Some(index))
                    }
                };
                let range = bytes.map_or(span, |bytes| 0..bytes as i64);
                let id = *known.entry(key).or_insert_with(|| {
                    buffers.push(Buffer { origin, range: range.clone(), outlives, offset: None });
                    buffers.len() as u32 - 1
                });
                let own = &mut buffers[id as usize].range;
                *own = own.start.min(range.start)..own.end.max(range.end);
                params.extend(index.map(|index| ((number, id), index)));
                access.place = Place::Argument(id);
            };
            let mut nest = kernel.nest.rewritten(|body, _, mut node, ty| {
                match &mut node {
                    Node::Load(access) => rename(access, ty),
                    Node::Input(index) => {
                        scalars.push(Param { kernel: number, index: *index as usize });
                        *index = scalars.len() as u32 - 1;
                    }
                    _ => {}
                }
                body.add(node, ty)
            });
            nest.stores.iter_mut().for_each(|it| rename(&mut it.access, nest.body.ty(it.value)));
            all.nests.push(nest.with_fused_products());
        }
        all
    }
}
