//! Barriers. The lanes of a warp gather first, and then the warp arrives as one.
//!
//! Threads that have exited are not waited for, and a barrier does not order their accesses.

use super::shared::Clock;
use super::warp::{Group, State, Warp};
use super::{Context, Fault, assign, lanes, lanes_where};
use crate::program::{Barrier, Control, Op};

/// One of a block's barriers, since it last opened.
#[derive(Clone, Copy, Default)]
pub struct Gate {
    /// The warps that came, and those of them that are still there.
    arrived: u32,
    pub waiting: u32,
    /// None for the whole block.
    threads: Option<u32>,
    /// That of the last arrival, and whether it was `.aligned`.
    line: u32,
    aligned: bool,
    clock: Clock,
    voters: u32,
    yes: u32,
}

impl Gate {
    /// Opens it if enough warps have come.
    pub fn try_open(&mut self, warps: &mut [Warp], context: &mut Context) {
        let is_due = match self.threads {
            Some(threads) => 32 * self.arrived.count_ones() >= threads,
            None => (warps.iter().enumerate())
                .all(|(index, warp)| warp.live == 0 || self.arrived >> index & 1 == 1),
        };
        if self.arrived != 0 && is_due {
            for index in lanes(self.waiting) {
                context.shared.acquire(index, &self.clock);
                warps[index].pass_barrier(self, context);
            }
            *self = Gate::default();
        }
    }

    pub fn deadlock(&self, id: usize) -> Fault {
        let wanted =
            self.threads.map_or("the whole block".into(), |count| format!("{count} threads"));
        let warps: Vec<_> = lanes(self.waiting).map(|warp| warp.to_string()).collect();
        let text = format!(
            "deadlock: barrier {id} needs {wanted}, and holds the warps {}; the others wait elsewhere or have exited",
            warps.join(", ")
        );
        Fault { line: self.line, text }
    }
}

impl Warp {
    fn barrier<'m>(&self, group: Group, context: &Context<'m>) -> Option<&'m Barrier> {
        match &self.instruction(group, context).op {
            Op::Control(Control::Barrier(barrier)) if group.state == State::Barrier => {
                Some(barrier)
            }
            _ => None,
        }
    }

    pub fn reach_barrier(&mut self, group: Group) {
        if self.groups.iter().all(|other| other.state != State::Barrier) {
            self.threads.stored = 0;
        }
        self.add(Group { state: State::Barrier, ..group });
    }

    /// Lanes may leave instead of coming to an aligned barrier, but not go round it and work on.
    pub fn check_exit(&self, exiting: u32, context: &Context) -> crate::Result<()> {
        let is_aligned =
            |group: &&Group| self.barrier(**group, context).is_some_and(|barrier| barrier.aligned);
        match (self.groups.iter().find(is_aligned), exiting & self.threads.stored) {
            (None, _) | (_, 0) => Ok(()),
            (Some(&group), passers) => Err(format!(
                "divergence: {} went past the barrier at line {}, which {} reached",
                self.name(passers),
                self.instruction(group, context).line,
                self.name(group.lanes)
            )),
        }
    }

    /// For a warp that has lanes, of which none can go on. That is a fault unless they are all at
    /// one barrier.
    pub fn arrive(&mut self, gates: &mut [Gate; 16], context: &mut Context) -> Result<(), Fault> {
        let mut wanted = None;
        for &group in &self.groups {
            let barrier = self.barrier(group, context);
            let barrier = barrier.filter(|barrier| !barrier.aligned || self.groups.len() == 1);
            let barrier = barrier.ok_or_else(|| self.divergence(group, context))?;
            let registers = &self.frames[group.frame].registers;
            for lane in lanes(group.lanes) {
                let read = |slot: usize| registers[slot][lane] as u32;
                let this =
                    (read(barrier.id), barrier.threads.map(read), barrier.waits, barrier.aligned);
                if *wanted.get_or_insert(this) != this {
                    return Err(self.divergence(group, context));
                }
            }
        }
        let Some((id, threads, waits, aligned)) = wanted else { return Ok(()) };
        let (line, index) =
            (self.instruction(self.groups[0], context).line, self.threads.first / 32);
        let fault = |text| Fault { line, text: format!("{}: {text}", self.name(self.live)) };
        let gate =
            gates.get_mut(id as usize).ok_or_else(|| fault(format!("there is no barrier {id}")))?;
        if let Some(count) = threads.filter(|&count| count == 0 || count % 32 != 0) {
            return Err(fault(format!("a barrier counts whole warps, not {count} threads")));
        }
        if gate.arrived != 0 && (gate.threads != threads || gate.arrived >> index & 1 == 1) {
            return Err(fault(format!(
                "barrier {id} is still in use as line {} set it up",
                gate.line
            )));
        }
        if gate.arrived != 0 && threads.is_none() && aligned && gate.aligned && gate.line != line {
            return Err(fault(format!(
                "divergence: other warps are at the barrier at line {}",
                gate.line
            )));
        }
        *gate = Gate { arrived: gate.arrived | 1 << index, threads, line, aligned, ..*gate };
        context.shared.release(index, &mut gate.clock);
        for &group in &self.groups {
            if let Some((.., predicate)) =
                self.barrier(group, context).and_then(|barrier| barrier.vote)
            {
                let predicate = &self.frames[group.frame].registers[predicate];
                gate.voters += group.lanes.count_ones();
                gate.yes +=
                    (group.lanes & lanes_where(|lane| predicate[lane] & 1 == 1)).count_ones();
            }
        }
        if waits {
            gate.waiting |= 1 << index;
        } else {
            self.pass_barrier(gate, context);
        }
        Ok(())
    }

    fn pass_barrier(&mut self, gate: &Gate, context: &Context) {
        for group in std::mem::take(&mut self.groups) {
            if let Some((mode, to, _)) =
                self.barrier(group, context).and_then(|barrier| barrier.vote)
            {
                let result = [mode.tally(gate.yes, gate.voters); 32];
                assign(&mut self.frames[group.frame].registers[to], &result, group.lanes);
            }
            self.add(group.part(group.lanes, group.pc + 1));
        }
    }

    /// Lets those lanes go whose members are all at some `bar.warp.sync` with the same mask.
    pub fn pass_warp_barriers(&mut self, context: &mut Context) {
        let (mut masks, mut passing) = ([0; 32], 0);
        for &group in self.groups.iter().filter(|group| group.state == State::WarpBarrier) {
            if let Op::Control(Control::WarpBarrier { members }) =
                self.instruction(group, context).op
            {
                let members = &self.frames[group.frame].registers[members];
                lanes(group.lanes).for_each(|lane| masks[lane] = members[lane] as u32 & self.live);
            }
        }
        for mask in masks {
            if mask & !passing != 0 && lanes(mask).all(|lane| masks[lane] == mask) {
                context.shared.synchronize_lanes(self.threads.first / 32, mask);
                passing |= mask;
            }
        }
        if passing != 0 {
            for group in std::mem::take(&mut self.groups) {
                self.add(group.part(group.lanes & passing, group.pc + 1));
                self.add(Group { lanes: group.lanes & !passing, ..group });
            }
        }
    }

    fn divergence(&self, group: Group, context: &Context) -> Fault {
        let place = |&group: &Group| {
            format!("{} at line {}", self.name(group.lanes), self.instruction(group, context).line)
        };
        let places: Vec<_> = self.groups.iter().map(place).collect();
        let text = format!("divergence: lanes that must meet never do: {}", places.join("; "));
        Fault { line: self.instruction(group, context).line, text }
    }
}
