//! Takes one function after another from finished IR to machine code, in memory that it reuses.

use bisel_emit::{Batch, Code, Features};
use bisel_ir::Function;
use bisel_target::legalize::Legalizer;
use bisel_target::{Backend, Linking, Refusal, Tier};

use crate::FileType;
use crate::timings::{Phase, Stopwatch};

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

pub struct Worker {
    legalizer: Legalizer,
    tier: Box<dyn Tier>,
    pub watch: Stopwatch,
}

impl Worker {
    pub fn new(backend: &'static Backend, file_type: FileType, is_timed: bool) -> Worker {
        let watch = Stopwatch::start(is_timed);
        let tier = (backend.fast_tier)(file_type == FileType::Assembly);
        Worker { legalizer: Legalizer::new(backend), tier, watch }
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
        let legal = self.legalizer.run(function, features)?;
        self.watch.lap(Phase::Legalize);
        let code = self.tier.compile(legal, features, linking)?;
        out.add(order, [function, legal], code, linking);
        self.watch.lap(Phase::Generate);
        Ok(())
    }

    /// The first half of [`compile`](Worker::compile), for when another worker may do the second.
    #[inline]
    pub fn legalize_in_place(
        &mut self,
        function: &mut Function,
        features: Features,
    ) -> Result<(), Refusal> {
        self.legalizer.run_in_place(function, features)
    }

    /// The second half.
    #[inline]
    pub fn generate(
        &mut self,
        order: usize,
        legal: &Function,
        features: Features,
        linking: &Linking,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        let code = self.tier.compile(legal, features, linking)?;
        out.add(order, [legal, legal], code, linking);
        Ok(())
    }
}
