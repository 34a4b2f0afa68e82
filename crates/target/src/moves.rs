//! Performs moves as if all at once: for the arguments of a call, a return or an edge.
//!
//! Memory that is written is never a source, so only registers can conflict. Stores go first, then
//! the moves between registers, with cycles broken through a scratch register, and last the loads.

use bisel_emit::{Code, Mem, Reg, RegSet};
use bisel_ir::{Function, Type, Value};

use crate::{Frame, Linking, Target, load_constant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Reg(Reg),
    /// At this offset from the frame pointer.
    Frame(i32),
    Constant(Value),
}

#[derive(Clone, Copy, Debug)]
pub struct Move<To> {
    pub to: To,
    pub from: Source,
    pub ty: Type,
}

#[derive(Debug, Default)]
pub struct Moves {
    to_regs: Vec<Move<Reg>>,
    to_frame: Vec<Move<i32>>,
}

impl Moves {
    #[inline]
    pub fn to_reg(&mut self, to: Reg, from: Source, ty: Type) {
        if from != Source::Reg(to) {
            self.to_regs.push(Move { to, from, ty });
        }
    }

    pub fn to_frame(&mut self, to: i32, from: Source, ty: Type) {
        self.to_frame.push(Move { to, from, ty });
    }

    pub fn is_empty(&self) -> bool {
        self.to_regs.is_empty() && self.to_frame.is_empty()
    }

    pub fn clear(&mut self) {
        self.to_regs.clear();
        self.to_frame.clear();
    }

    /// Emits the moves and forgets them.
    pub fn emit<T: Target>(
        &mut self,
        code: &mut Code,
        function: &Function,
        frame: &Frame,
        linking: &Linking,
    ) {
        let fetch = |code: &mut Code, to: Reg, from: Source, ty: Type| match from {
            Source::Reg(from) => T::copy(code, to, from, ty),
            Source::Frame(offset) => T::load(code, to, Mem::at(T::FRAME_POINTER, offset), ty),
            Source::Constant(value) => {
                load_constant::<T>(code, to, value, function, frame, linking)
            }
        };
        for Move { to, from, ty } in self.to_frame.drain(..) {
            let reg =
                if let Source::Reg(reg) = from { reg } else { T::SCRATCH[T::class_of(ty).index()] };
            if from != Source::Reg(reg) {
                fetch(code, reg, from, ty);
            }
            T::store(code, Mem::at(T::FRAME_POINTER, to), reg, ty);
        }
        let moves = &mut self.to_regs;
        loop {
            let sources = moves.iter().fold(RegSet::EMPTY, |set, each| match each.from {
                Source::Reg(from) => set | from.set(),
                _ => set,
            });
            if sources.is_empty() {
                break;
            }
            let before = moves.len();
            moves.retain(|each| {
                let is_ready = matches!(each.from, Source::Reg(_)) && !sources.contains(each.to);
                if is_ready {
                    fetch(code, each.to, each.from, each.ty);
                }
                !is_ready
            });
            if moves.len() == before {
                // Only cycles are left, and this one unwinds wholly before another is broken.
                let blocked = sources.first().expect("there is a source");
                let scratch = T::SCRATCH[blocked.class().index()];
                // A vector may be in a register of its own that only shares the number.
                let mut waiting = moves.iter().filter(|each| each.from == Source::Reg(blocked));
                let widest = T::widest(blocked.class(), code.features);
                let wider =
                    waiting.find(|each| each.ty.is_vector() && each.ty.bits() > widest.bits());
                T::copy(code, scratch, blocked, wider.map_or(widest, |each| each.ty));
                let readers = moves.iter_mut().filter(|each| each.from == Source::Reg(blocked));
                readers.for_each(|each| each.from = Source::Reg(scratch));
            }
        }
        moves.drain(..).for_each(|each| fetch(code, each.to, each.from, each.ty));
    }
}
