//! Terminators, and the moves that give a block its parameters.
//!
//! Each parameter *arrives* in a place that the first edge to its block chooses, and is then
//! treated like the result of an instruction. The moves of an edge run on that edge alone, and do
//! not change what the allocator knows, so they may overwrite whatever is dead in the target.

use bisel_emit::{Class, Label, Mem, Reg};
use bisel_ir::{Block, Edge, Extension, Inst, Op, Value};
use bisel_target::{Emit, Source, Target, switch};

use super::Lowering;
use crate::analysis::live_arguments;
use crate::state::{Scope, ValueState};

#[derive(Clone, Copy, Debug)]
pub enum Arrival {
    /// Nothing needs the parameter.
    Nowhere,
    Reg(Reg),
    /// In a slot that serves no other purpose.
    Frame(i32),
}

const UNCHOSEN: u32 = u32::MAX;

impl<T: Target> Lowering<'_, T> {
    pub(super) fn terminator(&mut self, block: Block, value: Value, inst: &Inst) {
        let edges = self.function.edges(block);
        match inst.op {
            // A line that is only a jump needs an instruction to stop at.
            Op::Jump
                if self.function.debug.location(value).is_some()
                    && value.0 == self.function.block(block).start =>
            {
                self.take_edge(edges[0], Label(u32::MAX));
            }
            Op::Jump => self.take_edge(edges[0], self.next),
            Op::Branch => self.conditional(edges[0], edges[1]),
            Op::Switch => self.switch(value, inst, edges),
            Op::IndirectJump => {
                let target = self.read(inst.arg(0), Class::INT);
                // Any of the edges may be taken. Their slots are all different, so serve them all.
                for &edge in
                    edges.iter().filter(|edge| self.function.block(edge.target).address_taken)
                {
                    self.plan_moves(edge);
                    self.emit_moves();
                }
                T::jump_indirect(self.place(), target);
            }
            Op::Invoked => self.invoked(edges[0], edges[1]),
            Op::Return => self.ret(inst),
            _ => {}
        }
        for &edge in edges {
            live_arguments(self.function, edge).for_each(|(_, arg)| self.consume(arg));
        }
    }

    #[inline]
    fn label(&self, block: Block) -> Label {
        Label(self.blocks[self.function.block(block).position as usize].destination.0)
    }

    #[inline]
    fn has_params(&self, edge: Edge) -> bool {
        self.function.block(edge.target).params > 0
    }

    #[inline]
    pub(super) fn jump(&mut self, target: Label, next: Label) {
        if target != next {
            T::jump(&mut self.out.code, target);
        }
    }

    pub(super) fn emit_moves(&mut self) {
        let out = &mut *self.out;
        if !out.moves.is_empty() {
            out.moves.emit::<T>(&mut out.code, self.function, &out.frame, self.linking);
        }
    }

    /// `next` is the label that will be bound right after this.
    #[inline]
    pub(super) fn take_edge(&mut self, edge: Edge, next: Label) {
        if self.has_params(edge) {
            self.plan_moves(edge);
            self.emit_moves();
        }
        self.jump(self.label(edge.target), next);
    }

    #[inline]
    pub(super) fn needs_moves(&mut self, edge: Edge) -> bool {
        self.has_params(edge) && {
            self.plan_moves(edge);
            let needs = !self.out.moves.is_empty();
            self.out.moves.clear();
            needs
        }
    }

    fn conditional(&mut self, if_true: Edge, if_false: Edge) {
        // The branch takes an edge without moves if it can, and else the one that goes further.
        let negate = match (self.needs_moves(if_true), self.needs_moves(if_false)) {
            (true, false) => true,
            (false, true) => false,
            _ => self.label(if_true.target) == self.next,
        };
        let (taken, other) = if negate { (if_false, if_true) } else { (if_true, if_false) };
        // The rule may move values, so only afterwards is it certain whether a stub is needed.
        let stub = self.has_params(taken).then(|| self.out.code.new_label());
        self.branch = (stub.unwrap_or(self.label(taken.target)), negate.into());
        T::apply(self);
        match stub {
            Some(stub) if self.needs_moves(taken) => {
                self.take_edge(other, stub);
                self.out.code.bind(stub);
                return self.take_edge(taken, self.next);
            }
            Some(stub) => self.out.code.alias(stub, Label(taken.target.0)),
            None => {}
        }
        self.take_edge(other, self.next);
    }

    fn switch(&mut self, value: Value, inst: &Inst, edges: &[Edge]) {
        let selector = self.claim(inst.arg(0), Class::INT);
        T::extend(self.place(), selector, inst.ty(), Extension::Sign);
        let mut with_stubs = Vec::new();
        let mut label_for = |this: &mut Self, edge: Edge| {
            if !this.has_params(edge) {
                return this.label(edge.target);
            }
            this.out.stubs.resize(this.function.block_count(), (Value::NONE, Label(0)));
            let stub = &mut this.out.stubs[edge.target.index()];
            if stub.0 != value {
                *stub = (value, this.out.code.new_label());
                with_stubs.push((edge, stub.1));
            }
            stub.1
        };
        let default = label_for(self, edges[0]);
        self.out.cases.clear();
        for (&case, &edge) in self.function.list_of(inst).iter().zip(&edges[1..]) {
            let label = label_for(self, edge);
            self.out.cases.push((self.function.def(case).bits(), label));
        }
        switch::lower::<T>(&mut self.out.code, selector, &mut self.out.cases, default);
        for (index, &(edge, stub)) in with_stubs.iter().enumerate() {
            self.out.code.bind(stub);
            self.take_edge(
                edge,
                with_stubs.get(index + 1).map_or(self.next, |following| following.1),
            );
        }
    }

    pub(super) fn plan_moves(&mut self, edge: Edge) {
        let first_param = self.function.block(edge.target).start;
        let first_arrival = self.arrivals_of(edge.target, self.function.edge_args(edge));
        for (param, arg) in live_arguments(self.function, edge) {
            let (from, ty) = (self.source(arg), self.function.def(param).ty());
            match self.out.arrivals[first_arrival + (param.0 - first_param) as usize] {
                Arrival::Nowhere => {}
                Arrival::Reg(reg) => self.out.moves.to_reg(reg, from, ty),
                Arrival::Frame(offset) => self.out.moves.to_frame(offset, from, ty),
            }
        }
    }

    /// The index of the block's first arrival. If they are yet to be chosen, each prefers the
    /// register that its argument is in.
    fn arrivals_of(&mut self, block: Block, args: &[Value]) -> usize {
        self.out.first_arrival.resize(self.function.block_count(), UNCHOSEN);
        if self.out.first_arrival[block.index()] == UNCHOSEN {
            self.out.first_arrival[block.index()] = self.out.arrivals.len() as u32;
            let data = self.function.block(block);
            let taken = self.blocks[data.position as usize].pinned | self.taken_on_entry(block);
            let mut free = T::ALLOCATABLE & !taken;
            for (index, param) in data.param_values().enumerate() {
                let (state, ty) = (self.values[param.index()], self.function.def(param).ty());
                let mut choices = free & T::class_of(ty).regs();
                if state.crosses_call && state.scope == Scope::Local {
                    choices = choices.preferring(T::CALLEE_SAVED);
                }
                if let Some(Source::Reg(reg)) = args.get(index).map(|&arg| self.source(arg)) {
                    choices = choices.preferring(reg.set());
                }
                let reg = if state.scope == Scope::Pinned {
                    Some(state.reg)
                } else {
                    choices.preferring(self.paid_for()).first()
                };
                let arrival = match reg {
                    _ if state.uses == 0 => Arrival::Nowhere,
                    Some(reg) if !data.address_taken => {
                        free &= !reg.set();
                        self.touched |= reg.set();
                        Arrival::Reg(reg)
                    }
                    _ => Arrival::Frame(self.new_slot(ValueState::slot_size_for(ty))),
                };
                self.out.arrivals.push(arrival);
            }
        }
        self.out.first_arrival[block.index()] as usize
    }

    pub(super) fn receive_parameters(&mut self, block: Block) {
        let first = self.arrivals_of(block, &[]);
        let params = || (first..).zip(self.function.block(block).param_values());
        for (index, param) in params() {
            if let Arrival::Reg(reg) = self.out.arrivals[index] {
                self.settle(param, reg);
            }
        }
        self.locked = self.taken_on_entry(block);
        for (index, param) in params() {
            if let Arrival::Frame(offset) = self.out.arrivals[index] {
                self.receive_from_frame(param, offset);
            }
        }
        self.unlock();
    }

    /// Defines `value` with a load from the frame.
    pub(super) fn receive_from_frame(&mut self, value: Value, offset: i32) {
        let ty = self.function.type_of(value);
        let reg = self.register_for(value);
        T::load(&mut self.out.code, reg, Mem::at(T::FRAME_POINTER, offset), ty);
        debug_assert_eq!(self.values[value.index()].slot, ValueState::NO_SLOT);
        self.settle(value, reg);
    }

    /// A register in which to compute `value`, before it is settled.
    pub(super) fn register_for(&mut self, value: Value) -> Reg {
        self.want_register_for(value);
        self.free_register(T::class_of(self.function.type_of(value)), self.locked, self.wanted)
    }
}
