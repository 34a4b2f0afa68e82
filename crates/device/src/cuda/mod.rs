//! An NVIDIA GPU, through CUDA's driver API.
//!
//! It uses the first device's primary context, which stays current on the thread that opened it;
//! the device cannot leave that thread. All work goes to the default stream, which keeps its order.

mod api;

use crate::{Device, Entry, Kernel, Properties, Result};
use api::{Api, Handle};
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};

const MAX_ARGUMENTS: usize = 16;

struct Function {
    handle: Handle,
    name: String,
    threads: u32,
    shared: u32,
}

struct Cuda {
    api: Api,
    device: c_int,
    properties: Properties,
    max_shared: u32,
    allocations: Vec<u64>,
    modules: Vec<Handle>,
    functions: Vec<Function>,
}

/// Opens the first device that CUDA's driver shows, if it is sm_80 or later.
pub fn open_cuda() -> Result<Box<dyn Device>> {
    let api = Api::open()?;
    let device = first_device(&api)?;
    let attribute = |attribute| {
        let mut value = 0;
        // SAFETY: it writes one `int`.
        let status = unsafe { (api.device_attribute)(&mut value, attribute, device) };
        api.check(status, "query the GPU").map(|()| value as u32)
    };
    let mut name = [0u8; 256];
    // SAFETY: the buffer is longer than stated.
    let status = unsafe { (api.device_name)(name.as_mut_ptr().cast(), 255, device) };
    api.check(status, "query the GPU")?;
    let name = text(&name);
    let (major, minor) =
        (attribute(api::COMPUTE_CAPABILITY_MAJOR)?, attribute(api::COMPUTE_CAPABILITY_MINOR)?);
    if major < 8 {
        return Err(format!(
            "{name} has compute capability {major}.{minor}, and Bisel needs 8.0 or later"
        ));
    }
    let max_shared = attribute(api::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let mut context = null_mut();
    // SAFETY: it writes one handle.
    api.check(unsafe { (api.retain_context)(&mut context, device) }, "make a context on the GPU")?;
    let properties = Properties { name, capability: 10 * major + minor, has_f64: true };
    let (allocations, modules, functions) = Default::default();
    let cuda = Cuda { api, device, properties, max_shared, allocations, modules, functions };
    // SAFETY: the context is retained until the device is dropped.
    cuda.api.check(unsafe { (cuda.api.set_context)(context) }, "use the GPU's context")?;
    Ok(Box::new(cuda))
}

fn first_device(api: &Api) -> Result<c_int> {
    let (mut count, mut device) = (0, 0);
    // SAFETY: it takes no pointer.
    match unsafe { (api.init)(0) } {
        api::ERROR_NO_DEVICE => {}
        api::ERROR_STUB_LIBRARY => {
            return Err(
                "the CUDA library that was found is the toolkit's stub, not NVIDIA's driver".into(),
            );
        }
        status => {
            api.check(status, "start CUDA's driver")?;
            // SAFETY: it writes one `int`.
            api.check(unsafe { (api.device_count)(&mut count) }, "count the GPUs")?;
        }
    }
    if count == 0 {
        return Err(
            "CUDA's driver finds no GPU: see what nvidia-smi and CUDA_VISIBLE_DEVICES say".into()
        );
    }
    // SAFETY: it writes one `int`.
    api.check(unsafe { (api.device)(&mut device, 0) }, "open the first GPU")?;
    Ok(device)
}

/// What the driver wrote into a buffer of zeros.
fn text(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().trim().into()
}

impl Cuda {
    fn compile(&mut self, code: &[u8]) -> Result<Handle> {
        let code = CString::new(code).map_err(|_| "PTX cannot contain a zero byte")?;
        let (mut module, mut log) = (null_mut(), vec![0u8; 16 << 10]);
        let mut options = [api::JIT_ERROR_LOG_BUFFER, api::JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // A number stands in the place of its option's pointer.
        let mut values = [log.as_mut_ptr().cast(), without_provenance_mut(log.len() - 1)];
        // SAFETY: the code is a string, there are two options, and the log is longer than stated.
        let status = unsafe {
            (self.api.load)(
                &mut module,
                code.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        self.api.check(status, "load the PTX").map_err(|mut error| {
            if status == api::ERROR_UNSUPPORTED_PTX_VERSION {
                error += "; install a newer driver";
            }
            format!("{error}\n{}", text(&log)).trim_end().to_string()
        })?;
        self.modules.push(module);
        Ok(module)
    }

    fn find(&mut self, module: Handle, &Entry { name, threads, shared }: &Entry) -> Result<Kernel> {
        let symbol =
            CString::new(name).map_err(|_| "a kernel's name cannot contain a zero byte")?;
        let mut handle = null_mut();
        // SAFETY: the module is loaded, the name is a string, and it writes one handle.
        let status = unsafe { (self.api.function)(&mut handle, module, symbol.as_ptr()) };
        self.api.check(status, format_args!("find the kernel `{name}`"))?;
        if shared > self.max_shared {
            let (device, most) = (&self.properties.name, self.max_shared);
            return Err(format!(
                "the kernel `{name}` needs {shared} bytes of shared memory, and {device} has {most}"
            ));
        }
        // Without this, a block has 48 KB less what the kernel declares.
        if shared > 0 {
            // SAFETY: the handle is that of a kernel.
            let status = unsafe {
                (self.api.set_attribute)(
                    handle,
                    api::MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    shared as c_int,
                )
            };
            self.api
                .check(status, format_args!("give `{name}` {shared} bytes of shared memory"))?;
        }
        self.functions.push(Function { handle, name: name.into(), threads, shared });
        Ok(Kernel(self.functions.len() - 1))
    }
}

impl Device for Cuda {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&mut self, bytes: u64) -> Result<u64> {
        // The driver refuses an empty allocation.
        let (size, mut address) = (usize::try_from(bytes.max(1)).unwrap_or(usize::MAX), 0);
        // SAFETY: it writes one address.
        let status = unsafe { (self.api.allocate)(&mut address, size) };
        self.api.check(status, format_args!("allocate {bytes} bytes on the GPU"))?;
        self.allocations.push(address);
        Ok(address)
    }

    fn upload(&mut self, to: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        // SAFETY: it reads just the slice, and is done with it when it returns.
        let status = unsafe { (self.api.upload)(to, bytes.as_ptr().cast(), bytes.len()) };
        self.api.check(status, "copy to the GPU")
    }

    fn download(&mut self, from: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        // SAFETY: it writes just the slice, and is done with it when it returns.
        let status = unsafe { (self.api.download)(bytes.as_mut_ptr().cast(), from, bytes.len()) };
        self.api.check(status, "copy from the GPU")
    }

    fn load(&mut self, code: &[u8], entries: &[Entry]) -> Result<Vec<Kernel>> {
        let module = self.compile(code)?;
        entries.iter().map(|entry| self.find(module, entry)).collect()
    }

    fn launch(&mut self, kernel: Kernel, [x, y]: [u32; 2], arguments: &[u64]) -> Result<()> {
        let function =
            self.functions.get(kernel.0).ok_or("that kernel is not loaded on this GPU")?;
        // The driver reads as many as the kernel takes, however many were given.
        let mut values = [0; MAX_ARGUMENTS];
        let too_many = || format!("a kernel takes at most {MAX_ARGUMENTS} arguments");
        values.get_mut(..arguments.len()).ok_or_else(too_many)?.copy_from_slice(arguments);
        let mut pointers = values.each_mut().map(|value| (&raw mut *value).cast::<c_void>());
        // The driver refuses an empty grid.
        if x == 0 || y == 0 {
            return Ok(());
        }
        let &Function { handle, threads, shared, ref name } = function;
        let (stream, pointers) = (null_mut(), pointers.as_mut_ptr());
        // SAFETY: kernels have at most 16 parameters of 8 bytes, which it copies before it returns.
        let status = unsafe {
            (self.api.launch)(handle, x, y, 1, threads, 1, 1, shared, stream, pointers, null_mut())
        };
        self.api.check(status, format_args!("run the kernel `{name}`"))
    }

    fn synchronize(&mut self) -> Result<()> {
        // SAFETY: it takes no pointer.
        self.api.check(unsafe { (self.api.synchronize)() }, "finish the GPU's work")
    }
}

impl Drop for Cuda {
    /// After a kernel's fault most of this fails, and releasing the context frees the rest.
    fn drop(&mut self) {
        // SAFETY: each of these is the device's own, and is given up once, after the work is done.
        unsafe {
            (self.api.synchronize)();
            for &address in &self.allocations {
                (self.api.free)(address);
            }
            for &module in &self.modules {
                (self.api.unload)(module);
            }
            (self.api.release_context)(self.device);
        }
    }
}
