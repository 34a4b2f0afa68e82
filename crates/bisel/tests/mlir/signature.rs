//! Finds a module's public functions, and what the comments above each say of how to test it:
//!
//! - `// inputs: _ 0..7`: a [recipe](Element::draw) for each argument; the last serves for the rest
//! - `// within: 1e-6`: the error allowed, relative to results above 1; without it, floats are equal
//! - `// signed zeros`: 0 and -0 differ

use crate::numbers::{Element, Random};

/// In the order of `driver.c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Scalar,
    Tensor,
    MemRef,
}

pub struct Kind {
    pub form: Form,
    pub element: Element,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub offset: usize,
}

pub struct Function {
    pub name: String,
    pub params: Vec<Kind>,
    pub results: Vec<Kind>,
    /// The bytes of each.
    pub arguments: Vec<Vec<u8>>,
    pub tolerance: f64,
    pub has_signed_zeros: bool,
}

impl Kind {
    fn parse(text: &str) -> Kind {
        let (form, inner) = match text.split_once('<') {
            Some(("tensor", inner)) => (Form::Tensor, inner),
            Some((_, inner)) => (Form::MemRef, inner),
            None => (Form::Scalar, text),
        };
        let (mut rest, mut shape) = (inner.split([',', '>']).next().unwrap(), Vec::new());
        while let Some((Ok(extent), others)) = rest.split_once('x').map(|it| (it.0.parse(), it.1)) {
            shape.push(extent);
            rest = others;
        }
        let dense = |dim: usize| shape[dim + 1..].iter().product();
        let mut layout: Vec<usize> = match inner.split_once("strided<") {
            // Any number will do for an offset that the type leaves open.
            Some((_, layout)) => {
                let layout = layout.replace('?', "3");
                layout.split(|it: char| !it.is_ascii_digit()).flat_map(str::parse).collect()
            }
            None => (0..shape.len()).map(dense).collect(),
        };
        let offset = layout.split_off(shape.len()).pop().unwrap_or(0);
        Kind { form, element: Element::named(rest), shape, strides: layout, offset }
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// How many elements its buffer has, with the gaps.
    pub fn reach(&self) -> usize {
        let spans =
            self.shape.iter().zip(&self.strides).map(|(extent, stride)| (extent - 1) * stride);
        if self.count() == 0 { 0 } else { self.offset + spans.sum::<usize>() + 1 }
    }
}

/// The types in a list, whose items may have names.
fn kinds(list: &str) -> Vec<Kind> {
    let mut depth = 0;
    let items = list.split(|letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        letter == ',' && depth == 0
    });
    let kind = |item: &str| match item.strip_prefix('%') {
        Some(named) => Kind::parse(named.split_once(':').unwrap().1.trim()),
        None => Kind::parse(item),
    };
    items.map(str::trim).filter(|it| !it.is_empty()).map(kind).collect()
}

/// Also gives the module with a C interface for each.
pub fn functions(module: &str, random: &mut Random) -> (Vec<Function>, String) {
    const OPENING: &str = "func.func @";
    let mut pieces = module.split(OPENING);
    let (mut functions, mut text) = (Vec::new(), pieces.next().unwrap().to_string());
    for piece in pieces {
        let comments: Vec<_> =
            text.trim_end().lines().rev().map_while(|it| it.trim().strip_prefix("// ")).collect();
        let said = |key: &str| comments.iter().find_map(|it| it.strip_prefix(key));
        let (head, body) = piece.split_once(" {\n").unwrap();
        let head = head.trim_end_matches(" attributes {llvm.emit_c_interface}");
        let (name, rest) = head.split_once('(').unwrap();
        let (params, results) = rest.split_once(')').unwrap();
        let results = results.trim().trim_start_matches("->").trim().trim_matches(['(', ')']);
        let (params, recipes) =
            (kinds(params), Vec::from_iter(said("inputs: ").unwrap_or("_").split(' ')));
        let draw = |(index, kind): (usize, &Kind)| {
            let recipe = recipes[index.min(recipes.len() - 1)];
            kind.element.bytes((0..kind.reach()).map(|_| kind.element.draw(recipe, random)))
        };
        functions.push(Function {
            name: name.into(),
            arguments: params.iter().enumerate().map(draw).collect(),
            params,
            results: kinds(results),
            tolerance: said("within: ").map_or(0.0, |it| it.parse().unwrap()),
            has_signed_zeros: said("signed zeros").is_some(),
        });
        text += &format!("{OPENING}{head} attributes {{llvm.emit_c_interface}} {{\n{body}");
    }
    (functions, text)
}
