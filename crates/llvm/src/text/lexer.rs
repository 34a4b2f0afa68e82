//! Takes tokens from the text as the parser asks for them.
//!
//! The position is always at the start of a token: whatever takes one also steps over the spaces
//! and comments after it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use crate::error::{Error, Res, error, excerpt};

/// What follows `%`, `@` or `$`, or stands before the colon of a label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Number(number) => write!(f, "{number}"),
            Name::Text(text) => f.write_str(&excerpt(text)),
        }
    }
}

static IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

#[derive(Clone, Debug)]
pub struct Lexer<'a> {
    pub input: &'a [u8],
    pub position: usize,
    /// Where the latest token ended.
    pub end: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(input: &'a [u8], position: usize) -> Lexer<'a> {
        let mut lexer = Lexer { input, position, end: position };
        lexer.advance_to(position);
        lexer
    }

    /// Zero beyond the end.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.input.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.position)
    }

    pub fn is_at_end(&self) -> bool {
        self.position >= self.input.len()
    }

    /// Ends a token at `end`.
    #[inline(always)]
    pub fn advance_to(&mut self, end: usize) {
        self.end = end;
        self.position = end + usize::from(self.byte(end) == b' ');
        if matches!(self.peek(), 0..=b' ' | b';' | b'/') {
            self.skip_blanks();
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        let mut at = self.position;
        loop {
            at = match self.byte(at) {
                b' ' if self.input[at..].starts_with(b"        ") => at + 8,
                b' ' | b'\t'..=b'\r' => at + 1,
                b';' | b'/' => match self.comment_end(at) {
                    Some(end) => end,
                    None => break,
                },
                _ => break,
            };
        }
        self.position = at;
    }

    /// `None` unless a whole comment starts there.
    pub fn comment_end(&self, at: usize) -> Option<usize> {
        match &self.input[at..] {
            [b';', rest @ ..] => {
                Some(at + 1 + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))
            }
            [b'/', b'*', rest @ ..] => {
                Some(memchr::memmem::find(rest, b"*/").map_or(self.input.len(), |len| at + len + 4))
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn word_end(&self, mut at: usize) -> usize {
        while IN_WORD[usize::from(self.byte(at))] {
            at += 1;
        }
        at
    }

    /// The next token, for messages.
    #[cold]
    pub fn token(&self) -> Range<usize> {
        let start = self.position.min(self.input.len());
        start..self.word_end(start + 1).min(self.input.len())
    }

    /// From `start` to the end of the latest token.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.end.max(start)
    }

    #[cold]
    #[inline(never)]
    pub fn expected(&self, what: &str) -> Box<Error> {
        match &self.input[self.token()] {
            [] => error!("expected {what}, but the file ends").at(self.end..self.end),
            found => error!("expected {what}, found `{}`", excerpt(found)).at(self.token()),
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance_to(self.position + 1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, punctuation: u8) -> Res<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected_text(&[punctuation])) }
    }

    #[cold]
    fn expected_text(&self, text: &[u8]) -> Box<Error> {
        self.expected(&format!("`{}`", excerpt(text)))
    }

    /// The next keyword or number; empty if there is none.
    #[inline(always)]
    pub fn peek_word(&self) -> &'a [u8] {
        &self.input[self.position..self.word_end(self.position)]
    }

    /// Steps over what [`peek_word`](Lexer::peek_word) gave.
    #[inline(always)]
    pub fn take(&mut self, word: &[u8]) {
        self.advance_to(self.position + word.len());
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &[u8]) -> bool {
        let end = self.position + word.len();
        let found = self.input.get(self.position..end) == Some(word)
            && !IN_WORD[usize::from(self.byte(end))];
        if found {
            self.advance_to(end);
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &[u8]) -> Res<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_text(word)) }
    }

    /// Takes the next word if `meaning` knows it.
    #[inline(always)]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.take(word))
    }

    /// A word from `at` on that is only digits and fits in 64 bits, and its end.
    #[inline(always)]
    pub fn digits(&self, at: usize) -> Option<(u64, usize)> {
        let (mut number, mut end) = (0u64, at);
        while let digit @ 0..=9 = self.byte(end).wrapping_sub(b'0') {
            number = number.checked_mul(10)?.checked_add(digit.into())?;
            end += 1;
        }
        (end > at && !IN_WORD[usize::from(self.byte(end))]).then_some((number, end))
    }

    #[inline]
    pub fn unsigned(&mut self) -> Res<u64> {
        let (number, end) = self.digits(self.position).ok_or_else(|| self.expected("a number"))?;
        self.advance_to(end);
        Ok(number)
    }

    /// Takes a decimal integer that fits in an `i64`.
    #[inline(always)]
    pub fn small_integer(&mut self) -> Option<i64> {
        let negative = self.peek() == b'-';
        let (magnitude, end) = self.digits(self.position + usize::from(negative))?;
        let magnitude = i64::try_from(magnitude).ok()?;
        self.advance_to(end);
        Some(if negative { -magnitude } else { magnitude })
    }

    /// Just after the quote that closes the one at `at`.
    pub fn string_end(&self, at: usize) -> Res<usize> {
        match memchr::memchr(b'"', &self.input[at + 1..]) {
            Some(len) => Ok(at + len + 2),
            None => Err(error!("a string is not closed").at(at..at + 1)),
        }
    }

    pub fn string(&mut self) -> Res<Cow<'a, [u8]>> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let (start, end) = (self.position, self.string_end(self.position)?);
        self.advance_to(end);
        Ok(unescape(&self.input[start + 1..end - 1]))
    }

    /// A name that starts with the sigil.
    #[inline(always)]
    pub fn name(&mut self, sigil: u8) -> Res<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected_text(&[sigil]));
        }
        self.bare_name(self.position + 1)
    }

    #[inline(always)]
    fn bare_name(&mut self, start: usize) -> Res<Name<'a>> {
        if let Some((number @ ..0xffff_ffff, end)) = self.digits(start) {
            self.advance_to(end);
            return Ok(Name::Number(number as u32));
        }
        match self.word_end(start) {
            end if end > start => {
                self.advance_to(end);
                Ok(Name::Text(Cow::Borrowed(&self.input[start..end])))
            }
            _ if self.byte(start) == b'"' => {
                self.position = start;
                self.string().map(Name::Text)
            }
            _ => Err(self.expected("a name")),
        }
    }

    /// Takes `name:`.
    pub fn label(&mut self) -> Res<Option<Name<'a>>> {
        let start = self.position;
        let end = if self.peek() == b'"' { self.string_end(start)? } else { self.word_end(start) };
        if end == start || self.byte(end) != b':' {
            return Ok(None);
        }
        let name = self.bare_name(start)?;
        self.advance_to(end + 1);
        Ok(Some(name))
    }

    /// Takes `...`.
    pub fn eat_dots(&mut self) -> bool {
        self.peek() == b'.' && self.eat_word(b"...")
    }
}

/// `\\` is a backslash, and one before two hexadecimal digits is that byte.
fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    let digit = |byte: u8| (byte as char).to_digit(16).map(|digit| digit as u8);
    let Some(plain) = memchr::memchr(b'\\', text) else { return Cow::Borrowed(text) };
    let mut bytes = Vec::with_capacity(text.len());
    bytes.extend_from_slice(&text[..plain]);
    text = &text[plain..];
    loop {
        let (byte, len) = match *text {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| (high << 4 | low, 3))
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
}
