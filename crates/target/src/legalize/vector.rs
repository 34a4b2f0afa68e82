//! Vector operations: in vector registers where the target has natives for them, else by lanes.
//!
//! | lanes | the vector is |
//! | --- | --- |
//! | integers of 8 to 64 bits, floats of up to 64 | *packed* in *chunks*: untyped registers (`chunks`) |
//! | `i1` | a *mask*: a packed vector whose lanes are all ones or all zeros (`masks`) |
//! | any other, or on a target without vectors | a list of scalars (`lanes`) |
//!
//! The end of the last chunk holds any bits. Nothing that can trap is computed on those, and no
//! access to memory covers them.

mod arithmetic;
mod chunks;
mod convert;
mod division;
mod extrema;
mod lanes;
mod masks;
mod memory;
mod select;
mod shuffle;
mod small;

use bisel_ir::{Inst, Op, Shape as OpShape, Type, Value};

use super::Rewriter;
use super::values::Shape;
pub use chunks::{PIECE, register};
pub use masks::usual_lanes;
pub use small::Small;

impl Rewriter<'_> {
    pub(super) fn vector(&mut self, inst: Inst) -> Option<Value> {
        let (ty, source) = (inst.ty(), inst.source_type());
        let in_registers = match (self.shape(ty), self.shape(source)) {
            (Shape::Lanes, _) | (_, Shape::Lanes) => None,
            (Shape::Mask, _) | (_, Shape::Mask) => self.on_masks(inst),
            _ => self.on_chunks(inst).inspect(|&result| self.note_small(inst, result)),
        };
        in_registers.or_else(|| self.by_lanes(inst))
    }

    fn on_chunks(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, a) = (inst.op, inst.ty(), inst.arg(0));
        match op.shape() {
            _ if op == Op::Load => Some(self.load_chunks(ty, a, inst.mem_flags())),
            _ if op == Op::Store => Some(self.store_chunks(ty, a, inst.arg(1), inst.mem_flags())),
            _ if op == Op::Freeze => Some(self.freeze_chunks(ty, a)),
            _ if op == Op::Bitcast => self.cast_chunks(ty, inst.source_type(), a),
            OpShape::Convert => self.convert_chunks(op, ty, inst.source_type(), a),
            OpShape::ExtractLane => Some(self.extract(ty, a, inst.arg(1))),
            OpShape::InsertLane => Some(self.insert(ty, a, inst.arg(1), inst.arg(2))),
            OpShape::Compare => self.compare(inst),
            OpShape::Select => Some(self.choose(ty, a, inst.arg(1), inst.arg(2))),
            OpShape::Reduce => self.reduce(op, ty, a),
            OpShape::Unary | OpShape::Binary | OpShape::Ternary => self.arithmetic(inst),
            _ => None,
        }
    }

    /// `shuffle`, whose inputs' type only the original instruction knows.
    pub(super) fn shuffle(&mut self, original: &Inst) -> Value {
        let (input, from) = (self.input, self.input.type_of(original.arg(0)));
        let sides = [0, 1].map(|side| self.mapped(original.arg(side)));
        let mask = input.bytes_of(input.def(original.arg(2))).as_chunks::<4>().0;
        let index = |lane: u32| {
            Some(u32::from_le_bytes(mask[lane as usize])).filter(|&index| index < 2 * from.lanes())
        };
        match self.shape(from) {
            Shape::Lanes => self.shuffle_lanes(original.ty(), from, sides, &index),
            Shape::Mask => self.shuffle_masks(original.ty(), from, sides, &index),
            _ => self.shuffle_chunks(original.ty(), from, sides, &index),
        }
    }
}

/// For each lane of a shuffle's result, its index in the two inputs, unless any value will do.
type Indices<'a> = &'a dyn Fn(u32) -> Option<u32>;

/// The operation with which a reduction combines two lanes.
fn combining(reduction: Op) -> Option<Op> {
    Op::from_name(reduction.name().strip_prefix("reduce_")?)
}

/// The same vector with integer lanes.
fn as_integers(ty: Type) -> Type {
    ty.with_element(Type::int(ty.element().bits()))
}
