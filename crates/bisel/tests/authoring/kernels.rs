//! The examples of `docs/machine-ir.md` do what that says.

use crate::support::{AARCH64, Target, X86_64};
use crate::{check, compile};

fn example(function: &str) -> &'static str {
    let mut blocks = include_str!("../../../../docs/machine-ir.md")
        .split("```mlir\n")
        .skip(1)
        .filter_map(|it| it.split("```").next());
    blocks.find(|block| block.contains(&format!(" @{function}("))).unwrap()
}

/// The tile is two rows of `columns` floats.
fn check_kernel(target: &Target, name: &str, columns: usize) {
    let main = format!(
        "void {name}(const float *, const float *, float *, long);
         enum {{ N = {columns}, K = 19 }};
         int main(void) {{
             float a[K * 2], b[K * N], c[2 * N];
             for (int i = 0; i < K * 2; i++) a[i] = i % 7 - 3;
             for (int i = 0; i < K * N; i++) b[i] = i % 11 * 0.5f;
             for (int i = 0; i < 2 * N; i++) c[i] = i;
             {name}(a, b, c, K);
             for (int i = 0; i < 2 * N; i++) {{
                 float sum = i;
                 for (int k = 0; k < K; k++) sum += a[k * 2 + i / N] * b[k * N + i % N];
                 if (c[i] != sum) return 1;
             }}
         }}"
    );
    check(target, example(name), &main);
    let listing = compile(example(name), &["--no-spill", "-filetype=asm"]);
    assert!(!["vmovaps", "\tmov\t", "movq"].iter().any(|copy| listing.contains(copy)), "{listing}");
}

#[test]
fn avx2() {
    check_kernel(&X86_64, "tile_avx2", 16);
}

#[test]
fn neon() {
    check_kernel(&AARCH64, "tile_neon", 8);
}

#[test]
fn mixed() {
    let main =
        "unsigned checksum(unsigned, long *); int main(void) { long word = 0x3837363534333231;
        return checksum(0, &word) != 0x6087809a; }";
    check(&X86_64, example("checksum"), main);
}
