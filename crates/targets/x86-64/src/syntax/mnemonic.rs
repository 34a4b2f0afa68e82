//! Turns the other names of instructions, and the operands that may go unsaid, into what the forms
//! have. Operands are in AT&T's order.

use bisel_asm::Value;

use super::operand::{Kind, Operand};

#[rustfmt::skip]
const RENAMED: [(&str, &str); 24] = [
    ("cbw", "cbtw"), ("cwde", "cwtl"), ("cdqe", "cltq"), ("cwd", "cwtd"), ("cdq", "cltd"), ("cqo", "cqto"),
    ("pushf", "pushfq"), ("popf", "popfq"), ("movsxd", "movslq"), ("xlat", "xlatb"), ("ud2a", "ud2"),
    ("stosd", "stosl"), ("lodsd", "lodsl"), ("scasd", "scasl"), ("insd", "insl"), ("outsd", "outsl"),
    ("loopz", "loope"), ("loopnz", "loopne"), ("fwait", "wait"), ("fucompi", "fucomip"), ("fcompi", "fcomip"),
    ("fildq", "fildll"), ("fistpq", "fistpll"), ("fisttpq", "fisttpll"),
];

#[rustfmt::skip]
const CONDITIONS: [(&str, &str); 14] = [
    ("c", "b"), ("nae", "b"), ("nc", "ae"), ("nb", "ae"), ("z", "e"), ("nz", "ne"), ("na", "be"),
    ("nbe", "a"), ("pe", "p"), ("po", "np"), ("nge", "l"), ("nl", "ge"), ("ng", "le"), ("nle", "g"),
];

/// The predicates of `cmpps` and its kin, by number. SSE has the first 8.
#[rustfmt::skip]
const PREDICATES: [&str; 16] = [
    "eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord", "eq_uq", "nge", "ngt", "false", "neq_oq", "ge", "gt", "true",
];
/// The halves that `pclmulqdq` multiplies, and its immediate for them.
const HALVES: [(&str, i64); 4] = [("lqlq", 0x00), ("hqlq", 0x01), ("lqhq", 0x10), ("hqhq", 0x11)];

pub const SUFFIXES: [(char, u32); 4] = [('b', 1), ('w', 2), ('l', 4), ('q', 8)];

/// The mnemonic without its last letter, and the size that that could stand for.
pub fn split_suffix(mnemonic: &str) -> Option<(&str, u32)> {
    SUFFIXES.iter().find_map(|&(letter, size)| Some((mnemonic.strip_suffix(letter)?, size)))
}

/// What AT&T's syntax adds to a mnemonic to say that its memory operand has this size.
pub fn suffix_for(mnemonic: &str, size: u32) -> &'static str {
    let is_x87 = mnemonic.starts_with('f');
    match (size, is_x87, mnemonic.starts_with("fi")) {
        (2, _, true) | (4, true, false) => "s",
        (4, _, true) | (8, true, false) | (4, false, _) => "l",
        (8, _, true) => "ll",
        (10, ..) => "t",
        (1, ..) => "b",
        (2, ..) => "w",
        (8, ..) => "q",
        (16, ..) => "x",
        (32, ..) => "y",
        _ => "z",
    }
}

pub fn rename(mnemonic: &str) -> String {
    if let Some((_, name)) = RENAMED.iter().find(|(other, _)| *other == mnemonic) {
        return name.to_string();
    }
    let conditional = |head: &str| {
        let rest = mnemonic.strip_prefix(head)?;
        let usual = |name: &str| CONDITIONS.iter().find(|(other, _)| *other == name);
        let &(other, name) = usual(rest).or_else(|| usual(split_suffix(rest)?.0))?;
        Some(format!("{head}{name}{}", &rest[other.len()..]))
    };
    ["j", "set", "cmov"].into_iter().find_map(conditional).unwrap_or(mnemonic.into())
}

/// The plain mnemonic and the immediate, for one that spells its immediate out.
fn spelled_immediate(mnemonic: &str) -> Option<(String, i64)> {
    let (v, name) = mnemonic.strip_prefix('v').map_or(("", mnemonic), |name| ("v", name));
    if let Some(halves) = name.strip_prefix("pclmul") {
        let &(_, number) =
            HALVES.iter().find(|(known, _)| halves.strip_suffix("dq") == Some(known))?;
        return Some((format!("{v}pclmulqdq"), number));
    }
    let rest = name.strip_prefix("cmp")?;
    let kind = ["ps", "pd", "ss", "sd"].into_iter().find(|kind| rest.ends_with(kind))?;
    let known = if v.is_empty() { &PREDICATES[..8] } else { &PREDICATES };
    let number = known.iter().position(|predicate| rest.strip_suffix(kind) == Some(predicate))?;
    Some((format!("{v}cmp{kind}"), number as i64))
}

