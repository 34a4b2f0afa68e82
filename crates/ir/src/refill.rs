//! Replaces a function's body with one that an optimiser has worked out in full.
//!
//! Unlike the [`Builder`](crate::Builder), this takes operands that are defined later, and each edge
//! with its arguments. Signatures, imports, landings, assembly, bytes, labels and the numbers of
//! blocks keep their meanings. Edges between the same two blocks must have the same arguments.

use crate::{Block, BlockData, Edge, Function, Inst, Op, SlotData, Value};

pub struct Refill<'f> {
    function: &'f mut Function,
}

impl<'f> Refill<'f> {
    /// Drops the instructions, constants, slots, locations and bindings. There are to be `blocks`
    /// blocks, which is no fewer than before.
    pub fn new(function: &'f mut Function, blocks: usize) -> Self {
        function.blocks.resize(blocks, BlockData::EMPTY);
        for data in &mut function.blocks {
            *data = BlockData { address_taken: data.address_taken, ..BlockData::EMPTY };
        }
        function.insts.clear();
        function.constants.clear();
        function.use_counts.clear();
        function.filled.clear();
        function.layout.clear();
        function.edges.clear();
        function.lists.clear();
        function.slots.clear();
        function.pending.clear();
        function.debug.locations.clear();
        function.debug.bindings.clear();
        Refill { function }
    }

    pub fn debug(&mut self) -> &mut crate::debug::Body {
        &mut self.function.debug
    }

    pub fn slot(&mut self, data: SlotData) -> u32 {
        self.function.slots.push(data);
        self.function.slots.len() as u32 - 1
    }

    #[inline]
    pub fn constant(&mut self, constant: Inst) -> Value {
        self.function.constants.push(constant);
        Value::constant(self.function.constants.len() - 1)
    }

    /// Where the values that are given to [`list`](Refill::list) from now on will start.
    #[inline]
    pub fn list_start(&self) -> u32 {
        self.function.lists.len() as u32
    }

    #[inline]
    pub fn list(&mut self, value: Value) {
        self.function.lists.push(value);
    }

    /// The first `params` instructions are to be its parameters.
    #[inline]
    pub fn start_block(&mut self, block: Block, params: u32) {
        let data = &mut self.function.blocks[block.index()];
        (data.start, data.params) = (self.function.insts.len() as u32, params);
        data.edges.start = self.function.edges.len() as u32;
        self.function.filled.push(block);
    }

    #[inline]
    pub fn push(&mut self, inst: Inst) {
        self.function.insts.push(inst);
    }

    /// Adds an edge from the current block. The next values of the list are its arguments.
    #[inline]
    pub fn edge(&mut self, target: Block) {
        self.function.edges.push(Edge { target, args: self.list_start() });
    }

    #[inline]
    pub fn end_block(&mut self, block: Block) {
        let data = &mut self.function.blocks[block.index()];
        data.end = self.function.insts.len() as u32;
        data.edges.end = self.function.edges.len() as u32;
    }

    /// Blocks that have not been filled become unreachable.
    pub fn finish(mut self) {
        for block in (0..self.function.blocks.len() as u32).map(Block) {
            if !self.function.block(block).is_started() {
                self.start_block(block, 0);
                self.push(Inst::new(Op::Unreachable, crate::Type::VOID, [0; 3]));
                self.end_block(block);
            }
        }
        self.function.order_blocks();
        self.function.count_uses::<true>();
    }
}
