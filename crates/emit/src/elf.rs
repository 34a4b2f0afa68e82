//! Writes a relocatable 64-bit ELF object.
//!
//! `layout` and `units` give every definition its place, `relocate` lists what the linker must fill in,
//! `symbols` numbers the symbols, and `write` streams the file. Section contents are borrowed from
//! the module and the batches until then, so code is copied once, into the output.

mod debug;
mod layout;
mod relocate;
mod symbols;
mod units;
mod write;

pub(crate) use symbols::symbol_type;

use std::io;

use bisel_ir::Module;

use crate::{Error, Features, Output, Platform, SectionOptions};

/// An object that is complete but for being written, which can only fail for reasons of I/O.
pub struct Object<'a> {
    module: &'a Module,
    platform: &'a Platform,
    flags: u32,
    layout: layout::Layout<'a>,
    symbols: symbols::SymbolTable,
}

impl<'a> Object<'a> {
    pub fn new(
        module: &'a Module,
        output: &'a Output<'a>,
        platform: &'a Platform,
        options: SectionOptions,
    ) -> Result<Object<'a>, Error> {
        crate::check_module(module)?;
        let mut layout = layout::Layout::new(module, output, platform, options)?;
        let mut references = relocate::relocate(&mut layout, module, output, platform)?;
        debug::add(&mut layout, &mut references, &output.debug, module, platform)?;
        let symbols = symbols::SymbolTable::new(module, &layout, &references);
        let features = output
            .functions
            .iter()
            .map(|function| function.features)
            .reduce(Features::with)
            .unwrap_or(output.features);
        Ok(Object { module, platform, flags: (platform.elf_flags)(features), layout, symbols })
    }

    pub fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()> {
        write::write(self, out)
    }
}
