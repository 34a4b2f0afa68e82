//! The command line: flags, files and failures.

mod support;

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Output, Stdio};

use tempfile::TempDir;

const GOOD: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n\
    declare i32 @llvm.ctpop.i32(i32)\n\
    define i32 @count(i32 %x) {\n  %n = call i32 @llvm.ctpop.i32(i32 %x)\n  ret i32 %n\n}\n";
const BAD: &str = "define i32 @f() {\n  ret i32 %missing\n}\n";

/// A folder with `good.ll` and `bad.ll`, in which the command runs.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.path("good.ll"), GOOD).unwrap();
        fs::write(folder.path("bad.ll"), BAD).unwrap();
        folder
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn bisel(&self, line: &str) -> Output {
        support::bisel().current_dir(self.0.path()).args(line.split(' ')).output().unwrap()
    }

    fn succeeds(&self, line: &str) -> Vec<u8> {
        let output = self.bisel(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn assembly(&self, flags: &str) -> String {
        String::from_utf8(self.succeeds(&format!("{flags} -filetype=asm -o -"))).unwrap()
    }

    fn fails(&self, line: &str) -> String {
        let output = self.bisel(line);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && message.contains("error:"),
            "{line}: {}: {message}",
            output.status
        );
        message
    }

    fn is_object(&self, name: &str) -> bool {
        fs::read(self.path(name)).unwrap().starts_with(b"\x7fELF")
    }
}

#[test]
fn every_spelling_of_a_flag_means_the_same() {
    let folder = Folder::new();
    let expected =
        folder.assembly("good.ll -O0 -mattr=+popcnt -function-sections -relocation-model=pic");
    assert!(expected.contains("popcnt") && expected.contains(".text.count"));
    for flags in [
        "good.ll --O0 --mattr=+popcnt --function-sections --relocation-model=pic",
        "-O=0 -mattr +popcnt -function-sections=true -relocation-model pic good.ll",
        "-O 0 --mattr -popcnt -mattr=+popcnt --function-sections=1 -data-sections=false good.ll -j2",
        "-mcpu x86-64-v2 -function-sections good.ll -j 1 -mtriple x86_64-pc-linux-gnu",
        "-mcpu=core2 -mcpu=nehalem -function-sections good.ll -jobs=3",
    ] {
        assert_eq!(folder.assembly(flags), expected, "{flags}");
    }
}

#[test]
fn features_come_from_the_function_and_then_from_the_flags() {
    let folder = Folder::new();
    fs::write(
        folder.path("asks.ll"),
        GOOD.replace("%x) {", "%x) \"target-features\"=\"+popcnt\" {"),
    )
    .unwrap();
    fs::write(folder.path("old.ll"), GOOD.replace("%x) {", "%x) \"target-cpu\"=\"x86-64\" {"))
        .unwrap();
    let uses_popcnt = |flags| folder.assembly(flags).contains("popcnt");
    assert!(uses_popcnt("asks.ll") && uses_popcnt("old.ll -mattr=+popcnt"));
    assert!(
        !uses_popcnt("good.ll")
            && !uses_popcnt("asks.ll -mattr=-popcnt")
            && !uses_popcnt("old.ll -mcpu=nehalem")
    );
}

#[test]
fn the_extension_decides_the_type_unless_a_flag_does() {
    let folder = Folder::new();
    for line in [
        "good.ll",
        "good.ll -filetype=asm",
        "good.ll -o a.s",
        "good.ll -o=b",
        "good.ll --o c.s -filetype obj",
    ] {
        folder.succeeds(line);
    }
    assert_eq!(
        ["good.o", "good.s", "a.s", "b", "c.s"].map(|name| folder.is_object(name)),
        [true, false, false, true, true]
    );
}

#[test]
fn standard_input_and_output_work_with_either_format() {
    let folder = Folder::new();
    support::run(
        support::llvm("llvm-as")
            .arg(folder.path("good.ll"))
            .arg("-o")
            .arg(folder.path("bitcode.ll")),
    );
    for name in ["good.ll", "bitcode.ll"] {
        let mut child =
            support::bisel().arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&fs::read(folder.path(name)).unwrap()).unwrap();
        assert_eq!(
            child.wait_with_output().unwrap().stdout,
            folder.succeeds(&format!("{name} -o -"))
        );
    }
    assert!(folder.succeeds("good.ll -o /dev/stdout").starts_with(b"\x7fELF"));
}

#[test]
fn an_error_shows_its_place_and_keeps_the_old_output() {
    let folder = Folder::new();
    fs::write(folder.path("out.o"), "old").unwrap();
    let message = folder.fails("bad.ll -o out.o");
    assert!(
        message.starts_with("bad.ll:2:11: error: in function `f`: ")
            && message.contains("2 |   ret i32 %missing\n"),
        "{message}"
    );
    assert_eq!(fs::read(folder.path("out.o")).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 3, "a temporary file is left");
}

