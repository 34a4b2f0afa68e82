//! Turns a structured operation, which is maps and a payload, into nests.
//!
//! A dimension reduces if an output does not depend on it, whatever the operation calls it. What no
//! nest can say is left to `loops`.

use bisel_ir::{Op, Type};
use bisel_mlir::Block;
use rustc_hash::FxHashMap;

use super::Out;
use super::elementwise::on_numbers;
use super::function::{Importer, Item};
use crate::attributes::{Attributes, Res};
use crate::fuse::MAX_NODES;
use crate::kind::held;
use crate::maps::Map;
use crate::nest::takes_any_order;
use crate::scalar::Number;
use crate::{Affine, Body, Form, Id, Kind, Nest, Node, Role, Store, Sum};

pub type Operand = (Item, Map);
/// From the elements of the inputs and of the one output, to the output's new element.
pub type Rule<'r> = Box<dyn Fn(&mut Body, &[Number]) -> Res<Number> + 'r>;

pub enum Payload<'d, 'r> {
    /// It takes the operands' elements. It may leave out those of the outputs.
    Region(&'d Block<'d>),
    /// It takes the counters.
    Indexed(&'d Block<'d>),
    Rule(Rule<'r>),
}

/// Stands for the element of an output that the nest at hand does not compute.
const FOREIGN: Node = Node::Input(u32::MAX);

fn extents(operands: &[Operand]) -> Res<Vec<u64>> {
    let mut extents = vec![None; operands[0].1.inputs];
    for (index, (item, map)) in operands.iter().enumerate() {
        let mut picked =
            map.picked().zip(&item.kind.shape).filter_map(|(dim, &extent)| Some((dim?, extent)));
        if (map.inputs, map.rank()) != (extents.len(), item.kind.shape.len())
            || item.kind.form == Form::Vector
            || picked.any(|(dim, extent)| *extents[dim].get_or_insert(extent) != extent)
        {
            return Err(format!(
                "operand {} is a `{}`, which does not fit the others",
                index + 1,
                item.kind
            ));
        }
    }
    let extents: Vec<u64> = extents
        .into_iter()
        .collect::<Option<_>>()
        .ok_or("no operand gives the extent of one of the loops")?;
    for (index, (item, map)) in operands.iter().enumerate().filter(|_| !extents.contains(&0)) {
        if !map
            .affines()
            .iter()
            .zip(&item.kind.shape)
            .all(|(at, &size)| at.as_ref().is_none_or(|at| is_within(at, &extents, size)))
        {
            return Err(format!(
                "operand {} is a `{}`, which the loops would go beyond",
                index + 1,
                item.kind
            ));
        }
    }
    Ok(extents)
}

fn is_within(index: &Affine, extents: &[u64], size: u64) -> bool {
    let (low, high) = index.range(|dim| extents[dim]);
    low >= 0 && high < size.into()
}

/// The dimensions that an output depends on, if they take it through all of its elements once.
fn own_dims((item, map): &Operand) -> Option<u64> {
    let mut dims = 0;
    for (dim, &extent) in map.picked().zip(&item.kind.shape) {
        let own = dim.map_or(0, |dim| 1 << dim);
        (dims & own == 0 && (own != 0 || extent == 1)).then(|| dims |= own)?;
    }
    Some(dims)
}

/// The next value of a sum of halves that is carried as an `f32`, with neither it nor a product rounded.
fn unrounded(body: &mut Body, next: Id, half: Type, carried: Id) -> Id {
    let inner = |body: &Body, id: Id| match *body.node(id) {
        Node::Widen(_, narrow) => {
            if let Node::Narrow(_, inner) = *body.node(narrow) {
                inner
            } else {
                id
            }
        }
        _ => id,
    };
    let widened = body.add(Node::Widen(half, next), Type::F32);
    match body.node(inner(body, widened)).clone() {
        Node::Apply(op, args, _)
            if takes_any_order(op) && args.iter().any(|&it| inner(body, it) == carried) =>
        {
            let is_exact = |id: &Id| *id == carried || body.args_of(Op::FMul, *id).is_some();
            let args: Vec<Id> = args
                .iter()
                .map(|&it| Some(inner(body, it)).filter(is_exact).unwrap_or(it))
                .collect();
            body.apply(op, &args)
        }
        _ => widened,
    }
}

impl<'d> Importer<'d, '_> {
    /// Gives the new value of each output that is a tensor.
    pub fn structured(
        &mut self,
        inputs: Vec<Operand>,
        outputs: Vec<Operand>,
        payload: &Payload<'d, '_>,
    ) -> Out<Vec<Item>> {
        if outputs.is_empty() || outputs.iter().any(|it| !it.0.kind.is_buffer()) {
            return Err("the outputs must be tensors or memrefs, and there must be one".into());
        }
        let (count, operands) = (inputs.len(), [inputs, outputs].concat());
        let extents = extents(&operands)?;
        let is_tensor = |item: &Item| item.kind.form == Form::Tensor;
        let target = |(item, _): &Operand| {
            if is_tensor(item) { self.new_tensor(item.kind.clone()) } else { item.clone() }
        };
        let targets: Vec<Item> = operands[count..].iter().map(target).collect();
        let dims: Option<Vec<u64>> = operands[count..].iter().map(own_dims).collect();
        let nests = dims.filter(|_| !extents.contains(&0)).and_then(|dims| {
            let firsts: Vec<usize> =
                (0..dims.len()).filter(|&index| !dims[..index].contains(&dims[index])).collect();
            let nest = |&first: &usize| {
                self.nest(&extents, &operands, &targets, payload, &dims, dims[first])
            };
            (firsts.len() == 1 || targets.iter().all(is_tensor))
                .then(|| firsts.iter().map(nest).collect::<Option<Vec<_>>>())?
        });
        let targets = match nests {
            Some(nests) => {
                targets.iter().for_each(|it| self.hold(it));
                nests
                    .into_iter()
                    .try_for_each(|nest| self.add_nest(nest, targets.iter().all(is_tensor)))?;
                targets.iter().for_each(|it| self.release(it));
                targets
            }
            None => self.scalar_loops(&extents, operands, count, payload)?,
        };
        Ok(targets.into_iter().filter(is_tensor).collect())
    }

