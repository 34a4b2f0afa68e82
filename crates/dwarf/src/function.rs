//! What is kept of one compiled function until the module's debug information is written.

pub mod scopes;

use bisel_emit::Code;
use bisel_emit::debug::{FrameBase, Point, Stay};
use bisel_ir::Symbol;
use bisel_ir::debug::{Binding, Id, Location, Nodes, Rebase};

#[derive(Debug)]
pub struct Function {
    pub(crate) order: usize,
    pub(crate) symbol: Symbol,
    pub(crate) subprogram: Id,
    nodes: Nodes,
    /// Each covers some code.
    pub(crate) rows: Vec<(Point, Location)>,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) stays: Vec<Stay>,
    pub(crate) end: Point,
    pub(crate) frame_base: FrameBase,
}

impl Function {
    /// `None` if the function is not described. `legal` is what became of the module's function
    /// number `order`, and was compiled into `code`.
    #[inline]
    pub fn new(
        order: usize,
        original: &bisel_ir::Function,
        legal: &bisel_ir::Function,
        code: &Code,
    ) -> Option<Function> {
        let (end, frame_base) = code.trace.frame?;
        let placed = |point: Point| {
            let offset = point.label.map_or(0, |label| code.label_offset(label));
            Point { offset: offset + u32::from(point.is_just_after), ..point }
        };
        let (all, end) = (&code.trace.rows, placed(Point::at(end)));
        let is_empty = |index: usize| {
            all.get(index + 1).map_or(end.label, |next| Some(next.0)) == Some(all[index].0)
        };
        let rows = (0..all.len()).filter(|&index| !is_empty(index));
        let stays = code
            .trace
            .stays
            .iter()
            .map(|stay| Stay { during: stay.during.map(|ends| ends.map(placed)), ..*stay });
        Some(Function {
            order,
            symbol: legal.symbol,
            subprogram: legal.debug.subprogram,
            nodes: original.debug.nodes.clone(),
            rows: rows.map(|index| (placed(Point::at(all[index].0)), all[index].1)).collect(),
            bindings: legal.debug.bindings.clone(),
            stays: stays
                .filter(|stay| stay.during.is_none_or(|[start, end]| start.offset < end.offset))
                .collect(),
            end,
            frame_base,
        })
    }

    /// Afterwards the function has no nodes of its own.
    pub fn move_nodes_to(&mut self, all: &mut Nodes) {
        let rebase = all.append(&std::mem::take(&mut self.nodes));
        self.nodes.reset(Id::BEYOND);
        self.rebase(rebase);
    }

    pub fn rebase(&mut self, rebase: Rebase) {
        self.subprogram = rebase.id(self.subprogram);
        self.rows.iter_mut().for_each(|row| row.1 = rebase.location(row.1));
        for Binding { variable, inlined_at, expression, .. } in &mut self.bindings {
            [variable, inlined_at, expression].into_iter().for_each(|id| *id = rebase.id(*id));
        }
    }
}
