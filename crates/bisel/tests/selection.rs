//! What the optimising tier selects, the order that it gives the code, and `bisel explain`.
//!
//! The cases name instructions but no registers, so they do not depend on the allocator.

mod support;

use std::io::Write;
use std::process::{Output, Stdio};

const PARAMS: &str = "ptr %p, ptr %q, i64 %a, i64 %b, i32 %x, i32 %y";

fn feed(flags: &str, module: &str) -> Output {
    let mut command = support::bisel();
    command
        .args(flags.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // The command may refuse its flags before it reads anything.
    _ = child.stdin.take().unwrap().write_all(module.as_bytes());
    child.wait_with_output().unwrap()
}

/// `body` has `;` between its lines, and returns an `i64`.
fn function(attributes: &str, body: &str) -> String {
    format!("define i64 @f({PARAMS}) {attributes} {{\n{}\n}}\n", body.replace("; ", "\n"))
}

/// The mnemonics, but for those that only copy a register or return.
fn mnemonics(flags: &str, module: &str) -> String {
    let output = feed(&format!("{flags} -verify-machineinstrs -filetype=asm -o - -"), module);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let code =
        text.lines().filter_map(|line| line.strip_prefix('\t')).filter(|it| !it.starts_with('.'));
    let is_plain = |line: &&str| {
        let name = line.split('\t').next().unwrap_or_default();
        let is_move = ["mov", "movq", "movl", "movaps", "vmovaps", "mv"].contains(&name)
            && !line.contains(['(', '$']);
        is_move
            || (name == "addi" && line.ends_with(", 0"))
            || ["ret", "retq", "jr"].contains(&name)
    };
    code.filter(|line| !is_plain(line))
        .filter_map(|line| line.split('\t').next())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Each case is a body, and instructions that must follow one another in its code.
fn check(flags: &str, cases: &[(&str, &str)]) {
    let fault = |&(body, wanted): &(&str, &str)| {
        let found = mnemonics(flags, &function("", body));
        let holds = |wanted: &str| format!(" {found} ").contains(&format!(" {wanted} "));
        let is_right = wanted
            .split(", ")
            .all(|it| it.strip_prefix("no ").map_or_else(|| holds(it), |it| !holds(it)));
        (!is_right).then(|| format!("{body}\n  gives `{found}`, and not `{wanted}`"))
    };
    let faults: Vec<_> = cases.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "with {flags}:\n{}", faults.join("\n"));
}

const UPDATE: &str = "%v = load i64, ptr %p; %w = add i64 %v, %a; store i64 %w, ptr %p; ret i64 %b";
const COUNT_DOWN: &str = "br label %l; l:; %i = phi i64 [%a, %0], [%n, %l]; store volatile i64 %b, ptr %p; \
    %n = add i64 %i, -1; %c = icmp ne i64 %n, 0; br i1 %c, label %l, label %e; e:; ret i64 %b";
const CHECKED_SUM: &str = "%r = call {i64, i1} @llvm.sadd.with.overflow.i64(i64 %a, i64 %b); \
    %o = extractvalue {i64, i1} %r, 1; br i1 %o, label %t, label %e; t:; call void @llvm.trap(); unreachable; \
    e:; %s = extractvalue {i64, i1} %r, 0; ret i64 %s";
const TIMES_24: &str = "%r = mul i64 %a, 24; ret i64 %r";

#[test]
fn x86_64() {
    check(
        "-O2 -mtriple=x86_64",
        &[
            (UPDATE, "addq, no movq"),
            (COUNT_DOWN, "decq jne, no testq"),
            (CHECKED_SUM, "addq jo, no leaq"),
            (TIMES_24, "leaq shlq"),
            (
                "%s = shl i64 %b, 2; %t = add i64 %a, %s; %r = add i64 %t, 9; ret i64 %r",
                "leaq, no addq, no shlq",
            ),
            ("%n = and i64 %b, 63; %r = lshr i64 %a, %n; ret i64 %r", "shrq, no andl, no andq"),
            (
                "%c = icmp ult i32 %x, %y; %z = zext i1 %c to i64; %r = add i64 %a, %z; ret i64 %r",
                "cmpl adcq",
            ),
            ("%old = atomicrmw add ptr %p, i64 %a seq_cst; ret i64 %b", "lock addq"),
            // A load stays before a store, and is not repeated for a second user.
            (
                "%v = load i64, ptr %p; store i64 %b, ptr %q; %r = add i64 %v, %a; ret i64 %r",
                "movq movq",
            ),
            ("%v = load i64, ptr %p; %s = add i64 %v, %a; %r = xor i64 %s, %v; ret i64 %r", "movq"),
        ],
    );
    check(
        "-O2 -mtriple=x86_64 -mcpu=znver3",
        &[
            ("%m = add i64 %a, -1; %r = and i64 %a, %m; ret i64 %r", "blsrq"),
            ("%r = ashr i64 %a, %b; ret i64 %r", "sarxq"),
            (
                "%v = load <8 x i32>, ptr %p, align 4; %w = load <8 x i32>, ptr %q, align 4; \
                 %s = sub <8 x i32> %v, %w; store <8 x i32> %s, ptr %p; ret i64 %a",
                "vmovups vpsubd vmovups, no vmovups vmovups",
            ),
        ],
    );
}

#[test]
fn aarch64() {
    check(
        "-O2 -mtriple=aarch64",
        &[
            (COUNT_DOWN, "no cmp"),
            (CHECKED_SUM, "adds b.vs, no add"),
            ("%s = lshr i64 %a, 5; %r = and i64 %s, 127; ret i64 %r", "ubfx, no and"),
            (
                "%i = sext i32 %x to i64; %g = getelementptr i64, ptr %p, i64 %i; %r = load i64, ptr %g; ret i64 %r",
                "ldr, no add, no sbfx",
            ),
            (
                "%s = sext i32 %x to i64; %t = sext i32 %y to i64; %r = mul i64 %s, %t; ret i64 %r",
                "smull, no sbfx",
            ),
            (
                "%n = add i64 %b, 1; %c = icmp slt i32 %x, %y; %r = select i1 %c, i64 %a, i64 %n; ret i64 %r",
                "cmp csinc",
            ),
            (
                "%m = and i64 %a, 64; %c = icmp eq i64 %m, 0; br i1 %c, label %e, label %t; \
                 t:; store volatile i64 %b, ptr %p; br label %e; e:; ret i64 %b",
                "no tst, no and",
            ),
        ],
    );
}

#[test]
fn riscv64() {
    check(
        "-O2 -mtriple=riscv64",
        &[
            ("%s = add i32 %x, %y; %r = sext i32 %s to i64; ret i64 %r", "addw, no addiw"),
            ("%c = icmp slt i64 %a, 9; %r = zext i1 %c to i64; ret i64 %r", "slti, no li, no andi"),
        ],
    );
    check(
        "-O2 -mtriple=riscv64 -mattr=+zba,+zbs",
        &[
            (TIMES_24, "sh1add slli"),
            ("%m = shl i64 1, %b; %r = or i64 %a, %m; ret i64 %r", "bset, no li"),
        ],
    );
}

#[test]
fn size_counts_when_the_level_or_the_function_asks() {
    assert_eq!(mnemonics("-Os -mtriple=x86_64", &function("", TIMES_24)), "imulq");
    assert_eq!(mnemonics("-O2 -mtriple=x86_64", &function("optsize", TIMES_24)), "imulq");
}

#[test]
fn only_an_in_order_core_gets_work_between_a_load_and_its_use() {
    let body = "%u = xor i64 %a, %b; %v = load i64, ptr %p; %w = add i64 %v, 5; %r = sub i64 %w, %u; ret i64 %r";
    let waits = |flags| mnemonics(flags, &function("", body)).contains("ld addi");
    assert!(!waits("-O2 -mtriple=riscv64"));
    assert!(waits("-O2 -mtriple=riscv64 -mcpu=sifive-p670"));
}

#[test]
fn explain_shows_the_winner_and_the_losers_with_their_lines() {
    let module = function(r#""target-cpu"="x86-64" "tune-cpu"="znver4""#, UPDATE);
    let output = feed("explain - --func f --mtriple x86_64", &module);
    let text = String::from_utf8(output.stdout).unwrap();
    let has_line =
        |parts: &[&str]| text.lines().any(|line| parts.iter().all(|it| line.contains(it)));
    assert!(has_line(&["tuned for the zen core"]), "{text}");
    assert!(has_line(&["chosen", "[update.add.i64]", "description/optimizing.rules:"]), "{text}");
    assert!(has_line(&["lost", "[mov.i64]", "description/memory.rules:"]), "{text}");
    assert!(has_line(&["load.i64", "(folded or unused)"]), "{text}");
}

#[test]
fn explain_refuses_what_it_cannot_do() {
    let cases = [
        ("explain - --func g", "no function `g`"),
        ("explain - --func f -O0", "nothing to explain"),
    ];
    for (flags, words) in cases {
        let output = feed(flags, &function("", UPDATE));
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }
}
