//! The flags, as a user gives them. `tests/files` has the texts that they print.

use std::fs;
use std::process::Output;

use bisel_opt::pass_names;
use tempfile::TempDir;

use crate::{busy_function, support};

/// A folder with `in.ll`, in which the command runs.
struct Folder(TempDir);

impl Folder {
    fn with(ir: &str) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.0.path().join("in.ll"), format!("target triple = \"riscv64\"\n{ir}"))
            .unwrap();
        folder
    }

    fn bisel(&self, line: &str) -> Output {
        support::bisel().current_dir(self.0.path()).args(line.split(' ')).output().unwrap()
    }

    /// Gives what it has printed on standard error, having exited with this status.
    fn exits(&self, status: i32, line: &str) -> String {
        let output = self.bisel(line);
        let printed = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {printed:.2000}");
        printed
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn every_way_through_gives_the_same_object() {
    let folder = Folder::with(&busy_function("f"));
    for line in [
        "-Os in.ll -o whole.o",
        "-Os in.ll -stop-before=regalloc",
        "in.mlir -run-pass=regalloc",
        "in.out.mlir -o 1.o",
        "in.mlir -start-before=regalloc -stop-after=lower-frame -o framed.mlir",
        "framed.mlir -start-after=lower-frame -o 2.o",
        "-Os in.ll -print-before-all -debug-only=sink,regalloc -time-passes -regalloc-log=log -o 3.o",
    ] {
        folder.exits(0, line);
    }
    assert!(["1.o", "2.o", "3.o"].iter().all(|name| folder.read(name) == folder.read("whole.o")));
}

#[test]
fn threads_change_nothing_that_is_printed() {
    let ir: String = (0..200).map(|number| busy_function(&format!("f{number}"))).collect();
    let folder = Folder::with(&ir);
    let run = |jobs: u32| {
        let flags =
            "-stop-after=regalloc -print-after=select -debug-only=regalloc -regalloc-log=log";
        (
            folder.exits(0, &format!("in.ll -j{jobs} {flags}")),
            folder.read("in.mlir"),
            folder.read("log"),
        )
    };
    assert!(run(1) == run(3));
}

#[test]
fn every_pass_is_printed_and_timed() {
    let folder = Folder::with(&(busy_function("f") + &busy_function("g")));
    let printed = folder.exits(0, "in.ll -print-after-all -filter-print-funcs=g");
    let titles = printed.lines().filter_map(|line| line.strip_prefix("// *** IR Dump After "));
    assert!(titles.eq(pass_names().map(|name| format!("{name} ***"))));
    assert!(printed.contains("@g(") && !printed.contains("@f("));

    let times = folder.exits(0, "-O2 in.ll -time-passes");
    assert!(times.lines().filter_map(|line| Some(line.split_once("%  pass ")?.1)).eq(pass_names()));
}

#[test]
fn the_allocators_log_is_json_lines() {
    let folder = Folder::with(&busy_function("\"a\\22b\""));
    folder.exits(0, "in.ll -regalloc-log=log");
    let log = String::from_utf8(folder.read("log")).unwrap();
    assert!(!log.is_empty());
    for line in log.lines() {
        let decision: serde_json::Value = serde_json::from_str(line).unwrap();
        let chosen = &decision["candidates"][decision["chosen"].as_u64().unwrap() as usize];
        assert_eq!(decision["function"], "a\"b");
        assert!(chosen["register"].is_u64() && chosen["features"]["victims"].as_f64() >= Some(1.0));
    }
}

#[test]
fn a_function_for_the_other_tier_stays_generic() {
    let ir = "declare i32 @setjmp(ptr) returns_twice\n\
        define i32 @f(ptr %p) { %r = call i32 @setjmp(ptr %p) returns_twice ret i32 %r }";
    let folder = Folder::with(ir);
    for line in
        ["-O2 in.ll -o whole.o", "in.ll -stop-after=regalloc", "in.mlir -start-after=regalloc"]
    {
        folder.exits(0, line);
    }
    assert!(String::from_utf8(folder.read("in.mlir")).unwrap().contains("bisel.declined"));
    assert!(folder.read("in.o") == folder.read("whole.o"));
}

#[test]
fn flags_that_make_no_sense_are_refused() {
    let folder = Folder::with("define i128 @f(i128 %x) { %y = mul i128 %x, %x ret i128 %y }");
    folder.exits(0, "in.ll -stop-after=select");
    let names = pass_names().collect::<Vec<_>>().join(", ");
    for flag in [
        "stop-after",
        "stop-before",
        "start-after",
        "start-before",
        "run-pass",
        "print-after",
        "debug-only",
    ] {
        let expected = format!("error: there is no pass `x`; the passes are {names}\n");
        assert_eq!(folder.exits(1, &format!("in.ll -{flag}=x")), expected);
    }
    for (line, message) in [
        ("in.ll -O0 -stop-after=select", "`-O0` has no passes"),
        ("in.ll -stop-after=select -stop-before=select", "cannot be used with"),
        ("in.mlir -start-after=regalloc -stop-after=select", "comes before the place to start"),
        ("in.mlir -run-pass=regalloc -start-after=select", "cannot go with"),
        ("in.mlir -run-pass=lower-calls,lay-out", "`lay-out` takes machine SSA with its frame"),
        (
            "in.mlir -start-after=regalloc",
            "takes allocated machine SSA, but this is machine SSA as",
        ),
        ("in.mlir -start-before=legalize", "`legalize` takes generic SSA"),
        ("in.mlir -mtriple=aarch64", "the text is for another target"),
        ("in.ll -start-after=select", "but this is generic SSA"),
        ("in.ll -start-after=legalize", "signature is not legal"),
    ] {
        let printed = folder.exits(1, line);
        assert!(printed.contains(message), "{line}: {printed}");
    }
}
