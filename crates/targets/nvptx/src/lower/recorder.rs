//! Receives the instructions of rules, and writes each by its form's syntax.

use bisel_emit::{Class, Code, Features, Form, Label, Mem, Reg, RegSet};
use bisel_emit::{OperandKind, OperandRole, Piece};
use bisel_ir::gpu::Scope;
use bisel_ir::{Function, Inst, Op, Symbol, Value};
use bisel_target::native::{Argument, Results};
use bisel_target::{Address, Context, Emit, without_registers};

use super::Lowering;
use super::memory::Site;
use super::operands::{Bank, Place};
use crate::description::names;

impl Lowering<'_> {
    /// What a form does in place of being written, if anything.
    fn intercept(&mut self, form: &Form, inputs: &[Argument]) -> Option<Value> {
        let place = |value: Value| self.places.get(value.0 as usize).copied();
        match (form.name, inputs) {
            ("choose", _) => self.condition = inputs[0].value(),
            ("restrain", _) => {}
            ("add.s64", &[Argument::Value(base), Argument::Value(step)]) => {
                let Some(Place::Param(index, offset)) = place(base) else { return None };
                return Some(self.add_place(Place::Param(index, offset + self.number(step)?)));
            }
            (_, &[Argument::Address(address), _]) => return self.load_misaligned(address),
            (_, &[Argument::Value(value), Argument::Address(address), _]) => {
                self.store_misaligned(value, address)?;
            }
            _ => return None,
        }
        Some(Value::NONE)
    }

    /// The text for a member of the description's `own`.
    fn own(&mut self, member: &str, site: Option<&Site>) -> String {
        let inst = self.inst();
        match (member, site) {
            ("rounding", _) if inst.op.arity() == 2 && inst.immediate() == Inst::MAY_FUSE => {
                String::new()
            }
            ("rounding", _) => ".rn".into(),
            ("access", Some(site)) => self.qualifiers(site),
            ("space", Some(site)) => self.atomic_space(site),
            _ => {
                let scope = match inst.op {
                    Op::Fence => Scope::from_bits(inst.words[1]),
                    _ => inst.mem_flags().scope(),
                };
                format!(".{}", names::THREADS[scope as usize])
            }
        }
    }
}

impl Context for Lowering<'_> {
    fn function(&self) -> &Function {
        self.subject.function
    }

    fn features(&self) -> Features {
        self.subject.features
    }

    fn is_direct(&self, symbol: Symbol) -> bool {
        self.subject.is_direct(symbol)
    }
}

impl Emit for Lowering<'_> {
    const RECORDS: bool = true;

    fn record(&mut self, form: &Form, inputs: &[Argument]) -> Results {
        let mut results = [Value::NONE; 4];
        if let Some(result) = self.intercept(form, inputs) {
            results[0] = result;
            return results;
        }
        let (mut inputs, mut outputs) = (inputs.iter(), results.iter_mut());
        let (mut operands, mut site) = (Vec::with_capacity(form.operands.len()), None);
        for spec in form.operands {
            let input = if spec.role == OperandRole::In { inputs.next() } else { None };
            operands.push(match (spec.kind, input) {
                (OperandKind::Reg(_, view), Some(input)) => self.operand(input.value(), view[0]),
                (OperandKind::Reg(_, view), None) => {
                    let (value, name) = self.named_register(Bank::of_view(view[0]));
                    *outputs.next().expect("rulec has counted the outputs") = value;
                    name
                }
                (OperandKind::Named(all), Some(&Argument::Number(index))) => {
                    let member = all[index as usize];
                    if all == names::OWN { self.own(member, site.as_ref()) } else { member.into() }
                }
                (_, Some(&Argument::Address(address))) => site.insert(self.site(address)).at(0),
                (_, Some(Argument::Symbol(symbol))) => self.symbol(symbol.symbol),
                (_, Some(&Argument::Number(i64::MIN))) => format!("{:#x}", i64::MIN),
                (_, Some(Argument::Number(number))) => number.to_string(),
                _ => unreachable!("only `choose` has a label"),
            });
        }
        self.text.push('\t');
        self.text.extend(form.syntax.iter().map(|piece| match *piece {
            Piece::Text(text) => text,
            Piece::Operand(index) => &operands[usize::from(index)],
        }));
        self.text += ";\n";
        results
    }

    fn take(&mut self) -> i64 {
        let (&word, rest) = self.tape.split_last().expect("the tape has what its rules take");
        self.tape = rest;
        word
    }

    fn take_value(&mut self) -> Value {
        let value = Value(self.take() as u32);
        self.mapped_address(value)
    }

    /// A branch negates its condition itself.
    fn branch(&self) -> (Label, i64) {
        (Label(0), 0)
    }

    fn label_of(&mut self, _: &Inst) -> Label {
        self.refuse("`blockaddress` is not supported in PTX");
        Label(0)
    }

    fn scratch(&mut self) -> Address {
        unreachable!("no rule needs memory of its own")
    }

    fn bind_result(&mut self, result: Value, computed: Value) {
        self.map[result.index()] = computed;
    }

    without_registers!();
}
