//! Writes DWARF 4 or 5 from the IR's debug nodes and from what a tier recorded.
//!
//! Workers keep a [`Function`] for each body. [`write()`] then makes one compile unit of them all, with
//! whatever they refer to. Entries are made in the order in which they are first needed, never in that
//! of their ids, so the bytes depend neither on the input's format nor on the number of threads.

mod describe;
mod expression;
mod function;
mod lines;
mod lists;
mod tree;
mod writer;

use bisel_emit::Platform;
use bisel_emit::debug::Section;
use bisel_ir::Module;

pub use function::Function;

/// With `is_listing`, distances within code are left to the assembler. Without a platform, no value
/// is in a register.
pub fn write(
    module: &Module,
    mut functions: Vec<Function>,
    platform: Option<&Platform>,
    is_listing: bool,
) -> Vec<Section> {
    let Some(unit) = &module.unit else { return Vec::new() };
    let mut nodes = module.nodes.clone();
    functions.sort_by_key(|function| function.order);
    functions.iter_mut().for_each(|function| function.move_nodes_to(&mut nodes));
    let address_size = module.pointer.bytes() as u8;
    let format = writer::Format { version: unit.dwarf_version, address_size, is_listing };
    describe::Describer::new(module, unit, &nodes, platform, format).run(&functions)
}
