//! The `-O2` tier beside `llc -O2`: how long it takes, and how large and how fast its code is.

use std::path::Path;
use std::process::Command;

use crate::bench::{LLC, PROGRAMS, compile, run_both, scratch};
use crate::measure::Rounds;
use crate::{Result, build_release};

/// The bytes of code and read-only data in an object.
fn text_size(object: &Path) -> Result<f64> {
    let table = String::from_utf8(Command::new("llvm-size-22").arg(object).output()?.stdout)?;
    let first = table.lines().nth(1).and_then(|row| row.split_whitespace().next());
    Ok(first.ok_or("llvm-size printed no sizes")?.parse()?)
}

pub fn run() -> Result<()> {
    let compilers = [build_release()?, LLC.into()];
    println!("| input | target | Bisel | `llc -O2` | speed | memory | size | run time |");
    println!("|{}", " --- |".repeat(8));
    for program in &PROGRAMS {
        for (target, level) in
            program.targets().map(|target| (target, "-O2")).chain([("x86_64", "-O0")])
        {
            // Otherwise `llc` would leave every function of unoptimised IR as it is.
            let flags = if level == "-O0" { "-O0 -Xclang -disable-O0-optnone" } else { level };
            let input = program.bitcode(target, flags)?;
            let rounds = Rounds::run(
                3,
                [0, 1].map(|it| compile(&compilers[it], "-O2", &input, &format!("{it}.o"), 1)),
            )?;
            let size = text_size(&scratch("0.o"))? / text_size(&scratch("1.o"))?;
            let run_time = match target {
                "x86_64" => format!(
                    "{:.2}",
                    run_both(program)?.median(|[ours, theirs]| ours.cpu / theirs.cpu)
                ),
                _ => String::new(),
            };
            println!(
                "| {} `{level}` bitcode | {target} | {:.0} ms | {:.0} ms | {:.1}× | {:.2} | {size:.2} | {run_time} |",
                program.name,
                rounds.median(|[ours, _]| ours.cpu * 1e3),
                rounds.median(|[_, theirs]| theirs.cpu * 1e3),
                rounds.median(|[ours, theirs]| theirs.cpu / ours.cpu),
                rounds.median(|[ours, theirs]| ours.megabytes / theirs.megabytes),
            );
        }
    }
    Ok(())
}
