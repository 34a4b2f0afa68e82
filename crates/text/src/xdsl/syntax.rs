//! The custom forms in which xDSL differs from our one form.

use bisel_mlir::{Attribute, Operation, Parser, Printer, Result, Successor, Token, Value};

use super::{CALL, PARALLEL_MOVE, RETURN, SECTION, SEGMENTS, WIDTHS};
use crate::syntax::IMMEDIATE;

/// `%name : type`
fn typed_value<'a>(parser: &mut Parser<'a, '_>) -> Result<Value<'a>> {
    let value = parser.operand()?;
    parser.expect(":")?;
    Ok(Value { ty: parser.ty()?, ..value })
}

fn parse_branch<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    parser.commas(|parser| {
        if parser.token() != Token::Label {
            operation.operands.push(typed_value(parser)?);
            return Ok(());
        }
        let (span, label) = (parser.span(), parser.advance()[1..].into());
        let arguments = if parser.eat("(") { parser.list(")", typed_value)? } else { Vec::new() };
        operation.successors.push(Successor { label, arguments, span });
        Ok(())
    })?;
    if parser.eat("attributes") {
        parser.dictionary_into(&mut operation.attributes)
    } else {
        Ok(())
    }
}

/// Gives `false`, having read nothing, for an operation that has our form.
pub fn parse<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<bool> {
    match &*operation.name {
        name if name.starts_with("riscv_cf.") => parse_branch(parser, operation)?,
        CALL => {
            operation.attributes.push("callee", parser.untyped_attribute()?);
            parser.expect("(")?;
            operation.operands = parser.list(")", Parser::operand)?;
            parser.optional_attributes(operation)?;
            parser.expect(":")?;
            parser.operation_type(operation)?;
        }
        RETURN if parser.peek() == "{" => {
            parser.optional_attributes(operation)?;
            if parser.token() == Token::Value {
                operation.operands = parser.commas(Parser::operand)?;
                parser.expect(":")?;
                let (start, types) = (parser.span(), parser.commas(Parser::ty)?);
                parser.give_types(&mut operation.operands, types, "operands", start)?;
            }
        }
        "riscv.directive" | SECTION => {
            operation.attributes.push("directive", Attribute::String(parser.string()?));
            if parser.token() == Token::String && !parser.is_on_new_line() {
                operation.attributes.push("value", Attribute::String(parser.string()?));
            }
            if operation.name != SECTION || parser.eat("attributes") {
                parser.optional_attributes(operation)?;
            }
            if operation.name == SECTION && parser.peek() == "{" {
                operation.regions.push(parser.region(Vec::new())?);
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Passes what may follow the items of an instruction. None of it changes what that does.
pub fn parse_keywords(parser: &mut Parser, operation: &Operation) -> Result<()> {
    if operation.dialect_and_name().0 != super::DIALECT || parser.is_on_new_line() {
        return Ok(());
    } else if parser.eat("fastmath") {
        parser.expect("<")?;
        parser.list(">", |parser| parser.take(Token::Word, "a flag"))?;
    } else if operation.name == PARALLEL_MOVE && parser.peek() == "[" {
        parser.untyped_attribute()?;
    } else {
        _ = parser.eat("readonly") || parser.eat("writeonly");
    }
    Ok(())
}

/// Gives `false`, having written nothing, for an operation that has our form.
pub fn print(printer: &mut Printer, operation: &Operation) -> bool {
    let typed = |printer: &mut Printer, it: &Value| write!(printer, "%{} : {}", it.name, it.ty);
    let rest = operation
        .attributes
        .0
        .iter()
        .filter(|it| !["callee", SEGMENTS, WIDTHS, IMMEDIATE].contains(&&*it.0));
    match (&*operation.name, operation.attributes.get("callee")) {
        (name, _) if name.starts_with("riscv_cf.") => {
            printer.text(" ");
            for operand in &operation.operands {
                typed(printer, operand);
                printer.text(", ");
            }
            printer.commas(&operation.successors, |printer, successor| {
                write!(printer, "^{}(", successor.label);
                printer.commas(&successor.arguments, typed);
                printer.text(")");
            });
            printer.text(if rest.clone().next().is_some() { " attributes" } else { "" });
            printer.attributes(rest);
            return true;
        }
        (CALL, Some(callee)) => {
            write!(printer, " {callee}(");
            printer.commas(&operation.operands, Printer::operand);
            printer.text(")");
        }
        (PARALLEL_MOVE, _) => {
            printer.text(" ");
            printer.commas(&operation.operands, Printer::operand);
            write!(printer, " [{}]", vec!["64"; operation.operands.len()].join(", "));
        }
        (RETURN, _)
            if rest.clone().next().is_some()
                && operation.operands.iter().all(|it| it.ty != Default::default()) =>
        {
            printer.attributes(rest);
            if !operation.operands.is_empty() {
                printer.text(" ");
                printer.commas(&operation.operands, Printer::operand);
                printer.text(" : ");
                printer.types_of(&operation.operands);
            }
            return true;
        }
        _ => return false,
    }
    printer.attributes(rest);
    printer.text(" : ");
    printer.operation_type(operation);
    true
}
