//! Splits PTX into tokens. An opcode with its modifiers is one token; each directive is its own.

use crate::Result;

pub struct Tokens<'a> {
    /// Each with its line.
    tokens: Vec<(&'a str, u32)>,
    next: usize,
    /// That of the token last taken, which is where an error is.
    pub line: u32,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

pub fn is_name(token: &str) -> bool {
    token.bytes().next().is_some_and(|first| is_word(first) && !first.is_ascii_digit())
}

pub fn integer(token: &str) -> Option<u64> {
    let token = token.strip_suffix('U').unwrap_or(token);
    let (digits, radix) = match token.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b" | "0B", digits)) => (digits, 2),
        _ => (token, if token.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok()
}

/// The length of the token, comment or blank that `rest` starts with.
fn length(rest: &str) -> Option<usize> {
    let bytes = rest.as_bytes();
    let mut end = 1;
    match bytes {
        [b'/', b'/', ..] => end = rest.find('\n').unwrap_or(rest.len()),
        [b'/', b'*', ..] => end = rest[2..].find("*/")? + 4,
        [b'"', ..] => {
            while *bytes.get(end)? != b'"' {
                end += 1 + usize::from(bytes[end] == b'\\');
            }
            end += 1;
        }
        [first, ..] if is_word(*first) || *first == b'.' => loop {
            let is_decimal = || first.is_ascii_digit() && rest[..end].contains('.');
            end += match bytes[end - 1..] {
                [_, b':', b':', ..] => 2,
                [_, b'.', ..] if *first != b'.' => 1,
                [b'e' | b'E', b'+' | b'-', ..] if is_decimal() => 1,
                [_, byte, ..] if is_word(byte) => 1,
                _ => break,
            };
        },
        _ => end = rest.chars().next()?.len_utf8(),
    }
    Some(end)
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let (mut tokens, mut rest, mut line) = (Vec::new(), text, 1);
        while !rest.is_empty() {
            let unended = || format!("line {line}: a comment or a string does not end");
            let (token, after) = rest.split_at(length(rest).ok_or_else(unended)?);
            if !(token.trim().is_empty() || token.starts_with("//") || token.starts_with("/*")) {
                tokens.push((token, line));
            }
            line += token.bytes().filter(|&byte| byte == b'\n').count() as u32;
            rest = after;
        }
        Ok(Tokens { tokens, next: 0, line: 1 })
    }

    /// Empty at the end.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.0)
    }

    /// Looks past the results that a function's name may follow.
    pub fn function_name(&self) -> &'a str {
        let mut ahead = self.tokens[self.next..].iter().map(|token| token.0);
        if self.peek() == "(" {
            ahead.find(|&token| token == ")");
        }
        ahead.next().unwrap_or("")
    }

    pub fn take(&mut self) -> Result<&'a str> {
        let &(token, line) = self.tokens.get(self.next).ok_or("the text ends too early")?;
        self.next += 1;
        self.line = line;
        Ok(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take().is_ok()
    }

    pub fn expect(&mut self, expected: &str) -> Result<()> {
        match self.take()? {
            found if found == expected => Ok(()),
            found => Err(format!("expected `{expected}`, not `{found}`")),
        }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let token = self.take()?;
        if is_name(token) { Ok(token) } else { Err(format!("expected a name, not `{token}`")) }
    }

    pub fn number(&mut self) -> Result<u64> {
        let token = self.take()?;
        integer(token).ok_or_else(|| format!("expected a number, not `{token}`"))
    }

    /// The sum of any terms like `+4`, `+-4` or `-4`.
    pub fn offset(&mut self) -> Result<u64> {
        let mut sum = 0u64;
        while self.eat("+") || self.peek() == "-" {
            let sign = if self.eat("-") { u64::MAX } else { 1 };
            sum = sum.wrapping_add(self.number()?.wrapping_mul(sign));
        }
        Ok(sum)
    }

    /// Items with commas between them, and then `end`.
    pub fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn skip_line(&mut self) {
        while self.tokens.get(self.next).is_some_and(|token| token.1 == self.line) {
            self.next += 1;
        }
    }

    pub fn skip_past(&mut self, end: &str) -> Result<()> {
        while self.take()? != end {}
        Ok(())
    }
}
