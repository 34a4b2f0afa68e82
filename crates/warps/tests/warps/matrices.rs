//! The layouts of fragments.
//!
//! The interpreter has them from the PTX manual. Those here are CUTLASS's, which states them as
//! shapes and strides from a lane and a value's number to an index in the column-major matrix
//! (`cute/atom/mma_traits_sm80.hpp`). It holds B transposed.

use crate::{HEADER, Program, random};

/// Extents with their strides. The lane takes the first two.
type Layout = &'static [(usize, usize)];

const SUMS: Layout = &[(4, 32), (8, 1), (2, 16), (2, 8)];
const HALVES_8: [Layout; 2] = [SUMS, &[(4, 16), (8, 1), (2, 8)]];
const HALVES_16: [Layout; 2] =
    [&[(4, 32), (8, 1), (2, 16), (2, 8), (2, 128)], &[(4, 16), (8, 1), (2, 8), (2, 64)]];
const WORDS_4: [Layout; 2] = [&[(4, 16), (8, 1), (2, 8)], &[(4, 8), (8, 1)]];
const WORDS_8: [Layout; 2] = [&[(4, 16), (8, 1), (2, 8), (2, 64)], &[(4, 8), (8, 1), (2, 32)]];
const BYTES_16: [Layout; 2] = [&[(4, 64), (8, 1), (4, 16), (2, 8)], &[(4, 32), (8, 1), (4, 8)]];
const BYTES_32: [Layout; 2] =
    [&[(4, 64), (8, 1), (4, 16), (2, 8), (2, 256)], &[(4, 32), (8, 1), (4, 8), (2, 128)]];

/// For an integer that the type holds exactly.
pub fn encode(ty: &str, value: i32) -> u32 {
    let single = (value as f32).to_bits();
    match ty {
        "f32" | "tf32" => single,
        "bf16" => single >> 16,
        "f16" if value == 0 => 0,
        "f16" => single >> 16 & 0x8000 | ((single << 1 >> 14) - (112 << 10)),
        "s8" | "u8" => value as u32 & 255,
        _ => value as u32,
    }
}

fn bits(ty: &str) -> usize {
    ty.trim_start_matches(char::is_alphabetic).parse().unwrap()
}

/// Four words for each lane.
fn fragments(matrix: &[i32], ty: &str, layout: Layout) -> Vec<u32> {
    let mut words = vec![0; 128];
    for number in 0..matrix.len() {
        let (_, index) = (layout.iter()).fold((number, 0), |(rest, index), (extent, stride)| {
            (rest / extent, index + rest % extent * stride)
        });
        let (lane, bit) = (number % 32, number / 32 * bits(ty));
        words[4 * lane + bit / 32] |= encode(ty, matrix[index]) << (bit % 32);
    }
    words
}

/// A kernel of one warp that has four words of each input in `%a`, `%b` and `%c`, and gives `%d`.
fn kernel(code: &str) -> Program {
    let load = |name: &str| {
        format!(
            "ld.param.u64 %at, [{name}]; mad.wide.u32 %at, %lane, 16, %at;
             ld.global.v4.b32 {}, [%at];",
            registers(name, 4)
        )
    };
    Program::new(&format!(
        "{HEADER}.entry k(.param .u64 d, .param .u64 a, .param .u64 b, .param .u64 c) {{
            .reg .b32 %a<4>, %b<4>, %c<4>, %d<4>, %lane, %row; .reg .b64 %at;
            .shared .align 16 .b8 rows[512];
            mov.u32 %lane, %laneid; mov.b32 %d1, 0; mov.b32 %d2, 0; mov.b32 %d3, 0;
            {} {} {} {code}
            ld.param.u64 %at, [d]; mad.wide.u32 %at, %lane, 16, %at;
            st.global.v4.b32 [%at], {{%d0, %d1, %d2, %d3}};
        }}",
        load("a"),
        load("b"),
        load("c"),
    ))
}

