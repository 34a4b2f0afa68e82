//! The custom forms of our dialects. There is one for functions, and one for everything else:
//!
//! ```text
//! %result = dialect.name %operand, immediate, ^successor(%argument : type) {attributes} : types
//! ```
//!
//! The first item must be on the line of the name. The types are `(operands) -> results`; or one
//! type, which all operands and the result have; or, without results, those of the operands.

use bisel_mlir::{Attribute, Dialects, Operation, Parser, Printer, Result, Token, Type};

/// Where the generic form keeps one immediate, or an array of several.
pub const IMMEDIATE: &str = "immediate";
pub const IMMEDIATES: &str = "immediates";
pub const NAME: &str = "sym_name";
pub const VISIBILITY: &str = "sym_visibility";
pub const FUNCTION_TYPE: &str = "function_type";

pub const GENERIC: &str = "bisel";
pub const MACHINE: &str = "machine";
/// After a target's dialect, this makes that of its functions and returns.
pub const FUNC: &str = "_func";

pub struct Syntax {
    /// The dialects of the targets.
    pub targets: Vec<&'static str>,
}

pub fn set_immediates<'a>(operation: &mut Operation<'a>, mut immediates: Vec<Attribute<'a>>) {
    let entry = match immediates.len() {
        0 => return,
        1 => (IMMEDIATE.into(), immediates.remove(0)),
        _ => (IMMEDIATES.into(), Attribute::Array(immediates)),
    };
    operation.attributes.0.insert(0, entry);
}

pub fn immediates<'o, 'a>(operation: &'o Operation<'a>) -> &'o [Attribute<'a>] {
    match operation.attributes.get(IMMEDIATE) {
        Some(only) => std::slice::from_ref(only),
        None => operation.attributes.get(IMMEDIATES).and_then(Attribute::as_array).unwrap_or(&[]),
    }
}

pub fn is_function(operation: &Operation) -> bool {
    let (dialect, name) = operation.dialect_and_name();
    name == "func" && (dialect == GENERIC || dialect.ends_with(FUNC))
}

impl Dialects for Syntax {
    fn parse<'a>(
        &self,
        parser: &mut Parser<'a, '_>,
        operation: &mut Operation<'a>,
    ) -> Result<bool> {
        let (dialect, _) = operation.dialect_and_name();
        let target = dialect.strip_suffix(FUNC).unwrap_or(dialect);
        if ![GENERIC, MACHINE].contains(&dialect) && !self.targets.contains(&target) {
            return Ok(false);
        } else if is_function(operation) {
            parse_function(parser, operation)?;
        } else {
            parse_items(parser, operation)?;
            parser.optional_attributes(operation)?;
            parse_types(parser, operation)?;
        }
        Ok(true)
    }

    fn has_form(&self, _: &Operation) -> bool {
        true
    }

    fn print(&self, printer: &mut Printer, operation: &Operation) {
        if is_function(operation) {
            return print_function(printer, operation);
        }
        print_items(printer, operation);
        let attributes = operation.attributes.0.iter();
        printer.attributes(attributes.filter(|it| it.0 != IMMEDIATE && it.0 != IMMEDIATES));
        print_types(printer, operation);
    }
}

fn parse_items<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    let has_ended = parser.token() == Token::End || ["{", "}", ":", "loc"].contains(&parser.peek());
    if has_ended || parser.is_on_new_line() {
        return Ok(());
    }
    let mut immediates = Vec::new();
    parser.commas(|parser| {
        match parser.token() {
            Token::Value => operation.operands.push(parser.operand()?),
            Token::Label => operation.successors.push(parser.successor()?),
            _ => immediates.push(parser.untyped_attribute()?),
        }
        Ok(())
    })?;
    set_immediates(operation, immediates);
    Ok(())
}

