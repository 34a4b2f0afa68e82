//! The traits through which generated rules reach a tier.

use std::borrow::Borrow;

use bisel_emit::{Class, Code, Features, Form, Label, Mem, Reg, RegSet, SymbolRef};
use bisel_ir::{Function, Inst, Op, Symbol, Type, Value};

use crate::Description;
use crate::native::{Argument, Results};

/// Implemented by `rulec`, for a target's `Machine` type.
pub trait Rules {
    const DESCRIPTION: &'static Description;

    /// The class of a type that registers hold.
    fn class_of(ty: Type) -> Class;

    /// Pushes the best rule for the instruction on the matcher's tape; false if there is none.
    fn select(matcher: &mut impl Match, inst: &Inst) -> bool;

    /// Runs the rule on top of the tape. Gives its result, or [`Value::NONE`].
    fn apply(emit: &mut impl Emit) -> Value;

    /// Loads a constant, leaving the flags alone.
    fn constant(emit: &mut impl Emit, inst: &Inst) -> Value;
}

/// An instruction's operation, controlling type and source type, for `match`.
#[inline]
pub fn key(inst: impl Borrow<Inst>) -> (Op, u32, u32) {
    let inst = inst.borrow();
    (inst.op, inst.ty().raw(), inst.source_type().raw())
}

/// The legalizer has made the offset of a `symbol` constant small.
#[inline]
pub fn symbol_ref(constant: &Inst) -> SymbolRef {
    SymbolRef { symbol: constant.symbol(), offset: constant.bits() as i32 }
}

/// How a symbol is written on a tape.
#[inline]
pub fn symbol_to_word(symbol: SymbolRef) -> i64 {
    i64::from(symbol.offset) << 32 | i64::from(symbol.symbol.0)
}

#[inline]
pub fn word_to_symbol(word: i64) -> SymbolRef {
    SymbolRef { symbol: Symbol(word as u32), offset: (word >> 32) as i32 }
}

/// What conditions in a description can ask.
pub trait Context {
    fn function(&self) -> &Function;
    fn features(&self) -> Features;
    fn is_direct(&self, symbol: Symbol) -> bool;
}

/// A tier, while it finds rules.
pub trait Match: Context {
    /// The definition of `value`, if the rule may compute it itself. A `shared` pattern is so cheap
    /// that it may do so even if others need the value too.
    fn fold(&self, value: Value, shared: bool) -> Option<Inst>;

    /// The instruction whose rule is being sought.
    fn root(&self) -> Value;

    /// Whether a load that `fold` gave reads the same at the root of the rule.
    fn may_move_load(&self, load: Value) -> bool;

    fn push(&mut self, word: i64);

    /// The rule needs this value in a register.
    fn push_value(&mut self, value: Value);

    #[inline]
    fn push_symbol(&mut self, symbol: SymbolRef) {
        self.push(symbol_to_word(symbol));
    }

    #[inline]
    fn as_symbol(&self, value: Value) -> Option<SymbolRef> {
        let def = value.is_constant().then(|| self.function().def(value))?;
        (def.op == Op::SymbolAddr).then(|| symbol_ref(def))
    }
}

/// A tier, while it runs rules.
///
/// For each instruction, generated code calls `reserve`, the methods for fixed inputs, `clobber`,
/// those for other inputs, those for outputs, and then `place`, in that order. Each input consumes
/// one use of its value, and each output is a new value with one use. Whatever code the emitter
/// adds meanwhile must leave the flags alone.
pub trait Emit: Context {
    /// Whether each instruction goes to [`record`](Emit::record) instead.
    const RECORDS: bool = false;

    fn record(&mut self, _form: &Form, _inputs: &[Argument]) -> Results {
        unreachable!("this emitter encodes instructions at once")
    }

    /// The label of a copy of these bytes.
    #[inline]
    fn pool(&mut self, bytes: &[u8]) -> Label {
        self.code().constant(bytes)
    }

    /// Pops a word from the tape.
    fn take(&mut self) -> i64;

    #[inline]
    fn take_value(&mut self) -> Value {
        Value(self.take() as u32)
    }

