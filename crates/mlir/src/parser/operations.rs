//! Reads operations, blocks and regions, and the pieces that custom forms share.

use super::Parser;
use crate::{Attribute, Block, Operation, Region, Result, Span, Successor, Token, Type, Value};

impl<'a> Parser<'a, '_> {
    pub fn operation(&mut self) -> Result<Operation<'a>> {
        let (start, mut operation) = (self.span, Operation::default());
        if self.token == Token::Value {
            self.commas(|parser| parser.result_group(&mut operation.results))?;
            self.expect("=")?;
        }
        operation.span = self.span;
        if self.token == Token::String {
            (operation.name, operation.is_generic) = (self.key()?, true);
            self.generic(&mut operation)?;
        } else {
            operation.name = self.take(Token::Word, "an operation")?.into();
            let dialects = self.dialects;
            if operation.name == "module" || operation.name == Operation::MODULE {
                self.module(&mut operation)?;
            } else if !dialects.parse(self, &mut operation)? {
                let message = format!("the operation `{}` is not supported", operation.name);
                return Err(operation.span.error(message));
            }
        }
        operation.span = self.since(start);
        operation.location = self.trailing_location()?;
        Ok(operation)
    }

    /// `%name` or `%name:count`
    fn result_group(&mut self, results: &mut Vec<Value<'a>>) -> Result<()> {
        let (span, name) = (self.span, &self.take(Token::Value, "a value")?[1..]);
        let count: u32 = if self.eat(":") { self.integer()? } else { 1 };
        self.stand_for((count.saturating_sub(1) as usize).saturating_mul(name.len()), span)?;
        results.extend((0..count).map(|index| Value {
            name: if index == 0 { name.into() } else { format!("{name}#{index}").into() },
            span,
            ..Value::default()
        }));
        Ok(())
    }

    fn generic(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        self.expect("(")?;
        operation.operands = self.list(")", Parser::operand)?;
        if self.eat("[") {
            operation.successors = self.list("]", Parser::successor)?;
        }
        if self.eat("<") {
            self.dictionary_into(&mut operation.attributes)?;
            self.expect(">")?;
        }
        if self.eat("(") {
            operation.regions = self.list(")", |parser| parser.region(Vec::new()))?;
        }
        self.optional_attributes(operation)?;
        self.expect(":")?;
        self.operation_type(operation)
    }

    fn module(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        operation.name = Operation::MODULE.into();
        if self.token == Token::Symbol {
            operation.attributes.push("sym_name", Attribute::String(self.symbol()?));
        }
        if self.eat("attributes") {
            self.dictionary_into(&mut operation.attributes)?;
        }
        operation.regions.push(self.region(Vec::new())?);
        Ok(())
    }

    pub fn optional_attributes(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        if self.peek() == "{" { self.dictionary_into(&mut operation.attributes) } else { Ok(()) }
    }

    /// `(operands) -> results`, which gives the operation's values their types.
    pub fn operation_type(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        let start = self.span;
        let (inputs, results) = self.function_type()?;
        self.give_types(&mut operation.operands, inputs, "operands", start)?;
        self.give_types(&mut operation.results, results, "results", start)
    }

    /// The types were read from `start` on. `what` is what the values are.
    pub fn give_types(
        &self,
        values: &mut [Value<'a>],
        types: Vec<Type<'a>>,
        what: &str,
        start: Span,
    ) -> Result<()> {
        if values.len() != types.len() {
            let (values, types) = (values.len(), types.len());
            let message = format!("the number of {what} is {values}, and of their types {types}");
            return Err(self.since(start).error(message));
        }
        values.iter_mut().zip(types).for_each(|(value, ty)| value.ty = ty);
        Ok(())
    }

    /// `%name` or `%name#index`, which waits for its type.
    pub fn operand(&mut self) -> Result<Value<'a>> {
        let (start, name) = (self.span, &self.take(Token::Value, "a value")?[1..]);
        let name = match self.peek().strip_prefix('#').and_then(|index| index.parse::<u32>().ok()) {
            Some(index) => {
                self.advance();
                if index == 0 { name.into() } else { format!("{name}#{index}").into() }
            }
            None => name.into(),
        };
        Ok(Value { name, span: self.since(start), ..Value::default() })
    }

    /// `%name: type`, and its location if it has one.
    pub fn argument(&mut self) -> Result<Value<'a>> {
        let (span, name) = (self.span, self.take(Token::Value, "an argument")?[1..].into());
        self.expect(":")?;
        Ok(Value { name, ty: self.ty()?, location: self.trailing_location()?, span })
    }

    /// `^label`, or `^label(%a, %b : type, type)`, in which the types may be left out.
    pub fn successor(&mut self) -> Result<Successor<'a>> {
        let (span, label) = (self.span, self.take(Token::Label, "a block")?[1..].into());
        let mut arguments = Vec::new();
        if self.eat("(") && !self.eat(")") {
            arguments = self.commas(Parser::operand)?;
            if self.eat(")") {
                return Ok(Successor { label, arguments, span });
            }
            self.expect(":")?;
            let (start, types) = (self.span, self.list(")", Parser::ty)?);
            self.give_types(&mut arguments, types, "arguments", start)?;
        }
        Ok(Successor { label, arguments, span })
    }

    /// The arguments are those that a custom form has named for the first block.
    pub fn region(&mut self, arguments: Vec<Value<'a>>) -> Result<Region<'a>> {
        self.nested(|parser| {
            let mut region = Region::default();
            let mut block = Block { arguments, span: parser.span, ..Block::default() };
            parser.expect("{")?;
            loop {
                if parser.token != Token::Label && parser.peek() != "}" {
                    block.operations.push(parser.operation()?);
                    continue;
                }
                let is_empty = block.operations.is_empty() && block.arguments.is_empty();
                if !(is_empty && block.label.is_empty()) {
                    region.blocks.push(block);
                }
                if parser.eat("}") {
                    return Ok(region);
                }
                block = parser.block_header()?;
            }
        })
    }

    fn block_header(&mut self) -> Result<Block<'a>> {
        let (span, label) = (self.span, self.advance()[1..].into());
        let arguments = if self.eat("(") { self.list(")", Parser::argument)? } else { Vec::new() };
        self.expect(":")?;
        Ok(Block { label, arguments, operations: Vec::new(), span })
    }
}
