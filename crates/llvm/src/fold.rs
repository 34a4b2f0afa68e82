//! Checks constants and evaluates them as far as is possible before linking.
//!
//! The graph may have cycles and exponential sharing, so every visit counts against a depth and a
//! budget.

use std::cell::Cell;

use bisel_ir::{Op, Type};

use crate::constants::{ConstId, Constant, Constants, Form};
use crate::error::{Res, fail};
use crate::limits::MAX_NESTING;
use crate::opcodes::Cast;
use crate::types::{Class, Kind, Step, TypeId, Types};

/// Something whose address only the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Global(u32),
    Block { function: u32, block: u32 },
}

/// `plus - minus + number`, modulo the width of its type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub plus: Option<Place>,
    pub minus: Option<Place>,
    pub number: i64,
}

impl Sum {
    fn number(number: i64) -> Sum {
        Sum { number, ..Sum::default() }
    }

    pub fn as_number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.number)
    }

    fn negated(self) -> Sum {
        Sum { plus: self.minus, minus: self.plus, number: self.number.wrapping_neg() }
    }

    fn added(self, other: Sum) -> Option<Sum> {
        let either = |a: Option<Place>, b: Option<Place>| a.and(b).is_none().then_some(a.or(b));
        let (plus, minus) = (either(self.plus, other.plus)?, either(self.minus, other.minus)?);
        let number = self.number.wrapping_add(other.number);
        Some(if plus == minus { Sum::number(number) } else { Sum { plus, minus, number } })
    }
}

/// One lane of a vector.
#[derive(Clone, Copy, Debug)]
pub enum Lane {
    Undef,
    Bits(u128),
    /// It depends on an address.
    Late(ConstId),
}

/// Work that may still be done.
#[derive(Debug, Default)]
pub struct Budget(Cell<u64>);

impl Budget {
    pub fn new(steps: u64) -> Budget {
        Budget(Cell::new(steps))
    }

    #[inline]
    pub fn spend(&self, steps: u64) -> Res<()> {
        match self.0.get().checked_sub(steps) {
            Some(left) => self.0.set(left),
            None => fail!("constants and aggregates expand beyond the limit"),
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub types: &'a Types,
    pub module: &'a Constants,
    pub local: &'a Constants,
    pub budget: &'a Budget,
}

impl<'a> Folder<'a> {
    /// The pool that holds the constant's operands and bytes.
    #[inline]
    pub fn pool(self, id: ConstId) -> &'a Constants {
        if id < self.module.end() { self.module } else { self.local }
    }

    #[inline]
    pub fn get(self, id: ConstId, depth: u32) -> Res<Constant> {
        self.budget.spend(1)?;
        if depth > MAX_NESTING {
            fail!("a constant contains itself, or nests more than {MAX_NESTING} deep");
        }
        let pool = self.pool(id);
        match pool.items.get(id.wrapping_sub(pool.first) as usize) {
            None | Some(Constant { form: Form::Gap, .. }) => fail!("expected a constant"),
            Some(Constant { form: Form::Refused(message), .. }) => {
                fail!("{}", pool.messages[*message as usize])
            }
            Some(constant) => Ok(*constant),
        }
    }

    fn expect(self, id: ConstId, ty: TypeId) -> Res<()> {
        self.types.expect(self.get(id, 0)?.ty, ty)
    }

    /// The members of an `Aggregate`, once their number and types are checked.
    pub fn members(self, id: ConstId) -> Res<&'a [ConstId]> {
        let Constant { ty, form: Form::Aggregate(run) } = self.get(id, 0)? else {
            fail!("expected an aggregate constant");
        };
        let members = run.of(&self.pool(id).operands);
        if self.types.arity(ty) != Some(members.len() as u64) {
            fail!("a constant of type `{}` cannot have {} members", self.types.show(ty), run.len);
        }
        for (index, &member) in members.iter().enumerate() {
            match self.types[ty].kind {
                Kind::Vector { element, .. } => self.expect(member, element)?,
                _ => self.expect(member, self.types.member(ty, index as u64)?.ty)?,
            }
        }
        Ok(members)
    }

