//! Floating-point operations on one lane, in software, rounding to nearest.
//!
//! All are exact but for those of libm, which go through the host's `f64`.

use std::cmp::Ordering;

use bisel_ir::{Op, Type};
use num_bigint::BigUint;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::{Bits, Choices};

/// Runs the expression with `F` as the software type for `ty`.
macro_rules! with_format {
    ($ty:expr, $F:ident => $body:expr) => {
        with_format!($ty, $F => $body; F16 Half BF16 BFloat F32 Single F64 Double F80 X87DoubleExtended)
    };
    ($ty:expr, $F:ident => $body:expr; $($name:ident $format:ident)*) => {
        match $ty {
            $(Type::$name => { type $F = $format; $body })*
            _ => { type $F = Quad; $body }
        }
    };
}

/// Every other format's numbers are among a `Quad`'s.
trait Format: Float + FloatConvert<Quad> {}
impl<F: Float + FloatConvert<Quad>> Format for F {}

fn sign_bit<F: Float>() -> u128 {
    1 << (F::BITS - 1)
}

/// The bits of a quiet NaN that may be anything.
fn payload<F: Float>() -> u128 {
    sign_bit::<F>() | ((1 << (F::PRECISION - 2)) - 1)
}

/// `None` if it is poison, or one of the x87's invalid encodings. A NaN stays one, whatever its payload.
fn open<F: Float>(bits: &Bits) -> Option<F> {
    let [value, poison] = bits.halves();
    let is_invalid = F::BITS == 80 && (value >> 64 & 0x7fff != 0) != (value >> 63 & 1 == 1);
    let number = F::from_bits(value);
    (!is_invalid && (poison == 0 || (number.is_nan() && poison & !payload::<F>() == 0)))
        .then_some(number)
}

fn close<F: Float>(number: F, poison: u128) -> Bits {
    Bits::from_halves(F::BITS as u32, number.to_bits(), poison)
}

fn result<F: Float>(number: F, choices: Choices) -> Bits {
    match (number.is_nan(), choices) {
        (true, Choices::Mark) => close(F::NAN, payload::<F>()),
        (true, Choices::Make) => close(F::NAN, 0),
        _ => close(number, 0),
    }
}

fn widen(ty: Type, bits: &Bits) -> Option<Quad> {
    with_format!(ty, F => open::<F>(bits).map(|number| number.convert(&mut false).value))
}

fn narrow(ty: Type, number: Quad, choices: Choices) -> Bits {
    with_format!(ty, F => result::<F>(number.convert(&mut false).value, choices))
}

fn host(number: Quad) -> f64 {
    f64::from_bits(FloatConvert::<Double>::convert(number, &mut false).value.to_bits() as u64)
}

/// The nearest `f64`; `None` for poison.
pub fn approximate(ty: Type, bits: &Bits) -> Option<f64> {
    widen(ty, bits).map(host)
}

pub fn from_f64(ty: Type, number: f64) -> Bits {
    narrow(ty, Double::from_bits(number.to_bits().into()).convert(&mut false).value, Choices::Make)
}

fn of_libm(op: Op) -> Option<fn(f64, f64) -> f64> {
    Some(match op {
        Op::Sin => |x, _| x.sin(),
        Op::Cos => |x, _| x.cos(),
        Op::Tan => |x, _| x.tan(),
        Op::Asin => |x, _| x.asin(),
        Op::Acos => |x, _| x.acos(),
        Op::Atan => |x, _| x.atan(),
        Op::Sinh => |x, _| x.sinh(),
        Op::Cosh => |x, _| x.cosh(),
        Op::Tanh => |x, _| x.tanh(),
        Op::Exp => |x, _| x.exp(),
        Op::Exp2 => |x, _| x.exp2(),
        Op::Exp10 => |x, _| 10f64.powf(x),
        Op::Log => |x, _| x.ln(),
        Op::Log2 => |x, _| x.log2(),
        Op::Log10 => |x, _| x.log10(),
        Op::Atan2 => f64::atan2,
        Op::Pow | Op::Powi => f64::powf,
        _ => return None,
    })
}

/// Whether the last bits of the result depend on the library.
pub fn is_approximate(op: Op) -> bool {
    of_libm(op).is_some()
}

