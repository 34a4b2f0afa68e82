//! The custom forms of functions, globals, loops and switches.

use bisel_mlir::{Attribute, Operation, Parser, Region, Result, Token, Type, Value};

use super::pattern::name_results;

pub const NAMES: [&str; 9] = [
    "func.func",
    "memref.global",
    "scf.for",
    "scf.if",
    "scf.while",
    "scf.execute_region",
    "scf.index_switch",
    "scf.parallel",
    "cf.switch",
];

type Reader = for<'a> fn(&mut Parser<'a, '_>, &mut Operation<'a>) -> Result<()>;

/// Gives whether it knows the operation.
pub fn read<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<bool> {
    let readers: [Reader; 9] = [
        function,
        global,
        for_loop,
        condition,
        while_loop,
        execute_region,
        index_switch,
        parallel,
        switch,
    ];
    let Some(index) = NAMES.iter().position(|name| *name == operation.name) else {
        return Ok(false);
    };
    readers[index](parser, operation)?;
    // An operation that starts the next line cannot start with a brace.
    parser.optional_attributes(operation).map(|()| true)
}

fn skip_attributes(parser: &mut Parser) -> Result<()> {
    if parser.peek() == "{" { parser.dictionary().map(drop) } else { Ok(()) }
}

fn function<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    if matches!(parser.peek(), "private" | "public" | "nested") {
        operation.attributes.push("sym_visibility", Attribute::string(parser.advance()));
    }
    operation.attributes.push("sym_name", Attribute::String(parser.symbol()?));
    parser.expect("(")?;
    let parameter = |parser: &mut Parser<'a, '_>| {
        let mut value = Value { span: parser.span(), ..Value::default() };
        if parser.token() == Token::Value {
            value = parser.operand()?;
            parser.expect(":")?;
        }
        value.ty = parser.ty()?;
        skip_attributes(parser)?;
        parser.trailing_location().map(|_| value)
    };
    let arguments = parser.list(")", parameter)?;
    let results = match parser.eat("->") {
        true if parser.eat("(") => {
            parser.list(")", parameter)?.into_iter().map(|it| it.ty).collect()
        }
        true => vec![parser.ty()?],
        false => Vec::new(),
    };
    let params = arguments.iter().map(|argument| argument.ty.clone()).collect();
    operation.attributes.push("function_type", Attribute::Type(Type::Function(params, results)));
    if parser.eat("attributes") {
        parser.dictionary_into(&mut operation.attributes)?;
    }
    let are_named = arguments.iter().all(|argument| !argument.name.is_empty());
    let arguments = if are_named { arguments } else { Vec::new() };
    operation.regions.push(if parser.peek() == "{" {
        parser.region(arguments)?
    } else {
        Region::default()
    });
    Ok(())
}

fn global<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    if parser.token() == Token::String {
        operation.attributes.push("sym_visibility", Attribute::String(parser.string()?));
    }
    if parser.eat("constant") {
        operation.attributes.push("constant", Attribute::Unit);
    }
    operation.attributes.push("sym_name", Attribute::String(parser.symbol()?));
    parser.expect(":")?;
    operation.attributes.push("type", Attribute::Type(parser.ty()?));
    if parser.eat("=") {
        let value = if parser.eat("uninitialized") {
            Attribute::Unit
        } else {
            parser.untyped_attribute()?
        };
        operation.attributes.push("initial_value", value);
    }
    Ok(())
}

fn result_types<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    let start = parser.span();
    let types = if parser.eat("->") { parser.result_types()? } else { Vec::new() };
    name_results(operation, types.len());
    parser.give_types(&mut operation.results, types, "results", start)
}

/// `(%argument = %operand, …)`. Gives the arguments.
fn assignments<'a>(
    parser: &mut Parser<'a, '_>,
    operation: &mut Operation<'a>,
) -> Result<Vec<Value<'a>>> {
    parser.expect("(")?;
    parser.list(")", |parser| {
        let argument = parser.operand()?;
        parser.expect("=")?;
        operation.operands.push(parser.operand()?);
        Ok(argument)
    })
}

fn for_loop<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    if parser.eat("unsigned") {
        operation.attributes.push("unsignedCmp", Attribute::Unit);
    }
    let mut arguments = vec![parser.operand()?];
    for keyword in ["=", "to", "step"] {
        parser.expect(keyword)?;
        operation.operands.push(parser.operand()?);
    }
    if parser.eat("iter_args") {
        arguments.extend(assignments(parser, operation)?);
    }
    result_types(parser, operation)?;
    if parser.eat(":") {
        arguments[0].ty = parser.ty()?;
    }
    operation.regions.push(parser.region(arguments)?);
    Ok(())
}

fn condition<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    operation.operands.push(parser.operand()?);
    result_types(parser, operation)?;
    operation.regions.push(parser.region(Vec::new())?);
    operation.regions.push(if parser.eat("else") {
        parser.region(Vec::new())?
    } else {
        Region::default()
    });
    Ok(())
}

fn while_loop<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    let arguments = if parser.peek() == "(" { assignments(parser, operation)? } else { Vec::new() };
    super::pattern::read(": fn", parser, operation)?;
    operation.regions.push(parser.region(arguments)?);
    parser.expect("do")?;
    operation.regions.push(parser.region(Vec::new())?);
    parser.eat("attributes");
    Ok(())
}

fn execute_region<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    result_types(parser, operation)?;
    super::pattern::read("?no_inline ; region", parser, operation)
}

fn index_switch<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    super::pattern::read("% {}", parser, operation)?;
    result_types(parser, operation)?;
    let mut cases = Vec::new();
    while parser.eat("case") {
        cases.push(Attribute::Integer(parser.integer()?));
        operation.regions.push(parser.region(Vec::new())?);
    }
    operation.attributes.push("cases", Attribute::Array(cases));
    parser.expect("default")?;
    operation.regions.insert(0, parser.region(Vec::new())?);
    Ok(())
}

fn parallel<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    parser.expect("(")?;
    let arguments = parser.list(")", Parser::operand)?;
    parser.expect("=")?;
    super::pattern::read("( %* ) to ( %* ) step ( %* )", parser, operation)?;
    if parser.peek() == "init" {
        return Err(parser.span().error("`scf.parallel` with a reduction is not supported"));
    }
    operation.regions.push(parser.region(arguments)?);
    Ok(())
}

fn switch<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    super::pattern::read("% : T0 , [ default : ^", parser, operation)?;
    let mut cases = Vec::new();
    while parser.eat(",") {
        cases.push(Attribute::Integer(parser.integer()?));
        super::pattern::read(": ^", parser, operation)?;
    }
    operation.attributes.push("case_values", Attribute::Array(cases));
    parser.expect("]")
}
