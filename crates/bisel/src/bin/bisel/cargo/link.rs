//! Stands between rustc and the linker, and converts the crate's own objects on their way.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use super::modules::{self, Module};
use crate::response;
use crate::wrapper::{self, Result, cannot};

/// The start of the name that this program has in this role.
pub const PREFIX: &str = "bisel-link-";
/// The real linker.
pub const LINKER: &str = "BISEL_LINKER";
/// The crate's `opt-level`.
pub const LEVEL: &str = "BISEL_LINKER_LEVEL";
/// A file for warnings, since rustc hides what a linker prints.
pub const WARNINGS: &str = "BISEL_LINKER_WARNINGS";

pub fn run(arguments: Vec<OsString>) -> Result<()> {
    let mut arguments = response::expand(arguments)?;
    arguments.retain(|word| {
        !["-Wl,-plugin-opt=", "-plugin-opt="]
            .iter()
            .any(|it| word.as_bytes().starts_with(it.as_bytes()))
    });
    let read = |(index, word): (usize, &OsString)| {
        let bytes = word.as_bytes().ends_with(b".o").then(|| fs::read(word).ok())??;
        modules::is_bitcode(&bytes).then(|| (index, word.display().to_string(), bytes))
    };
    let inputs: Vec<_> = arguments.iter().enumerate().filter_map(read).collect();
    let modules: Vec<_> =
        inputs.iter().map(|(_, name, bitcode)| Module { name, bitcode }).collect();
    let mut warnings = Vec::new();
    let level = env::var(LEVEL).ok().and_then(|level| level.parse().ok()).unwrap_or_default();
    let objects = modules::compile(&modules, level, &mut warnings);
    if !warnings.is_empty() {
        let path = env::var_os(WARNINGS).unwrap_or_default();
        fs::write(&path, &warnings)
            .or_else(|_| io::stderr().write_all(&warnings))
            .map_err(cannot("write", path))?;
    }

    // The inputs may be links into rustc's incremental cache, so they stay as they are.
    let folder = tempfile::tempdir().map_err(cannot("write to", env::temp_dir()))?;
    for (&(index, ..), object) in inputs.iter().zip(objects?) {
        let name = Path::new(&arguments[index]).file_name().unwrap_or_default();
        let path = folder.path().join(wrapper::concat(&format!("{index}-"), name));
        fs::write(&path, object).map_err(cannot("write", &path))?;
        arguments[index] = path.into();
    }
    let mut linker = Command::new(env::var_os(LINKER).unwrap_or("cc".into()));
    let _file = response::pass(&mut linker, &arguments)?;
    wrapper::run(&mut linker)
}
