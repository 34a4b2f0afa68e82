//! Checks the cores that a target is tuned for, and the timings of its forms on each.
//!
//! A core is also a feature that only the compiler sets, so it reaches a tier as the others do.

use crate::ast::{Core, Name, Timing};
use crate::diagnostic::Result;
use crate::model::Model;
use crate::rust::{self, Lines, put};

pub fn declare_core(model: &mut Model, core: Core) -> Result<()> {
    if !model.timings.is_empty() {
        return core.name.span.fail("declare the cores before the timings");
    }
    let bit = model.add_feature(&core.name, None, &[])?;
    for name in &core.cpus {
        let cpu = model.cpus.iter_mut().find(|cpu| cpu.0 == name.text);
        cpu.ok_or_else(|| name.span.error("no such processor is declared"))?.1 |= bit;
    }
    model.cores.push(core);
    Ok(())
}

/// A later row overrides an earlier one.
pub fn declare(model: &mut Model, timing: Timing) -> Result<()> {
    if timing.columns.len() != model.cores.len() {
        let (columns, cores) = (timing.columns.len(), model.cores.len());
        return timing.subjects[0]
            .0
            .span
            .fail(format!("expected {cores} columns, one for each core, not {columns}"));
    }
    for (name, kinds) in &timing.subjects {
        let forms = forms_named(model, name, kinds.as_deref());
        if forms.is_empty() {
            return name.span.fail(format!("no form of `{}` is declared", name.text));
        }
        for form in forms {
            model.forms[form].timing = Some(model.timings.len());
        }
    }
    model.timings.push(timing);
    Ok(())
}

/// `add` stands for `add.i32` too.
fn forms_named(model: &Model, name: &Name, kinds: Option<&[Name]>) -> Vec<usize> {
    let wanted = kinds.map(|kinds| rust::list(kinds.iter().map(|kind| kind.text.clone())));
    let is_named = |inst: &str| {
        inst.strip_prefix(&name.text).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let takes = |&form: &usize| {
        let inputs = model.forms[form].inputs().map(|operand| &operand.ty);
        wanted.as_ref().is_none_or(|wanted| *wanted == model.kinds(inputs))
    };
    let insts = model.insts.iter().filter(|(inst, _)| is_named(inst));
    insts.flat_map(|(_, forms)| forms.iter().copied()).filter(takes).collect()
}

/// The `cores` and `timing_rows` of the description.
pub fn generate(model: &Model, lines: &mut Lines) {
    put!(lines, "cores: &[");
    for (column, core) in model.cores.iter().enumerate() {
        let Core { name, model: like, issue_width, load_latency, is_in_order, .. } = core;
        let timings = rust::list(model.timings.iter().map(|row| {
            let (latency, [cycles, starts]) = row.columns[column];
            format!(
                "Timing {{ latency: {latency}, interval: {:?} }}",
                cycles as f32 / starts as f32
            )
        }));
        put!(lines, "Core {{");
        put!(
            lines,
            "name: {:?}, model: {like:?}, bit: feature::{},",
            name.text,
            rust::constant_name(&name.text)
        );
        put!(
            lines,
            "issue_width: {issue_width}, load_latency: {load_latency}, is_in_order: {is_in_order},"
        );
        put!(lines, "timings: &[{timings}],");
        put!(lines, "}},");
    }
    put!(lines, "],");
    let rows = model.forms.iter().map(|form| form.timing.map_or(0, |row| row + 1).to_string());
    put!(lines, "timing_rows: &[{}],", rust::list(rows));
}
