//! Text into a tree, by recursive descent. An error starts with its line and column.

use crate::Result;
use crate::syntax::{Definition, Expr, Kind, Pattern, Place};

const KEYWORDS: [&str; 8] = ["fun", "fn", "let", "in", "if", "then", "else", "match"];
const PAIRS: [&str; 7] = ["=>", "==", "!=", "<=", ">=", "++", ".."];
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 3] =
    [&["==", "!=", "<", "<=", ">", ">="], &["+", "-", "++"], &["*", "/", "%"]];
const MAX_DEPTH: u32 = 200;

struct Parser<'a> {
    /// The last is empty.
    tokens: Vec<(&'a str, Place)>,
    next: usize,
    depth: u32,
}

pub fn program(source: &str) -> Result<Vec<Definition>> {
    let mut parser = Parser { tokens: tokens(source), next: 0, depth: 0 };
    let mut definitions = Vec::new();
    while !parser.peek().is_empty() {
        let place = parser.place();
        parser.expect("fun")?;
        let (name, params) = (parser.name()?, parser.parameters()?);
        parser.expect("=")?;
        definitions.push(Definition { name, params, body: parser.expression()?, place });
    }
    Ok(definitions)
}

fn tokens(source: &str) -> Vec<(&str, Place)> {
    let (mut tokens, mut end) = (Vec::new(), (1, 1));
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    for (number, line) in (1..).zip(source.trim_start_matches('\u{feff}').lines()) {
        let mut rest = line.trim_start();
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let length = match first {
                '"' => rest[1..].find('"').map_or(1, |inside| inside + 2),
                _ if is_word(first) => rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()),
                _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
                _ => first.len_utf8(),
            };
            tokens.push((&rest[..length], (number, (line.len() - rest.len() + 1) as u32)));
            rest = rest[length..].trim_start();
        }
        end = (number, line.len() as u32 + 1);
    }
    tokens.push(("", end));
    tokens
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens[self.next].0
    }

    fn place(&self) -> Place {
        self.tokens[self.next].1
    }

    fn take_if(&mut self, is_wanted: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        Some(self.peek()).filter(|token| is_wanted(token)).inspect(|_| self.next += 1)
    }

    fn accept(&mut self, wanted: &str) -> bool {
        self.take_if(|token| token == wanted).is_some()
    }

    fn fail<T>(&self, expected: &str) -> Result<T> {
        let (line, column) = self.place();
        Err(format!("{line}:{column}: expected {expected}").into())
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.accept(wanted) { Ok(()) } else { self.fail(&format!("`{wanted}`")) }
    }

    fn name(&mut self) -> Result<String> {
        let starts_name = |first: char| first.is_ascii_lowercase() || first == '_';
        let name =
            self.take_if(|token| token.starts_with(starts_name) && !KEYWORDS.contains(&token));
        name.map_or_else(|| self.fail("a name"), |name| Ok(name.into()))
    }

    fn number(&mut self) -> Option<i64> {
        let number = self.peek().parse().ok().filter(|&number| number < 1 << 62);
        number.inspect(|_| self.next += 1)
    }

    fn tag<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Option<(String, Vec<T>)>> {
        let is_tag = |token: &str| token.starts_with(|first: char| first.is_ascii_uppercase());
        let Some(name) = self.take_if(is_tag) else { return Ok(None) };
        Ok(Some((name.into(), if self.accept("(") { self.items(")", item)? } else { Vec::new() })))
    }

    /// The items up to `end`, with commas between them.
    fn items<T>(&mut self, end: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            items.push(item(self)?);
            if self.peek() != end {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<(Vec<T>, Option<Box<T>>)> {
        let mut items = Vec::new();
        while !matches!(self.peek(), "]" | "..") {
            items.push(item(self)?);
            if self.peek() != "]" {
                self.expect(",")?;
            }
        }
        let rest = if self.accept("..") { Some(Box::new(item(self)?)) } else { None };
        self.expect("]").map(|()| (items, rest))
    }

    fn parameters(&mut self) -> Result<Vec<String>> {
        self.expect("(").and_then(|()| self.items(")", Self::name))
    }

    /// Keeps the tree shallow enough to recurse on.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { self.fail("less nesting") } else { Ok(()) }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen().and_then(|()| parse(self)).inspect(|_| self.depth = depth)
    }

    fn pattern(&mut self) -> Result<Pattern> {
        self.nested(|parser| {
            Ok(if let Some(number) = parser.number() {
                Pattern::Number(number)
            } else if let Some((name, items)) = parser.tag(Self::pattern)? {
                Pattern::Tag(name, items)
            } else if parser.accept("[") {
                let (items, rest) = parser.list(Self::pattern)?;
                Pattern::List(items, rest)
            } else {
                Pattern::Name(parser.name()?)
            })
        })
    }

    fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let (place, first) = (parser.place(), parser.binary(0)?);
            if !parser.accept(";") {
                return Ok(first);
            }
            let arms = vec![(Pattern::Name("_".into()), parser.expression()?)];
            Ok(Expr { kind: Kind::Match(Box::new(first), arms), place })
        })
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.postfix() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|it| self.accept(it)) {
            self.deepen()?;
            let (place, right) = (left.place, self.binary(level + 1)?);
            left = Expr { kind: Kind::Binary(operator, Box::new([left, right])), place };
        }
        Ok(left)
    }

    fn postfix(&mut self) -> Result<Expr> {
        let place = self.place();
        let mut whole = Expr { kind: self.primary()?, place };
        while let Some(token) = self.take_if(|token| matches!(token, "(" | ".")) {
            self.deepen()?;
            let kind = match token {
                "(" => Kind::Call(Box::new(whole), self.items(")", Self::expression)?),
                _ => Kind::Field(Box::new(whole), self.name()?),
            };
            whole = Expr { kind, place };
        }
        Ok(whole)
    }

    fn after(&mut self, token: &str) -> Result<Expr> {
        self.expect(token).and_then(|()| self.expression())
    }

    fn primary(&mut self) -> Result<Kind> {
        Ok(if let Some(number) = self.number() {
            Kind::Number(number)
        } else if let Some(quoted) = self.take_if(|token| token.len() > 1 && token.starts_with('"'))
        {
            Kind::String(quoted[1..quoted.len() - 1].into())
        } else if let Some((name, items)) = self.tag(Self::expression)? {
            Kind::Tag(name, items)
        } else if self.accept("[") {
            let (items, rest) = self.list(Self::expression)?;
            Kind::List(items, rest)
        } else if self.accept("{") {
            Kind::Record(self.items("}", |parser| Ok((parser.name()?, parser.after(":")?)))?)
        } else if self.accept("(") {
            let inner = self.expression()?;
            self.expect(")").map(|()| inner.kind)?
        } else if self.accept("fn") {
            let (params, start) = (self.parameters()?, self.next);
            let body = Box::new(self.after("=>")?);
            let mentions = self.tokens[start..self.next].iter().map(|it| it.0.into()).collect();
            Kind::Lambda { params, body, mentions }
        } else if self.accept("let") {
            let (pattern, value) = (self.pattern()?, self.after("=")?);
            Kind::Match(Box::new(value), vec![(pattern, self.after("in")?)])
        } else if self.accept("if") {
            Kind::If(Box::new([self.expression()?, self.after("then")?, self.after("else")?]))
        } else if self.accept("match") {
            let subject = Box::new(self.expression()?);
            self.expect("{")?;
            Kind::Match(
                subject,
                self.items("}", |parser| Ok((parser.pattern()?, parser.after("=>")?)))?,
            )
        } else {
            Kind::Name(self.name().or_else(|_| self.fail("an expression"))?)
        })
    }
}
