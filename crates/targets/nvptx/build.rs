//! Compiles the description.

fn main() {
    bisel_rulec::build(&[
        "machine.rules",
        "integer.rules",
        "float.rules",
        "memory.rules",
        "warps.rules",
        "matrices.rules",
        "arithmetic-intrinsics.rules",
    ]);
}