    /// For the outputs whose dimensions are `parallel`. What is not valid gives `None` too.
    fn nest(
        &self,
        extents: &[u64],
        operands: &[Operand],
        targets: &[Item],
        payload: &Payload,
        dims: &[u64],
        parallel: u64,
    ) -> Option<Nest> {
        let (mut nest, count) = (Nest::over(extents), operands.len() - targets.len());
        nest.dims
            .iter_mut()
            .enumerate()
            .filter(|it| parallel >> it.0 & 1 == 0)
            .for_each(|it| it.1.role = Role::Reducing);
        let (reduces, body) = (nest.mask_of(Role::Reducing) != 0, &mut nest.body);
        let counters: Vec<Id> =
            (0..extents.len()).map(|dim| body.index(Affine::counter(dim))).collect();
        let (mut args, mut own) = (Vec::new(), Vec::new());
        for (index, (item, map)) in operands.iter().enumerate() {
            let (indices, ty) = (map.apply(body, &counters), item.kind.element);
            let mut element = self.element(body, item, &indices).ok()?;
            match index.checked_sub(count) {
                Some(output) if dims[output] != parallel => element = body.add(FOREIGN, held(ty)),
                Some(output) => {
                    let start = crate::scalar::widened(body, (element, ty));
                    let carried = body.add(Node::Carried(own.len() as u32), body.ty(start));
                    if reduces {
                        element = if held(ty) == ty {
                            carried
                        } else {
                            body.add(Node::Narrow(ty, carried), held(ty))
                        };
                    }
                    own.push((
                        output,
                        self.access(body, &targets[output], &indices).ok()?,
                        start,
                        carried,
                    ));
                }
                None => {}
            }
            args.push((element, ty));
        }
        let yielded = match payload {
            Payload::Rule(rule) => vec![rule(body, &args).ok()?],
            Payload::Region(block) => self.expression(
                body,
                block,
                &args[..if block.arguments.len() == count { count } else { args.len() }],
                extents,
            )?,
            Payload::Indexed(block) => self.expression(
                body,
                block,
                &counters.iter().map(|&it| (it, Type::I64)).collect::<Vec<_>>(),
                extents,
            )?,
        };
        yielded.iter().map(|it| it.1).eq(targets.iter().map(|it| it.kind.element)).then_some(())?;
        for (output, access, start, carried) in own {
            let (mut value, ty) = yielded[output];
            if reduces {
                let total = body.add(Node::Total(nest.sums.len() as u32), body.ty(carried));
                nest.sums.push(Sum {
                    start,
                    next: if held(ty) == ty { value } else { unrounded(body, value, ty, carried) },
                });
                value = if held(ty) == ty {
                    total
                } else {
                    body.add(Node::Narrow(ty, total), held(ty))
                };
            }
            nest.stores.push(Store { access, value: body.storable(value) });
        }
        let nest = nest.pruned();
        (nest.body.len() <= MAX_NODES && nest.body.ids().all(|id| *nest.body.node(id) != FOREIGN))
            .then_some(nest)
    }

