//! Vectors as parameters and results: breaks them into the parts that the target's convention
//! names, and puts them together again.

use bisel_ir::{AbiParam, MemFlags, Op, Type, Value};

use super::Rewriter;
use super::table::Table;
use super::values::Pieces;
use super::vector::{PIECE, register};
use crate::{Frame, VectorPassing};

impl Table {
    pub fn vector_passing(&self, ty: Type) -> VectorPassing {
        (self.architecture.vector_passing)(ty, self.features)
    }

    /// The legal type of the parts in which a value is passed, and how many there are.
    pub fn parts_of(&self, ty: Type) -> (Type, u32) {
        match () {
            _ if self.holds(ty) => (ty, 1),
            _ if !ty.is_vector() => {
                (Type::int(ty.bits().next_power_of_two().clamp(8, 64)), ty.bits().div_ceil(64))
            }
            _ => match self.vector_passing(ty) {
                VectorPassing::Vectors(part) => {
                    (register(part.bytes()), ty.lanes().div_ceil(part.lanes()))
                }
                VectorPassing::Lanes(lane) | VectorPassing::IndirectLanes(lane) => {
                    let (part, count) = self.parts_of(lane);
                    (part, count * ty.lanes())
                }
            },
        }
    }
}

/// The vector whose chunks are passed: the same, or one with wider lanes.
fn promoted(ty: Type, part: Type) -> Type {
    if part.element().bits() == ty.element().bits() { ty } else { ty.with_element(part.element()) }
}

impl Rewriter<'_> {
    /// Appends the parts in which a value of any type is passed.
    pub(super) fn hand_over(&mut self, ty: Type, value: Value, parts: &mut Pieces) {
        if !ty.is_vector() {
            return self.disassemble(ty, value, parts);
        }
        match self.table.vector_passing(ty) {
            VectorPassing::Vectors(part) => {
                let vector = self.resize(promoted(ty, part), ty, value, true);
                let chunks = self.chunks(promoted(ty, part), vector, part.bytes().max(PIECE));
                parts.extend(
                    chunks.into_iter().map(|chunk| self.fit(chunk, register(part.bytes()))),
                );
            }
            VectorPassing::Lanes(passed) | VectorPassing::IndirectLanes(passed) => {
                for lane in self.lanes(ty, value) {
                    let lane = self.convert(Op::Bitcast, passed, ty.element(), lane);
                    self.disassemble(passed, lane, parts);
                }
            }
        }
    }

    /// The inverse of [`hand_over`](Self::hand_over). `part` supplies the parts, given their types.
    pub(super) fn take_over(
        &mut self,
        ty: Type,
        part: &mut impl FnMut(&mut Self, Type) -> Value,
    ) -> Value {
        if !ty.is_vector() {
            return self.assemble(ty, part);
        }
        match self.table.vector_passing(ty) {
            VectorPassing::Vectors(whole) => {
                let (register, count) = self.table.parts_of(ty);
                let chunks = (0..count).map(|_| part(self, register)).collect();
                let vector = self.packed(promoted(ty, whole), chunks, whole.bytes().max(PIECE));
                self.resize(ty, promoted(ty, whole), vector, false)
            }
            VectorPassing::Lanes(passed) | VectorPassing::IndirectLanes(passed) => {
                let lane = |_| {
                    let lane = self.assemble(passed, part);
                    self.convert(Op::Bitcast, ty.element(), passed, lane)
                };
                let lanes = (0..ty.lanes()).map(lane).collect();
                self.join_lanes(ty, lanes)
            }
        }
    }

    /// The address of a copy of a vector's parts, each in a word of its own.
    pub(super) fn copy_of_parts(&mut self, ty: Type, vector: Value) -> Value {
        let (mut parts, (part, count)) = (Pieces::new(), self.table.parts_of(ty));
        self.hand_over(ty, vector, &mut parts);
        let copy = self.out.stack_slot(8 * u64::from(count), Frame::ALIGN_LOG2);
        for (offset, value) in (0..).step_by(8).zip(parts) {
            self.store(part, value, copy, offset, MemFlags::aligned(3));
        }
        copy
    }

    /// The inverse of [`copy_of_parts`](Self::copy_of_parts).
    pub(super) fn load_parts(&mut self, ty: Type, address: Value) -> Value {
        let mut offsets = (0..).step_by(8);
        self.take_over(ty, &mut |this, part| {
            this.load(part, address, offsets.next().unwrap_or(0), MemFlags::aligned(3))
        })
    }

    /// Memory for results that do not fit in registers. The callee may count on a vector in it
    /// being aligned to its size.
    pub(super) fn memory_for_results(&mut self, size: u64, results: &[AbiParam]) -> Value {
        let vectors = results.iter().map(|result| result.ty).filter(|ty| ty.is_vector());
        match vectors.map(|ty| ty.bytes().next_power_of_two()).max() {
            Some(align) if align > 1 << Frame::ALIGN_LOG2 => {
                let roomy = self.out.stack_slot(size + u64::from(align), Frame::ALIGN_LOG2);
                self.align_up(roomy, align.into())
            }
            _ => self.out.stack_slot(size, Frame::ALIGN_LOG2),
        }
    }
}
