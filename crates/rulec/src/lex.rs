//! Splits a description into tokens.
//!
//! A line break ends a declaration or statement, unless it stands inside round or square brackets,
//! after a token that needs something to follow, or before one that cannot start a line.

use crate::diagnostic::{Result, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Name(String),
    /// With the number of bits that its digits spell, if it is binary or hexadecimal.
    Int(i64, Option<u32>),
    Text(String),
    Punct(&'static str),
    Newline,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

impl Token {
    /// Whether this is that punctuation or keyword.
    pub fn is(&self, text: &str) -> bool {
        match &self.kind {
            Kind::Punct(punct) => *punct == text,
            Kind::Name(name) => name == text,
            _ => false,
        }
    }

    /// How this changes the depth of brackets.
    pub fn nesting(&self) -> isize {
        match self.kind {
            Kind::Punct("(" | "[" | "{") => 1,
            Kind::Punct(")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

const PUNCTUATION: [&str; 33] = [
    "=>", "->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "..", "(", ")", "[", "]", "{", "}",
    ",", ":", ";", ".", "=", "<", ">", "+", "-", "*", "/", "&", "|", "^", "!", "~",
];
const NEEDS_MORE: [&str; 7] = ["=>", "=", ",", "&&", "||", "|", "in"];
const CONTINUES: [&str; 2] = ["=>", "else"];

/// Keeps the recursive passes within their stack.
const MAX_DEPTH: usize = 64;

pub fn lex(file: usize, text: &str) -> Result<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut open: Vec<Token> = Vec::new();
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let span = |length: usize| Span { file, start, end: start + length, context: 0 };
        let (kind, length) = match first {
            '\n' => (Some(Kind::Newline), 1),
            ' ' | '\t' | '\r' => (None, 1),
            '/' if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            '"' => {
                string(rest).ok_or_else(|| span(1).error("this string does not end on its line"))?
            }
            'a'..='z' | 'A'..='Z' | '_' | '0'..='9' => {
                let length = rest
                    .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .unwrap_or(rest.len());
                let kind = word(&rest[..length])
                    .ok_or_else(|| span(length).error("this is not a 64-bit number"))?;
                (Some(kind), length)
            }
            _ => match PUNCTUATION.iter().find(|punct| rest.starts_with(**punct)) {
                Some(punct) => (Some(Kind::Punct(punct)), punct.len()),
                None => {
                    return span(first.len_utf8()).fail(format!("unexpected character `{first}`"));
                }
            },
        };
        if let Some(kind) = kind {
            push(&mut tokens, &mut open, Token { kind, span: span(length) })?;
        }
        start += length;
    }
    if let Some(bracket) = open.pop() {
        return bracket.span.fail("this bracket is never closed");
    }
    tokens.push(Token { kind: Kind::Newline, span: Span { file, start, end: start, context: 0 } });
    Ok(tokens)
}

fn push(tokens: &mut Vec<Token>, open: &mut Vec<Token>, token: Token) -> Result<()> {
    let after_newline = tokens.last().is_some_and(|last| last.kind == Kind::Newline);
    if token.kind == Kind::Newline {
        let needs_more =
            tokens.last().is_none_or(|last| NEEDS_MORE.iter().any(|text| last.is(text)));
        if after_newline || needs_more || open.last().is_some_and(|bracket| !bracket.is("{")) {
            return Ok(());
        }
    } else if after_newline
        && (matches!(token.kind, Kind::Text(_)) || CONTINUES.iter().any(|text| token.is(text)))
    {
        tokens.pop();
    }
    match token.nesting() {
        1 if open.len() == MAX_DEPTH => {
            return token.span.fail(format!("brackets nest more than {MAX_DEPTH} deep"));
        }
        1 => open.push(token.clone()),
        -1 => {
            let pairs = [("(", ")"), ("[", "]"), ("{", "}")];
            if !open
                .pop()
                .is_some_and(|bracket| pairs.iter().any(|(a, b)| bracket.is(a) && token.is(b)))
            {
                return token.span.fail("this bracket closes nothing");
            }
        }
        _ => {}
    }
    tokens.push(token);
    Ok(())
}

fn string(rest: &str) -> Option<(Option<Kind>, usize)> {
    let end = 1 + rest[1..].find(['"', '\n'])?;
    rest[end..].starts_with('"').then(|| (Some(Kind::Text(rest[1..end].to_string())), end + 1))
}

fn word(word: &str) -> Option<Kind> {
    if !word.starts_with(|c: char| c.is_ascii_digit()) {
        return Some(Kind::Name(word.to_string()));
    }
    let digits = word.replace('_', "");
    let (digits, bits_each) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 4),
        Some(("0b", digits)) => (digits, 1),
        _ => return Some(Kind::Int(digits.parse().ok()?, None)),
    };
    let value = u64::from_str_radix(digits, 1 << bits_each).ok()?;
    Some(Kind::Int(value as i64, Some(digits.len() as u32 * bits_each)))
}
