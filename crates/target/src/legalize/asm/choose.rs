//! Chooses among an operand's constraints: a constant if it is one, else a register, else memory.
//! What is already in memory stays there.

use bisel_asm::inline::Direction;
use bisel_emit::{Class, Constraint, Reg, RegSet};
use bisel_ir::{AsmOperand, Block, Op, Type};

use super::{Operand, Rewriter};

/// With more operands than this, those that may be in memory leave the registers to the others.
const CROWDED: usize = 10;

#[derive(Clone, Debug)]
pub enum Place {
    /// As this type: one register of the set, or two for an `i128`.
    Registers(RegSet, Type),
    Pair(Reg, Reg),
    /// An output that nothing reads, in a register that no value is ever in.
    Foreign,
    Stack(Option<u8>),
    Flag(String),
    Memory,
    /// The operand is an address, and the template sees the memory there.
    Address,
    Constant(AsmOperand),
    /// That of the output with this number.
    Tied(usize),
    Exit,
}

impl Rewriter<'_> {
    /// Takes the first alternative that suits all operands.
    pub(super) fn choose_places(&self, operands: &[Operand]) -> Result<Vec<Place>, String> {
        let count = operands.iter().map(|operand| operand.item.alternatives.len()).max();
        let attempt = |alternative: usize| -> Result<Vec<Place>, String> {
            (0..operands.len()).map(|number| self.place(operands, number, alternative)).collect()
        };
        attempt(0)
            .or_else(|cause| (1..count.unwrap_or(1)).find_map(|at| attempt(at).ok()).ok_or(cause))
    }

    fn place(
        &self,
        operands: &[Operand],
        number: usize,
        alternative: usize,
    ) -> Result<Place, String> {
        let operand = &operands[number];
        let tied_input = operands.iter().find(|input| input.tie(alternative) == Some(number));
        if operand.item.direction == Direction::Label {
            return Ok(Place::Exit);
        } else if let Some(output) = operand.tie(alternative) {
            let is_only =
                operands[..number].iter().all(|other| other.tie(alternative) != Some(output));
            return match operands.get(output) {
                Some(tied) if tied.is_output() && is_only && output < number => {
                    Ok(Place::Tied(output))
                }
                _ => Err(format!("operand {number} is not tied to an output of its own")),
            };
        }
        let codes = operand.item.codes(alternative);
        let meanings: Vec<_> = codes.iter().flat_map(|code| self.meanings(code, operand)).collect();
        let ty = match (operand.ty, tied_input) {
            (Type::VOID, Some(input)) => input.ty,
            (ty, _) => ty,
        };
        let in_register =
            meanings.iter().find_map(|meaning| self.in_register(meaning, operand, ty));
        let in_memory = meanings.iter().any(|meaning| matches!(meaning, Constraint::Memory));
        let in_memory = (in_memory && (operand.item.is_indirect || ty != Type::VOID))
            .then_some(Place::Memory)
            .or((codes.contains(&"p") && !operand.is_output() && ty == Type::I64)
                .then_some(Place::Address));
        let likes_memory = operand.item.is_indirect || operands.len() > CROWDED;
        let variable =
            match likes_memory && tied_input.is_none_or(|input| input.is_same_memory(operand)) {
                true => in_memory.or(in_register),
                false => in_register.or(in_memory),
            };
        // Few instructions take a wide number, and a symbol's address is seldom a number at all.
        let is_handy = |constant: &AsmOperand| {
            matches!(constant, AsmOperand::Number(number) if i32::try_from(*number).is_ok())
                || variable.is_none()
                || codes.contains(&"X")
        };
        let constant = self.as_constant(operand).and_then(|constant| {
            meanings.iter().find_map(|meaning| as_meant(constant, ty, meaning)).filter(is_handy)
        });
        constant.map(Place::Constant).or(variable).ok_or_else(|| {
            let what = match self.as_constant(operand) {
                Some(AsmOperand::Number(value)) => format!("the constant {value}"),
                _ if ty == Type::VOID => "an aggregate".into(),
                _ => format!("a variable of type `{ty}`"),
            };
            let text = operand.item.text;
            format!("the constraint `{text}` is not supported for operand {number}, {what}")
        })
    }

    fn meanings(&self, code: &str, operand: &Operand) -> Vec<Constraint> {
        let is_integer = operand.ty.is_int() && !operand.ty.is_vector();
        let own = self.syntax().constraint;
        let (number, symbol) = (Constraint::Number(|_| true), Constraint::Symbol);
        let mut all = match code {
            "n" => return vec![number],
            "s" => return vec![symbol],
            "i" => return vec![number, symbol],
            "m" | "o" | "V" => return vec![Constraint::Memory],
            "g" | "X" => vec![number, symbol, Constraint::Memory],
            _ => return own(code).into_iter().collect(),
        };
        all.extend(own("X").filter(|_| code == "X" && !is_integer).into_iter().chain(own("r")));
        all
    }

    fn as_constant(&self, operand: &Operand) -> Option<AsmOperand> {
        let is_plain_input = !operand.is_output() && !operand.item.is_indirect;
        let def = self.input.def(*operand.args.first().filter(|_| is_plain_input)?);
        Some(match def.op {
            Op::Const if operand.ty == Type::I1 => AsmOperand::Number(def.bits() & 1),
            Op::Const if operand.ty.is_int() => AsmOperand::Number(def.bits()),
            Op::SymbolAddr => AsmOperand::Symbol(def.symbol(), def.bits()),
            Op::TlsAddress => AsmOperand::Symbol(def.symbol(), 0),
            Op::BlockAddr => AsmOperand::Block(Block(def.words[0])),
            _ => return None,
        })
    }

    fn in_register(&self, meaning: &Constraint, operand: &Operand, ty: Type) -> Option<Place> {
        let is_unread = operand.result.is_some_and(|result| self.input.use_count(result) == 0);
        match *meaning {
            _ if ty == Type::VOID => None,
            Constraint::Registers(regs) => match self.carrier(ty, regs.first()?.class()) {
                Some(Type::I128) if regs.iter().count() < 2 => None,
                Some(carrier) => Some(Place::Registers(regs, carrier)),
                None => None,
            },
            Constraint::Pair(low, _) if ty.bits() <= 64 => {
                Some(Place::Registers(low.set(), self.carrier(ty, Class::INT)?))
            }
            Constraint::Pair(low, high) if ty.bits() <= 128 => Some(Place::Pair(low, high)),
            Constraint::Foreign if is_unread => Some(Place::Foreign),
            Constraint::Stack(depth) if (self.syntax().stack_access)(ty, false).is_some() => {
                Some(Place::Stack(depth))
            }
            Constraint::Flag(ref template) if operand.is_output() && ty.is_int() => {
                Some(Place::Flag(template.clone()))
            }
            _ => None,
        }
    }

    /// The type as which registers of a class hold a value of `ty`.
    pub(super) fn carrier(&self, ty: Type, class: Class) -> Option<Type> {
        if class == Class::INT {
            let narrowest = if self.syntax().extends_words { Type::I64 } else { Type::I32 };
            let mut all = [narrowest, Type::I64, Type::I128].into_iter();
            return all.find(|carrier| ty.bits() <= carrier.bits() && ty != Type::F80);
        } else if self.table.holds(ty) && (ty.is_vector() || ty.is_float()) {
            return (ty != Type::F80).then_some(ty);
        }
        let vectors = [4, 8].map(|lanes| Type::vector(Type::I64, lanes));
        let mut all =
            [Type::F32, Type::F64, Type::F128].into_iter().chain(vectors.into_iter().flatten());
        all.find(|&carrier| ty.bits() <= carrier.bits() && self.table.holds(carrier))
    }
}

/// The constant, if it is of that kind. A number is taken as unsigned if only that fits.
fn as_meant(constant: AsmOperand, ty: Type, meaning: &Constraint) -> Option<AsmOperand> {
    match (meaning, constant) {
        (Constraint::Number(fits), AsmOperand::Number(signed)) => {
            let unsigned = (signed as u64 & u64::MAX >> (64 - ty.bits())) as i64;
            [signed, unsigned].into_iter().find(|&number| fits(number)).map(AsmOperand::Number)
        }
        (Constraint::Symbol, AsmOperand::Symbol(..) | AsmOperand::Block(_)) => Some(constant),
        _ => None,
    }
}
