//! Computes a nest's nodes at one point, each once. A point must not outlive the branch or loop in which it computes.

use bisel_graph::lower::{self, POINTER};
use bisel_graph::{Access, Affine, Body, Id, Nest, Node};
use bisel_ir::{Op, Type, Value};
use rustc_hash::FxHashMap;

use super::TERMS_AT_ONCE;
use super::writer::{WORD, Writer};
use crate::mapping::{Operand, count};
use crate::rows::{Rows, Stage};

pub struct Scope<'s> {
    pub nest: &'s Nest,
    /// Where some of its buffers are in shared memory.
    pub rows: Option<(&'s Rows, &'s Stage)>,
}

impl Scope<'_> {
    pub fn global(nest: &Nest) -> Scope<'_> {
        Scope { nest, rows: None }
    }
}

#[derive(Clone)]
pub struct Point<'s> {
    scope: &'s Scope<'s>,
    /// By dimension, in 32 bits.
    counters: Vec<Value>,
    /// What is carried, or at the end the totals.
    pub sums: Vec<Value>,
    known: FxHashMap<Id, Value>,
}

impl<'s> Point<'s> {
    pub fn origin(writer: &mut Writer, scope: &'s Scope) -> Point<'s> {
        Point {
            scope,
            counters: vec![writer.int(0); scope.nest.dims.len()],
            sums: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    /// The point that differs in these dimensions, which the index counts in row-major order.
    pub fn at(&self, writer: &mut Writer, dims: &[usize], mut index: Value) -> Point<'s> {
        let mut counters = self.counters.clone();
        for (place, &dim) in dims.iter().enumerate().rev() {
            [index, counters[dim]] = if place == 0 {
                [index; 2]
            } else {
                writer.divide(index, self.scope.nest.dims[dim].extent)
            };
        }
        Point { scope: self.scope, counters, sums: Vec::new(), known: FxHashMap::default() }
    }

    /// The sum of the terms, without the constant.
    fn terms(&self, writer: &mut Writer, at: &Affine, ty: Type) -> Value {
        at.terms().fold(writer.out.zero(ty), |sum, (dim, step)| {
            if writer.out.function().as_const(self.counters[dim]) == Some(0) {
                return sum;
            }
            let counter = writer.recast(self.counters[dim], ty);
            writer.mul_add(counter, step as u64, sum)
        })
    }

    pub fn address(&mut self, writer: &mut Writer, access: &Access) -> Value {
        let (low, high) = access.at.range(|dim| self.scope.nest.dims[dim].extent);
        let ty = if high - low < 1 << 31 { WORD } else { POINTER };
        let bytes = self.terms(writer, &access.at, ty);
        let parts = [
            Some(writer.out.convert(Op::SExt, POINTER, ty, bytes)),
            access.extra.map(|it| self.value(writer, it)),
        ];
        let start = writer.param(Operand::Memory(access.place));
        let address =
            parts.into_iter().flatten().fold(start, |sum, part| writer.apply(Op::Add, sum, part));
        writer.out.offset(address, access.at.constant)
    }

    /// The address in shared memory, and an offset to it, if the buffer is there.
    fn local(&self, writer: &mut Writer, access: &Access, ty: Type) -> Option<(Value, u64)> {
        let (rows, stage) = self.scope.rows?;
        let start = rows.local(access.place)?.offset;
        let at = Affine::default().plus(&stage.within_row(access), (4 / ty.bytes().min(4)).into());
        let bytes = self.terms(writer, &at, WORD);
        let bytes = writer.with(Op::Add, bytes, at.constant as u64);
        Some((writer.apply(Op::Add, writer.shared, bytes), start))
    }

    pub fn value(&mut self, writer: &mut Writer, id: Id) -> Value {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let (node, ty) = (self.scope.nest.body.node(id), self.scope.nest.body.ty(id));
        let value = match *node {
            Node::Const(bits) => lower::constant(writer.out, ty, bits, 0),
            Node::Input(scalar) => writer.recast(writer.param(Operand::Scalar(scalar)), ty),
            Node::Carried(sum) | Node::Total(sum) => self.sums[sum as usize],
            Node::Index(ref at) => {
                let terms = self.terms(writer, at, POINTER);
                writer.with(Op::Add, terms, at.constant as u64)
            }
            Node::Load(ref access) => match self.local(writer, access, ty) {
                Some((address, offset)) => writer.load_shared(ty, address, offset),
                None => {
                    let address = self.address(writer, access);
                    writer.out.load(ty, address, lower::flags_for(ty))
                }
            },
            Node::Widen(_, arg) | Node::Narrow(_, arg) => {
                let arg = self.value(writer, arg);
                convert_half(writer, node, arg)
            }
            _ => {
                let args: Vec<Value> =
                    node.operands().iter().map(|&it| self.value(writer, it)).collect();
                lower::apply(writer.out, node, ty, &args)
            }
        };
        *self.known.entry(id).or_insert(value)
    }

    /// Takes every `stride`th step of the sums, from the first that is given.
    pub fn sum(
        &self,
        writer: &mut Writer,
        dims: &[usize],
        (first, stride): (Value, u64),
        starts: Vec<Value>,
    ) -> Vec<Value> {
        let nest = self.scope.nest;
        let at_once = if nest.body.len() < 40 { TERMS_AT_ONCE } else { 2 };
        writer.strided(
            first,
            [stride, count(nest, dims), at_once],
            starts,
            |writer, indices, carried| {
                indices.iter().fold(carried, |sums, &index| {
                    let mut step = Point { sums, ..self.at(writer, dims, index) };
                    nest.sums.iter().map(|it| step.value(writer, it.next)).collect()
                })
            },
        )
    }

    /// Sets the totals, given what each sum has taken in without its start.
    pub fn complete(&mut self, writer: &mut Writer, parts: &[Value]) {
        let nest = self.scope.nest;
        let total = |(index, &part): (usize, &Value)| {
            let start = self.value(writer, nest.sums[index].start);
            writer.apply(
                nest.combiner(index).expect("its terms may come in any order"),
                part,
                start,
            )
        };
        self.sums = parts.iter().enumerate().map(total).collect();
    }
}

/// CUDA has instructions for these. For Vulkan they are arithmetic on integers.
fn convert_half(writer: &mut Writer, node: &Node, arg: Value) -> Value {
    let (Node::Widen(half, _) | Node::Narrow(half, _)) = *node else {
        unreachable!("it converts a half")
    };
    let widens = matches!(node, Node::Widen(..));
    match (writer.api.is_cuda(), widens) {
        (true, true) => {
            let narrow = writer.recast(arg, half);
            writer.out.convert(Op::FpExt, Type::F32, half, narrow)
        }
        (true, false) => {
            let narrow = writer.out.convert(Op::FpTrunc, half, Type::F32, arg);
            writer.recast(narrow, Type::I16)
        }
        _ => {
            let mut body = Body::default();
            let input = body.add(Node::Input(arg.0), writer.out.type_of(arg));
            let root = if widens {
                body.add(Node::Widen(half, input), Type::F32)
            } else {
                body.add(Node::Narrow(half, input), Type::I16)
            };
            lower::body(writer.out, &body, &[root], 0)[0]
        }
    }
}

/// An output may be an input too, so all is computed before anything is stored.
pub fn store(writer: &mut Writer, mut points: Vec<Point>) {
    let stores = &points[0].scope.nest.stores;
    let values =
        |point: &mut Point| Vec::from_iter(stores.iter().map(|it| point.value(writer, it.value)));
    let values: Vec<Vec<Value>> = points.iter_mut().map(values).collect();
    for (point, values) in points.iter_mut().zip(values) {
        for (access, value) in stores.iter().map(|it| &it.access).zip(values) {
            let ty = writer.out.type_of(value);
            if let Some((address, offset)) = point.local(writer, access, ty) {
                writer.store_shared(value, address, offset);
            }
            if !point.scope.rows.is_some_and(|it| it.0.is_only_shared(access.place)) {
                let address = point.address(writer, access);
                writer.out.store(ty, value, address, lower::flags_for(ty));
            }
        }
    }
}
