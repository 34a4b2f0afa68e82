//! Generates the selector from the ordered rules.
//!
//! Selection has two halves, so that a tier can do them in different passes. `select` finds the
//! best rule for an instruction and pushes what it captured, then its number, on the matcher's
//! tape. `apply` pops them and runs the rule's body. A fragment does the same within a rule. Since
//! a fragment takes any value, nothing is pushed until a rule is certain, and nothing is undone.
//!
//! Only the fast tier uses `select`. The optimizing tier fills its tape from [`crate::choices`].

use bisel_ir::{Op, Shape};

use crate::ast::{FunctionKind, Tier};
use crate::model::{Fragment, Model, Operation};
use crate::pattern::{Immediate, Pattern};
use crate::rules::Rule;
use crate::rust::{self, Lines, put};
use crate::types::{Interval, Ty};

pub fn generate(model: &Model) -> Lines {
    let mut selector = Selector { model, lines: Vec::new(), nodes: 0 };
    let (words, constants) = (Words::new(model), model.rules.iter().filter(|it| is_constant(it)));
    selector.select(&words.fast);
    selector.apply(&words);
    selector.constants(&constants.collect::<Vec<_>>());
    model.fragments.iter().for_each(|fragment| selector.fragment(fragment));
    crate::natives::dispatcher(model, &mut selector.lines);
    selector.lines
}

fn is_constant(rule: &Rule) -> bool {
    rule.pattern.root().is_some_and(|root| root.op.shape() == Shape::Constant)
}

/// What the number on top of the tape stands for, in this order: a rule that the fast tier has, a
/// native, a fragment by itself, or another rule.
pub struct Words<'m> {
    fast: Vec<&'m Rule>,
    fragment_count: usize,
    others: Vec<&'m Rule>,
}

impl<'m> Words<'m> {
    pub fn new(model: &'m Model) -> Words<'m> {
        let rules = model.rules.iter().filter(|rule| !is_constant(rule));
        let (fast, others) = rules.partition(|rule| rule.tier.includes(Tier::Fast));
        Words { fast, fragment_count: model.fragments.len(), others }
    }

    pub fn native(&self) -> usize {
        self.fast.len()
    }

    pub fn fragment(&self, index: usize) -> usize {
        self.native() + 1 + index
    }

    fn others(&self) -> impl Iterator<Item = (usize, &'m Rule)> {
        (self.fragment(self.fragment_count)..).zip(self.others.iter().copied())
    }

    pub fn rules(&self) -> impl Iterator<Item = (usize, &'m Rule)> {
        self.fast.iter().copied().enumerate().chain(self.others())
    }
}

const UNKNOWN_WORD: &str = "_ => unreachable!(\"the tape holds rule numbers here\"),";

struct Selector<'m> {
    model: &'m Model,
    lines: Lines,
    nodes: usize,
}

/// A Rust pattern for what `bisel_target::key` gives.
pub fn key(operation: Operation) -> String {
    format!("(Op::{:?}, {:#x}, {:#x})", operation.op, operation.ty.raw(), operation.source.raw())
}

/// What a fragment gives when a dry run leaves it out.
fn placeholder(ty: &Ty) -> String {
    match ty {
        Ty::Unit => "()".into(),
        Ty::Bool(known) => known.unwrap_or(false).to_string(),
        Ty::Int(range) => rust::int(range.low),
        Ty::Reg(_) => "Value::NONE".into(),
        Ty::Mem => "Address::value(Value::NONE)".into(),
        Ty::Label => "Label(0)".into(),
        Ty::Symbol => "SymbolRef::from(bisel_ir::Symbol(0))".into(),
        Ty::Tuple(_) => unreachable!("no type that can be named is a tuple"),
    }
}

