//! Generic operations among machine ones are selected, and leave those as they are.

use crate::support::{AARCH64, RISCV64, X86_64};
use crate::{check, instructions, refusal};

#[test]
fn a_generic_loop_around_one_instruction() {
    let text = r#"x86_func.func @f(%p: i64, %count: i64) -> i32 {
        %zero = bisel.const 0 : i64
        %one = bisel.const 1 : i64
        %seed = bisel.const -1 : i32
        bisel.jump ^loop(%zero, %seed : i64, i32)
      ^loop(%i: i64, %sum: i32):
        %at = bisel.add %p, %i : i64
        %byte = bisel.load %at : (i64) -> i8
        %more = x86.asm.crc32.byte.i32 %sum, %byte : (i32, i8) -> i32
        %next = bisel.add %i, %one : i64
        %goes_on = bisel.icmp %next, %count, "ult" : (i64, i64) -> i1
        bisel.branch %goes_on, ^loop(%next, %more : i64, i32), ^done : i1
      ^done:
        %result = bisel.xor %more, %seed : i32
        bisel.return %result : i32
    }"#;
    check(
        &X86_64,
        text,
        r#"unsigned f(char *, long); int main(void) { return f("123456789", 9) != 0xe3069283; }"#,
    );
}

#[test]
fn generic_operations_on_registers() {
    let text = "riscv_func.func @f(%a: !riscv.reg<a0>, %b: !riscv.reg<a1>) -> !riscv.reg<a0> {
        %seven = bisel.const 7 : i64
        %x = riscv.xor %a, %b : (!riscv.reg<a0>, !riscv.reg<a1>) -> !riscv.reg<t1>
        %dead = riscv.addi %x, 0 : (!riscv.reg<t1>) -> !riscv.reg<t2>
        %part = bisel.udiv %x, %seven : (!riscv.reg<t1>, i64) -> i64
        %ones = bisel.ctpop %part : i64
        %y = riscv.sub %ones, %b : (i64, !riscv.reg<a1>) -> !riscv.reg<a0>
        riscv_func.return %y : !riscv.reg<a0>
    }";
    check(
        &RISCV64,
        text,
        "long f(long, long); int main(void) { return f(1000, 3) != __builtin_popcount(1003 / 7) - 3; }",
    );
    let code = instructions(text);
    let position = |start: &str| {
        code.iter().position(|it| it.starts_with(start)).unwrap_or_else(|| panic!("{code:?}"))
    };
    assert!(
        position("xor t1, a0, a1") < position("addi t2, t1, 0")
            && position("addi t2") < position("sub a0, ")
    );
}

#[test]
fn a_machine_branch_and_a_generic_call() {
    let text = r#"bisel.declare @twice {function}
      aarch64_func.func @f(%x: f64, %n: !aarch64.reg<x0>) -> f64 {
        %callee = bisel.symbol @twice : i64
        aarch64.cbz.i64 %n, ^done(%x : f64), ^work : (!aarch64.reg<x0>) -> ()
      ^work:
        %root = aarch64.fsqrt.f64 %x : f64
        %more = bisel.call %callee, %root : (i64, f64) -> f64
        %sum = bisel.fadd %more, %root : f64
        machine.jump ^done(%sum : f64)
      ^done(%result: f64):
        aarch64_func.return %result : f64
    }"#;
    let main = "double f(double, long); double twice(double x) { return 2 * x; }
        int main(void) { return f(16, 0) != 16 || f(16, 1) != 12; }";
    check(&AARCH64, text, main);
}

#[test]
fn generic_vectors() {
    let text = "aarch64_func.func @f(%p: i64) {
        %v = bisel.load %p : (i64) -> vector<4xi32>
        %zeros = aarch64.clz.v %v, \"4s\" : vector<4xi32>
        %sum = bisel.add %zeros, %v : vector<4xi32>
        bisel.store %sum, %p : (vector<4xi32>, i64) -> ()
        aarch64_func.return
    }";
    let main = "void f(int *); int main(void) { int a[] = {0, 1, 256, -1}; f(a);
        return a[0] != 32 || a[1] != 32 || a[2] != 279 || a[3] != -1; }";
    check(&AARCH64, text, main);
}

#[test]
fn selection_may_not_come_between_flags_and_their_use() {
    let text = "x86_func.func @f(%a: i64, %b: i64, %p: i64) -> i8 {
        x86.cmp.i64 %a, %b : (i64, i64) -> ()
        %product = bisel.mul %a, %b : i64
        bisel.store %product, %p : (i64, i64) -> ()
        %is_less = x86.setl : () -> i8
        bisel.return %is_less : i8
    }";
    let error = refusal(text, &[]);
    assert!(error.contains("f.mlir:5:") && error.contains("flags"), "{error}");
}
