//! Gives pieces their registers, the longest first.
//!
//! A piece takes a free register, or evicts lighter pieces. Failing that it waits until the others
//! have theirs, and is then split around them, or else spilled.

use std::collections::BinaryHeap;

use bisel_emit::{Reg, RegSet};
use bisel_machine::{Function, Value};
use smallvec::SmallVec;

use crate::busy::Registers;
use crate::fold::Folds;
use crate::live::{Liveness, Segment};
use crate::numbering::Numbering;
use crate::piece::{Phase, Piece, Pieces};
use crate::policy::{Candidate, Decision, Policy};
use crate::webs::Webs;
use crate::{Error, NONE, region};

/// Added to every length, so that a short piece's weight is mostly the number of its uses.
const LENGTH_BIAS: f32 = 50.0;
/// A piece that is in one block and no longer than this takes its turn in the order of the code.
const MAX_LOCAL_LENGTH: u32 = 64;
const MAX_VICTIMS: usize = 12;

type Hints = SmallVec<[(Reg, f32); 4]>;
type Victims = SmallVec<[u32; MAX_VICTIMS]>;

#[derive(Default)]
pub struct Assignment {
    pub registers: Registers,
    pub pieces: Pieces,
    /// By leader: whether the web is anything but one piece with a register.
    pub is_divided: Vec<bool>,
    pub splitter: region::Splitter,
    /// By leader: the register that one of its pieces got last.
    latest: Vec<Reg>,
    queue: BinaryHeap<(u32, std::cmp::Reverse<u32>)>,
    generations: u32,
    candidates: Vec<Candidate>,
}

pub struct Assigner<'a> {
    pub function: &'a Function,
    pub numbering: &'a Numbering,
    pub live: &'a mut Liveness,
    pub webs: &'a Webs,
    pub folds: &'a mut Folds,
    pub policy: &'a dyn Policy,
    pub log: Option<&'a mut Vec<Decision>>,
    pub state: &'a mut Assignment,
}

