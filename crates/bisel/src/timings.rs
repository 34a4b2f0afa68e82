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
    /// Those of the `-O2` tier, in their order.
    passes: Vec<(String, Duration)>,
}

impl Timings {
    pub(crate) fn add(&mut self, other: &Timings) {
        self.phases.iter_mut().zip(other.phases).for_each(|(total, part)| *total += part);
        other.passes.iter().for_each(|(name, time)| self.charge(name, *time));
    }

    fn charge(&mut self, pass: &str, time: Duration) {
        match self.passes.iter_mut().find(|known| known.0 == pass) {
            Some(known) => known.1 += time,
            None => self.passes.push((pass.into(), time)),
        }
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<_> = NAMES.into_iter().map(String::from).zip(self.phases).collect();
        if !self.passes.is_empty() {
            // What is left of these two is the encoder, and the functions that the other tier took.
            let (first, last) = (Phase::Legalize as usize, Phase::Generate as usize);
            let rest = ("encode".into(), self.phases[first] + self.phases[last]);
            let passes = self.passes.iter().map(|(name, time)| (format!("pass {name}"), *time));
            rows.splice(first..=last, passes.chain([rest]));
        }
        let total: Duration = rows.iter().map(|row| row.1).sum();
        for (name, time) in rows.into_iter().chain([("total".into(), total)]) {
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

    #[inline]
    pub fn lap_pass(&mut self, name: &str) {
        if let Some(last) = &mut self.last {
            let now = Instant::now();
            self.timings.charge(name, now - std::mem::replace(last, now));
        }
    }
}
