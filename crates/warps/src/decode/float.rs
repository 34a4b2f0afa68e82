//! Floating-point arithmetic. Nothing is contracted, and `.approx` results are as good as the host's.

use super::{Decoder, elementwise, pure};
use crate::Result;
use crate::number::{Arithmetic, Format, NEAREST, Round};
use crate::program::Pure;
use crate::types::Type;

/// What modifiers do to an operation's operands and result.
#[derive(Clone, Copy)]
pub struct Adjustments {
    pub format: Format,
    pub flushes: bool,
    /// To the range from 0 to 1.
    pub saturates: bool,
    pub rectifies: bool,
}

impl Adjustments {
    pub fn operand(self, bits: u64) -> u64 {
        if self.flushes { self.format.flush(bits) } else { bits }
    }

    pub fn result(self, bits: u64) -> u64 {
        let (format, bits) = (self.format, self.operand(bits));
        match format.widen(bits) {
            value if self.saturates && value.is_nan() => 0,
            value if self.saturates && value > 1.0 => format.narrow(1.0, NEAREST),
            value if (self.saturates || self.rectifies) && value <= 0.0 => 0,
            _ => bits,
        }
    }

    fn around(self, compute: Pure) -> Pure {
        if !(self.flushes || self.saturates || self.rectifies) {
            return compute;
        }
        Box::new(move |operands, out| {
            compute(operands.map(|lanes| lanes.map(|bits| self.operand(bits))).each_ref(), out);
            *out = out.map(|bits| self.result(bits));
        })
    }
}

