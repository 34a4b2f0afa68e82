//! Checks the types in a body and translates it to Rust, in one walk.
//!
//! An expression becomes statements, appended to `lines`, and a Rust expression without effects.
//!
//! In a rule or sequence, every read of a value *consumes* one use of it, which is how an emitter
//! knows that a register is free. A value arrives with one use; the translation adds the others
//! when the variable is bound, and discards those that a path does not take.

mod builtin;
mod call;

use crate::ast::{Expr, ExprKind, Name, Statement};
use crate::diagnostic::{Result, Span};
use crate::model::{Item, Model, Work};
use crate::rust::{self, Lines, put};
use crate::types::{Interval, Ty};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Pure,
    /// The condition of a rule, which runs in the matcher.
    Guard,
    Encoding,
    /// The bits of a fixup.
    Patch,
    Sequence,
}

pub struct Typed {
    pub code: String,
    pub ty: Ty,
    /// How many bits this takes as a field, if that is plain from how it is written.
    width: Option<u32>,
}

impl Typed {
    fn new(code: impl Into<String>, ty: Ty) -> Typed {
        Typed { code: code.into(), ty, width: None }
    }

    fn unit() -> Typed {
        Typed::new("()", Ty::Unit)
    }

    fn int(code: String, range: Interval) -> Typed {
        Typed::new(range.constant().map_or(code, rust::int), Ty::Int(range))
    }

    fn bool(code: String, value: Option<bool>) -> Typed {
        Typed::new(value.map_or(code, |value| value.to_string()), Ty::Bool(value))
    }
}

pub struct Body<'m> {
    model: &'m Model,
    mode: Mode,
    variables: Vec<(String, Ty)>,
    temporaries: usize,
    /// The features that are certainly there at this point.
    pub features: u64,
    pub lines: Lines,
    pub work: Work,
}

