//! What the runner needs for wasm32: the commands that link a module and run it under Node.
//!
//! The module imports nothing, so Node needs no WASI.

use std::path::PathBuf;
use std::process::Command;

/// Linked into each module. Debian's compiler-rt needs a stack protector, which its wasi-libc lacks.
pub const SUPPORT: &str = "
__attribute__((visibility(\"default\"))) _Alignas(4096) unsigned char runner_image[1 << 16];
unsigned long __stack_chk_guard = 0x2f6b91d3;
void __stack_chk_fail(void) { __builtin_trap(); }
";

/// Serves jobs as `driver.c` does. A script's timeout is the one way to stop code that never ends.
const DRIVER: &str = "
process.on('uncaughtException', error => { fs.writeSync(2, `${error}`); process.exit(1) });
const { exports } = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync('code.wasm')));
const [jobs, place] = [fs.readFileSync(0), exports.runner_image.value];
const [memory, script] = [Buffer.from(exports.memory.buffer), new vm.Script('work()')];
for (let at = 0; at < jobs.length;) {
  const run = exports[jobs.toString('utf8', at, jobs.indexOf(0, at))];
  const [size, count] = [jobs.readUInt32LE(at + 56), jobs.readUInt32LE(at + 60)];
  const images = jobs.subarray(at + 64, at += 64 + size * count);
  globalThis.work = () => {
    for (let start = 0; start < images.length; start += size) {
      images.copy(memory, place, start, start + size);
      run(place);
      memory.copy(images, start, place, place + size);
    }
  };
  script.runInThisContext({ timeout: 5000 });
  fs.writeFileSync(1, images);
}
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
        "-Wl,--no-entry,--export-dynamic,--fatal-warnings,--stack-first,-z,stack-size=1048576",
    );
    clang
}

/// It validates the module, even if there are no jobs.
pub fn driver() -> Command {
    let mut node = Command::new("node");
    node.args(["--no-warnings", "--eval", DRIVER]);
    node
}
