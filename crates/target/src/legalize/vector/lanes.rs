//! Vector operations, lane by lane. No access is widened, and no lane computed that was not asked for.

use bisel_ir::{Inst, IntPredicate, MemFlags, Op, Shape as OpShape, Type, Value};

use super::{Indices, combining, usual_lanes};
use crate::legalize::Rewriter;
use crate::legalize::values::{Pieces, Shape, bits_type, is_compound};

/// Whether each lane has whole bytes of its own in memory.
fn has_byte_lanes(ty: Type) -> bool {
    ty.element().bits().is_multiple_of(8)
}

impl Rewriter<'_> {
    pub(super) fn by_lanes(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, element) = (inst.op, inst.ty(), inst.ty().element());
        let lanes = match op.shape() {
            _ if op == Op::Bitcast => {
                return self.reinterpret_vector(ty, inst.source_type(), inst.arg(0));
            }
            _ if op == Op::Load => return self.load_vector(ty, inst.arg(0), inst.mem_flags()),
            _ if op == Op::Store => {
                return self.store_vector(ty, inst.arg(0), inst.arg(1), inst.mem_flags());
            }
            OpShape::Load | OpShape::Store | OpShape::Update => return None,
            OpShape::ExtractLane => {
                let lanes = self.lanes(ty, inst.arg(0));
                if let Some(index) = self.known(Type::I64, inst.arg(1)) {
                    return Some(lanes.get(index as usize).copied().unwrap_or(lanes[0]));
                }
                return Some((1..).zip(&lanes[1..]).fold(lanes[0], |found, (index, &lane)| {
                    self.if_index(inst.arg(1), index, element, lane, found)
                }));
            }
            OpShape::InsertLane => {
                let lanes = (0..).zip(self.lanes(ty, inst.arg(0)));
                lanes
                    .map(|(index, lane)| {
                        self.if_index(inst.arg(2), index, element, inst.arg(1), lane)
                    })
                    .collect()
            }
            OpShape::Reduce => {
                let plain = combining(op)?;
                return self
                    .lanes(ty, inst.arg(0))
                    .into_iter()
                    .reduce(|total, lane| self.binary(plain, element, total, lane));
            }
            _ => self.each_lane(inst),
        };
        Some(self.join_lanes(inst.result_type(), lanes))
    }

    pub(super) fn shuffle_lanes(
        &mut self,
        to: Type,
        from: Type,
        sides: [Value; 2],
        index: Indices,
    ) -> Value {
        let sources: Pieces = sides.into_iter().flat_map(|side| self.lanes(from, side)).collect();
        let lanes = (0..to.lanes()).map(|lane| sources[index(lane).unwrap_or(0) as usize]);
        self.join_lanes(to, lanes.collect())
    }

    fn if_index(
        &mut self,
        index: Value,
        wanted: i64,
        ty: Type,
        then: Value,
        otherwise: Value,
    ) -> Value {
        if let Some(known) = self.known(Type::I64, index) {
            return if known == wanted as u64 { then } else { otherwise };
        }
        let is_it = self.icmp_with(IntPredicate::Eq, self.out.pointer(), index, wanted);
        self.select(ty, is_it, then, otherwise)
    }

    fn each_lane(&mut self, inst: Inst) -> Pieces {
        let (op, ty, count) = (inst.op, inst.ty(), inst.ty().lanes());
        let mut columns: [Option<Pieces>; 3] = Default::default();
        for (index, arg) in inst.args().enumerate() {
            let is_scalar = || !is_compound(arg) && !self.out.type_of(arg).is_vector();
            let own = match (op.shape(), index) {
                (OpShape::Select, 0) | (OpShape::Scale, 1) if is_scalar() => continue,
                (OpShape::Select, 0) => ty.as_bool(),
                (OpShape::Scale, 1) => {
                    Type::vector(Type::I32, count).expect("the count is a vector's")
                }
                (OpShape::Convert, _) => inst.source_type(),
                _ => ty,
            };
            columns[index] = Some(self.lanes(own, arg));
        }
        let mut words = inst.words;
        if op.shape() == OpShape::Convert {
            words[1] = inst.source_type().element().raw();
        }
        let lane = |lane: usize| {
            let words = [0, 1, 2]
                .map(|index| columns[index].as_ref().map_or(words[index], |column| column[lane].0));
            self.op(Inst::new(op, ty.element(), words))
        };
        (0..count as usize).map(lane).collect()
    }

    pub(in crate::legalize) fn lanes(&mut self, ty: Type, vector: Value) -> Pieces {
        match self.shape(ty) {
            Shape::Lanes => self.pieces(vector, ty.lanes() as usize),
            Shape::Mask => {
                let (wide, vector) = self.mask_lanes(ty, vector);
                let lanes = self.unpack(wide, vector).into_iter();
                lanes.map(|lane| self.resize(Type::I1, wide.element(), lane, false)).collect()
            }
            _ => self.unpack(ty, vector),
        }
    }

    pub(in crate::legalize) fn join_lanes(&mut self, ty: Type, mut lanes: Pieces) -> Value {
        match self.shape(ty) {
            Shape::Lanes => self.compound(lanes),
            Shape::Mask => {
                let wide = usual_lanes(ty);
                for lane in &mut lanes {
                    *lane = self.resize(wide.element(), Type::I1, *lane, true);
                }
                let vector = self.pack(wide, &lanes);
                self.mask_of(wide, vector)
            }
            _ => self.pack(ty, &lanes),
        }
    }

    fn load_lanes(&mut self, ty: Type, address: Value, flags: MemFlags) -> Pieces {
        (0..ty.lanes())
            .map(|index| self.load(ty.element(), address, index * ty.element().bytes(), flags))
            .collect()
    }

    fn store_lanes(&mut self, ty: Type, lanes: Pieces, address: Value, flags: MemFlags) {
        (0..).zip(lanes).for_each(|(index, lane)| {
            self.store(ty.element(), lane, address, index * ty.element().bytes(), flags)
        });
    }

    fn load_vector(&mut self, ty: Type, address: Value, flags: MemFlags) -> Option<Value> {
        if !has_byte_lanes(ty) {
            let bits = self.load(bits_type(ty)?, address, 0, flags);
            return self.reinterpret_vector(ty, bits_type(ty)?, bits);
        }
        let lanes = self.load_lanes(ty, address, flags);
        Some(self.compound(lanes))
    }

    fn store_vector(
        &mut self,
        ty: Type,
        vector: Value,
        address: Value,
        flags: MemFlags,
    ) -> Option<Value> {
        if has_byte_lanes(ty) {
            let lanes = self.lanes(ty, vector);
            self.store_lanes(ty, lanes, address, flags);
        } else {
            let bits = self.reinterpret_vector(bits_type(ty)?, ty, vector)?;
            self.store(bits_type(ty)?, bits, address, 0, flags);
        }
        Some(Value::NONE)
    }

    fn reinterpret_vector(&mut self, to: Type, from: Type, value: Value) -> Option<Value> {
        let has_bit_lanes = |ty: Type| ty.is_vector() && !has_byte_lanes(ty);
        if !has_bit_lanes(to) && !has_bit_lanes(from) {
            return Some(self.reinterpret(to, from, value));
        }
        let (int, mut bits) = (bits_type(to)?, value);
        if self.shape(from) == Shape::Mask {
            bits = self.bits_of_mask(int, from, value);
        } else if has_bit_lanes(from) {
            bits = self.int(int, 0);
            for (index, lane) in (0..).zip(self.lanes(from, value)) {
                let lane = self.resize(int, from.element(), lane, false);
                let lane = self.with(Op::Shl, int, lane, index * from.element().bits());
                bits = self.binary(Op::Or, int, bits, lane);
            }
        } else {
            bits = self.convert(Op::Bitcast, int, from, bits);
        }
        if !has_bit_lanes(to) {
            return Some(self.convert(Op::Bitcast, to, int, bits));
        } else if let Some(mask) = self.mask_from_bits(to, int, bits) {
            return Some(mask);
        }
        let lane = |index: u32| {
            let lowered = self.with(Op::LShr, int, bits, index * to.element().bits());
            self.resize(to.element(), int, lowered, false)
        };
        let lanes = (0..to.lanes()).map(lane).collect();
        Some(self.join_lanes(to, lanes))
    }
}
