//! Numbers the points of a function, and joins its blocks' boundaries into bundles.
//!
//! A block's start and each of its instructions have two points. An instruction's even point is its
//! *gap*: moves run just before it, all at once, and the uses are read in it. Defs are written at the
//! odd point. Debug bindings have no points, so that they change no decision.

use bisel_machine::{Block, Function, Op};

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub block: Block,
    pub start: u32,
    pub end: u32,
    pub frequency: f32,
    /// The bundles of its entry and of its exit.
    pub bundles: [u32; 2],
}

impl Extent {
    pub fn first_gap(&self) -> u32 {
        self.start + 2
    }

    pub fn last_gap(&self) -> u32 {
        self.end - 2
    }
}

#[derive(Default)]
pub struct Numbering {
    /// In the function's order.
    pub extents: Vec<Extent>,
    /// By block, and by half a point: an index into `extents`.
    pub position: Vec<u32>,
    extent_at: Vec<u32>,
    leaders: Vec<u32>,
}

impl Numbering {
    pub fn compute(&mut self, function: &Function) {
        self.extents.clear();
        self.extent_at.clear();
        self.position.resize(function.block_count(), 0);
        for (position, &block) in (0..).zip(&function.order) {
            let (data, start) = (function.block(block), self.end());
            let count = data.insts.iter().filter(|inst| !matches!(inst.op, Op::Bind(_))).count();
            self.extent_at.resize(self.extent_at.len() + 1 + count, position);
            self.position[block.index()] = position;
            let (end, frequency) = (self.end(), data.frequency);
            self.extents.push(Extent { block, start, end, frequency, bundles: [0; 2] });
        }
        self.leaders.clear();
        self.leaders.extend(0..self.bundle_count() as u32);
        for (position, &block) in (0..).zip(&function.order) {
            for target in function.successors(block) {
                let entry = self.leader(2 * self.position[target.index()]);
                self.leaders[entry as usize] = self.leader(2 * position + 1);
            }
        }
        for position in 0..self.extents.len() as u32 {
            self.extents[position as usize].bundles =
                [0, 1].map(|side| self.leader(2 * position + side));
        }
    }

    fn leader(&mut self, mut node: u32) -> u32 {
        while self.leaders[node as usize] != node {
            self.leaders[node as usize] = self.leaders[self.leaders[node as usize] as usize];
            node = self.leaders[node as usize];
        }
        node
    }

    pub fn end(&self) -> u32 {
        2 * self.extent_at.len() as u32
    }

    pub fn bundle_count(&self) -> usize {
        2 * self.extents.len()
    }

    #[inline]
    pub fn position_at(&self, point: u32) -> u32 {
        self.extent_at[point as usize / 2]
    }

    #[inline]
    pub fn extent_at(&self, point: u32) -> &Extent {
        &self.extents[self.position_at(point) as usize]
    }

    #[inline]
    pub fn is_block_start(&self, point: u32) -> bool {
        point == self.end() || self.extent_at(point).start == point
    }
}
