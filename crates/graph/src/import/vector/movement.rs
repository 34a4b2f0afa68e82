//! The operations on vectors that only move elements.

use bisel_ir::Op;
use bisel_mlir::Operation;

use super::{element, flat_element, shaped};
use crate::attributes::Attributes;
use crate::import::Out;
use crate::import::function::{Held, Importer, Item, malformed, stated};
use crate::import::interface::lanes;

impl Importer<'_, '_> {
    pub(super) fn movement(&mut self, operation: &Operation, args: &[Item]) -> Out<Item> {
        let offsets = || {
            operation.integers("offsets").map(|all| {
                all.into_iter().map(|it| it.clamp(0, 1 << 32) as u64).collect::<Vec<_>>()
            })
        };
        match (operation.dialect_and_name().1, args) {
            ("broadcast", [from]) => self.arrange(stated(operation)?, |at, _| {
                let own = at
                    .get(at.len().checked_sub(from.kind.shape.len())?..)?
                    .iter()
                    .zip(&from.kind.shape);
                element(
                    from,
                    &own.map(|(&at, &extent)| if extent == 1 { 0 } else { at }).collect::<Vec<_>>(),
                )
            }),
            ("shape_cast", [from]) if stated(operation)?.count() == from.kind.count() => {
                self.arrange(stated(operation)?, |_, flat| flat_element(from, flat))
            }
            ("from_elements", _) => {
                self.arrange(stated(operation)?, |_, flat| element(args.get(flat as usize)?, &[]))
            }
            ("interleave", [_, _]) => self.arrange(stated(operation)?, |_, flat| {
                flat_element(&args[flat as usize % 2], flat / 2)
            }),
            ("transpose", [from]) => {
                let order = operation.dims("permutation", from.kind.shape.len())?;
                let at = |index: &[u64], dim| {
                    index.get(order.iter().position(|&it| it == dim)?).copied()
                };
                self.arrange(stated(operation)?, |index, _| {
                    element(
                        from,
                        &(0..order.len()).map(|dim| at(index, dim)).collect::<Option<Vec<_>>>()?,
                    )
                })
            }
            ("shuffle", [a, b]) => {
                let (mask, inner) =
                    (operation.integers("mask")?, a.kind.shape.get(1..).unwrap_or_default());
                let (kind, size) = (
                    shaped(a.kind.element, [&[mask.len() as u64], inner].concat())?,
                    inner.iter().product::<u64>(),
                );
                self.arrange(kind, |index, flat| {
                    let flat = (mask[index[0] as usize].max(0) as u64)
                        .checked_mul(size)?
                        .checked_add(flat % size)?;
                    flat_element(a, flat).or_else(|| flat_element(b, flat - a.kind.count()))
                })
            }
            ("extract_strided_slice", [from]) => {
                let offsets = offsets()?;
                let moved = |(dim, at): (usize, &u64)| at + offsets.get(dim).unwrap_or(&0);
                self.arrange(stated(operation)?, |index, _| {
                    element(from, &index.iter().enumerate().map(moved).collect::<Vec<_>>())
                })
            }
            ("insert_strided_slice", [part, whole]) => self.overlay(part, whole, &offsets()?),
            ("extract", [from, rest @ ..]) => match self.position(operation, &from.kind, rest)? {
                (position, None) => self.arrange(stated(operation)?, |index, _| {
                    element(from, &[&position, index].concat())
                }),
                (position, Some(lane)) => {
                    let (row, _) = element(from, &[position, vec![0]].concat())
                        .ok_or_else(|| malformed(operation))?;
                    Ok(Item::scalar(
                        from.kind.element,
                        self.out.binary(Op::ExtractLane, self.out.type_of(row), row, lane),
                    ))
                }
            },
            ("insert", [part, whole, rest @ ..]) => {
                let ((mut position, lane), mut part) =
                    (self.position(operation, &whole.kind, rest)?, part.clone());
                position.resize(whole.kind.shape.len().max(position.len()), 0);
                if let Some(lane) = lane {
                    let (row, _) = element(whole, &position).ok_or_else(|| malformed(operation))?;
                    let row = self.out.ternary(
                        Op::InsertLane,
                        self.out.type_of(row),
                        row,
                        part.value(whole.kind.element)?,
                        lane,
                    );
                    part = Item {
                        kind: shaped(whole.kind.element, vec![lanes(&whole.kind).into()])?,
                        held: Held::Values(vec![row]),
                    };
                }
                self.overlay(&part, whole, &position)
            }
            _ => Err(malformed(operation)),
        }
    }

    /// The part has the last dimensions of the whole.
    pub(super) fn overlay(&mut self, part: &Item, whole: &Item, offsets: &[u64]) -> Out<Item> {
        let outer = whole.kind.shape.len().checked_sub(part.kind.shape.len());
        let sizes = [&vec![1; outer.unwrap_or(0)][..], &part.kind.shape].concat();
        let ends = offsets.iter().zip(&sizes).map(|(offset, size)| offset.saturating_add(*size));
        let Some(outer) = outer.filter(|_| {
            offsets.len() == sizes.len()
                && ends.zip(&whole.kind.shape).all(|(end, &extent)| end <= extent)
        }) else {
            return Err(malformed(self.operation));
        };
        self.arrange(whole.kind.clone(), |index, _| {
            let within: Vec<u64> =
                index.iter().zip(offsets).map(|(at, offset)| at.wrapping_sub(*offset)).collect();
            element(part, &within[outer..])
                .filter(|_| within[..outer].iter().all(|&it| it == 0))
                .or_else(|| element(whole, index))
        })
    }
}
