//! Copies a function block by block, in layout order, so that operands are mapped before their uses.

use bisel_ir::{
    Block, Builder, Edge, Function, Inst, IntPredicate, Op, Signature, Slot, Type, Value,
};

use super::table::Table;
use super::values::{Pieces, Shape};
use super::{Buffers, Rewriter, call, needs_code};
use crate::{Frame, Refusal};

pub fn rewrite(
    input: &Function,
    table: &Table,
    buffers: &mut Buffers,
    output: &mut Function,
) -> Result<(), Refusal> {
    buffers.map.clear();
    buffers.map.resize(input.insts().len(), Value::NONE);
    buffers.pieces.clear();
    buffers.broadcasts.clear();
    buffers.small_lanes.clear();
    buffers.latest_source.clear();
    buffers.latest_source.resize(input.block_count(), Block(u32::MAX));
    let signature = call::Lowered::new(input.signature(), table).map_err(Refusal::new)?;
    let mut out = Builder::rewrite(output, input, signature.borrow());
    for (index, slot) in
        input.slots().iter().enumerate().filter(|(_, slot)| slot.align_log2 > Frame::ALIGN_LOG2)
    {
        // `constant_address` aligns the address within this.
        let roomy = out.slot_mut(Slot(index as u32));
        (roomy.size, roomy.align_log2) =
            (slot.size.saturating_add(1 << slot.align_log2), Frame::ALIGN_LOG2);
    }
    out.debug().subprogram = input.debug.subprogram;
    let mut rewriter =
        Rewriter { input, out, table, buffers, result_address: None, scratch: None, refusal: None };
    rewriter.arguments(&signature);
    for &block in input.layout() {
        rewriter.block(block)?;
    }
    for block in (0..input.block_count() as u32)
        .map(Block)
        .filter(|&block| !input.block(block).is_reachable())
    {
        rewriter.out.start_block(block);
        rewriter.out.unreachable();
    }
    rewriter.out.finish().expect("rewriting keeps the structure valid");
    Ok(())
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) -> Result<(), Refusal> {
        let (input, data) = (self.input, self.input.block(block));
        if block != Builder::ENTRY {
            self.out.start_block(block);
            for param in data.param_values() {
                self.buffers.map[param.index()] = self.param(input.def(param).ty());
            }
        }
        let mut next_binding = input.debug.bindings_at(data.start..data.end).start;
        for value in data.values().skip(data.params as usize) {
            let location = self.carry_bindings(data, value, &mut next_binding);
            let first = self.out.next_value();
            self.instruction(block, value);
            if let Some(location) = location {
                let end = self.out.next_value();
                self.out.debug().locate(first..end, location);
            }
            if let Some(message) = self.refusal.take() {
                return Err(Refusal { at: Some(value), message });
            }
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, block: Block, value: Value) {
        let input = self.input;
        let mut inst = *input.def(value);
        if inst.op == Op::Shuffle {
            self.buffers.map[value.index()] = self.shuffle(&inst);
            return;
        }
        let callee = (inst.op == Op::Call).then(|| input.def(inst.arg(0)).op);
        let (is_asm, is_intrinsic) = (callee == Some(Op::Asm), callee == Some(Op::Intrinsic));
        let operands = if is_asm || is_intrinsic { 0 } else { inst.op.arity() };
        for word in &mut inst.words[..operands] {
            *word = self.mapped(Value(*word)).0;
        }
        if inst.op.is_terminator() {
            self.terminator(block, inst);
        } else if inst.op == Op::Call {
            let after = input.def(value.plus(1 + input.call_signature(&inst).results.len()));
            let unwind = (after.op == Op::Invoked).then(|| input.edges(block)[1]);
            if is_asm && !self.table.architecture.passes_assembly_on {
                self.asm_call(value, inst, unwind);
            } else if is_intrinsic {
                self.intrinsic_call(value, &inst, unwind.is_some());
            } else {
                self.original_call(value, inst, unwind);
            }
        } else if inst.op == Op::LandingPad {
            let first = self.out.landing_pad(input.landings[inst.immediate() as usize].clone());
            self.buffers.map[value.index() + 1..][..2].copy_from_slice(&[first, first.plus(1)]);
        } else if inst.op != Op::Result {
            let is_legal = self.table.is_legal(&inst);
            self.buffers.map[value.index()] = if is_legal {
                self.out.push(inst.op, inst.ty(), inst.words)
            } else {
                self.op(inst)
            };
        }
    }

    /// Adds a parameter of any type to the current block.
    pub(super) fn param(&mut self, ty: Type) -> Value {
        self.assemble(ty, &mut |this, part| this.out.param(part))
    }

    /// Gives the arguments for the edges from the current block to `target`.
    pub(super) fn pass(&mut self, target: Block, args: &[(Type, Value)]) {
        let mut parts = Pieces::new();
        args.iter().for_each(|&(ty, value)| self.disassemble(ty, value, &mut parts));
        for (index, part) in (0..).zip(parts) {
            self.out.incoming(self.out.current_block(), target, index, part);
        }
    }

    /// What stands for a value of the input. For a constant, this may emit code.
    #[inline]
    pub(super) fn mapped(&mut self, value: Value) -> Value {
        if !value.is_constant() {
            return self.buffers.map[value.index()];
        }
        let def = self.input.def(value);
        if self.table.holds(def.ty()) && !needs_code(def, self.input) {
            value
        } else {
            self.map_constant(def)
        }
    }

    #[cold]
    fn map_constant(&mut self, def: &Inst) -> Value {
        match def.op {
            Op::Const => self.constant(def.ty(), &def.bits().to_le_bytes()),
            Op::Bytes => self.constant(def.ty(), self.input.bytes_of(def)),
            Op::SymbolAddr | Op::SlotAddr => self.constant_address(def),
            _ => self.undefined(def.ty()),
        }
    }

    fn constant_address(&mut self, def: &Inst) -> Value {
        let pointer = def.ty();
        let mut address = self.out.push_constant(Inst::with_bits(def.op, pointer, def.words[0], 0));
        if def.op == Op::SlotAddr
            && self.input.slot(Slot(def.words[0])).align_log2 > Frame::ALIGN_LOG2
        {
            address = self.align_up(address, 1 << self.input.slot(Slot(def.words[0])).align_log2);
        }
        self.with(Op::Add, pointer, address, def.bits())
    }

    pub(super) fn align_up(&mut self, address: Value, align: i64) -> Value {
        let beyond = self.with(Op::Add, self.out.pointer(), address, align - 1);
        self.with(Op::And, self.out.pointer(), beyond, -align)
    }

    fn pass_along(&mut self, edge: Edge) {
        let input = self.input;
        if input.block(edge.target).params == 0 {
            return;
        }
        let current = self.out.current_block();
        if std::mem::replace(&mut self.buffers.latest_source[edge.target.index()], current)
            != current
        {
            let args: smallvec::SmallVec<[_; 4]> = input
                .edge_args(edge)
                .iter()
                .map(|&arg| (input.type_of(arg), self.mapped(arg)))
                .collect();
            self.pass(edge.target, &args);
        }
    }

    /// Appends a legal call and gives its first result. With an edge of the input to `unwind` along,
    /// the call ends its block, and what is made of its results goes in a new one.
    pub(super) fn emit_call(
        &mut self,
        callee: Value,
        args: &[Value],
        signature: Signature,
        unwind: Option<Edge>,
    ) -> Value {
        let Some(edge) = unwind else { return self.out.call(callee, args, signature) };
        self.pass_along(edge);
        let (first, returned) = (self.out.call(callee, args, signature), self.out.create_block());
        self.out.invoked(returned, edge.target);
        self.out.start_block(returned);
        first
    }

    fn terminator(&mut self, block: Block, inst: Inst) {
        let edges = self.input.edges(block);
        match inst.op {
            Op::Return => self.ret(&inst),
            // `emit_call` has made the edge for unwinding.
            Op::Invoked => {
                self.pass_along(edges[0]);
                self.out.jump(edges[0].target);
            }
            Op::Switch if inst.ty().bits() > 64 => self.compare_in_turn(inst, edges),
            _ => {
                edges.iter().for_each(|&edge| self.pass_along(edge));
                let targets: smallvec::SmallVec<[Block; 4]> =
                    edges.iter().map(|edge| edge.target).collect();
                if inst.op != Op::Switch {
                    return self.out.terminate(inst.op, inst.ty(), inst.words, &targets);
                }
                let (input, ty) = (self.input, self.container(inst.ty()));
                let selector = self.resize(ty, inst.ty(), inst.arg(0), true);
                let cases: Vec<_> = input
                    .list_of(&inst)
                    .iter()
                    .map(|&case| self.out.int(ty, input.def(case).bits()))
                    .collect();
                self.out.switch(ty, selector, &cases, &targets);
            }
        }
    }

    /// A switch on a value with limbs.
    fn compare_in_turn(&mut self, switch: Inst, edges: &[Edge]) {
        debug_assert_ne!(self.shape(switch.ty()), Shape::Held);
        for (&case, &edge) in self.input.list_of(&switch).iter().zip(&edges[1..]) {
            let (case, next) = (self.mapped(case), self.out.create_block());
            let is_equal = self.icmp(IntPredicate::Eq, switch.ty(), switch.arg(0), case);
            self.pass_along(edge);
            self.out.branch(is_equal, edge.target, next);
            self.out.start_block(next);
        }
        self.pass_along(edges[0]);
        self.out.jump(edges[0].target);
    }
}
