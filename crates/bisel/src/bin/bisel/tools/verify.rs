//! `bisel verify`: reads a module and checks every function, without compiling any.

use std::path::PathBuf;

use crate::files::Input;
use crate::llc::describe;

/// Check MLIR text or LLVM IR; in machine SSA, find reads of overwritten registers
#[derive(clap::Parser)]
#[command(name = "verify")]
pub struct Verify {
    /// The module; `-` is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
}

pub fn run(arguments: Verify) -> Result<(), String> {
    let path = Some(arguments.input.as_path()).filter(|path| path.as_os_str() != "-");
    let name = path.map_or("<stdin>".into(), |path| path.display().to_string());
    let input =
        Input::open(path).map_err(|error| format!("{name}: error: cannot read it: {error}"))?;
    bisel::internal::verify(&input).map_err(|error| describe(&name, &error))
}
