//! Machine SSA: a target's instructions on values that may or may not have registers yet.
//!
//! Before allocation an operand names a value and says what it asks of its place. Afterwards it
//! also has that place, and still names the value: a `copy` then moves one value from one place to
//! another. So it can always be checked that each instruction reads the value that it is meant to.

pub mod authored;
mod effects;
mod flow;
mod frequency;
mod function;
mod inst;
mod naming;
mod operand;
mod verify;

pub use flow::{Flow, Loop};
pub use frequency::estimate_frequencies;
pub use function::{
    BlockData, Bound, Call, Edge, Frame, FrameKind, Function, SlotData, SlotKind, Stage, ValueData,
};
pub use inst::{Base, Immediate, Inst, Label, Memory, Op};
pub use naming::{Naming, Version};
pub use operand::{Block, Constraint, Operand, Place, Role, Slot, Value};
pub use verify::{Flaw, Site, check_structure, flag_setters, verify};
