//! Lets a load from a stack slot take the value that was just stored there.
//!
//! Unoptimised IR passes every value through a slot, so this leaves less to compile, and to run. What
//! is known holds until any other effect, which every block's end is. A module with debug information
//! keeps its loads, since a debugger may change a variable between two lines.

use bisel_ir::{Builder, Function, MemFlags, Op, Type, Value};

#[derive(Debug, Default)]
pub struct Forwarding {
    is_on: bool,
    /// By slot: its last store.
    stores: Vec<Value>,
    /// From `barrier` up to `checked`, the only effects are the stores that were noted.
    barrier: u32,
    checked: u32,
}

/// The slot that the address points into, and the offset.
#[inline(always)]
fn place(function: &Function, address: Value) -> Option<(usize, i64)> {
    let def = Some(address).filter(|it| it.is_constant()).map(|it| function.def(it))?;
    (def.op == Op::SlotAddr).then(|| (def.words[0] as usize, def.bits()))
}

impl Forwarding {
    pub fn reset(&mut self, is_on: bool) {
        self.stores.clear();
        (self.is_on, self.barrier, self.checked) = (is_on, 0, 0);
    }

    /// Looks at each instruction once at most.
    #[inline]
    fn catch_up(&mut self, function: &Function) {
        let unchecked = &function.insts()[self.checked as usize..];
        if let Some(last) = unchecked.iter().rposition(|inst| inst.has_effect()) {
            self.barrier = self.checked + last as u32 + 1;
        }
        self.checked = function.insts().len() as u32;
    }

    #[inline(always)]
    pub fn store(
        &mut self,
        builder: &mut Builder,
        ty: Type,
        value: Value,
        address: Value,
        flags: MemFlags,
    ) {
        if let Some((slot, _)) =
            place(builder.function(), address).filter(|_| self.is_on && !flags.is_volatile())
        {
            self.catch_up(builder.function());
            if self.stores.len() <= slot {
                self.stores.resize(builder.function().slots().len(), Value::NONE);
            }
            self.stores[slot] = builder.next_value();
            self.checked += 1;
        }
        builder.store(ty, value, address, flags);
    }

    #[inline(always)]
    pub fn load(
        &mut self,
        builder: &mut Builder,
        ty: Type,
        address: Value,
        flags: MemFlags,
    ) -> Value {
        let function = builder.function();
        if let Some(wanted) = place(function, address)
            && let Some(&at) = self.stores.get(wanted.0)
            && at.0 >= self.barrier.max(function.block(builder.current_block()).start)
            && let Some(store) = function.insts().get(at.0 as usize)
            // Some operations treat constant operands apart, so none may appear that was not written.
            && !store.arg(0).is_constant()
            && (store.ty(), place(function, store.arg(1))) == (ty, Some(wanted))
            && !flags.is_volatile()
        {
            self.catch_up(function);
            if at.0 >= self.barrier {
                return store.arg(0);
            }
        }
        builder.load(ty, address, flags)
    }
}
