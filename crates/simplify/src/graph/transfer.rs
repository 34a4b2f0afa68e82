//! Reads a finished function into the graph, and writes the graph back.
//!
//! Blocks keep their numbers and their order. Writing drops the constants and slots that the code
//! no longer names, and marks the bindings of values that are gone as lost.

use bisel_ir::debug::{Binding, Relation};
use bisel_ir::{Block, Builder, Function, Inst, Op, Refill, SlotData, Value};

use super::{Args, BlockNode, Edge, Graph, NOWHERE, list_word, reset};

#[derive(Default)]
pub struct Buffers {
    /// What each value is on the other side; when reading, only the constants.
    map: Vec<Value>,
    slots: Vec<SlotData>,
    new_slots: Vec<Option<u32>>,
}

impl Graph {
    /// Takes the function, until [`give_back`](Graph::give_back).
    pub fn take(&mut self, function: &mut Function) {
        self.nodes.clear();
        self.forward.clear();
        self.lists.clear();
        self.edges.clear();
        self.unused.clear();
        self.constants.clear(function.constants().len());
        self.debug.clear(function.debug.is_present());
        (self.edits, self.returns_twice) = (0, false);
        self.shape += 1;
        reset(&mut self.blocks, function.block_count(), BlockNode::empty());
        reset(&mut self.transfer.map, function.constants().len(), Value::NONE);
        std::mem::swap(&mut self.function, function);
        for index in 0..self.function.insts().len() {
            self.add_node(self.function.insts()[index], NOWHERE, Value(index as u32));
        }
        for position in 0..self.function.layout().len() {
            let layout = self.function.layout();
            self.read_block(layout[position], layout.get(position + 1).copied().unwrap_or(NOWHERE));
        }
        if self.debug.is_present {
            self.read_debug();
        }
    }

    #[inline]
    fn read_value(&mut self, value: Value) -> Value {
        if !value.is_constant() {
            return value;
        }
        if self.transfer.map[value.index()] == Value::NONE {
            self.transfer.map[value.index()] = self.constant(*self.function.def(value));
        }
        self.transfer.map[value.index()]
    }

    #[inline]
    fn read_use(&mut self, value: Value) -> Value {
        let value = self.read_value(value);
        self.nodes[value.index()].uses += 1;
        value
    }

    fn read_block(&mut self, block: Block, following: Block) {
        let data = self.function.block(block).clone();
        let (first, last) = (Value(data.start + data.params), data.terminator());
        for value in data.values() {
            let mut inst = *self.raw(value);
            for index in 0..inst.op.arity() {
                inst.words[index] = self.read_use(inst.arg(index)).0;
            }
            if let Some(word) = list_word(inst.op) {
                inst.words[word] = self.read_list(&inst);
            }
            self.returns_twice |= inst.op == Op::SetJump
                || (inst.op == Op::Call && self.function.call_signature(&inst).info.returns_twice);
            if self.function.use_count(value) == 0 {
                self.unused.push(value);
            }
            let node = &mut self.nodes[value.index()];
            (node.inst, node.block) = (inst, block);
            (node.previous, node.next) = (Value(value.0.wrapping_sub(1)), value.plus(1));
        }
        self.nodes[first.index()].previous = Value::NONE;
        self.nodes[last.index()].next = Value::NONE;
        let start = self.edges.len() as u32;
        for index in 0..self.function.edges(block).len() {
            let edge = self.function.edges(block)[index];
            let mut args = Args::new();
            for index in 0..self.function.edge_args(edge).len() {
                args.push(self.read_use(self.function.edge_args(edge)[index]));
            }
            self.edges.push(Edge { from: block, target: edge.target, args });
        }
        let is_pinned =
            data.address_taken || block == Builder::ENTRY || self.op(first) == Op::LandingPad;
        let (mut params, edges) = (Args::new(), start..self.edges.len() as u32);
        data.param_values().for_each(|param| params.push(param));
        self.blocks[block.index()] = BlockNode { params, first, last, edges, following, is_pinned };
    }

    fn read_list(&mut self, inst: &Inst) -> u32 {
        let len = self.function.list_of(inst).len();
        self.lists.push(Value(len as u32));
        let start = self.lists.len();
        self.lists.extend_from_slice(self.function.list_of(inst));
        for index in start..start + len {
            self.lists[index] = self.read_use(self.lists[index]);
        }
        start as u32
    }

    fn read_debug(&mut self) {
        for (index, &location) in self.function.debug.locations.iter().enumerate() {
            self.debug.locate(Value(index as u32), location);
        }
        let count = self.function.insts().len();
        for index in 0..self.function.debug.bindings.len() {
            let mut binding = self.function.debug.bindings[index].clone();
            binding.value = match binding.value {
                Value::NONE => Value::NONE,
                value if self.function.def(value).op == Op::Placeholder => Value::NONE,
                value => self.read_value(value),
            };
            let mut places = (binding.at.0..count as u32).map(Value);
            if let Some(at) = places.find(|&at| self.op(at) != Op::Param) {
                self.debug.append(at, binding);
            }
        }
    }

