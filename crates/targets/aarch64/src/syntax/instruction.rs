//! Assembles one instruction: tries it as it is written, then with what may go unsaid, then as the
//! instruction that it is an alias of.

use bisel_asm::{Assembler, Encoded, Reference, Res, Scanner, split_operands};

use super::system;
use crate::description::names;

/// An alias, its instruction, and where that has the zero register.
#[rustfmt::skip]
const WITH_ZERO: [(&str, &str, usize); 13] = [
    ("cmp", "subs", 0), ("cmn", "adds", 0), ("tst", "ands", 0), ("neg", "sub", 1), ("negs", "subs", 1),
    ("mvn", "orn", 1), ("ngc", "sbc", 1), ("ngcs", "sbcs", 1), ("mneg", "msub", 3), ("smull", "smaddl", 3),
    ("umull", "umaddl", 3), ("smnegl", "smsubl", 3), ("umnegl", "umsubl", 3),
];
const OPPOSITES: [[&str; 2]; 3] = [["add", "sub"], ["adds", "subs"], ["cmp", "cmn"]];
const ATOMIC_STORES: [&str; 8] =
    ["stadd", "stclr", "steor", "stset", "stsmax", "stsmin", "stumax", "stumin"];

/// A specifier, the instruction that takes it, and the relocation. From 512 they are thread-local.
#[rustfmt::skip]
const SPECIFIERS: [(&str, &str, u32); 24] = [
    ("pg_hi21", "adrp", 275), ("lo12", "add", 277), ("got", "adrp", 311), ("got_lo12", "ldr", 312),
    ("abs_g0", "movz", 263), ("abs_g0_nc", "movz", 264), ("abs_g0_nc", "movk", 264), ("abs_g1", "movz", 265),
    ("abs_g1_nc", "movz", 266), ("abs_g1_nc", "movk", 266), ("abs_g2", "movz", 267), ("abs_g2_nc", "movz", 268),
    ("abs_g2_nc", "movk", 268), ("abs_g3", "movz", 269), ("abs_g3", "movk", 269),
    ("gottprel", "adrp", 541), ("gottprel_lo12", "ldr", 542), ("gottprel_lo12_nc", "ldr", 542),
    ("tprel_hi12", "add", 549), ("tprel_lo12", "add", 550), ("tprel_lo12_nc", "add", 551),
    ("tlsdesc", "adrp", 562), ("tlsdesc_lo12", "ldr", 563), ("tlsdesc_lo12", "add", 564),
];
/// `:lo12:` in a load or store, by the log2 of its size.
const LOW12_ACCESS: [u32; 5] = [278, 284, 285, 286, 299];
pub const TLSDESC_CALL: u32 = 569;

pub fn assemble(assembler: &mut Assembler, mnemonic: &str, text: &str) -> Res<()> {
    let mnemonic = &conditional_branch(mnemonic).unwrap_or(mnemonic.into());
    let text = &*spelled_list(text).unwrap_or(text.into());
    let operands = split_operands(text);
    if let ("ldr", [to, value]) = (&**mnemonic, &operands[..])
        && let Some(value) = value.strip_prefix('=')
    {
        return load_value(assembler, to, value);
    } else if let Some((before, after)) =
        text.split_once(':').filter(|(before, _)| !before.contains('"'))
    {
        return with_specifier(assembler, mnemonic, before, after);
    }
    let encoded = encode(assembler, mnemonic, text).or_else(|| {
        let (real, operands) = alias(assembler, mnemonic, &operands)?;
        encode(assembler, &real, &operands)
    });
    let is_known =
        |assembler: &Assembler| assembler.has_mnemonic(mnemonic) || system::is_alias(mnemonic);
    let encoded = encoded.ok_or_else(|| assembler.mismatch(is_known(assembler)))?;
    assembler.emit(encoded)
}

/// The operands with `{v0.4s-v2.4s}` written out.
fn spelled_list(text: &str) -> Option<String> {
    let (before, rest) = text.split_once('{')?;
    let (range, after) = rest.split_once('}')?;
    let (first, last) = range.split_once('-')?;
    let parse = |name: &str| {
        let (reg, lanes) = name.trim_ascii().strip_prefix(['v', 'V'])?.split_once('.')?;
        Some((reg.parse::<u8>().ok().filter(|&number| number < 32)?, lanes.to_string()))
    };
    let ((first, lanes), (last, same)) = (parse(first)?, parse(last)?);
    let all =
        (0..=last.wrapping_sub(first) % 32).map(|step| format!("v{}.{lanes}", (first + step) % 32));
    (lanes == same).then(|| format!("{before}{{{}}}{after}", all.collect::<Vec<_>>().join(", ")))
}

