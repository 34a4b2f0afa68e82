//! Builds the symbol table and its strings. Local symbols come first, as ELF requires.

use bisel_ir::{Linkage, Module, SymbolData, SymbolKind, Visibility};
use object::elf::{
    SHN_ABS, SHN_COMMON, SHN_UNDEF, STB_GLOBAL, STB_LOCAL, STB_WEAK, STT_FILE, STT_FUNC,
    STT_GNU_IFUNC, STT_NOTYPE, STT_OBJECT, STT_SECTION, STT_TLS, STV_DEFAULT, STV_HIDDEN,
    STV_PROTECTED,
};
use rustc_hash::FxHashMap;

use super::layout::{Layout, Place};
use super::relocate::{References, Subject};
use crate::section;

#[derive(Clone, Copy)]
pub enum Home {
    /// An index into the layout's sections.
    Section(u32),
    /// One of ELF's reserved section numbers.
    Special(u16),
}

pub struct Entry {
    pub name: u32,
    pub info: u8,
    pub other: u8,
    pub home: Home,
    pub value: u64,
    pub size: u64,
}

#[derive(Default)]
pub struct SymbolTable {
    pub entries: Vec<Entry>,
    pub strings: Vec<u8>,
    pub local_count: u32,
    /// By comdat: the entry that names its group, or 0 if no section is in it.
    pub signatures: Vec<u32>,
    by_symbol: Vec<u32>,
    first_section: u32,
    first_anchor: u32,
    first_import: u32,
}

impl SymbolTable {
    pub fn new(module: &Module, layout: &Layout, references: &References) -> SymbolTable {
        let by_symbol = vec![0; module.symbols.len()];
        let mut table = SymbolTable { strings: vec![0], by_symbol, ..SymbolTable::default() };
        table.push(&[], STB_LOCAL, STT_NOTYPE, Home::Special(SHN_UNDEF));
        if let Some(name) = module.source_name.map(|name| module.name(name)) {
            let file = name.rsplit(|&byte| byte == b'/' || byte == 0).next().unwrap_or(name);
            table.push(&[file], STB_LOCAL, STT_FILE, Home::Special(SHN_ABS));
        }
        table.first_section = table.len();
        for index in 0..layout.sections.len() {
            table.push(&[], STB_LOCAL, STT_SECTION, Home::Section(index as u32));
        }
        table.first_anchor = table.len();
        for anchor in &references.anchors {
            table.push(&[b".L0"], STB_LOCAL, STT_NOTYPE, Home::Section(anchor.section)).value =
                anchor.offset;
        }
        let is_listed = |index: usize, data: &SymbolData| {
            references.used[index] || (data.is_defined() && data.linkage != Linkage::Private)
        };
        let named_by = comdat_owners(module, &is_listed);
        table.signatures = vec![0; module.comdats.len()];
        for (index, section) in layout.sections.iter().enumerate() {
            let Some(comdat) = section.spec.comdat.map(|comdat| comdat as usize) else { continue };
            if named_by[comdat].is_none() && table.signatures[comdat] == 0 {
                table.signatures[comdat] = table.len();
                let name = module.name(module.comdats[comdat].name);
                table.push(&[name], STB_LOCAL, STT_NOTYPE, Home::Section(index as u32));
            }
        }
        for local in [true, false] {
            table.local_count = table.len();
            for (index, data) in module.symbols.iter().enumerate() {
                if data.is_local() == local && is_listed(index, data) {
                    table.by_symbol[index] = table.len();
                    table.add_symbol(module, data, layout.places[index]);
                }
            }
        }
        table.first_import = table.len();
        for name in &references.imports {
            table.push(&[name.as_bytes()], STB_GLOBAL, STT_NOTYPE, Home::Special(SHN_UNDEF));
        }
        for (signature, owner) in table.signatures.iter_mut().zip(named_by) {
            *signature = owner.map_or(*signature, |owner| table.by_symbol[owner]);
        }
        table
    }

