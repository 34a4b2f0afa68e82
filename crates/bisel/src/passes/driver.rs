//! Takes one function after another through the steps of a [`Plan`].
//!
//! The tier runs its own passes in as few stretches as the plan allows, since the generic ones are
//! faster together. Nothing that is printed or logged changes the code.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use bisel_emit::Features;
use bisel_ir::{Function, Module};
use bisel_opt::{Level, Optimizer, Settings, Stop};
use bisel_target::{Backend, Linking, Refusal};
use bisel_text::Writer;

use super::{Body, Control, Plan, Report, Step};
use crate::guard::{guard, guard_lazily};
use crate::timings::Stopwatch;
use crate::{FileType, OptLevel, Options};

pub struct Driver {
    pub optimizer: Optimizer,
    pub plan: Plan,
    control: Control,
    report: Report,
    /// Whether the flags that print and debug apply to the function at hand.
    is_shown: bool,
}

/// What a worker has for the function at hand.
pub struct Context<'a> {
    pub order: usize,
    pub features: Features,
    pub linking: &'a Linking<'a>,
    /// All that the passes may assume of the module.
    pub known: &'a Module,
    /// There is one if anything is to be printed.
    pub writer: Option<&'a Writer<'a>>,
}

impl Driver {
    /// The options' control has been checked.
    pub fn new(backend: &'static Backend, options: &Options) -> Driver {
        let (control, for_size) = (options.control.clone(), options.opt_level == OptLevel::Size);
        let (listing, verify) =
            (options.file_type == FileType::Assembly, options.verify_machine_code);
        let settings =
            Settings { for_size, listing, verify, forbids_spills: control.forbids_spills };
        let mut optimizer = Optimizer::new(backend, settings);
        if let Some(policy) = &control.policy {
            optimizer.policy = Arc::clone(&policy.0);
        }
        let plan = control.plan().expect("the control has been checked");
        Driver { optimizer, plan, control, report: Report::default(), is_shown: false }
    }

    /// Gives the log what `work` has reported about the optimizer's function, even if it fails.
    pub fn reporting(
        &mut self,
        context: &Context,
        work: impl FnOnce(&mut Driver) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let reports = self.control.needs_passes() || self.control.records_decisions;
        if reports {
            let name = context.linking.module.display_name(self.optimizer.function.generic.symbol);
            self.is_shown = self.control.functions.is_empty()
                || self.control.functions.iter().any(|it| *it == name);
            self.report =
                Report { order: context.order, function: name.into(), ..Report::default() };
        }
        let outcome = work(self);
        if let (Err(Stop::Declined(reason)), true) = (&outcome, self.is_shown) {
            let is_watched = |it: &Step| it.prints_before || it.prints_after || it.is_debugged;
            if self.plan.steps.iter().any(is_watched) {
                let name = self.report.function.escape_debug();
                _ = writeln!(self.report.text, "// `{name}` is left to the -O0 tier: {reason}");
            }
        }
        if !self.report.text.is_empty() || !self.report.decisions.is_empty() {
            self.control.log.reports().push(std::mem::take(&mut self.report));
        }
        outcome
    }

    /// Whether the optimizer's function is what this step takes.
    pub fn check(&mut self, step: usize, context: &Context) -> Result<(), Refusal> {
        let level = self.plan.level_before(step);
        match self.optimizer.start(context.features, level, context.linking) {
            Ok(()) => self.optimizer.check(self.plan.position(step)),
            Err(_) => Ok(()),
        }
    }

    /// Runs these steps on the optimizer's function, which is at this `level`. Gives its text if the
    /// plan stops there; else it is ready to be encoded.
    pub fn run(
        &mut self,
        mut steps: Range<usize>,
        mut level: Level,
        context: &Context,
        watch: &mut Stopwatch,
    ) -> Result<Option<String>, Stop> {
        self.optimizer.start(context.features, level, context.linking)?;
        while !steps.is_empty() {
            let is_joined = |pair: &[Step]| {
                let is_plain = |step: &Step| step.inserted.is_none() && !step.is_debugged;
                let is_watched = pair[0].prints_after || pair[1].prints_before;
                pair.iter().all(is_plain) && !is_watched && pair[1].position == pair[0].position + 1
            };
            let joined =
                self.plan.steps[steps.clone()].windows(2).take_while(|pair| is_joined(pair));
            let (first, last) = (steps.start, steps.start + joined.count());
            if self.plan.steps[first].prints_before {
                self.dump("Before", first, level, context);
            }
            self.run_stretch(first..last + 1, context, watch)?;
            (steps.start, level) = (last + 1, self.plan.steps[last].gives());
            if self.plan.steps[last].prints_after {
                self.dump("After", last, level, context);
            }
        }
        Ok(self.plan.stops.then(|| self.print(level, context)))
    }

