//! The code for each kind of expression.

use bisel::{BinaryOp, Condition, Contents, DataKind, Linkage, Type, Value};

use super::{Body, Destination, error};
use crate::Result;
use crate::runtime::{self, ObjectKind, WORD, item, tagged};
use crate::syntax::{Expr, Kind};

impl Body<'_, '_> {
    /// Computes the expression, and ends the block.
    pub fn deliver(&mut self, expression: &Expr, to: Destination) -> Result<()> {
        self.locate(expression);
        match (&expression.kind, to) {
            (Kind::If(parts), _) => {
                let (condition, otherwise) = (self.value(&parts[0])?, self.f.new_block());
                self.test(Condition::Ne, condition, tagged(0), otherwise);
                self.deliver(&parts[1], to)?;
                self.f.start_block(otherwise);
                self.deliver(&parts[2], to)
            }
            (Kind::Match(subject, arms), _) => {
                let (subject, outer) = (self.value(subject)?, self.locals.len());
                for (pattern, arm) in arms {
                    let next = self.f.new_block();
                    self.locate(arm);
                    self.test_pattern(pattern, subject, next)?;
                    self.deliver(arm, to)?;
                    self.locals.truncate(outer);
                    self.f.start_block(next);
                }
                self.fail("no pattern matches")
            }
            (Kind::Call(callee, args), Destination::Return) => {
                self.call(callee, args, true).map(drop)
            }
            (_, Destination::Return) => self.value(expression).map(|value| self.f.ret(&[value])),
            (_, Destination::Join(variable, join)) => self.value(expression).map(|value| {
                self.f.set(variable, value);
                self.f.jump(join);
            }),
        }
    }

    fn values<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Value>> {
        all.into_iter().map(|expression| self.value(expression)).collect()
    }

    fn value(&mut self, expression: &Expr) -> Result<Value> {
        Ok(match &expression.kind {
            Kind::Number(number) => self.f.int(WORD, tagged(*number)),
            Kind::String(text) => {
                let text = runtime::text(&mut self.f, text)?;
                self.f.call(self.program.runtime.string, &[text]).get(0)
            }
            Kind::Name(name) => match (self.local(name), self.program.globals.get(name)) {
                (Some(local), _) => local,
                (_, Some(global)) => {
                    let closure = self.f.address(global.closure);
                    runtime::to_value(&mut self.f, closure)
                }
                _ => return error(expression.place, format!("`{name}` is not defined")),
            },
            Kind::List(items, rest) => {
                let pointer = self.f.module().pointer_type();
                let (items, null) = (self.values(items)?, self.f.int(pointer, 0));
                let rest = match rest {
                    Some(rest) => self.value(rest)?,
                    None => self.object(ObjectKind::List, null, &[]),
                };
                let push = self.program.runtime.push;
                items.iter().rfold(rest, |rest, &first| self.f.call(push, &[first, rest]).get(0))
            }
            Kind::Record(fields) => self.record(fields)?,
            Kind::Field(record, name) => {
                let (record, name) = (self.value(record)?, self.interned(name)?);
                let name = self.f.address(name);
                self.f.call(self.program.runtime.field, &[record, name]).get(0)
            }
            Kind::Tag(name, items) => {
                let (items, name) = (self.values(items)?, self.interned(name)?);
                let name = self.f.address(name);
                self.object(ObjectKind::Tag, name, &items)
            }
            Kind::Lambda { params, body, mentions } => self.closure(params, body, mentions)?,
            Kind::Call(callee, args) => self.call(callee, args, false)?,
            Kind::Binary(operator, operands) => {
                let (a, b) = (self.value(&operands[0])?, self.value(&operands[1])?);
                self.binary(operator, a, b)?
            }
            // A variable carries the value from each branch to where they join.
            Kind::If(_) | Kind::Match(..) => {
                let (variable, join) = (self.f.variable(WORD), self.f.new_block());
                self.deliver(expression, Destination::Join(variable, join))?;
                self.f.start_block(join);
                self.f.get(variable)
            }
        })
    }

    fn object(&mut self, kind: ObjectKind, label: Value, items: &[Value]) -> Value {
        self.program.runtime.object(&mut self.f, kind, label, items)
    }

    fn record(&mut self, fields: &[(String, Expr)]) -> Result<Value> {
        let (items, mut names) = (self.values(fields.iter().map(|it| &it.1))?, Contents::new(8));
        for (name, _) in fields {
            names.address(self.interned(name)?, 0);
        }
        let table = self.f.module().declare_data("", DataKind::Constant, Linkage::Local)?;
        self.f.module().define_data(table, &names)?;
        let table = self.f.address(table);
        Ok(self.object(ObjectKind::Record, table, &items))
    }

