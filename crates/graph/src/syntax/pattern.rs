//! Reads an operation by a pattern: words with spaces between them.
//!
//! | word | reads |
//! | --- | --- |
//! | `%`, `%*` | a *group* of one operand, or of any number |
//! | `#name` | numbers and operands in brackets: an attribute, and a group |
//! | `@name`, `=name`, `$name` | an attribute: without a type, with one, or a keyword |
//! | `{}`, `trait`, `flags` | attributes in braces, perhaps through an alias; `fastmath<…>` and the like |
//! | `T0`, `A`, `R`, `fn`, `_` | the types of group 0; of all operands; of the result; of both; one that says nothing new |
//! | `^`, `region` | a successor; a region |
//! | `?word … ;` | the rest, if that word is there |
//! | any other | itself |

use bisel_mlir::{Attribute, Operation, Parser, Result, Token};

use crate::attributes::DYNAMIC;

const ROUNDINGS: [&str; 5] =
    ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];

pub fn read<'a>(
    pattern: &'static str,
    parser: &mut Parser<'a, '_>,
    operation: &mut Operation<'a>,
) -> Result<()> {
    let (mut words, mut groups) = (pattern.split(' '), Vec::new());
    while let Some(word) = words.next() {
        let (first, start) = (operation.operands.len(), parser.span());
        match word.split_at(1) {
            ("%", "") => operation.operands.push(parser.operand()?),
            ("%", _) if parser.token() == Token::Value => {
                operation.operands.extend(parser.commas(Parser::operand)?)
            }
            ("%" | ";", _) => {}
            ("#", name) => {
                parser.expect("[")?;
                let numbers = parser.list("]", |parser| match parser.token() {
                    Token::Value => {
                        parser.operand().map(|it| operation.operands.push(it)).map(|()| DYNAMIC)
                    }
                    _ => parser.integer::<i64>(),
                })?;
                let numbers = numbers.into_iter().map(|it| Attribute::Integer(it.into()));
                operation.attributes.push(name, Attribute::Array(numbers.collect()));
            }
            ("@", name) => operation.attributes.push(name, parser.untyped_attribute()?),
            ("=", name) => operation.attributes.push(name, parser.attribute()?),
            ("$", name) => operation.attributes.push(name, keyword(parser)?),
            ("{", _) => parser.optional_attributes(operation)?,
            ("^", _) => operation.successors.push(parser.successor()?),
            ("?", wanted) => {
                if !parser.eat(wanted) {
                    let skipped = words.by_ref().take_while(|&word| word != ";");
                    groups
                        .extend(skipped.filter(|word| word.starts_with('%')).map(|_| first..first));
                }
            }
            ("T", group) => {
                let group: &std::ops::Range<usize> =
                    &groups[group.parse::<usize>().expect("a group has a number")];
                let types = if group.len() == 1 {
                    vec![parser.ty()?]
                } else {
                    parser.commas(Parser::ty)?
                };
                parser.give_types(
                    &mut operation.operands[group.clone()],
                    types,
                    "operands",
                    start,
                )?;
            }
            ("A", "") => {
                let ty = parser.ty()?;
                operation.operands.iter_mut().for_each(|operand| operand.ty = ty.clone());
            }
            ("R", "") => {
                let types = vec![parser.ty()?];
                name_results(operation, 1);
                parser.give_types(&mut operation.results, types, "results", start)?;
            }
            ("_", "") => drop(parser.ty()?),
            _ if word == "fn" => {
                let (inputs, results) = parser.function_type()?;
                name_results(operation, results.len());
                parser.give_types(&mut operation.operands, inputs, "operands", start)?;
                parser.give_types(&mut operation.results, results, "results", start)?;
            }
            _ if word == "region" => operation.regions.push(parser.region(Vec::new())?),
            _ if word == "trait" => attributes_or_alias(parser, operation)?,
            _ if word == "flags" => flags(parser, operation)?,
            _ => parser.expect(word)?,
        }
        if word.starts_with(['%', '#']) {
            groups.push(first..operation.operands.len());
        }
    }
    Ok(())
}

/// Results that nothing uses need no names.
pub fn name_results(operation: &mut Operation, count: usize) {
    if operation.results.is_empty() {
        operation
            .results
            .resize(count, bisel_mlir::Value { span: operation.span, ..Default::default() });
    }
}

fn keyword<'a>(parser: &mut Parser<'a, '_>) -> Result<Attribute<'a>> {
    match parser.token() {
        Token::String => parser.string().map(Attribute::String),
        _ => parser.take(Token::Word, "a keyword").map(Attribute::string),
    }
}

pub fn attributes_or_alias<'a>(
    parser: &mut Parser<'a, '_>,
    operation: &mut Operation<'a>,
) -> Result<()> {
    let start = parser.span();
    match parser.untyped_attribute()? {
        Attribute::Dictionary(entries) => operation.attributes.0.extend(entries.0),
        _ => return Err(start.error("expected attributes in braces")),
    }
    Ok(())
}

fn flags<'a>(parser: &mut Parser<'a, '_>, operation: &mut Operation<'a>) -> Result<()> {
    loop {
        match parser.peek() {
            name @ ("fastmath" | "overflow") => {
                parser.advance();
                parser.expect("<")?;
                let flags = parser.list(">", |parser| parser.take(Token::Word, "a flag"))?;
                operation.attributes.push(name, Attribute::string(flags.join(",")));
            }
            "exact" | "nneg" => drop(parser.advance()),
            mode if ROUNDINGS.contains(&mode) => {
                operation.attributes.push("roundingmode", keyword(parser)?)
            }
            _ => return Ok(()),
        }
    }
}
