//! Moves vectors to and from memory: plainly, with masks or bounds, and by gathering.
//!
//! A contiguous row whose lanes all take part is one access. Any other goes lane by lane, and a lane
//! that is off goes to a stack slot, so that no memory is touched for it.

use bisel_ir::{IntPredicate, Op, Type, Value};
use bisel_mlir::Operation;

use super::Out;
use super::function::{Held, Importer, Item, malformed, stated};
use super::interface::lanes;
use super::vector::element;
use crate::attributes::Attributes;
use crate::kind::{self, held};
use crate::lower::{self, POINTER, with_lanes};
use crate::maps::Map;
use crate::{Body, Form, Id, Kind};

struct Transfer<'t> {
    memory: Item,
    start: &'t [Item],
    kind: Kind,
    /// By dimension of the vector: that of the memory, unless it is broadcast; and whether it may end early.
    dims: Vec<(Option<usize>, bool)>,
    mask: Option<&'t Item>,
    /// For each element, a distance from the start.
    distances: Option<&'t Item>,
}

impl Importer<'_, '_> {
    pub fn transfer(&mut self, operation: &Operation, args: &[Item]) -> Out<Option<Item>> {
        let name = operation.dialect_and_name().1;
        let at = usize::from(matches!(name, "store" | "transfer_write"));
        let buffer =
            args.get(at).filter(|it| it.kind.is_buffer()).ok_or_else(|| malformed(operation))?;
        let (start, rest) = args[at + 1..]
            .split_at_checked(buffer.kind.shape.len())
            .ok_or_else(|| malformed(operation))?;
        let (distances, mask, other, is_store) = match (name, rest) {
            ("load", []) => (None, None, None, false),
            ("store", []) | ("transfer_write", [] | [_]) => {
                (None, rest.first(), Some(&args[0]), true)
            }
            ("transfer_read", [padding, mask @ ..]) => (None, mask.first(), Some(padding), false),
            ("maskedload" | "maskedstore", [mask, other]) => {
                (None, Some(mask), Some(other), name == "maskedstore")
            }
            ("gather" | "scatter", [distances, mask, other]) => {
                (Some(distances), Some(mask), Some(other), name == "scatter")
            }
            _ => return Err(malformed(operation)),
        };
        let kind = match other.filter(|_| is_store) {
            Some(stored) => stored.kind.clone(),
            None => stated(operation)?,
        };
        let (rank, own) = (start.len(), kind.shape.len());
        let mut dims: Vec<_> = match operation.attributes.get("permutation_map") {
            _ if distances.is_some() => vec![None; own],
            Some(map) => Map::read(map)?.picked().collect(),
            None => (rank.saturating_sub(own)..rank).map(Some).collect(),
        }
        .into_iter()
        .map(|dim| (dim, name.starts_with("transfer")))
        .collect();
        dims.iter_mut()
            .zip(operation.integers("in_bounds").unwrap_or_default())
            .for_each(|(dim, is_in)| dim.1 &= is_in == 0);
        let fits = dims.len() == own && dims.iter().all(|it| it.0.is_none_or(|dim| dim < rank));
        if !fits
            || kind.form != Form::Vector
            || other.iter().chain([&buffer]).any(|it| it.kind.element != kind.element)
        {
            return Err(malformed(operation));
        }
        let changed = (is_store && buffer.kind.form == Form::Tensor)
            .then(|| self.changeable(buffer, Some(at)))
            .transpose()?;
        let memory = self.in_memory(changed.as_ref().unwrap_or(buffer))?;
        let transfer = Transfer { memory, start, kind, dims, mask, distances };

        let all: Vec<Vec<u64>> = kind::indices(&transfer.kind.shape).collect();
        let mut rows = Vec::new();
        for indices in all.chunks(lanes(&transfer.kind) as usize) {
            let at = |index: &Vec<u64>| {
                other.and_then(|it| {
                    element(it, if it.kind.form == Form::Scalar { &[] } else { index })
                })
            };
            let elements: Option<Vec<_>> = indices.iter().map(at).collect();
            let other = elements.map(|it| self.row(&it, lanes(&transfer.kind)));
            rows.extend(self.transfer_row(&transfer, indices, other, is_store)?);
        }
        Ok(if is_store {
            changed
        } else {
            Some(Item { kind: transfer.kind, held: Held::Values(rows) })
        })
    }

