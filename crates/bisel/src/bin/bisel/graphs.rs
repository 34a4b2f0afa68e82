//! The flags for MLIR's graphs, which compiling, `run` and `explain` share.

#[cfg(target_os = "linux")]
mod npy;
pub mod plan;
#[cfg(target_os = "linux")]
pub mod run;

use std::num::NonZeroUsize;

use bisel::Options;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Device {
    Cpu,
    Cuda,
    Vulkan,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Offload {
    /// What the cost model finds worth its copies
    Auto,
    /// All that the device can do
    All,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For MLIR's graphs")]
pub struct Graphs {
    /// Split large operations among so many threads when the code runs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Call cblas_sgemm and cblas_dgemm where the cost model expects them to be faster
    #[arg(long)]
    blas: bool,
    /// Take this one of the candidates that `explain` lists for each kernel, to measure it
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    candidate: usize,
    /// Where the kernels run [default: cpu]
    #[arg(long)]
    device: Option<Device>,
    /// What a GPU gets [default: auto with --device, all with a GPU's triple]
    #[arg(long, value_name = "WHAT")]
    offload: Option<Offload>,
}

impl Graphs {
    pub fn device(&self) -> Device {
        self.device.unwrap_or(Device::Cpu)
    }

    /// The options have their triple already.
    pub fn apply(&self, options: &mut Options) -> Result<(), String> {
        (options.threads, options.blas) =
            (self.threads.and_then(|it| NonZeroUsize::new(it.into())), self.blas);
        let triple = match self.device() {
            Device::Cpu => None,
            Device::Cuda => Some("nvptx64-nvidia-cuda"),
            Device::Vulkan => Some("spirv-unknown-vulkan"),
        };
        if triple.is_some_and(|triple| options.triple.replace(triple.into()).is_some()) {
            return Err(
                "error: `--device` and `-mtriple` both name a target; give one of them".into()
            );
        }
        let weighs = self.offload.map_or(triple.is_some(), |it| it == Offload::Auto);
        bisel::internal::set_choices(options, self.candidate, weighs);
        Ok(())
    }
}
