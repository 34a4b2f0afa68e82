//! GCC's assembly computes the same once it is lifted, whether its registers are kept or chosen again.

use std::path::{Path, PathBuf};

use crate::support::{self, AARCH64, RISCV64, Target, X86_64};
use crate::{Folder, filter, instructions, refusal, run_each};

/// So that every compiler gives the same results, and a square root calls nothing.
pub const FLAGS: [&str; 3] = ["-fwrapv", "-fno-math-errno", "-ffp-contract=off"];

pub fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/authoring/leaves.c")
}

/// Each text stands for `leaves.c`.
pub fn compare(target: &Target, texts: &[String]) {
    let (folder, driver) = (Folder::new(), source().with_file_name("leaves-driver.c"));
    support::run(
        target
            .gnu("gcc")
            .args(FLAGS)
            .args([&source(), &driver])
            .args(["-lm", "-o"])
            .arg(folder.path("main")),
    );
    let expected = target.execute(&folder.path("main"));
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    for (index, printed) in
        run_each(target, &texts, &format!("#include {driver:?}")).iter().enumerate()
    {
        let difference = printed.lines().zip(expected.lines()).find(|it| it.0 != it.1);
        assert!(*printed == expected, "{}, text {index}: {difference:?}", target.name);
    }
}

fn lift(assembly: &str, flags: &[&str]) -> String {
    filter(support::bisel().arg("lift").args(flags), assembly)
}

fn leaves(target: &Target, levels: &[&[&str]]) {
    let mut texts = Vec::new();
    for level in levels {
        let flags = ["-S", "-o", "-", "-fno-ipa-ra"];
        let assembly =
            support::run(target.gnu("gcc").args(FLAGS).args(*level).args(flags).arg(source()));
        texts.extend([lift(&assembly, &[]), lift(&assembly, &["--free-registers"])]);
    }
    compare(target, &texts);
}

#[test]
fn leaves_on_x86_64() {
    leaves(&X86_64, &[&["-O2"], &["-O0"], &["-Os", "-fPIC"], &["-O3", "-march=haswell"]]);
}

#[test]
fn leaves_on_aarch64() {
    leaves(&AARCH64, &[&["-O2"], &["-O0"], &["-O3", "-fPIC"]]);
}

#[test]
fn leaves_on_riscv64() {
    leaves(&RISCV64, &[&["-O2"], &["-O0"], &["-O3", "-fPIC", "-march=rv64gc_zba_zbb"]]);
}

const SHIFT: &str = ".globl f\nf: movq %rdi, %r11\n notq %r11\n movl %esi, %ecx\n shlq %cl, %r11\n leaq 1(%r11), %rax\n ret\n";

#[test]
fn what_is_not_freed_stays_as_it_was() {
    let expected =
        "movq %rdi, %r11; notq %r11; movl %esi, %ecx; shlq %cl, %r11; leaq 1(%r11), %rax; retq";
    assert_eq!(instructions(&lift(SHIFT, &[])).join("; "), expected);
}

#[test]
fn only_fixed_registers_stay_pinned() {
    let text = lift(SHIFT, &["--free-registers", "--results=rax"]);
    let pins: std::collections::BTreeSet<_> =
        text.split("!x86.reg<").skip(1).map(|it| &it[..3]).collect();
    assert_eq!(Vec::from_iter(pins), ["rax", "rcx", "rdi", "rsi"], "{text}");
}

#[test]
fn a_callee_in_memory_is_called_with_its_stack_arguments() {
    let assembly =
        ".globl f\nf: subq $24, %rsp\n movq %rsi, (%rsp)\n call *(%rdi)\n addq $24, %rsp\n ret\n";
    let texts = [lift(assembly, &[]), lift(assembly, &["--free-registers"])];
    let driver = r#"
        #include <stdio.h>
        long f(void *callee, long seventh);
        long last(long a, long b, long c, long d, long e, long f, long g) { return g + 1; }
        int main(void) { void *callee = last; printf("%ld", f(&callee, 41)); }
    "#;
    assert_eq!(run_each(&X86_64, &[&texts[0], &texts[1]], driver), ["42", "42"]);
}

#[test]
fn what_cannot_be_followed_is_refused() {
    for (triple, body, cause) in [
        ("x86_64", "subq %rdi, %rsp\n ret", "stack pointer"),
        ("x86_64", "movq $1, %rbx\n ret", "rbx does not have the caller's value"),
        ("x86_64", "movq %r10, %rax\n ret", "r10, which has no argument"),
        ("x86_64", "movq %fs:x@tpoff, %rax\n ret", "x@tpoff"),
        ("x86_64", "rep stosb\n ret", "stosb"),
        ("x86_64", "frob %rax", "frob"),
        ("riscv64", "addi a0, a0, 1", "beyond its end"),
        (
            "riscv64",
            "lla a1, 1f\n add a0, a0, a1\n jr a0\n1: nop\n2: ret\n .data\n .word 2b - 1b",
            "distance",
        ),
    ] {
        let error = refusal(&format!(".globl f\nf: {body}\n"), &["lift", "-mtriple", triple]);
        assert!(error.contains(cause), "{body}: {error}");
    }
}
