//! SPIR-V for Vulkan's compute shaders: the description in `description`, and the tier that runs it.
//!
//! ```text
//! kernel → check → legalize → select → lower, recovering the structure → one entry point of the module
//! ```
//!
//! No generic pass runs: drivers optimise, and need the control flow as it was written. See `docs/spirv.md`.

mod check;
mod forms;
mod lower;
mod module;
mod words;

#[allow(unused, clippy::all, reason = "generated")]
mod description {
    include!(concat!(env!("OUT_DIR"), "/description.rs"));
}

use bisel_emit::Features;
use bisel_ir::{Extension, Function, Type};
use bisel_target::c::Convention;
use bisel_target::legalize::Legalizer;
use bisel_target::{Architecture, ByReference, Refusal, VectorPassing};
use module::Module;
use rustc_hash::FxHashSet;

struct Machine;

/// Nothing is ever called, so most of this is never asked.
static ARCHITECTURE: Architecture = Architecture {
    names: &["spirv64"],
    description: &description::DESCRIPTION,
    default_cpu: |_| "generic",
    variants: &[],
    pointer: Type::I64,
    select_abi: |features, _| Ok(features),
    returns_in_registers: |_, _| true,
    by_reference: ByReference::Nothing,
    checks_signatures: true,
    has_calls: false,
    vector_passing: |ty, _| VectorPassing::Lanes(ty.element()),
    c: Convention {
        long_double: Type::F64,
        word_extension: Extension::None,
        classify: |_, _, _| Vec::new(),
    },
    va_list_size: 8,
    fast_unaligned: false,
    has_libgcc: false,
    syntax: None,
    passes_assembly_on: false,
};

#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub name: &'a str,
    /// Its parameters, at most 16 `i64`s, become push constants. Its accesses are naturally aligned.
    pub function: &'a Function,
    /// Those of a block, and the bytes that they share. A grid of blocks has a depth of 1.
    pub threads: u32,
    pub shared: u32,
}

/// One module, of SPIR-V 1.5 for Vulkan 1.2, with an entry point for each kernel.
pub fn kernels(kernels: &[Kernel]) -> Result<Vec<u32>, Refusal> {
    if kernels.is_empty() {
        return Err(Refusal::new("a SPIR-V module needs at least one kernel"));
    }
    let (mut module, mut legalizer) = (Module::new(), Legalizer::new(&ARCHITECTURE));
    let mut names = FxHashSet::default();
    for kernel in kernels {
        let outcome = match names.insert(kernel.name) {
            true => compile(kernel, &mut legalizer, &mut module),
            false => Err(Refusal::new("another kernel has the same name")),
        };
        outcome.map_err(|Refusal { at, message }| Refusal {
            at,
            message: format!("kernel `{}`: {message}", kernel.name.escape_debug()),
        })?;
    }
    Ok(module.finish())
}

fn compile(kernel: &Kernel, legalizer: &mut Legalizer, module: &mut Module) -> Result<(), Refusal> {
    check::kernel(kernel)?;
    let function = legalizer.run(kernel.function, Features::default())?;
    lower::run(Kernel { function, ..*kernel }, module).map_err(Refusal::new)
}
