//! AArch64 assembly as people write it.

mod inline;
mod instruction;
mod system;

use bisel_asm::{Assembler, Dialect, Encoded, FormIndex, Reference, Res, Scanner, split_operands};
use bisel_emit::{Mem, Reg, RegSet, Syntax};

use crate::description::reg::{V0, V8, V15, X29, X30, XZR};
use crate::platform::PLATFORM;

const NOP: u32 = 0xd503_201f;

pub static SYNTAX: Syntax = Syntax {
    assemble: |source| DIALECT.assemble(source),
    comment: "//",
    alternative: None,
    is_reserved: |name| register(name).is_some(),
    nops: |out, count| {
        out.resize(out.len() + count % 4, 0);
        out.extend(NOP.to_le_bytes().repeat(count / 4));
    },
    constraint: inline::constraint,
    show: inline::show,
    stack_access: |_, _| None,
    unallocated_saved: RegSet::span(V8, V15),
    has_wide_addresses: false,
    extends_words: false,
};

static DIALECT: Dialect = Dialect {
    platform: &PLATFORM,
    index: FormIndex::new(),
    instruction: instruction::assemble,
    directive,
    mem,
    alias: |word| {
        let others = [
            ("fp", "x29"),
            ("lr", "x30"),
            ("ip0", "x16"),
            ("ip1", "x17"),
            ("cs", "hs"),
            ("cc", "lo"),
        ];
        others.iter().find(|(other, _)| *other == word).map(|&(_, name)| name)
    },
    dwarf_register: |name| register(name).map(PLATFORM.dwarf_number),
    data_reloc: |_, _| None,
    word_size: 4,
    shortest_form: 4,
    longest_form: 4,
    code_align_log2: 2,
};

/// The register that a name in lower case is, or is a part of.
pub fn register(name: &str) -> Option<Reg> {
    let (letter, digits) = name.split_at_checked(1)?;
    match (name, letter, digits.parse::<u8>()) {
        ("sp" | "wsp" | "xzr" | "wzr", ..) => Some(XZR),
        ("fp", ..) => Some(X29),
        ("lr", ..) => Some(X30),
        (_, "x" | "w", Ok(number @ ..31)) => Some(Reg(number)),
        (_, "v" | "b" | "h" | "s" | "d" | "q" | "z", Ok(number @ ..32)) => Some(Reg(V0.0 + number)),
        _ => None,
    }
}

fn directive(assembler: &mut Assembler, name: &str, operands: &str) -> Res<bool> {
    match name {
        // Every instruction is accepted anyway, and `ldr =` needs no pool.
        ".arch" | ".arch_extension" | ".cpu" | ".ltorg" | ".pool" => {}
        ".tlsdesccall" => {
            let (elf, target) = (instruction::TLSDESC_CALL, assembler.evaluate(operands)?);
            let references = vec![Reference { offset: 0, elf, target }];
            assembler.emit(Encoded { references, ..Encoded::default() })?;
        }
        ".inst" => {
            for operand in split_operands(operands) {
                let word = assembler.number_within(operand, i32::MIN.into(), u32::MAX.into())?;
                assembler.emit_bytes(&(word as u32).to_le_bytes())?;
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// `[base]`, `[base, #offset]` or `[base, index, lsl #shift]`.
fn mem(assembler: &mut Assembler, scanner: &mut Scanner) -> Option<Mem> {
    let general = |scanner: &mut Scanner, last: &str| {
        let name = scanner.word().to_ascii_lowercase();
        let is_wide = name.starts_with('x') || matches!(&*name, "fp" | "lr" | "sp");
        register(&name).filter(|&reg| is_wide && (reg != XZR || name == last))
    };
    scanner.eat("[").then_some(())?;
    let mut mem = Mem::at(general(scanner, "sp")?, 0);
    if scanner.eat(",") {
        let mut ahead = *scanner;
        if let Some(index) = general(&mut ahead, "xzr") {
            (*scanner, mem.index) = (ahead, index);
            if scanner.eat(",") {
                scanner.eat("lsl").then_some(())?;
                let shift = assembler.operand_value(scanner)?.as_number()?;
                mem.shift = u8::try_from(shift).ok().filter(|&shift| shift <= 4)?;
            }
        } else {
            let offset = assembler.operand_value(scanner)?.as_number()?;
            mem.offset =
                i32::try_from(offset).ok().filter(|offset| (-256..1 << 16).contains(offset))?;
        }
    }
    scanner.eat("]").then_some(mem)
}