fn conditional_branch(mnemonic: &str) -> Option<String> {
    let condition = match mnemonic.strip_prefix("b.").or(mnemonic.strip_prefix('b'))? {
        "cs" => "hs",
        "cc" => "lo",
        "al" => return Some("b".into()),
        condition => condition,
    };
    names::CC.contains(&condition).then(|| format!("b.{condition}"))
}

/// Shifts and offsets of zero may be left out, and so may the extension that goes with `sp`.
fn encode(assembler: &mut Assembler, mnemonic: &str, text: &str) -> Option<Encoded> {
    if let Some(encoded) =
        assembler.has_mnemonic(mnemonic).then(|| assembler.encode(mnemonic, text))?
    {
        return Some(encoded);
    }
    let lower = text.to_ascii_lowercase();
    let extension = if lower.starts_with('w') { "uxtw" } else { "uxtx" };
    let ends_in_extension = |text: &str| {
        text.rsplit([',', ' ']).next().is_some_and(|last| last.len() == 4 && last.contains("xt"))
    };
    let mut others = Vec::new();
    if let Some(open) = text.strip_suffix(']') {
        others.push(format!(
            "{open}{} #0]",
            if ends_in_extension(&lower[..open.len()]) { "" } else { "," }
        ));
        let without_zero =
            open.rsplit_once(',').filter(|(_, last)| matches!(last.trim_ascii(), "0" | "#0"));
        others.extend(without_zero.map(|(base, _)| format!("{base}]")));
    } else if ends_in_extension(&lower) {
        others.push(format!("{text} #0"));
    } else {
        others.push(format!("{text}, lsl #0"));
        if split_operands(&lower).iter().any(|operand| matches!(*operand, "sp" | "wsp")) {
            others.extend([format!("{text}, {extension} #0"), text.replacen("lsl", extension, 1)]);
        }
    }
    let near_miss = assembler.near_miss.take();
    let encoded = others.iter().find_map(|text| assembler.encode(mnemonic, text));
    assembler.near_miss = near_miss;
    encoded
}

fn alias(assembler: &mut Assembler, mnemonic: &str, operands: &[&str]) -> Option<(String, String)> {
    let is_word = operands.first().is_some_and(|first| first.starts_with(['w', 'W']));
    let with_zero = |position: usize| {
        let (before, after) = operands.split_at_checked(position)?;
        Some([before, &[if is_word { "wzr" } else { "xzr" }], after].concat().join(", "))
    };
    let immediate = operands.split_last().and_then(|(last, rest)| {
        Some((rest.join(", "), assembler.number(last.trim_start_matches('#')).ok()?))
    });
    // The forms take a 32-bit pattern as a signed number.
    let pattern = |bits: i64| {
        if is_word && bits.unsigned_abs() >> 32 == 0 { (bits as i32).into() } else { bits }
    };
    let opposite = OPPOSITES
        .iter()
        .find_map(|pair| Some(pair[1 - pair.iter().position(|name| *name == mnemonic)?]));
    let (real, text) = match (mnemonic, immediate, opposite) {
        ("fmov", ..) if operands.len() == 2 => {
            (mnemonic, float_immediate(operands[0], operands[1])?)
        }
        // GCC extends a byte's sign.
        ("movi", Some((to, number @ -128..0)), _) if to.ends_with(['b', 'B']) => {
            (mnemonic, format!("{to}, #{}", number & 0xff))
        }
        ("mov", Some((to, number)), _) => return move_immediate(&to, pattern(number), is_word),
        ("mov", None, _) if operands.iter().any(|operand| operand.ends_with(']')) => {
            let real = match operands[0].to_ascii_lowercase().as_bytes() {
                [.., b']'] => "ins",
                [b'w' | b'x', ..] => "umov",
                _ => "dup",
            };
            (real, operands.join(", "))
        }
        ("mov", None, _) if operands.len() == 2 => ("add", format!("{}, #0", operands.join(", "))),
        (_, Some((rest, number)), Some(opposite)) if pattern(number) < 0 => {
            (opposite, format!("{rest}, #{}", pattern(number).wrapping_neg()))
        }
        ("and" | "orr" | "eor" | "ands" | "tst", Some((rest, number)), _) => {
            (mnemonic, format!("{rest}, #{}", pattern(number)))
        }
        ("bic" | "orn" | "eon" | "bics", Some((rest, number)), _) => {
            let plain = [("bic", "and"), ("orn", "orr"), ("eon", "eor"), ("bics", "ands")];
            (
                plain.iter().find(|pair| pair.0 == mnemonic)?.1,
                format!("{rest}, #{}", !pattern(number)),
            )
        }
        _ if ATOMIC_STORES.iter().any(|store| mnemonic.starts_with(store)) => {
            return Some((format!("ld{}", &mnemonic[2..]), with_zero(1)?));
        }
        _ => match WITH_ZERO.iter().find(|(alias, ..)| *alias == mnemonic) {
            Some(&(_, real, position)) => (real, with_zero(position)?),
            None => return system::alias(mnemonic, operands),
        },
    };
    Some((real.into(), text))
}

