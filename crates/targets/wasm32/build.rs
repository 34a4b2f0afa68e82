//! Compiles the description.

fn main() {
    bisel_rulec::build(&[
        "machine.rules",
        "scalar-insts.rules",
        "vector-insts.rules",
        "integer.rules",
        "float.rules",
        "memory.rules",
        "vector.rules",
    ]);
}
