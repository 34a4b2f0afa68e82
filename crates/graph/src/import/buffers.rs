//! Tensors: the nests that wait to compute them, and the memory that they get.
//!
//! Nests wait until scalar code needs a tensor, or control flow or a memref comes. A *flush* then
//! fuses them, and calls what is left. Only a tensor that is stored gets memory: a slot in the
//! function's workspace, which is reused once nothing holds or reads the tensor. No nest waits across
//! the end of a block.

use std::ops::Range;

use bisel_ir::{Tail, Value};
use rustc_hash::FxHashMap;

use super::Out;
use super::function::{Held, Importer, Item, View};
use crate::fuse::{self, Pending};
use crate::kind::{dense_strides, held};
use crate::lower::{self, POINTER};
use crate::{
    Access, Affine, Body, Id, Kernel, Kind, Nest, Node, Origin, PADDING, Passed, Place, Store,
};

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    None,
    Slot(u64),
    /// Not ours to change, unless it is a result.
    Address(Value),
}

struct Tensor {
    bytes: u64,
    storage: Storage,
    is_defined: bool,
    holders: u32,
    /// The joins that keep its slot, since an edge may write it again.
    pins: u32,
}

pub struct Buffers {
    workspace: Value,
    pub size: u64,
    /// The addresses and scalars that are the function's arguments or results.
    pub origins: FxHashMap<Value, Origin>,
    tensors: Vec<Tensor>,
    pending: Vec<Pending>,
    /// The slots that are taken, in order, each with its tensor.
    slots: Vec<(Range<u64>, u32)>,
}

impl Buffers {
    pub fn new(workspace: Value) -> Buffers {
        let (origins, tensors, pending, slots) = Default::default();
        Buffers { workspace, size: 0, origins, tensors, pending, slots }
    }

    fn give_slot(&mut self, id: u32) {
        let tensor = &mut self.tensors[id as usize];
        if tensor.storage != Storage::None {
            return;
        }
        let size = tensor.bytes.max(1).next_multiple_of(PADDING);
        let end_before = |index: usize| index.checked_sub(1).map_or(0, |it| self.slots[it].0.end);
        let fits = |&index: &usize| {
            self.slots.get(index).is_none_or(|next| end_before(index) + size <= next.0.start)
        };
        let index = (0..).find(fits).expect("there is room after the last");
        let start = end_before(index);
        self.slots.insert(index, (start..start + size, id));
        (tensor.storage, self.size) = (Storage::Slot(start), self.size.max(start + size));
    }

    fn is_wanted(&self, id: u32) -> bool {
        let tensor = &self.tensors[id as usize];
        tensor.holders > 0 || tensor.pins > 0
    }

    fn describe(&self, place: Place, value: Value) -> Passed {
        let id = if let Place::Tensor(id) = place { Some(id) } else { None };
        let tensor = id.map(|id| &self.tensors[id as usize]);
        let is_padded = tensor.is_some_and(|it| matches!(it.storage, Storage::Slot(_)));
        let otherwise = if is_padded { Origin::Temporary } else { Origin::Computed };
        Passed {
            place,
            origin: self.origins.get(&value).copied().filter(|_| !is_padded).unwrap_or(otherwise),
            bytes: tensor.map(|it| it.bytes),
            is_padded,
            outlives: id.is_none_or(|id| self.is_wanted(id)),
        }
    }

    /// Lets an elementwise nest write over an input that nothing else will read.
    fn reuse_input(&mut self, nest: &Nest, is_dead: impl Fn(u32) -> bool) {
        let ([Store { access: to, value }], true) = (&nest.stores[..], nest.sums.is_empty()) else {
            return;
        };
        let Place::Tensor(output) = to.place else { return };
        let suits = |id: u32| {
            let mut loads =
                nest.body.loads().filter(|it| it.1.place == Place::Tensor(id)).peekable();
            let is_same = |(load, from): (Id, &Access)| {
                (&from.at, from.extra, nest.body.ty(load).bytes())
                    == (&to.at, None, nest.body.ty(*value).bytes())
            };
            loads.peek().is_some() && loads.all(is_same) && is_dead(id) && !self.is_wanted(id)
        };
        let found = self.slots.iter().position(|slot| suits(slot.1));
        if let Some(index) =
            found.filter(|_| self.tensors[output as usize].storage == Storage::None)
        {
            self.tensors[output as usize].storage = Storage::Slot(self.slots[index].0.start);
            self.slots[index].1 = output;
        }
    }
}

