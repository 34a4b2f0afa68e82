//! The outside tools that tests use. A missing tool fails the test; `cargo xtask test` installs them all.

#![allow(dead_code, reason = "each test uses its own part")]

pub mod gdb;
pub mod gpu;
pub mod project;
pub mod wasm;

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Target {
    pub name: &'static str,
    pub triple: &'static str,
    /// What `llc` needs in order to assume what we do.
    pub llc_flags: &'static [&'static str],
}

pub const X86_64: Target =
    Target { name: "x86_64", triple: "x86_64-unknown-linux-gnu", llc_flags: &[] };
pub const AARCH64: Target =
    Target { name: "aarch64", triple: "aarch64-unknown-linux-gnu", llc_flags: &[] };
pub const RISCV64: Target = Target {
    name: "riscv64",
    triple: "riscv64-unknown-linux-gnu",
    llc_flags: &["-mattr=+m,+a,+f,+d,+c", "-target-abi=lp64d"],
};
pub const WASM32: Target =
    Target { name: "wasm32", triple: "wasm32-unknown-wasi", llc_flags: &["-mattr=+tail-call"] };
pub const NVPTX64: Target =
    Target { name: "nvptx64", triple: "nvptx64-nvidia-cuda", llc_flags: &["-mcpu=sm_80"] };
/// Those with registers, and ELF.
pub static TARGETS: [Target; 3] = [X86_64, AARCH64, RISCV64];

/// The flags for each of our tiers.
pub const TIERS: [&[&str]; 2] = [&["-O0"], OPTIMIZED];
pub const OPTIMIZED: &[&str] = &["-O2", "-verify-machineinstrs"];

/// The command under test.
pub fn bisel() -> Command {
    Command::new(env!("CARGO_BIN_EXE_bisel"))
}

/// One of LLVM's tools, in the version that serves as the oracle.
pub fn llvm(tool: &str) -> Command {
    Command::new(format!("{tool}-22"))
}

/// `cargo xtask test` puts it there.
pub fn zig() -> Command {
    Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/zig/ziglang/zig"))
}

/// Gives the standard output of a command that must succeed and warn of nothing.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!("{command:?}: {error}; `cargo xtask test` installs the tools")
    });
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.success() && stderr.is_empty(),
        "{command:?}: {}\n{stdout:.2000}{stderr:.4000}",
        output.status
    );
    stdout.into_owned()
}

/// Whether programs for the target may use a feature here. An emulator is taken to have them all,
/// but for those of x86-64 that came after AVX2.
pub fn can_run(target: &Target, feature: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    macro_rules! detected {
        ($($name:tt)*) => { [$(($name, is_x86_feature_detected!($name))),*] };
    }
    #[cfg(not(target_arch = "x86_64"))]
    macro_rules! detected {
        ($($name:tt)*) => { [$(($name, false)),*] };
    }
    let recent = detected!(
        "sha" "rdseed" "vaes" "vpclmulqdq" "avx512f" "avx512bw" "avx512vl" "avx512dq" "avx512vnni"
    );
    target.name != "x86_64" || !recent.contains(&(feature, false))
}

/// The files in one of the folders beside the tests, in order.
pub fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder))
            .unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

impl Target {
    pub fn is_wasm(&self) -> bool {
        self.name == WASM32.name
    }

    pub fn is_gpu(&self) -> bool {
        self.name == NVPTX64.name
    }

    /// The system's compiler for C and C++.
    pub fn cc(&self) -> Command {
        if self.is_wasm() { wasm::clang() } else { self.gnu("gcc") }
    }

    /// One of GCC's or binutils' tools for this target.
    pub fn gnu(&self, tool: &str) -> Command {
        Command::new(format!("{}-linux-gnu-{tool}", self.name))
    }

    /// `compiler` is [`bisel`] or `llvm("llc")`. The output's extension decides its type.
    pub fn compile(&self, mut compiler: Command, input: &Path, output: &Path, flags: &[&str]) {
        let file_type = if output.extension() == Some(OsStr::new("s")) {
            "-filetype=asm"
        } else {
            "-filetype=obj"
        };
        compiler
            .args((!flags.iter().any(|flag| flag.starts_with("-O"))).then_some("-O0"))
            .args((!self.is_wasm()).then_some("-relocation-model=pic"))
            .args([file_type, "-mtriple", self.triple])
            .args(self.llc_flags);
        run(compiler.args(flags).arg(input).arg("-o").arg(output));
        if self.is_wasm() && file_type == "-filetype=obj" {
            wasm::validate(output);
        }
    }

    /// Turns C or C++ into bitcode.
    pub fn front_end(&self, source: &Path, output: &Path, flags: &[&str]) {
        let mut clang = llvm("clang");
        clang.arg(format!("--target={}", self.triple)).args(["-w", "-c", "-emit-llvm"]);
        clang.args((!self.is_wasm()).then_some("-fPIC"));
        run(clang.args(flags).arg(source).arg("-o").arg(output));
    }

    /// The inputs may be objects, assembly, sources or flags.
    pub fn link(&self, inputs: &[impl AsRef<OsStr>], program: &Path) {
        if self.is_wasm() {
            return wasm::link(inputs, program);
        }
        let libraries = ["-Wl,--as-needed", "-lstdc++", "-lm", "-lpthread", "-latomic"];
        run(self
            .gnu("gcc")
            .args(["-w", "-Wno-psabi", "-O1"])
            .args(inputs)
            .args(libraries)
            .arg("-o")
            .arg(program));
    }

    /// Gives what the program prints. It must exit with 0, and within two minutes.
    pub fn execute(&self, program: &Path) -> String {
        let mut command = Command::new("timeout");
        command.arg("120");
        if self.is_wasm() {
            command.args(wasm::NODE);
        } else if self.name != std::env::consts::ARCH {
            command
                .arg(format!("qemu-{}", self.name))
                .arg("-L")
                .arg(format!("/usr/{}-linux-gnu", self.name));
        }
        run(command.arg(program))
    }
}

/// A test's own seeds, unless `BISEL_SEEDS=first-last` replaces them.
pub fn seeds(default: RangeInclusive<u64>) -> RangeInclusive<u64> {
    let Ok(text) = std::env::var("BISEL_SEEDS") else { return default };
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    let [first, last] = [first, last].map(|end| end.parse().expect("BISEL_SEEDS is `first-last`"));
    assert!(first <= last, "BISEL_SEEDS is empty");
    first..=last
}