impl<'m> Body<'m> {
    pub fn new(model: &'m Model, mode: Mode) -> Body<'m> {
        let (variables, lines) = (Vec::new(), Vec::new());
        Body { model, mode, variables, temporaries: 0, features: 0, lines, work: Work::default() }
    }

    /// Declares a variable that will be read up to `uses` times, and gives its Rust name.
    pub fn bind(&mut self, name: &Name, ty: Ty, uses: usize) -> Result<String> {
        if self.variables.iter().any(|(known, _)| *known == name.text) {
            return name.span.fail(format!("`{}` is already a variable here", name.text));
        }
        let variable = rust::identifier(&name.text);
        match uses {
            0 => self.discard(&variable, &ty),
            1 => {}
            _ if self.counts(&ty) => put!(self.lines, "{variable}.keep(emit, {});", uses - 1),
            _ => {}
        }
        self.variables.push((name.text.clone(), ty));
        Ok(variable)
    }

    /// Translates a whole body, leaving its result as the last line.
    pub fn run(&mut self, expr: &Expr, result: &Ty) -> Result<()> {
        let code = self.expect(expr, result)?;
        self.lines.extend((*result != Ty::Unit).then_some(code));
        Ok(())
    }

    /// Translates an expression that must have this type.
    pub fn expect(&mut self, expr: &Expr, ty: &Ty) -> Result<String> {
        let value = self.expr(expr)?;
        self.coerce(value, ty, expr.span)
    }

    /// The features that must be there for `condition` to hold.
    pub fn features_in(&self, condition: &Expr) -> u64 {
        match &condition.kind {
            ExprKind::Binary("&&", a, b) => self.features_in(a) | self.features_in(b),
            ExprKind::Name(name) if self.variable(name).is_none() => match self.model.item(name) {
                Some(Item::Feature { implied, .. }) => *implied,
                _ => 0,
            },
            _ => 0,
        }
    }

    fn counts(&self, ty: &Ty) -> bool {
        self.mode == Mode::Sequence && ty.holds_values()
    }

    fn discard(&mut self, code: &str, ty: &Ty) {
        if let Ty::Tuple(parts) = ty {
            parts
                .iter()
                .enumerate()
                .for_each(|(index, part)| self.discard(&format!("{code}.{index}"), part));
        } else if self.counts(ty) {
            put!(self.lines, "{code}.discard(emit);");
        }
    }

    fn variable(&self, name: &str) -> Option<&Ty> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, ty)| ty)
    }

    fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}_", self.temporaries)
    }

    /// Runs `code` now, for its effects, and names its result.
    fn statement(&mut self, code: String, ty: Ty) -> Typed {
        if ty == Ty::Unit {
            put!(self.lines, "{code};");
            return Typed::unit();
        }
        let name = self.temporary();
        put!(self.lines, "let {name} = {code};");
        Typed::new(name, ty)
    }

    /// A truth value counts as 0 or 1, and in an encoding a register counts as its number.
    fn as_int(&self, value: Typed, span: Span) -> Result<(String, Interval)> {
        match value.ty {
            Ty::Int(range) => Ok((value.code, range)),
            Ty::Bool(known) => {
                let range =
                    known.map_or(Interval::unsigned(1), |known| Interval::exactly(known.into()));
                Ok((format!("i64::from({})", value.code), range))
            }
            Ty::Reg(class) if self.mode != Mode::Sequence => {
                let count = self.model.classes[class].registers.len();
                Ok((format!("i64::from({}.number())", value.code), Interval::below(count)))
            }
            other => span.fail(format!("expected int, found {}", self.model.describe(&other))),
        }
    }

    fn int(&mut self, expr: &Expr) -> Result<(String, Interval)> {
        let value = self.expr(expr)?;
        self.as_int(value, expr.span)
    }

    fn coerce(&self, value: Typed, to: &Ty, span: Span) -> Result<String> {
        match (&value.ty, to) {
            (_, Ty::Int(room)) => match self.as_int(value, span)? {
                (code, range) if room.contains(range) => Ok(code),
                (_, range) => span.fail(format!(
                    "this may overflow its field: it is {range}, and the field holds {room}"
                )),
            },
            (Ty::Bool(_), Ty::Bool(_)) => Ok(value.code),
            (from, to) if from == to => Ok(value.code),
            (from, to) => span.fail(format!(
                "expected {}, found {}",
                self.model.describe(to),
                self.model.describe(from)
            )),
        }
    }

    fn condition(&mut self, expr: &Expr) -> Result<(String, Option<bool>)> {
        let value = self.expr(expr)?;
        let known = if let Ty::Bool(known) = value.ty { known } else { None };
        Ok((self.coerce(value, &Ty::Bool(None), expr.span)?, known))
    }

    fn expr(&mut self, expr: &Expr) -> Result<Typed> {
        Ok(match &expr.kind {
            ExprKind::Int(value, width) => {
                Typed { width: *width, ..Typed::int(String::new(), Interval::exactly(*value)) }
            }
            ExprKind::Name(name) => self.name(name, expr.span)?,
            ExprKind::Unary("!", operand) => {
                let (code, known) = self.condition(operand)?;
                Typed::bool(format!("!{code}"), known.map(|known| !known))
            }
            ExprKind::Unary(operator, operand) => {
                let ((code, range), from) =
                    (self.int(operand)?, if *operator == "~" { -1 } else { 0 });
                let code =
                    if from == 0 { format!("{code}.wrapping_neg()") } else { format!("(!{code})") };
                Typed::int(code, Interval::exactly(from).apply("-", range))
            }
            ExprKind::Binary(operator, a, b) => self.binary(operator, a, b)?,
            ExprKind::Slice(value, high, low) => {
                let ((code, range), width) = (self.int(value)?, high - low + 1);
                let mask = Interval::unsigned(width).high;
                let range = range.constant().map_or(Interval::unsigned(width), |value| {
                    Interval::exactly(value >> low & mask)
                });
                Typed {
                    width: Some(width),
                    ..Typed::int(format!("({code} >> {low} & {mask:#x})"), range)
                }
            }
            ExprKind::Field(..) => return expr.span.fail("only an argument of `bits` has a width"),
            ExprKind::Call(name, args) => self.call(name, args, expr.span)?,
            ExprKind::If(condition, then, otherwise) => {
                self.conditional(expr, condition, then, otherwise.as_deref())?
            }
            ExprKind::Block(statements) => self.block(statements)?,
        })
    }

    fn name(&mut self, name: &str, span: Span) -> Result<Typed> {
        if let Some(ty) = self.variable(name) {
            let width = match ty {
                Ty::Int(range) if range.constant().is_none() => Some(range.width()),
                Ty::Reg(class) => {
                    Some(Interval::below(self.model.classes[*class].registers.len()).width())
                }
                _ => None,
            };
            return Ok(Typed { width, ..Typed::new(rust::identifier(name), ty.clone()) });
        }
        if let Some(value) = self.model.constant(name) {
            return Ok(Typed::int(String::new(), Interval::exactly(value)));
        }
        if let Some((variable, part)) = name.split_once('.')
            && self.variable(variable) == Some(&Ty::Mem)
            && self.mode != Mode::Sequence
        {
            return builtin::part_of_mem(self.model, &rust::identifier(variable), part, span);
        }
        let constant = rust::constant_name(name);
        match (name, self.model.item(name), self.mode) {
            ("true" | "false", ..) => Ok(Typed::bool(String::new(), Some(name == "true"))),
            (_, Some(Item::Feature { .. }), Mode::Pure | Mode::Patch) => {
                span.fail("features are not known here")
            }
            (_, Some(Item::Feature { .. }), mode) => {
                let features = match mode {
                    Mode::Encoding => "code.features",
                    Mode::Guard => "matcher.features()",
                    _ => "emit.features()",
                };
                Ok(Typed::bool(format!("{features}.has(feature::{constant})"), None))
            }
            (_, Some(Item::Register(reg)), Mode::Encoding) => {
                let ty = Ty::Reg(reg.class().index());
                let width =
                    Interval::below(self.model.classes[reg.class().index()].registers.len())
                        .width();
                Ok(Typed { width: Some(width), ..Typed::new(format!("reg::{constant}"), ty) })
            }
            (_, Some(_), _) => span.fail(format!("`{name}` is not a value here")),
            (_, None, _) => span.fail(format!("`{name}` is not defined")),
        }
    }

    fn binary(&mut self, operator: &str, a: &Expr, b: &Expr) -> Result<Typed> {
        if matches!(operator, "&&" | "||") {
            let ((a, left), (b, right)) = (self.condition(a)?, self.condition(b)?);
            let decisive = Some(operator == "||");
            let known =
                if left == decisive || right == decisive { decisive } else { left.and(right) };
            return Ok(Typed::bool(format!("({a} {operator} {b})"), known));
        }
        let ((a, left), (b, right)) = (self.int(a)?, self.int(b)?);
        let code = match operator {
            "+" => format!("{a}.wrapping_add({b})"),
            "-" => format!("{a}.wrapping_sub({b})"),
            "*" => format!("{a}.wrapping_mul({b})"),
            "<<" => format!("{a}.wrapping_shl({b} as u32)"),
            ">>" => format!("{a}.wrapping_shr({b} as u32)"),
            _ => format!("({a} {operator} {b})"),
        };
        let outcomes: &[i8] = match operator {
            "==" => &[0],
            "!=" => &[-1, 1],
            "<" => &[-1],
            "<=" => &[-1, 0],
            ">" => &[1],
            ">=" => &[0, 1],
            _ => return Ok(Typed::int(code, left.apply(operator, right))),
        };
        let known = left
            .constant()
            .zip(right.constant())
            .map(|(a, b)| outcomes.contains(&(a.cmp(&b) as i8)));
        Ok(Typed::bool(code, known))
    }

    /// A branch that a known condition rules out is neither checked nor translated, so that one
    /// text under `for` can serve rows that differ in kind.
    fn conditional(
        &mut self,
        whole: &Expr,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Result<Typed> {
        let (test, known) = self.condition(condition)?;
        if let Some(known) = known {
            return self.branch(whole, if known { Some(then) } else { otherwise });
        }
        let (before, features, start) = (self.work, self.features, self.lines.len());
        self.lines.push(String::new());
        self.features |= self.features_in(condition);
        let first = self.branch(whole, Some(then))?;
        self.lines.extend((first.ty != Ty::Unit).then_some(first.code));
        let first_work = std::mem::replace(&mut self.work, before);
        self.features = features;
        put!(self.lines, "}} else {{");
        let second = self.branch(whole, otherwise)?;
        self.lines.extend((second.ty != Ty::Unit).then_some(second.code));
        if self.lines.last().is_some_and(|line| line == "} else {") {
            self.lines.pop();
        }
        self.work = Work { branches: true, ..self.work.or(first_work) };
        let Some(ty) = first.ty.join(&second.ty) else {
            let (first, second) = (self.model.describe(&first.ty), self.model.describe(&second.ty));
            return whole.span.fail(format!("one branch gives {first} and the other {second}"));
        };
        let name = if ty == Ty::Unit { "()".into() } else { self.temporary() };
        self.lines[start] = format!("let {name} = if {test} {{").replace("let () = ", "");
        put!(self.lines, "}};");
        Ok(Typed::new(name, ty))
    }

    fn branch(&mut self, whole: &Expr, branch: Option<&Expr>) -> Result<Typed> {
        for (name, ty) in self.variables.clone() {
            for _ in branch.map_or(0, |branch| branch.uses(&name))..whole.uses(&name) {
                self.discard(&rust::identifier(&name), &ty);
            }
        }
        branch.map_or(Ok(Typed::unit()), |branch| self.expr(branch))
    }

    fn block(&mut self, statements: &[Statement]) -> Result<Typed> {
        let (outer, start) = (self.variables.len(), self.lines.len());
        let mut result = Typed::unit();
        for (index, Statement { names, value }) in statements.iter().enumerate() {
            self.discard(&result.code, &result.ty);
            result = self.expr(value)?;
            if names.is_empty() {
                continue;
            }
            let Typed { code, ty, .. } = std::mem::replace(&mut result, Typed::unit());
            let parts = match ty {
                Ty::Tuple(parts) => {
                    (0..).map(|index| format!("{code}.{index}")).zip(parts).collect()
                }
                ty => vec![(code, ty)],
            };
            if parts.len() != names.len() {
                return value.span.fail(format!(
                    "this gives {} values for {} names",
                    parts.len(),
                    names.len()
                ));
            }
            for (name, (code, ty)) in names.iter().zip(parts) {
                if name.text == "_" {
                    self.discard(&code, &ty);
                    continue;
                }
                put!(self.lines, "let {} = {code};", rust::identifier(&name.text));
                self.bind(
                    name,
                    ty,
                    statements[index + 1..].iter().map(|later| later.value.uses(&name.text)).sum(),
                )?;
            }
        }
        // A Rust block keeps the variables from shadowing those of a neighbouring one.
        if self.variables.len() > outer && result.ty != Ty::Unit {
            let name = self.temporary();
            self.lines.insert(start, format!("let {name} = {{"));
            self.lines.extend([std::mem::replace(&mut result.code, name), "};".into()]);
        }
        self.variables.truncate(outer);
        Ok(result)
    }
}
