//! Links relocatable ELF objects, ours or any compiler's, into the running process.
//!
//! `link` is pure: it lays objects out and patches them for any addresses, by the rules in `arch`.
//! `memory` supplies the addresses, and `image` tells the rest of the process about the result.
//! No page is ever both writable and executable.
//!
//! An image lives as long as its [`Loaded`] or any image that refers to it.

#![cfg(target_os = "linux")]

mod arch;
mod debugger;
mod exit;
mod image;
mod link;
mod memory;
mod process;
mod profiler;
mod rehearsal;
mod thread_local;

use std::ffi::CStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use image::Image;
use link::{Definition, Plan, Surroundings};
use memory::Arena;
use process::Libraries;
pub use rehearsal::rehearse;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub process_symbols: bool,
    pub unwinding: bool,
    pub debugger: bool,
    pub perf_map: bool,
}

pub struct Loader {
    settings: Settings,
    state: Arc<Mutex<State>>,
}

struct State {
    arena: Arena,
    libraries: Libraries,
    /// The last of each name is the one in force.
    exports: FxHashMap<Arc<[u8]>, SmallVec<[Export; 1]>>,
}

struct Export {
    definition: Definition,
    /// `None` for the host's.
    owner: Option<Arc<Image>>,
}

/// No update is left half done by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Loader {
    pub fn new(settings: Settings) -> Loader {
        let arena = Arena::new(settings.perf_map);
        let libraries = Libraries::new(settings.process_symbols);
        let state = State { arena, libraries, exports: FxHashMap::default() };
        Loader { settings, state: Arc::new(Mutex::new(state)) }
    }

    pub fn define(&self, name: &[u8], address: usize) {
        let mut state = lock(&self.state);
        let exports = state.exports.entry(name.into()).or_default();
        exports.retain(|export| export.owner.is_some());
        exports.push(Export { definition: Definition::Address(address), owner: None });
    }

    /// # Safety
    /// The library's constructors run.
    pub unsafe fn open_library(&self, path: &CStr) -> Result<(), Error> {
        // SAFETY: left to the caller.
        let library = unsafe { process::open(path) }?;
        lock(&self.state).libraries.add(library);
        Ok(())
    }

    /// The objects may refer to each other. If loading fails, none of their code has run.
    ///
    /// # Safety
    /// Their constructors run now, and their destructors when the image goes.
    pub unsafe fn load(&self, objects: &[&[u8]]) -> Result<Loaded, Error> {
        let arch = arch::host().ok_or(Error("the JIT does not support this processor".into()))?;
        let mut state = lock(&self.state);
        let mut search = Search { state: &mut state, needed: Vec::new() };
        let plan = Plan::new(objects, arch, &mut search)?;
        let needed = search.needed;
        let [code, constants, variables] = plan.extents;
        let code = if self.settings.debugger { code.in_whole_pages() } else { code };
        let memory = state.arena.allocate([code, constants, variables]);
        drop(state);
        let image = Arc::new(Image::new(&plan, memory?, needed, self.settings)?);
        // SAFETY: left to the caller. No lock is held, so the code may use this loader.
        unsafe { image.start(&plan) };
        let symbols = plan.exports().map(|(name, it)| (name.into(), image.locate(it))).collect();
        let loaded = Loaded { symbols, image, state: self.state.clone() };
        let mut state = lock(&self.state);
        for (name, &definition) in &loaded.symbols {
            let export = Export { definition, owner: Some(loaded.image.clone()) };
            state.exports.entry(name.clone()).or_default().push(export);
        }
        drop(state);
        Ok(loaded)
    }
}

struct Search<'s> {
    state: &'s mut State,
    /// While the state is locked, its exports keep these alive too.
    needed: Vec<Arc<Image>>,
}

impl Surroundings for Search<'_> {
    fn loaded(&mut self, name: &[u8]) -> Option<Definition> {
        let export = self.state.exports.get(name)?.last()?;
        self.needed.extend(export.owner.clone());
        Some(export.definition)
    }

    fn process(&mut self, name: &[u8], is_thread_local: bool) -> Option<Definition> {
        self.state.libraries.find(name, is_thread_local)
    }
}

pub struct Loaded {
    symbols: FxHashMap<Arc<[u8]>, Definition>,
    image: Arc<Image>,
    state: Arc<Mutex<State>>,
}

impl Loaded {
    /// For a thread-local variable, it is this thread's.
    pub fn address(&self, name: &[u8]) -> Option<usize> {
        Some(match *self.symbols.get(name)? {
            Definition::Address(address) => address,
            // SAFETY: the source is this image's, or that of one which it keeps alive.
            Definition::ThreadLocal(index) => unsafe { thread_local::address(&index) },
        })
    }
}

impl Drop for Loaded {
    /// The image itself goes afterwards, so its destructors run without the lock.
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        let is_ours = |owner: &Arc<Image>| Arc::ptr_eq(owner, &self.image);
        for name in self.symbols.keys() {
            let Some(exports) = state.exports.get_mut(name) else { continue };
            exports.retain(|export| !export.owner.as_ref().is_some_and(is_ours));
            if exports.is_empty() {
                state.exports.remove(name);
            }
        }
    }
}
