//! Decides whether a product can have `mma.sync`, and packs an operand that `cp.async` cannot read.
//!
//! Copies take 16 aligned bytes, and `ldmatrix` transposes only halves. Any other operand is first
//! written out with its rows along the sum, which also serves a convolution or a fused producer.

use bisel_graph::{Access, Affine, Id, Nest, Node, Place};
use bisel_ir::{Op, Type};

use crate::Api;
use crate::product::Product;

pub const CHUNK: i64 = 16;

#[derive(Clone)]
pub struct Matrix {
    /// With the steps of the batch alone.
    pub start: Access,
    /// The bytes from one row or column to the next, and from one term to the next.
    pub steps: [i64; 2],
    pub runs_along_terms: bool,
}

#[derive(Clone)]
pub struct TensorTiles {
    pub product: Product,
    pub matrices: [Matrix; 2],
    pub native: String,
    /// The bytes of an element.
    pub element: u32,
    /// The rows of a block's tile, and its columns.
    pub size: u32,
}

/// What a factor widens, and the name of its type in `mma.sync`.
fn narrow(nest: &Nest, factor: Id) -> Option<(Id, &'static str)> {
    match nest.body.node(factor) {
        Node::Widen(Type::F16, half) => Some((*half, "f16")),
        Node::Widen(_, half) => Some((*half, "bf16")),
        Node::Apply(op @ (Op::SExt | Op::ZExt), args, _) if nest.body.ty(args[0]) == Type::I8 => {
            Some((args[0], if *op == Op::SExt { "s8" } else { "u8" }))
        }
        _ => None,
    }
}

/// The step of several dimensions that are counted as one, if it is always the same.
fn common_step(nest: &Nest, at: &Affine, dims: &[usize]) -> Option<i64> {
    let follows = |pair: &[usize]| {
        at.step(pair[1]).checked_mul(nest.dims[pair[1]].extent as i64) == Some(at.step(pair[0]))
    };
    dims.windows(2).all(follows).then(|| at.step(dims[dims.len() - 1]))
}

fn matrix(product: &Product, side: usize, node: Id) -> Result<Matrix, &'static str> {
    let (nest, size) = (&product.nest, i64::from(product.nest.body.ty(node).bytes()));
    let Node::Load(Access { place, at, extra: None }) = nest.body.node(node) else {
        return Err("is computed");
    };
    let [Some(across), Some(along)] =
        [&product.sides[side], &product.terms].map(|dims| common_step(nest, at, dims))
    else {
        return Err("is not a matrix in memory");
    };
    let own = product.sides[side].iter().chain(&product.terms);
    let start = Access::new(*place, own.fold(at.clone(), |at, &dim| at.with_step(dim, 0)));
    let pitch = match (along == size, across == size) {
        (true, _) => across,
        (_, true) if size == 2 => along,
        (_, true) => return Err("has bytes that do not run along the sum"),
        _ => return Err("has no contiguous rows"),
    };
    let is_aligned =
        start.at.terms().map(|it| it.1).chain([pitch, at.constant]).all(|it| it % CHUNK == 0);
    let matrix = Matrix { start, steps: [across, along], runs_along_terms: along == size };
    is_aligned.then_some(matrix).ok_or("has rows that are not aligned to 16 bytes")
}

/// The place of a copy that runs along the sum, and its bytes.
fn packed(product: &Product, side: usize, node: Id, place: Place) -> (Access, u64) {
    let (nest, mut at) = (&product.nest, Affine::default());
    let (walked, mut bytes) =
        (nest.dependences()[node.index()], u64::from(nest.body.ty(node).bytes()));
    let batch = Vec::from_iter(product.batch.iter().copied().filter(|dim| walked >> dim & 1 != 0));
    for dims in [&product.terms, &product.sides[side], &batch] {
        for &dim in dims.iter().rev() {
            (at, bytes) = (at.with_step(dim, bytes as i64), bytes * nest.dims[dim].extent);
        }
        bytes = bytes.next_multiple_of(CHUNK as u64);
    }
    (Access::new(place, at), bytes)
}

/// A nest that packs an operand into scratch memory of that size, and why it is needed.
pub struct Pack {
    pub nest: Nest,
    pub bytes: u64,
    pub reason: String,
}

impl TensorTiles {
    /// The error says why not. Its size is still to be chosen.
    pub fn of(product: &Product, api: Api) -> Result<(TensorTiles, Vec<Pack>), String> {
        let (nest, sum) = (&product.nest, product.nest.body.ty(product.nest.sums[0].next));
        let types = product.factors.map(|it| narrow(nest, it).map(|it| it.1));
        let (native, element) = match (types, sum) {
            _ if !api.is_cuda() => {
                return Err("Vulkan's cooperative matrices are not supported".into());
            }
            ([Some(a), Some(b)], Type::F32) if a == b => (format!("gpu.mma_{a}"), 2),
            ([Some(a), Some(b)], Type::I32) => (format!("gpu.mma_{a}_{b}"), 1),
            _ => {
                let [a, b] = types.map(|it| it.map_or(sum.to_string(), String::from));
                return Err(format!(
                    "it multiplies {a} by {b} into {sum}; they take two f16 or two bf16 into f32, or two i8 into i32"
                ));
            }
        };
        let (mut product, mut packs, mut matrices) = (product.clone(), Vec::new(), Vec::new());
        let source = |product: &Product, side: usize| {
            narrow(&product.nest, product.factors[side]).map(|it| it.0)
        };
        let unpackable = || "an operand cannot be packed".to_string();
        for side in 0..2 {
            let node = source(&product, side).ok_or_else(unpackable)?;
            if let Err(reason) = matrix(&product, side, node) {
                let (access, bytes) =
                    packed(&product, side, node, Place::Scratch(packs.len() as u32));
                let reason = format!("the {} operand {reason}", ["left", "right"][side]);
                packs.push(Pack {
                    nest: product.nest.storing(node, access.clone()),
                    bytes,
                    reason,
                });
                product =
                    Product::of(&product.nest.loading(node, &access)).ok_or_else(unpackable)?;
            }
            let node = source(&product, side).ok_or_else(unpackable)?;
            matrices.push(matrix(&product, side, node).map_err(|_| unpackable())?);
        }
        let matrices = [matrices[0].clone(), matrices[1].clone()];
        Ok((TensorTiles { product, matrices, native, element, size: 0 }, packs))
    }
}
