//! `bisel fuzz`: runs seeded programs on each target, and compares what they leave in memory with what
//! the interpreter does.
//!
//! The interpreter gets a program as it was generated, and the compiler gets its text, so the writer and
//! the reader are tested too.

mod trial;

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use bisel::OptLevel;
use bisel::internal::{ARCHITECTURES, architecture_for};
use bisel_tools::Repertoire;

use super::{save, say};
use trial::{Bench, Fault, Outcome, Subject};

/// Programs that are linked and run together.
const BATCH: u64 = 100;

/// Compare compiled random programs with the interpreter, and shrink any that differ
#[derive(clap::Parser)]
#[command(name = "fuzz")]
pub struct Fuzz {
    /// The programs
    #[arg(long, value_name = "FIRST-LAST", default_value = "1-1000", value_parser = range)]
    seeds: RangeInclusive<u64>,
    /// An architecture; may be repeated [default: all]
    #[arg(long = "target", value_name = "NAME")]
    targets: Vec<String>,
    /// An optimisation level; may be repeated
    #[arg(short = 'O', value_name = "LEVEL", default_values = ["0", "2"])]
    levels: Vec<OptLevel>,
    /// Let this compiler, such as `llc -O0`, do every other function, which tests the ABI
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
    /// Where failures are saved
    #[arg(short, value_name = "FOLDER", default_value = "fuzz-failures")]
    output: PathBuf,
    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value = "10")]
    failures: NonZeroUsize,
    /// The most threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn range(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse::<u32>(), last.parse::<u32>()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first.into()..=last.into()),
        _ => Err("expected a number, or two in order with `-` between them".into()),
    }
}

struct Campaign<'a> {
    arguments: &'a Fuzz,
    next: AtomicU64,
    done: AtomicU64,
    skipped: AtomicU64,
    failures: AtomicUsize,
}

pub fn run(arguments: Fuzz) -> Result<(), String> {
    let named = arguments
        .targets
        .iter()
        .map(|name| architecture_for(name).map_err(|error| format!("error: {error}")));
    let architectures = if arguments.targets.is_empty() {
        ARCHITECTURES.to_vec()
    } else {
        named.collect::<Result<_, _>>()?
    };
    let (first, count) =
        (*arguments.seeds.start(), arguments.seeds.end() - arguments.seeds.start() + 1);
    let campaign = Campaign {
        arguments: &arguments,
        next: first.into(),
        done: 0.into(),
        skipped: 0.into(),
        failures: 0.into(),
    };
    let jobs = arguments
        .jobs
        .or_else(|| std::thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get);
    let work = || {
        let benches = architectures.iter().flat_map(|architecture| {
            let peer = arguments.peer.as_deref();
            arguments.levels.iter().map(move |&level| Bench::new(architecture, level, peer))
        });
        campaign.work(&benches.collect::<Result<Vec<_>, _>>()?)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..count.div_ceil(BATCH).min(jobs as u64)).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let (done, failures) = (campaign.done.load(Relaxed), campaign.failures());
    let names: Vec<_> = architectures.iter().map(|it| it.names[0]).collect();
    let skipped = match campaign.skipped.load(Relaxed) {
        0 => String::new(),
        count => format!(", less {count} runs that the peer cannot compile"),
    };
    let summary = format!("{done} programs on {}{skipped}: {failures} failed", names.join(", "));
    if failures > 0 {
        return Err(format!("error: {summary}"));
    }
    writeln!(std::io::stdout(), "{summary}").map_err(|error| format!("error: {error}"))
}

impl Campaign<'_> {
    fn failures(&self) -> usize {
        self.failures.load(Relaxed)
    }

    fn work(&self, benches: &[Bench]) -> Result<(), String> {
        let Fuzz { seeds, peer, failures: limit, .. } = self.arguments;
        let repertoire = if peer.is_some() { Repertoire::Portable } else { Repertoire::Everything };
        while self.failures() < limit.get() {
            let first = self.next.fetch_add(BATCH, Relaxed);
            let batch = first..=(first + BATCH - 1).min(*seeds.end());
            if batch.is_empty() {
                break;
            }
            for alike in benches.chunk_by(|a, b| a.pointer() == b.pointer()) {
                let generate = |seed| Subject::generate(alike[0].pointer(), seed, repertoire);
                let subjects = batch.clone().map(generate).collect::<Result<Vec<_>, _>>()?;
                alike.iter().try_for_each(|bench| self.check(bench, &subjects))?;
            }
            let count = batch.count() as u64;
            let done = self.done.fetch_add(count, Relaxed) + count;
            if done.is_multiple_of(10 * BATCH) {
                say(format_args!("{done} programs"));
            }
        }
        Ok(())
    }

    fn check(&self, bench: &Bench, subjects: &[Subject]) -> Result<(), String> {
        for (subject, outcome) in subjects.iter().zip(bench.check(subjects)?) {
            match outcome {
                Outcome::Wrong(fault) if self.failures() < self.arguments.failures.get() => {
                    self.failures.fetch_add(1, Relaxed);
                    self.report(bench, subject, fault)?;
                }
                Outcome::Skipped => _ = self.skipped.fetch_add(1, Relaxed),
                _ => {}
            }
        }
        Ok(())
    }

    fn report(&self, bench: &Bench, subject: &Subject, fault: Fault) -> Result<(), String> {
        let folder = &self.arguments.output;
        let name = format!("{}{}-{}", bench.name(), bench.level_flag(), subject.seed);
        say(format_args!("{name}: {}; reducing it", fault.description));
        let path = folder.join(name + ".ll");
        std::fs::create_dir_all(folder)
            .map_err(|error| format!("{}: error: cannot make it: {error}", folder.display()))?;
        let (text, size) = bench.reduce(subject, fault)?;
        save(&path, None, &text)?;
        say(format_args!("wrote {}, with {size} instructions", path.display()));
        Ok(())
    }
}
