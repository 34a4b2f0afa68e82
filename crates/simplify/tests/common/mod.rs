//! Targets as the passes see them, without depending on any.

use bisel_ir::{Inst, Module, Op, Type};
use bisel_simplify::{AFTER_LEGALIZING, Addressing, BEFORE_LEGALIZING, Environment, Pass};

pub const TARGETS: [&str; 3] = ["rich", "indexed", "plain"];

fn is_legal(inst: &Inst) -> bool {
    !(inst.op == Op::Select && inst.ty().is_float())
}

/// The three are like x86-64, AArch64 and RISC-V.
pub fn environment<'a>(target: &str, module: &'a Module) -> Environment<'a> {
    let rich = Addressing::default();
    let small = Addressing {
        index_with_offset: false,
        min_offset: -256,
        max_offset: 2047,
        registers: 28,
        ..rich
    };
    let addressing = match target {
        "rich" => rich,
        "indexed" => Addressing { shift_matches_size: true, cheap_float_selects: true, ..small },
        _ => Addressing {
            shifts: 0,
            cheap_selects: false,
            compares_words: false,
            fast_unaligned: false,
            ..small
        },
    };
    assert_eq!(module.pointer, Type::I64);
    Environment {
        module,
        is_legal: &is_legal,
        for_size: false,
        is_legalized: false,
        addressing,
        log: None,
    }
}

pub fn passes() -> impl Iterator<Item = (&'static str, Pass)> {
    BEFORE_LEGALIZING.iter().chain(AFTER_LEGALIZING).copied()
}
