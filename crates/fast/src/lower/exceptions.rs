//! Calls that may unwind, the landing pads that they unwind to, and `__builtin_setjmp`.
//!
//! The unwinder restores the frame and the callee-saved registers as they were at the call. A pad
//! starts a region, so it relies on nothing else, but for the arguments of its edge: their moves are
//! planned at the call, and run in a stub.

use bisel_emit::{Class, Handler, Label, Mem, Reg, RegSet};
use bisel_ir::{Block, Edge, Inst, Op, Type, Value};
use bisel_target::{Emit, Target, load_number};

use super::Lowering;

impl<T: Target> Lowering<'_, T> {
    /// Right before a call's own instruction, when only what survives it is still in registers.
    /// `after` is the instruction that follows its results.
    #[inline]
    pub(super) fn begin_call(&mut self, after: Value) {
        self.follow();
        if !self.function.landings.is_empty() {
            let unwinds = self.function.def(after).op == Op::Invoked;
            let handler = unwinds.then(|| self.handler(self.function.edges(self.block)[1]));
            self.out.code.begin_call(handler);
        }
    }

    fn handler(&mut self, edge: Edge) -> Handler {
        let pad = self.function.landing_pad(edge.target).expect("unwinding enters a landing pad");
        if self.needs_moves(edge) {
            self.plan_moves(edge);
            std::mem::swap(&mut self.out.moves, &mut self.out.unwind_moves);
            self.unwind_stub = Some(self.out.code.new_label());
        }
        Handler { pad: self.unwind_stub.unwrap_or(Label(edge.target.0)), landing: pad.immediate() }
    }

    pub(super) fn invoked(&mut self, normal: Edge, unwind: Edge) {
        let stub = self.unwind_stub.take();
        self.take_edge(normal, stub.unwrap_or(self.next));
        if let Some(stub) = stub {
            self.out.code.bind(stub);
            std::mem::swap(&mut self.out.moves, &mut self.out.unwind_moves);
            self.emit_moves();
            self.jump(Label(unwind.target.0), self.next);
        }
    }

    /// The registers that already hold something when the block is entered.
    pub(super) fn taken_on_entry(&self, block: Block) -> RegSet {
        self.function.landing_pad(block).map_or(RegSet::EMPTY, |_| RegSet::of(&T::EXCEPTION))
    }

    pub(super) fn landing_pad(&mut self, pad: Value) {
        (1..).zip(T::EXCEPTION).for_each(|(index, reg)| self.settle(pad.plus(index), reg));
    }

    /// Nothing is pinned in this function, and the jump back keeps no register.
    pub(super) fn set_jump(&mut self, value: Value, inst: &Inst) {
        let buffer = self.claim(inst.arg(0), Class::INT);
        self.unlock();
        self.occupied.iter().for_each(|reg| self.evict(reg));
        self.touched |= T::CALLEE_SAVED;
        let (code, scratch) = (&mut self.out.code, T::SCRATCH[0]);
        let (again, done) = (code.new_label(), code.new_label());
        T::label_address(code, scratch, again);
        T::store(code, Mem::at(buffer, 8), scratch, Type::I64);
        load_number::<T>(code, buffer, 0);
        T::jump(code, done);
        code.bind(again);
        load_number::<T>(code, buffer, 1);
        code.bind(done);
        self.settle(value, buffer);
    }

    pub(super) fn long_jump(&mut self, inst: &Inst) {
        let buffer = self.read(inst.arg(0), Class::INT);
        let (code, scratch) = (self.place(), T::SCRATCH[0]);
        let mut load = |to: Reg, word: i32| T::load(code, to, Mem::at(buffer, 8 * word), Type::I64);
        // The buffer may be in the stack that is given up, so it is read first.
        load(scratch, 1);
        load(T::FRAME_POINTER, 0);
        load(buffer, 2);
        T::add_offset(code, T::STACK_POINTER, buffer, 0);
        T::jump_indirect(code, scratch);
    }
}
