//! Loading and freeing: names, memory, threads, unwinding and damaged objects.

use std::sync::Mutex;

use bisel::{Compiler, Contents, DataKind, Jit, JitOptions, Linkage, Module, Options, Type};

use crate::{assert_fails, call, define, forward, host_module, load, load_files, try_load};
use bisel_tools::Random;

fn adding(mut module: Module, name: &str, number: i64) -> Module {
    define(&mut module, name, |f, x| {
        let number = f.int(Type::I64, number);
        f.add(x, number)
    });
    module
}

fn forwarding(name: &str, to: &str) -> Module {
    let mut module = host_module();
    forward(&mut module, name, to);
    module
}

#[test]
fn the_newest_definition_counts_and_importers_keep_theirs() {
    let jit = Jit::new();
    let [old, new] = [1, 2].map(|it| try_load(&jit, adding(host_module(), "step", it)).unwrap());
    let user = try_load(&jit, forwarding("use", "step")).unwrap();
    drop(new);
    let _reuse = try_load(&jit, adding(host_module(), "other", 3)).unwrap();
    assert_eq!(call(&user, "use", 10), 12);
    assert_eq!(call(&try_load(&jit, forwarding("use", "step")).unwrap(), "use", 10), 11);
    drop(old);
    assert_fails(try_load(&jit, forwarding("use", "step")), "nothing defines `step`");
    drop(jit);
    assert_eq!(call(&user, "use", 20), 22);
}

#[test]
fn the_process_can_be_shut_out() {
    assert_eq!(call(&load(forwarding("f", "labs")), "f", -4), 4);
    let mut options = JitOptions::default();
    options.process_symbols = false;
    assert_fails(try_load(&Jit::with_options(&options), forwarding("f", "labs")), "`labs`");
}

#[test]
fn a_long_chain_of_modules_is_freed_without_recursion() {
    let (jit, compiler) = (Jit::new(), Compiler::for_host().unwrap());
    let mut last = try_load(&jit, adding(host_module(), "f0", 1)).unwrap();
    for index in 1..=20_000 {
        let mut module = compiler.module("link");
        forward(&mut module, &format!("f{index}"), &format!("f{}", index - 1));
        last = try_load(&jit, module).unwrap();
    }
    assert_eq!(call(&last, "f20000", 1), 2);
}

/// Exports `count`, which adds to a variable that starts as zero or as 100.
fn counter(kind: DataKind, size: u64) -> Module {
    let mut module = host_module();
    let (total, mut contents) =
        (module.declare_data("total", kind, Linkage::Export).unwrap(), Contents::new(64));
    if kind == DataKind::ThreadLocal {
        contents.bytes(&100i64.to_le_bytes());
    }
    module.define_data(total, contents.zeros(size)).unwrap();
    define(&mut module, "count", |f, x| {
        let total = f.address(total);
        let old = f.load(Type::I64, total, 0);
        let new = f.add(old, x);
        f.store(new, total, 0);
        new
    });
    module
}

#[test]
fn freed_memory_is_used_again_and_starts_as_zero() {
    for size in [8, 1 << 20, 100 << 20] {
        let jit = Jit::new();
        let places = [(); 3].map(|()| {
            let code = try_load(&jit, counter(DataKind::Variable, size)).unwrap();
            assert_eq!(call(&code, "count", 5), 5);
            ["count", "total"].map(|name| code.address(name).unwrap())
        });
        assert_eq!(places, [places[0]; 3]);
    }
}

#[test]
fn no_page_is_writable_and_executable() {
    for perf_map in [false, true] {
        let (mut options, mut module) = (JitOptions::default(), counter(DataKind::Variable, 8));
        options.perf_map = perf_map;
        let fixed = module.declare_data("fixed", DataKind::Constant, Linkage::Export).unwrap();
        module.define_data(fixed, Contents::new(8).address(fixed, 0)).unwrap();
        let code = try_load(&Jit::with_options(&options), module).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let rights = ["count", "fixed", "total"].map(|name| {
            let address = code.address(name).unwrap() as usize;
            let end = |line: &str| {
                usize::from_str_radix(line.split(['-', ' ']).nth(1).unwrap(), 16).unwrap()
            };
            &maps.lines().find(|line| address < end(line)).unwrap().split(' ').nth(1).unwrap()[..3]
        });
        assert_eq!(rights, ["r-x", "r--", "rw-"]);
        assert!(!maps.contains(" rwx"));
        if perf_map {
            let path = format!("/tmp/perf-{}.map", std::process::id());
            let line = std::fs::read_to_string(&path).unwrap();
            std::fs::remove_file(path).unwrap();
            let start = format!("{:x} ", code.address("count").unwrap() as usize);
            assert!(line.starts_with(&start) && line.ends_with(" count\n"), "{line}");
        }
    }
}

