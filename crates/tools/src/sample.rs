//! Values that are likely to show a fault.

use bisel_interp::{Bits, from_f64};
use bisel_ir::{Builder, Type, Value};
use num_bigint::BigUint;

use crate::Random;

fn exactly(width: u32, value: BigUint) -> Bits {
    Bits::from_big(width, &value, &BigUint::ZERO)
}

/// The bits of a float's exponent, and those below it.
fn fields(ty: Type) -> (u32, u32) {
    let exponent = match ty {
        Type::F16 => 5,
        Type::BF16 | Type::F32 => 8,
        Type::F64 => 11,
        _ => 15,
    };
    (exponent, ty.bits() - 1 - exponent)
}

/// The x87 spells out the leading bit.
fn float(ty: Type, is_negative: bool, exponent: u32, fraction: u128) -> Bits {
    let below = fields(ty).1;
    let own = below - u32::from(ty == Type::F80);
    let leading = u128::from(ty == Type::F80 && exponent != 0) << own;
    let bits = u128::from(is_negative) << (ty.bits() - 1) | u128::from(exponent) << below;
    Bits::from_halves(ty.bits(), bits | leading | fraction & ((1 << own) - 1), 0)
}

/// Where a scalar's operations change their behaviour.
pub fn boundaries(ty: Type) -> Vec<Bits> {
    let (width, power) = (ty.bits(), |exponent: u32| BigUint::from(1u8) << exponent);
    let mut all: Vec<_> = if ty.is_int() {
        let small =
            [0, 1, 2, -1, -2, i64::from(width) - 1, width.into()].map(|it| Bits::int(width, it));
        let around = |bit: u32| [power(bit) - 1u8, power(bit), power(bit) + 1u8];
        let edges =
            [width - 1, width / 2, 63, 64].into_iter().filter(|&bit| bit < width).flat_map(around);
        small.into_iter().chain(edges.map(|it| exactly(width, it))).collect()
    } else {
        let top = (1 << fields(ty).0) - 1;
        let ends =
            [(0, 0), (0, 1), (1, 0), (top - 1, u128::MAX), (top, 0), (top, u128::MAX), (top, 1)];
        let ends = ends
            .into_iter()
            .flat_map(|(exponent, rest)| [false, true].map(|sign| float(ty, sign, exponent, rest)));
        let plain =
            [0.5, 1.0, -1.0, 1.5, -2.5, 255.5, 2f64.powi(31), -2f64.powi(63), 2f64.powi(64)];
        ends.chain(plain.map(|number| from_f64(ty, number))).collect()
    };
    let mut seen = Vec::new();
    all.retain(|bits| {
        !seen.contains(bits) && {
            seen.push(bits.clone());
            true
        }
    });
    all
}

/// Numbers halfway between two of a narrower float's, or off that by their very last bit.
pub fn ties(ty: Type) -> Vec<Bits> {
    let (mut all, power) = (Vec::new(), |exponent: u32| BigUint::from(1u8) << exponent);
    let tops = if ty.is_int() {
        vec![ty.bits() - 1, ty.bits().saturating_sub(2)]
    } else {
        vec![fields(ty).1 - u32::from(ty == Type::F80)]
    };
    for top in tops {
        for half in
            [8, 11, 24, 53, 64, 113].into_iter().filter_map(|precision| top.checked_sub(precision))
        {
            let rests =
                [power(half), power(half) + 1u8, power(half) * 3u8, power(half) * 3u8 - 1u8];
            all.extend(rests.map(|rest| match ty.is_int() {
                true => exactly(ty.bits(), power(top) + rest),
                false => float(
                    ty,
                    false,
                    1 << (fields(ty).0 - 1),
                    u128::try_from(rest).unwrap_or_default(),
                ),
            }));
        }
    }
    all
}

