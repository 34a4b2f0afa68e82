//! How to compile a module.

use std::num::NonZeroUsize;

/// What [`compile`](crate::compile) and [`Module::write`](crate::Module::write) write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// A relocatable ELF object.
    #[default]
    Object,
    /// Assembly for GNU as or LLVM's assembler.
    Assembly,
}

/// What the object may be linked into. The code is position-independent either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationModel {
    /// Executables only.
    Static,
    /// Shared libraries too, unless the module says that it is for an executable.
    Pic,
}

/// The settings of one compilation. What is left unset comes from the module, and then the host.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The target, such as `x86_64-unknown-linux-gnu`.
    pub triple: Option<String>,
    /// The processor for functions that name none; `native` is the host's.
    pub cpu: Option<String>,
    /// Features to add to, or take from, those of every function, such as `+popcnt,-bmi`.
    pub features: Option<String>,
    /// The variant of the calling convention, on targets that have several.
    pub abi: Option<String>,
    /// What the object may be linked into.
    pub relocation_model: Option<RelocationModel>,
    /// Whether to write an object or assembly.
    pub file_type: FileType,
    /// Gives each function a section of its own.
    pub function_sections: bool,
    /// Gives each variable a section of its own.
    pub data_sections: bool,
    /// The most threads to use; by default, one per core. It never changes the output.
    pub jobs: Option<NonZeroUsize>,
    /// Fills in the [`Timings`](crate::Timings), at a small cost.
    pub time_passes: bool,
}