    /// The address of one element, and the node that says whether it takes part.
    fn locate(&mut self, body: &mut Body, transfer: &Transfer, index: &[u64]) -> Out<(Value, Id)> {
        let (mut indices, mut is_on) = (self.indices(body, transfer.start)?, body.int(Type::I1, 1));
        let mut walked: Vec<(usize, u64, bool)> = transfer
            .dims
            .iter()
            .zip(index)
            .filter_map(|(dim, &at)| Some((dim.0?, at, dim.1)))
            .collect();
        let both = |body: &mut Body, known: Id, more: Id| {
            if body.as_const(known) == Some(1) { more } else { body.apply(Op::And, &[known, more]) }
        };
        for &(dim, at, may_end) in &walked {
            indices[dim] = body.with_int(Op::Add, indices[dim], at as i64);
            if may_end {
                let is_within = body.icmp_with(
                    IntPredicate::Ult,
                    indices[dim],
                    transfer.memory.kind.shape[dim] as i64,
                );
                is_on = both(body, is_on, is_within);
            }
        }
        let scalar = |this: &mut Self, body: &mut Body, item: &Item, index: &[u64]| -> Out<Id> {
            let found = element(item, index)
                .filter(|_| item.kind.element.is_int())
                .ok_or_else(|| item.misplaced())?;
            let value = this.scalar_of(found);
            Ok(this.input(body, value))
        };
        if let Some(mask) = transfer.mask {
            // A transfer's mask is in the order of the memory.
            walked.sort_unstable();
            let in_order: Vec<u64> = walked.iter().map(|it| it.1).collect();
            let bit = scalar(
                self,
                body,
                mask,
                if transfer.distances.is_some() { index } else { &in_order },
            )?;
            let bit = body.convert(Op::Trunc, Type::I1, bit);
            is_on = both(body, is_on, bit);
        }
        let mut address = self.address_of(body, &transfer.memory, &indices)?;
        if let Some(distances) = transfer.distances {
            let distance = scalar(self, body, distances, index)?;
            let distance = body.resize(POINTER, distance, true);
            let bytes = body.with_int(Op::Mul, distance, transfer.kind.size());
            let bytes = self.compute(body, bytes);
            address = self.out.binary(Op::Add, POINTER, address, bytes);
        }
        Ok((address, is_on))
    }

    /// `other` is the row to store, or that whose lanes stand in for those that are not loaded.
    fn transfer_row(
        &mut self,
        transfer: &Transfer,
        indices: &[Vec<u64>],
        other: Option<Value>,
        is_store: bool,
    ) -> Out<Option<Value>> {
        let (count, ty) = (indices.len() as u32, held(transfer.kind.element));
        let stored = if ty == Type::I1 { Type::I8 } else { ty };
        let access = |this: &mut Self, address: Value, value: Option<Value>, lanes: u32| {
            let (own, in_memory) = (with_lanes(ty, lanes), with_lanes(stored, lanes));
            let Some(value) = value.filter(|_| is_store) else {
                let loaded = this.out.load(in_memory, address, lower::flags_for(stored));
                return Some(this.out.convert(Op::Trunc, own, in_memory, loaded));
            };
            let value = this.out.convert(Op::ZExt, in_memory, own, value);
            this.out.store(in_memory, value, address, lower::flags_for(stored));
            None
        };
        let Held::View(view) = &transfer.memory.held else { unreachable!("it is in memory") };
        let mut join = None;
        if transfer.mask.is_none()
            && transfer.dims.last().and_then(|it| it.0).is_some_and(|dim| view.strides[dim] == 1)
        {
            let mut body = Body::default();
            let (first, last) = (
                self.locate(&mut body, transfer, &indices[0])?,
                self.locate(&mut body, transfer, &indices[indices.len() - 1])?,
            );
            let are_on = body.apply(Op::And, &[first.1, last.1]);
            if body.as_const(are_on) == Some(1) {
                return Ok(access(self, first.0, other, count));
            }
            let are_on = self.compute(&body, are_on);
            let (otherwise, end) = (self.fork(are_on), self.out.create_block());
            let row = access(self, first.0, other, count);
            lower::jump(&mut self.out, end, row.as_slice());
            self.out.start_block(otherwise);
            join = Some(end);
        }
        let (spare, mut scalars) = (self.out.stack_slot(8, 3), Vec::new());
        for (lane, index) in (0..).zip(indices) {
            let (mut body, other) = (Body::default(), other.map(|row| self.scalar_of((row, lane))));
            let (address, is_on) = self.locate(&mut body, transfer, index)?;
            let is_on = self.compute(&body, is_on);
            let address = self.out.select(POINTER, is_on, address, spare);
            let loaded = access(self, address, other, 0);
            scalars.extend(
                loaded.map(|it| other.map_or(it, |other| self.out.select(ty, is_on, it, other))),
            );
        }
        let row = (!is_store).then(|| lower::vector_of(&mut self.out, &scalars, count));
        let Some(end) = join else { return Ok(row) };
        lower::jump(&mut self.out, end, row.as_slice());
        Ok(lower::start_like(&mut self.out, end, row.as_slice()).pop())
    }
}