#[test]
fn outputs_that_are_not_plain_files() {
    let folder = Folder::new();
    folder.succeeds("good.ll -o /dev/null");
    assert!(!Path::new("/dev/null").is_file());
    assert!(folder.fails("good.ll -o /dev/full").contains("No space left"));
    symlink("real.o", folder.path("link.o")).unwrap();
    folder.succeeds("good.ll -o link.o");
    assert!(folder.path("link.o").is_symlink() && folder.is_object("real.o"));
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode();
    assert_eq!(mode("real.o"), mode("good.ll"));
}

#[test]
fn each_misuse_names_its_cause() {
    let folder = Folder::new();
    for (line, cause) in [
        ("absent.ll", "absent.ll: error: cannot read it"),
        (". -o a.o", "cannot read it"),
        ("good.ll -o absent/a.o", "absent/a.o: error: cannot write it"),
        ("good.ll -o good.ll", "it is the input"),
        ("good.ll -O4", "`-O4` is not supported"),
        ("good.ll -j 0", "'0'"),
        ("good.ll -unheard-of", "--unheard-of"),
        ("good.ll -filetype=null", "'null'"),
        ("good.ll -mtriple=mips-linux-gnu", "`mips-linux-gnu` is not supported"),
        ("good.ll -mtriple=x86_64-apple-darwin23", "only 64-bit ELF"),
        ("good.ll -mattr=-sse2", "without SSE2"),
        ("good.ll -mtriple=riscv64 -target-abi=lp64f", "`lp64f` is not supported"),
        ("good.ll -mtriple=riscv64 -target-abi=lp64d -mattr=-d", "needs the D extension"),
    ] {
        let message = folder.fails(line);
        assert!(message.contains(cause), "{line}: {message}");
    }
    assert_eq!(fs::read_to_string(folder.path("good.ll")).unwrap(), GOOD);
}

#[test]
fn time_passes_reports_on_standard_error() {
    let output = Folder::new().bisel("good.ll -time-passes");
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.success() && output.stdout.is_empty() && report.contains("100.0%  total"),
        "{report}"
    );
}

#[test]
fn threads_change_neither_the_bytes_nor_the_error() {
    let function = |index: usize| {
        let steps: String = (0..40)
            .map(|step| format!("  %v{} = udiv i128 %v{step}, {}\n", step + 1, index + step + 1))
            .collect();
        format!(
            "define i128 @f{index}(i128 %v0) {{\n{steps}  %r = call i128 @f{}(i128 %v40)\n  ret i128 %r\n}}\n",
            index / 2
        )
    };
    let (folder, module) = (Folder::new(), (0..2000).map(function).collect::<String>());
    fs::write(folder.path("many.ll"), &module).unwrap();
    fs::write(
        folder.path("faulty.ll"),
        module.replace("ret i128 %r\n}\ndefine i128 @f19", "ret i64 0\n}\ndefine i128 @f19"),
    )
    .unwrap();
    let outcome = |jobs: usize| {
        let outputs = ["obj", "asm"]
            .map(|kind| folder.succeeds(&format!("many.ll -j{jobs} -filetype={kind} -o -")));
        (outputs, folder.fails(&format!("faulty.ll -j{jobs}")))
    };
    let alone = outcome(1);
    assert!(alone.1.contains("`f18`"), "{}", alone.1);
    assert!([2, 7].into_iter().all(|jobs| outcome(jobs) == alone));
}

#[test]
fn the_readme_example_runs_on_the_host() {
    let folder = Folder::new();
    fs::copy(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/primes.ll"),
        folder.path("primes.ll"),
    )
    .unwrap();
    folder.succeeds("primes.ll");
    support::run(
        std::process::Command::new("cc")
            .current_dir(folder.0.path())
            .args(["primes.o", "-o", "primes"]),
    );
    let printed = support::run(&mut std::process::Command::new(folder.path("primes")));
    assert_eq!(printed, "2 3 5 7 11 13 17 19 23 29 31 37 41 43 47 (compiled by Bisel)\n");
}

#[test]
fn help_and_completions_name_the_commands() {
    for arguments in [
        &["--help"][..],
        &["completions", "bash"],
        &["completions", "zsh"],
        &["completions", "fish"],
    ] {
        let text = support::run(support::bisel().args(arguments));
        for word in ["run", "cargo", "c++", "mtriple"] {
            assert!(text.contains(word), "no `{word}` from {arguments:?}");
        }
    }
}
