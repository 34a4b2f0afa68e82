//! The operations that only compute, on scalars and lane by lane.

use bisel_ir::{Domain, Inst, Op, Shape, Type};
use smallvec::SmallVec;

use crate::{Bits, Cause, Choices, Outcome, float, integer};

/// The result of a pure instruction. Each operand comes with its type.
pub fn compute(
    inst: &Inst,
    operands: &[(&Bits, Type)],
    choices: Choices,
) -> Result<Bits, Box<Cause>> {
    let (ty, (first, source)) = (inst.ty(), operands[0]);
    let (element, width) = (ty.element(), inst.result_type().element().bits());
    let lane_index = |position: usize| {
        operands[position].0.known().filter(|&it| it < ty.lanes().into()).map(|it| it as u32)
    };
    let by_lanes =
        |lane: &dyn Fn(u32) -> Bits| Bits::join((0..ty.lanes()).map(|index| (lane(index), width)));
    Ok(match inst.op.shape() {
        _ if inst.op == Op::Bitcast || (inst.op == Op::Freeze && choices == Choices::Mark) => {
            first.clone()
        }
        _ if inst.op == Op::Freeze => first.frozen(ty.bits()),
        Shape::ExtractLane => {
            lane_index(1).map_or(Bits::poison(width), |index| first.lane(ty, index))
        }
        Shape::InsertLane => match lane_index(2) {
            Some(place) => by_lanes(&|index| {
                if index == place { operands[1].0.clone() } else { first.lane(ty, index) }
            }),
            None => Bits::poison(ty.bits()),
        },
        Shape::Shuffle => by_lanes(&|index| {
            let chosen =
                operands[2].0.lane(operands[2].1, index).known().unwrap_or(u64::MAX) as u32;
            match chosen / source.lanes() {
                input @ ..2 => operands[input as usize].0.lane(source, chosen % source.lanes()),
                _ => Bits::poison(width),
            }
        }),
        Shape::Reduce => {
            let op = Op::from_name(&inst.op.name()["reduce_".len()..])
                .expect("it is named after its step");
            let step = |total, index| {
                integer::apply(op, element.bits(), 0, &[total, first.lane(ty, index)])
            };
            (1..ty.lanes()).try_fold(first.lane(ty, 0), step)?
        }
        _ => {
            let lane = |index: u32| {
                let own: SmallVec<[_; 3]> =
                    operands.iter().map(|&(bits, ty)| bits.lane(ty, index)).collect();
                scalar(inst, element, source.element(), &own, choices)
            };
            if !ty.is_vector() {
                return lane(0);
            }
            let lanes = (0..ty.lanes()).map(|index| lane(index).map(|bits| (bits, width)));
            Bits::join(lanes.collect::<Outcome<Vec<_>>>()?)
        }
    })
}

fn scalar(
    inst: &Inst,
    ty: Type,
    source: Type,
    operands: &[Bits],
    choices: Choices,
) -> Outcome<Bits> {
    let immediate = inst.words.get(operands.len()).copied().unwrap_or_default();
    Ok(match inst.op {
        Op::Select => match operands[0].known() {
            Some(holds) => operands[2 - holds as usize].clone(),
            None => Bits::poison(ty.bits()),
        },
        Op::Add if immediate == Inst::NO_WRAP => {
            match integer::apply(Op::UAddOverflow, ty.bits(), 0, operands)?.known() {
                Some(0) => integer::apply(Op::Add, ty.bits(), 0, operands)?,
                _ => Bits::poison(ty.bits()),
            }
        }
        Op::Trunc | Op::ZExt => operands[0].field(0, ty.bits()),
        Op::SExt => integer::sign_extend(&operands[0], source.bits(), ty.bits()),
        op if op.shape() == Shape::Convert => float::convert(op, ty, source, &operands[0], choices),
        op if op.domain() == Domain::Float => float::apply(op, ty, immediate, operands, choices),
        op => integer::apply(op, ty.bits(), immediate, operands)?,
    })
}
