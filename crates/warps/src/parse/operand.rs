//! The syntax of operands, before their names are looked up.

use super::lexer::{Tokens, integer, is_name};
use crate::Result;
use crate::number::{Format, NEAREST};
use crate::types::{Kind, Type};

#[derive(Clone, Copy)]
pub enum Literal {
    Integer(u64),
    Float(Format, u64),
}

#[derive(Clone)]
pub enum Operand<'a> {
    Literal(Literal),
    /// With an offset.
    Name(&'a str, u64),
    /// `!p`
    Not(&'a str),
    /// `d|p`
    Both(&'a str, &'a str),
    /// `[base+offset]`
    Address(Option<&'a str>, u64),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
}

impl Literal {
    pub fn parse(tokens: &mut Tokens) -> Result<Literal> {
        let negative = tokens.eat("-");
        let token = tokens.take()?;
        let exact =
            |format, digits| Some(Literal::Float(format, u64::from_str_radix(digits, 16).ok()?));
        let literal = match token.split_at_checked(2) {
            Some(("0f" | "0F", digits)) if digits.len() == 8 => exact(Format::F32, digits),
            Some(("0d" | "0D", digits)) if digits.len() == 16 => exact(Format::F64, digits),
            _ if token.contains('.') => {
                token.parse().ok().map(|value: f64| Literal::Float(Format::F64, value.to_bits()))
            }
            _ => integer(token).map(Literal::Integer),
        };
        Ok(match literal.ok_or_else(|| format!("expected an operand, not `{token}`"))? {
            Literal::Integer(value) if negative => Literal::Integer(value.wrapping_neg()),
            Literal::Float(format, bits) if negative => {
                Literal::Float(format, bits ^ format.sign())
            }
            literal => literal,
        })
    }

    pub fn bits(self, ty: Type) -> Result<u64> {
        match (self, ty.kind) {
            (Literal::Integer(value), Kind::Predicate) => Ok(u64::from(value != 0)),
            (Literal::Integer(value), Kind::Bits | Kind::Signed | Kind::Unsigned) => Ok(value),
            (Literal::Float(from, bits), Kind::Bits) if from.sign() == 1 << (ty.bits - 1) => {
                Ok(bits)
            }
            (Literal::Float(from, bits), Kind::Float(to)) if from == to => Ok(bits),
            (Literal::Float(from, bits), Kind::Float(to)) if !ty.pair => {
                Ok(to.narrow(from.widen(bits), NEAREST))
            }
            _ => Err("a constant does not suit the type".into()),
        }
    }
}

impl<'a> Operand<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Result<Self> {
        if tokens.eat("{") {
            tokens.list("}", Self::scalar).map(Operand::Vector)
        } else if tokens.eat("(") {
            tokens.list(")", Self::scalar).map(Operand::List)
        } else if tokens.eat("[") {
            let address = match is_name(tokens.peek()) {
                true => Operand::Address(Some(tokens.name()?), tokens.offset()?),
                false => Operand::Address(None, tokens.number()?),
            };
            tokens.expect("]")?;
            Ok(address)
        } else {
            Self::scalar(tokens)
        }
    }

    fn scalar(tokens: &mut Tokens<'a>) -> Result<Self> {
        if tokens.eat("!") {
            return tokens.name().map(Operand::Not);
        }
        if !is_name(tokens.peek()) {
            return Literal::parse(tokens).map(Operand::Literal);
        }
        let name = tokens.name()?;
        Ok(match tokens.eat("|") {
            true => Operand::Both(name, tokens.name()?),
            false => Operand::Name(name, tokens.offset()?),
        })
    }
}
