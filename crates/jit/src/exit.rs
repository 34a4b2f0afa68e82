//! Runs an image's destructors and exit handlers once: when it is freed, or else at exit.
//!
//! The C library keeps the list, under a handle per image, which is the start of its code.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use crate::lock;

/// An image that names none of these has no handlers.
pub const REGISTRARS: [&[u8]; 4] =
    [b"__dso_handle", b"atexit", b"at_quick_exit", b"pthread_atfork"];

unsafe extern "C" {
    fn __cxa_atexit(function: usize, argument: usize, handle: usize) -> c_int;
    fn __cxa_finalize(handle: usize);
    #[cfg(target_env = "gnu")]
    fn __cxa_at_quick_exit(function: usize, handle: usize) -> c_int;
    #[cfg(target_env = "gnu")]
    fn __register_atfork(prepare: usize, parent: usize, child: usize, handle: usize) -> c_int;
}

/// The size of each such image's code, by its start.
static IMAGES: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub fn enter(handle: usize, size: usize) {
    lock(&IMAGES).insert(handle, size);
}

/// # Safety
/// The image's handlers run.
pub unsafe fn leave(handle: usize) {
    // SAFETY: left to the caller.
    unsafe { __cxa_finalize(handle) };
    lock(&IMAGES).remove(&handle);
}

/// # Safety
/// The function will be called.
pub unsafe fn book(function: usize, handle: usize) -> c_int {
    // SAFETY: left to the caller.
    unsafe { __cxa_atexit(function, 0, handle) }
}

fn handle_of(function: usize) -> usize {
    let images = lock(&IMAGES);
    let image = images.range(..=function).next_back();
    image.filter(|(start, size)| function - **start < **size).map_or(0, |(&start, _)| start)
}

/// glibc links these into each module, so that they know its handle; its library lacks them.
pub fn stand_in(name: &[u8]) -> Option<usize> {
    unsafe extern "C" fn at_exit(function: usize) -> c_int {
        // SAFETY: the same contract as that of `atexit`.
        unsafe { book(function, handle_of(function)) }
    }
    #[cfg(target_env = "gnu")]
    unsafe extern "C" fn at_quick_exit(function: usize) -> c_int {
        // SAFETY: the same contract as that of `at_quick_exit`.
        unsafe { __cxa_at_quick_exit(function, handle_of(function)) }
    }
    #[cfg(target_env = "gnu")]
    unsafe extern "C" fn at_fork(prepare: usize, parent: usize, child: usize) -> c_int {
        let handle = handle_of(prepare).max(handle_of(parent)).max(handle_of(child));
        // SAFETY: the same contract as that of `pthread_atfork`.
        unsafe { __register_atfork(prepare, parent, child, handle) }
    }
    let function: *const () = match name {
        b"atexit" => at_exit as _,
        #[cfg(target_env = "gnu")]
        b"at_quick_exit" => at_quick_exit as _,
        #[cfg(target_env = "gnu")]
        b"pthread_atfork" => at_fork as _,
        _ => return None,
    };
    Some(function as usize)
}
