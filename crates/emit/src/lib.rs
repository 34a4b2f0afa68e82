//! Machine code on its way out: the buffer that instructions are encoded into, and the writers that
//! turn a module and its compiled functions into an ELF object or into assembly.
//!
//! Nothing here knows a particular processor. A target supplies a [`Platform`], and its generated
//! [`FixupKind`]s and [`Form`]s.

pub mod asm;
mod code;
pub mod debug;
pub mod elf;
mod exceptions;
mod form;
mod link;
mod operand;
mod output;
mod platform;
mod section;
mod syntax;
mod trace;
mod unit;
mod unwind;

pub use code::{Code, FixupKind, Hole, Line, Mark, OutOfRange, Reloc, or_into};
pub use exceptions::Handler;
pub use form::{Effects, Features, Form, OperandKind, OperandRole, OperandSpec, Piece};
pub use link::{LinkedUnit, link};
pub use operand::{Base, Class, Label, Mem, Operand, Reg, RegSet, SymbolRef};
pub use output::{Batch, CompiledFunction, Output};
pub use platform::{DataRelocs, Dialect, Platform, Wide};
pub use section::SectionOptions;
pub use syntax::{Constraint, Mention, Shown, Source, Syntax, to_bytes, to_text};
pub use trace::{Emitted, Instruction, Trace};
pub use unit::{Definition, Unit, UnitReloc, UnitSection, UnitSymbol};
pub use unwind::Cfi;

/// Something in the module that the output format cannot express.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Refuses what neither writer handles.
fn check_module(module: &bisel_ir::Module) -> Result<(), Error> {
    for (_, data) in module.symbols() {
        let comdat = data.comdat.map(|index| module.comdats[index as usize].name);
        for name in [Some(data.name), data.section, comdat].into_iter().flatten() {
            if module.name(name).contains(&0) {
                let name = module.name(name).escape_ascii();
                return Err(Error(format!(
                    "the name `{name}` holds a NUL byte, which ELF cannot store"
                )));
            }
        }
    }
    Ok(())
}
