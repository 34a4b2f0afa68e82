//! Where a signature's parameters and results go. Targets fill this in; tiers act on it.

use bisel_emit::{Class, Reg};
use bisel_ir::{AbiParam, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// Bytes above the stack pointer at the call. For `byval`, this is where the copy is.
    Stack(u32),
}

/// How a convention breaks up a vector, before any location is assigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPassing {
    /// In as many vectors of this type as its lanes need. The lanes may be wider than its own.
    Vectors(Type),
    /// Each lane as a scalar of this type, which has the lane's bits.
    Lanes(Type),
    /// The same for a result. An argument is the address of those scalars, in a word or two each.
    IndirectLanes(Type),
}

#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub params: Vec<Location>,
    pub results: Vec<Location>,
    /// It may exceed what a frame can hold, which the frame then refuses.
    pub stack_size: u64,
    pub stack_align_log2: u8,
    /// By class: how many argument registers are taken.
    pub used: [usize; Class::MAX_COUNT],
    /// Some parameters' registers only stand for others, which `Target::call` moves them to.
    pub has_stand_ins: bool,
}

impl Assignment {
    pub fn clear(&mut self) {
        self.params.clear();
        self.results.clear();
        (self.stack_size, self.stack_align_log2, self.used, self.has_stand_ins) =
            Default::default();
    }

    /// The next `size` bytes of the stack, in whole words.
    pub fn stack(&mut self, size: u32, align_log2: u8) -> Location {
        let offset = self.stack_size.next_multiple_of(1 << align_log2.min(32));
        self.stack_size = offset + u64::from(size).next_multiple_of(8);
        self.stack_align_log2 = self.stack_align_log2.max(align_log2);
        Location::Stack(offset as u32)
    }

    /// A stack place that is as large and as aligned as the parameter's type, or its `byval` copy.
    pub fn stack_for(&mut self, param: &AbiParam) -> Location {
        if param.role == bisel_ir::Role::ByVal {
            return self.stack(param.size_or_offset.max(1), param.align_log2);
        }
        let size = param.ty.bytes().next_power_of_two();
        self.stack(size, size.ilog2() as u8)
    }
}

/// A list of registers that are handed out in order.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    all: &'static [Reg],
    pub used: usize,
}

impl Registers {
    pub fn new(all: &'static [Reg]) -> Registers {
        Registers { all, used: 0 }
    }

    pub fn remaining(&self) -> usize {
        self.all.len() - self.used
    }

    #[inline]
    pub fn take(&mut self) -> Option<Location> {
        let reg = *self.all.get(self.used)?;
        self.used += 1;
        Some(Location::Reg(reg))
    }

    /// Gives up the registers that are left.
    pub fn exhaust(&mut self) {
        self.used = self.all.len();
    }
}
