//! `bisel bisect`: finds the function of a module that one compiler gets wrong.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use bisel_ir::Symbol;
use bisel_tools::Culprit;

use super::script::{Script, compile_with, relocation_model};
use super::{save, say};

/// Find the function that is miscompiled, by compiling some one way and the rest another
#[derive(clap::Parser)]
#[command(name = "bisect")]
pub struct Bisect {
    /// Bitcode or text
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// A program, or a line for the shell, that links the objects "$@" and exits with 0 if all works
    #[arg(long, value_name = "SCRIPT")]
    test: OsString,
    /// The compiler that gets it right, which takes llc's flags
    #[arg(long, value_name = "COMMAND", default_value = "llc -O0")]
    good: String,
    /// The one that does not
    #[arg(long, value_name = "COMMAND", default_value = "bisel -O0")]
    bad: String,
    /// A test that takes longer fails [default: ten times the first run, and two more]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
}

pub fn run(arguments: Bisect) -> Result<(), String> {
    let (program, folder) = (super::read(&arguments.input)?, super::scratch_folder()?);
    let all: Vec<_> = program.functions.iter().map(|function| function.symbol).collect();
    let (mut script, mut latest) = (Script::new(&arguments.test, arguments.timeout), String::new());
    let [good, bad] = ["good.o", "bad.o"].map(|name| folder.path().join(name));
    let works = |suspects: &[Symbol]| {
        let halves = bisel_tools::split(&program, suspects);
        for (half, (compiler, object)) in
            halves.iter().zip([(&arguments.good, &good), (&arguments.bad, &bad)])
        {
            let source = object.with_extension("ll");
            save(&source, None, &bisel_llvm::write(half))?;
            compile_with(
                compiler,
                &[relocation_model(half.module.pointer.bits() == 32)],
                &source,
                object,
            )?;
        }
        let verdict = script.run(&[&good, &bad])?;
        let outcome = if verdict.passes() { "works" } else { "fails" };
        say(format_args!(
            "with {} of {} functions from `{}`, it {outcome}",
            suspects.len(),
            all.len(),
            arguments.bad
        ));
        latest = verdict.describe();
        Ok::<_, String>(verdict.passes())
    };
    let found = match bisel_tools::bisect(&all, works)? {
        Culprit::AlwaysFails => {
            return Err(format!(
                "error: the test fails even with all functions from `{}`: {latest}",
                arguments.good
            ));
        }
        Culprit::NeverFails => {
            return Err(format!(
                "error: the test passes with all functions from `{}`; the data always comes from the other",
                arguments.bad
            ));
        }
        Culprit::Functions(found) => found,
    };
    say(format_args!(
        "{}",
        if found.len() == 1 {
            "this function is enough to make it fail:"
        } else {
            "it takes all of these to make it fail:"
        }
    ));
    let names: String = found
        .iter()
        .map(|&it| format!("{}\n", program.module.display_name(it).escape_debug()))
        .collect();
    std::io::stdout().write_all(names.as_bytes()).map_err(|error| format!("error: {error}"))
}
