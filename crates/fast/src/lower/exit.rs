//! The ways out of a function besides a plain return: tail calls, and a smashed stack.
//!
//! The epilogue is only known at the end, so tail calls share one, with their target in the scratch
//! register.

use bisel_emit::{Cfi, Class, Mem, RegSet};
use bisel_ir::{CallInfo, IntPredicate, Signature, Tail, Type};
use bisel_target::{Assignment, Callee, Location, Refusal, Target};

use super::Lowering;

impl<T: Target> Lowering<'_, T> {
    /// A variadic function passes its unnamed arguments on to a tail call, whatever they are.
    pub(super) fn keep_forwarded_registers(&mut self, own: &Assignment) {
        if !self.function.signatures().any(|signature| signature.info.tail == Tail::Required) {
            return;
        }
        for reg in T::FORWARDED.iter().filter(|&reg| !own.params.contains(&Location::Reg(reg))) {
            let slot = self.out.frame.allocate(16, 4);
            let ty = T::WIDEST[reg.class().index()];
            T::store(&mut self.out.code, Mem::at(T::FRAME_POINTER, slot), reg, ty);
            self.forwarded.push((reg, slot));
        }
    }

    /// The arguments are in place for an ordinary call through [`Target::CALLEE`].
    #[cold]
    pub(super) fn tail_call(&mut self, assignment: &Assignment) -> Result<(), Refusal> {
        let is_in_registers = assignment.stack_size == 0 && self.forwarded.is_empty();
        if !is_in_registers && assignment.params != self.out.own.params {
            return Err(Refusal::new(
                "a tail call needs the parameters of its caller, or few enough for the registers",
            ));
        }
        let code = &mut self.out.code;
        // Only now is nothing read from the incoming arguments any more.
        for offset in (0..assignment.stack_size).step_by(8) {
            let to = Mem::at(T::FRAME_POINTER, self.out.frame.incoming::<T>(offset));
            T::copy_bytes(code, to, Mem::at(T::STACK_POINTER, offset as i32), 8);
        }
        T::copy(code, T::SCRATCH[0], T::CALLEE, Type::I64);
        for &(reg, slot) in &self.forwarded {
            T::load(code, reg, Mem::at(T::FRAME_POINTER, slot), T::WIDEST[reg.class().index()]);
        }
        let exit = *self.tail_exit.get_or_insert_with(|| code.new_label());
        T::jump(code, exit);
        Ok(())
    }

    pub(super) fn store_guard(&mut self) {
        if let Some(slot) = self.out.frame.guard {
            T::stack_guard(&mut self.out.code);
            T::store(&mut self.out.code, Mem::at(T::FRAME_POINTER, slot), T::SCRATCH[0], Type::I64);
        }
    }

    /// Comes before the moves of a return or a tail call.
    #[inline]
    pub(super) fn check_guard(&mut self) {
        let Some(slot) = self.out.frame.guard else { return };
        let copy = self.free_register(Class::INT, self.locked, RegSet::EMPTY);
        let code = &mut self.out.code;
        let smashed = *self.smashed.get_or_insert_with(|| code.new_label());
        T::load(code, copy, Mem::at(T::FRAME_POINTER, slot), Type::I64);
        T::stack_guard(code);
        T::branch(code, IntPredicate::Ne, copy, T::SCRATCH[0], smashed);
    }

    /// The epilogue and the return, and then the other ways out.
    pub(super) fn exits(&mut self) {
        if !self.returns {
            return;
        }
        let (code, frame) = (&mut self.out.code, &self.out.frame);
        let goes_on = self.smashed.or(self.tail_exit).is_some();
        code.bind(self.epilogue);
        if goes_on {
            code.cfi(Cfi::Remember);
        }
        frame.epilogue::<T>(code);
        T::ret(code);
        if goes_on {
            code.cfi(Cfi::Recall);
        }
        if let Some(smashed) = self.smashed {
            let report = Callee::Symbol(code.import("__stack_chk_fail").into());
            let signature = Signature { params: &[], results: &[], info: CallInfo::default() };
            code.bind(smashed);
            code.begin_call(None);
            T::call(code, report, signature, &Assignment::default());
            T::jump(code, smashed);
        }
        if let Some(exit) = self.tail_exit {
            code.bind(exit);
            frame.epilogue::<T>(code);
            T::jump_indirect(code, T::SCRATCH[0]);
        }
    }
}
