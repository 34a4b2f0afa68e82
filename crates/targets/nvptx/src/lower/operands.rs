//! Registers, and constants as the operands of instructions.

use bisel_ir::{Inst, Op, Slot, Symbol, Type, Value};
use bisel_target::Rules;

use super::Lowering;
use crate::{Machine, names, put};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Pred,
    Half,
    Word,
    Long,
}

impl Bank {
    pub const ALL: [Bank; 4] = [Bank::Pred, Bank::Half, Bank::Word, Bank::Long];

    /// Of a legal type.
    pub fn of(ty: Type) -> Bank {
        match ty {
            Type::I1 => Bank::Pred,
            Type::F16 | Type::BF16 => Bank::Half,
            Type::I64 | Type::F64 => Bank::Long,
            _ => Bank::Word,
        }
    }

    pub fn of_view(view: &str) -> Bank {
        match view {
            "pred" => Bank::Pred,
            "half" => Bank::Half,
            "long" | "double" | "base" => Bank::Long,
            _ => Bank::Word,
        }
    }

    pub fn ty(self) -> &'static str {
        ["pred", "b16", "b32", "b64"][self as usize]
    }

    pub fn prefix(self) -> &'static str {
        ["%p", "%rs", "%r", "%rd"][self as usize]
    }

    fn view(self) -> &'static str {
        ["pred", "half", "word", "long"][self as usize]
    }
}

/// What a value that is no constant stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Bank, u32),
    /// An address so far into one of the function's `.param` variables, which is only loaded from.
    Param(usize, i64),
}

impl Lowering<'_> {
    pub(super) fn add_place(&mut self, place: Place) -> Value {
        self.places.push(place);
        Value(self.places.len() as u32 - 1)
    }

    pub(super) fn register(&mut self, bank: Bank) -> Value {
        self.counts[bank as usize] += 1;
        self.add_place(Place::Register(bank, self.counts[bank as usize] - 1))
    }

    /// A new register, and its name.
    pub(super) fn named_register(&mut self, bank: Bank) -> (Value, String) {
        let value = self.register(bank);
        (value, self.name(value))
    }

    /// The register of a value. A constant is put in one first.
    pub(super) fn name(&mut self, value: Value) -> String {
        let value = if value.is_constant() { self.constant(value) } else { value };
        match self.places[value.index()] {
            Place::Register(bank, number) => format!("{}{number}", bank.prefix()),
            Place::Param(..) => unreachable!("such an address is only loaded from"),
        }
    }

    /// The bits of a constant that is a number.
    pub(super) fn number(&self, value: Value) -> Option<i64> {
        let def = value.is_constant().then(|| self.subject.function.def(value))?;
        match def.op {
            Op::Const => Some(def.bits()),
            Op::Undef => Some(0),
            _ => None,
        }
    }

    /// A register, or a number if the view allows one.
    pub(super) fn operand(&mut self, value: Value, view: &str) -> String {
        match (self.number(value), view) {
            (Some(bits), "word") => (bits as i32).to_string(),
            // Its digits alone are no signed number.
            (Some(i64::MIN), "long") => format!("{:#x}", i64::MIN),
            (Some(bits), "long") => bits.to_string(),
            (Some(bits), "single") => format!("0f{:08X}", bits as u32),
            (Some(bits), "double") => format!("0d{bits:016X}"),
            _ => self.name(value),
        }
    }

    pub(super) fn copy(&mut self, bank: Bank, to: Value, from: Value) {
        let (to, from) = (self.name(to), self.operand(from, bank.view()));
        put!(self.text, "\tmov.{}\t{to}, {from};", bank.ty());
    }

    /// Writes an instruction that has one result. `sources` follow that.
    pub(super) fn compute(&mut self, bank: Bank, mnemonic: &str, sources: &str) -> Value {
        let (value, name) = self.named_register(bank);
        put!(self.text, "\t{mnemonic}\t{name}, {sources};");
        value
    }

    /// The same, with a value as the first source, and `rest` right after it.
    pub(super) fn derive(&mut self, bank: Bank, mnemonic: &str, first: Value, rest: &str) -> Value {
        let sources = self.name(first) + rest;
        self.compute(bank, mnemonic, &sources)
    }

    fn constant(&mut self, value: Value) -> Value {
        let def = self.subject.function.def(value);
        let start = match def.op {
            Op::Undef => return Machine::constant(self, &Inst::new(Op::Const, def.ty(), [0; 3])),
            Op::SlotAddr => {
                let local = self.slot(def.words[0]);
                self.local_address(&local)
            }
            Op::SymbolAddr => {
                let address = Machine::constant(self, def);
                match self.subject.space_of(def.symbol()) {
                    Some(space) => {
                        self.derive(Bank::Long, &format!("cvta.{}.u64", space.name()), address, "")
                    }
                    None => address,
                }
            }
            _ => return Machine::constant(self, def),
        };
        match def.bits() {
            0 => start,
            offset => self.derive(Bank::Long, "add.s64", start, &format!(", {offset}")),
        }
    }

    pub(super) fn local_address(&mut self, local: &str) -> Value {
        let address = self.compute(Bank::Long, "mov.u64", local);
        self.derive(Bank::Long, "cvta.local.u64", address, "")
    }

    /// The name of the slot's variable.
    pub(super) fn slot(&mut self, index: u32) -> String {
        let slot = self.subject.function.slot(Slot(index));
        self.locals[index as usize] = Some((slot.size, 1 << slot.align_log2));
        format!("$local{index}")
    }

    pub(super) fn symbol(&mut self, symbol: Symbol) -> String {
        let name = match symbol.as_import() {
            Some(index) => {
                let name = &self.subject.function.imports[index];
                crate::runtime::definition(name).map(|definition| {
                    self.needs.runtime.insert(definition);
                    format!("${name}")
                })
            }
            None => {
                self.needs.symbols.insert(symbol);
                names::of(self.subject.module, symbol).map(String::from)
            }
        };
        name.map_err(|message| self.refuse(message)).unwrap_or_default()
    }
}
