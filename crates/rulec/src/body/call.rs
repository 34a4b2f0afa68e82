//! Calls: of functions, of instructions, and of fixups.

use super::{Body, Mode, Typed};
use crate::ast::{Expr, FunctionKind, Name};
use crate::diagnostic::{Result, Span};
use crate::model::{Form, Item, Signature};
use crate::types::{Interval, Ty};
use crate::{rust, tabled};

impl Body<'_> {
    pub(super) fn call(&mut self, name: &Name, args: &[Expr], span: Span) -> Result<Typed> {
        let model = self.model;
        match (model.insts.get(&name.text), model.item(&name.text)) {
            (Some(forms), _) if self.mode == Mode::Sequence => {
                self.instruction(name, forms, args, span)
            }
            (_, Some(Item::Function(signature))) => self.function(name, signature, args, span),
            (_, Some(Item::Fixup { patches })) => self.fixup(name, *patches, args, span),
            (Some(_), _) => name.span.fail("only a rule or a sequence can emit an instruction"),
            _ => self.builtin(name, args, span),
        }
    }

    pub(super) fn arguments(
        &mut self,
        args: &[Expr],
        params: &[Ty],
        span: Span,
    ) -> Result<Vec<String>> {
        if args.len() != params.len() {
            return span.fail(format!("this takes {} arguments, not {}", params.len(), args.len()));
        }
        args.iter().zip(params).map(|(arg, param)| self.expect(arg, param)).collect()
    }

    fn function(
        &mut self,
        name: &Name,
        signature: &Signature,
        args: &[Expr],
        span: Span,
    ) -> Result<Typed> {
        let context = match (signature.kind, self.mode) {
            (FunctionKind::Pure, Mode::Sequence | Mode::Guard)
                if signature.params.iter().any(Ty::holds_values) =>
            {
                return name.span.fail("this looks at registers, which only an encoding knows");
            }
            (FunctionKind::Pure, _) => None,
            (FunctionKind::Encoding, Mode::Encoding) => Some("code"),
            (FunctionKind::Sequence, Mode::Sequence) => Some("emit"),
            (FunctionKind::Encoding, _) => {
                return name.span.fail("only a form or an encoding can use an encoding");
            }
            (FunctionKind::Sequence, _) => {
                return name.span.fail("only a rule or a sequence can use a sequence");
            }
        };
        let args = self.arguments(args, &signature.params, span)?;
        let prefix = if signature.is_extern { "crate::externs::" } else { "do_" };
        let args = rust::list(context.map(String::from).into_iter().chain(args));
        let code = format!("{prefix}{}({args})", rust::identifier(&name.text));
        self.work = self.work.then(signature.work);
        Ok(match context {
            Some(_) => self.statement(code, signature.result.clone()),
            None => Typed::new(code, signature.result.clone()),
        })
    }

    /// The kinds of the arguments choose the form.
    fn instruction(
        &mut self,
        name: &Name,
        forms: &[usize],
        args: &[Expr],
        span: Span,
    ) -> Result<Typed> {
        let model = self.model;
        let values = args.iter().map(|arg| self.expr(arg)).collect::<Result<Vec<_>>>()?;
        let given = model.kinds(values.iter().map(|value| &value.ty));
        let twins = model.forms_taking(&name.text, &given);
        let is_certain = |&index: &usize| model.forms[index].features & !self.features == 0;
        let twins = &twins[twins.iter().rposition(is_certain).unwrap_or(0)..];
        let Some(form) = twins.first().map(|&index| &model.forms[index]) else {
            let kinds = |form: &Form| model.kinds(form.inputs().map(|operand| &operand.ty));
            let known =
                rust::list(forms.iter().map(|&index| format!("({})", kinds(&model.forms[index]))));
            return span.fail(format!(
                "wrong type: no form of `{}` takes ({given}); its forms take {known}",
                name.text
            ));
        };
        let missing = form.features & !self.features;
        if missing != 0 {
            let feature = &model.features[missing.ilog2() as usize].name;
            let message = format!(
                "`{}` needs the feature `{feature}`, which no condition here ensures",
                name.text
            );
            return Err(span.error(message).see(form.span, "declared here"));
        }
        let mut code = String::new();
        for &index in twins {
            let twin = &model.forms[index];
            let mut codes = Vec::new();
            for ((value, operand), arg) in values.iter().zip(twin.inputs()).zip(args) {
                let value = Typed::new(value.code.clone(), value.ty.clone());
                let fitted = self.coerce(value, &operand.ty, arg.span);
                codes.push(fitted.map_err(|error| error.see(twin.span, "for this form"))?);
            }
            let call = match twin.tabled {
                true => tabled::call(twin, index, &codes),
                false => format!("emit_{}(emit, {})", twin.rust_name, rust::list(codes)),
            };
            let test = format!("emit.features().has(Features({:#x}))", twin.features);
            code = if code.is_empty() {
                call
            } else {
                format!("if {test} {{ {call} }} else {{ {code} }}")
            };
        }
        self.work = self.work.then(form.work);
        let results = Ty::of_results(form.outputs().map(|operand| operand.ty.clone()).collect());
        Ok(self.statement(code, results))
    }

    /// `FIXUP(target)` or `FIXUP(target, addend)`.
    fn fixup(&mut self, name: &Name, patches: bool, args: &[Expr], span: Span) -> Result<Typed> {
        let (Mode::Encoding, [target, rest @ ..], ..=2) = (self.mode, args, args.len()) else {
            return span
                .fail("a fixup stands in an encoding, and takes a target and perhaps an addend");
        };
        let value = self.expr(target)?;
        let addend = match rest {
            [addend] => self.expect(addend, &Ty::Int(Interval::signed(32)))? + " as i32",
            _ => "0".into(),
        };
        let (kind, code) = (rust::constant_name(&name.text), value.code);
        let code = match value.ty {
            Ty::Label | Ty::Mem if !patches => {
                return span.fail("a fixup without a `patch` cannot refer to a label");
            }
            Ty::Label => format!("code.fixup(&{kind}, {code}, {addend})"),
            Ty::Symbol => format!("code.reloc(&{kind}, {code}, {addend})"),
            Ty::Mem => format!("code.refer(&{kind}, {code}, {addend})"),
            Ty::Int(_) if rest.is_empty() => format!("code.reloc_nearby(&{kind}, {code} as i32)"),
            _ => {
                return target
                    .span
                    .fail("a fixup refers to a label, a symbol, a mem or a distance");
            }
        };
        Ok(self.statement(code, Ty::Unit))
    }
}
