//! Checks patterns against the shapes of the IR's operations.

use bisel_ir::{Domain, FloatPredicate, Inst, IntPredicate, Op, Ordering, Shape, Type};

use crate::ast::{self, Name, Tier, TypeName};
use crate::diagnostic::{Result, Span};
use crate::model::{Item, Model, Operation};
use crate::types::{Interval, Ty};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Any value, in a register.
    Value(usize),
    /// Any constant number, in a register.
    Constant(usize),
    /// Any value, handed to a fragment.
    Fragment(usize, usize),
    /// A constant within the range, captured unless it is exactly known.
    Number(Option<usize>, Interval),
    Symbol(usize),
    /// The very value that this capture has.
    Same(usize),
    /// An operation, its operands and its immediate.
    Node(Operation, Vec<Pattern>, Option<Immediate>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Capture(usize),
    Exactly(i64),
}

/// A pattern's variable. The indices in a [`Pattern`] count these.
#[derive(Clone)]
pub struct Capture {
    pub name: Name,
    pub ty: Ty,
    pub fragment: Option<usize>,
    /// The type of the value that it matches; `void` for an immediate.
    pub matches: Type,
}

/// Reads `op`, `op.T` or `op.T.SOURCE`.
pub fn operation(name: &Name) -> Result<Operation> {
    let mut parts = name.text.split('.');
    let first = parts.next().unwrap_or_default();
    let op = Op::from_name(first)
        .ok_or_else(|| name.span.error(format!("the IR has no operation `{first}`")))?;
    let types =
        parts.map(|text| crate::declare::ir_type(&Name { text: text.into(), span: name.span }));
    let types = types.collect::<Result<Vec<_>>>()?;
    let count =
        usize::from(op.domain() != Domain::None) + usize::from(op.shape() == Shape::Convert);
    if types.len() != count {
        return name
            .span
            .fail(format!("write this as `{first}{}`", ["", ".TYPE", ".RESULT.SOURCE"][count]));
    }
    let [ty, source] = [0, 1].map(|index| types.get(index).copied().unwrap_or(Type::VOID));
    match op.domain() {
        Domain::Int if !ty.element().is_int() => {
            name.span.fail(format!("wrong type: `{first}` is for integers"))
        }
        Domain::Float if !ty.element().is_float() => {
            name.span.fail(format!("wrong type: `{first}` is for floats"))
        }
        _ => Ok(Operation { op, ty, source }),
    }
}

impl Operation {
    pub fn result_type(self) -> Type {
        Inst::new(self.op, self.ty, [0; 3]).result_type()
    }

    /// `None` for the operations that the tiers handle without rules.
    fn operand_types(self, pointer: Type) -> Option<Vec<Type>> {
        let ty = self.ty;
        Some(match self.op.shape() {
            _ if self.op.is_handled_by_tiers() => return None,
            Shape::Nullary => vec![],
            Shape::Unary | Shape::Classify | Shape::Reduce | Shape::Choose => vec![ty],
            Shape::Binary | Shape::Overflow | Shape::Compare => vec![ty; 2],
            Shape::Ternary => vec![ty; 3],
            Shape::Select => vec![Type::I1, ty, ty],
            Shape::Convert => vec![self.source],
            Shape::Load | Shape::Effect => vec![pointer],
            Shape::Store | Shape::Update | Shape::ExtractLane => vec![ty, pointer],
            Shape::CompareSwap => vec![pointer, ty, ty],
            Shape::InsertLane => vec![ty, ty.element(), pointer],
            _ => return None,
        })
    }

    /// The values of the word after the operands. Of a memory access, rules see only the ordering.
    fn immediate_range(self) -> Option<Interval> {
        match (self.op, self.op.shape()) {
            (Op::ICmp, _) => Some(Interval::below(IntPredicate::ALL.len())),
            (Op::FCmp, _) => Some(Interval::below(FloatPredicate::ALL.len())),
            (Op::Add, _) => Some(Interval::unsigned(1)),
            (Op::Prefetch, _) => Some(Interval::unsigned(3)),
            (Op::IsClass, _) => Some(Interval::unsigned(10)),
            (Op::Load | Op::Store, _) => None,
            (Op::Fence, _) | (_, Shape::Load | Shape::Store | Shape::Update) => {
                Some(Interval::below(Ordering::ALL.len()))
            }
            _ => None,
        }
    }
}

pub struct Checker<'m> {
    pub model: &'m Model,
    pub captures: Vec<Capture>,
}

