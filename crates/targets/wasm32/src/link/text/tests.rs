//! Every form, printed and then assembled by `llvm-mc`, gives the bytes of its own encoder.

use std::io::Write;
use std::process::{Command, Stdio};

use bisel_emit::{Code, Features, Mem, Operand, OperandKind, Reg};
use bisel_ir::{Module, Type};

use super::{FORMS, Linked, Printer};
use crate::forms::{F32_CONST, F64_CONST};

/// Floats at the edges of their notation, in both widths.
const FLOATS: [[i64; 2]; 6] = [
    [0x8000_0000, i64::MIN],
    [1, 1],
    [0x3dcc_cccd, 0x3fb9_9999_9999_999a],
    [0x7f7f_ffff, 0x7fef_ffff_ffff_ffff],
    [0xff80_0000, -1 << 52],
    [0x7fc0_0000, 0x7ff8 << 48],
];

/// The operands to try; none for what needs a relocation, which the tests of whole programs cover.
fn samples(form: &bisel_emit::Form) -> Vec<Vec<Operand>> {
    if let Some(width) = [F32_CONST, F64_CONST].iter().position(|&it| it == form.index) {
        return FLOATS
            .iter()
            .map(|bits| vec![Operand::Reg(Reg(0)), Operand::Int(bits[width])])
            .collect();
    }
    let natural = (0..5).find(|&log2| super::is_natural(super::mnemonic(form), log2));
    let sample = |round: usize| {
        let operand = |kind| match kind {
            OperandKind::Reg(class, _) => Some(Operand::Reg(Reg(32 * class.0))),
            OperandKind::Named(names) => Some(Operand::Int((round % names.len()) as i64)),
            OperandKind::Int(low, high) => {
                Some(Operand::Int([low, high.min(0x1f1e_1d1c), (low / 3).max(1)][round % 3]))
            }
            OperandKind::Mem => {
                let shift = if round == 0 && !form.name.contains("atomic") { 0 } else { natural? };
                Some(Operand::Mem(Mem { shift, ..Mem::at(Reg(0), 40 * round as i32) }))
            }
            _ => None,
        };
        form.operands.iter().map(|spec| operand(spec.kind)).collect()
    };
    (0..10).filter_map(sample).collect()
}

#[test]
fn every_plain_form_is_what_llvm_assembles() {
    let linked =
        Linked::new(Module::new(Type::I32), Vec::new(), Features::default(), true).unwrap();
    let printer = Printer { linked: &linked, out: String::new() };
    let is_control = |name: &str| {
        ["block", "loop", "_if", "end_", "br", "call", "global", "restrain"]
            .iter()
            .any(|it| name.contains(it))
    };
    let mut cases = Vec::new();
    for form in FORMS.iter().filter(|form| !is_control(form.name)) {
        let all = samples(form);
        assert!(
            !all.is_empty() || matches!(form.name, "choose" | "i32.const" | "i32.tls"),
            "{}",
            form.name
        );
        for operands in all {
            let mut code = Code::new(false);
            assert!((form.encode)(&mut code, &operands), "{}", form.name);
            let bytes: Vec<_> = code.bytes().iter().map(|byte| format!("{byte:#04x}")).collect();
            cases.push((printer.instruction(form, &operands, &mut [].iter()), bytes.join(",")));
        }
    }
    let lines: String = cases.iter().map(|case| format!("{}\n", case.0)).collect();
    let mut assembler = Command::new("llvm-mc-22");
    assembler.args(["-triple=wasm32", "-mcpu=bleeding-edge", "-show-encoding", "-no-type-check"]);
    let mut child = assembler
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("`cargo xtask test` installs llvm-mc");
    write!(child.stdin.take().unwrap(), "f:\n.functype f () -> ()\n{lines}end_function\n").unwrap();
    let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let encodings: Vec<_> = printed
        .lines()
        .filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'))
        .collect();
    assert_eq!(encodings.len(), cases.len() + 1);
    cases
        .iter()
        .zip(encodings)
        .for_each(|((text, ours), theirs)| assert_eq!(ours, theirs, "{text}"));
}
