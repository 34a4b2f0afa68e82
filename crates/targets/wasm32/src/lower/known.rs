//! Tracks the upper bits of each `i32`, so that what is already extended is not extended again.

use bisel_emit::Operand;
use bisel_ir::{AbiParam, Extension, Type, Value};

use super::Lowering;
use crate::body::ValueData;
use crate::description::{do_sign_extend, do_zero_extend};
use crate::forms::*;

impl Lowering<'_> {
    #[inline]
    fn data(&self, value: Value) -> &ValueData {
        &self.body.values[value.index()]
    }

    /// The number of an `i32.const`.
    #[inline]
    fn as_number(&self, value: Value) -> Option<u32> {
        let data = self.data(value);
        self.body
            .insts
            .get(data.def as usize)
            .filter(|def| def.form == I32_CONST)
            .map(|_| data.ones)
    }

    /// The result of an instruction that need not run.
    #[inline]
    pub(super) fn without_work(&mut self, form: u16, operands: &[Value]) -> Option<Value> {
        let width = match form {
            I32_AND => {
                let (value, mask) = (operands[0], self.as_number(operands[1])?);
                return match self.as_number(value) {
                    _ if self.data(value).ones & !mask == 0 => Some(value),
                    number => Some(self.number((number? & mask).into())),
                };
            }
            EXTEND8 => 8,
            EXTEND16 => 16,
            _ => return None,
        };
        let data = self.data(operands[0]);
        (data.signed_width <= width || data.ones >> (width - 1) == 0).then_some(operands[0])
    }

    #[inline]
    pub(super) fn learn(
        &mut self,
        form: u16,
        operands: &[Value],
        immediates: &[Operand],
        result: Value,
    ) {
        let ones = |index: usize| self.data(operands[index]).ones;
        let (ones, signed_width) = match (form, immediates) {
            (I32_CONST, &[Operand::Int(number)]) => {
                (number as u32, 65 - (number ^ number >> 63).leading_zeros() as u8)
            }
            (I32_EQZ | I64_EQZ | I32_COMPARE | I64_COMPARE | F32_COMPARE | F64_COMPARE, _) => {
                (1, 2)
            }
            (I32_AND, _) => (ones(0) & ones(1), 32),
            (I32_OR | I32_XOR | I32_SELECT, _) => (ones(0) | ones(1), 32),
            (I32_SHR_U, _) => match self.as_number(operands[1]) {
                Some(count) => (ones(0).wrapping_shr(count), 32),
                None => return,
            },
            (LOAD8_U, _) => (0xff, 9),
            (LOAD16_U, _) => (0xffff, 17),
            (LOAD8_S | EXTEND8, _) => (u32::MAX, 8),
            (LOAD16_S | EXTEND16, _) => (u32::MAX, 16),
            _ => return,
        };
        let data = &mut self.body.values[result.index()];
        (data.ones, data.signed_width) = (ones, signed_width);
    }

    /// A parameter or a call's result, as the rules expect it.
    #[inline]
    pub(super) fn received(&mut self, param: &AbiParam, value: Value) -> Value {
        let data = &mut self.body.values[value.index()];
        match (param.ty, param.extension) {
            (Type::I1 | Type::I8 | Type::I16, Extension::Zero) => {
                data.ones = (1 << param.ty.bits()) - 1
            }
            (Type::I8 | Type::I16, Extension::Sign) => data.signed_width = param.ty.bits() as u8,
            (Type::I1, _) => return do_zero_extend(self, value, 1),
            _ => {}
        }
        value
    }

    /// An argument or a result of the IR, as its receiver expects it.
    #[inline]
    pub(super) fn handed_over(&mut self, param: &AbiParam, value: Value) -> Value {
        let value = self.operand(value);
        match (param.ty, param.extension) {
            (Type::I8 | Type::I16, Extension::Zero) => {
                do_zero_extend(self, value, param.ty.bits().into())
            }
            (Type::I1 | Type::I8 | Type::I16, Extension::Sign) => {
                do_sign_extend(self, value, param.ty.bits().into())
            }
            _ => value,
        }
    }
}
