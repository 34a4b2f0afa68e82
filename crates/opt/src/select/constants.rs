//! Gives constants their values: near their uses, or before the loops that those are in.
//!
//! The allocator loads a constant again where that is cheaper than keeping it, so hoisting one
//! risks little.

use bisel_ir::{self as ir, Op as Generic};
use bisel_machine::{Base, Block, Immediate, Inst, Memory, Op, Operand, Slot, Value};
use rustc_hash::FxHashMap;

use super::Selection;

/// A constant leaves a loop only for a block that runs this many times less often.
const HOISTING_GAIN: f32 = 2.0;
/// How many of a block's latest constants are used again.
const RECENT: usize = 16;

#[derive(Default)]
pub struct Constants {
    local: Vec<(ir::Inst, Value)>,
    shared: FxHashMap<(Block, Generic, ir::Type, [u32; 3]), Value>,
    hoisted: Vec<(Block, Inst)>,
}

impl Constants {
    pub fn clear(&mut self) {
        if !self.shared.is_empty() {
            self.shared = FxHashMap::default();
        }
        self.hoisted.clear();
    }

    pub fn forget_local(&mut self) {
        self.local.clear();
    }
}

impl Selection<'_> {
    /// For an operand that is read where it is.
    pub(super) fn read(&mut self, value: ir::Value) -> Value {
        let home = value.is_constant().then(|| self.cooler_block()).flatten();
        let Some(home) = home else { return self.copied(value) };
        let def = self.generic.def(value);
        let key = (home, def.op, def.ty(), def.words);
        if let Some(&known) = self.constants.shared.get(&key) {
            return known;
        }
        let (defined, mut inst) = self.load_constant(value);
        inst.origin = ir::Value::NONE;
        self.constants.hoisted.push((home, inst));
        self.constants.shared.insert(key, defined);
        defined
    }

    /// For an operand that goes to a place of its own anyway.
    pub(super) fn copied(&mut self, value: ir::Value) -> Value {
        if !value.is_constant() {
            let temporary = || Value(value.0 - self.values.len() as u32);
            return self.values.get(value.index()).copied().unwrap_or_else(temporary);
        }
        let def = *self.generic.def(value);
        if let Some(known) = self.constants.local.iter().rev().take(RECENT).find(|it| it.0 == def) {
            return known.1;
        }
        let (defined, inst) = self.load_constant(value);
        // Before the rule, where the flags hold nothing.
        self.out.block_mut(self.block).insts.insert(self.rule_start, inst);
        self.rule_start += 1;
        self.constants.local.push((def, defined));
        defined
    }

    fn cooler_block(&self) -> Option<Block> {
        let mut limit = self.out.block(self.block).frequency / HOISTING_GAIN;
        let parent = |&index: &u32| self.flow.loops[index as usize].parent;
        let mut best = None;
        for index in std::iter::successors(self.flow.loop_of(self.block), parent).take(3) {
            let Some(before) = self.flow.preheader(index) else { break };
            if self.out.block(before).frequency < limit {
                (best, limit) = (Some(before), self.out.block(before).frequency / HOISTING_GAIN);
            }
        }
        best
    }

    fn load_constant(&mut self, constant: ir::Value) -> (Value, Inst) {
        let def = self.generic.def(constant);
        let value = self.out.new_value(def.ty());
        let inst = if def.op == Generic::SlotAddr {
            let memory = Memory::new(Base::Slot(Slot(def.words[0])), def.bits() as i32);
            self.new_inst(Op::Address, &[Operand::write(value)], &[Immediate::Memory(memory)])
        } else {
            self.new_inst(Op::Constant(constant), &[Operand::write(value)], &[])
        };
        (value, inst)
    }

    pub(super) fn place_hoisted_constants(&mut self) {
        for (block, inst) in self.constants.hoisted.drain(..) {
            // The block only jumps to the loop.
            let insts = &mut self.out.block_mut(block).insts;
            insts.insert(insts.len() - 1, inst);
        }
    }
}
