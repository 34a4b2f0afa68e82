//! What is special to WebAssembly. The tests of programs and the differential ones cover it too.

#[path = "../support/mod.rs"]
mod support;

mod graphs;
mod linking;
mod tools;

use std::path::PathBuf;

use support::{WASM32, bisel};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    /// Compiles C or IR to `output`, an object or assembly. `-m` flags and `-g` are clang's.
    fn compile(&self, name: &str, text: &str, flags: &[&str], output: &str) -> PathBuf {
        let (mut ir, is_ours) =
            (self.write(name, text), |it: &&str| it.starts_with("-O") || it.starts_with("-mattr"));
        if !name.ends_with(".ll") {
            let clangs: Vec<_> =
                flags.iter().copied().filter(|it| !it.starts_with("-mattr")).collect();
            let source = std::mem::replace(&mut ir, self.path("front.bc"));
            WASM32.front_end(&source, &ir, &clangs);
        }
        WASM32.compile(
            bisel(),
            &ir,
            &self.path(output),
            &flags.iter().copied().filter(is_ours).collect::<Vec<_>>(),
        );
        self.path(output)
    }

    /// Gives what the program prints.
    fn link_and_run(&self, inputs: &[PathBuf]) -> String {
        WASM32.link(inputs, &self.path("program.wasm"));
        WASM32.execute(&self.path("program.wasm"))
    }
}

/// What a program of several files prints, which must be the same in both tiers and through assembly.
fn output_of(files: &[(&str, &str)], flags: &[&str]) -> String {
    let folder = Folder::new();
    let outputs = [("-O0", "o"), ("-O2", "o"), ("-O2", "s")].map(|(level, extension)| {
        let compile = |&(name, text): &(&str, &str)| {
            folder.compile(name, text, &[flags, &[level]].concat(), &format!("{name}.{extension}"))
        };
        folder.link_and_run(&files.iter().map(compile).collect::<Vec<_>>())
    });
    assert!(outputs.iter().all(|it| *it == outputs[0]), "{outputs:?}");
    outputs[0].clone()
}
