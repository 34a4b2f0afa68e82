//! What the tier knows about each value and each block.

use bisel_emit::{Reg, RegSet};
use bisel_ir::{Block, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Used only in the region that defines it. It dies with its last use.
    Local,
    /// In its frame slot until the end of block `last`; a register is only a copy.
    Global,
    /// In its register until the end of block `last`.
    Pinned,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueState {
    /// The reads that are still to come, in the order of the layout.
    pub uses: u32,
    /// The position of the last block in which the value is alive.
    pub last: u32,
    /// Its offset from the frame pointer, once it has been stored.
    pub slot: i32,
    /// Its uses, counting more in loops.
    pub weight: u16,
    pub reg: Reg,
    /// The register in which its one user wants it.
    pub hint: Reg,
    pub scope: Scope,
    /// The count of calls, modulo 256, when the backward walk met its last use.
    pub calls_after: u8,
    pub crosses_call: bool,
    /// Its slot has 8 bytes, doubled this many times.
    pub slot_size: u8,
}

impl ValueState {
    pub const NO_SLOT: i32 = i32::MIN;

    pub const UNUSED: ValueState = ValueState {
        uses: 0,
        last: 0,
        slot: ValueState::NO_SLOT,
        weight: 0,
        reg: Reg::NONE,
        hint: Reg::NONE,
        scope: Scope::Local,
        calls_after: 0,
        crosses_call: false,
        slot_size: 0,
    };

    #[inline]
    pub fn slot_size_for(ty: Type) -> u8 {
        ty.bits().div_ceil(64).next_power_of_two().ilog2() as u8
    }
}

/// Indexed by position in the layout.
#[derive(Clone, Copy, Debug, Default)]
pub struct BlockState {
    pub starts_region: bool,
    /// The registers to which no value may be pinned here, because something destroys them.
    pub unpinnable: RegSet,
    /// Where a jump to this block may go instead. If that is another block, this one has no code.
    pub destination: Block,
    /// The registers of the pinned values that are alive here.
    pub pinned: RegSet,
}
