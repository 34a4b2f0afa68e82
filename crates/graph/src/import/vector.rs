//! The `vector` dialect, but for its accesses to memory.
//!
//! A vector is its rows, each a vector of generic SSA. An operation that only moves elements says
//! where each comes from, and a row from at most two others becomes a shuffle.

mod movement;

use bisel_ir::{IntPredicate, Op, Type, Value};
use bisel_mlir::Operation;

use super::Out;
use super::function::{Held, Importer, Item, malformed, stated};
use super::interface::{inner_types, lanes};
use super::named::{function, read_maps};
use crate::attributes::{Attributes, Res};
use crate::kind::{self, dense_strides};
use crate::lower::{self, POINTER};
use crate::scalar::{self, Number};
use crate::{Body, Form, Kind};

/// A contraction is unrolled whole.
const MAX_STEPS: u64 = 1 << 16;

/// A row or a scalar, and a lane of it.
pub type Element = (Value, u32);

/// `None` if the index is not within the item.
pub fn element(item: &Item, index: &[u64]) -> Option<Element> {
    let shape = &item.kind.shape;
    (index.len() == shape.len() && index.iter().zip(shape).all(|(at, extent)| at < extent))
        .then_some(())?;
    flat_element(
        item,
        index.iter().zip(dense_strides(shape)).map(|(&at, stride)| at * stride as u64).sum(),
    )
}

fn flat_element(item: &Item, flat: u64) -> Option<Element> {
    let lanes = u64::from(lanes(&item.kind).max(1));
    Some((*item.values().ok()?.get((flat / lanes) as usize)?, (flat % lanes) as u32))
}

/// A scalar if it has no dimensions.
fn shaped(element: Type, shape: Vec<u64>) -> Res<Kind> {
    Kind::dense(if shape.is_empty() { Form::Scalar } else { Form::Vector }, element, shape)
}

/// Combines the last with the first, or with the product of the first two.
fn combine(body: &mut Body, kind: &str, args: &[Number]) -> Res<Vec<Number>> {
    let (&sum, inputs) = args.split_last().expect("there is a sum");
    let inputs: Vec<Number> =
        inputs.iter().map(|&it| (scalar::cast(body, it, sum.1, true), sum.1)).collect();
    let term = match (kind, &inputs[..], sum.1) {
        ("add", [a, b], Type::F32 | Type::F64) => {
            return Ok(vec![(body.apply(Op::FMulAdd, &[a.0, b.0, sum.0]), sum.1)]);
        }
        (_, [_, _], _) => function(body, "mul", &inputs)?,
        _ => inputs[0],
    };
    let name = match kind {
        "and" | "or" | "xor" => format!("{kind}i"),
        "add" if sum.1.is_int() => "addi".into(),
        _ => kind.into(),
    };
    function(body, &name, &[sum, term]).map(|it| vec![it])
}

impl Importer<'_, '_> {
    pub fn scalar_of(&mut self, (source, lane): Element) -> Value {
        if self.out.type_of(source).is_vector() {
            lower::lane(&mut self.out, source, lane)
        } else {
            source
        }
    }

    /// With no lanes, a scalar.
    pub fn row(&mut self, elements: &[Element], lanes: u32) -> Value {
        let (first, ty) = (elements[0].0, self.out.type_of(elements[0].0));
        let second = elements.iter().map(|it| it.0).find(|&it| it != first).unwrap_or(first);
        let has_two = elements.iter().all(|it| it.0 == first || it.0 == second)
            && self.out.type_of(second) == ty;
        match (lanes, has_two, ty.is_vector()) {
            (0, ..) => self.scalar_of(elements[0]),
            (_, true, true)
                if ty.lanes() == lanes
                    && (0..).zip(elements).all(|(lane, it)| *it == (first, lane)) =>
            {
                first
            }
            (_, true, true) => {
                let index = |&(source, lane): &Element| {
                    (lane + ty.lanes() * u32::from(source != first)) as i32
                };
                lower::shuffle(&mut self.out, [first, second], elements.iter().map(index))
            }
            (_, true, false) if first == second => lower::splat(&mut self.out, first, lanes),
            _ => {
                let scalars: Vec<Value> = elements.iter().map(|&it| self.scalar_of(it)).collect();
                lower::vector_of(&mut self.out, &scalars, lanes)
            }
        }
    }

    /// `source` gets each index, and its number in row-major order.
    fn arrange(
        &mut self,
        kind: Kind,
        source: impl Fn(&[u64], u64) -> Option<Element>,
    ) -> Out<Item> {
        let elements: Option<Vec<_>> = kind::indices(&kind.shape)
            .zip(0..)
            .filter(|_| !kind.is_buffer())
            .map(|(index, flat)| source(&index, flat))
            .collect();
        let has_type = |all: &Vec<Element>| {
            !all.is_empty()
                && all.iter().all(|it| self.out.type_of(it.0).element() == kind::held(kind.element))
        };
        let elements = elements.filter(has_type).ok_or_else(|| malformed(self.operation))?;
        let rows = elements
            .chunks(lanes(&kind).max(1) as usize)
            .map(|row| self.row(row, lanes(&kind)))
            .collect();
        Ok(Item { kind, held: Held::Values(rows) })
    }

