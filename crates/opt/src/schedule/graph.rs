//! The dependences among the nodes of one region, as sets of bits, and the values that they touch.
//!
//! A node depends only on earlier ones: on those that define its operands and, for memory, on every
//! store before it. A store also depends on the loads before it.

use bisel_emit::Effects;
use bisel_machine::{Inst, Op, Role, Value};

use super::{Region, ValueUse};

pub const MAX_NODES: usize = u64::BITS as usize;
pub const OUTSIDE: u8 = u8::MAX;

#[derive(Clone, Default)]
pub struct Node {
    /// Those that must come before it, directly or not, and those that it directly must come before.
    pub ancestors: u64,
    pub successors: u64,
    /// Those that read one of its results.
    pub readers: u64,
    /// Those that had better come after it, since they overwrite one of its operands.
    pub overwriters: u64,
    pub latency: u8,
    /// Its part of [`Graph::touched`].
    pub touched: std::ops::Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Local {
    value: Value,
    pub class: u8,
    /// A node, or [`OUTSIDE`].
    pub def: u8,
    pub readers: u64,
    /// Whether something after the region needs it.
    pub outlives: bool,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub locals: Vec<Local>,
    /// Node after node: the locals that it reads or defines, each once.
    pub touched: Vec<u32>,
    /// Without debug bindings.
    pub inst_count: usize,
    /// A node, the value whose register it would like, and one whose register would do as well.
    overwrites: Vec<(u8, Value, Value)>,
}

pub fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(member)
    })
}

impl Graph {
    /// Also counts the region's uses off.
    pub fn build(&mut self, region: &Region, values: &mut [ValueUse]) {
        self.nodes.clear();
        self.locals.clear();
        self.touched.clear();
        self.overwrites.clear();
        self.inst_count = 0;
        let (mut last_store, mut loads) = (0u64, 0u64);
        for (index, range) in region.nodes.iter().enumerate() {
            let (start, mut effects, mut before) = (self.touched.len() as u32, Effects(0), 0);
            self.nodes.push(Node::default());
            for inst in &region.insts[range.start as usize..range.end as usize] {
                effects = effects.with(region.function.effects(inst));
                before |= self.add_inst(region, values, index, inst);
            }
            if effects.has(Effects::STORES) {
                before |=
                    std::mem::replace(&mut last_store, 1 << index) | std::mem::take(&mut loads);
            } else if effects.has(Effects::LOADS) {
                (before, loads) = (before | last_store, loads | 1 << index);
            }
            let mut ancestors = before;
            for earlier in members(before) {
                self.nodes[earlier].successors |= 1 << index;
                ancestors |= self.nodes[earlier].ancestors;
            }
            let node = &mut self.nodes[index];
            (node.ancestors, node.touched) = (ancestors, start..self.touched.len() as u32);
        }
        let own_loop = region.flow.loop_of(region.block);
        for local in &mut self.locals {
            let value = &values[local.value.index()];
            local.outlives = value.uses_left > 0 || region.flow.loop_of(value.block) != own_loop;
        }
        self.note_overwriters(values);
    }

    /// Gives the other nodes that define its operands.
    #[inline]
    fn add_inst(
        &mut self,
        region: &Region,
        values: &mut [ValueUse],
        node: usize,
        inst: &Inst,
    ) -> u64 {
        let (function, own, mut before) = (region.function, 1 << node, 0);
        let (form, operands) = (function.form(inst), function.operands(inst));
        self.inst_count += usize::from(!matches!(inst.op, Op::Bind(_)));
        if region.core.is_in_order {
            let latency =
                form.map_or(1, |form| function.isa.description.timing(region.core, form).latency);
            self.nodes[node].latency = self.nodes[node].latency.max(latency);
        }
        for (position, operand) in operands.iter().enumerate() {
            let index = self.local_of(values, operand.value).unwrap_or_else(|| {
                let class = (function.isa.class_of)(function.type_of(operand.value)).0;
                self.locals.push(Local {
                    value: operand.value,
                    class,
                    def: OUTSIDE,
                    readers: 0,
                    outlives: false,
                });
                self.locals.len() - 1
            });
            let (value, local) = (&mut values[operand.value.index()], &mut self.locals[index]);
            value.local = index as u32;
            if local.readers & own == 0 && usize::from(local.def) != node {
                self.touched.push(index as u32);
            }
            if operand.is_use() {
                (value.uses_left, local.readers) = (value.uses_left - 1, local.readers | own);
                if usize::from(local.def) < node {
                    before |= 1 << local.def;
                    self.nodes[usize::from(local.def)].readers |= own;
                }
                continue;
            }
            local.def = node as u8;
            if value.parameter != Value::NONE {
                self.overwrites.push((node as u8, value.parameter, Value::NONE));
            } else if operand.role == Role::Tied {
                let other =
                    operands.get(position + 1).filter(|_| form.is_some_and(|form| form.commutes));
                self.overwrites.push((
                    node as u8,
                    operands[position - 1].value,
                    other.map_or(Value::NONE, |it| it.value),
                ));
            }
        }
        before
    }

    #[inline]
    fn local_of(&self, values: &[ValueUse], value: Value) -> Option<usize> {
        let index = values.get(value.index())?.local as usize;
        self.locals.get(index).is_some_and(|local| local.value == value).then_some(index)
    }

    /// A value that is overwritten before its last reader has to be copied.
    fn note_overwriters(&mut self, values: &[ValueUse]) {
        for &(node, wanted, other) in &self.overwrites {
            let later_readers = |value| {
                let local = self.locals[self.local_of(values, value)?];
                (!local.outlives).then_some(local.readers & !1 << node)
            };
            let Some(readers) = later_readers(wanted).filter(|_| later_readers(other) != Some(0))
            else {
                continue;
            };
            if members(readers).all(|reader| self.nodes[reader].ancestors & 1 << node == 0) {
                members(readers).for_each(|reader| self.nodes[reader].overwriters |= 1 << node);
            }
        }
    }
}
