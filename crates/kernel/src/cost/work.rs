//! Counts what a nest asks of each unit, by the *class* of its nodes: whether they change with a tile's rows and columns.

use bisel_graph::{Access, Dot, Id, Node};
use bisel_ir::{Op, Shape};

use super::Analysis;
use crate::machine::LINE;
use crate::plan::Columns;

/// The bits of a node's class.
pub const BY_ROW: usize = 1;
pub const BY_COLUMN: usize = 2;

#[derive(Clone, Copy)]
struct Lanes {
    dim: usize,
    count: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Work {
    /// In units of a multiplication.
    pub arithmetic: f64,
    pub loads: f64,
    pub stores: f64,
    pub instructions: f64,
    /// Cycles for each lane, of what no vector instruction does.
    pub serial: f64,
}

impl Work {
    /// `count` instructions that each take `size` turns of their unit, and have `lanes` between them.
    pub fn add(&mut self, other: &Work, count: f64, size: f64, lanes: f64) {
        self.arithmetic += other.arithmetic * size;
        self.loads += other.loads * size;
        self.stores += other.stores * size;
        self.instructions += other.instructions * count;
        self.serial += other.serial * lanes;
    }
}

/// A nest's work by class, for one choice of row and column dimensions.
#[derive(Default)]
pub struct Summary {
    pub step: [Work; 4],
    pub finish: [Work; 4],
    pub sums: [u32; 4],
    /// The values that a step's other classes use.
    pub shared: [u32; 4],
}

impl Analysis<'_> {
    fn access_work(
        &self,
        access: &Access,
        size: u32,
        along: Option<Lanes>,
        is_store: bool,
    ) -> Work {
        // The share of vectors that lie across two lines, where rows do not start at whole vectors.
        let straddles = along.map_or(0.0, |Lanes { dim, count }| {
            let bytes = (u64::from(count).min(self.nest.dims[dim].extent) * u64::from(size))
                .next_power_of_two();
            let others = access.at.terms().filter(|it| it.0 != dim);
            let alignment = 1 << others.fold(bytes, |all, it| all | it.1 as u64).trailing_zeros();
            (bytes - alignment) as f64 / LINE as f64
        });
        let along = along.map(|it| it.dim);
        let step = along.map_or(size.into(), |dim| access.at.step(dim));
        let is_scattered = access
            .extra
            .zip(along)
            .is_some_and(|(extra, dim)| self.dependences[extra.index()] >> dim & 1 != 0);
        let (loads, stores) =
            if is_store { (0.0, 1.0 + straddles) } else { (1.0 + straddles, 0.0) };
        let serial = match step == i64::from(size) && !is_scattered {
            true => 0.0,
            false if is_scattered => 2.5,
            false if !is_store && step == 2 * i64::from(size) => 0.3,
            false => 1.2,
        };
        Work { loads, stores, serial, instructions: 1.0, arithmetic: 0.0 }
    }

    /// `along` has its lanes, if it is a vector.
    fn node_work(&self, id: Id, along: Option<Lanes>) -> Work {
        let (body, machine) = (&self.nest.body, self.machine);
        let (arithmetic, instructions) = match body.node(id) {
            Node::Load(access) => {
                return self.access_work(access, body.ty(id).bytes(), along, false);
            }
            Node::Apply(Op::SDiv | Op::UDiv | Op::SRem | Op::URem, ..) => {
                return Work { serial: 8.0, ..Work::default() };
            }
            node if node.in_library().is_some() => {
                return Work {
                    serial: if along.is_some() { 45.0 } else { 40.0 },
                    ..Work::default()
                };
            }
            Node::Const(_)
            | Node::Input(_)
            | Node::Carried(_)
            | Node::Total(_)
            | Node::Apply(Op::Bitcast, ..) => (0.0, 0.0),
            Node::Apply(Op::FMulAdd, ..) if !machine.fuses() => (1.5, 3.0),
            Node::Dot(Dot::SignedPairs, _) => (1.3, 2.0),
            Node::Apply(Op::FMulAdd | Op::Fma | Op::FMul | Op::Mul, ..) | Node::Dot(..) => {
                (1.0, 1.0)
            }
            Node::Apply(Op::FDiv | Op::Sqrt, ..) => (7.0, 1.0),
            Node::Apply(Op::Maximum | Op::Minimum | Op::MaxNum | Op::MinNum, ..) => (2.5, 4.0),
            Node::Apply(op, ..) if op.shape() == Shape::Convert => (1.5, 1.5),
            Node::Widen(..) | Node::Narrow(..) | Node::Index(_) => (1.5, 1.5),
            _ => (0.6, 1.0),
        };
        Work { arithmetic, instructions, ..Work::default() }
    }

    pub(super) fn summary(&self, row: Option<usize>, columns: Columns) -> Summary {
        let (nest, mut summary) = (self.nest, Summary::default());
        let class_of = |mask: u64| {
            [row, columns.dim]
                .into_iter()
                .rev()
                .fold(0, |class, dim| class << 1 | dim.map_or(0, |dim| mask >> dim & 1) as usize)
        };
        let class = |id: Id| class_of(self.dependences[id.index()]);
        let along = |class: usize| {
            columns
                .dim
                .filter(|_| class & BY_COLUMN != 0 && columns.lanes > 0)
                .map(|dim| Lanes { dim, count: columns.lanes })
        };
        let mut is_shared = vec![false; nest.body.len()];
        for id in nest.body.ids() {
            let phase =
                if self.in_step[id.index()] { &mut summary.step } else { &mut summary.finish };
            phase[class(id)].add(&self.node_work(id, along(class(id))), 1.0, 1.0, 1.0);
            if let Node::Dot(_, args) = nest.body.node(id) {
                summary.shared[0] += u32::from(nest.body.as_const(args[0]).is_some());
            }
            for &operand in nest
                .body
                .node(id)
                .operands()
                .iter()
                .filter(|it| self.in_step[it.index()] && class(**it) != class(id))
            {
                if !std::mem::replace(&mut is_shared[operand.index()], true) {
                    summary.shared[class(operand)] += 1;
                    let is_splat = along(class(id)).is_some() && along(class(operand)).is_none();
                    if is_splat
                        && !(matches!(nest.body.node(operand), Node::Load(_))
                            && self.machine.fuses())
                    {
                        summary.step[class(operand)].add(
                            &Work { arithmetic: 1.0, instructions: 1.0, ..Work::default() },
                            1.0,
                            1.0,
                            1.0,
                        );
                    }
                }
            }
        }
        for sum in &nest.sums {
            summary.sums[class(sum.next) | class(sum.start)] += 1;
            let start_and_end = Work { arithmetic: 0.6, instructions: 2.0, ..Work::default() };
            summary.finish[class(sum.next)].add(&start_and_end, 1.0, 1.0, 1.0);
        }
        for store in &nest.stores {
            let class = class_of(store.access.at.dims());
            summary.finish[class].add(
                &self.access_work(
                    &store.access,
                    nest.body.ty(store.value).bytes(),
                    along(class),
                    true,
                ),
                1.0,
                1.0,
                1.0,
            );
        }
        summary
    }
}
