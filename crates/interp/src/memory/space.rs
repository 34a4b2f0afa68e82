//! Gives each object a number and a range of addresses, so that an address says which one it means.
//!
//! With 64 bits, objects lie 4 GiB apart, and a number is only used again after two thousand million
//! others. With 32 bits they lie side by side between margins, and an address is used again once all the
//! others have been. Until then a dangling address stays invalid.

use std::collections::BTreeMap;

use bisel_ir::Type;

/// With 32 bits, the addresses that objects may have, and the bytes on either side that are still theirs.
const FIRST: u64 = 1 << 16;
const END: u64 = 0xf000_0000;
const MARGIN: u64 = 256;

pub enum Space {
    Wide {
        latest: u32,
    },
    Narrow {
        /// The end of each object's range, by its start, which is also its number.
        ranges: BTreeMap<u32, u64>,
        next: u64,
        /// No range has ever gone beyond it.
        highest: u64,
    },
}

/// Why an address has no object.
pub enum Vacancy {
    Null,
    Freed,
    Unused,
}

impl Space {
    pub fn new(pointer: Type) -> Space {
        match pointer {
            Type::I32 => Space::Narrow { ranges: BTreeMap::new(), next: FIRST, highest: FIRST },
            _ => Space::Wide { latest: 0 },
        }
    }

    /// An address above all objects.
    pub fn top(&self) -> u64 {
        match self {
            Space::Wide { .. } => 1 << 63,
            Space::Narrow { .. } => END + (1 << 27),
        }
    }

    /// A new object's number, and its address, which has just that alignment.
    pub fn claim(
        &mut self,
        size: u64,
        align: u64,
        is_taken: impl Fn(u32) -> bool,
    ) -> Option<(u32, u64)> {
        let (ranges, next, highest) = match self {
            Space::Wide { latest } => loop {
                *latest = *latest % (i32::MAX as u32) + 1;
                if !is_taken(*latest) {
                    return Some((*latest, (u64::from(*latest) << 32) + align));
                }
            },
            Space::Narrow { ranges, next, highest } => (ranges, next, highest),
        };
        let (mut first, mut has_wrapped) = (*next, false);
        loop {
            let address = (first + MARGIN).next_multiple_of(2 * align) + align;
            let end = address + size + MARGIN;
            if end > END {
                if std::mem::replace(&mut has_wrapped, true) {
                    return None;
                }
                first = FIRST;
            } else if let Some((_, &taken)) =
                ranges.range(..end as u32).next_back().filter(|it| *it.1 > first)
            {
                first = taken;
            } else {
                ranges.insert(first as u32, end);
                (*next, *highest) = (end, end.max(*highest));
                return Some((first as u32, address));
            }
        }
    }

    pub fn release(&mut self, number: u32) {
        if let Space::Narrow { ranges, .. } = self {
            ranges.remove(&number);
        }
    }

    /// An address a little before an object still belongs to it. No object has the number 0.
    #[inline]
    pub fn number(&self, address: u64) -> u32 {
        match self {
            Space::Wide { .. } => (address.wrapping_add(1 << 30) >> 32) as u32,
            Space::Narrow { ranges, .. } => {
                let before = ranges.range(..=address as u32).next_back();
                before.filter(|it| address < *it.1).map_or(0, |it| *it.0)
            }
        }
    }

    pub fn vacancy(&self, address: u64) -> Vacancy {
        let (is_null, was_used) = match *self {
            Space::Wide { latest } => (self.number(address) == 0, self.number(address) <= latest),
            Space::Narrow { highest, .. } => {
                ((address as i32).unsigned_abs() < FIRST as u32, address < highest)
            }
        };
        match (is_null, was_used) {
            (true, _) => Vacancy::Null,
            (_, true) => Vacancy::Freed,
            _ => Vacancy::Unused,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrow_addresses_are_used_again_but_not_those_of_live_objects() {
        const LARGE: u64 = 1 << 29;
        let mut space = Space::new(Type::I32);
        let (kept, kept_address) = space.claim(LARGE, 16, |_| false).unwrap();
        for _ in 0..40 {
            let (number, address) = space.claim(LARGE, 4, |_| false).unwrap();
            assert!(address >= kept_address + LARGE && address + LARGE < 1 << 32, "{address:#x}");
            assert_eq!((address % 8, space.number(address + LARGE)), (4, number));
            space.release(number);
            assert_eq!(space.number(address), 0);
        }
        assert_eq!(space.number(kept_address - 1), kept);
        let more = std::iter::from_fn(|| space.claim(LARGE, 4, |_| false)).take(9).count();
        assert_eq!(more, 6);
    }
}