fn id_of(item: &Item) -> Option<u32> {
    if let Held::Tensor(Place::Tensor(id)) = item.held { Some(id) } else { None }
}

impl Importer<'_, '_> {
    fn state(&mut self, item: &Item) -> Option<&mut Tensor> {
        self.buffers.tensors.get_mut(id_of(item)? as usize)
    }

    /// Its contents are undefined.
    pub fn new_tensor(&mut self, kind: Kind) -> Item {
        let (tensors, bytes) = (&mut self.buffers.tensors, kind.bytes());
        tensors.push(Tensor {
            bytes,
            storage: Storage::None,
            is_defined: false,
            holders: 0,
            pins: 0,
        });
        Item { kind, held: Held::Tensor(Place::Tensor(tensors.len() as u32 - 1)) }
    }

    pub fn tensor_at(&mut self, kind: Kind, address: Value) -> Item {
        let item = self.new_tensor(kind);
        self.state(&item)
            .into_iter()
            .for_each(|it| (it.storage, it.is_defined) = (Storage::Address(address), true));
        item
    }

    /// Has a tensor that is not stored yet go to that address. Gives whether it could.
    pub fn direct(&mut self, item: &Item, address: Value) -> bool {
        let unstored = self.state(item).filter(|it| it.storage == Storage::None && it.is_defined);
        unstored.map(|it| it.storage = Storage::Address(address)).is_some()
    }

    pub fn hold(&mut self, item: &Item) {
        self.state(item).into_iter().for_each(|it| it.holders += 1);
    }

    pub fn release(&mut self, item: &Item) {
        self.state(item).into_iter().for_each(|it| it.holders -= 1);
    }

    pub fn pin(&mut self, item: &Item, is_pinned: bool) {
        id_of(item).into_iter().for_each(|id| self.buffers.give_slot(id));
        self.state(item).into_iter().for_each(|it| {
            (it.pins, it.is_defined) = (if is_pinned { it.pins + 1 } else { it.pins - 1 }, true)
        });
    }

    /// Takes a tensor from its name, for a join to write over, if the operation at hand is the last to need it.
    pub fn surrender(&mut self, name: &str) -> Option<Item> {
        let item = self.names.get(name).filter(|_| self.dying.contains(&name))?.clone();
        self.state(&item)
            .filter(|it| it.holders == 1 && !matches!(it.storage, Storage::Address(_)))?;
        self.forget(name);
        Some(item)
    }

    pub fn is_undefined(&self, item: &Item) -> bool {
        id_of(item).is_some_and(|id| !self.buffers.tensors[id as usize].is_defined)
    }

    pub fn access(&self, body: &mut Body, item: &Item, indices: &[Id]) -> Out<Access> {
        let (place, strides) = match &item.held {
            Held::Tensor(place) => (*place, dense_strides(&item.kind.shape)),
            Held::View(view) => (Place::Address(view.data.0), view.strides.clone()),
            Held::Values(_) => return Err(item.misplaced()),
        };
        if indices.len() != strides.len() {
            return Err(format!("{} indices do not fit a `{}`", indices.len(), item.kind).into());
        }
        Ok(body.access(
            place,
            indices.iter().zip(strides).map(|(&index, stride)| (index, stride * item.kind.size())),
        ))
    }

    /// A scalar is its own element.
    pub fn element(&self, body: &mut Body, item: &Item, indices: &[Id]) -> Out<Id> {
        if !item.kind.is_buffer() {
            return Ok(self.number(body, item)?.0);
        }
        let (access, ty) = (self.access(body, item, indices)?, held(item.kind.element));
        Ok(if self.is_undefined(item) { body.bits(ty, 0) } else { body.load(ty, access) })
    }

