//! Expands the template of inline assembly whose operands have their registers, and assembles it.
//!
//! Each label of an `asm goto` is a stub that sets the last result and joins the path that falls
//! through. So an allocator sees straight code, and even the shortest branches reach.

use bisel_asm::inline::{Template, is_plain_name, listing};
use bisel_emit::{Code, Label, Mention, Reg, Shown, Source, to_text};
use bisel_ir::{AsmOperand, Function, Linkage, Op, Symbol, Value};

use crate::{Frame, Linking};

/// Keeps `${:uid}` clear of the numbers that people give their labels.
const FIRST_UNIQUE: u64 = 1000;

/// One call of assembly, and what its operands stand for.
pub struct InlineSite<'a> {
    pub function: &'a Function,
    pub linking: &'a Linking<'a>,
    /// Which of the function's pieces of assembly it is.
    pub index: u32,
    /// An address without a register is a constant among `args`: a symbol, or a slot of `frame`.
    pub inputs: &'a [Reg],
    pub outputs: &'a [Reg],
    pub args: &'a [Value],
    pub frame: &'a Frame,
    pub frame_pointer: Reg,
    pub jump: fn(&mut Code, Label),
    pub load_number: fn(&mut Code, Reg, i64),
}

impl InlineSite<'_> {
    pub fn expand(&self, code: &mut Code) -> Result<(), String> {
        let asm = &self.function.asms[self.index as usize];
        let plan = asm.plan.as_deref().expect("the legalizer has resolved the constraints");
        let exits: Vec<_> = (0..plan.exits).map(|_| code.new_label()).collect();
        for (text, operand) in &plan.before {
            self.run(code, text, false, &[*operand], &exits)?;
        }
        self.run(code, &to_text(&asm.text), asm.intel_syntax, &plan.operands, &exits)?;
        self.join_exits(code, &exits);
        plan.after
            .iter()
            .try_for_each(|(text, operand)| self.run(code, text, false, &[*operand], &exits))
    }

    /// Cantor's pairing, above the numbers that a listing gives to private symbols.
    fn unique(&self) -> u64 {
        let sum = u64::from(self.function.symbol.0) + u64::from(self.index);
        let first = FIRST_UNIQUE + self.linking.module.symbols.len() as u64;
        first + sum * (sum + 1) / 2 + u64::from(self.index)
    }

    fn join_exits(&self, code: &mut Code, exits: &[Label]) {
        let Some(&exit) = self.outputs.last().filter(|_| !exits.is_empty()) else { return };
        let done = code.new_label();
        (self.load_number)(code, exit, 0);
        for (number, &stub) in (1..).zip(exits) {
            (self.jump)(code, done);
            code.bind(stub);
            (self.load_number)(code, exit, number);
        }
        code.bind(done);
    }

    fn run(
        &self,
        code: &mut Code,
        text: &str,
        is_intel: bool,
        operands: &[AsmOperand],
        exits: &[Label],
    ) -> Result<(), String> {
        let syntax = self.linking.platform.syntax;
        let is_alternative = is_intel && syntax.alternative.is_some();
        let template = Template { text, syntax, is_alternative, unique: self.unique() };
        let text = &template.expand(&mut |number, modifier| {
            let operand =
                operands.get(number).ok_or_else(|| format!("there is no operand {number}"))?;
            self.show(code, *operand, modifier, is_alternative, exits)?.ok_or_else(
                || match modifier {
                    Some(modifier) => {
                        format!("operand {number} cannot have the modifier `{modifier}`")
                    }
                    None => format!("operand {number} cannot be named in the text"),
                },
            )
        })?;
        let is_naked = self.linking.module.function_info(self.function.symbol).naked;
        let (features, origin) = (code.features, Some(code.offset()));
        let source = Source { text, features, is_alternative, origin, is_naked, is_traced: false };
        let unit = (syntax.assemble)(&source)?;
        let platform = self.linking.platform;
        code.inline(unit, || listing(text, platform, is_alternative, features));
        Ok(())
    }

    fn show(
        &self,
        code: &Code,
        operand: AsmOperand,
        modifier: Option<char>,
        is_alternative: bool,
        exits: &[Label],
    ) -> Result<Option<String>, String> {
        let name;
        let shown = match operand {
            AsmOperand::Input(index, ty) => Shown::Reg(self.inputs[index as usize], ty),
            AsmOperand::Output(index, ty) => Shown::Reg(self.outputs[index as usize], ty),
            AsmOperand::Register(number, ty) => Shown::Reg(Reg(number), ty),
            AsmOperand::Stack(depth) => Shown::Stack(depth),
            AsmOperand::Number(number) => Shown::Number(number),
            AsmOperand::Memory(index) => {
                let def = || self.function.def(self.args[index as usize]);
                match self.inputs[index as usize] {
                    Reg::NONE if def().op == Op::SlotAddr => {
                        Shown::At(self.frame_pointer, self.frame.slot_address(def()))
                    }
                    Reg::NONE => {
                        name = self.spell(code, def().symbol(), def().bits(), is_alternative)?;
                        Shown::AtName(&name)
                    }
                    reg => Shown::At(reg, 0),
                }
            }
            AsmOperand::Symbol(symbol, offset) => {
                name = self.spell(code, symbol, offset, is_alternative)?;
                Shown::Name(&name)
            }
            AsmOperand::Block(block) => {
                name = Mention::from(Label(block.0)).to_string();
                Shown::Name(&name)
            }
            AsmOperand::Exit(index) => {
                name = Mention::from(exits[index as usize]).to_string();
                return Ok(matches!(modifier, None | Some('l' | 'c' | 'P')).then_some(name));
            }
            AsmOperand::Nothing => return Ok(None),
        };
        Ok(match (shown, modifier) {
            (Shown::Number(number), Some('c')) => Some(number.to_string()),
            (Shown::Number(number), Some('n')) => Some(number.wrapping_neg().to_string()),
            (Shown::Name(name), Some('c' | 'l')) => Some(name.into()),
            _ => (self.linking.platform.syntax.show)(shown, modifier, is_alternative),
        })
    }

    /// A name that could be taken for syntax is only mentioned.
    fn spell(
        &self,
        code: &Code,
        symbol: Symbol,
        offset: i64,
        is_alternative: bool,
    ) -> Result<String, String> {
        let (module, syntax) = (self.linking.module, self.linking.platform.syntax);
        let (name, is_private) = match symbol.as_import() {
            Some(index) => (self.function.imports[index].to_string(), false),
            None => {
                let data = module.symbol(symbol);
                (to_text(module.name(data.name)), data.linkage == Linkage::Private)
            }
        };
        let is_reserved = (syntax.is_reserved)(&name.to_ascii_lowercase()) && !is_private;
        if is_reserved && is_alternative && code.is_listing() {
            return Err(format!(
                "the name `{name}` cannot be written in this syntax; write an object instead"
            ));
        }
        let is_plain =
            symbol.as_import().is_some() || (is_plain_name(&name) && !is_reserved && !is_private);
        let name = if is_plain { name } else { Mention::from(symbol).to_string() };
        Ok(if offset == 0 { name } else { format!("{name}{offset:+}") })
    }
}
