//! Vectors as generic SSA has them, with the natives for kernels where a target has those.

use bisel_graph::Node;
use bisel_graph::lower::{self, with_lanes};
use bisel_ir::{Builder, Op, Type, Value};

use super::{Address, Simd, native};
use crate::Machine;
use crate::machine::dot_name;
use crate::plan::Piece;

pub struct Generic<'m>(pub &'m Machine);

/// The first lanes, and then any.
fn resized(out: &mut Builder, vector: Value, lanes: u32) -> Value {
    match out.type_of(vector).lanes() {
        own if own == lanes => vector,
        own => lower::shuffle(
            out,
            [vector; 2],
            (0..lanes).map(|lane| if lane < own { lane as i32 } else { -1 }),
        ),
    }
}

fn cast(out: &mut Builder, to: Type, value: Value) -> Value {
    out.convert(Op::Bitcast, to, out.type_of(value), value)
}

/// As the natives take it: a pointer, and an offset that fits an instruction.
fn operands(out: &mut Builder, address: Address) -> [Value; 2] {
    match address.offset.abs() < 1 << 29 {
        true => [address.base, out.int(Type::I32, address.offset)],
        false => [address.of_lane(out, 0), out.zero(Type::I32)],
    }
}

impl Generic<'_> {
    /// The type and the mask for an access to the active lanes, if the machine has masks.
    fn masked(&self, out: &mut Builder, ty: Type, piece: Piece) -> Option<(Type, Value)> {
        let (words, bytes) =
            (with_lanes(Type::F32, piece.lanes * ty.bytes() / 4), piece.active * ty.bytes());
        let needs_mask =
            bytes % 4 == 0 && !bytes.is_power_of_two() && self.0.has("dense.load_first", words);
        needs_mask.then(|| (words, out.int(Type::I32, (1 << (bytes / 4)) - 1)))
    }

    /// The natives take and give at least 16 bytes.
    fn convert_f16(&self, out: &mut Builder, node: &Node, vector: Value, lanes: u32) -> Value {
        let (halves, singles) =
            (with_lanes(Type::I16, lanes.max(8)), with_lanes(Type::F32, lanes.max(4)));
        let (name, from, to) = if let Node::Widen(..) = node {
            ("dense.widen_f16", halves, singles)
        } else {
            ("dense.narrow_f16", singles, halves)
        };
        let whole = resized(out, vector, from.lanes());
        let converted = native(out, name, &[whole], Some(to));
        resized(out, converted, lanes)
    }
}

