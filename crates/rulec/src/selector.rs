//! Generates the selector from the ordered rules.
//!
//! Selection has two halves, so that a tier can do them in different passes. `select` finds the
//! best rule for an instruction and pushes what it captured, then its number, on the matcher's
//! tape. `apply` pops them and runs the rule's body. A fragment does the same within a rule. Since
//! a fragment takes any value, nothing is pushed until a rule is certain, and nothing is undone.

use bisel_ir::{Op, Shape};

use crate::ast::FunctionKind;
use crate::model::{Fragment, Model, Operation};
use crate::pattern::{Immediate, Pattern};
use crate::rules::Rule;
use crate::rust::{self, Lines, put};
use crate::types::{Interval, Ty};

pub fn generate(model: &Model) -> Lines {
    let mut selector = Selector { model, lines: Vec::new(), nodes: 0 };
    let is_constant =
        |rule: &Rule| rule.pattern.root().is_some_and(|root| root.op.shape() == Shape::Constant);
    let (constants, others): (Vec<&Rule>, Vec<&Rule>) =
        model.rules.iter().partition(|rule| is_constant(rule));
    selector.select(&others);
    selector.apply(&others);
    selector.constants(&constants);
    model.fragments.iter().for_each(|fragment| selector.fragment(fragment));
    crate::natives::dispatcher(model, &mut selector.lines);
    selector.lines
}

struct Selector<'m> {
    model: &'m Model,
    lines: Lines,
    nodes: usize,
}

/// A Rust pattern for what `bisel_target::key` gives.
fn key(operation: Operation) -> String {
    format!("(Op::{:?}, {:#x}, {:#x})", operation.op, operation.ty.raw(), operation.source.raw())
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

    fn apply(&mut self, rules: &[&Rule]) {
        put!(self.lines, "#[inline]");
        put!(self.lines, "fn apply(emit: &mut impl Emit) -> Value {{");
        put!(self.lines, "match emit.take() {{");
        for (number, rule) in rules.iter().enumerate() {
            let root = rule.pattern.root().expect("a rule starts with an operation");
            put!(self.lines, "{number} => {{");
            self.take_captures(rule);
            if root.op == Op::Branch {
                put!(self.lines, "let (target, negate) = emit.branch();");
            }
            self.lines.extend_from_slice(&rule.body);
            self.lines
                .extend((root.result_type() == bisel_ir::Type::VOID).then(|| "Value::NONE".into()));
            put!(self.lines, "}}");
        }
        put!(
            self.lines,
            "{} => native::apply(emit, DESCRIPTION.natives, FORMS, run_native),",
            rules.len()
        );
        self.lines.extend(
            ["_ => unreachable!(\"the tape holds rule numbers here\"),", "}", "}"]
                .map(String::from),
        );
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
                if let Some(capture) = rule.captures.first() {
                    let value = match root.op {
                        Op::Const => "inst.bits()",
                        Op::SymbolAddr => "bisel_target::symbol_ref(inst)",
                        _ => "emit.label_of(inst)",
                    };
                    put!(self.lines, "let {} = {value};", rust::identifier(&capture.name.text));
                }
                put!(self.lines, "let matcher = &*emit;");
                self.guard(rule);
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
        let numbered: Vec<_> = fragment.rules.iter().enumerate().collect();
        let mut roots: Vec<Operation> =
            fragment.rules.iter().filter_map(|rule| rule.pattern.root()).collect();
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

        put!(self.lines, "#[inline]");
        put!(
            self.lines,
            "fn apply_{name}(emit: &mut impl Emit) -> {} {{",
            rust::type_name(&fragment.result, FunctionKind::Sequence)
        );
        put!(self.lines, "match emit.take() {{");
        for (number, rule) in numbered {
            put!(self.lines, "{number} => {{");
            self.take_captures(rule);
            self.lines.extend_from_slice(&rule.body);
            put!(self.lines, "}}");
        }
        self.lines.extend(
            ["_ => unreachable!(\"the tape holds rule numbers here\"),", "}", "}"]
                .map(String::from),
        );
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