impl Checker<'_> {
    pub fn capture(&mut self, name: &Name, ty: Ty, fragment: Option<usize>) -> usize {
        let text =
            if name.text == "_" { format!("_{}", self.captures.len()) } else { name.text.clone() };
        self.captures.push(Capture {
            name: Name { text, span: name.span },
            ty,
            fragment,
            matches: Type::VOID,
        });
        self.captures.len() - 1
    }

    /// A pattern for a value of type `ty`.
    pub fn value(&mut self, pattern: &ast::Pattern, ty: Type) -> Result<Pattern> {
        if let ast::Pattern::Variable(name, None) = pattern
            && let Some(index) = self.captures.iter().position(|it| it.name.text == name.text)
        {
            return self.again(name, index, ty);
        }
        let checked = self.new_value(pattern, ty)?;
        checked.capture().into_iter().for_each(|index| self.captures[index].matches = ty);
        Ok(checked)
    }

    fn again(&self, name: &Name, index: usize, ty: Type) -> Result<Pattern> {
        if self.model.tier != Tier::Optimizing {
            name.span.fail("only a rule of the optimizing tier can match a value twice")
        } else if self.captures[index].matches != ty {
            name.span.fail(format!("wrong type: `{}` is no `{ty}`", name.text))
        } else {
            Ok(Pattern::Same(index))
        }
    }

    fn new_value(&mut self, pattern: &ast::Pattern, ty: Type) -> Result<Pattern> {
        let model = self.model;
        match pattern {
            ast::Pattern::Literal(value, _) => Ok(Pattern::Number(None, Interval::exactly(*value))),
            ast::Pattern::Variable(name, None) => {
                Ok(Pattern::Value(self.capture(name, model.value_type(ty, name.span)?, None)))
            }
            ast::Pattern::Variable(name, Some(kind)) => self.annotated(name, kind, ty),
            ast::Pattern::Operation(name, args, span) => {
                let operation = operation(name)?;
                let result = operation.result_type();
                if result != ty {
                    return span
                        .fail(format!("wrong type: this gives `{result}` where `{ty}` is needed"));
                } else if Inst::new(operation.op, ty, [0; 3]).has_effect() {
                    return span.fail("an operation with effects cannot be folded into another");
                }
                self.node(operation, args, *span)
            }
        }
    }

    fn annotated(&mut self, name: &Name, kind: &TypeName, ty: Type) -> Result<Pattern> {
        if let TypeName::Named(kind) = kind
            && let Some(&Item::Fragment(index)) = self.model.item(&kind.text)
        {
            let fragment = &self.model.fragments[index];
            if fragment.input != ty {
                return kind.span.fail(format!(
                    "wrong type: this fragment takes `{}`, not `{ty}`",
                    fragment.input
                ));
            }
            return Ok(Pattern::Fragment(
                self.capture(name, fragment.result.clone(), Some(index)),
                index,
            ));
        }
        if matches!(kind, TypeName::Named(kind) if kind.text == "constant")
            && self.model.tier == Tier::Optimizing
        {
            let class = self.model.value_type(ty, name.span)?;
            return Ok(Pattern::Constant(self.capture(name, class, None)));
        }
        match self.model.resolve_type(kind)? {
            Ty::Int(range) if !ty.is_vector() && ty.bits() <= 64 => {
                let possible = if ty.is_int() {
                    Interval::signed(ty.bits())
                } else {
                    Interval::unsigned(ty.bits())
                };
                let known = Interval {
                    low: range.low.max(possible.low),
                    high: range.high.min(possible.high),
                };
                Ok(Pattern::Number(Some(self.capture(name, Ty::Int(known), None)), range))
            }
            Ty::Symbol if ty == self.model.pointer() => {
                Ok(Pattern::Symbol(self.capture(name, Ty::Symbol, None)))
            }
            other => kind.span().fail(format!(
                "wrong type: a `{ty}` cannot match as {}",
                self.model.describe(&other)
            )),
        }
    }

    pub fn node(
        &mut self,
        operation: Operation,
        args: &[ast::Pattern],
        span: Span,
    ) -> Result<Pattern> {
        let Some(types) = operation.operand_types(self.model.pointer()) else {
            return span.fail(format!("`{}` is not selected by rules", operation.op.name()));
        };
        let range = operation.immediate_range();
        if args.len() < types.len() || args.len() > types.len() + usize::from(range.is_some()) {
            let also = if range.is_some() { " and perhaps an immediate" } else { "" };
            return span.fail(format!(
                "`{}` has {} operands{also}",
                operation.op.name(),
                types.len()
            ));
        }
        let operands =
            args.iter().zip(&types).map(|(arg, &ty)| self.value(arg, ty)).collect::<Result<_>>()?;
        let immediate = match args.get(types.len()).zip(range) {
            None => None,
            Some((ast::Pattern::Literal(value, _), _)) => Some(Immediate::Exactly(*value)),
            Some((ast::Pattern::Variable(name, None), range)) => {
                Some(match self.model.constant(&name.text) {
                    Some(value) => Immediate::Exactly(value),
                    None if name.text.contains('.') => {
                        return name.span.fail(format!("`{}` is not defined", name.text));
                    }
                    None => Immediate::Capture(self.capture(name, Ty::Int(range), None)),
                })
            }
            Some((other, _)) => {
                return other.span().fail("an immediate matches a name or a number");
            }
        };
        Ok(Pattern::Node(operation, operands, immediate))
    }
}

