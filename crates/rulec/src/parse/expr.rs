//! Parses expressions and blocks. Operators bind as in Rust.

use super::Parser;
use crate::ast::{Expr, ExprKind, Statement};
use crate::diagnostic::Result;
use crate::lex::Kind;

/// From the loosest.
const LEVELS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/"],
];

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1)?;
            let span = left.span.to(right.span);
            left = Expr { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), span };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        if let Some(operator) = ["-", "!", "~"].iter().find(|operator| self.eat(operator)) {
            let operand = Box::new(self.unary()?);
            return Ok(Expr { kind: ExprKind::Unary(operator, operand), span: self.since(start) });
        }
        let mut value = self.primary()?;
        while self.eat("[") {
            let high = self.int()?;
            let low = if self.eat(":") { self.int()? } else { high };
            self.expect("]")?;
            if !(0 <= low && low <= high && high < 64 && high - low < 63) {
                return self
                    .since(start)
                    .fail("a slice is `[high:low]`, of up to 63 of the bits 63 to 0");
            }
            value = Expr {
                kind: ExprKind::Slice(Box::new(value), high as u32, low as u32),
                span: self.since(start),
            };
        }
        Ok(value)
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        let kind = match self.peek().kind {
            Kind::Int(value, width) => {
                self.at += 1;
                ExprKind::Int(value, width)
            }
            Kind::Punct("(") => {
                self.at += 1;
                let inner = self.expr()?;
                self.expect(")")?;
                inner.kind
            }
            Kind::Punct("{") => ExprKind::Block(self.braced(Self::statement)?),
            Kind::Name(_) if self.peek().is("if") => self.conditional()?,
            Kind::Name(_) => {
                let name = self.name()?;
                match self.peek().is("(") {
                    true => ExprKind::Call(name, self.parenthesised(Self::argument)?),
                    false => ExprKind::Name(name.text),
                }
            }
            _ => return self.expected("an expression"),
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    fn conditional(&mut self) -> Result<ExprKind> {
        self.expect("if")?;
        let condition = Box::new(self.expr()?);
        if !self.peek().is("{") {
            return self.expected("`{`");
        }
        let then = Box::new(self.primary()?);
        let otherwise = if self.eat("else") { Some(Box::new(self.primary()?)) } else { None };
        Ok(ExprKind::If(condition, then, otherwise))
    }

    fn argument(&mut self) -> Result<Expr> {
        let value = self.expr()?;
        if !self.eat(":") {
            return Ok(value);
        }
        let (width, span) = (self.int()?, self.since(value.span));
        if !(1..=64).contains(&width) {
            return span.fail("a field is 1 to 64 bits wide");
        }
        Ok(Expr { kind: ExprKind::Field(Box::new(value), width as u32), span })
    }

    fn statement(&mut self) -> Result<Statement> {
        let mut names = Vec::new();
        if self.eat("let") {
            names = if self.peek().is("(") {
                self.parenthesised(Self::word)?
            } else {
                vec![self.word()?]
            };
            self.expect("=")?;
        }
        Ok(Statement { names, value: self.expr()? })
    }
}
