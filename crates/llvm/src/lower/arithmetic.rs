//! Instructions that compute: operators, comparisons, conversions and the lanes of vectors.
//!
//! Flags such as `nsw` and `fast` only allow more, so the readers drop them.

use bisel_ir::{Domain, FloatPredicate, IntPredicate, Op, Type, Value};

use super::{Lower, Val};
use crate::constants::ConstId;
use crate::error::{Res, fail, unsupported};
use crate::fold::Lane;
use crate::opcodes::Cast;
use crate::types::{Class, Kind, TypeId};

impl Lower<'_> {
    #[inline]
    pub fn binary(&mut self, op: Op, a: Val, b: Val) -> Res<Val> {
        self.expect(b, a.ty)?;
        let data = &self.scratch.types[a.ty];
        if data.class != if op.domain() == Domain::Int { Class::Int } else { Class::Float } {
            return Err(self.wrong_type(op.name(), a.ty));
        }
        Ok(Val { ty: a.ty, value: self.builder.binary(op, data.ir, a.value, b.value) })
    }

    pub fn negate(&mut self, a: Val) -> Res<Val> {
        if self.types()[a.ty].class != Class::Float {
            return Err(self.wrong_type("fneg", a.ty));
        }
        Ok(Val { ty: a.ty, value: self.builder.unary(Op::FNeg, self.ir(a.ty), a.value) })
    }

    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, a: Val, b: Val) -> Res<Val> {
        self.expect(b, a.ty)?;
        let data = &self.scratch.types[a.ty];
        if !matches!(data.class, Class::Int | Class::Pointer) {
            return Err(self.wrong_type("icmp", a.ty));
        }
        let value = self.builder.icmp(predicate, data.ir, a.value, b.value);
        Ok(Val { ty: self.scratch.types.shaped_like(a.ty, TypeId::I1)?, value })
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, a: Val, b: Val) -> Res<Val> {
        self.expect(b, a.ty)?;
        if self.types()[a.ty].class != Class::Float {
            return Err(self.wrong_type("fcmp", a.ty));
        }
        self.budget.spend(u64::from(self.ir(a.ty).lanes() / 64))?;
        let value = self.builder.fcmp(predicate, self.ir(a.ty), a.value, b.value);
        Ok(Val { ty: self.scratch.types.shaped_like(a.ty, TypeId::I1)?, value })
    }

    #[inline]
    pub fn cast(&mut self, cast: Cast, operand: Val, to: TypeId) -> Res<Val> {
        let op = cast.check(self.types(), operand.ty, to)?;
        if self.types().is_for_gpu
            && let Some(result) = self.cast_on_gpu(cast, operand, to)?
        {
            return Ok(result);
        }
        let value = self.builder.convert(op, self.ir(to), self.ir(operand.ty), operand.value);
        Ok(Val { ty: to, value })
    }

    /// A scalar integer of any width as an unsigned one of the pointer's.
    pub(super) fn as_size(&mut self, instruction: &str, operand: Val) -> Res<Value> {
        let (ir, pointer) = (self.ir(operand.ty), self.builder.pointer());
        if self.types()[operand.ty].class != Class::Int || ir.is_vector() {
            return Err(self.wrong_type(instruction, operand.ty));
        }
        Ok(match self.as_number(operand.value) {
            Some(number) => self.builder.int(pointer, number & (!0u64 >> (64 - ir.bits())) as i64),
            None => self.builder.resize(pointer, ir, operand.value, false),
        })
    }

    fn lane_type(&self, instruction: &str, vector: Val) -> Res<TypeId> {
        match self.types()[vector.ty].kind {
            Kind::Vector { element, .. } => Ok(element),
            _ => Err(self.wrong_type(instruction, vector.ty)),
        }
    }

    pub fn extract_element(&mut self, vector: Val, index: Val) -> Res<Val> {
        let ty = self.lane_type("extractelement", vector)?;
        let index = self.as_size("extractelement", index)?;
        let value = self.builder.binary(Op::ExtractLane, self.ir(vector.ty), vector.value, index);
        Ok(Val { ty, value })
    }

    pub fn insert_element(&mut self, vector: Val, lane: Val, index: Val) -> Res<Val> {
        let lane = self.expect(lane, self.lane_type("insertelement", vector)?)?;
        let (ir, index) = (self.ir(vector.ty), self.as_size("insertelement", index)?);
        let value = self.builder.ternary(Op::InsertLane, ir, vector.value, lane, index);
        Ok(Val { ty: vector.ty, value })
    }

    pub fn shuffle(&mut self, a: Val, b: Val, mask: ConstId) -> Res<Val> {
        let element = self.lane_type("shufflevector", a)?;
        self.expect(b, a.ty)?;
        let mask_type = self.folder().get(mask, 0)?.ty;
        let Some(lanes) = self.folder().lanes(mask, 0)? else {
            return unsupported("a constant expression as the mask of `shufflevector`");
        };
        self.types().expect(self.types().element(mask_type), TypeId::I32)?;
        let mut bytes = Vec::with_capacity(lanes.len() * 4);
        for lane in lanes {
            bytes.extend(match lane {
                Lane::Undef => [0xff; 4],
                Lane::Bits(bits) if (bits as u32) < 2 * self.ir(a.ty).lanes() => {
                    (bits as u32).to_le_bytes()
                }
                _ => fail!("the mask of `shufflevector` names a lane that does not exist"),
            });
        }
        let ty = self.scratch.types.shaped_like(mask_type, element)?;
        let mask = self.builder.constant(self.ir(mask_type), &bytes);
        Ok(Val {
            ty,
            value: self.builder.ternary(Op::Shuffle, self.ir(ty), a.value, b.value, mask),
        })
    }

    /// `lane` in every lane of `vector`.
    pub(super) fn splat(&mut self, vector: Type, lane: Value) -> Res<Value> {
        self.budget.spend(vector.lanes().into())?;
        let builder = &mut self.builder;
        let (undef, first) = (builder.undef(vector), builder.int(builder.pointer(), 0));
        let seeded = builder.ternary(Op::InsertLane, vector, undef, lane, first);
        let mask = builder.zero(Type::vector(Type::I32, vector.lanes()).unwrap_or(Type::I32));
        Ok(builder.ternary(Op::Shuffle, vector, seeded, undef, mask))
    }

    /// A constant with these low bits in every lane.
    pub(super) fn splat_bits(&mut self, ty: Type, bits: u128) -> Res<Value> {
        if !ty.is_vector() {
            return Ok(self.builder.constant(ty, &bits.to_le_bytes()));
        }
        self.budget.spend(ty.lanes().into())?;
        let lanes = vec![Lane::Bits(bits); ty.lanes() as usize];
        Ok(self.builder.constant(ty, &crate::fold::pack(&lanes, ty)))
    }
}
