//! The operations that look at or change the stack and frame pointers.

use bisel_emit::{Class, Mem, Reg, RegSet};
use bisel_ir::{Inst, Op, Type, Value};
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
            Op::SaveRegisters => self.touched |= T::CALLEE_SAVED,
            Op::StackSave => self.define_as_sum(value, T::STACK_POINTER, 0),
            Op::StackRestore => {
                let reg = self.read(inst.arg(0), Class::INT);
                T::add_offset(self.place(), T::STACK_POINTER, reg, 0);
            }
            Op::FrameAddress | Op::ReturnAddress => {
                let (reg, code) = (self.register_for(value), &mut self.out.code);
                T::add_offset(code, reg, T::FRAME_POINTER, 0);
                let callers = (0..inst.immediate()).map(|_| T::RETURN_ADDRESS_OFFSET - 8);
                let last = (inst.op == Op::ReturnAddress).then_some(T::RETURN_ADDRESS_OFFSET);
                callers.chain(last).for_each(|at| T::load(code, reg, Mem::at(reg, at), Type::I64));
                self.settle(value, reg);
            }
            Op::VaStart => {
                let (list, varargs) = (self.read(inst.arg(0), Class::INT), self.varargs);
                T::va_start(self.place(), list, &varargs);
            }
            Op::VaArg => {
                let list = self.read(inst.arg(0), Class::INT);
                let address = self.free_register(Class::INT, self.locked, RegSet::EMPTY);
                self.locked |= address.set();
                let reg = self.register_for(value);
                T::va_next(self.place(), address, list, reg.class());
                T::load(self.place(), reg, Mem::at(address, 0), inst.ty());
                self.settle(value, reg);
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
