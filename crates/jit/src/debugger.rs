//! gdb's JIT interface, which LLDB reads too: a list of objects, and a function to break on.
//!
//! The debugger gets a copy of each object whose sections have their addresses, and relocates the
//! debug information itself.

use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::Mutex;

use object::LittleEndian as Le;
use object::elf::SectionHeader64;

use crate::link::{Area, Bases, Object};
use crate::lock;

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: 0, relevant: null_mut(), first: null_mut() };

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    // Keeps the call, and the writes before it.
    std::hint::black_box(&raw mut __jit_debug_descriptor);
}

/// Guards the descriptor and all entries.
static LIST: Mutex<()> = Mutex::new(());

pub struct Registration {
    entry: usize,
    _object: Vec<u8>,
}

pub fn register(object: &Object, bases: &Bases) -> Registration {
    let (mut copy, headers) = (object.bytes.to_vec(), object.header.e_shoff.get(Le) as usize);
    for (index, place) in object.places.iter().enumerate() {
        if let Some(place) = place.filter(|place| place.area != Area::Template) {
            let header = headers + index * size_of::<SectionHeader64<Le>>();
            let field = &mut copy[header + offset_of!(SectionHeader64<Le>, sh_addr)..][..8];
            field.copy_from_slice(&bases.address(place).to_le_bytes());
        }
    }
    let _guard = lock(&LIST);
    // SAFETY: the lock is held, and every entry in the list is alive.
    unsafe {
        let (next, size) = (__jit_debug_descriptor.first, copy.len() as u64);
        let entry = Entry { next, previous: null_mut(), object: copy.as_ptr(), size };
        let entry = Box::into_raw(Box::new(entry));
        if !next.is_null() {
            (*next).previous = entry;
        }
        __jit_debug_descriptor.first = entry;
        announce(REGISTER, entry);
        Registration { entry: entry as usize, _object: copy }
    }
}

/// # Safety
/// The lock must be held.
unsafe fn announce(action: u32, entry: *mut Entry) {
    // SAFETY: left to the caller.
    unsafe { (__jit_debug_descriptor.action, __jit_debug_descriptor.relevant) = (action, entry) };
    __jit_debug_register_code();
}

impl Drop for Registration {
    fn drop(&mut self) {
        let (_guard, entry) = (lock(&LIST), self.entry as *mut Entry);
        // SAFETY: the lock is held, every entry in the list is alive, and this one is ours to free.
        unsafe {
            let Entry { next, previous, .. } = *entry;
            if !next.is_null() {
                (*next).previous = previous;
            }
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            announce(UNREGISTER, entry);
            drop(Box::from_raw(entry));
        }
    }
}