#[test]
fn each_thread_has_its_own_variables_across_modules() {
    let (jit, mut reader) = (Jit::new(), host_module());
    let total = reader.declare_data("total", DataKind::ThreadLocal, Linkage::Import).unwrap();
    define(&mut reader, "read", |f, _| {
        let total = f.address(total);
        f.load(Type::I64, total, 0)
    });
    let [code, reader] =
        [counter(DataKind::ThreadLocal, 8), reader].map(|it| try_load(&jit, it).unwrap());
    let check = |step| {
        assert_eq!([(); 2].map(|()| call(&code, "count", step)), [100 + step, 100 + 2 * step]);
        assert_eq!(call(&reader, "read", 0), 100 + 2 * step);
        assert_eq!(code.address("total").unwrap() as usize % 64, 0);
    };
    std::thread::scope(|scope| (1..4).for_each(|step| _ = scope.spawn(move || check(step))));
    check(9);
}

#[test]
fn threads_share_a_compiler_and_a_jit() {
    let (jit, compiler) = (&Jit::new(), &Compiler::for_host().unwrap());
    let work = |thread: i64| {
        for number in thread * 1000..thread * 1000 + 500 {
            let module = adding(compiler.module("test"), "f", number);
            assert_eq!(call(&try_load(jit, module).unwrap(), "f", 1), number + 1);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|thread| _ = scope.spawn(move || work(thread))));
}

#[test]
fn a_panic_passes_through_frames_of_two_modules() {
    extern "C-unwind" fn give_up(code: i64) -> i64 {
        std::panic::resume_unwind(Box::new(code))
    }
    let jit = Jit::new();
    jit.define("give_up", give_up as *const _);
    let _inner = try_load(&jit, forwarding("inner", "give_up")).unwrap();
    let outer = try_load(&jit, forwarding("outer", "inner")).unwrap();
    let caught =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call(&outer, "outer", 7)));
    assert_eq!(caught.unwrap_err().downcast_ref(), Some(&7i64));
}

const LIFE: &str = r#"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @late, ptr null }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @last, ptr null }]
@chosen = ifunc void (i32), ptr @choose
declare void @note(i32)
declare i32 @atexit(ptr)
define internal ptr @choose() { ret ptr @note }
define internal void @early() { call void @chosen(i32 1) ret void }
define internal void @late() { call void @note(i32 2) call i32 @atexit(ptr @handler) ret void }
define internal void @handler() { call void @note(i32 3) ret void }
define internal void @last() { call void @note(i32 4) ret void }
"#;

#[test]
fn constructors_run_on_loading_and_exit_handlers_on_freeing() {
    static NOTES: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn note(number: i32) {
        NOTES.lock().unwrap().push(number);
    }
    let jit = Jit::new();
    jit.define("note", note as *const _);
    let code = load_files(&jit, &[LIFE.as_bytes()]).unwrap();
    assert_eq!(*NOTES.lock().unwrap(), [1, 2]);
    drop(code);
    assert_eq!(*NOTES.lock().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn files_refer_to_each_other_and_weak_definitions_are_shared() {
    let shared = "@shared = weak global i64 0
        define weak i64 @bump(i64 %x) { %old = atomicrmw add ptr @shared, i64 %x seq_cst ret i64 %old }";
    let ping = "declare i64 @bump(i64) define i64 @ping(i64 %x) { %y = call i64 @bump(i64 %x) ret i64 %y }";
    let jit = Jit::new();
    let first = load_files(&jit, &[ping, shared, shared].map(str::as_bytes)).unwrap();
    let second = load_files(&jit, &[shared.as_bytes()]).unwrap();
    assert_eq!((call(&first, "ping", 5), call(&second, "bump", 1)), (0, 5));
    assert_fails(load_files(&jit, &[ping.as_bytes(); 2]), "`ping` is defined twice");
    assert_fails(load_files(&jit, &[b"!<arch>\n"]), "archive");
}

#[test]
fn a_damaged_object_gives_an_error_or_loads() {
    let ir = "@own = thread_local global ptr @f @table = constant ptr @puts declare i32 @puts(ptr)
        define ptr @f() { call i32 @puts(ptr @table) ret ptr @own }";
    let mut object = Vec::new();
    bisel::compile(ir.as_bytes(), &Options::default(), &mut object).unwrap();
    // The system's unwinder trusts what it is given.
    let mut options = JitOptions::default();
    (options.unwinding, options.debugger) = (false, true);
    let (jit, mut random) = (Jit::with_options(&options), Random(1));
    assert_fails(load_files(&jit, &[&object[..object.len() - 1]]), "damaged");
    let mut refused = 0;
    for index in 4..object.len() {
        for byte in [0xff, 0x80, 1, object[index] ^ 2 << random.below(2)] {
            let mut damaged = object.clone();
            damaged[index] = byte;
            // These would make something run: an indirect function, or a list of constructors.
            if byte & 0xf != 10 && !(14..=16).contains(&byte) {
                refused += usize::from(load_files(&jit, &[&damaged]).is_err());
            }
        }
    }
    assert!(refused > 500, "{refused}");
}