    /// The members of an array or struct; none if it is all zeros.
    pub fn list(self, id: ConstId) -> Res<&'a [ConstId]> {
        match self.get(id, 0)?.form {
            Form::Zero | Form::Undef => Ok(&[]),
            _ => self.members(id),
        }
    }

    /// The contents of `Bytes`, once their number is checked, and the type of each element.
    pub fn bytes(self, id: ConstId) -> Res<(&'a [u8], Type)> {
        let Constant { ty, form: Form::Bytes(run) } = self.get(id, 0)? else {
            fail!("expected a constant made of bytes");
        };
        let element = match self.types[ty].kind {
            Kind::Array { element, .. } | Kind::Vector { element, .. } => element,
            _ => ty,
        };
        let (element, count) = (self.types[element].ir, self.types.arity(ty).unwrap_or(1));
        let size = count.checked_mul(element.bytes().into());
        if element == Type::VOID || size != Some(run.len.into()) {
            fail!("a constant of type `{}` cannot have {} bytes", self.types.show(ty), run.len);
        }
        Ok((run.of(&self.pool(id).bytes), element))
    }

    /// A scalar of up to 64 bits, if it has the form of a sum. A plain number comes sign-extended.
    pub fn sum(self, id: ConstId, depth: u32) -> Res<Option<Sum>> {
        let Constant { ty, form } = self.get(id, depth)?;
        let ir = self.types[ty].ir;
        if ir.is_vector() || !(1..=64).contains(&ir.bits()) {
            return Ok(None);
        }
        let place = |place| Some(Sum { plus: Some(place), ..Sum::default() });
        let sum = match form {
            Form::Zero | Form::Undef => Some(Sum::default()),
            Form::Bits(bits) => Some(Sum::number(bits)),
            Form::Global(index) => place(Place::Global(index)),
            Form::BlockAddress { function, block } => match self.get(function, depth)?.form {
                Form::Global(function) if ty == TypeId::PTR => {
                    place(Place::Block { function, block })
                }
                _ => fail!("`blockaddress` needs a function and gives a `ptr`"),
            },
            Form::Cast(cast, operand) => self.cast(cast, operand, ty, depth + 1)?,
            Form::Binary(op, left, right) => self.binary(op, [left, right], ty, depth + 1)?,
            Form::Gep(source, operands) => {
                self.types.expect(ty, TypeId::PTR)?;
                self.gep(source, operands.of(&self.pool(id).operands), depth + 1)?
            }
            Form::Asm(_) => fail!("inline assembly can only be called"),
            _ => fail!("a constant does not fit its type `{}`", self.types.show(ty)),
        };
        let spare = 64 - ir.bits();
        Ok(sum.map(|sum| Sum { number: sum.number << spare >> spare, ..sum }))
    }

    /// The global that a constant is exactly the address of; `None` for null.
    pub fn global_or_null(self, id: ConstId) -> Res<Option<u32>> {
        match self.sum(id, 0)? {
            Some(Sum { plus: None, minus: None, number: 0 }) => Ok(None),
            Some(Sum { plus: Some(Place::Global(index)), minus: None, number: 0 }) => {
                Ok(Some(index))
            }
            _ => fail!("expected the address of a global, or null"),
        }
    }

    fn cast(self, cast: Cast, operand: ConstId, to: TypeId, depth: u32) -> Res<Option<Sum>> {
        let from = self.get(operand, depth)?.ty;
        let op = cast.check(self.types, from, to)?;
        if cast.window(self.types, from, to).is_some() {
            return Ok(None);
        }
        let (old, new) = (self.types[from].ir.bits(), self.types[to].ir.bits());
        let Some(sum) = self.sum(operand, depth)? else { return Ok(None) };
        Ok(match op {
            Op::Trunc | Op::Bitcast => Some(sum),
            Op::ZExt if old == new => Some(sum),
            Op::ZExt => sum.as_number().map(|bits| Sum::number(bits & !(-1 << old))),
            Op::SExt => sum.as_number().map(Sum::number),
            _ => None,
        })
    }

    fn binary(self, op: Op, operands: [ConstId; 2], ty: TypeId, depth: u32) -> Res<Option<Sum>> {
        operands.iter().try_for_each(|&operand| self.expect(operand, ty))?;
        if self.types[ty].class != Class::Int {
            fail!("`{}` cannot take `{}`", op.name(), self.types.show(ty));
        }
        let (left, right) = (self.sum(operands[0], depth)?, self.sum(operands[1], depth)?);
        let Some((left, right)) = left.zip(right) else { return Ok(None) };
        let numbers = left.as_number().zip(right.as_number());
        Ok(match op {
            Op::Add => left.added(right),
            Op::Sub => left.added(right.negated()),
            Op::Xor => numbers.map(|(a, b)| Sum::number(a ^ b)),
            Op::Mul => numbers.map(|(a, b)| Sum::number(a.wrapping_mul(b))),
            Op::Shl => numbers.map(|(a, b)| Sum::number(a.wrapping_shl(b as u32))),
            _ => None,
        })
    }

    fn gep(self, source: TypeId, operands: &[ConstId], depth: u32) -> Res<Option<Sum>> {
        let Some((&base, indices)) = operands.split_first() else {
            fail!("`getelementptr` has no base");
        };
        self.expect(base, TypeId::PTR)?;
        let Some(mut sum) = self.sum(base, depth)? else { return Ok(None) };
        let mut ty = source;
        for (position, &index) in indices.iter().enumerate() {
            if self.types[self.get(index, depth)?.ty].class != Class::Int {
                fail!("an index of `getelementptr` must be an integer");
            }
            let Some(index) = self.sum(index, depth)?.and_then(Sum::as_number) else {
                return Ok(None);
            };
            let step;
            (ty, step) = match position {
                0 => (ty, Step::Stride(self.types.size(ty)?)),
                _ => self.types.step(ty, Some(index))?,
            };
            sum.number = sum.number.wrapping_add(match step {
                Step::Offset(offset) => offset as i64,
                Step::Stride(stride) => index.wrapping_mul(stride as i64),
            });
        }
        Ok(Some(sum))
    }

    fn lane(self, id: ConstId, depth: u32) -> Res<Lane> {
        Ok(match self.get(id, depth)?.form {
            Form::Undef => Lane::Undef,
            Form::Zero => Lane::Bits(0),
            Form::Bits(bits) => Lane::Bits(bits as u128),
            Form::Bytes(_) => Lane::Bits(little_endian(self.bytes(id)?.0)),
            _ => match self.sum(id, depth)?.and_then(Sum::as_number) {
                Some(number) => Lane::Bits(number as u128),
                None => Lane::Late(id),
            },
        })
    }

    /// The lanes of a vector, unless it is an expression over whole vectors.
    pub fn lanes(self, id: ConstId, depth: u32) -> Res<Option<Vec<Lane>>> {
        let Constant { ty, form } = self.get(id, depth)?;
        let Kind::Vector { element, lanes } = self.types[ty].kind else {
            fail!("expected a vector, found a value of type `{}`", self.types.show(ty));
        };
        self.budget.spend(lanes.into())?;
        let all = |lane| vec![lane; lanes as usize];
        Ok(Some(match form {
            Form::Zero | Form::Undef | Form::Bits(_) => all(self.lane(id, depth)?),
            Form::Splat(lane) => {
                self.expect(lane, element)?;
                all(self.lane(lane, depth + 1)?)
            }
            Form::Bytes(_) => {
                let (bytes, lane) = self.bytes(id)?;
                let chunks = bytes.chunks(lane.bytes() as usize);
                chunks.map(|chunk| Lane::Bits(little_endian(chunk))).collect()
            }
            Form::Aggregate(_) => {
                let members = self.members(id)?.iter();
                members.map(|&member| self.lane(member, depth + 1)).collect::<Res<_>>()?
            }
            _ => return Ok(None),
        }))
    }
}

fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

/// The bytes that a store of the vector writes. Lanes that are not known yet are zero.
pub fn pack(lanes: &[Lane], ty: Type) -> Vec<u8> {
    let width = ty.element().bits() as usize;
    let mut bytes = vec![0; ty.bytes() as usize];
    for (index, lane) in lanes.iter().enumerate() {
        let Lane::Bits(bits) = *lane else { continue };
        let start = index * width;
        if width.is_multiple_of(8) {
            bytes[start / 8..][..width / 8].copy_from_slice(&bits.to_le_bytes()[..width / 8]);
        } else {
            for bit in 0..width {
                bytes[(start + bit) / 8] |= ((bits >> bit) as u8 & 1) << ((start + bit) % 8);
            }
        }
    }
    bytes
}
