//! The maps and the payload of each of linalg's operations.
//!
//! Contractions are spelled as in `einsum`. A convolution or a pooling has its layouts in its name,
//! so one rule reads them all. The region that the generic form gives a named operation says nothing
//! that the name does not.

use bisel_ir::Type;
use bisel_mlir::Operation;

use super::Out;
use super::function::{Importer, Item, malformed, only_block};
use super::structured::{Operand, Payload, Rule};
use crate::attributes::{Attributes, Res, invalid};
use crate::lower::POINTER;
use crate::maps::Map;
use crate::scalar::{self, Number};
use crate::{Body, Form, Kind};

#[rustfmt::skip]
const CONTRACTIONS: [(&str, &str); 12] = [
    ("matmul", "mk kn mn"), ("batch_matmul", "bmk bkn bmn"), ("batch_reduce_matmul", "bmk bkn mn"), ("matvec", "mk k m"),
    ("vecmat", "k kn n"), ("batch_matvec", "bmk bk bm"), ("batch_vecmat", "bk bkn bn"), ("dot", "k k "),
    ("mmt4d", "mkac nkbc mnab"), ("batch_mmt4d", "zmkac znkbc zmnab"), ("quantized_matmul", "mk kn   mn"),
    ("quantized_batch_matmul", "bmk bkn   bmn"),
];
const ELEMENTWISE: &str = "add sub mul div div_unsigned max min powf exp log abs ceil floor negf reciprocal round sqrt rsqrt \
    square tanh erf select copy fill elementwise";
const OTHERS: &str = "generic map reduce transpose broadcast softmax contract";
const SPATIAL: &str = "dhw";

/// The layouts of a convolution's or a pooling's operands, and what it does with each window.
fn windowed(name: &str) -> Option<([String; 3], &str)> {
    let words: Vec<&str> = name.strip_suffix("_q").unwrap_or(name).splitn(5, '_').collect();
    let spatial =
        |layout: &str| layout.chars().filter(|&it| SPATIAL.contains(it)).collect::<String>();
    let (layouts, action) = match words[..] {
        ["conv", rank @ ("1d" | "2d" | "3d")] => (
            [(); 3].map(|()| SPATIAL[3 - usize::from(rank.as_bytes()[0] - b'0')..].to_string()),
            "mul",
        ),
        ["conv", _, image, filter] => {
            ([image.into(), filter.into(), image.replace('c', "f")], "mul")
        }
        ["depthwise", "conv", _, image, filter] => (
            [
                image.into(),
                filter.into(),
                format!("{image}{}", &"m"[usize::from(!filter.contains('m'))..]),
            ],
            "mul",
        ),
        ["pooling", image, ..] => {
            ([image.into(), spatial(image), image.into()], name.splitn(3, '_').nth(2)?)
        }
        _ => return None,
    };
    let is_valid = layouts.iter().all(|it| {
        it.len() <= 6
            && it.chars().all(|it| "ngcfmdhw".contains(it))
            && spatial(it) == spatial(&layouts[0])
    });
    (is_valid && ["mul", "sum", "max", "min", "max_unsigned", "min_unsigned"].contains(&action))
        .then_some((layouts, action))
}

pub fn is_structured(name: &str) -> bool {
    name.strip_prefix("linalg.").is_some_and(|name| {
        let mut listed =
            OTHERS.split(' ').chain(ELEMENTWISE.split(' ')).chain(CONTRACTIONS.map(|it| it.0));
        listed.any(|known| known == name) || windowed(name).is_some()
    })
}

/// Each operand is a list of results, and each result a sum of letters with factors.
fn maps_of(operands: Vec<Vec<Vec<(char, i64)>>>) -> Vec<Map> {
    let mut letters: Vec<char> = Vec::new();
    for &(letter, _) in operands.iter().rev().flatten().flatten() {
        letters.extend((!letters.contains(&letter)).then_some(letter));
    }
    let term = |&(letter, factor): &(char, i64)| {
        (letters.iter().take_while(|&&it| it != letter).count(), factor)
    };
    operands
        .iter()
        .map(|results| {
            Map::linear(letters.len(), results.iter().map(|sum| sum.iter().map(term).collect()))
        })
        .collect()
}

fn plain(layout: &str) -> Vec<Vec<(char, i64)>> {
    layout.chars().map(|letter| vec![(letter, 1)]).collect()
}