    /// A step that is the user's, or is debugged, is alone in its stretch.
    fn run_stretch(
        &mut self,
        steps: Range<usize>,
        context: &Context,
        watch: &mut Stopwatch,
    ) -> Result<(), Stop> {
        let Driver { optimizer, plan, report, control, is_shown } = self;
        let (steps, linking) = (&plan.steps[steps], context.linking);
        let Step { name, position, inserted, is_debugged, .. } = &steps[0];
        let (is_debugged, takes) = (*is_debugged && *is_shown, steps[0].takes());
        let before = is_debugged.then(|| measure(optimizer, takes));
        optimizer.notes = is_debugged.then(RefCell::default);
        optimizer.decisions = (is_debugged || control.records_decisions).then(Vec::new);
        let outcome = match inserted {
            None => {
                let running = Cell::new(0);
                let lap = &mut |pass: usize| {
                    watch.lap_pass(&steps[pass - position].name);
                    running.set((pass - position + 1).min(steps.len() - 1));
                };
                guard_lazily(
                    || format!("running the pass `{}`", steps[running.get()].name),
                    || optimizer.run(*position..position + steps.len(), linking, lap),
                )
                .unwrap_or_else(|fault| Err(fault.into()))
            }
            Some(run) => {
                let function = &mut optimizer.function;
                let body = if takes > Level::Legal {
                    Body::Machine(function)
                } else {
                    Body::Generic(&mut function.generic)
                };
                let outcome = (run.0)(body, linking.module)
                    .map_err(|cause| format!("the pass `{name}` failed: {cause}"));
                let flawed =
                    |flaw: Refusal| format!("the pass `{name}` left the function invalid: {flaw}");
                let outcome = outcome.and_then(|()| optimizer.check(*position).map_err(flawed));
                watch.lap_pass(name);
                outcome.map_err(|message| Refusal::new(message).into())
            }
        };
        let (notes, decisions) =
            (optimizer.notes.take(), optimizer.decisions.take().unwrap_or_default());
        if let Some(before) = before {
            let text = &mut report.text;
            _ = writeln!(
                text,
                "// *** {name} on `{}`: {before} ***",
                report.function.escape_debug()
            );
            notes
                .unwrap_or_default()
                .into_inner()
                .lines()
                .for_each(|line| _ = writeln!(text, "// {line}"));
            for decision in &decisions {
                let register = bisel_emit::Reg(decision.candidates[decision.chosen].register);
                let register = linking.platform.dialect.register_name(register).unwrap_or_default();
                _ = writeln!(
                    text,
                    "// evicts from {register}, of {} candidates",
                    decision.candidates.len()
                );
            }
            if outcome.is_ok() {
                _ = writeln!(text, "// leaves {}", measure(optimizer, steps[0].gives()));
            }
        }
        report.decisions.extend(decisions.into_iter().filter(|_| control.records_decisions));
        outcome
    }

    fn print(&self, level: Level, context: &Context) -> String {
        let (writer, function) =
            (context.writer.expect("the plan prints"), &self.optimizer.function);
        if level > Level::Legal {
            writer.machine(function)
        } else {
            writer.generic(&function.generic)
        }
    }

    fn dump(&mut self, side: &str, step: usize, level: Level, context: &Context) {
        if self.is_shown {
            let (text, name) = (self.print(level, context), &self.plan.steps[step].name);
            _ = writeln!(self.report.text, "// *** IR Dump {side} {name} ***\n{text}");
        }
    }

    /// Why the passes after the stop would decline the function, if they would. The other tier then
    /// needs it as it was read, so that is what the text must hold. Any other failure of theirs is no
    /// concern here: it may be the very reason for stopping.
    pub fn look_ahead(&mut self, linking: &Linking) -> Option<&'static str> {
        let has_run = !self.plan.steps.is_empty() && !self.plan.has_start;
        let rest = has_run
            .then(|| self.plan.position(self.plan.range.end)..bisel_opt::pass_names().count())?;
        match guard("looking ahead", || self.optimizer.run(rest, linking, &mut |_| ())) {
            Ok(Err(Stop::Declined(reason))) => Some(reason),
            _ => None,
        }
    }

    /// For a function of the input that is to be compiled from the first pass on.
    pub fn load(&mut self, function: &Function) {
        self.optimizer.function.generic.clone_from(function);
    }
}

fn measure(optimizer: &Optimizer, level: Level) -> String {
    let (machine, generic) = (&optimizer.function, &optimizer.function.generic);
    let (blocks, insts) = match level > Level::Legal {
        true => (machine.order.len(), machine.insts().count()),
        false => (
            generic.layout().len(),
            generic.layout().iter().map(|&it| generic.block(it).values().count()).sum(),
        ),
    };
    format!("{blocks} blocks, {insts} instructions")
}
