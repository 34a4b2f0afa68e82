//! Linked objects in memory, and what the process has been told of them. Dropping one undoes it all.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;

use crate::link::{Area, Bases, Definition, Place, Plan, Target};
use crate::memory::Allocation;
use crate::thread_local::{Index, Source};
use crate::{Error, Settings, debugger, exit, profiler};

unsafe extern "C" {
    // libgcc's, which take a whole table.
    fn __register_frame(table: *const c_void);
    fn __deregister_frame(table: *const c_void);
    static environ: *const *const c_char;
}

pub struct Image {
    bases: Bases,
    unwind_tables: Vec<usize>,
    uses_exit: bool,
    // These go in this order.
    _debugged: Vec<debugger::Registration>,
    _thread_locals: Option<Arc<Source>>,
    memory: Allocation,
    needed: Vec<Arc<Image>>,
}

const CODE: Place = Place { area: Area::Code, offset: 0 };

impl Image {
    pub fn new(
        plan: &Plan,
        memory: Allocation,
        needed: Vec<Arc<Image>>,
        settings: Settings,
    ) -> Result<Image, Error> {
        let template = Place { area: Area::Template, offset: 0 };
        let template = plan.bases(memory.addresses(), 0).address(template);
        let thread_locals =
            (plan.template.align > 0).then(|| Source::block(template, plan.template));
        let source = thread_locals.as_ref().map_or(0, |source| Arc::as_ptr(source) as usize);
        let bases = plan.bases(memory.addresses(), source);
        // SAFETY: nothing else knows of the memory yet.
        plan.fill(&bases, unsafe { memory.bytes() })?;
        if settings.debugger {
            // SAFETY: likewise.
            unsafe { memory.make_code_private() }?;
        }
        publish_code(bases.address(CODE), plan.extents[0].size);
        if settings.perf_map {
            profiler::record(plan, &bases)?;
        }

        let tables = plan.unwind_tables.iter().filter(|_| settings.unwinding);
        let unwind_tables: Vec<_> = tables.map(|&table| bases.address(table)).collect();
        // SAFETY: each table is in place, has an end, and is withdrawn before its memory goes.
        unwind_tables.iter().for_each(|&table| unsafe { __register_frame(table as _) });
        let objects = plan.objects.iter().filter(|_| settings.debugger);
        let _debugged = objects.map(|object| debugger::register(object, &bases)).collect();
        if plan.uses_exit {
            exit::enter(bases.address(CODE), plan.extents[0].size);
        }
        let (uses_exit, _thread_locals) = (plan.uses_exit, thread_locals);
        Ok(Image { bases, unwind_tables, uses_exit, _debugged, _thread_locals, memory, needed })
    }

    /// Runs the resolvers and the constructors, and books the destructors.
    ///
    /// # Safety
    /// They must be safe to run, and nothing else may use the image yet.
    pub unsafe fn start(&self, plan: &Plan) {
        type Resolver = unsafe extern "C" fn(libc::c_ulong, usize, usize) -> usize;
        type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);
        // SAFETY: left to the caller. The lists are within the image, and hold such functions.
        unsafe {
            for &(word, resolver) in &plan.indirect_functions {
                let resolver: Resolver = std::mem::transmute(self.bases.address(resolver));
                let chosen = resolver(libc::getauxval(libc::AT_HWCAP), 0, 0);
                let (pool, range) = plan.range(word, 8);
                self.memory.bytes()[pool][range].copy_from_slice(&chosen.to_le_bytes());
            }
            // Handlers run last first, so what a constructor registers comes before any destructor.
            for is_destructors in [true, false] {
                for calls in plan.calls.iter().filter(|it| it.is_destructors == is_destructors) {
                    let list = self.bases.address(calls.start) as *const usize;
                    let all = (0..calls.count).map(|index| list.add(index).read_unaligned());
                    for function in all.filter(|&function| function != 0) {
                        if is_destructors {
                            exit::book(function, self.bases.address(CODE));
                        } else {
                            let constructor: Constructor = std::mem::transmute(function);
                            constructor(0, [std::ptr::null()].as_ptr(), environ);
                        }
                    }
                }
            }
        }
    }

    pub fn locate(&self, target: Target) -> Definition {
        match target {
            Target::At(place) => Definition::Address(self.bases.address(place)),
            Target::ThreadLocal { source, offset } => {
                Definition::ThreadLocal(Index { source: self.bases.address(source), offset })
            }
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: whoever loaded the image answered for its destructors. The tables were registered.
        unsafe {
            if self.uses_exit {
                exit::leave(self.bases.address(CODE));
            }
            self.unwind_tables.iter().for_each(|&table| __deregister_frame(table as _));
        }
        // A long chain of images, as a read-eval-print loop makes, must not recurse.
        let mut rest = std::mem::take(&mut self.needed);
        while let Some(image) = rest.pop() {
            if let Some(image) = Arc::into_inner(image) {
                rest.extend(image.needed.iter().cloned());
            }
        }
    }
}

/// x86-64 keeps its caches coherent.
#[cfg(target_arch = "x86_64")]
fn publish_code(_start: usize, _size: usize) {}

#[cfg(not(target_arch = "x86_64"))]
fn publish_code(start: usize, size: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the code is mapped there, and the other calls take no memory.
    unsafe {
        __clear_cache(start, start + size);
        // Other cores must drop what they have fetched. On RISC-V the call above sees to that.
        if cfg!(target_arch = "aarch64") {
            let barrier = |command: c_int| libc::syscall(libc::SYS_membarrier, command, 0, 0);
            if barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) != 0 {
                barrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
                barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
            }
        }
    }
}
