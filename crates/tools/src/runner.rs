//! Runs compiled functions for any target, natively or under qemu, on images of memory.
//!
//! One process serves many functions. If it dies, the function at hand is blamed, and another process
//! does the rest.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const DRIVER: &str = include_str!("driver.c");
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
    /// It needs GCC for that architecture, and `qemu-user` unless it is the host's.
    pub fn new(architecture: &str) -> Result<Runner, String> {
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a folder: {error}"))?;
        let runner = Runner { architecture: architecture.into(), folder };
        let source = runner.save("driver.c", DRIVER.as_bytes())?;
        runner.gcc(|gcc| gcc.arg(source).args(["-O1", "-ldl", "-o", "driver"]))?;
        Ok(runner)
    }

    fn is_native(&self) -> bool {
        self.architecture == std::env::consts::ARCH
    }

    fn save(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, String> {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }

    fn gcc(&self, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<(), String> {
        let name = if self.is_native() {
            "cc".into()
        } else {
            format!("{}-linux-gnu-gcc", self.architecture)
        };
        let output = arguments(&mut Command::new(&name)).current_dir(&self.folder).output();
        match output.map_err(|error| format!("cannot run `{name}`: {error}"))? {
            output if output.status.success() => Ok(()),
            output => Err(format!("`{name}` fails: {}", String::from_utf8_lossy(&output.stderr))),
        }
    }

    /// Links position-independent objects, for [`run`](Runner::run).
    pub fn link(&self, objects: &[&[u8]]) -> Result<(), String> {
        let save = |(number, object): (usize, &&[u8])| self.save(&format!("{number}.o"), object);
        let paths = objects.iter().enumerate().map(save).collect::<Result<Vec<_>, _>>()?;
        self.gcc(|gcc| {
            gcc.args(paths).args([
                "-shared",
                "-Wl,-z,defs,--as-needed",
                "-lm",
                "-latomic",
                "-o",
                "code.so",
            ])
        })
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
            let output = driver.arg("./code.so").current_dir(&self.folder).stdin(script).output();
            let output = output
                .map_err(|error| format!("cannot run {:?}: {error}", driver.get_program()))?;
            let mut printed = &output.stdout[..];
            for job in rest {
                let images = printed.split_off(..job.images.len());
                outcomes.push(
                    images.map(Vec::from).ok_or_else(|| format!("it dies ({})", output.status)),
                );
                if images.is_none() {
                    break;
                }
            }
        }
        Ok(outcomes)
    }

    fn driver(&self) -> Command {
        let path = self.folder.path().join("driver");
        if self.is_native() {
            return Command::new(path);
        }
        let mut qemu = Command::new(format!("qemu-{}", self.architecture));
        qemu.arg("-L").arg(format!("/usr/{}-linux-gnu", self.architecture)).arg(path);
        qemu
    }
}
