//! The functions and constants of cuda.h that are used. Where that header maps a name to a `_v2`
//! symbol, so does this: the plain symbols take 32-bit sizes and addresses.

use crate::Result;
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

/// `CUresult`
pub type Status = c_int;
/// `CUcontext`, `CUmodule`, `CUfunction` or `CUstream`
pub type Handle = *mut c_void;

pub const ERROR_STUB_LIBRARY: Status = 34;
pub const ERROR_NO_DEVICE: Status = 100;
pub const ERROR_UNSUPPORTED_PTX_VERSION: Status = 222;
pub const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
pub const COMPUTE_CAPABILITY_MINOR: c_int = 76;
pub const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;
pub const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;
pub const JIT_ERROR_LOG_BUFFER: c_int = 5;
pub const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

macro_rules! api {
    ($($field:ident = $symbol:ident($($parameter:ty),*);)*) => {
        pub struct Api {
            $(pub $field: unsafe extern "system" fn($($parameter),*) -> Status,)*
        }

        impl Api {
            fn find(library: &'static Library) -> std::result::Result<Api, libloading::Error> {
                // SAFETY: the types are those in cuda.h, and the library is never unloaded.
                unsafe { Ok(Api { $($field: *library.get(stringify!($symbol).as_bytes())?,)* }) }
            }
        }
    };
}

api! {
    error_string = cuGetErrorString(Status, *mut *const c_char);
    init = cuInit(c_uint);
    device_count = cuDeviceGetCount(*mut c_int);
    device = cuDeviceGet(*mut c_int, c_int);
    device_name = cuDeviceGetName(*mut c_char, c_int, c_int);
    device_attribute = cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    retain_context = cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    release_context = cuDevicePrimaryCtxRelease_v2(c_int);
    set_context = cuCtxSetCurrent(Handle);
    synchronize = cuCtxSynchronize();
    allocate = cuMemAlloc_v2(*mut u64, usize);
    free = cuMemFree_v2(u64);
    upload = cuMemcpyHtoD_v2(u64, *const c_void, usize);
    download = cuMemcpyDtoH_v2(*mut c_void, u64, usize);
    load = cuModuleLoadDataEx(*mut Handle, *const c_void, c_uint, *mut c_int, *mut *mut c_void);
    unload = cuModuleUnload(Handle);
    function = cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    set_attribute = cuFuncSetAttribute(Handle, c_int, c_int);
    launch = cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
        *mut *mut c_void, *mut *mut c_void
    );
}

impl Api {
    pub fn open() -> Result<Api> {
        // SAFETY: the driver's initializers ask nothing of the program that loads it.
        let library = unsafe { Library::new(LIBRARY) }.map_err(|error| {
            format!("cannot load CUDA's driver ({error}): it needs an NVIDIA GPU, and NVIDIA's driver installed")
        })?;
        // The driver starts threads of its own, so it has to stay.
        Api::find(Box::leak(Box::new(library)))
            .map_err(|error| format!("CUDA's driver is too old ({error}): install a newer one"))
    }

    /// The action is what could not be done, as in "cannot ...".
    pub fn check(&self, status: Status, action: impl std::fmt::Display) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: the driver gives null, or a string that it keeps.
        let text = unsafe {
            (self.error_string)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        Err(format!("cannot {action}: {} (CUDA error {status})", text.to_string_lossy()))
    }
}
