//! Builds `client.c` against each library and runs it, and compares the header with the code.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::PathBuf;
use std::process::Command;

const HEADER: &str = include_str!("../include/bisel.h");

/// cargo leaves the libraries beside this test.
fn library(extension: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libbisel_c").with_extension(extension)
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn run_client(compiler: &str, language: &[&str], extension: &str) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("client");
    let mut compiler = Command::new(compiler);
    compiler.current_dir(env!("CARGO_MANIFEST_DIR")).args(language);
    compiler.args(["-Wall", "-Wextra", "-Werror", "-Iinclude", "tests/client.c", "-xnone"]);
    run(compiler.arg(library(extension)).args(["-lpthread", "-ldl", "-lm", "-o"]).arg(&program));
    assert_eq!(run(&mut Command::new(program)), "done\n");
}

#[test]
fn c_with_the_static_library() {
    run_client("gcc", &["-std=c99"], "a");
}

#[test]
fn cpp_with_the_shared_library() {
    run_client("g++", &["-xc++"], "so");
}

/// The names that an opening parenthesis follows.
fn functions_in(text: &str) -> BTreeSet<&str> {
    let before = text.split('(').filter_map(|part| part.rsplit([' ', '*', '{', '!', ')']).next());
    before.filter(|name| name.starts_with("bisel_") && !name.contains('\n')).collect()
}

#[test]
fn the_header_declares_what_is_exported_and_all_of_it_is_used() {
    let symbols = run(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library("so")));
    let exported: BTreeSet<_> =
        symbols.split_whitespace().filter(|it| it.starts_with("bisel_")).collect();
    assert_eq!(exported, functions_in(HEADER));
    assert_eq!(exported, functions_in(include_str!("client.c")));
}

fn check_enum(name: &str, prefix: &str, all: &[impl Debug]) {
    let (before, _) = HEADER.split_once(&format!("}} {name};")).unwrap();
    let declared = before.rsplit_once('{').unwrap().1.split(',');
    let declared = declared.map(|it| it.trim().strip_prefix(prefix).unwrap().replace('_', ""));
    let own: Vec<_> = all.iter().map(|variant| format!("{variant:?}").to_uppercase()).collect();
    assert_eq!(declared.collect::<Vec<_>>(), own);
}

#[test]
fn the_enumerators_are_in_order() {
    check_enum("bisel_c_scalar_kind", "BISEL_C_", bisel::CScalar::ALL);
    check_enum("bisel_linkage", "BISEL_", bisel::Linkage::ALL);
    check_enum("bisel_data_kind", "BISEL_", bisel::DataKind::ALL);
    check_enum("bisel_binary_op", "BISEL_", bisel::BinaryOp::ALL);
    check_enum("bisel_unary_op", "BISEL_", bisel::UnaryOp::ALL);
    check_enum("bisel_condition", "BISEL_", bisel::Condition::ALL);
    check_enum("bisel_conversion", "BISEL_", bisel::Conversion::ALL);
    check_enum("bisel_atomic_op", "BISEL_ATOMIC_", bisel::AtomicOp::ALL);
}