    /// Each operand names the loops that walk it. The last is the sum.
    fn contract(&mut self, operands: &[(&Item, Vec<usize>)], kind: &str) -> Out<Item> {
        let ((sum, own), inputs) = operands.split_last().expect("there is a sum");
        let mut extents =
            vec![1; operands.iter().flat_map(|it| &it.1).max().map_or(0, |last| last + 1)];
        operands
            .iter()
            .flat_map(|it| it.1.iter().zip(&it.0.kind.shape))
            .for_each(|(&dim, &extent)| extents[dim] = extent);
        let fits = |(item, dims): &(&Item, Vec<usize>)| {
            !item.kind.is_buffer() && dims.iter().map(|&dim| &extents[dim]).eq(&item.kind.shape)
        };
        let others: Vec<u64> = (0..extents.len())
            .map(|dim| if own.contains(&dim) { 1 } else { extents[dim] })
            .collect();
        if !operands.iter().all(fits) {
            return Err(malformed(self.operation));
        } else if others
            .iter()
            .fold(inner_types(&sum.kind).len() as u64, |count, &it| count.saturating_mul(it))
            > MAX_STEPS
        {
            return Err(format!(
                "more than {MAX_STEPS} steps on vectors in one operation are not supported"
            )
            .into());
        }
        let mut sum = (*sum).clone();
        for step in kind::indices(&others) {
            let mut args = Vec::new();
            for (item, dims) in inputs {
                let at = |index: &[u64], dim: &usize| {
                    own.iter().position(|it| it == dim).map_or(step[*dim], |it| index[it])
                };
                let like = Kind { element: item.kind.element, ..sum.kind.clone() };
                args.push(self.arrange(like, |index, _| {
                    element(item, &dims.iter().map(|dim| at(index, dim)).collect::<Vec<_>>())
                })?);
            }
            args.push(sum.clone());
            sum = self
                .each_element(&sum.kind, &args, &|body, args| combine(body, kind, args))?
                .remove(0);
        }
        Ok(sum)
    }

    /// Floats are added and multiplied in order, unless the operation says that they need not be.
    fn reduction(
        &mut self,
        operation: &Operation,
        vector: &Item,
        start: &[Item],
        kind: &str,
    ) -> Out<Item> {
        let is_free = operation
            .word("fastmath")
            .is_some_and(|it| it.contains("reassoc") || it.contains("fast"));
        let is_ordered =
            vector.kind.element.is_float() && matches!(kind, "add" | "mul") && !is_free;
        let (mut vector, ty) = (vector.clone(), vector.kind.element);
        while !is_ordered && vector.kind.count() % 2 == 0 {
            let half = shaped(ty, vec![vector.kind.count() / 2])?;
            let halves = [0, half.count()].map(|first| {
                self.arrange(half.clone(), |_, flat| flat_element(&vector, first + flat))
            });
            let halves = halves.into_iter().collect::<Out<Vec<_>>>()?;
            vector = self
                .each_element(&half, &halves, &|body, args| combine(body, kind, args))?
                .remove(0);
        }
        let mut sum = start.first().map(|it| it.expect(&Kind::scalar(ty)).cloned()).transpose()?;
        for flat in 0..vector.kind.count() {
            let term = self.arrange(Kind::scalar(ty), |_, _| flat_element(&vector, flat))?;
            sum = Some(match sum {
                Some(sum) => self
                    .each_element(&Kind::scalar(ty), &[term, sum], &|body, args| {
                        combine(body, kind, args)
                    })?
                    .remove(0),
                None => term,
            });
        }
        Ok(sum.expect("no vector is empty"))
    }

    /// True where each index is below its bound.
    fn mask(&mut self, kind: Kind, bounds: &[Item]) -> Out<Item> {
        let mut all = self.constant_vector(kind.clone(), &vec![1; kind.count() as usize]);
        for (dim, bound) in bounds.iter().enumerate() {
            let numbers = Kind { element: POINTER, ..kind.clone() };
            let bytes: Vec<u8> = kind::indices(&kind.shape)
                .flat_map(|index| index.get(dim).unwrap_or(&0).to_le_bytes())
                .collect();
            let args = [
                all,
                self.constant_vector(numbers.clone(), &bytes),
                self.arrange(numbers, |_, _| flat_element(bound, 0))?,
            ];
            let narrow = |body: &mut Body, args: &[Number]| {
                let is_below = body.icmp(IntPredicate::Slt, args[1].0, args[2].0);
                Ok(vec![(body.apply(Op::And, &[args[0].0, is_below]), Type::I1)])
            };
            all = self.each_element(&kind, &args, &narrow)?.remove(0);
        }
        Ok(all)
    }

