//! A minimum cut: which nodes to turn on, when each gains or loses by that, and links pull on others.
//!
//! Flow goes from the nodes that gain to those that lose. When a node's gain can go nowhere any
//! more, all that it still reaches is on, and is never searched again.

use crate::NONE;

#[derive(Clone, Copy)]
struct Node {
    gain: f32,
    first_arc: u32,
    /// The last search that reached it, and the arc by which it did.
    search: u32,
    via: u32,
    is_on: bool,
}

/// Arcs come in pairs, each the reverse of the other.
#[derive(Clone, Copy)]
struct Arc {
    to: u32,
    next: u32,
    room: f32,
}

#[derive(Default)]
pub struct Cut {
    nodes: Vec<Node>,
    arcs: Vec<Arc>,
    queue: Vec<u32>,
}

impl Cut {
    pub fn reset(&mut self, nodes: usize) {
        self.nodes.clear();
        self.nodes
            .resize(nodes, Node { gain: 0.0, first_arc: NONE, search: 0, via: NONE, is_on: false });
        self.arcs.clear();
    }

    #[inline]
    pub fn add_gain(&mut self, node: u32, gain: f32) {
        self.nodes[node as usize].gain += gain;
    }

    /// The first cost is paid if only `a` is on, the second if only `b` is.
    #[inline]
    pub fn link(&mut self, a: u32, b: u32, costs: [f32; 2]) {
        for (from, to, room) in [(a, b, costs[0]), (b, a, costs[1])] {
            let next =
                std::mem::replace(&mut self.nodes[from as usize].first_arc, self.arcs.len() as u32);
            self.arcs.push(Arc { to, next, room });
        }
    }

    pub fn is_on(&self, node: u32) -> bool {
        self.nodes[node as usize].is_on
    }

    /// Turns on the fewest nodes that give the greatest gain, and gives that; or runs out of budget.
    pub fn solve(&mut self, budget: &mut usize) -> Option<f32> {
        let (mut total, mut search) = (0.0, 0);
        for source in 0..self.nodes.len() {
            // What rounding leaves of a gain is none.
            let trifle = self.nodes[source].gain * 1e-3;
            while self.nodes[source].gain > trifle.max(0.0) {
                search += 1;
                if self.drain(source as u32, search, budget)? {
                    continue;
                }
                for &node in &self.queue {
                    self.nodes[node as usize].is_on = true;
                    total += std::mem::take(&mut self.nodes[node as usize].gain);
                }
            }
        }
        Some(total)
    }

    /// Sends the source's gain to the nearest nodes that lose; false if it reaches none.
    fn drain(&mut self, source: u32, search: u32, budget: &mut usize) -> Option<bool> {
        self.queue.clear();
        self.queue.push(source);
        self.nodes[source as usize].search = search;
        let (mut done, mut has_moved) = (0, false);
        while let Some(&from) =
            self.queue.get(done).filter(|_| self.nodes[source as usize].gain > 0.0)
        {
            let mut index = self.nodes[from as usize].first_arc;
            while let Some(&arc) = self.arcs.get(index as usize) {
                let node = &mut self.nodes[arc.to as usize];
                if arc.room > 0.0 && node.search != search && !node.is_on {
                    (node.search, node.via) = (search, index);
                    let loses = node.gain < 0.0;
                    has_moved |= loses;
                    // Beyond a path that is full, there is nothing to look for.
                    if !loses || self.push(source as usize, arc.to as usize, budget) {
                        self.queue.push(arc.to);
                    }
                }
                index = arc.next;
            }
            done += 1;
        }
        *budget = budget.checked_sub(self.queue.len())?;
        Some(has_moved)
    }

    /// Gives whether the sink has lost all that it can.
    fn push(&mut self, source: usize, sink: usize, budget: &mut usize) -> bool {
        let mut amount = self.nodes[source].gain.min(-self.nodes[sink].gain);
        for is_pushing in [false, true] {
            let mut node = sink;
            while node != source {
                let arc = self.nodes[node].via as usize;
                if is_pushing {
                    self.arcs[arc].room -= amount;
                    self.arcs[arc ^ 1].room += amount;
                } else {
                    amount = amount.min(self.arcs[arc].room);
                    *budget = budget.saturating_sub(1);
                    if amount <= 0.0 {
                        return false;
                    }
                }
                node = self.arcs[arc ^ 1].to as usize;
            }
        }
        self.nodes[source].gain -= amount;
        self.nodes[sink].gain += amount;
        self.nodes[sink].gain >= 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_goes_through_the_cheapest_link() {
        let mut cut = Cut::default();
        cut.reset(4);
        cut.add_gain(0, 10.0);
        cut.add_gain(3, f32::NEG_INFINITY);
        [(0, 8.0), (1, 1.0), (2, 8.0)]
            .into_iter()
            .for_each(|(a, cost)| cut.link(a, a + 1, [cost; 2]));

        assert_eq!(cut.solve(&mut 100), Some(9.0));
        assert_eq!([0, 1, 2, 3].map(|node| cut.is_on(node)), [true, true, false, false]);
    }
}
