//! Compiles, links and runs each program in `programs`, on every target, and in memory on this one.
//! It is also written out by our writer and run again, and interpreted. A program checks itself, and exits with the number of the check that failed.
//!
//! Each variant is compiled by both tiers, which share the front end's work.
//!
//! A `NAME.peer.c` or `NAME.peer.cpp` is compiled by GCC, or for WebAssembly by clang, and linked in. A comment `targets: …` near
//! the top limits a program to those targets, and one that says `needs an executable` keeps it from
//! running in memory.

mod support;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use support::{OPTIMIZED, TARGETS, Target, WASM32};

struct Variant {
    name: &'static str,
    /// The output's extension: assembly goes through GNU as.
    output: &'static str,
    /// For C and C++.
    front_end: &'static [&'static str],
    flags: &'static [&'static str],
    /// The level for the optimising tier.
    level: &'static str,
}

const PLAIN: Variant =
    Variant { name: "object", output: "o", front_end: &["-O0"], flags: &[], level: "-O2" };
const REWRITTEN: Variant =
    Variant { name: "rewritten", front_end: &["-O1"], level: "-Os", ..PLAIN };
static COMMON: [Variant; 3] = [
    PLAIN,
    REWRITTEN,
    Variant {
        name: "assembly",
        output: "s",
        front_end: &["-O2"],
        flags: &["-function-sections"],
        ..PLAIN
    },
];
/// The interpreter has run these already, and LLVM's assembler takes the place of GNU as.
static FOR_WASM: [Variant; 2] = [
    Variant { name: "plain", ..PLAIN },
    Variant {
        name: "simd-assembly",
        output: "s",
        front_end: &["-O2", "-msimd128"],
        flags: &["-mattr=+simd128"],
        ..PLAIN
    },
];
static FEATURES: [(&str, Variant); 5] = [
    ("x86_64", Variant { name: "v2", flags: &["-mattr=+sse4.2,+popcnt"], ..PLAIN }),
    ("aarch64", Variant { name: "lse", flags: &["-mattr=+lse"], ..PLAIN }),
    ("riscv64", Variant { name: "zba-zbb", flags: &["-mattr=+zba,+zbb"], ..PLAIN }),
    ("riscv64", Variant { name: "no-m", flags: &["-mattr=-m"], ..PLAIN }),
    ("riscv64", Variant { name: "no-a-no-c", flags: &["-mattr=-a,-c"], ..PLAIN }),
];

/// These use assembly, signals, threads or the floating-point environment, or look at frames.
const NOT_INTERPRETED: &str =
    "asm-aarch64 asm-from-rustc asm-in-module asm-riscv64 asm-x86-64 far-frames
    float-environment rare-builtins stack-protector wide-atomics";

/// These need what WASI or WebAssembly lacks.
const NOT_FOR_WASM: &str = "asm-in-module asm-operands callers-frames exception-filters exceptions
    far-frames float-environment rare-builtins setjmp variadic-thunks";

fn main() {
    let is_peer =
        |path: &PathBuf| path.file_stem().is_some_and(|stem| Path::new(stem).extension().is_some());
    let (peers, programs): (Vec<_>, Vec<_>) =
        support::files_in("programs").into_iter().partition(is_peer);
    let mut trials = Vec::new();
    for program in programs {
        let (name, text) = (
            program.file_stem().unwrap().display().to_string(),
            std::fs::read_to_string(&program).unwrap(),
        );
        let limit = text
            .lines()
            .take(5)
            .find_map(|line| line.split_once("targets: "))
            .map(|(_, names)| names);
        let peer = peers
            .iter()
            .find(|peer| peer.with_extension("").with_extension("") == program.with_extension(""));
        let has_wasm = !NOT_FOR_WASM.split_whitespace().any(|it| it == name);
        for target in TARGETS
            .iter()
            .chain(has_wasm.then_some(&WASM32))
            .filter(|target| limit.is_none_or(|names| names.contains(target.name)))
        {
            let own = FEATURES
                .iter()
                .filter(|(name, _)| *name == target.name)
                .map(|(_, variant)| variant);
            let common = if target.is_wasm() { &FOR_WASM[..] } else { &COMMON };
            for variant in common.iter().chain(own) {
                let (program, peer) = (program.clone(), peer.cloned());
                trials.push(Trial::test(
                    format!("{name}::{}::{}", target.name, variant.name),
                    move || {
                        check(&program, peer, target, variant);
                        Ok(())
                    },
                ));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(program: &Path, peer: Option<PathBuf>, target: &Target, variant: &Variant) {
    let folder = tempfile::tempdir().unwrap();
    let [mut ir, code] = ["bc", variant.output]
        .map(|extension| folder.path().join("test").with_extension(extension));
    if program.extension().is_some_and(|extension| extension == "ll") {
        ir = program.into();
    } else {
        target.front_end(program, &ir, variant.front_end);
    }
    if variant.name == REWRITTEN.name {
        let text =
            bisel_llvm::write(&bisel_llvm::read_program(&std::fs::read(&ir).unwrap()).unwrap());
        ir = folder.path().join("rewritten.ll");
        std::fs::write(&ir, text).unwrap();
        support::run(support::llvm("llvm-as").arg(&ir));
    } else if variant.name == PLAIN.name && peer.is_none() {
        interpret(&ir, program);
    }
    let peer = peer.map(|source| compile_peer(&source, target, folder.path()));
    let is_loadable = !std::fs::read_to_string(program).unwrap().contains("needs an executable");
    for tier in [&["-O0"][..], &[OPTIMIZED, &[variant.level]].concat()] {
        // A failure shows this name, and so the tier.
        let executable = folder.path().join(format!("test{}", tier[0]));
        target.compile(support::bisel(), &ir, &code, &[tier, variant.flags].concat());
        target.link(&[&code].into_iter().chain(&peer).collect::<Vec<_>>(), &executable);
        target.execute(&executable);
        if is_loadable && target.name == std::env::consts::ARCH && variant.name == PLAIN.name {
            let loads = peer.iter().flat_map(|object| ["--load".as_ref(), object.as_os_str()]);
            support::run(support::bisel().args(["run", tier[0]]).args(loads).arg(&ir));
        }
    }
}

fn compile_peer(source: &Path, target: &Target, folder: &Path) -> PathBuf {
    let (object, flags) = (folder.join("peer.o"), ["-w", "-Wno-psabi", "-O1", "-c", "-o"]);
    let mut cc = target.cc();
    support::run(
        cc.args((!target.is_wasm()).then_some("-fPIC")).args(flags).args([&object, source]),
    );
    object
}

fn interpret(ir: &Path, source: &Path) {
    let output = support::bisel().args(["run", "--interpret"]).arg(ir).output().unwrap();
    let is_beyond = NOT_INTERPRETED
        .split_whitespace()
        .any(|name| source.file_stem().is_some_and(|it| it == name));
    assert_eq!(output.status.success(), !is_beyond, "{output:?}");
}
