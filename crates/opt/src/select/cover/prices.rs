//! What forms, rules and constants cost, in units of one simple instruction.
//!
//! A rule's price comes from a dry run of its body, without its fragments. It is kept only if it
//! cannot depend on what the rule matched, so the order in which functions come changes nothing.

use bisel_emit::{
    Code, Effects, Features, Form, Label, Mem, Operand, OperandKind, OperandRole, Reg,
};
use bisel_ir::{Function, Inst, Op, Symbol, Value};
use bisel_target::choices::{LEFT_OUT, MAX_STEPS, Test, Variant};
use bisel_target::native::{Argument, Results};
use bisel_target::{Address, AddressBase, Context, Record, catalogue};

use super::{Setting, matches};

/// What each cycle of latency after the first costs, on a core that reorders and on one that does not.
const CYCLE: [f32; 2] = [0.5, 0.75];
/// For each further instruction that could have started while a form keeps its unit busy.
const BUSY_SLOT: f32 = 0.15;
const ACCESS: f32 = 0.5;
/// An operand in a fixed register often needs a copy to get there.
const FIXED_REGISTER: f32 = 0.4;
/// What a byte costs, and what is left of the cost in time: for speed, and for size.
const BYTE: [f32; 2] = [0.03, 0.3];
const TIME: [f32; 2] = [1.0, 0.1];
/// For a form whose conditions the sample operands do not meet.
const USUAL_SIZE: usize = 4;

/// In a dry run, a capture is the value with its number, and this stands for all others.
const COMPUTED: Value = Value(MAX_STEPS as u32);

#[derive(Clone, Copy, Default)]
pub struct Price {
    pub cost: f32,
    /// Each is a set of captures, one of which an instruction overwrites.
    pub overwritten: [u16; 2],
    /// The captures that are the base of an address.
    pub bases: u16,
}

#[derive(Clone, Copy)]
struct FormPrice {
    cost: f32,
    /// Whether the target can do it into another register at no cost.
    needs_no_copy: bool,
}

#[derive(Default)]
pub struct Prices {
    /// The description, features and aim that the next two are for.
    known_for: Option<(usize, Features, bool)>,
    forms: Vec<Option<FormPrice>>,
    rules: Vec<Option<Price>>,
    constants: Vec<Option<f32>>,
    for_size: bool,
    code: Code,
}

struct DryRun<'a> {
    prices: &'a mut Prices,
    setting: &'a Setting<'a>,
    tape: &'a [i64],
    price: Price,
    names: Option<&'a mut Vec<&'static str>>,
}

impl Prices {
    pub fn reset(&mut self, setting: &Setting, for_size: bool) {
        let aim = Some((std::ptr::from_ref(setting.choices).addr(), setting.features, for_size));
        if std::mem::replace(&mut self.known_for, aim) != aim {
            self.forms = vec![None; setting.linking.platform.forms.len()];
            self.rules = vec![None; setting.choices.rules.len()];
            self.for_size = for_size;
        }
        self.constants.clear();
        self.constants.resize(setting.function.constants().len(), None);
    }

    /// `parts` is what the variant's steps have matched.
    #[inline]
    pub fn of_rule(&mut self, setting: &Setting, variant: &Variant, parts: &[Value]) -> Price {
        let number = usize::from(variant.rule);
        self.rules[number].unwrap_or_else(|| {
            let price = self.run_rule(setting, variant, parts, None);
            self.rules[number] = Some(price).filter(|_| !setting.choices.rules[number].varies);
            price
        })
    }

    /// Also adds the names of its instructions to `names`.
    pub fn run_rule(
        &mut self,
        setting: &Setting,
        variant: &Variant,
        parts: &[Value],
        names: Option<&mut Vec<&'static str>>,
    ) -> Price {
        let (choices, mut tape) = (setting.choices, [0; MAX_STEPS + 2]);
        let rule = &choices.rules[usize::from(variant.rule)];
        let count = usize::from(rule.captures);
        for (step, &part) in choices.steps_of(variant).iter().zip(parts) {
            let Some(capture) = step.capture else { continue };
            tape[count - 1 - usize::from(capture)] = match step.test {
                Test::Value | Test::Constant => capture.into(),
                Test::Fragment(_) => LEFT_OUT,
                test => matches::word(setting.function, test, part),
            };
        }
        tape[count] = rule.word.into();
        tape[count + 1] =
            i64::from(choices.first_fragment_word) + rule.fragment.map_or(0, i64::from);
        let tape = &tape[..count + 1 + usize::from(rule.fragment.is_some())];
        let mut run = DryRun { prices: self, setting, tape, price: Price::default(), names };
        let result = catalogue::unnoted(|| (setting.isa.apply)(&mut run));
        run.price.bases |= if rule.fragment.is_some() { bit(result) } else { 0 };
        run.price
    }

    /// What it takes to put a constant in a register.
    #[inline]
    pub fn of_constant(&mut self, setting: &Setting, constant: Value) -> f32 {
        self.constants[constant.index()].unwrap_or_else(|| {
            let cost = self.run_constant(setting, setting.function.def(constant));
            *self.constants[constant.index()].insert(cost)
        })
    }

