//! Assembles one instruction, or the several that a pseudo-instruction stands for.
//!
//! As in other assemblers, an instruction is compressed if the C extension is on and it can be.
//! Branches are the exception: they never are.

use bisel_asm::{Assembler, Encoded, Reference, Res, Scanner, Value, split_operands};

use super::{pseudo, register};
use crate::description::reg::ZERO;
use crate::description::{feature, names};

const GOT_HIGH: u32 = 20;
const TLS_GOT_HIGH: u32 = 21;
const TLS_GD_HIGH: u32 = 22;
const PCREL_HIGH: u32 = 23;
const PCREL_LOW: u32 = 24;

/// A specifier, its relocation, and whether that is thread-local. One of the low part is followed
/// by its twin for stores.
#[rustfmt::skip]
const SPECIFIERS: [(&str, u32, bool); 9] = [
    ("got_pcrel_hi", GOT_HIGH, false), ("tls_ie_pcrel_hi", TLS_GOT_HIGH, true), ("tls_gd_pcrel_hi", TLS_GD_HIGH, true),
    ("pcrel_hi", PCREL_HIGH, false), ("pcrel_lo", PCREL_LOW, false), ("hi", 26, false), ("lo", 27, false),
    ("tprel_hi", 29, true), ("tprel_lo", 30, true),
];
const LOADS: [&str; 7] = ["lb", "lh", "lw", "ld", "lbu", "lhu", "lwu"];
/// With a symbol, these also name a register for its address.
const OTHER_ACCESSES: [&str; 8] = ["sb", "sh", "sw", "sd", "flw", "fld", "fsw", "fsd"];

pub fn assemble(assembler: &mut Assembler, mnemonic: &str, text: &str) -> Res<()> {
    if let Some(plain) = mnemonic.strip_prefix("c.") {
        return compressed(assembler, plain, text);
    }
    let operands = split_operands(text);
    let is_symbol = |text: &str| !text.ends_with(')');
    match (mnemonic, &operands[..]) {
        _ if operands.iter().any(|operand| operand.starts_with('%')) => {
            with_specifier(assembler, mnemonic, &operands)
        }
        ("li", [to, value]) => {
            let number = assembler.number(value)?;
            load_number(assembler, to, number)
        }
        ("la" | "lla" | "lga" | "la.tls.ie" | "la.tls.gd", [to, target]) => {
            load_address(assembler, mnemonic, to, target)
        }
        (_, [to, target]) if LOADS.contains(&mnemonic) && is_symbol(target) => {
            relative_pair(assembler, to, target, PCREL_HIGH, mnemonic, &format!("{to}, 0({to})"))
        }
        (_, [value, target, base]) if OTHER_ACCESSES.contains(&mnemonic) => relative_pair(
            assembler,
            base,
            target,
            PCREL_HIGH,
            mnemonic,
            &format!("{value}, 0({base})"),
        ),
        ("call" | "tail", [target]) => {
            assembler.emit_form(mnemonic, target.trim_end_matches("@plt"))
        }
        _ => {
            let (real, text) = pseudo::resolve(assembler, mnemonic, &operands);
            match real
                .strip_prefix('b')
                .and_then(|test| names::TEST.iter().position(|name| *name == test))
            {
                Some(test) => branch(assembler, test, &text),
                None => {
                    let encoded = encode(assembler, &real, &text, true)?;
                    assembler.emit(encoded)
                }
            }
        }
    }
}

