//! The syntax of metadata within a body: locations, arguments, and the records that bind variables.

use bisel_ir::Value;
use bisel_ir::debug::{Id, Relation};

use super::Body;
use crate::error::Res;
use crate::lower::{Described, Val};
use crate::text::metadata::NodeParser;
use crate::text::parser::Parser;
use crate::types::TypeId;

impl<'a> Parser<'a, Body<'_, 'a>> {
    fn node(&mut self) -> Res<Id> {
        let (nodes, numbers) = (self.scope.lower.nodes().1, &self.scope.text.nodes);
        NodeParser { lexer: &mut self.lexer, nodes, numbers, strings: Default::default() }
            .operand(0)
    }

    /// Takes `!kind !node`, and notes it if it is the instruction's location or weights.
    #[inline]
    pub(super) fn attachment(&mut self) -> Res<()> {
        if self.scope.lower.scratch.reads_hints && self.lexer.eat_word(b"!prof") {
            let number = self.lexer.digits(self.lexer.position + 1);
            self.scope.weights = number.and_then(|it| self.scope.text.weights.get(&it.0)).copied();
            return self.lexer.skip_metadata();
        }
        if !self.scope.lower.has_debug_info() || !self.lexer.eat_word(b"!dbg") {
            return self.lexer.skip_attachment();
        }
        let node = self.node()?;
        self.scope.location = self.scope.lower.nodes_with(node).location(node);
        Ok(())
    }

    /// An argument of a call. The first that is a value is kept apart, for `llvm.dbg.*`.
    pub(super) fn metadata_argument(&mut self) -> Res<Val> {
        let is_value = self.lexer.peek() != b'!'
            || self.lexer.input[self.lexer.position..].starts_with(b"!DIArgList");
        if self.scope.reader.operands.is_empty() {
            self.scope.wrapped = Value::NONE;
            if is_value {
                self.scope.wrapped = self.wrapped_value()?;
                return Ok(Val::metadata(Id::NONE));
            }
        }
        self.node().map(Val::metadata)
    }

    pub(super) fn binding_call(&mut self, relation: Relation) {
        if let &[_, variable, expression, ..] = &self.scope.reader.operands[..] {
            let (variable, expression) = (Id(variable.value.0), Id(expression.value.0));
            let described = Described { relation, variable, expression, value: self.scope.wrapped };
            self.scope.lower.bind_with_next_location(described);
        }
    }

    /// Takes `#dbg_kind(...)`.
    pub(super) fn debug_record(&mut self) -> Res<()> {
        let (start, end) = (self.lexer.position, self.lexer.word_end(self.lexer.position + 1));
        self.lexer.advance_to(end);
        let (relation, extras) = match &self.lexer.input[start..end] {
            _ if !self.scope.lower.has_debug_info() => return self.lexer.skip_group(),
            b"#dbg_declare" => (Relation::Address, 0),
            b"#dbg_value" | b"#dbg_declare_value" => (Relation::Value, 0),
            b"#dbg_assign" => (Relation::Value, 3),
            _ => return self.lexer.skip_group(),
        };
        self.lexer.expect(b'(')?;
        let value = self.wrapped_value()?;
        let mut next = || self.lexer.expect(b',').and_then(|()| self.node());
        let (variable, expression) = (next()?, next()?);
        let location = (0..=extras).try_fold(Id::NONE, |_, _| next())?;
        let lower = &mut self.scope.lower;
        let inlined_at =
            lower.nodes_with(location).location(location).unwrap_or_default().inlined_at;
        lower.bind(
            lower.next_value(),
            Described { relation, variable, expression, value },
            inlined_at,
        );
        self.lexer.expect(b')')
    }

    /// A value, or a list of just one. Any other, and any that is not defined yet, is lost.
    fn wrapped_value(&mut self) -> Res<Value> {
        let start = self.lexer.position;
        let is_list = self.lexer.eat_word(b"!DIArgList") && self.lexer.eat(b'(');
        let found = self.scope.lower.has_debug_info().then(|| self.known_value().ok().flatten());
        let is_alone = !is_list || self.lexer.peek() == b')';
        self.lexer.advance_to(start);
        self.lexer.skip_item()?;
        Ok(found
            .flatten()
            .filter(|_| is_alone)
            .map_or(Value::NONE, |it| self.scope.lower.scalar(it)))
    }

    fn known_value(&mut self) -> Res<Option<Val>> {
        let ty = self.ty()?;
        if self.lexer.peek() == b'%' {
            let found = self.scope.reader.locals.get(&self.lexer.name(b'%')?);
            return Ok(found.filter(|found| found.ty == ty && ty != TypeId::LABEL));
        }
        let id = self.constant(ty, 0)?;
        self.scope.lower.pure_constant(id)
    }
}
