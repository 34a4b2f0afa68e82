//! The `memref` dialect, and scalar accesses to any buffer.
//!
//! A memref is the address of its first element, and strides that are known here even where its
//! type leaves them open.

use bisel_ir::{Op, Type, Value};
use bisel_mlir::Operation;

use super::Out;
use super::function::{Held, Importer, Item, View, malformed, stated};
use crate::attributes::{Attributes, Res, invalid};
use crate::kind::{check_reach, dense_strides};
use crate::lower::{self, POINTER};
use crate::{Body, Form, Id, Kind, PADDING};

pub fn alignment(operation: &Operation) -> Res<u64> {
    match operation
        .attributes
        .get("alignment")
        .map(|_| operation.integer("alignment"))
        .transpose()?
    {
        None => Ok(PADDING),
        Some(bytes @ 1..=0x1000_0000) if bytes.count_ones() == 1 => Ok(PADDING.max(bytes as u64)),
        _ => Err(invalid("alignment")),
    }
}

/// The strides with which the same elements have another shape.
fn reshaped(shape: &[u64], strides: &[i64], wanted: &[u64]) -> Option<Vec<i64>> {
    let mut old = shape.iter().zip(strides).rev().filter(|it| *it.0 != 1);
    // Of the run of evenly spaced elements at hand: how many steps are left, and their stride.
    let (mut left, mut stride, mut found) = (1, 1, Vec::new());
    for &extent in wanted.iter().rev() {
        while left % extent != 0 {
            let (&more, &next) = old.next()?;
            stride =
                if left == 1 { next } else { (next == stride * left as i64).then_some(stride)? };
            left *= more;
        }
        found.insert(0, stride);
        (left, stride) = (left / extent, stride * extent as i64);
    }
    (left == 1 && old.next().is_none()).then_some(found)
}

impl Importer<'_, '_> {
    pub fn load(&mut self, from: &Item, indices: &[Item]) -> Out<Item> {
        let (from, mut body) = (self.in_memory(from)?, Body::default());
        let indices = self.indices(&mut body, indices)?;
        let element = self.element(&mut body, &from, &indices)?;
        Ok(Item::scalar(from.kind.element, self.compute(&body, element)))
    }

    pub fn store(&mut self, value: &Item, to: &Item, indices: &[Item]) -> Out<()> {
        let (to, mut body) = (self.in_memory(to)?, Body::default());
        let indices = self.indices(&mut body, indices)?;
        self.store_at(&mut body, value, &to, &indices)
    }

    pub fn store_at(
        &mut self,
        body: &mut Body,
        value: &Item,
        to: &Item,
        indices: &[Id],
    ) -> Out<()> {
        let element = self.input(body, value.value(to.kind.element)?);
        let (element, address) = (body.storable(element), self.address_of(body, to, indices)?);
        let (ty, value) = (body.ty(element), self.compute(body, element));
        self.out.store(ty, value, address, lower::flags_for(ty));
        Ok(())
    }

    fn advance(&mut self, address: Value, count: &Item, size: i64) -> Out<Value> {
        let size = self.out.int(POINTER, size);
        let bytes = self.out.binary(Op::Mul, POINTER, count.value(POINTER)?, size);
        Ok(self.out.binary(Op::Add, POINTER, address, bytes))
    }

    pub fn memref(&mut self, operation: &Operation, args: &[Item]) -> Out<Option<Item>> {
        let is_memref = |item: &Item| item.kind.form == Form::MemRef;
        match (operation.dialect_and_name().1, args) {
            ("load", [from, indices @ ..]) if is_memref(from) => self.load(from, indices).map(Some),
            ("store", [value, to, indices @ ..]) if is_memref(to) => {
                self.store(value, to, indices).map(|()| None)
            }
            ("copy", [from, to]) if is_memref(to) => {
                self.copy(from.expect(&to.kind)?, to).map(|()| None)
            }
            ("assume_alignment", [only]) if is_memref(only) => Ok(Some(only.clone())),
            ("dealloc", [Item { held: Held::View(view), .. }]) => {
                lower::call_library(&mut self.out, "free", &[view.allocated], None);
                Ok(None)
            }
            _ => {
                let kind = stated(operation)?;
                let view = match args.split_first() {
                    None => self.new_view(operation, &kind)?,
                    Some((from, rest)) => self.derived_view(operation, &kind, from, rest)?,
                };
                check_reach(view.strides.iter().copied().zip(kind.shape.iter().copied()))?;
                let mut strides = kind.strides.iter().zip(&view.strides).zip(&kind.shape);
                let agrees = strides.all(|((stated, &own), &extent)| {
                    extent <= 1 || stated.is_none_or(|it| it == own)
                });
                match agrees && kind.form == Form::MemRef && view.strides.len() == kind.shape.len()
                {
                    true => Ok(Some(Item { kind, held: Held::View(view) })),
                    false => Err(format!(
                        "the result has the strides {:?}, which are not those of its type",
                        view.strides
                    )
                    .into()),
                }
            }
        }
    }

