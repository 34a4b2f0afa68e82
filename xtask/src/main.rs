//! The project's own chores, run as `cargo xtask TASK`.

mod bench;
mod builds;
mod dist;
mod forms;
mod fuzz;
mod kernels;
mod measure;
mod optimizer;
mod tools;

use std::path::Path;
use std::process::{Command, ExitCode};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cargo xtask test [ARGS]   install the tools that the tests need, and run `cargo test`
       cargo xtask check-rules   run every target's rules and expansions against the interpreter
       cargo xtask check-forms   take Lua and SQLite through both forms of machine IR, and run them
       cargo xtask fuzz READER SECONDS   run libFuzzer on text, bitcode, mlir, assembly, description or object
       cargo xtask bench         measure Bisel beside llc, and print the tables of docs/performance.md
       cargo xtask optimizer     the same for the -O2 tier
       cargo xtask builds        measure whole builds beside clang and cargo, for the same page
       cargo xtask embedding     measure the builder and the JIT beside Cranelift and LLVM, likewise
       cargo xtask kernels       measure matmuls from MLIR beside OpenBLAS and LIBXSMM, likewise
       cargo xtask minilm        compile a language model, and compare it with ONNX Runtime
       cargo xtask gpu-check     build a check of results and speed for a machine with an NVIDIA GPU
       cargo xtask dist          build a release archive in target/dist
       cargo xtask installs      check that each way to install gives a command that works
       cargo xtask includes      fetch the benchmark's programs, and print the flags for their headers";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.split_first() {
        Some((task, rest)) if task == "test" => tools::install().and_then(|()| {
            run(cargo().args(["test", "--workspace", "--features=bisel/unstable"]).args(rest))
        }),
        Some((task, rest)) if task == "check-rules" => tools::install().and_then(|()| {
            run(cargo().args(["test", "--workspace", "--test", "rules", "--"]).args(rest))
        }),
        Some((task, [reader, seconds])) if task == "fuzz" => {
            tools::install().and_then(|()| fuzz::run(reader, seconds))
        }
        Some((task, [])) if task == "check-forms" => tools::install().and_then(|()| forms::run()),
        Some((task, [])) if task == "bench" => tools::install().and_then(|()| bench::run()),
        Some((task, [])) if task == "optimizer" => tools::install().and_then(|()| optimizer::run()),
        Some((task, [])) if task == "builds" => tools::install().and_then(|()| builds::run()),
        Some((task, [])) if task == "embedding" => tools::install().and_then(|()| {
            let project = [
                "--manifest-path",
                "benches/embedding/Cargo.toml",
                "--target-dir",
                "target/projects",
            ];
            run(cargo().args(["run", "--quiet", "--release"]).args(project))
        }),
        Some((task, [])) if task == "kernels" => tools::install().and_then(|()| kernels::run()),
        Some((task, [])) if task == "minilm" => kernels::minilm(),
        Some((task, [])) if task == "gpu-check" => kernels::gpu_check(),
        Some((task, [])) if task == "dist" => {
            dist::archive().map(|path| println!("{}", path.display()))
        }
        Some((task, [])) if task == "installs" => {
            tools::install().and_then(|()| dist::check_installs())
        }
        Some((task, [])) if task == "includes" => bench::print_includes(),
        _ => Err(USAGE.into()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace")
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo
}

/// Gives the path of the command.
fn build_release() -> Result<std::path::PathBuf> {
    run(cargo().args(["build", "--release", "--package", "bisel", "--target-dir", "target"]))?;
    Ok(root().join("target/release/bisel"))
}

fn run(command: &mut Command) -> Result<()> {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{command:?}: {status}").into()),
        Err(error) => Err(format!("{command:?}: {error}").into()),
    }
}