impl Selector<'_> {
    fn select(&mut self, rules: &[&Rule]) {
        put!(self.lines, "#[inline]");
        put!(self.lines, "fn select(matcher: &mut impl Match, inst: &Inst) -> bool {{");
        put!(self.lines, "match bisel_target::key(inst) {{");
        let numbered: Vec<_> = rules.iter().copied().enumerate().collect();
        for rivals in numbered.chunk_by(|a, b| a.1.pattern.root() == b.1.pattern.root()) {
            let root = rivals[0].1.pattern.root().expect("a rule starts with an operation");
            put!(self.lines, "{} => {{", key(root));
            rivals.iter().for_each(|&(number, rule)| self.attempt(number, rule, false));
            put!(self.lines, "}}");
        }
        put!(self.lines, "(Op::Native | Op::NativeEffect, ..) => {{");
        put!(self.lines, "native::select(matcher, inst, DESCRIPTION.natives);");
        put!(self.lines, "matcher.push({});", rules.len());
        self.lines.extend(["return true;", "}", "_ => {}", "}", "false", "}"].map(String::from));
    }

    fn apply(&mut self, words: &Words) {
        put!(self.lines, "#[inline]");
        put!(self.lines, "fn apply<E: Emit>(emit: &mut E) -> Value {{");
        put!(self.lines, "match emit.take() {{");
        words.fast.iter().enumerate().for_each(|(word, rule)| self.run_rule(word, rule));
        let native = words.native();
        put!(
            self.lines,
            "{native} => native::apply(emit, DESCRIPTION.natives, FORMS, run_native),"
        );
        put!(self.lines, "word_ if E::RECORDS => apply_others(emit, word_),");
        self.lines.extend([UNKNOWN_WORD, "}", "}"].map(String::from));

        put!(self.lines, "#[inline(never)]");
        put!(self.lines, "fn apply_others(emit: &mut impl Emit, word_: i64) -> Value {{");
        put!(self.lines, "match word_ {{");
        for (index, fragment) in self.model.fragments.iter().enumerate() {
            let (word, call) =
                (words.fragment(index), format!("apply_{}(emit)", self.fragment_name(index)));
            match fragment.result {
                Ty::Mem => put!(self.lines, "{word} => {call}.base_value(),"),
                _ => put!(self.lines, "{word} => {{ {call}; Value::NONE }}"),
            }
        }
        words.others().for_each(|(word, rule)| self.run_rule(word, rule));
        self.lines.extend([UNKNOWN_WORD, "}", "}"].map(String::from));
    }

    fn run_rule(&mut self, word: usize, rule: &Rule) {
        let root = rule.pattern.root().expect("a rule starts with an operation");
        put!(self.lines, "{word} => {{");
        self.take_captures(rule);
        if root.op == Op::Branch {
            put!(self.lines, "let (target, negate) = emit.branch();");
        }
        self.lines.extend_from_slice(&rule.body);
        self.lines
            .extend((root.result_type() == bisel_ir::Type::VOID).then(|| "Value::NONE".into()));
        put!(self.lines, "}}");
    }

    /// Constants are loaded wherever they are needed, so they are matched and emitted at once.
    fn constants(&mut self, rules: &[&Rule]) {
        put!(self.lines, "fn constant(emit: &mut impl Emit, inst: &Inst) -> Value {{");
        put!(self.lines, "match bisel_target::key(inst) {{");
        for rivals in rules.chunk_by(|a, b| a.pattern.root() == b.pattern.root()) {
            put!(
                self.lines,
                "{} => {{",
                key(rivals[0].pattern.root().expect("a rule starts with an operation"))
            );
            for rule in rivals {
                let Pattern::Node(root, args, _) = &rule.pattern else { continue };
                put!(self.lines, "// {}", rule.pattern.outline());
                put!(self.lines, "'rule: {{");
                if let Pattern::Number(_, range) = args[0] {
                    self.check_range("inst.bits()", range);
                }
                let name = rule.captures.first().map(|it| rust::identifier(&it.name.text));
                let number = match root.op {
                    Op::Const => Some("inst.bits()"),
                    Op::SymbolAddr => Some("bisel_target::symbol_ref(inst)"),
                    _ => None,
                };
                if let Some((name, number)) = name.as_ref().zip(number) {
                    put!(self.lines, "let {name} = {number};");
                }
                put!(self.lines, "let matcher = &*emit;");
                self.guard(rule);
                // Asking for a label puts the bytes in the pool.
                if let Some(name) = name.filter(|_| number.is_none() && rule.reads_first_capture) {
                    put!(self.lines, "let {name} = emit.label_of(inst);");
                }
                put!(self.lines, "return {{");
                self.lines.extend_from_slice(&rule.body);
                self.lines.extend(["};", "}"].map(String::from));
            }
            put!(self.lines, "}}");
        }
        self.lines.extend(
            ["_ => {}", "}", "unreachable!(\"every legal constant has a base rule\")", "}"]
                .map(String::from),
        );
    }

    fn fragment(&mut self, fragment: &Fragment) {
        let name = rust::identifier(&fragment.name.text);
        let (numbered, others): (Vec<_>, Vec<_>) =
            fragment.rules.iter().enumerate().partition(|it| it.1.tier.includes(Tier::Fast));
        let mut roots: Vec<Operation> =
            numbered.iter().filter_map(|(_, rule)| rule.pattern.root()).collect();
        roots.sort();
        roots.dedup();
        put!(self.lines, "#[inline]");
        put!(self.lines, "fn select_{name}(matcher: &mut impl Match, value: Value) -> bool {{");
        put!(self.lines, "if let Some(inst) = matcher.fold(value, {}) {{", fragment.shared);
        put!(self.lines, "match bisel_target::key(inst) {{");
        for root in roots {
            put!(self.lines, "{} => {{", key(root));
            if root.op == Op::Load {
                put!(self.lines, "if matcher.may_move_load(value) {{");
            }
            for &(number, rule) in
                numbered.iter().filter(|(_, rule)| rule.pattern.root() == Some(root))
            {
                self.attempt(number, rule, fragment.shared);
            }
            self.lines.extend(vec!["}".into(); 1 + usize::from(root.op == Op::Load)]);
        }
        self.lines.extend(["_ => {}", "}", "}"].map(String::from));
        for &(number, rule) in numbered.iter().filter(|(_, rule)| rule.pattern.root().is_none()) {
            self.attempt(number, rule, fragment.shared);
        }
        self.lines.extend(["false", "}"].map(String::from));

        let result = rust::type_name(&fragment.result, FunctionKind::Sequence);
        put!(self.lines, "#[inline]");
        put!(self.lines, "fn apply_{name}<E: Emit>(emit: &mut E) -> {result} {{");
        put!(self.lines, "match emit.take() {{");
        self.run_fragment_rules(&numbered);
        put!(self.lines, "word_ if E::RECORDS => apply_other_{name}(emit, word_),");
        self.lines.extend([UNKNOWN_WORD, "}", "}"].map(String::from));

        put!(self.lines, "#[inline(never)]");
        put!(self.lines, "fn apply_other_{name}(emit: &mut impl Emit, word_: i64) -> {result} {{");
        put!(self.lines, "match word_ {{");
        self.run_fragment_rules(&others);
        put!(self.lines, "choices::LEFT_OUT => {},", placeholder(&fragment.result));
        self.lines.extend([UNKNOWN_WORD, "}", "}"].map(String::from));
    }

    fn run_fragment_rules(&mut self, rules: &[(usize, &Rule)]) {
        for (word, rule) in rules {
            put!(self.lines, "{word} => {{");
            self.take_captures(rule);
            self.lines.extend_from_slice(&rule.body);
            put!(self.lines, "}}");
        }
    }

    /// Tries each variant of the rule on `inst`, or on `value` if it has no operation.
    fn attempt(&mut self, number: usize, rule: &Rule, shared: bool) {
        for variant in rule.pattern.variants() {
            put!(self.lines, "// {}", variant.outline());
            put!(self.lines, "'rule: {{");
            self.nodes = 0;
            match &variant {
                Pattern::Node(..) => self.check_operands(rule, &variant, "inst", shared),
                _ => self.check(rule, &variant, "value", shared),
            }
            self.guard(rule);
            for capture in rule.captures.iter().rev() {
                let variable = rust::identifier(&capture.name.text);
                match (capture.fragment, &capture.ty) {
                    (Some(index), _) => put!(
                        self.lines,
                        "select_{}(matcher, {variable});",
                        self.fragment_name(index)
                    ),
                    (_, Ty::Int(_)) => put!(self.lines, "matcher.push({variable});"),
                    (_, Ty::Symbol) => put!(self.lines, "matcher.push_symbol({variable});"),
                    _ => put!(self.lines, "matcher.push_value({variable});"),
                }
            }
            put!(self.lines, "matcher.push({number});");
            self.lines.extend(["return true;", "}"].map(String::from));
        }
    }

    fn fragment_name(&self, index: usize) -> String {
        rust::identifier(&self.model.fragments[index].name.text)
    }

    fn take_captures(&mut self, rule: &Rule) {
        put!(self.lines, "// {}", rule.pattern.outline());
        for capture in &rule.captures {
            let value = match (capture.fragment, &capture.ty) {
                (Some(index), _) => format!("apply_{}(emit)", self.fragment_name(index)),
                (_, Ty::Int(_)) => "emit.take()".into(),
                (_, Ty::Symbol) => "emit.take_symbol()".into(),
                _ => "emit.take_value()".into(),
            };
            put!(self.lines, "let {} = {value};", rust::identifier(&capture.name.text));
        }
    }

    fn guard(&mut self, rule: &Rule) {
        if let Some((condition, statements)) =
            rule.guard.as_ref().and_then(|guard| guard.lines.split_last())
        {
            self.lines.extend_from_slice(statements);
            put!(self.lines, "if !({condition}) {{ break 'rule; }}");
        }
    }

    fn check_range(&mut self, number: &str, range: Interval) {
        if range != Interval::ANY {
            let (low, high) = (rust::int(range.low), rust::int(range.high));
            put!(self.lines, "if !({low}..={high}).contains(&{number}) {{ break 'rule; }}");
        }
    }

    /// Leaves the rule unless `value` matches, and binds the pattern's variables.
    fn check(&mut self, rule: &Rule, pattern: &Pattern, value: &str, shared: bool) {
        let variable = |index: usize| rust::identifier(&rule.captures[index].name.text);
        match pattern {
            Pattern::Value(index) | Pattern::Fragment(index, _) => {
                put!(self.lines, "let {} = {value};", variable(*index))
            }
            Pattern::Number(index, range) => {
                let number = index.map_or("number_".into(), variable);
                put!(
                    self.lines,
                    "let Some({number}) = matcher.function().as_const({value}) else {{ break 'rule }};"
                );
                self.check_range(&number, *range);
            }
            Pattern::Symbol(index) => {
                put!(
                    self.lines,
                    "let Some({}) = matcher.as_symbol({value}) else {{ break 'rule }};",
                    variable(*index)
                );
            }
            Pattern::Same(_) | Pattern::Constant(_) => {
                unreachable!("only the other tier has these")
            }
            Pattern::Node(operation, ..) => {
                self.nodes += 1;
                let node = format!("n{}_", self.nodes);
                put!(
                    self.lines,
                    "let Some({node}) = matcher.fold({value}, {shared}) else {{ break 'rule }};"
                );
                put!(
                    self.lines,
                    "if !matches!(bisel_target::key({node}), {}) {{ break 'rule; }}",
                    key(*operation)
                );
                if operation.op == Op::Load {
                    put!(self.lines, "if !matcher.may_move_load({value}) {{ break 'rule; }}");
                }
                self.check_operands(rule, pattern, &node, shared);
            }
        }
    }

    fn check_operands(&mut self, rule: &Rule, pattern: &Pattern, node: &str, shared: bool) {
        let Pattern::Node(operation, args, immediate) = pattern else { return };
        let word = match operation.op.shape() {
            Shape::Load | Shape::Store | Shape::Update => {
                format!("{node}.mem_flags().ordering() as i64")
            }
            _ => format!("i64::from({node}.words[{}])", args.len()),
        };
        match *immediate {
            Some(Immediate::Exactly(value)) => {
                put!(self.lines, "if {word} != {value} {{ break 'rule; }}")
            }
            Some(Immediate::Capture(index)) => put!(
                self.lines,
                "let {} = {word};",
                rust::identifier(&rule.captures[index].name.text)
            ),
            None => {}
        }
        // The simplest tests first.
        let mut args: Vec<_> = args.iter().enumerate().collect();
        args.sort_by_key(|(_, arg)| arg.root().is_some());
        args.into_iter().for_each(|(index, arg)| {
            self.check(rule, arg, &format!("{node}.arg({index})"), shared)
        });
    }
}