/// Computes in `f64`. Rounding that again is harmless for the four operations and the square root.
fn widened(format: Format, compute: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Pure {
    pure(move |a, b, _| format.narrow(compute(format.widen(a), format.widen(b)), NEAREST))
}

fn single(compute: impl Fn(f32, f32, f32) -> f32 + Send + Sync + 'static) -> Pure {
    pure(move |a, b, c| {
        let of = |bits: u64| f32::from_bits(bits as u32);
        let result = compute(of(a), of(b), of(c));
        if result.is_nan() { 0x7fff_ffff } else { result.to_bits().into() }
    })
}

fn arithmetic(operation: Arithmetic, format: Format, round: Round) -> Pure {
    use Arithmetic::*;
    match (operation, format, round) {
        (Add, Format::F32, NEAREST) => single(|a, b, _| a + b),
        (Multiply, Format::F32, NEAREST) => single(|a, b, _| a * b),
        (MultiplyAdd, Format::F32, NEAREST) => single(f32::mul_add),
        (MultiplyAdd, Format::F64, NEAREST) => pure(|a, b, c| {
            f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits()
        }),
        (Add, _, NEAREST) => widened(format, |a, b| a + b),
        (Subtract, _, NEAREST) => widened(format, |a, b| a - b),
        (Multiply, _, NEAREST) => widened(format, |a, b| a * b),
        (Divide, _, NEAREST) => widened(format, |a, b| a / b),
        _ => pure(move |a, b, c| format.compute(operation, [a, b, c], round)),
    }
}

impl Decoder<'_, '_, '_> {
    /// Conversions to integral values have the suffix `i`.
    pub(super) fn rounding(&mut self, suffix: &str) -> Option<Round> {
        self.find(|word| match word.strip_suffix(suffix)? {
            "rn" => Some(NEAREST),
            "rz" => Some(Round::TowardZero),
            "rm" => Some(Round::TowardNegative),
            "rp" => Some(Round::TowardPositive),
            _ => None,
        })
    }

    pub(super) fn required_rounding(&mut self, suffix: &str) -> Result<Round> {
        self.rounding(suffix).ok_or_else(|| format!("a rounding such as `.rn{suffix}` is missing"))
    }

    fn float_type(&mut self) -> Result<(Type, Adjustments)> {
        let ty = self.ty()?;
        let format = ty.format().ok_or("expected a floating-point type")?;
        Ok((
            ty,
            Adjustments { format, flushes: self.has("ftz"), saturates: false, rectifies: false },
        ))
    }

    pub(super) fn float_arithmetic(&mut self) -> Result<()> {
        let (ty, mut adjust) = self.float_type()?;
        let (operation, count) = match self.name {
            "add" => (Arithmetic::Add, 2),
            "sub" => (Arithmetic::Subtract, 2),
            "mul" => (Arithmetic::Multiply, 2),
            "div" => (Arithmetic::Divide, 2),
            _ => (Arithmetic::MultiplyAdd, 3),
        };
        let round = match operation {
            Arithmetic::Divide if self.any_of(&["approx", "full"]).is_some() => NEAREST,
            Arithmetic::Divide | Arithmetic::MultiplyAdd => self.required_rounding("")?,
            _ => self.rounding("").unwrap_or(NEAREST),
        };
        adjust.saturates = self.has("sat");
        adjust.rectifies = count == 3 && ty.bits == 16 && self.has("relu");
        let compute = adjust.around(arithmetic(operation, adjust.format, round));
        self.simple(&[ty; 3][..count], elementwise(ty, compute))
    }

    /// A NaN loses to a number unless there is `.NaN`; -0 is less than +0.
    pub(super) fn float_extreme(&mut self) -> Result<()> {
        let (ty, adjust) = self.float_type()?;
        let (propagates, is_min) = (self.has("NaN"), self.name == "min");
        let compute = widened(adjust.format, move |a, b| match (a.is_nan(), b.is_nan()) {
            (false, false) if a.total_cmp(&b).is_lt() == is_min => a,
            (false, false) => b,
            (true, false) if !propagates => b,
            (false, true) if !propagates => a,
            _ => a + b,
        });
        self.simple(&[ty; 2], elementwise(ty, adjust.around(compute)))
    }

    /// `abs` and `neg` are arithmetic: below `f64`, they do not keep a NaN's bits.
    pub(super) fn float_sign(&mut self) -> Result<()> {
        let (ty, adjust) = self.float_type()?;
        let sign = adjust.format.sign();
        let (count, compute) = match self.name {
            "abs" => (1, widened(adjust.format, |a, _| a.abs())),
            "neg" => (1, widened(adjust.format, |a, _| -a)),
            _ => (2, pure(move |a, b, _| a & sign | b & !sign)),
        };
        self.simple(&[ty; 2][..count], elementwise(ty, adjust.around(compute)))
    }

    pub(super) fn float_function(&mut self) -> Result<()> {
        let (ty, adjust) = self.float_type()?;
        let format = adjust.format;
        let compute = if self.has("approx") {
            let function: fn(f64) -> f64 = match self.name {
                "sqrt" => f64::sqrt,
                "rcp" => f64::recip,
                "rsqrt" => |value| value.sqrt().recip(),
                "sin" => f64::sin,
                "cos" => f64::cos,
                "lg2" => f64::log2,
                "ex2" => f64::exp2,
                _ => f64::tanh,
            };
            // The two that flush an `f64` work on the upper words alone.
            let is_coarse = format == Format::F64 && adjust.flushes;
            let kept = if is_coarse { u64::MAX << 32 } else { u64::MAX };
            pure(move |a, _, _| format.narrow(function(format.widen(a & kept)), NEAREST) & kept)
        } else {
            let one = format.narrow(1.0, NEAREST);
            match (self.name, self.rounding("")) {
                ("sqrt", Some(round)) => {
                    pure(move |a, _, _| format.square_root(format.widen(a), round))
                }
                ("rcp", Some(NEAREST)) => widened(format, |a, _| a.recip()),
                ("rcp", Some(round)) => {
                    pure(move |a, _, _| format.compute(Arithmetic::Divide, [one, a, 0], round))
                }
                _ => return Err("`.approx` or a rounding is missing".into()),
            }
        };
        self.simple(&[ty], elementwise(ty, adjust.around(compute)))
    }

    pub(super) fn classify(&mut self) -> Result<()> {
        let (ty, Adjustments { format, .. }) = self.float_type()?;
        let (infinity, normal) = (format.infinity(), format.sign() - format.infinity());
        let classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
        let class = self.one_of(&classes)?;
        let magnitudes = match class {
            "finite" => 0..infinity,
            "infinite" => infinity..infinity + 1,
            "number" => 0..infinity + 1,
            "notanumber" => infinity + 1..format.sign(),
            "normal" => normal..infinity,
            _ => 1..normal,
        };
        let has_zero = class == "normal";
        let compute = pure(move |a, _, _| {
            let magnitude = a & format.nan();
            u64::from(magnitudes.contains(&magnitude) || has_zero && magnitude == 0)
        });
        self.simple(&[ty], compute)
    }
}
