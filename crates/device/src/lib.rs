//! A GPU behind its driver, which is loaded when a device is opened. Building needs no SDK.
//!
//! Work is done in the order in which it is asked for. Dropping a device frees all that it holds.

mod cuda;
mod vulkan;

pub use cuda::open_cuda;
pub use vulkan::open_vulkan;

/// It names the cause, for the user.
pub type Result<T> = std::result::Result<T, String>;

/// What the code for a device may assume.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub name: String,
    /// CUDA's compute capability, as in `sm_80`; 0 for Vulkan.
    pub capability: u32,
    pub has_f64: bool,
}

/// One that a device has loaded.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(pub usize);

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub name: &'a str,
    /// Those of a block, and the bytes that they share.
    pub threads: u32,
    pub shared: u32,
}

pub trait Device {
    fn properties(&self) -> &Properties;
    /// Gives an address that kernels can use, aligned to 256.
    fn allocate(&mut self, bytes: u64) -> Result<u64>;
    /// The bytes lie within one allocation, at any alignment.
    fn upload(&mut self, to: u64, bytes: &[u8]) -> Result<()>;
    /// The same, and it waits for them.
    fn download(&mut self, from: u64, bytes: &mut [u8]) -> Result<()>;
    /// The code is PTX's text or SPIR-V's words.
    fn load(&mut self, code: &[u8], entries: &[Entry]) -> Result<Vec<Kernel>>;
    /// It need not wait. There are at most 16 arguments, and 65,535 blocks along each dimension.
    fn launch(&mut self, kernel: Kernel, grid: [u32; 2], arguments: &[u64]) -> Result<()>;
    fn synchronize(&mut self) -> Result<()>;
}
