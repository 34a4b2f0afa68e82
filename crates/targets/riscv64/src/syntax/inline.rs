//! The constraints and operand modifiers of inline assembly, as GCC defines them.

use bisel_emit::{Constraint, RegSet, Shown};

use super::{name_of, register};
use crate::description::reg::*;

pub fn constraint(code: &str) -> Option<Constraint> {
    use Constraint::{Number, Registers};
    Some(match code {
        "r" => Registers(RegSet::span(RA, T6)),
        "f" | "X" => Registers(RegSet::span(FT0, FT11)),
        "cr" => Registers(RegSet::span(S0, A5)),
        "cf" => Registers(RegSet::span(FS0, FA5)),
        "A" => Constraint::Memory,
        "S" => Constraint::Symbol,
        "I" => Number(|k| (-2048..2048).contains(&k)),
        "J" => Number(|k| k == 0),
        "K" => Number(|k| (0..32).contains(&k)),
        _ => {
            let name = code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase();
            // LLVM's own names for floats end in their width, as in `f10_d`.
            let reg = register(name.split('_').next()?).filter(|&reg| reg != ZERO);
            reg.map_or(Constraint::Foreign, |reg| Registers(reg.set()))
        }
    })
}

pub fn show(operand: Shown, modifier: Option<char>, _: bool) -> Option<String> {
    Some(match (operand, modifier) {
        (Shown::Reg(..), Some('i')) => String::new(),
        (Shown::Number(_) | Shown::Name(_), Some('i')) => "i".into(),
        (Shown::Reg(reg, _), None | Some('z')) => name_of(reg).into(),
        (Shown::Reg(reg, _), Some('N')) => reg.number().to_string(),
        (Shown::Number(0), Some('z')) => "zero".into(),
        (Shown::Number(number), None | Some('z')) => number.to_string(),
        (Shown::Name(name), None) => name.into(),
        (Shown::Reg(base, _), Some('a')) | (Shown::At(base, 0), None | Some('a')) => {
            format!("0({})", name_of(base))
        }
        _ => return None,
    })
}
