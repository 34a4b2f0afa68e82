//! Compiles the description.

fn main() {
    bisel_rulec::build(&[
        "machine.rules",
        "encoding.rules",
        "integer-insts.rules",
        "float-insts.rules",
        "integer.rules",
        "memory.rules",
        "float.rules",
        "general-insts.rules",
        "system-insts.rules",
        "vector-insts.rules",
        "intrinsic-insts.rules",
        "vector.rules",
        "intrinsics.rules",
        "zmm-insts.rules",
        "zmm.rules",
        "dense.rules",
        "other-vector-insts.rules",
        "optimizing-insts.rules",
        "optimizing.rules",
        "optimizing-conditions.rules",
        "timing.rules",
    ]);
}
