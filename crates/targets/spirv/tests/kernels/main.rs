//! Kernels are compiled, checked by `spirv-val`, and run on a Vulkan device; without a GPU, on Mesa's lavapipe.

mod control;
mod device;
mod operations;
mod refusals;
mod support;
mod threads;
