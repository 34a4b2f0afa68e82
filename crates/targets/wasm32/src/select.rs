//! Walks a function backwards and finds each instruction's rule, which also tells what is dead.
//!
//! The rules and their captures go on a tape, which is a stack with the first instruction on top.

use bisel_emit::Features;
use bisel_ir::{Edge, Function, Inst, Linkage, Module, Op, Symbol, SymbolKind, Value};
use bisel_target::{Context, Match, Rules};

use crate::body::reset;
use crate::{Machine, abi};

/// A load is moved past at most this many instructions, which bounds the search for stores.
const MAX_LOAD_DISTANCE: u32 = 8;

/// The function at hand, and what rules may ask about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub function: &'a Function,
    pub module: &'a Module,
    pub features: Features,
}

impl Subject<'_> {
    /// Whether a relocation can add a number to the symbol's address.
    #[inline]
    pub fn takes_addend(&self, symbol: Symbol) -> bool {
        self.module.symbols.get(symbol.index()).is_some_and(|data| match data.kind {
            SymbolKind::Declared { function } => !function && data.linkage != Linkage::Weak,
            ref kind => matches!(kind, SymbolKind::Data(_)),
        })
    }
}

#[derive(Default)]
pub struct Selection {
    /// For each instruction that needs code: its value, then its rule, if it has one.
    pub tape: Vec<i64>,
    /// The most bytes that a call's unnamed arguments take.
    pub outgoing: u64,
    is_needed: Vec<bool>,
}

/// A parameter that nothing reads gets no argument.
#[inline]
pub fn live_arguments(function: &Function, edge: Edge) -> impl Iterator<Item = (Value, Value)> {
    let params = function.block(edge.target).param_values();
    params.zip(function.edge_args(edge).iter().copied()).filter(|it| function.use_count(it.0) > 0)
}

impl Selection {
    pub fn run(&mut self, subject: Subject) {
        let function = subject.function;
        self.tape.clear();
        self.outgoing = 0;
        reset(&mut self.is_needed, function.insts().len(), false);
        let mut matcher = Matcher { subject, selection: self, block_start: 0, root: 0 };
        for &block in function.layout().iter().rev() {
            let data = function.block(block);
            matcher.block_start = data.start;
            for &edge in function.edges(block) {
                live_arguments(function, edge).for_each(|(_, arg)| matcher.need(arg));
            }
            data.values().rev().for_each(|value| matcher.visit(value));
        }
    }
}

struct Matcher<'a> {
    subject: Subject<'a>,
    selection: &'a mut Selection,
    block_start: u32,
    root: u32,
}

impl Matcher<'_> {
    #[inline(always)]
    fn need(&mut self, value: Value) {
        // A constant's high bit puts it out of range.
        if let Some(is_needed) = self.selection.is_needed.get_mut(value.0 as usize) {
            *is_needed = true;
        }
    }

    #[inline]
    fn visit(&mut self, value: Value) {
        let function = self.subject.function;
        let inst = &function.insts()[value.index()];
        if !self.selection.is_needed[value.index()] && !inst.has_effect() {
            return;
        }
        self.root = value.0;
        if !Machine::select(self, inst) {
            assert!(inst.op.is_handled_by_tiers(), "every legal operation has a base rule");
            if matches!(inst.op, Op::Param | Op::Result) {
                return;
            }
            inst.args().chain(function.list_of(inst).iter().copied()).for_each(|it| self.need(it));
            if inst.op == Op::Call {
                let size =
                    abi::unnamed_places(function.call_signature(inst)).last().map_or(0, |it| it[1]);
                self.selection.outgoing = self.selection.outgoing.max(size);
            }
        }
        self.push(value.0.into());
    }
}

impl Context for Matcher<'_> {
    #[inline]
    fn function(&self) -> &Function {
        self.subject.function
    }

    #[inline]
    fn features(&self) -> Features {
        self.subject.features
    }

    #[inline]
    fn is_direct(&self, symbol: Symbol) -> bool {
        self.subject.takes_addend(symbol)
    }
}

impl Match for Matcher<'_> {
    #[inline(always)]
    fn fold(&self, value: Value, shared: bool) -> Option<Inst> {
        let function = self.subject.function;
        let is_foldable = (self.block_start..self.root).contains(&value.0)
            && (shared || function.use_count(value) == 1);
        is_foldable.then(|| function.insts()[value.index()])
    }

    fn root(&self) -> Value {
        Value(self.root)
    }

    #[inline]
    fn may_move_load(&self, load: Value) -> bool {
        let passed = &self.subject.function.insts()[load.index()..self.root as usize];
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
