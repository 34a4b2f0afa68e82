//! Finds the natural loops by Tarjan's test of reducibility.
//!
//! Headers are taken from the innermost. Each walks backwards from its back edges, and merges what it
//! meets into itself. If that leaves its subtree of the search, its cycle has a second entry.

use crate::body::{Body, NONE, Predecessors, reset};

#[derive(Clone, Copy)]
pub struct Place {
    /// That of the innermost loop around it, not counting its own; 0 if there is none.
    pub header: u32,
    pub is_header: bool,
    /// The edges that lead here and are no back edges.
    pub forward_edges: u32,
    /// The numbers of its subtree in the search.
    first: u32,
    end: u32,
    /// What it has been merged into, if anything.
    merged: u32,
}

#[derive(Default)]
pub struct Loops {
    pub nodes: Vec<Place>,
    /// The reachable nodes, and the edges from them.
    pub preorder: Vec<u32>,
    pub predecessors: Predecessors,
    /// Nodes, each with the index of its next edge.
    stack: Vec<(u32, u32)>,
    work: Vec<u32>,
}

impl Loops {
    /// False if the graph is irreducible.
    pub fn find(&mut self, body: &Body) -> bool {
        if !self.search(body) {
            return true;
        }
        self.predecessors.find(body, self.preorder.iter().copied());
        let Loops { nodes, predecessors, work, .. } = self;
        for &header in self.preorder.iter().rev() {
            let Place { is_header: true, first, end, .. } = nodes[header as usize] else {
                continue;
            };
            work.clear();
            work.push(header);
            while let Some(node) = work.pop() {
                for (source, _) in predecessors.of(node) {
                    let source = outermost(nodes, source);
                    let data = &mut nodes[source as usize];
                    match (first..end).contains(&data.first) {
                        false if node != header => return false,
                        true if source != header => {
                            (data.header, data.merged) = (header, header);
                            work.push(source);
                        }
                        _ => {}
                    }
                }
            }
        }
        true
    }

    /// Gives whether there is a back edge.
    fn search(&mut self, body: &Body) -> bool {
        let unseen = Place {
            header: 0,
            is_header: false,
            forward_edges: 0,
            first: NONE,
            end: NONE,
            merged: NONE,
        };
        reset(&mut self.nodes, body.nodes.len(), unseen);
        self.preorder.clear();
        self.preorder.push(0);
        self.nodes[0].first = 0;
        self.stack.clear();
        self.stack.push((0, 0));
        let mut has_cycle = false;
        while let Some((node, edge)) = self.stack.last_mut() {
            let Some(&target) = body.successors(*node).get(*edge as usize) else {
                self.nodes[*node as usize].end = self.preorder.len() as u32;
                self.stack.pop();
                continue;
            };
            *edge += 1;
            let data = &mut self.nodes[target as usize];
            if data.first != NONE && data.end == NONE {
                (data.is_header, has_cycle) = (true, true);
                continue;
            }
            data.forward_edges += 1;
            if data.first == NONE {
                data.first = self.preorder.len() as u32;
                self.preorder.push(target);
                self.stack.push((target, 0));
            }
        }
        has_cycle
    }
}

/// What the node has been merged into in the end. It shortens the path.
fn outermost(nodes: &mut [Place], mut node: u32) -> u32 {
    while let Some(&Place { merged: above, .. }) = nodes.get(nodes[node as usize].merged as usize) {
        let parent = nodes[node as usize].merged;
        if above != NONE {
            nodes[node as usize].merged = above;
        }
        node = parent;
    }
    node
}
