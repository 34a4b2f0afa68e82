//! Checks each form of an instruction and generates three things from it:
//!
//! - `form::NAME`, which encodes it, and lists it for the printer, given registers
//! - `emit_NAME`, which asks an emitter for those registers, as its constraints require
//! - its entry in the table of forms.
//!
//! A `tabled` form has only the last; see [`crate::tabled`].

use bisel_emit::OperandRole;

use crate::ast::{self, FunctionKind, Name, Param, TypeName};
use crate::body::{Body, Mode};
use crate::diagnostic::Result;
use crate::model::{Form, Item, Model, Operand, Work};
use crate::rust::{self, Lines, put};
use crate::tabled;
use crate::types::{Interval, Ty};

pub fn declare(model: &mut Model, inst: &Name, source: &ast::Form) -> Result<()> {
    let operands =
        source.operands.iter().map(|param| operand(model, param)).collect::<Result<Vec<_>>>()?;
    let attributes = &source.attributes;
    let clobbers =
        attributes.clobbers.iter().try_fold(0, |set, name| match model.item(&name.text) {
            Some(Item::Register(reg)) => Ok(set | reg.set().0),
            _ => name.span.fail(format!("`{}` is not a register", name.text)),
        })?;
    let mut form = Form {
        span: source.span,
        rust_name: rust::identifier(&inst.text),
        work: Work {
            cost: attributes.cost.unwrap_or(1),
            effects: attributes.effects,
            fixes_registers: clobbers != 0
                || operands.iter().any(|operand| operand.fixed.is_some()),
            branches: false,
        },
        operands,
        features: model.feature_set(&attributes.features)?,
        clobbers,
        commutes: attributes.commutes,
        tabled: attributes.tabled,
        timing: None,
        entry: Vec::new(),
    };
    let letters: String =
        form.inputs().map(|operand| model.describe(&operand.ty).remove(0)).collect();
    if !letters.is_empty() {
        form.rust_name = format!("{}_{letters}", form.rust_name.trim_end_matches('_'));
    }
    let kinds = model.kinds(form.inputs().map(|operand| &operand.ty));
    if let Some(&last) = model.forms_taking(&inst.text, &kinds).last() {
        let other = &model.forms[last];
        let outputs = |form: &Form| model.kinds(form.outputs().map(|operand| &operand.ty));
        let further = form.features & !other.features;
        if further == 0 || other.features & !form.features != 0 || outputs(other) != outputs(&form)
        {
            let message = format!("two forms of `{}` take the same kinds of inputs", inst.text);
            return Err(source.span.error(message).see(other.span, "the other"));
        }
        form.rust_name += &format!("_{}", model.features[further.ilog2() as usize].name);
    }
    if form.commutes && form.inputs().count() < 2 {
        return source.span.fail("a form that commutes has two inputs");
    }
    let Encoder { params, check, body } = encoder(model, &form, source)?;
    let encode = if form.tabled {
        if form.outputs().count() > tabled::MAX_OUTPUTS {
            return source
                .span
                .fail(format!("a tabled form has at most {} outputs", tabled::MAX_OUTPUTS));
        }
        tabled::encoder(model, &tagged(&form), &check, &body)
    } else {
        put!(model.encoders, "/// `{}`", source.syntax.text);
        put!(model.encoders, "pub fn {}({params}) {{", form.rust_name);
        put!(
            model.encoders,
            "debug_assert!({check}, \"the operands do not fit {}\");",
            form.rust_name
        );
        model.encoders.extend(body);
        put!(model.encoders, "}}");
        model.functions.extend(emitter(&form, model.forms.len()));
        let args = rust::list(["code".into()].into_iter().chain(variables(&form)));
        let call = format!("form::{}({args})", form.rust_name);
        format!(
            "match *operands {{ [{}] if {check} => {{ {call}; true }} _ => false }}",
            tagged(&form)
        )
    };
    form.entry = entry(model, &form, inst, source, &encode)?;
    model.insts.entry(inst.text.clone()).or_default().push(model.forms.len());
    model.forms.push(form);
    Ok(())
}

fn operand(model: &Model, param: &Param) -> Result<Operand> {
    let role = match param.role.as_ref().map(|role| role.text.as_str()) {
        None => OperandRole::In,
        Some("out") => OperandRole::Out,
        Some("in") => OperandRole::In,
        Some("early") => OperandRole::Early,
        Some(_) => OperandRole::InOut,
    };
    let item = if let TypeName::Named(name) = &param.ty { model.item(&name.text) } else { None };
    let (ty, fixed, spellings) = match item {
        Some(Item::Register(reg)) => (Ty::Reg(reg.class().index()), Some(*reg), None),
        Some(Item::Registers { spellings, .. } | Item::Enum { spellings }) => {
            (model.resolve_type(&param.ty)?, None, Some(*spellings))
        }
        _ => (model.resolve_type(&param.ty)?, None, None),
    };
    match ty {
        Ty::Bool(_) => param.ty.span().fail("an operand cannot be a bool; use `u1`"),
        Ty::Reg(_) => Ok(()),
        _ if role != OperandRole::In => param.name.span.fail("only a register can be written"),
        _ => Ok(()),
    }?;
    Ok(Operand { name: param.name.text.clone(), role, ty, fixed, spellings })
}