    #[inline]
    fn take_symbol(&mut self) -> SymbolRef {
        word_to_symbol(self.take())
    }

    /// For a `branch` rule: where to go, and 1 if it is for a false condition.
    fn branch(&self) -> (Label, i64);

    /// Where the contents of a `bytes` constant are, or the block of a `block` constant.
    fn label_of(&mut self, constant: &Inst) -> Label;

    /// 16 aligned bytes of the frame, which keep their contents only within one rule.
    fn scratch(&mut self) -> Address;

    fn add_uses(&mut self, value: Value, count: u32);
    fn drop_use(&mut self, value: Value);

    /// Orders the inputs of a commutative instruction, which overwrites the first.
    fn commute(&self, a: Value, b: Value) -> (Value, Value);

    /// No operand that is not fixed may be in these.
    fn reserve(&mut self, regs: RegSet);
    fn read_at(&mut self, value: Value, reg: Reg);
    fn modify_at(&mut self, value: Value, reg: Reg) -> Value;
    fn clobber(&mut self, regs: RegSet);
    fn read(&mut self, value: Value, class: Class) -> Reg;
    fn address(&mut self, address: Address) -> Mem;
    fn modify(&mut self, value: Value, class: Class) -> (Value, Reg);
    fn define_early(&mut self, class: Class) -> (Value, Reg);
    fn define(&mut self, class: Class) -> (Value, Reg);
    fn define_at(&mut self, reg: Reg) -> Value;

    /// Gives one of several results of an instruction the value that its rule has computed.
    fn bind_result(&mut self, result: Value, computed: Value);

    /// Ends the operands, and gives the buffer to encode the instruction into.
    fn place(&mut self) -> &mut Code;

    fn code(&mut self) -> &mut Code;
}

#[derive(Clone, Copy, Debug)]
pub enum AddressBase {
    Value(Value),
    Symbol(Symbol),
    Label(Label),
    /// The frame pointer.
    Frame,
}

/// A [`Mem`] whose registers have not been chosen.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: AddressBase,
    /// [`Value::NONE`] if there is none.
    pub index: Value,
    pub shift: u8,
    pub offset: i32,
}

impl Address {
    #[inline]
    pub fn new(base: AddressBase) -> Address {
        Address { base, index: Value::NONE, shift: 0, offset: 0 }
    }

    #[inline]
    pub fn value(base: Value) -> Address {
        Address::new(AddressBase::Value(base))
    }

    #[inline]
    pub fn symbol(base: SymbolRef) -> Address {
        Address::new(AddressBase::Symbol(base.symbol)).plus(base.offset)
    }

    #[inline]
    pub fn label(base: Label) -> Address {
        Address::new(AddressBase::Label(base))
    }

    /// [`Value::NONE`] if the base is no value.
    #[inline]
    pub fn base_value(self) -> Value {
        if let AddressBase::Value(base) = self.base { base } else { Value::NONE }
    }

    #[inline]
    pub fn indexed(self, index: Value, shift: u8) -> Address {
        Address { index, shift, ..self }
    }

    #[inline]
    pub fn plus(self, offset: i32) -> Address {
        Address { offset: self.offset + offset, ..self }
    }
}

/// What holds uses of values in a rule's body.
pub trait Held: Copy {
    fn values(self) -> impl Iterator<Item = Value>;

    /// It will be read this many more times.
    #[inline]
    fn keep(self, emit: &mut impl Emit, count: u32) {
        self.values().for_each(|value| emit.add_uses(value, count));
    }

    /// It will be read once less.
    #[inline]
    fn discard(self, emit: &mut impl Emit) {
        self.values().for_each(|value| emit.drop_use(value));
    }
}

impl Held for Value {
    #[inline]
    fn values(self) -> impl Iterator<Item = Value> {
        (!self.is_constant()).then_some(self).into_iter()
    }
}

impl Held for Address {
    #[inline]
    fn values(self) -> impl Iterator<Item = Value> {
        self.base_value().values().chain(self.index.values())
    }
}
