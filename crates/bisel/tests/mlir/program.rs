//! Links objects with `driver.c`, and collects what each of their functions gives.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use crate::machines::{Machine, built};
use crate::numbers::{Element, F32, F64};
use crate::signature::{Form, Function, Kind};
use crate::source;
use crate::support::{Target, run};

/// What the two calls of a function wrote, or why they did not end.
pub type Calls = Result<[Vec<u8>; 2], String>;

/// The object of one of our C files.
pub fn helper(target: &Target, file: &'static str) -> PathBuf {
    static BUILT: LazyLock<Mutex<HashMap<String, PathBuf>>> = LazyLock::new(Mutex::default);
    let name = format!("{}-{}.o", target.name, file.replace('/', "-"));
    let build = |name: &String| built(name, target.cc().args(["-O1", "-c"]).arg(source(file)));
    BUILT.lock().unwrap().entry(name).or_insert_with_key(build).clone()
}

/// The parts of what one call writes: the name, the type and the count of each.
pub fn parts(function: &Function) -> Vec<(String, Element, usize)> {
    let mut parts = Vec::new();
    for (index, kind) in function.results.iter().enumerate() {
        parts.push((format!("the shape of result {index}"), Element::Int(64), kind.shape.len()));
        parts.push((format!("result {index}"), kind.element, kind.count()));
    }
    for (index, kind) in function.params.iter().enumerate().filter(|it| it.1.form == Form::MemRef) {
        parts.push((format!("argument {index}"), kind.element, kind.reach()));
    }
    parts.push(("the end".into(), Element::Int(8), 1));
    parts
}

fn c_type(kind: &Kind) -> &'static str {
    match kind.element {
        _ if kind.form != Form::Scalar => "void *",
        F32 => "float",
        F64 => "double",
        Element::Int(1 | 8) => "signed char",
        Element::Int(16) => "short",
        Element::Int(32) => "int",
        Element::Int(64) => "long",
        other => panic!("C cannot pass a {other:?}"),
    }
}

/// For each function, one that takes pointers to its arguments and results.
fn table(functions: &[Function]) -> String {
    let (mut text, mut names) = (String::new(), String::new());
    for Function { name, params, results, .. } in functions {
        let argument = |(index, kind): (usize, &Kind)| match kind.form {
            Form::Scalar => format!("*({} *)in[{index}]", c_type(kind)),
            _ => format!("in[{index}]"),
        };
        let mut args: Vec<_> = params.iter().enumerate().map(argument).collect();
        let (mut types, mut result, mut store) =
            (Vec::from_iter(params.iter().map(c_type)), "void", String::new());
        match &results[..] {
            [] => {}
            [only] if only.form == Form::Scalar => {
                (result, store) = (c_type(only), format!("*({} *)out = ", c_type(only)));
            }
            _ => {
                types.insert(0, "void *");
                args.insert(0, "out".into());
            }
        }
        let (types, args) = (types.join(", "), args.join(", "));
        text += &format!(
            "{result} _mlir_ciface_{name}({types});\n\
             static void call_{name}(void **in, void *out) {{ {store}_mlir_ciface_{name}({args}); }}\n"
        );
        names += &format!("call_{name}, ");
    }
    format!("{text}void (*const functions[])(void **, void *) = {{{names}}};\n")
}

fn input(functions: &[Function], first: usize, is_strict: bool) -> Vec<u8> {
    let words = |all: &[usize]| Element::Int(64).bytes(all.iter().map(|&it| it as u64));
    let mut bytes = words(&[is_strict.into()]);
    for (index, function) in functions.iter().enumerate().skip(first) {
        bytes.extend(words(&[index, function.params.len(), function.results.len()]));
        for (kind, data) in function.params.iter().zip(&function.arguments) {
            let head = [kind.form as usize, kind.offset, kind.shape.len()];
            bytes.extend(words(&[&head[..], &kind.shape, &kind.strides, &[data.len()]].concat()));
            bytes.extend(data);
        }
        for kind in &function.results {
            bytes.extend(words(&[kind.form as usize, kind.element.size(), kind.shape.len()]));
        }
    }
    bytes.extend(words(&[usize::MAX]));
    bytes
}

/// The program goes beside the first object. If it is strict, tensor arguments are read-only, and
/// tensor results are freed.
pub fn call_all(
    machine: &Machine,
    functions: &[Function],
    objects: &[PathBuf],
    is_strict: bool,
) -> Vec<Calls> {
    let (folder, target) = (objects[0].parent().unwrap(), machine.target);
    let (table_object, program) =
        (folder.join(format!("table-{}.o", target.name)), objects[0].with_extension("exe"));
    if !Path::exists(&table_object) {
        fs::write(folder.join("table.c"), table(functions)).unwrap();
        run(target.cc().arg("-c").arg(folder.join("table.c")).arg("-o").arg(&table_object));
    }
    machine.link(&[objects, &[table_object, helper(target, "driver.c")]].concat(), &program);

    // After a crash it starts again with the next function.
    let mut calls = Vec::new();
    while calls.len() < functions.len() {
        let outcome = machine.execute(&program, &input(functions, calls.len(), is_strict));
        let mut rest = &outcome.output[..];
        for function in &functions[calls.len()..] {
            let size =
                parts(function).iter().map(|(_, element, count)| element.size() * count).sum();
            match [(); 2].map(|()| rest.split_off(..size).map(Vec::from)) {
                [Some(first), Some(second)] => calls.push(Ok([first, second])),
                [first, _] => {
                    let side = if first.is_some() { "before" } else { "behind" };
                    let why = outcome.failure.as_deref().unwrap_or("the output is short");
                    calls.push(Err(format!("with guard pages {side} the buffers: {why}")));
                    break;
                }
            }
        }
        if let (Some(last @ Ok(_)), Some(why)) = (calls.last_mut(), outcome.failure) {
            *last = Err(format!("after the last call: {why}"));
        }
    }
    calls
}