    /// Builds the lambda's own function in the middle of this one.
    fn closure(&mut self, params: &[String], body: &Expr, mentions: &[String]) -> Result<Value> {
        let captured = self.locals.iter().filter(|local| mentions.contains(&local.0));
        let (names, mut items): (Vec<_>, Vec<_>) = captured.cloned().unzip();
        let signature = self.program.signature(params.len(), body.place)?;
        let name = format!("fern.lambda.{}.{}", body.place.0, body.place.1);
        let function = self.f.module().declare_function(&name, signature, Linkage::Local)?;
        self.program.define(self.f.module(), function, &names, params, body)?;
        items.insert(0, self.f.int(WORD, tagged(params.len() as i64)));
        let code = self.f.address(function);
        Ok(self.object(ObjectKind::Closure, code, &items))
    }

    /// A tail call ends the block, and its value is of no use.
    fn call(&mut self, callee: &Expr, args: &[Expr], is_tail: bool) -> Result<Value> {
        let name = match &callee.kind {
            Kind::Name(name) if self.local(name).is_none() => name,
            _ => "",
        };
        let global = self.program.globals.get(name).copied();
        let builtin = self.program.runtime.named.into_iter().find(|it| it.0 == name).map(|it| it.1);
        let expected = global.map(|global| global.params).or(builtin.map(|_| 1));
        if let Some(count) = expected.filter(|&count| count != args.len()) {
            return error(callee.place, format!("`{name}` takes {count}, not {}", args.len()));
        }
        let is_builtin = global.is_none() && builtin.is_some();
        let all = self.values((!is_builtin).then_some(callee).into_iter().chain(args))?;
        self.locate(callee);
        match global.map(|global| global.function).or(builtin) {
            Some(function) if is_tail => self.f.tail_call(function, &all),
            Some(function) => return Ok(self.f.call(function, &all).get(0)),
            None => {
                self.require("this is no function of that many parameters", |body, failed| {
                    body.test_kind(all[0], ObjectKind::Closure, failed);
                    let count = runtime::load(&mut body.f, WORD, all[0], item(0));
                    body.test(Condition::Eq, count, tagged(args.len() as i64), failed);
                })?;
                let signature = self.program.signature(args.len(), callee.place)?;
                let code = runtime::label(&mut self.f, all[0]);
                if !is_tail {
                    return Ok(self.f.call_indirect(signature, code, &all).get(0));
                }
                self.f.tail_call_indirect(signature, code, &all);
            }
        }
        Ok(Value::default())
    }

    fn binary(&mut self, operator: &str, a: Value, b: Value) -> Result<Value> {
        let condition = match operator {
            "++" => return Ok(self.f.call(self.program.runtime.append, &[a, b]).get(0)),
            "+" => return self.arithmetic(BinaryOp::Add, a, b),
            "-" => return self.arithmetic(BinaryOp::Sub, a, b),
            "*" => return self.arithmetic(BinaryOp::Mul, a, b),
            "/" => return self.arithmetic(BinaryOp::SDiv, a, b),
            "%" => return self.arithmetic(BinaryOp::SRem, a, b),
            "==" => Condition::Eq,
            "!=" => Condition::Ne,
            "<" => Condition::SLt,
            "<=" => Condition::SLe,
            ">" => Condition::SGt,
            _ => Condition::SGe,
        };
        let order = self.f.call(self.program.runtime.compare, &[a, b]).get(0);
        let zero = self.f.int(Type::I32, 0);
        let holds = self.f.compare(condition, order, zero);
        let [no, yes] = [0, 1].map(|number| self.f.int(WORD, tagged(number)));
        Ok(self.f.select(holds, yes, no))
    }

    /// Numbers have 63 bits, and wrap.
    fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value) -> Result<Value> {
        self.require("arithmetic needs numbers", |body, failed| {
            let both = body.f.binary(BinaryOp::And, a, b);
            let are_numbers = body.low_bit(both);
            body.test(Condition::Ne, are_numbers, 0, failed);
        })?;
        if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) {
            self.require("division by zero", |body, failed| {
                body.test(Condition::Ne, b, tagged(0), failed)
            })?;
        }
        let one = self.f.int(WORD, 1);
        let [a, b] = [a, b].map(|value| self.f.binary(BinaryOp::AShr, value, one));
        let number = self.f.binary(op, a, b);
        let shifted = self.f.binary(BinaryOp::Shl, number, one);
        Ok(self.f.binary(BinaryOp::Or, shifted, one))
    }
}
