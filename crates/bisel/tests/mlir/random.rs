//! Seeded random shapes, on every machine and with the candidates that the cost model passes over.

use crate::devices::Place;
use crate::graphs::{Array, Writer, by_type, counters, is_float, list};
use crate::machines::{self, AVX2, ICELAKE, Machine};
use crate::numbers::Random;
use crate::seeds;
use crate::suite::Suite;

/// Those of two factors and of their sum.
const PRODUCTS: [[&str; 3]; 12] = [
    ["f32"; 3],
    ["f32"; 3],
    ["f32"; 3],
    ["f32"; 3],
    ["f64"; 3],
    ["f16", "f16", "f32"],
    ["f32", "bf16", "f32"],
    ["i8", "i8", "i32"],
    ["i8", "i8", "i32"],
    ["i8", "i8", "i32"],
    ["i16", "i16", "i32"],
    ["i32"; 3],
];

/// Adds the product of the two inputs to the output.
fn multiply_add(writer: &mut Writer, [a, b, sum]: [&str; 3]) -> String {
    let mut text = String::new();
    let [x, y] = [(0, a), (1, b)].map(|(index, from)| {
        if from == sum {
            return format!("%a{index}");
        }
        let cast = by_type(from, ["extf", writer.random.pick(&["extsi", "extsi", "extui"])]);
        text += &format!("    %w{index} = arith.{cast} %a{index} : {from} to {sum}\n");
        format!("%w{index}")
    });
    let kind = by_type(sum, ["f", "i"]);
    format!(
        "{text}    %p = arith.mul{kind} {x}, {y} : {sum}\n    %r = arith.add{kind} %a2, %p : {sum}\n"
    )
}

/// Combines a tensor with another, which may be broadcast and transposed.
fn elementwise(writer: &mut Writer, from: &Array, other: Option<&Array>) -> Array {
    let (rank, element) = (from.shape.len(), from.element);
    let mut dims: Vec<usize> = (0..rank).collect();
    let other = other.cloned().unwrap_or_else(|| {
        dims = if writer.random.one_in(4) { writer.random.permutation(rank) } else { dims.clone() };
        dims.retain(|_| !writer.random.one_in(3));
        writer.param(&Vec::from_iter(dims.iter().map(|&dim| from.shape[dim])), element, false)
    });
    let names = [["addf", "addi"], ["subf", "xori"], ["maximumf", "maxsi"], ["minnumf", "minui"]];
    let name = by_type(element, writer.random.pick(&names));
    let empty = writer.define(&from.shape, element, |ty| format!("tensor.empty() : {ty}"));
    let inputs = [(from, counters(0..rank)), (&other, counters(dims))];
    let payload = format!("    %r = arith.{name} %a0, %a1 : {element}\n");
    writer.generic(rank, &inputs, (&empty, counters(0..rank)), &payload)
}