/// The rounding mode may go unsaid, and an address without an offset may be written with 0.
fn encode(
    assembler: &mut Assembler,
    mnemonic: &str,
    text: &str,
    may_compress: bool,
) -> Res<Encoded> {
    // With `zero` as the result, a compressed instruction would be a hint or be reserved.
    let first = register(&Scanner::new(text).word().to_ascii_lowercase());
    let discards = first == Some(ZERO) && !matches!(mnemonic, "sw" | "sd" | "jalr");
    let features = assembler.features;
    if discards || !may_compress {
        assembler.features = features.without(feature::C);
    }
    let encoded = assembler.encode(mnemonic, text).or_else(|| {
        let other = match text.rsplit_once(',') {
            Some((before, last)) if last.trim_ascii().starts_with("0(") => {
                format!("{before}, {}", &last.trim_ascii()[1..])
            }
            _ if mnemonic.starts_with('f') => format!("{text}, dyn"),
            _ => return None,
        };
        assembler.encode(mnemonic, &other)
    });
    assembler.features = features;
    let mut encoded =
        encoded.ok_or_else(|| assembler.mismatch(assembler.has_mnemonic(mnemonic)))?;
    // A trace could not tell a vector register from the float register that shares its number.
    encoded.instruction.take_if(|it| it.0.form.features.has(feature::V));
    Ok(encoded)
}

/// `c.NAME`, whose first operand is often both the result and an input.
fn compressed(assembler: &mut Assembler, plain: &str, text: &str) -> Res<()> {
    let first = text.split(',').next().unwrap_or_default();
    let doubled = [
        "addi", "addiw", "addi16sp", "slli", "srli", "srai", "andi", "add", "addw", "sub", "subw",
        "and", "or", "xor",
    ];
    let text = if doubled.contains(&plain) { format!("{first}, {text}") } else { text.into() };
    let plain = plain.trim_end_matches("16sp").trim_end_matches("4spn").trim_end_matches("sp");
    let features = assembler.features;
    assembler.features = features.with(feature::C);
    let (real, text) = pseudo::resolve(assembler, plain, &split_operands(&text));
    let encoded = encode(assembler, &real, &text, true);
    assembler.features = features;
    match encoded? {
        encoded if encoded.bytes.len() == 2 => assembler.emit(encoded),
        _ => Err("no supported compressed instruction takes these operands".into()),
    }
}

/// One that may not reach becomes the opposite branch around a jump.
fn branch(assembler: &mut Assembler, test: usize, text: &str) -> Res<()> {
    let mnemonic = |test: usize| format!("b{}", names::TEST[test]);
    let near =
        assembler.encode(&mnemonic(test), text).filter(|encoded| encoded.references.is_empty());
    if let Some(encoded) = near {
        return assembler.emit(encoded);
    }
    let [x, y, target] = split_operands(text)[..] else { return Err(assembler.mismatch(true)) };
    let place = assembler.evaluate(target)?;
    assembler.emit_form(&mnemonic(test ^ 1), &format!("{x}, {y}, .+8"))?;
    if place.as_number().is_some() || assembler.evaluate(target)? != place {
        return Err("a target at a distance from the branch is out of range".into());
    }
    assembler.emit_form("j", target)
}

fn load_number(assembler: &mut Assembler, to: &str, number: i64) -> Res<()> {
    let low = number << 52 >> 52;
    let high = number.wrapping_sub(low) >> 12;
    let mut step = |mnemonic: &str, operands: String| {
        assemble(assembler, mnemonic, &format!("{to}, {operands}"))
    };
    if high == 0 {
        return step("addi", format!("zero, {low}"));
    } else if i32::try_from(number).is_ok() {
        step("lui", format!("{}", high & 0xf_ffff))?;
        // Just below 2^31, `lui` gives a negative number, and only a sum of words wraps back.
        let add = if high == 0x8_0000 { "addiw" } else { "addi" };
        return if low == 0 { Ok(()) } else { step(add, format!("{to}, {low}")) };
    }
    load_number(assembler, to, high >> high.trailing_zeros())?;
    assemble(assembler, "slli", &format!("{to}, {to}, {}", 12 + high.trailing_zeros()))?;
    if low == 0 { Ok(()) } else { assemble(assembler, "addi", &format!("{to}, {to}, {low}")) }
}

