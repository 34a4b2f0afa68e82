//! Writes the optimizing tier's rules as the tables of `bisel_target::choices`.
//!
//! That tier wants every rule that matches, not the first, so it interprets the patterns. Only the
//! conditions become code. The tables hold no addresses, so a program that starts pays nothing.

use std::collections::BTreeMap;

use bisel_ir::Op;

use crate::ast::Tier;
use crate::diagnostic::{Result, Span};
use crate::model::{Model, Operation};
use crate::pattern::{Immediate, Pattern};
use crate::rules::Rule;
use crate::rust::{self, Lines, put};
use crate::selector::{Words, key};
use crate::types::{Interval, Ty};

/// As in `bisel_target::choices`.
const MAX_STEPS: usize = 16;

/// The fragment, if any, and the operation that some variants start with, if any.
type Start = (Option<usize>, Option<(Op, u32, u32)>);

#[derive(Default)]
struct Tables {
    variants: BTreeMap<Start, Lines>,
    steps: Lines,
    rules: Lines,
    guards: Lines,
    text: String,
}

pub fn generate(model: &Model, place: &dyn Fn(Span) -> String) -> Result<Lines> {
    let words = Words::new(model);
    let fragments = model.fragments.iter().enumerate();
    let inner = fragments.flat_map(|(index, fragment)| {
        fragment.rules.iter().enumerate().map(move |(word, rule)| (Some(index), word, rule))
    });
    let mut rules: Vec<_> =
        words.rules().map(|(word, rule)| (None, word, rule)).chain(inner).collect();
    rules.retain(|it| it.2.tier.includes(Tier::Optimizing));
    // The first of equals wins, and that should be the rule which was written for this tier.
    rules.sort_by_key(|it| it.2.tier != Tier::Optimizing);
    let mut tables = Tables::default();
    for (fragment, word, rule) in rules {
        let text = format!("{} at {}", spell(model, rule, &rule.pattern), place(rule.span));
        tables.add(fragment, word, rule, &text)?;
    }
    Ok(tables.finish(&words))
}

impl Tables {
    fn add(&mut self, fragment: Option<usize>, word: usize, rule: &Rule, text: &str) -> Result<()> {
        let number = self.rules.len();
        let features = rule.guard.as_ref().map_or(0, |guard| guard.features);
        for variant in rule.pattern.variants() {
            let mut steps = Steps { repeated: variant.repeated(), ..Steps::default() };
            steps.add(&variant, 0, 0);
            let (first, steps) = (self.steps.len(), steps.finish());
            if steps.len() > MAX_STEPS {
                return rule.span.fail(format!("a pattern has at most {MAX_STEPS} parts"));
            }
            let (operands, mask) = operand_ops(&variant);
            put!(
                self.variants.entry((fragment, variant.root().map(raw))).or_default(),
                "Variant {{ operands: {operands:#x}, mask: {mask:#x}, features: Features({features:#x}), rule: {number}, first_step: {first}, step_count: {} }},",
                steps.len()
            );
            self.steps.extend(steps);
        }
        let has_condition = rule.guard.as_ref().is_some_and(|guard| !guard.tests_only_features);
        if has_condition {
            self.guard(number, rule);
        }
        let is_immediate =
            |it: &crate::pattern::Capture| it.fragment.is_none() && !it.ty.holds_values();
        let varies = rule.work.branches && rule.captures.iter().any(is_immediate);
        let (start, captures) = (self.text.len(), rule.captures.len());
        self.text += text;
        put!(
            self.rules,
            "choices::Rule {{ word: {word}, fragment: {fragment:?}, captures: {captures}, has_condition: {has_condition}, varies: {varies}, text: [{start}, {}] }},",
            self.text.len()
        );
        Ok(())
    }

    fn guard(&mut self, number: usize, rule: &Rule) {
        put!(self.guards, "{number} => {{");
        for (index, capture) in
            rule.captures.iter().enumerate().filter(|it| it.1.fragment.is_none())
        {
            let variable = rust::identifier(&capture.name.text);
            match capture.ty {
                Ty::Int(_) => put!(self.guards, "let {variable} = words_[{index}];"),
                Ty::Symbol => put!(
                    self.guards,
                    "let {variable} = bisel_target::word_to_symbol(words_[{index}]);"
                ),
                _ => {}
            }
        }
        self.guards.extend(rule.guard.iter().flat_map(|guard| guard.lines.iter().cloned()));
        put!(self.guards, "}}");
    }

    fn finish(self, words: &Words) -> Lines {
        let (mut lines, mut first) = (Lines::new(), 0);
        put!(lines, "static CHOICES: Choices = Choices {{");
        put!(lines, "starts: &[");
        for ((fragment, operation), variants) in &self.variants {
            let operation = operation.map_or("None".into(), |(op, ty, source)| {
                format!("Some((Op::{op:?}, {ty:#x}, {source:#x}))")
            });
            let end = first + variants.len();
            put!(
                lines,
                "choices::Start {{ fragment: {fragment:?}, operation: {operation}, variants: [{first}, {end}] }},"
            );
            first = end;
        }
        let variants = self.variants.into_values().flatten().collect();
        for (name, items) in [("variants", variants), ("steps", self.steps), ("rules", self.rules)]
        {
            lines.extend(["],".into(), format!("{name}: &[")]);
            lines.extend(items);
        }
        put!(lines, "],");
        put!(lines, "text: {:?},", self.text);
        put!(lines, "native_word: {}, first_fragment_word: {},", words.native(), words.fragment(0));
        put!(lines, "condition: |rule_, words_, matcher| match rule_ {{");
        lines.extend(self.guards);
        lines.extend(["_ => true,", "},", "};"].map(String::from));
        lines
    }
}

