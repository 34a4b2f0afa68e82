//! A block's shared memory, and the detector of races in it.
//!
//! Time advances at each barrier. Two threads' accesses are ordered only if a chain of barriers
//! lies between them, so a race is found whichever way the threads happened to run. Being in one
//! warp orders nothing. A cell remembers two readers, which is enough unless barriers are partial.

use super::lanes;
use crate::Result;
use std::ops::Range;

/// For each warp or lane, the time before which its accesses have been seen.
pub type Clock = [u32; 32];

/// The time of a `cp.async` that has not been waited for. No clock reaches it.
const IN_FLIGHT: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
    StrongRead,
    StrongWrite,
    Atomic,
    Copy,
}

impl Use {
    pub fn writes(self) -> bool {
        !matches!(self, Use::Read | Use::StrongRead)
    }

    fn reads(self) -> bool {
        matches!(self, Use::Read | Use::StrongRead | Use::Atomic)
    }

    fn is_strong(self) -> bool {
        matches!(self, Use::StrongRead | Use::StrongWrite | Use::Atomic)
    }
}

#[derive(Clone, Copy)]
struct Access {
    kind: Use,
    thread: u16,
    line: u32,
    time: u32,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Option<Access>,
    /// Those since the write.
    reads: [Option<Access>; 2],
    strong_writes: [Option<Access>; 2],
}

pub struct Region {
    pub name: String,
    pub addresses: Range<u64>,
}

struct Order {
    now: u32,
    /// What each warp has seen of the warps, and each thread of its warp's lanes.
    warps: Vec<Clock>,
    threads: Vec<Clock>,
}

impl Order {
    #[inline]
    fn precedes(&self, earlier: Access, thread: u16) -> bool {
        let (other, thread) = (usize::from(earlier.thread), usize::from(thread));
        earlier.time < self.warps[thread / 32][other / 32]
            || other == thread && earlier.time != IN_FLIGHT
            || other / 32 == thread / 32 && earlier.time < self.threads[thread][other % 32]
    }

    /// Keeps two that are not ordered, from different warps if there are such.
    #[inline]
    fn remember(&self, kept: &mut [Option<Access>; 2], access: Access) {
        let covers = |old: Access| {
            self.precedes(old, access.thread) && (old.kind.is_strong() || !access.kind.is_strong())
        };
        match *kept {
            [Some(first), Some(second)] if !covers(first) && !covers(second) => {
                if first.thread / 32 == second.thread / 32 && access.thread != first.thread {
                    kept[1] = Some(access);
                }
            }
            [Some(first), _] if !covers(first) => kept[1] = Some(access),
            _ => kept[0] = Some(access),
        }
    }
}

pub struct Shared {
    regions: Vec<Region>,
    bytes: Vec<u8>,
    /// A cell watches `1 << granule` bytes.
    granule: u32,
    cells: Vec<Cell>,
    order: Order,
}

impl Shared {
    /// Cells of a word are quicker, and right if no write is smaller.
    pub fn new(regions: Vec<Region>, warps: usize, by_words: bool) -> Shared {
        let end = regions.last().map_or(0, |region| region.addresses.end as usize);
        let granule = if by_words { 2 } else { 0 };
        let order =
            Order { now: 0, warps: vec![[0; 32]; warps], threads: vec![[0; 32]; 32 * warps] };
        let cells = vec![Cell::default(); end.div_ceil(1 << granule)];
        Shared { regions, bytes: vec![0; end], granule, cells, order }
    }

    /// For the next block.
    pub fn reset(&mut self) {
        self.cells.fill(Cell::default());
        self.order.now = 0;
        self.order.warps.fill([0; 32]);
        self.order.threads.fill([0; 32]);
    }

    /// A warp arrives at a barrier, whose clock takes in all that the warp has seen and done.
    pub fn release(&mut self, warp: usize, barrier: &mut Clock) {
        self.order.now += 1;
        join(barrier, &self.order.warps[warp]);
        barrier[warp] = self.order.now;
    }

    pub fn acquire(&mut self, warp: usize, barrier: &Clock) {
        join(&mut self.order.warps[warp], barrier);
    }

