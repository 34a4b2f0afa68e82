//! Installs the outside tools: the tests' oracles, cross compilers and emulators, and CI's linters.

use std::env;
use std::process::Command;

use crate::{Result, root, run};

/// Each Debian package, and a command or a file that shows that it is there.
const PACKAGES: [(&str, &str); 25] = [
    ("clang-22", "clang-22"),
    ("clang-tidy-22", "clang-tidy-22"),
    ("lld-22", "ld.lld-22"),
    ("llvm-22", "llc-22"),
    ("mlir-22-tools", "mlir-opt-22"),
    ("llvm-19", "llvm-as-19"),
    ("g++", "x86_64-linux-gnu-g++"),
    ("g++-aarch64-linux-gnu", "aarch64-linux-gnu-g++"),
    ("g++-riscv64-linux-gnu", "riscv64-linux-gnu-g++"),
    ("wasi-libc", "/usr/lib/wasm32-wasi/libc.a"),
    ("libclang-rt-22-dev-wasm32", "/usr/share/doc/libclang-rt-22-dev-wasm32/copyright"),
    ("nodejs", "node"),
    ("qemu-user", "qemu-riscv64"),
    ("bochs", "bochs"),
    ("bochs-term", "/usr/share/doc/bochs-term/copyright"),
    ("vgabios", "/usr/share/vgabios/vgabios.bin"),
    ("libvulkan1", "/usr/share/doc/libvulkan1/copyright"),
    ("mesa-vulkan-drivers", "/usr/share/doc/mesa-vulkan-drivers/copyright"),
    ("spirv-tools", "spirv-val"),
    ("gdb-multiarch", "gdb-multiarch"),
    ("make", "make"),
    ("cmake", "cmake"),
    ("ccache", "ccache"),
    ("shellcheck", "shellcheck"),
    ("python3-pip", "pip3"),
];

/// The peers of the kernels' benchmark.
pub const LIBRARIES: [(&str, &str); 2] = [
    ("libopenblas-dev", "/usr/share/doc/libopenblas-dev/copyright"),
    ("libxsmm-dev", "/usr/include/libxsmm.h"),
];

fn is_installed(command: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(command).is_file())
}

/// What Debian lacks and its makers publish on PyPI: the folder in `target`, a file in that, and the package.
const FROM_PYPI: [(&str, &str, &str); 5] = [
    ("zig", "ziglang/zig", "ziglang==0.15.2"),
    ("xdsl", "bin/xdsl-opt", "xdsl==0.75.0"),
    ("cuda", "nvidia/cuda_nvcc/bin/ptxas", "nvidia-cuda-nvcc-cu12==12.9.86"),
    ("ruff", "bin/ruff", "ruff==0.17.8"),
    ("mypy", "mypy/__main__.py", "mypy==2.5.0"),
];

pub fn install() -> Result<()> {
    install_packages(&PACKAGES)?;
    check_node()?;
    for (folder, file, package) in FROM_PYPI {
        let folder = root().join("target").join(folder);
        if !folder.join(file).exists() {
            run(Command::new("pip3")
                .args(["install", "--quiet", "--upgrade", package, "--target"])
                .arg(folder))?;
        }
    }
    Ok(())
}

/// An older one has no tail calls.
fn check_node() -> Result<()> {
    let test = "process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)";
    run(Command::new("node").args(["--eval", test]))
        .map_err(|_| "the tests need Node.js 20 or later on the PATH; see nodejs.org".into())
}

pub fn install_packages(packages: &[(&str, &str)]) -> Result<()> {
    let missing: Vec<&str> = packages
        .iter()
        .filter(|(_, command)| !is_installed(command))
        .map(|&(package, _)| package)
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    // SAFETY: `geteuid` has no preconditions and cannot fail.
    let is_root = unsafe { libc::geteuid() } == 0;
    let apt = |arguments: &[&str]| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        run(command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(arguments))
    };
    eprintln!("installing {}", missing.join(", "));
    apt(&["update"])
        .and_then(|()| apt(&[&["install", "-y", "--no-install-recommends"], &missing[..]].concat()))
        .map_err(|error| {
            format!(
                "{error}\nInstall these Debian packages, or their like, and try again: {}",
                missing.join(" ")
            )
            .into()
        })
}
