//! Reads a function of a text, and takes it on from where it stands.

use bisel_ir::Function;
use bisel_opt::{Level, Stop};
use bisel_target::{Backend, Refusal};
use bisel_text::{Bodies, Places};

use super::Job;
use crate::Error;
use crate::guard::guard;
use crate::input::from_text;
use crate::passes::driver::{Context, Driver};
use crate::timings::Phase;
use crate::worker::{Compiled, Tiers};

impl Job<'_> {
    /// `function` is scratch space.
    pub(super) fn resume(
        &self,
        bodies: &Bodies,
        index: usize,
        worker: &mut Tiers,
        function: &mut Function,
        out: &mut Compiled,
    ) -> Result<(), Error> {
        let (setting, backend) = (self.setting(index)?, worker.backend);
        let linking = setting.linking(backend);
        let (context, is_machine, driver) =
            (setting.context(&linking, self.writer), bodies.is_machine(index), worker.driver());
        let places = match is_machine {
            true => self.read_machine(bodies, backend, &context, driver)?,
            false => {
                self.reading(index, || bodies.generic(index, self.module, backend, function))?
            }
        };
        let given = if is_machine {
            Level::Machine(driver.optimizer.function.stage)
        } else {
            Level::Generic
        };
        let placed = |Refusal { at, message }| {
            let span = at.and_then(|at| places.instruction(at)).unwrap_or(bodies.span(index));
            self.named(index, Refusal::new(places.translate(&message)))
                .at(self.input, Some(span.range()))
        };
        // The generic passes number the instructions anew.
        let refused =
            |refusal| if is_machine { placed(refusal) } else { self.refused(index, refusal) };
        if let Some(reason) = bodies.declined(index) {
            return worker.leave(&context, function, reason, given, out).map_err(refused);
        }
        let steps = driver
            .plan
            .range_for(given, self.bodies.after())
            .map_err(|it| refused(Refusal::new(it)))?;
        // With no step to take, a function may be at any level.
        let level = if driver.plan.steps.is_empty() {
            given
        } else {
            driver.plan.level_before(steps.start)
        };
        if !is_machine {
            driver.load(function);
        }
        if !is_machine && !driver.plan.steps.is_empty() {
            driver.check(steps.start, &context).map_err(placed)?;
        }
        worker.watch.lap(Phase::Bodies);
        match worker.optimize(&context, steps, level, out).map_err(refused)? {
            Some(reason) => worker.leave(&context, function, reason, level, out).map_err(refused),
            None => Ok(()),
        }
    }

    fn reading<T>(
        &self,
        index: usize,
        read: impl FnOnce() -> Result<T, bisel_text::Error>,
    ) -> Result<T, Error> {
        let outcome = guard("reading", read).map_err(|fault| self.named(index, fault))?;
        outcome.map_err(|error| from_text(error, self.input).in_function(Some(self.name(index))))
    }

    /// Selects whatever generic operations it has.
    fn read_machine(
        &self,
        bodies: &Bodies,
        backend: &'static Backend,
        context: &Context,
        driver: &mut Driver,
    ) -> Result<Places, Error> {
        let (index, optimizer) = (context.order, &mut driver.optimizer);
        optimizer.function.features = context.features;
        let mixed = self.reading(index, || {
            bodies.mixed(index, self.module, backend, &mut optimizer.function)
        })?;
        if mixed.is_some() {
            let features = optimizer.function.features;
            let selected =
                guard("selecting", || optimizer.select_as_written(features, context.linking));
            selected.unwrap_or_else(|fault| Err(fault.into())).map_err(|stop| match stop {
                Stop::Refused(refusal) => self.refused(index, refusal),
                Stop::Declined(why) => self.refused(
                    index,
                    Refusal::new(format!("it cannot have machine operations, since {why}")),
                ),
            })?;
        }
        self.reading(index, || {
            bodies.machine((index, mixed), self.module, backend, &mut optimizer.function)
        })
    }
}
