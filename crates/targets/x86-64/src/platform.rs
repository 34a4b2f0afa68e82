//! The facts about x86-64 that object files and assembly need.

use bisel_emit::asm::Printer;
use bisel_emit::{Base, Class, DataRelocs, Dialect, Mem, Platform, Reg, RegSet, Wide};
use bisel_ir::Type;

use crate::description::reg::XMM15;
use crate::description::{FORMS, feature, names};

pub static PLATFORM: Platform = Platform {
    elf_machine: 62,
    elf_flags: |_| 0,
    // SHT_X86_64_UNWIND
    eh_frame_section_type: 0x7000_0001,
    data_relocs: DataRelocs {
        absolute: [Some(14), Some(12), Some(10), Some(1)],
        relative: [Some(15), Some(13), Some(2), Some(24)],
    },
    thread_offset: Some((17, "@DTPOFF")),
    function_align_log2: 4,
    // int3
    padding: 0xcc,
    dwarf_number,
    return_address_column: 16,
    // The CFA is rsp + 8, and the return address is just below it.
    initial_cfi: &[0x0c, 7, 8, 0x90, 1],
    forms: FORMS,
    syntax: &crate::syntax::SYNTAX,
    dialect: Dialect {
        name: "x86",
        classes: [("reg", names::GPR), ("ssereg", names::XMM)],
        has_plain_offsets: false,
        other_name: |name| crate::syntax::operand::register(name).map(|(reg, _)| reg),
        wide: &[
            Wide {
                name: "avx2reg",
                registers: names::YMM,
                holds: Type::I64.filling(32),
                features: feature::AVX,
                marker: feature::USES_YMM,
            },
            Wide {
                name: "avx512reg",
                registers: names::ZMM,
                holds: Type::I64.filling(64),
                features: feature::AVX512F,
                marker: feature::USES_YMM.with(feature::USES_ZMM),
            },
        ],
        narrowing: Some("vzeroupper"),
        zero: None,
        steady: RegSet::EMPTY,
        temporaries: XMM15.set(),
    },
    print_mem,
    feature_directives: |_| String::new(),
};

fn dwarf_number(reg: Reg) -> u8 {
    match (reg.class(), reg.number()) {
        (Class::INT, number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
        (Class::INT, number) => number,
        (_, number) => 17 + number,
    }
}

fn print_mem(out: &mut Printer, mem: Mem) {
    let name = |reg: Reg| names::GPR[reg.index()];
    match mem.base {
        Base::Symbol(symbol) => out.symbol_plus(symbol, mem.offset.into()),
        Base::Label(label) => out.label_plus(label, mem.offset),
        Base::Reg(_) if mem.offset != 0 => write!(out, "{}", mem.offset),
        Base::Reg(_) => {}
    }
    match mem.base {
        Base::Reg(base) if mem.is_indexed() => {
            write!(out, "(%{},%{},{})", name(base), name(mem.index), 1 << mem.shift)
        }
        Base::Reg(base) => write!(out, "(%{})", name(base)),
        _ => out.raw("(%rip)"),
    }
}
