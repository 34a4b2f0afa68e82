//! SPIR-V, for Vulkan's compute shaders.
