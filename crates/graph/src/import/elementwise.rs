//! Constants, and the operations of `arith`, `math` and `affine` on scalars, vectors and tensors.

use bisel_ir::{Op, Type};
use bisel_mlir::{Attribute, Operation};

use super::Out;
use super::function::{Held, Importer, Item, malformed, stated};
use super::interface::{inner_types, lanes};
use crate::attributes::{Res, invalid};
use crate::constants::{self, Elements};
use crate::kind::held;
use crate::maps::Map;
use crate::scalar::{self, Number};
use crate::{Body, Form, Kind, Place, lower};

fn constant_of<'o>(operation: &'o Operation) -> Res<(&'o Attribute<'o>, Kind)> {
    let value = operation.attributes.get("value").ok_or_else(|| invalid("value"))?;
    let kind = match value {
        Attribute::Typed(typed) => Kind::of(&typed.1)?,
        Attribute::Bool(_) => Kind::scalar(Type::I1),
        Attribute::Float(_) => Kind::scalar(Type::F64),
        _ => Kind::scalar(Type::I64),
    };
    Ok((value, kind))
}

/// What such an operation computes for one element.
pub fn on_numbers(body: &mut Body, operation: &Operation, args: &[Number]) -> Res<Vec<Number>> {
    match operation.dialect_and_name() {
        ("arith", "constant") => {
            let (value, kind) = constant_of(operation)?;
            Ok(vec![(
                body.bits(held(kind.element), constants::number(value, kind.element)?),
                kind.element,
            )])
        }
        ("affine", name) => {
            let map = Map::read(operation.attributes.get("map").ok_or_else(|| invalid("map"))?)?;
            let fits = map.inputs == args.len()
                && args.iter().all(|arg| arg.1 == Type::I64)
                && (name != "apply" || map.rank() == 1);
            let results =
                fits.then(|| map.apply(body, &args.iter().map(|arg| arg.0).collect::<Vec<_>>()));
            let op = if name == "min" { Op::SMin } else { Op::SMax };
            let result =
                results.and_then(|all| all.into_iter().reduce(|a, b| body.apply(op, &[a, b])));
            Ok(vec![(result.ok_or("the map does not fit the operation")?, Type::I64)])
        }
        _ => {
            let result = operation.results.first().and_then(|it| Kind::of(&it.ty).ok());
            scalar::operation(body, operation, args, result.map(|kind| kind.element))
        }
    }
}

type Compute<'c> = dyn Fn(&mut Body, &[Number]) -> Res<Vec<Number>> + 'c;

impl Importer<'_, '_> {
    pub fn elementwise(&mut self, operation: &Operation, args: &[Item]) -> Out<Vec<Item>> {
        match &*operation.name {
            "arith.constant" => self.constant(operation).map(|it| vec![it]),
            "ub.poison" => self.uniform(stated(operation)?, 0).map(|it| vec![it]),
            "arith.select" if args.len() == 3 && args[1].kind.form == Form::MemRef => {
                self.choose_view(&args[0], [&args[1], &args[2]]).map(|it| vec![it])
            }
            name => {
                let like = args.last().map_or(Kind::scalar(Type::I64), |it| it.kind.clone());
                // Only a `select` may have a scalar beside shapes.
                let shaped = &args[usize::from(
                    name == "arith.select" && args.len() == 3 && args[0].kind.form == Form::Scalar,
                )..];
                if like.form == Form::MemRef
                    || shaped
                        .iter()
                        .any(|it| (it.kind.form, &it.kind.shape) != (like.form, &like.shape))
                {
                    return Err(malformed(operation));
                }
                operation
                    .results
                    .iter()
                    .filter(|it| it.ty != bisel_mlir::Type::None)
                    .try_for_each(|it| Kind::of(&it.ty).map(drop))?;
                self.each_element(&like, args, &|body, args| on_numbers(body, operation, args))
            }
        }
    }

