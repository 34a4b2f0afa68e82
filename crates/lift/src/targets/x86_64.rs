//! x86-64: pushes and pops, partial registers, and the idioms that clear one.

use bisel_emit::{Base, Form, Instruction, Mem, Operand, OperandKind, OperandRole, Reg};
use object::elf::{
    R_X86_64_GOTPCREL, R_X86_64_GOTPCRELX, R_X86_64_PC32, R_X86_64_PLT32, R_X86_64_REX_GOTPCRELX,
};

use super::{Knowledge, unknown_relocation};
use crate::Res;
use crate::step::{Callee, Plain, STACK, Step, TEMPORARY};

const RAX: Reg = Reg(0);
const RBP: Reg = Reg(5);

pub static KNOWLEDGE: Knowledge = Knowledge {
    explain,
    // rep, bnd and notrack
    idle_prefixes: &[0xf3, 0xf2, 0x3e],
    results: [2, 2],
    red_zone: 128,
    vector_count: Some(RAX),
    load_word: "mov.i64",
    index_shift: None,
};

/// Without any `v`.
const CANCELLING: [&str; 13] = [
    "xorl", "xorq", "subl", "subq", "sbbl", "sbbq", "pxor", "xorps", "xorpd", "pcmpeqb", "pcmpeqw",
    "pcmpeqd", "pcmpeqq",
];
/// The first parts of the names of forms that leave some of their result's register as it is.
const MERGING: [&str; 7] = ["from_int", "sqrt", "round", "cvtss2sd", "cvtsd2ss", "bsf", "bsr"];
const WHOLE_MOVES: [&str; 6] = ["movaps", "movapd", "movups", "movupd", "movdqa", "movdqu"];

fn explain(forms: &'static [Form], instruction: &Instruction, plain: Plain) -> Res<Vec<Step>> {
    use Operand::{Int, Label, Symbol};
    let moved = |to, from| Plain::named(forms, "mov.i64", vec![to, from]);
    let (top, temporary) = (Operand::Mem(Mem::at(STACK, 0)), Operand::Reg(TEMPORARY));
    let adjust = |from, offset| Step::Sum { to: STACK, from, offset, plain: None };
    let push = |reg| {
        [
            adjust(STACK, -8),
            Step::Access { reg, is_load: false, plain: moved(top, Operand::Reg(reg)) },
        ]
    };
    let pop = |reg| {
        [
            Step::Access { reg, is_load: true, plain: moved(Operand::Reg(reg), top) },
            adjust(STACK, 8),
        ]
    };
    let is_got = match instruction.elf {
        None | Some(R_X86_64_PC32 | R_X86_64_PLT32) => false,
        Some(R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX) => true,
        Some(_) => return unknown_relocation(),
    };
    let transfer = if instruction.mnemonic == "callq" { Step::Call } else { Step::Jump };
    Ok(match (&*instruction.mnemonic, &plain.operands[..]) {
        ("callq" | "jmp" | "jmpq", [Label(_) | Symbol(_)]) => vec![transfer(Callee::Target)],
        ("callq" | "jmpq", [_]) if is_got => vec![transfer(Callee::Target)],
        ("callq" | "jmpq", &[Operand::Reg(reg)]) => vec![transfer(Callee::Reg(reg))],
        ("callq" | "jmpq", &[memory]) => {
            vec![Step::Plain(moved(temporary, memory)), transfer(Callee::Reg(TEMPORARY))]
        }
        ("movq", &[Operand::Reg(to), _]) if is_got && to.class() == RAX.class() => {
            vec![Step::Address { to }]
        }
        _ if is_got => return unknown_relocation(),
        ("retq", []) => vec![Step::Return],
        ("pushq", &[Operand::Reg(reg)]) if reg != STACK => push(reg).into(),
        ("pushq", &[other @ (Int(_) | Operand::Mem(_))]) => {
            [Step::Plain(moved(temporary, other))].into_iter().chain(push(TEMPORARY)).collect()
        }
        ("popq", &[Operand::Reg(reg)]) if reg != STACK => pop(reg).into(),
        ("leave", _) => [adjust(RBP, 0)].into_iter().chain(pop(RBP)).collect(),
        // The function may get a prologue before it.
        ("endbr64", _) => Vec::new(),
        (mnemonic, _) => vec![classify(mnemonic, plain)],
    })
}

fn classify(mnemonic: &str, plain: Plain) -> Step {
    use Operand::{Int, Reg as R};
    let (name, bare) = (plain.form.name, mnemonic.trim_start_matches('v'));
    let sum = |to, from, offset| Step::Sum { to, from, offset, plain: Some(plain.clone()) };
    match (name, &plain.operands[..]) {
        ("jcc" | "jcc_short", _) => Step::Branch(plain),
        ("ud2", _) => Step::Trap(plain),
        ("mov.i64", &[R(to), R(from)]) => sum(to, from, 0),
        (_, &[R(to), R(from)]) if WHOLE_MOVES.contains(&mnemonic) => sum(to, from, 0),
        ("mov.i64", &[R(reg), _]) if matches!(plain.operands[1], Operand::Mem(_)) => {
            Step::Access { reg, is_load: true, plain }
        }
        ("mov.i64", &[Operand::Mem(_), R(reg)]) => Step::Access { reg, is_load: false, plain },
        ("add.i64", &[R(to), Int(offset)]) if to == STACK => sum(to, to, offset),
        ("sub.i64", &[R(to), Int(offset)]) if to == STACK => sum(to, to, -offset),
        ("lea.i64", &[R(to), Operand::Mem(mem @ Mem { base: Base::Reg(from), .. })])
            if !mem.is_indexed() =>
        {
            sum(to, from, mem.offset.into())
        }
        ("or.i32" | "or.i64", [R(_), Int(-1)]) | ("and.i32" | "and.i64", [R(_), Int(0)]) => {
            Step::Cancel(plain)
        }
        _ if CANCELLING.contains(&bare) && has_one_register(&plain) => Step::Cancel(plain),
        _ if merges(mnemonic, &plain) => Step::Merge(plain),
        _ => Step::Plain(plain),
    }
}

fn has_one_register(plain: &Plain) -> bool {
    let mut others = plain.all().filter(|it| !matches!(it.1, OperandKind::Named(_))).map(|it| it.2);
    others
        .next()
        .is_some_and(|first| matches!(first, Operand::Reg(_)) && others.all(|it| it == first))
}

fn merges(mnemonic: &str, plain: &Plain) -> bool {
    let Some(result) = plain.form.operands.iter().find(|spec| spec.role == OperandRole::Out) else {
        return false;
    };
    let family = plain.form.name.split('.').next().unwrap_or_default();
    // The other VEX forms take the rest from an input.
    matches!(result.kind, OperandKind::Reg(_, ["al" | "ax", ..]))
        || (MERGING.contains(&family) && (!mnemonic.starts_with('v') || family == "from_int"))
}
