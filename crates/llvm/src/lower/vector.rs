//! The intrinsics that rearrange or search the lanes of vectors, as shuffles and arithmetic.
//!
//! Their types vary too much for a pattern, so each expansion checks its own, and gives `None` if
//! they do not fit.

use bisel_ir::{IntPredicate, Op, Type, Value};

use super::{Lower, Val};
use crate::error::Res;
use crate::fold::{Lane, pack};
use crate::types::TypeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanewise {
    Extract,
    Insert,
    Reverse,
    /// With an offset that is signed, that counts from the first vector's start, or from its end.
    Splice,
    SpliceLeft,
    SpliceRight,
    Interleave,
    Deinterleave,
    Step,
    ActiveLanes,
    TrailingZeros,
    LastActive,
    Match,
    PartialSum,
}

/// Whether both are vectors, of the same kind of lanes.
fn are_alike(a: Type, b: Type) -> bool {
    a.is_vector() && b.is_vector() && a.element() == b.element()
}

pub(super) fn is_mask_for(mask: Type, vector: Type) -> bool {
    vector.is_vector() && mask == vector.as_bool()
}

impl Lower<'_> {
    pub(super) fn lanewise(
        &mut self,
        kind: Lanewise,
        args: &[Val],
        result: TypeId,
    ) -> Res<Option<Val>> {
        let types: Vec<Type> = args.iter().map(|arg| self.ir(arg.ty)).collect();
        let values: Vec<Value> = args.iter().map(|arg| arg.value).collect();
        let lanes: u64 =
            types.iter().chain([&self.ir(result)]).map(|ty| u64::from(ty.lanes())).sum();
        self.budget.spend(8 * lanes)?;
        if kind == Lanewise::Deinterleave {
            return self.deinterleave(&types, &values, result);
        } else if kind == Lanewise::Match {
            // Each lane of the second vector is spread over the first.
            self.budget.spend(lanes * lanes)?;
        }
        let value = self.rearranged(kind, self.ir(result), &types, &values);
        Ok(value.map(|value| Val { ty: result, value }))
    }

    fn rearranged(
        &mut self,
        kind: Lanewise,
        to: Type,
        types: &[Type],
        args: &[Value],
    ) -> Option<Value> {
        use Lanewise::*;
        let count = to.lanes();
        let number = |this: &Self, index: usize| {
            this.as_number(args[index]).filter(|_| types[index].is_int())
        };
        Some(match (kind, types) {
            (Extract, &[from, _]) if are_alike(to, from) => {
                let start =
                    u32::try_from(number(self, 1)?).ok().filter(|&start| start < from.lanes())?;
                self.permuted(to, [args[0]; 2], |lane| {
                    Some(start + lane).filter(|&at| at < from.lanes())
                })
            }
            (Insert, &[whole, part, _]) if whole == to && are_alike(to, part) => {
                let start = u32::try_from(number(self, 2)?).ok().filter(|&start| start < count)?;
                let place = start..start + part.lanes();
                let spread = self
                    .permuted(to, [args[1]; 2], |lane| place.contains(&lane).then(|| lane - start));
                self.permuted(to, [args[0], spread], |lane| {
                    Some(lane + count * u32::from(place.contains(&lane)))
                })
            }
            (Reverse, &[from]) if from == to && to.is_vector() => {
                self.permuted(to, [args[0]; 2], |lane| Some(count - 1 - lane))
            }
            (Splice | SpliceLeft | SpliceRight, &[a, b, _])
                if a == to && b == to && to.is_vector() =>
            {
                let offset = number(self, 2)?;
                let start = match kind {
                    SpliceRight => i64::from(count).wrapping_sub(offset),
                    _ if offset < 0 => i64::from(count) + offset,
                    _ => offset,
                };
                let start = u32::try_from(start).ok().filter(|&start| start <= count)?;
                self.permuted(to, [args[0], args[1]], |lane| Some(start + lane))
            }
            (Interleave, &[first, ..])
                if are_alike(to, first) && types.iter().all(|&ty| ty == first) =>
            {
                let ways = Some(args.len() as u32)
                    .filter(|ways| first.lanes().checked_mul(*ways) == Some(count))?;
                let mut woven = self.builder.undef(to);
                for (way, &arg) in (0..).zip(args) {
                    let spread = self
                        .permuted(to, [arg; 2], |lane| (lane % ways == way).then_some(lane / ways));
                    woven = self.permuted(to, [woven, spread], |lane| {
                        Some(lane + count * u32::from(lane % ways == way))
                    });
                }
                woven
            }
            (Step, []) if to.is_vector() && to.element().is_int() => self.counting(to, |lane| lane),
            (ActiveLanes, &[a, b])
                if a == b
                    && a.is_int()
                    && is_mask_for(to, to)
                    && count.next_power_of_two().ilog2() <= a.bits() =>
            {
                // Lanes are active until the sum reaches the limit, and it does not wrap.
                let (ty, room) = (
                    Type::vector(a, count)?,
                    self.builder.binary(Op::USubSat, a, args[1], args[0]),
                );
                let (steps, room) = (self.counting(ty, |lane| lane), self.splat(ty, room).ok()?);
                self.builder.icmp(IntPredicate::Ult, ty, steps, room)
            }
            (TrailingZeros, &[from, _])
                if to.is_int() && from.is_vector() && from.element().is_int() =>
            {
                let (zero, bits) = (self.builder.zero(from), Type::int(from.lanes()));
                let mask = self.builder.icmp(IntPredicate::Ne, from, args[0], zero);
                let mask = self.builder.convert(Op::Bitcast, bits, from.as_bool(), mask);
                let zeros = self.builder.unary(Op::Cttz, bits, mask);
                self.builder.resize(to, bits, zeros, false)
            }
            (LastActive, &[from, mask, other])
                if is_mask_for(mask, from) && to == from.element() && other == to =>
            {
                (0..from.lanes()).fold(args[2], |found, index| {
                    let [is_active, lane] = [(mask, args[1]), (from, args[0])]
                        .map(|(ty, vector)| self.lane(ty, vector, index));
                    self.builder.select(to, is_active, lane, found)
                })
            }
            (Match, &[from, wanted, mask])
                if are_alike(from, wanted)
                    && from.element().is_int()
                    && is_mask_for(mask, from)
                    && mask == to =>
            {
                let none = self.builder.zero(to);
                let found = (0..wanted.lanes()).fold(none, |found, index| {
                    let spread = self.permuted(from, [args[1]; 2], |_| Some(index));
                    let is_equal = self.builder.icmp(IntPredicate::Eq, from, args[0], spread);
                    self.builder.binary(Op::Or, to, found, is_equal)
                });
                self.builder.binary(Op::And, to, found, args[2])
            }
            (PartialSum, &[total, from])
                if total == to && are_alike(to, from) && from.lanes().is_multiple_of(count) =>
            {
                let add = if to.element().is_int() { Op::Add } else { Op::FAdd };
                (0..from.lanes()).step_by(count as usize).fold(args[0], |sum, start| {
                    let part = self.permuted(to, [args[1]; 2], |lane| Some(start + lane));
                    self.builder.binary(add, to, sum, part)
                })
            }
            _ => return None,
        })
    }

    fn deinterleave(&mut self, types: &[Type], args: &[Value], result: TypeId) -> Res<Option<Val>> {
        let parts: Vec<Type> =
            self.types().members(result).iter().map(|member| self.ir(member.ty)).collect();
        let ways = parts.len() as u32;
        let (&[from], Some(&part)) = (types, parts.first()) else { return Ok(None) };
        let is_whole = self.types()[result].leaves == ways
            && part.lanes().checked_mul(ways) == Some(from.lanes());
        if !is_whole || !are_alike(part, from) || parts.iter().any(|&other| other != part) {
            return Ok(None);
        }
        self.build(result, |lower, way, _| {
            lower.permuted(part, [args[0]; 2], |lane| Some(lane * ways + way as u32))
        })
        .map(Some)
    }

    /// A `shuffle`. Where there is no index, any value will do.
    fn permuted(
        &mut self,
        to: Type,
        [a, b]: [Value; 2],
        index: impl Fn(u32) -> Option<u32>,
    ) -> Value {
        let mask =
            self.counting(to.with_element(Type::I32), |lane| index(lane).unwrap_or(u32::MAX));
        self.builder.ternary(Op::Shuffle, to, a, b, mask)
    }

    fn counting(&mut self, ty: Type, number: impl Fn(u32) -> u32) -> Value {
        let low_bits = u128::MAX >> (128 - ty.element().bits());
        let lanes: Vec<_> =
            (0..ty.lanes()).map(|lane| Lane::Bits(u128::from(number(lane)) & low_bits)).collect();
        self.builder.constant(ty, &pack(&lanes, ty))
    }

    pub(super) fn lane(&mut self, ty: Type, vector: Value, index: u32) -> Value {
        let index = self.builder.int(self.builder.pointer(), index.into());
        self.builder.binary(Op::ExtractLane, ty, vector, index)
    }
}
