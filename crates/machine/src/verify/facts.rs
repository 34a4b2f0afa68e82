//! A relation between numbers that is cheap to copy, to compare and to intersect with a near copy.
//!
//! It is a trie whose nodes are shared until they are changed. Each node keeps the sum of a 64-bit
//! hash of every pair below it, and nodes with the same sum count as equal. So an intersection
//! costs as much as its operands differ, however they were made.

use std::rc::Rc;

use smallvec::SmallVec;

const BITS: u32 = 3;
const FAN: usize = 1 << BITS;

pub(super) type Members = SmallVec<[u32; 2]>;

#[derive(Clone)]
pub(super) struct Relation {
    root: Link,
    levels: u32,
}

#[derive(Clone, Default)]
struct Link {
    sum: u64,
    node: Option<Rc<Node>>,
}

#[derive(Clone)]
enum Node {
    Branch([Link; FAN]),
    Leaf(Members),
}

impl Relation {
    /// An empty one, for keys below the bound.
    pub fn new(bound: usize) -> Relation {
        Relation { root: Link::default(), levels: bound.next_power_of_two().ilog2().div_ceil(BITS) }
    }

    pub fn get(&self, key: u32) -> &[u32] {
        let (mut link, mut level) = (&self.root, self.levels);
        loop {
            match link.node.as_deref() {
                None => return &[],
                Some(Node::Leaf(members)) => return members,
                Some(Node::Branch(children)) => {
                    level -= 1;
                    link = &children[digit(key, level)];
                }
            }
        }
    }

    pub fn set(&mut self, key: u32, members: &[u32]) {
        if self.get(key) != members {
            self.root.replace(key, self.levels, Link::leaf(key, members.into()));
        }
    }

    pub fn insert(&mut self, key: u32, member: u32) {
        let old = self.get(key);
        if !old.contains(&member) {
            let members = old.iter().copied().chain([member]).collect();
            self.root.replace(key, self.levels, Link::leaf(key, members));
        }
    }

    pub fn intersect(&mut self, other: &Relation) {
        self.root = self.root.intersection(&other.root, 0);
    }
}

impl PartialEq for Relation {
    fn eq(&self, other: &Relation) -> bool {
        self.root.sum == other.root.sum
    }
}

fn digit(key: u32, level: u32) -> usize {
    (key >> (BITS * level)) as usize % FAN
}

fn hash(key: u32, member: u32) -> u64 {
    let mix = |x: u64| (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(!(u64::from(key) << 32 | u64::from(member)))))
}

impl Link {
    fn leaf(key: u32, members: Members) -> Link {
        let sum = members.iter().fold(0u64, |sum, &member| sum.wrapping_add(hash(key, member)));
        Link { sum, node: (!members.is_empty()).then(|| Rc::new(Node::Leaf(members))) }
    }

    fn replace(&mut self, key: u32, levels: u32, leaf: Link) {
        let Some(level) = levels.checked_sub(1) else { return *self = leaf };
        let node = self.node.get_or_insert_with(|| Rc::new(Node::Branch(Default::default())));
        let Node::Branch(children) = Rc::make_mut(node) else {
            unreachable!("all leaves are at the same depth")
        };
        let child = &mut children[digit(key, level)];
        let rest = self.sum.wrapping_sub(child.sum);
        child.replace(key, level, leaf);
        self.sum = rest.wrapping_add(child.sum);
    }

    /// `prefix` holds the digits that lead to both.
    fn intersection(&self, other: &Link, prefix: u32) -> Link {
        if self.sum == other.sum {
            return self.clone();
        }
        let common = match (self.node.as_deref(), other.node.as_deref()) {
            (Some(Node::Leaf(a)), Some(Node::Leaf(b))) => {
                Link::leaf(prefix, a.iter().copied().filter(|it| b.contains(it)).collect())
            }
            (Some(Node::Branch(a)), Some(Node::Branch(b))) => {
                let children: [Link; FAN] = std::array::from_fn(|digit| {
                    a[digit].intersection(&b[digit], prefix << BITS | digit as u32)
                });
                let sum = children.iter().fold(0u64, |sum, child| sum.wrapping_add(child.sum));
                Link { sum, node: (sum != 0).then(|| Rc::new(Node::Branch(children))) }
            }
            _ => Link::default(),
        };
        // Keeping an operand keeps its nodes shared.
        [self, other].into_iter().find(|it| it.sum == common.sum).cloned().unwrap_or(common)
    }
}