    /// The operands are scalars, or have the shape of `like`.
    pub fn each_element(
        &mut self,
        like: &Kind,
        args: &[Item],
        compute: &Compute,
    ) -> Out<Vec<Item>> {
        let mut trial = Body::default();
        let numbers: Vec<Number> = args
            .iter()
            .map(|it| (trial.add(crate::Node::Input(0), held(it.kind.element)), it.kind.element))
            .collect();
        let kinds = compute(&mut trial, &numbers)?
            .into_iter()
            .map(|it| Kind::dense(like.form, it.1, like.shape.clone()));
        let kinds = kinds.collect::<Res<Vec<_>>>()?;
        if like.form == Form::Tensor {
            let tabulate = |(index, kind)| {
                self.tabulate(kind, |this, body, at| {
                    let args = args
                        .iter()
                        .map(|it| Ok((this.element(body, it, at)?, it.kind.element)))
                        .collect::<Out<Vec<_>>>()?;
                    Ok(compute(body, &args)?.swap_remove(index).0)
                })
            };
            return kinds.into_iter().enumerate().map(tabulate).collect();
        }
        let mut rows = vec![Vec::new(); kinds.len()];
        for row in 0..inner_types(like).len() {
            let mut body = Body::default();
            let number = |it: &Item| {
                Ok((self.input(&mut body, it.values()?[row % it.values()?.len()]), it.kind.element))
            };
            let numbers = args.iter().map(number).collect::<Out<Vec<_>>>()?;
            let roots: Vec<_> = compute(&mut body, &numbers)?.into_iter().map(|it| it.0).collect();
            rows.iter_mut()
                .zip(lower::body(&mut self.out, &body, &roots, lanes(like)))
                .for_each(|(all, row)| all.push(row));
        }
        Ok(kinds
            .into_iter()
            .zip(rows)
            .map(|(kind, rows)| Item { kind, held: Held::Values(rows) })
            .collect())
    }

    fn uniform(&mut self, kind: Kind, bits: u64) -> Out<Item> {
        let ty = held(kind.element);
        match kind.form {
            Form::Tensor => self.tabulate(kind, |_, body, _| Ok(body.bits(ty, bits))),
            Form::MemRef => Err("a constant cannot be a memref".into()),
            _ => {
                let row = lower::constant(&mut self.out, ty, bits, lanes(&kind));
                Ok(Item { held: Held::Values(vec![row; inner_types(&kind).len()]), kind })
            }
        }
    }

    fn constant(&mut self, operation: &Operation) -> Out<Item> {
        let (value, kind) = constant_of(operation)?;
        let elements = match kind.form {
            Form::Scalar => Elements::Splat(constants::number(value, kind.element)?),
            _ => Elements::read(value, &kind, self.unit.metadata)?,
        };
        match (elements, kind.form) {
            (Elements::Splat(bits), _) => self.uniform(kind, bits),
            (Elements::Bytes(bytes), Form::Tensor) => Ok(Item {
                kind,
                held: Held::Tensor(Place::Constant(self.unit.program.constants.add(bytes))),
            }),
            (Elements::Bytes(bytes), Form::Vector) => Ok(self.constant_vector(kind, &bytes)),
            _ => Err(malformed(operation)),
        }
    }

    /// From its elements as they are in memory.
    pub fn constant_vector(&mut self, kind: Kind, bytes: &[u8]) -> Item {
        let packed = |eight: &[u8]| eight.iter().rev().fold(0, |high, bit| high << 1 | bit & 1);
        let row = |bytes: &[u8]| match inner_types(&kind)[0] {
            ty if kind.element == Type::I1 => {
                self.out.constant(ty, &bytes.chunks(8).map(packed).collect::<Vec<_>>())
            }
            ty => self.out.constant(ty, bytes),
        };
        Item {
            held: Held::Values(
                bytes.chunks(lanes(&kind) as usize * kind.size() as usize).map(row).collect(),
            ),
            kind,
        }
    }
}
