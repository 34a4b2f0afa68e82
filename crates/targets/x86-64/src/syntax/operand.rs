//! Operands, the names of registers, and AT&T's way to write them.

use bisel_asm::{Assembler, Res, Scanner, Value, split_operands};
use bisel_emit::{Base, Mem, Reg};

use crate::description::names;
use crate::description::reg::{RSP, XMM0};

/// Bits 8 to 15 of the first four registers. They have the numbers of `spl` to `dil`.
pub const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];
pub const SEGMENTS: [(&str, u8); 6] =
    [("es", 0x26), ("cs", 0x2e), ("ss", 0x36), ("ds", 0x3e), ("fs", 0x64), ("gs", 0x65)];

#[derive(Clone, Debug)]
pub struct Operand {
    pub kind: Kind,
    /// In bytes, from Intel's `dword ptr` and the like.
    pub size: Option<u32>,
    /// AVX-512's masks and broadcasts, in their braces.
    pub decoration: String,
}

/// Registers are names in lower case, without `%`.
#[derive(Clone, Debug)]
pub enum Kind {
    Reg(String),
    Immediate(Value),
    Memory(Address),
    /// Only a decoration.
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub struct Address {
    pub segment: Option<String>,
    pub base: Option<String>,
    /// With its scale.
    pub index: Option<(String, i64)>,
    pub displacement: Value,
}

impl From<Kind> for Operand {
    fn from(kind: Kind) -> Operand {
        Operand { kind, size: None, decoration: String::new() }
    }
}

impl Operand {
    pub fn reg(name: &str) -> Operand {
        Kind::Reg(name.into()).into()
    }

    pub fn reg_name(&self) -> Option<&str> {
        if let Kind::Reg(name) = &self.kind { Some(name) } else { None }
    }

    /// In bytes, if the operand itself tells.
    pub fn known_size(&self) -> Option<u32> {
        match self.reg_name() {
            Some(name) if HIGH_BYTES.contains(&name) => Some(1),
            Some(name) => register(name).map(|(_, size)| size),
            None => self.size,
        }
    }
}

/// The names of the general registers of a size in bytes.
pub fn names_of_size(size: u32) -> &'static [&'static str] {
    match size {
        1 => names::GPR8,
        2 => names::GPR16,
        4 => names::GPR32,
        _ => names::GPR,
    }
}

/// A register that values can be in, and the size in bytes that this name gives it.
pub fn register(name: &str) -> Option<(Reg, u32)> {
    let general = |size| {
        let number = names_of_size(size).iter().position(|known| *known == name)?;
        Some((Reg(number as u8), size))
    };
    let vector = |(prefix, size)| {
        let number = numbered(name, prefix).filter(|&number| number < 16)?;
        Some((Reg(XMM0.0 + number), size))
    };
    let vectors = [("xmm", 16), ("ymm", 32), ("zmm", 64)];
    [8, 4, 2, 1].into_iter().find_map(general).or_else(|| vectors.into_iter().find_map(vector))
}

/// The number in a name that is `prefix` and that.
pub fn numbered(name: &str, prefix: &str) -> Option<u8> {
    name.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?.parse().ok()
}

/// The rest of a register's name, whose first word is `word`: `st` may have a number.
pub fn finish_register(word: &str, scanner: &mut Scanner) -> Res<String> {
    let name = word.to_ascii_lowercase();
    if name != "st" {
        return Ok(name);
    } else if !scanner.eat("(") {
        return Ok("st(0)".into());
    }
    let number = scanner.word();
    scanner.expect(")").map(|()| format!("st({number})"))
}

fn att_register(scanner: &mut Scanner) -> Res<String> {
    scanner.expect("%")?;
    let word = scanner.word();
    finish_register(word, scanner)
}

/// Splits off the braces at the end.
pub fn undecorated(text: &str) -> (&str, &str) {
    let at = text.find('{').filter(|_| text.ends_with('}'));
    text.split_at(at.unwrap_or(text.len()))
}

pub fn parse_att(assembler: &mut Assembler, text: &str) -> Res<Operand> {
    let (text, decoration) = undecorated(text);
    let (scanner, mut address) = (&mut Scanner::new(text), Address::default());
    let kind = match scanner.peek() {
        None if !decoration.is_empty() => Kind::Nothing,
        _ if scanner.eat("$") => Kind::Immediate(assembler.evaluate(scanner.rest)?),
        Some('%') => match att_register(scanner)? {
            segment if scanner.eat(":") => {
                address.segment = Some(segment);
                Kind::Memory(att_address(assembler, scanner.rest, address)?)
            }
            name => scanner.expect_end().map(|()| Kind::Reg(name))?,
        },
        _ => Kind::Memory(att_address(assembler, text, address)?),
    };
    Ok(Operand { kind, size: None, decoration: decoration.into() })
}

/// `displacement(base, index, scale)`, of which any may be missing.
fn att_address(assembler: &mut Assembler, text: &str, mut address: Address) -> Res<Address> {
    let group = text.trim_ascii().strip_suffix(')').and_then(|open| open.rsplit_once('('));
    let group = group.filter(|(_, inner)| inner.trim_ascii().starts_with(['%', ',']));
    let (displacement, inner) = group.unwrap_or((text, ""));
    // Templates write `8+%0`, and the operand may have no displacement of its own.
    let displacement = displacement.trim_ascii().trim_end_matches('+');
    if !displacement.is_empty() || group.is_none() {
        address.displacement = assembler.evaluate(displacement)?;
    }
    let whole_register = |text: &str| {
        let scanner = &mut Scanner::new(text);
        let name = att_register(scanner)?;
        scanner.expect_end().map(|()| name)
    };
    let parts = split_operands(inner);
    address.base = parts
        .first()
        .filter(|base| !base.is_empty())
        .map(|base| whole_register(base))
        .transpose()?;
    address.index = match parts[..] {
        [] | [_] => None,
        [_, index] | [_, index, ""] => Some((whole_register(index)?, 1)),
        [_, index, scale] => Some((whole_register(index)?, assembler.number(scale)?)),
        _ => return Err("an address has too many parts".into()),
    };
    Ok(address)
}

/// An address with a base register and a number for its displacement, which is all that forms take.
pub fn plain_mem(assembler: &mut Assembler, scanner: &mut Scanner) -> Option<Mem> {
    let (text, rest) = scanner.rest.split_at(scanner.rest.find(')')? + 1);
    scanner.peek().filter(|first| matches!(first, '-' | '(' | '0'..='9'))?;
    let address = att_address(assembler, text, Address::default()).ok()?;
    let general = |name: &str| register(name).filter(|&(_, size)| size == 8).map(|(reg, _)| reg);
    let (index, shift) = match &address.index {
        Some((name, scale @ (1 | 2 | 4 | 8))) => {
            (general(name).filter(|&reg| reg != RSP)?, scale.ilog2() as u8)
        }
        Some(_) => return None,
        None => (Reg::NONE, 0),
    };
    scanner.rest = rest;
    let offset = address.displacement.as_number()?.try_into().ok()?;
    Some(Mem { base: Base::Reg(general(&address.base?)?), index, shift, offset })
}