fn print_items(printer: &mut Printer, operation: &Operation) {
    let mut separators = std::iter::once(" ").chain(std::iter::repeat(", "));
    for (operand, separator) in operation.operands.iter().zip(&mut separators) {
        printer.text(separator);
        printer.operand(operand);
    }
    for (immediate, separator) in immediates(operation).iter().zip(&mut separators) {
        match immediate {
            Attribute::Integer(bits) if is_float(operation) => write!(printer, " 0x{bits:X}"),
            _ => write!(printer, "{separator}{immediate}"),
        }
    }
    for (successor, separator) in operation.successors.iter().zip(&mut separators) {
        printer.text(separator);
        printer.successor(successor);
    }
}

/// Whether it is a constant whose immediate, if that is an integer, gives a float's bits.
fn is_float(operation: &Operation) -> bool {
    operation.name == "bisel.const" && matches!(operation.results[0].ty, Type::Float(_))
}

fn parse_types<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    if operation.operands.is_empty() && operation.results.is_empty() && parser.peek() != ":" {
        return Ok(());
    }
    parser.expect(":")?;
    let start = parser.span();
    if parser.peek() == "(" {
        parser.operation_type(operation)
    } else if operation.results.is_empty() {
        let types = parser.commas(Parser::ty)?;
        parser.give_types(&mut operation.operands, types, "operands", start)
    } else {
        let (ty, values) = (parser.ty()?, operation.operands.iter_mut());
        // A type may be large, and is copied for each value.
        if parser.since(start).range().len() > 64 || ty.to_string().len() > 64 {
            return Err(parser.since(start).error("no value has this type"));
        }
        values.chain(&mut operation.results).for_each(|value| value.ty = ty.clone());
        Ok(())
    }
}

fn print_types(printer: &mut Printer, operation: &Operation) {
    let (operands, (dialect, name)) = (&operation.operands, operation.dialect_and_name());
    match &operation.results[..] {
        [] if operands.is_empty() => {}
        [] if dialect == GENERIC || name == "return" => {
            printer.text(" : ");
            printer.types_of(operands);
        }
        [only] if dialect == GENERIC && operands.iter().all(|it| it.ty == only.ty) => {
            write!(printer, " : {}", only.ty);
        }
        _ => {
            printer.text(" : ");
            printer.operation_type(operation);
        }
    }
}

fn parse_function<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    if ["public", "private"].contains(&parser.peek()) {
        operation.attributes.push(VISIBILITY, Attribute::string(parser.advance()));
    }
    operation.attributes.push(NAME, Attribute::String(parser.symbol()?));
    parser.expect("(")?;
    let arguments = parser.list(")", Parser::argument)?;
    let results = if parser.eat("->") { parser.result_types()? } else { Vec::new() };
    let ty = Type::Function(arguments.iter().map(|it| it.ty.clone()).collect(), results);
    operation.attributes.push(FUNCTION_TYPE, Attribute::Type(ty));
    if parser.eat("attributes") {
        parser.dictionary_into(&mut operation.attributes)?;
    }
    operation.regions.push(parser.region(arguments)?);
    Ok(())
}

fn print_function(printer: &mut Printer, operation: &Operation) {
    let body = &operation.regions[0];
    printer.text(" ");
    printer.symbol(operation.attributes.get(NAME).and_then(Attribute::as_bytes).unwrap_or(&[]));
    printer.text("(");
    printer.commas(body.blocks.iter().take(1).flat_map(|it| &it.arguments), Printer::argument);
    printer.text(")");
    if let Some(Attribute::Type(Type::Function(_, results))) =
        operation.attributes.get(FUNCTION_TYPE)
    {
        match &results[..] {
            [] => {}
            [only] => write!(printer, " -> {only}"),
            _ => {
                printer.text(" -> (");
                printer.commas(results, |printer, ty| write!(printer, "{ty}"));
                printer.text(")");
            }
        }
    }
    let others = operation.attributes.0.iter().filter(|it| it.0 != NAME && it.0 != FUNCTION_TYPE);
    printer.text(if others.clone().next().is_some() { " attributes" } else { "" });
    printer.attributes(others);
    printer.text(" ");
    printer.region(body, false);
}
