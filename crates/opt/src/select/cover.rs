//! Chooses the rule of each instruction, and so finds those that are dead or folded into others.

use std::ops::Range;

use bisel_emit::Features;
use bisel_ir::{Function, Inst, Op, Symbol, Value};
use bisel_target::{Context, Isa, Linking, Match};

/// A load is moved past at most this many instructions, which bounds the search for stores.
const MAX_LOAD_DISTANCE: u32 = 16;

#[derive(Default)]
pub struct Cover {
    is_needed: Vec<bool>,
    tapes: Vec<Range<u32>>,
    tape: Vec<i64>,
}

struct Matcher<'a> {
    cover: &'a mut Cover,
    function: &'a Function,
    features: Features,
    linking: &'a Linking<'a>,
    block_start: u32,
    root: u32,
}

impl Cover {
    /// `frequencies` is by block.
    pub fn run(
        &mut self,
        function: &Function,
        isa: &Isa,
        features: Features,
        linking: &Linking,
        _frequencies: &[f32],
    ) {
        self.is_needed.clear();
        self.is_needed.extend(function.insts().iter().map(Inst::has_effect));
        self.tapes.resize(function.insts().len(), 0..0);
        self.tape.clear();
        let mut matcher =
            Matcher { cover: self, function, features, linking, block_start: 0, root: 0 };
        for &block in function.layout().iter().rev() {
            let data = function.block(block);
            let args = function.edges(block).iter().flat_map(|&edge| function.edge_args(edge));
            args.for_each(|&arg| matcher.need(arg));
            matcher.block_start = data.start;
            for value in data.values().rev() {
                let inst = function.def(value);
                // A result stands for the instruction that it follows.
                if !matcher.cover.is_needed(value) || inst.op == Op::Result {
                    continue;
                } else if inst.op.is_handled_by_tiers() {
                    inst.args()
                        .chain(function.list_of(inst).iter().copied())
                        .for_each(|it| matcher.need(it));
                    continue;
                }
                let start = matcher.cover.tape.len() as u32;
                matcher.root = value.0;
                assert!((isa.select)(&mut matcher, inst), "`{}` has a base rule", inst.op.name());
                matcher.cover.tapes[value.index()] = start..matcher.cover.tape.len() as u32;
            }
        }
    }

    /// Whether the instruction is the root of a rule, or one that the tier lowers itself.
    pub fn is_needed(&self, value: Value) -> bool {
        self.is_needed[value.index()]
    }

    /// What the rule of a needed instruction takes, from the end.
    pub fn tape(&self, value: Value) -> &[i64] {
        let range = &self.tapes[value.index()];
        &self.tape[range.start as usize..range.end as usize]
    }
}

impl Matcher<'_> {
    fn need(&mut self, value: Value) {
        if !value.is_constant() {
            self.cover.is_needed[value.index()] = true;
        }
    }
}

impl Context for Matcher<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn features(&self) -> Features {
        self.features
    }

    fn is_direct(&self, symbol: Symbol) -> bool {
        self.linking.is_direct(symbol)
    }
}

impl Match for Matcher<'_> {
    fn fold(&self, value: Value, shared: bool) -> Option<Inst> {
        let is_near = (self.block_start..self.root).contains(&value.0);
        (is_near && (shared || self.function.use_count(value) == 1))
            .then(|| *self.function.def(value))
    }

    fn root(&self) -> Value {
        Value(self.root)
    }

    fn may_move_load(&self, load: Value) -> bool {
        // The range starts with the load itself, which has an effect if it is volatile.
        self.root - load.0 <= MAX_LOAD_DISTANCE
            && !self.function.insts()[load.index()..self.root as usize].iter().any(Inst::has_effect)
    }

    fn push(&mut self, word: i64) {
        self.cover.tape.push(word);
    }

    fn push_value(&mut self, value: Value) {
        self.need(value);
        self.cover.tape.push(value.0.into());
    }
}