    /// Lets a nest wait, unless memory that scalar code may change has a part in it.
    pub fn add_nest(&mut self, nest: Nest, is_whole: bool) -> Out<()> {
        for store in &nest.stores {
            if let Place::Tensor(id) = store.access.place {
                self.buffers.tensors[id as usize].is_defined = true;
            }
        }
        let nest = nest.pruned();
        let is_urgent = nest.accesses().any(|it| matches!(it.0.place, Place::Address(_)));
        let (operation, span) = (self.operation.name.to_string(), self.operation.span);
        self.buffers.pending.push(Pending { nest, is_whole, operation, span, fused: 0 });
        if is_urgent { self.flush() } else { Ok(()) }
    }

    /// Stores to `to` at each point of a shape. `point` gives the indices and the element.
    pub fn write(
        &mut self,
        to: &Item,
        shape: &[u64],
        is_whole: bool,
        point: impl FnOnce(&Self, &mut Body, Vec<Id>) -> Out<(Vec<Id>, Id)>,
    ) -> Out<()> {
        let mut nest = Nest::over(shape);
        let counters = (0..shape.len()).map(|dim| nest.body.index(Affine::counter(dim))).collect();
        let (indices, element) = point(self, &mut nest.body, counters)?;
        let (access, value) =
            (self.access(&mut nest.body, to, &indices)?, nest.body.storable(element));
        nest.stores.push(Store { access, value });
        self.hold(to);
        let outcome = if shape.contains(&0) { Ok(()) } else { self.add_nest(nest, is_whole) };
        self.release(to);
        outcome
    }

    pub fn tabulate(
        &mut self,
        kind: Kind,
        element: impl FnOnce(&Self, &mut Body, &[Id]) -> Out<Id>,
    ) -> Out<Item> {
        let item = self.new_tensor(kind);
        self.write(&item, &item.kind.shape, true, |this, body, at| {
            element(this, body, &at).map(|it| (at, it))
        })?;
        Ok(item)
    }

    pub fn copy(&mut self, from: &Item, to: &Item) -> Out<()> {
        match self.is_undefined(from) {
            true => Ok(()),
            false => self.write(to, &to.kind.shape, false, |this, body, at| {
                this.element(body, from, &at).map(|it| (at, it))
            }),
        }
    }

    /// A tensor with the same contents that may be changed: this one, if nothing can tell.
    /// `operand` is its place among those of the operation at hand.
    pub fn changeable(&mut self, item: &Item, operand: Option<usize>) -> Out<Item> {
        let operands = &self.operation.operands;
        let is_last = |name: &str| {
            self.dying.contains(&name) && operands.iter().filter(|it| it.name == name).count() == 1
        };
        let holders = u32::from(operand.is_some_and(|index| is_last(&operands[index].name)));
        let is_ours = self
            .state(item)
            .is_some_and(|it| it.holders == holders && !matches!(it.storage, Storage::Address(_)));
        let (Held::Tensor(place), true) = (&item.held, is_ours) else {
            let copy = self.new_tensor(item.of_form(crate::Form::Tensor)?.kind.clone());
            return self.copy(item, &copy).map(|()| copy);
        };
        if self.buffers.pending.iter().any(|it| it.nest.reads(*place)) {
            self.flush()?;
        }
        self.buffers
            .pending
            .iter_mut()
            .filter(|it| it.nest.writes(*place))
            .for_each(|it| it.is_whole = false);
        Ok(item.clone())
    }

    /// A tensor's memory, for scalar code; any other item as it is.
    pub fn in_memory(&mut self, item: &Item) -> Out<Item> {
        let Held::Tensor(place) = item.held else { return Ok(item.clone()) };
        if self.buffers.pending.iter().any(|it| it.nest.writes(place)) {
            self.hold(item);
            self.flush()?;
            self.release(item);
        }
        self.state(item).into_iter().for_each(|it| it.is_defined = true);
        let data = self.address(place);
        let view = View { allocated: data, data, strides: dense_strides(&item.kind.shape) };
        Ok(Item { kind: item.kind.clone(), held: Held::View(view) })
    }

