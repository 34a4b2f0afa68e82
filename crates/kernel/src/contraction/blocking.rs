//! Cuts a contraction into blocks for the caches, and packs its operands.
//!
//! The right operand is packed in *panels* as wide as a tile, so that a tile reads it in order. As
//! many panels as fill half the second cache are packed at once; a constant's, while compiling.
//! Between blocks of a long sum, the sums so far wait in the output, or else in scratch memory.

use bisel_graph::{Access, Dim, Id, Nest, Node, Place, Role, Store};
use bisel_ir::Op;

use super::{Contraction, Draft, Inner, factors_along, is_bare, layout};
use crate::Machine;
use crate::candidates::{best_leaf, describe};
use crate::cost::Analysis;
use crate::plan::{Columns, Plan, Step};

/// The cycles of `malloc` and `free`, and of entering a few more loops.
const SETUP_CYCLES: f64 = 60.0;

#[derive(Clone, Copy, Debug)]
pub struct Blocking {
    packs_left: bool,
    packs_right: bool,
    /// The reducing dimension to cut, and the size of its blocks.
    cut: (usize, u64),
}

/// The node, or else what it converts, if that can be computed while compiling.
fn constant_part(nest: &Nest, id: Id) -> Option<Id> {
    let body = &nest.body;
    let is_known = |id: Id| match body.node(id) {
        Node::Load(access) => {
            matches!(access, Access { place: Place::Constant(_), extra: None, .. })
        }
        node => matches!(
            node,
            Node::Const(_)
                | Node::Apply(Op::Or | Op::Shl | Op::Xor | Op::ZExt | Op::SExt | Op::Bitcast, ..)
        ),
    };
    let needed = body.needed_by([id]);
    match body.loads().filter(|it| needed[it.0.index()]).collect::<Vec<_>>()[..] {
        [(only, _)]
            if is_known(only)
                && body
                    .ids()
                    .all(|it| !needed[it.index()] || !matches!(body.node(it), Node::Index(_))) =>
        {
            Some(only)
        }
        _ => body.ids().all(|it| !needed[it.index()] || is_known(it)).then_some(id),
    }
}

impl Blocking {
    pub fn worth_trying(
        &Contraction { analysis, column, left, right }: &Contraction,
        columns: Columns,
    ) -> Vec<Blocking> {
        let (nest, [(first_cache, _), (second_cache, _)]) =
            (analysis.nest, analysis.machine.core.caches);
        let (walked, reducing) =
            (analysis.dependences[right.index()], nest.mask_of(Role::Reducing));
        let (bytes, uses) = (
            nest.points(walked) * f64::from(columns.size),
            nest.points(!walked & nest.mask_of(Role::Parallel)),
        );
        let Some(dim) = nest.dims_in(Role::Reducing).max_by_key(|&dim| nest.dims[dim].extent)
        else {
            return Vec::new();
        };
        let extent = nest.dims[dim].extent;
        let is_load = |id: Id| matches!(nest.body.node(id), Node::Load(_));
        let is_handy = matches!(nest.body.node(right), Node::Load(it) if it.at.step(column) == i64::from(nest.body.ty(right).bytes()));
        let vector = i64::from(columns.lanes * columns.size);
        let is_aligned =
            matches!(nest.body.node(right), Node::Load(it) if it.at.step(dim) % vector == 0);
        // The deepest equal blocks with which a panel has at most so many bytes.
        let depth_for = |room: f64| {
            let panel = (columns.width() * u64::from(columns.size)) as f64 * nest.points(reducing);
            extent.div_ceil((panel / room).ceil() as u64)
        };
        let mut all = Vec::new();
        let is_constant = constant_part(nest, right).is_some();
        if (is_constant || (uses >= 4.0 && columns.count <= 4))
            && !(is_handy && bytes < first_cache / 2.0 && (is_aligned || uses < 32.0))
        {
            let mut depths = vec![depth_for(second_cache / 8.0)];
            // Each further block loads and stores the sums again.
            depths.extend(Some(depth_for(0.7 * first_cache)).filter(|&it| 3 * it <= depths[0] + 2));
            for depth in depths.into_iter().take(if uses >= 32.0 { 2 } else { 1 }) {
                let lefts = [false, true].into_iter().filter(|&packs| !packs || !is_load(left));
                all.extend(lefts.map(|packs_left| Blocking {
                    packs_left,
                    packs_right: true,
                    cut: (dim, depth),
                }));
            }
        }
        // Too few rows to pay for packing: the prefetchers can follow so many rows of the operand.
        let depth = if uses < 4.0 { 4 } else { 16 };
        if is_handy && bytes > second_cache && uses < 48.0 && depth < extent && columns.count <= 4 {
            all.push(Blocking { packs_left: false, packs_right: false, cut: (dim, depth) });
        }
        all
    }