/// A run of ones among zeros, or the reverse, which is where carries and roundings go wrong.
fn run_of_ones(width: u32, random: &mut Random) -> BigUint {
    let ones = |count: u32| (BigUint::from(1u8) << count) - 1u8;
    let run = ones(random.below(width + 1)) ^ ones(random.below(width + 1));
    let run = if random.one_in(3) { run ^ ones(width) } else { run };
    run ^ BigUint::from(random.below(4) / 3)
}

pub fn any(ty: Type, random: &mut Random) -> Bits {
    let width = ty.bits();
    if ty.is_vector() {
        let same = random.one_in(6).then(|| any(ty.element(), random));
        let lane =
            |_| (same.clone().unwrap_or_else(|| any(ty.element(), random)), ty.element().bits());
        return Bits::join((0..ty.lanes()).map(lane));
    }
    match (random.below(8), ty.is_int()) {
        (0, _) => random.pick(&boundaries(ty)),
        (1, true) => {
            Bits::int(width, i64::from(random.below(2 * width + 1)) - i64::from(width / 2))
        }
        (2 | 3, true) => exactly(width, run_of_ones(width, random)),
        (4, true) => {
            let length = 1 + random.below(width);
            exactly(width, random.bits(length))
        }
        (_, true) => exactly(width, random.bits(width)),
        (1 | 2, false) => from_f64(ty, f64::from(random.below(1200)) / 4.0 - 150.0),
        (choice, false) => {
            let (count, below) = (1 << fields(ty).0, fields(ty).1);
            let reach = [count, 16, 16, 140, 140][choice as usize - 3].min(count - 2);
            let exponent = (count / 2 + random.below(reach) + count - reach / 4) % count;
            let fraction =
                if random.one_in(2) { run_of_ones(below, random) } else { random.bits(below) };
            float(ty, random.one_in(2), exponent, u128::try_from(fraction).unwrap_or_default())
        }
    }
}

pub fn to_bytes(ty: Type, bits: &Bits) -> Vec<u8> {
    (0..ty.bytes() as usize).map(|index| bits.byte(index)[0]).collect()
}

pub fn constant(builder: &mut Builder, ty: Type, bits: &Bits) -> Value {
    builder.constant(ty, &to_bytes(ty, bits))
}

/// The scalar in every lane.
pub fn splat(ty: Type, lane: &Bits) -> Bits {
    Bits::join((0..ty.lanes()).map(|_| (lane.clone(), ty.element().bits())))
}

/// The bytes of a mask that picks `count` lanes from two inputs of `lanes`, often in one of the patterns
/// that targets have instructions for.
pub fn shuffle_mask(lanes: u32, count: u32, random: &mut Random) -> Vec<u8> {
    let (pattern, start, group) = (random.below(9), random.below(2 * lanes), 1 << random.below(3));
    let (half, within) = (start % 2, random.pick(&[lanes, 2 * lanes]));
    let pick = |index: u32| {
        let (whole, part) = (index / group, index % group);
        match pattern {
            0 => start,
            1 => start % lanes + index,
            2 => (whole / 2 * group + part) + whole % 2 * lanes + half * lanes / 2,
            3 => (2 * whole + half) * group + part,
            4 => count - 1 - index,
            5 => index + random.below(2) * lanes,
            6 => index / 4 * 4 + random.below(4),
            7 if index * 2 / count == half => index,
            7 => index * 2 / count * lanes / 2 + random.below(lanes.div_ceil(2)),
            _ => random.below(within),
        }
    };
    (0..count).map(pick).flat_map(|lane| (lane % (2 * lanes)).to_le_bytes()).collect()
}

/// A small number as a constant of any type.
pub fn number(builder: &mut Builder, ty: Type, number: i64) -> Value {
    let element = ty.element();
    let lane = if element.is_int() {
        Bits::int(element.bits(), number)
    } else {
        from_f64(element, number as f64)
    };
    constant(builder, ty, &splat(ty, &lane))
}
