//! Checks rules and fragments, and orders those that compete.
//!
//! A rule's *net cost* is the cost of its instructions less that of the operations and constants
//! that it folds in, had each been emitted by its own base rule. Of the rules that match, the one of
//! least net cost wins; then the more specific; then the earlier. So no rule states a priority.
//! That order is the fast tier's. The optimizing tier weighs each rule where it matches.

use bisel_emit::Effects;
use bisel_ir::{Op, Shape, Type};

use crate::ast::{self, Expr, ExprKind, Name, Tier, TypeName};
use crate::body::{Body, Mode};
use crate::diagnostic::{Result, Span};
use crate::model::{Fragment, Item, Model, Operation, Work};
use crate::pattern::{self, Capture, Checker, Pattern};
use crate::rust::Lines;
use crate::types::{Interval, Ty};

pub struct Rule {
    /// Its place in the catalogue.
    pub number: usize,
    pub span: Span,
    pub pattern: Pattern,
    pub captures: Vec<Capture>,
    pub guard: Option<Guard>,
    pub body: Lines,
    /// Whether the body uses the first variable.
    pub reads_first_capture: bool,
    pub tier: Tier,
    pub work: Work,
}

pub struct Guard {
    /// Statements, then a last line that is the condition.
    pub lines: Lines,
    /// The features without which it fails, and whether it tests nothing else.
    pub features: u64,
    pub tests_only_features: bool,
}

impl Rule {
    /// Whether this matches every instruction of its operation, wherever `features` are there.
    pub fn is_base(&self, features: u64) -> bool {
        let passes = |guard: &Guard| guard.tests_only_features && guard.features & !features == 0;
        self.guard.as_ref().is_none_or(passes) && self.matches_any_operands()
    }

    fn matches_any_operands(&self) -> bool {
        match &self.pattern {
            Pattern::Node(root, args, _) if root.op.shape() == Shape::Constant => args
                .iter()
                .all(|arg| !matches!(arg, Pattern::Number(_, range) if *range != Interval::ANY)),
            pattern => pattern.is_total(),
        }
    }
}

pub fn declare(model: &mut Model, source: &ast::Rule) -> Result<()> {
    let ast::Pattern::Operation(name, args, span) = &source.pattern else {
        return source.pattern.span().fail("a rule starts with an operation");
    };
    let root = pattern::operation(name)?;
    let mut checker = Checker { model, captures: Vec::new() };
    let is_constant = root.op.shape() == Shape::Constant;
    let pattern = if is_constant && model.tier != Tier::Both {
        return span.fail("both tiers load constants by the same rules");
    } else if is_constant {
        constant(&mut checker, root, args, *span)?
    } else {
        checker.node(root, args, *span)?
    };
    let result = model.value_type(root.result_type(), name.span)?;
    let rule = check(model, source, pattern, checker.captures, &result)?;
    if is_constant && (rule.work.effects & Effects::SETS_FLAGS.0 != 0 || rule.work.fixes_registers)
    {
        let message = "a constant may be loaded between any two instructions, so it must leave the flags and other registers alone";
        return source.body.span.fail(message);
    }
    model.rules.push(rule);
    model.rule_count += 1;
    Ok(())
}

/// The one argument of a constant is its number, its symbol, or the label of its bytes or block.
fn constant(
    checker: &mut Checker,
    root: Operation,
    args: &[ast::Pattern],
    span: Span,
) -> Result<Pattern> {
    let typed = |name: &Name, kind: &str| {
        ast::Pattern::Variable(
            name.clone(),
            Some(TypeName::Named(Name { text: kind.into(), span })),
        )
    };
    let arg = match (root.op, args) {
        (Op::Const, [ast::Pattern::Variable(name, None)]) => {
            checker.value(&typed(name, "int"), root.ty)?
        }
        (Op::Const, [number @ (ast::Pattern::Variable(..) | ast::Pattern::Literal(..))]) => {
            checker.value(number, root.ty)?
        }
        (Op::SymbolAddr, [ast::Pattern::Variable(name, None)]) => {
            checker.value(&typed(name, "symbol"), root.ty)?
        }
        (Op::Bytes | Op::BlockAddr, [ast::Pattern::Variable(name, None)]) => {
            Pattern::Value(checker.capture(name, Ty::Label, None))
        }
        _ => {
            return span.fail(
                "rules load `const(number)`, `symbol(name)`, `bytes(label)` and `block(label)`",
            );
        }
    };
    Ok(Pattern::Node(root, vec![arg], None))
}

