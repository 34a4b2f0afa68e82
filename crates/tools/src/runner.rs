//! Runs compiled functions for any target, natively or under qemu or Node, on images of memory.
//!
//! One process serves many functions. If it dies, the function at hand is blamed, and another process
//! does the rest.

mod wasm;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const DRIVER: &str = include_str!("runner/driver.c");
const NAME_SIZE: usize = 56;

pub struct Runner {
    architecture: String,
    folder: TempDir,
}

/// A function that takes the address of `size` bytes, which are each of the images in turn.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub name: &'a str,
    pub size: usize,
    pub images: &'a [u8],
}

/// The first byte with a bit that is not as expected and not poison.
pub fn first_difference(expected: &[[u8; 2]], found: &[u8]) -> Option<usize> {
    expected.iter().zip(found).position(|(&[value, poison], &byte)| (value ^ byte) & !poison != 0)
}

impl Runner {
    /// It needs GCC for that architecture, and `qemu-user` unless it is the host's. For `wasm32` it needs
    /// clang with `wasm-ld`, wasi-libc and compiler-rt, and Node.
    pub fn new(architecture: &str) -> Result<Runner, String> {
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a folder: {error}"))?;
        let runner = Runner { architecture: architecture.into(), folder };
        if runner.is_wasm() {
            let source = runner.save("support.c", wasm::SUPPORT.as_bytes())?;
            runner.execute(wasm::clang().arg(source).args(["-O1", "-c"]))?;
            // Otherwise a missing tool would look like a fault of the first program.
            runner.link(&[])?;
        } else {
            let source = runner.save("driver.c", DRIVER.as_bytes())?;
            runner.execute(runner.gcc().arg(source).args(["-O1", "-ldl", "-o", "driver"]))?;
        }
        Ok(runner)
    }

    fn is_native(&self) -> bool {
        self.architecture == std::env::consts::ARCH
    }

    fn is_wasm(&self) -> bool {
        self.architecture == "wasm32"
    }

    fn save(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, String> {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }

    fn gcc(&self) -> Command {
        let cross = format!("{}-linux-gnu-gcc", self.architecture);
        Command::new(if self.is_native() { "cc" } else { &cross })
    }

    fn execute(&self, command: &mut Command) -> Result<(), String> {
        let output = command.current_dir(&self.folder).output();
        let name = command.get_program().display();
        match output.map_err(|error| format!("cannot run `{name}`: {error}"))? {
            output if output.status.success() => Ok(()),
            output => Err(format!("`{name}` fails: {}", String::from_utf8_lossy(&output.stderr))),
        }
    }

    /// Links position-independent objects, for [`run`](Runner::run). WebAssembly is validated too.
    pub fn link(&self, objects: &[&[u8]]) -> Result<(), String> {
        let save = |(number, object): (usize, &&[u8])| self.save(&format!("{number}.o"), object);
        let paths = objects.iter().enumerate().map(save).collect::<Result<Vec<_>, _>>()?;
        if self.is_wasm() {
            self.execute(&mut wasm::linker(&paths))?;
            return self.execute(&mut wasm::driver());
        }
        let flags = ["-shared", "-Wl,-z,defs,--as-needed", "-lm", "-latomic", "-o", "code.so"];
        self.execute(self.gcc().args(paths).args(flags))
    }

    /// For each job, its images afterwards, or how it died.
    pub fn run(&self, jobs: &[Job]) -> Result<Vec<Result<Vec<u8>, String>>, String> {
        let mut outcomes = Vec::new();
        while outcomes.len() < jobs.len() {
            let (rest, mut script) = (&jobs[outcomes.len()..], Vec::new());
            for Job { name, size, images } in rest {
                script.extend(
                    name.bytes().chain(std::iter::repeat(0)).take(NAME_SIZE - 1).chain([0]),
                );
                script.extend(
                    [*size, images.len() / size].map(|it| (it as u32).to_le_bytes()).as_flattened(),
                );
                script.extend(*images);
            }
            let script =
                File::open(self.save("jobs", &script)?).map_err(|error| error.to_string())?;
            let mut driver = self.driver();
            let output = driver.current_dir(&self.folder).stdin(script).output();
            let output = output
                .map_err(|error| format!("cannot run {:?}: {error}", driver.get_program()))?;
            let mut printed = &output.stdout[..];
            let death = || match String::from_utf8_lossy(&output.stderr) {
                reason if self.is_wasm() && !reason.is_empty() => format!("it dies ({reason})"),
                _ => format!("it dies ({})", output.status),
            };
            for job in rest {
                let images = printed.split_off(..job.images.len());
                outcomes.push(images.map(Vec::from).ok_or_else(death));
                if images.is_none() {
                    break;
                }
            }
        }
        Ok(outcomes)
    }

    fn driver(&self) -> Command {
        let path = self.folder.path().join("driver");
        let mut driver = if self.is_wasm() {
            return wasm::driver();
        } else if self.is_native() {
            Command::new(path)
        } else {
            let mut qemu = Command::new(format!("qemu-{}", self.architecture));
            qemu.arg("-L").arg(format!("/usr/{}-linux-gnu", self.architecture)).arg(path);
            qemu
        };
        driver.arg("./code.so");
        driver
    }
}
