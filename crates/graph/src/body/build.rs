//! Short ways to add nodes.

use bisel_ir::{FloatPredicate, IntPredicate, Op, Type};
use smallvec::smallvec;

use super::{Access, Body, Id, Node, Place};
use crate::Affine;

impl Body {
    /// The low bits, as a number of any type.
    pub fn bits(&mut self, ty: Type, bits: u64) -> Id {
        self.add(Node::Const(bits & (u64::MAX >> (64 - ty.bits()))), ty)
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Id {
        self.bits(ty, number as u64)
    }

    /// An `f32` or an `f64`.
    pub fn float(&mut self, ty: Type, number: f64) -> Id {
        let bits =
            if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() };
        self.bits(ty, bits)
    }

    pub fn index(&mut self, affine: Affine) -> Id {
        self.add(Node::Index(affine), Type::I64)
    }

    /// With the type of its last operand.
    pub fn apply(&mut self, op: Op, args: &[Id]) -> Id {
        self.add(Node::Apply(op, args.into(), 0), self.ty(args[args.len() - 1]))
    }

    pub fn with_int(&mut self, op: Op, a: Id, number: i64) -> Id {
        let b = self.int(self.ty(a), number);
        self.apply(op, &[a, b])
    }

    pub fn with_float(&mut self, op: Op, a: Id, number: f64) -> Id {
        let b = self.float(self.ty(a), number);
        self.apply(op, &[a, b])
    }

    pub fn convert(&mut self, op: Op, to: Type, a: Id) -> Id {
        if self.ty(a) == to { a } else { self.add(Node::Apply(op, smallvec![a], 0), to) }
    }

    pub fn resize(&mut self, to: Type, a: Id, is_signed: bool) -> Id {
        let extend = if is_signed { Op::SExt } else { Op::ZExt };
        self.convert(if to.bits() < self.ty(a).bits() { Op::Trunc } else { extend }, to, a)
    }

    pub fn bits_of(&mut self, a: Id) -> Id {
        self.convert(Op::Bitcast, Type::int(self.ty(a).bits()), a)
    }

    pub fn icmp(&mut self, predicate: IntPredicate, a: Id, b: Id) -> Id {
        self.add(Node::Apply(Op::ICmp, smallvec![a, b], predicate as u8), Type::I1)
    }

    pub fn icmp_with(&mut self, predicate: IntPredicate, a: Id, number: i64) -> Id {
        let b = self.int(self.ty(a), number);
        self.icmp(predicate, a, b)
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, a: Id, b: Id) -> Id {
        match predicate {
            FloatPredicate::False => self.int(Type::I1, 0),
            FloatPredicate::True => self.int(Type::I1, 1),
            _ => self.add(Node::Apply(Op::FCmp, smallvec![a, b], predicate as u8), Type::I1),
        }
    }

    pub fn fcmp_with(&mut self, predicate: FloatPredicate, a: Id, number: f64) -> Id {
        let b = self.float(self.ty(a), number);
        self.fcmp(predicate, a, b)
    }

    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        self.apply(Op::Select, &[condition, a, b])
    }

    pub fn as_affine(&self, id: Id) -> Option<Affine> {
        match self.node(id) {
            Node::Index(affine) => Some(affine.clone()),
            Node::Const(bits) if self.ty(id) == Type::I64 => Some(Affine::constant(*bits as i64)),
            _ => None,
        }
    }

    /// The element at these indices, each with its stride in bytes.
    pub fn access(&mut self, place: Place, indices: impl Iterator<Item = (Id, i64)>) -> Access {
        let mut access = Access::new(place, Affine::default());
        for (index, stride) in indices {
            let parts = self.args_of(Op::Add, index).map_or(vec![index], <[Id]>::to_vec);
            for part in parts {
                match self.as_affine(part) {
                    Some(affine) => access.at = access.at.plus(&affine, stride),
                    None => {
                        let bytes = self.with_int(Op::Mul, part, stride);
                        let sum = access.extra.map(|extra| self.apply(Op::Add, &[extra, bytes]));
                        access.extra = sum.or(Some(bytes));
                    }
                }
            }
        }
        access
    }

    /// In memory, an `i1` is a byte.
    pub fn load(&mut self, ty: Type, access: Access) -> Id {
        let loaded = self.add(Node::Load(access), if ty == Type::I1 { Type::I8 } else { ty });
        self.convert(Op::Trunc, ty, loaded)
    }

    pub fn storable(&mut self, value: Id) -> Id {
        if self.ty(value) == Type::I1 { self.convert(Op::ZExt, Type::I8, value) } else { value }
    }

    /// Rounds down or up, as `floordivsi` and `ceildivsi` do.
    pub fn divide_rounding(&mut self, a: Id, b: Id, is_up: bool) -> Id {
        let (quotient, rest) = (self.apply(Op::SDiv, &[a, b]), self.apply(Op::SRem, &[a, b]));
        let (signs, is_inexact) =
            (self.apply(Op::Xor, &[a, b]), self.icmp_with(IntPredicate::Ne, rest, 0));
        let is_cut = if is_up { IntPredicate::Sge } else { IntPredicate::Slt };
        let is_cut = self.icmp_with(is_cut, signs, 0);
        let moves = self.apply(Op::And, &[is_inexact, is_cut]);
        let moved = self.with_int(Op::Add, quotient, if is_up { 1 } else { -1 });
        self.select(moves, moved, quotient)
    }
}
