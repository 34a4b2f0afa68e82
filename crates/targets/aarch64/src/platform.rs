//! The facts about AArch64 that object files and assembly need.

use bisel_emit::asm::Printer;
use bisel_emit::{DataRelocs, Dialect, Features, Mem, Platform, RegSet};

use crate::description::reg::{V31, X16, X17, XZR};
use crate::description::{FORMS, feature, names};

const EXTENSIONS: [(Features, &str); 7] = [
    (feature::LSE, "+lse"),
    (feature::CRC, "+crc"),
    (feature::RDM, "+rdma"),
    (feature::DOTPROD, "+dotprod"),
    (feature::AES, "+aes"),
    (feature::SHA2, "+sha2"),
    (feature::SHA3, "+sha3"),
];

pub static PLATFORM: Platform = Platform {
    elf_machine: 183,
    elf_flags: |_| 0,
    // SHT_PROGBITS
    eh_frame_section_type: 1,
    data_relocs: DataRelocs {
        absolute: [None, Some(259), Some(258), Some(257)],
        relative: [None, Some(262), Some(261), Some(260)],
    },
    thread_offset: None,
    function_align_log2: 2,
    // udf
    padding: 0,
    dwarf_number: |reg| reg.number() + 64 * reg.class().0,
    return_address_column: 30,
    // The CFA is sp.
    initial_cfi: &[0x0c, 31, 0],
    forms: FORMS,
    syntax: &crate::syntax::SYNTAX,
    dialect: Dialect {
        name: "aarch64",
        classes: [("reg", names::GPR), ("vreg", names::VEC)],
        has_plain_offsets: false,
        // The stack pointer has the number of the zero register.
        other_name: |name| crate::syntax::register(name).filter(|_| !name.ends_with("sp")),
        wide: &[],
        narrowing: None,
        zero: Some(XZR),
        steady: XZR.set(),
        temporaries: RegSet::of(&[X16, X17, V31]),
    },
    print_mem,
    feature_directives: |features| {
        let present = EXTENSIONS.iter().filter(|extension| features.has(extension.0));
        format!("\t.arch\tarmv8-a{}\n", present.map(|extension| extension.1).collect::<String>())
    },
};

/// `reach` has left a register and either an index or an offset.
fn print_mem(out: &mut Printer, mem: Mem) {
    write!(out, "[{}", names::GPR_SP[mem.base_reg().index()]);
    match (mem.is_indexed().then(|| names::GPR[mem.index.index()]), mem.shift, mem.offset) {
        (Some(index), 0, _) => write!(out, ", {index}]"),
        (Some(index), shift, _) => write!(out, ", {index}, lsl #{shift}]"),
        (None, _, 0) => out.raw("]"),
        (None, _, offset) => write!(out, ", #{offset}]"),
    }
}