    #[inline]
    pub fn index_of(&self, subject: Subject) -> u32 {
        match subject {
            Subject::Symbol(symbol) => self.by_symbol[symbol.index()],
            Subject::Section(index) => self.first_section + index,
            Subject::Import(index) => self.first_import + index,
            Subject::Anchor(index) => self.first_anchor + index,
        }
    }

    fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    fn push(&mut self, name_parts: &[&[u8]], binding: u8, kind: u8, home: Home) -> &mut Entry {
        let name = if name_parts.is_empty() { 0 } else { self.strings.len() as u32 };
        name_parts.iter().for_each(|part| self.strings.extend_from_slice(part));
        self.strings.extend((name != 0).then_some(0));
        self.entries.push(Entry {
            name,
            info: binding << 4 | kind,
            other: STV_DEFAULT,
            home,
            value: 0,
            size: 0,
        });
        self.entries.last_mut().expect("one was just pushed")
    }

    fn add_symbol(&mut self, module: &Module, data: &SymbolData, place: Option<Place>) {
        let (home, value, size) = match (place, &data.kind) {
            (Some(place), _) => (Home::Section(place.section), place.offset, place.size),
            (None, SymbolKind::Data(common)) => {
                (Home::Special(SHN_COMMON), 1 << data.align_log2, common.size.max(1))
            }
            (None, SymbolKind::Assembled { constant: Some(value), .. }) => {
                (Home::Special(SHN_ABS), *value as u64, 0)
            }
            (None, _) => (Home::Special(SHN_UNDEF), 0, 0),
        };
        let binding = match data.linkage {
            Linkage::Internal | Linkage::Private => STB_LOCAL,
            Linkage::External => STB_GLOBAL,
            Linkage::Common if section::is_common(data) => STB_GLOBAL,
            Linkage::Weak | Linkage::Common => STB_WEAK,
        };
        // Linkers drop the local symbols whose names start with `.L`.
        let prefix: &[u8] = if data.linkage == Linkage::Private { b".L" } else { b"" };
        let entry =
            self.push(&[prefix, module.name(data.name)], binding, symbol_type(module, data), home);
        (entry.value, entry.size) = (value, size);
        entry.other = match data.visibility {
            Visibility::Default => STV_DEFAULT,
            Visibility::Hidden => STV_HIDDEN,
            Visibility::Protected => STV_PROTECTED,
        };
    }
}

/// By comdat: the index of the listed symbol that has its name, if there is one.
fn comdat_owners(
    module: &Module,
    is_listed: &dyn Fn(usize, &SymbolData) -> bool,
) -> Vec<Option<usize>> {
    if module.comdats.is_empty() {
        return Vec::new();
    }
    let listed = module.symbols.iter().enumerate();
    let listed =
        listed.filter(|&(index, data)| is_listed(index, data) && data.linkage != Linkage::Private);
    let by_name: FxHashMap<_, _> =
        listed.map(|(index, data)| (module.name(data.name), index)).collect();
    module.comdats.iter().map(|comdat| by_name.get(module.name(comdat.name)).copied()).collect()
}

pub(crate) fn symbol_type(module: &Module, data: &SymbolData) -> u8 {
    match &data.kind {
        _ if data.tls.is_some() => STT_TLS,
        SymbolKind::Declared { .. } | SymbolKind::Label { .. } => STT_NOTYPE,
        SymbolKind::Assembled { elf_type, .. } => *elf_type,
        SymbolKind::Function(_) => STT_FUNC,
        SymbolKind::Data(_) => STT_OBJECT,
        SymbolKind::Ifunc { .. } => STT_GNU_IFUNC,
        SymbolKind::Alias { target, .. } => match module.symbol(*target).kind {
            SymbolKind::Data(_) => STT_OBJECT,
            SymbolKind::Assembled { elf_type, .. } => elf_type,
            _ => STT_FUNC,
        },
    }
}
