//! The plan that calls `cblas_sgemm` or `cblas_dgemm`, between the sums' start and the epilogue.

use bisel_graph::{Access, Nest, Node, Role};
use bisel_ir::Type;

use super::{Draft, is_bare, layout};
use crate::candidates::best_leaf;
use crate::cost::Analysis;
use crate::plan::{Gemm, Plan, Step};

/// To check the arguments, pick a kernel and get a buffer.
const CALL_CYCLES: f64 = 400.0;
/// For each element of the operands.
const PACKING_CYCLES: f64 = 0.4;
const EFFICIENCY: f64 = 0.92;

/// Whether it is transposed, and its leading dimension.
fn as_matrix(
    nest: &Nest,
    access: &Access,
    [row, column]: [usize; 2],
    size: i64,
) -> Option<(Access, bool, i64)> {
    let leading = |major: usize, minor: usize| {
        let (step, least) = (access.at.step(major), nest.dims[minor].extent as i64);
        (access.at.step(minor) == size
            && step % size == 0
            && (least..1 << 31).contains(&(step / size)))
        .then_some(step / size)
    };
    let found =
        leading(row, column).map(|it| (false, it)).or(leading(column, row).map(|it| (true, it)));
    found
        .filter(|_| access.extra.is_none())
        .map(|(is_transposed, leading)| (access.clone(), is_transposed, leading))
}

pub fn by_library(analysis: &Analysis, depth: u8) -> Option<Plan> {
    let (nest, machine) = (analysis.nest, analysis.machine);
    let loads = nest
        .factors()?
        .map(|id| if let Node::Load(access) = nest.body.node(id) { Some(access) } else { None });
    let ([Some(mut a), Some(mut b)], [sum], [k]) =
        (loads, &nest.sums[..], &Vec::from_iter(nest.dims_in(Role::Reducing))[..])
    else {
        return None;
    };
    let own = |of: &Access, other: &Access| {
        nest.dims_in(Role::Parallel)
            .filter(|&dim| of.at.step(dim) != 0 && other.at.step(dim) == 0)
            .max_by_key(|&dim| nest.dims[dim].extent)
    };
    let (ty, mut m, mut n) = (nest.body.ty(sum.next), own(a, b)?, own(b, a)?);
    if nest.stores[0].access.at.step(m).abs() < nest.stores[0].access.at.step(n).abs() {
        (a, b, m, n) = (b, a, n, m);
    }
    let (size, sizes) = (i64::from(ty.bytes()), [m, n, *k].map(|dim| nest.dims[dim].extent));
    let [a, b] = [as_matrix(nest, a, [m, *k], size)?, as_matrix(nest, b, [*k, n], size)?];
    (matches!(ty, Type::F32 | Type::F64)
        && analysis.is_reorderable
        && sizes.iter().all(|&it| it < 1 << 31))
    .then_some(())?;

    let (mut draft, batches) = (
        Draft::default(),
        Vec::from_iter(nest.dims_in(Role::Parallel).filter(|&dim| dim != m && dim != n)),
    );
    let steps = draft.each(nest.clone(), &batches, depth, &mut |draft, nest, _| {
        let in_place = as_matrix(&nest, &nest.stores[0].access, [m, n], size)
            .filter(|it| is_bare(&nest) && !it.1);
        let c = match &in_place {
            Some(output) => output.clone(),
            None => (draft.scratch(layout(&nest, &[m, n], ty.bytes(), 0))?, false, sizes[1] as i64),
        };
        let has_started = *nest.body.node(sum.start) == Node::Load(c.0.clone());
        let mut steps = Vec::from_iter(
            (!has_started)
                .then(|| draft.count(best_leaf(nest.storing(sum.start, c.0.clone()), machine))),
        );
        let total = nest.body.ids().find(|&id| *nest.body.node(id) == Node::Total(0))?;
        let mut epilogue = nest.loading(total, &c.0);
        epilogue.dims[*k].extent = 1;

        // A library picks its instructions when it runs, so on x86-64 it has at least AVX2.
        let bytes = machine
            .widths
            .first()
            .map_or(8, |&it| it.min(machine.core.datapath))
            .max(if machine.fuses() { 0 } else { 32 });
        let [rows, columns, terms] = sizes.map(|it| it as f64);
        let products = rows * columns * terms
            / (f64::from(bytes / ty.bytes()) * machine.core.multiplies * EFFICIENCY);
        let cycles = (CALL_CYCLES + PACKING_CYCLES * (rows + columns) * terms + products)
            * nest.points(!(1 << m | 1 << n | 1 << k));
        steps.push(draft.count((
            Step::Library(Box::new(Gemm { ty, nest, sizes, operands: [a.clone(), b.clone(), c] })),
            cycles,
        )));
        steps.extend(in_place.is_none().then(|| draft.count(best_leaf(epilogue, machine))));
        Some(steps)
    })?;
    Some(Plan {
        summary: format!("a call of cblas_{}gemm", if ty == Type::F32 { 's' } else { 'd' }),
        steps,
        ..draft.plan
    })
}
