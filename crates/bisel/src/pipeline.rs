//! The whole job: read the module's tables, compile its functions on all cores, write the output.
//!
//! Each worker takes the next function, decodes it, legalizes it and compiles it, with buffers of
//! its own. Neither the output nor the error reported depends on how the work was shared.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use bisel_emit::{Batch, Features, Output, SectionOptions, Source, Unit, link, to_bytes, to_text};
use bisel_ir::{Function, Module};
use bisel_llvm::Bodies;
use bisel_target::legalize::Legalizer;
use bisel_target::{Linking, Refusal};

use crate::target::Target;
use crate::timings::{Phase, Stopwatch};
use crate::{Error, FileType, Options, Timings};

/// Fewer instructions than this do not pay for a thread.
const WEIGHT_PER_THREAD: usize = 10_000;
/// The readers' limits on nesting are made for this.
const STACK_SIZE: usize = 8 << 20;

/// Compiles a module of LLVM IR, as bitcode or as text, and writes the result to `output`.
///
/// Nothing is written unless the whole module has compiled.
pub fn compile(input: &[u8], options: &Options, output: &mut dyn Write) -> Result<Timings, Error> {
    let mut watch = Stopwatch::start(options.time_passes);
    let (mut module, bodies) =
        bisel_llvm::read(input).map_err(|error| from_reader(error, input))?;
    let target = Target::choose(&module, options)?;
    let platform = target.backend.platform;
    let module_asm = assemble_module(&module, &target)?;
    let linking = Linking::new(&module, platform, target.relocation_model);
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
    let (batches, described): (Vec<_>, Vec<_>) = job.run(&mut timings)?.into_iter().unzip();

    let mut watch = Stopwatch::start(options.time_passes);
    let mut functions = Output::merge(&batches, target.features(0)?);
    let (described, is_listing) =
        (described.into_iter().flatten().collect(), options.file_type == FileType::Assembly);
    functions.debug = bisel_dwarf::write(&module, described, target.backend.platform, is_listing);
    watch.lap(Phase::Describe);
    let own = module_asm.iter().map(|(unit, _)| (None, unit));
    let mut units = own.chain(Output::inline_units(&batches)).peekable();
    if options.file_type == FileType::Object {
        functions.units = link(&mut module, units).map_err(Error::new)?;
    } else if units.peek().is_some() {
        // In a listing the assembly speaks for itself, so the module must stay as it is.
        functions.units = link(&mut module.clone(), units).map_err(Error::new)?;
        functions.module_listing.extend(module_asm.iter().flat_map(|(_, text)| to_bytes(text)));
    }
    let sections = SectionOptions {
        function_sections: options.function_sections,
        data_sections: options.data_sections,
    };
    let written = match options.file_type {
        FileType::Object => bisel_emit::elf::Object::new(&module, &functions, platform, sections)
            .map_err(Error::new)?
            .write_to(output),
        FileType::Assembly => output.write_all(
            &bisel_emit::asm::write(&module, &functions, platform, sections).map_err(Error::new)?,
        ),
    };
    written.map_err(|error| Error::new(format!("cannot write the output: {error}")))?;
    watch.lap(Phase::Write);
    timings.add(&watch.timings);
    Ok(timings)
}

/// The unit that the module's own assembly makes, and its text for a listing.
fn assemble_module(module: &Module, target: &Target) -> Result<Option<(Unit, String)>, Error> {
    if module.asm.is_empty() {
        return Ok(None);
    }
    let (platform, text) = (target.backend.platform, &to_text(&module.asm));
    // It runs wherever the functions do, so it may use no more than all of them have.
    let named = (1..module.cpus.len() as u32).filter_map(|cpu| target.features(cpu).ok());
    let features = named.fold(target.features(0)?, |common, own| Features(common.0 & own.0));
    let source = Source { text, features, is_alternative: false, origin: None, is_naked: false };
    let unit = (platform.syntax.assemble)(&source)
        .map_err(|cause| Error::new(format!("in module assembly: {cause}")))?;
    let listing = bisel_asm::inline::listing(text, platform, false, features);
    Ok(Some((unit, (platform.feature_directives)(features) + "\t.text\n" + &listing)))
}

fn from_reader(error: bisel_llvm::Error, input: &[u8]) -> Error {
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
type Compiled = (Batch, Vec<bisel_dwarf::Function>);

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
        let backend = self.target.backend;
        let mut watch = Stopwatch::start(self.options.time_passes);
        let (mut decoder, mut function) = (self.bodies.decoder(self.module), Function::default());
        let mut legalizer = Legalizer::new(backend);
        let mut tier = (backend.fast_tier)(self.options.file_type == FileType::Assembly);
        let (mut batch, mut described) = (Batch::with_room_for(share), Vec::new());
        let mut compile = |index: usize| {
            decoder.decode(index, &mut function).map_err(|error| from_reader(error, self.input))?;
            watch.lap(Phase::Bodies);
            let features = self.features(index)?;
            let legal = legalizer
                .run(&function, features)
                .map_err(|refusal| self.refused(index, refusal))?;
            watch.lap(Phase::Legalize);
            let code = tier
                .compile(legal, features, &self.linking)
                .map_err(|refusal| self.refused(index, refusal))?;
            batch.add(index, legal, code, self.module, backend.platform);
            described.extend(bisel_dwarf::Function::new(index, &function, legal, code));
            watch.lap(Phase::Generate);
            Ok(())
        };
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            if index >= self.end.load(Relaxed) {
                return Ok(((batch, described), watch.timings));
            }
            if let Err(error) = compile(index) {
                self.end.fetch_min(index, Relaxed);
                return Err((index, error));
            }
        }
    }

    fn features(&self, index: usize) -> Result<Features, Error> {
        let info = self.module.function_info(self.bodies.symbol(index));
        self.target
            .features(info.cpu)
            .map_err(|error| self.refused(index, Refusal::new(error.to_string())))
    }

    fn refused(&self, index: usize, refusal: Refusal) -> Error {
        let name = self.module.display_name(self.bodies.symbol(index)).into_owned();
        Error::new(refusal.message)
            .in_function(Some(name))
            .at(self.input, self.bodies.locate(self.module, index, refusal.at))
    }
}
