//! The whole job: read the module's tables, compile its functions on all cores, write the output.
//!
//! Each worker takes the next function, decodes it, legalizes it and compiles it, with buffers of
//! its own. Neither the output nor the error reported depends on how the work was shared.

mod resume;

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use bisel_emit::Batch;
use bisel_ir::{Function, Module};
use bisel_target::Refusal;
use bisel_text::Writer;

use crate::graphs::gpu;
use crate::guard::guard;
use crate::input::{self, Bodies, from_reader};
use crate::target::Target;
use crate::timings::{Phase, Stopwatch};
use crate::worker::{Compiled, Setting, Worker};
use crate::write::{assemble_module, write};
use crate::{Error, Options, Timings};

/// Fewer instructions than this do not pay for a thread.
const WEIGHT_PER_THREAD: usize = 10_000;
/// The readers' limits on nesting are made for this.
const STACK_SIZE: usize = 8 << 20;

/// Compiles a module of LLVM IR, as bitcode or as text, and writes the result to `output`.
///
/// The input may also be MLIR: a graph in `linalg` and the dialects around it, the text that the
/// command's `-stop-after` writes, or machine operations that were written by hand.
/// Those always go through the optimising tier.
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
    let watch = Stopwatch::start(options.time_passes);
    if let Some(api) = gpu::api_of(input, options)? {
        let written = output.write_all(&gpu::Offloaded::read(input, api, options)?.code);
        return written
            .map(|()| watch.timings)
            .map_err(|error| Error::new(format!("cannot write the output: {error}")));
    }
    let (mut module, bodies, options) =
        guard("reading the module", || input::read(input, options)).map_err(Error::new)??;
    adjust(&mut module);
    compile_read(input, (module, bodies), &options, watch, output)
}

pub(crate) fn compile_read(
    input: &[u8],
    (module, bodies): (Module, Bodies),
    options: &Options,
    mut watch: Stopwatch,
    output: &mut dyn Write,
) -> Result<Timings, Error> {
    let control = &options.control;
    let mut target = Target::choose(&module, options)?;
    if let Bodies::Graph(_) = bodies {
        crate::graphs::adjust(&mut target, options)?;
    }
    if matches!(&bodies, Bodies::Text(bodies, _) if !bodies.suits(target.registers("reading machine IR")?))
    {
        return Err(Error::new("the text is for another target"));
    }
    let module_asm =
        guard("assembling", || assemble_module(&module, &target)).map_err(Error::new)??;
    let model = target.relocation_model;
    let direct: Vec<_> = module.symbols.iter().map(|data| model.is_direct(data)).collect();
    watch.lap(Phase::Tables);
    let mut timings = watch.timings;

    let writer = target
        .backend
        .filter(|_| control.prints())
        .map(|backend| Writer::new(&module, backend, control.in_generic_form, control.encoding));
    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(bodies.len()));
    let job = Job {
        input,
        options,
        module: &module,
        bodies: &bodies,
        target: &target,
        direct: &direct,
        writer: writer.as_ref(),
        next,
        end,
    };
    let compiled = job.run(&mut timings)?;
    if let Some(writer) = writer.filter(|_| control.stops()) {
        let mut functions: Vec<_> = compiled.iter().flat_map(|it| &it.printed).collect();
        functions.sort_by_key(|function| function.0);
        let plan = control.plan()?;
        let settings = input::settings(&module, &target, options, plan.last_pass(bodies.after()));
        let text = writer.module(&settings, functions.into_iter().map(|function| &*function.1));
        let written = output.write_all(text.as_bytes()).map(|()| timings);
        return written.map_err(|error| Error::new(format!("cannot write the output: {error}")));
    }

    let written = guard("writing the output", || {
        write(module, module_asm, compiled, &target, options, output)
    });
    timings.add(&written.map_err(Error::new)??);
    Ok(timings)
}