pub fn declare_fragment(
    model: &mut Model,
    name: Name,
    input: Type,
    result: &TypeName,
    shared: bool,
    sources: &[ast::Rule],
) -> Result<()> {
    let result = model.resolve_type(result)?;
    model.define(&name, Item::Fragment(model.fragments.len()))?;
    model.fragments.push(Fragment {
        name: name.clone(),
        input,
        result,
        shared,
        tier: model.tier,
        rules: Vec::new(),
    });
    extend_fragment(model, &name, sources)?;
    let takes_any = |rule: &Rule| matches!(rule.pattern, Pattern::Value(_)) && rule.guard.is_none();
    let passes_on = |rule: &Rule| rule.pattern.is_wildcard() && rule.guard.is_none();
    let rules = &model.fragments[model.fragments.len() - 1].rules;
    if !rules.iter().any(if model.tier == Tier::Optimizing { takes_any } else { passes_on }) {
        return name.span.fail("a fragment needs a rule that takes any value");
    }
    Ok(())
}

pub fn extend_fragment(model: &mut Model, name: &Name, sources: &[ast::Rule]) -> Result<()> {
    let Some(&Item::Fragment(index)) = model.item(&name.text) else {
        return name.span.fail(format!("`{}` is not a fragment", name.text));
    };
    for source in sources {
        let Fragment { input, ref result, shared, .. } = model.fragments[index];
        let mut checker = Checker { model, captures: Vec::new() };
        let (pattern, span) = (checker.value(&source.pattern, input)?, source.pattern.span());
        let is_load = |part: &&Pattern| part.root().is_some_and(|root| root.op == Op::Load);
        let leads_back = |part: &Pattern| matches!(*part, Pattern::Fragment(_, it) if it >= index);
        if model.tier.includes(Tier::Fast) {
            if shared && pattern.parts().iter().any(is_load) {
                return span.fail("a shared fragment would repeat this load for each user");
            } else if pattern.parts().into_iter().any(leads_back) {
                return span.fail("only a rule of the optimizing tier can name this fragment");
            }
        } else if leads_back(&pattern) {
            return span.fail("a value can only be passed on to an earlier fragment");
        }
        let rule = check(model, source, pattern, checker.captures, result)?;
        model.fragments[index].rules.push(rule);
        model.rule_count += 1;
    }
    Ok(())
}

fn check(
    model: &Model,
    source: &ast::Rule,
    pattern: Pattern,
    captures: Vec<Capture>,
    result: &Ty,
) -> Result<Rule> {
    for index in captures.iter().filter_map(|capture| capture.fragment) {
        let fragment = &model.fragments[index];
        if !fragment.tier.includes(model.tier) {
            let message = format!("the fragment `{}` is for another tier", fragment.name.text);
            return source.pattern.span().fail(message);
        }
    }
    let mut body = Body::new(model, Mode::Sequence);
    body.features = pattern
        .parts()
        .iter()
        .filter_map(|part| part.root())
        .fold(0, |set, part| set | model.implied_by(part));
    let mut guard = None;
    if let Some(condition) = &source.guard {
        let mut test = Body::new(model, Mode::Guard);
        for capture in captures
            .iter()
            .filter(|capture| capture.fragment.is_none() && !capture.ty.holds_values())
        {
            test.bind(&capture.name, capture.ty.clone(), 1)?;
        }
        test.run(condition, &Ty::Bool(None))?;
        body.features |= test.features_in(condition);
        guard = Some(Guard {
            features: test.features_in(condition),
            tests_only_features: tests_only_features(&test, condition),
            lines: test.lines,
        });
    }
    for capture in &captures {
        body.bind(&capture.name, capture.ty.clone(), source.body.uses(&capture.name.text))?;
    }
    let span = source.pattern.span();
    if pattern.root().is_some_and(|root| root.op == Op::Branch) {
        for (text, ty) in [("target", Ty::Label), ("negate", Ty::Int(Interval::unsigned(1)))] {
            body.bind(&Name { text: text.into(), span }, ty, 1)?;
        }
    }
    body.run(&source.body, result)?;
    let number = model.rule_count;
    let reads_first_capture =
        captures.first().is_some_and(|it| source.body.uses(&it.name.text) > 0);
    body.lines.insert(0, format!("catalogue::note(catalogue::Fired::Rule({number}));"));
    Ok(Rule {
        number,
        span,
        pattern,
        captures,
        guard,
        reads_first_capture,
        tier: model.tier,
        work: body.work,
        body: body.lines,
    })
}