    pub fn plan(self, nest: &Nest, columns: Columns, machine: &Machine, depth: u8) -> Option<Plan> {
        let (mut draft, mut nest, column) = (Draft::default(), nest.clone(), columns.dim?);
        let (mut steps, dependences) = (Vec::new(), nest.dependences());
        let [left, right] = factors_along(&nest, &dependences, column)?;
        let is_constant = constant_part(&nest, right).is_some();
        let walks = |id: Id, dim: &usize| dependences[id.index()] >> dim & 1 != 0;
        let batches: Vec<usize> = nest
            .dims_in(Role::Parallel)
            .filter(|dim| *dim != column && walks(right, dim) && !is_constant)
            .collect();
        if self.packs_left {
            let dims: Vec<usize> = nest
                .dims_in(Role::Parallel)
                .chain(nest.dims_in(Role::Reducing))
                .filter(|dim| walks(left, dim))
                .collect();
            let access = draft.scratch(layout(&nest, &dims, nest.body.ty(left).bytes(), 0))?;
            steps.push(draft.count(best_leaf(nest.storing(left, access.clone()), machine)));
            nest = nest.loading(left, &access);
        }
        let planner = Planner { blocking: self, columns, column, machine, is_constant };
        steps.extend(match self.packs_right {
            true => draft.each(nest, &batches, depth, &mut |draft, nest, depth| {
                planner.panels(draft, &nest, depth)
            })?,
            false => planner.deep(&mut draft, nest, depth, &mut |draft, nest, _| {
                planner.product(draft, nest).map(|it| vec![it])
            })?,
        });
        let packing = match (self.packs_left, self.packs_right, is_constant) {
            (_, false, _) => "",
            (true, ..) => ", both operands packed",
            (.., true) => ", packed while compiling",
            _ => ", packed",
        };
        let Plan { summary, cycles, .. } = &draft.plan;
        Some(Plan {
            summary: format!("{summary}{packing}, d{} by {}", self.cut.0, self.cut.1),
            cycles: cycles + SETUP_CYCLES,
            steps,
            ..draft.plan
        })
    }
}

struct Planner<'m> {
    blocking: Blocking,
    columns: Columns,
    column: usize,
    machine: &'m Machine,
    is_constant: bool,
}

