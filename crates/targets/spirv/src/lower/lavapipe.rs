//! Code for two faults of Mesa's lavapipe. It only counts if the host gives specialization constant 0 the
//! address of a word; otherwise drivers drop it.
//!
//! After a loop, a thread that has left early sees what later turns have computed, except in a phi. So
//! each value leaves through one, and a second exit, which is never taken, keeps that from being trivial.
//!
//! A subgroup may take 65,535 turns of loops in all, and then leaves each loop at once, without a word. So
//! a kernel with loops ends with one more. The host's word holds the number of turns to try, and is
//! cleared if they did not all run.

use bisel_ir::{Block, Function, Type, Value};

use super::Lowering;
use super::control::NO_CONTROL;
use crate::words::{Id, Storage, op};

/// The memory operands of a word.
const ALIGNED: [u32; 2] = [2, 4];
const WORKGROUP_ID: u16 = 26;

/// By instruction: the last position in the layout that needs its result.
pub fn last_uses(function: &Function) -> Vec<u32> {
    let mut last = vec![0; function.insts().len()];
    let mut note = |value: Value, position: u32| {
        if !value.is_constant() {
            last[value.index()] = position.max(last[value.index()]);
        }
    };
    for (position, &block) in (0..).zip(function.layout()) {
        for inst in function.block(block).values().map(|value| function.def(value)) {
            inst.args()
                .chain(function.list_of(inst).iter().copied())
                .for_each(|it| note(it, position));
        }
        for &edge in function.edges(block) {
            let arrival = position.max(function.block(edge.target).position);
            function.edge_args(edge).iter().for_each(|&arg| note(arg, arrival));
        }
    }
    last
}

impl Lowering<'_> {
    /// A condition that is false because grids are flat, which lavapipe cannot know. Each loop has its own,
    /// or that of an inner one would follow from the outer one's.
    pub(super) fn never(&mut self, first: Block) -> Id {
        let triple = Type::I32.filling(12);
        let variable = self.module.built_in(WORKGROUP_ID, triple);
        self.interface.variables.insert(variable);
        let [flag, word, triple] = [Type::I1, Type::I32, triple].map(|ty| self.module.type_of(ty));
        let block = self.define(op::LOAD, triple, &[variable]);
        let z = self.define(op::COMPOSITE_EXTRACT, word, &[block, 2]);
        let (address, null) = (self.module.watch_address(), self.module.constant(Type::I64, 0));
        let position = self.kernel.function.block(first).position;
        let other = self.module.constant(Type::I32, position.into());
        let both = [
            self.define(op::I_NOT_EQUAL, flag, &[address, null]),
            self.define(op::I_EQUAL, flag, &[z, other]),
        ];
        self.define(op::LOGICAL_AND, flag, &both)
    }

    /// At the merge of a loop from `first` to `last`: makes phis for the values that outlive it.
    pub(super) fn pass_on_results(&mut self, [first, last]: [Block; 2], header: Id, latch: Id) {
        let function = self.kernel.function;
        let [start, end] = [first, last].map(|block| function.block(block).position);
        let blocks = &function.layout()[start as usize..=end as usize];
        for value in blocks.iter().flat_map(|&block| function.block(block).values()) {
            let known = self.map[value.index()];
            // Ids count up, so a lower one is from before the loop.
            let is_own = known != Value::NONE && !known.is_constant() && known.0 > header;
            if is_own && self.last_uses[value.index()] > end {
                let zero = self.module.constant(function.type_of(value), 0);
                self.map[value.index()] =
                    Value(self.phi(value, [[zero, header], [known.0, latch]]));
            }
        }
    }

    pub(super) fn watch_loops(&mut self) {
        let [flag, word] = [Type::I1, Type::I32].map(|ty| self.module.type_of(ty));
        let [zero, one] = [0, 1].map(|number| self.module.constant(Type::I32, number));
        let (address, null) = (self.module.watch_address(), self.module.constant(Type::I64, 0));
        self.unless_equal(address, null, |this| {
            let pointer = this.module.pointer_to(Storage::PhysicalStorageBuffer, word);
            let place = this.define(op::CONVERT_U_TO_PTR, pointer, &[address]);
            let limit = this.define(op::LOAD, word, &[place, ALIGNED[0], ALIGNED[1]]);
            let (before, [header, latch, merge, turns]) =
                (this.label, [(); 4].map(|()| this.module.new_id()));
            this.go_on_at(header);
            let earlier = this.define(op::PHI, word, &[zero, before, turns, latch]);
            this.put(op::LOOP_MERGE, &[merge, latch, NO_CONTROL]);
            this.go_on_at(latch);
            this.put(op::I_ADD, &[word, turns, earlier, one]);
            this.condition = this.define(op::U_LESS_THAN, flag, &[turns, limit]);
            this.choose(merge, header, false);
            this.unless_equal(turns, limit, |this| {
                this.put(op::STORE, &[place, zero, ALIGNED[0], ALIGNED[1]])
            });
        });
    }

    fn unless_equal(&mut self, a: Id, b: Id, body: impl FnOnce(&mut Self)) {
        let flag = self.module.type_of(Type::I1);
        self.condition = self.define(op::I_NOT_EQUAL, flag, &[a, b]);
        let merge = self.enter_if(true);
        body(self);
        self.go_on_at(merge);
    }
}
