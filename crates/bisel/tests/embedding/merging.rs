//! What merged IR brings into a module, and under which names.

use bisel::{FileType, Jit, Linkage, Module};

use crate::support::{TARGETS, X86_64, files_in};
use crate::{
    LEVELS, assert_fails, call, declare, define, forward, host_module, load, module_at, module_for,
    save, try_load,
};

const FIRST: &str = "
@steps = internal constant [1 x ptr] [ptr @helper]
declare i64 @second(i64)
declare i64 @from_user(i64)
declare void @missing()
define internal i64 @helper(i64 %x) { %y = call i64 @from_user(i64 %x) ret i64 %y }
define weak i64 @offered(i64 %x) { ret i64 -1 }
define i64 @first(i64 %x) {
  %step = load ptr, ptr @steps
  %a = call i64 %step(i64 %x)
  %b = call i64 @second(i64 %a)
  %c = call i64 @offered(i64 %b)
  ret i64 %c
}
define i64 @unreached(i64 %x) { call void @missing() ret i64 0 }
define void @invalid() { ret i64 %nothing }
";
const SECOND: &str = "
@second = alias i64 (i64), ptr @helper
define internal i64 @helper(i64 %x) { %y = mul i64 %x, 10 ret i64 %y }
define i64 @offered(i64 %x) { %y = add i64 %x, 3 ret i64 %y }
define i64 @from_user(i64 %x) { ret i64 -1 }
";

fn with_both(mut module: Module) -> Module {
    [FIRST, SECOND].into_iter().for_each(|ir| module.merge(ir.as_bytes()));
    declare(&mut module, "unreached", Linkage::Import);
    define(&mut module, "from_user", |f, x| f.add(x, x));
    define(&mut module, "helper", |_, x| x);
    forward(&mut module, "f", "first");
    module
}

#[test]
fn only_what_is_reached_is_compiled_and_names_are_settled_as_by_a_linker() {
    let code = load(with_both(host_module()));
    assert_eq!(call(&code, "f", 2), 43);
    assert_fails(code.address("first"), "does not export");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("merged.s");
    save(with_both(module_for(&X86_64, FileType::Assembly)), &path);
    assert!(!std::fs::read_to_string(&path).unwrap().contains("unreached"));
    crate::support::run(X86_64.gnu("as").arg(path).current_dir(&folder));
}

#[test]
fn faults_name_the_merged_function() {
    let with = |ir: &'static str, import: &str| {
        let mut module = host_module();
        module.merge(ir.as_bytes());
        forward(&mut module, "f", import);
        try_load(&Jit::new(), module)
    };
    assert_fails(with(FIRST, "invalid"), "in function `invalid`: in merged IR: ");
    assert_fails(with(FIRST, "unreached"), "nothing defines `missing`");
    assert_fails(with("target triple = \"riscv64\"", "labs"), "it is for riscv64");
    assert_fails(with("@g = thread_local global i8 0", "g"), "thread-local in one place only");
}

/// The test programs use all that a module can hold. Each is reached from its `main` here.
#[test]
fn every_program_runs_when_merged() {
    let folder = tempfile::tempdir().unwrap();
    let all = files_in("programs");
    let programs = all
        .iter()
        .filter(|path| path.file_name().unwrap().to_str().unwrap().matches('.').count() == 1);
    let has_peer = |path: &std::path::Path| {
        ["peer.c", "peer.cpp"].iter().any(|it| path.with_extension(it).exists())
    };
    let turns = TARGETS.iter().cycle().zip(LEVELS.into_iter().cycle());
    for (source, (target, level)) in programs.filter(|path| !has_peer(path)).zip(turns) {
        let text = std::fs::read_to_string(source).unwrap();
        let limit = text.lines().take(5).find(|line| line.contains("targets: "));
        let target =
            limit.map_or(target, |line| TARGETS.iter().find(|it| line.contains(it.name)).unwrap());
        let [bitcode, object, program] = ["a.bc", "a.o", "a"].map(|name| folder.path().join(name));
        let ir = if source.extension().unwrap() == "ll" {
            text.replace("@main(", "@renamed(").into_bytes()
        } else {
            let rename = if source.extension().unwrap() == "c" {
                "-Dmain=renamed"
            } else {
                "-Dmain=renamed() asm(\"renamed\"); int renamed"
            };
            target.front_end(source, &bitcode, &["-g", rename]);
            std::fs::read(bitcode).unwrap()
        };
        let mut module = module_at(level, target, FileType::Object);
        module.merge(ir);
        forward(&mut module, "main", "renamed");
        println!("{} on {} at {level:?}", source.display(), target.name);
        save(module, &object);
        target.link(&[object], &program);
        target.execute(&program);
    }
}
