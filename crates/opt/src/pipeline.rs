//! The passes in their order. `run` runs them.

mod run;

use std::cell::RefCell;
use std::sync::Arc;

use bisel_machine::{Flow, Function, Stage};
use bisel_regalloc::{Allocator, Decision, LeastWeight, Policy};
use bisel_simplify::{Environment, Pass, Simplifier};
use bisel_target::legalize::Legalizer;
use bisel_target::{Backend, Linking, Refusal};

use crate::calls::CallLowering;
use crate::emit::Emitter;
use crate::loads::LoadFolder;
use crate::schedule::Scheduler;
use crate::select::Selector;
use crate::{Stop, copies, extensions, flags, frame, layout, pressure};
pub use run::{Level, NEEDED_TO_SELECT, level_before, pass_names};

type Run = fn(&mut Optimizer, &Linking) -> Result<(), Stop>;

/// They follow the generic passes, the legalizer, and the generic passes on legal code.
const MACHINE_PASSES: &[(&str, Run)] = &[
    ("select", Optimizer::select),
    ("lower-calls", |it, linking| {
        it.calls.run(&mut it.function)?;
        frame::choose_kind(&mut it.function, linking)
    }),
    ("trim-extensions", |it, _| {
        extensions::trim(&mut it.function);
        Ok(())
    }),
    ("fold-loads", |it, _| {
        it.loads.run(&mut it.function);
        Ok(())
    }),
    ("reuse-flags", |it, _| {
        flags::reuse_flags(&mut it.function);
        Ok(())
    }),
    ("schedule", |it, _| {
        it.scheduler.run(&mut it.function);
        Ok(())
    }),
    ("isolate-frame", |it, _| {
        frame::isolate::run(&mut it.function, &mut it.flow);
        Ok(())
    }),
    ("regalloc", Optimizer::allocate),
    ("trim-copies", |it, _| {
        copies::trim(&mut it.function, &mut it.flow);
        Ok(())
    }),
    ("lower-frame", |it, linking| frame::lower(&mut it.function, &mut it.flow, linking)),
    ("lay-out", |it, _| {
        layout::run(&mut it.function, &mut it.flow, it.for_size);
        Ok(())
    }),
];

/// The passes that would change what an author has written, and so pass a kept function by.
const IMPROVING: [&str; 5] =
    ["trim-extensions", "fold-loads", "reuse-flags", "schedule", "isolate-frame"];

/// The passes that take a function to its next stage.
const STAGES: [(&str, Stage); 5] = [
    ("select", Stage::Selected),
    ("lower-calls", Stage::CallsLowered),
    ("regalloc", Stage::Allocated),
    ("lower-frame", Stage::Framed),
    ("lay-out", Stage::LaidOut),
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Whether size counts for more than speed, in every function.
    pub for_size: bool,
    /// Whether the code can be printed as assembly.
    pub listing: bool,
    /// Whether to verify the function after each pass. With debug assertions, it is after the last.
    pub verify: bool,
    /// Whether a function that needs a spill is refused.
    pub forbids_spills: bool,
}

/// Compiles one function after another, reusing its memory.
pub struct Optimizer {
    settings: Settings,
    /// For the function at hand.
    for_size: bool,
    /// Until it is selected, only its generic function counts.
    pub function: Function,
    pub policy: Arc<dyn Policy>,
    /// Where the allocator adds its evictions, and where passes say what they decide.
    pub decisions: Option<Vec<Decision>>,
    pub notes: Option<RefCell<String>>,
    simplifier: Simplifier,
    legalizer: Legalizer,
    selector: Selector,
    calls: CallLowering,
    loads: LoadFolder,
    scheduler: Scheduler,
    allocator: Allocator,
    flow: Flow,
    emitter: Emitter,
}

impl Optimizer {
    pub fn new(backend: &'static Backend, settings: Settings) -> Optimizer {
        Optimizer {
            settings,
            for_size: settings.for_size,
            function: Function::new(backend.isa, backend.platform),
            policy: Arc::new(LeastWeight),
            decisions: None,
            notes: None,
            simplifier: Simplifier::default(),
            legalizer: Legalizer::for_optimizing(&backend.architecture),
            selector: Selector::default(),
            calls: CallLowering::default(),
            loads: LoadFolder::default(),
            scheduler: Scheduler::default(),
            allocator: Allocator::default(),
            flow: Flow::default(),
            emitter: Emitter::new(backend, settings.listing),
        }
    }

    fn simplify(
        &mut self,
        passes: impl Iterator<Item = Pass>,
        is_legalized: bool,
        linking: &Linking,
    ) {
        let environment = Environment {
            module: linking.module,
            is_legal: &|inst| self.legalizer.is_legal(inst),
            for_size: self.for_size,
            is_legalized,
            addressing: self.function.isa.addressing,
            log: self.notes.as_ref(),
        };
        self.simplifier.run_all(passes, &mut self.function.generic, &environment);
    }

    fn select(&mut self, linking: &Linking) -> Result<(), Stop> {
        let function = &mut self.function;
        function.features = (function.isa.specialize)(&function.generic, function.features);
        self.selector.cover.for_size = self.for_size;
        self.selector.run(function, linking)
    }

    fn allocate(&mut self, _: &Linking) -> Result<(), Stop> {
        let function = &mut self.function;
        match self.allocator.run(function, &*self.policy, self.decisions.as_mut()) {
            Ok(()) if self.settings.forbids_spills => Ok(pressure::refuse_spills(function)?),
            Ok(()) => Ok(()),
            Err(_) if !function.generic.asms.is_empty() && !function.is_kept => {
                Err(Stop::Declined("assembly needs more registers than are left"))
            }
            Err(error) => Err(Refusal::new(error.to_string()).into()),
        }
    }
}
