//! Arithmetic, comparisons and reductions on packed vectors, from natives or from simpler ones.
//!
//! What gives `None` here is left to be done by lanes.

use bisel_ir::FloatPredicate::{Ord, Uno};
use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::chunks::{PIECE, register};
use super::{as_integers, combining};
use crate::legalize::Rewriter;
use crate::legalize::values::Pieces;

/// The same chunks as a vector of bytes, seen as 16-bit lanes.
fn byte_pairs(ty: Type) -> Type {
    Type::I16.filling(ty.bytes().next_multiple_of(2))
}

impl Rewriter<'_> {
    pub(super) fn arithmetic(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, a, b) = (inst.op, inst.ty(), inst.arg(0), inst.arg(1));
        let (args, bits): (Pieces, _) = (inst.args().collect(), ty.element().bits());
        if matches!(op, Op::And | Op::Or | Op::Xor) {
            return Some(self.bitwise(op.name(), ty, &args));
        } else if matches!(op, Op::Shl | Op::LShr | Op::AShr)
            && let Some(amount) = self.uniform(ty, b)
        {
            return self.shift(op, ty, a, amount as u32 % bits);
        } else if op == Op::Mul
            && bits >= 32
            && let Some(product) = self.multiply_small(ty, a, b)
        {
            return Some(product);
        } else if let Some(result) = self.lanewise(op.name(), ty, &args) {
            return Some(result);
        }
        let sign = 1 << (bits - 1);
        Some(match op {
            Op::Mul if bits == 8 => self.multiply_bytes(ty, a, b)?,
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.divide(op, ty, a, b)?,
            Op::Ctpop => self.count_ones(ty, a)?,
            Op::Shl | Op::LShr | Op::AShr if self.is_broadcast(ty, b) => {
                self.shift_all(op, ty, a, b)?
            }
            Op::Shl => {
                let amounts = self.lane_numbers(ty, b)?;
                let factors = self.numbers(ty, |lane| 1 << (amounts[lane as usize] % 64));
                self.binary(Op::Mul, ty, a, factors)
            }
            Op::RotL | Op::RotR | Op::FShl | Op::FShr => {
                let (low, amount) = if args.len() == 2 { (a, b) } else { (b, args[2]) };
                let is_left = matches!(op, Op::RotL | Op::FShl);
                let left = match (self.uniform(ty, amount)? % u64::from(bits)) as u32 {
                    0 => return Some(if is_left { a } else { low }),
                    amount if is_left => amount,
                    amount => bits - amount,
                };
                let parts = [
                    self.shift(Op::Shl, ty, a, left)?,
                    self.shift(Op::LShr, ty, low, bits - left)?,
                ];
                self.bitwise("or", ty, &parts)
            }
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let is_greater = self.greater(ty, a, b, matches!(op, Op::SMin | Op::SMax))?;
                let (a, b) = if matches!(op, Op::SMax | Op::UMax) { (a, b) } else { (b, a) };
                self.blend(ty, is_greater, a, b)
            }
            Op::Abs => {
                let sign = self.signs(ty, a);
                let flipped = self.bitwise("xor", ty, &[a, sign]);
                self.binary(Op::Sub, ty, flipped, sign)
            }
            Op::UAddSat => {
                let room = self.not(ty, a);
                let addend = self.binary(Op::UMin, ty, b, room);
                self.binary(Op::Add, ty, a, addend)
            }
            Op::USubSat => {
                let larger = self.binary(Op::UMax, ty, a, b);
                self.binary(Op::Sub, ty, larger, b)
            }
            Op::Bswap => {
                let bytes = Type::vector(Type::I8, ty.bytes())?;
                let swapped =
                    self.shuffle_chunks(bytes, bytes, [a; 2], &|byte| Some(byte ^ (bits / 8 - 1)));
                self.repacked(ty, swapped)
            }
            Op::FNeg => self.with_bits("xor", ty, a, sign),
            Op::FAbs => self.with_bits("and", ty, a, !sign),
            Op::CopySign => {
                let parts =
                    [self.with_bits("and", ty, a, !sign), self.with_bits("and", ty, b, sign)];
                self.bitwise("or", ty, &parts)
            }
            Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum => self.extrema(op, ty, a, b)?,
            Op::FMulAdd => {
                let product = self.lanewise("fmul", ty, &[a, b])?;
                self.binary(Op::FAdd, ty, product, args[2])
            }
            _ => return None,
        })
    }

    /// A bitwise operation with the same constant in each lane.
    pub(super) fn with_bits(&mut self, name: &str, ty: Type, vector: Value, bits: u64) -> Value {
        if let ("xor", Some(lanes)) = (name, self.lane_numbers(ty, vector)) {
            return self.numbers(ty, |lane| lanes[lane as usize] ^ bits);
        }
        let constant = self.numbers(ty, |_| bits);
        self.bitwise(name, ty, &[vector, constant])
    }

    pub(super) fn not(&mut self, ty: Type, vector: Value) -> Value {
        self.with_bits("xor", ty, vector, u64::MAX)
    }

    /// By less than the width of a lane.
    pub(super) fn shift(&mut self, op: Op, ty: Type, vector: Value, amount: u32) -> Option<Value> {
        let name = match op {
            _ if amount == 0 => return Some(vector),
            Op::Shl => "shl_by",
            Op::LShr => "lshr_by",
            _ => "ashr_by",
        };
        if let Some(shifted) = self.each_chunk(name, ty, [ty.element(); 2], &[vector], Some(amount))
        {
            return Some(shifted);
        } else if op == Op::AShr {
            // Flipping the sign where it has landed, and subtracting that, extends it.
            let sign = self.numbers(ty, |_| 1 << (ty.element().bits() - 1 - amount));
            let shifted = self.shift(Op::LShr, ty, vector, amount)?;
            let flipped = self.bitwise("xor", ty, &[shifted, sign]);
            return Some(self.binary(Op::Sub, ty, flipped, sign));
        }
        let pairs = (ty.element() == Type::I8)
            .then(|| self.shift(op, byte_pairs(ty), vector, amount))??;
        Some(self.with_bits(
            "and",
            ty,
            pairs,
            if op == Op::Shl { 0xff << amount } else { 0xff >> amount },
        ))
    }

    /// By an amount that is the same in every lane, but not constant.
    fn shift_all(&mut self, op: Op, ty: Type, vector: Value, amounts: Value) -> Option<Value> {
        let name = match op {
            Op::Shl => "shl_all",
            Op::LShr => "lshr_all",
            _ => "ashr_all",
        };
        let (lanes, first) = (ty.element().filling(PIECE), self.chunks(ty, amounts, PIECE)[0]);
        let native = self.find(name, lanes, lanes)?;
        let amount = self.with_bits("and", register(PIECE), first, 0xff);
        let pieces = self.chunks(ty, vector, PIECE).into_iter();
        let pieces = pieces.map(|piece| self.native(native, &[piece, amount])).collect();
        Some(self.packed(ty, pieces, PIECE))
    }

    /// Adds up neighbouring groups of bits, of twice the size each time.
    fn count_ones(&mut self, ty: Type, mut counts: Value) -> Option<Value> {
        for width in (0..ty.element().bits().ilog2()).map(|log2| 1 << log2) {
            let lower_halves = u64::MAX / ((1 << width) + 1);
            let upper = self.shift(Op::LShr, ty, counts, width)?;
            // From four bits on, a sum cannot reach the next group.
            counts = if width < 4 {
                let [lower, upper] =
                    [counts, upper].map(|half| self.with_bits("and", ty, half, lower_halves));
                self.binary(Op::Add, ty, lower, upper)
            } else {
                let sum = self.binary(Op::Add, ty, counts, upper);
                self.with_bits("and", ty, sum, lower_halves)
            };
        }
        Some(counts)
    }

    fn multiply_bytes(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        let pairs = byte_pairs(ty);
        let even = self.lanewise("mul", pairs, &[a, b])?;
        let odd = [self.shift(Op::LShr, pairs, a, 8)?, self.with_bits("and", pairs, b, 0xff00)];
        let parts = [self.with_bits("and", pairs, even, 0xff), self.lanewise("mul", pairs, &odd)?];
        Some(self.bitwise("or", ty, &parts))
    }

    /// All ones in the lanes that are negative.
    pub(super) fn signs(&mut self, ty: Type, vector: Value) -> Value {
        let zero = self.constant(ty, &[]);
        self.lanewise("sgt", ty, &[zero, vector]).unwrap_or_else(|| self.missing("sgt", ty))
    }

    fn greater(&mut self, ty: Type, a: Value, b: Value, signed: bool) -> Option<Value> {
        self.lanewise(if signed { "sgt" } else { "ugt" }, ty, &[a, b]).or_else(|| {
            let sign = (!signed).then_some(1 << (ty.element().bits() - 1))?;
            let flipped = [a, b].map(|side| self.with_bits("xor", ty, side, sign));
            self.lanewise("sgt", ty, &flipped)
        })
    }

    pub(super) fn compare(&mut self, inst: Inst) -> Option<Value> {
        let (ty, a, b, predicate) = (inst.ty(), inst.arg(0), inst.arg(1), inst.immediate());
        let ints = as_integers(ty);
        let (holds, is_negated) = if inst.op == Op::ICmp {
            let plain = IntPredicate::ALL[predicate as usize & !1];
            let holds = match plain.unsigned() {
                IntPredicate::Eq => self.lanewise("eq", ty, &[a, b]),
                IntPredicate::Ugt => self.greater(ty, a, b, plain.is_signed()),
                _ => self.greater(ty, b, a, plain.is_signed()),
            };
            (holds?, predicate & 1 != 0)
        } else if [Ord, Uno].map(|it| it as u32).contains(&predicate)
            && let Some(unordered) =
                self.each_chunk("uno", ints, [ty.element(), ints.element()], &[a, b], None)
        {
            (unordered, predicate == Ord as u32)
        } else {
            // A predicate is a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
            let is_negated = predicate & 8 != 0;
            let mut test = |name, sides: [Value; 2]| {
                self.each_chunk(name, ints, [ty.element(), ints.element()], &sides, None)
            };
            let holds = match if is_negated { 15 - predicate } else { predicate } {
                1 => test("oeq", [a, b])?,
                2 => test("ogt", [a, b])?,
                3 => test("oge", [a, b])?,
                4 => test("ogt", [b, a])?,
                5 => test("oge", [b, a])?,
                outcomes => {
                    let either = [
                        test(if outcomes == 6 { "ogt" } else { "oge" }, [a, b])?,
                        test("ogt", [b, a])?,
                    ];
                    self.bitwise("or", ints, &either)
                }
            };
            (holds, is_negated)
        };
        let lanes = if is_negated { self.not(ints, holds) } else { holds };
        Some(self.mask_of(ints, lanes))
    }

    /// Folds the upper half of the lanes onto the lower until one is left.
    pub(super) fn reduce(
        &mut self,
        reduction: Op,
        mut ty: Type,
        mut vector: Value,
    ) -> Option<Value> {
        let (op, element) =
            (combining(reduction).filter(|_| ty.lanes().is_power_of_two())?, ty.element());
        while let Some(half) = Type::vector(element, ty.lanes() / 2) {
            if let Some(native) = self.find(reduction.name(), ty, element) {
                let piece = self.chunks(ty, vector, PIECE)[0];
                return Some(self.native(native, &[piece]));
            }
            let [low, high] = [0, half.lanes()].map(|start| {
                self.shuffle_chunks(half, ty, [vector; 2], &|lane| Some(start + lane))
            });
            (ty, vector) = (half, self.binary(op, half, low, high));
        }
        Some(self.unpack(ty, vector)[0])
    }
}
