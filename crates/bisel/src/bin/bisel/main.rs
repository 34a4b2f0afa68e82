//! The `bisel` command. Its first argument, or the name that it is started by, picks its role.
//!
//! Every failure of its own is an `error:` and exit status 1. That of a tool it runs keeps its status.

mod arguments;
mod cargo;
mod cc;
mod files;
mod graphs;
mod llc;
mod passes;
mod response;
#[cfg(target_os = "linux")]
mod run;
mod tools;
mod wrapper;

use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    llc::note_panics();
    let mut words = std::env::args_os();
    let (program, mut rest) =
        (PathBuf::from(words.next().unwrap_or_default()), words.collect::<Vec<_>>());
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let outcome = match (&*name, rest.first().and_then(|first| first.to_str())) {
        ("bisel-cc" | "bisel-c++", _) => cc::run(rest, name == "bisel-c++"),
        (cargo::rustc::NAME, _) => cargo::rustc::run(&program, rest),
        _ if name.starts_with(cargo::link::PREFIX) => cargo::link::run(rest),
        (_, Some("cc")) => cc::run(rest.split_off(1), false),
        (_, Some("c++")) => cc::run(rest.split_off(1), true),
        (_, Some("cargo")) => cargo::run(rest.split_off(1)),
        #[cfg(target_os = "linux")]
        (_, Some("run")) => arguments::subcommand(run::run).map_err(Into::into),
        (_, Some("explain")) => arguments::subcommand(tools::explain::run).map_err(Into::into),
        (_, Some("extract")) => arguments::subcommand(tools::extract::run).map_err(Into::into),
        (_, Some("reduce")) => arguments::subcommand(tools::reduce::run).map_err(Into::into),
        (_, Some("bisect")) => arguments::subcommand(tools::bisect::run).map_err(Into::into),
        (_, Some("verify")) => arguments::subcommand(tools::verify::run).map_err(Into::into),
        (_, Some("lift")) => arguments::subcommand(tools::lift::run).map_err(Into::into),
        (_, Some("fuzz")) => arguments::subcommand(tools::fuzz::run).map_err(Into::into),
        (_, Some("completions")) => arguments::print_completions().map_err(Into::into),
        _ => llc::run().map_err(Into::into),
    };
    outcome.map_or_else(|failure| failure.report().into(), |()| ExitCode::SUCCESS)
}
