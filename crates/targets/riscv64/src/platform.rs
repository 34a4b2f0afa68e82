//! The facts about RISC-V that object files and assembly need.
//!
//! Objects ask for no linker relaxation, so distances within a section are final.

use bisel_emit::{DataRelocs, Dialect, Features, Platform, RegSet};

use crate::description::reg::{FT11, GP, T5, T6, TP, ZERO};
use crate::description::{FORMS, feature, names};

const EF_RVC: u32 = 1;
const EF_DOUBLE_FLOAT_ABI: u32 = 4;

pub static PLATFORM: Platform = Platform {
    elf_machine: 243,
    elf_flags: |features| {
        let abi = if features.has(feature::SOFT_ABI) { 0 } else { EF_DOUBLE_FLOAT_ABI };
        abi | if features.has(feature::C) { EF_RVC } else { 0 }
    },
    // SHT_PROGBITS
    eh_frame_section_type: 1,
    data_relocs: DataRelocs {
        absolute: [None, None, Some(1), Some(2)],
        relative: [None, None, Some(57), None],
    },
    thread_offset: None,
    function_align_log2: 2,
    // Zeros are an illegal instruction.
    padding: 0,
    dwarf_number: |reg| reg.0,
    return_address_column: 1,
    // The CFA is sp.
    initial_cfi: &[0x0c, 2, 0],
    forms: FORMS,
    syntax: &crate::syntax::SYNTAX,
    dialect: Dialect {
        name: "riscv",
        classes: [("reg", names::GPR), ("freg", names::FPR)],
        has_plain_offsets: true,
        other_name: crate::syntax::register,
        wide: &[],
        narrowing: None,
        zero: Some(ZERO),
        steady: RegSet::of(&[ZERO, GP, TP]),
        temporaries: RegSet::of(&[T5, T6, FT11]),
    },
    print_mem: |out, mem| write!(out, "{}({})", mem.offset, names::GPR[mem.base_reg().index()]),
    feature_directives,
};

fn feature_directives(features: Features) -> String {
    use feature::*;
    let extensions = [
        (M, "m"),
        (A, "a"),
        (F, "f"),
        (D, "d"),
        (C, "c"),
        (V, "v"),
        (ZICOND, "_zicond"),
        (Features(0), "_zicsr_zifencei_zihintpause"),
        (ZBA, "_zba"),
        (ZBB, "_zbb"),
        (ZBS, "_zbs"),
    ];
    let names: String =
        extensions.iter().filter(|(bit, _)| features.has(*bit)).map(|&(_, name)| name).collect();
    format!("\t.option\tnorelax\n\t.option\tarch, rv64i{names}\n")
}
