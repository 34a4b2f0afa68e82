//! `cargo bisel …`, which is `bisel cargo …` by the `bisel` beside this program.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    arguments.next_if(|first| first == "bisel");
    let bisel = std::env::current_exe().map_or("bisel".into(), |own| own.with_file_name("bisel"));
    let error = Command::new(&bisel).arg("cargo").args(arguments).exec();
    eprintln!("cargo-bisel: error: cannot run `{}`: {error}", bisel.display());
    ExitCode::FAILURE
}