impl Simd for Generic<'_> {
    fn splat(&self, out: &mut Builder, scalar: Value, lanes: u32) -> Value {
        lower::splat(out, scalar, lanes)
    }

    fn shorten(&self, out: &mut Builder, vector: Value, lanes: u32) -> Value {
        resized(out, vector, lanes)
    }

    fn count(&self, out: &mut Builder, ty: Type, lanes: u32) -> Value {
        let bytes = (0..u64::from(lanes))
            .flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.bytes() as usize));
        out.constant(with_lanes(ty, lanes), &bytes.collect::<Vec<_>>())
    }

    fn load(&self, out: &mut Builder, ty: Type, from: Address, piece: Piece) -> Value {
        let (size, flags) = (i64::from(ty.bytes()), lower::flags_for(ty));
        if from.step == size
            && let Some((words, mask)) = self.masked(out, ty, piece)
        {
            let [base, offset] = operands(out, from);
            let loaded = native(out, "dense.load_first", &[base, offset, mask], Some(words));
            return cast(out, with_lanes(ty, piece.lanes), loaded);
        } else if from.step == size {
            let address = from.of_lane(out, 0);
            let loaded = out.load(with_lanes(ty, piece.active), address, flags);
            return resized(out, loaded, piece.lanes);
        } else if from.step == 2 * size && piece.active == piece.lanes {
            // The second load ends with the last lane.
            let lanes = piece.lanes as i32;
            let halves = [0, lanes - 1].map(|first| {
                let address = out.offset(from.base, from.offset + i64::from(first) * size);
                out.load(with_lanes(ty, piece.lanes), address, flags)
            });
            return lower::shuffle(
                out,
                halves,
                (0..lanes).map(|lane| 2 * lane + i32::from(2 * lane >= lanes)),
            );
        }
        let load = |lane: u32| {
            let address = from.of_lane(out, lane);
            out.load(ty, address, flags)
        };
        let scalars: Vec<Value> = (0..piece.active).map(load).collect();
        lower::vector_of(out, &scalars, piece.lanes)
    }

    fn store(&self, out: &mut Builder, ty: Type, vector: Value, to: Address, piece: Piece) {
        if to.step != i64::from(ty.bytes()) {
            for lane in 0..piece.active {
                let (scalar, address) = (lower::lane(out, vector, lane), to.of_lane(out, lane));
                out.store(ty, scalar, address, lower::flags_for(ty));
            }
        } else if let Some((words, mask)) = self.masked(out, ty, piece) {
            let (vector, [base, offset]) = (cast(out, words, vector), operands(out, to));
            native(out, "dense.store_first", &[vector, base, offset, mask], None);
        } else {
            let (active, address) = (resized(out, vector, piece.active), to.of_lane(out, 0));
            out.store(with_lanes(ty, piece.active), active, address, lower::flags_for(ty));
        }
    }

    fn apply(
        &self,
        out: &mut Builder,
        node: &Node,
        [ty, _]: [Type; 2],
        args: &[Value],
        lanes: u32,
    ) -> Value {
        match *node {
            Node::Widen(..) | Node::Narrow(..) => self.convert_f16(out, node, args[0], lanes),
            Node::Dot(dot, _) => {
                let args = [2, 0, 1].map(|index| resized(out, args[index], lanes.max(4)));
                let sums = native(out, dot_name(dot), &args, Some(with_lanes(ty, lanes.max(4))));
                resized(out, sums, lanes)
            }
            _ => lower::apply(out, node, ty, args),
        }
    }

    fn upper(&self, out: &mut Builder, _: Type, vector: Value, lanes: u32) -> Value {
        lower::shuffle(out, [vector; 2], (lanes as i32 / 2)..lanes as i32)
    }

    fn first(&self, out: &mut Builder, _: Type, vector: Value) -> Value {
        lower::lane(out, vector, 0)
    }

    fn mul_add(&self, out: &mut Builder, ty: Type, [sum, a, b]: [Value; 3], lanes: u32) -> Value {
        match with_lanes(ty, lanes) {
            ty if self.0.has("dense.mul_add", ty) => {
                native(out, "dense.mul_add", &[sum, a, b], Some(ty))
            }
            ty => out.ternary(Op::FMulAdd, ty, a, b, sum),
        }
    }

    fn mul_add_scalar(
        &self,
        out: &mut Builder,
        ty: Type,
        [sum, a, b]: [Value; 3],
        lanes: u32,
    ) -> Value {
        if self.0.has("dense.mul_add_scalar", with_lanes(ty, lanes)) {
            return native(out, "dense.mul_add_scalar", &[sum, a, b], Some(with_lanes(ty, lanes)));
        }
        let b = lower::splat(out, b, lanes);
        self.mul_add(out, ty, [sum, a, b], lanes)
    }

    fn takes_scalars(&self) -> bool {
        self.0.has("dense.mul_add_scalar", Type::F32.filling(16))
    }

    fn load_splat(
        &self,
        out: &mut Builder,
        ty: Type,
        from: Address,
        lanes: u32,
        into: Option<[Value; 2]>,
    ) -> Option<Value> {
        let floats = with_lanes(
            [Type::F32, Type::F64].into_iter().find(|it| it.bits() == ty.bits())?,
            lanes,
        );
        let name = Some(if into.is_some() { "dense.mul_add_splat" } else { "dense.load_splat" })
            .filter(|name| self.0.has(name, floats))?;
        let args: Vec<Value> = into.into_iter().flatten().chain(operands(out, from)).collect();
        let result = native(out, name, &args, Some(floats));
        Some(cast(out, with_lanes(ty, lanes), result))
    }
}
