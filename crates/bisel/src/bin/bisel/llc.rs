//! The plain command, which stands in for `llc` and never falls back on it.

use std::io::{self, Write};

use crate::arguments::{Arguments, help_or_error};
use crate::files::{Input, Output};

pub fn run() -> Result<(), String> {
    match Arguments::from_environment() {
        Ok(arguments) => compile(&arguments),
        Err(error) => help_or_error(error),
    }
}

/// The message for a fault in the named input.
pub fn describe(name: &str, error: &bisel::Error) -> String {
    match error.excerpt() {
        Some(excerpt) => {
            format!("{name}:{}:{}: error: {error}\n{excerpt}", excerpt.line, excerpt.column)
        }
        None => format!("{name}: error: {error}"),
    }
}

fn compile(arguments: &Arguments) -> Result<(), String> {
    let (options, input_path, output_path) =
        (arguments.options()?, arguments.input(), arguments.output());
    let name = input_path.map_or("<stdin>".into(), |path| path.display().to_string());
    let input = Input::open(input_path)
        .map_err(|error| format!("{name}: error: cannot read it: {error}"))?;
    let cannot_write = |error: io::Error| {
        let name =
            output_path.as_ref().map_or("<stdout>".into(), |path| path.display().to_string());
        format!("{name}: error: cannot write it: {error}")
    };
    let is_binary = options.file_type == bisel::FileType::Object;
    let mut output =
        Output::create(output_path.as_deref(), input_path, is_binary).map_err(cannot_write)?;
    let timings = bisel::compile(&input, &options, output.writer())
        .map_err(|error| describe(&name, &error))?;
    output.commit().map_err(cannot_write)?;
    if options.time_passes {
        write!(io::stderr(), "{timings}").map_err(|error| format!("error: {error}"))?;
    }
    Ok(())
}
