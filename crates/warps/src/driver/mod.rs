//! The part of CUDA's driver API that Bisel uses, over one simulated device.
//!
//! It is as strict as the real driver about initialization, the current context and the attribute
//! for large shared memory. Work is done at once. A kernel's fault fails its launch and each later
//! use of the context, and `cuGetErrorString` gives the whole report.

mod exports;

use crate::gpu::{PLAIN_SHARED_BYTES, max_shared_bytes};
use crate::run::Layout;
use crate::{Gpu, Loaded, Module};
use std::cell::Cell;
use std::io::Write;

const INVALID_VALUE: i32 = 1;
const OUT_OF_MEMORY: i32 = 2;
const NOT_INITIALIZED: i32 = 3;
const NO_DEVICE: i32 = 100;
const INVALID_DEVICE: i32 = 101;
const INVALID_CONTEXT: i32 = 201;
const INVALID_PTX: i32 = 218;
const INVALID_HANDLE: i32 = 400;
const NOT_FOUND: i32 = 500;
const LAUNCH_FAILED: i32 = 719;

const MEMORY_BYTES: usize = 8 << 30;

/// A `CUresult`, and what it means this time.
type Failure = (i32, String);
type Outcome<T = ()> = Result<T, Failure>;

thread_local!(static HAS_CONTEXT: Cell<bool> = const { Cell::new(false) });

struct Kernel {
    module: usize,
    name: String,
    parameter_sizes: Vec<usize>,
    static_bytes: u64,
    max_dynamic_bytes: u64,
}

/// The primary context. A handle is an index plus one.
#[derive(Default)]
struct Context {
    gpu: Gpu,
    /// None once it is unloaded.
    modules: Vec<Option<Loaded>>,
    kernels: Vec<Kernel>,
    fault: Option<Failure>,
}

struct Driver {
    capability: u32,
    retains: usize,
    context: Context,
}

impl Driver {
    fn new() -> Outcome<Driver> {
        if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some_and(|list| list.is_empty()) {
            return Err((NO_DEVICE, "no CUDA-capable device is detected".into()));
        }
        let claimed = std::env::var("BISEL_WARPS_SM").unwrap_or("80".into());
        let capability = (claimed.parse()).map_err(|_| {
            (INVALID_VALUE, format!("BISEL_WARPS_SM is `{claimed}`, not a number like 90"))
        })?;
        Ok(Driver { capability, retains: 0, context: Context::default() })
    }

    fn context(&mut self) -> Outcome<&mut Context> {
        if self.retains == 0 || !HAS_CONTEXT.get() {
            return Err((INVALID_CONTEXT, "no context is current on this thread".into()));
        }
        self.context.fault.clone().map_or(Ok(&mut self.context), Err)
    }

    fn attribute(&self, attribute: i32) -> Outcome<i32> {
        match attribute {
            75 => Ok((self.capability / 10) as i32),
            76 => Ok((self.capability % 10) as i32),
            97 => Ok(max_shared_bytes(self.capability) as i32),
            _ => {
                Err((INVALID_VALUE, format!("the device's attribute {attribute} is not modelled")))
            }
        }
    }

    fn release(&mut self) -> Outcome {
        let unretained = || (INVALID_CONTEXT, "the context is not retained".into());
        self.retains = self.retains.checked_sub(1).ok_or_else(unretained)?;
        if self.retains == 0 {
            self.context = Context::default();
        }
        Ok(())
    }

    fn load(&mut self, text: &str) -> Outcome<usize> {
        let (capability, context) = (self.capability, self.context()?);
        let module = Module::parse(text).map_err(|why| (INVALID_PTX, why))?;
        if module.capability > capability {
            let why = format!(
                "the module is for sm_{}, and the device is sm_{capability}",
                module.capability
            );
            return Err((INVALID_PTX, why));
        }
        context.modules.push(Some(context.gpu.load(module)));
        Ok(context.modules.len())
    }

    fn allow_shared(&mut self, kernel: usize, bytes: i32) -> Outcome {
        let (most, kernel) = (max_shared_bytes(self.capability), self.context()?.kernel(kernel)?);
        let allowed = u64::try_from(bytes).ok().filter(|bytes| bytes + kernel.static_bytes <= most);
        let refused =
            || (INVALID_VALUE, format!("{bytes} bytes do not fit in {most} of shared memory"));
        kernel.max_dynamic_bytes = allowed.ok_or_else(refused)?;
        Ok(())
    }
}

fn invalid_handle() -> Failure {
    (INVALID_HANDLE, "that is no handle of anything loaded".into())
}

