//! Parses the body of one function.
//!
//! Values and blocks share one space of names. Blocks are numbered as they are first mentioned;
//! uses of values that come later are settled at the end.

mod call;
mod debug;
mod instruction;
mod locals;

use std::ops::Range;

use bisel_ir::debug::Location;
use bisel_ir::{Block, Type, Value};

use self::locals::Locals;
use super::lexer::{Lexer, Name};
use super::parser::{Parser, Scope};
use super::{GLOBAL, TYPE, Text};
use crate::attributes::{AttributeList, Attributes};
use crate::constants::{ConstId, Constants};
use crate::error::{Res, error, excerpt, fail};
use crate::lower::{Job, Label, Lower, Outcome, Phi, Val};
use crate::types::{Class, TypeId, Types};

/// What becomes of a value that is used before it is defined.
#[derive(Debug)]
enum Purpose {
    Placeholder(Val),
    Incoming(Phi, Block),
}

#[derive(Debug)]
struct EarlyUse<'a> {
    name: Name<'a>,
    span: Range<usize>,
    purpose: Purpose,
}

/// What one decoder reuses from function to function.
#[derive(Debug, Default)]
pub struct BodyReader<'a> {
    locals: Locals<'a>,
    /// By label: where it was first mentioned, until it is defined.
    undefined_labels: Vec<Option<Range<usize>>>,
    early_uses: Vec<EarlyUse<'a>>,
    operands: Vec<Val>,
    labels: Vec<Label>,
    indices: Vec<u64>,
    param_types: Vec<TypeId>,
    attributes: AttributeList,
    /// If asked for: each instruction's first value in the IR, and its text.
    origins: Option<Vec<(Value, Range<usize>)>>,
}

struct Body<'l, 'a> {
    lower: Lower<'l>,
    text: &'a Text<'a>,
    reader: &'l mut BodyReader<'a>,
    /// Those of the instruction at hand: its location, its weights, and the value in a `metadata` argument.
    location: Option<Location>,
    weights: Option<[u32; 2]>,
    wrapped: Value,
}

impl<'a> BodyReader<'a> {
    /// Makes [`origin`](BodyReader::origin) work from the next body on.
    pub fn track(&mut self) {
        self.origins = Some(Vec::new());
    }

    /// The instruction of the latest body that gave rise to a value.
    pub fn origin(&self, value: Value) -> Option<Range<usize>> {
        let origins = self.origins.as_ref().filter(|_| !value.is_constant())?;
        let after = origins.partition_point(|origin| origin.0 <= value);
        Some(origins[after.checked_sub(1)?].1.clone())
    }

    pub fn decode(&mut self, text: &'a Text<'a>, job: Job) -> Res<Outcome> {
        let place = &text.bodies[job.definition.body];
        self.locals.clear(place.body.len());
        self.undefined_labels.clear();
        self.undefined_labels.push(None);
        self.early_uses.clear();
        self.operands.clear();
        self.origins.iter_mut().for_each(Vec::clear);
        let subprogram =
            job.definition.header.subprogram.and_then(|number| text.nodes.get(&number));
        let mut lower = Lower::new(job, &mut self.operands)?;
        lower.describe_as(subprogram.copied().unwrap_or_default());
        let lexer = Lexer::new(text.input, place.parameters);
        let mut parser = Parser {
            lexer,
            scope: Body {
                lower,
                text,
                reader: self,
                location: None,
                weights: None,
                wrapped: Value::NONE,
            },
        };
        parser.name_arguments()?;
        parser.lexer.advance_to(place.body.start + 1);
        parser.blocks()?;
        parser.scope.finish()
    }
}

impl<'a> Scope<'a> for Body<'_, 'a> {
    #[inline]
    fn types(&mut self) -> &mut Types {
        &mut self.lower.scratch.types
    }

    #[inline]
    fn pool(&mut self) -> &mut Constants {
        &mut self.lower.scratch.constants
    }

    #[inline]
    fn named_type(&mut self, name: Name<'a>, span: Range<usize>) -> Res<TypeId> {
        self.text.types.get(TYPE, &name, span)
    }

    #[inline]
    fn global(&mut self, name: Name<'a>, span: Range<usize>) -> Res<ConstId> {
        self.text.globals.get(GLOBAL, &name, span)
    }

