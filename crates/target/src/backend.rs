//! What the driver sees of a target and of a tier, without generics.

use bisel_emit::{Code, Features, Platform, Syntax};
use bisel_ir::{AbiParam, CallConv, Function, Type, Value};

use crate::{Description, Isa, Linking, VectorPassing};

/// Why a valid function cannot be compiled.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The instruction to blame, in the function as it was read.
    pub at: Option<Value>,
    pub message: String,
}

impl Refusal {
    pub fn new(message: impl Into<String>) -> Refusal {
        Refusal { at: None, message: message.into() }
    }

    /// For one that was found in a copy of the function, whose instructions have other numbers.
    pub fn unplaced(self) -> Refusal {
        Refusal { at: None, ..self }
    }
}

/// Compiles legal functions, one after another, reusing its memory.
pub trait Tier: Send {
    fn compile(
        &mut self,
        function: &Function,
        features: Features,
        linking: &Linking,
    ) -> Result<&Code, Refusal>;
}

/// What every target says about itself, whether or not it has registers. The legalizer needs no more.
pub struct Architecture {
    /// The first parts of the triples that select this target; the first is the canonical one.
    pub names: &'static [&'static str],
    pub description: &'static Description,
    /// The CPU to assume when none, or an unknown one, is named, given the features that are.
    pub default_cpu: fn(&str) -> &'static str,
    /// Lists of features, in `llc`'s spelling, that between them reach every rule which can run in tests.
    /// The fuzzer and the rule checker use each. They share one ABI for scalars.
    pub variants: &'static [&'static str],
    /// The integer type of addresses.
    pub pointer: Type,
    /// Adds the features that stand for a `-target-abi`, or refuses the combination.
    pub select_abi: fn(Features, Option<&str>) -> Result<Features, String>,
    /// Whether these legal results all come back in registers.
    pub returns_in_registers: fn(&[AbiParam], CallConv) -> bool,
    pub by_reference: ByReference,
    /// Whether a call traps unless it has its callee's very type, unused results included.
    pub checks_signatures: bool,
    /// Without calls, `fma` is done on integers, and whatever else needs a library is refused.
    pub has_calls: bool,
    pub vector_passing: fn(Type, Features) -> VectorPassing,
    pub c: crate::c::Convention,
    pub va_list_size: u32,
    /// Whether a misaligned access costs about as much as an aligned one.
    pub fast_unaligned: bool,
    /// Whether libgcc's routines for 128-bit integers can be called; if not, their work is inline.
    pub has_libgcc: bool,
    /// Without one, inline assembly must be empty, unless it is passed on.
    pub syntax: Option<&'static Syntax>,
    /// Whether inline assembly stays a call with its constraints, for a target that writes text.
    pub passes_assembly_on: bool,
}

/// Which arguments go as the address of a copy that the caller makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ByReference {
    Nothing,
    ByVal,
    /// Also those of over two words.
    ByValAndLarge,
}

/// A target with registers, whose code goes into ELF objects.
pub struct Backend {
    pub architecture: Architecture,
    pub platform: &'static Platform,
    /// What the `-O2` tier works with.
    pub isa: &'static Isa,
    /// The `-O0` tier, keeping a listing if asked to.
    pub fast_tier: fn(bool) -> Box<dyn Tier>,
}
