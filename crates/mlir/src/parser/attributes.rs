//! Reads attributes, dictionaries and locations.

use rustc_hash::FxHashSet;

use super::{Parser, magnitude, signed};
use crate::{Attribute, Dictionary, Location, Result, Span, Text, Token};

const BUILTINS: [&str; 7] =
    ["dense", "dense_resource", "sparse", "array", "affine_map", "affine_set", "strided"];

impl<'a> Parser<'a, '_> {
    /// With the type that follows it, if it can have one.
    pub fn attribute(&mut self) -> Result<Attribute<'a>> {
        use Attribute::*;
        let attribute = self.untyped_attribute()?;
        let has_type =
            matches!(attribute, Integer(_) | Float(_) | String(_) | Builtin(_) | Dialect(_));
        Ok(if has_type && self.eat(":") {
            Typed(Box::new((attribute, self.ty()?)))
        } else {
            attribute
        })
    }

    /// Leaves a `:` that follows to the caller.
    pub fn untyped_attribute(&mut self) -> Result<Attribute<'a>> {
        self.nested(|parser| {
            Ok(match (parser.token, parser.peek()) {
                (Token::Integer | Token::Float, _) | (_, "-") => parser.number()?,
                (Token::String, _) => Attribute::String(parser.string()?),
                (Token::Symbol, _) => parser.symbol_path()?,
                (Token::Hash, _) => parser.dialect_attribute()?,
                (_, "{") => Attribute::Dictionary(parser.dictionary()?),
                _ if parser.eat("[") => Attribute::Array(parser.list("]", Parser::attribute)?),
                _ if parser.eat("unit") => Attribute::Unit,
                (_, "true" | "false") => Attribute::Bool(parser.advance() == "true"),
                _ if parser.eat("loc") => {
                    parser.expect("(")?;
                    let location = parser.location()?;
                    parser.expect(")")?;
                    Attribute::Location(Box::new(location))
                }
                (_, word) if BUILTINS.contains(&word) => {
                    parser.advance();
                    let opaque = parser.opaque(word)?;
                    opaque.body.as_ref().ok_or_else(|| parser.expected("`<`"))?;
                    Attribute::Builtin(opaque)
                }
                (Token::Word | Token::Bang, _) | (_, "(") => Attribute::Type(parser.ty()?),
                _ => return Err(parser.expected("an attribute")),
            })
        })
    }

    fn number(&mut self) -> Result<Attribute<'a>> {
        let (start, is_negative) = (self.span, self.eat("-"));
        let number = if self.token == Token::Float {
            let finite = self.advance().parse::<f64>().ok().filter(|it| it.is_finite());
            finite.map(|it| Attribute::Float(if is_negative { -it } else { it }))
        } else {
            let digits = self.take(Token::Integer, "a number")?;
            magnitude(digits).and_then(|it| signed(it, is_negative)).map(Attribute::Integer)
        };
        number.ok_or_else(|| self.since(start).error("the number is out of range"))
    }

    fn symbol_path(&mut self) -> Result<Attribute<'a>> {
        let mut path = vec![self.symbol()?];
        while self.eat("::") {
            path.push(self.symbol()?);
        }
        Ok(Attribute::Symbol(path))
    }

    fn dialect_attribute(&mut self) -> Result<Attribute<'a>> {
        let (span, name) = (self.span, self.advance());
        let opaque = self.opaque(&name[1..])?;
        if name.contains('.') || opaque.body.is_some() {
            return Ok(Attribute::Dialect(opaque));
        }
        self.use_alias(name, span)
    }

    pub(super) fn key(&mut self) -> Result<Text<'a>> {
        let span = self.span;
        if self.token != Token::String {
            return Ok(self.take(Token::Word, "a name")?.into());
        }
        let name = String::from_utf8(self.string()?.into_owned());
        name.map(Text::from).map_err(|_| span.error("the name is not UTF-8"))
    }

    pub fn dictionary(&mut self) -> Result<Dictionary<'a>> {
        let mut dictionary = Dictionary::default();
        self.dictionary_into(&mut dictionary)?;
        Ok(dictionary)
    }

    /// Adds the entries in braces to those that there are.
    pub fn dictionary_into(&mut self, dictionary: &mut Dictionary<'a>) -> Result<()> {
        let start = self.span;
        self.expect("{")?;
        dictionary.0.extend(self.list("}", |parser| {
            let name = parser.key()?;
            Ok((name, if parser.eat("=") { parser.attribute()? } else { Attribute::Unit }))
        })?);
        refuse_repeats(dictionary, self.since(start))
    }

    /// `loc(…)` after an operation or an argument, if it is there.
    pub fn trailing_location(&mut self) -> Result<Option<Box<Location<'a>>>> {
        if !self.eat("loc") {
            return Ok(None);
        }
        self.expect("(")?;
        let location = match self.token {
            Token::Hash => Location::Alias(self.advance()[1..].into()),
            _ => self.location()?,
        };
        self.expect(")")?;
        Ok(Some(Box::new(location)))
    }

    fn location(&mut self) -> Result<Location<'a>> {
        self.nested(|parser| match parser.token() {
            Token::Hash => {
                let (span, name) = (parser.span, parser.advance());
                parser.location_alias(name, span)
            }
            Token::String => parser.named_location(),
            _ if parser.eat("unknown") => Ok(Location::Unknown),
            _ if parser.eat("callsite") => {
                parser.expect("(")?;
                let callee = parser.location()?;
                parser.expect("at")?;
                let caller = parser.location()?;
                parser.expect(")")?;
                Ok(Location::CallSite(Box::new([callee, caller])))
            }
            _ if parser.eat("fused") => {
                let mut metadata = None;
                if parser.eat("<") {
                    metadata = Some(parser.attribute()?);
                    parser.expect(">")?;
                }
                parser.expect("[")?;
                Ok(Location::Fused(metadata, parser.list("]", Parser::location)?))
            }
            _ => Err(parser.expected("a location")),
        })
    }

    fn named_location(&mut self) -> Result<Location<'a>> {
        let name = self.string()?;
        if self.eat("(") {
            let child = self.location()?;
            self.expect(")")?;
            return Ok(Location::Named(name, Some(Box::new(child))));
        } else if !self.eat(":") {
            return Ok(Location::Named(name, None));
        }
        let line = self.integer()?;
        let column = if self.eat(":") { self.integer()? } else { 0 };
        if self.eat("to") {
            if self.token == Token::Integer {
                self.advance();
            }
            self.expect(":")?;
            self.integer::<u32>()?;
        }
        Ok(Location::File { name, line, column })
    }
}

fn refuse_repeats(dictionary: &Dictionary, at: Span) -> Result<()> {
    let mut seen = FxHashSet::default();
    match dictionary.0.iter().find(|entry| dictionary.0.len() > 1 && !seen.insert(&entry.0)) {
        Some((name, _)) => Err(at.error(format!("the attribute `{name}` is given twice"))),
        None => Ok(()),
    }
}
