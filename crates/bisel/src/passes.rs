//! Says which passes of the `-O2` tier run, what is added to them, and what is reported about them.
//!
//! A [`Control`] names passes as a user does. Its [`Plan`] is the same with the names looked up, and
//! `driver` takes a function through one.

pub(crate) mod driver;

use std::fmt;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bisel_ir::Module;
use bisel_opt::{Level, NEEDED_TO_SELECT, level_before, pass_names};
use bisel_regalloc::{Decision, Policy};
use bisel_text::Encoding;

use crate::Error;

/// For `-run-pass`: no pass at all.
pub(crate) const NO_PASS: &str = "none";

/// The function that a pass is given.
#[cfg_attr(not(feature = "unstable"), allow(dead_code, reason = "only users' passes read it"))]
pub enum Body<'a> {
    /// Generic SSA, until the pass `select` has run.
    Generic(&'a mut bisel_ir::Function),
    /// Machine SSA, from then on.
    Machine(&'a mut bisel_machine::Function),
}

pub(crate) type Run = dyn Fn(Body, &Module) -> Result<(), String> + Send + Sync;

/// The user's own code. It keeps [`Options`](crate::Options) what it was: `Clone`, `Debug` and safe
/// to unwind through.
pub(crate) struct Shared<T: ?Sized>(pub AssertUnwindSafe<Arc<T>>);

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl<T: ?Sized> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// A place between two passes.
#[derive(Clone, Debug)]
pub enum Point {
    /// Just before the pass of this name.
    Before(String),
    /// Just after it.
    After(String),
}

/// The flags that are `llc`'s mean what they do there.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "only `internal` exports it")]
pub struct Control {
    pub start: Option<Point>,
    pub stop: Option<Point>,
    pub run_passes: Vec<String>,
    pub print_before: Vec<String>,
    pub print_after: Vec<String>,
    pub print_before_all: bool,
    pub print_after_all: bool,
    /// If there are any, only these are printed or debugged.
    pub functions: Vec<String>,
    pub debug_only: Vec<String>,
    pub in_generic_form: bool,
    /// How machine functions are written.
    pub encoding: Encoding,
    pub forbids_spills: bool,
    pub records_decisions: bool,
    /// For the rule checker: only what selection cannot do without comes before it.
    pub skips_generic_passes: bool,
    /// For a graph's kernels: the place of the plan to take, in the cost model's order.
    pub candidate: usize,
    /// For a graph on a GPU: whether the cost model may leave to the CPU what the device could do.
    pub weighs_offloading: bool,
    pub log: Log,
    pub(crate) inserted: Vec<(Point, String, Shared<Run>)>,
    pub(crate) policy: Option<Shared<dyn Policy>>,
}

/// What was reported about one function.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "only `internal` exports it")]
pub struct Report {
    /// The function's place in its module.
    pub(crate) order: usize,
    pub function: String,
    /// What the flags that print and debug have asked for.
    pub text: String,
    pub decisions: Vec<Decision>,
}

/// Gathers reports from all threads. Its clones share them.
#[derive(Clone, Debug, Default)]
pub struct Log(Arc<Mutex<Vec<Report>>>);

impl Log {
    fn reports(&self) -> MutexGuard<'_, Vec<Report>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// In the order of the functions.
    pub fn take(&self) -> Vec<Report> {
        let mut reports = std::mem::take(&mut *self.reports());
        reports.sort_by_key(|report| report.order);
        reports
    }

    /// Which functions come after one that has failed depends on the threads.
    pub(crate) fn end_at(&self, order: usize) {
        self.reports().retain(|report| report.order <= order);
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub name: String,
    /// The tier's pass that it is or, if it is the user's, that it comes before.
    pub position: usize,
    pub inserted: Option<Shared<Run>>,
    pub prints_before: bool,
    pub prints_after: bool,
    pub is_debugged: bool,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// Those that are to run, unless a text says where it stands.
    pub range: Range<usize>,
    pub has_start: bool,
    /// Whether the output is text.
    pub stops: bool,
}

fn find(steps: &[Step], name: &str) -> Result<usize, Error> {
    steps.iter().position(|step| step.name == name).ok_or_else(|| {
        let names: Vec<_> = steps.iter().map(|step| &*step.name).collect();
        Error::new(format!("there is no pass `{name}`; the passes are {}", names.join(", ")))
    })
}

impl Point {
    /// The index of the step that follows.
    fn find(&self, steps: &[Step]) -> Result<usize, Error> {
        match self {
            Point::Before(name) => find(steps, name),
            Point::After(name) => find(steps, name).map(|index| index + 1),
        }
    }
}

impl Step {
    fn new(name: &str, position: usize, inserted: Option<Shared<Run>>) -> Step {
        let (prints_before, prints_after, is_debugged) = Default::default();
        Step { name: name.into(), position, inserted, prints_before, prints_after, is_debugged }
    }

    pub fn takes(&self) -> Level {
        level_before(self.position)
    }

    pub fn gives(&self) -> Level {
        level_before(self.position + usize::from(self.inserted.is_none()))
    }
}

impl Control {
    /// Whether the output is text, and no code.
    pub fn stops(&self) -> bool {
        self.stop.is_some() || !self.run_passes.is_empty()
    }

    pub(crate) fn prints(&self) -> bool {
        let prints_some = !self.print_before.is_empty() || !self.print_after.is_empty();
        self.stops() || prints_some || self.print_before_all || self.print_after_all
    }

    /// Whether it asks for anything that only the `-O2` tier can give.
    pub fn needs_passes(&self) -> bool {
        self.prints() || self.start.is_some() || !self.debug_only.is_empty() || self.forbids_spills
    }

    /// The same, or whether it has passes of the user's.
    pub(crate) fn concerns_passes(&self) -> bool {
        self.needs_passes() || !self.inserted.is_empty()
    }

    /// Refuses names that are no passes, and flags that contradict each other.
    pub fn check(&self) -> Result<(), Error> {
        self.plan().map(drop)
    }

    fn all_steps(&self) -> Result<Vec<Step>, Error> {
        let own = pass_names().enumerate().map(|(position, name)| Step::new(name, position, None));
        let mut steps: Vec<_> = own.collect();
        for (point, name, run) in &self.inserted {
            if name == NO_PASS || find(&steps, name).is_ok() {
                return Err(Error::new(format!("there already is a pass `{name}`")));
            }
            let index = point.find(&steps)?;
            let position = steps[..index].iter().filter(|step| step.inserted.is_none()).count();
            steps.insert(index, Step::new(name, position, Some(run.clone())));
        }
        if self.skips_generic_passes {
            let is_needed = |step: &Step| NEEDED_TO_SELECT.contains(&&*step.name);
            steps.retain(|step| is_needed(step) || step.gives() > Level::Legal);
        }
        for name in self.print_before.iter().chain(&self.print_after).chain(&self.debug_only) {
            find(&steps, name)?;
        }
        for step in &mut steps {
            step.prints_before = self.print_before_all || self.print_before.contains(&step.name);
            step.prints_after = self.print_after_all || self.print_after.contains(&step.name);
            step.is_debugged = self.debug_only.contains(&step.name);
        }
        Ok(steps)
    }

    pub(crate) fn plan(&self) -> Result<Plan, Error> {
        let steps = self.all_steps()?;
        if !self.run_passes.is_empty() {
            return self.plan_of_some(&steps);
        }
        let start = self.start.as_ref().map_or(Ok(0), |point| point.find(&steps))?;
        let end = self.stop.as_ref().map_or(Ok(steps.len()), |point| point.find(&steps))?;
        if start > end {
            return Err(Error::new("the place to stop comes before the place to start"));
        }
        Ok(Plan { steps, range: start..end, has_start: self.start.is_some(), stops: self.stops() })
    }

    fn plan_of_some(&self, all: &[Step]) -> Result<Plan, Error> {
        if self.start.is_some() || self.stop.is_some() {
            return Err(Error::new("`-run-pass` cannot go with a place to start or to stop"));
        }
        let names = self.run_passes.iter().filter(|name| *name != NO_PASS);
        let steps = names.map(|name| find(all, name).map(|index| all[index].clone()));
        let steps = steps.collect::<Result<Vec<_>, _>>()?;
        if let Some([first, second]) = steps.windows(2).find(|it| it[0].gives() != it[1].takes()) {
            let (name, wanted, given) = (&second.name, second.takes(), first.gives());
            let message = format!("`{name}` takes {wanted}, but `{}` gives {given}", first.name);
            return Err(Error::new(message));
        }
        Ok(Plan { range: 0..steps.len(), has_start: !steps.is_empty(), steps, stops: true })
    }
}

impl Plan {
    /// The tier's pass that is next at this step, or after the last.
    pub fn position(&self, step: usize) -> usize {
        match (self.steps.get(step), self.steps.last()) {
            (Some(step), _) => step.position,
            (_, last) => last.map_or(0, |it| it.position + usize::from(it.inserted.is_none())),
        }
    }

    pub fn level_before(&self, step: usize) -> Level {
        level_before(self.position(step))
    }

    /// The steps for a function that is `given`, in a text that was written `after` a pass.
    pub fn range_for(&self, given: Level, after: Option<&str>) -> Result<Range<usize>, String> {
        // Whether generic SSA is legal only shows when it is checked.
        let suits =
            |&step: &usize| self.level_before(step).max(Level::Legal) == given.max(Level::Legal);
        let mut start = self.range.start;
        if !self.has_start {
            let recorded = after.and_then(|name| find(&self.steps, name).ok()).map(|it| it + 1);
            start = recorded.into_iter().chain(0..=self.steps.len()).find(suits).unwrap_or(0);
        } else if !suits(&start) {
            let name =
                self.steps.get(start).map_or("encoding".into(), |it| format!("`{}`", it.name));
            return Err(format!("{name} takes {}, but this is {given}", self.level_before(start)));
        }
        Ok(start..self.range.end.max(start))
    }

    /// The last pass that a text will have been through, if one that it says it has is `after`.
    pub fn last_pass<'a>(&'a self, after: Option<&'a str>) -> Option<&'a str> {
        let recorded = after.filter(|_| !self.has_start);
        let is_later = |name: &&str| {
            find(&self.steps, name).map_or(self.steps.is_empty(), |it| it >= self.range.end)
        };
        recorded.filter(is_later).or(self.steps[..self.range.end].last().map(|step| &*step.name))
    }
}