    fn address(&mut self, place: Place) -> Value {
        let program = &mut self.unit.program;
        match place {
            Place::Tensor(id) => {
                self.buffers.give_slot(id);
                match self.buffers.tensors[id as usize].storage {
                    Storage::Slot(start) => self.out.offset(self.buffers.workspace, start as i64),
                    Storage::Address(address) => address,
                    Storage::None => unreachable!("it has just got a slot"),
                }
            }
            Place::Constant(id) => {
                self.out.symbol_addr(program.constants.symbol(id, &mut program.module), 0)
            }
            Place::Address(value) => Value(value),
            _ => unreachable!("only kernels have other places"),
        }
    }

    pub fn flush(&mut self) -> Out<()> {
        let pending = std::mem::take(&mut self.buffers.pending);
        let nests = fuse::run(
            pending,
            &|place| !matches!(place, Place::Tensor(id) if !self.buffers.is_wanted(id)),
        );
        let (run, mut last) = (self.unit.program.kernels.len(), FxHashMap::default());
        for (index, it) in nests.iter().enumerate() {
            last.extend(it.nest.accesses().map(|(access, _)| (access.place, index)));
        }
        for (index, it) in nests.into_iter().enumerate() {
            let ends_before =
                |id: u32, end: usize| last.get(&Place::Tensor(id)).is_none_or(|&last| last < end);
            let mut slots = std::mem::take(&mut self.buffers.slots);
            slots.retain(|slot| self.buffers.is_wanted(slot.1) || !ends_before(slot.1, index));
            self.buffers.slots = slots;
            if it.is_whole {
                self.buffers.reuse_input(&it.nest, |id| ends_before(id, index + 1));
            }
            self.launch(it, run)?;
        }
        Ok(())
    }

    fn launch(
        &mut self,
        Pending { nest, operation, span, fused, .. }: Pending,
        run: usize,
    ) -> Out<()> {
        // A scalar is like the place at its value.
        let mut passed: Vec<Place> = Vec::new();
        let mut number = |place: Place| {
            let index = passed.iter().position(|&it| it == place).unwrap_or(passed.len());
            passed.extend((index == passed.len()).then_some(place));
            index as u32
        };
        let mut nest = nest.rewritten(|body, _, mut node, ty| {
            match &mut node {
                Node::Input(value) => *value = number(Place::Address(*value)),
                Node::Load(Access { place: Place::Constant(_), .. }) => {}
                Node::Load(access) => access.place = Place::Argument(number(access.place)),
                _ => {}
            }
            body.add(node, ty)
        });
        nest.stores
            .iter_mut()
            .for_each(|it| it.access.place = Place::Argument(number(it.access.place)));
        let args: Vec<Value> = passed.iter().map(|&place| self.address(place)).collect();
        let params = args.iter().map(|&arg| self.out.type_of(arg)).collect();
        let passed = passed
            .iter()
            .zip(&args)
            .map(|(&place, &arg)| self.buffers.describe(place, arg))
            .collect();
        let short = operation.split_once('.').map_or("", |it| it.1);
        let symbol = self
            .unit
            .add_part(self.name, &format!("{}.{short}", self.unit.program.kernels.len()))?;
        self.unit.program.kernels.push(Kernel {
            symbol,
            nest,
            params,
            passed,
            run,
            operation,
            span,
            fused,
        });
        let callee = self.out.symbol_addr(symbol, 0);
        lower::call(&mut self.out, callee, &args, None, Tail::No);
        Ok(())
    }

    /// The address of an element of something that is in memory.
    pub fn address_of(&mut self, body: &mut Body, item: &Item, indices: &[Id]) -> Out<Value> {
        let Access { place, at, extra } = self.access(body, item, indices)?;
        let parts = [extra.map(|extra| self.compute(body, extra)), Some(self.address(place))];
        let sum = parts
            .into_iter()
            .flatten()
            .reduce(|extra, base| self.out.binary(bisel_ir::Op::Add, POINTER, base, extra));
        Ok(self.out.offset(sum.expect("there is a base"), at.constant))
    }
}
