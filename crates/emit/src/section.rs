//! Chooses the section of each definition, as LLVM does, for both writers.

use std::borrow::Cow;

use bisel_ir::{Constructor, Data, Linkage, Module, Symbol, SymbolData, SymbolKind};
use object::elf::{
    SHF_ALLOC, SHF_EXECINSTR, SHF_GNU_RETAIN, SHF_MERGE, SHF_STRINGS, SHF_TLS, SHF_WRITE,
    SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, SHT_NOTE, SHT_PREINIT_ARRAY, SHT_PROGBITS,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct SectionOptions {
    /// Give each function a section of its own.
    pub function_sections: bool,
    /// Give each variable a section of its own.
    pub data_sections: bool,
}

/// Definitions with equal specs share a section.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SectionSpec<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: u32,
    pub flags: u32,
    pub entry_size: u8,
    pub comdat: Option<u32>,
}

const DATA: u32 = SHF_ALLOC | SHF_WRITE;

/// Names that decide a section's type and flags, whatever is put in it.
const KNOWN: [(&str, u32, u32); 7] = [
    (".bss", SHT_NOBITS, DATA),
    (".tbss", SHT_NOBITS, DATA | SHF_TLS),
    (".tdata", SHT_PROGBITS, DATA | SHF_TLS),
    (".init_array", SHT_INIT_ARRAY, DATA),
    (".fini_array", SHT_FINI_ARRAY, DATA),
    (".preinit_array", SHT_PREINIT_ARRAY, DATA),
    (".note", SHT_NOTE, SHF_ALLOC),
];

impl<'a> SectionSpec<'a> {
    pub fn new(name: &'a str, kind: u32, flags: u32) -> SectionSpec<'a> {
        SectionSpec { name: name.as_bytes().into(), kind, flags, entry_size: 0, comdat: None }
    }

    pub fn debug(section: &crate::debug::Section) -> SectionSpec<'a> {
        let flags = if section.is_strings { SHF_MERGE | SHF_STRINGS } else { 0 };
        SectionSpec {
            entry_size: section.is_strings.into(),
            ..SectionSpec::new(section.name, SHT_PROGBITS, flags)
        }
    }

    /// For the addresses of personalities and of exceptions' types.
    pub fn pointers() -> SectionSpec<'a> {
        SectionSpec::new(".data.rel.ro.exceptions", SHT_PROGBITS, DATA)
    }

    /// The section of a function or variable.
    pub fn of(module: &'a Module, symbol: Symbol, options: SectionOptions) -> SectionSpec<'a> {
        let symbol = module.symbol(symbol);
        let (mut spec, separate) = match &symbol.kind {
            SymbolKind::Data(data) => (SectionSpec::for_data(symbol, data), options.data_sections),
            _ => {
                let text = SectionSpec::new(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR);
                (text, options.function_sections)
            }
        };
        if let Some(name) = symbol.section.map(|name| module.name(name)) {
            let known = KNOWN.iter().find(|(prefix, ..)| {
                matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]))
            });
            (spec.kind, spec.flags) =
                known.map_or((SHT_PROGBITS, spec.flags), |known| (known.1, known.2));
            spec.name = name.into();
        } else if (separate && spec.entry_size == 0) || symbol.comdat.is_some() || symbol.retain {
            spec.name = [&spec.name, &b"."[..], module.name(symbol.name)].concat().into();
        }
        spec.flags |= if symbol.retain { SHF_GNU_RETAIN } else { 0 };
        spec.comdat = symbol.comdat;
        spec
    }

    fn for_data(symbol: &SymbolData, data: &Data) -> SectionSpec<'a> {
        let is_zero = data.bytes.is_empty();
        let mergeable = symbol.unnamed_addr
            && symbol.linkage == Linkage::Private
            && symbol.section.is_none()
            && symbol.comdat.is_none()
            && !symbol.retain;
        let (name, kind, flags) = match () {
            _ if symbol.tls.is_some() && is_zero => KNOWN[1],
            _ if symbol.tls.is_some() => KNOWN[2],
            _ if !data.read_only && is_zero => KNOWN[0],
            _ if !data.read_only => (".data", SHT_PROGBITS, DATA),
            _ if !data.relocs.is_empty() => (".data.rel.ro", SHT_PROGBITS, DATA),
            _ if mergeable && data.string_unit == Some(1) && symbol.align_log2 == 0 => {
                let flags = SHF_ALLOC | SHF_MERGE | SHF_STRINGS;
                return SectionSpec {
                    entry_size: 1,
                    ..SectionSpec::new(".rodata.str1.1", SHT_PROGBITS, flags)
                };
            }
            _ => (".rodata", SHT_PROGBITS, SHF_ALLOC),
        };
        SectionSpec::new(name, kind, flags)
    }

    /// Each constructor and destructor, with the section that its address goes in.
    pub fn constructors(module: &'a Module) -> impl Iterator<Item = (SectionSpec<'a>, Symbol)> {
        let entries = move |list: &'a [Constructor],
                            (name, kind, flags): (&'static str, u32, u32)| {
            list.iter().filter_map(move |entry| {
                let mut spec = SectionSpec::new(name, kind, flags);
                if entry.priority != 65535 {
                    spec.name = format!("{name}.{}", entry.priority).into_bytes().into();
                }
                if let Some(associated) = entry.associated.map(|symbol| module.symbol(symbol)) {
                    // Whoever defines the symbol runs its constructor.
                    spec.comdat = associated.is_defined().then_some(associated.comdat)?;
                }
                Some((spec, entry.function))
            })
        };
        entries(&module.constructors, KNOWN[3]).chain(entries(&module.destructors, KNOWN[4]))
    }

    /// Refuses contents for a section that stores none.
    pub fn check_fits(
        &self,
        module: &Module,
        symbol: Symbol,
        has_bytes: bool,
    ) -> Result<(), crate::Error> {
        if self.kind == SHT_NOBITS && has_bytes {
            let (name, section) = (module.display_name(symbol), self.name.escape_ascii());
            return Err(crate::Error(format!(
                "`{name}` is not zero, so it cannot be in section `{section}`"
            )));
        }
        Ok(())
    }
}

/// The variables that are given a place in a section; the linker places the common ones.
pub(crate) fn variables(module: &Module) -> impl Iterator<Item = (Symbol, &SymbolData, &Data)> {
    module.symbols().filter_map(|(symbol, info)| match &info.kind {
        SymbolKind::Data(data) if !is_common(info) => Some((symbol, info, data)),
        _ => None,
    })
}

pub(crate) fn is_common(symbol: &SymbolData) -> bool {
    symbol.linkage == Linkage::Common && symbol.tls.is_none() && symbol.section.is_none()
}
