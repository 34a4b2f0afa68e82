//! Settles how one kernel runs: on how many threads, and by which plan on each.

use bisel_graph::{Dim, Nest, Node, Role};

use crate::plan::Plan;
use crate::{Machine, Settings, candidates};

/// To start a thread and to wait for it.
const THREAD_CYCLES: f64 = 60_000.0;
/// Threads should not share cache lines or split vectors.
const GRAIN: u64 = 32;

/// Some threads that run the same plan. If there are several parts or tasks, `Outer(0)` counts them.
pub struct Part {
    pub tasks: u64,
    /// The cheapest first.
    pub candidates: Vec<Plan>,
    pub chosen: usize,
}

pub struct Schedule {
    /// As it is computed, before it is cut.
    pub nest: Nest,
    pub parts: Vec<Part>,
}

impl Schedule {
    pub fn threads(&self) -> u64 {
        self.parts.iter().map(|part| part.tasks).sum()
    }
}

/// Fuses the products in sums, and expands the conversions that the machine lacks.
fn prepared(nest: &Nest, machine: &Machine) -> Nest {
    let nest = nest.rewritten(|body, _, node, ty| match node {
        Node::Widen(bisel_ir::Type::F16, _) | Node::Narrow(bisel_ir::Type::F16, _)
            if machine.converts_f16() =>
        {
            body.add(node, ty)
        }
        _ => body.add_without_halves(node, ty),
    });
    nest.with_fused_products()
}

pub fn of(nest: &Nest, machine: &Machine, settings: Settings) -> Schedule {
    let nest = prepared(nest, machine);
    let part = |nest: &Nest, tasks: u64, depth: u8| {
        let candidates = candidates::of(nest, machine, settings.blas, depth);
        Part { tasks, chosen: settings.candidate % candidates.len(), candidates }
    };
    let alone = part(&nest, 1, 0);
    // The time with n threads is the work over n, and n - 1 starts.
    let threads = (settings.threads as u64)
        .min((alone.candidates[0].cycles / THREAD_CYCLES).sqrt().round() as u64);
    let Some((dim, size)) = (threads > 1).then(|| share(&nest, threads)).flatten() else {
        return Schedule { nest, parts: vec![alone] };
    };
    let (tasks, rest) = (nest.dims[dim].extent / size, nest.dims[dim].extent % size);
    let mut parts = vec![part(
        &nest.cut(dim, 0, size, Some(Dim { extent: tasks, role: Role::Outer(0) })),
        tasks,
        1,
    )];
    parts.extend((rest > 0).then(|| part(&nest.cut(dim, tasks * size, rest, None), 1, 1)));
    Schedule { nest, parts }
}

/// The dimension to share out, and each thread's part of it: the fairest, and then the one that
/// leaves the least for all threads to read.
fn share(nest: &Nest, threads: u64) -> Option<(usize, u64)> {
    let option = |dim: usize| {
        let extent = nest.dims[dim].extent;
        let is_minor = nest.stores.iter().any(|it| it.access.at.step(dim).unsigned_abs() <= 8);
        let size = extent.div_ceil(threads).next_multiple_of(if is_minor { GRAIN } else { 1 });
        let shared = nest
            .body
            .loads()
            .filter(|it| it.1.at.step(dim) == 0)
            .map(|it| nest.points(it.1.at.dims()));
        let cost =
            (size as f64 / extent as f64) * nest.points(u64::MAX) + 8.0 * shared.sum::<f64>();
        (size < extent).then_some((cost, dim, size))
    };
    nest.dims_in(Role::Parallel)
        .filter_map(option)
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|it| (it.1, it.2))
}