/// `ty` is that of the first operand.
pub fn apply(op: Op, ty: Type, immediate: u32, operands: &[Bits], choices: Choices) -> Bits {
    let Some(function) = of_libm(op) else {
        let width = if matches!(op, Op::FCmp | Op::IsClass) { 1 } else { ty.bits() };
        return with_format!(ty, F => exact::<F>(op, immediate, operands, choices))
            .unwrap_or(Bits::poison(width));
    };
    let second = match operands.get(1) {
        Some(count) if op == Op::Powi => count.known().map(|count| f64::from(count as i32)),
        Some(other) => approximate(ty, other),
        None => Some(0.0),
    };
    let Some((x, y)) = approximate(ty, &operands[0]).zip(second) else {
        return Bits::poison(ty.bits());
    };
    narrow(
        ty,
        Double::from_bits(function(x, y).to_bits().into()).convert(&mut false).value,
        choices,
    )
}

/// `None` is poison.
fn exact<F: Format>(op: Op, immediate: u32, operands: &[Bits], choices: Choices) -> Option<Bits> {
    use Op::*;
    if matches!(op, FNeg | FAbs | CopySign) {
        let ([value, poison], sign) = (operands[0].halves(), sign_bit::<F>());
        let [new, new_poison] = match op {
            FNeg => [!value, poison],
            FAbs => [0, 0],
            _ => operands[1].halves(),
        };
        return Some(Bits::from_halves(
            F::BITS as u32,
            value & !sign | new & sign,
            poison & !sign | new_poison & sign,
        ));
    }
    let mut numbers = [F::ZERO; 3];
    for (number, bits) in
        numbers.iter_mut().zip(&operands[..if op == Ldexp { 1 } else { operands.len() }])
    {
        *number = open(bits)?;
    }
    let ([a, b, c], is_marked) = (numbers, choices == Choices::Mark);
    let whole = |round| a.round_to_integral(round).value;
    let number = match op {
        FCmp => return Some(Bits::word((u64::from(immediate) >> outcome(a, b)) & 1)),
        IsClass => return Some(Bits::word((u64::from(immediate) >> class(a)) & 1)),
        // It may be passed on as it is, or quietened, or even ignored.
        _ if is_marked
            && numbers.iter().any(|it| it.is_signaling())
            && !(matches!(op, MinimumNum | MaximumNum) && a.is_nan() != b.is_nan()) =>
        {
            return None;
        }
        FAdd => (a + b).value,
        FSub => (a - b).value,
        FMul => (a * b).value,
        FDiv => (a / b).value,
        FRem => a.c_fmod(b).value,
        Fma => a.mul_add(b, c).value,
        FMulAdd => {
            let [fused, apart] =
                [a.mul_add(b, c).value, ((a * b).value + c).value].map(|it| result(it, choices));
            return (!is_marked || fused == apart).then_some(apart);
        }
        MinNum | MaxNum if is_marked && a == b && a.is_negative() != b.is_negative() => {
            return Some(close(F::ZERO, sign_bit::<F>()));
        }
        Minimum | Maximum if a.is_nan() || b.is_nan() => F::NAN,
        MinNum | MaxNum | MinimumNum | MaximumNum if a.is_nan() || b.is_nan() => {
            if a.is_nan() {
                b
            } else {
                a
            }
        }
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
            let is_less = a < b || (a == b && a.is_negative());
            if is_less == matches!(op, MinNum | Minimum | MinimumNum) { a } else { b }
        }
        Sqrt => square_root(a),
        Floor => whole(rustc_apfloat::Round::TowardNegative),
        Ceil => whole(rustc_apfloat::Round::TowardPositive),
        FTrunc => whole(rustc_apfloat::Round::TowardZero),
        Round => whole(rustc_apfloat::Round::NearestTiesToAway),
        Rint | NearbyInt | RoundEven => whole(rustc_apfloat::Round::NearestTiesToEven),
        Ldexp => a.scalbn((operands[1].known()? as i32).clamp(-100_000, 100_000)),
        _ => unreachable!("`{}` is no operation on floats", op.name()),
    };
    Some(result(number, choices))
}

/// The bit of a predicate that says what it makes of these.
fn outcome<F: Float>(a: F, b: F) -> u32 {
    match a.partial_cmp(&b) {
        Some(Ordering::Equal) => 0,
        Some(Ordering::Greater) => 1,
        Some(Ordering::Less) => 2,
        None => 3,
    }
}

