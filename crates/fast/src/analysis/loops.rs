//! Finds loops as intervals of the layout, so that liveness can be one interval per value.
//!
//! Every edge that goes backwards makes the blocks from its target to its source a loop. Loops that
//! overlap are stretched until they nest. Nothing is assumed about the graph, so irreducible loops
//! are covered too: a value is only alive after its definition, and the only way back to one of its
//! uses is an edge that lands after the definition, whose loop `extend` then takes in.

use bisel_ir::Function;

const NONE: u32 = u32::MAX;
/// Beyond this depth a value is simply kept to the end, so that deep nests stay linear.
const MAX_STEPS: usize = 32;

#[derive(Clone, Copy)]
struct Loop {
    start: u32,
    end: u32,
    parent: u32,
    depth: u32,
}

#[derive(Default)]
pub struct Loops {
    loops: Vec<Loop>,
    /// By position. Empty if there is no loop.
    innermost: Vec<u32>,
}

impl Loops {
    pub fn find(&mut self, function: &Function) {
        let layout = function.layout();
        self.loops.clear();
        // Until the second step, this holds the end of the loop that starts at each position.
        let ends = &mut self.innermost;
        ends.clear();
        for (position, &block) in (0..).zip(layout) {
            for edge in function.edges(block) {
                let start = function.block(edge.target).position;
                if start <= position {
                    ends.resize(layout.len(), NONE);
                    ends[start as usize] = position;
                }
            }
        }
        let mut current = NONE;
        for (position, entry) in (0..).zip(&mut self.innermost) {
            if *entry != NONE {
                let depth = self.loops.get(current as usize).map_or(1, |parent| parent.depth + 1);
                self.loops.push(Loop { start: position, end: *entry, parent: current, depth });
                current = self.loops.len() as u32 - 1;
            }
            *entry = current;
            while let Some(&Loop { end, parent, .. }) =
                self.loops.get(current as usize).filter(|open| open.end <= position)
            {
                if let Some(parent) = self.loops.get_mut(parent as usize) {
                    parent.end = parent.end.max(end);
                }
                current = parent;
            }
        }
    }

    #[inline]
    fn around(&self, position: u32) -> Option<&Loop> {
        self.loops.get(*self.innermost.get(position as usize)? as usize)
    }

    /// A guess at how often the block runs.
    #[inline]
    pub fn weight(&self, position: u32) -> u16 {
        self.around(position).map_or(1, |found| 1 << (2 * found.depth.min(5)))
    }

    /// Whether a loop leads back to the second block without passing the first.
    pub fn repeats(&self, earlier: u32, position: u32) -> bool {
        self.around(position).is_some_and(|found| found.start > earlier)
    }

    /// The last block in which a value is alive, given those of its definition and its last use.
    pub fn extend(&self, defined: u32, mut last: u32) -> u32 {
        let mut around = self.around(last);
        for _ in 0..MAX_STEPS {
            let Some(found) = around.filter(|found| found.start > defined) else { return last };
            last = found.end;
            around = self.loops.get(found.parent as usize);
        }
        self.innermost.len() as u32 - 1
    }
}
