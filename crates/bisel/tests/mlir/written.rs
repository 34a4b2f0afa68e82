//! The modules in `cases/` and `calls/`.

use std::fs;

use crate::devices::Place;
use crate::machines::{self, AVX2, BOCHS, NEON, RV64, SSE2};
use crate::program::helper;
use crate::suite::{Folder, Suite, compile};
use crate::support::{llvm, run};
use crate::{gpus, oracle, source};

pub fn case(name: &str) -> String {
    fs::read_to_string(source(&format!("cases/{name}.mlir"))).unwrap()
}

/// On every machine and device, and once in the generic form.
pub fn check_everywhere(name: &str, module: &str) {
    let mut suite = Suite::new(name, module);
    machines::all().into_iter().for_each(|machine| suite.check(machine, &[]));
    suite.check_generic_form(&AVX2);
    for place in [Place::Cpu, Place::Vulkan, Place::Cuda(80)] {
        suite.check_at(place, 0, false);
    }
    gpus::validate(&suite.module, &[]);
    suite.finish();
}

macro_rules! cases {
    ($($name:ident)*) => {
        pub const CASES: &[&str] = &[$(stringify!($name)),*];
        $(#[test]
        fn $name() {
            check_everywhere(stringify!($name), &case(stringify!($name)));
        })*
    };
}

cases!(attention constants contractions control convolution generics memrefs mlp named tensors transfers vectors);

#[test]
fn every_case_is_listed() {
    let files = crate::support::files_in("mlir/cases");
    assert_eq!(Vec::from_iter(files.iter().map(|it| it.file_stem().unwrap())), CASES);
}

#[test]
fn tosa_is_lowered_by_the_command_that_the_error_gives() {
    let folder = Folder::new("tosa");
    let original = folder.write("tosa.mlir", fs::read(source("tosa.mlir")).unwrap());
    let error = compile(&SSE2, &original, &[]).unwrap_err();
    let flags = error.split_once("`mlir-opt ").unwrap().1.split('`').next().unwrap();
    let lower = |more: &[&str]| {
        let text = run(llvm("mlir-opt").args(flags.split(' ')).args(more).arg(&original));
        text.replace("func.func @", "// inputs: _ _ -9999..9999\nfunc.func @")
    };
    let mut suite = Suite::with_reference("tosa", &lower(&[]), &lower(&["--canonicalize"]));
    machines::all().into_iter().for_each(|machine| suite.check(machine, &[]));
    [Place::Vulkan, Place::Cuda(80)]
        .into_iter()
        .for_each(|place| _ = suite.check_at(place, 0, false));
    suite.finish();
}

/// Whatever the host has, so that the runner is known to work where it is needed.
#[test]
fn avx512_in_bochs() {
    let mut suite = Suite::new("bochs", &case("contractions"));
    suite.check(&BOCHS, &[]);
    suite.finish();
}

/// Ours calls `llc`'s, and `llc`'s calls ours.
#[test]
fn calls_across_compilers() {
    let mut suite =
        Suite::without_oracle("caller", &fs::read_to_string(source("calls/caller.mlir")).unwrap());
    let modules = [
        suite.module.clone(),
        suite.folder.write("callee.mlir", fs::read(source("calls/callee.mlir")).unwrap()),
    ];
    for machine in [&SSE2, &AVX2, &NEON, &RV64] {
        let theirs = modules.each_ref().map(|module| {
            let object = module.with_extension(format!("llc-{}.o", machine.name));
            oracle::compile(machine, module, &object);
            object
        });
        if machine.name == SSE2.name {
            suite.expect(&theirs);
        }
        for (own, label) in ["ours calls", "ours is called"].into_iter().enumerate() {
            let others = [theirs[1 - own].clone(), helper(machine.target, "oracle/runtime.c")];
            let objects =
                compile(machine, &modules[own], &[]).map(|it| [&[it], &others[..]].concat());
            suite.check_objects(machine, label, objects, own == 0);
        }
    }
    suite.finish();
}
