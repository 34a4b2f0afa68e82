//! Machine IR as an input: written by hand, converted, lifted from assembly, or exchanged with xDSL.

mod by_hand;
mod clobbers;
mod forms;
mod kernels;
mod lifting;
mod mixed;
mod mutants;
#[path = "../support/mod.rs"]
mod support;
mod xdsl;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use support::Target;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }
}

/// What a tool prints for the text, which is its last argument.
fn filter(command: &mut Command, text: &str) -> String {
    let folder = Folder::new();
    support::run(command.arg(folder.write("f.mlir", text)))
}

fn compile(text: &str, flags: &[&str]) -> String {
    filter(support::bisel().args(["-verify-machineinstrs", "-o", "-"]).args(flags), text)
}

fn reprint(text: &str, flags: &[&str]) -> String {
    compile(text, &[&["-run-pass=none"], flags].concat())
}

/// The error for a text.
fn refusal(text: &str, arguments: &[&str]) -> String {
    let folder = Folder::new();
    let output =
        support::bisel().args(arguments).arg(folder.write("f.mlir", text)).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1) && error.contains("error: "),
        "{}: {error}\n{text}",
        output.status
    );
    assert!(!error.contains("internal error") && !folder.path("f.o").exists(), "{error}");
    error
}

/// The mnemonics and operands of the text's code.
fn instructions(text: &str) -> Vec<String> {
    let listing = compile(text, &["-filetype=asm"]);
    let code = listing
        .lines()
        .filter_map(|line| line.strip_prefix('\t'))
        .filter(|it| !it.starts_with('.'));
    code.map(|line| line.replace('\t', " ")).collect()
}

/// Links each text with the C program, which must exit with 0. Gives what that prints.
fn run_each(target: &Target, texts: &[&str], main: &str) -> Vec<String> {
    let folder = Folder::new();
    let [driver, object, program] = ["main.o", "f.o", "main"].map(|name| folder.path(name));
    support::run(
        target.gnu("gcc").args(["-O1", "-c", "-o"]).args([&driver, &folder.write("main.c", main)]),
    );
    let run = |text: &&str| {
        support::run(
            support::bisel().arg("-verify-machineinstrs").arg(folder.write("f.mlir", text)),
        );
        target.link(&[&object, &driver], &program);
        target.execute(&program)
    };
    texts.iter().map(run).collect()
}

/// The text works as it is, in the effect form before and after allocation, and back from MLIR's tool.
fn check(target: &Target, text: &str, main: &str) {
    assert_eq!(filter(support::bisel().arg("verify"), text), "");
    let effect = reprint(text, &["--machine-form=effect"]);
    let allocated = compile(text, &["-stop-after=lay-out", "--machine-form=effect"]);
    let through_mlir = |text| {
        filter(
            support::llvm("mlir-opt").arg("--allow-unregistered-dialect"),
            &reprint(text, &["-mlir-print-op-generic"]),
        )
    };
    run_each(target, &[text, &effect, &allocated, &through_mlir(text)], main);
}
