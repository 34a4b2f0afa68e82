//! Measures whole processes. Rivals take turns, so that noise hits those of one round alike, and
//! every figure is a median over the rounds.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Result;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// In seconds.
    pub cpu: f64,
    pub wall: f64,
    pub megabytes: f64,
}

/// What each of the commands used, in each round.
pub struct Rounds<const N: usize>(Vec<[Usage; N]>);

impl<const N: usize> Rounds<N> {
    pub fn run(count: usize, mut commands: [Command; N]) -> Result<Rounds<N>> {
        let mut rounds = vec![[Usage::default(); N]; count];
        for round in &mut rounds {
            for (usage, command) in round.iter_mut().zip(&mut commands) {
                *usage = once(command)?;
            }
        }
        Ok(Rounds(rounds))
    }

    pub fn median(&self, figure: impl Fn([Usage; N]) -> f64) -> f64 {
        let mut figures: Vec<_> = self.0.iter().copied().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    }
}

fn once(command: &mut Command) -> Result<Usage> {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn()?;
    let mut status = 0;
    // SAFETY: `rusage` is plain data, the pointers are to live locals, and nothing else waits for the child.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    if waited < 0 || status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    Ok(Usage {
        cpu,
        wall: start.elapsed().as_secs_f64(),
        megabytes: usage.ru_maxrss as f64 / 1024.0,
    })
}
