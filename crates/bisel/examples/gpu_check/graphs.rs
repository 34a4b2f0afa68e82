//! The graphs that are checked and timed, and seeded arrays for them.

use bisel::internal::Array;
use bisel_graph::Kind;
use bisel_ir::Type;

/// With `[element, sum]` types.
pub fn matmul([m, n, k]: [u64; 3], [element, sum]: [&str; 2]) -> String {
    let (a, b, c) = (
        format!("tensor<{m}x{k}x{element}>"),
        format!("tensor<{k}x{n}x{element}>"),
        format!("tensor<{m}x{n}x{sum}>"),
    );
    let zero = if sum.starts_with('i') { "0" } else { "0.0" };
    format!(
        "func.func @f(%a: {a}, %b: {b}) -> {c} {{
           %zeros = arith.constant dense<{zero}> : {c}
           %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}
           return %c : {c}
         }}"
    )
}

/// A product of halves, summed in `f32`, with a bias and GELU.
pub fn layer([m, n, k]: [u64; 3]) -> String {
    let [a, b, c] =
        [(m, k), (k, n), (m, n)].map(|(rows, columns)| format!("tensor<{rows}x{columns}xf16>"));
    let (sums, bias) = (format!("tensor<{m}x{n}xf32>"), format!("tensor<{n}xf32>"));
    format!(
        "func.func @f(%a: {a}, %b: {b}, %bias: {bias}) -> {c} {{
           %room = tensor.empty() : {sums}
           %start = linalg.broadcast ins(%bias : {bias}) outs(%room : {sums}) dimensions = [0]
           %x = linalg.matmul ins(%a, %b : {a}, {b}) outs(%start : {sums}) -> {sums}
           %root = arith.constant dense<0.70710678> : {sums}
           %half = arith.constant dense<0.5> : {sums}
           %scaled = arith.mulf %x, %root : {sums}
           %erf = math.erf %scaled : {sums}
           %share = math.fma %erf, %half, %half : {sums}
           %gelu = arith.mulf %x, %share : {sums}
           %c = arith.truncf %gelu : {sums} to {c}
           return %c : {c}
         }}"
    )
}

pub fn softmax(rows: u64, columns: u64) -> String {
    let ty = format!("tensor<{rows}x{columns}xf32>");
    format!(
        "func.func @f(%x: {ty}) -> {ty} {{
           %room = tensor.empty() : {ty}
           %y = linalg.softmax dimension(1) ins(%x : {ty}) outs(%room : {ty}) -> {ty}
           return %y : {ty}
         }}"
    )
}

/// Any bytes; or floats of either sign from 1/16 to 1, with four bits of fraction, so that sums stay exact for long.
pub fn seeded(kind: &Kind, state: &mut u64) -> Array {
    let element = |_| {
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (any, (fraction, bias)) = (
            *state >> 33,
            match kind.element {
                Type::F16 => (10, 15),
                Type::BF16 => (7, 127),
                _ => (23, 127),
            },
        );
        let float = (any & 1) << (kind.element.bits() - 1)
            | (bias - 1 - (any >> 1 & 3)) << fraction
            | (any >> 3 & 15) << (fraction - 4);
        (if kind.element.is_float() { float } else { any })
            .to_le_bytes()
            .into_iter()
            .take(kind.size() as usize)
    };
    Array {
        element: kind.element,
        shape: kind.shape.clone(),
        bytes: (0..kind.count()).flat_map(element).collect(),
    }
}

/// Of `f16`, `f32` or `i32`.
pub fn numbers(array: &Array) -> impl Iterator<Item = f64> {
    array.bytes.chunks(array.element.bytes() as usize).map(bisel_graph::little_endian).map(|bits| {
        match array.element {
            Type::F16 => f32::from_bits(bisel_graph::widen(Type::F16, bits)).into(),
            Type::F32 => f32::from_bits(bits as u32).into(),
            _ => (bits as i32).into(),
        }
    })
}
