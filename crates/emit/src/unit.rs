//! What the assembler makes of one piece of assembly: a small object file of its own.
//!
//! In a unit from inline assembly, the first section is the function's code. Its bytes go into the
//! function's [`Code`](crate::Code), and the rest of the unit waits for [`link`](crate::link).

use bisel_ir::{Linkage, Symbol, Visibility};

use crate::{Label, Trace};

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub sections: Vec<UnitSection>,
    pub symbols: Vec<UnitSymbol>,
    /// Bytes for the enclosing function's call frame program, at offsets in the first section.
    pub cfi: Vec<(u64, u8)>,
    /// Empty unless the source asks for it.
    pub trace: Trace,
}

#[derive(Clone, Debug, Default)]
pub struct UnitSection {
    pub name: Vec<u8>,
    pub kind: u32,
    /// `None`: those of whichever section has this name.
    pub flags: Option<u32>,
    pub entry_size: u8,
    /// The group's name, and whether it is a comdat.
    pub group: Option<(Vec<u8>, bool)>,
    /// Whether it is in the group of the function around the assembly, if that has one.
    pub joins_function: bool,
    pub align_log2: u8,
    pub bytes: Vec<u8>,
    pub relocs: Vec<UnitReloc>,
}

#[derive(Clone, Copy, Debug)]
pub struct UnitReloc {
    pub offset: u64,
    pub elf: u32,
    /// An index into the unit's symbols.
    pub symbol: u32,
    pub addend: i64,
}

/// A symbol that the unit defines, describes or refers to. What is `None` goes unsaid.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnitSymbol {
    /// Empty for a place that has no name.
    pub name: Vec<u8>,
    pub definition: Option<Definition>,
    pub linkage: Option<Linkage>,
    pub visibility: Option<Visibility>,
    pub elf_type: Option<u8>,
    pub size: Option<u64>,
    /// Other units may define it too, and any of those definitions will do.
    pub is_repeatable: bool,
    /// From `.symver`: names such as `name@VERSION`.
    pub versions: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    At {
        section: u32,
        offset: u64,
    },
    Constant(i64),
    /// At a distance from another of the unit's symbols, which the unit does not place.
    Alias {
        symbol: u32,
        offset: i64,
    },
    Common {
        size: u64,
        align_log2: u8,
    },
    /// An operand of inline assembly: one of the module's symbols, or a label of the function.
    Symbol(Symbol),
    Label(Label),
}

impl Unit {
    pub fn names_needed(&self) -> impl Iterator<Item = &[u8]> {
        self.symbols.iter().filter(|it| it.definition.is_none()).map(|it| &it.name[..])
    }

    /// Counts the first section's offsets from the start of the function, not of the unit.
    pub(crate) fn place(&mut self, start: Label, offset_of: impl Fn(Label) -> u64) {
        let start = offset_of(start);
        self.sections[0].relocs.iter_mut().for_each(|reloc| reloc.offset += start);
        for definition in self.symbols.iter_mut().filter_map(|symbol| symbol.definition.as_mut()) {
            match definition {
                Definition::At { section: 0, offset } => *offset += start,
                Definition::Label(label) => {
                    *definition = Definition::At { section: 0, offset: offset_of(*label) }
                }
                _ => {}
            }
        }
    }
}
