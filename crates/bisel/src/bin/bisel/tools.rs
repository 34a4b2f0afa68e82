//! The commands that find and shrink faults, and what they share.

pub mod bisect;
pub mod explain;
pub mod extract;
pub mod fuzz;
pub mod interpret;
pub mod lift;
pub mod reduce;
mod script;
pub mod verify;

use std::path::Path;

use bisel_ir::Program;

use crate::files::{Input, Output};
use crate::llc::describe;

/// `-` is standard input.
fn open(path: &Path) -> Result<Input, String> {
    let input = Input::open(Some(path).filter(|path| path.as_os_str() != "-"));
    input.map_err(|error| format!("{}: error: cannot read it: {error}", path.display()))
}

fn read(path: &Path) -> Result<Program, String> {
    let input = open(path)?;
    // Neither the interpreter nor the writer knows of kernels and address spaces.
    if bisel_llvm::is_for_gpu(&input) {
        return Err(format!("{}: error: this command does not support nvptx64", path.display()));
    }
    bisel::internal::read_program(&input)
        .map_err(|error| describe(&path.display().to_string(), &error))
}

/// Replaces the file all at once, but never the input. `-` is standard output.
fn save(path: &Path, input: Option<&Path>, text: &str) -> Result<(), String> {
    let saved = Output::create(Some(path).filter(|path| path.as_os_str() != "-"), input, false)
        .and_then(|mut output| {
            output.writer().write_all(text.as_bytes()).and_then(|()| output.commit())
        });
    saved.map_err(|error| format!("{}: error: cannot write it: {error}", path.display()))
}

fn scratch_folder() -> Result<tempfile::TempDir, String> {
    tempfile::tempdir().map_err(|error| format!("error: cannot make a temporary folder: {error}"))
}

/// Progress that nobody reads should not stop the work.
fn say(line: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{line}");
}