    pub fn synchronize_lanes(&mut self, warp: usize, members: u32) {
        self.order.now += 1;
        let (mut seen, clocks) = ([0; 32], &mut self.order.threads[32 * warp..]);
        lanes(members).for_each(|lane| join(&mut seen, &clocks[lane]));
        lanes(members).for_each(|lane| seen[lane] = self.order.now);
        lanes(members).for_each(|lane| clocks[lane] = seen);
    }

    fn cells(&self, bytes: &Range<usize>) -> Range<usize> {
        bytes.start >> self.granule..((bytes.end - 1) >> self.granule) + 1
    }

    #[inline]
    pub fn access(
        &mut self,
        address: u64,
        length: usize,
        kind: Use,
        thread: u16,
        line: u32,
    ) -> Result<&mut [u8]> {
        let end = address.saturating_add(length as u64);
        let holds =
            |region: &Region| region.addresses.start <= address && end <= region.addresses.end;
        if !self.regions.iter().any(holds) {
            return Err(format!("out of bounds: {}", self.locate(address)));
        }
        let bytes = address as usize..end as usize;
        let time = if kind == Use::Copy { IN_FLIGHT } else { self.order.now };
        let access = Access { kind, thread, line, time };
        for index in self.cells(&bytes) {
            let (cell, order) = (&mut self.cells[index], &self.order);
            let races = |earlier: &Access| {
                !(order.precedes(*earlier, thread) || kind.is_strong() && earlier.kind.is_strong())
            };
            let among =
                |[first, second]: [Option<Access>; 2]| first.filter(races).or(second.filter(races));
            let mut rival = cell.write.filter(races).or(among(cell.strong_writes));
            if kind.writes() {
                rival = rival.or(among(cell.reads));
            }
            if let Some(rival) = rival {
                return Err(self.race(rival, (index as u64) << self.granule));
            }
            if kind.reads() && cell.write.is_none() && cell.strong_writes[0].is_none() {
                let place = self.locate((index as u64) << self.granule);
                return Err(format!("nothing has written there: {place}"));
            }
            match kind {
                Use::Write | Use::Copy => *cell = Cell { write: Some(access), ..Cell::default() },
                Use::Read | Use::StrongRead => order.remember(&mut cell.reads, access),
                Use::StrongWrite | Use::Atomic => order.remember(&mut cell.strong_writes, access),
            }
        }
        Ok(&mut self.bytes[bytes])
    }

    /// Ends a copy that `access` allowed. To other threads, it is a write that happens now.
    pub fn land(&mut self, address: u64, data: &[u8]) {
        let bytes = address as usize..address as usize + data.len();
        for index in self.cells(&bytes) {
            if let Some(write) = &mut self.cells[index].write {
                write.time = self.order.now;
            }
        }
        self.bytes[bytes].copy_from_slice(data);
    }

    #[cold]
    fn race(&self, rival: Access, address: u64) -> String {
        let (what, why) = match rival.kind {
            Use::Copy if rival.time == IN_FLIGHT => ("cp.async", "which is still in flight"),
            Use::Copy => ("cp.async", "with no barrier since the wait for it"),
            Use::Read | Use::StrongRead => ("read", "with no barrier between them"),
            _ => ("write", "with no barrier between them"),
        };
        let (Access { thread, line, .. }, place) = (rival, self.locate(address));
        format!("a race with the {what} of thread {thread} at line {line}, {why}: {place}")
    }

    #[cold]
    fn locate(&self, address: u64) -> String {
        let distance = |region: &&Region| {
            region.addresses.start.saturating_sub(address)
                + address.saturating_sub(region.addresses.end)
        };
        let Some(Region { name, addresses }) = self.regions.iter().min_by_key(distance) else {
            return "the kernel has no shared memory".into();
        };
        let (offset, size) =
            (address.wrapping_sub(addresses.start) as i64, addresses.end - addresses.start);
        format!("that is offset {offset} of `{name}` of {size} bytes")
    }
}

fn join(clock: &mut Clock, other: &Clock) {
    for (time, &other) in clock.iter_mut().zip(other) {
        *time = other.max(*time);
    }
}
