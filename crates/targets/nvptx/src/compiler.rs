//! Takes one function after another from generic IR to text, in memory that it reuses.

use std::collections::BTreeSet;

use bisel_emit::Features;
use bisel_ir::{Function, Module, Symbol};
use bisel_simplify::{Pass, Preparer, Recipe};
use bisel_target::tape::Selection;
use bisel_target::{Addressing, Refusal};

use crate::abi::Prototype;
use crate::lower::{Lowering, Subject};
use crate::{ARCHITECTURE, Machine};

/// None of these passes copies an instruction with an effect, or puts it under another condition.
const RECIPE: Recipe = Recipe {
    before_legalizing: &[Pass::CleanUp, Pass::Combine],
    after_legalizing: &[Pass::Recombine],
    addressing: Addressing {
        shifts: 0,
        shift_matches_size: false,
        index_with_offset: false,
        min_offset: -(1 << 23),
        max_offset: (1 << 23) - 1,
        registers: 64,
        cheap_selects: true,
        cheap_float_selects: true,
        compares_words: true,
        fast_unaligned: false,
    },
    // The assembler makes those trades, and knows the machine.
    for_size: true,
};

/// A compiled function, kept until the whole module can be written.
pub struct Routine {
    pub(crate) symbol: Symbol,
    pub(crate) prototype: Prototype,
    /// From brace to brace.
    pub(crate) body: String,
    pub(crate) needs: Needs,
}

/// What must come before a body.
#[derive(Default)]
pub(crate) struct Needs {
    pub symbols: BTreeSet<Symbol>,
    /// The functions that it calls by name, each as it takes them to be.
    pub callees: Vec<(Symbol, Prototype)>,
    /// The definitions of runtime routines.
    pub runtime: BTreeSet<&'static str>,
    pub has_assembly: bool,
}

pub struct Compiler {
    optimizes: bool,
    /// Whether every plain access is aligned, and to global memory.
    pub(crate) assumes_global: bool,
    preparer: Preparer,
    selection: Selection,
}

impl Compiler {
    pub fn new(optimizes: bool) -> Compiler {
        let preparer = Preparer::new(&ARCHITECTURE, optimizes);
        Compiler { optimizes, assumes_global: false, preparer, selection: Selection::default() }
    }

    pub fn compile(
        &mut self,
        function: &Function,
        module: &Module,
        features: Features,
    ) -> Result<Routine, Refusal> {
        if module.function_info(function.symbol).naked {
            return Err(Refusal::new("a `naked` function is not supported in PTX"));
        }
        let legal = match self.optimizes {
            true => self.preparer.optimize(function, (module, features), &RECIPE)?,
            false => self.preparer.legalize(function, features)?,
        };
        let subject =
            Subject { function: legal, module, features, assumes_global: self.assumes_global };
        self.selection.run::<Machine>(subject, |_| ());
        let routine = Lowering::new(subject, &self.selection.tape).run();
        routine.map_err(|it| if std::ptr::eq(function, legal) { it } else { it.unplaced() })
    }
}
