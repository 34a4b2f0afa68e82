//! The pseudo-instructions that stand for one instruction, and the names of control registers.

use bisel_asm::Assembler;

use super::register;
use crate::description::reg::ZERO;

/// A mnemonic, its number of operands, and its meaning, in which `$N` is an operand.
#[rustfmt::skip]
const ALIASES: [(&str, usize, &str); 62] = [
    ("mv", 2, "addi $0, $1, 0"), ("move", 2, "addi $0, $1, 0"), ("not", 2, "xori $0, $1, -1"),
    ("negw", 2, "subw $0, zero, $1"), ("sext.w", 2, "addiw $0, $1, 0"), ("zext.b", 2, "andi $0, $1, 255"),
    ("seqz", 2, "sltiu $0, $1, 1"), ("sltz", 2, "slt $0, $1, zero"), ("sgtz", 2, "slt $0, zero, $1"),
    ("sgt", 3, "slt $0, $2, $1"), ("sgtu", 3, "sltu $0, $2, $1"),
    ("beqz", 2, "beq $0, zero, $1"), ("bnez", 2, "bne $0, zero, $1"), ("blez", 2, "bge zero, $0, $1"),
    ("bgez", 2, "bge $0, zero, $1"), ("bltz", 2, "blt $0, zero, $1"), ("bgtz", 2, "blt zero, $0, $1"),
    ("bgt", 3, "blt $1, $0, $2"), ("ble", 3, "bge $1, $0, $2"), ("bgtu", 3, "bltu $1, $0, $2"), ("bleu", 3, "bgeu $1, $0, $2"),
    ("jal", 1, "jal ra, $0"), ("ret", 0, "jalr zero, 0(ra)"), ("jalr", 3, "jalr $0, $2($1)"),
    ("fence", 0, "fence iorw, iorw"), ("scall", 0, "ecall"), ("sbreak", 0, "ebreak"),
    ("sfence.vma", 0, "sfence.vma zero, zero"), ("sfence.vma", 1, "sfence.vma $0, zero"),
    ("csrr", 2, "csrrs $0, $1, zero"), ("csrw", 2, "csrrw zero, $0, $1"), ("csrs", 2, "csrrs zero, $0, $1"),
    ("csrc", 2, "csrrc zero, $0, $1"), ("csrwi", 2, "csrrwi zero, $0, $1"), ("csrsi", 2, "csrrsi zero, $0, $1"),
    ("csrci", 2, "csrrci zero, $0, $1"), ("rdcycle", 1, "csrrs $0, cycle, zero"), ("rdtime", 1, "csrrs $0, time, zero"),
    ("rdinstret", 1, "csrrs $0, instret, zero"), ("frcsr", 1, "csrrs $0, fcsr, zero"), ("fscsr", 1, "csrrw zero, fcsr, $0"),
    ("fscsr", 2, "csrrw $0, fcsr, $1"), ("frrm", 1, "csrrs $0, frm, zero"), ("fsrm", 1, "csrrw zero, frm, $0"),
    ("fsrm", 2, "csrrw $0, frm, $1"), ("fsrmi", 1, "csrrwi zero, frm, $0"), ("fsrmi", 2, "csrrwi $0, frm, $1"),
    ("frflags", 1, "csrrs $0, fflags, zero"), ("fsflags", 1, "csrrw zero, fflags, $0"), ("fsflags", 2, "csrrw $0, fflags, $1"),
    ("fsflagsi", 1, "csrrwi zero, fflags, $0"), ("fsflagsi", 2, "csrrwi $0, fflags, $1"),
    ("fmv.s", 2, "fsgnj.s $0, $1, $1"), ("fneg.s", 2, "fsgnjn.s $0, $1, $1"), ("fabs.s", 2, "fsgnjx.s $0, $1, $1"),
    ("fmv.d", 2, "fsgnj.d $0, $1, $1"), ("fneg.d", 2, "fsgnjn.d $0, $1, $1"), ("fabs.d", 2, "fsgnjx.d $0, $1, $1"),
    ("fgt.s", 3, "flt.s $0, $2, $1"), ("fge.s", 3, "fle.s $0, $2, $1"), ("fgt.d", 3, "flt.d $0, $2, $1"), ("fge.d", 3, "fle.d $0, $2, $1"),
];

