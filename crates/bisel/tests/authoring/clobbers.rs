//! `bisel verify` points at the definition, the overwrite and the stale use, which comments mark.

use crate::refusal;

fn check(text: &str) {
    let error = refusal(text, &["verify"]);
    for (mark, words) in [("use", "error: "), ("def", "note: "), ("overwrite", "overwritten")] {
        let is_marked = |line: &str| {
            line.split_once("// ").is_some_and(|it| it.1.split(' ').any(|it| it == mark))
        };
        let place = format!("f.mlir:{}:", text.lines().position(is_marked).unwrap() + 1);
        assert!(
            error.lines().any(|line| line.contains(&place) && line.contains(words)),
            "{mark}: {error}"
        );
    }
    refusal(text, &[]);
}

#[test]
fn in_one_block() {
    check(
        "riscv_func.func @f(%b: !riscv.reg<a0>) -> !riscv.reg<a0> {
           %sum = riscv.add %b, %b : (!riscv.reg<a0>, !riscv.reg<a0>) -> !riscv.reg<t0> // def
           %square = riscv.mul %b, %b : (!riscv.reg<a0>, !riscv.reg<a0>) -> !riscv.reg<x5> // overwrite
           %d = riscv.sub %b, %sum : (!riscv.reg<a0>, !riscv.reg<t0>) -> !riscv.reg<a0> // use
           riscv_func.return %d : !riscv.reg<a0>
         }",
    );
}

#[test]
fn on_one_side_of_a_branch() {
    check(
        r#"riscv_func.func @f(%a: !riscv.reg<a0>) -> !riscv.reg<t0> {
             %x = riscv.addi %a, 1 : (!riscv.reg<a0>) -> !riscv.reg<t0> // def
             riscv.branch %a, "eq", ^join, ^side : (!riscv.reg<a0>) -> ()
           ^side:
             %y = riscv.addi %a, 2 : (!riscv.reg<a0>) -> !riscv.reg<t0> // overwrite
             machine.jump ^join
           ^join:
             riscv_func.return %x : !riscv.reg<t0> // use
           }"#,
    );
}

#[test]
fn in_the_next_round_of_a_loop() {
    check(
        r#"riscv_func.func @f(%a: !riscv.reg<a0>) {
             %step = riscv.li 1 : () -> !riscv.reg<t0> // def
             machine.jump ^loop(%a : !riscv.reg<a0>)
           ^loop(%n: !riscv.reg):
             %less = riscv.sub %n, %step : (!riscv.reg, !riscv.reg<t0>) -> !riscv.reg // use
             %odd = riscv.andi %less, 1 : (!riscv.reg) -> !riscv.reg<t0> // overwrite
             riscv.branch %odd, "ne", ^loop(%less : !riscv.reg), ^done : (!riscv.reg<t0>) -> ()
           ^done:
             riscv_func.return
           }"#,
    );
}

#[test]
fn through_a_part_of_a_register() {
    check(
        "x86_func.func @f() -> !x86.reg<rax> {
           %whole = x86.mov.i64 1000 : () -> !x86.reg<rax> // def
           %byte = x86.mov.i8 1 : () -> !x86.reg<al> // overwrite
           x86_func.return %whole : !x86.reg<rax> // use
         }",
    );
    check(
        "x86_func.func @f(%p: !x86.reg<rdi>) {
           %wide = x86.vmovups %p, #machine.mem<base> : (!x86.reg<rdi>) -> !x86.avx2reg<ymm0> // def
           %half = x86.vmovups %p, #machine.mem<base> : (!x86.reg<rdi>) -> !x86.ssereg<xmm0> // overwrite
           x86.vmovups %p, %wide, #machine.mem<base> : (!x86.reg<rdi>, !x86.avx2reg<ymm0>) -> () // use
           x86_func.return
         }",
    );
    check(
        "aarch64_func.func @f(%a: !aarch64.reg<x0>) -> !aarch64.reg<x0> { // def
           %b = aarch64.add.i32 %a, 1 : (!aarch64.reg<x0>) -> !aarch64.reg<w0> // overwrite
           aarch64_func.return %a : !aarch64.reg<x0> // use
         }",
    );
}

#[test]
fn of_the_upper_half() {
    check(
        "x86_func.func @f(%p: !x86.reg<rdi>) {
           %wide = x86.vmovups %p, #machine.mem<base> : (!x86.reg<rdi>) -> !x86.avx2reg // def
           x86.vzeroupper // overwrite
           x86.vmovups %p, %wide, #machine.mem<base> : (!x86.reg<rdi>, !x86.avx2reg) -> () // use
           x86_func.return
         }",
    );
    check(
        "aarch64_func.func @f() -> !aarch64.vreg {
           %all = aarch64.ones : () -> !aarch64.vreg<v8> // def
           machine.call @f // overwrite
           aarch64_func.return %all : !aarch64.vreg<v8> // use
         }",
    );
}

#[test]
fn of_the_flags() {
    check(
        r#"x86_func.func @f(%a: !x86.reg, %b: !x86.reg) -> !x86.reg {
             %order = x86.cmp.i64 %a, %b : (!x86.reg, !x86.reg) -> !x86.flags // def
             %sum = x86.add.i64 %a, %b : !x86.reg // overwrite
             %is_less = x86.setl %order : (!x86.flags) -> !x86.reg // use
             x86_func.return %is_less : !x86.reg
           }"#,
    );
}

#[test]
fn by_a_tied_operand() {
    check(
        "x86_func.func @f(%a: !x86.reg<rdi>) -> !x86.reg { // def
           %b = x86.neg.i64 %a : !x86.reg<rdi> // overwrite
           x86_func.return %a : !x86.reg<rdi> // use
         }",
    );
}

#[test]
fn by_a_fixed_operand() {
    check(
        "x86_func.func @f(%a: !x86.reg, %b: !x86.reg, %c: !x86.reg<rdx>) -> !x86.reg { // def
           %low, %high = x86.mulq %a, %b : (!x86.reg, !x86.reg) -> (!x86.reg, !x86.reg) // overwrite
           x86_func.return %c : !x86.reg<rdx> // use
         }",
    );
}

#[test]
fn by_a_call() {
    check(
        "aarch64_func.func @f(%a: !aarch64.reg<x0>) -> !aarch64.reg {
           %b = aarch64.add.i64 %a, 1 : (!aarch64.reg<x0>) -> !aarch64.reg<x9> // def
           machine.call @f // overwrite
           aarch64_func.return %b : !aarch64.reg<x9> // use
         }",
    );
}
