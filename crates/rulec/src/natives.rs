//! Checks natives: the vector operations and intrinsics that the legalizer asks for by name.
//!
//! A native that is one tabled instruction becomes data alone, with an entry for each form that
//! can stand for it. Any other gets a function, which natives with the same body share.

use bisel_emit::Effects;
use bisel_ir::Type;

use crate::ast::{self, Expr, ExprKind, Name, NativeParam};
use crate::body::{Body, Mode};
use crate::declare::ir_type;
use crate::diagnostic::Result;
use crate::model::Model;
use crate::rust::{self, Lines, put};
use crate::tabled;
use crate::types::Ty;

const MAX_PARAMS: usize = 16;
/// Setting the flags, and using them: nothing outside a native sees either.
const FLAG_EFFECTS: u8 = Effects::SETS_FLAGS.0 | Effects::SETS_FLAGS.0 << 1;

pub struct Native {
    pub name: String,
    /// Its row in the table.
    pub entry: String,
    /// The function that runs its body, if it has one.
    function: Option<String>,
}

struct Parameter {
    name: Name,
    ty: Ty,
    /// Its `Parameter` in Rust.
    entry: String,
}

pub fn declare(model: &mut Model, source: &ast::Native) -> Result<()> {
    if source.params.len() > MAX_PARAMS || source.results.len() > tabled::MAX_OUTPUTS {
        let results = tabled::MAX_OUTPUTS;
        return source
            .name
            .span
            .fail(format!("a native has up to {MAX_PARAMS} parameters and {results} results"));
    }
    let params =
        source.params.iter().enumerate().map(|(index, param)| parameter(model, index, param));
    let params = params.collect::<Result<Vec<_>>>()?;
    let results =
        source.results.iter().map(|name| value(model, name)).collect::<Result<Vec<_>>>()?;
    let expr = with_arguments(&source.body, &params);
    let (features, plain) = (model.feature_set(&source.features)?, plain(model, &expr, &params));

    let mut body = Body::new(model, Mode::Sequence);
    let classes =
        params.iter().map(|param| &param.ty).chain(results.iter().map(|result| &result.1));
    let features = classes.fold(features, |all, ty| match ty {
        Ty::Reg(class) => all | model.classes[*class].features,
        _ => all,
    });
    body.features =
        features | plain.as_ref().map_or(0, |(forms, _)| model.forms[forms[0]].features);
    for (index, param) in params.iter().enumerate() {
        let kind = match param.ty {
            Ty::Reg(_) => "value",
            Ty::Mem => "address",
            _ => "number",
        };
        put!(
            body.lines,
            "let {} = arguments_[{index}].{kind}();",
            rust::identifier(&param.name.text)
        );
        body.bind(&param.name, param.ty.clone(), expr.uses(&param.name.text))?;
    }
    let code = body
        .expect(&expr, &Ty::of_results(results.iter().map(|result| result.1.clone()).collect()))?;
    let outputs = (0..tabled::MAX_OUTPUTS).map(|index| match results.len() {
        1 if index == 0 => "outputs_".into(),
        count if index < count => format!("outputs_.{index}"),
        _ => "Value::NONE".into(),
    });
    put!(body.lines, "let outputs_ = {code};");
    put!(body.lines, "[{}]", rust::list(outputs));

    let (lines, touches_state) = (body.lines, body.work.effects & !FLAG_EFFECTS != 0);
    let param_entries = rust::list(params.iter().map(|param| param.entry.clone()));
    let result_types = rust::list(results.iter().map(|result| rust::ir_type(result.0)));
    let head = format!(
        "name: {:?}, params: {}, results: {}, has_effect: {}",
        source.name.text,
        tabled::share_slice(model, "Parameter", param_entries),
        tabled::share_slice(model, "Type", result_types),
        touches_state || results.len() != 1,
    );
    let native = |features: u64, body: String, function| Native {
        name: source.name.text.clone(),
        entry: format!(
            "Native {{ {head}, features: Features({features:#x}), body: Body::{body} }},"
        ),
        function,
    };
    if let Some((forms, inputs)) = plain {
        let inputs = tabled::share_slice(model, "Input", inputs);
        for index in forms.into_iter().rev() {
            let form = &model.forms[index];
            let body = format!("Form {{ form: {index}, inputs: {inputs} }}");
            model.natives.push(native(features | form.features, body, None));
        }
    } else {
        let signature = "(emit: &mut impl Emit, arguments_: &[Argument]) -> Results";
        let function = tabled::share(model, "native", signature, lines.join("\n"));
        model.natives.push(native(features, "Function".into(), Some(function)));
    }
    Ok(())
}

