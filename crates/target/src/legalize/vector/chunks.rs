//! Packed vectors as lists of chunks.
//!
//! A chunk is the bits of a register, whatever type its value has: a load of 8 bytes gives an
//! `f64`, and a wide chunk serves as its own lower half. Only where the IR's types must agree is it
//! fitted to one. A packed vector is a compound of chunks, unless a register holds its very type.

use bisel_ir::{Op, Type, Value};
use smallvec::SmallVec;

use crate::legalize::Rewriter;
use crate::legalize::values::{Pieces, Shape, is_compound};

/// The size of the smallest chunk. Whatever moves data between lanes works on these.
pub const PIECE: u32 = 16;

pub type Bytes = SmallVec<[u8; 64]>;

/// The type that fills a vector register of this size.
pub fn register(size: u32) -> Type {
    if size == 8 { Type::F64 } else { Type::I64.filling(size) }
}

impl Rewriter<'_> {
    /// The size of the chunks in a compound of that many bytes.
    pub(in crate::legalize) fn chunk_size(&self, bytes: u32) -> u32 {
        if bytes > PIECE { self.table.vector_size.min(bytes.next_power_of_two()) } else { PIECE }
    }

    pub(super) fn own_size(&self, ty: Type, vector: Value) -> u32 {
        if is_compound(vector) { self.chunk_size(ty.bytes()) } else { ty.bytes() }
    }

    /// A packed vector in chunks of the given size. Only the length of `ty` matters.
    pub(in crate::legalize) fn chunks(&mut self, ty: Type, vector: Value, size: u32) -> Pieces {
        let own = self.own_size(ty, vector);
        let chunks = match is_compound(vector) {
            true => self.pieces(vector, ty.bytes().div_ceil(own) as usize),
            false => Pieces::from_slice(&[vector]),
        };
        self.regroup(chunks, own, size, ty.bytes())
    }

    /// The inverse of [`chunks`](Self::chunks).
    pub(in crate::legalize) fn packed(&mut self, ty: Type, chunks: Pieces, size: u32) -> Value {
        if self.shape(ty) == Shape::Held {
            let whole = self.regroup(chunks, size, ty.bytes(), ty.bytes())[0];
            return self.fit(whole, ty);
        }
        let chunks = self.regroup(chunks, size, self.chunk_size(ty.bytes()), ty.bytes());
        self.compound(chunks)
    }

    /// The same bytes as another packed type, which has as many pieces.
    pub(super) fn repacked(&mut self, to: Type, vector: Value) -> Value {
        let size = self.own_size(to, vector);
        let chunks = self.chunks(to, vector, size);
        self.packed(to, chunks, size)
    }

    fn regroup(&mut self, mut chunks: Pieces, mut size: u32, wanted: u32, bytes: u32) -> Pieces {
        while size > wanted {
            chunks = chunks.into_iter().flat_map(|chunk| self.halves(chunk, size)).collect();
            size /= 2;
        }
        chunks.truncate(bytes.div_ceil(size) as usize);
        if size == PIECE
            && wanted > size
            && let Some(whole) = self.repeated(&chunks, wanted)
        {
            return Pieces::from_elem(whole, bytes.div_ceil(wanted) as usize);
        }
        while size < wanted {
            let join = |pair: &[Value]| match *pair {
                [low, high] => self.join(low, high, size),
                _ => pair[0],
            };
            chunks = chunks.chunks(2).map(join).collect();
            size *= 2;
        }
        chunks
    }

    /// The chunk that is one piece over and over, if the pieces are all that one.
    fn repeated(&mut self, pieces: &[Value], size: u32) -> Option<Value> {
        let (&first, rest) = pieces.split_first()?;
        if first.is_constant() || self.is_undefined(first) || rest.iter().any(|&it| it != first) {
            return None;
        }
        let native = self.find("repeat", register(PIECE), register(size))?;
        Some(self.native(native, &[first]))
    }

    fn halves(&mut self, chunk: Value, size: u32) -> [Value; 2] {
        let half = register(size / 2);
        if self.is_undefined(chunk) {
            return [self.out.undef(half); 2];
        } else if let Some(bytes) = self.chunk_bytes(chunk, size) {
            return [0, size / 2].map(|start| self.out.constant(half, &bytes[start as usize..]));
        } else if let Some(&[piece]) = self.native_operands("repeat", register(PIECE), chunk) {
            return [if size == 2 * PIECE { piece } else { chunk }; 2];
        }
        match self.native_operands("join", half, chunk) {
            Some(&[low, high]) => [low, high],
            _ => [chunk, self.required("upper", register(size), half, &[chunk])],
        }
    }

    fn join(&mut self, low: Value, high: Value, size: u32) -> Value {
        let whole = register(2 * size);
        if self.is_undefined(high) || self.native_operands("upper", whole, high) == Some(&[low]) {
            return low;
        }
        match (self.chunk_bytes(low, size), self.chunk_bytes(high, size)) {
            (Some(low), Some(high)) => self.out.constant(whole, &[low, high].concat()),
            _ => self.required("join", register(size), whole, &[low, high]),
        }
    }

    /// The chunk as a value of exactly this type.
    pub(in crate::legalize) fn fit(&mut self, chunk: Value, ty: Type) -> Value {
        if self.out.type_of(chunk) == ty {
            return chunk;
        } else if self.is_undefined(chunk) {
            return self.out.undef(ty);
        } else if let Some(bytes) = self.chunk_bytes(chunk, ty.bytes()) {
            return self.out.constant(ty, &bytes);
        }
        match self.find("same", register(PIECE), register(PIECE)) {
            Some(index) => self.out.native(Op::Native, ty, index, &[chunk]),
            None => self.missing("same", ty),
        }
    }

    pub(super) fn is_undefined(&self, chunk: Value) -> bool {
        self.out.function().def(chunk).op == Op::Undef
    }

    /// The first `size` bytes of a constant chunk.
    pub(in crate::legalize) fn chunk_bytes(&self, chunk: Value, size: u32) -> Option<Bytes> {
        let function = self.out.function();
        let def = chunk.is_constant().then(|| function.def(chunk))?;
        let mut bytes = (def.op == Op::Bytes).then(|| Bytes::from_slice(function.bytes_of(def)))?;
        bytes.resize(size as usize, 0);
        Some(bytes)
    }

    /// The bytes of a packed vector that is constant.
    pub(super) fn vector_bytes(&mut self, ty: Type, vector: Value) -> Option<Bytes> {
        let (size, mut bytes) = (self.own_size(ty, vector), Bytes::new());
        for chunk in self.chunks(ty, vector, size) {
            bytes.extend(self.chunk_bytes(chunk, size)?);
        }
        bytes.truncate(ty.bytes() as usize);
        Some(bytes)
    }

    /// The lanes of a packed vector that is constant, zero-extended.
    pub(super) fn lane_numbers(&mut self, ty: Type, vector: Value) -> Option<SmallVec<[u64; 16]>> {
        let number =
            |lane: &[u8]| lane.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        Some(
            self.vector_bytes(ty, vector)?
                .chunks(ty.element().bytes() as usize)
                .map(number)
                .collect(),
        )
    }

    /// The number in every lane, if there is one.
    pub(in crate::legalize) fn uniform(&mut self, ty: Type, vector: Value) -> Option<u64> {
        let lanes = self.lane_numbers(ty, vector)?;
        lanes.iter().all(|&lane| lane == lanes[0]).then_some(lanes[0])
    }

    /// A packed constant with the low bits of `lane(index)` in each lane.
    pub(super) fn numbers(&mut self, ty: Type, lane: impl Fn(u32) -> u64) -> Value {
        let size = ty.element().bytes() as usize;
        let lanes =
            (0..ty.lanes()).flat_map(|index| lane(index).to_le_bytes().into_iter().take(size));
        self.constant(ty, &lanes.collect::<Bytes>())
    }

    pub(super) fn freeze_chunks(&mut self, ty: Type, vector: Value) -> Value {
        let size = self.own_size(ty, vector);
        let mut chunks = self.chunks(ty, vector, size);
        for chunk in &mut chunks {
            let fitted = self.fit(*chunk, register(size));
            *chunk = self.out.unary(Op::Freeze, register(size), fitted);
        }
        self.packed(ty, chunks, size)
    }

    /// Runs a native on each chunk of some vectors that are as long as `ty`, at the largest size
    /// for which there is one. `lanes` are those of its first operand and of its result, and
    /// `constant` is a further operand.
    pub(super) fn each_chunk(
        &mut self,
        name: &str,
        ty: Type,
        lanes: [Type; 2],
        vectors: &[Value],
        constant: Option<u32>,
    ) -> Option<Value> {
        let largest =
            if self.shape(ty) == Shape::Held { ty.bytes() } else { self.chunk_size(ty.bytes()) };
        let (size, index) =
            [64, 32, PIECE].into_iter().filter(|&size| size <= largest).find_map(|size| {
                Some((size, self.find(name, lanes[0].filling(size), lanes[1].filling(size))?))
            })?;
        let columns: SmallVec<[Pieces; 3]> =
            vectors.iter().map(|&vector| self.chunks(ty, vector, size)).collect();
        let constant = constant.map(|number| self.immediate(number));
        let chunk = |row: usize| {
            let args: Pieces = columns.iter().map(|column| column[row]).chain(constant).collect();
            self.native(index, &args)
        };
        let chunks = (0..columns[0].len()).map(chunk).collect();
        Some(self.packed(ty, chunks, size))
    }

    /// [`each_chunk`](Self::each_chunk) for a native that has the lanes of `ty` throughout.
    pub(super) fn lanewise(&mut self, name: &str, ty: Type, vectors: &[Value]) -> Option<Value> {
        self.each_chunk(name, ty, [ty.element(); 2], vectors, None)
    }

    /// For the natives that know no lanes, and that every target with vectors has.
    pub(super) fn bitwise(&mut self, name: &str, ty: Type, vectors: &[Value]) -> Value {
        self.each_chunk(name, ty, [Type::I64; 2], vectors, None)
            .unwrap_or_else(|| self.missing(name, ty))
    }
}
