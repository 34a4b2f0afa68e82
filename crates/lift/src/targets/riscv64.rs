//! RISC-V: jumps that link or do not, and the pairs that build an address.

use bisel_emit::{Form, Instruction, Operand, Reg};
use object::elf;

use super::{Knowledge, unknown_relocation};
use crate::Res;
use crate::step::{Callee, Plain, Step};

const ZERO: Reg = Reg(0);
const LINK: Reg = Reg(1);

pub static KNOWLEDGE: Knowledge = Knowledge {
    explain,
    idle_prefixes: &[],
    results: [2, 2],
    red_zone: 0,
    vector_count: None,
    load_word: "ld",
    index_shift: None,
};

fn explain(_: &'static [Form], instruction: &Instruction, plain: Plain) -> Res<Vec<Step>> {
    use Operand::{Int, Label, Mem, Reg as R, Symbol};
    let is_absolute = matches!(instruction.elf, Some(elf::R_RISCV_LO12_I | elf::R_RISCV_LO12_S));
    let is_low = is_absolute
        || matches!(instruction.elf, Some(elf::R_RISCV_PCREL_LO12_I | elf::R_RISCV_PCREL_LO12_S));
    let is_got = instruction.elf == Some(elf::R_RISCV_GOT_HI20);
    let is_high =
        is_got || matches!(instruction.elf, Some(elf::R_RISCV_PCREL_HI20 | elf::R_RISCV_HI20));
    let step = match (plain.form.name, &plain.operands[..]) {
        ("j" | "j_far" | "tail" | "asm.jump", _) | ("asm.jal", [R(ZERO), _]) => {
            Step::Jump(Callee::Target)
        }
        ("call", [Symbol(_)]) | ("asm.jal", [R(LINK), Label(_)]) => Step::Call(Callee::Target),
        ("asm.jalr", [R(ZERO), R(LINK), Int(0)]) if !is_low => Step::Return,
        ("asm.jalr", &[R(ZERO), R(reg), Int(0)]) if !is_low => Step::Jump(Callee::Reg(reg)),
        ("asm.jalr", &[R(LINK), R(reg), Int(0)]) if !is_low => Step::Call(Callee::Reg(reg)),
        ("branch" | "branch_reversed", _) => Step::Branch(plain),
        ("ebreak" | "unimp", _) => Step::Trap(plain),
        ("lui" | "asm.auipc", &[R(to), _]) if is_high => Step::High { to, is_got },
        ("addi", &[_, R(base), _]) if is_low => Step::Low { base, is_absolute, plain },
        (_, &[.., Mem(mem)]) if is_low => Step::Low { base: mem.base_reg(), is_absolute, plain },
        _ if instruction.elf.is_some() => return unknown_relocation(),
        ("asm.auipc", _) => return Err("its result depends on where the code is".into()),
        ("addi", &[R(to), R(ZERO), Int(number)]) => Step::Number { to, number, plain },
        ("lui", &[R(to), Int(number)]) => {
            Step::Number { to, number: ((number << 12) as i32).into(), plain }
        }
        ("addi", &[R(to), R(from), Int(offset)]) => {
            Step::Sum { to, from, offset, plain: Some(plain) }
        }
        ("fsgnj.f64", &[R(to), R(from), R(sign)]) if sign == from => {
            Step::Sum { to, from, offset: 0, plain: Some(plain) }
        }
        (name @ ("add" | "sub"), &[R(to), R(a), R(b)]) => {
            Step::Combine { to, a, b, is_subtracted: name == "sub", plain }
        }
        (name @ ("ld" | "fld" | "sd" | "fsd"), &[R(reg), Mem(_)]) => {
            Step::Access { reg, is_load: name.ends_with("ld"), plain }
        }
        _ => Step::Plain(plain),
    };
    Ok(vec![step])
}
