//! A perfect nest of loops with constant extents, and the ways to cut and join its dimensions.
//!
//! At each point of the parallel dimensions, every sum starts, takes one step at each point of the
//! reducing dimensions in their order, and then the stores run. No two points store to one place,
//! and none loads what another stores. No extent is zero, and the body has only what is needed.

mod rewrites;

use bisel_ir::{Op, Type};
pub use rewrites::identity;

use crate::{Access, Affine, Body, Id, Node, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Parallel,
    Reducing,
    /// A loop around the nest counts it: the one at this depth.
    Outer(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim {
    pub extent: u64,
    pub role: Role,
}

#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub start: Id,
    pub next: Id,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub access: Access,
    pub value: Id,
}

#[derive(Clone, Debug, Default)]
pub struct Nest {
    pub dims: Vec<Dim>,
    pub body: Body,
    pub sums: Vec<Sum>,
    pub stores: Vec<Store>,
}

/// Whether it is commutative and, but for rounding, associative.
pub fn takes_any_order(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)
        || matches!(op, FAdd | FMul | Minimum | Maximum | MinNum | MaxNum)
}

impl Nest {
    pub fn over(extents: &[u64]) -> Nest {
        let dims = extents.iter().map(|&extent| Dim { extent, role: Role::Parallel }).collect();
        Nest { dims, ..Nest::default() }
    }

