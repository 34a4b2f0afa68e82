//! Gives a graph's kernels their bodies for a GPU, and plans their launches; see `docs/gpus.md`.
//!
//! The kernels of a run are grouped into *units*, each with the *mappings* to blocks and threads that
//! the cost model has priced. Placement leaves a unit to the device or to the CPU, and the plan says
//! what the host does at each kernel's call. Bodies are generic SSA, with the `gpu.*` natives.

mod buffers;
mod cost;
mod emit;
mod explain;
mod host;
mod mapping;
mod partial;
mod placement;
mod plan;
mod product;
mod profile;
mod rows;
mod tensor_cores;
mod units;

pub use buffers::{Buffer, Param};
pub use host::{STEP, stub};
pub use plan::{Action, Argument, Launch, Plan, Settings, Step};
pub use profile::Api;
