//! Estimates the seconds of a launch: the longest of its instructions, its memory and one thread's chain.

use bisel_graph::{Id, Nest, Node, Role};
use bisel_ir::{Op, Type};

use crate::Api;
use crate::emit::TILE;
use crate::mapping::{Mapping, count, parallel_dims, reducing_dims};
use crate::product::Product;
use crate::profile::{ISSUES, LAUNCH_SECONDS};

/// The cycles of one step of a sum, with a few loads under way.
const STEP_LATENCY: f64 = 40.0;
/// For each thread, to combine the parts of a sum; and the cycles that this takes.
const COMBINING: f64 = 30.0;
const COMBINING_LATENCY: f64 = 300.0;
/// To fill a tile's pipeline, and to drain it.
const TILE_LATENCY: f64 = 2000.0;

/// The instructions for these nodes, where neighbouring threads differ along that dimension.
fn work(nest: &Nest, roots: impl IntoIterator<Item = Id>, lanes: Option<usize>) -> f64 {
    let (body, needed) = (&nest.body, nest.body.needed_by(roots));
    let of = |id: Id| match body.node(id) {
        Node::Load(it) if lanes.is_some_and(|dim| it.at.step(dim).unsigned_abs() > 8) => 32.0,
        Node::Load(_) => 4.0,
        Node::Apply(Op::FDiv | Op::Sqrt | Op::SDiv | Op::UDiv | Op::SRem | Op::URem, ..) => 12.0,
        node if node.operands().is_empty() => 0.0,
        _ if body.ty(id) == Type::F64 => 4.0,
        _ => 1.0,
    };
    body.ids().filter(|id| needed[id.index()]).map(of).sum()
}

fn finishing(nest: &Nest) -> f64 {
    let roots = nest.stores.iter().map(|it| it.value);
    (8.0 + work(nest, roots, parallel_dims(nest).pop())) * nest.points(nest.mask_of(Role::Parallel))
}

fn stepping(nest: &Nest, lanes: Option<usize>) -> f64 {
    work(nest, nest.sums.iter().map(|it| it.next), lanes) * nest.points(u64::MAX)
}

/// The cycles of blocks that each keep a processor busy, at so many multiply-adds in a cycle.
fn tiles(product: &Product, size: u32, rate: f64, api: Api) -> f64 {
    let waves = (product.blocks(size) as f64 / api.profile().processors).ceil();
    waves * f64::from(size * size) * product.depth().next_multiple_of(16) as f64 / rate
        + TILE_LATENCY
}

pub fn seconds(mapping: &Mapping, api: Api) -> f64 {
    let (profile, nests) = (api.profile(), mapping.nests());
    let terms = |nest: &Nest| count(nest, &reducing_dims(nest)) as f64;
    let (instructions, chain) = match mapping {
        Mapping::Points(nest) => {
            (stepping(nest, parallel_dims(nest).pop()), terms(nest) * STEP_LATENCY)
        }
        Mapping::Rows(rows) => {
            nests.iter().filter(|it| !it.sums.is_empty()).fold((0.0, 0.0), |all, nest| {
                let threads = f64::from(rows.threads);
                let instructions = stepping(nest, reducing_dims(nest).pop())
                    + rows.count as f64 * threads * COMBINING;
                (
                    all.0 + instructions,
                    all.1 + (terms(nest) / threads).ceil() * STEP_LATENCY + COMBINING_LATENCY,
                )
            })
        }
        Mapping::Tiles(product) => (0.0, tiles(product, TILE, 0.6 * ISSUES, api)),
        Mapping::TensorCores(it) => {
            // A smaller tile loads more for each product.
            let share = if it.size > 64 { 0.8 } else { 0.45 };
            (
                0.0,
                tiles(
                    &it.product,
                    it.size,
                    share * profile.tensor_rate * 2.0 / f64::from(it.element),
                    api,
                ),
            )
        }
    };
    let instructions = instructions + nests.iter().map(|it| finishing(it)).sum::<f64>();
    let bytes = |nest: &&Nest| {
        let sizes = nest.accesses().map(|(it, ty)| {
            nest.points(it.at.dims()).min(nest.span_of(it, ty).count() as f64)
                * f64::from(ty.bytes())
        });
        sizes.sum::<f64>()
    };
    // Rows come again from a cache.
    let traffic = nests.iter().map(bytes).fold(0.0, f64::max);
    let cycles = chain.max(instructions / (profile.processors * ISSUES));
    LAUNCH_SECONDS + (cycles / profile.hertz).max(traffic / profile.bandwidth)
}
