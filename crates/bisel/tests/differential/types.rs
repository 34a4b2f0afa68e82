//! The types that tests compute with, their telling values, and how LLVM spells both.

use std::fmt;

use num_bigint::BigUint;

use crate::support::Target;
use bisel_tools::Random;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Type {
    /// Of one lane.
    pub bits: u32,
    pub is_float: bool,
    /// One for a scalar.
    pub lanes: u32,
    pub is_vector: bool,
    /// Of the two 16-bit formats, `bfloat`.
    pub is_brain: bool,
}

pub const BFLOAT: Type = Type { is_brain: true, ..float(16) };

pub const fn int(bits: u32) -> Type {
    Type { bits, is_float: false, lanes: 1, is_vector: false, is_brain: false }
}

pub const fn float(bits: u32) -> Type {
    Type { is_float: true, ..int(bits) }
}

/// The formats that `llc` and libgcc 12 can compute with.
pub fn floats(target: &Target) -> Vec<Type> {
    let widths: &[u32] = match target.name {
        "x86_64" => &[16, 32, 64, 80, 128],
        "aarch64" => &[16, 32, 64, 128],
        "nvptx64" => &[16, 32, 64],
        _ => &[32, 64, 128],
    };
    widths.iter().map(|&bits| float(bits)).collect()
}

/// The values for which an operation is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Domain {
    /// Of the NaNs, only the quiet ones.
    Any,
    AlsoSignalling,
    Below(u32),
    NotZero,
    NotZeroOrMinusOne,
    NotSmallest,
    /// Floats whose whole part fits this many bits, signed or unsigned.
    Signed(u32),
    Unsigned(u32),
}

fn power(exponent: u32) -> BigUint {
    BigUint::from(1u8) << exponent
}

impl Type {
    pub fn times(self, lanes: u32) -> Type {
        Type { lanes, is_vector: lanes > 1, ..self }
    }

    /// A vector, even of one lane.
    pub fn vector(self, lanes: u32) -> Type {
        Type { lanes, is_vector: true, ..self }
    }

    /// The same shape with other lanes.
    pub fn of(self, lane: Type) -> Type {
        Type { lanes: self.lanes, is_vector: self.is_vector, ..lane }
    }

    /// As in the name of an intrinsic.
    pub fn suffix(self) -> String {
        let lanes = if self.is_vector { format!("v{}", self.lanes) } else { String::new() };
        format!("{lanes}{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }

    /// The bits of a value, most likely near a boundary of arithmetic or of an encoding.
    pub fn sample(self, domain: Domain, random: &mut Random) -> BigUint {
        (0..self.lanes).fold(BigUint::ZERO, |lanes, _| {
            let lane = if self.is_float {
                self.sample_float(domain, random)
            } else {
                self.sample_int(domain, random)
            };
            lanes << self.bits | lane
        })
    }

    fn sample_int(self, domain: Domain, random: &mut Random) -> BigUint {
        let (modulus, top) = (power(self.bits), self.bits - 1);
        if let Domain::Below(limit) = domain {
            let any = random.below(limit);
            return (random.pick(&[0, 1, limit - 1, limit / 2, 32, 64, any, any, any]) % limit)
                .into();
        }
        loop {
            let (width, shift) = (random.below(self.bits) + 1, random.below(self.bits));
            let size = match random.below(10) {
                0 | 1 => random.below(3).into(),
                2 => power(top) - random.below(2),
                3 => {
                    power(random.pick(&[5, 7, 8, 11, 12, 15, 16, 24, 31, 32, 63, 64]))
                        - random.below(2)
                }
                4 => power(shift) + random.below(2),
                5 => (power(width) - 1u8) << shift,
                6 => random.bits(width),
                7 => random.bits(12) << random.pick(&[0u32, 12]),
                _ => random.bits(self.bits),
            } % &modulus;
            let value = if random.one_in(3) { (&modulus - size) % &modulus } else { size };
            let is_excluded = match domain {
                Domain::NotZero => value == BigUint::ZERO,
                Domain::NotZeroOrMinusOne => value == BigUint::ZERO || value == &modulus - 1u8,
                Domain::NotSmallest => value == power(top),
                _ => false,
            };
            if !is_excluded {
                return value;
            }
        }
    }

    fn sample_float(self, domain: Domain, random: &mut Random) -> BigUint {
        let (exponent_bits, digits) = match self.bits {
            16 if self.is_brain => (8, 7),
            16 => (5, 10),
            32 => (8, 23),
            64 => (11, 52),
            80 => (15, 63),
            _ => (15, 112),
        };
        let infinite = (1u32 << exponent_bits) - 1;
        let (bias, mut is_negative) = (infinite / 2, random.one_in(2));
        let mut fraction = match random.below(7) {
            0..3 => BigUint::ZERO,
            3 => power(digits) - 1u8,
            4 => random.bits(2) << (digits - 2),
            5 => power(random.below(digits)),
            _ => random.bits(digits),
        };
        let mut exponent = match random.below(10) {
            0 | 1 => 0,
            2 => infinite,
            3 => random.pick(&[1, infinite - 1, bias + digits, bias + digits - 1]),
            4 | 5 => {
                bias + random.pick(&[7, 8, 15, 16, 31, 32, 63, 64, 127, 128]) - random.below(2)
            }
            6 => bias + random.below(210),
            _ => bias - 2 + random.below(6),
        }
        .min(infinite);
        match domain {
            Domain::Signed(bits) => exponent = exponent.min(bias + bits - 2).min(infinite - 1),
            Domain::Unsigned(bits) => {
                exponent = exponent.min(bias + bits - 1).min(infinite - 1);
                is_negative &= exponent < bias;
            }
            Domain::Any if exponent == infinite && fraction != BigUint::ZERO => {
                fraction |= power(digits - 1);
            }
            _ => {}
        }
        let mut head = u32::from(is_negative) << exponent_bits | exponent;
        if self.bits == 80 {
            head = head << 1 | u32::from(exponent != 0);
        }
        BigUint::from(head) << digits | fraction
    }

    /// The constant with these bits.
    pub fn literal(self, value: &BigUint) -> String {
        if self.is_vector {
            let lane = self.times(1);
            let lanes = (0..self.lanes).map(|index| {
                format!(
                    "{lane} {}",
                    lane.literal(&((value >> (index * self.bits)) % power(self.bits)))
                )
            });
            return format!("<{}>", lanes.collect::<Vec<_>>().join(", "));
        }
        match (self.is_float, self.bits) {
            (false, _) => value.to_string(),
            _ if self.is_brain => format!("0xR{value:04X}"),
            (_, 16) => format!("0xH{value:04X}"),
            (_, 32) => format!("bitcast (i32 {value} to float)"),
            (_, 64) => format!("0x{value:016X}"),
            (_, 80) => format!("0xK{value:020X}"),
            _ => format!("0xL{:016X}{:016X}", value % power(64), value >> 64),
        }
    }

    pub fn constant(self, domain: Domain, random: &mut Random) -> String {
        self.literal(&self.sample(domain, random))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.is_float, self.bits) {
            _ if self.is_vector => write!(out, "<{} x {}>", self.lanes, self.times(1)),
            (false, bits) => write!(out, "i{bits}"),
            _ if self.is_brain => out.write_str("bfloat"),
            (_, 16) => out.write_str("half"),
            (_, 32) => out.write_str("float"),
            (_, 64) => out.write_str("double"),
            (_, 80) => out.write_str("x86_fp80"),
            _ => out.write_str("fp128"),
        }
    }
}