    /// Gives the position that is known, and the lane if only that is not.
    fn position(
        &mut self,
        operation: &Operation,
        within: &Kind,
        mut operands: &[Item],
    ) -> Out<(Vec<u64>, Option<Value>)> {
        let mut items = self.mixed(operation, "static_position", &mut operands)?;
        let is_last = items.len() == within.shape.len();
        let lane = items
            .pop_if(|it| is_last && self.known(it).is_err())
            .map(|it| it.value(POINTER))
            .transpose()?;
        let known = items
            .iter()
            .map(|it| self.known(it).map(|it| it.max(0) as u64).ok())
            .collect::<Option<_>>();
        Ok((known.ok_or("only a position in the last dimension may be dynamic")?, lane))
    }

    pub fn vector(&mut self, operation: &Operation, args: &[Item]) -> Out<Vec<Item>> {
        let name = operation.dialect_and_name().1;
        if args.iter().any(|it| it.kind.is_buffer()) {
            return self.transfer(operation, args).map(Vec::from_iter);
        }
        let result = || {
            stated(operation).and_then(|kind| {
                if kind.is_buffer() { Err(malformed(operation)) } else { Ok(kind) }
            })
        };
        let (kind, all) = (operation.word("kind").unwrap_or("add"), |item: &Item| {
            Vec::from_iter(0..item.kind.shape.len())
        });
        let item = match (name, args) {
            ("fma", [a, b, c]) => self
                .each_element(
                    &c.kind,
                    &[a.expect(&c.kind)?.clone(), b.expect(&c.kind)?.clone(), c.clone()],
                    &|body, args| {
                        let fused = |body: &mut Body| {
                            body.apply(Op::FMulAdd, &[args[0].0, args[1].0, args[2].0])
                        };
                        if matches!(args[2].1, Type::F32 | Type::F64) {
                            Ok(vec![(fused(body), args[2].1)])
                        } else {
                            scalar::named(body, "fma", args)
                        }
                    },
                )?
                .remove(0),
            ("reduction", [vector, start @ ..]) => {
                self.reduction(operation, vector, start, kind)?
            }
            ("multi_reduction", [vector, sum]) => {
                let dims = operation.dims("reduction_dims", vector.kind.shape.len())?;
                self.contract(
                    &[
                        (vector, all(vector)),
                        (sum, all(vector).into_iter().filter(|dim| !dims.contains(dim)).collect()),
                    ],
                    kind,
                )?
            }
            ("contract", [_, _, _]) => {
                let dims = read_maps(operation)?
                    .iter()
                    .map(|map| map.picked().collect())
                    .collect::<Option<Vec<Vec<usize>>>>();
                let dims = dims.filter(|it| it.len() == 3).ok_or_else(|| malformed(operation))?;
                self.contract(&args.iter().zip(dims).collect::<Vec<_>>(), kind)?
            }
            ("outerproduct", [a, b, sum @ ..]) if a.kind.shape.len() == 1 => {
                let like = shaped(a.kind.element, [&a.kind.shape[..], &b.kind.shape].concat())?;
                let mut args = vec![
                    self.arrange(like.clone(), |at, _| element(a, &at[..1]))?,
                    self.arrange(like.clone(), |at, _| element(b, &at[1..]))?,
                ];
                args.extend(sum.first().map(|it| it.expect(&like).cloned()).transpose()?);
                self.each_element(&like, &args, &|body, args| {
                    combine(body, if sum.is_empty() { "mul" } else { kind }, args)
                })?
                .remove(0)
            }
            ("create_mask" | "constant_mask", _)
                if result()?.element == Type::I1 && result()?.form == Form::Vector =>
            {
                let bounds = if args.is_empty() {
                    self.mixed(operation, "mask_dim_sizes", &mut &[][..])?
                } else {
                    args.to_vec()
                };
                self.mask(result()?, &bounds)?
            }
            ("step", []) if (result()?.element, result()?.form) == (POINTER, Form::Vector) => self
                .constant_vector(
                    result()?,
                    &(0..result()?.count()).flat_map(u64::to_le_bytes).collect::<Vec<_>>(),
                ),
            ("bitcast", [from]) => {
                let (kind, rows) = (result()?, from.values()?);
                let types = inner_types(&kind);
                if types.len() != rows.len() || types[0].bits() != self.out.type_of(rows[0]).bits()
                {
                    return Err(malformed(operation));
                }
                let rows = rows
                    .iter()
                    .map(|&row| self.out.convert(Op::Bitcast, types[0], self.out.type_of(row), row))
                    .collect();
                Item { kind, held: Held::Values(rows) }
            }
            ("to_elements", [from]) => {
                return (0..from.kind.count())
                    .map(|flat| {
                        self.arrange(Kind::scalar(from.kind.element), |_, _| {
                            flat_element(from, flat)
                        })
                    })
                    .collect();
            }
            ("deinterleave", [from])
                if lanes(&from.kind).is_multiple_of(2) && lanes(&from.kind) > 0 =>
            {
                let mut shape = from.kind.shape.clone();
                shape[from.kind.shape.len() - 1] /= 2;
                let half = shaped(from.kind.element, shape)?;
                return (0..2)
                    .map(|odd| {
                        self.arrange(half.clone(), |_, flat| flat_element(from, 2 * flat + odd))
                    })
                    .collect();
            }
            _ => self.movement(operation, args)?,
        };
        Ok(vec![item])
    }
}
