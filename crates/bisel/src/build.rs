//! The public builder: checked calls in, the generic IR out.
//!
//! Each function is compiled as soon as it is finished: in buffers that its [`Compiler`] lends to one
//! module after another, or in a large module by its `crew`. Every handle names its owner, and nothing
//! reaches the IR unchecked, so no sequence of calls gives a panic or invalid IR.

/// Returns an error with this message.
macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::Error::new(format_args!($($message)*))) };
}

mod c_types;
mod compiler;
mod crew;
mod data;
mod function;
mod handles;
mod merge;
mod module;
mod operations;
mod signatures;
mod source;
mod types;

pub use c_types::CScalar;
pub use compiler::Compiler;
pub use data::{Contents, DataKind};
pub use function::{FunctionBuilder, Results};
pub use handles::{Block, CType, Data, Function, Signature, SourceFile, Symbol, Value, Variable};
pub use module::{Linkage, Module};
pub use operations::{AtomicOp, BinaryOp, Condition, Conversion, UnaryOp};
pub use types::Type;

/// The largest variable, stack slot or C type.
const MAX_SIZE: u64 = 1 << 40;

fn align_log2(align: u32) -> Result<u8, crate::Error> {
    if !align.is_power_of_two() {
        fail!("the alignment {align} is not a power of two");
    }
    Ok(align.ilog2() as u8)
}
