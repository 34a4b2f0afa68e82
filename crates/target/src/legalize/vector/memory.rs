//! Moves packed vectors to and from memory, and their lanes to and from scalars.

use bisel_ir::{MemFlags, Op, Type, Value};

use super::chunks::{PIECE, register};
use crate::legalize::Rewriter;
use crate::legalize::values::Pieces;

/// The offsets and types of the accesses that cover exactly `length` bytes, fewer than a piece.
/// The first goes straight to a vector register if it can.
fn accesses(length: u32) -> impl Iterator<Item = (u32, Type)> {
    [8, 4, 2, 1].into_iter().filter(move |size| length & size != 0).map(move |size| {
        match (length & !(2 * size - 1), size) {
            (0, 8) => (0, Type::F64),
            (0, 4) => (0, Type::F32),
            (offset, _) => (offset, Type::int(8 * size)),
        }
    })
}

/// Half-precision lanes are moved as integers.
fn moved_as(element: Type) -> Type {
    if element.bits() == 16 { Type::I16 } else { element }
}

impl Rewriter<'_> {
    fn access_size(&self, ty: Type) -> u32 {
        (1 << ty.bytes().trailing_zeros()).clamp(PIECE, self.chunk_size(ty.bytes()))
    }

    pub(super) fn load_chunks(&mut self, ty: Type, address: Value, flags: MemFlags) -> Value {
        let (size, mut chunks) = (self.access_size(ty), Pieces::new());
        for start in (0..ty.bytes()).step_by(size as usize) {
            if ty.bytes() - start >= size {
                chunks.push(self.load(register(size), address, start, flags));
                continue;
            }
            let mut piece = self.out.undef(register(PIECE));
            for (offset, part) in accesses(ty.bytes() - start) {
                let loaded = self.load(part, address, start + offset, flags);
                piece = if part.is_float() {
                    loaded
                } else {
                    self.with_lane(piece, part, loaded, offset)
                };
            }
            chunks.push(piece);
        }
        self.packed(ty, chunks, size)
    }

    pub(super) fn store_chunks(
        &mut self,
        ty: Type,
        vector: Value,
        address: Value,
        flags: MemFlags,
    ) -> Value {
        let size = self.access_size(ty);
        for (start, chunk) in (0..).step_by(size as usize).zip(self.chunks(ty, vector, size)) {
            if ty.bytes() - start >= size {
                let whole = self.fit(chunk, register(size));
                self.store(register(size), whole, address, start, flags);
                continue;
            }
            for (offset, part) in accesses(ty.bytes() - start) {
                let value = if part.is_float() {
                    self.fit(chunk, part)
                } else {
                    self.lane_at(chunk, part, offset)
                };
                self.store(part, value, address, start + offset, flags);
            }
        }
        Value::NONE
    }

    /// The scalar at a byte offset in a piece.
    pub(super) fn lane_at(&mut self, piece: Value, element: Type, offset: u32) -> Value {
        if self.is_undefined(piece) {
            return self.out.undef(element);
        } else if let Some(bytes) = self.chunk_bytes(piece, PIECE) {
            return self.out.constant(element, &bytes[offset as usize..]);
        }
        let (moved, index) = (moved_as(element), self.immediate(offset / element.bytes()));
        let lane = self.required("extract_lane", moved.filling(PIECE), moved, &[piece, index]);
        self.convert(Op::Bitcast, element, moved, lane)
    }

    /// A piece whose first lane is the scalar.
    pub(super) fn piece_with(&mut self, element: Type, scalar: Value) -> Value {
        match self.out.function().as_const(scalar) {
            Some(bits) => self.out.constant(register(PIECE), &bits.to_le_bytes()),
            None if element.is_float() => self.fit(scalar, register(PIECE)),
            None => self.required("scalar", element, element.filling(PIECE), &[scalar]),
        }
    }

    fn with_lane(&mut self, piece: Value, element: Type, scalar: Value, offset: u32) -> Value {
        let (lanes, index) = (element.filling(PIECE), self.immediate(offset / element.bytes()));
        let is_first = offset == 0 && self.is_undefined(piece);
        if let Some(native) = self.find("insert_lane", lanes, lanes).filter(|_| !is_first) {
            return self.native(native, &[piece, scalar, index]);
        }
        let (lane, place) = (self.piece_with(element, scalar), offset..offset + element.bytes());
        self.gather_bytes(|byte| {
            Some(if place.contains(&byte) { (lane, byte - offset) } else { (piece, byte) })
        })
    }

    pub(super) fn unpack(&mut self, ty: Type, vector: Value) -> Pieces {
        let (pieces, size) = (self.chunks(ty, vector, PIECE), ty.element().bytes());
        let offsets = (0..ty.lanes()).map(|index| index * size);
        offsets
            .map(|at| self.lane_at(pieces[(at / PIECE) as usize], ty.element(), at % PIECE))
            .collect()
    }

    /// Puts up to a piece's worth of scalars side by side.
    pub(super) fn piece_of(&mut self, element: Type, scalars: &[Value]) -> Value {
        let mut parts: Pieces =
            scalars.iter().map(|&scalar| self.piece_with(element, scalar)).collect();
        let mut bits = element.bits();
        while parts.len() > 1 {
            let lanes = Type::int(bits).filling(PIECE);
            let zip = |pair: &[Value]| match pair {
                [only] => *only,
                _ => self.required("zip_low", lanes, lanes, pair),
            };
            (parts, bits) = (parts.chunks(2).map(zip).collect(), 2 * bits);
        }
        parts[0]
    }

    pub(super) fn pack(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let groups = lanes.chunks((PIECE / ty.element().bytes()) as usize);
        let pieces = groups.map(|group| self.piece_of(ty.element(), group)).collect();
        self.packed(ty, pieces, PIECE)
    }

    pub(super) fn extract(&mut self, ty: Type, vector: Value, index: Value) -> Value {
        let Some(offset) = self.lane_offset(ty, index) else {
            let [_, lane] = self.in_scratch(ty, vector, index);
            return self.load(ty.element(), lane, 0, MemFlags(0));
        };
        let piece = self.chunks(ty, vector, PIECE)[(offset / PIECE) as usize];
        self.lane_at(piece, ty.element(), offset % PIECE)
    }

    pub(super) fn insert(&mut self, ty: Type, vector: Value, scalar: Value, index: Value) -> Value {
        let Some(offset) = self.lane_offset(ty, index) else {
            let [start, lane] = self.in_scratch(ty, vector, index);
            self.store(ty.element(), scalar, lane, 0, MemFlags(0));
            return self.load(ty, start, 0, MemFlags(0));
        };
        let mut pieces = self.chunks(ty, vector, PIECE);
        let piece = &mut pieces[(offset / PIECE) as usize];
        *piece = self.with_lane(*piece, ty.element(), scalar, offset % PIECE);
        self.packed(ty, pieces, PIECE)
    }

    fn lane_offset(&self, ty: Type, index: Value) -> Option<u32> {
        Some((self.known(Type::I64, index)? % u64::from(ty.lanes())) as u32 * ty.element().bytes())
    }

    /// Stores the vector, and gives its address and that of a lane, which is within the slot
    /// whatever the index.
    fn in_scratch(&mut self, ty: Type, vector: Value, index: Value) -> [Value; 2] {
        let ((slot, flags), pointer) =
            (self.scratch(ty.bytes().next_power_of_two()), self.out.pointer());
        self.store(ty, vector, slot, 0, flags);
        let index = self.with(Op::And, pointer, index, ty.lanes().next_power_of_two() - 1);
        let offset = self.with(Op::Shl, pointer, index, ty.element().bytes().ilog2());
        [slot, self.binary(Op::Add, pointer, slot, offset)]
    }
}
