//! Turns a legal generic function into machine SSA.
//!
//! `cover` chooses the rules, `blocks` makes the control flow, and the walk here runs each rule
//! against a recorder. Blocks go in the generic layout, so a value is selected before its uses.

mod asm;
mod blocks;
mod constants;
pub mod cover;
mod odds;
mod operations;
mod recorder;

use bisel_ir::{self as ir, Op as Generic};
use bisel_machine::{
    Block, Bound, Flow, Function, Immediate, Inst, Op, Operand, Slot, SlotKind, Value,
    estimate_frequencies,
};
use bisel_target::{Frame, Linking, exposed_slots};
use smallvec::SmallVec;

use crate::Stop;
use blocks::Skeleton;
use constants::Constants;
use cover::Cover;

type Operands = SmallVec<[Operand; 8]>;

#[derive(Default)]
pub struct Selector {
    pub cover: Cover,
    skeleton: Skeleton,
    flow: Flow,
    constants: Constants,
    frequencies: Vec<f32>,
    values: Vec<Value>,
}

struct Selection<'a> {
    generic: &'a ir::Function,
    linking: &'a Linking<'a>,
    out: &'a mut Function,
    cover: &'a Cover,
    skeleton: &'a Skeleton,
    flow: &'a Flow,
    constants: &'a mut Constants,
    /// By generic instruction: its result.
    values: &'a mut [Value],

    block: Block,
    /// The generic instruction at hand, and where its code starts in the block.
    root: ir::Value,
    rule_start: usize,
    tape: &'a [i64],
    /// Whether the rule's instructions must stay as they are.
    is_volatile: bool,
    vector_align_log2: Option<u8>,
    scratch: Option<Slot>,
}

impl Selector {
    /// Fills `out` from its own generic function.
    pub fn run(&mut self, out: &mut Function, linking: &Linking) -> Result<(), Stop> {
        let generic = std::mem::take(&mut out.generic);
        let outcome = self.select(&generic, out, linking);
        out.generic = generic;
        outcome
    }

    fn select(
        &mut self,
        generic: &ir::Function,
        out: &mut Function,
        linking: &Linking,
    ) -> Result<(), Stop> {
        out.clear();
        self.values.clear();
        self.values.resize(generic.insts().len(), Value::NONE);
        add_slots(generic, out, linking);
        self.skeleton.build(generic, out, &mut self.values)?;
        self.flow.compute(out);
        odds::weigh_edges(generic, out, &self.flow, &self.skeleton);
        estimate_frequencies(out, &self.flow);
        let mut order = std::mem::take(&mut out.order);
        self.flow.nested_order(out, &mut order);
        out.order = order;

        let frequency = |block| out.block(self.skeleton.body(ir::Block(block))).frequency;
        self.frequencies.clear();
        self.frequencies.extend((0..generic.block_count() as u32).map(frequency));
        self.cover.run(generic, out.isa, out.features, linking, &self.frequencies);
        self.constants.clear();
        let mut selection = Selection {
            generic,
            linking,
            out,
            cover: &self.cover,
            skeleton: &self.skeleton,
            flow: &self.flow,
            constants: &mut self.constants,
            values: &mut self.values,
            block: Function::ENTRY,
            root: ir::Value::NONE,
            rule_start: 0,
            tape: &[],
            is_volatile: false,
            vector_align_log2: None,
            scratch: None,
        };
        generic.layout().iter().try_for_each(|&block| selection.select_block(block))?;
        selection.place_hoisted_constants();
        selection.resolve_bindings();
        Ok(())
    }
}

fn add_slots(generic: &ir::Function, out: &mut Function, linking: &Linking) {
    let exposed =
        exposed_slots(generic, linking.module.function_info(generic.symbol).stack_protector);
    for (index, slot) in generic.slots().iter().enumerate() {
        let is_exposed = exposed.as_ref().is_some_and(|exposed| exposed[index]);
        let kind = if is_exposed { SlotKind::Exposed } else { SlotKind::Variable };
        out.new_slot(slot.size.max(1), slot.align_log2.min(Frame::ALIGN_LOG2), kind);
    }
    if exposed.is_some() {
        out.new_slot(8, 3, SlotKind::Guard);
    }
}

impl Selection<'_> {
    fn select_block(&mut self, block: ir::Block) -> Result<(), Stop> {
        let (generic, data) = (self.generic, self.generic.block(block));
        self.enter(self.skeleton.body(block));
        self.root = ir::Value::NONE;
        if block == ir::Builder::ENTRY {
            let params: Operands =
                data.param_values().map(|it| Operand::write(self.define(it))).collect();
            self.push(Op::Receive, &params, &[]);
        }
        let mut bindings = generic.debug.bindings_at(data.start..data.end).peekable();
        for value in data.values() {
            while let Some(index) = bindings.next_if(|&it| generic.debug.bindings[it].at <= value) {
                // The call that unwinds has ended the block.
                if !self.is_ended() {
                    self.push(Op::Bind(index as u32), &[], &[]);
                }
            }
            if self.cover.is_needed(value) {
                self.select_instruction(block, value)?;
            }
        }
        Ok(())
    }

    fn select_instruction(&mut self, block: ir::Block, value: ir::Value) -> Result<(), Stop> {
        let inst = self.generic.def(value);
        (self.root, self.rule_start) = (value, self.out.block(self.block).insts.len());
        let loads_vector = inst.op == Generic::Load && inst.ty().is_vector();
        self.vector_align_log2 = loads_vector.then(|| inst.mem_flags().align_log2());
        self.is_volatile = match inst.op {
            Generic::Store => inst.mem_flags().is_volatile(),
            _ => inst.has_effect() && !inst.op.is_terminator() && !inst.op.is_handled_by_tiers(),
        };
        if inst.op.is_terminator() {
            self.terminator(block, inst)
        } else if inst.op.is_handled_by_tiers() {
            self.without_rule(block, value, inst)
        } else {
            self.apply_rule(value);
            Ok(())
        }
    }

    fn enter(&mut self, block: Block) {
        (self.block, self.rule_start) = (block, self.out.block(block).insts.len());
        self.constants.forget_local();
    }

    fn is_ended(&self) -> bool {
        self.out.block(self.block).insts.last().is_some_and(|inst| matches!(inst.op, Op::Invoke(_)))
    }

    fn new_inst(&mut self, op: Op, operands: &[Operand], immediates: &[Immediate]) -> Inst {
        let mut inst = self.out.new_inst(op, operands, immediates);
        inst.origin = self.root;
        inst
    }

    fn push(&mut self, op: Op, operands: &[Operand], immediates: &[Immediate]) {
        let mut inst = self.new_inst(op, operands, immediates);
        inst.is_volatile = self.is_volatile;
        inst.vector_align_log2 = self.vector_align_log2;
        self.out.block_mut(self.block).insts.push(inst);
    }

    /// A new value for the result of a generic instruction.
    fn define(&mut self, result: ir::Value) -> Value {
        let value = self.out.new_value(self.generic.type_of(result));
        self.values[result.index()] = value;
        value
    }

    fn resolve_bindings(&mut self) {
        let bound = |binding: &ir::debug::Binding| match binding.value {
            ir::Value::NONE => Bound::Lost,
            constant if constant.is_constant() => Bound::Constant,
            value => match self.values[value.index()] {
                Value::NONE => Bound::Lost,
                value => Bound::Value(value),
            },
        };
        self.out.bound.extend(self.generic.debug.bindings.iter().map(bound));
    }
}
