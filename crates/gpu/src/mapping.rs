//! The ways to map a nest to blocks and threads.

use bisel_graph::{Nest, Node, Place, Role};

use crate::product::Product;
use crate::rows::Rows;
use crate::tensor_cores::TensorTiles;

/// One launch.
#[derive(Clone)]
pub enum Mapping {
    /// Each thread computes whole points.
    Points(Nest),
    /// Each block takes one row through several nests.
    Rows(Rows),
    /// Each block computes a tile of a product, from operands in shared memory.
    Tiles(Product),
    TensorCores(Box<TensorTiles>),
}

#[derive(Clone)]
pub struct Candidate {
    pub summary: String,
    pub launches: Vec<Mapping>,
    /// The bytes of each `Place::Scratch`.
    pub scratch: Vec<u64>,
    pub seconds: f64,
}

/// What a launch takes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Memory(Place),
    Scalar(u32),
}

impl Mapping {
    pub fn nests(&self) -> Vec<&Nest> {
        match self {
            Mapping::Points(nest) => vec![nest],
            Mapping::Rows(rows) => rows.stages.iter().map(|it| &it.nest).collect(),
            Mapping::Tiles(product) => vec![&product.nest],
            Mapping::TensorCores(tiles) => vec![&tiles.product.nest],
        }
    }

    pub fn operands(&self) -> Vec<Operand> {
        let mut operands = Vec::new();
        for nest in self.nests() {
            let places = nest.accesses().map(|it| it.0.place);
            let places = places.filter(
                |&place| !matches!(self, Mapping::Rows(rows) if rows.is_only_shared(place)),
            );
            let scalars = nest.body.ids().filter_map(|id| match nest.body.node(id) {
                Node::Input(scalar) => Some(Operand::Scalar(*scalar)),
                _ => None,
            });
            for operand in places.map(Operand::Memory).chain(scalars) {
                operands.extend((!operands.contains(&operand)).then_some(operand));
            }
        }
        operands
    }
}

/// In the order of the first store's strides, so that neighbouring threads store side by side.
pub fn parallel_dims(nest: &Nest) -> Vec<usize> {
    let mut dims: Vec<usize> =
        nest.dims_in(Role::Parallel).filter(|&dim| nest.dims[dim].extent > 1).collect();
    dims.sort_by_key(|&dim| std::cmp::Reverse(nest.stores[0].access.at.step(dim).unsigned_abs()));
    dims
}

pub fn reducing_dims(nest: &Nest) -> Vec<usize> {
    nest.dims_in(Role::Reducing).collect()
}

/// The points of these dimensions.
pub fn count(nest: &Nest, dims: &[usize]) -> u64 {
    dims.iter().fold(1, |count, &dim| count.saturating_mul(nest.dims[dim].extent))
}

pub fn is_reorderable(nest: &Nest) -> bool {
    !nest.sums.is_empty() && (0..nest.sums.len()).all(|sum| nest.combiner(sum).is_some())
}
