//! Runs a constant's rule straight into a given register, without an allocator.
//!
//! Here a value *is* a register: the destination, or the scratch register of the other class. So a
//! constant's rule may have only one value of each class alive at a time.

use std::marker::PhantomData;

use bisel_emit::{Base, Class, Code, Features, Label, Mem, Reg, RegSet};
use bisel_ir::{Function, Inst, Op, Symbol, Type, Value};

use crate::{Address, AddressBase, Context, Emit, Frame, Linking, Target};

/// Changes no flags, and no register but `to` and the scratch registers.
#[inline]
pub fn load_constant<T: Target>(
    code: &mut Code,
    to: Reg,
    value: Value,
    function: &Function,
    frame: &Frame,
    linking: &Linking,
) {
    let mut constant = *function.def(value);
    match constant.op {
        Op::Undef => return,
        Op::SlotAddr => {
            return T::add_offset(code, to, T::FRAME_POINTER, frame.slot_address(&constant).into());
        }
        // Some conventions pass floats in integer registers.
        Op::Const if to.class() != T::class_of(constant.ty()) => {
            constant = Inst::new(Op::Const, Type::I64, constant.words)
        }
        _ => {}
    }
    let result = T::constant(
        &mut Direct::<T> { code, to, within: Some((function, linking)), target: PhantomData },
        &constant,
    );
    debug_assert_eq!(reg_of(result), to);
}

/// Changes no flags, and no register but `to`.
pub fn load_number<T: Target>(code: &mut Code, to: Reg, number: i64) {
    T::constant(
        &mut Direct::<T> { code, to, within: None, target: PhantomData },
        &Inst::with_bits(Op::Const, Type::I64, 0, number),
    );
}

struct Direct<'a, T> {
    code: &'a mut Code,
    to: Reg,
    /// A plain number needs neither.
    within: Option<(&'a Function, &'a Linking<'a>)>,
    target: PhantomData<T>,
}

fn reg_of(value: Value) -> Reg {
    Reg(value.0 as u8)
}

fn not_in_constants() -> ! {
    unreachable!("a constant's rule has no operands, fixed registers or frame")
}

impl<T> Context for Direct<'_, T> {
    fn function(&self) -> &Function {
        self.within.map_or_else(|| not_in_constants(), |(function, _)| function)
    }

    #[inline]
    fn features(&self) -> Features {
        self.code.features
    }

    #[inline]
    fn is_direct(&self, symbol: Symbol) -> bool {
        self.within.is_some_and(|(_, linking)| linking.is_direct(symbol))
    }
}

impl<T: Target> Emit for Direct<'_, T> {
    fn take(&mut self) -> i64 {
        not_in_constants()
    }

    fn branch(&self) -> (Label, i64) {
        not_in_constants()
    }

    fn label_of(&mut self, constant: &Inst) -> Label {
        match constant.op {
            Op::BlockAddr => Label(constant.words[0]),
            _ => {
                let (function, _) = self.within.unwrap_or_else(|| not_in_constants());
                self.code.constant(function.bytes_of(constant))
            }
        }
    }

    fn scratch(&mut self) -> Address {
        not_in_constants()
    }

    fn add_uses(&mut self, _: Value, _: u32) {}

    fn drop_use(&mut self, _: Value) {}

    fn commute(&self, a: Value, b: Value) -> (Value, Value) {
        (a, b)
    }

    fn reserve(&mut self, _: RegSet) {
        not_in_constants()
    }

    fn read_at(&mut self, _: Value, _: Reg) {
        not_in_constants()
    }

    fn modify_at(&mut self, _: Value, _: Reg) -> Value {
        not_in_constants()
    }

    fn clobber(&mut self, _: RegSet) {
        not_in_constants()
    }

    #[inline]
    fn read(&mut self, value: Value, _: Class) -> Reg {
        reg_of(value)
    }

    #[inline]
    fn address(&mut self, address: Address) -> Mem {
        let base = match address.base {
            AddressBase::Value(value) => Base::Reg(reg_of(value)),
            AddressBase::Symbol(symbol) => Base::Symbol(symbol),
            AddressBase::Label(label) => Base::Label(label),
            AddressBase::Frame => not_in_constants(),
        };
        Mem { base, index: Reg::NONE, shift: 0, offset: address.offset }
    }

    #[inline]
    fn modify(&mut self, value: Value, _: Class) -> (Value, Reg) {
        (value, reg_of(value))
    }

    fn define_early(&mut self, class: Class) -> (Value, Reg) {
        self.define(class)
    }

    #[inline]
    fn define(&mut self, class: Class) -> (Value, Reg) {
        let reg = if self.to.class() == class { self.to } else { T::SCRATCH[class.index()] };
        (Value(reg.0.into()), reg)
    }

    fn define_at(&mut self, _: Reg) -> Value {
        not_in_constants()
    }

    fn bind_result(&mut self, _: Value, _: Value) {
        not_in_constants()
    }

    #[inline]
    fn place(&mut self) -> &mut Code {
        self.code
    }

    #[inline]
    fn code(&mut self) -> &mut Code {
        self.code
    }
}