fn tests_only_features(body: &Body, condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Binary("&&", a, b) => {
            tests_only_features(body, a) && tests_only_features(body, b)
        }
        _ => body.features_in(condition) != 0,
    }
}

/// Sorts the model's rules by operation and then from the best, and those of each fragment too.
pub fn order(model: &mut Model) -> Result<()> {
    let mut base_costs = std::collections::HashMap::new();
    for rule in
        model.rules.iter().filter(|rule| rule.tier.includes(Tier::Fast) && rule.is_base(u64::MAX))
    {
        let cost = base_costs.entry(rule.pattern.root()).or_insert(rule.work.cost);
        *cost = rule.work.cost.min(*cost);
    }
    let rank = |rule: &Rule, folded: &[&Pattern]| {
        let saving = |part: &&Pattern| match part {
            Pattern::Node(..) => base_costs.get(&part.root()).copied().unwrap_or(1),
            _ => i64::from(!part.is_wildcard()),
        };
        let specific = folded.iter().filter(|part| !part.is_wildcard()).count();
        (
            rule.work.cost - folded.iter().map(saving).sum::<i64>(),
            usize::MAX - specific,
            rule.matches_any_operands(),
            rule.guard.is_none(),
        )
    };
    let rank_at_root = |rule: &Rule| rank(rule, &rule.pattern.parts()[1..]);
    model.rules.sort_by_cached_key(|rule| (rule.pattern.root(), rank_at_root(rule)));
    for rivals in model.rules.chunk_by(|a, b| a.pattern.root() == b.pattern.root()) {
        check_rivals(rivals, Rule::matches_any_operands)?;
    }
    for fragment in &mut model.fragments {
        fragment.rules.sort_by_cached_key(|rule| rank(rule, &rule.pattern.parts()));
        check_rivals(&fragment.rules, |rule| rule.pattern.is_wildcard())?;
    }
    Ok(())
}

/// Every rule must be able to win, and for a reason other than its place in the file.
fn check_rivals(rules: &[Rule], takes_all: fn(&Rule) -> bool) -> Result<()> {
    let condition = |rule: &Rule| rule.guard.as_ref().map(|guard| guard.lines.clone());
    let rules: Vec<_> = rules.iter().filter(|rule| rule.tier.includes(Tier::Fast)).collect();
    for (index, rule) in rules.iter().enumerate() {
        let outlines: Vec<String> = rule.pattern.variants().iter().map(Pattern::outline).collect();
        for earlier in &rules[..index] {
            let same = outlines.contains(&earlier.pattern.outline());
            if same && condition(earlier) == condition(rule) && earlier.work.cost == rule.work.cost
            {
                let message = format!(
                    "two rules tie: they match the same code at the same cost, {}",
                    rule.work.cost
                );
                return Err(rule.span.error(message).see(earlier.span, "the other"));
            }
            if (same || takes_all(earlier))
                && (earlier.guard.is_none() || condition(earlier) == condition(rule))
            {
                let message = "this rule is never chosen: another matches the same code for less";
                return Err(rule.span.error(message).see(earlier.span, "the cheaper rule"));
            }
        }
    }
    Ok(())
}
