//! The legalizer's table, and the proof that selection cannot fail: whatever the table lets
//! through has a base rule.

use bisel_ir::{Op, Type};

use crate::ast::{Name, Tier};
use crate::diagnostic::{Result, Span};
use crate::model::{Action, Model, Operation};
use crate::pattern;

/// Declares operations legal or, given `widen_to`, to be done at those types.
pub fn declare(
    model: &mut Model,
    names: &[Name],
    features: &[Name],
    widen_to: Option<&Name>,
) -> Result<()> {
    let features = model.feature_set(features)?;
    for name in names {
        let operation = pattern::operation(name)?;
        for ty in [operation.ty, operation.source] {
            model.value_type(ty, name.span)?;
        }
        let features = features | model.implied_by(operation);
        let at = |types: &Name| {
            pattern::operation(&Name {
                text: format!("{}.{}", operation.op.name(), types.text),
                span: types.span,
            })
        };
        let widened = widen_to.map(at).transpose()?;
        if widened.is_some_and(|wide| {
            wide == operation
                || wide.ty.bits() < operation.ty.bits()
                || wide.source.bits() < operation.source.bits()
        }) {
            return name.span.fail("these types are not wider");
        }
        if let Some(first) = model
            .actions
            .iter()
            .find(|other| other.operation == operation && other.features == features)
        {
            return Err(name
                .span
                .error(format!("`{operation}` already has an action"))
                .see(first.span, "here"));
        }
        model.actions.push(Action { span: name.span, operation, features, widened });
    }
    Ok(())
}

fn has_base_rule(model: &Model, operation: Operation, features: u64, tier: Tier) -> bool {
    let mut rivals = model.rules.iter().filter(|rule| rule.pattern.root() == Some(operation));
    rivals.any(|rule| rule.tier.includes(tier) && rule.is_base(features))
}

pub fn check(model: &Model) -> Result<()> {
    let require =
        |operation: Operation, features: u64, span: Span, why: &str| {
            match [
        Tier::Fast,
        Tier::Optimizing,
    ]
    .into_iter()
    .all(|tier| has_base_rule(model, operation, features, tier))
    {
        true => Ok(()),
        false => span.fail(format!(
            "missing base rule: `{operation}` {why}, but no rule covers it whatever its operands"
        )),
    }
        };
    let legal = || model.actions.iter().filter(|action| action.widened.is_none());
    legal().try_for_each(|action| {
        require(action.operation, action.features, action.span, "is legal")
    })?;
    let plain = |op, ty| Operation { op, ty, source: Type::VOID };
    for class in &model.classes {
        for &(ty, features) in &class.holds {
            let op = if ty.is_vector() || ty.bits() > 64 { Op::Bytes } else { Op::Const };
            let addresses =
                [Op::SymbolAddr, Op::BlockAddr].into_iter().filter(|_| ty == model.pointer());
            for op in addresses.chain([op]).chain((ty == Type::I1).then_some(Op::Branch)) {
                require(plain(op, ty), features, class.name.span, "can occur in any function")?;
            }
        }
    }
    for rule in &model.rules {
        let root = rule.pattern.root().expect("a rule starts with an operation");
        let is_implied = root.op == Op::Branch || root.op.shape() == bisel_ir::Shape::Constant;
        if !is_implied && !legal().any(|action| action.operation == root) {
            return rule
                .span
                .fail(format!("this rule is never used: `{root}` is not declared `legal`"));
        }
    }
    Ok(())
}
