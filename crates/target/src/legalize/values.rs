//! Values of any type in terms of legal ones, and short names for the operations on them.
//!
//! A value with limbs, chunks or lanes is a *compound*: not a value of the output, but an index into the
//! list of pieces, marked by a bit. Lanes may be compounds themselves. Types always come from the
//! instruction at hand, never from its operands.

use bisel_ir::{FloatPredicate, Inst, IntPredicate, MemFlags, Op, Type, Value};
use smallvec::SmallVec;

use super::Rewriter;
use super::vector::{register, usual_lanes};

const COMPOUND: u32 = 1 << 30;

pub type Pieces = SmallVec<[Value; 4]>;

pub fn is_compound(value: Value) -> bool {
    !value.is_constant() && value.0 & COMPOUND != 0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Held,
    /// An integer, in this wider one.
    Promoted(Type),
    Limbs(usize),
    /// A float, in this integer.
    Soft(Type),
    /// A vector; see `vector`.
    Packed,
    Mask,
    Lanes,
}

/// The integer type with as many bits, if there is one.
pub fn bits_type(ty: Type) -> Option<Type> {
    Type::try_int(ty.bits())
}

/// The `count` bits of `bytes` from bit `start` on.
fn bit_field(bytes: &[u8], start: u32, count: u32) -> SmallVec<[u8; 16]> {
    let byte = |index: u32| u16::from(bytes.get(index as usize).copied().unwrap_or(0));
    (start / 8..start / 8 + count.div_ceil(8))
        .map(|at| ((byte(at) | byte(at + 1) << 8) >> (start % 8)) as u8)
        .collect()
}

