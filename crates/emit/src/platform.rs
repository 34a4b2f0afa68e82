//! What the writers need to know about a target.

use bisel_ir::Type;

use crate::asm::Printer;
use crate::{Class, Features, Form, Mem, Reg, RegSet, Syntax};

/// ELF relocation types for data, by the size of the field: 1, 2, 4 and 8 bytes.
#[derive(Debug)]
pub struct DataRelocs {
    pub absolute: [Option<u32>; 4],
    pub relative: [Option<u32>; 4],
}

/// The registers of the last class, at a width beyond their usual one.
#[derive(Debug)]
pub struct Wide {
    /// That of their type in the text.
    pub name: &'static str,
    pub registers: &'static [&'static str],
    pub holds: Type,
    /// What a function needs in order to have such values, and the part that only says that it has.
    pub features: Features,
    pub marker: Features,
}

/// How the text of machine SSA spells a target, and what its authors may do with the registers.
#[derive(Debug)]
pub struct Dialect {
    pub name: &'static str,
    /// By class: the name of its type, and those of its registers.
    pub classes: [(&'static str, &'static [&'static str]); Class::MAX_COUNT],
    /// Whether an address's base is the first operand, and its offset a plain number.
    pub has_plain_offsets: bool,
    /// The register that has this other name, or of which it names the lowest part.
    pub other_name: fn(&str) -> Option<Reg>,
    /// The narrowest first.
    pub wide: &'static [Wide],
    /// The instruction that clears every register beyond its usual width.
    pub narrowing: Option<&'static str>,
    /// The register that reads as zero, whatever is written to it.
    pub zero: Option<Reg>,
    /// That one, and those that the program sets up once.
    pub steady: RegSet,
    /// They are never allocated, since moves, far addresses and some forms go through them.
    pub temporaries: RegSet,
}

impl Dialect {
    pub fn register_name(&self, reg: Reg) -> Option<&'static str> {
        self.classes.get(reg.class().index())?.1.get(usize::from(reg.number())).copied()
    }

    pub fn register_named(&self, name: &str) -> Option<Reg> {
        let mut all = (0..Reg::COUNT as u8).map(Reg);
        all.find(|&reg| self.register_name(reg) == Some(name)).or_else(|| (self.other_name)(name))
    }

    /// The width that a form's names for an operand give it, if that is not the usual one.
    pub fn wide_named(&self, names: &[&str]) -> Option<&'static Wide> {
        self.wide.iter().find(|wide| wide.registers.first() == names.first())
    }
}

#[derive(Debug)]
pub struct Platform {
    pub elf_machine: u16,
    /// `e_flags`, given the features of all the code.
    pub elf_flags: fn(Features) -> u32,
    pub eh_frame_section_type: u32,
    pub data_relocs: DataRelocs,
    /// For a thread-local's offset in debug information: the relocation, and its suffix in assembly.
    pub thread_offset: Option<(u32, &'static str)>,
    pub function_align_log2: u8,
    /// Fills the gaps between functions; best an instruction that traps.
    pub padding: u8,

    pub dwarf_number: fn(Reg) -> u8,
    /// The DWARF register of the return address.
    pub return_address_column: u8,
    /// The call frame instructions that hold at a function's entry. Data is aligned to -8.
    pub initial_cfi: &'static [u8],

    pub forms: &'static [Form],
    pub syntax: &'static Syntax,
    pub dialect: Dialect,
    pub print_mem: fn(&mut Printer, Mem),
    /// Directives that let an assembler accept, and keep, code with these features.
    pub feature_directives: fn(Features) -> String,
}
