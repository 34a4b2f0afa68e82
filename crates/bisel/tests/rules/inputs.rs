//! The values that a function is tried on.

use bisel_interp::{Bits, from_f64};
use bisel_ir::Type;
use bisel_tools::{Random, sample};

use crate::case::Field;
use crate::tree::Range;

pub fn one(ty: Type, range: Range, random: &mut Random) -> Bits {
    let (element, width) = (ty.element(), ty.element().bits());
    let ties = if range == Range::Rounded { sample::ties(element) } else { Vec::new() };
    let lane = |_| match range {
        Range::Rounded if !ties.is_empty() && random.one_in(2) => random.pick(&ties),
        Range::Below(limit) => Bits::int(width, random.below(limit).into()),
        Range::Tame if element.is_int() => Bits::int(width, i64::from(random.below(7)) - 3),
        Range::Tame => from_f64(element, f64::from(10 + random.below(20)) / 32.0),
        _ => Some(sample::any(element, random))
            .filter(|it| range != Range::NotZero || *it != Bits::int(width, 0))
            .unwrap_or(Bits::int(width, 1)),
    };
    Bits::join((0..ty.lanes()).map(lane).map(|lane| (lane, width)))
}

fn product(lists: Vec<Vec<Bits>>) -> Vec<Vec<Bits>> {
    lists.iter().fold(vec![Vec::new()], |rows, list| {
        rows.iter()
            .flat_map(|row| list.iter().map(|last| [&row[..], std::slice::from_ref(last)].concat()))
            .collect()
    })
}

/// One row for each run. `constants` are the function's own, near which a comparison changes.
pub fn rows(
    fields: &[Field],
    constants: &[(Type, Bits)],
    is_thorough: bool,
    random: &mut Random,
) -> Vec<Vec<Bits>> {
    let widths = || fields.iter().map(|field| field.ty.bits());
    if widths().all(|width| width <= 8) && widths().sum::<u32>() <= if is_thorough { 16 } else { 8 }
    {
        return product(widths().map(|width| (0..1 << width).map(Bits::word).collect()).collect());
    }
    let has_boundaries = |field: &Field| !field.ty.is_vector() && field.range != Range::Tame;
    let boundaries = |field: &Field| {
        let mut all = sample::boundaries(field.ty);
        all.extend(if field.range == Range::Rounded { sample::ties(field.ty) } else { Vec::new() });
        let near = constants.iter().filter(|it| it.0.is_int() && field.ty.is_int()).filter_map(
            |(ty, bits)| {
                bits.known().map(|bits| {
                    (bits << (64 - ty.bits().min(64))) as i64 >> (64 - ty.bits().min(64))
                })
            },
        );
        all.extend(near.flat_map(|it| {
            [-1, 0, 1].map(|step| Bits::int(field.ty.bits(), it.wrapping_add(step)))
        }));
        all
    };
    let is_crossed =
        fields.iter().all(has_boundaries) && fields.len() <= 1 + usize::from(is_thorough);
    let mut rows =
        if is_crossed { product(fields.iter().map(boundaries).collect()) } else { Vec::new() };
    let lanes = fields.iter().map(|field| field.ty.lanes()).max().unwrap_or(1);
    for _ in 0..(if is_thorough { 160 } else { 40 } / lanes).max(10) {
        let mut row: Vec<Bits> = Vec::new();
        for field in fields {
            let twin =
                fields.iter().zip(&row).find(|it| (it.0.ty, it.0.range) == (field.ty, field.range));
            row.push(match (random.below(6), twin) {
                (0, Some((_, same))) => same.clone(),
                (1 | 2, _) if has_boundaries(field) => random.pick(&boundaries(field)),
                _ => one(field.ty, field.range, random),
            });
        }
        rows.push(row);
    }
    rows
}