fn explicit(form: &Form) -> impl Iterator<Item = &Operand> {
    form.operands.iter().filter(|operand| operand.fixed.is_none())
}

fn variables(form: &Form) -> impl Iterator<Item = String> {
    explicit(form).map(|operand| rust::identifier(&operand.name))
}

/// The operands as `Operand`s, which serves as an expression and as a pattern.
fn tagged(form: &Form) -> String {
    rust::list(explicit(form).zip(variables(form)).map(|(operand, variable)| match operand.ty {
        Ty::Reg(_) => format!("Operand::Reg({variable})"),
        Ty::Mem => format!("Operand::Mem({variable})"),
        Ty::Label => format!("Operand::Label({variable})"),
        Ty::Symbol => format!("Operand::Symbol({variable})"),
        _ => format!("Operand::Int({variable})"),
    }))
}

struct Encoder {
    params: String,
    /// A Rust expression for whether the operands are valid.
    check: String,
    body: Lines,
}

fn encoder(model: &Model, form: &Form, source: &ast::Form) -> Result<Encoder> {
    let mut body = Body::new(model, Mode::Encoding);
    let (mut params, mut checks) = (vec!["code: &mut Code".to_string()], Vec::new());
    let sources = || {
        source.operands.iter().zip(&form.operands).filter(|(_, operand)| operand.fixed.is_none())
    };
    for (param, operand) in sources() {
        let variable = body.bind(&param.name, operand.ty.clone(), 1)?;
        params
            .push(format!("{variable}: {}", rust::type_name(&operand.ty, FunctionKind::Encoding)));
        match operand.ty {
            Ty::Int(range) if range != Interval::ANY => {
                checks.push(format!(
                    "({}..={}).contains(&{variable})",
                    rust::int(range.low),
                    rust::int(range.high)
                ));
            }
            Ty::Reg(class) => checks.push(format!("{variable}.class() == Class({class})")),
            _ => {}
        }
    }
    if let Some(condition) = &source.attributes.condition {
        let code = body.expect(condition, &Ty::Bool(None))?;
        checks.push(format!("{{ {} {code} }}", std::mem::take(&mut body.lines).join(" ")));
    }
    let check = if checks.is_empty() { "true".into() } else { checks.join(" && ") };
    for (param, operand) in sources() {
        if let Some(prepare) = &param.prepare {
            let code = body.expect(prepare, &operand.ty)?;
            put!(body.lines, "let {} = {code};", rust::identifier(&operand.name));
        }
    }
    put!(body.lines, "if code.is_listing() {{");
    put!(
        body.lines,
        "code.list({} as u16, &[{}]);",
        rust::int(model.forms.len() as i64),
        tagged(form)
    );
    put!(body.lines, "}}");
    if let Some(encoding) = &source.encoding {
        body.run(encoding, &Ty::Unit)?;
    }
    Ok(Encoder { params: rust::list(params), check, body: body.lines })
}

