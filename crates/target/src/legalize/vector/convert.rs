//! Conversions and casts of packed vectors. Integers change width by doubling or halving.

use bisel_ir::{Op, Type, Value};

use super::chunks::{PIECE, register};
use crate::legalize::Rewriter;
use crate::legalize::values::Pieces;

/// What fills the upper part of a lane that grows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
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
            Op::Trunc | Op::ZExt => Some(self.resize_lanes(to, from, vector, Fill::Zero)),
            Op::SExt => Some(self.resize_lanes(to, from, vector, Fill::Sign)),
            _ if to_bits == from_bits => {
                self.each_chunk(op.name(), to, [from.element(), to.element()], &[vector], None)
            }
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
        let (pieces, lanes) = (self.chunks(from, vector, PIECE), from.element().filling(PIECE));
        let (name, size) =
            (if fill == Fill::Zero { "zext" } else { "sext" }, self.chunk_size(to.bytes()));
        if let Some(native) = self
            .find(name, lanes, to.element().filling(size))
            .filter(|_| to.bytes() <= size || size > PIECE)
        {
            let chunks = pieces.into_iter().map(|piece| self.native(native, &[piece])).collect();
            return self.packed(to, chunks, size);
        }
        let mut doubled = Pieces::new();
        for piece in pieces {
            let zero = self.out.zero(register(PIECE));
            let upper = match fill {
                Fill::Zero => zero,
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
        let saturates = fill == Fill::Mask && self.find("narrow_mask", wide, narrow).is_some();
        let name = if saturates { "narrow_mask" } else { "narrow" };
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
