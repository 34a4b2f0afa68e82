//! A cursor over the tokens, with one token of look-ahead, and the top level of a file.
//!
//! All recursion goes through [`Parser::nested`]. An alias is copied where it is used, so its
//! depth and size count again at each use.

mod attributes;
mod operations;
mod types;

use rustc_hash::FxHashMap;

use crate::lexer::{self, Token};
use crate::{
    Attribute, Bytes, Dialects, Dictionary, Document, Error, GenericOnly, Location, Opaque,
    Operation, Result, Span,
};

/// How deeply regions, types and attributes may nest.
pub const MAX_DEPTH: usize = 100;
/// How many tokens aliases and result counts may stand for: so many, and so many for each byte.
const FREE_TOKENS: usize = 1 << 16;
const TOKENS_PER_BYTE: usize = 4;

struct Alias<'a> {
    attribute: Attribute<'a>,
    depth: usize,
    tokens: usize,
}

pub struct Parser<'a, 'd> {
    text: &'a str,
    dialects: &'d dyn Dialects,
    token: Token,
    span: Span,
    previous_end: usize,
    depth: usize,
    deepest: usize,
    /// How many have been read, or stood for.
    tokens: usize,
    /// By name, with its `#` or `!`.
    aliases: FxHashMap<&'a str, Alias<'a>>,
}

/// Reads a whole file.
pub fn parse<'a>(input: &'a [u8], dialects: &dyn Dialects) -> Result<Document<'a>> {
    let text = std::str::from_utf8(input).map_err(|error| {
        let start = error.valid_up_to();
        Span { start, end: start + 1 }.error("the text is not UTF-8")
    })?;
    let (mut parser, mut document) = (Parser::with(text, dialects), Document::default());
    loop {
        match parser.token() {
            Token::End => break,
            Token::Hash | Token::Bang => parser.define_alias()?,
            _ if parser.eat("{-#") => document.metadata = parser.metadata("#-}")?,
            _ => document.operations.push(parser.operation()?),
        }
    }
    parser.resolve_locations(&mut document.operations)?;
    Ok(document)
}

impl<'a> Parser<'a, 'static> {
    /// For a piece of text, such as the body of an [`Opaque`]. Spans count from its start.
    pub fn new(text: &'a str) -> Self {
        Parser::with(text, &GenericOnly)
    }
}

impl<'a, 'd> Parser<'a, 'd> {
    fn with(text: &'a str, dialects: &'d dyn Dialects) -> Self {
        let ((token, span), aliases) = (lexer::next(text, 0), FxHashMap::default());
        let (previous_end, depth, deepest, tokens) = Default::default();
        Parser { text, dialects, token, span, previous_end, depth, deepest, tokens, aliases }
    }

    pub fn token(&self) -> Token {
        self.token
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// The text of the next token.
    pub fn peek(&self) -> &'a str {
        &self.text[self.span.range()]
    }

    /// Whether a line has ended since the last token.
    pub fn is_on_new_line(&self) -> bool {
        self.text[self.previous_end..self.span.start].contains('\n')
    }

