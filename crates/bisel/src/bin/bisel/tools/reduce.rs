//! `bisel reduce`: shrinks a module for as long as a test says that it still shows the fault.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use bisel::Options;
use bisel::internal::INTERNAL_ERROR;
use bisel_tools::Progress;

use super::script::Script;
use super::{save, say};
use crate::arguments::Arguments;

/// Shrink a module for as long as it shows a fault
#[derive(clap::Parser)]
#[command(name = "reduce", group = clap::ArgGroup::new("verdict").required(true))]
pub struct Reduce {
    /// Bitcode or text
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// A program, or a line for the shell, that exits with 0 if the module "$1" shows the fault
    #[arg(long, value_name = "SCRIPT", group = "verdict")]
    test: Option<OsString>,
    /// The fault is the error that Bisel gives for FILE, with the flags after `--`
    #[arg(long, group = "verdict")]
    same_error: bool,
    /// A test that takes longer says no [default: ten times the first run, and two more]
    #[arg(long, value_name = "SECONDS", conflicts_with = "same_error")]
    timeout: Option<u64>,
    /// The output, which always holds the smallest so far
    #[arg(short, value_name = "FILE", default_value = "reduced.ll")]
    output: PathBuf,
    #[arg(last = true, value_name = "FLAGS", conflicts_with = "test")]
    flags: Vec<OsString>,
}

/// The error without what changes as the module shrinks: its function, its place and its numbers.
fn error_of(text: &str, options: &Options) -> Option<String> {
    let error = bisel::compile(text.as_bytes(), options, &mut std::io::sink()).err()?;
    let whole = error.to_string();
    let message =
        whole.split_once("`: ").filter(|_| error.function().is_some()).map_or(&*whole, |it| it.1);
    // Its stage and its place in our source tell an internal error; its details name registers.
    let stage = message.split_once(": ").filter(|_| message.starts_with(INTERNAL_ERROR));
    let message = stage.map_or(message, |it| it.0);
    Some(message.replace(|it: char| it.is_ascii_digit(), "") + &crate::llc::take_panic_place())
}

pub fn run(arguments: Reduce) -> Result<(), String> {
    let (program, folder) = (super::read(&arguments.input)?, super::scratch_folder()?);
    let (candidate, start) = (folder.path().join("candidate.ll"), Instant::now());
    let mut script = arguments.test.as_deref().map(|text| Script::new(text, arguments.timeout));
    let options =
        Arguments::from_words(&arguments.flags).map_err(|error| error.to_string())?.options()?;
    let (mut first_error, mut refusal) = (None, String::from("it compiles"));
    let mut holds = |_: &_, text: &str| {
        let Some(script) = &mut script else {
            let error = error_of(text, &options);
            return Ok(
                error.is_some() && error == *first_error.get_or_insert_with(|| error.clone())
            );
        };
        save(&candidate, None, text)?;
        let verdict = script.run(&[&candidate])?;
        refusal = verdict.describe();
        Ok::<_, String>(verdict.passes())
    };
    let is_stream = arguments.output.as_os_str() == "-"
        || arguments.output.metadata().is_ok_and(|it| !it.is_file());
    let mut report = |Progress { pass, text, functions, instructions, tests }: Progress| {
        let seconds = start.elapsed().as_secs_f64();
        say(format_args!(
            "{seconds:6.1} s, test {tests}: {instructions} instructions in {functions} functions ({pass})"
        ));
        if is_stream { Ok(()) } else { save(&arguments.output, Some(&arguments.input), text) }
    };
    match bisel_tools::reduce(program, &mut holds, &mut report)? {
        Some(reduced) if is_stream => save(&arguments.output, None, &bisel_llvm::write(&reduced)),
        Some(_) => {
            say(format_args!("wrote {}", arguments.output.display()));
            Ok(())
        }
        None => Err(format!(
            "{}: error: as Bisel writes it out, without debug information, it does not show the fault: {refusal}",
            arguments.input.display()
        )),
    }
}
