//! C's aggregates in the AAPCS64: up to four like floats, up to two words, or else by reference.

use bisel_emit::Features;
use bisel_ir::{AbiParam, Extension, Type};
use bisel_target::c::{Convention, Layout, Passing};

pub const CONVENTION: Convention =
    Convention { long_double: Type::F128, word_extension: Extension::None, classify };

fn classify(result: Option<&Layout>, params: &[&Layout], _: Features) -> Vec<Passing> {
    let result = result.map(|result| in_registers(result).unwrap_or(Layout::returned_in_memory()));
    let params = params.iter().map(|param| in_registers(param).unwrap_or(Passing::Reference));
    result.into_iter().chain(params).collect()
}

fn in_registers(layout: &Layout) -> Option<Passing> {
    let float = layout.fields.first().map(|field| field.ty).filter(|&ty| {
        let is_homogeneous = layout.fields.iter().all(|field| field.ty == ty);
        ty.is_float() && is_homogeneous && layout.size <= 4 * u64::from(ty.bytes())
    });
    let mut passing = match (layout.scalar, float) {
        (Some(scalar), _) => Passing::Scalar(scalar),
        (_, Some(ty)) => {
            let offsets = (0..layout.size as u32).step_by(ty.bytes() as usize);
            Passing::Pieces(offsets.map(|offset| (offset, AbiParam::new(ty))).collect())
        }
        _ if layout.size <= 16 => layout.in_words(),
        _ => return None,
    };
    // As an array, the pieces stay together in registers or on the stack.
    if let Passing::Pieces(pieces) = &mut passing
        && let count @ 2.. = pieces.len()
    {
        pieces[0].1.array_leaves = count as u16;
    }
    Some(passing)
}