    /// What a block yields, if it only computes and loads.
    fn expression(
        &self,
        body: &mut Body,
        block: &Block,
        args: &[Number],
        extents: &[u64],
    ) -> Option<Vec<Number>> {
        let mut names: FxHashMap<&str, Number> = FxHashMap::default();
        let agrees = |value: &bisel_mlir::Value, ty: Type| {
            value.ty == bisel_mlir::Type::None
                || Kind::of(&value.ty).is_ok_and(|it| it.is_like(&Kind::scalar(ty)))
        };
        let (mut defined, mut numbers) = (&block.arguments, args.to_vec());
        for (position, operation) in block.operations.iter().enumerate() {
            (defined.len() == numbers.len()).then_some(())?;
            for (value, number) in defined.iter().zip(numbers) {
                (agrees(value, number.1)
                    && !self.names.contains_key(&*value.name)
                    && names.insert(&value.name, number).is_none())
                .then_some(())?;
            }
            let is_load = matches!(&*operation.name, "tensor.extract" | "memref.load");
            let (buffer, scalars) = operation.operands.split_at_checked(usize::from(is_load))?;
            let number = |value: &bisel_mlir::Value| match names.get(&*value.name) {
                Some(&own) => agrees(value, own.1).then_some(own),
                None => self.number(body, &self.get(value).ok()?).ok(),
            };
            let args = scalars.iter().map(number).collect::<Option<Vec<_>>>()?;
            numbers = match operation.dialect_and_name() {
                ("linalg" | "tensor", "yield") => {
                    return (position + 1 == block.operations.len()).then_some(args);
                }
                ("linalg", "index") => {
                    let dim = usize::try_from(operation.integer("dim").ok()?)
                        .ok()
                        .filter(|&it| it < extents.len())?;
                    vec![(body.index(Affine::counter(dim)), Type::I64)]
                }
                ("arith" | "math" | "affine", _) if crate::syntax::is_known(&operation.name) => {
                    on_numbers(body, operation, &args).ok()?
                }
                _ if is_load => {
                    let (from, indices) = (
                        self.get(&buffer[0]).ok()?,
                        args.iter().map(|it| it.0).collect::<Vec<_>>(),
                    );
                    let is_valid = |(&(index, ty), &size): (&Number, &u64)| {
                        ty == Type::I64
                            && body.as_affine(index).is_none_or(|it| is_within(&it, extents, size))
                    };
                    (from.kind.is_buffer() && args.iter().zip(&from.kind.shape).all(is_valid))
                        .then_some(())?;
                    vec![(self.element(body, &from, &indices).ok()?, from.kind.element)]
                }
                _ => return None,
            };
            defined = &operation.results;
        }
        None
    }
}