    #[inline]
    fn block(&mut self, name: Name<'a>, span: Range<usize>) -> Res<Label> {
        match self.reader.locals.get(&name) {
            Some(Val { ty: TypeId::LABEL, value }) => Ok(value.0),
            Some(_) => Err(error!("`%{name}` is a value, not a block").at(span)),
            None => {
                let label = self.reader.undefined_labels.len() as Label;
                self.reader.undefined_labels.push(Some(span));
                self.lower.declare_labels(label as usize + 1);
                self.reader.locals.insert(name, Val { ty: TypeId::LABEL, value: Value(label) })?;
                Ok(label)
            }
        }
    }

    fn attribute_group(&mut self, id: u64) -> Attributes {
        self.text.groups.get(&id).copied().unwrap_or_default()
    }

    fn attribute_strings(&mut self) -> Option<&mut Vec<String>> {
        None
    }
}

impl Body<'_, '_> {
    fn finish(mut self) -> Res<Outcome> {
        if let Some(span) = self.reader.undefined_labels.iter().flatten().next() {
            let name = excerpt(&self.text.input[span.clone()]);
            return Err(error!("the block `{name}` is not defined").at(span.clone()));
        }
        for EarlyUse { name, span, purpose } in self.reader.early_uses.drain(..) {
            let settled = match (self.reader.locals.get(&name), purpose) {
                (None, _) => Err(error!("the value `%{name}` is not defined")),
                (Some(it), Purpose::Placeholder(standin)) => self.lower.resolve(standin, it),
                (Some(it), Purpose::Incoming(phi, from)) => self.lower.incoming(phi, from, it),
            };
            settled.map_err(|error| error.at(span))?;
        }
        for label in self.lower.tables.labels(self.lower.definition.global) {
            let (name, span) = &self.text.blocks[label.block as usize];
            let bound = match self.reader.locals.get(name) {
                Some(Val { ty: TypeId::LABEL, value }) => {
                    self.lower.bind_label(label.symbol, value.0)
                }
                _ => Err(error!("the block `%{name}` is not defined")),
            };
            bound.map_err(|error| error.at(span.clone()))?;
        }
        self.lower.finish()
    }
}

impl<'a> Parser<'a, Body<'_, 'a>> {
    /// Reads the parameters again, for their names.
    fn name_arguments(&mut self) -> Res<()> {
        let mut count = 0;
        let named = self.parameters(|parser| {
            parser.ty()?;
            parser.attributes()?;
            let start = parser.lexer.position;
            let name =
                (parser.lexer.peek() == b'%').then(|| parser.lexer.name(b'%')).transpose()?;
            let reader = &mut *parser.scope.reader;
            count += 1;
            let defined = reader.locals.define(name, reader.operands[count - 1]);
            defined.map_err(|error| error.at(parser.lexer.since(start)))
        });
        named.map(drop)
    }

    fn blocks(&mut self) -> Res<()> {
        let mut is_entry = true;
        loop {
            let start = self.lexer.position;
            self.block_header(is_entry).map_err(|error| error.at(self.lexer.since(start)))?;
            is_entry = false;
            loop {
                let start = self.lexer.position;
                match self.statement() {
                    Ok(true) => break,
                    Ok(false) => {}
                    Err(error) => return Err(error.at(self.lexer.since(start))),
                }
            }
            while self.lexer.eat_word(b"uselistorder") {
                self.lexer.skip_use_list_order()?;
            }
            if self.lexer.peek() == b'}' {
                return Ok(());
            }
        }
    }

    fn block_header(&mut self, is_entry: bool) -> Res<()> {
        let name = self.lexer.label()?;
        let name = self.scope.reader.locals.claim(name)?;
        if is_entry {
            return self
                .scope
                .reader
                .locals
                .insert(name, Val { ty: TypeId::LABEL, value: Value(0) });
        }
        let label = self.scope.block(name.clone(), self.lexer.end..self.lexer.end)?;
        if self.scope.reader.undefined_labels[label as usize].take().is_none() {
            fail!("the block `%{name}` is defined twice");
        }
        self.scope.lower.start_block(label)
    }

