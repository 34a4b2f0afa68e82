//! Finds the rules whose patterns and conditions fit a value, by interpreting their steps.
//!
//! A match says nothing about whether its instructions *may* be folded: that depends on the root.
//! So those of a fragment are found once for each value, however many users it has.

use std::ops::Range;

use bisel_emit::Features;
use bisel_ir::{Function, Op, Shape, Value};
use bisel_target::choices::{Circumstances, Key, MAX_STEPS, Step, Test};
use bisel_target::{key, symbol_ref, symbol_to_word};
use rustc_hash::FxHashMap;

use super::Setting;
use super::prices::{Price, Prices};
use super::weigh::Verdict;

const NO_GROUP: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Match {
    pub variant: u16,
    pub price: Price,
    /// Where the values that its steps have matched start.
    parts: u32,
}

/// One fragment's matches for one value.
pub struct Group {
    fragment: u8,
    pub matches: Range<u32>,
    /// Several rules of a root often name the same fragment, so its latest verdict is kept.
    pub verdict: Option<Verdict>,
    /// Another for the same value.
    next: u32,
}

#[derive(Default)]
pub struct Matches {
    /// The tables and the features that the next two are for.
    known_for: Option<(usize, Features)>,
    /// By fragment, operation and the operations of its operands: the part of `variants` to try.
    candidates: FxHashMap<(u64, u32), Range<u32>>,
    variants: Vec<u16>,

    matches: Vec<Match>,
    parts: Vec<Value>,
    pub groups: Vec<Group>,
    /// By instruction, and then by constant.
    latest_group: Vec<u32>,
}

/// A type has 24 bits.
#[inline]
fn pack(fragment: Option<u8>, (op, ty, source): Key) -> u64 {
    let fragment = fragment.map_or(0, |it| u64::from(it) + 1);
    (u64::from(ty) << 24 | u64::from(source)) << 16 | fragment << 8 | op as u64
}

/// What stands on a tape for the part that a step has matched.
#[inline]
pub fn word(function: &Function, test: Test, part: Value) -> i64 {
    match test {
        Test::Number(..) => function.def(part).bits(),
        Test::Symbol => symbol_to_word(symbol_ref(function.def(part))),
        Test::Immediate(_) => immediate(function, part).into(),
        _ => part.0.into(),
    }
}

/// Of a memory access, rules see only the ordering.
#[inline]
fn immediate(function: &Function, value: Value) -> u32 {
    let inst = function.def(value);
    match inst.op.shape() {
        Shape::Load | Shape::Store | Shape::Update => inst.mem_flags().ordering() as u32,
        _ => inst.immediate(),
    }
}

/// Fills in `parts` after the first. An immediate's part is its instruction.
#[inline]
fn fits(function: &Function, steps: &[Step], parts: &mut [Value; MAX_STEPS]) -> bool {
    // The look-up has tested the first step already, if that is an operation.
    let first = usize::from(matches!(steps[0].test, Test::Node(_)));
    for (index, step) in steps.iter().enumerate().skip(first) {
        let parent = parts[usize::from(step.parent) % MAX_STEPS];
        let is_operand = index > 0 && !matches!(step.test, Test::Immediate(_));
        let part = if is_operand { function.def(parent).arg(step.operand.into()) } else { parent };
        parts[index % MAX_STEPS] = part;
        let passes = match step.test {
            Test::Value | Test::Fragment(_) | Test::Immediate(None) => true,
            Test::Number(low, high) => {
                function.as_const(part).is_some_and(|it| (low..=high).contains(&it))
            }
            Test::Constant => function.as_const(part).is_some(),
            Test::Symbol => function.def(part).op == Op::SymbolAddr,
            Test::Node(wanted) => {
                function.def(part).op == wanted.0 && key(function.def(part)) == wanted
            }
            Test::Immediate(Some(wanted)) => immediate(function, part) == wanted,
            Test::Same(other) => is_same(function, part, parts[usize::from(other)]),
        };
        if !passes {
            return false;
        }
    }
    true
}

#[inline]
fn is_same(function: &Function, a: Value, b: Value) -> bool {
    a == b || (a.is_constant() && function.is_same(a, b))
}

