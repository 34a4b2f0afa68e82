//! How long a leaf waits for each cache to be filled.
//!
//! From the tile outward, loops are added while what they touch fits in the cache. Whatever the
//! first loop beyond that touches is fetched again at each turn of the loops around it. A leaf that
//! fits whole is taken to be there already.

use bisel_graph::{Access, Nest, Role};

use crate::machine::Core;
use crate::plan::Tile;

const LINE: f64 = crate::machine::LINE as f64;
/// Addresses this far apart compete for one set.
const WAY: u64 = 4096;

#[derive(Default)]
struct Footprint {
    /// The bytes to fetch, with a surcharge where the prefetchers cannot follow.
    fetched: f64,
    /// With the sets that its stride never uses.
    occupied: f64,
}

/// `steps` are ascending.
fn footprint(steps: &[(usize, u64)], size: u32, covered: &[u64]) -> Footprint {
    let (mut run, mut runs, mut strides) = (f64::from(size), 1.0, 0);
    for &(dim, step) in steps.iter().filter(|it| covered[it.0] > 1) {
        if runs == 1.0 && step as f64 <= run.max(LINE) {
            run += step as f64 * (covered[dim] - 1) as f64;
        } else {
            (runs, strides) = (runs * covered[dim] as f64, strides | step);
        }
    }
    let bytes =
        (run / LINE).ceil() * LINE + if strides % LINE as u64 != 0 { LINE / 2.0 } else { 0.0 };
    let spacing = if runs > 8.0 { (1u64 << (strides | WAY).trailing_zeros()) as f64 } else { 0.0 };
    let surcharge = if runs > 16.0 { 1.0 + (96.0 / bytes).min(1.5) } else { 1.0 };
    Footprint { fetched: runs * bytes * surcharge, occupied: runs * bytes.max(spacing) }
}

pub fn cycles(nest: &Nest, tile: &Tile, core: &Core) -> [f64; 2] {
    let mut streams: Vec<(&Access, u32, Vec<_>)> = Vec::new();
    for (access, ty) in nest.accesses() {
        if !streams.iter().any(|it| it.0.place == access.place && it.0.at.has_steps_of(&access.at))
        {
            let mut steps: Vec<_> =
                access.at.terms().map(|(dim, step)| (dim, step.unsigned_abs())).collect();
            steps.sort_by_key(|step| step.1);
            streams.push((access, ty.bytes(), steps));
        }
    }
    let mut outer: Vec<usize> =
        (0..nest.dims.len()).filter(|&dim| matches!(nest.dims[dim].role, Role::Outer(_))).collect();
    outer.sort_by_key(|&dim| if let Role::Outer(depth) = nest.dims[dim].role { depth } else { 0 });
    let mut loops = [outer, tile.order.clone(), tile.reducing(nest)].concat();
    let mut covered: Vec<u64> =
        (0..nest.dims.len()).map(|dim| tile.size(dim).min(nest.dims[dim].extent)).collect();
    let (mut waits, mut level) = ([0.0; 2], 0);
    while let (Some(dim), true) = (loops.pop(), level < 2) {
        covered[dim] = nest.dims[dim].extent;
        let each = streams.iter().map(|it| footprint(&it.2, it.1, &covered));
        let total = each.fold(Footprint::default(), |sum, it| Footprint {
            fetched: sum.fetched + it.fetched,
            occupied: sum.occupied + it.occupied,
        });
        while level < 2 && total.occupied > 0.8 * core.caches[level].0 {
            let turns: f64 = loops
                .iter()
                .map(|&dim| nest.dims[dim].extent.div_ceil(covered[dim]) as f64)
                .product();
            waits[level] = total.fetched * turns / core.caches[level].1;
            level += 1;
        }
    }
    waits
}
