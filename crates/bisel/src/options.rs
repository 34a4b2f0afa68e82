//! How to compile a module.

use std::num::NonZeroUsize;

use crate::passes::Control;

/// What [`compile`](crate::compile) and [`Module::write`](crate::Module::write) write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// A relocatable object: ELF, or WebAssembly's. For `nvptx64`, both kinds are PTX text.
    #[default]
    Object,
    /// Assembly for GNU as or LLVM's assembler.
    Assembly,
}

/// What the object may be linked into. The code is position-independent either way, but for
/// WebAssembly, which has only `Static`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationModel {
    /// Executables only.
    Static,
    /// Shared libraries too, unless the module says that it is for an executable.
    Pic,
}

/// Which tier generates the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptLevel {
    /// `-O0`: the code is made as quickly as it can be.
    #[default]
    None,
    /// `-O1`, `-O2` and `-O3`: every function is optimised, even one that is marked `optnone`.
    /// Nothing is inlined or vectorised.
    Speed,
    /// `-Os` and `-Oz`: the same, but with a preference for smaller code.
    Size,
}

impl std::str::FromStr for OptLevel {
    type Err = crate::Error;

    /// Reads what follows `-O`: a digit up to 3, `s` or `z`.
    fn from_str(text: &str) -> Result<OptLevel, crate::Error> {
        match text {
            "0" => Ok(OptLevel::None),
            "1" | "2" | "3" => Ok(OptLevel::Speed),
            "s" | "z" => Ok(OptLevel::Size),
            _ => Err(crate::Error::new(format!(
                "`-O{text}` is not supported; the levels are 0, 1, 2, 3, s and z"
            ))),
        }
    }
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
    /// Which tier generates the code.
    pub opt_level: OptLevel,
    /// When optimising, checks each function after every pass, and proves its allocation of registers.
    /// A fault is an internal error. It never changes the output.
    pub verify_machine_code: bool,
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
    /// For an MLIR graph: how many threads its code may split an operation among; by default, one.
    pub threads: Option<NonZeroUsize>,
    /// For an MLIR graph: lets its code call `cblas_sgemm` and `cblas_dgemm` where they should be faster.
    pub blas: bool,
    /// For an MLIR graph: gives every public function a `_mlir_ciface_` wrapper, whether it asks or not.
    pub c_interface: bool,
    pub(crate) control: Control,
}
