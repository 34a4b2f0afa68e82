//! Tells the generated selector what it may fold, and counts the uses that remain.

use bisel_emit::{Features, Reg};
use bisel_ir::{Function, Inst, Symbol, Value};
use bisel_target::{Context, Linking, Match};

use crate::state::ValueState;

/// A load is moved past at most this many instructions, which bounds the search for stores.
const MAX_LOAD_DISTANCE: u32 = 8;

pub struct Matcher<'a> {
    pub function: &'a Function,
    pub features: Features,
    pub linking: &'a Linking<'a>,
    pub values: &'a mut [ValueState],
    pub tape: &'a mut Vec<i64>,
    pub block_start: u32,
    /// The instruction whose rule is being sought.
    pub root: u32,
    pub position: u32,
    /// What one use in this block weighs.
    pub weight: u16,
    pub calls: u8,
}

impl Matcher<'_> {
    #[inline(always)]
    pub fn note_use(&mut self, value: Value) {
        // A constant's high bit puts it out of range.
        if let Some(state) = self.values.get_mut(value.0 as usize) {
            if state.uses == 0 {
                (state.last, state.calls_after) = (self.position, self.calls);
            }
            state.uses += 1;
            state.weight = state.weight.saturating_add(self.weight);
        }
    }

    #[inline]
    pub fn hint(&mut self, value: Value, reg: Reg) {
        if let Some(state) = self.values.get_mut(value.0 as usize) {
            state.hint = reg;
        }
    }
}

impl Context for Matcher<'_> {
    #[inline]
    fn function(&self) -> &Function {
        self.function
    }

    #[inline]
    fn features(&self) -> Features {
        self.features
    }

    #[inline]
    fn is_direct(&self, symbol: Symbol) -> bool {
        self.linking.is_direct(symbol)
    }
}

impl Match for Matcher<'_> {
    #[inline(always)]
    fn fold(&self, value: Value, shared: bool) -> Option<Inst> {
        let is_near = (self.block_start..self.root).contains(&value.0);
        (is_near && (shared || self.function.use_count(value) == 1))
            .then(|| self.function.insts()[value.index()])
    }

    #[inline]
    fn root(&self) -> Value {
        Value(self.root)
    }

    #[inline]
    fn may_move_load(&self, load: Value) -> bool {
        // The range starts with the load itself, which has an effect if it is volatile.
        self.root - load.0 <= MAX_LOAD_DISTANCE
            && !self.function.insts()[load.index()..self.root as usize].iter().any(Inst::has_effect)
    }

    #[inline(always)]
    fn push(&mut self, word: i64) {
        self.tape.push(word);
    }

    #[inline(always)]
    fn push_value(&mut self, value: Value) {
        self.note_use(value);
        self.tape.push(value.0.into());
    }
}
