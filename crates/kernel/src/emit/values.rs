//! Computes nodes for the cell at hand, each only once for each row and column that it changes with.
//!
//! A node is a vector if it changes along the lanes. Any other is a scalar, and is splat for its users.

use bisel_graph::lower::{self, POINTER};
use bisel_graph::{Access, Id, Node, Place};
use bisel_ir::{Op, Type, Value};

use super::Emitter;
use super::leaf::{Key, Leaf};
use crate::plan::Piece;
use crate::simd::Address;

impl Leaf<'_, '_, '_> {
    fn changes(&self, id: Id, dim: Option<usize>) -> bool {
        dim.is_some_and(|dim| self.analysis.dependences[id.index()] >> dim & 1 != 0)
    }

    fn is_vector(&self, id: Id) -> bool {
        self.tile.columns.lanes > 0 && self.changes(id, self.tile.columns.dim)
    }

    fn piece(&self) -> Piece {
        self.pieces[self.cell.1]
    }

    fn key(&self, id: Id, lanes: u32) -> Key {
        let along = |dim, place: usize| if self.changes(id, dim) { place as i64 } else { -1 };
        (id, along(self.tile.row, self.cell.0), along(self.tile.columns.dim, self.cell.1), lanes)
    }

    fn remembered(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let value = make(self);
        self.known.insert(key, value);
        self.trail.push(key);
        value
    }

    /// Computes what the roots need that does not change along these dimensions, ahead of their loops.
    pub fn hoist(&mut self, roots: &[Id], dims: u64) {
        let (body, needed) = (&self.nest.body, self.nest.body.needed_by(roots.iter().copied()));
        let is_fixed = |this: &Self, id: Id| this.analysis.dependences[id.index()] & dims == 0;
        let users: Vec<Id> =
            body.ids().filter(|&id| needed[id.index()] && !is_fixed(self, id)).collect();
        let columns = if self.tile.columns.dim.is_some_and(|dim| dims >> dim & 1 != 0) {
            1
        } else {
            self.pieces.len()
        };
        for cell in self.cells(columns) {
            self.cell = cell;
            for &user in &users {
                for &operand in body.node(user).operands() {
                    if is_fixed(self, operand) && body.as_const(operand).is_none() {
                        let is_splat =
                            self.is_vector(user) && !matches!(body.node(user), Node::Load(_));
                        _ = if is_splat { self.vector(operand) } else { self.value(operand) };
                    }
                }
            }
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u64, lanes: u32) -> Value {
        let Emitter { out, simd, .. } = &mut *self.emitter;
        let scalar = lower::constant(out, ty, bits, 0);
        if lanes == 0 { scalar } else { simd.splat(out, scalar, lanes) }
    }

    /// The node as a vector, whatever it is itself.
    pub fn vector(&mut self, id: Id) -> Value {
        let (lanes, widest, ty) = (self.piece().lanes, self.pieces[0].lanes, self.nest.body.ty(id));
        if self.is_vector(id) {
            return self.value(id);
        } else if let Some(bits) = self.nest.body.as_const(id) {
            return self.remembered(self.key(id, lanes), |this| this.constant(ty, bits, lanes));
        }
        let wide = self.remembered(self.key(id, widest), |this| {
            this.splat_from_memory(id, widest, None).unwrap_or_else(|| {
                let scalar = this.value(id);
                this.emitter.simd.splat(this.emitter.out, scalar, widest)
            })
        });
        self.emitter.simd.shorten(self.emitter.out, wide, lanes)
    }

    fn splat_from_memory(&mut self, id: Id, lanes: u32, into: Option<[Value; 2]>) -> Option<Value> {
        let Node::Load(access) = self.nest.body.node(id) else { return None };
        let from = self.address(access);
        self.emitter.simd.load_splat(self.emitter.out, self.nest.body.ty(id), from, lanes, into)
    }

    pub fn value(&mut self, id: Id) -> Value {
        let (body, lanes) =
            (&self.nest.body, if self.is_vector(id) { self.piece().lanes } else { 0 });
        let (node, ty) = (body.node(id), body.ty(id));
        self.remembered(self.key(id, 0), |this| match *node {
            Node::Const(bits) => this.constant(ty, bits, 0),
            Node::Input(index) => this.emitter.arguments[index as usize],
            Node::Carried(sum) => this.carried(sum as usize),
            Node::Total(sum) => this.total(sum as usize),
            Node::Index(ref at) => this.counter(this.locate(None, at).0, lanes),
            Node::Load(ref access) => this.load(access, ty, lanes),
            Node::Apply(Op::FMulAdd, ref args, _)
                if lanes > 0 && matches!(body.node(args[2]), Node::Carried(_)) =>
            {
                this.accumulate([args[2], args[0], args[1]], ty, lanes)
            }
            // Only vectors have natives for these.
            Node::Widen(_, arg) | Node::Narrow(_, arg) if lanes == 0 => {
                let (scalar, Emitter { out, simd, .. }) = (this.value(arg), &mut *this.emitter);
                let vector = lower::vector_of(out, &[scalar], 4);
                let converted = simd.apply(out, node, [ty, body.ty(arg)], &[vector], 4);
                simd.first(out, ty, converted)
            }
            _ => {
                let args: Vec<Value> = node
                    .operands()
                    .iter()
                    .map(|&it| if lanes > 0 { this.vector(it) } else { this.value(it) })
                    .collect();
                let (types, Emitter { out, simd, .. }) =
                    ([ty, body.ty(node.operands()[0])], &mut *this.emitter);
                if lanes > 0 {
                    simd.apply(out, node, types, &args, lanes)
                } else {
                    lower::apply(out, node, ty, &args)
                }
            }
        })
    }

    fn counter(&mut self, at: Address, lanes: u32) -> Value {
        let first = at.of_lane(self.emitter.out, 0);
        if lanes == 0 {
            return first;
        }
        let Emitter { out, simd, .. } = &mut *self.emitter;
        let (first, mut distances) =
            (simd.splat(out, first, lanes), simd.count(out, POINTER, lanes));
        if at.step != 1 {
            let step = self.constant(POINTER, at.step as u64, lanes);
            distances = self.operate(Op::Mul, POINTER, &[distances, step], lanes);
        }
        self.operate(Op::Add, POINTER, &[first, distances], lanes)
    }

    fn load(&mut self, access: &Access, ty: Type, lanes: u32) -> Value {
        let (mut piece, (start, furthest)) =
            (self.piece(), self.locate(Some(access.place), &access.at));
        if let Some(extra) = access.extra.filter(|&it| self.is_vector(it)) {
            let (extras, out) = (self.value(extra), &mut *self.emitter.out);
            let load = |lane: u32| {
                let (address, extra) = (start.of_lane(out, lane), lower::lane(out, extras, lane));
                let address = out.binary(Op::Add, POINTER, address, extra);
                out.load(ty, address, lower::flags_for(ty))
            };
            let scalars: Vec<Value> = (0..piece.active).map(load).collect();
            return lower::vector_of(out, &scalars, lanes);
        }
        let (from, Emitter { out, simd, readable, .. }) =
            (self.address(access), &mut *self.emitter);
        if lanes == 0 {
            let address = from.of_lane(out, 0);
            return out.load(ty, address, lower::flags_for(ty));
        }
        let is_readable = match access.place {
            Place::Argument(index) => {
                access.extra.is_none()
                    && furthest.saturating_add((lanes * ty.bytes()).into())
                        <= readable[index as usize]
            }
            _ => true,
        };
        // A load that overlaps the next row's stores would wait for them.
        if is_readable && from.step == i64::from(ty.bytes()) && !self.nest.writes(access.place) {
            piece.active = lanes;
        }
        simd.load(out, ty, from, piece)
    }

    /// A small product of 128-bit vectors waits for its loads. So one load takes the factors of several
    /// steps, and a shuffle spreads each. That needs a register for each row, and no loop.
    fn splat_from_group(&mut self, id: Id, lanes: u32) -> Option<Value> {
        let (nest, ty, machine) = (self.nest, self.nest.body.ty(id), self.emitter.machine);
        let (Node::Load(access @ Access { extra: None, .. }), &[dim]) =
            (nest.body.node(id), &self.tile.reducing(nest)[..])
        else {
            return None;
        };
        let (extent, lane) = (nest.dims[dim].extent, self.index[dim] % i64::from(lanes));
        let suits = lanes * ty.bytes() == 16
            && !self.emitter.simd.takes_scalars()
            && access.at.step(dim) == i64::from(ty.bytes())
            && (self.index[dim] - lane + i64::from(lanes)) as u64 <= extent
            && extent <= self.tile.unroll
            && (self.tile.ways + 1) * self.rows as u32 + 2 <= machine.registers;
        let mut from = suits.then(|| self.address(access))?;
        (from.offset, from.step) = (from.offset - lane * i64::from(ty.bytes()), ty.bytes().into());
        let (Emitter { out, simd, .. }, whole) =
            (&mut *self.emitter, Piece { offset: 0, lanes, active: lanes });
        let group = *self
            .groups
            .entry((from.base, from.offset))
            .or_insert_with(|| simd.load(out, ty, from, whole));
        Some(lower::shuffle(out, [group; 2], (0..lanes).map(|_| lane as i32)))
    }

    /// `sum + a * b`, with a factor that is the same in all lanes taken as the machine likes it.
    fn accumulate(&mut self, [sum, a, b]: [Id; 3], ty: Type, lanes: u32) -> Value {
        let (a, b) = if self.is_vector(a) { (a, b) } else { (b, a) };
        let (sum, vector) = (self.vector(sum), self.vector(a));
        if !self.is_vector(b) && self.emitter.simd.takes_scalars() {
            let scalar = self.value(b);
            return self.emitter.simd.mul_add_scalar(
                self.emitter.out,
                ty,
                [sum, vector, scalar],
                lanes,
            );
        }
        let is_used_once = !self.is_vector(b)
            && self.pieces.len() == 1
            && (self.rows == 1 || self.changes(b, self.tile.row));
        if let Some(other) = is_used_once.then(|| self.splat_from_group(b, lanes)).flatten() {
            return self.emitter.simd.mul_add(self.emitter.out, ty, [sum, other, vector], lanes);
        }
        is_used_once
            .then(|| self.splat_from_memory(b, lanes, Some([sum, vector])))
            .flatten()
            .unwrap_or_else(|| {
                // The last operand can come from memory.
                let other = self.vector(b);
                self.emitter.simd.mul_add(self.emitter.out, ty, [sum, other, vector], lanes)
            })
    }
}
