//! Runs rules for a tier that keeps instructions and chooses their registers later.
//!
//! The tier is behind `dyn`, so a target's generated code is built once, without knowing it.

use bisel_emit::{Class, Code, Features, Form, Label, Mem, Reg, RegSet};
use bisel_ir::{Function, Inst, Symbol, Value};

use crate::native::{Argument, Results};
use crate::{Address, Context, Emit};

/// What is left of [`Emit`] when no register is chosen; its methods mean the same.
pub trait Record: Context {
    fn take(&mut self) -> i64;
    fn branch(&self) -> (Label, i64);
    fn label_of(&mut self, constant: &Inst) -> Label;
    fn pool(&mut self, bytes: &[u8]) -> Label;
    fn scratch(&mut self) -> Address;
    fn bind_result(&mut self, result: Value, computed: Value);
    /// Takes one instruction with its inputs, and gives a new value for each of its outputs.
    fn record(&mut self, form: &Form, inputs: &[Argument]) -> Results;
}

/// Gives a sized type to a tier that is behind `dyn`.
pub(crate) struct Dynamic<'a, T: ?Sized>(pub &'a mut T);

impl<T: Context + ?Sized> Context for Dynamic<'_, T> {
    fn function(&self) -> &Function {
        self.0.function()
    }

    fn features(&self) -> Features {
        self.0.features()
    }

    fn is_direct(&self, symbol: Symbol) -> bool {
        self.0.is_direct(symbol)
    }
}

/// The methods of [`Emit`] that are about registers, for an emitter that records. Generated code then
/// calls only those that count uses. The types in their signatures must be in scope.
#[macro_export]
macro_rules! without_registers {
    () => {
        fn add_uses(&mut self, _: Value, _: u32) {}

        fn drop_use(&mut self, _: Value) {}

        fn commute(&self, a: Value, b: Value) -> (Value, Value) {
            (a, b)
        }

        without_registers! {
            fn reserve(RegSet);
            fn read_at(Value, Reg);
            fn modify_at(Value, Reg) -> Value;
            fn clobber(RegSet);
            fn read(Value, Class) -> Reg;
            fn address(Address) -> Mem;
            fn modify(Value, Class) -> (Value, Reg);
            fn define_early(Class) -> (Value, Reg);
            fn define(Class) -> (Value, Reg);
            fn define_at(Reg) -> Value;
            fn place() -> &mut Code;
            fn code() -> &mut Code;
        }
    };
    ($(fn $name:ident($($param:ty),*) $(-> $result:ty)?;)+) => {
        $(fn $name(&mut self, $(_: $param),*) $(-> $result)? {
            unreachable!("a recorder chooses no registers")
        })*
    };
}

impl Emit for Dynamic<'_, dyn Record + '_> {
    const RECORDS: bool = true;

    fn record(&mut self, form: &Form, inputs: &[Argument]) -> Results {
        self.0.record(form, inputs)
    }

    fn pool(&mut self, bytes: &[u8]) -> Label {
        self.0.pool(bytes)
    }

    fn take(&mut self) -> i64 {
        self.0.take()
    }

    fn branch(&self) -> (Label, i64) {
        self.0.branch()
    }

    fn label_of(&mut self, constant: &Inst) -> Label {
        self.0.label_of(constant)
    }

    fn scratch(&mut self) -> Address {
        self.0.scratch()
    }

    fn bind_result(&mut self, result: Value, computed: Value) {
        self.0.bind_result(result, computed);
    }

    without_registers!();
}
