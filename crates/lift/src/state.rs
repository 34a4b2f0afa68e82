//! What is known about the registers and the frame at one point of a function.

use std::collections::{BTreeMap, BTreeSet};

use bisel_emit::{Reg, RegSet};

use crate::Res;
use crate::step::{STACK, TEMPORARY};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// What this register had when the function was called.
    Entry(Reg),
    /// The address at this offset from the incoming arguments.
    Stack(i64),
    Number(i64),
    /// The address of a symbol with this addend, where the file has only its high part.
    High(i64),
    /// The address of a symbol, where the file has part of that of its entry in the GOT.
    Got,
    /// Nothing, after a call.
    Lost,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    registers: [Held; Reg::COUNT],
    /// The stack pointer, as an offset from the incoming arguments.
    pub depth: i64,
    /// By offset: the register whose first value is saved there.
    pub saves: BTreeMap<i64, Reg>,
    /// The words of the frame to which something else may have been stored.
    pub stored: BTreeSet<i64>,
    /// The registers that may have a wide value.
    pub wide: RegSet,
    /// Those that a function of this file may have left alone, and will not once it is compiled again.
    pub stale: RegSet,
}

impl State {
    pub fn at_entry(depth: i64) -> State {
        let (saves, stored, wide, stale) = Default::default();
        State {
            registers: std::array::from_fn(|it| Held::Entry(Reg(it as u8))),
            depth,
            saves,
            stored,
            wide,
            stale,
        }
    }

    pub fn get(&self, reg: Reg) -> Held {
        match reg {
            STACK => Held::Stack(self.depth),
            TEMPORARY => Held::Other,
            _ => self.registers[reg.index()],
        }
    }

    /// The register is not the stack pointer.
    pub fn set(&mut self, reg: Reg, held: Held) {
        if reg != TEMPORARY {
            self.registers[reg.index()] = held;
            self.wide &= !reg.set();
            self.stale &= !reg.set();
        }
    }

    /// Keeps what also holds on another path. Gives whether that is less than before.
    pub fn join(&mut self, other: &State) -> Res<bool> {
        if self.depth != other.depth {
            return Err("the stack is not equally deep on all paths to here".into());
        }
        let before = self.clone();
        for (own, &theirs) in self.registers.iter_mut().zip(&other.registers) {
            *own = if *own == theirs { theirs } else { Held::Other };
        }
        self.saves.retain(|offset, reg| other.saves.get(offset) == Some(reg));
        self.stored.extend(&other.stored);
        self.wide |= other.wide;
        self.stale |= other.stale;
        Ok(*self != before)
    }
}
