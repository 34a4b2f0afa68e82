//! Validates, links and runs WebAssembly.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use super::{llvm, run};

/// Runs a WASI command. Node 20 aborts in its fast calls once memory has grown.
const HOST: &str = "
const host = new (require('wasi').WASI)({ version: 'preview1', returnOnExit: true });
const code = new WebAssembly.Module(fs.readFileSync(process.argv[1]));
process.exitCode = host.start(new WebAssembly.Instance(code, host.getImportObject()));";

/// An object is a module too.
pub fn validate(path: &Path) {
    if let Err(error) = wasmparser::validate(&std::fs::read(path).unwrap()) {
        panic!("{}: {error}", path.display());
    }
}

/// Newer versions prefer `wasip1`, but that is not where Debian keeps the libraries.
pub fn clang() -> Command {
    let mut clang = llvm("clang");
    clang.args(["--target=wasm32-wasi", "-w", "-Qunused-arguments"]);
    clang
}

/// A call whose type is not its callee's would only be a warning.
pub fn link(inputs: &[impl AsRef<OsStr>], program: &Path) {
    let missing = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/missing.c");
    let flags =
        ["-O1", "-mtail-call", "-msimd128", "-Wl,--fatal-warnings,-z,stack-size=8388608", "-o"];
    run(clang().args(inputs).arg(missing).args(flags).arg(program));
    validate(program);
}

/// The arguments for `timeout`, before the program's path.
pub const NODE: [&str; 5] = ["node", "--no-warnings", "--no-turbo-fast-api-calls", "--eval", HOST];
