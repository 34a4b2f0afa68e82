//! xDSL reads what we print, and we read what it prints, in both syntaxes.

use std::process::Command;

use crate::support::RISCV64;
use crate::{check, compile, filter, instructions, reprint, run_each};

/// `cargo xtask test` puts it there.
fn xdsl(text: &str, flags: &[&str]) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/xdsl");
    filter(
        Command::new(format!("{folder}/bin/xdsl-opt")).env("PYTHONPATH", folder).args(flags),
        text,
    )
}

const SUM: &str = r#"riscv_func.func private @scale(%x: !riscv.freg<fa0>) -> !riscv.freg<fa0> {
    %y = riscv.fadd.d %x, %x : (!riscv.freg<fa0>, !riscv.freg<fa0>) -> !riscv.freg<fa0>
    riscv_func.return %y : !riscv.freg<fa0>
  }
  riscv_func.func @f(%p: !riscv.reg<a0>, %count: !riscv.reg<a1>) -> !riscv.freg<fa0> {
    %zero = rv64.get_register : !riscv.reg<zero>
    %start = rv64.li 100000 : !riscv.reg
    %first = riscv.mv %p : (!riscv.reg<a0>) -> !riscv.reg
    %size = rv64.slli %count, 2 : (!riscv.reg<a1>) -> !riscv.reg
    %end = riscv.add %first, %size : (!riscv.reg, !riscv.reg) -> !riscv.reg
    riscv_cf.beq %count : !riscv.reg<a1>, %zero : !riscv.reg<zero>, ^done(%start : !riscv.reg), ^loop(%first : !riscv.reg, %start : !riscv.reg)
  ^loop(%at: !riscv.reg, %sum: !riscv.reg):
    riscv.label "loop"
    %item = riscv.lw %at, 0 : (!riscv.reg) -> !riscv.reg
    %more = riscv.add %sum, %item : (!riscv.reg, !riscv.reg) -> !riscv.reg
    %next = riscv.addi %at, 4 : (!riscv.reg) -> !riscv.reg
    riscv_cf.bltu %next : !riscv.reg, %end : !riscv.reg, ^loop(%next : !riscv.reg, %more : !riscv.reg), ^done(%more : !riscv.reg)
  ^done(%total: !riscv.reg):
    riscv.label "done"
    %float = riscv.fcvt.d.w %total : (!riscv.reg) -> !riscv.freg<fa0>
    %result = riscv_func.call @scale(%float) : (!riscv.freg<fa0>) -> !riscv.freg<fa0>
    riscv_func.return %result : !riscv.freg<fa0>
  }"#;
const MAIN: &str = "double f(int *, long); int main(void) { int a[] = {1, 20, -300}; return f(a, 3) != 199442 || f(a, 0) != 200000; }";

#[test]
fn we_read_what_it_prints() {
    check(&RISCV64, SUM, MAIN);
    run_each(&RISCV64, &[&xdsl(SUM, &[]), &xdsl(SUM, &["--print-op-generic"])], MAIN);
}

#[test]
fn it_reads_what_we_print() {
    let flags = ["--allow-unregistered-dialect"];
    let generic = "-mlir-print-op-generic";
    let texts = [
        reprint(SUM, &[]),
        reprint(SUM, &[generic]),
        compile(SUM, &["-stop-after=regalloc", generic]),
    ];
    let again = [xdsl(&texts[0], &[]), xdsl(&texts[1], &[]), xdsl(&texts[2], &flags)];
    run_each(&RISCV64, &again.each_ref().map(String::as_str), MAIN);
}

/// xDSL's own assembly says what each of its operations means.
#[test]
fn operations_are_the_instructions_that_it_prints() {
    let (int, float) = ("!riscv.reg<a0>", "!riscv.freg<fa0>");
    let (other_int, other_float) = ("!riscv.reg<a1>", "!riscv.freg<fa1>");
    let groups = [
        (
            "add slt sltu and or xor sll srl sub sra addw subw sllw srlw sraw mul mulh mulhu mulhsu mulw div divu divw divuw \
          rem remu remw remuw rol ror rolw rorw andn orn xnor max maxu min minu bclr bext binv bset add.uw czero.eqz czero.nez \
          sh1add sh2add sh3add sh1add.uw sh2add.uw sh3add.uw",
            format!("%a, %b : ({int}, {other_int}) -> !riscv.reg<t0>"),
        ),
        ("addi slti sltiu andi ori xori lw", format!("%a, -12 : ({int}) -> !riscv.reg<t0>")),
        (
            "seqz snez zext.b sext.w sext.b sext.h zext.h zext.w clz clzw ctz ctzw cpop cpopw mv",
            format!("%a : ({int}) -> !riscv.reg<t0>"),
        ),
        (
            "fadd.s fsub.s fmul.s fdiv.s fmin.s fmax.s fadd.d fsub.d fmul.d fdiv.d fmin.d fmax.d fsgnj.s fsgnjn.s fsgnjx.s",
            format!("%x, %y : ({float}, {other_float}) -> !riscv.freg<ft0>"),
        ),
        (
            "fmadd.s fmsub.s fnmsub.s fnmadd.s fmadd.d fmsub.d",
            format!("%x, %y, %x : ({float}, {other_float}, {float}) -> !riscv.freg<ft0>"),
        ),
        ("feq.s flt.s fle.s", format!("%x, %y : ({float}, {other_float}) -> !riscv.reg<t0>")),
        ("fcvt.w.s fcvt.wu.s fmv.x.w fclass.s", format!("%x : ({float}) -> !riscv.reg<t0>")),
        (
            "fcvt.s.w fcvt.s.wu fcvt.d.w fcvt.d.wu fmv.w.x",
            format!("%a : ({int}) -> !riscv.freg<ft0>"),
        ),
        ("flw fld", format!("%a, 8 : ({int}) -> !riscv.freg<ft0>")),
    ];
    let lines = groups.iter().flat_map(|(names, rest)| {
        names.split(' ').map(move |name| format!("%r_{name} = riscv.{name} {rest}\n"))
    });
    // What it prints for narrower accesses is no assembly.
    let body: String =
        lines.chain([format!("riscv.sw %a, %b, 4 : ({int}, {other_int}) -> ()\n")]).collect();
    let text = format!(
        "riscv_func.func @f(%a: {int}, %b: {other_int}, %x: {float}, %y: {other_float}) {{\n{body}riscv_func.return\n}}"
    );
    let encode = |assembly: &str| {
        let flags = ["-triple=riscv64", "-mattr=+m,+d,+zba,+zbb,+zbs,+zicond", "-show-encoding"];
        let listing = filter(crate::support::llvm("llvm-mc").args(flags), assembly);
        listing
            .lines()
            .filter(|line| line.contains("encoding"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let ours = encode(&instructions(&text).join("\n"));
    let theirs = encode(&xdsl(&text, &["-t", "riscv-asm"]));
    assert_eq!(ours, theirs);
    assert_eq!(encode(&xdsl(&reprint(&text, &[]), &["-t", "riscv-asm"])), theirs);
}
