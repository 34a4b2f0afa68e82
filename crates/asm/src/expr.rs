//! Expressions, with GNU as's operators and precedence. They are evaluated as they are read.

use bisel_emit::Mention;

use crate::symbols::Anchor;
use crate::{Assembler, Res, Scanner};

const MAX_DEPTH: u32 = 100;

/// The operators by how tightly they bind. One that starts with another comes before it.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 20] = [
    ("||", 1), ("&&", 2), ("<<", 6), (">>", 6),
    ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
    ("+", 4), ("-", 4), ("|", 5), ("^", 5), ("&", 5), ("!", 5), ("*", 6), ("/", 6), ("%", 6),
];

/// `plus - minus + addend`
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub(crate) plus: Option<Anchor>,
    pub(crate) minus: Option<Anchor>,
    pub addend: i64,
    /// What follows `@` after the symbol, in lower case.
    pub specifier: Option<String>,
}

impl Value {
    pub fn number(addend: i64) -> Value {
        Value { addend, ..Value::default() }
    }

    pub(crate) fn at(anchor: Anchor) -> Value {
        Value { plus: Some(anchor), ..Value::default() }
    }

    pub fn as_number(&self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.addend)
    }

    pub fn offset(self, by: i64) -> Value {
        Value { addend: self.addend.wrapping_add(by), ..self }
    }
}

