//! Makes functions legal for a target that has no machine SSA, with or without the generic passes.

use bisel_emit::Features;
use bisel_ir::{Function, Module};
use bisel_target::legalize::Legalizer;
use bisel_target::{Addressing, Architecture, Refusal};

use crate::{Environment, Pass, Simplifier};

/// How one target wants its functions optimised.
pub struct Recipe {
    pub before_legalizing: &'static [Pass],
    pub after_legalizing: &'static [Pass],
    pub addressing: Addressing,
    pub for_size: bool,
}

/// Prepares one function after another, in memory that it reuses.
pub struct Preparer {
    legalizer: Legalizer,
    simplifier: Simplifier,
    optimized: Function,
}

impl Preparer {
    pub fn new(architecture: &'static Architecture, optimizes: bool) -> Preparer {
        let legalizer = if optimizes { Legalizer::for_optimizing } else { Legalizer::new };
        let (simplifier, optimized) = Default::default();
        Preparer { legalizer: legalizer(architecture), simplifier, optimized }
    }

    /// Runs no pass. A function that is legal already comes back itself.
    #[inline]
    pub fn legalize<'a>(
        &'a mut self,
        function: &'a Function,
        features: Features,
    ) -> Result<&'a Function, Refusal> {
        self.legalizer.run(function, features)
    }

    /// The result is legal, and keeps the debug nodes.
    pub fn optimize(
        &mut self,
        function: &Function,
        (module, features): (&Module, Features),
        recipe: &Recipe,
    ) -> Result<&Function, Refusal> {
        self.legalizer.select(features);
        self.optimized.clone_from(function);
        self.simplify(recipe, false, module);
        // The passes have numbered the instructions anew.
        self.legalizer.run_in_place(&mut self.optimized, features).map_err(Refusal::unplaced)?;
        self.simplify(recipe, true, module);
        Ok(&self.optimized)
    }

    fn simplify(&mut self, recipe: &Recipe, is_legalized: bool, module: &Module) {
        let environment = Environment {
            module,
            is_legal: &|inst| self.legalizer.is_legal(inst),
            for_size: recipe.for_size,
            is_legalized,
            addressing: recipe.addressing,
            log: None,
        };
        let passes = if is_legalized { recipe.after_legalizing } else { recipe.before_legalizing };
        self.simplifier.run_all(passes.iter().copied(), &mut self.optimized, &environment);
    }
}