fn window_maps(
    operation: &Operation,
    [image, filter, output]: &[String; 3],
    scalars: usize,
) -> Res<Vec<Map>> {
    let factor = |name: &str, letter: char| {
        let index =
            image.chars().filter(|&it| SPATIAL.contains(it)).take_while(|&it| it != letter).count();
        let all = if operation.attributes.get(name).is_some() {
            operation.integers(name)?
        } else {
            vec![1]
        };
        all.get(if all.len() == 1 { 0 } else { index })
            .copied()
            .filter(|it| (1..1 << 30).contains(it))
            .ok_or_else(|| invalid(name))
    };
    let in_window =
        |letter: char| if SPATIAL.contains(letter) { letter.to_ascii_uppercase() } else { letter };
    let index = |letter: char| match SPATIAL.contains(letter) {
        true => Ok(vec![
            (letter, factor("strides", letter)?),
            (in_window(letter), factor("dilations", letter)?),
        ]),
        false => Ok(vec![(letter, 1)]),
    };
    let mut operands = vec![
        image.chars().map(index).collect::<Res<_>>()?,
        plain(&filter.chars().map(in_window).collect::<String>()),
    ];
    operands.extend(vec![Vec::new(); scalars].into_iter().chain([plain(output)]));
    Ok(maps_of(operands))
}

/// One of the functions that named operations are made of.
pub fn function(body: &mut Body, name: &str, args: &[Number]) -> Res<Number> {
    let ty = args[args.len() - 1].1;
    let choices = match name {
        "add" | "sum" => ["addf", "addi", "ori"],
        "sub" => ["subf", "subi", "subi"],
        "mul" | "square" => ["mulf", "muli", "andi"],
        "div" | "reciprocal" => ["divf", "divsi", "divsi"],
        "div_unsigned" => ["divf", "divui", "divui"],
        "max" | "max_signed" => ["maximumf", "maxsi", "maxsi"],
        "min" | "min_signed" => ["minimumf", "minsi", "minsi"],
        "max_unsigned" => ["maximumf", "maxui", "maxui"],
        "min_unsigned" => ["minimumf", "minui", "minui"],
        "abs" => ["absf", "absi", "absi"],
        _ => [name; 3],
    };
    let args = match (name, args) {
        ("square", &[only]) => vec![only; 2],
        ("reciprocal", &[only]) => {
            let one = (body.int(Type::I8, 1), Type::I8);
            vec![(scalar::cast(body, one, ty, true), ty), only]
        }
        _ => args.to_vec(),
    };
    Ok(scalar::named(body, choices[usize::from(ty.is_int()) + usize::from(ty == Type::I1)], &args)?
        [0])
}

/// Combines the output with the first input, or with the product of two less their zero points.
fn accumulating(action: &str, is_signed: bool) -> Rule<'_> {
    Box::new(move |body, args| {
        let (&output, inputs) = args.split_last().expect("there is an output");
        let inputs: Vec<Number> = inputs
            .iter()
            .map(|&it| (scalar::cast(body, it, output.1, is_signed), output.1))
            .collect();
        let factors = match (action, &inputs[..]) {
            ("mul", &[a, b]) => [a, b],
            ("mul", &[a, b, a_zero, b_zero]) => {
                [function(body, "sub", &[a, a_zero])?, function(body, "sub", &[b, b_zero])?]
            }
            (_, &[a, _]) => return function(body, action, &[output, a]),
            _ => return Err("the number of inputs does not fit the operation".into()),
        };
        let product = function(body, "mul", &factors)?;
        function(body, "add", &[output, product])
    })
}

fn pointwise(name: &str, is_signed: bool) -> Rule<'_> {
    Box::new(move |body, args| match (name, args) {
        ("copy" | "fill", &[input, (_, to)]) => Ok((scalar::cast(body, input, to, is_signed), to)),
        (_, [inputs @ .., _]) if !inputs.is_empty() => function(body, name, inputs),
        _ => Err("the operation needs an input".into()),
    })
}

pub fn read_maps(operation: &Operation) -> Res<Vec<Map>> {
    let maps = operation.attributes.get("indexing_maps").and_then(|it| it.as_array());
    maps.ok_or_else(|| invalid("indexing_maps"))?.iter().map(Map::read).collect()
}

