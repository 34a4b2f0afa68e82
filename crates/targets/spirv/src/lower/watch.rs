//! Finds out whether a driver has cut loops short.
//!
//! Mesa's lavapipe lets a subgroup take 65,535 turns of loops in all, and then leaves each loop after one,
//! without a word. So a kernel with loops ends with one more, which the host can ask for by giving
//! specialization constant 0 the address of a word. That holds the number of turns to try, and is cleared
//! if they did not all run. Without an address, drivers drop this code.

use bisel_ir::Type;

use super::Lowering;
use super::control::NO_CONTROL;
use crate::words::{Id, Storage, op};

/// The memory operands of a word.
const ALIGNED: [u32; 2] = [2, 4];

impl Lowering<'_> {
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
