//! Builtins from Zig, merged as bitcode, loaded and linked as an object. Zig's own build is the oracle.
//!
//! `examples/fern` does the same with C.

use std::path::Path;

use bisel::{CScalar, FileType, Jit, Linkage, Module, Type};

use crate::support::{TARGETS, X86_64, run, zig};
use crate::{LEVELS, define, module_at, save};

const DRIVER: &str =
    "#include <stdio.h>\nlong f(long);\nint main(void) { printf(\"%ld\\n\", f(40)); }";

/// Exports `f`, which calls the builtins, and `scaled`, which they call.
fn program(mut module: Module) -> Module {
    let [pointer, word] = [CScalar::Pointer, CScalar::I64].map(|it| module.c_scalar(it));
    let list = module.c_struct(&[pointer, word, word]).unwrap();
    let [new, digest] =
        [("list_new", word, list), ("list_digest", list, word)].map(|(name, param, result)| {
            let signature = module.c_signature(&[param], Some(result)).unwrap();
            module.declare_function(name, signature, Linkage::Import).unwrap()
        });
    define(&mut module, "scaled", |f, x| {
        let three = f.int(Type::I64, 3);
        f.mul(x, three)
    });
    define(&mut module, "f", |f, count| {
        let list = f.call(new, &[count]).get(0);
        f.call(digest, &[list]).get(0)
    });
    module
}

fn check(mode: &[&str], targets: &[crate::Target]) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("driver.c"), DRIVER).unwrap();
    for target in targets {
        let mut zig = zig();
        zig.current_dir(&folder).env("ZIG_GLOBAL_CACHE_DIR", path("cache"));
        zig.arg("build-obj").args(mode).args([
            "-fPIC",
            "-fllvm",
            "-fno-stack-check",
            "-lc",
            "-femit-llvm-bc",
            "-target",
        ]);
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/embedding/builtins.zig");
        run(zig.arg(format!("{}-linux-gnu", target.name)).arg(source));
        let output_of = |files: &[&str]| {
            target.link(&files.iter().map(|name| path(name)).collect::<Vec<_>>(), &path("program"));
            target.execute(&path("program"))
        };
        let new_module = |level| program(module_at(level, target, FileType::Object));
        save(new_module(LEVELS[0]), &path("alone.o"));
        let expected = output_of(&["driver.c", "alone.o", "builtins.o"]);

        let [bitcode, object, alone] =
            ["builtins.bc", "builtins.o", "alone.o"].map(|it| std::fs::read(path(it)).unwrap());
        let merged = |level| {
            let mut module = new_module(level);
            module.merge(bitcode.clone());
            module
        };
        for level in LEVELS {
            save(merged(level), &path("merged.o"));
            assert_eq!(
                output_of(&["driver.c", "merged.o"]),
                expected,
                "{} at {level:?}",
                target.name
            );
        }
        let symbols = run(target.gnu("nm").arg(path("merged.o")));
        assert!(symbols.contains("list_digest") && !symbols.contains("never_used"));

        if target.name == std::env::consts::ARCH {
            let loaded = [&object, &bitcode]
                .map(|it| crate::load_files(&Jit::new(), &[&alone, it]).unwrap());
            for code in loaded.into_iter().chain(LEVELS.map(merged).map(crate::load)) {
                assert_eq!(format!("{}\n", crate::call(&code, "f", 40)), expected);
            }
        }
    }
}

#[test]
fn zig_for_debugging() {
    check(&["-ODebug"], &[X86_64]);
}

#[test]
fn zig_for_release_on_each_target() {
    check(&["-OReleaseFast"], &TARGETS);
}

#[test]
fn zig_without_debug_information() {
    check(&["-OReleaseSafe", "-fstrip"], &[X86_64]);
}
