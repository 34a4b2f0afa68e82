//! How C's types become parameters: the step that a front end such as clang takes before LLVM.
//!
//! A target classifies whole signatures, since an aggregate's fate depends on the registers that are
//! left. What it gives goes through its calling convention like any other parameter.

use bisel_emit::Features;
use bisel_ir::{AbiParam, Extension, Role, Type};

/// No convention looks inside anything larger.
pub const MAX_CLASSIFIED_SIZE: u64 = 64;

pub struct Convention {
    pub long_double: Type,
    /// What a 32-bit integer needs, whether it is signed or not.
    pub word_extension: Extension,
    /// Gives the passing of the result, if there is one, and then of each parameter.
    pub classify: fn(Option<&Layout>, &[&Layout], Features) -> Vec<Passing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: u32,
    pub ty: Type,
    pub is_pointer: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub size: u64,
    pub align_log2: u8,
    /// `None` for an aggregate.
    pub scalar: Option<AbiParam>,
    /// The scalars within, unless it is larger than [`MAX_CLASSIFIED_SIZE`].
    pub fields: Vec<Field>,
    /// Whether some of those are in a union. No `long double` is.
    pub has_union: bool,
    /// Whether a union within has several members that are not empty.
    pub has_alternatives: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passing {
    Scalar(AbiParam),
    /// As the values at these offsets. Only an integer may reach past the end.
    Pieces(Vec<(u32, AbiParam)>),
    /// As its address, for which the parameter's role says what happens.
    Memory(AbiParam),
    /// As the address of a copy that the caller makes.
    Reference,
}

impl Layout {
    pub fn in_words(&self) -> Passing {
        Passing::Pieces(match self.align_log2 {
            4 => vec![(0, AbiParam::new(Type::I128))],
            _ => {
                (0..self.size as u32).step_by(8).map(|at| (at, AbiParam::new(Type::I64))).collect()
            }
        })
    }

    pub fn returned_in_memory() -> Passing {
        Passing::Memory(AbiParam { role: Role::StructReturn, ..AbiParam::new(Type::I64) })
    }
}
