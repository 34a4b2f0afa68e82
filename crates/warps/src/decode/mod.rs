//! Turns one PTX instruction into operations.
//!
//! A decoder takes each modifier and operand that it understands; any that is left is an error.
//! An instruction may become several operations, which read all sources before writing a result.

mod bits;
mod collective;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod memory;

use crate::Result;
use crate::parse::{Builder, Literal, Meaning, Operand, SINK};
use crate::program::{Instruction, Op, Preset, Pure, Slot};
use crate::types::{Kind, Type};
use std::collections::VecDeque;

struct Decoder<'a, 'm, 'b> {
    out: &'b mut Builder<'a, 'm>,
    line: u32,
    name: &'a str,
    modifiers: Vec<&'a str>,
    operands: VecDeque<Operand<'a>>,
    ops: Vec<Op>,
}

pub fn instruction<'a>(
    out: &mut Builder<'a, '_>,
    line: u32,
    guard: Option<(&'a str, bool)>,
    opcode: &'a str,
    operands: Vec<Operand<'a>>,
) -> Result<()> {
    let mut words = opcode.split('.');
    let name = words.next().unwrap_or(opcode);
    let (modifiers, operands) = (words.collect(), operands.into());
    let mut decoder = Decoder { out, line, name, modifiers, operands, ops: Vec::new() };
    let mut guard = match guard {
        Some((name, expected)) => Some((decoder.register(name)?, expected)),
        None => None,
    };
    decoder.decode()?;
    if let Some(modifier) = decoder.modifiers.first() {
        return Err(format!("`.{modifier}` is not supported on this `{name}`"));
    }
    if !decoder.operands.is_empty() {
        return Err("there are too many operands".into());
    }
    let ops = decoder.ops;
    if let (Some((predicate, _)), 2..) = (&mut guard, ops.len()) {
        // One of the operations may change the predicate.
        let from = [std::mem::replace(predicate, out.slot()); 3];
        let op = Op::Pure { to: *predicate, from, compute: pure(|a, _, _| a) };
        out.function.code.push(Instruction { line, guard: None, op });
    }
    out.function.code.extend(ops.into_iter().map(|op| Instruction { line, guard, op }));
    Ok(())
}

