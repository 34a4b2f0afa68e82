//! What running a rule means in this tier: each instruction is appended, on new values.
//!
//! Rules name values as generic ones. So a value that a rule makes is named by its number, counted
//! on from the generic function's instructions.

use bisel_emit::{Class, Features, Form, Label as RuleLabel, OperandKind, OperandRole};
use bisel_ir::{self as ir, Op as Generic, Symbol};
use bisel_machine::{
    Base, Block, Constraint, Immediate, Label, Memory, Op, Operand, Role, Slot, SlotKind, Value,
};
use bisel_target::native::{Argument, Results};
use bisel_target::{Address, AddressBase, Context, Record};
use smallvec::SmallVec;

use super::{Operands, Selection};

/// The labels that rules see are blocks, entries of the pool with this bit, and the branch's target.
const IN_POOL: u32 = 1 << 31;
const TAKEN: RuleLabel = RuleLabel(u32::MAX);

fn label(label: RuleLabel) -> Label {
    match label {
        TAKEN => Label::Taken,
        RuleLabel(number) if number & IN_POOL != 0 => Label::Pool(number & !IN_POOL),
        RuleLabel(number) => Label::Block(Block(number)),
    }
}

impl Selection<'_> {
    pub(super) fn apply_rule(&mut self, root: ir::Value) {
        self.tape = self.cover.tape(root);
        let (first_new, apply) = (self.out.values.len(), self.out.isa.apply);
        let computed = apply(self);
        if computed == ir::Value::NONE {
            return;
        }
        let (value, ty) = (self.copied(computed), self.generic.type_of(root));
        let known = &mut self.out.values[value.index()].ty;
        // An older value, which a cast passes on, keeps all the bits that either type has.
        if (value.index() >= first_new && !computed.is_constant()) || ty.bits() > known.bits() {
            *known = ty;
        }
        self.values[root.index()] = value;
    }

    fn temporary(&mut self, class: Class) -> (Value, ir::Value) {
        let value = self.out.new_value((self.out.isa.widest)(class, self.out.features));
        (value, ir::Value(value.0 + self.values.len() as u32))
    }

    fn memory(&mut self, address: Address, operands: &mut Operands) -> Memory {
        let mut offset = address.offset;
        let base = match address.base {
            AddressBase::Value(slot)
                if slot.is_constant() && self.generic.def(slot).op == Generic::SlotAddr =>
            {
                offset += self.generic.def(slot).bits() as i32;
                Base::Slot(Slot(self.generic.def(slot).words[0]))
            }
            AddressBase::Value(value) => {
                operands.push(Operand::read(self.read(value)));
                Base::Reg
            }
            AddressBase::Symbol(symbol) => Base::Symbol(symbol),
            AddressBase::Label(place) => Base::Label(label(place)),
            AddressBase::Frame => Base::Slot(self.scratch.expect("the rule has asked for it")),
        };
        let is_indexed = address.index != ir::Value::NONE;
        if is_indexed {
            operands.push(Operand::read(self.read(address.index)));
        }
        Memory { base, shift: is_indexed.then_some(address.shift), offset }
    }
}

impl Context for Selection<'_> {
    fn function(&self) -> &ir::Function {
        self.generic
    }

    fn features(&self) -> Features {
        self.out.features
    }

    fn is_direct(&self, symbol: Symbol) -> bool {
        self.linking.is_direct(symbol)
    }
}

impl Record for Selection<'_> {
    fn take(&mut self) -> i64 {
        *self.tape.split_off_last().expect("the tape holds all that is taken from it")
    }

    fn branch(&self) -> (RuleLabel, i64) {
        (TAKEN, 0)
    }

    fn label_of(&mut self, constant: &ir::Inst) -> RuleLabel {
        match constant.op {
            Generic::BlockAddr => RuleLabel(constant.words[0]),
            _ => self.pool(self.generic.bytes_of(constant)),
        }
    }

    fn pool(&mut self, bytes: &[u8]) -> RuleLabel {
        self.out.pool.push(bytes.into());
        RuleLabel((self.out.pool.len() as u32 - 1) | IN_POOL)
    }

    fn scratch(&mut self) -> Address {
        // Such rules also keep state that no operand shows.
        self.is_volatile = true;
        self.scratch.get_or_insert_with(|| self.out.new_slot(16, 4, SlotKind::Variable));
        Address::new(AddressBase::Frame)
    }

    fn bind_result(&mut self, result: ir::Value, computed: ir::Value) {
        self.values[result.index()] = self.copied(computed);
    }

    fn record(&mut self, form: &Form, inputs: &[Argument]) -> Results {
        let (mut operands, mut immediates) = (Operands::new(), SmallVec::<[Immediate; 4]>::new());
        let (mut results, mut inputs) = ([ir::Value::NONE; 4], inputs.iter());
        let mut outputs = results.iter_mut();
        for spec in form.operands {
            let mut input = || *inputs.next().expect("rulec has counted the inputs");
            let (class, constraint) = match spec.kind {
                OperandKind::Reg(class, _) => (class, Constraint::Reg),
                OperandKind::Fixed(reg) => (reg.class(), Constraint::Fixed(reg)),
                _ => {
                    immediates.push(match input() {
                        Argument::Address(address) => {
                            Immediate::Memory(self.memory(address, &mut operands))
                        }
                        Argument::Label(place) => Immediate::Label(label(place)),
                        Argument::Symbol(symbol) => Immediate::Symbol(symbol),
                        other => Immediate::Int(other.number()),
                    });
                    continue;
                }
            };
            if matches!(spec.role, OperandRole::In | OperandRole::InOut) {
                let stays = (spec.role == OperandRole::In || form.commutes)
                    && constraint == Constraint::Reg;
                let value =
                    if stays { self.read(input().value()) } else { self.copied(input().value()) };
                operands.push(Operand::new(value, Role::Use, constraint));
            }
            let role = match spec.role {
                OperandRole::In => continue,
                OperandRole::InOut => Role::Tied,
                OperandRole::Out => Role::Def,
                OperandRole::Early => Role::Early,
            };
            let (value, named) = self.temporary(class);
            operands.push(Operand::new(value, role, constraint));
            *outputs.next().expect("rulec has counted the outputs") = named;
        }
        self.push(Op::Form(form.index), &operands, &immediates);
        results
    }
}
