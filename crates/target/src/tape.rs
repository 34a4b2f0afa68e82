//! Selection for targets without register allocation: walks a function backwards and finds each
//! instruction's rule, which also tells what is dead.
//!
//! The rules and their captures go on a tape, which is a stack with the first instruction on top. The
//! target then walks the blocks of the layout. It pops an instruction's value, and has [`Rules::apply`]
//! pop the rule, unless the operation [is its own to lower](Op::is_handled_by_tiers).

use bisel_emit::Features;
use bisel_ir::{Edge, Function, Inst, Op, Symbol, Value};

use crate::{Context, Match, Rules};

/// A load is moved past at most this many instructions, which bounds the search for stores.
const MAX_LOAD_DISTANCE: u32 = 8;

#[derive(Default)]
pub struct Selection {
    /// For each instruction that needs code: its value, then its rule, if it has one.
    pub tape: Vec<i64>,
    is_needed: Vec<bool>,
}

/// A parameter that nothing reads gets no argument.
#[inline]
pub fn live_arguments(function: &Function, edge: Edge) -> impl Iterator<Item = (Value, Value)> {
    let params = function.block(edge.target).param_values();
    params.zip(function.edge_args(edge).iter().copied()).filter(|it| function.use_count(it.0) > 0)
}

impl Selection {
    /// The function must be legal. `note` sees each needed instruction that has no rule.
    #[inline]
    pub fn run<R: Rules>(&mut self, subject: impl Context + Copy, mut note: impl FnMut(&Inst)) {
        let function = subject.function();
        self.tape.clear();
        self.is_needed.clear();
        self.is_needed.resize(function.insts().len(), false);
        let mut matcher = Matcher { subject, selection: self, block_start: 0, root: 0 };
        for &block in function.layout().iter().rev() {
            let data = function.block(block);
            matcher.block_start = data.start;
            for &edge in function.edges(block) {
                live_arguments(function, edge).for_each(|(_, arg)| matcher.need(arg));
            }
            data.values().rev().for_each(|value| matcher.visit::<R>(function, value, &mut note));
        }
    }
}

struct Matcher<'a, C> {
    subject: C,
    selection: &'a mut Selection,
    block_start: u32,
    root: u32,
}

impl<C: Context> Matcher<'_, C> {
    #[inline(always)]
    fn need(&mut self, value: Value) {
        // A constant's high bit puts it out of range.
        if let Some(is_needed) = self.selection.is_needed.get_mut(value.0 as usize) {
            *is_needed = true;
        }
    }

    #[inline]
    fn visit<R: Rules>(&mut self, function: &Function, value: Value, note: &mut impl FnMut(&Inst)) {
        let inst = &function.insts()[value.index()];
        if !self.selection.is_needed[value.index()] && !inst.has_effect() {
            return;
        }
        self.root = value.0;
        if !R::select(self, inst) {
            assert!(inst.op.is_handled_by_tiers(), "every legal operation has a base rule");
            if matches!(inst.op, Op::Param | Op::Result) {
                return;
            }
            inst.args().chain(function.list_of(inst).iter().copied()).for_each(|it| self.need(it));
            note(inst);
        }
        self.push(value.0.into());
    }
}

impl<C: Context> Context for Matcher<'_, C> {
    #[inline]
    fn function(&self) -> &Function {
        self.subject.function()
    }

    #[inline]
    fn features(&self) -> Features {
        self.subject.features()
    }

    #[inline]
    fn is_direct(&self, symbol: Symbol) -> bool {
        self.subject.is_direct(symbol)
    }
}

impl<C: Context> Match for Matcher<'_, C> {
    #[inline(always)]
    fn fold(&self, value: Value, shared: bool) -> Option<Inst> {
        let function = self.subject.function();
        let is_foldable = (self.block_start..self.root).contains(&value.0)
            && (shared || function.use_count(value) == 1);
        is_foldable.then(|| function.insts()[value.index()])
    }

    fn root(&self) -> Value {
        Value(self.root)
    }

    #[inline]
    fn may_move_load(&self, load: Value) -> bool {
        let passed = &self.subject.function().insts()[load.index()..self.root as usize];
        passed.len() as u32 <= MAX_LOAD_DISTANCE && !passed.iter().any(Inst::has_effect)
    }

    #[inline(always)]
    fn push(&mut self, word: i64) {
        self.selection.tape.push(word);
    }

    #[inline(always)]
    fn push_value(&mut self, value: Value) {
        self.need(value);
        self.push(value.0.into());
    }
}