/// Multiplies operands of these shapes and maps, as memrefs, or as tensors with an epilogue.
pub fn product(
    writer: &mut Writer,
    rank: usize,
    [a, b, c]: [(Vec<usize>, Vec<String>); 3],
    types: [&'static str; 3],
) -> Vec<Array> {
    let is_memref = writer.random.one_in(3);
    let left = writer.param(&a.0, types[0], is_memref);
    let right = match !is_memref && writer.random.one_in(3) {
        true => writer.constant(&b.0, types[1]),
        false => writer.param(&b.0, types[1], is_memref),
    };
    let start = match is_memref || writer.random.one_in(3) {
        true => writer.param(&c.0, types[2], is_memref),
        false => writer.filled(&c.0, types[2]),
    };
    let payload = multiply_add(writer, types);
    let mut result = writer.generic(rank, &[(&left, a.1), (&right, b.1)], (&start, c.1), &payload);
    for _ in 0..if is_memref { 0 } else { writer.random.below(3) } {
        result = elementwise(writer, &result, None);
    }
    vec![result]
}

/// Each operand may be transposed, and there may be a batch.
fn contraction_within(writer: &mut Writer, most: [usize; 3]) -> Vec<Array> {
    let mut extents = Vec::from(most.map(|most| writer.extent(most)));
    extents.extend(writer.random.one_in(4).then(|| writer.random.within(2..=3)));
    let operands = [[0, 2], [2, 1], [0, 1]].map(|own| {
        let mut dims = Vec::from_iter((3..extents.len()).chain(own));
        if writer.random.one_in(4) {
            dims = writer.random.permutation(dims.len()).into_iter().map(|at| dims[at]).collect();
        }
        (dims.iter().map(|&dim| extents[dim]).collect(), counters(dims))
    });
    let types = writer.random.pick(&PRODUCTS);
    product(writer, extents.len(), operands, types)
}

fn contraction(writer: &mut Writer) -> Vec<Array> {
    contraction_within(writer, [40, 72, 40])
}

/// Too large for a cache in one direction or another.
fn large_contraction(writer: &mut Writer) -> Vec<Array> {
    let most =
        writer.random.pick(&[[260, 260, 260], [70, 100, 2600], [40, 1300, 400], [3, 700, 700]]);
    contraction_within(writer, most)
}

/// In two directions, with the channels first or last.
fn convolution(writer: &mut Writer) -> Vec<Array> {
    // The image, its row and column, the filter, the channel, and the window's row and column.
    let extents = [2, 7, 21, 35, 12, 3, 3].map(|most| writer.extent(most));
    let [stride, dilation] = [(); 2].map(|()| writer.random.within(1..=2));
    let plain = |dim: usize| (extents[dim], format!("d{dim}"));
    let sliding = |dim: usize| {
        let extent = (extents[dim] - 1) * stride + (extents[dim + 4] - 1) * dilation + 1;
        (extent, format!("d{dim} * {stride} + d{} * {dilation}", dim + 4))
    };
    let operands = match writer.random.one_in(2) {
        true => [
            [plain(0), sliding(1), sliding(2), plain(4)],
            [5, 6, 4, 3].map(plain),
            [0, 1, 2, 3].map(plain),
        ],
        false => [
            [plain(0), plain(4), sliding(1), sliding(2)],
            [3, 4, 5, 6].map(plain),
            [0, 3, 1, 2].map(plain),
        ],
    };
    let types = writer.random.pick(&PRODUCTS);
    product(writer, extents.len(), operands.map(|it| it.into_iter().unzip()), types)
}

fn reduced(writer: &mut Writer, from: &Array) -> Array {
    let (rank, element) = (from.shape.len(), from.element);
    let kept: Vec<usize> = (0..rank).filter(|_| writer.random.one_in(2)).collect();
    let start = writer.filled(&Vec::from_iter(kept.iter().map(|&dim| from.shape[dim])), element);
    // A difference depends on the order, so it must not be vectorised along its sum.
    let names = [["addf", "addi"], ["maximumf", "minsi"], ["minnumf", "maxui"], ["subf", "subi"]];
    let name = by_type(element, writer.random.pick(&names));
    let payload = format!("    %r = arith.{name} %a0, %a1 : {element}\n");
    writer.generic(rank, &[(from, counters(0..rank))], (&start, counters(kept)), &payload)
}

fn transposed(writer: &mut Writer, from: &Array) -> Array {
    let order = writer.random.permutation(from.shape.len());
    let shape: Vec<usize> = order.iter().map(|&dim| from.shape[dim]).collect();
    let empty = writer.define(&shape, from.element, |ty| format!("tensor.empty() : {ty}"));
    let (Array { name, ty, .. }, order) = (from, list(order));
    writer.define(&shape, from.element, |to| {
        format!(
            "linalg.transpose ins({name} : {ty}) outs({} : {to}) permutation = [{order}]",
            empty.name
        )
    })
}

/// To any other three factors of its size.
fn reshaped(writer: &mut Writer, from: &Array) -> Array {
    let (Array { name, ty, element, shape }, count) = (from, from.shape.iter().product());
    let all = list(0..shape.len());
    let flat = writer.define(&[count], element, |to| {
        format!("tensor.collapse_shape {name} [[{all}]] : {ty} into {to}")
    });
    let mut divisor = |of: usize| {
        writer.random.pick(&Vec::from_iter((1..=of).filter(|&it| of.is_multiple_of(it))))
    };
    let first = divisor(count);
    let second = divisor(count / first);
    let (shape, Array { name, ty, .. }) = ([first, second, count / first / second], flat);
    writer.define(&shape, element, |to| {
        format!(
            "tensor.expand_shape {name} [[0, 1, 2]] output_shape [{}] : {ty} into {to}",
            list(shape)
        )
    })
}

/// Gives the slice, or the whole with a changed slice put back.
fn sliced(writer: &mut Writer, from: &Array) -> Array {
    let (Array { name, ty, element, shape }, random) = (from, &mut *writer.random);
    let offsets: Vec<usize> = shape.iter().map(|&extent| random.below(extent.min(3))).collect();
    let strides: Vec<usize> = shape.iter().map(|_| random.pick(&[1, 1, 2, 3])).collect();
    let sizes: Vec<usize> =
        (0..shape.len()).map(|dim| (shape[dim] - offsets[dim]).div_ceil(strides[dim])).collect();
    let place = format!("[{}] [{}] [{}]", list(offsets), list(&sizes), list(strides));
    let slice = writer
        .define(&sizes, element, |to| format!("tensor.extract_slice {name}{place} : {ty} to {to}"));
    if writer.random.one_in(2) {
        return slice;
    }
    let part = elementwise(writer, &slice, None);
    writer.define(shape, element, |_| {
        format!("tensor.insert_slice {} into {name}{place} : {} into {ty}", part.name, part.ty)
    })
}

/// Each step takes some earlier tensor, so fusion and the reuse of buffers have choices to make.
fn chain(writer: &mut Writer) -> Vec<Array> {
    let element = writer.random.pick(&["f32", "f32", "f32", "f64", "i8", "i16", "i32", "i64"]);
    let shape: Vec<usize> = [70, 19, 4][..writer.random.within(1..=3)]
        .iter()
        .rev()
        .map(|&most| writer.extent(most))
        .collect();
    let (mut arrays, mut sums) = (vec![writer.param(&shape, element, false)], 0);
    for _ in 0..writer.random.within(2..=8) {
        let from = writer.random.pick(&arrays[arrays.len().saturating_sub(2)..]);
        let alike: Vec<&Array> = arrays.iter().filter(|it| it.shape == from.shape).collect();
        let next = match writer.random.below(if from.shape.is_empty() { 2 } else { 7 }) {
            0 => elementwise(writer, &from, None),
            2 => transposed(writer, &from),
            3 => reshaped(writer, &from),
            4 => sliced(writer, &from),
            // More could leave the exact range of a float.
            5 if sums < 2 || !is_float(element) => {
                sums += 1;
                reduced(writer, &from)
            }
            _ => {
                let other = writer.random.pick(&alike);
                elementwise(writer, &from, Some(other))
            }
        };
        arrays.push(next);
    }
    vec![arrays[arrays.len() - 1].clone(), writer.random.pick(&arrays)]
}

pub fn module(seed: u64, count: usize, kind: fn(&mut Writer) -> Vec<Array>) -> String {
    let mut random = Random(seed);
    let function = |index: usize| {
        let mut writer = Writer::new(&mut random);
        let results = kind(&mut writer);
        writer.finish(&format!("f{index}"), &results)
    };
    (0..count).map(function).collect()
}

/// Each machine gets the cost model's choice, and then another candidate. Each GPU gets the first few.
fn check(name: &str, [count, candidates]: [usize; 2], kind: fn(&mut Writer) -> Vec<Array>) {
    for seed in seeds(1..=1) {
        let (mut suite, mut random) =
            (Suite::new(&format!("{name}-{seed}"), &module(seed, count, kind)), Random(seed));
        for machine in machines::all() {
            suite.check(machine, &[]);
            suite.check(machine, &[&format!("--candidate={}", random.within(1..=200))]);
        }
        for place in [Place::Vulkan, Place::Cuda(90)] {
            let plans: String =
                (0..candidates).map(|candidate| suite.check_at(place, candidate, false)).collect();
            assert!(plans.contains("launch "), "{plans}");
        }
        suite.finish();
    }
}

#[test]
fn contractions() {
    check("contractions", [24, 3], contraction);
}

#[test]
fn convolutions() {
    check("convolutions", [8, 3], convolution);
}

#[test]
fn chains() {
    check("chains", [24, 2], chain);
}

/// Only these are blocked for the caches, split among threads, or worth a call of the library.
#[test]
fn large_contractions() {
    const FLAGS: [&[&str]; 6] = [
        &[],
        &["--candidate=1"],
        &["--candidate=2"],
        &["--candidate=5"],
        &["--threads=3"],
        &["--blas", "--threads=2"],
    ];
    for seed in seeds(1..=1) {
        let mut suite = Suite::new(&format!("large-{seed}"), &module(seed, 10, large_contraction));
        let is_quick = |machine: &&Machine| {
            machine.is_native() && [AVX2.name, ICELAKE.name].contains(&machine.name)
        };
        for machine in machines::all().into_iter().filter(is_quick) {
            FLAGS.into_iter().for_each(|flags| suite.check(machine, flags));
        }
        suite.check(&machines::NEON, &["--threads=2"]);
        suite.finish();
    }
}
