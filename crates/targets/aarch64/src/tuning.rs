//! What the optimising tier needs besides: every register, and saving them in pairs.

use bisel_emit::{
    Class, Code, Effects, Features, Form, Mem, OperandKind, OperandRole, Reg, RegSet,
};
use bisel_ir::{Extension, Signature, Type};
use bisel_target::{
    Addressing, Arithmetic, Assignment, Branch, Calculation, Callee, FlagSet, Moved, Target,
    Tuning, Widening,
};

use crate::Machine;
use crate::description::reg::*;
use crate::description::{form, member};

const fn pair(name: &'static str, opposite: &'static str) -> Branch {
    Branch { name, opposite: Some(opposite), short: None }
}

impl Tuning for Machine {
    const ORDER: [&[Reg]; 2] = [
        &[
            X8, X9, X10, X11, X12, X13, X14, X15, X0, X1, X2, X3, X4, X5, X6, X7, X19, X20, X21,
            X22, X23, X24, X25, X26, X27, X28,
        ],
        &[
            V0, V1, V2, V3, V4, V5, V6, V7, V16, V17, V18, V19, V20, V21, V22, V23, V24, V25, V26,
            V27, V28, V29, V30, V8, V9, V10, V11, V12, V13, V14, V15,
        ],
    ];
    const HALF_SAVED: RegSet = RegSet::span(V8, V15);
    const ADDRESSING: Addressing = Addressing {
        shifts: 0b1_1111,
        shift_matches_size: true,
        index_with_offset: false,
        min_offset: -256,
        max_offset: 4095,
        registers: 26,
        cheap_float_selects: true,
        ..Addressing::RICH
    };
    const LINK: Option<Reg> = Some(X30);
    const BRANCHES: &[Branch] = &[
        Branch { name: "bcc", opposite: None, short: None },
        Branch { name: "b_unless", opposite: None, short: None },
        pair("cbz.i32", "cbnz.i32"),
        pair("cbnz.i32", "cbz.i32"),
        pair("cbz.i64", "cbnz.i64"),
        pair("cbnz.i64", "cbz.i64"),
        pair("tbz.i32", "tbnz.i32"),
        pair("tbnz.i32", "tbz.i32"),
        pair("tbz.i64", "tbnz.i64"),
        pair("tbnz.i64", "tbz.i64"),
    ];

    fn preserved(_: Features) -> RegSet {
        Self::CALLEE_SAVED | Self::HALF_SAVED
    }

    fn widening(form: &Form, number: i64) -> Option<Widening> {
        let result = form.operands.iter().find(|spec| spec.role != OperandRole::In)?;
        let (bits, extension, is_all_it_does) = match (form.name, result.kind) {
            ("ubfx", _) => (number as u8, Extension::Zero, true),
            ("sbfx", _) => (number as u8, Extension::Sign, true),
            ("field.unsigned.i32" | "field.unsigned.i64", _) => {
                (number as u8, Extension::Zero, false)
            }
            ("and.i32" | "and.i64", _) if number > 0 && is_immediate(form) => {
                (number.ilog2() as u8 + 1, Extension::Zero, false)
            }
            ("cset", _) => (1, Extension::Zero, false),
            ("ldr.i8" | "indexed.ldr.i8", _) => (8, Extension::Zero, false),
            ("ldr.i16" | "indexed.ldr.i16", _) => (16, Extension::Zero, false),
            ("ldrs.i8" | "indexed.ldrs.i8", _) => (8, Extension::Sign, false),
            ("ldrs.i16" | "indexed.ldrs.i16", _) => (16, Extension::Sign, false),
            ("ldrs.i32" | "indexed.ldrs.i32", _) => (32, Extension::Sign, false),
            (_, OperandKind::Reg(Class::INT, ["w0", ..])) => (32, Extension::Zero, false),
            _ => return None,
        };
        Some(Widening { bits, extension, is_all_it_does })
    }

