//! Reads the words, numbers and strings of one statement. Every method skips white space first.

use bisel_emit::{Mention, to_bytes};

use crate::Res;

#[derive(Clone, Copy, Debug)]
pub struct Scanner<'a> {
    pub rest: &'a str,
}

pub(crate) fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || matches!(char, '_' | '.' | '$') || !char.is_ascii()
}

/// Only ASCII white space counts: the other characters stand for bytes of names.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_ascii()
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Scanner<'a> {
        Scanner { rest: text }
    }

    pub fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.chars().next()
    }

    /// Takes `text`, in either case.
    pub fn eat(&mut self, text: &str) -> bool {
        self.peek();
        match self.rest.split_at_checked(text.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(text) => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    /// Takes `word` if it is a whole name.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.word().eq_ignore_ascii_case(word);
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Res<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn expect_end(&mut self) -> Res<()> {
        if self.peek().is_none() { Ok(()) } else { Err(self.unexpected("the end")) }
    }

    pub fn unexpected(&mut self, wanted: &str) -> String {
        match self.peek() {
            None => format!("expected {wanted}"),
            Some(_) => format!("expected {wanted} at `{:.40}`", self.rest),
        }
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.peek();
        let end = self.rest.find(|char| !wanted(char)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    /// A run of the characters of names; perhaps none.
    pub fn word(&mut self) -> &'a str {
        self.take_while(is_name_char)
    }

    /// A symbol's name, quoted or not.
    pub fn name(&mut self) -> Res<Vec<u8>> {
        let name = match self.peek() {
            Some('"') => self.string()?,
            Some(first) if is_name_char(first) && !first.is_ascii_digit() => to_bytes(self.word()),
            _ => return Err(self.unexpected("a name")),
        };
        check_name(name)
    }

    /// A name that goes on to the next comma or space, as those of sections and versions do.
    pub fn loose_name(&mut self) -> Res<Vec<u8>> {
        if self.peek() == Some('"') {
            return self.name();
        }
        check_name(to_bytes(self.take_while(|char| char != ',' && !char.is_ascii_whitespace())))
    }

    pub fn string(&mut self) -> Res<Vec<u8>> {
        self.expect("\"")?;
        let mut bytes = Vec::new();
        loop {
            if let Some(rest) = self.rest.strip_prefix('"') {
                self.rest = rest;
                return Ok(bytes);
            }
            bytes.push(self.character()?);
        }
    }

    /// One character of a string, perhaps escaped. White space counts.
    pub(crate) fn character(&mut self) -> Res<u8> {
        let mut chars = self.rest.chars();
        let first = chars.next().ok_or("a string is not closed")?;
        self.rest = chars.as_str();
        match first {
            Mention::MARK => return Err("this operand's name cannot be part of a string".into()),
            '\\' => {}
            _ => return Ok(first as u8),
        }
        let escape = chars.next().ok_or("a string is not closed")?;
        let (radix, digits, most) = match escape {
            '0'..='7' => (8, self.rest, 3),
            'x' | 'X' => (16, chars.as_str(), usize::MAX),
            _ => {
                self.rest = chars.as_str();
                return match escape {
                    'b' => Ok(8),
                    'f' => Ok(12),
                    'n' => Ok(b'\n'),
                    'r' => Ok(b'\r'),
                    't' => Ok(b'\t'),
                    '\\' | '"' | '\'' => Ok(escape as u8),
                    _ => Err(format!("`\\{escape}` is not an escape")),
                };
            }
        };
        let values = || digits.chars().map_while(|digit| digit.to_digit(radix)).take(most);
        self.rest = &digits[values().count()..];
        let byte = values().reduce(|value, digit| (value * radix + digit) & 0xff);
        byte.map(|byte| byte as u8).ok_or_else(|| "`\\x` needs a digit".into())
    }
}

fn check_name(name: Vec<u8>) -> Res<Vec<u8>> {
    if name.is_empty() || name.contains(&0) || name.contains(&(Mention::MARK as u8)) {
        return Err(format!("`{}` cannot be a name", name.escape_ascii()));
    }
    Ok(name)
}

/// The length of the string or character constant that `text` starts with, or else 0.
pub(crate) fn quoted_length(text: &str) -> usize {
    let mut chars = text.char_indices();
    match chars.next() {
        Some((_, '"')) => {
            while let Some((at, char)) = chars.next() {
                match char {
                    '"' => return at + 1,
                    '\n' => return at,
                    '\\' => drop(chars.next()),
                    _ => {}
                }
            }
            text.len()
        }
        Some((_, '\'')) => match text.as_bytes() {
            [_, b'\\', _, b'\'', ..] => 4,
            [_, _, b'\'', ..] => 3,
            _ => 0,
        },
        _ => 0,
    }
}

/// Splits at the commas that are in no brackets or quotes. An empty text has no operands.
pub fn split_operands(text: &str) -> Vec<&str> {
    let (mut operands, mut start, mut depth, mut quoted_until) = (Vec::new(), 0, 0, 0);
    for (at, char) in text.char_indices() {
        match char {
            _ if at < quoted_until => {}
            '"' | '\'' => quoted_until = at + quoted_length(&text[at..]),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            ',' if depth == 0 => {
                operands.push(trim(&text[start..at]));
                start = at + 1;
            }
            _ => {}
        }
    }
    if !trim(text).is_empty() {
        operands.push(trim(&text[start..]));
    }
    operands
}
