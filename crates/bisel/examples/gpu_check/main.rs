//! Checks Bisel's kernels on an NVIDIA GPU: their results beside the CPU's, and then their speed.
//!
//! `cargo xtask gpu-check` builds it. With `--results-only` it needs neither cuBLAS nor much time.

mod graphs;
mod peers;

use std::process::ExitCode;
use std::time::Instant;

use bisel::Options;
use bisel::internal::{Array, Graph};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZE: u64 = 4096;
const SOFTMAX_ROWS: u64 = 16384;
/// Of cuBLAS's speed, and of that of a copy.
const GEMM_GOAL: f64 = 0.6;
const SOFTMAX_GOAL: f64 = 0.8;

/// Runs it on the CPU and on the GPU. Gives the latter, with the arguments.
fn agreeing(name: &str, text: &str) -> Result<(Graph, Vec<Array>)> {
    let load = |device| Graph::load(text.as_bytes(), &Options::default(), device);
    let (mut cpu, mut gpu, mut seed) = (load(None)?, load(Some(bisel_device::open_cuda()?))?, 1);
    let mut arguments: Vec<Array> =
        cpu.functions[0].params.iter().map(|it| graphs::seeded(it, &mut seed)).collect();
    // SAFETY: these graphs only compute.
    let (expected, own) =
        unsafe { (cpu.call(0, &mut arguments)?.remove(0), gpu.call(0, &mut arguments)?.remove(0)) };
    // A half may round the other way.
    let (share, least) = match own.element.bits() {
        16 => (2e-3, 1e-3),
        _ if own.element.is_float() => {
            (1e-4, 1e-4 * graphs::numbers(&expected).fold(0.0, f64::max))
        }
        _ => (0.0, 0.0),
    };
    let is_right = |(a, b): &(f64, f64)| (a - b).abs() <= least + share * b.abs();
    let wrong =
        graphs::numbers(&own).zip(graphs::numbers(&expected)).filter(|it| !is_right(it)).count();
    if wrong > 0 {
        return Err(format!("{name}: {wrong} results differ from the CPU's\n{}", gpu.plan).into());
    }
    println!("right: {name}");
    Ok((gpu, arguments))
}

fn results() -> Result<()> {
    for types in [["f16", "f16"], ["bf16", "f32"], ["i8", "i32"], ["f32", "f32"]] {
        for shape in [[128, 128, 256], [131, 77, 203]] {
            agreeing(&format!("{} matmul {shape:?}", types[0]), &graphs::matmul(shape, types))?;
        }
    }
    agreeing("bias and GELU", &graphs::layer([100, 136, 264]))?;
    agreeing("softmax", &graphs::softmax(37, 1000)).map(drop)
}

/// Ours over the peer's speed: the median of rounds in which they take turns. Also our seconds.
fn beside(graph: &mut Graph, peer: impl Fn() -> Result<()>) -> Result<[f64; 2]> {
    const CALLS: u32 = 20;
    let mut rounds = Vec::new();
    for _ in 0..9 {
        let start = Instant::now();
        graph.launch_again(CALLS)?;
        let own = start.elapsed().as_secs_f64();
        (0..CALLS).try_for_each(|_| peer())?;
        graph.launch_again(0)?;
        rounds.push([start.elapsed().as_secs_f64() / own - 1.0, own / f64::from(CALLS)]);
    }
    rounds.sort_by(|a, b| a[0].total_cmp(&b[0]));
    Ok(rounds[rounds.len() / 2])
}

/// Gives whether the goals hold.
fn speeds() -> Result<bool> {
    let (mut device, mut holds) = (bisel_device::open_cuda()?, true);
    let products = [
        ("f16 matmul", graphs::matmul([SIZE; 3], ["f16"; 2])),
        ("with bias and GELU", graphs::layer([SIZE; 3])),
    ];
    for (name, text) in products {
        let ((mut graph, arguments), mut matrices) = (agreeing(name, &text)?, [0; 3]);
        for (address, array) in matrices.iter_mut().zip(arguments[..2].iter().cycle()) {
            *address = device.allocate(array.bytes.len() as u64)?;
            device.upload(*address, &array.bytes)?;
        }
        let [share, seconds] = beside(&mut graph, peers::gemm(SIZE as i32, matrices)?)?;
        let rate = 2e-12 * SIZE.pow(3) as f64 / seconds;
        println!(
            "{name} at {SIZE}^3: {rate:.0} TFLOP/s, {share:.2} of cuBLAS's plain product (goal {GEMM_GOAL})"
        );
        holds &= share >= GEMM_GOAL;
    }
    let ((mut graph, _), bytes) =
        (agreeing("large softmax", &graphs::softmax(SOFTMAX_ROWS, SIZE))?, 4 * SOFTMAX_ROWS * SIZE);
    let [share, seconds] = beside(
        &mut graph,
        peers::copy(device.allocate(bytes)?, device.allocate(bytes)?, bytes as usize)?,
    )?;
    let rate = 2e-9 * bytes as f64 / seconds;
    println!(
        "softmax of {SOFTMAX_ROWS} x {SIZE}: {rate:.0} GB/s, {share:.2} of a copy (goal {SOFTMAX_GOAL})"
    );
    Ok(holds && share >= SOFTMAX_GOAL)
}

fn check() -> Result<()> {
    let is_quick = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => false,
        [only] if only == "--results-only" => true,
        _ => return Err("the only flag is --results-only".into()),
    };
    println!("on {}", bisel_device::open_cuda()?.properties().name);
    results()?;
    if is_quick || speeds()? {
        Ok(())
    } else {
        Err("the results are right, but a goal for speed is missed".into())
    }
}

fn main() -> ExitCode {
    check()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
