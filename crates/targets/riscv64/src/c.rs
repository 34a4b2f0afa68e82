//! C's aggregates in lp64d and lp64: up to two fields with a float among them while the registers
//! last, up to two words, or else by reference.

use bisel_emit::Features;
use bisel_ir::{AbiParam, Extension, Type};
use bisel_target::c::{Convention, Field, Layout, Passing};

use crate::abi::ARGUMENTS;
use crate::description::feature;

pub const CONVENTION: Convention =
    Convention { long_double: Type::F128, word_extension: Extension::Sign, classify };

fn classify(result: Option<&Layout>, params: &[&Layout], features: Features) -> Vec<Passing> {
    let floats = if features.has(feature::SOFT_ABI) { 0 } else { ARGUMENTS[1].len() };
    let result = result.map(|result| match pass(result, &mut [2, floats]) {
        Passing::Reference => Layout::returned_in_memory(),
        passing => passing,
    });
    let is_hidden = matches!(result, Some(Passing::Memory(_)));
    let mut left = [ARGUMENTS[0].len() - usize::from(is_hidden), floats];
    result.into_iter().chain(params.iter().map(|param| pass(param, &mut left))).collect()
}

/// `left` counts the integer and the float registers.
fn pass(layout: &Layout, left: &mut [usize; 2]) -> Passing {
    let fits = |field: &Field| field.ty.bits() <= 64 && !field.is_pointer;
    let floats = layout.fields.iter().filter(|field| field.ty.is_float()).count();
    let ints = layout.fields.len() - floats;
    let is_flat = !layout.has_union && ints + floats <= 2 && layout.fields.iter().all(fits);
    let passing = if is_flat && (1..=left[1]).contains(&floats) && ints <= left[0] {
        *left = [left[0] - ints, left[1] - floats];
        Passing::Pieces(layout.fields.iter().map(|it| (it.offset, AbiParam::new(it.ty))).collect())
    } else if layout.size <= 16 {
        left[0] = left[0].saturating_sub(layout.size.div_ceil(8) as usize);
        layout.in_words()
    } else {
        left[0] = left[0].saturating_sub(1);
        Passing::Reference
    };
    layout.scalar.map_or(passing, Passing::Scalar)
}
