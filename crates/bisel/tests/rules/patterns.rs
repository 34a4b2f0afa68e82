//! Trees from a description's own patterns: each rule, with each rule of the fragments that it names.

use std::collections::HashSet;

use bisel_interp::Bits;
use bisel_ir::{Inst, Op, Shape, Type};
use bisel_target::catalogue::{Pattern, Rule};
use bisel_tools::{Random, sample};

use crate::tree::{Planned, Tree, immediates, plain_operands};

/// Makes one tree from a rule.
struct Instance<'a> {
    rules: &'static [Rule],
    pointer: Type,
    random: &'a mut Random,
    /// Which of its trees this is, which picks predicates and constants in turn.
    round: usize,
    /// The rules for its own fragments, the first last. Those within fragments are left to chance.
    choices: Vec<usize>,
    /// How many trees it would take to try each predicate and each 8-bit constant, or enough wider ones.
    predicates: usize,
    constants: usize,
    /// Whether an address is being made, and still needs its base.
    needs_base: bool,
    /// The parts that the pattern names again, each under its number there.
    named: Vec<(usize, Tree)>,
}

/// About how many combinations a rule is tried in, besides those that have a new rule.
const MAX_COMBINATIONS: usize = 24;

/// With 32 bits, no image of memory is at a lower address, and under Node none is at a higher one.
const BELOW_IMAGES: u64 = 1 << 16;
const ABOVE_IMAGES: u64 = 1 << 24;

fn members(rules: &[Rule], fragment: usize) -> Vec<usize> {
    (0..rules.len()).filter(|&index| rules[index].fragment == Some(fragment)).collect()
}

fn fragments(pattern: &Pattern) -> Vec<usize> {
    match pattern {
        Pattern::Fragment(fragment) => vec![*fragment],
        Pattern::Named(_, inner) => fragments(inner),
        Pattern::Node { operands, .. } => operands.iter().flat_map(fragments).collect(),
        _ => Vec::new(),
    }
}

pub fn all(rules: &'static [Rule], pointer: Type, random: &mut Random) -> Vec<Planned> {
    let (mut trees, mut seen) = (Vec::new(), HashSet::new());
    for (number, rule) in rules.iter().enumerate().filter(|it| it.1.fragment.is_none()) {
        let combinations =
            fragments(&rule.pattern).into_iter().fold(vec![Vec::new()], |rows, fragment| {
                let members = members(rules, fragment);
                rows.iter()
                    .flat_map(|row| members.iter().map(|&member| [&[member], &row[..]].concat()))
                    .collect()
            });
        let odds = combinations.len().div_ceil(MAX_COMBINATIONS) as u32;
        for choices in combinations {
            // A rule is tried thoroughly where it is first met.
            let is_new = choices.iter().chain([&number]).filter(|&&it| seen.insert(it)).count() > 0;
            let (mut round, mut rounds) = (0, usize::from(is_new || random.one_in(odds)));
            while round < rounds {
                let choices = choices.clone();
                let mut instance = Instance {
                    rules,
                    pointer,
                    random,
                    round,
                    choices,
                    predicates: 1,
                    constants: 1,
                    needs_base: false,
                    named: Vec::new(),
                };
                let Some(tree) = instance.root(&rule.pattern) else { break };
                let Instance { predicates, constants, .. } = instance;
                trees.push((tree, is_new && round < predicates));
                rounds = if is_new {
                    predicates.max(constants).max(2)
                } else {
                    predicates.max(constants).min(3)
                };
                round += 1;
            }
        }
    }
    trees
}

