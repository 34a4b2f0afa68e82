//! C's aggregates in the System V ABI: by the classes of their eightbytes, or else on the stack.

use bisel_emit::Features;
use bisel_ir::{AbiParam, Extension, Role, Type};
use bisel_target::c::{Convention, Layout, Passing};

use crate::abi::{FLOAT_ARGUMENTS, INT_ARGUMENTS};

pub const CONVENTION: Convention =
    Convention { long_double: Type::F80, word_extension: Extension::None, classify };

fn classify(result: Option<&Layout>, params: &[&Layout], _: Features) -> Vec<Passing> {
    let result = result.map(|result| in_registers(result).unwrap_or(Layout::returned_in_memory()));
    let is_hidden = matches!(result, Some(Passing::Memory(_)));
    let mut left = [INT_ARGUMENTS.len() - usize::from(is_hidden), FLOAT_ARGUMENTS.len()];
    let pass = |layout: &&Layout| {
        let is_x87 = layout.fields.iter().any(|field| field.ty == Type::F80);
        let passing = in_registers(layout).filter(|_| !is_x87);
        let needed = match &passing {
            Some(Passing::Scalar(it)) if it.ty.is_int() => [layout.size.div_ceil(8) as usize, 0],
            Some(Passing::Scalar(_)) => [0, 1],
            Some(Passing::Pieces(all)) => [true, false]
                .map(|is_int| all.iter().filter(|it| it.1.ty.is_int() == is_int).count()),
            _ => [0, 0],
        };
        match (passing, layout.scalar) {
            (Some(passing), _) if needed[0] <= left[0] && needed[1] <= left[1] => {
                left = [left[0] - needed[0], left[1] - needed[1]];
                passing
            }
            (_, Some(scalar)) => Passing::Scalar(scalar),
            _ => Passing::Memory(AbiParam {
                role: Role::ByVal,
                size_or_offset: layout.size as u32,
                align_log2: layout.align_log2.max(3),
                ..AbiParam::new(Type::I64)
            }),
        }
    };
    result.into_iter().chain(params.iter().map(pass)).collect()
}

fn in_registers(layout: &Layout) -> Option<Passing> {
    if let Some(scalar) = layout.scalar {
        return Some(Passing::Scalar(scalar));
    } else if layout.size > 16 {
        return None;
    } else if layout.fields.iter().any(|field| field.ty == Type::F80) {
        return Some(Passing::Pieces(vec![(0, AbiParam::new(Type::F80))]));
    }
    let eightbyte = |start: u32| {
        let mut ints = layout.fields.iter().filter(|field| field.ty.is_int());
        let has_int = ints.any(|it| it.offset < start + 8 && start < it.offset + it.ty.bytes());
        let float = if u64::from(start) + 8 > layout.size { Type::F32 } else { Type::F64 };
        (start, AbiParam::new(if has_int { Type::I64 } else { float }))
    };
    Some(Passing::Pieces((0..layout.size as u32).step_by(8).map(eightbyte).collect()))
}
