//! Machine operations that were written by hand are allocated, and compute what they say.

use std::fs;

use crate::support::{self, AARCH64, RISCV64, Target, X86_64};

fn check(target: &Target, text: &str, main: &str) {
    let folder = tempfile::tempdir().unwrap();
    let [input, object, source, program] =
        ["f.mlir", "f.o", "main.c", "main"].map(|name| folder.path().join(name));
    fs::write(&input, text).unwrap();
    fs::write(&source, main).unwrap();
    support::run(support::bisel().arg("verify").arg(&input));
    support::run(support::bisel().arg("-verify-machineinstrs").arg(&input));
    target.link(&[object, source], &program);
    target.execute(&program);
}

#[test]
fn more_values_than_registers() {
    let types = "(!riscv.reg<a0>, !riscv.reg) -> ()";
    let load = |n| format!("%x{n} = riscv.ld %p, {} : (!riscv.reg<a0>) -> !riscv.reg\n", 8 * n);
    let store = |n| format!("riscv.sd %p, %x{n}, {} : {types}\n", 8 * (49 - n));
    let body: String = (0..50).map(load).chain((0..50).map(store)).collect();
    check(
        &RISCV64,
        &format!("riscv_func.func @reverse(%p: !riscv.reg<a0>) {{\n{body}riscv_func.return }}"),
        "void reverse(long *);
         int main(void) {
             long a[50];
             for (int i = 0; i < 50; i++) a[i] = i;
             reverse(a);
             for (int i = 0; i < 50; i++) if (a[i] != 49 - i) return 1;
         }",
    );
}

#[test]
fn a_tied_operand_that_is_still_needed() {
    check(
        &X86_64,
        "x86_func.func @f(%a: !x86.reg, %b: !x86.reg<rsi>) -> !x86.reg {
           %less = x86.sub.i64 %a, %b : (!x86.reg, !x86.reg<rsi>) -> !x86.reg<r9>
           %product = x86.imul.i64 %a, %less : (!x86.reg, !x86.reg<r9>) -> !x86.reg
           x86_func.return %product : !x86.reg
         }",
        "long f(long, long); int main(void) { return f(7, 3) != 28; }",
    );
}

#[test]
fn a_function_that_is_laid_out_needs_no_pass() {
    check(
        &X86_64,
        r#"x86_func.func @f(%a: !x86.reg<rdi>) -> !x86.reg<rax> attributes {stage = "laid_out"} {
             %b = x86.lea.i64 %a, #machine.mem<base + 5> : (!x86.reg<rdi>) -> !x86.reg<rax>
             x86_func.return %b : !x86.reg<rax>
           }"#,
        "long f(long); int main(void) { return f(7) != 12; }",
    );
}

#[test]
fn a_loop() {
    check(
        &RISCV64,
        r#"riscv_func.func @triangle(%n: !riscv.reg<a0>) -> !riscv.reg {
             %zero = riscv.li 0 : () -> !riscv.reg
             riscv.branch %n, "eq", ^done(%zero : !riscv.reg), ^step(%n, %zero : !riscv.reg<a0>, !riscv.reg)
               : (!riscv.reg<a0>) -> ()
           ^done(%total: !riscv.reg):
             riscv_func.return %total : !riscv.reg
           ^step(%i: !riscv.reg, %sum: !riscv.reg<t1>):
             %more = riscv.add %sum, %i : (!riscv.reg<t1>, !riscv.reg) -> !riscv.reg
             %next = riscv.addi %i, -1 : (!riscv.reg) -> !riscv.reg
             riscv.branch %next, "ne", ^step(%next, %more : !riscv.reg, !riscv.reg), ^done(%more : !riscv.reg)
               : (!riscv.reg) -> ()
           }"#,
        "long triangle(long); int main(void) { return triangle(100) != 5050 || triangle(0); }",
    );
}

#[test]
fn generic_functions_beside_machine_ones() {
    check(
        &AARCH64,
        "bisel.func private @halve(%x: f64) -> f64 {
           %half = bisel.const 0.5 : f64
           %y = bisel.fmul %x, %half : f64
           bisel.return %y : f64
         }
         aarch64_func.func @f(%x: !aarch64.vreg<v0>) -> !aarch64.vreg attributes {results = [f64]} {
           machine.block {holds = f64}
           %y = machine.call %x, @halve {holds = f64} : (!aarch64.vreg<v0>) -> !aarch64.vreg
           %z = machine.call %y, @halve {holds = f64} : (!aarch64.vreg) -> !aarch64.vreg
           aarch64_func.return %z : !aarch64.vreg
         }",
        "double f(double); int main(void) { return f(10) != 2.5; }",
    );
}