    fn new_view(&mut self, operation: &Operation, kind: &Kind) -> Out<View> {
        let (strides, offset) = (kind.static_strides()?, kind.offset.unwrap_or(0));
        let spans = strides
            .iter()
            .zip(&kind.shape)
            .map(|(stride, &extent)| stride * (extent as i64 - 1).max(0));
        let bytes = ((offset + spans.sum::<i64>() + 1) * kind.size()) as u64;
        let [allocated, start] = match operation.dialect_and_name().1 {
            _ if strides.iter().chain([&offset]).any(|&it| it < 0) => {
                return Err("new memory cannot have a negative stride or offset".into());
            }
            "alloc" => lower::allocate(&mut self.out, bytes, alignment(operation)?),
            // Only through a join can one turn of a loop reach the memory of another.
            "alloca" if self.memref_joins > 0 => {
                let size = self.out.int(POINTER, bytes as i64);
                [self.out.push(Op::Alloca, POINTER, [size.0, alignment(operation)?.ilog2(), 0]); 2]
            }
            "alloca" => [self.out.stack_slot(bytes, alignment(operation)?.ilog2() as u8); 2],
            "get_global" => {
                let name = operation.symbol("name")?;
                let global = self.unit.globals.get(name).filter(|it| {
                    it.1.is_like(kind) && (offset, &strides) == (0, &dense_strides(&kind.shape))
                });
                let global = global.ok_or_else(|| {
                    format!("there is no global `{}` of this type", String::from_utf8_lossy(name))
                })?;
                [self.out.symbol_addr(global.0, 0); 2]
            }
            _ => return Err(malformed(operation)),
        };
        Ok(View { allocated, data: self.out.offset(start, offset * kind.size()), strides })
    }

    /// `arith.select` between two memrefs.
    pub fn choose_view(&mut self, condition: &Item, [a, b]: [&Item; 2]) -> Out<Item> {
        let (Held::View(first), Held::View(second)) = (&a.held, &b.expect(&a.kind)?.held) else {
            return Err(a.misplaced());
        };
        if first.strides != second.strides {
            return Err("a choice between memrefs with different strides is not supported".into());
        }
        let condition = condition.value(Type::I1)?;
        let [allocated, data] = [(first.allocated, second.allocated), (first.data, second.data)]
            .map(|(a, b)| self.out.ternary(Op::Select, POINTER, condition, a, b));
        Ok(Item {
            kind: a.kind.clone(),
            held: Held::View(View { allocated, data, strides: first.strides.clone() }),
        })
    }

    fn derived_view(
        &mut self,
        operation: &Operation,
        kind: &Kind,
        from: &Item,
        mut rest: &[Item],
    ) -> Out<View> {
        let (Held::View(view), name) = (&from.held, operation.dialect_and_name().1) else {
            return Err(malformed(operation));
        };
        let (data, strides) = match (name, rest) {
            ("view", [shift]) if from.kind.size() == 1 => {
                (self.advance(view.data, shift, 1)?, dense_strides(&kind.shape))
            }
            _ if kind.element != from.kind.element => return Err(malformed(operation)),
            ("cast", []) if kind.shape == from.kind.shape => (view.data, view.strides.clone()),
            ("expand_shape" | "collapse_shape" | "reshape", _)
                if kind.count() == from.kind.count() =>
            {
                let strides = if kind.count() == 0 {
                    Some(dense_strides(&kind.shape))
                } else {
                    reshaped(&from.kind.shape, &view.strides, &kind.shape)
                };
                (view.data, strides.ok_or("these dimensions are not contiguous")?)
            }
            ("subview", _) => {
                let (slice, mut body) = (self.slice(operation, &from.kind, rest)?, Body::default());
                let offsets = self.indices(&mut body, &slice.offsets)?;
                let stride = |dim: usize| view.strides[dim].saturating_mul(slice.strides[dim]);
                (
                    self.address_of(&mut body, from, &offsets)?,
                    slice.kept(&kind.shape)?.into_iter().map(stride).collect(),
                )
            }
            ("reinterpret_cast", _) => {
                let old = from.kind.offset.ok_or("the offset of the source must be static")?;
                let [offset] = &self.mixed(operation, "static_offsets", &mut rest)?[..] else {
                    return Err(malformed(operation));
                };
                self.known_list(operation, "static_sizes", &mut rest)?;
                let start = self.out.offset(view.data, -old * kind.size());
                (
                    self.advance(start, offset, kind.size())?,
                    self.known_list(operation, "static_strides", &mut rest)?,
                )
            }
            _ => return Err(malformed(operation)),
        };
        Ok(View { allocated: view.allocated, data, strides })
    }
}
