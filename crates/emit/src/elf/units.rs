//! Gives the sections and symbols of assembled units their places, and lists their relocations.

use bisel_ir::Module;
use object::elf::SHT_NOBITS;

use super::layout::{Layout, Place};
use super::relocate::{Relocation, Subject};
use crate::section::SectionSpec;
use crate::{Definition, Error, LinkedUnit};

impl<'a> Layout<'a> {
    /// The functions have been placed.
    pub(super) fn add_unit(
        &mut self,
        module: &Module,
        linked: &LinkedUnit<'a>,
    ) -> Result<(), Error> {
        let mut starts = Vec::new();
        starts.extend(linked.function.map(|function| self.place(module, function)).transpose()?);
        for (own, &comdat) in linked.unit.sections.iter().zip(&linked.comdats).skip(starts.len()) {
            let namesake = || self.sections.iter().find(|other| *other.spec.name == *own.name);
            let (kind, flags, entry_size) = match own.flags {
                Some(flags) => (own.kind, flags, own.entry_size),
                None => namesake().map_or((own.kind, 0, 0), |other| {
                    (other.spec.kind, other.spec.flags, other.spec.entry_size)
                }),
            };
            let spec = SectionSpec { name: own.name[..].into(), kind, flags, entry_size, comdat };
            let is_zero = || own.relocs.is_empty() && own.bytes.iter().all(|&byte| byte == 0);
            if kind == SHT_NOBITS && !is_zero() {
                let name = own.name.escape_ascii();
                return Err(Error(format!("in assembly: section `{name}` can only hold zeros")));
            }
            let size = own.bytes.len() as u64;
            starts.push(self.append(spec, own.align_log2, own.bytes[..].into(), size));
        }
        for (own, symbol) in linked.unit.symbols.iter().zip(&linked.symbols) {
            if let (Some(Definition::At { section, offset }), Some(symbol)) =
                (own.definition, symbol)
            {
                let start = starts[section as usize];
                let (offset, size) = (start.offset + offset, own.size.unwrap_or(0));
                self.places[symbol.index()] = Some(Place { offset, size, ..start });
            }
        }
        for (own, start) in linked.unit.sections.iter().zip(starts) {
            let relocations = own.relocs.iter().map(|reloc| Relocation {
                offset: start.offset + reloc.offset,
                kind: reloc.elf,
                subject: Subject::Symbol(
                    linked.symbols[reloc.symbol as usize].expect("a constant needs no relocation"),
                ),
                addend: reloc.addend,
            });
            self.sections[start.section as usize].relocations.extend(relocations);
        }
        Ok(())
    }
}
