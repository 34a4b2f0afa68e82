//! RISC-V assembly as people write it.

mod directive;
mod inline;
mod instruction;
mod pseudo;

use bisel_asm::{Assembler, Dialect, FormIndex, Scanner};
use bisel_emit::{Class, Mem, Reg, RegSet, Syntax};

use crate::description::names;
use crate::description::reg::{FS0, FS1, FS2, FS11, FT0, S0};
use crate::platform::PLATFORM;

pub static SYNTAX: Syntax = Syntax {
    assemble: |source| DIALECT.assemble(source),
    comment: "#",
    alternative: None,
    is_reserved: |name| register(name).is_some(),
    // Only compressed code can leave a gap of two bytes.
    nops: |out, count| {
        out.resize(out.len() + count % 2, 0);
        out.extend([0x01, 0].repeat(count % 4 / 2));
        out.extend([0x13, 0, 0, 0].repeat(count / 4));
    },
    constraint: inline::constraint,
    show: inline::show,
    stack_access: |_, _| None,
    unallocated_saved: RegSet::span(FS0, FS1).with(RegSet::span(FS2, FS11)),
    has_wide_addresses: false,
    extends_words: true,
};

static DIALECT: Dialect = Dialect {
    platform: &PLATFORM,
    index: FormIndex::new(),
    instruction: instruction::assemble,
    directive: directive::directive,
    mem,
    alias: |word| register(word).map(name_of),
    dwarf_register: |name| register(name).map(PLATFORM.dwarf_number),
    data_reloc: |_, _| None,
    word_size: 4,
    shortest_form: 2,
    longest_form: 8,
    code_align_log2: 2,
};

/// By its number or by its name in the ABI, in lower case.
pub fn register(name: &str) -> Option<Reg> {
    let numbered =
        |letter| name.strip_prefix(letter)?.parse::<u8>().ok().filter(|&number| number < 32);
    let named =
        |all: &[&str]| all.iter().position(|known| *known == name).map(|number| number as u8);
    let float = || numbered('f').or_else(|| named(names::FPR)).map(|number| FT0.0 + number);
    (name == "fp")
        .then_some(S0.0)
        .or_else(|| numbered('x'))
        .or_else(|| named(names::GPR))
        .or_else(float)
        .map(Reg)
}

fn name_of(reg: Reg) -> &'static str {
    (if reg.class() == Class::INT { names::GPR } else { names::FPR })[usize::from(reg.number())]
}

/// `offset(base)` or `(base)`.
fn mem(assembler: &mut Assembler, scanner: &mut Scanner) -> Option<Mem> {
    let base = |scanner: &mut Scanner| {
        let reg = scanner.eat("(").then(|| register(&scanner.word().to_ascii_lowercase()))??;
        (reg.class() == Class::INT && scanner.eat(")")).then_some(reg)
    };
    let offset = match base(&mut scanner.clone()) {
        Some(_) => 0,
        None => assembler.operand_value(scanner)?.as_number()?,
    };
    (-2048..2048).contains(&offset).then_some(Mem::at(base(scanner)?, offset as i32))
}
