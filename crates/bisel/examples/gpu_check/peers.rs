//! cuBLAS, and the driver's own copy, on the context that the device has made current.

use std::ffi::{c_int, c_void};

use libloading::Library;

use crate::Result;

/// From `library_types.h` and `cublas_api.h`.
const REAL_16F: c_int = 2;
const COMPUTE_32F: c_int = 68;
const NOT_TRANSPOSED: c_int = 0;
const ANY_ALGORITHM: c_int = -1;

type Handle = *mut c_void;
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Handle, c_int, c_int, c_int, c_int, c_int, *const f32, u64, c_int, c_int, u64, c_int, c_int,
    *const f32, u64, c_int, c_int, c_int, c_int,
) -> c_int;

fn check(what: &str, status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(format!("{what} fails with status {status}").into()) }
}

/// Gives what starts a product of square matrices of halves, summed in `f32`.
pub fn gemm(size: c_int, [a, b, c]: [u64; 3]) -> Result<impl Fn() -> Result<()>> {
    // SAFETY: these are NVIDIA's libraries, and their functions have the types that their headers give.
    let (library, handle) = unsafe {
        let found = ["libcublas.so.13", "libcublas.so.12", "libcublas.so"]
            .into_iter()
            .find_map(|name| Library::new(name).ok());
        let library = found
            .ok_or("cuBLAS is missing; put the folder of libcublas.so.12 on LD_LIBRARY_PATH")?;
        let mut handle = std::ptr::null_mut();
        check(
            "cublasCreate",
            library.get::<unsafe extern "C" fn(*mut Handle) -> c_int>(b"cublasCreate_v2")?(
                &mut handle,
            ),
        )?;
        (library, handle)
    };
    Ok(move || {
        let (plain, half) = (NOT_TRANSPOSED, REAL_16F);
        // SAFETY: likewise; the addresses are the device's, which checks them.
        let status = unsafe {
            let gemm = library.get::<Gemm>(b"cublasGemmEx")?;
            // It is column-major, so the operands change places.
            gemm(
                handle,
                plain,
                plain,
                size,
                size,
                size,
                &1.0,
                b,
                half,
                size,
                a,
                half,
                size,
                &0.0,
                c,
                half,
                size,
                COMPUTE_32F,
                ANY_ALGORITHM,
            )
        };
        check("cublasGemmEx", status)
    })
}

/// Gives what starts a copy within the device.
pub fn copy(to: u64, from: u64, bytes: usize) -> Result<impl Fn() -> Result<()>> {
    // SAFETY: as for `gemm`.
    let library = unsafe { Library::new("libcuda.so.1") }?;
    // SAFETY: likewise.
    Ok(move || unsafe {
        check(
            "cuMemcpyDtoD",
            library.get::<unsafe extern "C" fn(u64, u64, usize) -> c_int>(b"cuMemcpyDtoD_v2")?(
                to, from, bytes,
            ),
        )
    })
}
