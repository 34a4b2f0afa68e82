//! Whole builds with Bisel, beside the ordinary ones and beside those that stop at bitcode.
//!
//! The last are the ceiling: what a backend that cost nothing would take.

use std::fs;
use std::process::Command;

use crate::bench::{PROGRAMS, scratch};
use crate::measure::Rounds;
use crate::{Result, build_release, root, run as execute};

const BITCODE_ONLY: &str =
    "-Clinker-plugin-lto -Cno-prepopulate-passes -Cpasses=name-anon-globals -Clinker=true";
const HOST: &str = "x86_64-unknown-linux-gnu";

/// Each step of a build has rounds of its own, since close turns share more of the noise.
fn row(name: &str, rounds: usize, steps: impl IntoIterator<Item = [Command; 3]>) -> Result<()> {
    let mut totals = [0.0; 3];
    for mut commands in steps {
        commands[1].env("BISEL_STRICT", "1");
        let rounds = Rounds::run(rounds, commands)?;
        let plain = rounds.median(|round| round[0].cpu);
        for (index, total) in totals.iter_mut().enumerate() {
            *total += plain * rounds.median(|round| round[index].cpu / round[0].cpu);
        }
    }
    let [plain, ours, ceiling] = totals;
    let [saved, most] = [ours, ceiling].map(|time| 100.0 * (1.0 - time / plain));
    println!(
        "| {name} | {plain:.2} s | {ours:.2} s | {saved:.0}% | {most:.0}% | {:.2} |",
        saved / most
    );
    Ok(())
}

pub fn run() -> Result<()> {
    let bisel = build_release()?;
    let folder = scratch("builds");
    fs::create_dir_all(&folder)?;
    let shell = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).arg(&bisel).current_dir(&folder);
        shell
    };
    println!(
        "| project | ordinary | with Bisel | saved | ceiling | share of it |\n| --- | --- | --- | --- | --- | --- |"
    );
    for program in &PROGRAMS {
        let (files, defines) = (program.files()?, program.defines.join(" "));
        let compilers =
            ["clang-22", "\"$0\" cc", "clang-22 -emit-llvm -Xclang -no-emit-llvm-uselists"];
        let step = |file| {
            compilers.map(|it| {
                let mut command = shell(&format!("exec {it} -O0 -g {defines} -c \"$1\" -o file.o"));
                command.arg(file);
                command
            })
        };
        row(program.name, 11, files.iter().map(step))?;
    }

    execute(Command::new("cp").arg("-R").arg(root().join("xtask/programs/crates/.")).arg(&folder))?;
    execute(&mut shell("cargo fetch -q"))?;
    let bitcode_only = format!("RUSTFLAGS='{BITCODE_ONLY}' cargo");
    let builds = [("plain", "cargo"), ("ours", "\"$0\" cargo"), ("ceiling", &bitcode_only)];
    let build = |(name, cargo)| {
        shell(&format!("rm -rf {name}; {cargo} build -q --target {HOST} --target-dir {name}"))
    };
    row("Rust", 5, [builds.map(build)])?;
    let [plain, ours] =
        ["plain", "ours/bisel"].map(|name| shell(&format!("{name}/{HOST}/debug/crates")).output());
    match (plain?, ours?) {
        (plain, ours) if plain.status.success() && plain == ours => Ok(()),
        _ => Err("the two builds of the Rust program print different things".into()),
    }
}