/// As the tier sees it, and sorts it.
fn raw(operation: Operation) -> (Op, u32, u32) {
    (operation.op, operation.ty.raw(), operation.source.raw())
}

/// A byte for each operand of the root: the operation that must define it, and a mask of those bytes.
fn operand_ops(pattern: &Pattern) -> (u32, u32) {
    let Pattern::Node(_, args, _) = pattern else { return (0, 0) };
    let op = |arg: &Pattern| match arg {
        Pattern::Number(..) | Pattern::Constant(_) => Some(Op::Const),
        Pattern::Symbol(_) => Some(Op::SymbolAddr),
        _ => arg.root().map(|root| root.op),
    };
    let known = args.iter().enumerate().filter_map(|(index, arg)| Some((8 * index, op(arg)?)));
    known
        .fold((0, 0), |(ops, mask), (shift, op)| (ops | (op as u32) << shift, mask | 0xff << shift))
}

/// One variant's steps: each part before those within it, and repeats last of all.
#[derive(Default)]
struct Steps {
    repeated: Vec<usize>,
    lines: Lines,
    /// The step of each capture that is repeated.
    first: Vec<(usize, usize)>,
    /// The parent, the operand and the capture.
    repeats: Vec<[usize; 3]>,
}

impl Steps {
    fn add(&mut self, pattern: &Pattern, parent: usize, operand: usize) {
        let (own, capture) = (self.lines.len(), pattern.capture());
        self.first.extend(capture.map(|capture| (capture, own)));
        let test = match pattern {
            Pattern::Same(index) => return self.repeats.push([parent, operand, *index]),
            Pattern::Value(_) => "Value".into(),
            Pattern::Constant(_) => "Constant".into(),
            Pattern::Fragment(_, index) => format!("Fragment({index})"),
            Pattern::Number(_, Interval { low, high }) => {
                format!("Number({}, {})", rust::int(*low), rust::int(*high))
            }
            Pattern::Symbol(_) => "Symbol".into(),
            Pattern::Node(operation, ..) => format!("Node({})", key(*operation)),
        };
        self.push(parent, operand, capture, test);
        let Pattern::Node(_, args, immediate) = pattern else { return };
        match *immediate {
            Some(Immediate::Exactly(value)) => {
                self.push(own, 0, None, format!("Immediate(Some({value}))"))
            }
            Some(Immediate::Capture(index)) => {
                self.push(own, 0, Some(index), "Immediate(None)".into())
            }
            None => {}
        }
        // The tests that are likely to fail come first.
        let mut args: Vec<_> = args.iter().enumerate().collect();
        args.sort_by_key(|(_, arg)| arg.is_wildcard());
        args.into_iter().for_each(|(index, arg)| self.add(arg, own, index));
    }

    fn push(&mut self, parent: usize, operand: usize, capture: Option<usize>, test: String) {
        let uses = 1 + self.repeated.iter().filter(|&&it| Some(it) == capture).count();
        put!(
            self.lines,
            "Step {{ parent: {parent}, operand: {operand}, capture: {capture:?}, uses: {uses}, test: Test::{test} }},"
        );
    }

    fn finish(mut self) -> Lines {
        for [parent, operand, capture] in std::mem::take(&mut self.repeats) {
            let first =
                self.first.iter().find(|it| it.0 == capture).expect("a repeat has a first").1;
            self.push(parent, operand, None, format!("Same({first})"));
        }
        self.lines
    }
}

/// The pattern much as it was written.
fn spell(model: &Model, rule: &Rule, pattern: &Pattern) -> String {
    let name = |index: usize| match rule.captures[index].name.text.as_str() {
        text if text.starts_with('_') => "_",
        text => text,
    };
    match *pattern {
        Pattern::Value(index) | Pattern::Same(index) => name(index).into(),
        Pattern::Fragment(index, fragment) => {
            format!("{}: {}", name(index), model.fragments[fragment].name.text)
        }
        Pattern::Number(Some(index), _) => format!("{}: int", name(index)),
        Pattern::Constant(index) => format!("{}: constant", name(index)),
        Pattern::Number(None, range) => range.to_string(),
        Pattern::Symbol(index) => format!("{}: symbol", name(index)),
        Pattern::Node(operation, ref args, immediate) => {
            let immediate = immediate.map(|immediate| match immediate {
                Immediate::Exactly(value) => value.to_string(),
                Immediate::Capture(index) => name(index).into(),
            });
            let args = args.iter().map(|arg| spell(model, rule, arg));
            format!("{operation}({})", rust::list(args.chain(immediate)))
        }
    }
}
