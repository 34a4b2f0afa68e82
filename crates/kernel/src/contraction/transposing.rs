//! The plan that keeps sums in lanes, for a contraction with too few columns to fill a vector.
//!
//! Both factors must then run along the sum, so the one that does not is first copied.

use bisel_graph::{Id, Node, Role};

use super::{Draft, layout};
use crate::candidates::{best_leaf, describe, vectors};
use crate::cost::Analysis;
use crate::plan::{Plan, Step};

pub fn with_sums_in_lanes(analysis: &Analysis) -> Option<Plan> {
    let (nest, machine) = (analysis.nest, analysis.machine);
    let along = nest.dims_in(Role::Reducing).max_by_key(|&dim| nest.dims[dim].extent)?;
    let lanes = u64::from(vectors(analysis, along).next()?.lanes);
    let runs_along = |id: Id| {
        let needed = nest.body.needed_by([id]);
        let mut loads = nest.body.loads().filter(|it| needed[it.0.index()]);
        loads.all(|(id, it)| it.at.step(along) == i64::from(nest.body.ty(id).bytes()))
    };
    let copied = match nest.factors()?.map(|it| (it, runs_along(it))) {
        [(_, true), (other, false)] | [(other, false), (_, true)] => other,
        _ => return None,
    };
    let (walked, parallel) = (analysis.dependences[copied.index()], nest.mask_of(Role::Parallel));
    let has_dots = nest.body.ids().any(|id| matches!(nest.body.node(id), Node::Dot(..)));
    (!has_dots && nest.points(walked & parallel) < lanes as f64).then_some(())?;

    let dims = nest.dims_in(Role::Parallel).chain(nest.dims_in(Role::Reducing));
    let dims: Vec<usize> =
        dims.filter(|&dim| dim != along && walked >> dim & 1 != 0).chain([along]).collect();
    let (mut draft, pitch) = (Draft::default(), nest.dims[along].extent.next_multiple_of(lanes));
    let access = draft.scratch(layout(nest, &dims, nest.body.ty(copied).bytes(), pitch))?;
    let copy = draft.count(best_leaf(nest.storing(copied, access.clone()), machine));
    let rest = nest.loading(copied, &access);
    let analysis = Analysis::new(&rest, machine);
    let tiles = vectors(&analysis, along)
        .filter(|it| u64::from(it.lanes) == lanes)
        .filter_map(|it| analysis.best_tile(it));
    let (tile, cycles) = tiles.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let summary = describe(&rest, &tile) + ", one operand transposed";
    let steps = vec![copy, draft.count((Step::Run(rest, tile), cycles))];
    Some(Plan { summary, steps, ..draft.plan })
}
