//! The `tensor` dialect. A reshape only renames a tensor, and a slice is a copy that fusion removes.

use bisel_ir::{Op, Type};
use bisel_mlir::Operation;

use super::Out;
use super::function::{Importer, Item, malformed, only_block, stated};
use super::structured::Payload;
use crate::attributes::{Attributes, DYNAMIC, Res};
use crate::kind::{self, held};
use crate::lower::POINTER;
use crate::maps::Map;
use crate::{Body, Form, Id, Kind};

/// A box within a shape.
pub struct Slice {
    /// Scalars of the type `index`.
    pub offsets: Vec<Item>,
    pub sizes: Vec<u64>,
    pub strides: Vec<i64>,
}

impl Slice {
    /// Those of its dimensions that are left in a shape which lacks some of size 1.
    pub fn kept(&self, shape: &[u64]) -> Res<Vec<usize>> {
        let (mut rest, mut kept) = (shape, Vec::new());
        for (dim, size) in self.sizes.iter().enumerate() {
            match rest.split_first() {
                Some((first, others)) if first == size => (rest, _) = (others, kept.push(dim)),
                _ if *size == 1 => {}
                _ => rest = &[0],
            }
        }
        if rest.is_empty() {
            Ok(kept)
        } else {
            Err("the sizes of the slice are not those of its type".into())
        }
    }
}

