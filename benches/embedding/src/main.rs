//! Times Bisel, Cranelift and LLVM from the first builder call to callable code, on the same
//! functions, and prints the table of `docs/performance.md`. The peers use one thread; Bisel is timed
//! with one, and with its default of one per core.
//!
//! What a long-running host sets up once is outside the times, and so is freeing the code.

mod program;
mod with_bisel;
mod with_cranelift;
mod with_llvm;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use program::{Code, MEMORY_WORDS, Program};

trait Peer {
    /// Gives each function's address.
    fn compile(&mut self, program: &Program) -> Vec<*const u8>;
    fn free(&mut self);
}

/// Gives the mean seconds of that many compilations, and a digest of what the code computes.
fn measure(peer: &mut dyn Peer, program: &Program, count: u32) -> (f64, i64) {
    let (mut seconds, mut digest) = (0.0, 0i64);
    for _ in 0..count {
        let start = Instant::now();
        let addresses = black_box(peer.compile(program));
        seconds += start.elapsed().as_secs_f64();
        let mut memory = [3; MEMORY_WORDS];
        digest = addresses.iter().fold(0, |digest, &address| {
            // SAFETY: every generated function has this type, and stays within the memory.
            let result =
                unsafe { std::mem::transmute::<*const u8, Code>(address)(digest, 7, &mut memory) };
            memory.iter().fold(result, |digest, word| digest.wrapping_mul(31) ^ word)
        });
        peer.free();
    }
    (seconds / f64::from(count), digest)
}

fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn resident_kilobytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).expect("it is listed");
    line.trim_end_matches("kB").trim().parse().expect("it is a number")
}

fn main() {
    let (small, mut ours) = (Program::small(), with_bisel::Bisel::new(None));
    measure(&mut ours, &small, 1000);
    let before = resident_kilobytes();
    measure(&mut ours, &small, 100_000);
    let after = resident_kilobytes();

    let (mut cranelift, mut llvm) = (with_cranelift::Cranelift::new(), with_llvm::Llvm::new());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut alone = with_bisel::Bisel::new(Some(NonZeroUsize::MIN));
    println!("| program | Cranelift | LLVM | threads | Bisel | over Cranelift | over LLVM |");
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    for (name, program, count) in [
        ("one function", small, 200),
        ("large, with variables", Program::large(true), 1),
        ("large, in SSA form", Program::large(false), 1),
    ] {
        let mut round = || {
            let peers: [&mut dyn Peer; 4] = [&mut cranelift, &mut llvm, &mut alone, &mut ours];
            let outcomes = peers.map(|peer| measure(peer, &program, count));
            assert!(outcomes.iter().all(|it| it.1 == outcomes[0].1), "the peers' code disagrees");
            outcomes.map(|outcome| outcome.0)
        };
        let rounds: Vec<_> = (0..15).map(|_| round()).collect();
        let time = |peer: usize| match median(rounds.iter().map(|round| round[peer])) {
            seconds @ ..0.005 => format!("{:.1} µs", seconds * 1e6),
            seconds => format!("{:.1} ms", seconds * 1e3),
        };
        for (own, threads) in [(2, 1), (3, cores)] {
            let [cranelift, llvm] =
                [0, 1].map(|peer| median(rounds.iter().map(|it| it[peer] / it[own])));
            let (size, peers) = (program.instruction_count(), [0, 1].map(time).join(" | "));
            println!(
                "| {name} ({size}) | {peers} | {threads} | {} | {cranelift:.1}× | {llvm:.1}× |",
                time(own)
            );
        }
    }
    println!("\nResident memory around 100,000 functions: {before} KiB, then {after} KiB");
}