/// The number's bit in the mask of `is_class`.
fn class<F: Float>(number: F) -> u32 {
    let rank = [number.is_zero(), number.is_denormal(), number.is_finite(), true]
        .iter()
        .position(|&it| it);
    match (rank.unwrap_or_default() as u32, number.is_negative()) {
        _ if number.is_nan() => u32::from(!number.is_signaling()),
        (rank, true) => 5 - rank,
        (rank, false) => 6 + rank,
    }
}

/// A finite number's size, as an integer and a power of two.
fn decompose(number: Quad) -> (BigUint, i32) {
    let exponent = if number.is_zero() { 0 } else { number.ilogb() - 112 };
    (number.abs().scalbn(-exponent).to_u128(128).value.into(), exponent)
}

/// Rounds `size` × 2^`exponent`, which must not be subnormal.
fn compose<F: Float>(size: &BigUint, exponent: i32) -> F {
    let dropped = size.bits().saturating_sub(120);
    let is_inexact = size.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let kept = u128::try_from(size >> dropped).unwrap_or_default() | u128::from(is_inexact);
    // Rounding by hand keeps a narrow format from overflowing before it is scaled.
    let spare = (128 - kept.leading_zeros()).saturating_sub(F::PRECISION as u32);
    let (whole, rest, half) = (kept >> spare, kept & ((1 << spare) - 1), (1u128 << spare) >> 1);
    let rounds_up = rest > half || (rest == half && spare > 0 && whole & 1 == 1);
    F::from_u128(whole + u128::from(rounds_up))
        .value
        .scalbn(exponent + dropped as i32 + spare as i32)
}

fn square_root<F: Format>(number: F) -> F {
    if number.is_negative() && !number.is_zero() {
        return F::NAN;
    } else if !number.is_finite_non_zero() {
        return number;
    }
    let (size, exponent) = decompose(number.convert(&mut false).value);
    let shift = 256 + (exponent & 1);
    let square = size << shift;
    let root = square.sqrt();
    let is_inexact = &root * &root != square;
    compose(&(root | BigUint::from(is_inexact)), (exponent - shift) / 2)
}

pub fn convert(op: Op, to: Type, from: Type, bits: &Bits, choices: Choices) -> Bits {
    let converted = match op {
        Op::SiToFp | Op::UiToFp => (!bits.has_poison()).then(|| {
            let [value, _] = bits.big();
            let is_negative = op == Op::SiToFp && value.bit(u64::from(from.bits()) - 1);
            let size = if is_negative { (BigUint::from(1u8) << from.bits()) - value } else { value };
            with_format!(to, F => close(if is_negative { -compose::<F>(&size, 0) } else { compose(&size, 0) }, 0))
        }),
        Op::FpExt | Op::FpTrunc => {
            let is_signalling = with_format!(from, F => open::<F>(bits).is_some_and(F::is_signaling));
            let number = widen(from, bits).filter(|_| !is_signalling || choices == Choices::Make);
            number.map(|number| narrow(to, number, choices))
        }
        _ => widen(from, bits).and_then(|number| to_integer(op, to.bits(), number)),
    };
    converted.unwrap_or(Bits::poison(to.bits()))
}

fn to_integer(op: Op, width: u32, number: Quad) -> Option<Bits> {
    let (saturates, is_signed) =
        (matches!(op, Op::FpToSiSat | Op::FpToUiSat), matches!(op, Op::FpToSi | Op::FpToSiSat));
    if number.is_nan() {
        return saturates.then(|| Bits::int(width, 0));
    }
    let power = |exponent: u32| BigUint::from(1u8) << exponent;
    let size = match number
        .is_finite()
        .then(|| decompose(number.round_to_integral(Round::TowardZero).value))
    {
        None => power(width),
        Some((size, exponent @ 0..)) => size << exponent,
        Some((size, exponent)) => size >> -exponent,
    };
    let limit = match (is_signed, number.is_negative()) {
        (true, true) => power(width - 1),
        (false, true) => BigUint::ZERO,
        (_, false) => power(width - u32::from(is_signed)) - 1u8,
    };
    let size = (saturates || size <= limit).then(|| size.min(limit))?;
    Some(Bits::from_big(
        width,
        &if number.is_negative() { power(width) - size } else { size },
        &BigUint::ZERO,
    ))
}

/// As C's `frexp`.
pub fn split(number: f64) -> (f64, i32) {
    let mut exponent = 0;
    let fraction = Double::from_bits(number.to_bits().into()).frexp(&mut exponent);
    (f64::from_bits(fraction.to_bits() as u64), if number.is_finite() { exponent } else { 0 })
}
