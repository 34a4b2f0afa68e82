//! Rewrites a sum of products of narrow integers for the machine's dot products.
//!
//! Neighbours along the sum become one word, which is a single load where they are next to each other.
//! Packing later makes it one everywhere. The terms that fill no word join the sum's start.

use bisel_graph::{Access, Affine, Body, Dot, Id, Nest, Node, Role, Sum};
use bisel_ir::{Op, Type};

use crate::cost::Analysis;

const SIGNS: i64 = 0x8080_8080;

#[derive(Clone)]
struct Factor {
    access: Access,
    ty: Type,
    is_signed: bool,
}

impl Factor {
    fn of(body: &Body, id: Id) -> Option<Factor> {
        let (is_signed, args) = [Op::ZExt, Op::SExt]
            .into_iter()
            .find_map(|op| Some((op == Op::SExt, body.args_of(op, id)?)))?;
        let (Node::Load(access @ Access { extra: None, .. }), ty) =
            (body.node(args[0]), body.ty(args[0]))
        else {
            return None;
        };
        (ty == Type::I8 || (ty == Type::I16 && is_signed)).then(|| Factor {
            access: access.clone(),
            ty,
            is_signed,
        })
    }

    /// The element at `index`, as an integer of that type.
    fn element(&self, body: &mut Body, dim: usize, index: &Affine, ty: Type) -> Id {
        let at = self.access.at.clone().with_step(dim, 0).plus(index, self.access.at.step(dim));
        let loaded = body.load(self.ty, Access::new(self.access.place, at));
        body.resize(ty, loaded, self.is_signed)
    }

    /// `count` elements for each step along the dimension.
    fn word(&self, body: &mut Body, dim: usize, count: i64) -> Id {
        let (part, step) = (Type::int(32 / count as u32), self.access.at.step(dim));
        if part == self.ty && step == i64::from(part.bytes()) {
            return body.load(
                Type::I32,
                Access::new(self.access.place, self.access.at.clone().with_step(dim, 4)),
            );
        }
        (0..count).fold(body.int(Type::I32, 0), |word, index| {
            let element =
                self.element(body, dim, &Affine::constant(index).with_step(dim, count), part);
            let wide = body.resize(Type::I32, element, false);
            let placed = body.with_int(Op::Shl, wide, index * i64::from(part.bits()));
            body.apply(Op::Or, &[placed, word])
        })
    }
}

/// For vectors along `column`.
pub fn with_dots(analysis: &Analysis, column: usize) -> Option<Nest> {
    let (mut nest, machine) = (analysis.nest.clone(), analysis.machine);
    let ([sum], true) = (&nest.sums[..], analysis.is_reorderable) else { return None };
    let (mut start, [a, b]) =
        (sum.start, nest.factors().filter(|_| nest.body.ty(sum.next) == Type::I32)?);
    let mut pair = [Factor::of(&nest.body, a)?, Factor::of(&nest.body, b)?];
    // The second is a vector; of a mixed pair, the first is unsigned.
    pair.sort_by_key(|it| it.access.at.step(column) != 0);
    let (are_bytes, signs) =
        (pair.iter().all(|it| it.ty == Type::I8), [pair[0].is_signed, pair[1].is_signed]);
    let choices: &[Dot] = match (are_bytes, signs) {
        (false, _) => &[Dot::SignedPairs],
        (_, [true, true]) => &[Dot::SignedBytes, Dot::MixedBytes, Dot::SignedPairs],
        (_, [false, false]) => &[Dot::UnsignedBytes, Dot::SignedPairs],
        _ => &[Dot::MixedBytes, Dot::SignedPairs],
    };
    let dot = choices
        .iter()
        .copied()
        .find(|&it| machine.has_dot(it) && pair[1].access.at.step(column) != 0)?;
    let (count, is_alone) =
        (if dot == Dot::SignedPairs { 2 } else { 4 }, nest.dims_in(Role::Reducing).count() == 1);
    let suits = |dim: &usize| {
        nest.dims[*dim].extent >= count && (is_alone || nest.dims[*dim].extent % count == 0)
    };
    let dim =
        nest.dims_in(Role::Reducing).filter(suits).max_by_key(|&dim| nest.dims[dim].extent)?;

    let (extent, body) = (nest.dims[dim].extent, &mut nest.body);
    for index in extent - extent % count..extent {
        let elements = pair
            .each_ref()
            .map(|it| it.element(body, dim, &Affine::constant(index as i64), Type::I32));
        let product = body.apply(Op::Mul, &elements);
        start = body.apply(Op::Add, &[start, product]);
    }
    let [mut left, mut right] = pair.each_ref().map(|it| it.word(body, dim, count as i64));
    let (carried, flips) =
        (body.add(Node::Carried(0), Type::I32), dot == Dot::MixedBytes && signs == [true; 2]);
    if flips {
        left = body.with_int(Op::Xor, left, SIGNS);
    } else if dot == Dot::MixedBytes && signs[0] {
        (left, right) = (right, left);
    }
    nest.sums[0] = Sum { start, next: body.add(Node::Dot(dot, [left, right, carried]), Type::I32) };
    nest.dims[dim].extent /= count;
    if !flips {
        return Some(nest.pruned());
    }
    // Flipping the signs has added 128 to each left element, and a second sum finds what that added.
    let args = [body.int(Type::I32, SIGNS), right, body.add(Node::Carried(1), Type::I32)];
    nest.sums.push(Sum {
        start: body.int(Type::I32, 0),
        next: body.add(Node::Dot(dot, args), Type::I32),
    });
    let (old, totals) = (body.clone(), [0, 1].map(|sum| body.add(Node::Total(sum), Type::I32)));
    let needed = old.needed_by(nest.stores.iter().map(|it| it.value));
    let copies = body.copy(&old, &needed, None, |body, _, node, ty| {
        if node == Node::Total(0) { body.apply(Op::Sub, &totals) } else { body.add(node, ty) }
    });
    nest.stores.iter_mut().for_each(|it| it.value = copies[it.value.index()]);
    Some(nest.pruned())
}
