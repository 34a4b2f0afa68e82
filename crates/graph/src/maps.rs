//! Affine maps: read from their text, and applied to nodes.

use bisel_ir::{IntPredicate, Op, Type};
use bisel_mlir::{self as mlir, Attribute, Parser, Token};

use crate::attributes::{Res, builtin};
use crate::{Affine, Body, Id};

const MAX_INPUTS: usize = 24;

#[derive(Clone, Copy, Debug)]
enum Step {
    Input(usize),
    Number(i64),
    Apply(Op),
    FloorDiv,
    CeilDiv,
    Mod,
}

#[derive(Clone, Debug)]
pub struct Map {
    /// Dimensions, and then symbols.
    pub inputs: usize,
    /// Each in postfix order.
    results: Vec<Vec<Step>>,
}

impl Map {
    /// Each result is a sum of inputs with factors.
    pub fn linear(inputs: usize, results: impl IntoIterator<Item = Vec<(usize, i64)>>) -> Map {
        let sum = |terms: Vec<(usize, i64)>| match terms[..] {
            [(input, 1)] => vec![Step::Input(input)],
            _ => {
                let term = |&(input, factor)| {
                    [
                        Step::Input(input),
                        Step::Number(factor),
                        Step::Apply(Op::Mul),
                        Step::Apply(Op::Add),
                    ]
                };
                [Step::Number(0)].into_iter().chain(terms.iter().flat_map(term)).collect()
            }
        };
        Map { inputs, results: results.into_iter().map(sum).collect() }
    }

    pub fn picking(inputs: usize, dims: impl IntoIterator<Item = usize>) -> Map {
        Map::linear(inputs, dims.into_iter().map(|dim| vec![(dim, 1)]))
    }

    pub fn read(attribute: &Attribute) -> Res<Map> {
        let text = builtin(attribute, "affine_map")
            .ok_or_else(|| format!("`{attribute}` is no affine map"))?;
        parse(&mut Parser::new(text)).map_err(|error| format!("in `{attribute}`: {error}"))
    }

    pub fn rank(&self) -> usize {
        self.results.len()
    }

    /// By result: the input that it is, if it is just one.
    pub fn picked(&self) -> impl Iterator<Item = Option<usize>> + '_ {
        self.results
            .iter()
            .map(|steps| if let [Step::Input(input)] = steps[..] { Some(input) } else { None })
    }

    /// By result: its function of the inputs, if that needs no division.
    pub fn affines(&self) -> Vec<Option<Affine>> {
        let mut body = Body::default();
        let inputs: Vec<Id> =
            (0..self.inputs).map(|dim| body.index(Affine::counter(dim))).collect();
        self.apply(&mut body, &inputs).into_iter().map(|id| body.as_affine(id)).collect()
    }

    pub fn apply(&self, body: &mut Body, inputs: &[Id]) -> Vec<Id> {
        let mut stack = Vec::new();
        for &step in self.results.iter().flatten() {
            let mut operands = || {
                let pair = stack.split_off(stack.len() - 2);
                (pair[0], pair[1])
            };
            let value = match step {
                Step::Input(input) => inputs[input],
                Step::Number(number) => body.int(Type::I64, number),
                Step::Apply(op) => body.apply(op, &<[Id; 2]>::from(operands())),
                Step::FloorDiv | Step::CeilDiv => {
                    let (a, b) = operands();
                    body.divide_rounding(a, b, matches!(step, Step::CeilDiv))
                }
                Step::Mod => {
                    let (a, b) = operands();
                    let rest = body.apply(Op::SRem, &[a, b]);
                    let (is_negative, raised) = (
                        body.icmp_with(IntPredicate::Slt, rest, 0),
                        body.apply(Op::Add, &[rest, b]),
                    );
                    body.select(is_negative, raised, rest)
                }
            };
            stack.push(value);
        }
        stack
    }
}

fn parse<'a>(parser: &mut Parser<'a, '_>) -> mlir::Result<Map> {
    let name = |parser: &mut Parser<'a, '_>| parser.take(Token::Word, "a name");
    parser.expect("(")?;
    let mut names = parser.list(")", name)?;
    if parser.eat("[") {
        names.extend(parser.list("]", name)?);
    }
    if names.len() > MAX_INPUTS {
        return Err(parser
            .span()
            .error(format!("more than {MAX_INPUTS} dimensions are not supported")));
    }
    parser.expect("->")?;
    parser.expect("(")?;
    let results = parser.list(")", |parser| {
        let mut steps = Vec::new();
        expression(parser, &names, 0, &mut steps).map(|()| steps)
    })?;
    parser.take(Token::End, "the end")?;
    Ok(Map { inputs: names.len(), results })
}

/// `level` is 0 for a sum, 1 for a product, and 2 for an operand of that.
fn expression(
    parser: &mut Parser,
    names: &[&str],
    level: u8,
    steps: &mut Vec<Step>,
) -> mlir::Result<()> {
    if level < 2 {
        expression(parser, names, level + 1, steps)?;
        loop {
            let step = match (level, parser.peek()) {
                (0, "+") => Step::Apply(Op::Add),
                (0, "-") => Step::Apply(Op::Sub),
                (1, "*") => Step::Apply(Op::Mul),
                (1, "floordiv") => Step::FloorDiv,
                (1, "ceildiv") => Step::CeilDiv,
                (1, "mod") => Step::Mod,
                _ => return Ok(()),
            };
            parser.advance();
            expression(parser, names, level + 1, steps)?;
            steps.push(step);
        }
    } else if parser.eat("-") {
        parser.nested(|parser| expression(parser, names, 2, steps))?;
        steps.extend([Step::Number(-1), Step::Apply(Op::Mul)]);
    } else if parser.eat("(") {
        parser.nested(|parser| expression(parser, names, 0, steps))?;
        parser.expect(")")?;
    } else if let Some(input) = names.iter().position(|&name| name == parser.peek()) {
        parser.advance();
        steps.push(Step::Input(input));
    } else {
        steps.push(Step::Number(parser.integer()?));
    }
    Ok(())
}
