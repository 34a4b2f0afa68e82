//! The backward walk: selection, liveness and the choice of values to pin.
//!
//! Every use comes after its definition in the layout, so by the time the walk reaches an
//! instruction it knows whether any rule needs the result. The rules and their captures go on a
//! tape, which is therefore a stack with the function's first instruction on top.

pub mod asm;
mod loops;
mod matcher;
mod pins;

use bisel_emit::{Class, Features, Reg};
use bisel_ir::{Block, Builder, Function, Inst, Op, Value};
use bisel_target::{Linking, Match, Target};

use crate::state::{BlockState, Scope, ValueState};
pub use loops::Loops;
use matcher::Matcher;
use pins::Candidate;

#[derive(Default)]
pub struct Analysis {
    /// One per instruction; lowering adds the temporaries of rules.
    pub values: Vec<ValueState>,
    pub blocks: Vec<BlockState>,
    /// For each instruction that needs code: its value, then its rule, if it has one.
    pub tape: Vec<i64>,
    pub has_alloca: bool,
    pub has_set_jump: bool,
    pub loops: Loops,
    globals: Vec<Candidate>,
}

/// A parameter that nothing reads gets no argument.
#[inline]
pub fn live_arguments(
    function: &Function,
    edge: bisel_ir::Edge,
) -> impl Iterator<Item = (Value, Value)> {
    let pairs =
        function.block(edge.target).param_values().zip(function.edge_args(edge).iter().copied());
    pairs.filter(|&(param, _)| function.use_count(param) > 0)
}

impl Analysis {
    pub fn run<T: Target>(&mut self, function: &Function, features: Features, linking: &Linking) {
        let layout = function.layout();
        self.values.clear();
        self.values.resize(function.insts().len(), ValueState::UNUSED);
        self.blocks.clear();
        self.blocks.resize(layout.len(), BlockState::default());
        self.tape.clear();
        self.globals.clear();
        (self.has_alloca, self.has_set_jump) = (false, false);
        self.loops.find(function);

        let (mut region_end, mut calls) = (layout.len() as u32 - 1, 0);
        for (position, &block) in layout.iter().enumerate().rev() {
            let destination = self.destination(function, block);
            let starts_region = starts_region(function, position);
            self.blocks[position] =
                BlockState { starts_region, destination, ..BlockState::default() };
            if destination == block {
                calls = self.walk_block::<T>(function, features, linking, block, region_end, calls);
            }
            if starts_region {
                region_end = (position as u32).wrapping_sub(1);
            }
        }
        // The arguments arrive in registers that a call would use.
        self.blocks[0].unpinnable |= !T::CALLEE_SAVED;
        if !self.has_set_jump {
            pins::choose::<T>(function, &mut self.globals, &mut self.values, &mut self.blocks);
        }
    }

    /// Looks through a block that only jumps.
    #[inline]
    fn destination(&self, function: &Function, block: Block) -> Block {
        let only_jumps = |block: Block| {
            let data = function.block(block);
            // A debugger can stop at a `break`, or learn of a variable there.
            let is_described = || {
                function.debug.location(Value(data.start)).is_some()
                    || !function.debug.bindings_at(data.start..data.end).is_empty()
            };
            data.end - data.start == 1
                && function.def(data.terminator()).op == Op::Jump
                && !is_described()
        };
        if !only_jumps(block) || block == Builder::ENTRY || function.block(block).address_taken {
            return block;
        }
        let target = function.edges(block)[0].target;
        match function.block(target) {
            data if data.params > 0 => block,
            data if data.position > function.block(block).position => {
                self.blocks[data.position as usize].destination
            }
            _ if only_jumps(target) => block,
            _ => target,
        }
    }

    /// Gives the new count of calls.
    #[inline]
    fn walk_block<T: Target>(
        &mut self,
        function: &Function,
        features: Features,
        linking: &Linking,
        block: Block,
        region_end: u32,
        calls: u8,
    ) -> u8 {
        let data = function.block(block);
        let position = data.position;
        let mut matcher = Matcher {
            function,
            features,
            linking,
            values: &mut self.values,
            tape: &mut self.tape,
            block_start: data.start,
            root: data.end,
            position,
            weight: self.loops.weight(position),
            calls,
        };
        for &edge in function.edges(block) {
            live_arguments(function, edge).for_each(|(_, arg)| matcher.note_use(arg));
        }
        for value in data.values().rev() {
            let inst = &function.insts()[value.index()];
            let state = &mut matcher.values[value.index()];
            if state.uses == 0 && !inst.has_effect() {
                continue;
            }
            state.crosses_call = state.calls_after != matcher.calls;
            if state.last > region_end {
                (state.scope, state.last) =
                    (Scope::Global, self.loops.extend(position, state.last));
                self.globals.push(Candidate {
                    value,
                    first: position,
                    weight: state.weight.saturating_add(matcher.weight),
                });
            }
            matcher.root = value.0;
            if !T::select(&mut matcher, inst) {
                assert!(inst.op.is_handled_by_tiers(), "every legal operation has a base rule");
                if matches!(inst.op, Op::Param | Op::Result) {
                    continue;
                }
                let unpinnable = &mut self.blocks[position as usize].unpinnable;
                if inst.op == Op::Call && function.def(inst.arg(0)).op == Op::Asm {
                    *unpinnable |= asm::unpinnable::<T>(function, inst);
                } else if matches!(inst.op, Op::Call | Op::TlsAddress) {
                    *unpinnable |= !T::CALLEE_SAVED;
                    matcher.calls = matcher.calls.wrapping_add(1);
                }
                self.has_alloca |= inst.op == Op::Alloca;
                self.has_set_jump |= inst.op == Op::SetJump;
                note_operands::<T>(&mut matcher, inst);
            }
            matcher.push(value.0.into());
        }
        matcher.calls
    }
}

/// For an instruction that the tier lowers itself.
#[inline]
fn note_operands<T: Target>(matcher: &mut Matcher, inst: &Inst) {
    let function = matcher.function;
    inst.args().for_each(|arg| matcher.note_use(arg));
    match inst.op {
        Op::Return => function.list_of(inst).iter().for_each(|&value| matcher.note_use(value)),
        Op::Call => {
            let mut used = [0; Class::MAX_COUNT];
            for (&arg, param) in
                function.list_of(inst).iter().zip(function.call_signature(inst).params)
            {
                let class = T::class_of(param.ty).index();
                matcher.note_use(arg);
                matcher
                    .hint(arg, T::ARGUMENTS[class].get(used[class]).copied().unwrap_or(Reg::NONE));
                used[class] += 1;
            }
        }
        _ => {}
    }
}

#[inline]
fn starts_region(function: &Function, position: usize) -> bool {
    let layout = function.layout();
    let data = function.block(layout[position]);
    position == 0
        || data.predecessors != 1
        || data.params > 0
        || function.landing_pad(layout[position]).is_some()
        || !function.edges(layout[position - 1]).iter().any(|edge| edge.target == layout[position])
}
