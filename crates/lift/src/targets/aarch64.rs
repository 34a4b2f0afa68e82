//! AArch64: pairs and accesses that move their base, pages, and tables of distances.

use bisel_emit::{Form, Instruction, Mem, Operand, Reg};
use object::elf;

use super::{Knowledge, unknown_relocation};
use crate::Res;
use crate::step::{Callee, Plain, STACK, Step};

const LINK: Reg = Reg(30);

pub static KNOWLEDGE: Knowledge = Knowledge {
    explain,
    idle_prefixes: &[],
    results: [2, 4],
    red_zone: 0,
    vector_count: None,
    load_word: "ldr.i64",
    index_shift: Some(("lsr.i64", 2)),
};

/// The part of a form's name that says what it accesses; the plain form for that; and its size.
#[rustfmt::skip]
const ACCESSES: [(&str, &str, i64); 11] = [
    ("64", "i64", 8), ("32", "i32", 4), ("h", "i16", 2), ("b", "i8", 1), ("_h", "vec16", 2), ("_s", "vec32", 4),
    ("_d", "vec64", 8), ("_q", "vec128", 16), ("sw", "s.i32", 4), ("sh64", "s.i16", 2), ("sb64", "s.i8", 1),
];

fn explain(forms: &'static [Form], instruction: &Instruction, plain: Plain) -> Res<Vec<Step>> {
    use Operand::{Int, Reg as R};
    let first =
        plain.operands.iter().find_map(|it| if let R(reg) = it { Some(*reg) } else { None });
    let step = match (instruction.elf, &*instruction.mnemonic, first) {
        (_, "b", _) => Step::Jump(Callee::Target),
        (_, "bl", _) => Step::Call(Callee::Target),
        (_, "ret", None | Some(LINK)) => Step::Return,
        (_, "br", Some(reg)) => Step::Jump(Callee::Reg(reg)),
        (_, "blr", Some(reg)) => Step::Call(Callee::Reg(reg)),
        (_, "adr", Some(to)) => Step::Anchor { to },
        (_, "brk", _) => Step::Trap(plain),
        (_, "cbz" | "cbnz" | "tbz" | "tbnz", _) => Step::Branch(plain),
        _ if plain.form.name == "bcc" => Step::Branch(plain),
        // These sign the return address or mark a target, and the function gets another prologue.
        (_, "hint", _) if matches!(plain.operands[..], [Int(24..=38)]) => return Ok(Vec::new()),
        (Some(elf::R_AARCH64_ADR_PREL_PG_HI21), _, Some(to)) => Step::High { to, is_got: false },
        (Some(elf::R_AARCH64_ADR_GOT_PAGE), _, Some(to)) => Step::High { to, is_got: true },
        (Some(relocation), ..) => low(relocation, plain)?,
        (None, ..) => match (plain.form.name, &plain.operands[..]) {
            ("mov.i64" | "mov.vec", &[R(to), R(from)]) => {
                Step::Sum { to, from, offset: 0, plain: Some(plain) }
            }
            ("add.i64", &[R(to), R(from), Int(offset)]) => {
                Step::Sum { to, from, offset, plain: Some(plain) }
            }
            ("sub.i64", &[R(to), R(from), Int(offset)]) => {
                Step::Sum { to, from, offset: -offset, plain: Some(plain) }
            }
            ("asm.sum.plain.i64", &[Int(subtracts), R(to), R(from), Int(number), Int(shift)]) => {
                Step::Sum {
                    to,
                    from,
                    offset: (1 - 2 * subtracts) * (number << shift),
                    plain: Some(plain),
                }
            }
            (name @ ("add.sp" | "sub.sp"), &[R(to), R(a), R(b), Int(0)]) => {
                Step::Combine { to, a, b, is_subtracted: name == "sub.sp", plain }
            }
            ("movz", &[R(to), Int(number), Int(shift)]) => {
                Step::Number { to, number: number << shift, plain }
            }
            _ => split(forms, &plain).unwrap_or_else(|| access(plain)),
        },
    };
    Ok(vec![step])
}

fn low(relocation: u32, plain: Plain) -> Res<Step> {
    let is_low = matches!(
        relocation,
        elf::R_AARCH64_ADD_ABS_LO12_NC
            | elf::R_AARCH64_LDST8_ABS_LO12_NC
            | elf::R_AARCH64_LDST16_ABS_LO12_NC
            ..=elf::R_AARCH64_LDST64_ABS_LO12_NC
                | elf::R_AARCH64_LDST128_ABS_LO12_NC
                | elf::R_AARCH64_LD64_GOT_LO12_NC
    );
    match plain.operands[..] {
        [_, Operand::Mem(mem)] if is_low => {
            Ok(Step::Low { base: mem.base_reg(), is_absolute: true, plain })
        }
        [_, Operand::Reg(base), Operand::Int(_)] if is_low => {
            Ok(Step::Low { base, is_absolute: true, plain })
        }
        _ => unknown_relocation(),
    }
}

fn access(plain: Plain) -> Step {
    match (plain.form.name, &plain.operands[..]) {
        (name @ ("ldr.i64" | "ldr.vec64" | "str.i64" | "str.vec64"), &[Operand::Reg(reg), _]) => {
            Step::Access { reg, is_load: name.starts_with("ld"), plain }
        }
        _ => Step::Plain(plain),
    }
}

/// For forms such as `asm.stp64.before` and `asm.ldr_d.after`.
fn split(forms: &'static [Form], plain: &Plain) -> Option<Step> {
    let (name, mode) = plain.form.name.strip_prefix("asm.")?.split_once('.')?;
    let (kind, what) =
        name.split_at_checked(3).filter(|it| ["ldr", "ldp", "str", "stp"].contains(&it.0))?;
    let &(_, ty, size) = ACCESSES.iter().find(|it| it.0 == what)?;
    let &[ref regs @ .., Operand::Reg(base), Operand::Int(offset)] = &plain.operands[..] else {
        return None;
    };
    let single = format!("{}r{}{ty}", &kind[..2], if ty.starts_with("s.") { "" } else { "." });
    let start = if mode == "after" { 0 } else { offset };
    let one = |(&reg, index): (&Operand, i64)| {
        let place = Operand::Mem(Mem::at(base, (start + index * size) as i32));
        access(Plain::named(forms, &single, vec![reg, place]))
    };
    let mut steps: Vec<_> = regs.iter().zip(0..).map(one).collect();
    if regs.first() == Some(&Operand::Reg(base)) {
        steps.reverse();
    }
    if mode == "before" || mode == "after" {
        let moved =
            (base == STACK).then_some(Step::Sum { to: STACK, from: STACK, offset, plain: None });
        steps.push(moved?);
    }
    Some(Step::Compound { base, steps, plain: plain.clone() })
}