impl Instance<'_> {
    fn root(&mut self, pattern: &Pattern) -> Option<Tree> {
        let &Pattern::Node { op, ty, operands, .. } = pattern else { return None };
        Some(match op {
            Op::Const => self.tree(&operands[0], Tree::input(ty)).hidden(ty),
            Op::Bytes => Tree::Constant(ty, sample::any(ty, self.random)).hidden(ty),
            Op::SymbolAddr => {
                self.constants = 12;
                let address =
                    Tree::Symbol { is_local: self.round.is_multiple_of(2), distance: 0 }.hidden(ty);
                Tree::node(Op::Load, ty, 0, vec![Tree::Address(ty, Box::new(address))])
            }
            Op::BlockAddr => Tree::node(Op::IndirectJump, ty, 0, vec![Tree::input(Type::I1)]),
            // Only the legalizer makes it, for `cmpxchg.i128`.
            Op::CompareSwapPair => return None,
            _ => self.tree(pattern, Tree::Base),
        })
    }

    /// `plain` is what the operand would be without a pattern.
    fn tree(&mut self, pattern: &Pattern, plain: Tree) -> Tree {
        match (pattern, plain) {
            (&Pattern::Named(name, inner), plain) => {
                let inner = Box::new(self.tree(inner, plain));
                let tree = Tree::Shared(self.named.len(), inner);
                self.named.push((name, tree.clone()));
                tree
            }
            (&Pattern::Same(name), _) => {
                let first = self.named.iter().rfind(|it| it.0 == name);
                first.expect("a name comes before its repeats").1.clone()
            }
            (_, Tree::Address(ty, _)) => {
                self.needs_base = true;
                let inner = self.tree(pattern, Tree::input(self.pointer));
                self.needs_base = false;
                Tree::Address(ty, Box::new(inner))
            }
            (&Pattern::Fragment(fragment), plain) => {
                let chosen = self
                    .choices
                    .pop()
                    .unwrap_or_else(|| self.random.pick(&members(self.rules, fragment)));
                let own = std::mem::take(&mut self.choices);
                let tree = self.tree(&self.rules[chosen].pattern, plain);
                self.choices = own;
                tree
            }
            (Pattern::Value, _) if std::mem::take(&mut self.needs_base) => Tree::Base,
            (Pattern::Symbol, _) => Tree::Symbol { is_local: self.round % 3 != 2, distance: 0 },
            (&Pattern::Number(low, high), Tree::Input(ty, _)) => {
                Tree::Constant(ty, self.number(ty, low, high))
            }
            (&Pattern::Node { op, ty, source, operands, immediate }, _) => {
                let words = immediates(op, ty, source);
                self.predicates = self.predicates.max(words.len());
                let start = if words.len() > 3 && self.round >= words.len() {
                    self.random.below(16) as usize
                } else {
                    self.round
                };
                let word = words[start % words.len()];
                let word = immediate.map_or(word, |it| {
                    if matches!(op.shape(), Shape::Compare | Shape::Nullary) {
                        it
                    } else {
                        word & !7 | it
                    }
                });
                let plain = plain_operands(op, ty, source);
                let mut operands: Vec<_> = operands
                    .iter()
                    .zip(plain)
                    .map(|(pattern, plain)| self.tree(pattern, plain))
                    .collect();
                let is_promised = op == Op::Add && word == Inst::NO_WRAP;
                let word = if is_promised { self.settle_promise(ty, &mut operands) } else { word };
                if op.commutes() && self.random.one_in(3) {
                    operands.reverse();
                }
                Tree::node(op, ty, word, operands)
            }
            (_, plain) => plain,
        }
    }

    /// Makes an address's addition keep its promise not to wrap. At times it takes the promise back instead,
    /// from one that does wrap, where the rule must not apply. Gives the immediate.
    fn settle_promise(&mut self, ty: Type, operands: &mut [Tree]) -> u32 {
        match operands {
            [_, Tree::Constant(_, bits)] => {
                let addend = bits.known().unwrap_or_default();
                if addend >= ABOVE_IMAGES && self.random.one_in(2) {
                    return 0;
                }
                *bits = Bits::word(addend % (BELOW_IMAGES / 2));
            }
            [Tree::Symbol { distance, .. }, index @ Tree::Base] if self.round % 4 != 1 => {
                *distance = 16 * i64::from(self.random.below(64));
                *index = Tree::Constant(ty, Bits::int(ty.bits(), *distance)).hidden(ty);
            }
            // The image lies below the variables.
            [Tree::Symbol { .. }, Tree::Base] => return 0,
            _ => {}
        }
        Inst::NO_WRAP
    }

    /// Mostly within the range, and at times just outside it, where the rule must not apply.
    fn number(&mut self, ty: Type, low: i64, high: i64) -> Bits {
        let width = ty.bits();
        if low == high {
            return Bits::int(width, low);
        } else if width <= 8 {
            self.constants = self.constants.max(1 << width);
            return Bits::int(width, self.round as i64 * 37 + 1);
        }
        // A condition may want just one of a few numbers, so the first such range is swept.
        let count = high.abs_diff(low).saturating_add(3) as usize;
        if count <= 96 && self.constants < count {
            self.constants = count;
            return Bits::int(width, low - 1 + (self.round % count) as i64);
        }
        self.constants = self.constants.max(32);
        let (spare, edges) = (
            if ty.is_int() { 64 - width } else { 0 },
            [low, high, low.wrapping_sub(1), high.wrapping_add(1)],
        );
        let mut candidate = || match self.random.below(6) {
            0 if ty.is_int() => 1 << self.random.below(width),
            1 | 2 if ty.is_int() => {
                let bit = 1i64 << self.random.below(width);
                let near = [bit.wrapping_sub(1), bit.wrapping_add(1), !bit, bit.wrapping_neg()];
                let factor = self.random.pick(&[3, 5, 9, 255]) << self.random.below(9);
                self.random.pick(&[near[0], near[0], near[1], near[2], near[3], factor]) << spare
                    >> spare
            }
            _ => {
                (sample::any(ty, self.random).known().unwrap_or_default() << spare) as i64 >> spare
            }
        };
        let inside = (0..20).map(|_| candidate()).find(|it| (low..=high).contains(it));
        let inside = inside.unwrap_or_else(|| {
            low.wrapping_add((self.random.word() % high.abs_diff(low).saturating_add(1)) as i64)
        });
        Bits::int(width, if self.round % 4 == 1 { edges[self.round / 4 % 4] } else { inside })
    }
}