impl Context {
    /// New memory is all ones, a NaN of any size, so that code which counts on zeros fails.
    fn allocate(&mut self, bytes: usize) -> Outcome<u64> {
        match bytes {
            0 => Err((INVALID_VALUE, "an allocation cannot be empty".into())),
            MEMORY_BYTES.. => Err((OUT_OF_MEMORY, "out of memory".into())),
            _ => {
                let address = self.gpu.allocate(bytes as u64);
                self.memory(address, bytes)?.fill(0xff);
                Ok(address)
            }
        }
    }

    fn free(&mut self, address: u64) -> Outcome {
        match self.gpu.global.free(address) {
            true => Ok(()),
            false => Err((INVALID_VALUE, format!("no allocation starts at {address:#x}"))),
        }
    }

    fn memory(&mut self, address: u64, bytes: usize) -> Outcome<&mut [u8]> {
        self.gpu.memory(address, bytes).map_err(|why| (INVALID_VALUE, why))
    }

    fn module(&self, handle: usize) -> Outcome<Loaded> {
        self.modules.get(handle.wrapping_sub(1)).copied().flatten().ok_or_else(invalid_handle)
    }

    fn unload(&mut self, handle: usize) -> Outcome {
        self.module(handle)?;
        self.modules[handle - 1] = None;
        Ok(())
    }

    fn kernel(&mut self, handle: usize) -> Outcome<&mut Kernel> {
        self.kernels.get_mut(handle.wrapping_sub(1)).ok_or_else(invalid_handle)
    }

    fn find_kernel(&mut self, handle: usize, name: &str) -> Outcome<usize> {
        if let Some(index) =
            self.kernels.iter().position(|known| known.module == handle && known.name == name)
        {
            return Ok(index + 1);
        }
        let module = self.gpu.module(self.module(handle)?);
        let entry = module.entry(name).map_err(|why| (NOT_FOUND, why))?;
        let static_bytes = Layout::new(module, entry, 0).static_bytes;
        self.kernels.push(Kernel {
            module: handle,
            name: name.into(),
            parameter_sizes: module.functions[entry]
                .parameters
                .iter()
                .map(|place| place.bytes())
                .collect(),
            static_bytes,
            max_dynamic_bytes: PLAIN_SHARED_BYTES.saturating_sub(static_bytes),
        });
        Ok(self.kernels.len())
    }

    fn launch(
        &mut self,
        kernel: usize,
        [grid, block]: [[u32; 3]; 2],
        shared: u32,
        params: &[&[u8]],
    ) -> Outcome {
        let &mut Kernel { module, ref name, max_dynamic_bytes, .. } = self.kernel(kernel)?;
        if u64::from(shared) > max_dynamic_bytes {
            let why = format!(
                "kernel `{name}` is launched with {shared} bytes of dynamic shared memory, but its \
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES is {max_dynamic_bytes}"
            );
            return Err((INVALID_VALUE, why));
        }
        let (name, module) = (name.clone(), self.module(module)?);
        let result = self.gpu.launch(module, &name, grid, block, shared, params);
        // As with `printf`, a closed output is not the kernel's fault.
        let mut output = std::io::stdout();
        _ = output.write_all(self.gpu.take_printed().as_bytes()).and_then(|()| output.flush());
        result.map_err(|report| self.fault.insert((LAUNCH_FAILED, report)).clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The CUDA device makes neither mistake, so its tests cannot show that they are caught.
    #[test]
    fn a_launch_needs_a_context_and_leave_for_large_shared_memory() {
        let text = ".version 8.0 .target sm_80 .address_size 64 .entry k() { ret; }";
        let mut driver = Driver { capability: 80, retains: 1, context: Context::default() };
        assert_eq!(driver.load(text).unwrap_err().0, INVALID_CONTEXT);
        HAS_CONTEXT.set(true);
        let module = driver.load(text).unwrap();
        let kernel = driver.context.find_kernel(module, "k").unwrap();
        let launch =
            |driver: &mut Driver, bytes| driver.context.launch(kernel, [[1; 3]; 2], bytes, &[]);
        assert_eq!(launch(&mut driver, 49152), Ok(()));
        assert!(launch(&mut driver, 49153).unwrap_err().1.ends_with("SIZE_BYTES is 49152"));
        assert_eq!(driver.allow_shared(kernel, 200_000).unwrap_err().0, INVALID_VALUE);
        assert_eq!(driver.allow_shared(kernel, 49153), Ok(()));
        assert_eq!(launch(&mut driver, 49153), Ok(()));
    }
}
