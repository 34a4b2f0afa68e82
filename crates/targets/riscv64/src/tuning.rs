//! What the optimising tier needs besides: every register, and which results are extended already.

use bisel_emit::{Code, Features, Form, Reg, RegSet};
use bisel_ir::{Extension, Signature};
use bisel_target::{Addressing, Assignment, Branch, Callee, Target, Tuning, Widening};

use crate::Machine;
use crate::description::reg::*;
use crate::description::{feature, form};

const fn flipping(name: &'static str) -> Branch {
    Branch { name, opposite: None, short: None }
}

fn saved_floats(features: Features) -> RegSet {
    let floats = RegSet::span(FS0, FS1) | RegSet::span(FS2, FS11);
    if features.has(feature::SOFT_ABI) { RegSet::EMPTY } else { floats }
}

impl Tuning for Machine {
    // Compressed instructions can name a0 to a5, s0 and s1.
    const ORDER: [&[Reg]; 2] = [
        &[
            A0, A1, A2, A3, A4, A5, A6, A7, T0, T1, T2, T3, T4, S0, S1, S2, S3, S4, S5, S6, S7, S8,
            S9, S10, S11,
        ],
        &[
            FA5, FA4, FA3, FA2, FA1, FA0, FA6, FA7, FT0, FT1, FT2, FT3, FT4, FT5, FT6, FT7, FT8,
            FT9, FT10, FS0, FS1, FS2, FS3, FS4, FS5, FS6, FS7, FS8, FS9, FS10, FS11,
        ],
    ];
    const ADDRESSING: Addressing = Addressing {
        shifts: 0,
        shift_matches_size: false,
        index_with_offset: false,
        min_offset: -2048,
        max_offset: 2047,
        registers: 25,
        cheap_selects: false,
        cheap_float_selects: false,
        compares_words: false,
        fast_unaligned: false,
    };
    const LINK: Option<Reg> = Some(RA);
    const BRANCHES: &[Branch] = &[
        flipping("branch"),
        flipping("branch_reversed"),
        flipping("j_unless"),
        flipping("j_far_unless"),
    ];

    fn preserved(features: Features) -> RegSet {
        Self::CALLEE_SAVED | S0.set() | (saved_floats(features) & !Self::overlaid(features))
    }

    fn overlaid(features: Features) -> RegSet {
        if features.has(feature::VECTOR_REGISTERS) { saved_floats(features) } else { RegSet::EMPTY }
    }

    fn widening(form: &Form, number: i64) -> Option<Widening> {
        use Extension::{Sign, Zero};
        let (bits, extension, is_all_it_does) = match form.name {
            "addiw" => (32, Sign, number == 0),
            "andi" if number > 0 => (number.ilog2() as u8 + 1, Zero, number & (number + 1) == 0),
            "srli" if number > 0 => (64 - number as u8, Zero, false),
            "slt" | "sltu" | "slti" | "sltiu" | "snez" | "sgtz" | "bext" => (1, Zero, false),
            "sextb" => (8, Sign, true),
            "sexth" => (16, Sign, true),
            "zexth" => (16, Zero, true),
            "zext.i32" => (32, Zero, true),
            "srai" if number > 0 => (64 - number as u8, Sign, false),
            "srliw" if number > 0 => (32 - number as u8, Zero, false),
            "clz" | "ctz" | "cpop" | "clzw" | "ctzw" | "cpopw" => (7, Zero, false),
            "negw" | "rolw" | "rorw" | "roriw" | "lui" => (32, Sign, false),
            "lb" => (8, Sign, false),
            "lh" => (16, Sign, false),
            "lbu" => (8, Zero, false),
            "lhu" => (16, Zero, false),
            "lwu" => (32, Zero, false),
            "lw" | "addw" | "subw" | "mulw" | "divw" | "divuw" | "remw" | "remuw" | "sllw"
            | "srlw" | "sraw" | "slliw" | "srliw" | "sraiw" => (32, Sign, false),
            _ => return None,
        };
        Some(Widening { bits, extension, is_all_it_does })
    }

    fn tail_call(code: &mut Code, callee: Callee, _: Signature, _: &Assignment) {
        match callee {
            Callee::Symbol(symbol) => form::tail_s(code, symbol),
            Callee::Got(symbol) => {
                form::load_got_s(code, Self::CALLEE, symbol.into());
                form::jr_g(code, Self::CALLEE);
            }
            Callee::Reg(reg) => form::jr_g(code, reg),
        }
    }
}