/// The constants are ±(16 + fraction) / 16 × 2^exponent, with an exponent from -3 to 4.
fn float_immediate(to: &str, text: &str) -> Option<String> {
    let wanted: f64 = text.trim_start_matches('#').parse().ok()?;
    if wanted.to_bits() == 0 {
        return Some(format!("{to}, {}", if to.starts_with(['d', 'D']) { "xzr" } else { "wzr" }));
    }
    let value = |bits: i32| {
        let size = f64::from(16 + (bits & 15)) / 16.0 * 2f64.powi(((bits >> 4 & 7) ^ 4) - 3);
        if bits < 128 { size } else { -size }
    };
    Some(format!("{to}, #{:#04x}", (0..256).find(|&bits| value(bits) == wanted)?))
}

fn move_immediate(to: &str, number: i64, is_word: bool) -> Option<(String, String)> {
    let (mask, zero) = if is_word { (u32::MAX.into(), "wzr") } else { (u64::MAX, "xzr") };
    if is_word && i32::try_from(number).is_err() {
        return None;
    }
    let wide = [("movz", number as u64 & mask), ("movn", !number as u64 & mask)]
        .into_iter()
        .find_map(|(name, bits)| {
            let shift = (0..64).step_by(16).find(|shift| bits & !(0xffff << shift) == 0)?;
            Some((name.into(), format!("{to}, #{}, lsl #{shift}", bits >> shift)))
        });
    wide.or(Some(("orr".into(), format!("{to}, {zero}, #{number}"))))
}

/// `ldr to, =value`, without a pool: a number is built in pieces, and an address comes from the GOT.
fn load_value(assembler: &mut Assembler, to: &str, text: &str) -> Res<()> {
    let value = assembler.evaluate(text)?;
    let Some(number) = value.as_number() else {
        let (page, low, rest) = match value.addend {
            0 => (":got:", "ldr", format!("{to}, [{to}, :got_lo12:{text}]")),
            _ => ("", "add", format!("{to}, {to}, :lo12:{text}")),
        };
        assemble(assembler, "adrp", &format!("{to}, {page}{text}"))?;
        return assemble(assembler, low, &rest);
    };
    let bits = if to.starts_with(['w', 'W']) { 32 } else { 64 };
    assembler.emit_form("movz", &format!("{to}, #{}, lsl #0", number & 0xffff))?;
    let mut pieces = (16..bits).step_by(16).map(|shift| (number >> shift & 0xffff, shift));
    pieces.try_for_each(|(piece, shift)| match piece {
        0 => Ok(()),
        _ => assembler.emit_form("movk", &format!("{to}, #{piece}, lsl #{shift}")),
    })
}

/// The operands are `before:after`, and `after` is `specifier:target` and the rest.
fn with_specifier(assembler: &mut Assembler, mnemonic: &str, before: &str, after: &str) -> Res<()> {
    let mut scanner = Scanner::new(after);
    let specifier = &*scanner.word().to_ascii_lowercase();
    scanner.expect(":")?;
    let target = assembler.expression(&mut scanner)?;
    let (filler, shift) = match (mnemonic, specifier.strip_prefix("abs_g")) {
        ("adrp", _) => (".", 0),
        (_, Some(group)) => {
            ("0", 16 * group.bytes().next().map_or(0, |digit| u32::from(digit & 3)))
        }
        _ => ("0", if specifier == "tprel_hi12" { 12 } else { 0 }),
    };
    let rest = if scanner.peek().is_none() && shift > 0 {
        &format!(", lsl #{shift}")
    } else {
        scanner.rest
    };
    let encoded = encode(assembler, mnemonic, &format!("{before}{filler}{rest}"));
    let mut encoded =
        encoded.ok_or_else(|| assembler.mismatch(assembler.has_mnemonic(mnemonic)))?;
    encoded.instruction.iter_mut().for_each(|(_, filled)| *filled = None);
    let word = encoded.bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    let is_scaled_access = word & 0x3b00_0000 == 0x3900_0000;
    let log2 = if word & 0x0480_0000 == 0x0480_0000 { 4 } else { word >> 30 };
    let listed = SPECIFIERS.iter().find(|&&(name, user, _)| (name, user) == (specifier, mnemonic));
    let elf = match listed {
        Some(&(.., elf)) if mnemonic != "ldr" || (is_scaled_access && log2 == 3) => elf,
        None if specifier == "lo12" && is_scaled_access => LOW12_ACCESS[log2 as usize],
        _ => return Err(format!("`:{specifier}:` is not supported in this instruction")),
    };
    if elf >= 512 {
        assembler.mark_thread_local(&target);
    }
    assembler.emit(Encoded { references: vec![Reference { offset: 0, elf, target }], ..encoded })
}
