//! Reads an operand in Intel's syntax, where an address is an expression with registers in it.

use bisel_asm::{Assembler, Res, Scanner, Value};

use super::operand::{
    Address, HIGH_BYTES, Kind, Operand, SEGMENTS, finish_register, numbered, register, undecorated,
};

const MAX_DEPTH: u32 = 100;

#[rustfmt::skip]
const SIZES: [(&str, u32); 11] = [
    ("byte", 1), ("word", 2), ("dword", 4), ("qword", 8), ("mmword", 8), ("tbyte", 10), ("xword", 10),
    ("oword", 16), ("xmmword", 16), ("ymmword", 32), ("zmmword", 64),
];

/// As written, as the assembler knows it, and how tightly it binds, which is as in C.
#[rustfmt::skip]
const OPERATORS: [(&str, &str, u8); 16] = [
    ("|", "|", 1), ("or", "|", 1), ("^", "^", 2), ("xor", "^", 2), ("&", "&", 3), ("and", "&", 3),
    ("<<", "<<", 4), ("shl", "<<", 4), (">>", ">>", 4), ("shr", ">>", 4),
    ("+", "+", 5), ("-", "-", 5), ("*", "*", 6), ("/", "/", 6), ("%", "%", 6), ("mod", "%", 6),
];

pub fn is_register(name: &str) -> bool {
    let families = [
        ("xmm", 32),
        ("ymm", 32),
        ("zmm", 32),
        ("mm", 8),
        ("k", 8),
        ("cr", 16),
        ("dr", 16),
        ("tmm", 8),
    ];
    register(name).is_some()
        || matches!(name, "rip" | "eip" | "st")
        || HIGH_BYTES.contains(&name)
        || SEGMENTS.iter().any(|(segment, _)| *segment == name)
        || families
            .iter()
            .any(|&(prefix, count)| numbered(name, prefix).is_some_and(|number| number < count))
}

/// GNU as also reserves the words for comparisons and distances.
pub fn is_reserved(name: &str) -> bool {
    let words = [
        "ptr", "offset", "flat", "short", "near", "far", "not", "eq", "ne", "lt", "le", "gt", "ge",
        "fword",
    ];
    is_register(name)
        || words.contains(&name)
        || SIZES.iter().any(|(word, _)| *word == name)
        || OPERATORS.iter().any(|(word, ..)| *word == name)
}

/// `value + register * scale + …`
#[derive(Default)]
struct Sum {
    value: Value,
    registers: Vec<(String, i64)>,
}

struct Reader<'a, 'b, 'c> {
    assembler: &'a mut Assembler<'b>,
    scanner: Scanner<'c>,
    segment: Option<String>,
    has_brackets: bool,
    has_offset: bool,
}

/// Whether the operand of a branch says where the target is kept, and not where it is.
pub fn is_indirect(text: &str) -> bool {
    let first = Scanner::new(text).word().to_ascii_lowercase();
    let is_quoted = text.starts_with('"');
    !is_quoted
        && (text.contains('[')
            || is_register(&first)
            || SIZES.iter().any(|(word, _)| *word == first))
}

pub fn parse(assembler: &mut Assembler, text: &str) -> Res<Operand> {
    let (text, decoration) = undecorated(text);
    let (mut scanner, decoration) = (Scanner::new(text), decoration.replace("{k", "{%k"));
    if text.is_empty() && !decoration.is_empty() {
        return Ok(Operand { decoration, ..Kind::Nothing.into() });
    }
    let mut ahead = scanner;
    let size = SIZES.iter().find(|(word, _)| ahead.eat_word(word)).map(|&(_, size)| size);
    let size = size.filter(|_| ahead.eat_word("ptr")).inspect(|_| scanner = ahead);
    let mut reader =
        Reader { assembler, scanner, segment: None, has_brackets: false, has_offset: false };
    let Sum { value, mut registers } = reader.binary(1, 0)?;
    reader.scanner.expect_end()?;
    let is_memory = reader.has_brackets || reader.segment.is_some() || size.is_some();
    let kind = match &mut registers[..] {
        [(name, 1)] if !is_memory && value == Value::default() => Kind::Reg(std::mem::take(name)),
        [] if !is_memory && (reader.has_offset || value.as_number().is_some()) => {
            Kind::Immediate(value)
        }
        [_, ..] if !is_memory => return Err("an address needs brackets".into()),
        _ => Kind::Memory(address(reader.segment, registers, value)?),
    };
    Ok(Operand { kind, size, decoration })
}