impl Pattern {
    pub fn root(&self) -> Option<Operation> {
        if let Pattern::Node(operation, ..) = self { Some(*operation) } else { None }
    }

    /// The variable that this very part binds, if it is no operation.
    pub fn capture(&self) -> Option<usize> {
        match *self {
            Pattern::Value(index) | Pattern::Constant(index) => Some(index),
            Pattern::Fragment(index, _) | Pattern::Symbol(index) => Some(index),
            Pattern::Number(index, _) => index,
            Pattern::Same(_) | Pattern::Node(..) => None,
        }
    }

    /// The captures that it matches again, once for each time.
    pub fn repeated(&self) -> Vec<usize> {
        let again =
            |part: &Pattern| if let Pattern::Same(index) = *part { Some(index) } else { None };
        self.parts().into_iter().filter_map(again).collect()
    }

    /// Whether this takes every value.
    pub fn is_wildcard(&self) -> bool {
        matches!(self, Pattern::Value(_) | Pattern::Fragment(..))
    }

    /// Whether this matches every instruction of its operation, or else every value.
    pub fn is_total(&self) -> bool {
        match self {
            Pattern::Node(_, args, immediate) => {
                args.iter().all(Pattern::is_wildcard)
                    && !matches!(immediate, Some(Immediate::Exactly(_)))
            }
            other => other.is_wildcard(),
        }
    }

    /// This and all the patterns within it.
    pub fn parts(&self) -> Vec<&Pattern> {
        let inner = if let Pattern::Node(_, args, _) = self { &args[..] } else { &[] };
        [self].into_iter().chain(inner.iter().flat_map(Pattern::parts)).collect()
    }

    /// What this matches, without its variables' names.
    pub fn outline(&self) -> String {
        match self {
            Pattern::Value(_) | Pattern::Fragment(..) => "_".into(),
            Pattern::Number(_, range) => range.to_string(),
            Pattern::Symbol(_) => "symbol".into(),
            Pattern::Constant(_) => "constant".into(),
            Pattern::Same(index) => format!("same{index}"),
            Pattern::Node(operation, args, immediate) => {
                let exact = if let Some(Immediate::Exactly(value)) = immediate {
                    Some(value.to_string())
                } else {
                    None
                };
                format!(
                    "{operation}({})",
                    crate::rust::list(args.iter().map(Pattern::outline).chain(exact))
                )
            }
        }
    }

    /// This, and its mirror images under each operation that commutes.
    pub fn variants(&self) -> Vec<Pattern> {
        self.variants_within(self)
    }

    fn variants_within(&self, whole: &Pattern) -> Vec<Pattern> {
        let Pattern::Node(operation, args, immediate) = self else { return vec![self.clone()] };
        let mut lists = vec![Vec::new()];
        for arg in args {
            let extend = |list: &Vec<Pattern>| {
                arg.variants_within(whole)
                    .into_iter()
                    .map(|next| [&list[..], &[next]].concat())
                    .collect::<Vec<_>>()
            };
            lists = lists.iter().flat_map(extend).collect();
        }
        let repeated = whole.repeated();
        // A variable that comes again tells its side from the other.
        let is_marked = |part: &&Pattern| part.capture().is_some_and(|it| repeated.contains(&it));
        let is_lopsided = || {
            args[0].outline() != args[1].outline()
                || args.iter().any(|arg| arg.parts().iter().any(is_marked))
        };
        if operation.op.commutes() && is_lopsided() {
            let mirrored: Vec<_> =
                lists.iter().map(|list| list.iter().rev().cloned().collect()).collect();
            lists.extend(mirrored);
        }
        lists.into_iter().map(|list| Pattern::Node(*operation, list, *immediate)).collect()
    }
}
