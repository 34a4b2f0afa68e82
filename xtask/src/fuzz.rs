//! Runs libFuzzer on one of the readers in `fuzz`, starting from the tests' files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Result, cargo, root, run as execute};

const ARCHITECTURES: [&str; 3] = ["x86_64", "aarch64", "riscv64"];
/// Small seeds are tried more often.
const LINES_PER_SEED: usize = 25;

fn files(folder: &str, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(root().join(folder))? {
        let path = entry?.path();
        if extensions.iter().any(|wanted| path.extension().is_some_and(|it| it == *wanted)) {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// What the tool writes for this file, if it accepts it.
fn converted(tool: &str, flags: &[&str], path: &Path) -> Result<Option<Vec<u8>>> {
    let mut command = Command::new(tool);
    let output = command.args(flags).arg(path).args(["-o", "-"]).stderr(Stdio::null()).output()?;
    Ok(output.status.success().then_some(output.stdout))
}

/// For each target of ELF, and for the `other` triple.
fn compiled(flags: &[&str], other: Option<&str>) -> Result<Vec<Vec<u8>>> {
    let triples = ARCHITECTURES.map(|architecture| format!("{architecture}-linux-gnu"));
    let mut seeds = Vec::new();
    for path in files("crates/bisel/tests/programs", &["c", "cpp"])? {
        for triple in triples.iter().map(String::as_str).chain(other) {
            let target = format!("--target={triple}");
            seeds.extend(converted(
                "clang-22",
                &[flags, &["-fPIC", "-O1", &target]].concat(),
                &path,
            )?);
        }
    }
    Ok(seeds)
}

fn texts() -> Result<Vec<Vec<u8>>> {
    let mut seeds = Vec::new();
    for folder in
        ["crates/llvm/tests/files", "crates/bisel/tests/files", "crates/bisel/tests/programs"]
    {
        for path in files(folder, &["ll"])? {
            seeds.extend(fs::read_to_string(path)?.split("; ---\n").map(Vec::from));
        }
    }
    seeds.extend(compiled(&["-S", "-emit-llvm", "-g"], Some("wasm32-wasi"))?);
    Ok(seeds)
}

fn seeds(reader: &str, scratch: &Path) -> Result<Vec<Vec<u8>>> {
    let mut seeds = Vec::new();
    match reader {
        "text" => seeds = texts()?,
        "bitcode" => {
            for text in texts()? {
                fs::write(scratch, text)?;
                seeds.extend(converted("llvm-as-22", &[], scratch)?);
            }
        }
        "mlir" => {
            for path in files("crates/bisel/tests/files", &["mlir"])? {
                seeds.push(fs::read(path)?);
            }
            for path in files("crates/bisel/tests/mlir/cases", &["mlir"])? {
                seeds.extend(fs::read_to_string(path)?.split("\n\n").map(Vec::from));
            }
            execute(cargo().args(["build", "--package", "bisel", "--target-dir", "target"]))?;
            let bisel = root().join("target/debug/bisel").display().to_string();
            let passes = ["combine", "legalize", "select", "regalloc", "lay-out"];
            for (turn, text) in texts()?.into_iter().enumerate() {
                fs::write(scratch, text)?;
                seeds.extend(converted(
                    &bisel,
                    &["-stop-after", passes[turn % passes.len()]],
                    scratch,
                )?);
            }
        }
        "object" => seeds = compiled(&["-c"], None)?,
        "assembly" => {
            for path in files("crates/bisel/tests/assembler", &["s"])? {
                let (text, name) = (fs::read_to_string(&path)?, path.display().to_string());
                let first = ARCHITECTURES.iter().position(|it| name.contains(it)).unwrap_or(0);
                let head = if name.contains("intel") { ".intel_syntax noprefix\n" } else { "" };
                let lines: Vec<_> = text.lines().collect();
                let seed = |part: &[&str]| format!("{first}{head}{}", part.join("\n")).into_bytes();
                seeds.extend(lines.chunks(LINES_PER_SEED).chain([&lines[..]]).map(seed));
            }
        }
        "description" => {
            for target in ["x86-64", "aarch64", "riscv64", "wasm32"] {
                let folder = root().join("crates/targets").join(target);
                let (script, mut text) = (fs::read_to_string(folder.join("build.rs"))?, Vec::new());
                for name in script.split('"').filter(|it| it.ends_with(".rules")).take(3) {
                    text.extend(fs::read(folder.join("description").join(name))?);
                    seeds.push(text.clone());
                }
            }
            let tests = fs::read_to_string(root().join("crates/rulec/tests/errors.rs"))?;
            let machine = tests.split('#').nth(1).unwrap_or_default().trim_matches('"');
            let cases =
                tests.lines().filter_map(|line| line.split_once(": \"")?.1.strip_suffix("\","));
            let unescaped = cases.map(|case| case.replace("\\n", "\n").replace("\\\"", "\""));
            seeds.extend(unescaped.map(|case| format!("{machine}{case}").into_bytes()));
        }
        _ => {
            return Err(
                "the readers are text, bitcode, mlir, assembly, description and object".into()
            );
        }
    }
    Ok(seeds)
}

pub fn run(reader: &str, seconds: &str) -> Result<()> {
    let folder = root().join("target/fuzz");
    let (corpus, tool) = (folder.join("corpus").join(reader), folder.join("bin/cargo-fuzz"));
    if !tool.exists() {
        execute(
            cargo().args(["install", "--debug", "--locked", "cargo-fuzz", "--root"]).arg(&folder),
        )?;
    }
    if !corpus.exists() {
        let seeds = seeds(reader, &folder.join("seed.ll"))?;
        fs::create_dir_all(&corpus)?;
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
    }
    // Without a sanitizer it works on stable Rust, and the readers have no unsafe code.
    let mut fuzzer = Command::new(tool);
    fuzzer
        .args(["fuzz", "run", "--sanitizer=none", "--codegen-units=4", "--target-dir"])
        .arg(&folder);
    fuzzer.arg(reader).arg(corpus).args([
        "--",
        "-max_len=20000",
        "-timeout=30",
        "-rss_limit_mb=6000",
    ]);
    execute(fuzzer.arg(format!("-max_total_time={seconds}")).current_dir(root()))
}
