//! Steps gdb through each instruction of `unwinding/frames.c`. At every one, the unwind information
//! must give back the same registers for `main`.

mod support;

use std::collections::BTreeSet;
use std::path::Path;

use support::{AARCH64, OPTIMIZED, RISCV64, Target, X86_64, bisel, gdb};

fn check(target: &Target, preserved: &str) {
    let folder = tempfile::tempdir().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/unwinding/frames.c");
    let [ir, program, script] =
        ["bc", "exe", "gdb"].map(|it| folder.path().join(format!("frames.{it}")));
    let registers: Vec<_> = preserved.split(' ').map(|name| format!("${name}")).collect();
    let steps = format!(
        "break *subject
        continue
        up
        set $end = $pc
        down
        while $pc != $end
            select-frame function main
            printf \"main: {}\\n\", {}
            select-frame 0
            stepi
        end
        echo finished",
        "%lx ".repeat(registers.len()),
        registers.join(", ")
    );
    std::fs::write(&script, steps).unwrap();
    for (frame_pointer, output) in [("-fomit-frame-pointer", "o"), ("-fno-omit-frame-pointer", "s")]
    {
        let code = ir.with_extension(output);
        target.front_end(&source, &ir, &["-O2", frame_pointer]);
        target.compile(bisel(), &ir, &code, OPTIMIZED);
        target.link(&[code], &program);
        let (printed, errors) =
            gdb::session(target, &program, [format!("source {}", script.display())]);
        assert!(printed.ends_with("finished"), "{frame_pointer}: {printed}{errors}");
        let found: Vec<_> = printed.lines().filter(|line| line.starts_with("main: ")).collect();
        let distinct = BTreeSet::from_iter(&found);
        assert!(found.len() > 200 && distinct.len() == 1, "{frame_pointer}: {printed}{errors}");
    }
}

#[test]
fn x86_64() {
    check(&X86_64, "pc sp rbx rbp r12 r13 r14 r15");
}

#[test]
fn aarch64() {
    check(
        &AARCH64,
        "pc sp x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 v8.d.u[0] v9.d.u[0] v10.d.u[0]",
    );
}

#[test]
fn riscv64() {
    check(
        &RISCV64,
        "pc sp fp s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 fs0.double*8 fs1.double*8 fs2.double*8",
    );
}