impl Assigner<'_> {
    pub fn run(mut self) -> Result<(), Error> {
        let count = self.function.values.len();
        self.state.pieces.clear();
        self.state.queue.clear();
        self.state.is_divided.clear();
        self.state.is_divided.resize(count, false);
        self.state.latest.clear();
        self.state.latest.resize(count, Reg::NONE);
        self.state.generations = 0;
        self.state.splitter.reset(self.numbering);
        self.folds.reset();
        self.add_webs()?;
        while let Some((_, std::cmp::Reverse(piece))) = self.state.queue.pop() {
            let Piece { phase, allowed, web, .. } = self.state.pieces[piece];
            let free = self.state.registers.taken.free(self.state.pieces.segments(piece), allowed);
            if !free.is_empty() {
                self.assign(piece, self.choose(piece, free));
            } else if phase == Phase::Waiting {
                self.divide(piece);
            } else if !self.evict_for(piece) {
                if phase == Phase::Minimal {
                    return Err(Error::OutOfRegisters(web));
                }
                self.state.pieces[piece].phase = Phase::Waiting;
                self.enqueue(piece);
            }
        }
        self.follow_hints();
        Ok(())
    }

    fn add_webs(&mut self) -> Result<(), Error> {
        let (function, webs, mut occurrences) = (self.function, self.webs, Vec::new());
        let mut members: Vec<Value> = (0..function.values.len() as u32).map(Value).collect();
        members.sort_unstable_by_key(|&value| (webs.leader(value), value));
        let mut unbounded = Vec::new();
        for members in members.chunk_by(|&a, &b| webs.leader(a) == webs.leader(b)) {
            let (leader, web) = (webs.leader(members[0]), webs.of(members[0]));
            if web.segments.is_empty() {
                continue;
            }
            occurrences.clear();
            members
                .iter()
                .for_each(|&value| occurrences.extend_from_slice(self.live.occurrences_of(value)));
            occurrences.sort_by_key(|&index| self.live.occurrences[index as usize].at);
            let piece = self.add_piece(leader, &web.segments, &occurrences, 0);
            if let Some(pin) = function.values[leader.index()].pin {
                let is_steady = function.platform.dialect.steady.contains(pin);
                if !is_steady
                    && self.state.registers.fixed.free(&web.segments, pin.set()).is_empty()
                {
                    return Err(Error::PinConflict(leader));
                }
                web.segments
                    .iter()
                    .for_each(|it| self.state.registers.reserve(it.start, it.end, pin.set()));
                self.state.pieces[piece] =
                    Piece { reg: pin, allowed: pin.set(), ..self.state.pieces[piece].clone() };
            } else if self.live.lives[leader.index()].is_unbounded {
                unbounded.push(piece);
            } else {
                self.enqueue(piece);
            }
        }
        unbounded.into_iter().for_each(|piece| self.spill(piece));
        Ok(())
    }

    /// It takes those of the occurrences that its segments cover.
    pub fn add_piece(
        &mut self,
        web: Value,
        segments: &[Segment],
        occurrences: &[u32],
        depth: u8,
    ) -> u32 {
        let pieces = &mut self.state.pieces;
        let (piece, first) = (pieces.all.len() as u32, pieces.occurrences.len() as u32);
        let (mut cost, mut rest) = (0.0, segments);
        for &index in occurrences {
            let occurrence = &mut self.live.occurrences[index as usize];
            while rest.first().is_some_and(|segment| segment.end <= occurrence.at) {
                rest = &rest[1..];
            }
            if rest
                .first()
                .is_some_and(|it| it.start <= occurrence.at && it.value == occurrence.value)
            {
                occurrence.piece = piece;
                cost += occurrence.weight;
                pieces.occurrences.push(index);
            }
        }
        let (isa, ty) = (self.function.isa, self.webs.of(web).ty);
        let narrow = if ty.bits() > 64 { isa.half_saved } else { RegSet::EMPTY };
        let length = segments.iter().map(|segment| segment.end - segment.start).sum::<u32>();
        let discount = if self.live.lives[web.index()].recipe.is_some() { 0.4 } else { 1.0 };
        pieces.all.push(Piece {
            web,
            segments: pieces.segments.len() as u32..(pieces.segments.len() + segments.len()) as u32,
            occurrences: first..pieces.occurrences.len() as u32,
            allowed: (isa.class_of)(ty).regs() & self.state.registers.allocatable & !narrow,
            reg: Reg::NONE,
            weight: discount * cost / (length as f32 + LENGTH_BIAS),
            length,
            phase: Phase::Fresh,
            depth,
            generation: 0,
        });
        pieces.segments.extend_from_slice(segments);
        piece
    }

    pub fn is_local(&self, piece: u32) -> bool {
        let segments = self.state.pieces.segments(piece);
        let (start, end) = (segments[0].start, segments[segments.len() - 1].end);
        let extent = self.numbering.extent_at(start);
        start > extent.start && end < extent.end
    }

    pub fn enqueue(&mut self, piece: u32) {
        const RANK: u32 = 28;
        let Piece { phase, length, .. } = self.state.pieces[piece];
        let is_fixed = |&index: &u32| self.live.occurrences[index as usize].fixed != Reg::NONE;
        let is_hinted = || u32::from(self.state.pieces.occurrences(piece).iter().any(is_fixed));
        let most = (1 << RANK) - 1;
        let priority = match phase {
            Phase::Minimal => 6 << RANK,
            Phase::Waiting | Phase::Gone => length.min(most),
            Phase::Fresh if length <= MAX_LOCAL_LENGTH && self.is_local(piece) => {
                (1 + 2 * is_hinted()) << RANK
                    | (most - self.state.pieces.segments(piece)[0].start.min(most))
            }
            Phase::Fresh => (2 + 2 * is_hinted()) << RANK | length.min(most),
        };
        self.state.queue.push((priority, std::cmp::Reverse(piece)));
    }

    pub fn assign(&mut self, piece: u32, reg: Reg) {
        let Assignment { pieces, registers, latest, .. } = &mut *self.state;
        registers.occupy(pieces.segments(piece), reg, piece);
        (pieces[piece].reg, latest[pieces[piece].web.index()]) = (reg, reg);
    }

    fn unassign(&mut self, piece: u32) {
        let Assignment { pieces, registers, .. } = &mut *self.state;
        let reg = std::mem::replace(&mut pieces[piece].reg, Reg::NONE);
        registers.vacate(pieces.segments(piece), reg);
    }

    /// The registers that would save the piece copies, each with the frequency of those.
    fn hints(&self, piece: u32) -> Hints {
        let mut hints = Hints::new();
        for &index in self.state.pieces.occurrences(piece) {
            let occurrence = &self.live.occurrences[index as usize];
            let other = self.live.occurrences.get(occurrence.partner as usize);
            let partner = other.map_or(NONE, |it| it.piece);
            let stands_apart = other
                .is_some_and(|it| it.is_def() && self.live.lives[it.value.index()].stands_apart);
            let reg = match self.state.pieces.reg(partner) {
                Some(reg) if stands_apart && self.state.registers.preserved.contains(reg) => {
                    continue;
                }
                Some(reg) if partner != piece => reg,
                _ if occurrence.fixed != Reg::NONE => occurrence.fixed,
                _ => continue,
            };
            let frequency = self.numbering.extent_at(occurrence.at).frequency;
            match hints.iter_mut().find(|hint| hint.0 == reg) {
                Some(hint) => hint.1 += frequency,
                None => hints.push((reg, frequency)),
            }
        }
        hints
    }

    fn best_hint(hints: &Hints, among: RegSet) -> Option<(Reg, f32)> {
        hints
            .iter()
            .copied()
            .filter(|hint| among.contains(hint.0))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn hint_for(hints: &Hints, reg: Reg) -> f32 {
        Self::best_hint(hints, reg.set()).map_or(0.0, |hint| hint.1)
    }

    /// The registers of a set, from the best.
    pub fn in_order(&self, regs: RegSet) -> impl Iterator<Item = Reg> + use<> {
        let order =
            regs.first().map_or(&[][..], |reg| self.function.isa.order[reg.class().index()]);
        order.iter().copied().filter(move |&reg| regs.contains(reg))
    }

    pub fn choose(&self, piece: u32, free: RegSet) -> Reg {
        if let Some((reg, _)) = Self::best_hint(&self.hints(piece), free) {
            return reg;
        }
        let Registers { preserved, used, .. } = self.state.registers;
        let latest = self.state.latest[self.state.pieces[piece].web.index()];
        let free = if latest == Reg::NONE { free } else { free.preferring(latest.set()) };
        self.in_order(free.preferring(!preserved | used)).next().expect("a register is free")
    }

    /// The pieces that keep this one from the register, if it may evict them all.
    fn victims(&self, piece: u32, reg: Reg, generation: u32) -> Option<Victims> {
        let Assignment { pieces, registers, .. } = &*self.state;
        let (own, mut victims) = (&pieces[piece], Victims::new());
        for owner in
            pieces.segments(piece).iter().flat_map(|&segment| registers.owners(segment, reg))
        {
            let other = &pieces[owner];
            let is_weaker = other.weight < own.weight && other.generation < generation;
            if victims.contains(&owner) {
                continue;
            } else if other.phase == Phase::Minimal
                || victims.len() == MAX_VICTIMS
                || !(is_weaker || own.phase == Phase::Minimal)
            {
                return None;
            }
            victims.push(owner);
        }
        Some(victims)
    }

    fn evict_for(&mut self, piece: u32) -> bool {
        let own = self.state.pieces[piece].clone();
        let generation =
            if own.generation == 0 { self.state.generations + 1 } else { own.generation };
        let possible =
            self.state.registers.fixed.free(self.state.pieces.segments(piece), own.allowed);
        let (mut candidates, hints) =
            (std::mem::take(&mut self.state.candidates), self.hints(piece));
        candidates.clear();
        for reg in self.in_order(possible) {
            if let Some(victims) = self.victims(piece, reg, generation) {
                candidates.push(self.candidate(&own, Self::hint_for(&hints, reg), reg, &victims));
            }
        }
        let chosen =
            candidates.len().checked_sub(1).map(|last| self.policy.choose(&candidates).min(last));
        if let Some(chosen) = chosen {
            if let Some(log) = &mut self.log {
                log.push(Decision { candidates: candidates.clone(), chosen });
            }
            let reg = Reg(candidates[chosen].register);
            for victim in self.victims(piece, reg, generation).expect("the candidate is legal") {
                self.unassign(victim);
                let evicted = &mut self.state.pieces[victim];
                evicted.generation = evicted.generation.max(generation);
                self.enqueue(victim);
            }
            self.state.generations = self.state.generations.max(generation);
            self.state.pieces[piece].generation = generation;
            self.assign(piece, reg);
        }
        self.state.candidates = candidates;
        chosen.is_some()
    }

    fn candidate(&self, own: &Piece, hint: f32, reg: Reg, victims: &[u32]) -> Candidate {
        let all = || victims.iter().map(|&victim| &self.state.pieces[victim]);
        // A long piece's hints take long to add up, and say little about so much code.
        let short =
            victims.iter().filter(|&&victim| self.state.pieces[victim].occurrences.len() <= 8);
        let features = [
            own.weight,
            own.length as f32,
            hint,
            victims.len() as f32,
            all().map(|it| it.weight).fold(0.0, f32::max),
            all().map(|it| it.weight).sum(),
            all().map(|it| it.length as f32).sum(),
            short.map(|&victim| Self::hint_for(&self.hints(victim), reg)).sum(),
            all().filter(|it| self.live.lives[it.web.index()].recipe.is_some()).count() as f32,
            f32::from(self.state.registers.preserved.contains(reg)),
        ];
        Candidate { register: reg.0, features }
    }

    /// Moves pieces to the registers of their copies, where those have turned out to be free.
    fn follow_hints(&mut self) {
        for piece in 0..self.state.pieces.all.len() as u32 {
            let Some(reg) = self.state.pieces.reg(piece) else { continue };
            let hints = self.hints(piece);
            let present = Self::hint_for(&hints, reg);
            let better = hints
                .iter()
                .filter(|hint| hint.1 > present)
                .fold(RegSet::EMPTY, |set, hint| set | hint.0.set());
            let better = better & self.state.pieces[piece].allowed;
            if !better.is_empty() {
                let free =
                    self.state.registers.taken.free(self.state.pieces.segments(piece), better);
                if let Some((reg, _)) = Self::best_hint(&hints, free) {
                    self.unassign(piece);
                    self.assign(piece, reg);
                }
            }
        }
    }

    /// Ends a piece that has no register. Its occurrences are in memory until others take them.
    pub fn retire(&mut self, piece: u32) {
        self.state.is_divided[self.state.pieces[piece].web.index()] = true;
        self.state.pieces[piece].phase = Phase::Gone;
    }
}
