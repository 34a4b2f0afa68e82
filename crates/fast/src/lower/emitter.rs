//! What running a rule means in this tier: each operand gets its register at once.

use bisel_emit::{Base, Class, Code, Features, Label, Mem, Reg, RegSet};
use bisel_ir::{Function, Inst, Op, Symbol, Value};
use bisel_target::{Address, AddressBase, Context, Emit, Source, Target};

use super::Lowering;

impl<T> Context for Lowering<'_, T> {
    #[inline]
    fn function(&self) -> &Function {
        self.function
    }

    #[inline]
    fn features(&self) -> Features {
        self.out.code.features
    }

    #[inline]
    fn is_direct(&self, symbol: Symbol) -> bool {
        self.linking.is_direct(symbol)
    }
}

impl<T: Target> Lowering<'_, T> {
    /// Brings a constant or a stored value into a register; the latter stays there.
    fn bring(&mut self, value: Value, class: Class) -> Reg {
        let reg = self.free_register(class, self.locked, RegSet::EMPTY);
        self.fetch(value, reg);
        if !value.is_constant() {
            self.occupy(reg, value);
        }
        reg
    }
}

impl<T: Target> Emit for Lowering<'_, T> {
    #[inline(always)]
    fn take(&mut self) -> i64 {
        let (&word, rest) =
            self.tape.split_last().expect("the tape holds all that is taken from it");
        self.tape = rest;
        word
    }

    #[inline]
    fn branch(&self) -> (Label, i64) {
        self.branch
    }

    fn label_of(&mut self, _: &Inst) -> Label {
        unreachable!("this tier loads constants with `load_constant`")
    }

    fn scratch(&mut self) -> Address {
        let offset = *self.scratch_slot.get_or_insert_with(|| self.out.frame.allocate(16, 4));
        Address::new(AddressBase::Frame).plus(offset)
    }

    #[inline]
    fn add_uses(&mut self, value: Value, count: u32) {
        self.values[value.index()].uses += count;
    }

    #[inline]
    fn drop_use(&mut self, value: Value) {
        self.consume(value);
    }

    #[inline]
    fn commute(&self, a: Value, b: Value) -> (Value, Value) {
        if self.dies_in_register(a).is_some() { (a, b) } else { (b, a) }
    }

    fn reserve(&mut self, regs: RegSet) {
        self.locked |= regs;
        self.reserved |= regs;
    }

    fn read_at(&mut self, value: Value, reg: Reg) {
        if self.source(value) != Source::Reg(reg) {
            self.vacate(reg, self.paid_for());
            self.fetch(value, reg);
        }
        self.consume(value);
    }

    fn modify_at(&mut self, value: Value, reg: Reg) -> Value {
        self.read_at(value, reg);
        self.vacate(reg, self.paid_for());
        self.temporary(reg)
    }

    fn clobber(&mut self, regs: RegSet) {
        (regs & self.occupied).iter().for_each(|reg| self.vacate(reg, self.paid_for()));
    }

    #[inline]
    fn read(&mut self, value: Value, class: Class) -> Reg {
        let reg = match self.source(value) {
            Source::Reg(reg) => reg,
            _ => self.bring(value, class),
        };
        self.locked |= reg.set();
        self.consume(value);
        reg
    }

    #[inline]
    fn address(&mut self, address: Address) -> Mem {
        let mut offset = address.offset;
        let base = match address.base {
            AddressBase::Value(slot)
                if slot.is_constant() && self.function.def(slot).op == Op::SlotAddr =>
            {
                offset += self.out.frame.slot_address(self.function.def(slot));
                Base::Reg(T::FRAME_POINTER)
            }
            AddressBase::Value(value) => Base::Reg(self.read(value, Class::INT)),
            AddressBase::Symbol(symbol) => Base::Symbol(symbol),
            AddressBase::Label(label) => Base::Label(label),
            AddressBase::Frame => Base::Reg(T::FRAME_POINTER),
        };
        let index = if address.index == Value::NONE {
            Reg::NONE
        } else {
            self.read(address.index, Class::INT)
        };
        Mem { base, index, shift: address.shift, offset }
    }

    #[inline]
    fn modify(&mut self, value: Value, class: Class) -> (Value, Reg) {
        let reg = self.claim(value, class);
        (self.temporary(reg), reg)
    }

    fn define_early(&mut self, class: Class) -> (Value, Reg) {
        let reg = self.free_register(class, self.locked, self.wanted);
        (self.temporary(reg), reg)
    }

    #[inline]
    fn define(&mut self, class: Class) -> (Value, Reg) {
        // Taking over a dying input's register keeps a loop's variable in one place.
        let wanted = if self.wanted.is_empty() { self.locked & self.usable } else { self.wanted };
        let reg = self.free_register(class, self.reserved, wanted);
        (self.temporary(reg), reg)
    }

    fn define_at(&mut self, reg: Reg) -> Value {
        self.temporary(reg)
    }

    fn bind_result(&mut self, result: Value, computed: Value) {
        self.bind(result, computed);
    }

    #[inline(always)]
    fn place(&mut self) -> &mut Code {
        self.unlock();
        &mut self.out.code
    }

    #[inline]
    fn code(&mut self) -> &mut Code {
        &mut self.out.code
    }
}
