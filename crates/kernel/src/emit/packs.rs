//! Runs a nest that rearranges constants, while compiling.

use bisel_graph::{Access, Constants, Nest, Node, Place};

/// Gives the new constant. What the nest does not store to is zero.
pub fn make(nest: &Nest, constants: &mut Constants) -> u32 {
    let (body, store) = (&nest.body, &nest.stores[0]);
    let size = body.ty(store.value).bytes() as usize;
    let mut packed = vec![0; nest.span_of(&store.access, body.ty(store.value)).end as usize];
    let mut dims: Vec<(usize, i64)> = store.access.at.terms().collect();
    dims.sort_by_key(|dim| dim.1);
    let ((minor, _), outer) = dims.split_first().map(|it| (*it.0, it.1)).expect("it has columns");
    let (mut index, mut values, count) =
        (vec![0; nest.dims.len()], vec![0; body.len()], nest.dims[minor].extent as usize);
    let offset = |access: &Access, index: &[i64]| {
        access.at.terms().fold(access.at.constant, |sum, (dim, step)| sum + step * index[dim])
            as usize
    };
    let source = |access: &Access| {
        if let Place::Constant(id) = access.place {
            constants.bytes(id)
        } else {
            unreachable!("it reads only constants")
        }
    };
    loop {
        let row = &mut packed[offset(&store.access, &index)..][..count * size];
        match body.node(store.value) {
            Node::Load(from) if from.at.step(minor) == size as i64 => {
                row.copy_from_slice(&source(from)[offset(from, &index)..][..count * size])
            }
            _ => {
                for (at, element) in (0..).zip(row.chunks_mut(size)) {
                    index[minor] = at;
                    for id in body.ids() {
                        let bits = match body.node(id) {
                            Node::Const(bits) => *bits,
                            Node::Load(from) => bisel_graph::little_endian(
                                &source(from)[offset(from, &index)..]
                                    [..body.ty(id).bytes() as usize],
                            ),
                            node => body
                                .evaluate(node, |it| Some(values[it.index()]))
                                .expect("it has only what can be computed"),
                        };
                        values[id.index()] = bits & (u64::MAX >> (64 - body.ty(id).bits()));
                    }
                    element.copy_from_slice(&values[store.value.index()].to_le_bytes()[..size]);
                }
            }
        }
        let Some(carries) =
            outer.iter().position(|&(dim, _)| index[dim] + 1 < nest.dims[dim].extent as i64)
        else {
            break;
        };
        dims[..=carries].iter().for_each(|&(dim, _)| index[dim] = 0);
        index[outer[carries].0] += 1;
    }
    constants.add(packed)
}
