//! Bisel's generic SSA form: what every reader produces and both tiers consume.
//!
//! A [`Module`] holds symbols and data, and is frozen before any code is compiled. Bodies are not
//! part of it: each is built into a reusable [`Function`] by a [`Builder`], compiled and dropped.
//!
//! There are no pointer or aggregate types. An address is an integer of the module's pointer width,
//! and an aggregate is one value per leaf. Blocks take parameters in place of phis.

mod asm;
mod builder;
pub mod debug;
mod dominators;
mod entity;
mod finish;
mod function;
pub mod gpu;
mod inst;
mod module;
mod op;
mod print;
mod program;
mod refill;
mod signature;
mod types;
mod variables;
pub mod verify;

pub use asm::{AsmArgument, AsmInput, AsmOperand, AsmOutput, AsmPlan, InlineAsm};
pub use builder::Builder;
pub use dominators::Dominators;
pub use entity::{Block, Slot, Symbol, Value};
pub use finish::BuildError;
pub use function::{BlockData, Clause, Edge, Function, Landing, SlotData};
pub use inst::{FloatPredicate, Inst, IntPredicate, MemFlags, Ordering};
pub use module::{
    Comdat, Constructor, Cpu, Data, DataReloc, FramePointer, FunctionInfo, Interface, Linkage,
    Module, Name, Prototype, StackProtector, SymbolData, SymbolKind, TlsModel, Visibility,
};
pub use op::{Domain, Op, Shape};
pub use program::Program;
pub use refill::Refill;
pub use signature::{AbiParam, CallConv, CallInfo, Extension, Role, Signature, Tail};
pub use types::Type;
pub use variables::Variables;
