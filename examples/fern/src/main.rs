//! Fern, a small functional language: it runs a program in memory, or writes it as an object.
//!
//! `docs/embedding.md` walks through it.

mod generate;
mod parse;
mod runtime;
mod syntax;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bisel::{Compiler, Jit, JitOptions, OptLevel, Options};
use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs a Fern program, or compiles it.
#[derive(Parser)]
struct Arguments {
    program: PathBuf,
    /// The optimisation level: 0, 1, 2, 3, s or z
    #[arg(short = 'O', value_name = "LEVEL", default_value = "0")]
    level: OptLevel,
    /// The builtins as LLVM bitcode, to merge into the program
    #[arg(long, value_name = "FILE")]
    merge: Option<PathBuf>,
    /// The builtins as an object, to load beside the program
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    load: Option<PathBuf>,
    /// Write an object, and run nothing
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The object's target
    #[arg(long, value_name = "TRIPLE", requires = "output")]
    target: Option<String>,
}

fn main() -> ExitCode {
    run(Arguments::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| format!("{}: {error}", path.display()).into())
}

fn run(arguments: Arguments) -> Result<()> {
    let (name, source) = (arguments.program.to_string_lossy(), read(&arguments.program)?);
    let mut options = Options::default();
    // Fern's loops are tail calls, which WebAssembly has as a feature.
    let is_wasm = arguments.target.as_ref().is_some_and(|triple| triple.starts_with("wasm"));
    options.features = is_wasm.then(|| "+tail-call".into());
    (options.triple, options.opt_level) = (arguments.target, arguments.level);
    let mut module = Compiler::new(&options)?.module(&name);
    let file = module.source_file(&std::env::current_dir()?.to_string_lossy(), &name)?;
    parse::program(&String::from_utf8(source)?)
        .and_then(|program| generate::program(&mut module, file, &program))
        .map_err(|error| format!("{name}:{error}"))?;
    if let Some(bitcode) = &arguments.merge {
        module.merge(read(bitcode)?);
    }

    if let Some(path) = arguments.output {
        let mut object = Vec::new();
        module.write(&mut object)?;
        return Ok(fs::write(path, object)?);
    }
    let mut options = JitOptions::default();
    options.debugger = true;
    let jit = Jit::with_options(&options);
    let builtins = arguments.load.as_deref().map(read).transpose()?;
    // SAFETY: the user vouches for the builtins, and `generate` gives `main` this type.
    unsafe {
        let _builtins = builtins.map(|object| jit.load_files(&[&object])).transpose()?;
        let code = jit.load(module)?;
        code.function::<extern "C" fn() -> i32>("main")?();
    }
    Ok(())
}