impl Planner<'_> {
    /// The columns for a nest, which may be narrower than a panel.
    fn columns_of(&self, nest: &Nest) -> Columns {
        let count = nest.dims[self.column].extent.div_ceil(self.columns.lanes.into());
        Columns { count: count.min(self.columns.count.into()) as u32, ..self.columns }
    }

    fn product(&self, draft: &mut Draft, nest: Nest) -> Option<Step> {
        let (tile, cycles) =
            Analysis::new(&nest, self.machine).best_tile(self.columns_of(&nest))?;
        if draft.plan.summary.is_empty() {
            draft.plan.summary = describe(&nest, &tile);
        }
        Some(draft.count((Step::Run(nest, tile), cycles)))
    }

    /// The whole panels, and then the narrower one at the end.
    fn panels(&self, draft: &mut Draft, nest: &Nest, depth: u8) -> Option<Vec<Step>> {
        let (extent, width) = (nest.dims[self.column].extent, self.columns.width());
        let (dim, size) = self.blocking.cut;
        let panel_bytes = (width * u64::from(self.columns.size) * size) as f64
            * nest.points(nest.mask_of(Role::Reducing) & !(1 << dim));
        let (mut steps, panel) = (Vec::new(), nest.dims.len());
        for (start, count, width) in
            [(0, extent / width, width), (extent - extent % width, 1, extent % width)]
        {
            if count * width == 0 {
                continue;
            }
            let mut part = nest.cut(
                self.column,
                start,
                width,
                Some(Dim { extent: count, role: Role::Parallel }),
            );
            if self.is_constant {
                let place = Place::Constant(u32::MAX - draft.plan.packs.len() as u32);
                let (pack, rest) =
                    self.pack(&part, panel, &mut |(at, _)| Some(Access::new(place, at)))?;
                draft.plan.packs.push(pack);
                part = rest;
            }
            let at_once = (self.machine.core.caches[1].0 / 2.0 / panel_bytes).max(1.0) as u64;
            // A last, shorter block would double the code.
            let fair = count.div_ceil(count.div_ceil(at_once));
            let even = (fair.div_ceil(2)..=fair).rev().find(|&it| count.is_multiple_of(it));
            let block = [0, count, even.unwrap_or(fair)];
            steps.extend(draft.blocks(&part, panel, block, depth, &mut |draft, nest, depth| {
                self.deep(draft, nest, depth, &mut |draft, nest, _| {
                    self.packed_product(draft, nest, panel)
                })
            })?);
        }
        Some(steps)
    }

    /// Gives the nest that packs, and the one that reads that.
    fn pack(
        &self,
        nest: &Nest,
        panel: usize,
        place: &mut dyn FnMut((bisel_graph::Affine, u64)) -> Option<Access>,
    ) -> Option<(Nest, Nest)> {
        let dependences = nest.dependences();
        let [_, right] = factors_along(nest, &dependences, self.column)?;
        let node = if self.is_constant { constant_part(nest, right)? } else { right };
        let others = (0..nest.dims.len()).filter(|&dim| {
            self.is_constant
                && nest.dims[dim].role != Role::Reducing
                && dim != panel
                && dim != self.column
        });
        let dims = others
            .chain([panel])
            .chain(nest.dims_in(Role::Reducing))
            .filter(|dim| dependences[node.index()] >> dim & 1 != 0);
        let pitch = self
            .columns
            .pieces(nest.dims[self.column].extent, false, self.machine)
            .map(|it| u64::from(it.lanes))
            .sum();
        let access = place(layout(
            nest,
            &dims.chain([self.column]).collect::<Vec<_>>(),
            nest.body.ty(node).bytes(),
            pitch,
        ))?;
        Some((nest.storing(node, access.clone()), nest.loading(node, &access)))
    }

    fn packed_product(&self, draft: &mut Draft, nest: Nest, panel: usize) -> Option<Vec<Step>> {
        if self.is_constant {
            return Some(vec![self.product(draft, nest)?]);
        }
        let (pack, rest) = self.pack(&nest, panel, &mut |layout| draft.scratch(layout))?;
        // Whole vectors leave nothing stale in the padding, which could be slow to multiply.
        let (mut tile, cycles) =
            Analysis::new(&pack, self.machine).best_tile(self.columns_of(&pack))?;
        tile.overwrites = true;
        Some(vec![draft.count((Step::Run(pack, tile), cycles)), self.product(draft, rest)?])
    }

    /// Runs `inner` on each block of the sums.
    fn deep(
        &self,
        draft: &mut Draft,
        nest: Nest,
        depth: u8,
        inner: &mut Inner,
    ) -> Option<Vec<Step>> {
        let ((dim, size), body) = (self.blocking.cut, &nest.body);
        let extent = nest.dims[dim].extent;
        if size >= extent
            || (is_bare(&nest)
                && *body.node(nest.sums[0].start) == Node::Load(nest.stores[0].access.clone()))
        {
            return draft.blocks(&nest, dim, [0, extent, size.min(extent)], depth, inner);
        }
        let (dependences, mut first, mut last) = (nest.dependences(), nest.clone(), nest.clone());
        first.stores.clear();
        for (index, sum) in nest.sums.iter().enumerate() {
            let (ty, mask) =
                (body.ty(sum.next), dependences[sum.next.index()] | dependences[sum.start.index()]);
            let dims = nest
                .dims_in(Role::Parallel)
                .filter(|&it| it != self.column && mask >> it & 1 != 0)
                .chain([self.column]);
            let access = match is_bare(&nest) {
                true => nest.stores[0].access.clone(),
                // A sum that all rows share would be stored by one tile before the next has loaded it.
                false
                    if nest
                        .dims_in(Role::Parallel)
                        .any(|it| nest.dims[it].extent > 1 && mask >> it & 1 == 0) =>
                {
                    return None;
                }
                false => draft.scratch(layout(&nest, &dims.collect::<Vec<_>>(), ty.bytes(), 0))?,
            };
            first.stores.push(Store {
                access: access.clone(),
                value: first.body.add(Node::Total(index as u32), ty),
            });
            last.sums[index].start = last.body.add(Node::Load(access), ty);
        }
        let (mut middle, end) = (last.clone(), (extent - 1) / size * size);
        let total = |(index, store): (u32, &Store)| Store {
            access: store.access.clone(),
            value: middle.body.add(Node::Total(index), first.body.ty(store.value)),
        };
        middle.stores = (0..).zip(&first.stores).map(total).collect();
        let phases = [(first, 0, size), (middle, size, end), (last, end, extent)].into_iter();
        let phases = phases
            .map(|(nest, start, end)| draft.blocks(&nest, dim, [start, end, size], depth, inner));
        Some(phases.collect::<Option<Vec<_>>>()?.concat())
    }
}
