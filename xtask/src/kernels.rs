//! Kernels from MLIR: their speed beside the libraries, what the cost model loses to the best
//! candidate, and the time to compile one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::bench::{LLC, scratch};
use crate::measure::Rounds;
use crate::{Result, build_release, cargo, root, run as execute, tools};

#[rustfmt::skip]
const SHAPES: [[usize; 3]; 18] = [
    [4, 4, 4], [5, 13, 7], [16, 16, 16], [13, 17, 19], [23, 23, 23], [32, 32, 32], [64, 64, 64], [67, 35, 129],
    [100, 100, 100], [127, 129, 131], [256, 256, 256], [1024, 1024, 1024], [1, 768, 768], [768, 1, 768],
    [200, 3, 200], [16, 3072, 768], [128, 1536, 384], [512, 512, 8],
];
const LOWERING: [&str; 5] = [
    "--convert-linalg-to-loops",
    "--convert-scf-to-cf",
    "--expand-strided-metadata",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

fn output(command: &mut Command) -> Result<String> {
    let done = command.output()?;
    if !done.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&done.stderr)).into());
    }
    Ok(String::from_utf8(done.stdout)?)
}

fn matmul([m, n, k]: [usize; 3]) -> Result<PathBuf> {
    let [a, b, c] =
        [(m, k), (k, n), (m, n)].map(|(rows, columns)| format!("memref<{rows}x{columns}xf32>"));
    let text = format!(
        "func.func @kernel(%a: {a}, %b: {b}, %c: {c}) attributes {{llvm.emit_c_interface}} {{\n  \
         linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})\n  return\n}}\n"
    );
    fs::write(scratch("matmul.mlir"), text)?;
    Ok(scratch("matmul.mlir"))
}

fn compile(bisel: &Path, module: &Path, candidate: usize) -> Command {
    let mut command = Command::new(bisel);
    command.args(["-O2", "-mcpu=native", &format!("--candidate={candidate}")]);
    command.arg(module).arg("-o").arg(scratch("kernel.o"));
    command
}

/// A shared library for each, the chosen one first.
fn candidates(bisel: &Path, module: &Path) -> Result<Vec<PathBuf>> {
    let explained = output(Command::new(bisel).args(["explain", "-mcpu=native"]).arg(module))?;
    let count = explained.lines().skip_while(|line| !line.starts_with("  *")).count();
    let build = |candidate: usize| {
        let library = scratch(&format!("candidate-{candidate}.so"));
        execute(&mut compile(bisel, module, candidate))?;
        execute(
            Command::new("cc").arg("-shared").arg(scratch("kernel.o")).arg("-o").arg(&library),
        )?;
        Ok(library)
    };
    (0..count).map(build).collect()
}

fn speeds(bisel: &Path) -> Result<()> {
    let timer = scratch("kernels");
    let mut cc = Command::new("cc");
    cc.arg("-O2").arg(root().join("xtask/programs/kernels.c")).arg("-o").arg(&timer);
    execute(cc.args(["-lxsmm", "-lopenblas", "-lm"]))?;
    println!("| M × N × K | Bisel | OpenBLAS | LIBXSMM | ratio | candidates | loss |");
    println!("|{}", " --- |".repeat(7));
    let mut logarithms = [0.0; 2];
    for shape @ [m, n, k] in SHAPES {
        let libraries = candidates(bisel, &matmul(shape)?)?;
        let mut timing = Command::new(&timer);
        timing.env("OPENBLAS_NUM_THREADS", "1").args(shape.map(|it| it.to_string()));
        let times = output(timing.args(["openblas", "libxsmm"]).args(&libraries))?;
        let speed = |time: &str| Ok((2 * m * n * k) as f64 / time.parse::<f64>()?);
        let speeds: Vec<f64> = times.lines().map(speed).collect::<Result<_>>()?;
        let [openblas, libxsmm, ours, ..] = speeds[..] else { return Err("too few times".into()) };
        let (ratio, loss) =
            (ours / openblas.max(libxsmm), speeds[2..].iter().fold(ours, |a, &b| a.max(b)) / ours);
        println!(
            "| {m} × {n} × {k} | {ours:.0} | {openblas:.0} | {libxsmm:.0} | {ratio:.2} | {} | {loss:.2} |",
            libraries.len()
        );
        logarithms = [logarithms[0] + ratio.ln(), logarithms[1] + loss.ln()];
    }
    let [ratio, loss] = logarithms.map(|sum| (sum / SHAPES.len() as f64).exp());
    println!("| geometric mean | | | | {ratio:.2} | | {loss:.2} |");
    Ok(())
}

fn compile_times(bisel: &Path) -> Result<()> {
    println!("\n| M × N × K | Bisel | `mlir-opt`, `mlir-translate` and `llc` | speed |");
    println!("|{}", " --- |".repeat(4));
    for shape @ [m, n, k] in [[16, 16, 16], [67, 35, 129], [128, 1536, 384], [1024, 1024, 1024]] {
        let module = matmul(shape)?;
        let stage = |tool: &str, flags: &[&str], from: &str, to: &str| {
            let mut command = Command::new(tool);
            command.args(flags).arg(scratch(from)).arg("-o").arg(scratch(to));
            command
        };
        let commands = [
            compile(bisel, &module, 0),
            stage("mlir-opt-22", &LOWERING, "matmul.mlir", "lowered.mlir"),
            stage("mlir-translate-22", &["--mlir-to-llvmir"], "lowered.mlir", "lowered.ll"),
            stage(LLC, &["-O2", "-mcpu=native", "-filetype=obj"], "lowered.ll", "lowered.o"),
        ];
        let rounds = Rounds::run(31, commands)?;
        println!(
            "| {m} × {n} × {k} | {:.1} ms | {:.0} ms | {:.0}× |",
            rounds.median(|[ours, ..]| ours.cpu * 1e3),
            rounds.median(|[_, a, b, c]| (a.cpu + b.cpu + c.cpu) * 1e3),
            rounds.median(|[ours, a, b, c]| (a.cpu + b.cpu + c.cpu) / ours.cpu),
        );
    }
    Ok(())
}

pub fn run() -> Result<()> {
    tools::install_packages(&tools::LIBRARIES)?;
    let bisel = build_release()?;
    fs::create_dir_all(scratch(""))?;
    speeds(&bisel).and_then(|()| compile_times(&bisel))
}

/// Runs the example, with its packages in an environment of their own.
pub fn minilm() -> Result<()> {
    let (example, folder) = (root().join("examples/minilm"), root().join("target/minilm"));
    execute(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
    let python = || Command::new(folder.join("bin/python"));
    execute(
        python()
            .args(["-m", "pip", "install", "--quiet", "-r"])
            .arg(example.join("requirements.txt")),
    )?;
    execute(python().arg(example.join("compare.py")).arg(build_release()?).arg(&folder))
}

/// Builds one file that needs only NVIDIA's driver and cuBLAS, and runs it if that driver is here.
pub fn gpu_check() -> Result<()> {
    execute(cargo().args([
        "build",
        "--release",
        "--package=bisel",
        "--example=gpu_check",
        "--target-dir=target",
    ]))?;
    let check = root().join("target/bisel-gpu-check");
    fs::copy(root().join("target/release/examples/gpu_check"), &check)?;
    if Path::new("/dev/nvidiactl").exists() {
        return execute(&mut Command::new(check));
    }
    println!(
        "There is no NVIDIA GPU here, so nothing has run. Copy {} to a machine with one, and run it there.",
        check.display()
    );
    Ok(())
}