fn load_address(assembler: &mut Assembler, mnemonic: &str, to: &str, target: &str) -> Res<()> {
    let value = assembler.evaluate(target)?;
    let (load, add) = (("ld", format!("{to}, 0({to})")), ("addi", format!("{to}, {to}, 0")));
    let (elf, (second, operands)) = match (mnemonic, value.as_number()) {
        (_, Some(number)) => return load_number(assembler, to, number),
        ("la.tls.ie", _) => (TLS_GOT_HIGH, load),
        ("la.tls.gd", _) => (TLS_GD_HIGH, add),
        ("la" | "lga", _) if value.addend == 0 && assembler.distance_to(&value).is_none() => {
            (GOT_HIGH, load)
        }
        _ => (PCREL_HIGH, add),
    };
    relative_pair(assembler, to, target, elf, second, &operands)
}

/// An `auipc` into `base`, and the instruction that completes it.
fn relative_pair(
    assembler: &mut Assembler,
    base: &str,
    target: &str,
    elf: u32,
    second: &str,
    operands: &str,
) -> Res<()> {
    let (start, target) = (assembler.here(), assembler.evaluate(target)?);
    if matches!(elf, TLS_GOT_HIGH | TLS_GD_HIGH) {
        assembler.mark_thread_local(&target);
    }
    relocated(assembler, "auipc", &format!("{base}, 0"), elf, false, target)?;
    relocated(assembler, second, operands, PCREL_LOW, true, start)
}

fn with_specifier(assembler: &mut Assembler, mnemonic: &str, operands: &[&str]) -> Res<()> {
    let at = operands.iter().position(|operand| operand.starts_with('%')).unwrap_or_default();
    let mut scanner = Scanner::new(&operands[at][1..]);
    let specifier = scanner.word();
    scanner.expect("(")?;
    let target = assembler.expression(&mut scanner)?;
    scanner.expect(")")?;
    let with = |number: i64| {
        let filled = format!("{number}{}", scanner.rest);
        [&operands[..at], &[&filled], &operands[at + 1..]].concat().join(", ")
    };
    let (real, number) = match (specifier, target.as_number()) {
        // It only helps linkers that shorten code.
        ("tprel_add", _) => return assemble(assembler, mnemonic, &operands[..at].join(", ")),
        ("hi", Some(number)) => (mnemonic, number.wrapping_add(0x800) >> 12 & 0xf_ffff),
        ("lo", Some(number)) => (mnemonic, number << 52 >> 52),
        _ => {
            let found = SPECIFIERS.iter().find(|(name, ..)| *name == specifier);
            let &(_, elf, is_thread_local) =
                found.ok_or_else(|| format!("`%{specifier}` is not supported"))?;
            if is_thread_local {
                assembler.mark_thread_local(&target);
            }
            let (real, text) = pseudo::resolve(assembler, mnemonic, &split_operands(&with(0)));
            return relocated(assembler, &real, &text, elf, specifier.ends_with("lo"), target);
        }
    };
    let (real, text) = pseudo::resolve(assembler, real, &split_operands(&with(number)));
    let encoded = encode(assembler, &real, &text, true)?;
    assembler.emit(encoded)
}

/// An instruction whose immediate is 0 until the linker fills in the high or the low part.
fn relocated(
    assembler: &mut Assembler,
    mnemonic: &str,
    text: &str,
    elf: u32,
    is_low: bool,
    target: Value,
) -> Res<()> {
    let encoded = encode(assembler, mnemonic, text, false)?;
    let elf = match (encoded.bytes[0] & 0x7f, is_low) {
        (0x17 | 0x37, false) | (0x03 | 0x07 | 0x13 | 0x1b | 0x67, true) => elf,
        (0x23 | 0x27, true) => elf + 1,
        _ => return Err("this instruction cannot take that part of an address".into()),
    };
    assembler.emit(Encoded { references: vec![Reference { offset: 0, elf, target }], ..encoded })
}
