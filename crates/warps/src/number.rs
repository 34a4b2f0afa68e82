//! The floating-point formats and their rounding. An `f64` holds any value of any of them exactly.

use rustc_apfloat::Float;
pub use rustc_apfloat::Round;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};

pub const NEAREST: Round = Round::NearestTiesToEven;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
}

impl Format {
    /// The bits of the exponent and of the fraction.
    fn fields(self) -> (u32, u32) {
        match self {
            Format::F16 => (5, 10),
            Format::Bf16 => (8, 7),
            Format::F32 => (8, 23),
            Format::F64 => (11, 52),
        }
    }

    pub fn sign(self) -> u64 {
        let (exponent, fraction) = self.fields();
        1 << (exponent + fraction)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fields().1)
    }

    /// The canonical one.
    pub fn nan(self) -> u64 {
        self.sign() - 1
    }

    /// Turns a subnormal number into the zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    #[inline]
    pub fn widen(self, bits: u64) -> f64 {
        match self {
            Format::F64 => f64::from_bits(bits),
            Format::F32 => f64::from(f32::from_bits(bits as u32)),
            Format::Bf16 => f64::from(f32::from_bits((bits as u32) << 16)),
            Format::F16 => {
                let (exponent, fraction) = (bits >> 10 & 31, bits & 1023);
                let magnitude = match exponent {
                    0 => fraction as f64 / f64::from(1 << 24),
                    31 => f64::from_bits(2047 << 52 | fraction << 42),
                    _ => f64::from_bits((exponent + 1023 - 15) << 52 | fraction << 42),
                };
                if bits & 0x8000 == 0 { magnitude } else { -magnitude }
            }
        }
    }

    /// Only `f64` keeps a NaN's sign and payload.
    #[inline]
    pub fn narrow(self, value: f64, round: Round) -> u64 {
        let (bits, negative) = (value.to_bits(), value.is_sign_negative());
        match self {
            Format::F64 => bits,
            _ if value.is_nan() => self.nan(),
            Format::F32 if round == NEAREST => u64::from((value as f32).to_bits()),
            _ if value.is_infinite() => self.infinity() + u64::from(negative) * self.sign(),
            _ => {
                let exponent = (bits >> 52 & 2047) as i32;
                let digits = bits & ((1 << 52) - 1) | u64::from(exponent != 0) << 52;
                self.encode(negative, digits, exponent.max(1) - 1075, round)
            }
        }
    }

    /// Rounds `digits * 2^scale`.
    pub fn encode(self, negative: bool, digits: u64, scale: i32, round: Round) -> u64 {
        let sign = u64::from(negative) * self.sign();
        let Some(top) = digits.checked_ilog2() else { return sign };
        let (exponent_bits, fraction_bits) = self.fields();
        let least = 2 - (1 << (exponent_bits - 1));
        let exponent = (top as i32 + scale).max(least);
        // With the point in the middle of 128 bits; what falls off the end only has to be nonzero.
        let dropped = exponent - fraction_bits as i32 - scale;
        let fixed = if dropped > 64 { 1 } else { u128::from(digits) << (64 - dropped) };
        let (kept, rest) = ((fixed >> 64) as u64, fixed as u64);
        let (up, overflows) = match round {
            Round::NearestTiesToEven => (rest > (1 << 63) - (kept & 1), true),
            Round::NearestTiesToAway => (rest >= 1 << 63, true),
            Round::TowardZero => (false, false),
            Round::TowardPositive => (rest != 0 && !negative, !negative),
            Round::TowardNegative => (rest != 0 && negative, negative),
        };
        let magnitude = (((exponent - least) as u64) << fraction_bits) + kept + u64::from(up);
        sign | magnitude.min(self.infinity() - u64::from(!overflows))
    }

    /// The slow way, for what the host's arithmetic would round differently or twice.
    pub fn compute(self, operation: Arithmetic, operands: [u64; 3], round: Round) -> u64 {
        let operands = operands.map(|bits| bits & (self.sign() | self.nan()));
        let bits = match self {
            Format::F16 => compute::<Half>(operation, operands, round),
            Format::Bf16 => compute::<BFloat>(operation, operands, round),
            Format::F32 => compute::<Single>(operation, operands, round),
            Format::F64 => compute::<Double>(operation, operands, round),
        };
        self.narrow(self.widen(bits), NEAREST)
    }

    pub fn square_root(self, value: f64, round: Round) -> u64 {
        let bits = self.narrow(value.sqrt(), NEAREST);
        if round == NEAREST || !(value > 0.0 && value.is_finite()) {
            return bits;
        }
        // Scaled, so that the residue cannot underflow.
        let scale = if value < 1.0 { 2f64.powi(200) } else { 1.0 };
        let root = self.widen(bits) * scale;
        let excess = root.mul_add(root, -value * scale * scale);
        match round {
            Round::TowardPositive => bits + u64::from(excess < 0.0),
            _ => bits - u64::from(excess > 0.0),
        }
    }
}

fn compute<F: Float>(operation: Arithmetic, operands: [u64; 3], round: Round) -> u64 {
    let [a, b, c] = operands.map(|bits| F::from_bits(u128::from(bits)));
    let result = match operation {
        Arithmetic::Add => a.add_r(b, round),
        Arithmetic::Subtract => a.sub_r(b, round),
        Arithmetic::Multiply => a.mul_r(b, round),
        Arithmetic::Divide => a.div_r(b, round),
        Arithmetic::MultiplyAdd => a.mul_add_r(b, c, round),
    };
    result.value.to_bits() as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustc_apfloat::FloatConvert;

    fn agrees_with_apfloat<F: Float>(format: Format)
    where
        Double: FloatConvert<F>,
    {
        let mut state = 1u64;
        for _ in 0..20_000 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Few digits make ties likely; the exponents reach past both ends of every format.
            let digits = (state >> 8) << (state >> 58);
            let exponent = 1023 - 160 + (state >> 20) % 320;
            let bits = digits & ((1 << 52) - 1) | exponent << 52 | (state >> 30) << 63;
            let integer = digits >> (state >> 40 & 63);
            for round in [NEAREST, Round::TowardZero, Round::TowardPositive, Round::TowardNegative]
            {
                let narrow: F = Double::from_bits(bits.into()).convert_r(round, &mut false).value;
                assert_eq!(format.narrow(f64::from_bits(bits), round), narrow.to_bits() as u64);
                let negated = F::from_i128_r(-i128::from(integer), round).value;
                assert_eq!(
                    format.encode(integer != 0, integer, 0, round),
                    negated.to_bits() as u64
                );
            }
        }
    }

    #[test]
    fn rounds_as_apfloat_does() {
        agrees_with_apfloat::<Half>(Format::F16);
        agrees_with_apfloat::<BFloat>(Format::Bf16);
        agrees_with_apfloat::<Single>(Format::F32);
        agrees_with_apfloat::<Double>(Format::F64);
    }

    #[test]
    fn every_half_survives_widening() {
        for format in [Format::F16, Format::Bf16] {
            for bits in 0..1 << 16 {
                let is_nan = bits & format.nan() > format.infinity();
                let expected = if is_nan { 0x7fff } else { bits };
                assert_eq!(format.narrow(format.widen(bits), NEAREST), expected);
            }
        }
    }
}
