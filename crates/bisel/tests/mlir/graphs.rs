//! Writes random functions on tensors and memrefs.
//!
//! Floats are small integers and stay exact, so any order of summation must give the oracle's bits.

use crate::numbers::Random;

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub shape: Vec<usize>,
    pub element: &'static str,
    pub ty: String,
}

/// An array, and the results of its map.
pub type Operand<'a> = (&'a Array, Vec<String>);

pub struct Writer<'r> {
    pub random: &'r mut Random,
    params: Vec<String>,
    body: String,
    count: usize,
}

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn counters(dims: impl IntoIterator<Item = usize>) -> Vec<String> {
    dims.into_iter().map(|dim| format!("d{dim}")).collect()
}

pub fn is_float(element: &str) -> bool {
    element.contains('f')
}

/// The name of an operation of `arith` for that type.
pub fn by_type(element: &str, [float, integer]: [&'static str; 2]) -> &'static str {
    if is_float(element) { float } else { integer }
}

fn shaped(shape: &[usize], element: &str) -> String {
    shape.iter().map(|extent| format!("{extent}x")).chain([element.into()]).collect()
}

pub fn tensor(shape: &[usize], element: &str) -> String {
    format!("tensor<{}>", shaped(shape, element))
}

impl<'r> Writer<'r> {
    pub fn new(random: &'r mut Random) -> Writer<'r> {
        Writer { random, params: Vec::new(), body: String::new(), count: 0 }
    }

    /// Often next to a multiple of some vector's length.
    pub fn extent(&mut self, most: usize) -> usize {
        match self.random.below(4) {
            0 => self.random.within(1..=most.min(5)),
            1 => {
                (8 * self.random.within(1..=most.div_ceil(8)) + self.random.below(3) - 1).min(most)
            }
            _ => self.random.within(1..=most),
        }
    }

    fn array(&mut self, shape: &[usize], element: &'static str, ty: String) -> Array {
        self.count += 1;
        Array { name: format!("%v{}", self.count), shape: shape.into(), element, ty }
    }

    /// A memref sometimes has gaps between its rows.
    pub fn param(&mut self, shape: &[usize], element: &'static str, is_memref: bool) -> Array {
        let ty = if !is_memref {
            tensor(shape, element)
        } else if !shape.is_empty() && self.random.one_in(3) {
            let mut strides = vec![1; shape.len()];
            for dim in (1..shape.len()).rev() {
                strides[dim - 1] = strides[dim] * shape[dim] + self.random.below(4);
            }
            let (strides, offset) = (list(strides), self.random.below(4));
            format!("memref<{}, strided<[{strides}], offset: {offset}>>", shaped(shape, element))
        } else {
            format!("memref<{}>", shaped(shape, element))
        };
        let array = self.array(shape, element, ty);
        self.params.push(format!("{}: {}", array.name, array.ty));
        array
    }

    /// `operation` gets the type of its one result.
    pub fn define(
        &mut self,
        shape: &[usize],
        element: &'static str,
        operation: impl FnOnce(&str) -> String,
    ) -> Array {
        let array = self.array(shape, element, tensor(shape, element));
        self.body += &format!("  {} = {}\n", array.name, operation(&array.ty));
        array
    }

    pub fn constant(&mut self, shape: &[usize], element: &'static str) -> Array {
        let kind = crate::numbers::Element::named(element);
        let bytes = kind.bytes((0..shape.iter().product()).map(|_| kind.draw("_", self.random)));
        let digits: String = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
        self.define(shape, element, |ty| format!("arith.constant dense<\"0x{digits}\"> : {ty}"))
    }

    pub fn filled(&mut self, shape: &[usize], element: &'static str) -> Array {
        let number = format!("{}{}", self.random.below(3), by_type(element, [".0", ""]));
        self.define(shape, element, |ty| format!("arith.constant dense<{number}> : {ty}"))
    }

    /// The payload has `%a0`, `%a1` and so on, and yields `%r`.
    pub fn generic(
        &mut self,
        rank: usize,
        inputs: &[Operand],
        output: Operand,
        payload: &str,
    ) -> Array {
        let all = || inputs.iter().chain([&output]);
        let dims = list(counters(0..rank));
        let maps = list(all().map(|it| format!("affine_map<({dims}) -> ({})>", list(&it.1))));
        let role = |dim| if output.1.contains(&dim) { "\"parallel\"" } else { "\"reduction\"" };
        let roles = list(counters(0..rank).into_iter().map(role));
        let names = list(inputs.iter().map(|it| &it.0.name));
        let types = list(inputs.iter().map(|it| &it.0.ty));
        let args = list(all().enumerate().map(|(at, it)| format!("%a{at}: {}", it.0.element)));
        let Array { name, shape, element, ty } = output.0;
        let text = format!(
            "linalg.generic {{indexing_maps = [{maps}], iterator_types = [{roles}]}}\n    \
             ins({names} : {types}) outs({name} : {ty}) {{\n  ^bb0({args}):\n{payload}    \
             linalg.yield %r : {element}\n  }}"
        );
        if ty.starts_with("memref") {
            self.body += &format!("  {text}\n");
            return output.0.clone();
        }
        self.define(shape, element, |ty| format!("{text} -> {ty}"))
    }

    /// It returns the tensors among these.
    pub fn finish(self, name: &str, results: &[Array]) -> String {
        let results = results.iter().filter(|it| it.ty.starts_with("tensor"));
        let (names, types) =
            (list(results.clone().map(|it| &it.name)), list(results.map(|it| &it.ty)));
        let operands = if names.is_empty() { names } else { format!("{names} : {types}") };
        let Writer { params, body, .. } = self;
        format!(
            "func.func @{name}({}) -> ({types}) {{\n{body}  return {operands}\n}}\n",
            list(params)
        )
    }
}
