//! `cvt`. An integer result is extended, since its register may be wider than its type.

use super::float::Adjustments;
use super::{Decoder, pure};
use crate::Result;
use crate::number::{Format, NEAREST, Round};

fn integral(value: f64, round: Round) -> f64 {
    match round {
        Round::NearestTiesToEven => value.round_ties_even(),
        Round::NearestTiesToAway => value.round(),
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
    }
}

impl Decoder<'_, '_, '_> {
    pub(super) fn convert(&mut self) -> Result<()> {
        if self.has("tf32") {
            self.one_of(&["rna"])?;
            let (from, format) = (self.type_among(&["f32"])?, Format::F32);
            let round = move |a: u64| {
                if format.widen(a).is_nan() { format.nan() } else { a.wrapping_add(0x1000) }
            };
            return self.simple(&[from], pure(move |a, _, _| round(a) & !0x1fff));
        }
        let (to, from) = (self.ty()?, self.ty()?);
        if from.pair || to.pair && (to.format().is_none() || from.format() != Some(Format::F32)) {
            return Err("pairs are converted only from two of `.f32`".into());
        }
        let (saturates, flushes) = (self.has("sat"), self.has("ftz"));
        let rectifies = to.bits == 16 && to.format().is_some() && self.has("relu");
        let adjust = |format| Adjustments {
            format,
            flushes: flushes && format == Format::F32,
            saturates,
            rectifies,
        };
        let compute = match (to.format().map(adjust), from.format().map(adjust)) {
            (None, None) if saturates => pure(move |a, _, _| to.saturate(from.integer(a))),
            (None, None) => pure(move |a, _, _| to.extend(from.extend(a))),
            (None, Some(source)) => {
                let round = self.required_rounding("i")?;
                let is_wide = from.bits == 64 || to.bits == 64;
                let for_nan = to.extend(u64::from(is_wide) << (to.bits - 1));
                pure(move |a, _, _| match source.format.widen(source.operand(a)) {
                    value if value.is_nan() => for_nan,
                    value => to.saturate(integral(value, round) as i128),
                })
            }
            (Some(result), None) => {
                let round = self.required_rounding("")?;
                pure(move |a, _, _| {
                    let value = from.integer(a);
                    result.result(result.format.encode(
                        value < 0,
                        value.unsigned_abs() as u64,
                        0,
                        round,
                    ))
                })
            }
            (Some(result), Some(source)) => {
                let whole = if to == from { self.rounding("i") } else { None };
                let round = match to.bits < from.bits {
                    true => self.required_rounding("")?,
                    false => self.rounding("").unwrap_or(NEAREST),
                };
                let is_finite = to.bits == 16 && self.has("satfinite");
                let convert = move |bits| {
                    let value = source.format.widen(source.operand(bits));
                    let value = whole.map_or(value, |round| integral(value, round));
                    let (format, bits) = (result.format, result.format.narrow(value, round));
                    result.result(
                        bits - u64::from(is_finite && bits & format.nan() == format.infinity()),
                    )
                };
                if to.pair {
                    return self
                        .simple(&[from; 2], pure(move |a, b, _| convert(a) << 16 | convert(b)));
                }
                pure(move |a, _, _| convert(a))
            }
        };
        self.simple(&[from], compute)
    }
}