    /// Gives the text of the token that it passes.
    pub fn advance(&mut self) -> &'a str {
        let passed = self.peek();
        self.go_on_at(self.span.end);
        passed
    }

    fn go_on_at(&mut self, position: usize) {
        (self.token, self.span) = lexer::next(self.text, position);
        self.previous_end = position;
        self.tokens += 1;
    }

    /// From `start` to the end of what has been read.
    pub fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.previous_end.max(start.start) }
    }

    /// Passes this keyword or punctuation, if it is next.
    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        if is_next {
            self.advance();
        }
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Passes a token of this kind, which is described as `what`.
    pub fn take(&mut self, token: Token, what: &str) -> Result<&'a str> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        self.span.error(match self.token {
            Token::End => format!("expected {what}, but the text ends"),
            Token::Invalid if self.peek().ends_with('"') => "the string does not end".into(),
            _ => format!("expected {what}, but found `{:.40}`", self.peek()),
        })
    }

    /// One item or more, with commas between them.
    pub fn commas<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items, and then `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.peek() == close { Vec::new() } else { self.commas(item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// Reads something that may contain others of its kind.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(1, self.span)?;
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    fn reach(&mut self, further: usize, at: Span) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + further);
        if self.deepest > MAX_DEPTH {
            return Err(at.error(format!("this is nested more than {MAX_DEPTH} deep")));
        }
        Ok(())
    }

    /// Accounts for what takes more room in the tree than in the text.
    fn stand_for(&mut self, tokens: usize, at: Span) -> Result<()> {
        self.tokens = self.tokens.saturating_add(tokens);
        if self.tokens > FREE_TOKENS + TOKENS_PER_BYTE * self.text.len() {
            return Err(at.error("this stands for far more than the whole text holds"));
        }
        Ok(())
    }

    /// With its sign, if it has one.
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let (start, is_negative) = (self.span, self.eat("-"));
        let digits = self.take(Token::Integer, "an integer")?;
        let number = magnitude(digits).and_then(|it| signed(it, is_negative)?.try_into().ok());
        number.ok_or_else(|| self.since(start).error("the integer is out of range"))
    }

    pub fn string(&mut self) -> Result<Bytes<'a>> {
        let span = self.span;
        unescape(self.take(Token::String, "a string")?, span)
    }

    /// `@name`, without the `@`.
    pub fn symbol(&mut self) -> Result<Bytes<'a>> {
        let span = self.span;
        match &self.take(Token::Symbol, "a symbol")?[1..] {
            quoted if quoted.starts_with('"') => unescape(quoted, span),
            bare => Ok(bare.as_bytes().into()),
        }
    }

    /// Takes the body that directly follows `name`, if there is one.
    fn opaque(&mut self, name: &'a str) -> Result<Opaque<'a>> {
        let start = self.span.start;
        if self.peek() != "<" || start != self.previous_end {
            return Ok(Opaque { name: name.into(), body: None });
        }
        let length = lexer::bracketed_length(&self.text.as_bytes()[start..])
            .ok_or_else(|| self.span.error("the brackets from here on do not match"))?;
        self.go_on_at(start + length);
        Ok(Opaque { name: name.into(), body: Some(self.text[start + 1..][..length - 2].into()) })
    }

    fn define_alias(&mut self) -> Result<()> {
        let (span, token, name) = (self.span, self.token, self.advance());
        self.expect("=")?;
        let before = self.tokens;
        self.deepest = 0;
        let attribute =
            if token == Token::Bang { Attribute::Type(self.ty()?) } else { self.attribute()? };
        let alias = Alias { attribute, depth: self.deepest, tokens: self.tokens - before };
        match self.aliases.insert(name, alias) {
            Some(_) => Err(span.error(format!("the alias `{name}` is defined twice"))),
            None => Ok(()),
        }
    }

    fn use_alias(&mut self, name: &str, at: Span) -> Result<Attribute<'a>> {
        let Some(&Alias { depth, tokens, .. }) = self.aliases.get(name) else {
            return Err(at.error(format!("the alias `{name}` is not defined")));
        };
        self.reach(depth, at)?;
        self.stand_for(tokens, at)?;
        Ok(self.aliases[name].attribute.clone())
    }

    fn location_alias(&mut self, name: &str, at: Span) -> Result<Location<'a>> {
        match self.use_alias(name, at)? {
            Attribute::Location(location) => Ok(*location),
            _ => Err(at.error(format!("the alias `{name}` is no location"))),
        }
    }

    /// The aliases of locations are usually defined last.
    fn resolve_locations(&mut self, operations: &mut [Operation<'a>]) -> Result<()> {
        for operation in operations {
            self.resolve_location(&mut operation.location, operation.span)?;
            for block in operation.regions.iter_mut().flat_map(|region| &mut region.blocks) {
                for argument in &mut block.arguments {
                    self.resolve_location(&mut argument.location, argument.span)?;
                }
                self.nested(|parser| parser.resolve_locations(&mut block.operations))?;
            }
        }
        Ok(())
    }

    fn resolve_location(&mut self, place: &mut Option<Box<Location<'a>>>, at: Span) -> Result<()> {
        if let Some(Location::Alias(name)) = place.as_deref() {
            *place = Some(Box::new(self.location_alias(&format!("#{name}"), at)?));
        }
        Ok(())
    }

    /// `key: value` pairs, in which a value may be more of them in braces.
    fn metadata(&mut self, close: &str) -> Result<Dictionary<'a>> {
        let entries = self.list(close, |parser| {
            let name = parser.key()?;
            parser.expect(":")?;
            if !parser.eat("{") {
                return Ok((name, parser.attribute()?));
            }
            Ok((name, Attribute::Dictionary(parser.nested(|parser| parser.metadata("}"))?)))
        })?;
        Ok(Dictionary(entries))
    }
}

fn unescape(token: &str, span: Span) -> Result<Bytes<'_>> {
    lexer::unescape(token).ok_or_else(|| span.error("the string has an unknown escape"))
}

fn magnitude(digits: &str) -> Option<u128> {
    match digits.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok(),
        None => digits.parse().ok(),
    }
}

fn signed(magnitude: u128, is_negative: bool) -> Option<i128> {
    if is_negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}
