//! Integer arithmetic, with and without the carry flag.

use super::{Decoder, elementwise, pure};
use crate::Result;
use crate::parse::CARRY;
use crate::program::Slot;
use crate::types::{Kind, Type};

const INTEGERS: [&str; 6] = ["s16", "u16", "s32", "u32", "s64", "u64"];

impl Decoder<'_, '_, '_> {
    /// Pairs too.
    fn integer_type(&mut self) -> Result<Type> {
        match self.any_of(&["s16x2", "u16x2"]).and_then(Type::named) {
            Some(pair) => Ok(pair),
            None => self.type_among(&INTEGERS),
        }
    }

    pub(super) fn add(&mut self) -> Result<()> {
        let subtracts = self.name.starts_with("sub");
        if self.name.ends_with('c') || self.modifiers.contains(&"cc") {
            let ty = self.type_among(&INTEGERS[2..])?;
            let (to, a, b) = (self.result()?, self.source(ty)?, self.source(ty)?);
            self.add_with_carry(ty, to, [a, b], subtracts);
            return Ok(());
        }
        let ty = self.integer_type()?;
        let compute = if ty.is_signed() && ty.bits == 32 && self.has("sat") {
            let sign = if subtracts { -1 } else { 1 };
            pure(move |a, b, _| ty.saturate(ty.integer(a) + sign * ty.integer(b)))
        } else if subtracts {
            pure(|a, b, _| a.wrapping_sub(b))
        } else {
            pure(|a, b, _| a.wrapping_add(b))
        };
        self.simple(&[ty; 2], elementwise(ty, compute))
    }

    /// The flag is the carry, or the borrow.
    fn add_with_carry(&mut self, ty: Type, to: Slot, [a, b]: [Slot; 2], subtracts: bool) {
        let from = [a, b, if self.name.ends_with('c') { CARRY } else { self.constant(0) }];
        let (mask, sign) = (ty.mask(), if subtracts { -1 } else { 1 });
        let exact = move |a: u64, b: u64, carry: u64| {
            i128::from(a & mask) + sign * (i128::from(b & mask) + i128::from(carry & 1))
        };
        let sum = self.temporary(&from, pure(move |a, b, c| exact(a, b, c) as u64));
        if self.has("cc") {
            self.emit(CARRY, &from, pure(move |a, b, c| (exact(a, b, c) >> ty.bits) as u64));
        }
        self.emit(to, &[sum], pure(|a, _, _| a));
    }

    pub(super) fn multiply(&mut self) -> Result<()> {
        let (ty, part) = (self.type_among(&INTEGERS)?, self.one_of(&["lo", "hi", "wide"])?);
        let is_24 = self.name.ends_with("24");
        if part == "wide" && (is_24 || ty.bits == 64) {
            return Err("there is no such wide product".into());
        }
        let factor = if is_24 { Type { bits: 24, ..ty } } else { ty };
        let product = if part == "wide" { Type { bits: 2 * ty.bits, ..ty } } else { ty };
        let compute = if part == "hi" {
            let shift = if is_24 { 16 } else { ty.bits };
            let high =
                move |a, b| (factor.integer(a).wrapping_mul(factor.integer(b)) >> shift) as u64;
            pure(move |a, b, c| high(a, b).wrapping_add(c))
        } else {
            pure(move |a, b, c| factor.extend(a).wrapping_mul(factor.extend(b)).wrapping_add(c))
        };
        let (to, a, b) = (self.result()?, self.source(ty)?, self.source(ty)?);
        let (zero, adds) = (self.constant(0), self.name.starts_with("mad"));
        let c = if adds { self.source(product)? } else { zero };
        if adds && (self.name == "madc" || self.modifiers.contains(&"cc")) {
            let multiplied = self.temporary(&[a, b, zero], compute);
            self.add_with_carry(product, to, [multiplied, c], false);
        } else {
            self.emit(to, &[a, b, c], compute);
        }
        Ok(())
    }

    pub(super) fn integer(&mut self) -> Result<()> {
        let ty = self.integer_type()?;
        let clamps = matches!(self.name, "min" | "max") && ty.is_signed() && self.has("relu");
        let least = if clamps { 0 } else { i128::MIN };
        let of = move |value| ty.integer(value);
        let (count, compute) = match self.name {
            // Division by zero does not trap; its result is unspecified.
            "div" => (2, pure(move |a, b, _| of(a).checked_div(of(b)).unwrap_or(-1) as u64)),
            "rem" => (2, pure(move |a, b, _| of(a).checked_rem(of(b)).unwrap_or(-1) as u64)),
            "min" => (2, pure(move |a, b, _| of(a).min(of(b)).max(least) as u64)),
            "max" => (2, pure(move |a, b, _| of(a).max(of(b)).max(least) as u64)),
            "abs" => (1, pure(move |a, _, _| of(a).unsigned_abs() as u64)),
            "neg" => (1, pure(|a, _, _| a.wrapping_neg())),
            _ => (3, pure(move |a, b, c| c.wrapping_add(of(a).abs_diff(of(b)) as u64))),
        };
        self.simple(&[ty; 3][..count], elementwise(ty, compute))
    }

    pub(super) fn dot_product(&mut self) -> Result<()> {
        let (terms, first) = match self.name {
            "dp4a" => (4, 0),
            _ => (2, if self.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
        };
        let left = Type { bits: 32 / terms, ..self.type_among(&["s32", "u32"])? };
        let right = Type { bits: 8, ..self.type_among(&["s32", "u32"])? };
        let compute = pure(move |a, b, c| {
            (0..terms).fold(c, |sum, term| {
                let (a, b) = (a >> (left.bits * term), b >> (8 * (first + term)));
                sum.wrapping_add(left.extend(a).wrapping_mul(right.extend(b)))
            })
        });
        self.simple(&[Type { kind: Kind::Unsigned, ..Type::B32 }; 3], compute)
    }
}
