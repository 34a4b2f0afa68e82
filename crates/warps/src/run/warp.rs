//! Runs one warp, as groups of lanes that are at the same instruction of the same call.
//!
//! The group that is furthest behind runs first, and groups that meet become one. PTX promises no
//! reconvergence but at instructions that synchronize, so a group waits at those for the lanes that
//! it needs, and it is a fault only if they never come. Each lane that lives is in exactly one group.

use super::access::{Step, Threads};
use super::call::Frame;
use super::{Context, Fault, assign, lanes, lanes_where};
use crate::program::{Collective, Control, Instruction, Op, Slot};
use std::cmp::Reverse;

/// The jumps after which other lanes and warps get a turn, in case these spin on a lock.
const TURN: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    /// At a collective instruction, for more lanes.
    Waiting,
    WarpBarrier,
    Barrier,
}

#[derive(Clone, Copy)]
pub struct Group {
    pub lanes: u32,
    pub frame: usize,
    pub pc: usize,
    pub state: State,
}

impl Group {
    /// Some of its lanes, ready to go on there.
    pub fn part(self, lanes: u32, pc: usize) -> Group {
        Group { lanes, pc, state: State::Ready, ..self }
    }
}

#[derive(Default)]
pub struct Warp {
    pub threads: Threads,
    /// The lanes that have not exited.
    pub live: u32,
    pub groups: Vec<Group>,
    pub frames: Vec<Frame>,
    /// The lanes that used up a turn while others were ready.
    tired: u32,
}

impl Warp {
    pub fn new(index: usize) -> Warp {
        let mut warp = Warp::default();
        warp.threads.first = 32 * index;
        warp
    }

    /// Runs for a turn, and counts its jumps. Says whether any lane could go on.
    pub fn run(&mut self, context: &mut Context, jumps: &mut u64) -> Result<bool, Fault> {
        let mut last = 0;
        for _ in 0..TURN {
            let Some(group) = self.pick() else { return Ok(false) };
            last = group.lanes;
            *jumps += 1;
            self.advance(group, context)?;
        }
        self.tired |= last;
        Ok(true)
    }

    fn pick(&mut self) -> Option<Group> {
        let is_tired = |group: &Group| group.lanes & !self.tired == 0;
        let ready = self.groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let (index, group) = ready.min_by_key(|(_, group)| {
            (is_tired(group), Reverse(self.frames[group.frame].depth), group.pc)
        })?;
        if is_tired(group) {
            self.tired = 0;
        }
        Some(self.groups.swap_remove(index))
    }

    pub fn add(&mut self, new: Group) {
        if new.lanes == 0 {
            return;
        }
        let joins = |old: &&mut Group| {
            (old.frame, old.pc) == (new.frame, new.pc)
                && (old.state == new.state
                    || (old.state, new.state) == (State::Waiting, State::Ready))
        };
        match self.groups.iter_mut().find(joins) {
            Some(old) => *old = Group { lanes: old.lanes | new.lanes, ..new },
            None => self.groups.push(new),
        }
    }

