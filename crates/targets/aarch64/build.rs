//! Compiles the description.

fn main() {
    bisel_rulec::build(&[
        "machine.rules",
        "integer-insts.rules",
        "memory-insts.rules",
        "float-insts.rules",
        "memory.rules",
        "integer.rules",
        "float.rules",
        "general-insts.rules",
        "system-insts.rules",
        "vector-insts.rules",
        "vector.rules",
        "intrinsics.rules",
        "dense.rules",
        "other-vector-insts.rules",
        "optimizing-insts.rules",
        "optimizing.rules",
        "optimizing-conditions.rules",
        "timing.rules",
    ]);
}