    fn arithmetic(form: &Form, _: Option<i64>) -> Option<Arithmetic> {
        let (name, bits) = form.name.split_once(".i")?;
        let (calculation, twins) = match name {
            "add" | "adds" => (Calculation::Add, ["adds.i32", "adds.i64"]),
            "sub" | "subs" | "cmp" => (Calculation::Subtract, ["subs.i32", "subs.i64"]),
            "and" | "ands" => (Calculation::And, ["ands.i32", "ands.i64"]),
            _ => return None,
        };
        Some(Arithmetic {
            calculation,
            bits: bits.parse().ok()?,
            implied: None,
            like_test: FlagSet::OF_RESULT,
            // The carry of a sum means the opposite of that of a difference.
            like_wrapping: FlagSet::NONE,
            with_flags: Some(twins[usize::from(bits == "64")])
                .filter(|_| form.effects == Effects(0)),
        })
    }

    fn flags_read(_: &Form, condition: Option<i64>) -> FlagSet {
        // A condition and its negation differ in the lowest bit.
        match condition.map(|condition| condition & !1) {
            Some(member::CC_EQ) => FlagSet::ZERO,
            Some(member::CC_MI) => FlagSet::SIGN,
            _ => FlagSet::ALL,
        }
    }

    fn tail_call(code: &mut Code, callee: Callee, _: Signature, _: &Assignment) {
        match callee {
            Callee::Symbol(symbol) => form::b_s(code, symbol),
            Callee::Got(symbol) => {
                form::load_got_s(code, X16, symbol.into());
                form::br_g(code, X16);
            }
            Callee::Reg(reg) => form::br_g(code, reg),
        }
    }

    fn open_frame(code: &mut Code, regs: &[Reg], size: u32, moved: Moved) {
        for (pair, depth) in regs.chunks(2).zip((16..).step_by(16)) {
            match *pair {
                [high, low] if low.class() == Class::INT => form::push_pair_gg(code, low, high),
                [high, low] if high.class() != Class::INT => form::push_pair_vv(code, low, high),
                _ => {
                    Self::add_offset(code, XZR, XZR, -16);
                    moved(code, depth);
                    singly(pair).for_each(|(reg, place, ty)| Self::store(code, place, reg, ty));
                    continue;
                }
            }
            moved(code, depth);
        }
        move_stack(code, pushed(regs), size.max(pushed(regs)), moved);
    }

    fn close_frame(code: &mut Code, regs: &[Reg], size: u32, moved: Moved) {
        move_stack(code, size.max(pushed(regs)), pushed(regs), moved);
        for (index, pair) in regs.chunks(2).enumerate().rev() {
            match *pair {
                [high, low] if low.class() == Class::INT => form::pop_pair(code, low, high),
                [high, low] if high.class() != Class::INT => form::pop_doubles(code, low, high),
                _ => {
                    singly(pair).for_each(|(reg, place, ty)| Self::load(code, reg, place, ty));
                    Self::add_offset(code, XZR, XZR, 16);
                }
            }
            moved(code, 16 * index as u32);
        }
    }
}

fn is_immediate(form: &Form) -> bool {
    matches!(form.operands, [_, _, last] if matches!(last.kind, OperandKind::Int(..)))
}

/// From one depth to another, in steps that each change the stack pointer only once.
fn move_stack(code: &mut Code, mut depth: u32, to: u32, moved: Moved) {
    let (distance, sign) = (depth.abs_diff(to), if to > depth { 1 } else { -1 });
    for step in [distance & !0xfff, distance & 0xfff].into_iter().filter(|&step| step != 0) {
        Machine::add_offset(code, XZR, XZR, -i64::from(sign * step as i32));
        depth = depth.wrapping_add_signed(sign * step as i32);
        moved(code, depth);
    }
}

fn pushed(regs: &[Reg]) -> u32 {
    8 * regs.len().next_multiple_of(2) as u32
}

fn singly(pair: &[Reg]) -> impl Iterator<Item = (Reg, Mem, Type)> {
    pair.iter().zip([8, 0]).map(|(&reg, offset)| {
        (reg, Mem::at(XZR, offset), if reg.class() == Class::INT { Type::I64 } else { Type::F64 })
    })
}
