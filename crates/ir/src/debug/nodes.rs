//! The store of nodes: flat vectors, in which a node is 20 bytes and an id is an index.

use super::{Entry, Location};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

impl Id {
    pub const NONE: Id = Id(0);
    /// Where the nodes start of a body that has none, however many its module gets.
    pub const BEYOND: Id = Id(u32::MAX);
}

/// The numbers are places in the store's pools.
#[derive(Clone, Copy, Debug, Default)]
pub enum Node {
    #[default]
    None,
    Text(u32, u32),
    List(u32, u32),
    Expression(u32, u32),
    Number {
        at: u32,
        bits: u32,
    },
    Location(Location),
    Entry(u32),
    /// Has a meaning only for the reader.
    Foreign(u32),
}

#[derive(Clone, Debug)]
pub struct Nodes {
    first: u32,
    nodes: Vec<Node>,
    entries: Vec<Entry>,
    ids: Vec<Id>,
    words: Vec<u64>,
    text: Vec<u8>,
}

impl Default for Nodes {
    fn default() -> Nodes {
        let (nodes, entries, ids, words, text) = Default::default();
        Nodes { first: 1, nodes, entries, ids, words, text }
    }
}

fn extend<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> (u32, u32) {
    let start = pool.len() as u32;
    pool.extend(items);
    (start, pool.len() as u32)
}

impl Nodes {
    /// Empties the store, whose ids will start at `first`.
    pub fn reset(&mut self, first: Id) {
        self.first = first.0.max(1);
        self.nodes.clear();
        self.entries.clear();
        self.ids.clear();
        self.words.clear();
        self.text.clear();
    }

    /// The id that the next node will have.
    pub fn end(&self) -> Id {
        Id(self.first + self.nodes.len() as u32)
    }

    /// Whichever of this store and the `outer` one that it follows has the id.
    #[inline]
    pub fn or<'a>(&'a self, outer: &'a Nodes, id: Id) -> &'a Nodes {
        if id < outer.end() { outer } else { self }
    }

    #[inline]
    pub fn push(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        Id(self.end().0 - 1)
    }

    pub fn set(&mut self, id: Id, node: Node) {
        self.nodes[(id.0 - self.first) as usize] = node;
    }

    #[inline]
    pub fn new_text(&mut self, text: &[u8]) -> Node {
        self.text.extend_from_slice(text);
        Node::Text((self.text.len() - text.len()) as u32, self.text.len() as u32)
    }

    pub fn new_list(&mut self, ids: impl IntoIterator<Item = Id>) -> Node {
        let (start, end) = extend(&mut self.ids, ids);
        Node::List(start, end)
    }

    pub fn new_expression(&mut self, words: &[u64]) -> Node {
        let (start, end) = extend(&mut self.words, words.iter().copied());
        Node::Expression(start, end)
    }

    /// An integer of that many bits, sign-extended.
    pub fn new_number(&mut self, value: i128, bits: u32) -> Node {
        Node::Number { at: extend(&mut self.words, [value as u64, (value >> 64) as u64]).0, bits }
    }

    #[inline]
    pub fn new_entry(&mut self, entry: Entry) -> Node {
        self.entries.push(entry);
        Node::Entry(self.entries.len() as u32 - 1)
    }

    #[inline]
    pub fn get(&self, id: Id) -> Node {
        self.nodes.get(id.0.wrapping_sub(self.first) as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub fn text(&self, id: Id) -> &[u8] {
        let Node::Text(start, end) = self.get(id) else { return &[] };
        &self.text[start as usize..end as usize]
    }

    #[inline]
    pub fn list(&self, id: Id) -> &[Id] {
        let Node::List(start, end) = self.get(id) else { return &[] };
        &self.ids[start as usize..end as usize]
    }

    pub fn expression(&self, id: Id) -> &[u64] {
        let Node::Expression(start, end) = self.get(id) else { return &[] };
        &self.words[start as usize..end as usize]
    }

    /// The value and its number of bits.
    pub fn number(&self, id: Id) -> Option<(i128, u32)> {
        let Node::Number { at, bits } = self.get(id) else { return None };
        let [low, high] = [0, 1].map(|index| i128::from(self.words[at as usize + index]));
        Some((high << 64 | low, bits))
    }

    #[inline]
    pub fn location(&self, id: Id) -> Option<Location> {
        if let Node::Location(location) = self.get(id) { Some(location) } else { None }
    }

    #[inline]
    pub fn entry(&self, id: Id) -> Option<&Entry> {
        if let Node::Entry(index) = self.get(id) { self.entries.get(index as usize) } else { None }
    }

    /// Adds the nodes of a body, under new ids.
    pub fn append(&mut self, body: &Nodes) -> Rebase {
        let rebase = Rebase { first: body.first, count: body.nodes.len() as u32, to: self.end().0 };
        let [entries, ids, words, text] =
            [self.entries.len(), self.ids.len(), self.words.len(), self.text.len()]
                .map(|len| len as u32);
        self.nodes.extend(body.nodes.iter().map(|&node| match node {
            Node::Text(start, end) => Node::Text(start + text, end + text),
            Node::List(start, end) => Node::List(start + ids, end + ids),
            Node::Expression(start, end) => Node::Expression(start + words, end + words),
            Node::Number { at, bits } => Node::Number { at: at + words, bits },
            Node::Location(location) => Node::Location(rebase.location(location)),
            Node::Entry(index) => Node::Entry(index + entries),
            Node::None | Node::Foreign(_) => Node::None,
        }));
        self.entries.extend(body.entries.iter().map(|&(mut entry)| {
            let Entry {
                name, linkage_name, scope, file, ty, children, templates, value, link, ..
            } = &mut entry;
            for id in [name, linkage_name, scope, file, ty, children, templates, value, link] {
                *id = rebase.id(*id);
            }
            entry
        }));
        self.ids.extend(body.ids.iter().map(|&id| rebase.id(id)));
        self.words.extend_from_slice(&body.words);
        self.text.extend_from_slice(&body.text);
        rebase
    }
}

/// Translates a body's ids once its nodes have been appended to the module's.
#[derive(Clone, Copy, Debug)]
pub struct Rebase {
    first: u32,
    count: u32,
    to: u32,
}

impl Rebase {
    #[inline]
    pub fn id(self, id: Id) -> Id {
        match id.0.checked_sub(self.first) {
            None => id,
            Some(index) if index < self.count => Id(self.to + index),
            Some(_) => Id::NONE,
        }
    }

    #[inline]
    pub fn location(self, location: Location) -> Location {
        Location {
            scope: self.id(location.scope),
            inlined_at: self.id(location.inlined_at),
            ..location
        }
    }
}
