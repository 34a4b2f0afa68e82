//! Lists every rule's pattern and place as data, for the rule checker.

use crate::diagnostic::Span;
use crate::model::Model;
use crate::pattern::{Immediate, Pattern};
use crate::rust::{self, Lines, put};

pub fn generate(model: &Model, place: &dyn Fn(Span) -> String) -> Lines {
    let fragments = model.fragments.iter().enumerate();
    let inner =
        fragments.flat_map(|(index, it)| it.rules.iter().map(move |rule| (Some(index), rule)));
    let mut rules: Vec<_> = model.rules.iter().map(|rule| (None, rule)).chain(inner).collect();
    rules.sort_by_key(|(_, rule)| rule.number);
    let mut lines = Lines::new();
    put!(lines, "#[cfg(not(debug_assertions))]");
    put!(lines, "static RULES: [catalogue::Rule; 0] = [];");
    put!(lines, "#[cfg(debug_assertions)]");
    put!(lines, "static RULES: [catalogue::Rule; {}] = [", rules.len());
    for (fragment, rule) in rules {
        let (place, pattern) = (place(rule.span), pattern(&rule.pattern, &rule.pattern.repeated()));
        put!(
            lines,
            "catalogue::Rule {{ place: {place:?}, fragment: {fragment:?}, pattern: {pattern} }},"
        );
    }
    put!(lines, "];");
    lines
}

fn pattern(pattern: &Pattern, repeated: &[usize]) -> String {
    let plain = match pattern {
        Pattern::Same(index) => return format!("Pattern::Same({index})"),
        Pattern::Value(_) => "Pattern::Value".into(),
        Pattern::Fragment(_, index) => format!("Pattern::Fragment({index})"),
        Pattern::Number(_, range) => {
            format!("Pattern::Number({}, {})", rust::int(range.low), rust::int(range.high))
        }
        Pattern::Constant(_) => "Pattern::Number(i64::MIN, i64::MAX)".into(),
        Pattern::Symbol(_) => "Pattern::Symbol".into(),
        Pattern::Node(operation, operands, immediate) => {
            let immediate = if let Some(Immediate::Exactly(value)) = immediate {
                Some(*value as u32)
            } else {
                None
            };
            let [ty, source] = [operation.ty, operation.source].map(rust::ir_type);
            let (op, operands) =
                (operation.op, rust::list(operands.iter().map(|it| self::pattern(it, repeated))));
            format!(
                "Pattern::Node {{ op: Op::{op:?}, ty: {ty}, source: {source}, operands: &[{operands}], immediate: {immediate:?} }}"
            )
        }
    };
    match pattern.capture().filter(|index| repeated.contains(index)) {
        Some(index) => format!("Pattern::Named({index}, &{plain})"),
        None => plain,
    }
}
