//! Checks each core's table of latencies and throughputs against `llvm-mca`'s model of that core.

mod support;

use std::fs;

use bisel_emit::{Code, Effects, Features, Form, Mem, Operand, OperandKind, Piece, Reg};
use bisel_target::{Backend, Core, Timing};
use support::{Target, llvm, run};

/// A row stands for several forms, and the models disagree a little about those.
fn is_close(ours: Timing, latency: f32, interval: f32) -> bool {
    let ratio = ours.interval / interval;
    (f32::from(ours.latency) - latency).abs() <= (0.35 * latency).max(1.0)
        && (0.3..=3.1).contains(&ratio)
}

/// The form's bytes, if it is one instruction. No two registers are the same, since that may be an idiom.
fn sample(form: &Form) -> Option<Vec<u8>> {
    let is_several =
        form.syntax.iter().any(|it| matches!(it, Piece::Text(text) if text.contains('\n')));
    let operand = |(number, kind): (u8, OperandKind)| match kind {
        OperandKind::Reg(class, _) => Some(Operand::Reg(Reg(class.regs().first()?.0 + number))),
        OperandKind::Int(low, high) => Some(Operand::Int(6.clamp(low, high))),
        OperandKind::Named(names) => Some(Operand::Int(1.min(names.len() as i64 - 1))),
        OperandKind::Mem => Some(Operand::Mem(Mem::at(Reg(number), 16))),
        _ => None,
    };
    let kinds = form.explicit_operands().map(|spec| spec.kind);
    let operands: Vec<_> = (8..).zip(kinds).map(operand).collect::<Option<_>>()?;
    let mut code = Code::default();
    code.try_form(form, &operands, Features::default()).filter(|_| !is_several)?;
    Some(code.bytes().to_vec())
}

/// Each instruction's text, latency and reciprocal throughput.
fn ask_llvm(
    target: &Target,
    core: &Core,
    features: &str,
    samples: &[Vec<u8>],
) -> Vec<(String, f32, f32)> {
    let folder = tempfile::tempdir().unwrap();
    let (hex, text) = (folder.path().join("forms.hex"), folder.path().join("forms.s"));
    let bytes: Vec<_> = samples.iter().flatten().map(|byte| format!("{byte:#04x}")).collect();
    fs::write(&hex, bytes.join(" ")).unwrap();
    let flags = [format!("-mcpu={}", core.model), format!("-mattr={features}")];
    let disassemble = ["--disassemble", "-triple", target.triple];
    fs::write(&text, run(llvm("llvm-mc").args(disassemble).args(&flags).arg(&hex))).unwrap();
    let tabulate = ["-instruction-tables", "-resource-pressure=0", "-mtriple", target.triple];
    let report = run(llvm("llvm-mca").args(tabulate).args(&flags).arg(&text));
    let (_, table) = report.rsplit_once("Instructions:\n").expect("the report has a table");
    let row = |line: &str| {
        let cells: Vec<_> = line.split_whitespace().collect();
        (cells[3..].join(" "), cells[1].parse().unwrap(), cells[2].parse().unwrap())
    };
    table.trim().lines().map(row).collect()
}

/// `load` is the instruction that loads a whole integer register.
fn check(target: &Target, backend: &Backend, features: &str, load: &str) {
    let (description, mut faults) = (backend.architecture.description, Vec::new());
    assert!(description.cores.len() > 1, "{} has no cores to choose from", target.name);
    for core in description.cores {
        let is_checked = |form: &&Form| match form.effects.has(Effects::LOADS.with(Effects::STORES))
        {
            true => form.name == load && form.effects == Effects::LOADS,
            false => description.stated_timing(core, form).is_some(),
        };
        let forms = backend.platform.forms.iter().filter(is_checked);
        let (forms, samples): (Vec<_>, Vec<_>) =
            forms.filter_map(|form| Some((form, sample(form)?))).unzip();
        let theirs = ask_llvm(target, core, features, &samples);
        assert!(forms.len() == theirs.len() && forms.len() > 40, "each form is one instruction");
        for (form, (text, latency, interval)) in forms.into_iter().zip(theirs) {
            let ours = description.timing(core, form);
            // A move that renaming does away with has neither.
            if latency > 0.0 && !is_close(ours, latency, interval) {
                faults.push(format!(
                    "{}: `{}` has {ours:?}, and `{text}` {latency} and {interval}",
                    core.name, form.name
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{} timings differ:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn x86_64() {
    check(
        &support::X86_64,
        &bisel_x86_64::BACKEND,
        "+avx2,+bmi,+bmi2,+lzcnt,+popcnt,+fma",
        "mov.i64",
    );
}

#[test]
fn aarch64() {
    check(&support::AARCH64, &bisel_aarch64::BACKEND, "+neon", "ldr.i64");
}

#[test]
fn riscv64() {
    check(&support::RISCV64, &bisel_riscv64::BACKEND, "+m,+d,+zba,+zbb,+zbs", "ld");
}
