//! Trees for every operation at every kind of type, whichever of them a target must expand.

use bisel_interp::Bits;
use bisel_ir::verify::{converts, in_domain};
use bisel_ir::{FloatPredicate, IntPredicate, Op, Shape, Type};
use bisel_tools::{Random, sample};

use crate::inputs;
use crate::tree::{Planned, Range, Tree, immediates, plain_operands};

/// Each kind of integer: held, promoted, in whole limbs, and with a part of one.
const SCALARS: &str =
    "i1 i2 i7 i8 i13 i16 i24 i32 i33 i48 i64 i65 i96 i128 i129 i256 f16 bf16 f32 f64 f128";
/// Whole registers of both sizes, parts of them, and what goes by lanes.
const VECTORS: &str =
    "i1x5 i1x16 i7x3 i8x3 i8x16 i8x32 i16x4 i16x5 i16x8 i16x16 i32x2 i32x4 i32x7 i32x8 i64x2 i64x4 i128x2
    f16x8 bf16x2 f32x3 f32x4 f32x8 f64x2 f64x4";
const ELEMENTS: &str = "i1 i8 i16 i32 i64 f16 f32 f64";

fn types(list: &str) -> impl Iterator<Item = Type> {
    list.split_whitespace().map(|name| Type::from_name(name).unwrap())
}

pub fn common(random: &mut Random) -> Vec<Planned> {
    let mut trees: Vec<_> = types(SCALARS).flat_map(|ty| of_scalar(ty, random)).collect();
    for ty in types(VECTORS) {
        operations(ty, &mut trees, random);
        rearrangements(ty, &mut trees, random);
        idioms(ty, &mut trees);
    }
    for lanes in [2, 3, 4, 8, 16, 32] {
        let all = || {
            types(ELEMENTS)
                .filter_map(|element| Type::vector(element, lanes))
                .filter(|ty| ty.bytes() <= 64)
        };
        all().for_each(|from| all().for_each(|to| conversions(to, from, &mut trees)));
    }
    bulk(&mut trees);
    trees
}

/// With its conversions to each of the common scalars, and from them.
pub fn of_scalar(ty: Type, random: &mut Random) -> Vec<Planned> {
    let mut trees = Vec::new();
    operations(ty, &mut trees, random);
    for other in types(SCALARS) {
        conversions(other, ty, &mut trees);
        if types(SCALARS).all(|common| common != ty) {
            conversions(ty, other, &mut trees);
        }
    }
    trees
}

fn exists(op: Op, ty: Type) -> bool {
    let is_atomic =
        !ty.is_vector() && ty.bits().is_power_of_two() && (8..=128).contains(&ty.bits());
    in_domain(op.domain(), ty)
        && match (op, op.shape()) {
            (Op::Bswap, _) => ty.element().bits().is_multiple_of(16),
            (Op::VaArg | Op::SetJump | Op::CompareSwapPair, _) => false,
            (Op::Load | Op::Store, _) => true,
            (_, Shape::Load | Shape::Store | Shape::Update | Shape::CompareSwap) => is_atomic,
            (_, Shape::ExtractLane | Shape::InsertLane | Shape::Reduce) => ty.is_vector(),
            (_, shape) => {
                matches!(
                    shape,
                    Shape::Unary | Shape::Binary | Shape::Ternary | Shape::Scale | Shape::Select
                ) || matches!(shape, Shape::Overflow | Shape::Compare | Shape::Classify)
            }
        }
}

fn operations(ty: Type, trees: &mut Vec<Planned>, random: &mut Random) {
    for &op in Op::ALL.iter().filter(|&&op| exists(op, ty)) {
        let operands = plain_operands(op, ty, Type::VOID);
        let words = immediates(op, ty, Type::VOID);
        trees.extend(words.iter().map(|&word| (Tree::node(op, ty, word, operands.clone()), true)));
        // A constant as the last operand often takes another way, and so does one that is in all lanes.
        let Some((&Tree::Input(last, range), rest @ [_, ..])) = operands.split_last() else {
            continue;
        };
        for round in 0..if range == Range::Any { 2 } else { 6 } {
            let lane = match round % 3 {
                2 if range == Range::NotZero => Bits::int(
                    last.element().bits(),
                    1 << random.below(last.element().bits().min(63)),
                ),
                _ => inputs::one(last.element(), range, random),
            };
            let bits = if round == 1 {
                inputs::one(last, range, random)
            } else {
                sample::splat(last, &lane)
            };
            let operands = rest.iter().cloned().chain([Tree::Constant(last, bits)]).collect();
            trees.push((Tree::node(op, ty, random.pick(&words), operands), false));
        }
    }
}

fn conversions(to: Type, from: Type, trees: &mut Vec<Planned>) {
    let applies = |op: &&Op| {
        op.shape() == Shape::Convert && in_domain(op.domain(), to) && converts(**op, from, to)
    };
    let all = Op::ALL.iter().filter(applies).filter(|_| to != from);
    trees.extend(
        all.map(|&op| (Tree::node(op, to, from.raw(), plain_operands(op, to, from)), true)),
    );
}

