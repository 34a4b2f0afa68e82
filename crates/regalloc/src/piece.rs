//! The parts of webs that compete for registers.

use std::ops::Range;

use bisel_emit::{Reg, RegSet};
use bisel_machine::Value;

use crate::live::Segment;

/// What a piece may still do if no register is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Evict others, or else wait until they have all had their turn.
    Fresh,
    /// Be split or spilled.
    Waiting,
    /// It covers one instruction, and evicts whatever it must.
    Minimal,
    /// It has been replaced by others, or by its web's slot.
    Gone,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// The leader of its web.
    pub web: Value,
    pub segments: Range<u32>,
    pub occurrences: Range<u32>,
    pub allowed: RegSet,
    /// [`Reg::NONE`] while it has none.
    pub reg: Reg,
    /// What spilling it would cost, for each point that it covers.
    pub weight: f32,
    pub length: u32,
    pub phase: Phase,
    /// How many splits it is from its whole web.
    pub depth: u8,
    /// It only evicts pieces with a lower number, which then take on its own. So evictions end.
    pub generation: u32,
}

#[derive(Default)]
pub struct Pieces {
    pub all: Vec<Piece>,
    /// Each piece's are in order.
    pub segments: Vec<Segment>,
    pub occurrences: Vec<u32>,
}

impl Pieces {
    pub fn clear(&mut self) {
        self.all.clear();
        self.segments.clear();
        self.occurrences.clear();
    }

    #[inline]
    pub fn segments(&self, piece: u32) -> &[Segment] {
        let range = &self[piece].segments;
        &self.segments[range.start as usize..range.end as usize]
    }

    #[inline]
    pub fn occurrences(&self, piece: u32) -> &[u32] {
        let range = &self[piece].occurrences;
        &self.occurrences[range.start as usize..range.end as usize]
    }

    /// The register of a piece, which may be `NONE`.
    #[inline]
    pub fn reg(&self, piece: u32) -> Option<Reg> {
        self.all.get(piece as usize).map(|piece| piece.reg).filter(|&reg| reg != Reg::NONE)
    }
}

impl std::ops::Index<u32> for Pieces {
    type Output = Piece;

    #[inline]
    fn index(&self, piece: u32) -> &Piece {
        &self.all[piece as usize]
    }
}

impl std::ops::IndexMut<u32> for Pieces {
    #[inline]
    fn index_mut(&mut self, piece: u32) -> &mut Piece {
        &mut self.all[piece as usize]
    }
}
