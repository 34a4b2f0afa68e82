//! Conversions and casts of packed vectors. Integers change width by doubling or halving.

use bisel_ir::{Op, Type, Value};

use super::chunks::{PIECE, register};
use crate::legalize::Rewriter;
use crate::legalize::values::Pieces;

/// What fills the upper part of a lane that grows, or is known to fill that of one that shrinks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Unknown,
    /// In a lane that shrinks, all but the lowest byte.
    Zero,
    Sign,
    /// The lane itself, which is all ones or all zeros.
    Mask,
}

impl Rewriter<'_> {
    pub(super) fn convert_chunks(
        &mut self,
        op: Op,
        to: Type,
        from: Type,
        vector: Value,
    ) -> Option<Value> {
        let (to_bits, from_bits) = (to.element().bits(), from.element().bits());
        let native =
            self.find(op.name(), from.element().filling(PIECE), to.element().filling(PIECE));
        match op {
            Op::Trunc => Some(self.truncate_lanes(to, from, vector)),
            Op::ZExt => Some(self.resize_lanes(to, from, vector, Fill::Zero)),
            Op::SExt => Some(self.resize_lanes(to, from, vector, Fill::Sign)),
            _ if to_bits == from_bits => self
                .each_chunk(op.name(), to, [from.element(), to.element()], &[vector], None)
                .or_else(|| self.unsigned_to_singles(op, to, from, vector)),
            _ if native.is_some() => Some(self.convert_low_lanes(native?, to, from, vector)),
            // Once it is wider, an unsigned number is a signed one too.
            Op::SiToFp | Op::UiToFp if from_bits < to_bits => {
                let wider = from.with_element(Type::int(2 * from_bits));
                let extended = self.resize(wider, from, vector, op == Op::SiToFp);
                Some(self.convert(Op::SiToFp, to, wider, extended))
            }
            Op::FpToSi | Op::FpToUi if to_bits < from_bits => {
                let wider = to.with_element(Type::int(2 * to_bits));
                let whole = self.convert(Op::FpToSi, wider, from, vector);
                Some(self.resize(to, wider, whole, false))
            }
            _ => None,
        }
    }

    /// Both halves of a word convert exactly as signed numbers, so only their sum is rounded.
    fn unsigned_to_singles(
        &mut self,
        op: Op,
        to: Type,
        from: Type,
        vector: Value,
    ) -> Option<Value> {
        if (op, to.element()) != (Op::UiToFp, Type::F32) {
            return None;
        }
        let halves =
            [self.with_bits("and", from, vector, 0xffff), self.shift(Op::LShr, from, vector, 16)?];
        let [low, high] = halves.map(|half| self.convert(Op::SiToFp, to, from, half));
        let scale = self.numbers(to, |_| 65536f32.to_bits().into());
        let high = self.binary(Op::FMul, to, high, scale);
        Some(self.binary(Op::FAdd, to, high, low))
    }

    fn truncate_lanes(&mut self, to: Type, from: Type, vector: Value) -> Value {
        let (bytes, step) = (Type::I8.filling(PIECE), from.bits() / to.bits());
        let narrows_bytes = self.find("narrow_byte", Type::I16.filling(PIECE), bytes).is_some();
        if narrows_bytes && from.bytes() <= PIECE && self.find("look_up", bytes, bytes).is_some() {
            let parts = to.element().filling(from.bytes());
            self.shuffle_chunks(to, parts, [vector; 2], &|lane| Some(lane * step))
        } else if narrows_bytes && to.element() == Type::I8 {
            let is_small = self.smallness(from, vector).unsigned <= 8;
            let low = if is_small { vector } else { self.with_bits("and", from, vector, 0xff) };
            self.resize_lanes(to, from, low, Fill::Zero)
        } else {
            self.resize_lanes(to, from, vector, Fill::Unknown)
        }
    }

    /// With a native between two pieces, of which the one with the narrower lanes is half used.
    fn convert_low_lanes(&mut self, native: u32, to: Type, from: Type, vector: Value) -> Value {
        let (pieces, half) = (self.chunks(from, vector, PIECE), PIECE / 2);
        let mut converted = Pieces::new();
        if to.bits() > from.bits() {
            for start in (0..from.bytes()).step_by(half as usize) {
                let piece = pieces[(start / PIECE) as usize];
                let low = self
                    .gather_bytes(|byte| (byte < half).then_some((piece, start % PIECE + byte)));
                converted.push(self.native(native, &[low]));
            }
        } else {
            for pair in pieces.chunks(2) {
                let halves: Pieces =
                    pair.iter().map(|&piece| self.native(native, &[piece])).collect();
                converted.push(self.gather_bytes(|byte| {
                    Some((*halves.get((byte / half) as usize)?, byte % half))
                }));
            }
        }
        self.packed(to, converted, PIECE)
    }

    pub(super) fn resize_lanes(
        &mut self,
        to: Type,
        mut ty: Type,
        mut vector: Value,
        fill: Fill,
    ) -> Value {
        while ty != to {
            let bits = ty.element().bits();
            let next =
                ty.with_element(Type::int(if to.bits() > ty.bits() { 2 * bits } else { bits / 2 }));
            vector = match to.bits() > ty.bits() {
                true => self.double_lanes(next, ty, vector, fill),
                false => self.halve_lanes(next, ty, vector, fill),
            };
            ty = next;
        }
        vector
    }

    fn double_lanes(&mut self, to: Type, from: Type, vector: Value, fill: Fill) -> Value {
        let (name, size) =
            (if fill == Fill::Zero { "zext" } else { "sext" }, self.chunk_size(to.bytes()));
        let half = (size / 2).max(PIECE);
        if let Some(native) = self
            .find(name, from.element().filling(half), to.element().filling(size))
            .filter(|_| to.bytes() <= size || size > PIECE)
        {
            let halves = self.chunks(from, vector, half).into_iter();
            let chunks = halves.map(|half| self.native(native, &[half])).collect();
            return self.packed(to, chunks, size);
        }
        let (mut doubled, lanes) = (Pieces::new(), from.element().filling(PIECE));
        for piece in self.chunks(from, vector, PIECE) {
            let zero = self.out.zero(register(PIECE));
            let upper = match fill {
                Fill::Unknown | Fill::Zero => zero,
                Fill::Sign => self.required("sgt", lanes, lanes, &[zero, piece]),
                Fill::Mask => piece,
            };
            doubled.extend(
                ["zip_low", "zip_high"]
                    .map(|name| self.required(name, lanes, lanes, &[piece, upper])),
            );
        }
        self.packed(to, doubled, PIECE)
    }

    fn halve_lanes(&mut self, to: Type, from: Type, vector: Value, fill: Fill) -> Value {
        let [wide, narrow] = [from, to].map(|ty| ty.element().filling(PIECE));
        let name = match fill {
            Fill::Mask => "narrow_mask",
            Fill::Zero => "narrow_byte",
            _ => "narrow",
        };
        let name = if self.find(name, wide, narrow).is_some() { name } else { "narrow" };
        let pieces = self.chunks(from, vector, PIECE);
        let halved = pieces
            .chunks(2)
            .map(|pair| self.required(name, wide, narrow, &[pair[0], pair[pair.len() - 1]]))
            .collect();
        self.packed(to, halved, PIECE)
    }

    /// `bitcast` between a packed vector and another, or a scalar.
    pub(super) fn cast_chunks(&mut self, to: Type, from: Type, value: Value) -> Option<Value> {
        let (scalar, vector) = match (to.is_vector(), from.is_vector()) {
            (true, true) => return Some(self.repacked(to, value)),
            (true, false) => (from, to),
            _ => (to, from),
        };
        if scalar == Type::F128 && self.table.holds(scalar) {
            return Some(match to.is_vector() {
                true => self.packed(to, Pieces::from_slice(&[value]), PIECE),
                false => {
                    let piece = self.chunks(from, value, PIECE)[0];
                    self.fit(piece, to)
                }
            });
        }
        // As lanes, a scalar is its limbs, or else itself.
        let element = match scalar.bits() {
            ..=64 => self.container(scalar),
            _ if scalar.is_int() => Type::I64,
            _ => return None,
        };
        let as_lanes = element.filling(vector.bytes().next_multiple_of(element.bytes()));
        if to.is_vector() {
            let mut parts = Pieces::new();
            self.disassemble(scalar, value, &mut parts);
            let pieces = parts
                .chunks((PIECE / element.bytes()) as usize)
                .map(|group| self.piece_of(element, group))
                .collect();
            return Some(self.packed(to, pieces, PIECE));
        }
        let mut parts = self.unpack(as_lanes, value).into_iter();
        Some(
            self.assemble(scalar, &mut |_, _| parts.next().expect("there is a lane for each part")),
        )
    }
}
