//! Logic, shifts, bit fields and moves.

use super::{Decoder, pure};
use crate::Result;
use crate::parse::Operand;
use crate::types::{Kind, Type};

const WORDS: [&str; 4] = ["u32", "s32", "u64", "s64"];

/// That many ones, up to 64.
fn ones(count: u64) -> u64 {
    ((1u128 << count.min(64)) - 1) as u64
}

impl Decoder<'_, '_, '_> {
    pub(super) fn logic(&mut self) -> Result<()> {
        let ty = self.type_among(&["pred", "b16", "b32", "b64"])?;
        match self.name {
            "and" => self.simple(&[ty; 2], pure(|a, b, _| a & b)),
            "or" => self.simple(&[ty; 2], pure(|a, b, _| a | b)),
            "xor" => self.simple(&[ty; 2], pure(|a, b, _| a ^ b)),
            "not" => self.simple(&[ty], pure(|a, _, _| !a)),
            "cnot" => self.simple(&[ty], pure(move |a, _, _| u64::from(a & ty.mask() == 0))),
            _ => {
                let to = self.result()?;
                let from = [self.source(ty)?, self.source(ty)?, self.source(ty)?];
                let table = self.immediate()?;
                let compute = pure(move |a, b, c| {
                    let rows = (0..8).filter(|row| table >> row & 1 == 1);
                    rows.fold(0, |result, row| {
                        let term = |value: u64, bit| if row & bit == 0 { !value } else { value };
                        result | term(a, 4) & term(b, 2) & term(c, 1)
                    })
                });
                self.emit(to, &from, compute);
                Ok(())
            }
        }
    }

    /// Amounts beyond the width are clamped to it.
    pub(super) fn shift(&mut self) -> Result<()> {
        if self.name == "shf" {
            self.one_of(&["b32"])?;
            let left = self.one_of(&["l", "r"])? == "l";
            let clamps = self.one_of(&["clamp", "wrap"])? == "clamp";
            let compute = pure(move |low, high, amount| {
                let amount = if clamps { (amount as u32).min(32) } else { amount as u32 & 31 };
                (high << 32 | low & 0xffff_ffff) >> if left { 32 - amount } else { amount }
            });
            return self.simple(&[Type::B32; 3], compute);
        }
        let ty =
            self.type_among(&["b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64"])?;
        let compute = match (self.name, ty.is_signed()) {
            ("shl", _) => pure(|a, b, _| a.unbounded_shl(b as u32)),
            (_, false) => pure(move |a, b, _| (a & ty.mask()).unbounded_shr(b as u32)),
            (_, true) => pure(move |a, b, _| (ty.extend(a) as i64).unbounded_shr(b as u32) as u64),
        };
        self.simple(&[ty, Type::B32], compute)
    }

    pub(super) fn count(&mut self) -> Result<()> {
        let ty = self.type_among(if self.name == "bfind" { &WORDS } else { &["b32", "b64"] })?;
        let (mask, unused) = (ty.mask(), 64 - ty.bits);
        let compute = match self.name {
            "popc" => pure(move |a, _, _| (a & mask).count_ones().into()),
            "clz" => pure(move |a, _, _| ((a & mask).leading_zeros() - unused).into()),
            "brev" => pure(move |a, _, _| a.reverse_bits() >> unused),
            _ => {
                let from_top = self.has("shiftamt");
                pure(move |a, _, _| match ty.integer(a).max(!ty.integer(a)).checked_ilog2() {
                    Some(bit) if from_top => (ty.bits - 1 - bit).into(),
                    Some(bit) => bit.into(),
                    None => u64::MAX,
                })
            }
        };
        self.simple(&[ty], compute)
    }

    pub(super) fn field(&mut self) -> Result<()> {
        match self.name {
            "bfe" => {
                let ty = self.type_among(&WORDS)?;
                let compute = pure(move |a, start, length| {
                    let shifted = (ty.integer(a) >> (start & 255).min(64)) as u64;
                    match (length as u32 & 255).min(64) {
                        0 => 0,
                        bits => Type { bits, ..ty }.extend(shifted),
                    }
                });
                self.simple(&[ty, Type::B32, Type::B32], compute)
            }
            "bfi" => {
                let ty = self.type_among(&["b32", "b64"])?;
                let (to, field, base) = (self.result()?, self.source(ty)?, self.source(ty)?);
                let range = [self.source(Type::B32)?, self.source(Type::B32)?];
                let place =
                    pure(|start, length, _| ones(length & 255).unbounded_shl(start as u32 & 255));
                let mask = self.temporary(&range, place);
                let insert = pure(|field, base, mask| {
                    field.unbounded_shl(mask.trailing_zeros()) & mask | base & !mask
                });
                self.emit(to, &[field, base, mask], insert);
                Ok(())
            }
            name => {
                let clamps = self.one_of(&["clamp", "wrap"])? == "clamp";
                let limit = move |n: u64| if clamps { (n as u32).min(32) } else { n as u32 & 31 };
                let ty = self.type_among(if name == "bmsk" { &["b32"] } else { &WORDS[..2] })?;
                let compute = match name {
                    "bmsk" => {
                        pure(move |start, length, _| ones(limit(length).into()) << limit(start))
                    }
                    _ => pure(move |a, length, _| match limit(length) {
                        0 => 0,
                        bits => Type { bits, ..ty }.extend(a),
                    }),
                };
                self.simple(&[ty; 2], compute)
            }
        }
    }

    pub(super) fn permute(&mut self) -> Result<()> {
        self.one_of(&["b32"])?;
        // Each mode is four selectors of the general form, of which two bits choose one.
        let table = self.find(|mode| match mode {
            "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
            "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
            "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
            "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
            "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
            "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
            _ => None,
        });
        let compute = pure(move |a, b, c| {
            let bytes = (b << 32 | a & 0xffff_ffff).to_le_bytes();
            let selectors = table.map_or(c, |table| table[c as usize & 3]) as usize;
            let picked = [0, 4, 8, 12].map(|at| {
                let byte = bytes[selectors >> at & 7];
                if selectors >> at & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
            });
            u32::from_le_bytes(picked).into()
        });
        self.simple(&[Type::B32; 3], compute)
    }

    pub(super) fn mov(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let element = |length: usize| match (ty.kind, length) {
            (Kind::Bits, 1 | 2 | 4) if ty.bytes() >= length => {
                Ok(Type { bits: ty.bits / length as u32, ..ty })
            }
            _ => Err(format!("this type does not split into {length}")),
        };
        match self.operands.make_contiguous() {
            [Operand::Vector(parts), _] => {
                let (length, bits) = (parts.len(), element(parts.len())?.bits);
                let (parts, whole) = (self.results(length)?, self.source(ty)?);
                for (index, part) in (0..).zip(parts) {
                    self.emit(part, &[whole], pure(move |a, _, _| a >> (index * bits)));
                }
            }
            [_, Operand::Vector(parts)] => {
                let (length, element) = (parts.len(), element(parts.len())?);
                let (to, parts) = (self.result()?, self.sources(length, element)?);
                let mut whole = self.constant(0);
                for (index, &part) in parts.iter().enumerate().rev() {
                    let next = if index == 0 { to } else { self.out.slot() };
                    let append =
                        pure(move |a, b, _| a.unbounded_shl(element.bits) | b & element.mask());
                    self.emit(next, &[whole, part], append);
                    whole = next;
                }
            }
            _ => self.simple(&[ty], pure(|a, _, _| a))?,
        }
        Ok(())
    }
}