pub fn complete(mnemonic: &mut String, operands: &mut Vec<Operand>, is_intel: bool) {
    if let Some((plain, number)) = spelled_immediate(mnemonic) {
        *mnemonic = plain;
        return operands.insert(0, Kind::Immediate(Value::number(number)).into());
    }
    let name = mnemonic.clone();
    let is = |stems: &[&str]| {
        stems.contains(&&*name)
            || split_suffix(&name).is_some_and(|(stem, _)| stems.contains(&stem))
    };
    let is_wide =
        |operand: &Operand| operand.reg_name().is_some() && operand.known_size() == Some(8);
    match &mut operands[..] {
        [_] if is(&["rol", "ror", "rcl", "rcr", "shl", "sal", "shr", "sar"]) => {
            operands.insert(0, Kind::Immediate(Value::number(1)).into())
        }
        [_, _] if is(&["pblendvb", "blendvps", "blendvpd", "sha256rnds2"]) => {
            operands.insert(0, Operand::reg("xmm0"))
        }
        [_, _] if is(&["shld", "shrd"]) => operands.insert(0, Operand::reg("cl")),
        [Operand { kind: Kind::Immediate(_), .. }, _] if is(&["imul"]) => {
            operands.push(operands[1].clone())
        }
        [Operand { kind: Kind::Immediate(value), .. }, to] if is(&["mov"]) && is_wide(to) => {
            if value.as_number().is_some_and(|number| i32::try_from(number).is_err()) {
                *mnemonic = name.replace("mov", "movabs");
            }
        }
        [from, _] if matches!(&*name, "movzx" | "movsx" | "movslq") => {
            if let (Some(size), true) = (from.known_size(), name.ends_with('x')) {
                *mnemonic = format!("{}{}", &name[..4], suffix_for(&name, size));
            }
            from.size = None;
        }
        [from, to] if name.ends_with("movd") && (is_wide(from) || is_wide(to)) => {
            *mnemonic = name.replace("movd", "movq")
        }
        _ if name.starts_with('f') => complete_x87(mnemonic, operands, is_intel),
        _ => complete_string(mnemonic, operands),
    }
}

/// A string instruction's operands can only repeat what is implied, and tell the size.
fn complete_string(mnemonic: &mut String, operands: &mut Vec<Operand>) {
    let Some((stem, suffix)) = mnemonic.split_at_checked(4) else { return };
    let is_implied = |operand: &Operand, implied: &str| match &operand.kind {
        Kind::Reg(name) => implied == "a" && ["al", "ax", "eax", "rax"].contains(&&**name),
        Kind::Memory(address) => {
            address.base.as_deref() == Some(implied)
                && address.index.is_none()
                && address.displacement == Value::default()
                && matches!(address.segment.as_deref(), None | Some("es" | "ds"))
        }
        _ => false,
    };
    let implied = match stem {
        "movs" => ["rsi", "rdi"],
        "cmps" => ["rdi", "rsi"],
        "stos" => ["a", "rdi"],
        "lods" => ["rsi", "a"],
        "scas" => ["rdi", "a"],
        _ => return,
    };
    let is_plain = match &operands[..] {
        [] => true,
        [only] => {
            implied.contains(&"a")
                && implied.iter().any(|each| *each != "a" && is_implied(only, each))
        }
        [first, second] => is_implied(first, implied[0]) && is_implied(second, implied[1]),
        _ => false,
    };
    let suffix = match (suffix, operands.iter().find_map(Operand::known_size)) {
        ("d", _) => "l",
        ("", Some(size)) => suffix_for(stem, size),
        _ => suffix,
    };
    if is_plain {
        *mnemonic = format!("{stem}{suffix}");
        operands.clear();
    }
}

fn complete_x87(mnemonic: &mut String, operands: &mut Vec<Operand>, is_intel: bool) {
    let (top, second) = (Operand::reg("st(0)"), Operand::reg("st(1)"));
    let arithmetic = ["fadd", "fmul", "fsub", "fsubr", "fdiv", "fdivr"];
    let pops = mnemonic.strip_suffix('p').is_some_and(|stem| arithmetic.contains(&stem));
    let takes_two = arithmetic.contains(&&**mnemonic)
        || mnemonic.contains("comi")
        || mnemonic.starts_with("fcmov");
    let takes_one = ["fxch", "fcom", "fcomp", "fucom", "fucomp"].contains(&&**mnemonic);
    if operands.is_empty() && (pops || takes_one || mnemonic.contains("comi")) {
        operands.push(second);
    } else if operands.is_empty() && mnemonic == "fnstsw" {
        operands.push(Operand::reg("ax"));
    }
    match &operands[..] {
        [only] if pops && only.reg_name().is_some() => operands.insert(0, top),
        [only] if takes_two && only.reg_name().is_some() => operands.push(top),
        _ => {}
    }
    // AT&T's syntax has these two the wrong way round, unless the result goes to the top.
    let writes_below = operands.get(1).is_some_and(|to| to.reg_name() != Some("st(0)"));
    if is_intel
        && (pops || writes_below)
        && (mnemonic.starts_with("fsub") || mnemonic.starts_with("fdiv"))
    {
        let rest = &mnemonic[4..];
        let rest = rest.strip_prefix('r').map_or(format!("r{rest}"), String::from);
        *mnemonic = format!("{}{rest}", &mnemonic[..4]);
    }
}
