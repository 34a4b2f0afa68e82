//! Reads types.

use super::Parser;
use crate::{Attribute, Extent, Result, Shaped, Token, Type};

const FLOATS: &str = "f16 bf16 tf32 f32 f64 f80 f128 f8E5M2 f8E4M3 f8E4M3FN f8E5M2FNUZ f8E4M3FNUZ \
    f8E4M3B11FNUZ f8E3M4 f8E8M0FNU f6E2M3FN f6E3M2FN f4E2M1FN";

impl<'a> Parser<'a, '_> {
    pub fn ty(&mut self) -> Result<Type<'a>> {
        self.nested(|parser| match parser.token {
            Token::Bang => parser.dialect_type(),
            Token::Word => parser.builtin_type(),
            _ if parser.peek() == "(" => {
                parser.function_type().map(|(inputs, results)| Type::Function(inputs, results))
            }
            _ => Err(parser.expected("a type")),
        })
    }

    /// `(inputs) -> results`
    pub fn function_type(&mut self) -> Result<(Vec<Type<'a>>, Vec<Type<'a>>)> {
        self.expect("(")?;
        let inputs = self.list(")", Parser::ty)?;
        self.expect("->")?;
        Ok((inputs, self.result_types()?))
    }

    /// One type, or any number in parentheses.
    pub fn result_types(&mut self) -> Result<Vec<Type<'a>>> {
        if self.eat("(") { self.list(")", Parser::ty) } else { Ok(vec![self.ty()?]) }
    }

    fn dialect_type(&mut self) -> Result<Type<'a>> {
        let (span, name) = (self.span, self.advance());
        let opaque = self.opaque(&name[1..])?;
        if name.contains('.') || opaque.body.is_some() {
            return Ok(Type::Dialect(opaque));
        }
        match self.use_alias(name, span)? {
            Attribute::Type(ty) => Ok(ty),
            _ => Err(span.error(format!("the alias `{name}` is no type"))),
        }
    }

    fn builtin_type(&mut self) -> Result<Type<'a>> {
        let (span, word) = (self.span, self.advance());
        let integer = |prefix: &str, is_signed| {
            let bits = word.strip_prefix(prefix)?.parse().ok()?;
            Some(Type::Integer { bits, is_signed })
        };
        let sized = integer("i", None).or(integer("si", Some(true))).or(integer("ui", Some(false)));
        Ok(match (word, sized) {
            (_, Some(ty)) => ty,
            ("none", _) => Type::None,
            ("index", _) => Type::Index,
            ("vector", _) => Type::Vector(self.shaped()?),
            ("tensor", _) => Type::Tensor(self.shaped()?),
            ("memref", _) => Type::MemRef(self.shaped()?),
            ("tuple", _) => {
                self.expect("<")?;
                Type::Tuple(self.list(">", Parser::ty)?)
            }
            ("complex", _) => {
                self.expect("<")?;
                let part = self.ty()?;
                self.expect(">")?;
                Type::Complex(Box::new(part))
            }
            _ if FLOATS.split(' ').any(|name| name == word) => Type::Float(word.into()),
            _ => return Err(span.error(format!("`{word:.40}` is no type"))),
        })
    }

    fn shaped(&mut self) -> Result<Box<Shaped<'a>>> {
        self.expect("<")?;
        let is_ranked = !self.eat("*");
        if !is_ranked {
            self.times(self.previous_end)?;
        }
        let mut extents = Vec::new();
        while let Some(extent) = if is_ranked { self.extent()? } else { None } {
            extents.push(extent);
        }
        let (element, mut attributes) = (self.ty()?, Vec::new());
        while self.eat(",") {
            attributes.push(self.attribute()?);
        }
        self.expect(">")?;
        Ok(Box::new(Shaped { extents: is_ranked.then_some(extents), element, attributes }))
    }

    /// With its `x`. Tokens are no help here: `0xf32` is an extent and a type.
    fn extent(&mut self) -> Result<Option<Extent>> {
        let mut position = self.span.start;
        let extent = if self.token == Token::Integer {
            let digits = self.peek().split('x').next().unwrap_or_default();
            position += digits.len();
            Extent::Fixed(digits.parse().map_err(|_| self.span.error("the extent is too large"))?)
        } else if self.peek() == "?" {
            position += 1;
            Extent::Dynamic
        } else if self.eat("[") {
            let size = self.integer()?;
            self.expect("]")?;
            position = self.previous_end;
            Extent::Scalable(size)
        } else {
            return Ok(None);
        };
        self.times(position)?;
        Ok(Some(extent))
    }

    /// Passes the `x` at or after `position`, without reading the rest of the shape as one word.
    fn times(&mut self, position: usize) -> Result<()> {
        match self.text[position..].trim_ascii_start().strip_prefix('x') {
            Some(rest) => self.go_on_at(self.text.len() - rest.len()),
            None => {
                self.go_on_at(position);
                return Err(self.expected("`x`"));
            }
        }
        Ok(())
    }
}
