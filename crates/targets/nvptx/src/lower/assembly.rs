//! Inline assembly. Its text is passed on with the operands put in, for NVIDIA's assembler to check.

use bisel_ir::{InlineAsm, Inst, Type, Value};

use super::Lowering;
use super::operands::Bank;
use crate::put;

const MISMATCH: &str = "the constraints do not match the arguments and results";

/// The bank that a constraint asks for, if a value of this type can be there.
fn bank(code: &str, ty: Type) -> Result<Bank, String> {
    let bank = match code {
        "b" => Bank::Pred,
        "c" | "h" => Bank::Half,
        "r" | "f" => Bank::Word,
        "l" | "N" | "d" => Bank::Long,
        _ => return Err(format!("the constraint `{code}` is not supported in PTX")),
    };
    match bank == Bank::of(ty) || (bank == Bank::Half && matches!(ty, Type::I8 | Type::I16)) {
        true => Ok(bank),
        false => Err(format!("a value of type `{ty}` does not fit the constraint `{code}`")),
    }
}

impl Lowering<'_> {
    pub(super) fn assembly(&mut self, asm: &InlineAsm, call: &Inst) -> Result<(), String> {
        let function = self.subject.function;
        let signature = function.call_signature(call);
        let mut args = function.list_of(call).iter().zip(signature.params);
        let (mut outputs, mut operands) = (Vec::new(), Vec::new());
        for code in asm.constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~')) {
            if let Some(code) = code.strip_prefix('=') {
                let ty = signature.results.get(outputs.len()).map_or(Type::VOID, |it| it.ty);
                let bank = bank(code.trim_start_matches('&'), ty)?;
                let (value, name) = self.named_register(bank);
                outputs.push((value, bank, ty));
                operands.push(name);
                continue;
            }
            let (&arg, param) = args.next().ok_or(MISMATCH)?;
            let arg = self.mapped(arg);
            operands.push(match (code, code.parse::<usize>()) {
                ("n" | "i", _) => self
                    .number(arg)
                    .ok_or(format!("the constraint `{code}` needs a number"))?
                    .to_string(),
                (_, Ok(tied)) => {
                    let &(output, bank, _) =
                        outputs.get(tied).filter(|it| it.2 == param.ty).ok_or(MISMATCH)?;
                    let input = self.in_bank(arg, param.ty, bank);
                    self.copy(bank, output, input);
                    self.name(output)
                }
                // An address in shared memory is usually given so.
                ("r", _) if param.ty == Type::I64 => {
                    let low = self.derive(Bank::Word, "cvt.u32.u64", arg, "");
                    self.name(low)
                }
                _ => {
                    let input = self.in_bank(arg, param.ty, bank(code, param.ty)?);
                    self.name(input)
                }
            });
        }
        if args.next().is_some() || outputs.len() != signature.results.len() {
            return Err(MISMATCH.into());
        }
        let template = str::from_utf8(&asm.text).map_err(|_| "the text is not UTF-8")?;
        let unique = format!("{}_{}", function.symbol.0, self.new_label());
        put!(self.text, "\t{}", expand(template, &operands, &unique)?);
        self.needs.has_assembly = true;
        for (index, (value, bank, ty)) in outputs.into_iter().enumerate() {
            self.map[self.origin.index() + 1 + index] = match bank == Bank::of(ty) {
                true => value,
                false => self.derive(Bank::Word, "cvt.u32.u16", value, ""),
            };
        }
        Ok(())
    }

    fn in_bank(&mut self, value: Value, ty: Type, bank: Bank) -> Value {
        if bank == Bank::of(ty) { value } else { self.derive(bank, "cvt.u16.u32", value, "") }
    }
}

fn expand(mut template: &str, operands: &[String], unique: &str) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, after)) = template.split_once('$') {
        let (name, rest) = match after.strip_prefix('{') {
            Some(inner) => inner.split_once('}').ok_or("a `${` is not closed")?,
            None if after.starts_with(['$', '(', '|', ')']) => after.split_at(1),
            None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        let operand = || operands.get(name.trim_end_matches(":r").parse::<usize>().ok()?);
        text += before;
        text += match name {
            "$" => "$",
            "(" => "{",
            "|" => "|",
            ")" => "}",
            ":uid" => unique,
            _ => operand().ok_or_else(|| format!("`${name}` is not an operand"))?,
        };
        template = rest;
    }
    Ok(text + template)
}