struct Job<'a> {
    input: &'a [u8],
    options: &'a Options,
    module: &'a Module,
    bodies: &'a Bodies<'a>,
    target: &'a Target,
    direct: &'a [bool],
    writer: Option<&'a Writer<'a>>,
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
            let (batch, own) = outcome.map_err(|(index, error)| {
                self.options.control.log.end_at(index);
                error
            })?;
            timings.add(&own);
            Ok(batch)
        };
        outcomes.into_iter().map(keep).collect()
    }

    /// `share` is the weight that this worker can expect.
    fn work(&self, share: usize) -> Outcome {
        let mut worker = Worker::new(self.target, self.options);
        let optimizes = self.options.opt_level != crate::OptLevel::None;
        let (mut decoder, mut function) = (None, Function::default());
        let mut compiled = Compiled { batch: Batch::with_room_for(share), ..Compiled::default() };
        let mut compile = |index: usize| {
            let bodies = match (self.bodies, &mut worker) {
                (Bodies::Llvm(bodies), _) => bodies,
                (Bodies::Text(bodies, _), Worker::Registers(tiers)) => {
                    return self.resume(bodies, index, tiers, &mut function, &mut compiled);
                }
                (Bodies::Graph(functions), _) => {
                    return worker
                        .compile(
                            self.setting(index)?,
                            self.writer,
                            &functions[index].0,
                            &mut compiled,
                        )
                        .map_err(|refusal| self.refused(index, refusal));
                }
                _ => unreachable!("text has been refused for a target without registers"),
            };
            let decoder =
                decoder.get_or_insert_with(|| bodies.decoder(self.module).with_hints(optimizes));
            guard("reading", || decoder.decode(index, &mut function))
                .map_err(|fault| self.named(index, fault))?
                .map_err(|error| from_reader(error, self.input))?;
            worker.watch().lap(Phase::Bodies);
            worker
                .compile(self.setting(index)?, self.writer, &function, &mut compiled)
                .map_err(|refusal| self.refused(index, refusal))
        };
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            if index >= self.end.load(Relaxed) {
                return Ok((compiled, std::mem::take(&mut worker.watch().timings)));
            }
            if let Err(error) = compile(index) {
                self.end.fetch_min(index, Relaxed);
                return Err((index, error));
            }
        }
    }

    fn setting(&self, index: usize) -> Result<Setting<'_>, Error> {
        let info = self.module.function_info(self.bodies.symbol(index));
        let features = (self.target.features(info.cpu))
            .map_err(|error| self.refused(index, Refusal::new(error.to_string())))?;
        Ok(Setting {
            order: index,
            features,
            module: self.module,
            model: self.target.relocation_model,
            direct: self.direct,
        })
    }

    fn name(&self, index: usize) -> String {
        self.module.display_name(self.bodies.symbol(index)).into_owned()
    }

    fn named(&self, index: usize, refusal: Refusal) -> Error {
        Error::new(refusal.message).in_function(Some(self.name(index)))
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
        // The alias is the last symbol, and each tier will look for it.
        let ir = b"declare void @other() define ptr @f() { ret ptr @own } @own = thread_local alias i8, ptr @real @real = thread_local global i8 0";
        let spoil = |module: &mut Module| module.symbols.truncate(3);

        let error = compile_adjusted(ir, &Options::default(), spoil, &mut Vec::new()).unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with("in function `f`: internal error while selecting"),
            "{message}"
        );
        assert!(message.contains("`bisel reduce --same-error FILE -- FLAGS`"), "{message}");

        let options = Options { opt_level: crate::OptLevel::Speed, ..Options::default() };
        let error = compile_adjusted(ir, &options, spoil, &mut Vec::new()).unwrap_err();
        assert!(error.to_string().contains("`f`: internal error while encoding"), "{error}");

        // A pass asks whether what is loaded is constant.
        let ir = b"declare void @other() define i8 @f() { %x = load i8, ptr @own  ret i8 %x } @own = alias i8, ptr @real @real = global i8 0";
        let error = compile_adjusted(ir, &options, spoil, &mut Vec::new()).unwrap_err();
        assert!(error.to_string().contains("internal error while running the pass `"), "{error}");
    }
}