    fn run_constant(&mut self, setting: &Setting, constant: &Inst) -> f32 {
        match constant.op {
            Op::Const | Op::Bytes | Op::SymbolAddr | Op::BlockAddr => {
                let mut run = DryRun {
                    prices: self,
                    setting,
                    tape: &[],
                    price: Price::default(),
                    names: None,
                };
                catalogue::unnoted(|| (setting.isa.constant)(&mut run, constant));
                run.price.cost
            }
            Op::SlotAddr => self.weigh(1.0, USUAL_SIZE),
            _ => 0.0,
        }
    }

    fn weigh(&self, time: f32, bytes: usize) -> f32 {
        let aim = usize::from(self.for_size);
        TIME[aim] * time + BYTE[aim] * bytes as f32
    }

    #[inline]
    fn of_form(&mut self, setting: &Setting, form: &Form) -> FormPrice {
        let index = usize::from(form.index);
        self.forms[index].unwrap_or_else(|| {
            let price = self.measure(setting, form);
            *self.forms[index].insert(price)
        })
    }

    /// The size is that of the form's own encoding, so no table can disagree with it.
    #[cold]
    fn measure(&mut self, setting: &Setting, form: &Form) -> FormPrice {
        let description = setting.isa.description;
        let core = description.core(setting.features);
        let timing = description.own_timing(core, form);
        let accesses =
            [Effects::LOADS, Effects::STORES].into_iter().filter(|&it| form.effects.has(it));
        let fixed = form.operands.len() - form.explicit_operands().count();
        let time = 1.0
            + CYCLE[usize::from(core.is_in_order)] * f32::from(timing.latency.saturating_sub(1))
            + BUSY_SLOT * (timing.interval * f32::from(core.issue_width) - 1.5).max(0.0)
            + ACCESS * accesses.count() as f32
            + FIXED_REGISTER * fixed as f32;
        let operands: Vec<_> = form.explicit_operands().map(|spec| sample(spec.kind)).collect();
        let encoded = self.code.try_form(form, &operands, setting.features);
        let size = encoded.map_or(USUAL_SIZE, |_| self.code.bytes().len());
        let needs_no_copy = (setting.isa.without_copy)(&mut self.code, form, Reg(1), &operands);
        FormPrice { cost: self.weigh(time, size), needs_no_copy }
    }
}

/// A usual operand: a register that compressed encodings can name, or a small number.
fn sample(kind: OperandKind) -> Operand {
    const NUMBER: u8 = 10;
    match kind {
        OperandKind::Reg(class, _) => {
            Operand::Reg(Reg(class.regs().first().map_or(0, |it| it.0) + NUMBER))
        }
        OperandKind::Fixed(reg) => Operand::Reg(reg),
        OperandKind::Int(low, high) => Operand::Int(2.clamp(low, high)),
        OperandKind::Named(_) => Operand::Int(0),
        OperandKind::Mem => Operand::Mem(Mem::at(Reg(NUMBER), 16)),
        OperandKind::Label => Operand::Label(Label(0)),
        OperandKind::Symbol => Operand::Symbol(Symbol(0).into()),
    }
}

/// The set with this value's capture, which is empty if it is none.
fn bit(value: Value) -> u16 {
    1u16.checked_shl(value.0).unwrap_or(0)
}

impl Context for DryRun<'_> {
    fn function(&self) -> &Function {
        self.setting.function
    }

    fn features(&self) -> Features {
        self.setting.features
    }

    fn is_direct(&self, symbol: Symbol) -> bool {
        self.setting.is_direct(symbol)
    }
}

impl Record for DryRun<'_> {
    fn take(&mut self) -> i64 {
        *self.tape.split_off_last().expect("the tape holds all that is taken from it")
    }

    fn branch(&self) -> (Label, i64) {
        (Label(0), 0)
    }

    fn label_of(&mut self, constant: &Inst) -> Label {
        match constant.op {
            Op::BlockAddr => Label(0),
            _ => self.pool(self.setting.function.bytes_of(constant)),
        }
    }

    fn pool(&mut self, bytes: &[u8]) -> Label {
        self.price.cost += self.prices.weigh(0.0, bytes.len());
        Label(0)
    }

    fn scratch(&mut self) -> Address {
        Address::new(AddressBase::Frame)
    }

    fn bind_result(&mut self, _: Value, _: Value) {}

    fn record(&mut self, form: &Form, inputs: &[Argument]) -> Results {
        let FormPrice { cost, needs_no_copy } = self.prices.of_form(self.setting, form);
        self.price.cost += cost;
        self.names.iter_mut().for_each(|names| names.push(form.name));
        let specs = form
            .operands
            .iter()
            .filter(|it| matches!(it.role, OperandRole::In | OperandRole::InOut));
        for (spec, &input) in specs.zip(inputs) {
            match input {
                Argument::Address(address) => self.price.bases |= bit(address.base_value()),
                Argument::Value(value) if spec.role == OperandRole::InOut && !needs_no_copy => {
                    let other = if form.commutes { inputs[1].value() } else { value };
                    let free = self.price.overwritten.iter_mut().find(|set| **set == 0);
                    if let Some(set) = free.filter(|_| bit(value) != 0 && bit(other) != 0) {
                        *set = bit(value) | bit(other);
                    }
                }
                _ => {}
            }
        }
        [COMPUTED; 4]
    }
}
