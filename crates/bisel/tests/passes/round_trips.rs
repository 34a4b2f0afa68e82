//! Stopping after any pass gives a text that is printed again as it was read, and from which the
//! remaining passes make the very object that an unbroken run does.
//!
//! Each module tries some of the passes, in turn. `BISEL_ALL_PASSES=1` makes each try all.

use std::fs;
use std::path::Path;

use bisel::Options;
use bisel_opt::pass_names;
use bisel_tools::{Repertoire, generate};

use crate::support::{self, TARGETS, Target};
use crate::{after, busy_function, compile, options_for};

const STRIDE: usize = 7;
const SEEDS: u64 = 7;

/// Gives the faults.
fn check(input: &[u8], options: &Options, turn: usize) -> Vec<String> {
    let object = match compile(input, options, |_| ()) {
        Ok(object) => object,
        Err(error) => return vec![error.to_string()],
    };
    let stride = if std::env::var_os("BISEL_ALL_PASSES").is_some() { 1 } else { STRIDE };
    let describe = |error: bisel::Error| {
        format!("{error}\n{}", error.excerpt().map_or(String::new(), |it| it.to_string()))
    };
    let check = |pass: &str| {
        let text = compile(input, options, |it| it.stop = after(pass)).map_err(describe)?;
        // The text alone says what the target is.
        let (bare, none) = (Options::default(), vec!["none".into()]);
        let again = compile(&text, &bare, |it| it.run_passes = none).map_err(describe)?;
        let [text, again] = [text, again].map(|it| String::from_utf8(it).unwrap());
        if text != again {
            return Err(format!(
                "it is read as another text: {:?}",
                text.lines().zip(again.lines()).find(|it| it.0 != it.1)
            ));
        }
        let resumed =
            compile(text.as_bytes(), &bare, |it| it.start = after(pass)).map_err(describe)?;
        if resumed == object { Ok(()) } else { Err("the object differs".into()) }
    };
    let passes = pass_names().skip(turn % stride).step_by(stride);
    passes
        .filter_map(|pass| check(pass).err().map(|fault| format!("after `{pass}`: {fault}")))
        .collect()
}

/// Optimised or not, with debug information or not, by turns.
fn read_program(path: &Path, target: &Target, turn: usize) -> Vec<u8> {
    if path.extension().is_some_and(|extension| extension == "ll") {
        return fs::read(path).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let flags: [&[&str]; 3] = [&["-O2", "-g"], &["-O0", "-g"], &["-O1"]];
    target.front_end(path, &folder.path().join("test.bc"), flags[turn % flags.len()]);
    fs::read(folder.path().join("test.bc")).unwrap()
}

fn programs(number: usize) {
    let (target, mut faults) = (&TARGETS[number], Vec::new());
    let is_for_target = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let limit = text.lines().take(5).find_map(|line| line.split_once("targets: "));
        limit.is_none_or(|(_, names)| names.contains(target.name))
            && !path.to_string_lossy().contains(".peer.")
    };
    let paths = support::files_in("programs").into_iter().filter(|path| is_for_target(path));
    for (turn, path) in (number..).zip(paths) {
        let found = check(&read_program(&path, target, turn), &options_for(target.triple), turn);
        faults.extend(
            found
                .into_iter()
                .map(|fault| format!("{}: {fault}", path.file_name().unwrap().display())),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn programs_on_x86_64() {
    programs(0);
}

#[test]
fn programs_on_aarch64() {
    programs(1);
}

#[test]
fn programs_on_riscv64() {
    programs(2);
}

#[test]
fn random_programs() {
    let mut faults = Vec::new();
    for seed in 0..SEEDS {
        let text = bisel_llvm::write(&generate(seed, Repertoire::Everything).program);
        for (number, target) in TARGETS.iter().enumerate() {
            let variants =
                bisel::internal::backend_for(target.triple).unwrap().architecture.variants;
            let mut options = options_for(target.triple);
            options.features = Some(variants[seed as usize % variants.len()].into());
            let found = check(text.as_ref(), &options, seed as usize + number);
            faults
                .extend(found.into_iter().map(|it| format!("seed {seed}, {}: {it}", target.name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// MLIR's own tool checks the syntax, the types and the dominance of every use.
#[test]
fn mlir_reads_the_generic_form_and_we_read_what_it_prints() {
    let folder = tempfile::tempdir().unwrap();
    let (path, busy) = (folder.path().join("test.mlir"), busy_function("f").into_bytes());
    let program =
        support::files_in("programs").into_iter().find(|it| it.ends_with("exceptions.cpp"));
    for target in &TARGETS {
        let (options, described) =
            (options_for(target.triple), read_program(program.as_ref().unwrap(), target, 0));
        for pass in ["legalize", "select", "regalloc", "lay-out"] {
            let print = |input| {
                let text = compile(input, &options, |it| {
                    (it.stop, it.in_generic_form) = (after(pass), true)
                });
                fs::write(&path, text.unwrap()).unwrap();
                support::run(
                    support::llvm("mlir-opt").arg("--allow-unregistered-dialect").arg(&path),
                )
            };
            print(&described);
            // It renames everything, which takes the numbers from the values.
            compile(print(&busy).as_bytes(), &options, |_| ())
                .unwrap_or_else(|it| panic!("{pass}: {it}"));
        }
    }
}
