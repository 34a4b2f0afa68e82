//! What the runner needs for wasm32: the commands that link a module and run it under Node.
//!
//! The module imports nothing, so Node needs no WASI.

use std::path::PathBuf;
use std::process::Command;

pub const SUPPORT: &str = include_str!("support.c");

/// Serves jobs as `driver.c` does. A script's timeout is the one way to stop code that never ends. Each
/// costs a thread, so a script does as many jobs as it can start in a tenth of a second.
const DRIVER: &str = "
process.on('uncaughtException', error => { fs.writeSync(2, `${error}`); process.exit(1) });
const { exports } = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync('code.wasm')));
const [jobs, place, done] = [fs.readFileSync(0), exports.runner_image.value, []];
let at = 0;
function work(end) {
  while (at < jobs.length && Date.now() < end) {
    const run = exports[jobs.toString('utf8', at, jobs.indexOf(0, at))];
    const [size, count] = [jobs.readUInt32LE(at + 56), jobs.readUInt32LE(at + 60)];
    const [first, image] = [at += 64, new Uint8Array(exports.memory.buffer, place, size)];
    for (; at < first + size * count; at += size) {
      for (let byte = 0; byte < size; byte++) image[byte] = jobs[at + byte];
      run(place);
      jobs.set(image, at);
    }
    done.push(jobs.subarray(first, at));
  }
}
try { while (at < jobs.length) vm.runInThisContext('work(Date.now() + 100)', { timeout: 5000 }) }
finally { fs.writeFileSync(1, Buffer.concat(done)) }
";

/// Newer versions prefer `wasip1`, but that is not where Debian keeps the libraries.
pub fn clang() -> Command {
    let is_installed = |name: &&str| {
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path).any(|folder| folder.join(name).is_file())
    };
    let mut clang = Command::new(Some("clang-22").filter(is_installed).unwrap_or("clang"));
    clang.args(["--target=wasm32-wasi", "-Wno-deprecated"]);
    clang
}

/// A call whose type is not its callee's would only be a warning.
pub fn linker(objects: &[PathBuf]) -> Command {
    let mut clang = clang();
    clang.arg("support.o").args(objects).args(["-nostartfiles", "-o", "code.wasm"]);
    clang.arg(
        "-Wl,--no-entry,--error-limit=0,--export-dynamic,--fatal-warnings,--stack-first,-z,stack-size=1048576",
    );
    clang
}

/// It validates the module, even if there are no jobs.
pub fn driver() -> Command {
    let mut node = Command::new("node");
    node.args(["--no-warnings", "--eval", DRIVER]);
    node
}
