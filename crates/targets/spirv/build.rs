//! Compiles the description.

fn main() {
    bisel_rulec::build(&[
        "machine.rules",
        "insts.rules",
        "integer.rules",
        "float.rules",
        "gpu.rules",
    ]);
}
