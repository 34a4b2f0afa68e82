//! Comparisons and selections.

use super::{Decoder, elementwise, pure};
use crate::Result;
use crate::number::NEAREST;
use crate::parse::SINK;
use crate::program::{Pure, Slot};
use crate::types::Type;

// A comparison is the set of outcomes for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

fn outcomes(word: &str, ty: Type) -> Option<u64> {
    let is_float = ty.format().is_some();
    let is_unsigned = !is_float && !ty.is_signed();
    Some(match word {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" => LESS,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "ge" => GREATER | EQUAL,
        "lo" if is_unsigned => LESS,
        "ls" if is_unsigned => LESS | EQUAL,
        "hi" if is_unsigned => GREATER,
        "hs" if is_unsigned => GREATER | EQUAL,
        "num" if is_float => LESS | EQUAL | GREATER,
        "nan" if is_float => UNORDERED,
        _ if is_float && word.len() == 3 => outcomes(word.strip_suffix('u')?, ty)? | UNORDERED,
        _ => return None,
    })
}

impl Decoder<'_, '_, '_> {
    /// It gives 0 or 1 for each element.
    fn comparison(&mut self, ty: Type, holds: u64) -> Pure {
        let Some(format) = ty.format() else {
            // Flipping the sign bit makes the signed order the unsigned one.
            let (mask, flip) = (ty.mask(), u64::from(ty.is_signed()) << (ty.bits - 1));
            return pure(move |a, b, _| {
                holds >> (1 + ((a & mask) ^ flip).cmp(&((b & mask) ^ flip)) as i32) & 1
            });
        };
        let flushes = self.has("ftz");
        let of = move |bits| format.widen(if flushes { format.flush(bits) } else { bits });
        let compare = move |a, b, _| {
            holds >> of(a).partial_cmp(&of(b)).map_or(3, |order| 1 + order as i32) & 1
        };
        elementwise(ty, pure(compare))
    }

    pub(super) fn compare(&mut self) -> Result<()> {
        let result = if self.name == "set" { Some(self.ty()?) } else { None };
        let ty = self.ty()?;
        let holds = self.find(|word| outcomes(word, ty)).ok_or("a comparison is missing")?;
        let comparison = self.comparison(ty, holds);
        let (first, second) = self.two_results()?;
        let from = [self.source(ty)?, self.source(ty)?];
        let combiner = self.any_of(&["and", "or", "xor"]);
        if (result, second, combiner) == (None, SINK, None) {
            self.emit(first, &from, comparison);
            return Ok(());
        }
        let mut truth = self.temporary(&from, comparison);
        // From here on, the second result is 16 bits above the first.
        if !ty.pair {
            truth = self.temporary(&[truth], pure(|a, _, _| a | (a ^ 1) << 16));
        }
        if let Some(combiner) = combiner {
            truth = self.combine(combiner, truth)?;
        }
        if let Some(result) = result {
            let element = if ty.pair { Type { bits: 16, ..result } } else { result };
            let yes = element.format().map_or(u64::MAX, |format| format.narrow(1.0, NEAREST));
            self.emit(first, &[truth], elementwise(ty, pure(move |a, _, _| (a & 1) * yes)));
        } else {
            self.emit(first, &[truth], pure(|a, _, _| a));
            self.emit(second, &[truth], pure(|a, _, _| a >> 16));
        }
        Ok(())
    }

    fn combine(&mut self, combiner: &str, truth: Slot) -> Result<Slot> {
        let predicate = self.source(Type::PREDICATE)?;
        let both = |predicate: u64| (predicate & 1).wrapping_neg();
        let compute = match combiner {
            "and" => pure(move |a, b, _| a & both(b)),
            "or" => pure(move |a, b, _| a | both(b)),
            _ => pure(move |a, b, _| a ^ both(b)),
        };
        Ok(self.temporary(&[truth, predicate], compute))
    }

    pub(super) fn select(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let (to, a, b) = (self.result()?, self.source(ty)?, self.source(ty)?);
        let condition = if self.name == "selp" {
            self.source(Type::PREDICATE)?
        } else {
            let tested = self.type_among(&["s32", "f32"])?;
            let from = [self.source(tested)?, self.constant(0)];
            let comparison = self.comparison(tested, GREATER | EQUAL);
            self.temporary(&from, comparison)
        };
        self.emit(to, &[a, b, condition], pure(|a, b, c| if c & 1 == 1 { a } else { b }));
        Ok(())
    }
}
