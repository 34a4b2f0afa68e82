//! Element types, their bits, and seeded numbers.

use std::ops::RangeInclusive;

pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        mixed ^ mixed >> 32
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    /// From 0 up to 1.
    pub fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut all: Vec<usize> = (0..count).collect();
        (1..count).for_each(|last| all.swap(last, self.below(last + 1)));
        all
    }
}

pub fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Element {
    Int(u32),
    /// The bits of the exponent, and of the fraction.
    Float(u32, u32),
}

pub const F32: Element = Element::Float(8, 23);
pub const F64: Element = Element::Float(11, 52);

impl Element {
    pub fn named(name: &str) -> Element {
        match name {
            "f16" => Element::Float(5, 10),
            "bf16" => Element::Float(8, 7),
            "f32" => F32,
            "f64" => F64,
            "index" => Element::Int(64),
            _ => Element::Int(name[1..].parse().unwrap_or_else(|_| panic!("the type `{name}`"))),
        }
    }

    pub fn size(self) -> usize {
        match self {
            Element::Int(bits) => bits.div_ceil(8) as usize,
            Element::Float(exponent, fraction) => (1 + exponent + fraction) as usize / 8,
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Element::Int(width) => ((bits << (64 - width)) as i64 >> (64 - width)) as f64,
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            Element::Float(exponent, fraction) => {
                let (top, unit) = ((1 << exponent) - 1, 1 << fraction);
                let scale =
                    |biased: u64| 2f64.powi(biased as i32 - (top / 2) as i32 - fraction as i32);
                let size = match (bits >> fraction & top, bits % unit) {
                    (0, steps) => steps as f64 * scale(1),
                    (biased, steps) if biased < top => (unit + steps) as f64 * scale(biased),
                    (_, 0) => f64::INFINITY,
                    _ => f64::NAN,
                };
                if bits >> (exponent + fraction) & 1 == 0 { size } else { -size }
            }
        }
    }

    /// A float is rounded to the nearest, with ties to even.
    pub fn encode(self, number: f64) -> u64 {
        match self {
            Element::Int(width) => number as i64 as u64 & u64::MAX >> (64 - width),
            F32 => (number as f32).to_bits().into(),
            F64 => number.to_bits(),
            Element::Float(exponent, fraction) => {
                let (bias, infinity) =
                    ((1 << (exponent - 1)) - 1, ((1 << exponent) - 1) << fraction);
                if number.is_nan() {
                    return infinity | 1 << (fraction - 1);
                }
                let power =
                    ((number.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - bias, bias + 1);
                let steps = (number.abs() * 2f64.powi(fraction as i32 - power)).round_ties_even();
                let size = (((power + bias - 1) as u64) << fraction).saturating_add(steps as u64);
                size.min(infinity) | u64::from(number.is_sign_negative()) << (exponent + fraction)
            }
        }
    }

    pub fn bytes(self, all: impl IntoIterator<Item = u64>) -> Vec<u8> {
        let mut bytes = Vec::new();
        all.into_iter().for_each(|it| bytes.extend_from_slice(&it.to_le_bytes()[..self.size()]));
        bytes
    }

    /// The bits of one number, as `recipe` says:
    ///
    /// - `_`: any integer, or a float that is a small integer, so that sums in any order are exact
    /// - `-3..7`: an integer in this range, with both ends
    /// - `0.5..2.0`: any float in this range
    /// - `edges`: often a zero, a limit, an infinity, a NaN or a tie
    pub fn draw(self, recipe: &str, random: &mut Random) -> u64 {
        match (recipe, self) {
            ("_", Element::Int(width)) => random.next() >> (64 - width),
            ("_", _) => self.encode(random.below(9) as f64 - 4.0),
            ("edges", Element::Int(width)) => {
                let (all, any) = (u64::MAX >> (64 - width), random.next());
                random.pick(&[0, 1, all, all / 2, all / 2 + 1, any, any, any >> 61]) & all
            }
            ("edges", Element::Float(exponent, fraction)) => {
                let (infinity, any) =
                    (self.encode(f64::INFINITY), random.next() >> (64 - exponent - fraction));
                let plain = [f64::NAN, 1.0, 0.5, 2.5, 1.5, 9.0 * random.fraction()]
                    .map(|it| self.encode(it));
                // No signalling NaN: what `maxnumf` makes of one is left open.
                let size = random
                    .pick(&[&[0, 1, infinity, infinity - 1, any % infinity], &plain[..]].concat());
                size | (random.next() & 1) << (exponent + fraction)
            }
            _ => {
                let (low, high) = recipe.split_once("..").expect("a recipe is a range");
                let [from, to] = [low, high].map(|end| end.parse::<f64>().unwrap());
                match low.contains('.') {
                    true => self.encode(from + (to - from) * random.fraction()),
                    false => self.encode(from + random.below((to - from) as usize + 1) as f64),
                }
            }
        }
    }
}
