//! What back ends ask of a nest's sums, and the rewrites with which they copy an operand first.

use bisel_ir::{Op, Type};

use super::{Dim, Nest, Role, Store};
use crate::{Access, Id, Node};

/// The bits of the number that changes nothing.
pub fn identity(op: Op, ty: Type) -> u64 {
    let (ones, float) = (u64::MAX >> (64 - ty.bits()), |it: f64| {
        if ty == Type::F32 { (it as f32).to_bits().into() } else { it.to_bits() }
    });
    match op {
        Op::Mul => 1,
        Op::And | Op::UMin => ones,
        Op::SMin => ones >> 1,
        Op::SMax => ones ^ ones >> 1,
        Op::FAdd => float(-0.0),
        Op::FMul => float(1.0),
        Op::Minimum => float(f64::INFINITY),
        Op::Maximum => float(f64::NEG_INFINITY),
        Op::MinNum | Op::MaxNum => float(f64::NAN),
        _ => 0,
    }
}

impl Nest {
    /// With a multiply-add in each sum of products.
    pub fn with_fused_products(mut self) -> Nest {
        for (index, sum) in (0..).zip(&mut self.sums) {
            let Some(&[a, b]) = self.body.args_of(Op::FAdd, sum.next) else { continue };
            let (carried, term) =
                if *self.body.node(a) == Node::Carried(index) { (a, b) } else { (b, a) };
            if let (Some(&[x, y]), true) = (
                self.body.args_of(Op::FMul, term),
                *self.body.node(carried) == Node::Carried(index),
            ) {
                sum.next = self.body.apply(Op::FMulAdd, &[x, y, carried]);
            }
        }
        self.pruned()
    }

    /// What the first sum multiplies. Not with a sum of `i1`, which cannot be stored as it is.
    pub fn factors(&self) -> Option<[Id; 2]> {
        self.sums.iter().all(|it| self.body.ty(it.next) != Type::I1).then_some(())?;
        let (body, next) = (&self.body, self.sums.first()?.next);
        let args = match body.node(next) {
            Node::Apply(Op::FMulAdd, args, _) => args,
            Node::Dot(_, args) => &args[..],
            _ => {
                body.args_of(Op::Add, next)?.iter().find_map(|&term| body.args_of(Op::Mul, term))?
            }
        };
        Some([args[0], args[1]])
    }

    /// A nest without sums that stores a node. It leaves out the dimensions that the place does not change with.
    pub fn storing(&self, value: Id, access: Access) -> Nest {
        let dim = |(dim, own): (usize, &Dim)| match own.role {
            Role::Outer(_) => *own,
            _ => Dim {
                extent: if access.at.step(dim) == 0 { 1 } else { own.extent },
                role: Role::Parallel,
            },
        };
        Nest {
            dims: self.dims.iter().enumerate().map(dim).collect(),
            stores: vec![Store { access, value }],
            ..self.clone()
        }
        .pruned()
    }

    /// The nest with a load in place of a node.
    pub fn loading(&self, replaced: Id, access: &Access) -> Nest {
        self.rewritten(|body, id, node, ty| {
            body.add(if id == replaced { Node::Load(access.clone()) } else { node }, ty)
        })
    }
}