impl<'d> Importer<'d, '_> {
    pub fn linalg(&mut self, operation: &'d Operation, args: Vec<Item>) -> Out<Vec<Item>> {
        let name = operation.dialect_and_name().1;
        if name == "index" {
            let counter = self
                .counters
                .get(operation.integer("dim")? as usize)
                .ok_or("there is no such loop here")?;
            return Ok(vec![Item::scalar(POINTER, *counter)]);
        }
        let count = match operation.integers("operandSegmentSizes") {
            Ok(sizes) => sizes.first().map_or(0, |&count| count as usize),
            Err(_) if name == "reduce" => args.len() / 2,
            Err(_) => args.len().saturating_sub(1),
        };
        let (Some(first), Some(output), true) = (args.first(), args.get(count), name != "yield")
        else {
            return Err(malformed(operation));
        };
        let rank = if name == "reduce" { first } else { output }.kind.shape.len();
        let whole =
            |item: &Item| Map::picking(rank, 0..if item.kind.is_buffer() { rank } else { 0 });
        let without = |name: &str| {
            operation
                .dims(name, rank)
                .map(|dims| Map::picking(rank, (0..rank).filter(|dim| !dims.contains(dim))))
        };
        let is_signed = operation.word("cast") != Some("cast_unsigned");
        let region = || only_block(operation, 0).map(Payload::Region);
        let (maps, payload) =
            match (name, CONTRACTIONS.iter().find(|it| it.0 == name), windowed(name)) {
                ("generic", ..) => (read_maps(operation)?, region()?),
                ("map", ..) => (args.iter().map(whole).collect(), region()?),
                ("reduce", ..) => (
                    [vec![whole(first); count], vec![without("dimensions")?; args.len() - count]]
                        .concat(),
                    region()?,
                ),
                ("broadcast", ..) => (
                    vec![without("dimensions")?, whole(output)],
                    Payload::Rule(pointwise("copy", true)),
                ),
                ("transpose", ..) => {
                    let maps = vec![
                        whole(first),
                        Map::picking(rank, operation.dims("permutation", rank)?),
                    ];
                    (maps, Payload::Rule(pointwise("copy", true)))
                }
                ("softmax", ..) if args.len() == 2 => {
                    return self.softmax(first, output, operation.integer("dimension")? as usize);
                }
                ("contract", ..) => {
                    (read_maps(operation)?, Payload::Rule(accumulating("mul", is_signed)))
                }
                (_, Some((_, layouts)), _) => (
                    maps_of(layouts.split(' ').map(plain).collect()),
                    Payload::Rule(accumulating("mul", is_signed)),
                ),
                (_, _, Some((layouts, action))) => {
                    let maps =
                        window_maps(operation, &layouts, 2 * usize::from(name.ends_with("_q")))?;
                    (maps, Payload::Rule(accumulating(action, !action.ends_with("unsigned"))))
                }
                ("elementwise", ..) => {
                    let kind = operation.word("kind").ok_or_else(|| invalid("kind"))?;
                    (args.iter().map(whole).collect(), Payload::Rule(pointwise(kind, true)))
                }
                _ => (args.iter().map(whole).collect(), Payload::Rule(pointwise(name, is_signed))),
            };
        let maps = if operation.attributes.get("indexing_maps").is_some() {
            read_maps(operation)?
        } else {
            maps
        };
        if maps.len() != args.len()
            || (matches!(payload, Payload::Rule(_)) && count + 1 != args.len())
        {
            return Err(malformed(operation));
        }
        let mut inputs: Vec<Operand> = args.into_iter().zip(maps).collect();
        let outputs = inputs.split_off(count);
        self.structured(inputs, outputs, &payload)
    }

    fn softmax(&mut self, input: &Item, output: &Item, dim: usize) -> Out<Vec<Item>> {
        let (Kind { element, shape, .. }, rank) = (&input.kind, input.kind.shape.len());
        if dim >= rank || !element.is_float() {
            return Err(malformed(self.operation));
        }
        let others = || (0..rank).filter(|&it| it != dim);
        let (whole, rows) = (Map::picking(rank, 0..rank), Map::picking(rank, others()));
        let mut stages = Vec::new();
        let mut stage =
            |this: &mut Self, inputs: &[(&Item, &Map)], start: f64, rule: Rule| -> Out<Item> {
                let map = if inputs.len() == 1 { &rows } else { &whole };
                let kind = Kind::dense(
                    Form::Tensor,
                    *element,
                    map.picked().flatten().map(|it| shape[it]).collect(),
                )?;
                let start = this.tabulate(kind, |_, body, _| {
                    Ok(body.bits(
                        crate::kind::held(*element),
                        crate::constants::float_bits(*element, start),
                    ))
                })?;
                let inputs =
                    inputs.iter().map(|&(item, map)| (item.clone(), map.clone())).collect();
                let result = this
                    .structured(inputs, vec![(start, map.clone())], &Payload::Rule(rule))?
                    .remove(0);
                this.hold(&result);
                stages.push(result.clone());
                Ok(result)
            };
        let greatest = stage(
            self,
            &[(input, &whole)],
            f64::NEG_INFINITY,
            Box::new(|body, args| function(body, "maxnumf", args)),
        )?;
        let exponential: Rule = Box::new(|body, args| {
            function(body, "sub", &args[..2]).and_then(|it| function(body, "exp", &[it]))
        });
        let powers = stage(self, &[(input, &whole), (&greatest, &rows)], 0.0, exponential)?;
        let sums = stage(
            self,
            &[(&powers, &whole)],
            0.0,
            Box::new(|body, args| function(body, "add", args)),
        )?;
        let (inputs, outputs) =
            (vec![(powers, whole.clone()), (sums, rows)], vec![(output.clone(), whole)]);
        let results = self.structured(inputs, outputs, &Payload::Rule(pointwise("div", true)));
        stages.iter().for_each(|it| self.release(it));
        results
    }
}
