//! Every legal operation and every native, on registers and on constants, must suit NVIDIA's assembler.

use std::path::Path;
use std::process::Command;

use bisel_ir::{AbiParam, Builder, CallInfo, Function, MemFlags, Op, Shape, Signature};
use bisel_ir::{Symbol, Type, Value};
use bisel_nvptx::{ARCHITECTURE, Kernel, kernels};
use bisel_target::native::{Native, Parameter};
use bisel_target::{Action, ActionEntry};

/// Volatile accesses keep every operand unknown and every result needed.
const OPAQUE: MemFlags = MemFlags(3 << 8 | 8);
const MEMORY: Value = Value(0);

fn signature<'a>(params: &'a [AbiParam], results: &'a [AbiParam]) -> Signature<'a> {
    Signature { params, results, info: CallInfo::default() }
}

fn kernel(body: impl FnOnce(&mut Builder)) -> Function {
    let (mut function, params) = (Function::default(), [AbiParam::new(Type::I64)]);
    let mut out = Builder::new(&mut function, Symbol(0), Type::I64, signature(&params, &[]));
    body(&mut out);
    out.ret(&[]);
    out.finish().unwrap();
    function
}

fn compile(function: &Function, cpu: &str) -> Result<String, String> {
    kernels(&[Kernel { name: "all", function, threads: 128 }], cpu).map_err(|it| it.message)
}

fn assemble(function: &Function, cpu: &str) {
    let (folder, text) = (tempfile::tempdir().unwrap(), compile(function, cpu).unwrap());
    std::fs::write(folder.path().join("all.ptx"), &text).unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    let output = Command::new(root.join("target/cuda/nvidia/cuda_nvcc/bin/ptxas"))
        .args(["-O0", "-arch", cpu, "all.ptx"])
        .current_dir(&folder)
        .output()
        .expect("`cargo xtask test` installs ptxas");
    let errors = String::from_utf8_lossy(&output.stderr);
    let line = |error: &str| {
        let number: usize = error.split("line ").nth(1)?.split(';').next()?.parse().ok()?;
        text.lines().nth(number - 1)
    };
    let blamed: Vec<_> = errors.lines().filter_map(line).collect();
    assert!(output.status.success() && errors.is_empty(), "{errors}{}", blamed.join("\n"));
}

/// The operand at position `constant` is a number.
fn operands(out: &mut Builder, types: &[Type], constant: usize) -> Vec<Value> {
    let operand = |(position, &ty)| match position == constant {
        true => out.constant(ty, &[5]),
        false => out.load(ty, MEMORY, OPAQUE),
    };
    types.iter().enumerate().map(operand).collect()
}

fn apply(out: &mut Builder, entry: &ActionEntry, constant: usize) {
    let ActionEntry { op, ty, source, .. } = *entry;
    let (types, immediate) = match op.shape() {
        Shape::Convert => (vec![source], source.raw()),
        Shape::Select => (vec![Type::I1, ty, ty], 0),
        Shape::Load => (vec![Type::I64], OPAQUE.0),
        Shape::Store | Shape::Update => (vec![ty, Type::I64], OPAQUE.0),
        Shape::CompareSwap => (vec![Type::I64, ty, ty], 0),
        Shape::Compare => (vec![ty; 2], 4),
        _ => (vec![ty; op.arity()], 0),
    };
    let mut words: Vec<_> = operands(out, &types, constant).iter().map(|it| it.0).collect();
    words.extend([immediate, 0, 0]);
    let result = out.push(op, ty, [words[0], words[1], words[2]]);
    if out.type_of(result) != Type::VOID {
        out.store(out.type_of(result), result, MEMORY, OPAQUE);
    }
}

fn call(out: &mut Builder, native: &Native, constant: usize) {
    let types: Vec<_> = native.params.iter().map(|param| param.ty(Type::I64)).collect();
    let mut args = operands(out, &types, constant);
    for (arg, param) in args.iter_mut().zip(native.params) {
        if let Parameter::Constant(ty, _, high) = *param {
            *arg = out.int(ty, high.min(16).into());
        }
    }
    let [params, results] = [&types, native.results]
        .map(|types| types.iter().copied().map(AbiParam::new).collect::<Vec<_>>());
    let callee = out.intrinsic(native.name.into());
    let first = out.call(callee, &args, signature(&params, &results));
    for (index, result) in results.iter().enumerate() {
        out.store(result.ty, first.plus(index), MEMORY, OPAQUE);
    }
}

#[test]
fn every_operation_assembles() {
    // The assembler would not look at what follows a trap.
    let entries = || ARCHITECTURE.description.actions.iter().filter(|it| it.op != Op::Trap);
    let function = kernel(|out| {
        for entry in entries() {
            let positions = if entry.action == Action::Legal { entry.op.arity() } else { 0 };
            (0..positions).chain([usize::MAX]).for_each(|constant| apply(out, entry, constant));
        }
    });
    assemble(&function, "sm_80");
    let newer = entries().filter(|entry| entry.features.0 != 0);
    assemble(&kernel(|out| newer.for_each(|entry| apply(out, entry, usize::MAX))), "sm_90");
}

#[test]
fn every_native_assembles() {
    let function = kernel(|out| {
        let mut natives: Vec<_> = ARCHITECTURE.description.natives.iter().collect();
        natives.sort_by_key(|native| native.name.ends_with("exit"));
        for native in natives {
            [0, usize::MAX].into_iter().for_each(|constant| call(out, native, constant));
        }
    });
    assemble(&function, "sm_80");
}

#[test]
fn an_element_is_one_multiplication_and_an_offset_away() {
    let function = kernel(|out| {
        let index = out.load(Type::I32, MEMORY, OPAQUE);
        let (index, size) = (out.resize(Type::I64, Type::I32, index, true), out.int(Type::I64, 4));
        let distance = out.binary(Op::Mul, Type::I64, index, size);
        let element = out.binary(Op::Add, Type::I64, MEMORY, distance);
        let (next, half) =
            (out.offset(element, 16), out.constant(Type::F32, &0.5f32.to_le_bytes()));
        let value = out.load(Type::F32, next, MemFlags(0));
        let product = out.binary(Op::FMul, Type::F32, value, half);
        out.store(Type::F32, product, element, MemFlags(0));
    });
    let text = compile(&function, "sm_90").unwrap();
    for expected in [
        ".target sm_90\n",
        ".reqntid 128, 1, 1\n",
        "mad.wide.s32\t%rd1, %r0, 4, %rd0;",
        "ld.global.f32\t%r1, [%rd1+16];",
        "mul.rn.f32\t%r2, %r1, 0f3F000000;",
    ] {
        assert!(text.contains(expected), "`{expected}` is not in\n{text}");
    }
}

#[test]
fn what_cannot_be_compiled_is_named() {
    let sine = kernel(|out| {
        let angle = out.load(Type::F32, MEMORY, OPAQUE);
        let sine = out.unary(Op::Sin, Type::F32, angle);
        out.store(Type::F32, sine, MEMORY, OPAQUE);
    });
    assert!(compile(&sine, "sm_80").unwrap_err().contains("`sinf`"));
    assert!(compile(&kernel(|_| ()), "sm_52").unwrap_err().contains("`sm_52` is not supported"));
}
