//! Generic functions come back as they were, by the IR's own printer, before and after legalizing.

use std::path::Path;

use bisel_ir::{Function, Program};
use bisel_target::Backend;
use bisel_target::legalize::Legalizer;
use bisel_text::{Settings, Writer};

static BACKENDS: [&Backend; 3] =
    [&bisel_x86_64::BACKEND, &bisel_aarch64::BACKEND, &bisel_riscv64::BACKEND];

fn print(program: &Program, backend: &'static Backend, in_generic_form: bool) -> String {
    let writer = Writer::new(&program.module, backend, in_generic_form, Default::default());
    let functions: Vec<_> = program.functions.iter().map(|it| writer.generic(it)).collect();
    writer.module(&Settings::default(), functions.iter().map(String::as_str))
}

fn read(text: &str, backend: &'static Backend) -> Result<Program, bisel_text::Error> {
    let (module, _, bodies) = bisel_text::read(text.as_bytes(), &BACKENDS)?;
    let mut functions = vec![Function::default(); bodies.len()];
    for (index, function) in functions.iter_mut().enumerate() {
        bodies.generic(index, &module, backend, function)?;
    }
    Ok(Program { module, functions })
}

fn check(program: &Program, backend: &'static Backend, path: &Path) {
    let shown = |it: &Program| -> Vec<_> {
        let functions =
            it.functions.iter().map(|function| function.display(&it.module).to_string());
        functions.chain([it.module.to_string()]).collect()
    };
    for in_generic_form in [false, true] {
        let text = print(program, backend, in_generic_form);
        let again = read(&text, backend).unwrap_or_else(|error| {
            panic!("{}: {} at {:.300}", path.display(), error.message, &text[error.span.range()])
        });
        assert!(print(&again, backend, in_generic_form) == text, "{}", path.display());
        for (again, original) in shown(&again).into_iter().zip(shown(program)) {
            assert_eq!(again, original, "{}", path.display());
        }
    }
}

#[test]
fn the_tests_of_other_crates_round_trip() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folders = ["llvm/tests/files", "bisel/tests/programs"].map(|folder| crates.join(folder));
    let paths = folders.iter().flat_map(|it| it.read_dir().unwrap()).map(|it| it.unwrap().path());
    let mut count = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "ll")) {
        let read = bisel_llvm::read_program(&std::fs::read(&path).unwrap());
        let Some(mut program) = read.ok().filter(|it| it.module.pointer.bits() == 64) else {
            continue;
        };
        // These are settings in the text, and no part of its module.
        (program.module.triple, program.module.abi) = (None, None);
        (program.module.pic, program.module.pie) = (false, false);
        check(&program, BACKENDS[0], &path);
        for backend in BACKENDS {
            let features = backend
                .architecture
                .description
                .cpu((backend.architecture.default_cpu)(""))
                .unwrap();
            let (mut legal, mut legalizer) =
                (program.clone(), Legalizer::new(&backend.architecture));
            if legal.functions.iter_mut().all(|it| legalizer.run_in_place(it, features).is_ok()) {
                check(&legal, backend, &path);
                count += 1;
            }
        }
    }
    assert!(count > 100, "only {count} modules were legalized");
}
