//! Nests that sum products: their two operands, and the cuts that several kinds of plan share.

mod blocking;
mod dots;
mod library;
mod transposing;

use bisel_graph::{Access, Affine, Dim, Id, Nest, Node, PADDING, Place, Role};
pub use blocking::Blocking;
pub use dots::with_dots;
pub use library::by_library;
pub use transposing::with_sums_in_lanes;

use crate::cost::Analysis;
use crate::plan::{Plan, Step};

/// The same, with the one that changes along the columns last.
fn factors_along(nest: &Nest, dependences: &[u64], column: usize) -> Option<[Id; 2]> {
    let [a, b] = nest.factors()?;
    match [a, b].map(|it| dependences[it.index()] >> column & 1) {
        [0, 1] => Some([a, b]),
        [1, 0] => Some([b, a]),
        _ => None,
    }
}

pub struct Contraction<'a> {
    analysis: &'a Analysis<'a>,
    column: usize,
    /// The factor that is the same in all lanes, and the one that is not.
    left: Id,
    right: Id,
}

impl<'a> Contraction<'a> {
    pub fn along(analysis: &'a Analysis, column: usize) -> Option<Contraction<'a>> {
        let [left, right] = factors_along(analysis.nest, &analysis.dependences, column)?;
        let suits = analysis.is_reorderable
            && analysis.nest.dims[column].role == Role::Parallel
            && analysis.in_step[right.index()];
        suits.then_some(Contraction { analysis, column, left, right })
    }
}

/// An array over these dimensions, the outermost first, and its bytes. A row has room for `pitch`.
fn layout(nest: &Nest, dims: &[usize], size: u32, pitch: u64) -> (Affine, u64) {
    let (mut at, mut bytes) = (Affine::default(), u64::from(size));
    for (index, &dim) in dims.iter().rev().enumerate() {
        at = at.with_step(dim, bytes as i64);
        bytes = bytes.saturating_mul(nest.dims[dim].extent.max(if index == 0 { pitch } else { 0 }));
    }
    (at, bytes)
}

/// Whether all that the nest does is to store its one sum.
fn is_bare(nest: &Nest) -> bool {
    matches!((&nest.stores[..], nest.sums.len()), ([only], 1) if *nest.body.node(only.value) == Node::Total(0) && only.access.extra.is_none())
}

/// A plan in the making.
#[derive(Default)]
struct Draft {
    plan: Plan,
    /// The scratch memory that the steps at hand may not use.
    taken: u64,
}

impl Draft {
    /// `None` if it would be unreasonably large.
    fn scratch(&mut self, (at, bytes): (Affine, u64)) -> Option<Access> {
        let start = self.taken;
        self.taken =
            start.checked_add(bytes).filter(|&end| end < 1 << 30)?.next_multiple_of(PADDING);
        self.plan.scratch = self.plan.scratch.max(self.taken);
        Some(Access::new(Place::Scratch(start as u32), at))
    }

    fn count(&mut self, (step, cycles): (Step, f64)) -> Step {
        self.plan.cycles += cycles;
        step
    }

    /// Runs `inner` on blocks of that size along a dimension, from `start` to `end`.
    fn blocks(
        &mut self,
        nest: &Nest,
        dim: usize,
        [start, end, size]: [u64; 3],
        depth: u8,
        inner: &mut Inner,
    ) -> Option<Vec<Step>> {
        let (count, rest, taken) = ((end - start) / size, (end - start) % size, self.taken);
        let mut steps = match count {
            0 => Vec::new(),
            1 => inner(self, nest.cut(dim, start, size, None), depth)?,
            _ => {
                let blocks = Dim { extent: count, role: Role::Outer(depth) };
                vec![Step::Repeat(
                    count,
                    inner(self, nest.cut(dim, start, size, Some(blocks)), depth + 1)?,
                )]
            }
        };
        self.taken = taken;
        if rest > 0 {
            steps.extend(inner(self, nest.cut(dim, end - rest, rest, None), depth)?);
        }
        self.taken = taken;
        Some(steps)
    }

    /// Runs `inner` at each point of these dimensions.
    fn each(
        &mut self,
        mut nest: Nest,
        dims: &[usize],
        depth: u8,
        inner: &mut Inner,
    ) -> Option<Vec<Step>> {
        let Some((&dim, others)) = dims.split_first() else { return inner(self, nest, depth) };
        nest.dims[dim].role = Role::Outer(depth);
        Some(vec![Step::Repeat(nest.dims[dim].extent, self.each(nest, others, depth + 1, inner)?)])
    }
}

/// Gives the steps for a part of a nest that is within so many loops.
type Inner<'i> = dyn FnMut(&mut Draft, Nest, u8) -> Option<Vec<Step>> + 'i;