impl Matches {
    pub fn reset(&mut self, setting: &Setting) {
        let Setting { function, choices, features, .. } = *setting;
        let wanted = Some((std::ptr::from_ref(choices).addr(), features));
        if std::mem::replace(&mut self.known_for, wanted) != wanted {
            self.candidates.clear();
            self.variants.clear();
        }
        self.matches.clear();
        self.parts.clear();
        self.groups.clear();
        self.latest_group.clear();
        self.latest_group.resize(function.insts().len() + function.constants().len(), NO_GROUP);
    }

    #[inline]
    pub fn get(&self, index: u32) -> Match {
        self.matches[index as usize]
    }

    /// What one of its steps has matched.
    #[inline]
    pub fn part(&self, found: Match, step: usize) -> Value {
        self.parts[found.parts as usize + step]
    }

    pub fn of_root(&mut self, setting: &Setting, prices: &mut Prices, root: Value) -> Range<u32> {
        let matches = self.find(setting, prices, None, root);
        assert!(!matches.is_empty(), "every legal operation has a base rule");
        matches
    }

    /// An index into `groups`.
    #[inline]
    pub fn of_fragment(
        &mut self,
        setting: &Setting,
        prices: &mut Prices,
        fragment: u8,
        value: Value,
    ) -> usize {
        let place =
            value.index() + if value.is_constant() { setting.function.insts().len() } else { 0 };
        let mut next = self.latest_group[place] as usize;
        while let Some(group) = self.groups.get(next) {
            if group.fragment == fragment {
                return next;
            }
            next = group.next as usize;
        }
        let matches = self.find(setting, prices, Some(fragment), value);
        let next = std::mem::replace(&mut self.latest_group[place], self.groups.len() as u32);
        self.groups.push(Group { fragment, matches, verdict: None, next });
        self.groups.len() - 1
    }

    /// `operands` has a byte for the operation of each operand.
    #[cold]
    fn list_candidates(
        &mut self,
        setting: &Setting,
        fragment: Option<u8>,
        key: Key,
        operands: u32,
    ) -> Range<u32> {
        let (choices, first) = (setting.choices, self.variants.len() as u32);
        for operation in [Some(key), None] {
            let start = choices
                .starts
                .binary_search_by_key(&(fragment, operation), |it| (it.fragment, it.operation));
            let [first, end] = start.map_or([0, 0], |index| choices.starts[index].variants);
            self.variants.extend((first..end).filter(|&number| {
                let variant = &choices.variants[usize::from(number)];
                operands & variant.mask == variant.operands
                    && setting.features.has(variant.features)
            }));
        }
        let range = first..self.variants.len() as u32;
        self.candidates.insert((pack(fragment, key), operands), range.clone());
        range
    }

    fn find(
        &mut self,
        setting: &Setting,
        prices: &mut Prices,
        fragment: Option<u8>,
        value: Value,
    ) -> Range<u32> {
        let Setting { function, choices, features, .. } = *setting;
        let (inst, start, mut parts) =
            (function.def(value), self.matches.len() as u32, [value; MAX_STEPS]);
        let mut operands = 0;
        for index in 0..inst.op.arity() {
            operands |= (function.def(inst.arg(index)).op as u32) << (8 * index);
        }
        let known = self.candidates.get(&(pack(fragment, key(inst)), operands)).cloned();
        for index in
            known.unwrap_or_else(|| self.list_candidates(setting, fragment, key(inst), operands))
        {
            let number = self.variants[index as usize];
            let variant = &choices.variants[usize::from(number)];
            let (steps, rule) =
                (choices.steps_of(variant), &choices.rules[usize::from(variant.rule)]);
            if !fits(function, steps, &mut parts) {
                continue;
            }
            let parts = &parts[..steps.len()];
            if rule.has_condition {
                let is_unused = !value.is_constant() && function.use_count(value) == 0;
                let circumstances = Circumstances { features, linking: setting.linking, is_unused };
                if !(choices.condition)(
                    variant.rule,
                    &captures(function, steps, parts),
                    &circumstances,
                ) {
                    continue;
                }
            }
            let price = prices.of_rule(setting, variant, parts);
            self.matches.push(Match { variant: number, price, parts: self.parts.len() as u32 });
            self.parts.extend_from_slice(parts);
        }
        start..self.matches.len() as u32
    }
}

fn captures(function: &Function, steps: &[Step], parts: &[Value]) -> [i64; MAX_STEPS] {
    let mut words = [0; MAX_STEPS];
    for (step, &part) in steps.iter().zip(parts) {
        if let Some(capture) = step.capture {
            words[usize::from(capture)] = word(function, step.test, part);
        }
    }
    words
}
