//! Calls of inline assembly: moves the inputs to their registers, expands the template, assembles
//! it on the spot, and takes over the outputs.

use bisel_emit::{Class, Mem, Reg, RegSet};
use bisel_ir::{AsmInput, Function, Inst, Op, Type, Value};
use bisel_target::{InlineSite, Refusal, Target, load_number};

use super::Lowering;
use crate::analysis::asm::{Home, Picked, Wishes, destroyed, named, pick, plan_of};

/// The room in which the frame pointer is kept, which leaves the stack aligned.
const SAVE_AREA: i64 = 16;

/// Nothing else can run without a frame.
pub fn check_naked(function: &Function) -> Result<(), Refusal> {
    let is_allowed = |inst: &Inst| match inst.op {
        Op::Call => function.def(inst.arg(0)).op == Op::Asm && function.list_of(inst).is_empty(),
        op => matches!(op, Op::Param | Op::Result | Op::Unreachable),
    };
    if function.insts().iter().all(is_allowed) {
        return Ok(());
    }
    Err(Refusal::new("a `naked` function may only hold inline assembly with constant operands"))
}

impl<T: Target> Lowering<'_, T> {
    #[inline(never)]
    pub(super) fn asm(&mut self, call: Value, inst: &Inst) -> Result<(), Refusal> {
        self.try_asm(call, inst)
            .map_err(|cause| Refusal::new(format!("in inline assembly: {cause}")))
    }

    fn try_asm(&mut self, call: Value, inst: &Inst) -> Result<(), String> {
        let function = self.function;
        let index = function.def(inst.arg(0)).words[0];
        let (asm, plan, args) =
            (&function.asms[index as usize], plan_of(function, inst), function.list_of(inst));
        let picked = self.pick_registers(inst)?;
        self.move_inputs(inst, &picked);
        if asm.text.is_empty() && plan.outputs.is_empty() && plan.before.is_empty() && !plan.unwinds
        {
            return Ok(());
        }
        self.begin_call(call.plus(1 + plan.outputs.len()));

        let is_named = |reg: Reg| named(plan).contains(reg);
        let saves_frame = is_named(T::FRAME_POINTER) && !self.is_naked();
        let has_proxy = |home: &&Home| home.seen != home.reg;
        let is_stack = |home: &Home| home.seen == T::STACK_POINTER;
        if saves_frame && picked.inputs.iter().chain(&picked.outputs).any(is_stack) {
            return Err("naming both the stack and the frame pointer is not supported".into());
        } else if plan.exits > 0 && !picked.outputs.iter().filter(has_proxy).all(is_stack) {
            return Err("an output in a reserved register is not supported with labels".into());
        }
        let (code, top) = (&mut self.out.code, Mem::at(T::STACK_POINTER, 0));
        if saves_frame {
            T::add_offset(code, T::STACK_POINTER, T::STACK_POINTER, -SAVE_AREA);
            T::store(code, top, T::FRAME_POINTER, Type::I64);
        }
        // A register variable that was never set is a way to read the stack or thread pointer.
        let inputs = picked.inputs.iter().zip(args);
        for (home, &arg) in inputs.filter(|&(_, &arg)| function.def(arg).op != Op::Undef) {
            self.copy_exactly(home.seen, home.reg, function.type_of(arg));
        }

        let seen = |homes: &[Home]| homes.iter().map(|home| home.seen).collect::<Vec<_>>();
        let site = InlineSite {
            function,
            linking: self.linking,
            index,
            inputs: &seen(&picked.inputs),
            outputs: &seen(&picked.outputs),
            args,
            frame: &self.out.frame,
            frame_pointer: T::FRAME_POINTER,
            jump: T::jump,
            load_number: load_number::<T>,
        };
        site.expand(&mut self.out.code)?;

        let results = || picked.outputs.iter().zip((1..).map(|index| call.plus(index)));
        for (home, result) in results() {
            self.copy_exactly(home.reg, home.seen, function.type_of(result));
        }
        if saves_frame {
            T::load(&mut self.out.code, T::FRAME_POINTER, top, Type::I64);
            T::add_offset(&mut self.out.code, T::STACK_POINTER, T::STACK_POINTER, SAVE_AREA);
        }
        results().for_each(|(home, result)| self.settle(result, home.reg));
        Ok(())
    }

    pub(super) fn is_naked(&self) -> bool {
        self.linking.module.function_info(self.function.symbol).naked
    }

    fn pick_registers(&self, call: &Inst) -> Result<Picked, &'static str> {
        let (function, plan) = (self.function, plan_of(self.function, call));
        let plain = || Wishes::plain::<T>(self.usable, function, plan);
        let in_frame = plain().is_folded;
        let is_folded = |address: Value| {
            let def = function.def(address);
            in_frame(address) || (def.op == Op::SymbolAddr && self.linking.is_direct(def.symbol()))
        };
        let current = |value: Value| match self.source(value) {
            bisel_target::Source::Reg(reg) => reg.set(),
            _ => RegSet::EMPTY,
        };
        let best = Wishes {
            usable: self.usable,
            preferred: [!self.occupied & self.paid_for(), self.paid_for()],
            current: &current,
            is_folded: Box::new(is_folded),
        };
        let args = function.list_of(call);
        pick::<T>(plan, args, &best).or_else(|_| pick::<T>(plan, args, &plain()))
    }

    /// Also moves what is still needed out of the registers that are about to change.
    fn move_inputs(&mut self, call: &Inst, picked: &Picked) {
        let (plan, args) = (plan_of(self.function, call), self.function.list_of(call));
        let mut changed = destroyed::<T>(plan);
        picked.outputs.iter().for_each(|home| changed |= home.reg.set());
        for ((home, &arg), input) in picked.inputs.iter().zip(args).zip(&plan.inputs) {
            let source = self.source(arg);
            if *input != AsmInput::Anywhere && home.reg != Reg::NONE {
                self.out.moves.to_reg(home.reg, source, self.function.type_of(arg));
                if source != bisel_target::Source::Reg(home.reg) {
                    changed |= home.reg.set();
                }
            }
            if let Some(state) = self.values.get_mut(arg.0 as usize) {
                state.uses -= 1;
            }
        }
        let havens = self.paid_for() & !changed & !picked.all();
        for reg in (changed & self.occupied).iter() {
            if self.values[self.owners[reg.index()].index()].uses > 0 {
                self.vacate(reg, havens);
            }
        }
        self.emit_moves();
        args.iter().for_each(|&arg| self.release_if_dead(arg));
        self.touched |= picked.all() | RegSet(plan.clobbers);
    }

    /// Unlike a plain copy, this also takes the stack pointer.
    fn copy_exactly(&mut self, to: Reg, from: Reg, ty: Type) {
        if to != from && to.class() == Class::INT {
            T::add_offset(&mut self.out.code, to, from, 0);
        } else if to != from {
            T::copy(&mut self.out.code, to, from, ty);
        }
    }
}
