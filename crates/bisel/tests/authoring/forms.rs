//! The effect form is read, and a compiled program survives the way there and back.

use std::fs;

use crate::support::{self, RISCV64, TARGETS};
use crate::{Folder, check, compile, lifting, refusal, reprint};

#[test]
fn reaching_definitions_become_block_arguments() {
    let text = r#"riscv_func.func @triangle(%n: !riscv.reg<a0>) -> !riscv.reg {
        %sum = machine.register : !riscv.reg
        riscv.li 0 outs(%sum)
        machine.jump ^loop
      ^loop:
        riscv.add %sum, %n outs(%sum)
        riscv.addi %n, -1 outs(%n)
        riscv.branch %n, "ne", ^loop, ^done
      ^done:
        riscv_func.return %sum
    }"#;
    check(&RISCV64, text, "long triangle(long); int main(void) { return triangle(100) != 5050; }");
    let ssa = reprint(text, &[]);
    assert!(
        ssa.lines().any(|it| it.starts_with("  ^") && it.matches(": !riscv.reg").count() == 2),
        "{ssa}"
    );
    let error = refusal(
        &text.replace("riscv.li 0 outs(%sum)", "riscv.add %sum, %n outs(%sum)"),
        &["verify"],
    );
    assert!(error.contains("before anything has written it"), "{error}");
}

#[test]
fn compiled_code_goes_there_and_back() {
    for target in &TARGETS {
        let folder = Folder::new();
        let bitcode = folder.path("leaves.bc");
        target.front_end(&lifting::source(), &bitcode, &[&["-O2"][..], &lifting::FLAGS].concat());
        let mut texts = Vec::new();
        for pass in ["select", "schedule", "regalloc", "lay-out"] {
            support::run(support::bisel().arg(format!("-stop-after={pass}")).arg(&bitcode));
            let original = fs::read_to_string(folder.path("leaves.mlir")).unwrap();
            let effect = reprint(&original, &["--machine-form=effect"]);
            assert!(effect.contains(" outs(") && !effect.contains("^b1("));
            texts.push(reprint(&effect, &["--machine-form=ssa"]));
            if pass == "lay-out" {
                let [before, after] =
                    [&original, &effect].map(|it| compile(it, &["-filetype=asm"]));
                assert!(before == after, "{}: the code differs", target.name);
            }
        }
        lifting::compare(target, &texts);
    }
}
