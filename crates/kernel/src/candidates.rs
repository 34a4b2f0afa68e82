//! Lists the plans for a nest: scalar code, each dimension at each vector width and tile shape,
//! and for a contraction the ways to block and pack it, and the library.

use bisel_graph::{Nest, Node, Role};

use crate::contraction::{self, Blocking, Contraction};
use crate::cost::Analysis;
use crate::plan::{Columns, Plan, Step, Tile};
use crate::{Machine, simd};

/// How many vectors a row of a tile may have.
const COUNTS: [u32; 8] = [1, 2, 3, 4, 5, 6, 8, 12];

pub fn describe(nest: &Nest, tile: &Tile) -> String {
    let Columns { dim, lanes, count, size } = tile.columns;
    let columns = match (dim, lanes) {
        (None, _) => "scalar".into(),
        (Some(dim), 0) => format!("{count} scalars along d{dim}"),
        (Some(dim), _) => {
            let what = if tile.columns.reduces(nest) { "summed" } else { "vectors" };
            format!("{count} x {}-bit {what} along d{dim}", 8 * lanes * size)
        }
    };
    tile.row.map_or(columns.clone(), |row| format!("{columns}, {} rows along d{row}", tile.rows))
}

/// The bytes of the widest value that changes along a dimension.
fn widest(analysis: &Analysis, dim: usize) -> u32 {
    let (body, varies) = (&analysis.nest.body, |id: &bisel_graph::Id| {
        analysis.dependences[id.index()] >> dim & 1 != 0
    });
    let stored = analysis
        .nest
        .stores
        .iter()
        .map(|it| it.value)
        .filter(|_| analysis.nest.dims[dim].role == Role::Parallel);
    body.ids().filter(varies).chain(stored).map(|id| body.ty(id).bytes()).max().unwrap_or(4)
}

fn is_contiguous(nest: &Nest, dim: usize) -> bool {
    nest.accesses().any(|(access, ty)| access.at.step(dim) == i64::from(ty.bytes()))
}

/// Each width and count that the dimension is long enough for.
fn vectors<'a>(analysis: &'a Analysis, dim: usize) -> impl Iterator<Item = Columns> + 'a {
    let (nest, machine, size) = (analysis.nest, analysis.machine, widest(analysis, dim));
    let (extent, reduces) = (nest.dims[dim].extent, nest.dims[dim].role == Role::Reducing);
    let is_possible = (!reduces || analysis.is_reorderable) && simd::can_vectorize(analysis, dim);
    let widths = machine.widths.iter().filter(move |&&bytes| {
        is_possible && (extent > u64::from(bytes / size / 2) || bytes == 16 || machine.is_riscv)
    });
    let most = if nest.sums.is_empty() || reduces { 4 } else { 12 };
    widths.flat_map(move |bytes| {
        let counts = COUNTS
            .into_iter()
            .filter(move |count| *count <= most && u64::from((count - 1) * bytes / size) < extent);
        counts.map(move |count| Columns { dim: Some(dim), lanes: bytes / size, count, size })
    })
}

fn inner_dims(nest: &Nest) -> impl Iterator<Item = usize> + '_ {
    nest.dims_in(Role::Parallel)
        .chain(nest.dims_in(Role::Reducing))
        .filter(|&dim| nest.dims[dim].extent > 1)
}

fn scalars(analysis: &Analysis) -> Vec<Columns> {
    let nest = analysis.nest;
    let minor = nest.dims_in(Role::Parallel).min_by_key(|&dim| {
        (nest.dims[dim].extent == 1, nest.stores[0].access.at.step(dim).unsigned_abs())
    });
    let has_vectors = nest.body.ids().any(|id| matches!(nest.body.node(id), Node::Dot(..)));
    let counts = [1, 4]
        .into_iter()
        .filter(|&count| !has_vectors && (count == 1 || (minor.is_some() && nest.body.len() < 20)));
    counts.map(|count| Columns { dim: minor, lanes: 0, count, size: 8 }).collect()
}

/// Every way to run it as one leaf.
fn leaves(analysis: &Analysis) -> Vec<(Tile, f64)> {
    let nest = analysis.nest;
    let has_contiguous = inner_dims(nest).any(|dim| is_contiguous(nest, dim));
    let dims = inner_dims(nest)
        .filter(|&dim| is_contiguous(nest, dim) || !has_contiguous || nest.body.len() > 12);
    let columns = dims.flat_map(|dim| vectors(analysis, dim)).chain(scalars(analysis));
    columns.filter_map(|columns| analysis.best_tile(columns)).collect()
}

/// For a nest without dot products, which always has one.
pub fn best_leaf(nest: Nest, machine: &Machine) -> (Step, f64) {
    let best =
        leaves(&Analysis::new(&nest, machine)).into_iter().min_by(|a, b| a.1.total_cmp(&b.1));
    let (tile, cycles) = best.expect("one scalar at a time always fits");
    (Step::Run(nest, tile), cycles)
}

/// The cheapest first. The nest is within `depth` loops.
pub fn of(nest: &Nest, machine: &Machine, may_call: bool, depth: u8) -> Vec<Plan> {
    let analysis = Analysis::new(nest, machine);
    let plan = |nest: &Nest, (tile, cycles): (Tile, f64), note: &str| Plan {
        summary: describe(nest, &tile) + note,
        steps: vec![Step::Run(nest.clone(), tile)],
        cycles,
        ..Plan::default()
    };
    let mut plans: Vec<Plan> = leaves(&analysis).into_iter().map(|it| plan(nest, it, "")).collect();
    for dim in inner_dims(nest).filter(|_| !nest.sums.is_empty()) {
        let dotted = contraction::with_dots(&analysis, dim);
        let (dotted, note) = (
            dotted.as_ref().map(|it| Analysis::new(it, machine)),
            if dotted.is_some() { ", dot products" } else { "" },
        );
        if let Some(dotted) = &dotted {
            plans.extend(
                vectors(dotted, dim)
                    .filter_map(|it| dotted.best_tile(it))
                    .map(|it| plan(dotted.nest, it, note)),
            );
        }
        let analysis = dotted.as_ref().unwrap_or(&analysis);
        let Some(contraction) = Contraction::along(analysis, dim) else { continue };
        let widest = vectors(analysis, dim).next().map_or(0, |it| it.lanes);
        for columns in vectors(analysis, dim).filter(|it| it.lanes == widest) {
            let blockings = Blocking::worth_trying(&contraction, columns).into_iter();
            let blocked = blockings
                .filter_map(|blocking| blocking.plan(analysis.nest, columns, machine, depth));
            plans.extend(blocked.map(|it| Plan { summary: it.summary + note, ..it }));
        }
    }
    plans.extend(may_call.then(|| contraction::by_library(&analysis, depth)).flatten());
    plans.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
    plans
}
