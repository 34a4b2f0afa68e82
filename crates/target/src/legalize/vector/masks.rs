//! Vectors of `i1`, as packed vectors whose lanes are all ones or all zeros.
//!
//! A mask keeps the lane width of whatever made it, so that a comparison feeds a `select` as it is.
//! Its compound is that lane type and the packed vector. Only between blocks is the width fixed.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Indices;
use super::chunks::PIECE;
use super::convert::Fill;
use crate::legalize::Rewriter;
use crate::legalize::values::{Shape, bits_type, is_compound};

/// The packed type for a mask that nothing else decides: the one that fills a piece.
pub fn usual_lanes(mask: Type) -> Type {
    mask.with_element(Type::int((8 * PIECE / mask.lanes().next_power_of_two()).clamp(8, 64)))
}

impl Rewriter<'_> {
    pub(in crate::legalize) fn mask_of(&mut self, ty: Type, lanes: Value) -> Value {
        self.compound([Value(ty.element().raw()), lanes])
    }

    /// The inverse of [`mask_of`](Self::mask_of). `like` is any vector with as many lanes.
    pub(super) fn mask_lanes(&self, like: Type, mask: Value) -> (Type, Value) {
        let parts = self.pieces(mask, 2);
        (like.with_element(Type::from_raw(parts[0].0)), parts[1])
    }

    pub(in crate::legalize) fn mask_as(&mut self, to: Type, mask: Value) -> Value {
        let (ty, lanes) = self.mask_lanes(to, mask);
        match self.lane_numbers(ty, lanes) {
            Some(numbers) => self.numbers(to, |lane| (numbers[lane as usize] & 1).wrapping_neg()),
            None => self.resize_lanes(to, ty, lanes, Fill::Mask),
        }
    }

    pub(in crate::legalize) fn constant_mask(&mut self, ty: Type, bits: &[u8]) -> Value {
        let bit = |lane: u32| bits.get(lane as usize / 8).map_or(0, |byte| byte >> (lane % 8) & 1);
        let lanes = self.numbers(usual_lanes(ty), |lane| u64::from(bit(lane)).wrapping_neg());
        self.mask_of(usual_lanes(ty), lanes)
    }

    /// Two masks at one width: the narrower, unless that is a constant's, which costs nothing to change.
    fn aligned(&mut self, like: Type, masks: [Value; 2]) -> (Type, [Value; 2]) {
        let [a, b] = masks.map(|mask| {
            let (ty, lanes) = self.mask_lanes(like, mask);
            (self.vector_bytes(ty, lanes).is_some(), ty.bits(), ty)
        });
        let ty = a.min(b).2;
        (ty, masks.map(|mask| self.mask_as(ty, mask)))
    }

    /// An instruction whose controlling type or source is a mask. Casts, and thus loads and
    /// stores, come back to [`bits_of_mask`](Self::bits_of_mask) and its inverse.
    pub(super) fn on_masks(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, source, a) = (inst.op, inst.ty(), inst.source_type(), inst.arg(0));
        let (wide, lanes) = match op {
            Op::SExt => return Some(self.mask_as(ty, a)),
            Op::ZExt => {
                let ones = self.mask_as(ty, a);
                return Some(self.with_bits("and", ty, ones, 1));
            }
            Op::Trunc => {
                let (low, one) = (self.with_bits("and", source, a, 1), self.numbers(source, |_| 1));
                return Some(self.icmp(IntPredicate::Eq, source, low, one));
            }
            Op::Freeze => return Some(a),
            Op::ExtractLane => {
                let (wide, lanes) = self.mask_lanes(ty, a);
                let lane = self.extract(wide, lanes, inst.arg(1));
                return Some(self.resize(Type::I1, wide.element(), lane, false));
            }
            Op::ReduceOr | Op::ReduceAnd => {
                let int = bits_type(ty)?;
                let (bits, is_or) = (self.bits_of_mask(int, ty, a), op == Op::ReduceOr);
                let (predicate, other) =
                    if is_or { (IntPredicate::Ne, 0) } else { (IntPredicate::Eq, -1) };
                return Some(self.icmp_with(predicate, int, bits, other));
            }
            Op::And | Op::Or | Op::Xor => {
                let (wide, sides) = self.aligned(ty, [a, inst.arg(1)]);
                (wide, self.bitwise(op.name(), wide, &sides))
            }
            Op::Select if is_compound(a) => {
                let (wide, condition) = self.mask_lanes(ty, a);
                let [yes, no] = [1, 2].map(|side| self.mask_as(wide, inst.arg(side)));
                (wide, self.blend(wide, condition, yes, no))
            }
            Op::Select => {
                let (wide, [yes, no]) = self.aligned(ty, [inst.arg(1), inst.arg(2)]);
                (wide, self.choose(wide, a, yes, no))
            }
            Op::InsertLane => {
                let (wide, lanes) = self.mask_lanes(ty, a);
                let lane = self.resize(wide.element(), Type::I1, inst.arg(1), true);
                (wide, self.insert(wide, lanes, lane, inst.arg(2)))
            }
            _ => return None,
        };
        Some(self.mask_of(wide, lanes))
    }

    pub(super) fn shuffle_masks(
        &mut self,
        to: Type,
        from: Type,
        sides: [Value; 2],
        index: Indices,
    ) -> Value {
        let (wide, sides) = self.aligned(from, sides);
        let to = to.with_element(wide.element());
        // Even a lane that may have any value must be one of a mask.
        let lanes =
            self.shuffle_chunks(to, wide, sides, &|lane| index(lane).or(Some(lane % from.lanes())));
        self.mask_of(to, lanes)
    }

    /// The integer with a bit for each lane.
    pub(super) fn bits_of_mask(&mut self, int: Type, like: Type, mask: Value) -> Value {
        let (mut ty, mut lanes) = self.mask_lanes(like, mask);
        let gatherer = |this: &Self, ty: Type| {
            // The native's result has a bit for each of 32 bytes.
            let size = this.chunk_size(ty.bytes()).min(32);
            Some((this.find("sign_bits", ty.element().filling(size), Type::I32)?, size))
        };
        while ty.element() != Type::I8
            && gatherer(self, ty).is_none_or(|(_, size)| ty.bytes() > size)
        {
            let narrower = ty.with_element(Type::int(ty.element().bits() / 2));
            (ty, lanes) = (narrower, self.resize_lanes(narrower, ty, lanes, Fill::Mask));
        }
        let Some((native, size)) = gatherer(self, ty) else {
            return self.missing("sign_bits", int);
        };
        let mut bits = None;
        for (first, chunk) in (0u32..)
            .step_by((size / ty.element().bytes()) as usize)
            .zip(self.chunks(ty, lanes, size))
        {
            let part = self.native(native, &[chunk]);
            let part = self.resize(int, Type::I32, part, false);
            let part = self.with(Op::Shl, int, part, first);
            bits = Some(bits.map_or(part, |lower| self.binary(Op::Or, int, lower, part)));
        }
        bits.expect("a vector has a chunk")
    }

    /// Gives each lane the byte with its bit, and tests that.
    pub(super) fn mask_from_bits(&mut self, to: Type, int: Type, bits: Value) -> Option<Value> {
        let whole = Type::try_int(8 * int.bytes()).filter(|_| self.shape(to) == Shape::Mask)?;
        let (bytes, spread) = (Type::I8.filling(whole.bytes()), to.with_element(Type::I8));
        let bits = self.resize(whole, int, bits, false);
        let vector = self.convert(Op::Bitcast, bytes, whole, bits);
        let vector = self.shuffle_chunks(spread, bytes, [vector; 2], &|lane| Some(lane / 8));
        let weights = self.numbers(spread, |lane| 1 << (lane % 8));
        let chosen = self.bitwise("and", spread, &[vector, weights]);
        Some(self.icmp(IntPredicate::Eq, spread, chosen, weights))
    }
}
