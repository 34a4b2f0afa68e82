//! Parses declarations, by recursive descent.

mod expr;
mod native;
mod timing;

use bisel_emit::Effects;

use crate::ast::{
    Attributes, Declaration, Form, Function, FunctionKind, Name, Param, Pattern, Rule, Tier,
    TypeName,
};
use crate::diagnostic::{Result, Span};
use crate::lex::{Kind, Token};

pub fn parse(tokens: &[Token]) -> Result<Vec<Declaration>> {
    let mut parser = Parser { tokens, at: 0 };
    let mut declarations = Vec::new();
    while parser.at < tokens.len() {
        declarations.push(parser.declaration()?);
        parser.end_of_line()?;
    }
    Ok(declarations)
}

/// The tokens end with a line break, which only `end_of_line` consumes.
struct Parser<'t> {
    tokens: &'t [Token],
    at: usize,
}

impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.at]
    }

    /// From `start` to the last token consumed.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at - 1].span)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.at += usize::from(found);
        found
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        self.peek().span.fail(format!("expected {what}"))
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn end_of_line(&mut self) -> Result<()> {
        if self.peek().kind != Kind::Newline {
            return self.expected("the end of the line");
        }
        self.at += 1;
        Ok(())
    }

    fn word(&mut self) -> Result<Name> {
        let Token { kind: Kind::Name(text), span } = self.peek().clone() else {
            return self.expected("a name");
        };
        self.at += 1;
        Ok(Name { text, span })
    }

    fn name(&mut self) -> Result<Name> {
        let mut name = self.word()?;
        while self.eat(".") {
            name.text = format!("{}.{}", name.text, self.word()?.text);
        }
        Ok(Name { span: self.since(name.span), ..name })
    }

    fn text(&mut self) -> Result<Name> {
        let Token { kind: Kind::Text(text), span } = self.peek().clone() else {
            return self.expected("a string");
        };
        self.at += 1;
        Ok(Name { text, span })
    }

    fn int(&mut self) -> Result<i64> {
        let negative = self.eat("-");
        let Kind::Int(value, _) = self.peek().kind else { return self.expected("a number") };
        self.at += 1;
        Ok(if negative { value.wrapping_neg() } else { value })
    }

    fn commas<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The names after `keyword`, if that comes next.
    fn names_after(&mut self, keyword: &str) -> Result<Vec<Name>> {
        if self.eat(keyword) { self.commas(Self::name) } else { Ok(Vec::new()) }
    }

    fn parenthesised<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = if self.peek().is(")") { Vec::new() } else { self.commas(item)? };
        self.expect(")")?;
        Ok(items)
    }

    /// `{ item … }`, where an item may be followed by a line break or a semicolon.
    fn braced<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("}") {
            items.push(item(self)?);
            self.at += usize::from(self.peek().kind == Kind::Newline || self.peek().is(";"));
        }
        Ok(items)
    }

    fn declaration(&mut self) -> Result<Declaration> {
        let is_extern = self.eat("extern");
        let keyword = self.word()?;
        Ok(match keyword.text.as_str() {
            "fn" => self.function(FunctionKind::Pure, is_extern)?,
            "encoding" => self.function(FunctionKind::Encoding, is_extern)?,
            _ if is_extern => {
                return keyword.span.fail("only a `fn` or an `encoding` can be `extern`");
            }
            "sequence" => self.function(FunctionKind::Sequence, false)?,
            "class" => Declaration::Class {
                name: self.word()?,
                holds: self.names_after("holds")?,
                features: self.names_after("needs")?,
                registers: self.braced(Self::word)?,
            },
            "hold" => {
                let types = self.commas(Self::name)?;
                self.expect("in")?;
                Declaration::Hold {
                    types,
                    class: self.word()?,
                    features: self.names_after("needs")?,
                }
            }
            "view" => {
                let name = self.name()?;
                self.expect("of")?;
                Declaration::View { name, class: self.word()?, names: self.braced(Self::name)? }
            }
            "enum" => Declaration::Enum {
                name: self.word()?,
                members: self.braced(|parser| Ok((parser.word()?, parser.text().ok())))?,
            },
            "feature" => Declaration::Feature {
                name: self.word()?,
                spelling: self.text().ok().map(|text| text.text),
                implies: self.names_after("implies")?,
            },
            "cpu" => Declaration::Cpu {
                names: self.commas(Self::text)?.into_iter().map(|name| name.text).collect(),
                like: if self.eat("like") { Some(self.text()?) } else { None },
                features: self.names_after("has")?,
            },
            "fixup" => self.fixup()?,
            "inst" => {
                let (name, shared) = (self.name()?, self.attributes(Attributes::default())?);
                let forms = match self.peek().is("{") {
                    true => self.braced(|parser| parser.form(&shared))?,
                    false => vec![self.form(&shared)?],
                };
                Declaration::Inst { name, forms }
            }
            "legal" => Declaration::Legal {
                operations: self.commas(Self::name)?,
                features: self.names_after("needs")?,
            },
            "widen" => {
                let operations = self.commas(Self::name)?;
                self.expect("to")?;
                Declaration::Widen { operations, to: self.name()? }
            }
            "fragment" => self.fragment()?,
            "extend" => Declaration::Extend { name: self.name()?, rules: self.braced(Self::rule)? },
            "pointer" => Declaration::Pointer(self.name()?),
            "tier" => Declaration::Tier(self.tier()?),
            "core" => Declaration::Core(self.core()?),
            "timing" => Declaration::Timing(self.timing()?),
            "rule" => Declaration::Rule(self.rule()?),
            "native" => Declaration::Native(self.native()?),
            other => return keyword.span.fail(format!("`{other}` does not start a declaration")),
        })
    }

    fn function(&mut self, kind: FunctionKind, is_extern: bool) -> Result<Declaration> {
        let (name, params) = (self.name()?, self.parenthesised(Self::param)?);
        let result = if self.eat("->") { Some(self.type_name()?) } else { None };
        if !is_extern && !self.peek().is("{") {
            self.expect("=")?;
        }
        let body = if is_extern { None } else { Some(self.expr()?) };
        Ok(Declaration::Function(Function { kind, name, params, result, body }))
    }

    fn fixup(&mut self) -> Result<Declaration> {
        let name = self.word()?;
        self.expect("elf")?;
        let (elf, mut patch) = (self.int()?, None);
        if self.eat("patch") {
            self.expect("(")?;
            let distance = self.param()?;
            self.expect(")")?;
            self.expect("=")?;
            patch = Some((distance, self.expr()?));
        }
        Ok(Declaration::Fixup { name, elf, patch })
    }

    fn type_name(&mut self) -> Result<TypeName> {
        let start = self.peek().span;
        if matches!(self.peek().kind, Kind::Name(_)) {
            return Ok(TypeName::Named(self.name()?));
        }
        let low = self.int().or_else(|_| self.expected("a type"))?;
        self.expect("..")?;
        Ok(TypeName::Range(low, self.int()?, self.since(start)))
    }

    fn param(&mut self) -> Result<Param> {
        let name = self.word()?;
        self.expect(":")?;
        let has_role = ["in", "out", "early", "inout"].iter().any(|role| self.peek().is(role));
        let role = if has_role { Some(self.word()?) } else { None };
        let ty = self.type_name()?;
        Ok(Param { name, role, ty, prepare: if self.eat("=") { Some(self.expr()?) } else { None } })
    }

    fn attributes(&mut self, mut attributes: Attributes) -> Result<Attributes> {
        loop {
            if let Some(bit) = Effects::NAMES.iter().position(|effect| self.eat(effect)) {
                attributes.effects |= 1 << bit;
            } else if self.eat("commutes") {
                attributes.commutes = true;
            } else if self.eat("tabled") {
                attributes.tabled = true;
            } else if self.eat("cost") {
                attributes.cost = Some(self.int()?);
            } else if self.eat("needs") {
                attributes.features.extend(self.commas(Self::name)?);
            } else if self.eat("clobbers") {
                attributes.clobbers.extend(self.commas(Self::name)?);
            } else if self.eat("where") {
                attributes.condition = Some(self.expr()?);
            } else {
                return Ok(attributes);
            }
        }
    }

    fn form(&mut self, shared: &Attributes) -> Result<Form> {
        let start = self.peek().span;
        let operands = self.parenthesised(Self::param)?;
        let span = self.since(start);
        let mut attributes = self.attributes(shared.clone())?;
        let syntax = self
            .text()
            .or_else(|_| self.expected("an attribute, or the assembly syntax in quotes"))?;
        let encoding = if self.eat("=>") { Some(self.expr()?) } else { None };
        attributes.tabled |= encoding.is_none();
        Ok(Form { span, operands, attributes, syntax, encoding })
    }

    fn fragment(&mut self) -> Result<Declaration> {
        let name = self.name()?;
        self.expect("(")?;
        let input = self.word()?;
        self.expect(")")?;
        self.expect("->")?;
        let (result, shared) = (self.type_name()?, self.eat("shared"));
        Ok(Declaration::Fragment { name, input, result, shared, rules: self.braced(Self::rule)? })
    }

    fn tier(&mut self) -> Result<Tier> {
        let tiers = [("both", Tier::Both), ("fast", Tier::Fast), ("optimizing", Tier::Optimizing)];
        let found = tiers.into_iter().find(|(name, _)| self.eat(name));
        found.map_or_else(|| self.expected("`both`, `fast` or `optimizing`"), |it| Ok(it.1))
    }

    fn rule(&mut self) -> Result<Rule> {
        let pattern = self.pattern()?;
        let guard = if self.eat("if") { Some(self.expr()?) } else { None };
        self.expect("=>")?;
        Ok(Rule { pattern, guard, body: self.expr()? })
    }

    fn pattern(&mut self) -> Result<Pattern> {
        let start = self.peek().span;
        if !matches!(self.peek().kind, Kind::Name(_)) {
            let value = self.int().or_else(|_| self.expected("a pattern"))?;
            return Ok(Pattern::Literal(value, self.since(start)));
        }
        let name = self.name()?;
        if self.peek().is("(") {
            return Ok(Pattern::Operation(
                name,
                self.parenthesised(Self::pattern)?,
                self.since(start),
            ));
        }
        Ok(Pattern::Variable(name, if self.eat(":") { Some(self.type_name()?) } else { None }))
    }
}
