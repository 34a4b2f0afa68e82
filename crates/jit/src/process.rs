//! Finds symbols in the process and in shared libraries, none of which is ever closed.

use std::ffi::{CStr, CString};
use std::sync::LazyLock;

use crate::link::Definition;
use crate::thread_local::{Index, Source};
use crate::{Error, exit};

/// A handle from `dlopen`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Library(usize);

/// What compilers assume to be there, and the process may not have needed so far.
static RUNTIME: [LazyLock<Option<Library>>; 4] = [
    LazyLock::new(|| open_runtime(c"libm.so.6")),
    LazyLock::new(|| open_runtime(c"libgcc_s.so.1")),
    LazyLock::new(|| open_runtime(c"libatomic.so.1")),
    LazyLock::new(|| open_runtime(c"libstdc++.so.6")),
];

fn open_runtime(name: &CStr) -> Option<Library> {
    // SAFETY: these are the system's own libraries.
    unsafe { open(name) }.ok()
}

/// # Safety
/// The library's constructors run.
pub unsafe fn open(path: &CStr) -> Result<Library, Error> {
    // SAFETY: left to the caller. After a failure, `dlerror` gives a string.
    unsafe {
        match libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) as usize {
            0 => Err(Error(CStr::from_ptr(libc::dlerror()).to_string_lossy().into())),
            handle => Ok(Library(handle)),
        }
    }
}

impl Library {
    /// For a thread-local variable, it is this thread's.
    pub fn address(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle stays open, and the name is a string.
        Some(unsafe { libc::dlsym(self.0 as _, name.as_ptr()) } as usize).filter(|&it| it != 0)
    }
}

pub struct Libraries {
    has_process: bool,
    opened: Vec<Library>,
}

impl Libraries {
    pub fn new(has_process: bool) -> Libraries {
        Libraries { has_process, opened: Vec::new() }
    }

    pub fn add(&mut self, library: Library) {
        self.opened.push(library);
    }

    /// The process comes first, as with the system's loader: it may have the one copy of a variable.
    pub fn find(&self, name: &[u8], is_thread_local: bool) -> Option<Definition> {
        if let Some(address) = exit::stand_in(name).filter(|_| self.has_process) {
            return Some(Definition::Address(address));
        }
        let name = CString::new(name).ok()?;
        let process = self.has_process.then_some(Library(libc::RTLD_DEFAULT as usize));
        let runtime = RUNTIME.iter().filter(|_| self.has_process).filter_map(|library| **library);
        let mut all = process.into_iter().chain(self.opened.iter().copied()).chain(runtime);
        let (library, address) = all.find_map(|it| Some((it, it.address(&name)?)))?;
        Some(match is_thread_local {
            true => {
                Definition::ThreadLocal(Index { source: Source::shared(library, name), offset: 0 })
            }
            false => Definition::Address(address),
        })
    }
}