    pub fn instruction<'m>(&self, group: Group, context: &Context<'m>) -> &'m Instruction {
        &context.module.functions[self.frames[group.frame].function].code[group.pc]
    }

    /// Runs the group until it jumps, splits, waits or meets another.
    fn advance(&mut self, mut group: Group, context: &mut Context) -> Result<(), Fault> {
        let code = &context.module.functions[self.frames[group.frame].function].code;
        let ahead =
            self.groups.iter().filter(|other| other.frame == group.frame && other.pc > group.pc);
        let meeting = ahead.map(|other| other.pc).min().unwrap_or(code.len());
        let mut result = [0; 32];
        for &Instruction { line, guard, ref op } in &code[group.pc..meeting] {
            let registers = &mut self.frames[group.frame].registers[..];
            let active = guard.map_or(group.lanes, |(slot, expected)| {
                group.lanes & lanes_where(|lane| registers[slot][lane] & 1 == u64::from(expected))
            });
            let at_line = |text| Fault { line, text };
            match op {
                _ if active == 0 => {}
                Op::Pure { to, from: [a, b, c], compute } => {
                    compute([&registers[*a], &registers[*b], &registers[*c]], &mut result);
                    assign(&mut registers[*to], &result, active);
                }
                Op::ActiveMask(to) => assign(&mut registers[*to], &[active.into(); 32], active),
                Op::Clock(to) => {
                    context.clock += 1000;
                    assign(&mut registers[*to], &[context.clock; 32], active);
                }
                Op::Memory(op) => {
                    let threads = &mut self.threads;
                    Step { context, threads, registers, active, line }
                        .memory(op)
                        .map_err(at_line)?;
                }
                Op::Control(Control::Branch { uniform: true, .. }) if active != group.lanes => {
                    let (taking, others) = (self.name(active), self.name(group.lanes & !active));
                    return Err(at_line(format!(
                        "divergence at `.uni`: {taking} would jump, but not {others}"
                    )));
                }
                Op::Control(control) => {
                    self.add(group.part(group.lanes & !active, group.pc + 1));
                    return self
                        .control(Group { lanes: active, ..group }, control, context)
                        .map_err(at_line);
                }
                Op::Collective { members, what } => {
                    self.add(group.part(group.lanes & !active, group.pc + 1));
                    let group = Group { lanes: active, ..group };
                    return self.collective(group, *members, what, context).map_err(at_line);
                }
            }
            group.pc += 1;
        }
        self.add(group);
        Ok(())
    }

    fn control(
        &mut self,
        group: Group,
        control: &Control,
        context: &mut Context,
    ) -> crate::Result<()> {
        let places = &context.module.functions[self.frames[group.frame].function].labels;
        match control {
            Control::Branch { label, .. } => self.add(group.part(group.lanes, places[*label])),
            Control::Switch { index, labels } => {
                for lane in lanes(group.lanes) {
                    let index = self.frames[group.frame].registers[*index][lane] as u32;
                    let beyond = || {
                        format!("{} has the index {index}, beyond the table", self.name(1 << lane))
                    };
                    let label = *labels.get(index as usize).ok_or_else(beyond)?;
                    self.add(group.part(1 << lane, places[label]));
                }
            }
            Control::Call(call) => self.call(group, call, context)?,
            Control::Return => self.leave(group, context)?,
            Control::Exit => self.exit(group.lanes, context)?,
            Control::Trap => return Err(format!("a trap in {}", self.name(group.lanes))),
            Control::Barrier(_) => self.reach_barrier(group),
            Control::WarpBarrier { members } => {
                self.check_members(group, *members)?;
                self.add(Group { state: State::WarpBarrier, ..group });
                self.pass_warp_barriers(context);
            }
        }
        Ok(())
    }

    fn check_members(&self, group: Group, members: Slot) -> crate::Result<()> {
        let members = &self.frames[group.frame].registers[members];
        match group.lanes & lanes_where(|lane| members[lane] >> lane & 1 == 0) {
            0 => Ok(()),
            outsiders => Err(format!("the mask of members leaves out {}", self.name(outsiders))),
        }
    }

    fn collective(
        &mut self,
        group: Group,
        members: Slot,
        what: &Collective,
        context: &mut Context,
    ) -> crate::Result<()> {
        self.check_members(group, members)?;
        if matches!(what, Collective::LoadMatrices { .. } | Collective::Multiply(_))
            && self.live != u32::MAX
        {
            let missing = self.name(!self.live);
            return Err(format!(
                "divergence: this needs the whole warp, but {missing} exited or never existed"
            ));
        }
        let line = self.instruction(group, context).line;
        let registers = &mut self.frames[group.frame].registers[..];
        let (members, absent) = (registers[members], self.live & !group.lanes);
        let active = group.lanes & lanes_where(|lane| members[lane] as u32 & absent == 0);
        if active != 0 {
            Step { context, threads: &mut self.threads, registers, active, line }
                .collective(what, &members)?;
        }
        self.add(group.part(active, group.pc + 1));
        self.add(Group { lanes: group.lanes & !active, state: State::Waiting, ..group });
        Ok(())
    }

    pub fn exit(&mut self, exiting: u32, context: &mut Context) -> crate::Result<()> {
        self.check_exit(exiting, context)?;
        self.live &= !exiting;
        self.frames.iter_mut().for_each(|frame| frame.lanes &= !exiting);
        // Those that waited for these lanes need not.
        for group in self.groups.iter_mut().filter(|group| group.state == State::Waiting) {
            group.state = State::Ready;
        }
        self.pass_warp_barriers(context);
        Ok(())
    }

    /// As in "threads 32-47, 50".
    pub fn name(&self, mask: u32) -> String {
        let (starts, ends) = (lanes(mask & !(mask << 1)), lanes(mask & !(mask >> 1)));
        let first = self.threads.first;
        let run = |(start, end)| match start == end {
            true => format!("{}", first + start),
            false => format!("{}-{}", first + start, first + end),
        };
        let runs: Vec<_> = starts.zip(ends).map(run).collect();
        format!("thread{} {}", if mask.count_ones() == 1 { "" } else { "s" }, runs.join(", "))
    }
}
