//! Compiles rustc's modules. One that Bisel refuses goes to the LLVM within the toolchain's own linker.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use bisel::{OptLevel, Options};

use crate::wrapper::{self, Cores, Result, cannot};

pub struct Module<'a> {
    pub name: &'a str,
    pub bitcode: &'a [u8],
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

/// Gives each module's object.
pub fn compile(
    modules: &[Module],
    level: OptLevel,
    warnings: &mut dyn Write,
) -> Result<Vec<Vec<u8>>> {
    let cores = Cores::take(modules.iter().map(|module| module.bitcode.len()).sum());
    let outcomes = cores.map(modules, |module, jobs| {
        let mut options = Options::default();
        (options.function_sections, options.data_sections, options.jobs) = (true, true, Some(jobs));
        options.opt_level = level;
        wrapper::compile(module.bitcode, &options)
    });
    drop(cores);
    let settle = |(module, outcome): (&Module, std::result::Result<_, String>)| {
        outcome.or_else(|cause| {
            wrapper::give_way(module.name, &cause, warnings)?;
            compile_with_llvm(module.bitcode, level)
        })
    };
    modules.iter().zip(outcomes).map(settle).collect()
}

/// A relocatable link of one module is a compilation that keeps every symbol.
fn compile_with_llvm(bitcode: &[u8], level: OptLevel) -> Result<Vec<u8>> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let libraries = wrapper::output_of(rustc.args(["--print", "target-libdir"]))?;
    let linker =
        Path::new(OsStr::from_bytes(libraries.trim_ascii_end())).with_file_name("bin/rust-lld");
    let folder = tempfile::tempdir().map_err(cannot("write to", env::temp_dir()))?;
    let [input, output] = ["module.bc", "module.o"].map(|name| folder.path().join(name));
    fs::write(&input, bitcode).map_err(cannot("write", &input))?;
    let level = if level == OptLevel::None { "--lto-CGO0" } else { "--lto-CGO2" };
    let flags = ["-flavor", "gnu", "--relocatable", "--lto-O0", level, "-o"];
    wrapper::run(Command::new(linker).args(flags).arg(&output).arg(input))?;
    fs::read(&output).map_err(cannot("read", &output))
}
