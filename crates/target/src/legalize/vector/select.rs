//! Choices between two packed vectors: by a blend, or by one instruction where the operands allow.

use bisel_ir::{Op, Type, Value};

use super::as_integers;
use super::chunks::PIECE;
use crate::legalize::Rewriter;
use crate::legalize::values::{Pieces, is_compound};

impl Rewriter<'_> {
    /// `select`, whose condition is a mask or one `i1`.
    pub(super) fn choose(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Value {
        let mask = if is_compound(condition) {
            self.mask_as(as_integers(ty), condition)
        } else {
            let ones = self.resize(Type::I32, Type::I1, condition, true);
            let first = self.piece_with(Type::I32, ones);
            let piece = self.gather_bytes(|byte| Some((first, byte % 4)));
            self.packed(ty, Pieces::from_elem(piece, ty.bytes().div_ceil(PIECE) as usize), PIECE)
        };
        self.extreme(ty, mask, a, b).unwrap_or_else(|| self.blend(ty, mask, a, b))
    }

    /// The bytes of `a` where those of the mask are all ones, and of `b` where they are zero.
    pub(super) fn blend(&mut self, ty: Type, mask: Value, a: Value, b: Value) -> Value {
        let [is_a_zero, is_b_zero] = [a, b].map(|side| {
            self.vector_bytes(ty, side).is_some_and(|it| it.iter().all(|&byte| byte == 0))
        });
        if is_b_zero {
            return self.bitwise("and", ty, &[mask, a]);
        }
        let masked =
            is_a_zero.then(|| self.each_chunk("and_not", ty, [Type::I64; 2], &[mask, b], None));
        masked.flatten().unwrap_or_else(|| self.bitwise("blend", ty, &[mask, a, b]))
    }

    /// The greater or the lesser of two floats, if the mask says just which that is.
    fn extreme(&mut self, ty: Type, mask: Value, a: Value, b: Value) -> Option<Value> {
        if !ty.element().is_float() {
            return None;
        }
        let size = self.own_size(ty, a);
        let [masks, firsts, seconds] = [mask, a, b].map(|vector| self.chunks(ty, vector, size));
        let compares = |sides: [&Pieces; 2]| {
            masks.iter().enumerate().all(|(row, &mask)| {
                let operands = self.native_operands("ogt", ty.element().filling(size), mask);
                operands.is_some_and(|it| {
                    (0..2).all(|side| self.is_same_chunk(it[side], sides[side][row], size))
                })
            })
        };
        let name = match (compares([&firsts, &seconds]), compares([&seconds, &firsts])) {
            (true, _) => "greater",
            (_, true) => "lesser",
            _ => return None,
        };
        self.lanewise(name, ty, &[a, b])
    }

    /// `operand` is that of a native, which may have got an instruction for a constant.
    fn is_same_chunk(&self, operand: Value, chunk: Value, size: u32) -> bool {
        let (def, natives) =
            (self.out.function().def(operand), self.table.architecture.description.natives);
        operand == chunk
            || self.chunk_bytes(chunk, size).is_some_and(|bytes| match def.op {
                Op::Native => {
                    natives[def.words[2] as usize].name == "zeros"
                        && bytes.iter().all(|&it| it == 0)
                }
                _ => self.chunk_bytes(operand, size) == Some(bytes),
            })
    }
}
