//! Cuts a few long sums into many short ones, which keep the device busy, and a nest that adds those up.

use bisel_graph::{Access, Affine, Nest, Node, Place, Role, Store, Sum, identity};

use crate::mapping::{count, is_reorderable, parallel_dims, reducing_dims};

/// Blocks enough for any device, and the terms that repay one.
const MOST_PARTS: u64 = 2048;
const LEAST_TERMS: u64 = 1024;

/// Gives the two nests, and the bytes of the `Place::Scratch` that each sum has between them.
pub fn in_two_steps(nest: &Nest) -> Option<([Nest; 2], Vec<u64>)> {
    let (outer, terms) = (parallel_dims(nest), reducing_dims(nest));
    let dim = terms
        .iter()
        .copied()
        .max_by_key(|&dim| nest.dims[dim].extent)
        .filter(|_| is_reorderable(nest))?;
    let (most, extent) = (
        (MOST_PARTS / count(nest, &outer)).min(count(nest, &terms) / LEAST_TERMS),
        nest.dims[dim].extent,
    );
    let parts = (2..=most).rev().find(|&it| extent.is_multiple_of(it))?;
    let mut first = nest.split(dim, extent / parts);
    let (mut second, mut sizes) = (first.clone(), Vec::new());
    let dims = [parallel_dims(&first), vec![dim]].concat();
    (first.dims[dim].role, first.stores) = (Role::Parallel, Vec::new());
    reducing_dims(&first).into_iter().for_each(|other| second.dims[other].extent = 1);
    for index in 0..nest.sums.len() {
        let (op, ty) = (nest.combiner(index)?, nest.body.ty(nest.sums[index].next));
        let layout = |(at, bytes): (Affine, u64), &dim: &usize| {
            (at.with_step(dim, bytes as i64), bytes * first.dims[dim].extent)
        };
        let (at, bytes) = dims.iter().rev().fold((Affine::default(), ty.bytes().into()), layout);
        let (access, total) = (
            Access::new(Place::Scratch(index as u32), at),
            first.body.add(Node::Total(index as u32), ty),
        );
        first.sums[index] =
            Sum { start: first.body.bits(ty, identity(op, ty)), ..first.sums[index] };
        first.stores.push(Store { access: access.clone(), value: first.body.storable(total) });
        let operands =
            [second.body.add(Node::Carried(index as u32), ty), second.body.load(ty, access)];
        second.sums[index].next = second.body.apply(op, &operands);
        sizes.push(bytes);
    }
    Some(([first.pruned(), second.pruned()], sizes))
}
