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
    let bytes = body.ids().filter(varies).chain(stored).map(|id| body.ty(id).bytes()).max();
    // `vsetivli` counts up to 31.
    let least = if analysis.machine.is_riscv { analysis.machine.widths[0] / 16 } else { 1 };
    bytes.unwrap_or(4).max(least)
}

fn is_contiguous(nest: &Nest, dim: usize) -> bool {
    nest.accesses().any(|(access, ty)| access.at.step(dim) == i64::from(ty.bytes()))
}

/// Each width and count that the dimension is long enough for.
pub fn vectors<'a>(analysis: &'a Analysis, dim: usize) -> impl Iterator<Item = Columns> + 'a {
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

fn as_plan(nest: &Nest, (tile, cycles): (Tile, f64)) -> Plan {
    let summary = describe(nest, &tile);
    Plan { summary, steps: vec![Step::Run(nest.clone(), tile)], cycles, ..Plan::default() }
}

fn unblocked(analysis: &Analysis) -> Vec<Plan> {
    let plans = leaves(analysis).into_iter().map(|it| as_plan(analysis.nest, it));
    plans.chain(contraction::with_sums_in_lanes(analysis)).collect()
}

fn widest_vectors<'a>(analysis: &'a Analysis, dim: usize) -> impl Iterator<Item = Columns> + 'a {
    let widest = vectors(analysis, dim).next().map_or(0, |it| it.lanes);
    vectors(analysis, dim).filter(move |it| it.lanes == widest)
}

fn blocked(analysis: &Analysis, dim: usize, depth: u8) -> Vec<Plan> {
    let Some(contraction) = Contraction::along(analysis, dim) else { return Vec::new() };
    let plans = widest_vectors(analysis, dim).flat_map(|columns| {
        let blockings = Blocking::worth_trying(&contraction, columns).into_iter();
        blockings.filter_map(move |it| it.plan(analysis.nest, columns, analysis.machine, depth))
    });
    plans.collect()
}

fn cheapest(plans: impl IntoIterator<Item = Plan>) -> Option<Plan> {
    plans.into_iter().min_by(|a, b| a.cycles.total_cmp(&b.cycles))
}

/// The columns that fill vectors, and then the few others by a plan of their own.
fn split(analysis: &Analysis, dim: usize, depth: u8) -> Option<Plan> {
    let (nest, machine) = (analysis.nest, analysis.machine);
    let (extent, lanes) = (nest.dims[dim].extent, u64::from(vectors(analysis, dim).next()?.lanes));
    let count = extent % lanes;
    let may_pay = (1..=lanes / 2).contains(&count) && (lanes..16 * lanes).contains(&extent);
    Contraction::along(analysis, dim).filter(|_| may_pay && is_contiguous(nest, dim))?;
    let [whole, rest] =
        [(0, extent - count), (extent - count, count)].map(|it| nest.cut(dim, it.0, it.1, None));
    let of_whole = Analysis::new(&whole, machine);
    let tiles = widest_vectors(&of_whole, dim).filter_map(|it| of_whole.best_tile(it));
    let first =
        cheapest(tiles.map(|it| as_plan(&whole, it)).chain(blocked(&of_whole, dim, depth)))?;
    let second = cheapest(unblocked(&Analysis::new(&rest, machine)))?;
    Some(Plan {
        summary: format!("{}; the last {count} as {}", first.summary, second.summary),
        steps: [first.steps, second.steps].concat(),
        scratch: first.scratch.max(second.scratch),
        packs: first.packs,
        cycles: first.cycles + second.cycles,
    })
}

/// The cheapest first. The nest is within `depth` loops.
pub fn of(nest: &Nest, machine: &Machine, may_call: bool, depth: u8) -> Vec<Plan> {
    let analysis = Analysis::new(nest, machine);
    let mut plans = unblocked(&analysis);
    // Lanes that are stored one by one can only pay where the output's rows fill vectors badly.
    let minor = nest.dims_in(Role::Parallel).find(|&dim| {
        let (store, lanes) = (
            &nest.stores[0],
            vectors(&analysis, dim).next().map_or(u64::MAX / 4, |it| it.lanes.into()),
        );
        store.access.at.step(dim) == i64::from(nest.body.ty(store.value).bytes())
            && nest.dims[dim].extent >= 2 * lanes
            && Contraction::along(&analysis, dim).is_some()
    });
    let may_pay = |&dim: &usize| minor.is_none_or(|it| it == dim) || is_contiguous(nest, dim);
    for dim in inner_dims(nest).filter(|_| !nest.sums.is_empty()).filter(may_pay) {
        let Some(dotted) = contraction::with_dots(&analysis, dim) else {
            plans.extend(
                blocked(&analysis, dim, depth).into_iter().chain(split(&analysis, dim, depth)),
            );
            continue;
        };
        let analysis = Analysis::new(&dotted, machine);
        let tiles = vectors(&analysis, dim).filter_map(|it| analysis.best_tile(it));
        let all = tiles.map(|it| as_plan(&dotted, it)).chain(blocked(&analysis, dim, depth));
        plans.extend(all.map(|it| Plan { summary: it.summary + ", dot products", ..it }));
    }
    plans.extend(may_call.then(|| contraction::by_library(&analysis, depth)).flatten());
    plans.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
    plans
}
