//! What the cost model knows of a device. The speeds are round figures, since they only steer choices.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// The capability is 80 for `sm_80`.
    Cuda {
        capability: u32,
    },
    Vulkan {
        has_f64: bool,
    },
}

pub struct Profile {
    pub processors: f64,
    pub hertz: f64,
    /// Of its memory, in bytes each second.
    pub bandwidth: f64,
    /// The multiply-adds of halves that a processor's `mma.sync` does in a cycle.
    pub tensor_rate: f64,
}

/// The threads' instructions that a processor runs in a cycle.
pub const ISSUES: f64 = 64.0;
/// In seconds, and in bytes each second, over PCI Express.
pub const LAUNCH_SECONDS: f64 = 5e-6;
pub const COPY_SECONDS: f64 = 10e-6;
pub const COPY_RATE: f64 = 12e9;
/// Along one dimension of a grid.
pub const MOST_BLOCKS: u64 = 65_535;
/// Vulkan has 128 bytes for them.
pub const MOST_PARAMS: usize = 16;
/// Every device has blocks of so many, and they are whole subgroups.
pub const THREADS: u32 = 128;

impl Api {
    /// As an H100, an A100, and a plain graphics card.
    pub(crate) fn profile(self) -> Profile {
        let (processors, hertz, bandwidth, tensor_rate) = match self {
            Api::Cuda { capability: 90.. } => (132.0, 1.7e9, 3.0e12, 1300.0),
            Api::Cuda { .. } => (108.0, 1.4e9, 1.5e12, 1024.0),
            Api::Vulkan { .. } => (40.0, 1.8e9, 3.0e11, 0.0),
        };
        Profile { processors, hertz, bandwidth, tensor_rate }
    }

    pub(crate) fn is_cuda(self) -> bool {
        matches!(self, Api::Cuda { .. })
    }

    /// The bytes that a block can share on any such device.
    pub(crate) fn most_shared(self) -> u64 {
        if self.is_cuda() { 96 << 10 } else { 16 << 10 }
    }
}
