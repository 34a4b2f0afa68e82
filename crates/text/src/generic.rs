//! Generic SSA as text: `bisel.add` and so on, under the names of [`Op`].
//!
//! Every block is written, in the order of the instructions, so that reading gives each its number
//! again. Parameters and `result`s are no operations, but arguments and further results.

mod check;
mod read;
mod write;

use bisel_ir::{Op, Shape, Type};

pub use check::is_closed;
pub use read::read;
pub use write::write;

const FUNCTION: &str = "bisel.func";
const BIND: &str = "bisel.bind";

/// The controlling type that an operation has unless its `type` says otherwise.
fn usual_type(op: Op, operands: &[Type], results: &[Type]) -> Type {
    use Shape::*;
    match (op.shape(), operands, results) {
        (Call | Return, ..) => Type::VOID,
        (Bulk, ..) => Type::I8,
        (Overflow | Compare | Classify | ExtractLane | Reduce, &[first, ..], _)
        | (Store | Effect | Choose, &[first, ..], _) => first,
        (_, _, &[only]) => only,
        _ => Type::VOID,
    }
}
