//! Links an object into plain memory and runs none of it, so that a fuzzer can offer any bytes.

use crate::arch;
use crate::link::{Definition, Plan, Surroundings};

const ADDRESSES: [usize; 3] = [1 << 32, 1 << 32 | 1 << 24, 1 << 32 | 2 << 24];
const MAX_POOL_SIZE: usize = 1 << 22;

/// Has every name but those of thread-local variables.
struct Everything;

impl Surroundings for Everything {
    fn loaded(&mut self, _: &[u8]) -> Option<Definition> {
        None
    }

    fn process(&mut self, name: &[u8], is_thread_local: bool) -> Option<Definition> {
        (!is_thread_local).then_some(Definition::Address(1 << (20 + name.len() % 20)))
    }
}

/// Tries it as an object for each processor.
pub fn rehearse(object: &[u8]) {
    for arch in arch::ALL {
        let Ok(plan) = Plan::new(&[object], arch, &mut Everything) else { continue };
        if plan.extents.iter().all(|extent| extent.size <= MAX_POOL_SIZE) {
            let mut pools = plan.extents.map(|extent| vec![0; extent.size]);
            drop(plan.fill(&plan.bases(ADDRESSES, 0), pools.each_mut().map(Vec::as_mut_slice)));
            plan.exports().for_each(drop);
        }
    }
}
