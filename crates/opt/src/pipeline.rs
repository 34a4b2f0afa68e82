//! The passes in their order, and what runs them.

use bisel_emit::{Code, Features};
use bisel_ir as ir;
use bisel_machine::{Flow, Function};
use bisel_regalloc::{Allocator, LeastWeight};
use bisel_simplify::{AFTER_LEGALIZING, BEFORE_LEGALIZING, Environment, Simplifier};
use bisel_target::legalize::Legalizer;
use bisel_target::{Backend, Linking, Refusal};

use crate::calls::CallLowering;
use crate::emit::Emitter;
use crate::schedule::Scheduler;
use crate::select::Selector;
use crate::{Stop, copies, extensions, flags, frame, layout};

type Run = fn(&mut Optimizer, &Linking) -> Result<(), Stop>;

/// They follow the generic passes, the legalizer, and the generic passes on legal code.
const MACHINE_PASSES: &[(&str, Run)] = &[
    ("select", Optimizer::select),
    ("lower-calls", |it, linking| {
        it.calls.run(&mut it.function)?;
        frame::choose_kind(&mut it.function, linking);
        Ok(())
    }),
    ("trim-extensions", |it, _| {
        extensions::trim(&mut it.function);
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

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Whether size counts for more than speed, in every function.
    pub for_size: bool,
    /// Whether the code can be printed as assembly.
    pub listing: bool,
    /// Whether to verify the function after each pass. With debug assertions, it is after the last.
    pub verify: bool,
}

/// Compiles one function after another, reusing its memory.
pub struct Optimizer {
    settings: Settings,
    /// For the function at hand.
    for_size: bool,
    /// Until it is selected, only its generic function counts.
    function: Function,
    simplifier: Simplifier,
    legalizer: Legalizer,
    selector: Selector,
    calls: CallLowering,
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
            simplifier: Simplifier::default(),
            legalizer: Legalizer::new(backend),
            selector: Selector::default(),
            calls: CallLowering::default(),
            scheduler: Scheduler::default(),
            allocator: Allocator::default(),
            flow: Flow::default(),
            emitter: Emitter::new(backend, settings.listing),
        }
    }

    /// Gives the code, and the generic function whose tables go with it.
    pub fn compile(
        &mut self,
        function: &ir::Function,
        features: Features,
        linking: &Linking,
    ) -> Result<(&ir::Function, &Code), Stop> {
        let info = linking.module.function_info(function.symbol);
        if info.naked {
            return Err(Stop::Declined("it is `naked`"));
        }
        self.prepare(function, features, linking)?;
        for (name, run) in MACHINE_PASSES {
            run(self, linking)?;
            if self.settings.verify || (cfg!(debug_assertions) && *name == "lay-out") {
                let flawed = |flaw| Refusal::new(format!("internal error after `{name}`: {flaw}"));
                bisel_machine::verify(&self.function).map_err(flawed)?;
            }
        }
        let code = self.emitter.run(&self.function, linking)?;
        Ok((&self.function.generic, code))
    }

    /// The function as selection sees it, with the rules that won and lost at each instruction.
    pub fn explain(
        &mut self,
        function: &ir::Function,
        features: Features,
        linking: &Linking,
    ) -> Result<String, Stop> {
        self.prepare(function, features, linking)?;
        self.selector.cover.explanation = Some(Default::default());
        self.select(linking)?;
        Ok(self.selector.cover.take_explanation(&self.function.generic, linking.module))
    }

    /// Runs all that comes before selection.
    fn prepare(
        &mut self,
        function: &ir::Function,
        features: Features,
        linking: &Linking,
    ) -> Result<(), Stop> {
        self.for_size =
            self.settings.for_size || linking.module.function_info(function.symbol).optimize_size;
        self.function.generic.clone_from(function);
        self.function.features = features;
        self.legalizer.select(features);
        self.simplify(false, linking);
        self.legalizer.run_in_place(&mut self.function.generic, features)?;
        self.simplify(true, linking);
        Ok(())
    }

    fn simplify(&mut self, is_legalized: bool, linking: &Linking) {
        let environment = Environment {
            module: linking.module,
            is_legal: &|inst| self.legalizer.is_legal(inst),
            for_size: self.for_size,
            is_legalized,
            addressing: self.function.isa.addressing,
            log: None,
        };
        let passes = if is_legalized { AFTER_LEGALIZING } else { BEFORE_LEGALIZING };
        self.simplifier.run_all(
            passes.iter().map(|pass| pass.1),
            &mut self.function.generic,
            &environment,
        );
    }

    fn select(&mut self, linking: &Linking) -> Result<(), Stop> {
        let function = &mut self.function;
        function.features = (function.isa.specialize)(&function.generic, function.features);
        self.selector.cover.for_size = self.for_size;
        self.selector.run(function, linking)
    }

    fn allocate(&mut self, _: &Linking) -> Result<(), Stop> {
        self.allocator.run(&mut self.function, &LeastWeight, None).map_err(|error| {
            match self.function.generic.asms.is_empty() {
                true => Refusal::new(error.to_string()).into(),
                false => Stop::Declined("assembly needs more registers than are left"),
            }
        })
    }
}