/// What an instruction becomes when its last operand is a number.
#[rustfmt::skip]
const WITH_IMMEDIATE: [(&str, &str); 18] = [
    ("add", "addi"), ("addw", "addiw"), ("and", "andi"), ("or", "ori"), ("xor", "xori"), ("slt", "slti"), ("sltu", "sltiu"),
    ("sll", "slli"), ("srl", "srli"), ("sra", "srai"), ("sllw", "slliw"), ("srlw", "srliw"), ("sraw", "sraiw"),
    ("ror", "rori"), ("rorw", "roriw"), ("csrrw", "csrrwi"), ("csrrs", "csrrsi"), ("csrrc", "csrrci"),
];

#[rustfmt::skip]
const CONTROL_REGISTERS: [(&str, u16); 42] = [
    ("fflags", 0x001), ("frm", 0x002), ("fcsr", 0x003), ("vstart", 0x008), ("vxsat", 0x009), ("vxrm", 0x00a), ("vcsr", 0x00f),
    ("sstatus", 0x100), ("sie", 0x104), ("stvec", 0x105), ("scounteren", 0x106), ("sscratch", 0x140), ("sepc", 0x141),
    ("scause", 0x142), ("stval", 0x143), ("sip", 0x144), ("satp", 0x180), ("mstatus", 0x300), ("misa", 0x301),
    ("medeleg", 0x302), ("mideleg", 0x303), ("mie", 0x304), ("mtvec", 0x305), ("mcounteren", 0x306), ("mscratch", 0x340),
    ("mepc", 0x341), ("mcause", 0x342), ("mtval", 0x343), ("mip", 0x344), ("pmpcfg0", 0x3a0), ("pmpaddr0", 0x3b0),
    ("mcycle", 0xb00), ("minstret", 0xb02), ("cycle", 0xc00), ("time", 0xc01), ("instret", 0xc02), ("vl", 0xc20),
    ("vtype", 0xc21), ("vlenb", 0xc22), ("mvendorid", 0xf11), ("marchid", 0xf12), ("mhartid", 0xf14),
];

/// The mnemonic and the operands as a form has them.
pub fn resolve(assembler: &mut Assembler, mnemonic: &str, operands: &[&str]) -> (String, String) {
    let (mut mnemonic, mut operands): (_, Vec<String>) =
        match ALIASES.iter().find(|alias| (alias.0, alias.1) == (mnemonic, operands.len())) {
            Some((.., meaning)) => {
                let (real, rest) = meaning.split_once(' ').unwrap_or((meaning, ""));
                (real, rest.split_terminator(", ").map(|pattern| fill(pattern, operands)).collect())
            }
            None => (mnemonic, operands.iter().map(|&operand| operand.into()).collect()),
        };
    let reg = |text: &str| register(&text.to_ascii_lowercase());
    if let (true, Some(name)) = (mnemonic.starts_with("csrr"), operands.get_mut(1))
        && let Some((_, number)) =
            CONTROL_REGISTERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
    {
        *name = number.to_string();
    }
    if let Some(&(_, other)) = WITH_IMMEDIATE.iter().find(|(name, _)| *name == mnemonic)
        && operands.last().is_some_and(|last| reg(last).is_none() && assembler.number(last).is_ok())
    {
        mnemonic = other;
    }
    let address = |text: &str| if text.ends_with(')') { text.into() } else { format!("0({text})") };
    let is_zero = |text: &str| reg(text) == Some(ZERO);
    let (mnemonic, text) = match (mnemonic, &operands[..]) {
        // The forms of these leave `zero` to the instructions that do the same.
        ("add", [to, x, y] | [to, y, x]) if is_zero(y) => ("addi", format!("{to}, {x}, 0")),
        ("addiw", [to, x, k]) if is_zero(x) => ("addi", format!("{to}, {x}, {k}")),
        ("jr", [place]) => ("jalr", format!("zero, {}", address(place))),
        ("jalr", [place]) => ("jalr", format!("ra, {}", address(place))),
        ("jalr", [link, place]) => ("jalr", format!("{link}, {}", address(place))),
        _ => (mnemonic, operands.join(", ")),
    };
    (mnemonic.into(), text)
}

fn fill(pattern: &str, operands: &[&str]) -> String {
    let mut parts = pattern.split('$');
    let first = parts.next().unwrap_or_default();
    let filled =
        parts.flat_map(|part| [operands[usize::from(part.as_bytes()[0] - b'0')], &part[1..]]);
    [first].into_iter().chain(filled).collect()
}
