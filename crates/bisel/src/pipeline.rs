//! The whole job: read the module's tables, compile its functions on all cores, write the output.
//!
//! Each worker takes the next function, decodes it, legalizes it and compiles it, with buffers of
//! its own. Neither the output nor the error reported depends on how the work was shared.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use bisel_emit::Batch;
use bisel_ir::{Function, Module};
use bisel_llvm::Bodies;
use bisel_target::{Linking, Refusal};

use crate::guard::guard;
use crate::target::Target;
use crate::timings::{Phase, Stopwatch};
use crate::worker::{Compiled, Worker};
use crate::write::{assemble_module, write};
use crate::{Error, Options, Timings};

/// Fewer instructions than this do not pay for a thread.
const WEIGHT_PER_THREAD: usize = 10_000;
/// The readers' limits on nesting are made for this.
const STACK_SIZE: usize = 8 << 20;

/// Compiles a module of LLVM IR, as bitcode or as text, and writes the result to `output`.
///
/// Nothing is written unless the whole module has compiled.
pub fn compile(input: &[u8], options: &Options, output: &mut dyn Write) -> Result<Timings, Error> {
    compile_adjusted(input, options, |_| (), output)
}

pub(crate) fn compile_adjusted(
    input: &[u8],
    options: &Options,
    adjust: fn(&mut Module),
    output: &mut dyn Write,
) -> Result<Timings, Error> {
    let mut watch = Stopwatch::start(options.time_passes);
    let (mut module, bodies) = guard("reading the module", || bisel_llvm::read(input))
        .map_err(Error::new)?
        .map_err(|error| from_reader(error, input))?;
    adjust(&mut module);
    let target = Target::choose(&module, options)?;
    let platform = target.backend.platform;
    let module_asm =
        guard("assembling", || assemble_module(&module, &target)).map_err(Error::new)??;
    let model = target.relocation_model;
    let direct: Vec<_> = module.symbols.iter().map(|data| model.is_direct(data)).collect();
    let linking = Linking { module: &module, platform, model, direct: &direct };
    watch.lap(Phase::Tables);
    let mut timings = watch.timings;

    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(bodies.len()));
    let job = Job {
        input,
        options,
        module: &module,
        bodies: &bodies,
        target: &target,
        linking,
        next,
        end,
    };
    let compiled = job.run(&mut timings)?;

    let written = guard("writing the output", || {
        write(module, module_asm, compiled, &target, options, output)
    });
    timings.add(&written.map_err(Error::new)??);
    Ok(timings)
}

pub(crate) fn from_reader(error: bisel_llvm::Error, input: &[u8]) -> Error {
    Error::new(error.message).in_function(error.function).at(input, error.span)
}

struct Job<'a> {
    input: &'a [u8],
    options: &'a Options,
    module: &'a Module,
    bodies: &'a Bodies<'a>,
    target: &'a Target,
    linking: Linking<'a>,
    /// The next function to take, and the first that need not be: past the last, or one that failed.
    next: AtomicUsize,
    end: AtomicUsize,
}

/// A worker's functions, or the number of the one that stopped it.
type Outcome = Result<(Compiled, Timings), (usize, Error)>;

impl Job<'_> {
    fn run(&self, timings: &mut Timings) -> Result<Vec<Compiled>, Error> {
        let weight: usize = (0..self.bodies.len()).map(|index| self.bodies.weight(index)).sum();
        let threads = match (weight / WEIGHT_PER_THREAD).min(self.bodies.len()) {
            ..2 => 1,
            useful => self
                .options
                .jobs
                .or_else(|| thread::available_parallelism().ok())
                .map_or(1, |jobs| useful.min(jobs.get())),
        };
        let mut outcomes = thread::scope(|scope| {
            // If a thread cannot be had, the others do its share.
            let spawn = |_| {
                thread::Builder::new()
                    .stack_size(STACK_SIZE)
                    .spawn_scoped(scope, || self.work(weight / threads))
                    .ok()
            };
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let own = self.work(weight / threads);
            let joined = helpers.into_iter().map(|helper| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            joined.chain([own]).collect::<Vec<Outcome>>()
        });
        outcomes.sort_by_key(|outcome| {
            outcome.as_ref().map_or_else(|(index, _)| *index, |_| usize::MAX)
        });
        let keep = |outcome: Outcome| {
            let (batch, own) = outcome.map_err(|(_, error)| error)?;
            timings.add(&own);
            Ok(batch)
        };
        outcomes.into_iter().map(keep).collect()
    }

    /// `share` is the weight that this worker can expect.
    fn work(&self, share: usize) -> Outcome {
        let mut worker = Worker::new(self.target.backend, self.options);
        let optimizes = self.options.opt_level != crate::OptLevel::None;
        let mut decoder = self.bodies.decoder(self.module).with_hints(optimizes);
        let mut function = Function::default();
        let mut compiled = Compiled { batch: Batch::with_room_for(share), described: Vec::new() };
        let mut compile = |index: usize| {
            guard("reading", || decoder.decode(index, &mut function))
                .map_err(|fault| self.named(index, fault))?
                .map_err(|error| from_reader(error, self.input))?;
            worker.watch.lap(Phase::Bodies);
            worker
                .compile(index, &function, self.features(index)?, &self.linking, &mut compiled)
                .map_err(|refusal| self.refused(index, refusal))
        };
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            if index >= self.end.load(Relaxed) {
                return Ok((compiled, worker.watch.timings));
            }
            if let Err(error) = compile(index) {
                self.end.fetch_min(index, Relaxed);
                return Err((index, error));
            }
        }
    }

    fn features(&self, index: usize) -> Result<bisel_emit::Features, Error> {
        let info = self.module.function_info(self.bodies.symbol(index));
        self.target
            .features(info.cpu)
            .map_err(|error| self.refused(index, Refusal::new(error.to_string())))
    }

    fn named(&self, index: usize, refusal: Refusal) -> Error {
        let name = self.module.display_name(self.bodies.symbol(index)).into_owned();
        Error::new(refusal.message).in_function(Some(name))
    }

    fn refused(&self, index: usize, refusal: Refusal) -> Error {
        let span = self.bodies.locate(self.module, index, refusal.at);
        self.named(index, refusal).at(self.input, span)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_internal_error_names_the_function_and_the_stage() {
        // The alias is the last symbol, and the tier will look for it.
        let ir = b"declare void @other() define ptr @f() { ret ptr @own } @own = thread_local alias i8, ptr @real @real = thread_local global i8 0";
        let spoil = |module: &mut Module| module.symbols.truncate(3);

        let error = compile_adjusted(ir, &Options::default(), spoil, &mut Vec::new()).unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with("in function `f`: internal error while selecting"),
            "{message}"
        );
        assert!(message.contains("`bisel reduce --same-error FILE`"), "{message}");
    }
}
