//! What the optimising tier needs besides: every register, pushes, and the shorter encodings.

use bisel_emit::{
    Class, Code, Features, Form, Mem, Operand, OperandKind, OperandRole, Reg, RegSet,
};
use bisel_ir::{Extension, Signature};
use bisel_target::{
    Addressing, Arithmetic, Assignment, Branch, Calculation, Callee, FlagSet, Moved, Target,
    Tuning, Widening,
};

use crate::Machine;
use crate::description::reg::*;
use crate::description::{feature, form, member};
use crate::machine::prepare_call;

impl Tuning for Machine {
    const ORDER: [&[Reg]; 2] = [
        &[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, R14, R15, R12, R13, RBP],
        &[
            XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7, XMM8, XMM9, XMM10, XMM11, XMM12, XMM13,
            XMM14,
        ],
    ];
    // An integer register is worth more than the rare move that takes the longer way.
    const TRANSFER: [Reg; 2] = [XMM15, XMM15];
    const ADDRESSING: Addressing = Addressing::RICH;
    const LINK: Option<Reg> = None;
    const BRANCHES: &[Branch] = &[
        Branch { name: "jcc", opposite: None, short: Some("jcc_short") },
        Branch { name: "j_equal", opposite: Some("j_unequal"), short: None },
        Branch { name: "j_unequal", opposite: Some("j_equal"), short: None },
    ];
    const SHORT_JUMP: Option<&str> = Some("jmp_short");
    const LOOP_ALIGN_LOG2: u8 = 4;

    fn preserved(_: Features) -> RegSet {
        Self::CALLEE_SAVED | RBP.set()
    }

    fn widening(form: &Form, _: i64) -> Option<Widening> {
        let result = form.operands.iter().find(|spec| spec.role != OperandRole::In)?;
        let OperandKind::Reg(Class::INT, ["eax", ..]) = result.kind else { return None };
        let bits = match form.name {
            // For zero, they leave the whole register alone.
            "bsf.i32" | "bsr.i32" => return None,
            "movzx.i32.i8" => 8,
            "movzx.i32.i16" => 16,
            _ => 32,
        };
        let takes_register =
            matches!(form.operands, [_, a] if matches!(a.kind, OperandKind::Reg(..)));
        let is_all_it_does = takes_register && (bits < 32 || form.name == "mov.i32");
        Some(Widening { bits, extension: Extension::Zero, is_all_it_does })
    }

    fn arithmetic(form: &Form, number: Option<i64>) -> Option<Arithmetic> {
        let (name, bits) = form.name.split_once(".i")?;
        let (calculation, like_test) = match name {
            "add" | "inc" | "dec" => (Calculation::Add, FlagSet::OF_RESULT),
            "imul" | "mul_wide" | "imul_wide" => (Calculation::Multiply, FlagSet::NONE),
            "sub" | "cmp" => (Calculation::Subtract, FlagSet::OF_RESULT),
            "and" | "test" => (Calculation::And, FlagSet::ALL),
            "or" | "xor" => (Calculation::Other, FlagSet::ALL),
            "neg" | "andn" | "blsr" | "blsi" | "bzhi" => (Calculation::Other, FlagSet::OF_RESULT),
            // A shift by nothing leaves the flags alone.
            "shl" | "shr" | "sar" if number? != 0 => (Calculation::Other, FlagSet::OF_RESULT),
            _ => return None,
        };
        // These two leave the carry alone.
        let implied = [("inc", 1), ("dec", -1)].into_iter().find(|it| it.0 == name).map(|it| it.1);
        let like_wrapping = if implied.is_some() { FlagSet::NONE } else { FlagSet::CARRY };
        Some(Arithmetic {
            calculation,
            bits: bits.parse().ok()?,
            implied,
            like_test,
            like_wrapping,
            with_flags: None,
        })
    }

    fn alignment_to_fold(load: &Form, user: &Form) -> Option<u8> {
        let fits = matches!(
            (load.name, user.name.rsplit_once('.')?.1),
            ("movups", "x" | "ex") | ("movups.y", "y" | "ey") | ("movups.z", "z")
        );
        fits.then_some(if user.features.has(feature::AVX) { 0 } else { 4 })
    }

    fn flags_read(form: &Form, condition: Option<i64>) -> FlagSet {
        // A condition and its negation differ in the lowest bit.
        match condition.map(|condition| condition & !1) {
            Some(member::CC_B) => FlagSet::CARRY,
            Some(member::CC_E) => FlagSet::ZERO,
            Some(member::CC_S) => FlagSet::SIGN,
            None if form.name.starts_with("with_") => FlagSet::CARRY,
            _ => FlagSet::ALL,
        }
    }

    fn clear(code: &mut Code, reg: Reg) -> bool {
        (reg.class() == Class::INT).then(|| form::xor_i32_gg(code, reg, reg)).is_some()
    }

    fn without_copy(code: &mut Code, form: &Form, source: Reg, operands: &[Operand]) -> bool {
        let Some((name, width)) = form.name.split_once('.') else { return false };
        let (to, sum) = match (name, operands) {
            ("add", &[Operand::Reg(to), Operand::Reg(other)]) => {
                (to, Mem::indexed(source, if other == to { source } else { other }, 0))
            }
            ("add", &[Operand::Reg(to), Operand::Int(k)]) => (to, Mem::at(source, k as i32)),
            ("sub", &[Operand::Reg(to), Operand::Int(k)]) if k != i32::MIN.into() => {
                (to, Mem::at(source, -k as i32))
            }
            ("inc", &[Operand::Reg(to)]) => (to, Mem::at(source, 1)),
            ("dec", &[Operand::Reg(to)]) => (to, Mem::at(source, -1)),
            ("shl", &[Operand::Reg(to), Operand::Int(1)]) => (to, Mem::indexed(source, source, 0)),
            _ => return false,
        };
        match width {
            "i32" => form::lea_i32_m(code, to, sum),
            "i64" => form::lea_i64_m(code, to, sum),
            _ => return false,
        }
        true
    }

    fn tail_call(code: &mut Code, callee: Callee, signature: Signature, assignment: &Assignment) {
        match prepare_call(code, callee, signature, assignment) {
            Callee::Symbol(symbol) => form::jmp_s(code, symbol),
            Callee::Got(symbol) => form::jmp_got_s(code, symbol.into()),
            Callee::Reg(reg) => form::jmp_g(code, reg),
        }
    }

    fn open_frame(code: &mut Code, regs: &[Reg], size: u32, moved: Moved) {
        for (&reg, depth) in regs.iter().zip((8..).step_by(8)) {
            form::push_g(code, reg);
            moved(code, depth);
        }
        match size - 8 * regs.len() as u32 {
            0 => return,
            8 => form::push_g(code, RAX),
            rest => form::sub_i64_gi(code, RSP, rest.into()),
        }
        moved(code, size);
    }

    fn close_frame(code: &mut Code, regs: &[Reg], size: u32, moved: Moved) {
        let pushed = 8 * regs.len() as u32;
        if size > pushed {
            form::add_i64_gi(code, RSP, (size - pushed).into());
            moved(code, pushed);
        }
        for (index, &reg) in regs.iter().enumerate().rev() {
            form::pop(code, reg);
            moved(code, 8 * index as u32);
        }
    }
}