    pub fn dims_in(&self, role: Role) -> impl DoubleEndedIterator<Item = usize> + Clone + '_ {
        (0..self.dims.len()).filter(move |&dim| self.dims[dim].role == role)
    }

    /// A bit for each of those.
    pub fn mask_of(&self, role: Role) -> u64 {
        self.dims_in(role).fold(0, |mask, dim| mask | 1 << dim)
    }

    /// How many points those dimensions have.
    pub fn points(&self, mask: u64) -> f64 {
        let chosen = self.dims.iter().enumerate().filter(|(dim, _)| mask >> dim & 1 != 0);
        chosen.map(|(_, dim)| dim.extent as f64).product()
    }

    pub fn counters(&self) -> Vec<Affine> {
        (0..self.dims.len()).map(Affine::counter).collect()
    }

    /// The loads and then the stores, each with its type.
    pub fn accesses(&self) -> impl Iterator<Item = (&Access, Type)> + Clone {
        let loads = self.body.loads().map(|(id, access)| (access, self.body.ty(id)));
        loads.chain(self.stores.iter().map(|store| (&store.access, self.body.ty(store.value))))
    }

    /// The bytes that an access covers.
    pub fn span_of(&self, access: &Access, ty: Type) -> std::ops::Range<i64> {
        let (low, high) = access.at.range(|dim| self.dims[dim].extent);
        low as i64..(high as i64).saturating_add(ty.bytes().into())
    }

    /// By node: a bit for each dimension that it changes with.
    pub fn dependences(&self) -> Vec<u64> {
        let (reducing, mut masks) = (self.mask_of(Role::Reducing), vec![0; self.body.len()]);
        let mut of_sums = vec![reducing; self.sums.len()];
        loop {
            for id in self.body.ids() {
                let node = self.body.node(id);
                let own = match node {
                    Node::Index(at) | Node::Load(Access { at, .. }) => at.dims(),
                    Node::Carried(sum) => of_sums[*sum as usize],
                    Node::Total(sum) => of_sums[*sum as usize] & !reducing,
                    _ => 0,
                };
                masks[id.index()] =
                    node.operands().iter().fold(own, |all, it| all | masks[it.index()]);
            }
            let of = |sum: &Sum| reducing | masks[sum.start.index()] | masks[sum.next.index()];
            let found: Vec<u64> = self.sums.iter().map(of).collect();
            if std::mem::replace(&mut of_sums, found) == of_sums {
                return masks;
            }
        }
    }

    /// The operation with which a sum takes in its terms, if they may come in any order.
    pub fn combiner(&self, sum: usize) -> Option<Op> {
        use Op::*;
        let (body, own) = (&self.body, Node::Carried(sum as u32));
        let (op, args) = match body.node(self.sums[sum].next) {
            Node::Apply(FMulAdd, args, _) if *body.node(args[2]) == own => (FAdd, &args[..]),
            Node::Dot(_, args) if *body.node(args[2]) == own => (Add, &args[..]),
            Node::Apply(op, args, _) => (*op, &args[..]),
            _ => return None,
        };
        let mut terms: Vec<Id> = args.to_vec();
        terms.remove(terms.iter().position(|&it| *body.node(it) == own)?);
        let others = self.sums.iter().enumerate().filter(|it| it.0 != sum).map(|it| it.1.next);
        let (of_terms, of_others) = (body.needed_by(terms), body.needed_by(others));
        let is_tied = |id: Id| match body.node(id) {
            node @ Node::Carried(_) => {
                of_terms[id.index()] || (*node == own && of_others[id.index()])
            }
            _ => false,
        };
        (takes_any_order(op) && !body.ids().any(is_tied)).then_some(op)
    }

    /// By node and by sum: whether the stores need it.
    fn needed(&self) -> (Vec<bool>, Vec<bool>) {
        let mut sums = vec![false; self.sums.len()];
        loop {
            let of_sums = self.sums.iter().zip(&sums).filter(|it| *it.1);
            let of_stores = self.stores.iter().flat_map(|it| [Some(it.value), it.access.extra]);
            let roots =
                of_stores.flatten().chain(of_sums.flat_map(|(sum, _)| [sum.start, sum.next]));
            let (nodes, mut is_done) = (self.body.needed_by(roots), true);
            for id in self.body.ids().filter(|id| nodes[id.index()]) {
                if let Node::Carried(sum) | Node::Total(sum) = *self.body.node(id) {
                    is_done &= std::mem::replace(&mut sums[sum as usize], true);
                }
            }
            if is_done {
                return (nodes, sums);
            }
        }
    }

    /// What the stores need, over other dimensions. See [`Body::copy`] for the rest.
    pub fn rebuilt(
        &self,
        dims: Vec<Dim>,
        counters: Option<&[Affine]>,
        mut make: impl FnMut(&mut Body, Id, Node, Type) -> Id,
    ) -> Nest {
        let ((nodes, sums), mut body) = (self.needed(), Body::default());
        let copies = body.copy(&self.body, &nodes, counters, |body, id, mut node, ty| {
            if let Node::Carried(sum) | Node::Total(sum) = &mut node {
                *sum = sums[..*sum as usize].iter().filter(|&&is_kept| is_kept).count() as u32;
            }
            make(body, id, node, ty)
        });
        let copy = |id: Id| copies[id.index()];
        let sums = self.sums.iter().zip(&sums).filter(|it| *it.1);
        let sums = sums.map(|(sum, _)| Sum { start: copy(sum.start), next: copy(sum.next) });
        let store = |Store { access, value }: &Store| {
            let at = counters.map_or_else(|| access.at.clone(), |it| access.at.substitute(it));
            Store {
                access: Access { place: access.place, at, extra: access.extra.map(copy) },
                value: copy(*value),
            }
        };
        Nest { dims, body, sums: sums.collect(), stores: self.stores.iter().map(store).collect() }
    }

    /// Replaces nodes, and drops those that nothing needs then.
    pub fn rewritten(&self, make: impl FnMut(&mut Body, Id, Node, Type) -> Id) -> Nest {
        self.rebuilt(self.dims.clone(), None, make).pruned()
    }

    pub fn pruned(self) -> Nest {
        let (nodes, sums) = self.needed();
        match nodes.iter().chain(&sums).all(|&is_needed| is_needed) {
            true => self,
            false => self.over_others(self.dims.clone(), &self.counters()),
        }
    }

    pub fn over_others(&self, dims: Vec<Dim>, counters: &[Affine]) -> Nest {
        self.rebuilt(dims, Some(counters), |body, _, node, ty| body.add(node, ty))
    }

    /// `count` runs of `size` points along a dimension, from `start` on. A new last dimension
    /// counts the runs, if it is given a role.
    pub fn cut(&self, dim: usize, start: u64, size: u64, runs: Option<Dim>) -> Nest {
        let (mut dims, mut counters) = (self.dims.clone(), self.counters());
        (dims[dim].extent, counters[dim].constant) = (size, start as i64);
        if let Some(runs) = runs {
            counters[dim] = counters[dim].clone().with_step(dims.len(), size as i64);
            dims.push(runs);
        }
        self.over_others(dims, &counters)
    }

    /// Splits a dimension in place: the runs come right before it.
    pub fn split(&self, dim: usize, size: u64) -> Nest {
        let mut dims = self.dims.clone();
        dims[dim].extent /= size;
        dims.insert(dim + 1, Dim { extent: size, ..dims[dim] });
        let counter = |old: usize| match old.cmp(&dim) {
            std::cmp::Ordering::Less => Affine::counter(old),
            std::cmp::Ordering::Equal => Affine::counter(dim + 1).with_step(dim, size as i64),
            std::cmp::Ordering::Greater => Affine::counter(old + 1),
        };
        self.over_others(dims, &(0..self.dims.len()).map(counter).collect::<Vec<_>>())
    }

    /// With as few dimensions as will do.
    pub fn coalesced(self) -> Nest {
        let indices = self.body.ids().filter_map(|id| match self.body.node(id) {
            Node::Index(affine) => Some(affine),
            _ => None,
        });
        let affines: Vec<&Affine> = self.accesses().map(|it| &it.0.at).chain(indices).collect();
        let is_idle =
            |dim: &Dim| dim.extent == 1 || (dim.role == Role::Reducing && self.sums.is_empty());
        let mut extents: Vec<u64> =
            self.dims.iter().map(|it| if is_idle(it) { 1 } else { it.extent }).collect();
        let continues = |extents: &[u64], outer: usize, inner: usize| {
            let role = self.dims[outer].role;
            let is_between = |dim: usize| self.dims[dim].role == role && extents[dim] > 1;
            let keeps_order = outer < inner && !(outer + 1..inner).any(is_between);
            outer != inner
                && extents[outer].min(extents[inner]) > 1
                && extents[outer].checked_mul(extents[inner]).is_some_and(|it| it < 1 << 48)
                && role == self.dims[inner].role
                && (role == Role::Parallel || (role == Role::Reducing && keeps_order))
                && affines.iter().all(|it| {
                    it.step(inner).checked_mul(extents[inner] as i64) == Some(it.step(outer))
                })
        };
        let pairs = (0..extents.len())
            .flat_map(|outer| (0..self.dims.len()).map(move |inner| (outer, inner)));
        while let Some((outer, inner)) = pairs.clone().find(|it| continues(&extents, it.0, it.1)) {
            extents[inner] *= std::mem::replace(&mut extents[outer], 1);
        }
        if !extents.contains(&1) {
            return self;
        }
        let (mut dims, mut counters) = (Vec::new(), Vec::new());
        for (dim, extent) in self.dims.iter().zip(extents) {
            counters.push(if extent > 1 { Affine::counter(dims.len()) } else { Affine::default() });
            dims.extend((extent > 1).then_some(Dim { extent, role: dim.role }));
        }
        self.over_others(dims, &counters).without_single_steps().pruned()
    }

    /// Sums over no dimension are plain expressions.
    fn without_single_steps(mut self) -> Nest {
        if self.sums.is_empty() || self.mask_of(Role::Reducing) != 0 {
            return self;
        }
        let (old, sums) = (self.body.clone(), self.sums.clone());
        let steps = old.needed_by(sums.iter().map(|sum| sum.next));
        let stepped = self.body.copy(&old, &steps, None, |body, _, node, ty| match node {
            Node::Carried(sum) => sums[sum as usize].start,
            node => body.add(node, ty),
        });
        let copies =
            self.body.copy(&old, &vec![true; old.len()], None, |body, _, node, ty| match node {
                Node::Total(sum) => stepped[sums[sum as usize].next.index()],
                node => body.add(node, ty),
            });
        self.stores.iter_mut().for_each(|store| store.value = copies[store.value.index()]);
        self.sums.clear();
        self.pruned().coalesced()
    }

    pub fn writes(&self, place: Place) -> bool {
        self.stores.iter().any(|store| store.access.place == place)
    }

    pub fn reads(&self, place: Place) -> bool {
        self.body.loads().any(|(_, access)| access.place == place)
    }
}
