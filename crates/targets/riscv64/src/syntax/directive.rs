//! `.option`, which decides whether instructions are compressed, and `.insn`, which spells one out.

use bisel_asm::{Assembler, Res, Scanner, split_operands};

use super::{mem, register};
use crate::description::feature;

#[rustfmt::skip]
const OPCODES: [(&str, i64); 21] = [
    ("LOAD", 0x03), ("LOAD_FP", 0x07), ("CUSTOM_0", 0x0b), ("MISC_MEM", 0x0f), ("OP_IMM", 0x13), ("AUIPC", 0x17),
    ("OP_IMM_32", 0x1b), ("STORE", 0x23), ("STORE_FP", 0x27), ("CUSTOM_1", 0x2b), ("AMO", 0x2f), ("OP", 0x33), ("LUI", 0x37),
    ("OP_32", 0x3b), ("MADD", 0x43), ("OP_FP", 0x53), ("OP_V", 0x57), ("CUSTOM_2", 0x5b), ("JALR", 0x67), ("SYSTEM", 0x73),
    ("CUSTOM_3", 0x7b),
];

pub fn directive(assembler: &mut Assembler, name: &str, text: &str) -> Res<bool> {
    match name {
        ".option" => option(assembler, &split_operands(text))?,
        ".insn" => spelled_out(assembler, text)?,
        ".attribute" => {}
        _ => return Ok(false),
    }
    Ok(true)
}

fn option(assembler: &mut Assembler, operands: &[&str]) -> Res<()> {
    let mut compress = |wanted: bool| {
        let without = assembler.features.without(feature::C);
        assembler.features = if wanted { without.with(feature::C) } else { without };
    };
    match operands {
        ["rvc"] => compress(true),
        ["norvc" | "exact"] => compress(false),
        ["arch", changes @ ..] => {
            for change in changes {
                match (*change, change.strip_prefix("rv64")) {
                    ("+c" | "+zca", _) => compress(true),
                    ("-c" | "-zca", _) => compress(false),
                    (_, Some(all)) => compress(all.split('_').any(|part| {
                        part.starts_with("zca")
                            || (!part.starts_with(['z', 'x', 's']) && part.contains('c'))
                    })),
                    _ => {}
                }
            }
        }
        ["push"] => assembler.saved_features.push(assembler.features),
        ["pop"] => {
            assembler.features =
                assembler.saved_features.pop().ok_or("there was no `.option push`")?
        }
        ["pic" | "nopic" | "relax" | "norelax" | "noexact"] => {}
        _ => return Err("this option is not supported".into()),
    }
    Ok(())
}

/// `.insn FORMAT fields…`, `.insn bits` or `.insn length, bits`.
fn spelled_out(assembler: &mut Assembler, text: &str) -> Res<()> {
    let mut scanner = Scanner::new(text);
    let format = scanner.word();
    let operands = split_operands(scanner.rest);
    // Each field's lowest bit and width.
    let (opcode, rd, funct3, rs1, rs2) = ((0, 7), (7, 5), (12, 3), (15, 5), (20, 5));
    let (layout, has_address): (&[(u32, u32)], bool) = match (format, operands.len()) {
        ("r", 6) => (&[opcode, funct3, (25, 7), rd, rs1, rs2], false),
        ("r" | "r4", 7) => (&[opcode, funct3, (25, 2), rd, rs1, rs2, (27, 5)], false),
        ("i", 5) => (&[opcode, funct3, rd, rs1, (20, 12)], false),
        ("i", 4) => (&[opcode, funct3, rd], true),
        ("s", 4) => (&[opcode, funct3, rs2], true),
        ("u", 3) => (&[opcode, rd, (12, 20)], false),
        _ if format.starts_with(|first: char| first.is_ascii_lowercase()) => {
            return Err("this format is not supported with these operands".into());
        }
        _ => {
            let bits = assembler.number_within(
                split_operands(text).last().unwrap_or(&""),
                0,
                u32::MAX.into(),
            )?;
            return assembler.emit_bytes(&bits.to_le_bytes()[..if bits & 3 == 3 { 4 } else { 2 }]);
        }
    };
    let mut word = 0;
    for (operand, &(low, width)) in operands.iter().zip(layout) {
        let named = OPCODES.iter().find(|(name, _)| name == operand).map(|&(_, number)| number);
        let (least, most) = if width == 12 { (-2048, 2047) } else { (0, (1 << width) - 1) };
        let value = match named.or(register(operand).map(|reg| reg.number().into())) {
            Some(value) => value,
            None => assembler.number_within(operand, least, most)?,
        };
        word |= (value as u32 & ((1 << width) - 1)) << low;
    }
    if has_address {
        let place = mem(assembler, &mut Scanner::new(operands[3])).ok_or("expected an address")?;
        let offset = place.offset as u32;
        word |= u32::from(place.base_reg().0) << 15;
        word |= if format == "s" { offset >> 5 << 25 | (offset & 31) << 7 } else { offset << 20 };
    }
    assembler.emit_bytes(&word.to_le_bytes())
}
