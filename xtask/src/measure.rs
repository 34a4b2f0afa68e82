//! Measures whole processes. Rivals take turns and each keeps its best run, so noise hits all alike.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Usage {
    /// In seconds.
    pub cpu: f64,
    pub wall: f64,
    pub megabytes: f64,
}

pub fn best_of<const N: usize>(rounds: usize, mut commands: [Command; N]) -> Result<[Usage; N]> {
    let mut best = [Usage { cpu: f64::MAX, wall: f64::MAX, megabytes: f64::MAX }; N];
    for _ in 0..rounds {
        for (best, command) in best.iter_mut().zip(&mut commands) {
            let Usage { cpu, wall, megabytes } = once(command)?;
            *best = Usage {
                cpu: best.cpu.min(cpu),
                wall: best.wall.min(wall),
                megabytes: best.megabytes.min(megabytes),
            };
        }
    }
    Ok(best)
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
