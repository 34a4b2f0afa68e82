//! Thread-local variables, through a `__tls_get_addr` of our own.
//!
//! A thread gets its copy of an image's block when it first asks. The copy is freed when the thread
//! ends or, if the image goes first, when the thread next gets a new block.

use std::alloc::{self, Layout};
use std::ffi::{CString, c_void};
use std::sync::{Arc, LazyLock, Mutex, Weak};

use rustc_hash::FxHashMap;

use crate::lock;
use crate::memory::Extent;
use crate::process::Library;

/// As compiled code passes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Index {
    /// The address of a [`Source`].
    pub source: usize,
    pub offset: usize,
}

pub enum Source {
    Block {
        template: usize,
        layout: Layout,
        own: Weak<Source>,
    },
    /// One variable, which the system's loader looks after.
    Shared(Library, CString),
}

impl Source {
    pub fn block(template: usize, Extent { size, align }: Extent) -> Arc<Source> {
        let layout = Layout::from_size_align(size, align).expect("the plan has checked both");
        Arc::new_cyclic(|own| Source::Block { template, layout, own: own.clone() })
    }

    /// The address of a source that lasts for good, as its library does.
    pub fn shared(library: Library, name: CString) -> usize {
        static ALL: Mutex<Vec<&'static Source>> = Mutex::new(Vec::new());
        let mut all = lock(&ALL);
        let is_same =
            |it: &&Source| matches!(it, Source::Shared(a, b) if (*a, b) == (library, &name));
        let known = all.iter().copied().find(is_same);
        let source = known.unwrap_or_else(|| Box::leak(Box::new(Source::Shared(library, name))));
        all.extend(known.is_none().then_some(source));
        std::ptr::from_ref(source) as usize
    }
}

struct Block {
    start: *mut u8,
    layout: Layout,
    /// Also keeps the source's address, which is this block's key, from being used again.
    source: Weak<Source>,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start, self.layout) };
    }
}

type Blocks = FxHashMap<usize, Block>;

/// Unlike Rust's own thread-locals, a key outlasts C++'s destructors and the exit handlers.
static KEY: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
    unsafe extern "C" fn free(blocks: *mut c_void) {
        // SAFETY: only `address` sets the key, to such a box.
        drop(unsafe { Box::from_raw(blocks.cast::<Blocks>()) });
    }
    let mut key = 0;
    // SAFETY: the pointer is to a local.
    let status = unsafe { libc::pthread_key_create(&mut key, Some(free)) };
    assert_eq!(status, 0, "no thread key is left");
    key
});

/// # Safety
/// The source must be alive, and so must its image.
pub unsafe extern "C" fn address(index: &Index) -> usize {
    // SAFETY: left to the caller. The table is this thread's alone, and nothing here re-enters.
    unsafe {
        let (template, layout, own) = match &*(index.source as *const Source) {
            Source::Shared(library, name) => return library.address(name).unwrap_or(0),
            Source::Block { template, layout, own } => (*template, *layout, own),
        };
        let mut blocks = libc::pthread_getspecific(*KEY).cast::<Blocks>();
        if blocks.is_null() {
            blocks = Box::into_raw(Box::default());
            libc::pthread_setspecific(*KEY, blocks.cast());
        }
        let blocks = &mut *blocks;
        if let Some(block) = blocks.get(&index.source) {
            return block.start as usize + index.offset;
        }
        blocks.retain(|_, block| block.source.strong_count() > 0);
        let (size, layout) = (
            layout.size(),
            Layout::from_size_align_unchecked(layout.size().max(1), layout.align()),
        );
        let start = alloc::alloc(layout);
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        if size > 0 {
            start.copy_from_nonoverlapping(template as *const u8, size);
        }
        blocks.insert(index.source, Block { start, layout, source: own.clone() });
        start as usize + index.offset
    }
}

/// Only AArch64's relocations ask for it.
#[cfg(not(target_arch = "aarch64"))]
pub fn descriptor_function() -> usize {
    0
}

#[cfg(target_arch = "aarch64")]
pub fn descriptor_function() -> usize {
    /// Takes the descriptor in `x0` and gives the offset there. It may change no other register.
    #[unsafe(naked)]
    unsafe extern "C" fn offset() {
        std::arch::naked_asm!(
            "stp x29, x30, [sp, #-16]!",
            "mov x29, sp",
            ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18",
            "str x\\n, [sp, #-16]!",
            ".endr",
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "str q\\n, [sp, #-16]!",
            ".endr",
            "ldr x0, [x0, #8]",
            "bl {address}",
            "mrs x1, tpidr_el0",
            "sub x0, x0, x1",
            ".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0",
            "ldr q\\n, [sp], #16",
            ".endr",
            ".irp n, 18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1",
            "ldr x\\n, [sp], #16",
            ".endr",
            "ldp x29, x30, [sp], #16",
            "ret",
            address = sym address,
        )
    }
    offset as *const () as usize
}
