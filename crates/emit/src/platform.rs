//! What the writers need to know about a target.

use crate::asm::Printer;
use crate::{Class, Features, Form, Mem, Reg, Syntax};

/// ELF relocation types for data, by the size of the field: 1, 2, 4 and 8 bytes.
#[derive(Debug)]
pub struct DataRelocs {
    pub absolute: [Option<u32>; 4],
    pub relative: [Option<u32>; 4],
}

/// How the text of machine SSA spells a target.
#[derive(Debug)]
pub struct Dialect {
    pub name: &'static str,
    /// By class: the name of its type, and those of its registers.
    pub classes: [(&'static str, &'static [&'static str]); Class::MAX_COUNT],
    /// Whether an address's base is the first operand, and its offset a plain number.
    pub has_plain_offsets: bool,
}

impl Dialect {
    pub fn register_name(&self, reg: Reg) -> Option<&'static str> {
        self.classes.get(reg.class().index())?.1.get(usize::from(reg.number())).copied()
    }

    pub fn register_named(&self, name: &str) -> Option<Reg> {
        (0..Reg::COUNT as u8).map(Reg).find(|&reg| self.register_name(reg) == Some(name))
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
