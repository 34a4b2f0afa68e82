//! Memory for images, in which nothing is writable and executable at once.
//!
//! A chunk is three adjacent pools, so that code reaches its data: code, constants and variables.
//! The first two are also mapped elsewhere for writing, so loading needs no system call.
//!
//! Free memory is zero. Both sides of a `fork` share the first two pools, so neither writes to a
//! chunk from before it again.

mod ranges;

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Once, Weak};

use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};
use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};

use crate::{Error, lock};
use ranges::Ranges;

pub const POOLS: usize = 3;
const VARIABLES: usize = 2;
/// Only addresses are reserved; pages are taken as they are touched.
const POOL_SIZE: usize = 32 << 20;
/// A multiple of every page size. Freed memory of a few of these goes back to the system.
const LARGE_PAGE: usize = 64 << 10;
const GRANULE: usize = 16;

static FORKS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub size: usize,
    pub align: usize,
}

impl Extent {
    pub fn in_whole_pages(self) -> Extent {
        // SAFETY: `sysconf` has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        Extent { size: self.size.next_multiple_of(page), align: self.align.max(page) }
    }

    /// With room to align it.
    fn padded(self) -> usize {
        self.size.next_multiple_of(GRANULE) + self.align.saturating_sub(GRANULE)
    }
}

struct Mapping {
    start: usize,
    size: usize,
}

/// # Safety
/// With `MAP_FIXED`, nothing may be in use at `at`.
unsafe fn map(at: usize, size: usize, protection: i32, flags: i32, file: i32) -> io::Result<usize> {
    // SAFETY: left to the caller.
    checked(unsafe { libc::mmap(at as _, size, protection, flags | MAP_NORESERVE, file, 0) })
}

/// # Safety
/// Nothing may need the rights that the memory loses.
unsafe fn protect(start: usize, size: usize, protection: i32) -> io::Result<()> {
    // SAFETY: left to the caller.
    let status = unsafe { libc::mprotect(start as _, size, protection) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn cannot_map(error: io::Error) -> Error {
    Error(format!("cannot map memory for the code: {error}"))
}

fn checked(address: *mut libc::c_void) -> io::Result<usize> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address as usize) }
}

impl Mapping {
    fn new(size: usize, flags: i32, file: i32) -> io::Result<Mapping> {
        // SAFETY: the system picks the place.
        unsafe { map(0, size, PROT_READ | PROT_WRITE, flags, file) }
            .map(|start| Mapping { start, size })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every allocation keeps its chunk, and so this mapping, alive.
        unsafe { libc::munmap(self.start as _, self.size) };
    }
}

struct Chunk {
    visible: Mapping,
    writable: Mapping,
    free: Mutex<[Ranges; POOLS]>,
    forks: usize,
}

impl Chunk {
    fn new(sizes: [usize; POOLS], is_anonymous: bool) -> io::Result<Chunk> {
        let (forks, shared) = (FORKS.load(SeqCst), sizes[0] + sizes[1]);
        let visible = Mapping::new(shared + sizes[2], MAP_PRIVATE | MAP_ANONYMOUS, -1)?;
        let starts = [0, sizes[0], shared].map(|offset| visible.start + offset);
        // SAFETY: all of this replaces or changes the start of `visible`, which nothing uses yet.
        let writable = unsafe {
            let writable = if is_anonymous {
                let writable = Mapping::new(shared, MAP_SHARED | MAP_ANONYMOUS, -1)?;
                // An old size of zero asks for a second view.
                let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
                checked(libc::mremap(writable.start as _, 0, shared, flags, visible.start))?;
                protect(visible.start, shared, PROT_READ)?;
                protect(visible.start, sizes[0], PROT_READ | PROT_EXEC)?;
                writable
            } else {
                let file = match libc::memfd_create(c"bisel".as_ptr(), libc::MFD_CLOEXEC) {
                    -1 => return Err(io::Error::last_os_error()),
                    number => std::fs::File::from(OwnedFd::from_raw_fd(number)),
                };
                file.set_len(shared as u64)?;
                let (flags, file) = (MAP_SHARED | MAP_FIXED, file.as_raw_fd());
                map(visible.start, shared, PROT_READ, flags, file)?;
                map(visible.start, sizes[0], PROT_READ | PROT_EXEC, flags, file)?;
                Mapping::new(shared, MAP_SHARED, file)?
            };
            // Otherwise one small variable may cost megabytes.
            libc::madvise(starts[VARIABLES] as _, sizes[VARIABLES], libc::MADV_NOHUGEPAGE);
            writable
        };
        // libgcc cannot unwind a function at a multiple of 4 GiB, as the start of a chunk may be.
        let free =
            std::array::from_fn(|pool| Ranges::new(starts[pool] + GRANULE, sizes[pool] - GRANULE));
        Ok(Chunk { visible, writable, free: Mutex::new(free), forks })
    }

    fn is_ours_alone(&self) -> bool {
        self.forks == FORKS.load(SeqCst)
    }

