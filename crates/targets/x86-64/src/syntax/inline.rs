//! The constraints and operand modifiers of inline assembly, as GCC defines them.

use bisel_emit::{Class, Constraint, Reg, RegSet, Shown};
use bisel_ir::Type;

use super::operand::{HIGH_BYTES, names_of_size, register};
use crate::description::reg::*;

pub fn constraint(code: &str) -> Option<Constraint> {
    use Constraint::{Number, Registers, Stack};
    Some(match code {
        "r" | "q" | "l" => Registers(RegSet::span(RAX, R15)),
        "R" => Registers(RegSet::span(RAX, RDI)),
        "Q" => Registers(RegSet::span(RAX, RBX)),
        "a" => Registers(RAX.set()),
        "b" => Registers(RBX.set()),
        "c" => Registers(RCX.set()),
        "d" => Registers(RDX.set()),
        "S" => Registers(RSI.set()),
        "D" => Registers(RDI.set()),
        "A" => Constraint::Pair(RAX, RDX),
        "x" | "v" | "X" | "Yi" | "Yt" | "Y2" => Registers(RegSet::span(XMM0, XMM15)),
        "Yz" => Registers(XMM0.set()),
        "f" => Stack(None),
        "t" => Stack(Some(0)),
        "u" => Stack(Some(1)),
        "I" => Number(|k| (0..32).contains(&k)),
        "J" => Number(|k| (0..64).contains(&k)),
        "K" => Number(|k| i8::try_from(k).is_ok()),
        "L" => Number(|k| matches!(k, 0xff | 0xffff | 0xffff_ffff)),
        "M" => Number(|k| (0..4).contains(&k)),
        "N" => Number(|k| u8::try_from(k).is_ok()),
        "O" => Number(|k| (0..128).contains(&k)),
        "e" => Number(|k| i32::try_from(k).is_ok()),
        "Z" => Number(|k| u32::try_from(k).is_ok()),
        "Ws" => Constraint::Symbol,
        _ => named(&code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase()),
    })
}

fn named(name: &str) -> Constraint {
    let depth = || name.strip_prefix("st(")?.strip_suffix(')')?.parse().ok();
    if let Some((reg, _)) = register(name) {
        Constraint::Registers(reg.set())
    } else if let Some(number) = HIGH_BYTES.iter().position(|high| *high == name) {
        Constraint::Within(Reg(number as u8))
    } else if let Some(condition) = name.strip_prefix("@cc") {
        Constraint::Flag(format!("set{condition} ${{0:b}}\nmovzbl ${{0:b}}, $0"))
    } else if let Some(depth) = (name == "st").then_some(0).or_else(depth) {
        Constraint::Stack(Some(depth))
    } else {
        Constraint::Foreign
    }
}

pub fn stack_access(ty: Type, is_store: bool) -> Option<&'static str> {
    let both = match ty {
        Type::F32 => ["flds $0", "fstps $0"],
        Type::F64 => ["fldl $0", "fstpl $0"],
        Type::F80 => ["fldt $0", "fstpt $0"],
        _ => return None,
    };
    Some(both[usize::from(is_store)])
}

pub fn show(operand: Shown, modifier: Option<char>, is_intel: bool) -> Option<String> {
    let (percent, dollar) = if is_intel { ("", "") } else { ("%", "$") };
    let memory = |base: &str, displacement: &str| match (is_intel, displacement) {
        (true, "") => format!("[{base}]"),
        (true, _) => format!("[{base} + {displacement}]"),
        (false, _) => format!("{displacement}(%{base})"),
    };
    // These say which name a register has, and mean nothing to other operands.
    let is_size = modifier.is_none_or(|letter| "bhwkqxtgV".contains(letter));
    let more = if modifier == Some('H') { 8 } else { 0 };
    Some(match (operand, modifier) {
        (Shown::Reg(reg, _), Some('a')) => memory(&register_name(reg, Type::I64, None)?, ""),
        (Shown::Reg(reg, ty), Some('A')) => {
            format!("{}{percent}{}", if is_intel { "" } else { "*" }, register_name(reg, ty, None)?)
        }
        (Shown::Reg(reg, ty), Some('V')) => register_name(reg, ty, None)?,
        (Shown::Reg(reg, ty), None | Some('P' | 'c')) => {
            format!("{percent}{}", register_name(reg, ty, None)?)
        }
        (Shown::Reg(reg, ty), _) => format!("{percent}{}", register_name(reg, ty, modifier)?),
        (Shown::Stack(depth), None) => format!("{percent}st({depth})"),
        (Shown::Number(number), Some('P' | 'p' | 'a')) => number.to_string(),
        (Shown::Number(number), _) if is_size => format!("{dollar}{number}"),
        (Shown::Name(name), Some('P' | 'p')) | (Shown::AtName(name), Some('P')) => name.into(),
        (Shown::Name(name), Some('a')) => memory("rip", name),
        (Shown::Name(name), _) if is_size => {
            format!("{}{name}", if is_intel { "offset " } else { "$" })
        }
        (Shown::At(base, offset), _) if is_size || matches!(modifier, Some('H' | 'P' | 'a')) => {
            let offset = Some(offset + more).filter(|&offset| offset != 0);
            memory(
                names_of_size(8)[base.index()],
                &offset.map_or(String::new(), |it| it.to_string()),
            )
        }
        (Shown::AtName(name), Some('H')) => memory("rip", &format!("{name}+{more}")),
        (Shown::AtName(name), _) if is_size || modifier == Some('a') => memory("rip", name),
        _ => return None,
    })
}

fn register_name(reg: Reg, ty: Type, modifier: Option<char>) -> Option<String> {
    let number = usize::from(reg.number());
    let size = match modifier {
        None => ty.bytes().next_power_of_two(),
        Some('h') if reg.class() == Class::INT => {
            return HIGH_BYTES.get(number).map(|&name| name.into());
        }
        Some(letter) => 1 << "bwkqxtg".find(letter)?,
    };
    Some(match (reg.class(), size) {
        (Class::INT, _) if modifier.is_some() && size > 8 => return None,
        (Class::INT, _) => names_of_size(size)[number].into(),
        (_, ..=16) => format!("xmm{number}"),
        (_, 32) => format!("ymm{number}"),
        _ => format!("zmm{number}"),
    })
}
