//! Steps over text without parsing it: metadata, and bodies until they are decoded.
//!
//! Only brackets, strings and comments are recognised. Nothing here recurses.

use super::lexer::Lexer;
use crate::error::{Res, error};

static IS_SPECIAL: [bool; 256] = {
    let (mut table, special, mut index) = ([false; 256], b"()[]{}<>\";/\0", 0);
    while index < special.len() {
        table[special[index] as usize] = true;
        index += 1;
    }
    table
};

impl Lexer<'_> {
    /// Steps over an opening bracket, up to and including the one that closes it.
    pub fn skip_group(&mut self) -> Res<()> {
        if !matches!(self.peek(), b'(' | b'[' | b'{' | b'<') {
            return Err(self.expected("an opening bracket"));
        }
        let (mut at, mut depth) = (self.position + 1, 1usize);
        while depth > 0 {
            let rest = &self.input[at..];
            let Some(plain) = rest.iter().position(|&byte| IS_SPECIAL[usize::from(byte)]) else {
                return Err(error!("a bracket is not closed").at(self.position..self.position + 1));
            };
            at += plain;
            match rest[plain] {
                b'(' | b'[' | b'{' | b'<' => (at, depth) = (at + 1, depth + 1),
                b')' | b']' | b'}' | b'>' => (at, depth) = (at + 1, depth - 1),
                b'"' => at = self.string_end(at)?,
                _ => at = self.comment_end(at).unwrap_or(at + 1),
            }
        }
        self.advance_to(at);
        Ok(())
    }

    /// Steps over one item of a list, up to the comma or bracket that ends it.
    pub fn skip_item(&mut self) -> Res<()> {
        loop {
            match self.peek() {
                b',' | b')' | b']' | b'}' | b'>' => return Ok(()),
                b'(' | b'[' | b'{' | b'<' => self.skip_group()?,
                b'"' => self.advance_to(self.string_end(self.position)?),
                0 => return Err(self.expected("the rest of a list")),
                _ => self.advance_to(self.word_end(self.position + 1)),
            }
        }
    }

    /// Steps over `!1`, `!name`, `!"string"`, `!{...}` or `!Kind(...)`.
    #[inline]
    pub fn skip_metadata(&mut self) -> Res<()> {
        if self.peek() != b'!' {
            return Err(self.expected("metadata"));
        }
        let (start, mut end) = (self.position + 1, self.word_end(self.position + 1));
        while self.byte(end) == b'\\' {
            end = self.word_end(end + 1);
        }
        self.advance_to(end);
        match (end == start, self.peek()) {
            (true, b'"') => self.string().map(drop),
            (true, _) | (false, b'(') => self.skip_group(),
            _ => Ok(()),
        }
    }

    /// Steps over `!kind !node`.
    #[inline]
    pub fn skip_attachment(&mut self) -> Res<()> {
        self.skip_metadata()?;
        self.skip_metadata()
    }

    /// Steps over an attachment, and gives the number of its node if it is `!dbg !N`.
    pub fn debug_attachment(&mut self) -> Res<Option<u64>> {
        if !self.eat_word(b"!dbg") {
            return self.skip_attachment().map(|()| None);
        }
        let number = self.digits(self.position + 1).map(|digits| digits.0);
        self.skip_metadata().map(|()| number)
    }

    /// Steps over what follows `uselistorder` or `uselistorder_bb`.
    pub fn skip_use_list_order(&mut self) -> Res<()> {
        loop {
            self.skip_item()?;
            self.expect(b',')?;
            if self.peek() == b'{' {
                return self.skip_group();
            }
        }
    }

    /// Steps over a function's body. Like [`skip_group`](Lexer::skip_group), but it counts only
    /// braces, which are rare enough to search for.
    pub fn skip_body(&mut self) -> Res<()> {
        if self.peek() != b'{' {
            return Err(self.expected("`{`"));
        }
        let (mut at, mut depth) = (self.position + 1, 1usize);
        let mut stop = self.position;
        while depth > 0 {
            if stop < at {
                let Some(len) = memchr::memchr3(b'}', b'"', b';', &self.input[at..]) else {
                    let brace = self.position..self.position + 1;
                    return Err(error!("the body of a function is not closed").at(brace));
                };
                stop = at + len;
            }
            at += memchr::memchr2(b'{', b'/', &self.input[at..stop]).unwrap_or(stop - at);
            match self.input[at] {
                b'{' => (at, depth) = (at + 1, depth + 1),
                b'}' => (at, depth) = (at + 1, depth - 1),
                b'"' => at = self.string_end(at)?,
                _ => at = self.comment_end(at).unwrap_or(at + 1),
            }
        }
        self.advance_to(at);
        Ok(())
    }
}
