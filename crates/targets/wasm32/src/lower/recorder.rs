//! Receives the instructions of rules.

use bisel_emit::{Base, Class, Code, Features, Form, Label, Mem, Operand, Reg, RegSet};
use bisel_ir::{Block, Function, Inst, Op, Symbol, Value};
use bisel_target::native::{Argument, Results};
use bisel_target::{Address, AddressBase, Context, Emit, without_registers};

use super::Lowering;
use crate::forms::CHOOSE;

impl Lowering<'_> {
    /// The operand and the immediate of an access that is aligned so.
    #[inline]
    pub(super) fn place(&mut self, address: Address, align_log2: u8) -> (Value, Operand) {
        let mut mem = Mem { shift: align_log2, ..Mem::at(Reg(0), address.offset) };
        let operand = match address.base {
            AddressBase::Symbol(symbol) => {
                mem.base = Base::Symbol(symbol);
                self.computed(address.index)
            }
            AddressBase::Value(base) => match self.frame_offset(base, address.offset) {
                Some(offset) => {
                    mem.offset = offset;
                    self.frame_pointer()
                }
                None => self.computed(base),
            },
            AddressBase::Label(_) | AddressBase::Frame => {
                unreachable!("no rule has such an address")
            }
        };
        (operand, Operand::Mem(mem))
    }

    /// Of the access that the rule at hand covers. It is no more than the size.
    #[inline]
    fn alignment(&self) -> u8 {
        self.access().map_or(0, |access| {
            let natural = access.ty().bytes().ilog2() as u8;
            match access.op {
                Op::Load | Op::Store => natural.min(access.mem_flags().align_log2()),
                _ => natural,
            }
        })
    }
}

impl Context for Lowering<'_> {
    #[inline]
    fn function(&self) -> &Function {
        self.subject.function
    }

    #[inline]
    fn features(&self) -> Features {
        self.subject.features
    }

    #[inline]
    fn is_direct(&self, symbol: Symbol) -> bool {
        self.subject.takes_addend(symbol)
    }
}

impl Emit for Lowering<'_> {
    const RECORDS: bool = true;

    #[inline]
    fn record(&mut self, form: &Form, inputs: &[Argument]) -> Results {
        let types = self.buffers.forms[usize::from(form.index)].inputs;
        let (mut operands, mut immediates) = ([Value::NONE; 3], [Operand::Int(0); 4]);
        let (mut values, mut others) = (0, 0);
        for (index, &input) in inputs.iter().enumerate() {
            let (operand, immediate) = match input {
                Argument::Value(value) => (Some(self.converted(value, types[index])), None),
                Argument::Address(address) => {
                    let (operand, mem) = self.place(address, self.alignment());
                    (Some(operand), Some(mem))
                }
                Argument::Number(number) => (None, Some(Operand::Int(number))),
                Argument::Symbol(symbol) => (None, Some(Operand::Symbol(symbol))),
                Argument::Label(_) => (None, None),
            };
            if let Some(operand) = operand {
                (operands[values], values) = (operand, values + 1);
            }
            if let Some(immediate) = immediate {
                (immediates[others], others) = (immediate, others + 1);
            }
        }
        let mut results = [Value::NONE; 4];
        match form.index {
            CHOOSE => self.condition = operands[0],
            form => results[0] = self.emit(form, &operands[..values], &immediates[..others]),
        }
        results
    }

    #[inline(always)]
    fn take(&mut self) -> i64 {
        let (&word, rest) = self.tape.split_last().expect("the tape has what its rules take");
        self.tape = rest;
        word
    }

    #[inline(always)]
    fn take_value(&mut self) -> Value {
        let value = Value(self.take() as u32);
        self.mapped(value)
    }

    /// The encoder negates a condition, once it knows which block comes next.
    fn branch(&self) -> (Label, i64) {
        (Label(0), 0)
    }

    fn label_of(&mut self, constant: &Inst) -> Label {
        let (function, block) = (self.subject.function, Block(constant.words[0]));
        Label(if constant.op == Op::BlockAddr {
            self.buffers.address_of(function, block)
        } else {
            0
        })
    }

    fn scratch(&mut self) -> Address {
        unreachable!("no rule needs memory of its own")
    }

    fn bind_result(&mut self, _: Value, _: Value) {
        unreachable!("no native has several results")
    }

    without_registers!();
}
