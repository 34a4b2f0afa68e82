//! Functions that mix generic operations with machine ones.
//!
//! `outline` makes a generic function of one, with a call in place of each machine operation. Such a
//! *marker* keeps its place and its operands through legalization and selection. `splice` then puts the
//! author's operations back into the text of what was selected, which gives a hand-written function.

mod outline;
mod splice;

use bisel_mlir::{self as mlir, Operation, Span, Text};

use crate::constants::generic_op;
use crate::syntax::GENERIC;
pub use outline::outline;

/// The callees are imports, named by this and the number of their marker.
const PREFIX: &str = "machine operation ";

/// The attributes of a function that only mean something once it is selected.
const LATER: [&str; 2] = ["reserved", "features"];

#[derive(Default)]
struct Marker<'a> {
    /// The author's values that the call takes, and the one that it gives.
    operands: Vec<mlir::Value<'a>>,
    result: Option<mlir::Value<'a>>,
    /// What takes the call's place. Its further results have markers of their own.
    operation: Option<Operation<'a>>,
    /// If it starts one of the author's blocks: that block's place among them.
    starts: Option<usize>,
    span: Span,
}

/// What a function needs in order to be put together again.
pub struct Mixed<'a> {
    original: &'a Operation<'a>,
    markers: Vec<Marker<'a>>,
}

fn is_machine(ty: &mlir::Type) -> bool {
    matches!(ty, mlir::Type::Dialect(_))
}

/// Whether a machine function has any generic operation or value, but for `machine.constant`s.
pub fn is_mixed(function: &Operation) -> bool {
    let is_generic = |it: &Operation| match generic_op(it) {
        Some(op) => op.shape() != bisel_ir::Shape::Constant,
        None if it.dialect_and_name().0 == GENERIC => false,
        None => {
            let passed = it.successors.iter().flat_map(|successor| &successor.arguments);
            let operands = it.operands.iter().filter(|_| it.name != "machine.constant");
            !operands.chain(passed).chain(&it.results).all(|value| is_machine(&value.ty))
        }
    };
    let mut arguments = function.blocks().flat_map(|block| &block.arguments);
    function.attributes.get("stage").is_none()
        && (function.body().any(is_generic) || arguments.any(|it| !is_machine(&it.ty)))
}

/// A name that no text has, and that errors show as `name`.
fn variant_of<'a>(name: &str, number: usize) -> Text<'a> {
    format!("{name}'{number}").into()
}