    pub fn give_back(&mut self, function: &mut Function) {
        self.sweep();
        std::mem::swap(&mut self.function, function);
        if self.edits == 0 {
            return;
        }
        let mut buffers = std::mem::take(&mut self.transfer);
        reset(&mut buffers.map, self.nodes.len(), Value::NONE);
        buffers.slots.clear();
        buffers.slots.extend_from_slice(function.slots());
        reset(&mut buffers.new_slots, buffers.slots.len(), None);
        let out = Refill::new(function, self.blocks.len());
        Writer { graph: self, buffers: &mut buffers, out }.run();
        self.transfer = buffers;
    }

    fn blocks_in_order(&self) -> impl Iterator<Item = Block> + use<'_> {
        let next = |&block: &Block| Some(self.block(block).following).filter(|&it| it != NOWHERE);
        std::iter::successors(Some(Builder::ENTRY), next).filter(|&it| self.block(it).exists())
    }

    fn params_and_values(&self, block: Block) -> impl Iterator<Item = Value> + use<'_> {
        self.block(block).params.iter().copied().chain(self.values(block))
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    buffers: &'a mut Buffers,
    out: Refill<'a>,
}

impl Writer<'_> {
    fn run(mut self) {
        let (graph, mut count) = (self.graph, 0);
        for block in graph.blocks_in_order() {
            graph.params_and_values(block).for_each(|value| {
                self.buffers.map[value.index()] = Value(count);
                count += 1;
            });
        }
        graph.blocks_in_order().for_each(|block| self.block(block));
        if graph.debug.is_present {
            let values = graph.blocks_in_order().flat_map(|it| graph.params_and_values(it));
            values.for_each(|value| self.describe(value));
        }
        self.out.finish();
    }

    #[inline]
    fn value(&mut self, value: Value) -> Value {
        let value = self.graph.resolve(value);
        match self.buffers.map[value.index()] {
            Value::NONE => self.constant(value),
            mapped => mapped,
        }
    }

    fn constant(&mut self, value: Value) -> Value {
        assert!(value.is_constant(), "an instruction that is gone is still used");
        let mut constant = *self.graph.raw(value);
        if constant.op == Op::SlotAddr {
            let (Buffers { slots, new_slots, .. }, slot) = (&mut *self.buffers, constant.words[0]);
            constant.words[0] = *new_slots[slot as usize]
                .get_or_insert_with(|| self.out.slot(slots[slot as usize]));
        }
        self.buffers.map[value.index()] = self.out.constant(constant);
        self.buffers.map[value.index()]
    }

    fn list(&mut self, values: &[Value]) {
        for &value in values {
            let value = self.value(value);
            self.out.list(value);
        }
    }

    fn block(&mut self, block: Block) {
        let (graph, params) = (self.graph, &self.graph.block(block).params);
        self.out.start_block(block, params.len() as u32);
        for (index, &param) in (0..).zip(params) {
            self.out.push(Inst::new(Op::Param, graph.ty(param), [index, 0, 0]));
        }
        for value in graph.values(block) {
            let mut inst = *graph.raw(value);
            for index in 0..inst.op.arity() {
                inst.words[index] = self.value(inst.arg(index)).0;
            }
            if let Some(word) = list_word(inst.op) {
                let list = &graph.lists[graph.list_range(&inst)];
                inst.words[word] = self.out.list_start();
                self.list(list);
            }
            self.out.push(inst);
        }
        for edge in graph.edges(block).map(|edge| graph.edge(edge)) {
            self.out.edge(edge.target);
            self.list(&edge.args);
        }
        self.out.end_block(block);
    }

    fn describe(&mut self, value: Value) {
        let (graph, at) = (self.graph, self.buffers.map[value.index()]);
        self.out.debug().locations.push(graph.debug.location(value));
        for binding in graph.debug.bindings(value) {
            let value = self.bound_value(binding.value);
            let relation = if value == Value::NONE { Relation::Value } else { binding.relation };
            self.out.debug().bindings.push(Binding { at, value, relation, ..binding.clone() });
        }
    }

    fn bound_value(&mut self, value: Value) -> Value {
        if value == Value::NONE {
            return value;
        }
        let value = self.graph.resolve(value);
        let def = self.graph.raw(value);
        match def.op {
            Op::SlotAddr if self.buffers.new_slots[def.words[0] as usize].is_none() => Value::NONE,
            _ if value.is_constant() => self.value(value),
            _ => self.buffers.map[value.index()],
        }
    }
}