    fn allocate(self: Arc<Chunk>, extents: [Extent; POOLS]) -> Option<Allocation> {
        let mut free = lock(&self.free);
        if !self.is_ours_alone() || (0..POOLS).any(|it| !free[it].has(extents[it].padded())) {
            return None;
        }
        let starts = std::array::from_fn(|pool| free[pool].take(extents[pool].padded()));
        drop(free);
        Some(Allocation { chunk: self, starts, extents })
    }

    fn for_writing(&self, pool: usize, address: usize) -> *mut u8 {
        match pool {
            _ if address == 0 => null_mut(),
            VARIABLES => address as _,
            _ => (address - self.visible.start + self.writable.start) as _,
        }
    }
}

pub struct Arena {
    /// Kept even while it is empty.
    latest: Option<Arc<Chunk>>,
    chunks: Vec<Weak<Chunk>>,
    /// `perf` looks at its map only for anonymous memory. Emulators can only map a file twice.
    prefers_anonymous: bool,
}

impl Arena {
    pub fn new(prefers_anonymous: bool) -> Arena {
        extern "C" fn count() {
            FORKS.fetch_add(1, SeqCst);
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only counts.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(Some(count), None, None) });
        Arena { latest: None, chunks: Vec::new(), prefers_anonymous }
    }

    pub fn allocate(&mut self, extents: [Extent; POOLS]) -> Result<Allocation, Error> {
        let mut chunks = self.chunks.iter().filter_map(Weak::upgrade);
        if let Some(allocation) = chunks.find_map(|chunk| chunk.allocate(extents)) {
            return Ok(allocation);
        }
        let sizes = extents
            .map(|extent| (GRANULE + extent.padded()).next_multiple_of(LARGE_PAGE).max(POOL_SIZE));
        let chunk = Chunk::new(sizes, self.prefers_anonymous)
            .or_else(|_| Chunk::new(sizes, !self.prefers_anonymous))
            .map_err(cannot_map)?;
        let chunk = self.latest.insert(Arc::new(chunk));
        self.chunks.retain(|chunk| chunk.upgrade().is_some_and(|chunk| chunk.is_ours_alone()));
        self.chunks.push(Arc::downgrade(chunk));
        self.allocate(extents)
    }
}

/// A piece of each pool.
pub struct Allocation {
    chunk: Arc<Chunk>,
    /// 0 for an empty piece.
    starts: [usize; POOLS],
    extents: [Extent; POOLS],
}

impl Allocation {
    pub fn addresses(&self) -> [usize; POOLS] {
        std::array::from_fn(|it| self.starts[it].next_multiple_of(self.extents[it].align.max(1)))
    }

    /// Replaces the shared view of the code, in which no debugger can set a breakpoint, with a copy.
    /// The code must have [whole pages](Extent::in_whole_pages), as must all code of this arena.
    ///
    /// # Safety
    /// Nothing may use the code yet.
    pub unsafe fn make_code_private(&self) -> Result<(), Error> {
        let (start, size) = (self.addresses()[0], self.extents[0].size);
        if size == 0 {
            return Ok(());
        }
        // SAFETY: left to the caller; the pages are this allocation's alone.
        unsafe {
            map(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1)
                .map_err(cannot_map)?;
            (start as *mut u8).copy_from_nonoverlapping(self.chunk.for_writing(0, start), size);
            protect(start, size, PROT_READ | PROT_EXEC).map_err(cannot_map)
        }
    }

    /// # Safety
    /// Nothing else may access the memory while these live.
    #[expect(clippy::mut_from_ref, reason = "the caller answers for that")]
    pub unsafe fn bytes(&self) -> [&mut [u8]; POOLS] {
        let addresses = self.addresses();
        std::array::from_fn(|pool| match self.extents[pool].size {
            0 => &mut [],
            // SAFETY: the piece is mapped for writing there, and is this allocation's alone.
            size => unsafe {
                std::slice::from_raw_parts_mut(self.chunk.for_writing(pool, addresses[pool]), size)
            },
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        for (pool, &start) in self.starts.iter().enumerate().filter(|(_, start)| **start != 0) {
            let size = self.extents[pool].padded();
            if pool == VARIABLES || self.chunk.is_ours_alone() {
                let advice =
                    if pool == VARIABLES { libc::MADV_DONTNEED } else { libc::MADV_REMOVE };
                // SAFETY: the piece is still this allocation's alone.
                unsafe { wipe(self.chunk.for_writing(pool, start), size, advice) };
                lock(&self.chunk.free)[pool].give_back(start, size);
            }
        }
    }
}

/// # Safety
/// The memory must be the caller's to write, and `advice` must zero its kind.
unsafe fn wipe(start: *mut u8, size: usize, advice: i32) {
    let head = (start as usize).next_multiple_of(LARGE_PAGE) - start as usize;
    let whole = size.saturating_sub(head) / LARGE_PAGE * LARGE_PAGE;
    // SAFETY: left to the caller; all three parts are within the memory.
    unsafe {
        if whole >= 4 * LARGE_PAGE && libc::madvise(start.add(head).cast(), whole, advice) == 0 {
            start.write_bytes(0, head);
            start.add(head + whole).write_bytes(0, size - head - whole);
        } else {
            start.write_bytes(0, size);
        }
    }
}
