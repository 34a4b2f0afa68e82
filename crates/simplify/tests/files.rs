//! Each `files/*.ll` has a `.out` with what some passes make of it. `BISEL_BLESS=1` rewrites those.
//!
//! The first line is a comment with a target and the names of the passes.

mod common;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use bisel_ir::{Function, Module, Value, verify};
use bisel_simplify::Simplifier;
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let mut trials = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "ll") {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            trials.push(Trial::test(name, move || check(&path)));
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = fs::read_to_string(path)?;
    let mut words = source.lines().next().unwrap_or("").split_whitespace().skip(1);
    let target =
        words.next().filter(|it| common::TARGETS.contains(it)).ok_or("no target is named")?;
    let find = |name| common::passes().find(|pass| pass.0 == name).map(|pass| pass.1);
    let passes = words.map(find).collect::<Option<Vec<_>>>().ok_or("a pass is unknown")?;
    let (module, bodies) = bisel_llvm::read(source.as_bytes())?;
    let (mut decoder, mut function) =
        (bodies.decoder(&module).with_hints(true), Function::default());
    let (mut simplifier, mut printed) = (Simplifier::default(), Vec::new());
    for index in 0..bodies.len() {
        decoder.decode(index, &mut function)?;
        simplifier.run_all(
            passes.iter().copied(),
            &mut function,
            &common::environment(target, &module),
        );
        verify::all(&function)?;
        printed.push(format!("{}{}", function.display(&module), bindings(&function, &module)));
    }
    let (printed, path) = (printed.join("\n"), path.with_extension("out"));
    if std::env::var_os("BISEL_BLESS").is_some_and(|value| value == "1") {
        fs::write(&path, &printed)?;
    }
    let expected = fs::read_to_string(&path)?;
    let same = expected.lines().zip(printed.lines()).take_while(|(a, b)| a == b).count();
    let line = |text: &str| text.lines().nth(same).unwrap_or("<the end>").to_owned();
    match expected == printed {
        true => Ok(()),
        false => {
            Err(format!("line {} differs\n- {}\n+ {}", same + 1, line(&expected), line(&printed))
                .into())
        }
    }
}

fn bindings(function: &Function, module: &Module) -> String {
    let (mut text, nodes) = (String::new(), |id| function.debug.nodes.or(&module.nodes, id));
    for binding in &function.debug.bindings {
        let name = nodes(binding.variable).entry(binding.variable).unwrap().name;
        let value = match binding.value {
            Value::NONE => "lost".into(),
            value if value.is_constant() => {
                format!("{} {}", function.def(value).op.name(), function.def(value).bits())
            }
            value => format!("v{}", value.0),
        };
        let (name, relation) = (nodes(name).text(name).escape_ascii(), binding.relation);
        let bits = if binding.bits.end == u32::MAX {
            String::new()
        } else {
            format!("[{:?}]", binding.bits)
        };
        writeln!(text, "before v{}: {name}{bits} is {relation:?} {value}", binding.at.0).unwrap();
    }
    text
}
