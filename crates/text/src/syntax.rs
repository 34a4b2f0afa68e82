//! The custom forms of our dialects. There is one for functions, and one for everything else:
//!
//! ```text
//! %result = dialect.name %operand, immediate, ^successor(%argument : type) {attributes} : types
//! ```
//!
//! The first item must be on the line of the name. The types are `(operands) -> results`; or one
//! type, which all operands and the result have; or, without results, those of the operands. Those
//! of uses may go unsaid, which leaves `-> results` or nothing. The effect form has `outs(%register)`
//! after its items, and no types.

use bisel_mlir::{Attribute, Dialects, Operation, Parser, Printer, Region, Result, Token, Type};

use crate::xdsl;

/// Where the generic form keeps one immediate, or an array of several.
pub const IMMEDIATE: &str = "immediate";
pub const IMMEDIATES: &str = "immediates";
/// In the effect form: how many of the operands, from the last, are written.
pub const OUTS: &str = "outs";
pub const NAME: &str = "sym_name";
pub const VISIBILITY: &str = "sym_visibility";
pub const FUNCTION_TYPE: &str = "function_type";

pub const GENERIC: &str = "bisel";
pub const MACHINE: &str = "machine";
/// Other tools' way to give a value another type. Here it is a `machine.move`.
pub const CAST: &str = "builtin.unrealized_conversion_cast";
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
        let is_own = [GENERIC, MACHINE].contains(&dialect) || self.targets.contains(&target);
        let is_xdsl = xdsl::has_dialect(dialect);
        if is_xdsl && xdsl::parse(parser, operation)? {
            return Ok(true);
        } else if !is_own && !is_xdsl && operation.name != CAST {
            return Ok(false);
        } else if is_function(operation) {
            parse_function(parser, operation)?;
        } else {
            parse_items(parser, operation)?;
            xdsl::parse_keywords(parser, operation)?;
            parse_outs(parser, operation)?;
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
        if xdsl::print(printer, operation) {
            return;
        }
        print_items(printer, operation);
        let attributes = operation.attributes.0.iter();
        printer
            .attributes(attributes.filter(|it| ![IMMEDIATE, IMMEDIATES, OUTS].contains(&&*it.0)));
        if operation.operands.iter().all(|it| it.ty != Type::None) {
            print_types(printer, operation);
        }
    }
}

fn parse_items<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    let has_ended =
        parser.token() == Token::End || ["{", "}", ":", "->", "loc", OUTS].contains(&parser.peek());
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

fn parse_outs<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    if parser.eat(OUTS) {
        parser.expect("(")?;
        let outs = parser.list(")", Parser::operand)?;
        operation.attributes.push(OUTS, Attribute::Integer(outs.len() as i128));
        operation.operands.extend(outs);
    }
    Ok(())
}

fn print_items(printer: &mut Printer, operation: &Operation) {
    let count = operation.attributes.get(OUTS).and_then(Attribute::as_integer).unwrap_or(0);
    let (ins, outs) = operation.operands.split_at(operation.operands.len() - count as usize);
    let mut separators = std::iter::once(" ").chain(std::iter::repeat(", "));
    for (operand, separator) in ins.iter().zip(&mut separators) {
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
    if !outs.is_empty() {
        write!(printer, " {OUTS}(");
        printer.commas(outs, Printer::operand);
        printer.text(")");
    }
}

/// Whether it is a constant whose immediate, if that is an integer, gives a float's bits.
fn is_float(operation: &Operation) -> bool {
    operation.name == "bisel.const" && matches!(operation.results[0].ty, Type::Float(_))
}

fn parse_types<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    if operation.results.is_empty() && parser.peek() != ":" {
        return Ok(());
    } else if parser.eat("->") {
        let (start, types) = (parser.span(), parser.result_types()?);
        return parser.give_types(&mut operation.results, types, "results", start);
    }
    parser.expect(":")?;
    let start = parser.span();
    if parser.peek() == "(" {
        parser.operation_type(operation)
    } else if operation.results.is_empty() || operation.name == CAST {
        let types = parser.commas(Parser::ty)?;
        parser.give_types(&mut operation.operands, types, "operands", start)?;
        let types = if parser.eat("to") { parser.commas(Parser::ty)? } else { Vec::new() };
        parser.give_types(&mut operation.results, types, "results", start)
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
        [only]
            if operands.is_empty()
                && (name.ends_with("register") || (dialect, name) == ("rv64", "li")) =>
        {
            write!(printer, " : {}", only.ty);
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
    // A declaration has just the types.
    let is_declaration = parser.peek() != ")" && parser.token() != Token::Value;
    let arguments = parser.list(")", |parser| match is_declaration {
        true => Ok(bisel_mlir::Value::new("", parser.ty()?)),
        false => parser.argument(),
    })?;
    let results = if parser.eat("->") { parser.result_types()? } else { Vec::new() };
    let ty = Type::Function(arguments.iter().map(|it| it.ty.clone()).collect(), results);
    operation.attributes.push(FUNCTION_TYPE, Attribute::Type(ty));
    if parser.eat("attributes") {
        parser.dictionary_into(&mut operation.attributes)?;
    }
    let has_body = !is_declaration && (parser.peek() == "{" || !arguments.is_empty());
    operation.regions.push(if has_body { parser.region(arguments)? } else { Region::default() });
    Ok(())
}

fn print_function(printer: &mut Printer, operation: &Operation) {
    let body = &operation.regions[0];
    printer.text(if operation.attributes.get(VISIBILITY).is_some() { " private " } else { " " });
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
    let others = operation
        .attributes
        .0
        .iter()
        .filter(|it| ![NAME, VISIBILITY, FUNCTION_TYPE].contains(&&*it.0));
    printer.text(if others.clone().next().is_some() { " attributes" } else { "" });
    printer.attributes(others);
    if !body.blocks.is_empty() {
        printer.text(" ");
        printer.region(body, false);
    }
}
