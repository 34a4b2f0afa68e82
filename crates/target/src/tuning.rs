//! What a target adds for the optimising tier: more registers, leaner frames, shorter branches.

use bisel_emit::{Class, Code, Features, Form, Mem, Operand, Reg, RegSet};
use bisel_ir::{Extension, Signature, Type};

use crate::{Addressing, Arithmetic, Assignment, Callee, FlagSet, Target};

/// A conditional branch instruction.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub name: &'static str,
    /// The instruction that tests the contrary. Without one, it is this one with the lowest bit of
    /// its first number flipped.
    pub opposite: Option<&'static str>,
    /// One that takes the same operands, is shorter and reaches less far.
    pub short: Option<&'static str>,
}

/// What an instruction leaves in the upper bits of its result's register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widening {
    /// The bits from here up are zeros, or copies of the one below.
    pub bits: u8,
    pub extension: Extension,
    /// The lower bits are just those of its one input.
    pub is_all_it_does: bool,
}

/// Told, after each change of the stack pointer, how far below its first place it is.
pub type Moved<'a> = &'a mut dyn FnMut(&mut Code, u32);

pub trait Tuning: Target + Sized {
    /// By class: the registers to allocate, the best first. The frame pointer is left out where it is
    /// needed, and a scratch register wherever a [`Target`] method may change it.
    const ORDER: [&'static [Reg]; Class::MAX_COUNT];
    /// Only 64 bits of these survive a call, so they hold nothing wider.
    const HALF_SAVED: RegSet = RegSet::EMPTY;
    /// By class: a register that is not in `ORDER`, through which values of that class can move.
    const TRANSFER: [Reg; Class::MAX_COUNT] = Self::SCRATCH;
    /// Where a call leaves the return address, unless it pushes it.
    const LINK: Option<Reg>;
    const ADDRESSING: Addressing;
    const BRANCHES: &'static [Branch];
    /// An instruction that jumps to a label, is shorter than [`Target::jump`], and reaches less far.
    const SHORT_JUMP: Option<&'static str> = None;
    const LOOP_ALIGN_LOG2: u8 = 0;

    /// Those of `ORDER` that a call keeps.
    fn preserved(features: Features) -> RegSet;

    /// Those that the caller counts on, but whose numbers also stand for vector registers, which no call
    /// keeps. They are not among the preserved ones, and are saved only if they get a scalar.
    fn overlaid(_features: Features) -> RegSet {
        RegSet::EMPTY
    }

    /// `number` is the instruction's last operand that is one, or 0.
    fn widening(form: &Form, number: i64) -> Option<Widening>;

    /// `number` is the instruction's one operand that is a number, if it has one.
    fn arithmetic(_form: &Form, _number: Option<i64>) -> Option<Arithmetic> {
        None
    }

    /// If `user` may do the work of a vector's `load`: log2 of the alignment that it needs.
    fn alignment_to_fold(_load: &Form, _user: &Form) -> Option<u8> {
        None
    }

    /// The flags that a form which uses them reads, given its condition if it takes one.
    fn flags_read(_form: &Form, _condition: Option<i64>) -> FlagSet {
        FlagSet::ALL
    }

    /// Clears a register, if changing the flags lets it do better than a constant's rule.
    fn clear(_code: &mut Code, _reg: Reg) -> bool {
        false
    }

    /// If one instruction can, it does what a form would after its first operand has been copied
    /// from `source`. It need not set the flags.
    fn without_copy(_code: &mut Code, _form: &Form, _source: Reg, _operands: &[Operand]) -> bool {
        false
    }

    /// The arguments are in place and the frame is gone.
    fn tail_call(code: &mut Code, callee: Callee, signature: Signature, assignment: &Assignment);

    /// Lowers the stack pointer by `size`, and saves the registers in the highest words of that,
    /// the first one highest. It keeps every allocatable register, but may change the flags.
    fn open_frame(code: &mut Code, regs: &[Reg], size: u32, moved: Moved) {
        let first = first_step(regs, size);
        step::<Self>(code, 0, first, moved);
        for (&reg, place) in regs.iter().zip(places::<Self>(first)) {
            Self::store(code, place, reg, saved_type(reg));
        }
        step::<Self>(code, first, size, moved);
    }

    /// Undoes [`open_frame`](Tuning::open_frame).
    fn close_frame(code: &mut Code, regs: &[Reg], size: u32, moved: Moved) {
        let first = first_step(regs, size);
        step::<Self>(code, size, first, moved);
        for (&reg, place) in regs.iter().zip(places::<Self>(first)) {
            Self::load(code, reg, place, saved_type(reg));
        }
        step::<Self>(code, first, 0, moved);
    }
}

/// The saved registers are within short offsets' reach after this much.
fn first_step(regs: &[Reg], size: u32) -> u32 {
    if size < 512 { size } else { (8 * regs.len() as u32).next_multiple_of(16) }
}

fn step<T: Target>(code: &mut Code, from: u32, to: u32, moved: Moved) {
    if from != to {
        T::add_offset(code, T::STACK_POINTER, T::STACK_POINTER, i64::from(from) - i64::from(to));
        moved(code, to);
    }
}

fn places<T: Target>(top: u32) -> impl Iterator<Item = Mem> {
    (1..).map(move |index| Mem::at(T::STACK_POINTER, top as i32 - 8 * index))
}

fn saved_type(reg: Reg) -> Type {
    if reg.class() == Class::INT { Type::I64 } else { Type::F64 }
}
