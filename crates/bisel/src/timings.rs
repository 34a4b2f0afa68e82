//! Where a compilation's time goes.

use std::fmt;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Tables,
    Bodies,
    Legalize,
    Generate,
    Describe,
    Write,
}

const NAMES: [&str; 6] = [
    "read the module's tables",
    "read and verify functions",
    "legalize",
    "select, allocate and encode",
    "encode debug information",
    "write the output",
];

/// The time of each phase, summed over all threads. It displays as a table.
///
/// All are zero unless [`Options::time_passes`](crate::Options::time_passes) was set.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    phases: [Duration; NAMES.len()],
}

impl Timings {
    pub(crate) fn add(&mut self, other: &Timings) {
        self.phases.iter_mut().zip(other.phases).for_each(|(total, part)| *total += part);
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.phases.iter().sum();
        for (name, time) in NAMES.into_iter().zip(self.phases).chain([("total", total)]) {
            let share = 100.0 * time.as_secs_f64() / total.as_secs_f64().max(f64::MIN_POSITIVE);
            writeln!(f, "{:10.3} ms {share:5.1}%  {name}", time.as_secs_f64() * 1e3)?;
        }
        Ok(())
    }
}

/// Reads the clock only if it is wanted.
pub(crate) struct Stopwatch {
    last: Option<Instant>,
    pub timings: Timings,
}

impl Stopwatch {
    pub fn start(running: bool) -> Stopwatch {
        Stopwatch { last: running.then(Instant::now), timings: Timings::default() }
    }

    /// Charges the time since the last lap to `phase`.
    #[inline]
    pub fn lap(&mut self, phase: Phase) {
        if let Some(last) = &mut self.last {
            let now = Instant::now();
            self.timings.phases[phase as usize] += now - std::mem::replace(last, now);
        }
    }
}
