//! Both tiers of a target with registers.

use std::ops::Range;

use bisel_emit::Features;
use bisel_ir::{Function, Module};
use bisel_opt::{Level, Stop};
use bisel_target::legalize::Legalizer;
use bisel_target::{Backend, Linking, Refusal, Tier};

use super::{Compiled, GENERATING, LEGALIZING};
use crate::guard::guard;
use crate::passes::driver::{Context, Driver};
use crate::timings::{Phase, Stopwatch};
use crate::{FileType, OptLevel, Options};

pub struct Tiers {
    pub backend: &'static Backend,
    legalizer: Legalizer,
    tier: Box<dyn Tier>,
    /// Unless the level is 0. It may leave a function to the other tier.
    driver: Option<Box<Driver>>,
    pub watch: Stopwatch,
}

impl Tiers {
    pub fn new(backend: &'static Backend, options: &Options) -> Tiers {
        let watch = Stopwatch::start(options.time_passes);
        let tier = (backend.fast_tier)(options.file_type == FileType::Assembly);
        let driver =
            (options.opt_level != OptLevel::None).then(|| Box::new(Driver::new(backend, options)));
        Tiers { backend, legalizer: Legalizer::new(&backend.architecture), tier, driver, watch }
    }

    #[inline]
    pub fn compile(
        &mut self,
        context: &Context,
        function: &Function,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        let Some(driver) = &mut self.driver else {
            return self.compile_fast(context, function, out);
        };
        let steps = driver.plan.range_for(Level::Generic, None).map_err(Refusal::new)?;
        let level = driver.plan.level_before(steps.start);
        driver.load(function);
        if level == Level::Legal {
            driver.check(steps.start, context)?;
        }
        match self.optimize(context, steps, level, out)? {
            Some(reason) => self.leave(context, function, reason, level, out),
            None => Ok(()),
        }
    }

    /// The level must not be 0.
    pub fn driver(&mut self) -> &mut Driver {
        self.driver.as_mut().expect("text is read only by the optimising tier")
    }

    /// Takes the driver's function through these steps. Gives why the tier declines it, if it does.
    pub fn optimize(
        &mut self,
        context: &Context,
        steps: Range<usize>,
        level: Level,
        out: &mut Compiled,
    ) -> Result<Option<&'static str>, Refusal> {
        let (driver, watch) = (self.driver.as_mut().expect("the level is not 0"), &mut self.watch);
        let linking = &Linking { module: context.known, ..*context.linking };
        let outcome = driver.reporting(context, |driver| {
            guard("optimizing", || {
                let Some(text) =
                    driver.run(steps, level, &Context { linking, ..*context }, watch)?
                else {
                    let (legal, code) = guard("encoding", || driver.optimizer.encode(linking))??;
                    out.add(context.order, [legal, legal], code, context.linking);
                    return Ok(());
                };
                if let Some(reason) =
                    (level == Level::Generic).then(|| driver.look_ahead(linking)).flatten()
                {
                    return Err(Stop::Declined(reason));
                }
                out.printed.push((context.order, text));
                Ok(())
            })?
        });
        watch.lap(Phase::Generate);
        match outcome {
            Ok(()) => Ok(None),
            Err(Stop::Refused(refusal)) => Err(refusal),
            Err(Stop::Declined(reason)) => Ok(Some(reason)),
        }
    }

    /// Leaves a function, as it was read at this `level`, to the `-O0` tier.
    pub fn leave(
        &mut self,
        context: &Context,
        function: &Function,
        reason: &str,
        level: Level,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        let stops = self.driver().plan.stops;
        match (level, context.writer) {
            (Level::Generic, Some(writer)) if stops => {
                out.printed.push((context.order, writer.declined(function, reason)))
            }
            (Level::Generic, _) => self.compile_fast(context, function, out)?,
            _ => {
                return Err(Refusal::new(format!(
                    "only the -O0 tier can compile this, since {reason}; it needs generic SSA"
                )));
            }
        }
        Ok(())
    }

    #[inline]
    fn compile_fast(
        &mut self,
        context: &Context,
        function: &Function,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        let Context { order, features, linking, .. } = *context;
        let legal = guard(LEGALIZING, || self.legalizer.run(function, features))??;
        self.watch.lap(Phase::Legalize);
        generate(&mut *self.tier, order, [function, legal], features, linking, out)?;
        self.watch.lap(Phase::Generate);
        Ok(())
    }

    /// The optimiser wants the function as it is, so then this only finds what would be refused.
    #[inline]
    pub fn prepare(&mut self, function: &mut Function, features: Features) -> Result<(), Refusal> {
        guard(LEGALIZING, || match self.driver {
            Some(_) => self.legalizer.run(function, features).map(drop),
            None => self.legalizer.run_in_place(function, features),
        })?
    }

    /// For a function that has been prepared.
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
        match self.driver {
            Some(_) => {
                let context = Context { order, features, linking, known: outline, writer: None };
                self.compile(&context, prepared, out)
            }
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
