//! x86-64 assembly as people write it, in AT&T's syntax or, as the alternative, in Intel's.
//!
//! Both are read into the same operands, which `instruction` spells out as the forms do.

mod inline;
mod instruction;
mod intel;
mod mnemonic;
pub mod operand;

use bisel_asm::{Assembler, Dialect, FormIndex, Res};
use bisel_emit::RegSet;
use bisel_emit::Syntax;

use crate::platform::PLATFORM;

pub static SYNTAX: Syntax = Syntax {
    assemble: |source| DIALECT.assemble(source),
    comment: "#",
    alternative: Some([".intel_syntax noprefix", ".att_syntax"]),
    is_reserved: intel::is_reserved,
    nops,
    constraint: inline::constraint,
    show: inline::show,
    stack_access: inline::stack_access,
    unallocated_saved: RegSet::EMPTY,
    has_wide_addresses: true,
    extends_words: false,
};

static DIALECT: Dialect = Dialect {
    platform: &PLATFORM,
    index: FormIndex::new(),
    instruction: instruction::assemble,
    directive,
    mem: operand::plain_mem,
    alias: |_| None,
    dwarf_register: |name| match name {
        "rip" => Some(PLATFORM.return_address_column),
        _ => operand::register(name).map(|(reg, _)| (PLATFORM.dwarf_number)(reg)),
    },
    data_reloc: |specifier, size| match (specifier, size) {
        ("gotpcrel", 4) => Some((9, false)),
        ("dtpoff", 8) => Some((17, true)),
        ("tpoff", 8) => Some((18, true)),
        ("dtpoff", 4) => Some((21, true)),
        ("tpoff", 4) => Some((23, true)),
        _ => None,
    },
    word_size: 2,
    shortest_form: 1,
    longest_form: 15,
    code_align_log2: 0,
};

fn directive(assembler: &mut Assembler, name: &str, operands: &str) -> Res<bool> {
    match (name, operands) {
        (".intel_syntax", "" | "noprefix") => assembler.is_alternative = true,
        (".att_syntax", "" | "prefix") => assembler.is_alternative = false,
        (".code64", "") => {}
        _ => return Ok(false),
    }
    Ok(true)
}

/// The longest instructions that every processor decodes quickly.
fn nops(out: &mut Vec<u8>, mut count: usize) {
    const BY_LENGTH: [&[u8]; 10] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while count > 0 {
        let nop = BY_LENGTH[count.min(BY_LENGTH.len()) - 1];
        out.extend(nop);
        count -= nop.len();
    }
}
