//! What the writers need to know about a target.

use crate::asm::Printer;
use crate::{Features, Form, Mem, Reg, Syntax};

/// ELF relocation types for data, by the size of the field: 1, 2, 4 and 8 bytes.
#[derive(Debug)]
pub struct DataRelocs {
    pub absolute: [Option<u32>; 4],
    pub relative: [Option<u32>; 4],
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
    pub print_mem: fn(&mut Printer, Mem),
    /// Directives that let an assembler accept, and keep, code with these features.
    pub feature_directives: fn(Features) -> String,
}