/// Any vector is in the class that holds vectors, whatever its lanes.
fn value(model: &Model, name: &Name) -> Result<(Type, Ty)> {
    let ty = ir_type(name)?;
    let register = if ty.is_vector() { Type::I64.filling(16) } else { ty };
    Ok((ty, model.value_type(register, name.span)?))
}

fn parameter(model: &Model, index: usize, param: &NativeParam) -> Result<Parameter> {
    let unnamed = || Name { text: char::from(b'a' + index as u8).into(), span: param.ty.span };
    let (ty, entry) = match (param.ty.text.as_str(), &param.range) {
        (_, Some(range)) => {
            let ty @ Ty::Int(values) = model.resolve_type(range)? else {
                return range.span().fail("a constant is a number");
            };
            let (own, low, high) = (rust::ir_type(ir_type(&param.ty)?), values.low, values.high);
            (ty, format!("Constant({own}, {low}, {high})"))
        }
        ("ptr", _) => (model.address_type(param.ty.span)?, "Pointer".into()),
        ("mem", _) => (Ty::Mem, "Memory".into()),
        _ => {
            let (own, ty) = value(model, &param.ty)?;
            (ty, format!("Value({})", rust::ir_type(own)))
        }
    };
    Ok(Parameter {
        name: param.name.clone().unwrap_or_else(unnamed),
        ty,
        entry: format!("Parameter::{entry}"),
    })
}

/// An instruction or sequence that is only named takes all the parameters, in order.
fn with_arguments(body: &Expr, params: &[Parameter]) -> Expr {
    match &body.kind {
        ExprKind::Name(text) if params.iter().all(|param| param.name.text != *text) => {
            let argument = |param: &Parameter| Expr {
                kind: ExprKind::Name(param.name.text.clone()),
                span: param.name.span,
            };
            let name = Name { text: text.clone(), span: body.span };
            Expr {
                kind: ExprKind::Call(name, params.iter().map(argument).collect()),
                span: body.span,
            }
        }
        _ => body.clone(),
    }
}

/// The forms and their `Input`s, if the body is one tabled instruction on parameters and numbers.
fn plain(model: &Model, body: &Expr, params: &[Parameter]) -> Option<(Vec<usize>, String)> {
    let ExprKind::Call(name, args) = &body.kind else { return None };
    let input = |arg: &Expr| {
        let number = match &arg.kind {
            ExprKind::Int(number, _) => *number,
            ExprKind::Name(name) => {
                match params.iter().position(|param| param.name.text == *name) {
                    Some(index) => {
                        return Some((
                            format!("Input::Parameter({index})"),
                            params[index].ty.clone(),
                        ));
                    }
                    None => model.constant(name)?,
                }
            }
            _ => return None,
        };
        Some((format!("Input::Number({})", i32::try_from(number).ok()?), Ty::Bool(None)))
    };
    let (inputs, types): (Vec<String>, Vec<Ty>) = args.iter().map(input).collect::<Option<_>>()?;
    let forms = model.forms_taking(&name.text, &model.kinds(types.iter()));
    let is_plain = !forms.is_empty() && forms.iter().all(|&index| model.forms[index].tabled);
    is_plain.then(|| (forms, rust::list(inputs)))
}

/// Generates `run_native`, which finds the function for an index in the sorted table.
pub fn dispatcher(model: &Model, lines: &mut Lines) {
    put!(
        lines,
        "fn run_native(emit: &mut impl Emit, index: usize, arguments: &[Argument]) -> Results {{"
    );
    put!(lines, "match index {{");
    for (index, native) in model.natives.iter().enumerate() {
        lines.extend(
            native
                .function
                .iter()
                .map(|function| format!("{index} => {function}(emit, arguments),")),
        );
    }
    lines.extend(["_ => unreachable!(\"this native is a form\"),", "}", "}"].map(String::from));
}
