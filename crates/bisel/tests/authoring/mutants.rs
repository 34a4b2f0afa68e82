//! The verifier refuses every overwritten register that changes a result.
//!
//! Each seeded function is compiled to its last stage, and gets one more instruction at a random
//! place, which sets one of its registers. The verifier sees that as text. The one that is run has a
//! `nop` there, which is replaced in its assembly.

use std::fmt::Write;

use bisel::Options;
use bisel::internal::{Control, set_control};
use bisel_tools::Random;

use crate::support::{AARCH64, RISCV64, Target, X86_64};
use crate::{Folder, compile};

/// For each target.
const COUNT: usize = 334;

/// A loop with a branch, perhaps a call, and up to twenty values that it carries.
fn function(index: usize, random: &mut Random) -> String {
    let count = 2 + random.below(19);
    let mut text =
        format!("define i64 @f{index}(i64 %a, i64 %b) {{\nentry:\n br label %loop\nloop:\n");
    text += " %i = phi i64 [0, %entry], [%next, %join]\n";
    (0..count).for_each(|n| {
        _ = writeln!(
            text,
            " %x{n} = phi i64 [{}, %entry], [%z{n}, %join]",
            ["%a", "%b", "9"][n as usize % 3]
        )
    });
    let mut layer = |text: &mut String, to: &str, from: &str| {
        for n in 0..count {
            let op = random.pick_word("add sub xor mul");
            _ = writeln!(
                text,
                " %{to}{n} = {op} i64 %{from}{n}, %x{}",
                (n + 1 + random.below(count - 1)) % count
            );
        }
    };
    layer(&mut text, "y", "x");
    text += " %test = icmp slt i64 %y0, %y1\n br i1 %test, label %side, label %join\nside:\n";
    text += [" %s = call i64 @outside(i64 %y1)\n", " %s = udiv i64 %y1, 7\n"][index % 2];
    text += " br label %join\njoin:\n %t0 = phi i64 [%y0, %loop], [%s, %side]\n";
    (1..count).for_each(|n| {
        _ = writeln!(text, " %t{n} = call i64 @llvm.fshl.i64(i64 %y{n}, i64 %y{n}, i64 {n})")
    });
    layer(&mut text, "z", "t");
    text += " %next = add i64 %i, 1\n %more = icmp ult i64 %next, 5\n br i1 %more, label %loop, label %end\n";
    text += "end:\n %r0 = add i64 %z0, %b\n";
    (1..count).for_each(|n| _ = writeln!(text, " %r{n} = xor i64 %r{}, %z{n}", n - 1));
    text + &format!(" ret i64 %r{}\n}}\n", count - 1)
}

/// Prints a hash of each function's results, or 0 if it crashes or hangs.
fn driver() -> String {
    let names = (0..COUNT).map(|index| format!("f{index}")).collect::<Vec<_>>().join(", ");
    format!(
        r#"#include <signal.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/time.h>
        #include <sys/wait.h>
        #include <unistd.h>
        typedef long function(long, long);
        function {names};
        long outside(long x) {{ return x * 3 + 1; }}
        int main(void) {{
            function *all[] = {{{names}}};
            unsigned long *result = mmap(0, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            for (int i = 0; i < {COUNT}; i++) {{
                *result = 0;
                if (!fork()) {{
                    for (int number = 1; number < 32; number++) signal(number, _exit);
                    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{.it_value.tv_usec = 300000}}, 0);
                    unsigned long hash = 1;
                    for (long n = 1; n < 9; n++) hash = hash * 31 + all[i](n * 0x9e3779b97f4a7c15, n * 77 - 300);
                    *result = hash;
                    _exit(0);
                }}
                wait(0);
                printf("%lx\n", *result);
            }}
        }}"#
    )
}

fn verify(text: &str) -> Result<(), bisel::Error> {
    let (mut options, mut control) = (Options::default(), Control::default());
    control.run_passes = vec!["none".into()];
    set_control(&mut options, control).unwrap();
    bisel::compile(text.as_bytes(), &options, &mut Vec::new()).map(drop)
}

/// `sets` and `assembly` put a number into the register `R`.
fn check(target: &Target, dialect: &str, sets: &str, assembly: &str) {
    let mut random = Random(9);
    let module: String = (0..COUNT).map(|index| function(index, &mut random)).collect();
    let flags = ["-stop-after=lay-out", "-mtriple", target.triple];
    let text = compile(&(module + "declare i64 @outside(i64)"), &flags);
    let (head, rest) = text.split_at(text.find('\n').unwrap() + 1);
    let (functions, tail) =
        (rest.rsplit_once("\n  }\n").unwrap().0, "bisel.declare @outside {function}\n}");
    let (mut marked, mut registers, mut verdicts) = (String::from(head), Vec::new(), Vec::new());
    for function in functions.split("\n  }\n") {
        let used: Vec<_> =
            function.split(".reg<").skip(1).filter_map(|it| it.split('>').next()).collect();
        let body = function.find("{\n    %k").unwrap();
        let starts = function.match_indices("\n    ").map(|it| it.0).filter(|&at| at > body);
        let is_instruction = |at: &usize| {
            !["machine.block", "riscv.label", "bisel."]
                .iter()
                .any(|it| function[*at..].lines().nth(1).unwrap().contains(it))
        };
        let places: Vec<_> = starts.filter(is_instruction).collect();
        let (register, (before, after)) =
            (random.pick(&used), function.split_at(random.pick(&places)));
        let with = |line: &str| format!("{before}\n{line}{after}\n  }}\n");
        let nop = with(&format!("{dialect}.nop"));
        verify(&format!("{head}{nop}{tail}")).unwrap();
        verdicts.push(
            verify(&format!(
                "{head}{}{tail}",
                with(&format!("%junk = {}", sets.replace('R', register)))
            ))
            .is_ok(),
        );
        marked += &nop;
        registers.push(register);
    }
    let original = compile(&(marked + tail), &["-filetype=asm"]);
    let mut pieces = original.split("\tnop\n");
    let mut mutated = String::from(pieces.next().unwrap());
    assert_eq!([registers.len(), pieces.clone().count()], [COUNT; 2]);
    pieces.zip(&registers).for_each(|(piece, register)| {
        _ = write!(mutated, "\t{}\n{piece}", assembly.replace('R', register))
    });

    let folder = Folder::new();
    let [expected, found] = [original, mutated].map(|listing| {
        target.link(
            &[folder.write("f.s", &listing), folder.write("main.c", &driver())],
            &folder.path("main"),
        );
        target.execute(&folder.path("main"))
    });
    let changes: Vec<_> = expected.lines().zip(found.lines()).map(|it| it.0 != it.1).collect();
    let missed: Vec<_> = (0..COUNT).filter(|&index| changes[index] && verdicts[index]).collect();
    assert!(missed.is_empty(), "these were accepted: {missed:?}");
    let [changed, accepted] =
        [changes, verdicts].map(|list| list.into_iter().filter(|&it| it).count());
    println!("{}: {changed} of {COUNT} change a result, and {accepted} are accepted", target.name);
    assert!(changed > COUNT / 2 && accepted > COUNT / 20);
}

#[test]
fn x86_64() {
    check(&X86_64, "x86", "x86.mov.i64 1234 : () -> !x86.reg<R>", "movq $1234, %R");
}

#[test]
fn aarch64() {
    check(&AARCH64, "aarch64", "aarch64.movz 1234, 0 : () -> !aarch64.reg<R>", "mov R, #1234");
}

#[test]
fn riscv64() {
    check(&RISCV64, "riscv", "riscv.li 1234 : () -> !riscv.reg<R>", "li R, 1234");
}
