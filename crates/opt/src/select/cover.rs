//! Chooses the rules that cover the function at least cost, and so finds the instructions that are
//! dead or folded into others.
//!
//! A forward walk finds every rule that matches each instruction, and the least *net cost* among
//! them: that of a rule's own code, less the net costs of the instructions that it folds. On a tree
//! that is the usual dynamic program, and is exact. A backward walk then weighs the rules of each
//! instruction that is needed once more, now that it knows which shared values stay alive, and
//! writes the winner's tape. `weigh` says what sharing, distance and copies count for.
//!
//! Each walk does work per instruction that the description bounds, whatever the input.

mod explain;
mod matches;
mod prices;
mod weigh;

use std::ops::Range;

use bisel_emit::Features;
use bisel_ir::{Function, Inst, Op, Symbol, Value};
use bisel_target::choices::{Choices, MAX_STEPS, Test};
use bisel_target::native::Parameter;
use bisel_target::{Context, Isa, Linking};

pub use explain::Explanation;
use matches::{Match, Matches};
use prices::Prices;
use weigh::Path;

#[derive(Default)]
pub struct Cover {
    /// Whether fewer bytes count for more than less time.
    pub for_size: bool,
    /// If there is one, each choice is added to it.
    pub explanation: Option<Explanation>,
    nodes: Vec<Node>,
    tape: Vec<i64>,
    matches: Matches,
    prices: Prices,
}

/// What is known of one instruction.
#[derive(Clone, Default)]
struct Node {
    is_needed: bool,
    /// How many instructions with effects come before it in the layout.
    effects: u32,
    frequency: f32,
    net_cost: f32,
    /// How many of its users have a rule that folds it, and the last of those.
    folders: u32,
    last_folder: Option<Value>,
    matches: Range<u32>,
    tape: Range<u32>,
}

/// What a rule's condition and body can ask.
#[derive(Clone, Copy)]
struct Setting<'a> {
    function: &'a Function,
    isa: &'a Isa,
    choices: &'static Choices,
    features: Features,
    linking: &'a Linking<'a>,
}

struct Search<'a> {
    cover: &'a mut Cover,
    setting: Setting<'a>,
    /// The instruction whose rule is sought, and the first of its block.
    root: Value,
    block_start: u32,
    /// Whether this is the backward walk, in which all that later code needs is marked.
    is_deciding: bool,
}

impl Cover {
    /// `frequencies` is by block.
    pub fn run(
        &mut self,
        function: &Function,
        isa: &Isa,
        features: Features,
        linking: &Linking,
        frequencies: &[f32],
    ) {
        let setting =
            Setting { function, isa, choices: isa.description.choices, features, linking };
        self.nodes.clear();
        self.nodes.resize(function.insts().len(), Node::default());
        self.tape.clear();
        self.matches.reset(&setting);
        self.prices.reset(&setting, self.for_size);
        let mut search =
            Search { cover: self, setting, root: Value::NONE, block_start: 0, is_deciding: false };
        search.estimate(frequencies);
        search.is_deciding = true;
        search.decide();
    }

    /// Whether the instruction is the root of a rule, or one that the tier lowers itself.
    #[inline]
    pub fn is_needed(&self, value: Value) -> bool {
        self.nodes[value.index()].is_needed
    }

    /// What the rule of a needed instruction takes, from the end.
    #[inline]
    pub fn tape(&self, value: Value) -> &[i64] {
        let range = &self.nodes[value.index()].tape;
        &self.tape[range.start as usize..range.end as usize]
    }
}

