//! Checks what [`Module`] promises about its tables, and the limits that LLVM input has too.

use bisel_ir::{Data, Linkage, Module, Symbol, SymbolData, SymbolKind};
use rustc_hash::FxHashSet;

use crate::field::{Read, require};

/// One variable of zeros.
const MAX_OBJECT_BYTES: u64 = 1 << 40;
/// All data and padding that takes room in the file.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub struct Checker<'m> {
    module: &'m Module,
    global_names: FxHashSet<&'m [u8]>,
    file_bytes: u64,
}

impl<'m> Checker<'m> {
    pub fn new(module: &'m Module) -> Checker<'m> {
        Checker { module, global_names: FxHashSet::default(), file_bytes: 0 }
    }

    pub fn symbol(&mut self, data: &SymbolData) -> Read<()> {
        let (module, name) = (self.module, self.module.name(data.name));
        let is_named = || !name.is_empty() && self.global_names.insert(name);
        require!(data.is_local() || { is_named }(), "a global symbol needs a name of its own");
        require!(data.is_defined() || !data.is_local(), "a declaration cannot be local");
        let has_comdat = data.comdat.is_none_or(|it| (it as usize) < module.comdats.len());
        require!(has_comdat, "there is no such comdat");
        let is_zeros = matches!(&data.kind, SymbolKind::Data(it) if it.bytes.is_empty());
        require!(data.linkage != Linkage::Common || is_zeros, "only zeros can be common");
        let kind_of = |symbol: Symbol| &module.symbol(symbol).kind;
        match data.kind {
            SymbolKind::Function(ref info) => {
                require!((info.cpu as usize) < module.cpus.len(), "there is no such processor");
                require!(data.tls.is_none(), "a function cannot be thread-local");
                self.file_bytes += 1 << data.align_log2;
            }
            SymbolKind::Data(ref contents) => {
                self.data(contents)?;
                if !is_zeros || contents.read_only || data.section.is_some() {
                    self.file_bytes += contents.size + (1 << data.align_log2);
                }
            }
            SymbolKind::Alias { target, .. } => require!(
                matches!(kind_of(target), SymbolKind::Function(_) | SymbolKind::Data(_)),
                "the target must be a function or data of this module"
            ),
            SymbolKind::Ifunc { resolver: function } | SymbolKind::Label { function } => require!(
                matches!(kind_of(function), SymbolKind::Function(_)),
                "this needs a function of this module"
            ),
            SymbolKind::Declared { .. } | SymbolKind::Assembled { .. } => {}
        }
        require!(self.file_bytes <= MAX_FILE_BYTES, "the data exceeds {MAX_FILE_BYTES} bytes");
        Ok(())
    }

    fn data(&self, data: &Data) -> Read<()> {
        require!(data.size <= MAX_OBJECT_BYTES, "the size exceeds {MAX_OBJECT_BYTES} bytes");
        let is_unit =
            |unit: u8| unit.is_power_of_two() && data.size.is_multiple_of(u64::from(unit));
        require!(data.string_unit.is_none_or(is_unit), "the size is no multiple of the unit");
        let mut end = 0;
        for reloc in &self.module.data_relocs[data.relocs.clone()] {
            require!([1, 2, 4, 8].contains(&reloc.size), "a relocation has 1, 2, 4 or 8 bytes");
            require!(reloc.offset >= end, "the relocations overlap, or are out of order");
            end = reloc.offset.saturating_add(reloc.size.into());
            require!(end <= data.bytes.len() as u64, "the bytes do not cover a relocation");
        }
        Ok(())
    }

    pub fn tables(&self) -> Read<()> {
        let version = self.module.unit.as_ref().map_or(5, |unit| unit.dwarf_version);
        require!((2..=5).contains(&version), "there is no version {version} of DWARF");
        Ok(())
    }
}
