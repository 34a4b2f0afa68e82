//! Takes one function after another from finished IR to machine code, in memory that it reuses.

use bisel_emit::{Batch, Code, Features};
use bisel_ir::{Function, Module};
use bisel_opt::{Optimizer, Settings, Stop};
use bisel_target::legalize::Legalizer;
use bisel_target::{Backend, Linking, Refusal, Tier};

use crate::guard::guard;
use crate::timings::{Phase, Stopwatch};
use crate::{FileType, OptLevel, Options};

const LEGALIZING: &str = "legalizing";
const GENERATING: &str = "selecting, allocating and encoding";

/// Functions that wait for their module to be written.
#[derive(Default)]
pub struct Compiled {
    pub batch: Batch,
    pub described: Vec<bisel_dwarf::Function>,
}

impl Compiled {
    #[inline]
    fn add(
        &mut self,
        order: usize,
        [original, legal]: [&Function; 2],
        code: &Code,
        linking: &Linking,
    ) {
        self.batch.add(order, legal, code, linking.module, linking.platform);
        self.described.extend(bisel_dwarf::Function::new(order, original, legal, code));
    }
}

/// Its parts start each function afresh, so it stays usable even after an internal error.
pub struct Worker {
    legalizer: Legalizer,
    tier: Box<dyn Tier>,
    /// Unless the level is 0. It may leave a function to the other tier.
    optimizer: Option<Box<Optimizer>>,
    pub watch: Stopwatch,
}

impl Worker {
    pub fn new(backend: &'static Backend, options: &Options) -> Worker {
        let watch = Stopwatch::start(options.time_passes);
        let (listing, verify) =
            (options.file_type == FileType::Assembly, options.verify_machine_code);
        let settings = Settings { for_size: options.opt_level == OptLevel::Size, listing, verify };
        let optimizer = (options.opt_level != OptLevel::None)
            .then(|| Box::new(Optimizer::new(backend, settings)));
        Worker {
            legalizer: Legalizer::new(backend),
            tier: (backend.fast_tier)(listing),
            optimizer,
            watch,
        }
    }

    /// `order` is the function's place in the output.
    #[inline]
    pub fn compile(
        &mut self,
        order: usize,
        function: &Function,
        features: Features,
        linking: &Linking,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        self.compile_knowing(linking.module, order, function, features, linking, out)
    }

    /// `known` is all that the optimiser may assume of the module.
    #[inline]
    fn compile_knowing(
        &mut self,
        known: &Module,
        order: usize,
        function: &Function,
        features: Features,
        linking: &Linking,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        if let Some(optimizer) = &mut self.optimizer {
            let outcome = guard("optimizing", || {
                let (legal, code) = optimizer.compile(
                    function,
                    features,
                    &Linking { module: known, ..*linking },
                )?;
                out.add(order, [function, legal], code, linking);
                Ok(())
            })?;
            self.watch.lap(Phase::Generate);
            match outcome {
                Ok(()) => return Ok(()),
                Err(Stop::Refused(refusal)) => return Err(refusal),
                Err(Stop::Declined(_)) => {}
            }
        }
        let legal = guard(LEGALIZING, || self.legalizer.run(function, features))??;
        self.watch.lap(Phase::Legalize);
        generate(&mut *self.tier, order, [function, legal], features, linking, out)?;
        self.watch.lap(Phase::Generate);
        Ok(())
    }

    /// The first half of [`compile`](Worker::compile), for when another worker may do the second.
    /// The optimiser wants the function as it is, so then this only finds what would be refused.
    #[inline]
    pub fn prepare(&mut self, function: &mut Function, features: Features) -> Result<(), Refusal> {
        guard(LEGALIZING, || match self.optimizer {
            Some(_) => self.legalizer.run(function, features).map(drop),
            None => self.legalizer.run_in_place(function, features),
        })?
    }

    /// The second half. Of a module that is still growing, the optimiser sees only an outline.
    #[inline]
    pub fn generate(
        &mut self,
        outline: &Module,
        order: usize,
        prepared: &Function,
        features: Features,
        linking: &Linking,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        match self.optimizer {
            Some(_) => self.compile_knowing(outline, order, prepared, features, linking, out),
            None => generate(&mut *self.tier, order, [prepared; 2], features, linking, out),
        }
    }
}

#[inline]
fn generate(
    tier: &mut dyn Tier,
    order: usize,
    functions: [&Function; 2],
    features: Features,
    linking: &Linking,
    out: &mut Compiled,
) -> Result<(), Refusal> {
    guard(GENERATING, || {
        tier.compile(functions[1], features, linking)
            .map(|code| out.add(order, functions, code, linking))
    })?
}
