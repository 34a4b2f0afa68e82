//! Scalar expressions without control flow: what a nest computes at one point.
//!
//! Operands come before their users, and equal nodes are one. Halves (`f16` and `bf16`) are kept as
//! `i16`, and only [`Node::Widen`] and [`Node::Narrow`] know better.

mod build;
mod fold;
mod halves;
mod math;

use bisel_ir::{Op, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Affine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Some memory. The first two exist only until a nest becomes a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Tensor(u32),
    /// At the address that is this value of the calling function.
    Address(u32),
    Constant(u32),
    Argument(u32),
    /// A back end's own.
    Scratch(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    /// In bytes.
    pub at: Affine,
    /// More bytes, that are only known when it runs.
    pub extra: Option<Id>,
}

impl Access {
    pub fn new(place: Place, at: Affine) -> Access {
        Access { place, at, extra: None }
    }
}

/// How the narrow integers in two words are multiplied, before their products are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dot {
    SignedBytes,
    UnsignedBytes,
    /// Those of the first word are unsigned.
    MixedBytes,
    SignedPairs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Zero-extended.
    Const(u64),
    /// A scalar from outside: a value of the calling function, or a kernel's parameter.
    Input(u32),
    Index(Affine),
    Load(Access),
    /// One of the nest's sums, so far and at the end.
    Carried(u32),
    Total(u32),
    /// With a comparison's predicate.
    Apply(Op, SmallVec<[Id; 3]>, u8),
    /// A function of the C library.
    Call(&'static str, Id),
    /// From this half to `f32`, and back.
    Widen(Type, Id),
    Narrow(Type, Id),
    /// Two words, and the sum to add to.
    Dot(Dot, [Id; 3]),
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        match self {
            Node::Load(access) => access.extra.as_slice(),
            Node::Apply(_, args, _) => args,
            Node::Dot(_, args) => args,
            Node::Call(_, arg) | Node::Widen(_, arg) | Node::Narrow(_, arg) => {
                std::slice::from_ref(arg)
            }
            _ => &[],
        }
    }

    /// The name of the function, if only the C library computes it.
    pub fn in_library(&self) -> Option<&'static str> {
        match *self {
            Node::Call(name, _) => Some(name),
            Node::Apply(op, ..) if (Op::Sin..=Op::Ldexp).contains(&op) || op == Op::FRem => {
                Some(op.name())
            }
            _ => None,
        }
    }

    fn operands_mut(&mut self) -> &mut [Id] {
        match self {
            Node::Load(access) => access.extra.as_mut_slice(),
            Node::Apply(_, args, _) => args,
            Node::Dot(_, args) => args,
            Node::Call(_, arg) | Node::Widen(_, arg) | Node::Narrow(_, arg) => {
                std::slice::from_mut(arg)
            }
            _ => &mut [],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    nodes: Vec<(Node, Type)>,
    known: FxHashMap<(Node, Type), Id>,
}

impl Body {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + Clone + use<> {
        (0..self.nodes.len() as u32).map(Id)
    }

    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id.index()].0
    }

    pub fn ty(&self, id: Id) -> Type {
        self.nodes[id.index()].1
    }

    pub fn as_const(&self, id: Id) -> Option<u64> {
        if let Node::Const(bits) = *self.node(id) { Some(bits) } else { None }
    }

    /// The operands, if it is that operation.
    pub fn args_of(&self, wanted: Op, id: Id) -> Option<&[Id]> {
        match self.node(id) {
            Node::Apply(op, args, _) if *op == wanted => Some(args),
            _ => None,
        }
    }

    pub fn loads(&self) -> impl Iterator<Item = (Id, &Access)> + Clone {
        self.ids().filter_map(|id| match self.node(id) {
            Node::Load(access) => Some((id, access)),
            _ => None,
        })
    }

    /// Gives an equal node, which may be simpler.
    pub fn add(&mut self, node: Node, ty: Type) -> Id {
        if let Some(simpler) = self.fold(&node, ty) {
            return simpler;
        }
        let (next, nodes) = (Id(self.nodes.len() as u32), &mut self.nodes);
        *self.known.entry((node, ty)).or_insert_with_key(|key| {
            nodes.push(key.clone());
            next
        })
    }

    /// By node: whether the roots need it.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Id>) -> Vec<bool> {
        let mut is_needed = vec![false; self.len()];
        roots.into_iter().for_each(|root| is_needed[root.index()] = true);
        for id in self.ids().rev() {
            if is_needed[id.index()] {
                self.node(id).operands().iter().for_each(|it| is_needed[it.index()] = true);
            }
        }
        is_needed
    }

    /// Copies the needed nodes of another body, with its counters replaced if others are given.
    /// `make` gets each with its old number and its new operands. Gives the new numbers.
    pub fn copy(
        &mut self,
        from: &Body,
        is_needed: &[bool],
        counters: Option<&[Affine]>,
        mut make: impl FnMut(&mut Body, Id, Node, Type) -> Id,
    ) -> Vec<Id> {
        let mut copies = vec![Id(u32::MAX); from.len()];
        for id in from.ids().filter(|id| is_needed[id.index()]) {
            let mut node = from.node(id).clone();
            node.operands_mut().iter_mut().for_each(|it| *it = copies[it.index()]);
            if let (Node::Index(at) | Node::Load(Access { at, .. }), Some(counters)) =
                (&mut node, counters)
            {
                *at = at.substitute(counters);
            }
            copies[id.index()] = make(self, id, node, from.ty(id));
        }
        copies
    }
}
