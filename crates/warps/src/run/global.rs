//! Global and constant memory.
//!
//! Each allocation has a region of addresses to itself, so a stray access never lands in another.
//! It starts just below a multiple of 4 GiB, which exposes address arithmetic that drops a carry.

use crate::Result;
use crate::program::CONSTANT;

const REGION_BITS: u32 = 36;
const FIRST_REGION: u64 = 256;

struct Allocation {
    start: u64,
    bytes: Vec<u8>,
    /// That of a variable.
    name: Option<String>,
}

#[derive(Default)]
pub struct Global {
    /// None once it is freed.
    allocations: Vec<Option<Allocation>>,
}

fn region(address: u64) -> usize {
    ((address & !CONSTANT) >> REGION_BITS).wrapping_sub(FIRST_REGION) as usize
}

impl Global {
    /// It is zero.
    pub fn allocate(
        &mut self,
        bytes: u64,
        align: u64,
        name: Option<&str>,
        is_constant: bool,
    ) -> u64 {
        let start =
            ((FIRST_REGION + self.allocations.len() as u64) << REGION_BITS) + (1 << 32) - align;
        let start = if is_constant { start | CONSTANT } else { start };
        let (bytes, name) = (vec![0; bytes as usize], name.map(String::from));
        self.allocations.push(Some(Allocation { start, bytes, name }));
        start
    }

    /// Says whether an allocation started there.
    pub fn free(&mut self, address: u64) -> bool {
        let allocation = self.allocations.get_mut(region(address));
        allocation
            .and_then(|allocation| allocation.take_if(|found| found.start == address))
            .is_some()
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, length: usize) -> Result<&mut [u8]> {
        let allocation = match self.allocations.get_mut(region(address)) {
            Some(Some(allocation)) => allocation,
            Some(None) => return Err("out of bounds: its allocation was freed".into()),
            None => return Err("out of bounds: nothing is allocated there".into()),
        };
        let (offset, size) =
            (address.wrapping_sub(allocation.start) as usize, allocation.bytes.len());
        allocation.bytes.get_mut(offset..offset.saturating_add(length)).ok_or_else(|| {
            let name =
                allocation.name.as_ref().map_or("an allocation".into(), |name| format!("`{name}`"));
            format!("out of bounds: that is offset {} of {name} of {size} bytes", offset as isize)
        })
    }
}
