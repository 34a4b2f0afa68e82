//! The tree of a function's blocks and inlined calls, each with the code that it covers.

use bisel_emit::debug::Point;
use bisel_ir::debug::{Flags, Id, Nodes};
use gimli::constants::{DW_TAG_lexical_block, DW_TAG_subprogram};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Function;

/// A longer chain of scopes is taken for a cycle.
const MAX_DEPTH: usize = 1 << 14;

pub struct Scope {
    /// A lexical block or a subprogram.
    pub node: Id,
    pub inlined_at: Id,
    /// It comes earlier in the list. The function itself is first, and its own parent.
    pub parent: usize,
    depth: usize,
    pub ranges: SmallVec<[[Point; 2]; 1]>,
}

pub struct Scopes {
    pub all: Vec<Scope>,
    known: FxHashMap<(Id, Id), usize>,
}

impl Scopes {
    pub fn new(function: &Function, nodes: &Nodes) -> Scopes {
        let ranges = [[Point::START, function.end]].into();
        let own =
            Scope { node: function.subprogram, inlined_at: Id::NONE, parent: 0, depth: 0, ranges };
        let mut scopes = Scopes { all: vec![own], known: FxHashMap::default() };
        let (mut key, mut current) = ((Id::NONE, Id::NONE), 0);
        for &(point, location) in &function.rows {
            if std::mem::replace(&mut key, (location.scope, location.inlined_at)) != key {
                let next = scopes.add(key, nodes);
                scopes.cross(std::mem::replace(&mut current, next), next, point);
            }
        }
        scopes.cross(current, 0, function.end);
        scopes
    }

    /// `None` if it has no code.
    pub fn find(&self, scope: Id, inlined_at: Id) -> Option<usize> {
        let is_own = (scope, inlined_at) == (self.all[0].node, Id::NONE);
        if is_own { Some(0) } else { self.known.get(&(scope, inlined_at)).copied() }
    }

    fn add(&mut self, first: (Id, Id), nodes: &Nodes) -> usize {
        let (mut key, mut path) = (first, SmallVec::<[_; 8]>::new());
        let mut index = loop {
            if let Some(&known) = self.known.get(&key) {
                break known;
            } else if path.len() == MAX_DEPTH {
                path.clear();
                break *self.known.entry(first).or_default();
            }
            let Some(entry) = nodes.entry(key.0) else { break 0 };
            let outer = match nodes.location(key.1) {
                _ if entry.tag == DW_TAG_lexical_block.0 => (entry.scope, key.1),
                Some(call) if entry.tag == DW_TAG_subprogram.0 => (call.scope, call.inlined_at),
                _ => break 0,
            };
            path.push((std::mem::replace(&mut key, outer), entry.flags.has(Flags::TRANSPARENT)));
        };
        for (key @ (node, inlined_at), is_transparent) in path.into_iter().rev() {
            if !is_transparent {
                let (parent, depth) = (index, self.all[index].depth + 1);
                index = self.all.len();
                self.all.push(Scope { node, inlined_at, parent, depth, ranges: SmallVec::new() });
            }
            self.known.insert(key, index);
        }
        index
    }

    /// Ends the ranges of the scopes that are left at this point, and starts those that are entered.
    fn cross(&mut self, mut from: usize, mut to: usize, point: Point) {
        while from != to {
            if self.all[from].depth >= self.all[to].depth {
                self.all[from].ranges.last_mut().expect("it was entered")[1] = point;
                from = self.all[from].parent;
            } else {
                self.all[to].ranges.push([point; 2]);
                to = self.all[to].parent;
            }
        }
    }
}
