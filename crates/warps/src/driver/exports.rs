//! The driver's entry points, with the names and signatures of cuda.h.
//!
//! Callers owe what that header asks: pointers are valid for what is read or written through them,
//! and strings end in a zero. Each `unsafe` block here rests on just that. Handles are small numbers.

use super::*;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::slice;
use std::sync::{Mutex, MutexGuard, PoisonError};

const JIT_ERROR_LOG_BUFFER: i32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: i32 = 6;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: i32 = 8;
const THE_CONTEXT: usize = 1;

/// A pointer to a result.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);
/// They are kept for good, since a caller may hold on to a text.
static FAILURES: Mutex<Vec<(i32, CString)>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn status(outcome: Outcome) -> i32 {
    let Err((code, text)) = outcome else { return 0 };
    lock(&FAILURES).push((code, CString::new(text).unwrap_or_default()));
    code
}

fn with_driver(work: impl FnOnce(&mut Driver) -> Outcome) -> i32 {
    status(match &mut *lock(&DRIVER) {
        Some(driver) => work(driver),
        None => Err((NOT_INITIALIZED, "cuInit has not been called".into())),
    })
}

fn with_device(device: i32, work: impl FnOnce(&mut Driver) -> Outcome) -> i32 {
    with_driver(|driver| match device {
        0 => work(driver),
        _ => Err((INVALID_DEVICE, format!("there is no device {device}"))),
    })
}

fn with_context(work: impl FnOnce(&mut Context) -> Outcome) -> i32 {
    with_driver(|driver| work(driver.context()?))
}

fn give<T>(out: Out<T>, value: T) -> Outcome {
    out.ok_or((INVALID_VALUE, "a result's pointer is null".into()))?.write(value);
    Ok(())
}

/// Writes as much as fits, with a zero after it, and gives the length.
///
/// # Safety
/// The buffer has `capacity` bytes.
unsafe fn write_text(buffer: *mut c_char, capacity: usize, text: &str) -> usize {
    let Some(room) = capacity.checked_sub(1) else { return 0 };
    let length = text.len().min(room);
    // SAFETY: `length` is less than the capacity.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr().cast(), length);
        buffer.add(length).write(0);
    }
    length
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(error: i32, out: Out<*const c_char>) -> i32 {
    let failures = lock(&FAILURES);
    let latest =
        failures.iter().rev().find(|failure| failure.0 == error).map(|failure| &*failure.1);
    let text = if error == 0 { Some(c"no error") } else { latest };
    match give(out, text.map_or(std::ptr::null(), CStr::as_ptr)) {
        Ok(()) if text.is_some() => 0,
        _ => INVALID_VALUE,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> i32 {
    let mut driver = lock(&DRIVER);
    status(match (flags, &*driver) {
        (0, Some(_)) => Ok(()),
        (0, None) => Driver::new().map(|new| *driver = Some(new)),
        _ => Err((INVALID_VALUE, "the flags of cuInit must be 0".into())),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<i32>) -> i32 {
    with_driver(|_| give(count, 1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> i32 {
    with_device(ordinal, |_| give(device, 0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, length: i32, device: i32) -> i32 {
    with_device(device, |_| {
        // SAFETY: the buffer has that length.
        unsafe { write_text(name, length.max(0) as usize, "Bisel's PTX interpreter") };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<i32>, attribute: i32, device: i32) -> i32 {
    with_device(device, |driver| give(value, driver.attribute(attribute)?))
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<usize>, device: i32) -> i32 {
    with_device(device, |driver| give(context, THE_CONTEXT).map(|()| driver.retains += 1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> i32 {
    with_device(device, Driver::release)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: usize) -> i32 {
    with_driver(|_| {
        if context > THE_CONTEXT {
            return Err((INVALID_CONTEXT, "that is no context".into()));
        }
        HAS_CONTEXT.set(context == THE_CONTEXT);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> i32 {
    with_context(|_| Ok(()))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<u64>, bytes: usize) -> i32 {
    with_context(|context| give(address, context.allocate(bytes)?))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> i32 {
    with_context(|context| context.free(address))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize) -> i32 {
    with_context(|context| {
        let to = context.memory(to, bytes)?;
        // SAFETY: the host's side has that many bytes, and is not the device's memory.
        unsafe { from.copy_to_nonoverlapping(to.as_mut_ptr(), bytes) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) -> i32 {
    with_context(|context| {
        let from = context.memory(from, bytes)?;
        // SAFETY: the host's side has that many bytes, and is not the device's memory.
        unsafe { to.copy_from_nonoverlapping(from.as_ptr(), bytes) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<usize>,
    image: *const c_char,
    count: u32,
    options: *const i32,
    values: *mut *mut c_void,
) -> i32 {
    with_driver(|driver| {
        let (mut log, mut capacity) = (None, None);
        for index in 0..count as usize {
            // SAFETY: both arrays have `count` elements.
            match unsafe { (*options.add(index), &mut *values.add(index)) } {
                (JIT_ERROR_LOG_BUFFER, buffer) => log = Some(*buffer),
                (JIT_ERROR_LOG_BUFFER_SIZE_BYTES, size) => capacity = Some(size),
                (option, _) => {
                    return Err((
                        INVALID_VALUE,
                        format!("the JIT's option {option} is not modelled"),
                    ));
                }
            }
        }
        // SAFETY: PTX is a string.
        let loaded = driver.load(&unsafe { CStr::from_ptr(image) }.to_string_lossy());
        if let (Err((INVALID_PTX, why)), Some(log), Some(capacity)) = (&loaded, log, capacity) {
            // SAFETY: the one option gives the size of the other.
            let length = unsafe { write_text(log.cast(), capacity.addr() as u32 as usize, why) };
            *capacity = std::ptr::without_provenance_mut(length);
            return Err((INVALID_PTX, "a PTX JIT compilation failed".into()));
        }
        give(module, loaded?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: usize) -> i32 {
    with_context(|context| context.unload(module))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    kernel: Out<usize>,
    module: usize,
    name: *const c_char,
) -> i32 {
    // SAFETY: the name is a string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    with_context(|context| give(kernel, context.find_kernel(module, &name)?))
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(kernel: usize, attribute: i32, value: i32) -> i32 {
    with_driver(|driver| match attribute {
        MAX_DYNAMIC_SHARED_SIZE_BYTES => driver.allow_shared(kernel, value),
        _ => Err((INVALID_VALUE, format!("a kernel's attribute {attribute} is not modelled"))),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    kernel: usize,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared: u32,
    stream: usize,
    parameters: *const *const u8,
    extra: usize,
) -> i32 {
    with_context(|context| {
        let sizes = &context.kernel(kernel)?.parameter_sizes;
        if stream != 0 || extra != 0 || parameters.is_null() && !sizes.is_empty() {
            return Err((
                INVALID_VALUE,
                "only the default stream and `kernelParams` are modelled".into(),
            ));
        }
        // SAFETY: there is a pointer for each of the kernel's parameters, to a value of its size.
        let value = |(index, &size)| unsafe { slice::from_raw_parts(*parameters.add(index), size) };
        let values: Vec<_> = sizes.iter().enumerate().map(value).collect();
        context.launch(
            kernel,
            [[grid_x, grid_y, grid_z], [block_x, block_y, block_z]],
            shared,
            &values,
        )
    })
}
