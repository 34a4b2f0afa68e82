//! Each `files/*.ll` has a `.out` with what it is read as. `BISEL_BLESS=1` rewrites those.
//!
//! A file may hold several modules, with a line `; ---` between them. Each is also assembled by
//! LLVM 22 and 19, and the bitcode must give the same IR or the same refusal. LLVM must reject
//! exactly the modules in `invalid*.ll`; version 19 may also reject those in `newer*.ll`.

mod common;

use std::fs;
use std::path::Path;

use bisel_llvm::Error;
use libtest_mimic::{Arguments, Failed, Trial};

const SEPARATOR: &str = "; ---\n";

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let mut trials = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "ll") {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            trials.push(Trial::test(name.clone(), move || check(&name, &path)));
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(name: &str, path: &Path) -> Result<(), Failed> {
    let (source, mut printed, mut first_line) = (fs::read_to_string(path)?, Vec::new(), 1);
    for text in source.split(SEPARATOR) {
        let outcome = common::print(text.as_bytes());
        compare_with_bitcode(name, text, &outcome)
            .map_err(|problem| format!("the module at line {first_line}: {problem}"))?;
        printed.push(outcome.unwrap_or_else(|error| describe(&error, text, first_line)));
        first_line += text.lines().count() + 1;
    }
    let (printed, expected) = (printed.join(SEPARATOR), path.with_extension("out"));
    if std::env::var_os("BISEL_BLESS").is_some_and(|value| value == "1") {
        fs::write(&expected, &printed)?;
    }
    difference(&fs::read_to_string(&expected)?, &printed).map_err(Failed::from)
}

fn describe(error: &Error, text: &str, first_line: usize) -> String {
    let span = error.span.clone().expect("an error in text has a place");
    let line = first_line + text[..span.start].matches('\n').count();
    let function = error.function.as_ref().map_or(String::new(), |name| format!(" in {name}"));
    let excerpt = text[span].lines().next().unwrap_or("");
    format!("error at line {line}{function}: {error}\n  | {excerpt}\n")
}

fn compare_with_bitcode(
    name: &str,
    text: &str,
    ours: &Result<String, Error>,
) -> Result<(), String> {
    if name.starts_with("invalid") {
        return match (common::assemble(22, text.as_bytes()), ours) {
            (Err(_), Err(_)) => Ok(()),
            _ => Err("it is accepted, by LLVM or by us".into()),
        };
    }
    for version in [22, 19] {
        let bitcode = match common::assemble(version, text.as_bytes()) {
            Err(_) if version == 19 && name.starts_with("newer") => continue,
            assembled => assembled?,
        };
        match (ours, common::print(&bitcode)) {
            (Ok(ours), Ok(theirs)) => difference(ours, &theirs),
            (Err(ours), Err(theirs)) => difference(&ours.message, &theirs.message),
            (Err(error), Ok(_)) => Err(format!("only the text is refused: {error}")),
            (Ok(_), Err(error)) => Err(format!("only the bitcode is refused: {error}")),
        }
        .map_err(|problem| format!("with llvm-as-{version}: {problem}"))?;
    }
    Ok(())
}

fn difference(expected: &str, found: &str) -> Result<(), String> {
    if expected == found {
        return Ok(());
    }
    let same = expected.lines().zip(found.lines()).take_while(|(a, b)| a == b).count();
    let line = |text: &str| text.lines().nth(same).unwrap_or("<the end>").to_owned();
    Err(format!("line {} differs\n- {}\n+ {}", same + 1, line(expected), line(found)))
}
