//! Compiles each program in `debugger` with debug information, checks that, and drives gdb through it.
//!
//! A line `// > COMMAND` is given to gdb, with each `@name` as the number of the line that ends in
//! `// @name`. The lines `// < TEXT` after it must be in its answer, in order. A comment `flags: …` at
//! the top is for the front end, and one `tiers: …` gives our levels, if they are not just `-O0`.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Arguments, Trial};
use object::{Object, ObjectSection, SectionKind};
use support::{TARGETS, Target, bisel, llvm, run};

/// The version of DWARF, and the output's extension.
const VARIANTS: [(u8, &str); 4] = [(5, "o"), (4, "s"), (4, "o"), (5, "s")];
const SEPARATOR: &str = "<next command>";

fn main() {
    let mut trials = Vec::new();
    for source in support::files_in("debugger") {
        let is_rust = source.extension().unwrap() == "rs";
        let text = fs::read_to_string(&source).unwrap();
        let tiers = text.lines().find_map(|line| line.strip_prefix("// tiers: ")).unwrap_or("-O0");
        // The tiers share the writer, so two of its variants are enough for the second.
        let cases = VARIANTS
            .map(|it| ("-O0", it))
            .into_iter()
            .chain(VARIANTS[..2].iter().map(|&it| ("-O2", it)));
        let cases: Vec<_> = cases.filter(|case| tiers.contains(case.0)).collect();
        for target in TARGETS.iter().filter(|target| !is_rust || target.name == "x86_64") {
            for &(tier, (version, output)) in &cases {
                let name = source.file_stem().unwrap().display();
                let (name, source) =
                    (format!("{name}::{}::{version}{output}{tier}", target.name), source.clone());
                trials.push(Trial::test(name, move || {
                    check(&source, target, tier, version, output);
                    Ok(())
                }));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(source: &Path, target: &Target, tier: &str, version: u8, output: &str) {
    let (folder, text) = (tempfile::tempdir().unwrap(), fs::read_to_string(source).unwrap());
    let path = |extension| folder.path().join("test").with_extension(extension);
    let mut libraries = Vec::new();
    if source.extension().unwrap() == "rs" {
        let mut rustc = Command::new("rustc");
        rustc.args([
            "-g",
            "--emit=llvm-bc",
            "-Cprefer-dynamic",
            &format!("-Cdwarf-version={version}"),
        ]);
        run(rustc.arg(source).arg("-o").arg(path("bc")));
        libraries = shared_standard_library();
    } else {
        let own = text.lines().find_map(|line| line.strip_prefix("// flags: ")).unwrap_or("-O0");
        let flags = format!("{own} -gdwarf-{version}");
        target.front_end(source, &path("bc"), &flags.split(' ').collect::<Vec<_>>());
    }
    target.compile(bisel(), &path("bc"), &path(output), &[tier, "-function-sections"]);

    run(llvm("llvm-dis").arg(path("bc")).arg("-o").arg(path("ll")));
    let from_text = folder.path().join("text").with_extension(output);
    target.compile(bisel(), &path("ll"), &from_text, &[tier, "-function-sections"]);
    assert!(
        fs::read(path(output)).unwrap() == fs::read(from_text).unwrap(),
        "text and bitcode differ"
    );

    if (tier, output) == ("-O2", "o") {
        run(llvm("opt").arg("-strip-debug").arg(path("bc")).arg("-o").arg(path("bare.bc")));
        target.compile(bisel(), &path("bare.bc"), &path("bare.o"), &[tier, "-function-sections"]);
        assert!(
            code_in(&path("o")) == code_in(&path("bare.o")),
            "debug information changes the code"
        );
    }

    libraries.insert(0, path(output).display().to_string());
    target.link(&libraries, &path("exe"));
    run(llvm("llvm-dwarfdump").args(["--verify", "--quiet"]).arg(path("exe")));
    debug(&text, target, &path("exe"));
}

fn code_in(object: &Path) -> Vec<Vec<u8>> {
    let bytes = fs::read(object).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    code.map(|section| section.data().unwrap().to_vec()).collect()
}

fn shared_standard_library() -> Vec<String> {
    let folder = run(Command::new("rustc").args(["--print", "target-libdir"])).trim().to_owned();
    let files =
        fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let library = files.filter(|path| path.contains("/libstd-") && path.ends_with(".so"));
    library.chain([format!("-Wl,-rpath,{folder}")]).collect()
}

fn debug(source: &str, target: &Target, program: &Path) {
    let mut steps: Vec<(String, Vec<String>)> = Vec::new();
    let with_numbers = |text: &str| {
        let marks = (1..)
            .zip(source.lines())
            .filter_map(|(number, line)| Some((number, line.split_once("// @")?.1)));
        marks.fold(text.to_owned(), |text, (number, name)| {
            text.replace(&format!("@{name}"), &number.to_string())
        })
    };
    for line in source.lines() {
        if let Some(command) = line.strip_prefix("// > ") {
            steps.push((with_numbers(command), Vec::new()));
        } else if let Some(expected) = line.strip_prefix("// < ") {
            steps.last_mut().unwrap().1.push(with_numbers(expected));
        }
    }
    assert!(steps.iter().any(|step| !step.1.is_empty()), "the program expects nothing");

    let commands = steps.iter().flat_map(|step| [format!("echo {SEPARATOR}"), step.0.clone()]);
    let (printed, errors) = support::gdb::session(target, program, commands);
    let mut answers = printed.split(SEPARATOR).skip(1);
    for (command, expected) in &steps {
        let answer = answers.next().unwrap_or("");
        expected.iter().fold(answer, |rest, text| match rest.split_once(text) {
            Some((_, after)) => after,
            None => panic!("`{command}` does not give `{text}`, but:\n{answer}\n{errors}"),
        });
    }
}