fn registers(name: &str, count: usize) -> String {
    format!(
        "{{{}}}",
        (0..count).map(|index| format!("%{name}{index}")).collect::<Vec<_>>().join(", ")
    )
}

#[test]
fn products_have_the_layouts_of_cutlass() {
    for (depth, [sum, left, right], layouts) in [
        (16, ["f32", "f16", "f16"], HALVES_16),
        (16, ["f32", "bf16", "bf16"], HALVES_16),
        (16, ["f16", "f16", "f16"], HALVES_16),
        (8, ["f32", "f16", "f16"], HALVES_8),
        (4, ["f32", "tf32", "tf32"], WORDS_4),
        (8, ["f32", "tf32", "tf32"], WORDS_8),
        (32, ["s32", "s8", "s8"], BYTES_32),
        (32, ["s32", "s8", "u8"], BYTES_32),
        (32, ["s32", "u8", "s8"], BYTES_32),
        (32, ["s32", "u8", "u8"], BYTES_32),
        (16, ["s32", "s8", "u8"], BYTES_16),
    ] {
        let mut next = random(depth as u64);
        let mut matrix = |ty, elements| -> Vec<i32> {
            let element = |_| match ty {
                "s8" => (next() as i8).into(),
                "u8" => (next() as u8).into(),
                _ => (next() % 19) as i32 - 9,
            };
            (0..elements).map(element).collect()
        };
        let (a, b, c) = (matrix(left, 16 * depth), matrix(right, 8 * depth), matrix(sum, 128));
        let dot =
            |at: usize| (0..depth).map(|k| a[at % 16 + 16 * k] * b[at / 16 + 8 * k]).sum::<i32>();
        let d: Vec<_> = (0..128).map(|at| c[at] + dot(at)).collect();
        let code = format!(
            "mma.sync.aligned.m16n8k{depth}.row.col.{sum}.{left}.{right}.{sum} {}, {}, {}, {};",
            registers("d", bits(sum) / 8),
            registers("a", depth * bits(left) / 64),
            registers("b", depth * bits(right) / 128),
            registers("c", bits(sum) / 8),
        );
        let inputs = [
            fragments(&a, left, layouts[0]),
            fragments(&b, right, layouts[1]),
            fragments(&c, sum, SUMS),
        ];
        let found = kernel(&code).run("k", [1, 32], 128, &[&inputs[0], &inputs[1], &inputs[2]]);
        assert_eq!(found.unwrap(), fragments(&d, sum, SUMS), "{code}");
    }
}

#[test]
fn matrices_are_loaded_from_the_rows_that_the_lanes_name() {
    // Each half holds its own index. Lane l names row 31 - l.
    let halves: Vec<_> = (0..128).map(|word| (2 * word) | (2 * word + 1) << 16).collect();
    for (count, suffix) in [(1, ""), (2, ""), (4, ""), (1, ".trans"), (2, ".trans"), (4, ".trans")]
    {
        let code = format!(
            "mov.u32 %row, rows; mad.lo.u32 %row, %lane, 16, %row;
             st.shared.v4.b32 [%row], {{%a0, %a1, %a2, %a3}};
             bar.warp.sync -1;
             mad.lo.s32 %row, %lane, -32, %row;
             ldmatrix.sync.aligned.m8n8.x{count}{suffix}.shared.b16 {}, [%row+496];",
            registers("d", count)
        );
        let mut expected = vec![0; 128];
        for (matrix, row, column) in (0..64 * count).map(|at| (at / 64, at / 8 % 8, at % 8)) {
            let (group, place) = if suffix.is_empty() { (row, column) } else { (column, row) };
            let half = 8 * (31 - 8 * matrix - row) + column;
            expected[4 * (4 * group + place / 2) + matrix] |= (half as u32) << (place % 2 * 16);
        }
        assert_eq!(
            kernel(&code).run("k", [1, 32], 128, &[&halves[..]; 3]).unwrap(),
            expected,
            "{code}"
        );
    }
}
