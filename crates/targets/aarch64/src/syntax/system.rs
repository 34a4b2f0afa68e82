//! The names of system registers, cache operations and hints, which the forms take as numbers.

/// With `op0`, `op1`, `CRn`, `CRm` and `op2`.
#[rustfmt::skip]
const REGISTERS: [(&str, [u8; 5]); 58] = [
    ("midr_el1", [3, 0, 0, 0, 0]), ("mpidr_el1", [3, 0, 0, 0, 5]), ("revidr_el1", [3, 0, 0, 0, 6]),
    ("id_aa64pfr0_el1", [3, 0, 0, 4, 0]), ("id_aa64pfr1_el1", [3, 0, 0, 4, 1]), ("id_aa64dfr0_el1", [3, 0, 0, 5, 0]),
    ("id_aa64isar0_el1", [3, 0, 0, 6, 0]), ("id_aa64isar1_el1", [3, 0, 0, 6, 1]), ("id_aa64isar2_el1", [3, 0, 0, 6, 2]),
    ("id_aa64mmfr0_el1", [3, 0, 0, 7, 0]), ("id_aa64mmfr1_el1", [3, 0, 0, 7, 1]), ("id_aa64mmfr2_el1", [3, 0, 0, 7, 2]),
    ("sctlr_el1", [3, 0, 1, 0, 0]), ("cpacr_el1", [3, 0, 1, 0, 2]), ("ttbr0_el1", [3, 0, 2, 0, 0]),
    ("ttbr1_el1", [3, 0, 2, 0, 1]), ("tcr_el1", [3, 0, 2, 0, 2]), ("spsr_el1", [3, 0, 4, 0, 0]), ("elr_el1", [3, 0, 4, 0, 1]),
    ("sp_el0", [3, 0, 4, 1, 0]), ("spsel", [3, 0, 4, 2, 0]), ("currentel", [3, 0, 4, 2, 2]), ("esr_el1", [3, 0, 5, 2, 0]),
    ("far_el1", [3, 0, 6, 0, 0]), ("par_el1", [3, 0, 7, 4, 0]), ("mair_el1", [3, 0, 10, 2, 0]), ("vbar_el1", [3, 0, 12, 0, 0]),
    ("contextidr_el1", [3, 0, 13, 0, 1]), ("tpidr_el1", [3, 0, 13, 0, 4]), ("cntkctl_el1", [3, 0, 14, 1, 0]),
    ("ccsidr_el1", [3, 1, 0, 0, 0]), ("clidr_el1", [3, 1, 0, 0, 1]), ("csselr_el1", [3, 2, 0, 0, 0]),
    ("ctr_el0", [3, 3, 0, 0, 1]), ("dczid_el0", [3, 3, 0, 0, 7]), ("rndr", [3, 3, 2, 4, 0]), ("rndrrs", [3, 3, 2, 4, 1]),
    ("nzcv", [3, 3, 4, 2, 0]), ("daif", [3, 3, 4, 2, 1]), ("dit", [3, 3, 4, 2, 5]), ("fpcr", [3, 3, 4, 4, 0]),
    ("fpsr", [3, 3, 4, 4, 1]), ("pmcr_el0", [3, 3, 9, 12, 0]), ("pmcntenset_el0", [3, 3, 9, 12, 1]),
    ("pmccntr_el0", [3, 3, 9, 13, 0]), ("pmuserenr_el0", [3, 3, 9, 14, 0]), ("tpidr_el0", [3, 3, 13, 0, 2]),
    ("tpidrro_el0", [3, 3, 13, 0, 3]), ("cntfrq_el0", [3, 3, 14, 0, 0]), ("cntpct_el0", [3, 3, 14, 0, 1]),
    ("cntvct_el0", [3, 3, 14, 0, 2]), ("cntp_tval_el0", [3, 3, 14, 2, 0]), ("cntp_ctl_el0", [3, 3, 14, 2, 1]),
    ("cntv_tval_el0", [3, 3, 14, 3, 0]), ("cntv_ctl_el0", [3, 3, 14, 3, 1]), ("hcr_el2", [3, 4, 1, 1, 0]),
    ("spsr_el2", [3, 4, 4, 0, 0]), ("elr_el2", [3, 4, 4, 0, 1]),
];