fn pure(compute: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Pure {
    Box::new(move |[a, b, c], out| {
        for lane in 0..32 {
            out[lane] = compute(a[lane], b[lane], c[lane]);
        }
    })
}

/// Applies a function of elements to both halves of a packed type.
fn elementwise(ty: Type, compute: Pure) -> Pure {
    if !ty.pair {
        return compute;
    }
    Box::new(move |operands, out| {
        let (uppers, mut upper) = (operands.map(|lanes| lanes.map(|value| value >> 16)), [0; 32]);
        compute(operands, out);
        compute(uppers.each_ref(), &mut upper);
        for (lower, upper) in out.iter_mut().zip(upper) {
            *lower = *lower & 0xffff | upper << 16;
        }
    })
}

impl<'a> Decoder<'a, '_, '_> {
    fn decode(&mut self) -> Result<()> {
        let is_float =
            self.modifiers.iter().any(|&word| Type::named(word).and_then(Type::format).is_some());
        match self.name {
            "add" | "sub" | "mul" | "div" | "fma" | "mad" if is_float => self.float_arithmetic(),
            "min" | "max" if is_float => self.float_extreme(),
            "abs" | "neg" | "copysign" if is_float => self.float_sign(),
            "sqrt" | "rcp" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => {
                self.float_function()
            }
            "testp" => self.classify(),
            "add" | "sub" | "addc" | "subc" => self.add(),
            "mul" | "mad" | "madc" | "mul24" | "mad24" => self.multiply(),
            "div" | "rem" | "min" | "max" | "abs" | "neg" | "sad" => self.integer(),
            "dp4a" | "dp2a" => self.dot_product(),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" => self.logic(),
            "shl" | "shr" | "shf" => self.shift(),
            "popc" | "clz" | "brev" | "bfind" => self.count(),
            "bfe" | "bfi" | "szext" | "bmsk" => self.field(),
            "prmt" => self.permute(),
            "setp" | "set" => self.compare(),
            "selp" | "slct" => self.select(),
            "mov" => self.mov(),
            "cvt" => self.convert(),
            "cvta" | "isspacep" => self.convert_address(),
            "ld" | "ldu" | "st" => self.load_or_store(),
            "atom" | "red" => self.atomic(),
            "cp" => self.copy(),
            "alloca" | "stacksave" | "stackrestore" => self.stack(),
            "membar" | "fence" | "nanosleep" => self.fence(),
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => self.jump(),
            "call" => self.call(),
            "bar" | "barrier" => self.barrier(),
            "shfl" | "vote" | "match" | "redux" => self.exchange(),
            "activemask" => self.active_mask(),
            "ldmatrix" => self.load_matrices(),
            "mma" => self.multiply_matrices(),
            name => Err(format!("the instruction `{name}` is not supported")),
        }
    }

    /// Takes the first modifier for which there is a value.
    fn find<T>(&mut self, value: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut words = self.modifiers.iter().enumerate();
        let (index, value) = words.find_map(|(index, word)| Some((index, value(word)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    fn any_of(&mut self, words: &[&str]) -> Option<&'a str> {
        self.find(|word| words.contains(&word).then_some(word))
    }

    fn has(&mut self, word: &str) -> bool {
        self.any_of(&[word]).is_some()
    }

    fn one_of(&mut self, words: &[&str]) -> Result<&'a str> {
        let found = self.any_of(words);
        found.ok_or_else(|| {
            format!("`{}` is supported only with .{}", self.name, words.join(" or ."))
        })
    }

    fn ty(&mut self) -> Result<Type> {
        self.find(Type::named)
            .ok_or_else(|| format!("`{}` lacks a type that is supported", self.name))
    }

    fn type_among(&mut self, names: &[&str]) -> Result<Type> {
        Type::named(self.one_of(names)?).ok_or_else(|| "that is not a type".into())
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        self.operands.pop_front().ok_or_else(|| "an operand is missing".into())
    }

    fn register(&mut self, name: &'a str) -> Result<Slot> {
        if name == "_" {
            return Ok(SINK);
        }
        match self.out.meaning(name)? {
            Meaning::Register(slot, _) => Ok(slot),
            _ => Err(format!("`{name}` is not a register")),
        }
    }

    fn written(&mut self, operand: Operand<'a>) -> Result<Slot> {
        match operand {
            Operand::Name(name, 0) => self.register(name),
            _ => Err("a result needs a register".into()),
        }
    }

    fn result(&mut self) -> Result<Slot> {
        let operand = self.operand()?;
        self.written(operand)
    }

    /// `d|p`, or just `d`.
    fn two_results(&mut self) -> Result<(Slot, Slot)> {
        match self.operand()? {
            Operand::Both(first, second) => Ok((self.register(first)?, self.register(second)?)),
            operand => Ok((self.written(operand)?, SINK)),
        }
    }

    fn constant(&mut self, value: u64) -> Slot {
        self.out.preset(Preset::Value(value))
    }

    fn read(&mut self, operand: Operand<'a>, ty: Type) -> Result<Slot> {
        match operand {
            Operand::Literal(literal) => Ok(self.constant(literal.bits(ty)?)),
            Operand::Not(name) if ty == Type::PREDICATE => {
                let predicate = self.register(name)?;
                Ok(self.temporary(&[predicate], pure(|a, _, _| !a)))
            }
            Operand::Name("%clock" | "%clock64" | "%globaltimer", 0) => {
                let time = self.out.slot();
                self.ops.push(Op::Clock(time));
                Ok(time)
            }
            Operand::Name(name, offset) => {
                let slot = match self.out.meaning(name)? {
                    Meaning::Register(_, declared)
                        if declared.bytes() < ty.bytes()
                            || (declared.kind == Kind::Predicate)
                                != (ty.kind == Kind::Predicate) =>
                    {
                        return Err(format!("`{name}` does not suit the instruction's type"));
                    }
                    Meaning::Register(slot, _) => slot,
                    Meaning::Preset(preset, _) => self.out.preset(preset),
                    Meaning::Frame(offset, _) => self.out.preset(Preset::Frame(offset)),
                };
                Ok(match offset {
                    0 => slot,
                    _ => self.temporary(&[slot], pure(move |a, _, _| a.wrapping_add(offset))),
                })
            }
            _ => Err("expected a register or a constant".into()),
        }
    }

    fn source(&mut self, ty: Type) -> Result<Slot> {
        let operand = self.operand()?;
        self.read(operand, ty)
    }

    fn immediate(&mut self) -> Result<u64> {
        match self.operand()? {
            Operand::Literal(Literal::Integer(value)) => Ok(value),
            _ => Err("expected a constant".into()),
        }
    }

    /// A single element needs no braces.
    fn vector(&mut self, length: usize) -> Result<Vec<Operand<'a>>> {
        match self.operand()? {
            Operand::Vector(elements) if elements.len() == length => Ok(elements),
            scalar if length == 1 => Ok(vec![scalar]),
            _ => Err(format!("expected a vector of {length}")),
        }
    }

    fn results(&mut self, length: usize) -> Result<Vec<Slot>> {
        self.vector(length)?.into_iter().map(|element| self.written(element)).collect()
    }

    fn sources(&mut self, length: usize, ty: Type) -> Result<Vec<Slot>> {
        self.vector(length)?.into_iter().map(|element| self.read(element, ty)).collect()
    }

    fn emit(&mut self, to: Slot, from: &[Slot], compute: Pure) {
        let from = [0, 1, 2].map(|index| from.get(index).copied().unwrap_or(SINK));
        self.ops.push(Op::Pure { to, from, compute });
    }

    fn temporary(&mut self, from: &[Slot], compute: Pure) -> Slot {
        let to = self.out.slot();
        self.emit(to, from, compute);
        to
    }

    /// Finishes an instruction that has one result, and sources of these types.
    fn simple(&mut self, sources: &[Type], compute: Pure) -> Result<()> {
        let to = self.result()?;
        let from = sources.iter().map(|&ty| self.source(ty)).collect::<Result<Vec<_>>>()?;
        self.emit(to, &from, compute);
        Ok(())
    }
}