    /// One instruction or debug record. Says whether it ended the block.
    #[inline(always)]
    fn statement(&mut self) -> Res<bool> {
        let start = self.lexer.position;
        let name = match self.lexer.peek() {
            b'%' => {
                let name = self.lexer.name(b'%')?;
                self.lexer.expect(b'=')?;
                Some(name)
            }
            b'#' if self.lexer.input[start..].starts_with(b"#dbg_") => {
                return self.debug_record().map(|()| false);
            }
            _ => None,
        };
        let first = self.scope.lower.next_value();
        let (result, ends_block) = self.instruction()?;
        if self.comma()? {
            return Err(self.lexer.expected("metadata"));
        }
        if let Some(location) = self.scope.location.take() {
            self.scope.lower.locate(first, location);
        }
        if let Some(weights) = self.scope.weights.take().filter(|_| ends_block) {
            self.scope.lower.weigh(self.scope.lower.latest_value(), weights);
        }
        if let Some(origins) = &mut self.scope.reader.origins {
            origins.push((first, self.lexer.since(start)));
        }
        if result.ty != TypeId::VOID {
            self.scope.reader.locals.define(name, result)?;
        } else if name.is_some() {
            fail!("an instruction without a result cannot have a name");
        }
        Ok(ends_block)
    }

    /// Takes a comma, and says whether more than metadata follows it.
    #[inline(always)]
    fn comma(&mut self) -> Res<bool> {
        while self.lexer.eat(b',') {
            if self.lexer.peek() != b'!' {
                return Ok(true);
            }
            self.attachment()?;
        }
        Ok(false)
    }

    #[inline(always)]
    fn typed_value(&mut self) -> Res<Val> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A comma, then a typed value.
    #[inline]
    fn next_value(&mut self) -> Res<Val> {
        self.lexer.expect(b',')?;
        self.typed_value()
    }

    #[inline]
    fn value(&mut self, ty: TypeId) -> Res<Val> {
        let start = self.lexer.position;
        if self.lexer.peek() != b'%' {
            return self.constant_value(ty);
        }
        let name = self.lexer.name(b'%')?;
        match self.scope.reader.locals.get(&name) {
            Some(value) if value.ty == ty => Ok(value),
            _ => self.unusual_local(name, ty, self.lexer.since(start)),
        }
    }

    /// A local that is not defined yet, or has another type.
    #[inline(never)]
    fn unusual_local(&mut self, name: Name<'a>, ty: TypeId, span: Range<usize>) -> Res<Val> {
        let Body { lower, reader, .. } = &mut self.scope;
        if let Some(value) = reader.locals.get(&name) {
            return lower.expect(value, ty).map(|_| value).map_err(|error| error.at(span));
        }
        let placeholder = lower.placeholder(ty)?;
        reader.early_uses.push(EarlyUse { name, span, purpose: Purpose::Placeholder(placeholder) });
        Ok(placeholder)
    }

    fn constant_value(&mut self, ty: TypeId) -> Res<Val> {
        let data = &self.scope.lower.types()[ty];
        if data.class == Class::Int
            && let ir @ (Type::I8 | Type::I16 | Type::I32 | Type::I64) = data.ir
            && let Some(number) = self.lexer.small_integer()
        {
            return Ok(Val { ty, value: self.scope.lower.number(ir, number) });
        }
        let id = self.constant(ty, 0)?;
        self.scope.lower.constant(id)
    }

    #[inline]
    fn block_name(&mut self) -> Res<Label> {
        let start = self.lexer.position;
        let name = self.lexer.name(b'%')?;
        self.scope.block(name, self.lexer.since(start))
    }

    /// `label %name`
    #[inline]
    fn label(&mut self) -> Res<Label> {
        self.lexer.expect_word(b"label")?;
        self.block_name()
    }

    fn phi(&mut self) -> Res<Val> {
        self.skip_flags();
        let ty = self.ty()?;
        let phi = self.scope.lower.phi(ty)?;
        let mut more = self.lexer.peek() == b'[';
        while more {
            self.lexer.expect(b'[')?;
            let start = self.lexer.position;
            let value = if self.lexer.peek() == b'%' {
                let name = self.lexer.name(b'%')?;
                self.scope.reader.locals.get(&name).ok_or((name, self.lexer.since(start)))
            } else {
                let id = self.constant(ty, 0)?;
                let lower = &mut self.scope.lower;
                Ok(lower.pure_constant(id)?.map_or_else(|| lower.hoist(id), Ok)?)
            };
            self.lexer.expect(b',')?;
            let from = self.block_name()?;
            let from = self.scope.lower.block(from)?;
            self.lexer.expect(b']')?;
            match value {
                Ok(value) => self.scope.lower.incoming(phi, from, value)?,
                Err((name, span)) => {
                    let purpose = Purpose::Incoming(phi, from);
                    self.scope.reader.early_uses.push(EarlyUse { name, span, purpose });
                }
            }
            more = self.comma()?;
        }
        Ok(phi.result)
    }
}