/// Shuffles, and the uses of a comparison's mask.
fn rearrangements(ty: Type, trees: &mut Vec<Planned>, random: &mut Random) {
    let (pair, bits, mask) = (vec![Tree::input(ty); 2], Type::int(ty.lanes()), ty.as_bool());
    for round in 0..60 {
        let count = if round % 4 == 3 { 1 + random.below(2 * ty.lanes()) } else { ty.lanes() };
        let result = Type::vector(ty.element(), count).unwrap();
        let (indices, bytes) =
            (result.with_element(Type::I32), sample::shuffle_mask(ty.lanes(), count, random));
        let operands = [
            pair.clone(),
            vec![Tree::Constant(indices, Bits::from_bytes(indices.bits(), &bytes, &[]))],
        ]
        .concat();
        trees.push((Tree::node(Op::Shuffle, result, 0, operands), false));
    }
    let op = if ty.element().is_int() { Op::ICmp } else { Op::FCmp };
    let compared = Tree::node(op, ty, 4, pair.clone());
    let count = Tree::node(
        Op::InsertLane,
        ty,
        0,
        vec![
            Tree::input(ty),
            Tree::Input(ty.element(), Range::Below(ty.element().bits())),
            Tree::Constant(Type::I64, Bits::ZERO),
        ],
    );
    let everywhere = Tree::Constant(ty.with_element(Type::I32), Bits::int(32 * ty.lanes(), 0));
    let count = Tree::node(Op::Shuffle, ty, 0, vec![count, Tree::input(ty), everywhere]);
    let shifts = [Op::Shl, Op::LShr, Op::AShr].into_iter().filter(|_| ty.element().is_int());
    let others = [
        Tree::node(Op::Select, ty, 0, [vec![compared.clone()], pair.clone()].concat()),
        Tree::node(Op::Select, ty, 0, [vec![Tree::input(mask)], pair].concat()),
        Tree::node(Op::Bitcast, bits, mask.raw(), vec![compared.clone()]),
        Tree::node(Op::SExt, ty.with_element(Type::I8), mask.raw(), vec![compared.clone()]),
        Tree::node(Op::ReduceAnd, mask, 0, vec![compared]),
        Tree::node(Op::Bitcast, Type::int(ty.bits()), ty.raw(), vec![Tree::input(ty)]),
        Tree::node(
            Op::Bitcast,
            ty,
            Type::int(ty.bits()).raw(),
            vec![Tree::input(Type::int(ty.bits()))],
        ),
        Tree::Constant(ty, Bits::int(ty.bits(), 0)).hidden(ty),
        Tree::Constant(ty, Bits::int(ty.bits(), -1)).hidden(ty),
    ];
    trees.extend(
        others
            .into_iter()
            .chain(shifts.map(|op| Tree::node(op, ty, 0, vec![Tree::input(ty), count.clone()])))
            .map(|it| (it, true)),
    );
}

/// Choices that may have an instruction of their own, and are too rare to come about by chance.
fn idioms(ty: Type, trees: &mut Vec<Planned>) {
    let [a, b] = [0, 1].map(|number| Tree::Shared(number, Box::new(Tree::input(ty))));
    let (op, above) = match ty.element().is_int() {
        true => (Op::ICmp, IntPredicate::Sgt as u32),
        false => (Op::FCmp, FloatPredicate::Ogt as u32),
    };
    let compared = Tree::node(op, ty, above, vec![a.clone(), b.clone()]);
    let zero = Tree::Constant(ty, Bits::int(ty.bits(), 0));
    for [yes, no] in [[&a, &b], [&b, &a], [&zero, &b]] {
        let operands = vec![compared.clone(), yes.clone(), no.clone()];
        trees.push((Tree::node(Op::Select, ty, 0, operands), true));
    }
}

fn bulk(trees: &mut Vec<Planned>) {
    const MOST: u32 = 136;
    let place = Tree::place(Type::int(8 * MOST));
    let sizes = (0..=34)
        .chain([48, 63, 64, 65, 128, 129])
        .map(|size| Tree::Constant(Type::I64, Bits::word(size)));
    for size in sizes.chain([Tree::Input(Type::I64, Range::Below(MOST))]) {
        let bytes = [Tree::input(Type::I8), Tree::Constant(Type::I8, Bits::word(0xa5))]
            .map(|it| (Op::MemSet, it));
        for (op, source) in
            bytes.into_iter().chain([Op::MemCopy, Op::MemMove].map(|op| (op, place.clone())))
        {
            let at = |unit| {
                (Tree::node(op, unit, 0, vec![place.clone(), source.clone(), size.clone()]), false)
            };
            trees.extend([Type::I8, Type::I64].map(at));
        }
    }
}
