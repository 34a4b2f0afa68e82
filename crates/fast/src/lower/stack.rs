//! The operations that look at or change the stack and frame pointers.

use bisel_emit::{Class, Reg};
use bisel_ir::{Inst, Op, Value};
use bisel_target::{Emit, Target};

use super::Lowering;

impl<T: Target> Lowering<'_, T> {
    pub(super) fn stack_operation(&mut self, value: Value, inst: &Inst) {
        match inst.op {
            Op::Alloca => {
                let reg = self.claim(inst.arg(0), Class::INT);
                self.unlock();
                self.out.frame.allocate_dynamic::<T>(
                    &mut self.out.code,
                    reg,
                    inst.immediate() as u8,
                );
                self.settle(value, reg);
            }
            Op::StackSave => self.define_as_sum(value, T::STACK_POINTER, 0),
            Op::StackRestore => {
                let reg = self.read(inst.arg(0), Class::INT);
                T::add_offset(self.place(), T::STACK_POINTER, reg, 0);
            }
            Op::FrameAddress => self.define_as_sum(value, T::FRAME_POINTER, 0),
            Op::ReturnAddress => self.receive_from_frame(value, T::RETURN_ADDRESS_OFFSET),
            Op::VaStart => {
                let (list, varargs) = (self.read(inst.arg(0), Class::INT), self.varargs);
                T::va_start(self.place(), list, &varargs);
            }
            op => unreachable!("`{}` is lowered elsewhere", op.name()),
        }
    }

    pub(super) fn define_as_sum(&mut self, value: Value, base: Reg, offset: i32) {
        let reg = self.register_for(value);
        T::add_offset(&mut self.out.code, reg, base, offset.into());
        self.settle(value, reg);
    }
}
