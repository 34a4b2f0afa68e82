//! Makes room for the new parameters at the starts of their blocks, and replaces the placeholders.

use crate::debug::Location;
use crate::finish::Incoming;
use crate::{Block, BuildError, Builder, Function, Inst, Op, Type, Value};

#[derive(Debug, Default)]
pub struct Renumbering {
    /// Each new parameter's block, index and placeholder.
    params: Vec<(Block, u32, Value)>,
    /// The other placeholders.
    reads: Vec<Value>,
    /// What each instruction, and then each constant, becomes.
    table: Vec<Value>,
    chain: Vec<usize>,
    /// These trade places with the function's.
    insts: Vec<Inst>,
    locations: Vec<Location>,
}

impl Renumbering {
    pub fn clear(&mut self) {
        self.params.clear();
        self.reads.clear();
    }

    #[inline]
    pub fn resolve(&mut self, function: &mut Function, read: Value, value: Value) {
        Builder::resume(function).resolve(read, value);
        self.reads.push(read);
    }

    /// Gives the parameter's placeholder and index.
    pub fn add_param(&mut self, function: &mut Function, block: Block, ty: Type) -> (Value, u32) {
        let placeholder = Inst::new(Op::Placeholder, ty, [Value::NONE.0, block.0, 0]);
        let value = Builder::resume(function).push_constant(placeholder);
        let index = function.blocks[block.index()].params;
        function.blocks[block.index()].params += 1;
        self.params.push((block, index, value));
        (value, index)
    }

    pub fn run(&mut self, function: &mut Function) -> Result<(), BuildError> {
        let first_constant = function.insts.len();
        let place =
            |value: Value| value.index() + usize::from(value.is_constant()) * first_constant;
        self.spread_blocks(function);
        self.table.extend((0..function.constants.len()).map(Value::constant));
        for &(block, index, placeholder) in &self.params {
            let param = Value(function.block(block).start + index);
            let ty = function.def(placeholder).ty();
            function.insts[param.index()] = Inst::new(Op::Param, ty, [index, 0, 0]);
            self.table[place(placeholder)] = param;
        }
        // A variable may be written with what another one read. Such chains lead up the dominator
        // tree, so they end; cutting each link keeps them linear.
        for &(mut value) in &self.reads {
            while value.is_constant()
                && let def = &mut function.constants[value.index()]
                && def.op == Op::Placeholder
                && def.arg(0) != Value::NONE
            {
                self.chain.push(place(value));
                value = Value(std::mem::replace(&mut def.words[0], Value::NONE.0));
            }
            while let Some(link) = self.chain.pop() {
                self.table[link] = self.table[place(value)];
            }
        }
        function.map_operands(|value| self.table[place(value)]);
        if self.params.is_empty() {
            return Ok(());
        }
        pass_anything_from_unreachable_blocks(function);
        function.fill_edge_args()
    }

    /// Leaves gaps for the parameters, and fills in the table for the instructions.
    fn spread_blocks(&mut self, function: &mut Function) {
        self.table.clear();
        if self.params.is_empty() {
            return self.table.extend((0..function.insts.len() as u32).map(Value));
        }
        self.insts.clear();
        self.locations.clear();
        let is_located = function.debug.is_present();
        if is_located {
            function.debug.locations.resize(function.insts.len(), Location::default());
        }
        for &block in &function.filled {
            let data = &mut function.blocks[block.index()];
            let old = data.start as usize..data.end as usize;
            data.start = self.insts.len() as u32;
            let first = data.start + if block == Builder::ENTRY { 0 } else { data.params };
            self.insts.resize(first as usize, Inst::new(Op::Param, Type::VOID, [0; 3]));
            self.insts.extend_from_slice(&function.insts[old.clone()]);
            data.end = self.insts.len() as u32;
            self.table.extend((first..data.end).map(Value));
            if is_located {
                self.locations.resize(first as usize, Location::default());
                self.locations.extend_from_slice(&function.debug.locations[old]);
            }
        }
        std::mem::swap(&mut self.insts, &mut function.insts);
        std::mem::swap(&mut self.locations, &mut function.debug.locations);
    }
}

fn pass_anything_from_unreachable_blocks(function: &mut Function) {
    for from in (0..function.block_count() as u32).map(Block) {
        let edges =
            if function.block(from).is_reachable() { 0 } else { function.edges(from).len() };
        for edge in 0..edges {
            let to = function.edges(from)[edge].target;
            for (index, value) in (0..).zip(function.block(to).param_values()) {
                function.pending.incoming.push(Incoming { from, to, index, value });
            }
        }
    }
}