impl Search<'_> {
    fn estimate(&mut self, frequencies: &[f32]) {
        let (function, mut effects) = (self.setting.function, 0);
        for &block in function.layout() {
            let data = function.block(block);
            self.block_start = data.start;
            for value in data.values() {
                let (inst, node) = (function.def(value), &mut self.cover.nodes[value.index()]);
                (node.effects, node.frequency) = (effects, frequencies[block.index()]);
                node.is_needed = inst.has_effect();
                effects += u32::from(node.is_needed);
                if inst.op.is_handled_by_tiers() || is_native(inst) {
                    continue;
                }
                self.root = value;
                let matches =
                    self.cover.matches.of_root(&self.setting, &mut self.cover.prices, value);
                let (net_cost, _) = self.cheapest(matches.clone(), Path::ROOT);
                let node = &mut self.cover.nodes[value.index()];
                (node.net_cost, node.matches) = (net_cost, matches);
            }
        }
    }

    fn decide(&mut self) {
        let function = self.setting.function;
        for &block in function.layout().iter().rev() {
            let data = function.block(block);
            let args = function.edges(block).iter().flat_map(|&edge| function.edge_args(edge));
            args.for_each(|&arg| self.need(arg));
            self.block_start = data.start;
            for value in data.values().rev() {
                let inst = function.def(value);
                if !self.cover.is_needed(value) {
                    continue;
                } else if inst.op.is_handled_by_tiers() {
                    inst.args().for_each(|arg| self.need(arg));
                    function.list_of(inst).iter().for_each(|&arg| self.need(arg));
                    continue;
                }
                let start = self.cover.tape.len();
                self.root = value;
                if is_native(inst) {
                    self.write_native(inst);
                } else {
                    self.choose_rule();
                }
                self.cover.nodes[value.index()].tape = start as u32..self.cover.tape.len() as u32;
            }
        }
    }

    fn choose_rule(&mut self) {
        let matches = self.cover.nodes[self.root.index()].matches.clone();
        if self.cover.explanation.is_some() {
            self.explain(matches.clone());
        }
        // Marking an operand changes what the others weigh, so that waits until all is chosen.
        let mut operands = Operands::new();
        let index =
            if matches.len() == 1 { matches.start } else { self.cheapest(matches, Path::ROOT).1 };
        self.write(index, Path::ROOT, &mut operands);
        operands.into_iter().for_each(|operand| self.need(operand));
    }

    /// Writes the captures from the last, and then the rule.
    fn write(&mut self, index: u32, path: Path, operands: &mut Operands) {
        let (chosen, choices): (Match, _) = (self.cover.matches.get(index), self.setting.choices);
        let variant = &choices.variants[usize::from(chosen.variant)];
        let (steps, rule) = (choices.steps_of(variant), &choices.rules[usize::from(variant.rule)]);
        let (paths, mut step_of) = (self.paths_within(chosen, path), [0; MAX_STEPS]);
        for (index, step) in steps.iter().enumerate() {
            step.capture.into_iter().for_each(|capture| step_of[usize::from(capture)] = index);
        }
        for &index in step_of[..rule.captures.into()].iter().rev() {
            let (step, value) = (&steps[index], self.cover.matches.part(chosen, index));
            match step.test {
                Test::Fragment(fragment) => {
                    let inner = paths[index].into_fragment(step);
                    let (_, index) = self.cheapest_of_fragment(fragment, value, inner);
                    self.write(index, inner, operands);
                    continue;
                }
                Test::Value => operands.push(value),
                _ => {}
            }
            self.cover.tape.push(matches::word(self.setting.function, step.test, value));
        }
        self.cover.tape.push(rule.word.into());
    }

    /// As `native::select` does.
    fn write_native(&mut self, inst: &Inst) {
        let (function, index) = (self.setting.function, inst.words[2]);
        let params = self.setting.isa.description.natives[index as usize].params;
        for (param, &arg) in params.iter().zip(function.list_of(inst)).rev() {
            self.need(arg);
            let is_number = matches!(param, Parameter::Constant(..));
            self.cover.tape.push(if is_number { function.def(arg).bits() } else { arg.0.into() });
        }
        self.cover
            .tape
            .extend([self.root.0, index, self.setting.choices.native_word.into()].map(i64::from));
    }

    #[inline]
    fn group_of(&mut self, fragment: u8, value: Value) -> usize {
        self.cover.matches.of_fragment(&self.setting, &mut self.cover.prices, fragment, value)
    }

    #[inline]
    fn need(&mut self, value: Value) {
        // A constant's high bit puts it out of range.
        if let Some(node) = self.cover.nodes.get_mut(value.0 as usize) {
            node.is_needed = true;
        }
    }
}

type Operands = smallvec::SmallVec<[Value; 8]>;

fn is_native(inst: &Inst) -> bool {
    matches!(inst.op, Op::Native | Op::NativeEffect)
}

impl Context for Setting<'_> {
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
