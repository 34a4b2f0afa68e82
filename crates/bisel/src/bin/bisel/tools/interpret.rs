//! `bisel run --interpret`: runs `main` by the reference semantics.

use std::ffi::OsString;
use std::io::{LineWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bisel_interp::{Cause, Choices, Machine};

/// The statuses for a program that the interpreter stops. The second is a shell's for `SIGABRT`.
const UNDEFINED: i32 = 125;
const ABORTED: i32 = 134;

/// The first word is the file. It only returns an error.
pub fn run(words: &[OsString]) -> Result<(), String> {
    let path = Path::new(&words[0]);
    let program = super::read(path)?;
    let streams: [Box<dyn Write>; 2] =
        [Box::new(LineWriter::new(std::io::stdout())), Box::new(std::io::stderr())];
    let words: Vec<_> = words.iter().map(|word| word.as_bytes().to_vec()).collect();
    let outcome = Machine::new(&program, Choices::Make, streams).and_then(|mut machine| {
        machine.read_from(Box::new(std::io::stdin().lock()));
        machine.run_main(&words)
    });
    std::io::stdout().flush().map_err(|error| format!("error: {error}"))?;
    std::process::exit(outcome.unwrap_or_else(|stop| {
        super::say(format_args!("{}: error: {stop}", path.display()));
        match stop.cause {
            Cause::Undefined(_) => UNDEFINED,
            Cause::Abort(_) => ABORTED,
            _ => 1,
        }
    }))
}