/// An unscaled register has the scale 1, and one that was multiplied by 1 has -1 until here.
fn address(
    segment: Option<String>,
    mut registers: Vec<(String, i64)>,
    displacement: Value,
) -> Res<Address> {
    let can_be_base = |(name, scale): &(String, i64)| *scale == 1 && !name.contains("mm");
    let stack = registers.iter().position(|each| can_be_base(each) && each.0.ends_with("sp"));
    let base = stack.or(registers.iter().position(can_be_base)).map(|at| registers.remove(at).0);
    let index = registers.pop().map(|(name, scale)| (name, scale.abs()));
    if !registers.is_empty() {
        return Err("an address has too many registers".into());
    }
    Ok(Address { segment, base, index, displacement })
}

impl Reader<'_, '_, '_> {
    fn binary(&mut self, least: u8, depth: u32) -> Res<Sum> {
        let mut left = self.unary(depth)?;
        loop {
            let mut ahead = self.scanner;
            let is_next = |text: &str, ahead: &mut Scanner| {
                if text.starts_with(char::is_alphabetic) {
                    ahead.eat_word(text)
                } else {
                    ahead.eat(text)
                }
            };
            let (operator, level) =
                match OPERATORS.iter().find(|(text, ..)| is_next(text, &mut ahead)) {
                    Some(&(_, operator, level)) => (operator, level),
                    // `8[rax]` is a sum.
                    None if ahead.peek() == Some('[') => ("+", 5),
                    None => return Ok(left),
                };
            if level < least {
                return Ok(left);
            }
            self.scanner = ahead;
            let right = self.binary(level + 1, depth)?;
            left = self.apply(operator, left, right)?;
        }
    }

    fn apply(&mut self, operator: &str, left: Sum, right: Sum) -> Res<Sum> {
        let (mut registers, mut others) = (left.registers, right.registers);
        let factor = if registers.is_empty() { &left.value } else { &right.value }.as_number();
        match (operator, registers.len(), others.len(), factor) {
            ("+", ..) | ("-", _, 0, _) | (_, 0, 0, _) => registers.append(&mut others),
            ("*", 1, 0, Some(factor @ 1..=8)) | ("*", 0, 1, Some(factor @ 1..=8)) => {
                registers.append(&mut others);
                let scale = registers[0].1.abs().saturating_mul(factor);
                registers[0].1 = if scale == 1 { -1 } else { scale };
            }
            _ => return Err(format!("`{operator}` cannot be applied to a register here")),
        }
        // Unlike AT&T's, this shift keeps the sign.
        let value = match (operator, left.value.as_number(), right.value.as_number()) {
            (">>", Some(number), Some(count)) => Value::number(number >> count.clamp(0, 63)),
            _ => self.assembler.apply(operator, left.value, right.value)?,
        };
        Ok(Sum { value, registers })
    }

    fn unary(&mut self, depth: u32) -> Res<Sum> {
        if depth > MAX_DEPTH {
            return Err(format!("an expression nests more than {MAX_DEPTH} deep"));
        }
        for (open, close) in [("(", ")"), ("[", "]")] {
            if self.scanner.eat(open) {
                self.has_brackets |= open == "[";
                let inner = self.binary(1, depth + 1)?;
                return self.scanner.expect(close).map(|()| inner);
            }
        }
        let is_not = self.scanner.eat("~") || self.scanner.eat_word("not");
        let sign = if is_not {
            Some("^")
        } else {
            ["+", "-"].into_iter().find(|sign| self.scanner.eat(sign))
        };
        if let Some(sign) = sign {
            let left = Sum { value: Value::number(-i64::from(is_not)), ..Sum::default() };
            let right = self.unary(depth + 1)?;
            return self.apply(sign, left, right);
        } else if self.scanner.eat_word("offset") {
            self.has_offset = true;
            if self.scanner.eat_word("flat") {
                self.scanner.expect(":")?;
            }
            return self.unary(depth + 1);
        }
        let mut ahead = self.scanner;
        let word = ahead.word();
        if !is_register(&word.to_ascii_lowercase()) {
            return Ok(Sum { value: self.assembler.atom(&mut self.scanner)?, ..Sum::default() });
        }
        self.scanner = ahead;
        let name = finish_register(word, &mut self.scanner)?;
        if self.scanner.eat(":") {
            self.segment = Some(name);
            return self.unary(depth + 1);
        }
        Ok(Sum { registers: vec![(name, 1)], ..Sum::default() })
    }
}
