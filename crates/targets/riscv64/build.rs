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
        "system-insts.rules",
        "vector-insts.rules",
        "vector.rules",
        "optimizing-insts.rules",
        "optimizing.rules",
        "optimizing-conditions.rules",
        "timing.rules",
    ]);
}
