//! Machine operations that were written by hand are allocated, and compute what they say.

use crate::support::{AARCH64, RISCV64, X86_64};
use crate::{check, compile, instructions, refusal};

/// It loads so many words, and stores them in the opposite order.
fn reversal(count: usize) -> String {
    let types = "(!riscv.reg<a0>, !riscv.reg) -> ()";
    let load = |n| format!("%x{n} = riscv.ld %p, {} : (!riscv.reg<a0>) -> !riscv.reg\n", 8 * n);
    let store = |n| format!("riscv.sd %p, %x{n}, {} : {types}\n", 8 * (count - 1 - n));
    let body: String = (0..count).map(load).chain((0..count).map(store)).collect();
    format!("riscv_func.func @reverse(%p: !riscv.reg<a0>) {{\n{body}riscv_func.return }}")
}

#[test]
fn more_values_than_registers() {
    check(
        &RISCV64,
        &reversal(50),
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

#[test]
fn no_spill_shows_what_is_live() {
    let error = refusal(&reversal(50), &["--no-spill"]);
    assert!(["%x0", "%x9", "%p", "riscv.ld"].iter().all(|it| error.contains(it)), "{error}");
    // Saving the caller's registers is no spill.
    assert!(compile(&reversal(22), &["--no-spill", "-filetype=asm"]).contains("sd\ts1, "));
}

/// Selection would fold the constant, drop what is dead, use `lea`, and move the load up.
#[test]
fn instructions_order_and_pins_are_kept() {
    let text = "x86_func.func @f(%a: !x86.reg<rdi>, %p: !x86.reg<rsi>) -> !x86.reg<rax> {
        %dead = x86.mov.i64 %a : (!x86.reg<rdi>) -> !x86.reg<r8>
        %five = x86.mov.i64 5 : () -> !x86.reg<rcx>
        %b = x86.mov.i64 %a : (!x86.reg<rdi>) -> !x86.reg<rax>
        %c = x86.add.i64 %b, %five : (!x86.reg<rax>, !x86.reg<rcx>) -> !x86.reg<rax>
        %d = x86.add.i64 %c, 0 : (!x86.reg<rax>) -> !x86.reg<rax>
        %e = x86.mov.i64 %p, #machine.mem<base + 8> : (!x86.reg<rsi>) -> !x86.reg<rdx>
        %f = x86.sub.i64 %d, %e : (!x86.reg<rax>, !x86.reg<rdx>) -> !x86.reg<rax>
        x86_func.return %f : !x86.reg<rax>
    }";
    let expected = "movq %rdi, %r8; movq $5, %rcx; movq %rdi, %rax; addq %rcx, %rax; addq $0, %rax; \
                    movq 8(%rsi), %rdx; subq %rdx, %rax; retq";
    assert_eq!(instructions(text).join("; "), expected);
}

#[test]
fn pinned_registers_of_the_caller_are_saved() {
    let text = "aarch64_func.func @f(%a: !aarch64.reg<x0>) -> !aarch64.reg<x0> {
        %b = aarch64.add.i64 %a, 1 : (!aarch64.reg<x0>) -> !aarch64.reg<x19>
        %c = aarch64.fmov.f64 %b : (!aarch64.reg<x19>) -> !aarch64.vreg<v8>
        %d = aarch64.fmov.f64 %c : (!aarch64.vreg<v8>) -> !aarch64.reg<x0>
        aarch64_func.return %d : !aarch64.reg<x0>
    }";
    let main = r#"long f(long);
        int main(void) {
            register long kept asm("x19") = 77;
            register double half asm("d8") = 0.5;
            asm volatile("" : "+r"(kept), "+w"(half));
            long result = f(4);
            asm volatile("" : "+r"(kept), "+w"(half));
            return result != 5 || kept != 77 || half != 0.5;
        }"#;
    check(&AARCH64, text, main);
}

#[test]
fn wide_vectors_are_spilled_whole() {
    let (pointer, vector) = ("!x86.reg<rdi>", "!x86.avx2reg");
    let load = |n| {
        format!(
            "%x{n} = x86.vmovups %p, #machine.mem<base + {}> : ({pointer}) -> {vector}\n",
            32 * n
        )
    };
    let store = |n| {
        format!(
            "x86.vmovups %p, %x{n}, #machine.mem<base + {}> : ({pointer}, {vector}) -> ()\n",
            32 * (19 - n)
        )
    };
    let body: String = (0..20).map(load).chain((0..20).map(store)).collect();
    check(
        &X86_64,
        &format!("x86_func.func @reverse(%p: {pointer}) {{\n{body}x86_func.return }}"),
        "void reverse(int *);
         int main(void) {
             int a[160];
             for (int i = 0; i < 160; i++) a[i] = i;
             reverse(a);
             for (int i = 0; i < 160; i++) if (a[i] != (19 - i / 8) * 8 + i % 8) return 1;
         }",
    );
}

#[test]
fn mistakes_are_named() {
    for (body, cause) in [
        ("%b = x86.frob %a : !x86.reg<rdi>", "no instruction `x86.frob`"),
        ("%b = x86.add.i64 %a : !x86.reg<rdi>", "it takes (reg, "),
        ("%b = x86.mov.i64 %a : (!x86.reg<rdi>) -> !x86.reg<rsp>", "rsp"),
        ("%b = x86.mov.i64 %a : (!x86.reg<rdi>) -> !x86.reg<r99>", "r99"),
        ("%b = x86.neg.i64 %a : (!x86.reg<rdi>) -> !x86.reg<rax>", "machine.move"),
        ("x86.pushq %a : (!x86.reg<rdi>) -> ()", "more than its operands show"),
    ] {
        let error = refusal(
            &format!("x86_func.func @f(%a: !x86.reg<rdi>) {{\n{body}\nx86_func.return }}"),
            &[],
        );
        assert!(error.contains(cause) && error.contains("f.mlir:2:"), "{body}: {error}");
    }
    let error = refusal("x86_func.func @f(%a: !x86.reg<rsi>) { x86_func.return }", &[]);
    assert!(error.contains("in rdi, not in rsi"), "{error}");
}
