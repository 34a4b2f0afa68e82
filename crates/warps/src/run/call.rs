//! Calls and their frames.
//!
//! Lanes that make the same call from the same frame share the callee's frame, even if they come
//! at different times, so they can meet in it. A frame with no lanes is free.

use super::access::{Step, little_endian};
use super::warp::{Group, State, Warp};
use super::{Context, lanes, lanes_where};
use crate::Result;
use crate::program::{CODE, Call, Control, Function, Lanes, Op, Place, Preset};

const MAX_DEPTH: usize = 1024;
/// What a register holds until it is written: a NaN, and no address.
const JUNK: u64 = 0xffff_dead_ffff_ffad;

#[derive(Default)]
pub struct Frame {
    pub function: usize,
    pub registers: Vec<Lanes>,
    /// Those in it or in its callees.
    pub lanes: u32,
    pub depth: usize,
    /// The frame, and the call in it.
    caller: Option<(usize, usize)>,
    /// Where its local memory starts, and where the stack ended before.
    base: Lanes,
    below: Lanes,
}

fn sizes(places: &[Place]) -> Vec<usize> {
    places.iter().map(|place| place.bytes()).collect()
}

impl Warp {
    pub fn start(&mut self, entry: usize, live: u32, context: &Context) -> Result<()> {
        self.threads.reset();
        self.live = live;
        self.enter(entry, None, live, context).map(drop)
    }

    fn enter(
        &mut self,
        function: usize,
        caller: Option<(usize, usize)>,
        entering: u32,
        context: &Context,
    ) -> Result<usize> {
        let depth = caller.map_or(0, |(frame, _)| self.frames[frame].depth + 1);
        if depth > MAX_DEPTH {
            return Err(format!("{}: calls nest more than {MAX_DEPTH} deep", self.name(entering)));
        }
        let same = |frame: &Frame| {
            frame.lanes != 0 && (frame.function, frame.caller) == (function, caller)
        };
        let free = || self.frames.iter().position(|frame| frame.lanes == 0);
        let index = self.frames.iter().position(same).or_else(free).unwrap_or(self.frames.len());
        if index == self.frames.len() {
            self.frames.push(Frame::default());
        }
        let (frame, callee) = (&mut self.frames[index], &context.module.functions[function]);
        if frame.lanes == 0 {
            (frame.function, frame.caller, frame.depth) = (function, caller, depth);
            frame.registers.clear();
            frame.registers.resize(callee.slots, [JUNK; 32]);
        }
        frame.lanes |= entering;
        for lane in lanes(entering) {
            frame.below[lane] = self.threads.stack_top(lane);
            frame.base[lane] = self.threads.push(lane, callee.frame_bytes, callee.frame_align)?;
        }
        for &(slot, preset) in &callee.presets {
            frame.registers[slot] = match preset {
                Preset::Frame(offset) => frame.base.map(|base| base + offset),
                _ => context.preset(preset, self.threads.first),
            };
        }
        self.add(Group { lanes: entering, frame: index, pc: 0, state: State::Ready });
        Ok(index)
    }

    fn read(&mut self, frame: usize, place: Place, lane: usize) -> Result<Vec<u8>> {
        let frame = &self.frames[frame];
        Ok(match place {
            Place::Register { slot, bytes } => {
                frame.registers[slot][lane].to_le_bytes()[..bytes].into()
            }
            Place::Memory { offset, bytes } => {
                self.threads.local(lane, frame.base[lane] + offset, bytes)?.into()
            }
        })
    }

    fn write(&mut self, frame: usize, place: Place, lane: usize, data: &[u8]) -> Result<()> {
        let frame = &mut self.frames[frame];
        match place {
            Place::Register { slot, .. } => frame.registers[slot][lane] = little_endian(data),
            Place::Memory { offset, bytes } => {
                self.threads.local(lane, frame.base[lane] + offset, bytes)?.copy_from_slice(data);
            }
        }
        Ok(())
    }

    /// Each side is a frame and places in it, whose sizes agree.
    fn pass(&mut self, mask: u32, from: (usize, &[Place]), to: (usize, &[Place])) -> Result<()> {
        for (&source, &target) in from.1.iter().zip(to.1) {
            for lane in lanes(mask) {
                let data = self.read(from.0, source, lane)?;
                self.write(to.0, target, lane, &data)?;
            }
        }
        Ok(())
    }

    pub fn call(&mut self, group: Group, call: &Call, context: &mut Context) -> Result<()> {
        let (targets, mut left) = (self.frames[group.frame].registers[call.callee], group.lanes);
        while left != 0 {
            let target = targets[left.trailing_zeros() as usize];
            let callers = left & lanes_where(|lane| targets[lane] == target);
            left &= !callers;
            let index = (target.wrapping_sub(CODE) / 16) as usize;
            let is_callable = |callee: &&Function| target % 16 == 0 && !callee.is_entry;
            let Some(callee) = context.module.functions.get(index).filter(is_callable) else {
                return Err(format!("{}: no function is at {target:#x}", self.name(callers)));
            };
            if callee.code.is_empty() {
                self.built_in(Group { lanes: callers, ..group }, call, &callee.name, context)?;
                continue;
            }
            let given = (sizes(&call.arguments), sizes(&call.results));
            let taken = (sizes(&callee.parameters), sizes(&callee.results));
            if given != taken {
                return Err(format!(
                    "the call has arguments and results of {given:?} bytes, but `{}` has {taken:?}",
                    callee.name
                ));
            }
            let frame = self.enter(index, Some((group.frame, group.pc)), callers, context)?;
            self.pass(callers, (group.frame, &call.arguments), (frame, &callee.parameters))?;
        }
        Ok(())
    }

    fn built_in(
        &mut self,
        group: Group,
        call: &Call,
        name: &str,
        context: &mut Context,
    ) -> Result<()> {
        let line = self.instruction(group, context).line;
        for lane in lanes(group.lanes) {
            let read = |&place: &Place| Ok(little_endian(&self.read(group.frame, place, lane)?));
            let arguments = call.arguments.iter().map(read).collect::<Result<Vec<_>>>()?;
            let threads = &mut self.threads;
            let mut step = Step { context, threads, registers: &mut [], active: 1 << lane, line };
            let result = step.built_in(lane, name, &arguments)?;
            if let [place] = call.results[..] {
                let mut data = result.to_le_bytes().to_vec();
                data.resize(place.bytes(), 0);
                self.write(group.frame, place, lane, &data)?;
            }
        }
        self.add(group.part(group.lanes, group.pc + 1));
        Ok(())
    }

    pub fn leave(&mut self, group: Group, context: &mut Context) -> Result<()> {
        let Frame { caller, function, below, .. } = self.frames[group.frame];
        let Some((frame, pc)) = caller else { return self.exit(group.lanes, context) };
        let caller = Group { frame, pc, ..group };
        if let Op::Control(Control::Call(call)) = &self.instruction(caller, context).op {
            let results = &context.module.functions[function].results;
            self.pass(group.lanes, (group.frame, results), (frame, &call.results))?;
        }
        lanes(group.lanes).for_each(|lane| self.threads.pop(lane, below[lane]));
        self.frames[group.frame].lanes &= !group.lanes;
        self.add(caller.part(group.lanes, pc + 1));
        Ok(())
    }
}
