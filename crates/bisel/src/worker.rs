//! Takes one function after another from finished IR to machine code, in memory that it reuses.

use bisel_emit::{Batch, Features};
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
        out.batch.add(order, legal, code, linking.module, linking.platform);
        out.described.extend(bisel_dwarf::Function::new(order, function, legal, code));
        self.watch.lap(Phase::Generate);
        Ok(())
    }
}
