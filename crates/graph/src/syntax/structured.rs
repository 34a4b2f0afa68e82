//! The custom forms of linalg's structured operations, which differ only in a few parts.

use bisel_mlir::{Attribute, Block, Operation, Parser, Region, Result, Token, Value};

use super::pattern::{attributes_or_alias, name_results};

pub fn read<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    let name = operation.dialect_and_name().1.to_string();
    let (has_short_form, mut payload) = (name == "map" || name == "reduce", None);
    if has_short_form && parser.eat("{") {
        let mut inner = Operation {
            span: parser.span(),
            ..Operation::new(parser.take(Token::Word, "an operation")?)
        };
        parser.optional_attributes(&mut inner)?;
        parser.expect("}")?;
        payload = Some(inner);
    }
    settings(parser, operation)?;
    while parser.peek() == "{" || parser.token() == Token::Hash {
        attributes_or_alias(parser, operation)?;
        settings(parser, operation)?;
    }
    let counts = [operands("ins", parser, operation)?, operands("outs", parser, operation)?];
    let sizes = counts.map(|count| Attribute::Integer(count as i128));
    operation.attributes.push("operandSegmentSizes", Attribute::Array(sizes.into()));
    settings(parser, operation)?;
    if parser.eat("attrs") {
        parser.expect("=")?;
        parser.dictionary_into(&mut operation.attributes)?;
    } else if name != "generic" {
        parser.optional_attributes(operation)?;
    }
    if let Some(payload) = payload {
        operation.regions.push(region_of(payload, counts, name == "reduce"));
    } else if has_short_form {
        parser.expect("(")?;
        let arguments = parser.list(")", Parser::argument)?;
        operation.regions.push(parser.region(arguments)?);
    } else if name == "generic" {
        operation.regions.push(parser.region(Vec::new())?);
    }
    if parser.eat("->") {
        let start = parser.span();
        let types = if parser.peek() == "(" {
            parser.result_types()?
        } else {
            parser.commas(Parser::ty)?
        };
        name_results(operation, types.len());
        parser.give_types(&mut operation.results, types, "results", start)?;
    }
    Ok(())
}

/// `name = attribute`, and what stands for that.
fn settings<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    loop {
        match parser.peek() {
            "indexing_maps" | "kind" | "permutation" | "dimensions" => {
                let name = parser.advance();
                parser.expect("=")?;
                operation.attributes.push(name, parser.untyped_attribute()?);
            }
            "dimension" => {
                let name = parser.advance();
                parser.expect("(")?;
                operation.attributes.push(name, parser.untyped_attribute()?);
                parser.expect(")")?;
            }
            "<" => {
                parser.advance();
                parser.dictionary_into(&mut operation.attributes)?;
                parser.expect(">")?;
            }
            _ => return Ok(()),
        }
    }
}

/// `keyword(values : types)`, if it is there. Gives their number.
fn operands<'a>(
    keyword: &str,
    parser: &mut Parser<'a, '_>,
    operation: &mut Operation<'a>,
) -> Result<usize> {
    if !parser.eat(keyword) {
        return Ok(0);
    }
    parser.expect("(")?;
    let mut values = parser.commas(Parser::operand)?;
    parser.expect(":")?;
    let (start, types) = (parser.span(), parser.list(")", Parser::ty)?);
    parser.give_types(&mut values, types, "operands", start)?;
    let count = values.len();
    operation.operands.extend(values);
    Ok(count)
}

/// The region that a short form stands for. No text can spell its names.
fn region_of(mut payload: Operation, [ins, outs]: [usize; 2], reduces: bool) -> Region {
    let span = payload.span;
    let value = |index: usize| Value { name: format!(" {index}").into(), span, ..Value::default() };
    let arguments: Vec<Value> = (0..ins + outs).map(value).collect();
    let taken = (ins..ins + outs).filter(|_| reduces).chain(0..ins);
    (payload.operands, payload.results) = (taken.map(value).collect(), vec![value(ins + outs)]);
    let last =
        Operation { operands: payload.results.clone(), span, ..Operation::new("linalg.yield") };
    Region {
        blocks: vec![Block {
            arguments,
            operations: vec![payload, last],
            span,
            ..Block::default()
        }],
    }
}