/// Fixed registers come first, so that nothing else is put in them; outputs come last, so that
/// they can reuse the registers of inputs.
fn emitter(form: &Form, index: usize) -> Lines {
    use OperandRole::*;
    let mut lines = Vec::new();
    let typed = |operand: &Operand| rust::type_name(&operand.ty, FunctionKind::Sequence);
    let params = form
        .inputs()
        .map(|operand| format!(", {}: {}", rust::identifier(&operand.name), typed(operand)));
    let results = rust::list(form.outputs().map(typed));
    put!(
        lines,
        "fn emit_{}<E: Emit>(emit: &mut E{}) -> ({results}) {{",
        form.rust_name,
        params.collect::<String>()
    );
    let inputs: Vec<_> = form.inputs().map(|operand| rust::identifier(&operand.name)).collect();
    // A recorder gives four results. Only the assembler uses the few forms that have more.
    if form.outputs().count() <= 4 {
        put!(lines, "if E::RECORDS {{ return {}; }}", tabled::call(form, index, &inputs));
    }
    if let (true, [a, b, ..]) = (form.commutes, &inputs[..]) {
        put!(lines, "let ({a}, {b}) = emit.commute({a}, {b});");
    }
    let fixed_with = |roles: &[OperandRole]| {
        let operands = form.operands.iter().filter(|operand| roles.contains(&operand.role));
        operands.filter_map(|operand| operand.fixed).fold(0, |set, reg| set | reg.set().0)
    };
    if form.work.fixes_registers {
        put!(
            lines,
            "emit.reserve(RegSet({:#x}));",
            form.clobbers | fixed_with(&[In, InOut, Out, Early])
        );
    }
    let step = |operand: &Operand| {
        let (name, result) = (rust::identifier(&operand.name), format!("{}_result", operand.name));
        Some(match (&operand.ty, operand.role, operand.fixed.map(|reg| reg.0)) {
            (_, In, Some(reg)) => (0, format!("emit.read_at({name}, Reg({reg}));")),
            (_, InOut, Some(reg)) => {
                (0, format!("let {result} = emit.modify_at({name}, Reg({reg}));"))
            }
            (Ty::Reg(class), In, None) => {
                (2, format!("let {name} = emit.read({name}, Class({class}));"))
            }
            (Ty::Mem, ..) => (2, format!("let {name} = emit.address({name});")),
            (Ty::Reg(class), InOut, None) => {
                (3, format!("let ({result}, {name}) = emit.modify({name}, Class({class}));"))
            }
            (Ty::Reg(class), Early, None) => {
                (4, format!("let ({result}, {name}) = emit.define_early(Class({class}));"))
            }
            (Ty::Reg(class), Out, None) => {
                (5, format!("let ({result}, {name}) = emit.define(Class({class}));"))
            }
            (_, _, Some(reg)) => (5, format!("let {result} = emit.define_at(Reg({reg}));")),
            _ => return None,
        })
    };
    let mut steps: Vec<_> = form.operands.iter().filter_map(step).collect();
    let destroyed = form.clobbers | fixed_with(&[Out, Early]);
    steps.extend((destroyed != 0).then(|| (1, format!("emit.clobber(RegSet({destroyed:#x}));"))));
    steps.sort_by_key(|step| step.0);
    lines.extend(steps.into_iter().map(|step| step.1));
    put!(
        lines,
        "form::{}({});",
        form.rust_name,
        rust::list(["emit.place()".into()].into_iter().chain(variables(form)))
    );
    put!(
        lines,
        "({})",
        rust::list(form.outputs().map(|operand| format!("{}_result", operand.name)))
    );
    put!(lines, "}}");
    lines
}

fn entry(
    model: &mut Model,
    form: &Form,
    inst: &Name,
    source: &ast::Form,
    encode: &str,
) -> Result<Lines> {
    let spec = |operand: &Operand| {
        let names = operand
            .spellings
            .map(|index| format!("names::{}", rust::constant_name(&model.spellings[index].0)));
        let kind = match (&operand.ty, operand.fixed, names) {
            (_, Some(reg), _) => format!("Fixed(Reg({}))", reg.0),
            (Ty::Reg(class), _, Some(names)) => format!("Reg(Class({class}), {names})"),
            (_, _, Some(names)) => format!("Named({names})"),
            (Ty::Int(range), ..) => {
                format!("Int({}, {})", rust::int(range.low), rust::int(range.high))
            }
            (ty, ..) => format!("{ty:?}"),
        };
        format!(
            "OperandSpec {{ role: OperandRole::{:?}, kind: OperandKind::{kind} }}",
            operand.role
        )
    };
    let operands = rust::list(form.operands.iter().map(spec));
    let Work { cost, effects, .. } = form.work;
    let mut lines = vec!["Form {".to_string()];
    put!(
        lines,
        "name: {:?}, index: {}, commutes: {},",
        inst.text,
        model.forms.len(),
        form.commutes
    );
    put!(lines, "operands: {},", tabled::share_slice(model, "OperandSpec", operands));
    put!(lines, "syntax: &[{}],", rust::list(syntax(form, &source.syntax)?));
    put!(
        lines,
        "features: Features({:#x}), effects: Effects({effects}), clobbers: RegSet({:#x}), cost: {cost},",
        form.features,
        form.clobbers
    );
    put!(lines, "encode: |code, operands| {encode},");
    put!(lines, "}},");
    Ok(lines)
}

/// `{name}` is an operand, `{{` and `}}` are braces, `; ` starts another line, and a tab follows
/// each mnemonic.
fn syntax(form: &Form, template: &Name) -> Result<Vec<String>> {
    let lines: Vec<String> =
        template.text.split("; ").map(|line| line.replacen(' ', "\t", 1)).collect();
    let (text, mut pieces, mut literal) = (lines.join("\n\t"), Vec::new(), String::new());
    let mut rest = text.as_str();
    while let Some(first) = rest.chars().next() {
        if first != '{' || rest.starts_with("{{") {
            literal.push(first);
            let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
            rest = &rest[first.len_utf8() + usize::from(is_doubled)..];
            continue;
        }
        let (name, after) = rest[1..].split_once('}').unwrap_or((&rest[1..], ""));
        let Some(index) = explicit(form).position(|operand| operand.name == name) else {
            return template
                .span
                .fail(format!("`{{{name}}}` is not an operand that can be printed"));
        };
        let before = std::mem::take(&mut literal);
        pieces.extend([format!("Piece::Text({before:?})"), format!("Piece::Operand({index})")]);
        rest = after;
    }
    pieces.extend((!literal.is_empty()).then(|| format!("Piece::Text({literal:?})")));
    Ok(pieces)
}