impl<'d> Importer<'d, '_> {
    /// The list of that name, with an operand for each of its holes.
    pub fn mixed(
        &mut self,
        operation: &Operation,
        name: &str,
        operands: &mut &[Item],
    ) -> Out<Vec<Item>> {
        let item = |number| match number {
            DYNAMIC => operands.split_off_first().cloned().ok_or_else(|| malformed(operation)),
            _ => Ok(Item::scalar(POINTER, self.out.int(POINTER, number))),
        };
        operation.integers(name)?.into_iter().map(item).collect()
    }

    pub fn known_list(
        &mut self,
        operation: &Operation,
        name: &str,
        operands: &mut &[Item],
    ) -> Out<Vec<i64>> {
        self.mixed(operation, name, operands)?.iter().map(|it| self.known(it)).collect()
    }

    pub fn slice(
        &mut self,
        operation: &Operation,
        within: &Kind,
        mut operands: &[Item],
    ) -> Out<Slice> {
        let offsets = self.mixed(operation, "static_offsets", &mut operands)?;
        let sizes = self.known_list(operation, "static_sizes", &mut operands)?;
        let strides = self.known_list(operation, "static_strides", &mut operands)?;
        self.checked(
            Slice { offsets, sizes: sizes.into_iter().map(|it| it as u64).collect(), strides },
            within,
        )
    }

    fn checked(&self, slice: Slice, within: &Kind) -> Out<Slice> {
        let fits = |dim: usize| {
            let (span, extent) = (
                (i128::from(slice.sizes[dim]) - 1).max(0) * i128::from(slice.strides[dim]),
                within.shape[dim],
            );
            let first = self.known(&slice.offsets[dim]).map_or(-span.min(0), i128::from);
            slice.strides[dim].unsigned_abs() <= extent.max(1 << 20)
                && (slice.sizes[dim] == 0
                    || [first, first + span].iter().all(|it| (0..extent.into()).contains(it)))
        };
        let rank = within.shape.len();
        match [slice.offsets.len(), slice.sizes.len(), slice.strides.len()] == [rank; 3]
            && (0..rank).all(fits)
        {
            true => Ok(slice),
            false => Err(format!("the slice does not lie within the `{within}`").into()),
        }
    }

    /// The indices in the whole, given those in a slice that has this shape.
    fn within(&self, body: &mut Body, slice: &Slice, shape: &[u64], at: &[Id]) -> Out<Vec<Id>> {
        let mut indices = self.indices(body, &slice.offsets)?;
        for (dim, &counter) in slice.kept(shape)?.into_iter().zip(at) {
            let distance = body.with_int(Op::Mul, counter, slice.strides[dim]);
            indices[dim] = body.apply(Op::Add, &[indices[dim], distance]);
        }
        Ok(indices)
    }

    fn patch(&mut self, to: &Item, slice: &Slice, from: &Item) -> Out<()> {
        if from.of_form(Form::Tensor)?.kind.element != to.kind.element {
            return Err(from.misplaced());
        }
        self.write(to, &from.kind.shape, false, |this, body, at| {
            Ok((this.within(body, slice, &from.kind.shape, &at)?, this.element(body, from, &at)?))
        })
    }

    /// Puts all of a tensor at these offsets.
    fn place(&mut self, to: &Item, offsets: &[i64], from: &Item) -> Out<()> {
        let offsets: Vec<Item> =
            offsets.iter().map(|&it| Item::scalar(POINTER, self.out.int(POINTER, it))).collect();
        let slice =
            Slice { strides: vec![1; offsets.len()], sizes: from.kind.shape.clone(), offsets };
        self.patch(to, &self.checked(slice, &to.kind)?, from)
    }

    /// Without what negative padding takes from each end.
    fn cropped(&mut self, from: &Item, [low, high]: [&[i64]; 2]) -> Out<Item> {
        if low.iter().chain(high).all(|&it| it >= 0) {
            return Ok(from.clone());
        }
        let cut = |padding: &i64| padding.min(&0).unsigned_abs();
        let ends = from.kind.shape.iter().zip(low).zip(high);
        let shape = ends
            .map(|((own, low), high)| own.saturating_sub(cut(low)).saturating_sub(cut(high)))
            .collect();
        self.tabulate(Kind::dense(Form::Tensor, from.kind.element, shape)?, |this, body, at| {
            let moved = at
                .iter()
                .zip(low)
                .map(|(&index, low)| body.with_int(Op::Add, index, cut(low) as i64));
            let indices: Vec<Id> = moved.collect();
            this.element(body, from, &indices)
        })
    }

    fn generate(&mut self, operation: &'d Operation) -> Out<Item> {
        let blank = self.new_tensor(stated(operation)?);
        let rank = blank.of_form(Form::Tensor)?.kind.shape.len();
        let outputs = vec![(blank, Map::picking(rank, 0..rank))];
        Ok(self
            .structured(Vec::new(), outputs, &Payload::Indexed(only_block(operation, 0)?))?
            .remove(0))
    }

    pub fn measure(&mut self, operation: &Operation, args: &[Item]) -> Out<Item> {
        let number = match (operation.dialect_and_name().1, args) {
            ("rank", [of]) => Some(of.kind.shape.len() as u64),
            ("dim", [of, dim]) => of.kind.shape.get(self.known(dim)? as usize).copied(),
            _ => None,
        };
        Ok(Item::scalar(
            POINTER,
            self.out.int(POINTER, number.ok_or_else(|| malformed(operation))? as i64),
        ))
    }

    pub fn tensor(&mut self, operation: &'d Operation, args: &[Item]) -> Out<Item> {
        let result = || {
            stated(operation).and_then(|kind| {
                if kind.form == Form::Tensor { Ok(kind) } else { Err(malformed(operation)) }
            })
        };
        let is_tensor = |item: &Item| item.kind.form == Form::Tensor;
        match (operation.dialect_and_name().1, args) {
            ("empty", []) => Ok(self.new_tensor(result()?)),
            ("expand_shape" | "collapse_shape" | "reshape" | "cast", [from, ..])
                if is_tensor(from) =>
            {
                let kind = result()?;
                let fits = (kind.element, kind.count()) == (from.kind.element, from.kind.count());
                if fits {
                    Ok(Item { kind, held: from.held.clone() })
                } else {
                    Err(malformed(operation))
                }
            }
            ("bitcast", [from])
                if is_tensor(from) && result()?.element.bits() == from.kind.element.bits() =>
            {
                let to = result()?.element;
                let cast = |body: &mut Body, args: &[(Id, Type)]| {
                    Ok(vec![(body.convert(Op::Bitcast, held(to), args[0].0), to)])
                };
                Ok(self.each_element(&from.kind, args, &cast)?.remove(0))
            }
            ("splat", [value]) => {
                value.value(result()?.element)?;
                self.tabulate(result()?, |this, body, _| this.element(body, value, &[]))
            }
            ("extract", [from, indices @ ..]) if is_tensor(from) => self.load(from, indices),
            ("insert", [value, to, indices @ ..]) => {
                let to = self.changeable(to, Some(1))?;
                self.store(value, &to, indices).map(|()| to)
            }
            ("from_elements", _) if result()?.count() == args.len() as u64 => {
                let to = self.new_tensor(result()?);
                for (index, value) in kind::indices(&to.kind.shape).zip(args) {
                    let index: Vec<Item> = index
                        .into_iter()
                        .map(|it| Item::scalar(POINTER, self.out.int(POINTER, it as i64)))
                        .collect();
                    self.store(value, &to, &index)?;
                }
                Ok(to)
            }
            ("extract_slice", [from, rest @ ..])
                if is_tensor(from) && result()?.element == from.kind.element =>
            {
                let (slice, kind) = (self.slice(operation, &from.kind, rest)?, result()?);
                self.tabulate(kind.clone(), |this, body, at| {
                    let indices = this.within(body, &slice, &kind.shape, at)?;
                    this.element(body, from, &indices)
                })
            }
            ("insert_slice", [from, to, rest @ ..]) => {
                let (slice, to) =
                    (self.slice(operation, &to.kind, rest)?, self.changeable(to, Some(1))?);
                self.patch(&to, &slice, from).map(|()| to)
            }
            ("generate", []) => self.generate(operation),
            ("pad", [from, rest @ ..]) => {
                let mut rest = rest;
                let (low, high) = (
                    self.known_list(operation, "static_low", &mut rest)?,
                    self.known_list(operation, "static_high", &mut rest)?,
                );
                let padded =
                    low.iter().zip(&high).zip(&from.kind.shape).map(|((&low, &high), &own)| {
                        i128::from(low) + i128::from(high) + i128::from(own)
                    });
                if !padded.eq(result()?.shape.into_iter().map(i128::from)) {
                    return Err(malformed(operation));
                }
                let background = self.generate(operation)?;
                let (to, kept) =
                    (self.changeable(&background, None)?, self.cropped(from, [&low, &high])?);
                let low: Vec<i64> = low.into_iter().map(|it| it.max(0)).collect();
                self.place(&to, &low, &kept).map(|()| to)
            }
            ("concat", _) => {
                let (to, dim) = (self.new_tensor(result()?), operation.integer("dim")? as usize);
                let mut offsets = vec![0; to.kind.shape.len()];
                for part in args.iter().filter(|_| dim < to.kind.shape.len()) {
                    self.place(&to, &offsets, part)?;
                    offsets[dim] += part.kind.shape[dim] as i64;
                }
                let is_full = dim < offsets.len()
                    && args.iter().map(|it| it.kind.count()).sum::<u64>() == to.kind.count();
                if is_full { Ok(to) } else { Err(malformed(operation)) }
            }
            _ => Err(malformed(operation)),
        }
    }
}