impl Assembler<'_> {
    pub fn expression(&mut self, scanner: &mut Scanner) -> Res<Value> {
        self.binary(scanner, 1, 0)
    }

    /// The value of a text that is one expression.
    pub fn evaluate(&mut self, text: &str) -> Res<Value> {
        let scanner = &mut Scanner::new(text);
        let value = self.expression(scanner)?;
        scanner.expect_end().map(|()| value)
    }

    /// The value of a text that is one expression without addresses.
    pub fn number(&mut self, text: &str) -> Res<i64> {
        self.evaluate(text)?.as_number().ok_or_else(|| format!("`{text:.40}` is not a constant"))
    }

    /// The same, between two bounds that are both included.
    pub fn number_within(&mut self, text: &str, low: i64, high: i64) -> Res<i64> {
        match self.number(text)? {
            number if (low..=high).contains(&number) => Ok(number),
            number => Err(format!("{number} is not between {low} and {high}")),
        }
    }

    fn binary(&mut self, scanner: &mut Scanner, least: u8, depth: u32) -> Res<Value> {
        let mut left = self.unary(scanner, depth)?;
        loop {
            let mut ahead = *scanner;
            match OPERATORS.iter().find(|(operator, _)| ahead.eat(operator)) {
                Some(&(operator, level)) if level >= least => {
                    *scanner = ahead;
                    let right = self.binary(scanner, level + 1, depth)?;
                    left = self.apply(operator, left, right)?;
                }
                _ => return Ok(left),
            }
        }
    }

    fn unary(&mut self, scanner: &mut Scanner, depth: u32) -> Res<Value> {
        if depth > MAX_DEPTH {
            return Err(format!("an expression nests more than {MAX_DEPTH} deep"));
        } else if scanner.eat("(") {
            let inner = self.binary(scanner, 1, depth + 1)?;
            return scanner.expect(")").map(|()| inner);
        }
        let Some(sign) = ["+", "-", "~", "!"].into_iter().find(|sign| scanner.eat(sign)) else {
            return self.atom(scanner);
        };
        let operand = self.unary(scanner, depth + 1)?;
        match sign {
            "~" => self.apply("^", Value::number(-1), operand),
            "!" => Ok(Value::number(-self.apply("==", Value::number(0), operand)?.addend)),
            _ => self.apply(sign, Value::number(0), operand),
        }
    }

    /// A number, a symbol or a label.
    pub fn atom(&mut self, scanner: &mut Scanner) -> Res<Value> {
        let mut value = match scanner.peek() {
            Some('0'..='9') => {
                return self.numeral(scanner.take_while(|char| char.is_ascii_alphanumeric()));
            }
            Some('\'') => {
                scanner.eat("'");
                let code = scanner.character()?;
                return scanner.expect("'").map(|()| Value::number(code.into()));
            }
            _ if scanner.eat_word(".") => return Ok(self.here()),
            _ => {
                let symbol = self.symbol(scanner)?;
                self.trace_anchor(Anchor::Symbol(symbol));
                self.symbols.value_of(symbol)
            }
        };
        if scanner.rest.starts_with('@') && scanner.eat("@") {
            let specifier = scanner.take_while(|char| char.is_ascii_alphanumeric());
            if value.plus.is_none() {
                return Err(format!("`@{specifier}` needs a symbol"));
            }
            value.specifier = Some(specifier.to_ascii_lowercase());
        }
        Ok(value)
    }

    /// The index of the symbol that is named next.
    pub(crate) fn symbol(&mut self, scanner: &mut Scanner) -> Res<u32> {
        scanner.peek();
        match Mention::parse(scanner.rest) {
            Some((mention, rest)) => {
                scanner.rest = rest;
                Ok(self.symbols.mentioned(mention))
            }
            None => Ok(self.symbols.named(scanner.name()?)),
        }
    }

    fn numeral(&mut self, word: &str) -> Res<Value> {
        let (head, last) = word.split_at(word.len() - 1);
        if let (Ok(number), "b" | "f") = (head.parse(), last) {
            let anchor = self.symbols.numbered(number, last == "f");
            anchor.into_iter().for_each(|anchor| self.trace_anchor(anchor));
            return anchor.map(Value::at).ok_or_else(|| format!("there is no label for `{word}`"));
        }
        // Headers that C shares with assembly leave these on their numbers.
        let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
        let (radix, digits) = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
            [.., b'h' | b'H'] if self.is_alternative => (16, &digits[..digits.len() - 1]),
            [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
            [b'0', ..] => (8, digits),
            _ => (10, digits),
        };
        u64::from_str_radix(digits, radix)
            .map(|number| Value::number(number as i64))
            .map_err(|_| format!("`{word:.40}` is not a number of up to 64 bits"))
    }

    /// Applies a binary operator. Only `+` and `-` take addresses.
    pub fn apply(&mut self, operator: &str, left: Value, right: Value) -> Res<Value> {
        let (Some(a), Some(b)) = (left.as_number(), right.as_number()) else {
            return match operator {
                "+" => self.sum(left, right),
                "-" if right.specifier.is_none() => {
                    let (plus, minus, addend) = (right.minus, right.plus, right.addend);
                    self.sum(left, Value { plus, minus, addend: addend.wrapping_neg(), ..right })
                }
                _ => Err(format!("`{operator}` needs constants")),
            };
        };
        let truth = |holds: bool| -i64::from(holds);
        let count = u32::try_from(b).unwrap_or(u32::MAX);
        Ok(Value::number(match operator {
            "+" => a.wrapping_add(b),
            "-" => a.wrapping_sub(b),
            "*" => a.wrapping_mul(b),
            "/" | "%" if b == 0 => return Err("division by zero".into()),
            "/" => a.wrapping_div(b),
            "%" => a.wrapping_rem(b),
            "<<" => a.checked_shl(count).unwrap_or(0),
            ">>" => (a as u64).checked_shr(count).unwrap_or(0) as i64,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "!" => a | !b,
            "&&" => (a != 0 && b != 0).into(),
            "||" => (a != 0 || b != 0).into(),
            "==" => truth(a == b),
            "!=" | "<>" => truth(a != b),
            "<" => truth(a < b),
            "<=" => truth(a <= b),
            ">" => truth(a > b),
            ">=" => truth(a >= b),
            _ => return Err(format!("`{operator}` is not an operator")),
        }))
    }

    /// Addresses in one section cancel out.
    fn sum(&mut self, left: Value, right: Value) -> Res<Value> {
        let mut addend = left.addend.wrapping_add(right.addend);
        let (mut pluses, mut minuses) = ([left.plus, right.plus], [left.minus, right.minus]);
        let specifier = left.specifier.or(right.specifier);
        for plus in pluses.iter_mut().filter(|_| specifier.is_none()) {
            for minus in &mut minuses {
                let pair = plus.zip(*minus);
                if let Some(distance) = pair.and_then(|(to, from)| self.symbols.distance(from, to))
                {
                    (*plus, *minus, addend) = (None, None, addend.wrapping_add(distance));
                }
            }
        }
        let one = |[first, second]: [Option<Anchor>; 2]| match first.and(second) {
            Some(_) => Err("an expression has too many addresses".to_string()),
            None => Ok(first.or(second)),
        };
        Ok(Value { plus: one(pluses)?, minus: one(minuses)?, addend, specifier })
    }
}
