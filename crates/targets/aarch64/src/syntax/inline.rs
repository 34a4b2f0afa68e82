//! The constraints and operand modifiers of inline assembly, as GCC defines them.

use bisel_emit::{Class, Constraint, Reg, RegSet, Shown};

use super::register;
use crate::description::reg::*;
use crate::description::{do_is_arithmetic, names};
use crate::externs::bitmask;

pub fn constraint(code: &str) -> Option<Constraint> {
    use Constraint::{Number, Registers};
    Some(match code {
        "r" => Registers(RegSet::span(X0, X30)),
        "w" | "X" => Registers(RegSet::span(V0, V31)),
        "x" => Registers(RegSet::span(V0, V15)),
        "y" => Registers(RegSet::span(V0, V7)),
        "Q" | "Ump" => Constraint::Memory,
        "S" => Constraint::Symbol,
        "I" => Number(do_is_arithmetic),
        "J" => Number(|k| do_is_arithmetic(k.wrapping_neg())),
        "K" => Number(is_word_pattern),
        "L" => Number(|k| bitmask(k, 64) >= 0),
        "M" => Number(|k| {
            is_word_pattern(k)
                || u32::try_from(k)
                    .is_ok_and(|k| [k, !k].map(u64::from).into_iter().any(is_one_piece))
        }),
        "N" => Number(|k| bitmask(k, 64) >= 0 || is_one_piece(k as u64) || is_one_piece(!k as u64)),
        "Z" | "z" => Number(|k| k == 0),
        _ => match &*code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase() {
            "xzr" | "wzr" => Constraint::Foreign,
            name => match (name.strip_prefix("@cc"), register(name)) {
                (Some(condition), _) => Constraint::Flag(format!("cset ${{0:w}}, {condition}")),
                (_, reg) => reg.map_or(Constraint::Foreign, |reg| Registers(reg.set())),
            },
        },
    })
}

fn is_word_pattern(k: i64) -> bool {
    u32::try_from(k).is_ok_and(|k| bitmask((k as i32).into(), 32) >= 0)
}

/// Whether `movz` can make it.
fn is_one_piece(bits: u64) -> bool {
    (0..64).step_by(16).any(|shift| bits & !(0xffff << shift) == 0)
}

pub fn show(operand: Shown, modifier: Option<char>, _: bool) -> Option<String> {
    let wide = |reg: Reg| names::GPR_SP[reg.index()];
    Some(match (operand, modifier) {
        (Shown::Reg(reg, _), _) if reg.class() != Class::INT => match modifier.unwrap_or('v') {
            letter @ ('v' | 'b' | 'h' | 's' | 'd' | 'q' | 'z') => {
                format!("{letter}{}", reg.number())
            }
            _ => return None,
        },
        (Shown::Reg(reg, _), None | Some('x')) => wide(reg).into(),
        (Shown::Reg(reg, _), Some('w')) => names::GPR32_SP[reg.index()].into(),
        (Shown::Reg(reg, _), Some('a')) | (Shown::At(reg, 0), None | Some('a')) => {
            format!("[{}]", wide(reg))
        }
        (Shown::Number(0), Some(letter @ ('w' | 'x'))) => format!("{letter}zr"),
        (Shown::Number(number), None | Some('w' | 'x')) => number.to_string(),
        (Shown::Name(name), None) => name.into(),
        _ => return None,
    })
}
