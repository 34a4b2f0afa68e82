//! Blocks, their parameters and their edges.

use std::ops::Range;

use bisel_ir::{Block, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::{Graph, NOWHERE};

pub type Args = SmallVec<[Value; 4]>;
pub type EdgeId = u32;

#[derive(Clone)]
pub struct Edge {
    pub from: Block,
    pub target: Block,
    pub(super) args: Args,
}

#[derive(Clone)]
pub struct BlockNode {
    pub params: Args,
    /// [`Value::NONE`] once the block is gone.
    pub first: Value,
    pub last: Value,
    pub(super) edges: Range<EdgeId>,
    /// The next block in the order of the source.
    pub(super) following: Block,
    /// Whether something other than an edge leads here: an address, the unwinder or a caller.
    pub is_pinned: bool,
}

impl BlockNode {
    pub(super) fn empty() -> BlockNode {
        let (first, last) = (Value::NONE, Value::NONE);
        let params = Args::new();
        BlockNode { params, first, last, edges: 0..0, following: NOWHERE, is_pinned: false }
    }

    #[inline]
    pub fn exists(&self) -> bool {
        self.first != Value::NONE
    }
}

impl Graph {
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn block(&self, block: Block) -> &BlockNode {
        &self.blocks[block.index()]
    }

    #[inline]
    pub fn first(&self, block: Block) -> Value {
        self.block(block).first
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.block(block).last
    }

    /// Without the parameters.
    #[inline]
    pub fn values(&self, block: Block) -> impl Iterator<Item = Value> + use<'_> {
        let some = |value: Value| (value != Value::NONE).then_some(value);
        std::iter::successors(some(self.first(block)), move |&value| some(self.next(value)))
    }

    /// The first instruction before which another may go.
    pub fn start_of(&self, block: Block) -> Value {
        let first = self.first(block);
        if self.op(first) == Op::LandingPad { self.after(first) } else { first }
    }

    /// The instruction that follows this one and its results.
    pub fn after(&self, value: Value) -> Value {
        let mut next = self.next(value);
        while self.op(next) == Op::Result {
            next = self.next(next);
        }
        next
    }

    #[inline]
    pub fn edges(&self, block: Block) -> Range<EdgeId> {
        self.block(block).edges.clone()
    }

    #[inline]
    pub fn edge(&self, edge: EdgeId) -> &Edge {
        &self.edges[edge as usize]
    }

    /// Whether the edge has not been replaced or deleted.
    #[inline]
    pub fn has_edge(&self, edge: EdgeId) -> bool {
        self.edge(edge).from != NOWHERE
    }

    #[inline]
    pub fn jump_target(&self, block: Block) -> Option<Block> {
        let is_jump = self.op(self.terminator(block)) == Op::Jump;
        is_jump.then(|| self.edge(self.edges(block).start).target)
    }

    /// For two edges of one block.
    pub fn swap_edges(&mut self, a: EdgeId, b: EdgeId) {
        self.edges.swap(a as usize, b as usize);
        self.shape += 1;
    }

    #[inline]
    pub fn edge_arg(&self, edge: EdgeId, index: usize) -> Value {
        self.resolve(self.edge(edge).args[index])
    }

    #[inline]
    pub fn edge_args(&self, edge: EdgeId) -> impl Iterator<Item = Value> + use<'_> {
        self.edge(edge).args.iter().map(|&arg| self.resolve(arg))
    }

    /// Where an edge leads and what it passes, for making another like it.
    pub fn route(&self, edge: EdgeId) -> (Block, Args) {
        (self.edge(edge).target, self.edge_args(edge).collect())
    }

    /// The caller gives each edge to the block its argument, with [`push_arg`](Graph::push_arg).
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = Value(self.nodes.len() as u32);
        self.blocks[block.index()].params.push(value);
        self.edits += 1;
        self.add_node(Inst::new(Op::Param, ty, [0; 3]), block, value)
    }

    pub fn push_arg(&mut self, edge: EdgeId, value: Value) {
        self.acquire(value);
        self.edges[edge as usize].args.push(value);
    }

    /// Drops the parameters that `keep` refuses. `incoming` must be all edges to the block.
    pub fn retain_params(
        &mut self,
        block: Block,
        incoming: &[EdgeId],
        keep: impl Fn(&Graph, Value) -> bool,
    ) {
        let params = &self.block(block).params;
        if params.iter().all(|&param| keep(self, param)) {
            return;
        }
        let kept: SmallVec<[bool; 16]> = params.iter().map(|&param| keep(self, param)).collect();
        for &edge in incoming {
            let (mut args, mut fates) = (self.take_args(edge), kept.iter());
            args.retain(|&mut arg| {
                let stays = fates.next() == Some(&true);
                if !stays {
                    self.release(arg);
                }
                stays
            });
            self.edges[edge as usize].args = args;
        }
        let (nodes, mut fates) = (&mut self.nodes, kept.iter());
        self.blocks[block.index()].params.retain(|param| {
            let stays = fates.next() == Some(&true);
            if !stays {
                nodes[param.index()].block = NOWHERE;
            }
            stays
        });
        self.edits += 1;
    }

    fn take_args(&mut self, edge: EdgeId) -> Args {
        std::mem::take(&mut self.edges[edge as usize].args)
    }

    fn release_edge(&mut self, edge: EdgeId) {
        self.take_args(edge).into_iter().for_each(|arg| self.release(arg));
        self.edges[edge as usize].from = NOWHERE;
        self.edits += 1;
        self.shape += 1;
    }

    pub fn redirect(&mut self, edge: EdgeId, (target, args): (Block, Args)) {
        let from = self.edge(edge).from;
        args.iter().for_each(|&arg| self.acquire(arg));
        self.release_edge(edge);
        self.edges[edge as usize] = Edge { from, target, args };
    }

    /// Gives a block another terminator, with new edges.
    pub fn terminate(
        &mut self,
        from: Block,
        inst: Inst,
        routes: impl IntoIterator<Item = (Block, Args)>,
    ) {
        let start = self.edges.len() as u32;
        for (target, args) in routes {
            args.iter().for_each(|&arg| self.acquire(arg));
            self.edges.push(Edge { from, target, args });
        }
        self.edges(from).for_each(|edge| self.release_edge(edge));
        self.blocks[from.index()].edges = start..self.edges.len() as u32;
        self.rewrite(self.terminator(from), inst);
        self.shape += 1;
    }

    pub fn jump(&mut self, from: Block, route: (Block, Args)) {
        self.terminate(from, Inst::new(Op::Jump, Type::VOID, [0; 3]), [route]);
    }

    pub fn branch(&mut self, from: Block, test: Value, probability: u32, to: [(Block, Args); 2]) {
        self.terminate(from, Inst::new(Op::Branch, Type::I1, [test.0, probability, 0]), to);
    }

    /// A block that holds only `unreachable`, at the location of the terminator of `after`.
    pub fn create_block(&mut self, after: Block) -> Block {
        let (block, last) = (Block(self.blocks.len() as u32), Value(self.nodes.len() as u32));
        self.add_node(Inst::new(Op::Unreachable, Type::VOID, [0; 3]), block, last);
        self.debug.copy_location(self.terminator(after), last);
        let following = std::mem::replace(&mut self.blocks[after.index()].following, block);
        self.blocks.push(BlockNode { first: last, last, following, ..BlockNode::empty() });
        self.shape += 1;
        block
    }

    /// Moves the instructions from this one on to a new block. The old one ends in `unreachable`.
    pub fn split_block(&mut self, first: Value) -> Block {
        let (block, previous) = (self.block_of(first), self.previous(first));
        let rest = self.create_block(block);
        let end = self.terminator(rest);
        self.debug.copy_location(first, end);
        let old = &mut self.blocks[block.index()];
        let (last, edges) = (std::mem::replace(&mut old.last, end), std::mem::take(&mut old.edges));
        match previous {
            Value::NONE => old.first = end,
            _ => self.nodes[previous.index()].next = end,
        }
        (self.nodes[end.index()].previous, self.nodes[end.index()].block) = (previous, block);
        self.nodes[first.index()].previous = Value::NONE;
        self.claim(rest, first, edges.clone());
        let new = &mut self.blocks[rest.index()];
        (new.first, new.last, new.edges) = (first, last, edges);
        rest
    }

    /// Tells the instructions from `value` on, and these edges, which block they are in now.
    fn claim(&mut self, block: Block, mut value: Value, edges: Range<EdgeId>) {
        while value != Value::NONE {
            self.nodes[value.index()].block = block;
            value = self.next(value);
        }
        edges.for_each(|edge| self.edges[edge as usize].from = block);
    }

    /// Nothing that stays may lead to the block or use its values.
    pub fn delete_block(&mut self, block: Block) {
        self.edges(block).for_each(|edge| self.release_edge(edge));
        let gone = BlockNode { following: self.block(block).following, ..BlockNode::empty() };
        let old = std::mem::replace(&mut self.blocks[block.index()], gone);
        old.params.iter().for_each(|param| self.nodes[param.index()].block = NOWHERE);
        let mut value = old.first;
        while value != Value::NONE {
            self.release_operands(&self.nodes[value.index()].inst.clone());
            self.nodes[value.index()].block = NOWHERE;
            value = self.next(value);
        }
        self.edits += 1;
    }

    /// Appends the target of a block's `jump` to it. No other edge may lead to that target.
    pub fn absorb_successor(&mut self, block: Block) {
        let (edge, jump) = (self.edges(block).start, self.terminator(block));
        let target = self.edge(edge).target;
        let gone = BlockNode { following: self.block(target).following, ..BlockNode::empty() };
        let old = std::mem::replace(&mut self.blocks[target.index()], gone);
        for (index, &param) in old.params.iter().enumerate() {
            self.replace(param, self.edge_arg(edge, index));
            self.nodes[param.index()].block = NOWHERE;
        }
        self.release_edge(edge);
        self.claim(block, old.first, old.edges.clone());
        self.nodes[jump.index()].next = old.first;
        self.unlink(jump);
        let data = &mut self.blocks[block.index()];
        (data.last, data.edges) = (old.last, old.edges);
    }
}