/// The fields of `sys`: `op1`, `CRn`, `CRm` and `op2`.
#[rustfmt::skip]
const OPERATIONS: [(&str, &str, [u8; 4]); 15] = [
    ("dc", "zva", [3, 7, 4, 1]), ("dc", "cvac", [3, 7, 10, 1]), ("dc", "cvau", [3, 7, 11, 1]), ("dc", "civac", [3, 7, 14, 1]),
    ("dc", "ivac", [0, 7, 6, 1]), ("dc", "isw", [0, 7, 6, 2]), ("dc", "csw", [0, 7, 10, 2]), ("dc", "cisw", [0, 7, 14, 2]),
    ("ic", "ivau", [3, 7, 5, 1]), ("ic", "iallu", [0, 7, 5, 0]), ("ic", "ialluis", [0, 7, 1, 0]),
    ("tlbi", "vmalle1", [0, 8, 7, 0]), ("tlbi", "vmalle1is", [0, 8, 3, 0]), ("tlbi", "vae1", [0, 8, 7, 1]), ("tlbi", "vae1is", [0, 8, 3, 1]),
];

/// With the operand, if there is one.
#[rustfmt::skip]
const HINTS: [(&str, &str, u8); 16] = [
    ("nop", "", 0), ("yield", "", 1), ("wfe", "", 2), ("wfi", "", 3), ("sev", "", 4), ("sevl", "", 5), ("xpaclri", "", 7),
    ("csdb", "", 20), ("paciasp", "", 25), ("pacibsp", "", 27), ("autiasp", "", 29), ("autibsp", "", 31),
    ("bti", "", 32), ("bti", "c", 34), ("bti", "j", 36), ("bti", "jc", 38),
];

#[rustfmt::skip]
const BARRIERS: [(&str, u8); 13] = [
    ("oshld", 1), ("oshst", 2), ("osh", 3), ("nshld", 5), ("nshst", 6), ("nsh", 7), ("ishld", 9), ("ishst", 10),
    ("ish", 11), ("ld", 13), ("st", 14), ("sy", 15), ("", 15),
];

pub fn is_alias(mnemonic: &str) -> bool {
    OPERATIONS.iter().any(|(name, ..)| *name == mnemonic)
        || HINTS.iter().any(|(name, ..)| *name == mnemonic)
}

pub fn alias(mnemonic: &str, operands: &[&str]) -> Option<(String, String)> {
    let register = |name: &str| {
        let (_, [op0, op1, n, m, op2]) =
            REGISTERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(format!("s{op0}_{op1}_c{n}_c{m}_{op2}"))
    };
    let first = &*operands.first().unwrap_or(&"").to_ascii_lowercase();
    let (real, text) = match (mnemonic, operands) {
        ("mrs", [to, name]) => (mnemonic, format!("{to}, {}", register(name)?)),
        ("msr", [name, from]) => (mnemonic, format!("{}, {from}", register(name)?)),
        ("dc" | "ic" | "tlbi", [_] | [_, _]) => {
            let (.., [op1, n, m, op2]) =
                OPERATIONS.iter().find(|each| (each.0, each.1) == (mnemonic, first))?;
            ("sys", format!("#{op1}, c{n}, c{m}, #{op2}, {}", operands.get(1).unwrap_or(&"xzr")))
        }
        ("dmb" | "dsb" | "isb" | "clrex", [] | [_]) => {
            (mnemonic, format!("#{}", BARRIERS.iter().find(|(name, _)| *name == first)?.1))
        }
        (_, [] | [_]) => (
            "hint",
            format!("#{}", HINTS.iter().find(|each| (each.0, each.1) == (mnemonic, first))?.2),
        ),
        _ => return None,
    };
    Some((real.into(), text))
}
