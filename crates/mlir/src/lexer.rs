//! Cuts the text into tokens, one at a time and from any place. It never fails: what is no token
//! is [`Token::Invalid`]. Every token starts and ends between two characters.

use crate::{Bytes, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    /// A keyword, a builtin type or the name of an operation.
    Word,
    /// `%name`, `^name`, `#name` and `!name`.
    Value,
    Label,
    Hash,
    Bang,
    /// `@name` or `@"name"`
    Symbol,
    Integer,
    Float,
    String,
    Punctuation,
    Invalid,
    End,
}

fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

pub fn is_bare(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(continues_word)
}

fn count(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| test(byte)).count()
}

/// The first token at or after `start`.
pub fn next(text: &str, mut start: usize) -> (Token, Span) {
    let bytes = text.as_bytes();
    loop {
        start += count(&bytes[start..], |byte| byte.is_ascii_whitespace());
        if !bytes[start..].starts_with(b"//") {
            break;
        }
        start += count(&bytes[start..], |byte| byte != b'\n');
    }
    let rest = &bytes[start..];
    let string = |token, at: usize| match string_length(&rest[at..]) {
        Some(length) => (token, at + length),
        None => (Token::Invalid, at + 1),
    };
    let (token, length) = match rest {
        [] => (Token::End, 0),
        [b'{', b'-', b'#', ..] | [b'#', b'-', b'}', ..] => (Token::Punctuation, 3),
        [b'-', b'>', ..] | [b':', b':', ..] => (Token::Punctuation, 2),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Token::Word, count(rest, continues_word)),
        [b'0'..=b'9', ..] => number(rest),
        [b'"', ..] => string(Token::String, 0),
        [b'@', b'"', ..] => string(Token::Symbol, 1),
        [b'@', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            (Token::Symbol, 1 + count(&rest[1..], continues_word))
        }
        [b'%', name @ ..] => prefixed(Token::Value, name),
        [b'^', name @ ..] => prefixed(Token::Label, name),
        [b'#', name @ ..] => prefixed(Token::Hash, name),
        [b'!', name @ ..] => prefixed(Token::Bang, name),
        [byte, ..] if b"()[]{}<>,:=+-*?|".contains(byte) => (Token::Punctuation, 1),
        _ => (Token::Invalid, text[start..].chars().next().map_or(1, char::len_utf8)),
    };
    (token, Span { start, end: start + length })
}

fn prefixed(token: Token, name: &[u8]) -> (Token, usize) {
    let length = match name {
        [b'0'..=b'9', ..] => count(name, |byte| byte.is_ascii_digit()),
        _ => count(name, |byte| continues_word(byte) || byte == b'-'),
    };
    (if length == 0 { Token::Invalid } else { token }, 1 + length)
}

fn number(rest: &[u8]) -> (Token, usize) {
    if matches!(rest, [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit()) {
        return (Token::Integer, 2 + count(&rest[2..], |byte| byte.is_ascii_hexdigit()));
    }
    let digits_from = |at: usize| at + count(&rest[at..], |byte| byte.is_ascii_digit());
    let whole = digits_from(0);
    if rest.get(whole) != Some(&b'.') {
        return (Token::Integer, whole);
    }
    let fraction = digits_from(whole + 1);
    let end = match rest[fraction..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits_from(fraction + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_from(fraction + 2),
        _ => fraction,
    };
    (Token::Float, end)
}

/// With both quotes; `None` if it does not end on its line.
fn string_length(rest: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *rest.get(at)? {
            b'"' => return Some(at + 1),
            b'\n' => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// The contents of a string token; `None` if it has an unknown escape.
pub fn unescape(token: &str) -> Option<Bytes<'_>> {
    let mut rest = &token.as_bytes()[1..token.len() - 1];
    if !rest.contains(&b'\\') {
        return Some(rest.into());
    }
    let (mut bytes, digit) = (Vec::new(), |byte: u8| char::from(byte).to_digit(16));
    loop {
        let (byte, length) = match *rest {
            [] => return Some(bytes.into()),
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', high, low, ..] => ((digit(high)? * 16 + digit(low)?) as u8, 3),
            [b'\\', ..] => return None,
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// How far it is from the `<` that `rest` starts with to just past its `>`.
pub fn bracketed_length(rest: &[u8]) -> Option<usize> {
    let (mut closers, mut at) = (vec![b'>'], 1);
    while let Some(&closer) = closers.last() {
        match *rest.get(at..)? {
            [] => return None,
            [b'"', ..] => at += string_length(&rest[at..])? - 1,
            // An arrow, or a comparison in an integer set.
            [b'-', b'>', ..] | [b'<', b'=', ..] => at += 1,
            [b'>', b'=', ..] if closer != b'>' => at += 1,
            [b'<', ..] => closers.push(b'>'),
            [b'(', ..] => closers.push(b')'),
            [b'[', ..] => closers.push(b']'),
            [b'{', ..] => closers.push(b'}'),
            [byte, ..] if byte == closer => drop(closers.pop()),
            [b'>' | b')' | b']' | b'}', ..] => return None,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}
