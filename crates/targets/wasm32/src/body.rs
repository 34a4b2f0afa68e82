//! A function between selection and encoding: a graph of nodes, each a run of instructions in SSA.
//!
//! Nodes are in the order of the IR's layout, so a definition comes before its uses. Only a jump
//! passes arguments; any other edge that has some gets a node of its own. The first node has no
//! predecessor.

use std::ops::Range;

use bisel_emit::Operand;
use bisel_ir::Value;

use crate::abi::ValType;
use crate::forms::Effect;

pub const NONE: u32 = u32::MAX;

/// A range that can be copied.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy)]
pub struct ValueData {
    pub ty: ValType,
    /// The instruction that defines it; [`NONE`] for a parameter.
    pub def: u32,
    pub uses: u32,
    /// The uses in the node of its instruction.
    pub near_uses: u32,
    /// Whether it may be needed beyond that node.
    pub is_far: bool,
    /// Of an `i32`: the bits that may be set, and the width from which it is sign-extended.
    pub ones: u32,
    pub signed_width: u8,
}

#[derive(Clone, Copy)]
pub struct Inst {
    pub form: u16,
    pub effect: Effect,
    /// In [`Body::operands`], from the deepest in the stack.
    pub operands: Span,
    /// Where its own start in [`Body::immediates`].
    pub immediates: u32,
    /// [`Value::NONE`] if there is none.
    pub result: Value,
    /// The IR's instruction, for its line.
    pub origin: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump,
    /// Takes the first edge unless its operand is 0.
    Branch,
    /// Takes the edge that its operand counts, or else the last.
    Table,
    Return,
    /// Its last instruction is the call.
    TailCall,
    Trap,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub insts: Span,
    pub exit: Exit,
    /// What the exit takes from the stack: a condition, an index or a result; or [`Value::NONE`].
    pub operand: Value,
    pub origin: Value,
    /// In [`Body::targets`].
    pub edges: Span,
    /// Those of a jump, which happen all at once.
    pub moves: Span,
    pub tokens: Span,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Value,
    /// [`Value::NONE`] once it is known to be on the stack.
    pub from: Value,
}

/// The code in its final order.
#[derive(Clone, Copy, Debug)]
pub enum Token {
    Inst(u32),
    Get(Value),
    Set(Value),
    Tee(Value),
    Drop,
    /// An `i32` that says where a dispatcher is to go.
    Number(u32),
}

/// The function's part of the stack in linear memory.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub size: u64,
    /// Whether there is one, even if it is empty.
    pub exists: bool,
    /// Whether other code can see the stack pointer. If not, the frame just lies below it.
    pub moves_pointer: bool,
}

#[derive(Default)]
pub struct Body {
    /// The function's parameters, then the frame's address, then all others.
    pub values: Vec<ValueData>,
    pub param_count: usize,
    pub insts: Vec<Inst>,
    pub operands: Vec<Value>,
    pub immediates: Vec<Operand>,
    pub nodes: Vec<Node>,
    pub targets: Vec<u32>,
    pub moves: Vec<Move>,
    pub tokens: Vec<Token>,
    pub frame: Frame,
}

impl Body {
    pub fn clear(&mut self) {
        self.values.clear();
        self.insts.clear();
        self.operands.clear();
        self.immediates.clear();
        self.nodes.clear();
        self.targets.clear();
        self.moves.clear();
        self.tokens.clear();
        self.frame = Frame::default();
    }

    #[inline]
    pub fn frame_pointer(&self) -> Value {
        Value(self.param_count as u32)
    }

    #[inline]
    pub fn add_value(&mut self, ty: ValType, def: u32) -> Value {
        let is_far = def == NONE;
        self.values.push(ValueData {
            ty,
            def,
            uses: 0,
            near_uses: 0,
            is_far,
            ones: u32::MAX,
            signed_width: 32,
        });
        Value(self.values.len() as u32 - 1)
    }

    #[inline]
    pub fn successors(&self, node: u32) -> &[u32] {
        &self.targets[self.nodes[node as usize].edges.range()]
    }
}

/// The edges into each node, as linked lists.
#[derive(Default)]
pub struct Predecessors {
    first: Vec<u32>,
    /// By edge: its source, and the next edge with the same target.
    links: Vec<(u32, u32)>,
}

impl Predecessors {
    /// Of the edges that leave these nodes.
    pub fn find(&mut self, body: &Body, sources: impl Iterator<Item = u32>) {
        reset(&mut self.first, body.nodes.len(), NONE);
        self.links.resize(body.targets.len(), (NONE, NONE));
        for source in sources {
            for edge in body.nodes[source as usize].edges.range() {
                let rest =
                    std::mem::replace(&mut self.first[body.targets[edge] as usize], edge as u32);
                self.links[edge] = (source, rest);
            }
        }
    }

    /// Each edge's source, and its index among the targets.
    #[inline]
    pub fn of(&self, node: u32) -> impl Iterator<Item = (u32, usize)> {
        let mut next = self.first[node as usize] as usize;
        std::iter::from_fn(move || {
            let &(source, rest) = self.links.get(next)?;
            Some((source, std::mem::replace(&mut next, rest as usize)))
        })
    }
}

/// Keeps the vector's memory.
#[inline]
pub fn reset<T: Clone>(vector: &mut Vec<T>, len: usize, value: T) {
    vector.clear();
    vector.resize(len, value);
}