impl Rewriter<'_> {
    pub(super) fn shape(&self, ty: Type) -> Shape {
        let bits = ty.bits();
        match () {
            _ if ty == Type::VOID || self.table.holds(ty) => Shape::Held,
            _ if ty.is_vector() => match ty.element() {
                _ if self.table.vector_size == 0 => Shape::Lanes,
                Type::I1 => Shape::Mask,
                lane if lane.bits() <= 64 && self.table.holds(lane) => Shape::Packed,
                _ => Shape::Lanes,
            },
            _ if ty.is_float() => Shape::Soft(Type::int(bits)),
            _ if bits < 64 => Shape::Promoted(Type::int(bits.next_power_of_two().max(8))),
            _ => match Type::try_int(bits.next_multiple_of(64)) {
                Some(container) if container != ty => Shape::Promoted(container),
                _ => Shape::Limbs(bits.div_ceil(64) as usize),
            },
        }
    }

    /// The type that a promoted integer is computed in; any other type itself.
    pub(super) fn container(&self, ty: Type) -> Type {
        if let Shape::Promoted(container) = self.shape(ty) { container } else { ty }
    }

    pub(super) fn compound(&mut self, pieces: impl IntoIterator<Item = Value>) -> Value {
        let start = self.buffers.pieces.len() as u32;
        self.buffers.pieces.extend(pieces);
        Value(start | COMPOUND)
    }

    pub(super) fn pieces(&self, compound: Value, count: usize) -> Pieces {
        self.buffers.pieces[(compound.0 & !COMPOUND) as usize..][..count].into()
    }

    /// Makes a value of `ty` from its legal parts, which `part` supplies given their types.
    pub(super) fn assemble(
        &mut self,
        ty: Type,
        part: &mut impl FnMut(&mut Self, Type) -> Value,
    ) -> Value {
        let pieces: Pieces = match self.shape(ty) {
            Shape::Held => return part(self, ty),
            Shape::Promoted(inner) | Shape::Soft(inner) => return self.assemble(inner, part),
            Shape::Limbs(count) => (0..count).map(|_| part(self, Type::I64)).collect(),
            Shape::Packed => {
                let size = self.chunk_size(ty.bytes());
                (0..ty.bytes().div_ceil(size)).map(|_| part(self, register(size))).collect()
            }
            Shape::Mask => {
                let lanes = self.assemble(usual_lanes(ty), part);
                return self.mask_of(usual_lanes(ty), lanes);
            }
            Shape::Lanes => (0..ty.lanes()).map(|_| self.assemble(ty.element(), part)).collect(),
        };
        self.compound(pieces)
    }

    /// The inverse of [`assemble`](Self::assemble). For a vector, this may emit code.
    pub(super) fn disassemble(&mut self, ty: Type, value: Value, parts: &mut Pieces) {
        match self.shape(ty) {
            Shape::Held => parts.push(value),
            Shape::Promoted(inner) | Shape::Soft(inner) => self.disassemble(inner, value, parts),
            Shape::Limbs(count) => parts.extend(self.pieces(value, count)),
            Shape::Packed => {
                let size = self.chunk_size(ty.bytes());
                let chunks = self.chunks(ty, value, size);
                parts.extend(chunks.into_iter().map(|chunk| self.fit(chunk, register(size))));
            }
            Shape::Mask => {
                let lanes = self.mask_as(usual_lanes(ty), value);
                self.disassemble(usual_lanes(ty), lanes, parts);
            }
            Shape::Lanes => {
                self.pieces(value, ty.lanes() as usize)
                    .iter()
                    .for_each(|&lane| self.disassemble(ty.element(), lane, parts));
            }
        }
    }

    pub(super) fn undefined(&mut self, ty: Type) -> Value {
        if ty == Type::VOID {
            Value::NONE
        } else if self.shape(ty) == Shape::Mask {
            // Not all bits make a mask.
            self.constant(ty, &[])
        } else {
            self.assemble(ty, &mut |this, part| this.out.undef(part))
        }
    }

    /// From little-endian bytes, as a store would write them.
    pub(super) fn constant(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let (piece, count) = match self.shape(ty) {
            Shape::Held => return self.out.constant(ty, bytes),
            Shape::Promoted(inner) | Shape::Soft(inner) => {
                let mut own = bit_field(bytes, 0, ty.bits());
                *own.last_mut().expect("a type has bits") &= 0xff >> (ty.bytes() * 8 - ty.bits());
                return self.constant(inner, &own);
            }
            Shape::Limbs(count) => (Type::I64, count as u32),
            Shape::Packed => {
                // The last chunk repeats the vector, so that one of all ones still is.
                let size = self.chunk_size(ty.bytes());
                let byte = |at: u32| bytes.get((at % ty.bytes()) as usize).copied().unwrap_or(0);
                let chunks: Pieces = (0..ty.bytes())
                    .step_by(size as usize)
                    .map(|start| {
                        let chunk: SmallVec<[u8; 64]> = (start..start + size).map(byte).collect();
                        self.out.constant(register(size), &chunk)
                    })
                    .collect();
                return self.compound(chunks);
            }
            Shape::Mask => return self.constant_mask(ty, bytes),
            Shape::Lanes => (ty.element(), ty.lanes()),
        };
        let pieces: Pieces = (0..count)
            .map(|index| {
                self.constant(piece, &bit_field(bytes, index * piece.bits(), piece.bits()))
            })
            .collect();
        self.compound(pieces)
    }

    /// A scalar integer: `value`, truncated or sign-extended.
    pub(super) fn int(&mut self, ty: Type, value: i64) -> Value {
        if self.table.holds(ty) {
            return self.out.int(ty, value);
        }
        let mut bytes = SmallVec::<[u8; 16]>::from_slice(&value.to_le_bytes());
        bytes.resize(ty.bytes().max(8) as usize, (value >> 63) as u8);
        self.constant(ty, &bytes)
    }

    /// A scalar in which just the bits in `range` are set.
    pub(super) fn mask(&mut self, ty: Type, range: std::ops::Range<u32>) -> Value {
        let mut bytes = vec![0; ty.bytes() as usize];
        range.for_each(|bit| bytes[bit as usize / 8] |= 1 << (bit % 8));
        self.constant(ty, &bytes)
    }

    pub(super) fn sign_bit(&mut self, ty: Type) -> Value {
        self.mask(ty, ty.bits() - 1..ty.bits())
    }

    /// The low 64 bits of a scalar integer, zero-extended, if they are a constant.
    pub(super) fn known(&self, ty: Type, value: Value) -> Option<u64> {
        let low = if is_compound(value) { self.pieces(value, 1)[0] } else { value };
        Some(
            self.out.function().as_const(low)? as u64 & u64::MAX >> 64u32.saturating_sub(ty.bits()),
        )
    }

    pub(super) fn unary(&mut self, op: Op, ty: Type, a: Value) -> Value {
        self.op(Inst::new(op, ty, [a.0, 0, 0]))
    }

    pub(super) fn binary(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        self.op(Inst::new(op, ty, [a.0, b.0, 0]))
    }

    pub(super) fn ternary(&mut self, op: Op, ty: Type, a: Value, b: Value, c: Value) -> Value {
        self.op(Inst::new(op, ty, [a.0, b.0, c.0]))
    }

    /// `a op constant`. Adding, or shifting by, zero gives `a` itself.
    pub(super) fn with(&mut self, op: Op, ty: Type, a: Value, constant: impl Into<i64>) -> Value {
        let constant = constant.into();
        if constant == 0 && matches!(op, Op::Add | Op::Shl | Op::LShr | Op::AShr) {
            return a;
        }
        let b = self.int(ty, constant);
        self.binary(op, ty, a, b)
    }

    pub(super) fn icmp(&mut self, predicate: IntPredicate, ty: Type, a: Value, b: Value) -> Value {
        self.op(Inst::new(Op::ICmp, ty, [a.0, b.0, predicate as u32]))
    }

    pub(super) fn icmp_with(
        &mut self,
        predicate: IntPredicate,
        ty: Type,
        a: Value,
        constant: i64,
    ) -> Value {
        let b = self.int(ty, constant);
        self.icmp(predicate, ty, a, b)
    }

    pub(super) fn fcmp(
        &mut self,
        predicate: FloatPredicate,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Value {
        self.op(Inst::new(Op::FCmp, ty, [a.0, b.0, predicate as u32]))
    }

    pub(super) fn select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Value {
        self.ternary(Op::Select, ty, condition, a, b)
    }

    pub(super) fn convert(&mut self, op: Op, to: Type, from: Type, value: Value) -> Value {
        if to == from { value } else { self.op(Inst::new(op, to, [value.0, from.raw(), 0])) }
    }

    pub(super) fn resize(&mut self, to: Type, from: Type, value: Value, signed: bool) -> Value {
        let extend = if signed { Op::SExt } else { Op::ZExt };
        self.convert(if to.bits() < from.bits() { Op::Trunc } else { extend }, to, from, value)
    }

    pub(super) fn offset(&mut self, address: Value, offset: u32) -> Value {
        let stays_small =
            |def: &Inst| def.bits().unsigned_abs() + u64::from(offset) < super::MAX_FOLDED_OFFSET;
        if address.is_constant() && stays_small(self.out.function().def(address)) {
            return self.out.offset(address, offset.into());
        }
        self.with(Op::Add, self.out.pointer(), address, offset)
    }

    /// Loads from `address + offset`; the flags are those of an access at `address`.
    pub(super) fn load(&mut self, ty: Type, address: Value, offset: u32, flags: MemFlags) -> Value {
        let address = self.offset(address, offset);
        self.op(Inst::new(Op::Load, ty, [address.0, flags.at_offset(offset.into()).0, 0]))
    }

    pub(super) fn store(
        &mut self,
        ty: Type,
        value: Value,
        address: Value,
        offset: u32,
        flags: MemFlags,
    ) {
        let address = self.offset(address, offset);
        self.op(Inst::new(Op::Store, ty, [value.0, address.0, flags.at_offset(offset.into()).0]));
    }

    /// Memory for one expansion's own use. Nothing that it emits meanwhile may need it too.
    pub(super) fn scratch(&mut self, size: u32) -> (Value, MemFlags) {
        let slot = match self.scratch {
            Some((slot, room)) if room >= size => slot,
            _ => {
                let room = size.next_power_of_two().max(16);
                self.scratch.insert((self.out.stack_slot(room.into(), 4), room)).0
            }
        };
        (slot, MemFlags::aligned(4))
    }

    /// A `bitcast` that is not legal as it stands.
    pub(super) fn reinterpret(&mut self, to: Type, from: Type, value: Value) -> Value {
        if self.shape(to) == Shape::Soft(from) || self.shape(from) == Shape::Soft(to) {
            return value;
        }
        let (slot, flags) = self.scratch(to.bytes());
        self.store(from, value, slot, 0, flags);
        self.load(to, slot, 0, flags)
    }
}
