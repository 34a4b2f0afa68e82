//! The vector operations that tiles are made of, in a target's own way.
//!
//! A type here is that of one lane. A vector may have lanes that are not *active*: they hold anything,
//! and no memory is touched for them unless the caller allows it.

mod generic;
mod riscv;

use bisel_graph::{Node, lower};
use bisel_ir::{Builder, Op, Tail, Type, Value};

use crate::Machine;
use crate::cost::Analysis;
use crate::plan::Piece;

/// Where a vector is: its first lane, and the bytes from one lane to the next.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Value,
    pub offset: i64,
    pub step: i64,
}

impl Address {
    pub fn of_lane(self, out: &mut Builder, lane: u32) -> Value {
        out.offset(self.base, self.offset + self.step * i64::from(lane))
    }
}

pub trait Simd {
    fn splat(&self, out: &mut Builder, scalar: Value, lanes: u32) -> Value;
    /// The first lanes of a vector.
    fn shorten(&self, out: &mut Builder, vector: Value, lanes: u32) -> Value;
    /// 0, 1, 2 and so on.
    fn count(&self, out: &mut Builder, ty: Type, lanes: u32) -> Value;
    fn load(&self, out: &mut Builder, ty: Type, from: Address, piece: Piece) -> Value;
    fn store(&self, out: &mut Builder, ty: Type, vector: Value, to: Address, piece: Piece);
    /// `types` are those of its result and of its first operand.
    fn apply(
        &self,
        out: &mut Builder,
        node: &Node,
        types: [Type; 2],
        args: &[Value],
        lanes: u32,
    ) -> Value;
    /// The lanes from the middle on, of a vector that has so many.
    fn upper(&self, out: &mut Builder, ty: Type, vector: Value, lanes: u32) -> Value;
    fn first(&self, out: &mut Builder, ty: Type, vector: Value) -> Value;

    /// `sum + a * b`, best for a sum that is not needed again.
    fn mul_add(&self, out: &mut Builder, ty: Type, operands: [Value; 3], lanes: u32) -> Value;
    /// The same for a scalar `b`, if that needs no splat.
    fn mul_add_scalar(
        &self,
        out: &mut Builder,
        ty: Type,
        operands: [Value; 3],
        lanes: u32,
    ) -> Value;
    fn takes_scalars(&self) -> bool;
    /// One number from memory in all lanes, if one instruction does that. With `[sum, a]`, it is their `b`.
    fn load_splat(
        &self,
        out: &mut Builder,
        ty: Type,
        from: Address,
        lanes: u32,
        into: Option<[Value; 2]>,
    ) -> Option<Value>;
}

pub fn of(machine: &Machine) -> Box<dyn Simd + '_> {
    if machine.is_riscv {
        Box::new(riscv::Riscv::new(machine))
    } else {
        Box::new(generic::Generic(machine))
    }
}

/// Whether all that changes along a dimension can be done in lanes.
pub fn can_vectorize(analysis: &Analysis, dim: usize) -> bool {
    let (nest, body) = (analysis.nest, &analysis.nest.body);
    let varies = |id: bisel_graph::Id| analysis.dependences[id.index()] >> dim & 1 != 0;
    let is_possible = |id| match body.node(id) {
        // A lane that is not active could trap.
        Node::Apply(Op::SDiv | Op::UDiv | Op::SRem | Op::URem, ..) => false,
        _ if !matches!(body.ty(id).bits(), 1 | 8 | 16 | 32 | 64) => false,
        Node::Load(access) if analysis.machine.is_riscv => !access.extra.is_some_and(varies),
        node => {
            !analysis.machine.is_riscv
                || riscv::has(node, body.ty(id), node.operands().first().map(|&it| body.ty(it)))
        }
    };
    body.ids().filter(|&id| varies(id)).all(is_possible)
        && !nest.stores.iter().any(|it| it.access.extra.is_some_and(varies))
}

fn native(out: &mut Builder, name: &str, args: &[Value], result: Option<Type>) -> Value {
    let callee = out.intrinsic(name.into());
    lower::call(out, callee, args, result, Tail::No)
}
