//! What the linker and the host make of our objects.

use std::process::Command;

use crate::support::{llvm, run, wasm};
use crate::{Folder, output_of};

#[test]
fn constructors_and_destructors_run_in_order() {
    let source = r#"#include <stdio.h>
        __attribute__((constructor)) static void plain(void) { printf("c "); }
        __attribute__((constructor(200))) static int late(void) { return printf("c200 "); }
        __attribute__((constructor(101))) static void early(void) { printf("c101 "); }
        static void listed(void) { printf("c150 "); }
        __attribute__((used, section(".init_array.150"))) static void (*entry)(void) = listed;
        __attribute__((destructor(101))) static void last(void) { printf("d101"); }
        __attribute__((destructor)) static void first(void) { printf("d "); }
        int main(void) { printf("main "); }"#;
    assert_eq!(output_of(&[("a.c", source)], &[]), "c101 c150 c200 c main d d101");
}

#[test]
fn weak_symbols_comdats_aliases_and_sections() {
    let first = r#"$group = comdat any
        @count = linkonce_odr global i32 0, comdat($group)
        define linkonce_odr i32 @next() comdat($group) { %a = load i32, ptr @count  %b = add i32 %a, 1  store i32 %b, ptr @count  ret i32 %b }
        define weak i32 @chosen() { ret i32 1 }
        @tentative = common global i32 0
        @pair = global [2 x i32] [i32 3, i32 4]
        @second = alias i32, getelementptr (i32, ptr @pair, i32 1)
        @again = alias i32 (), ptr @next
        @distance = constant i32 sub (i32 ptrtoint (ptr @pair to i32), i32 ptrtoint (ptr @distance to i32))
        @item = constant i32 5, section "items"
        @missing = extern_weak global [4 x i8]
        declare extern_weak void @absent()
        define ptr @past_missing() { ret ptr getelementptr (i8, ptr @missing, i32 2) }
        define ptr @absent_address() { ret ptr @absent }"#;
    let second = r#"$group = comdat any
        @count = linkonce_odr global i32 0, comdat($group)
        define linkonce_odr i32 @next() comdat($group) { ret i32 99 }
        define i32 @chosen() { ret i32 2 }
        @tentative = common global i32 0"#;
    let main = r#"#include <stdio.h>
        int next(void), again(void), chosen(void), past_missing(void), absent_address(void);
        extern int tentative, second, distance, __start_items[], __stop_items[];
        __attribute__((retain, used, section("items"))) const int other = 6;
        int main(void) {
            next();
            printf("%d %d %d %d %d ", again(), chosen(), tentative, second, *(int *)((long)&distance + distance));
            printf("%d %d %d", past_missing(), absent_address(), __stop_items[-1]);
        }"#;
    assert_eq!(
        output_of(&[("a.ll", first), ("b.ll", second), ("c.c", main)], &[]),
        "2 2 0 4 3 2 0 6"
    );
}

#[test]
fn calls_of_another_type_go_through_adapters() {
    let source = r#"declare i32 @putchar(i32)
        define i32 @two(i32 %a, i32 %b) noinline { %c = add i32 %a, %b  %d = call i32 @putchar(i32 %c)  ret i32 %d }
        define i32 @main() {
            call void @two(i32 65)
            %b = call float @two(i32 60, i32 6, i64 9)
            %bits = bitcast float %b to i32
            call i32 @putchar(i32 %bits, i32 0)
            %never = icmp eq i32 %bits, 0
            br i1 %never, label %wrong, label %done
        wrong:
            call i64 @two(double 1.0)
            unreachable
        done:
            ret i32 0
        }"#;
    assert_eq!(output_of(&[("a.ll", source)], &[]), "ABB");
}

#[test]
fn computed_gotos_and_thread_locals() {
    let source = r#"#include <stdio.h>
        _Thread_local int steps[2] = {0, 40};
        int main(void) {
            static void *const places[] = {&&once, &&twice, &&done};
            static const int distances[] = {&&twice - &&once, &&done - &&once};
            volatile int index = 0;
            goto *places[index];
        once: __atomic_fetch_add(&steps[1], 1, __ATOMIC_SEQ_CST);
        twice: steps[1]++; goto *(&&once + distances[index++]);
        done: printf("%d", steps[1]);
        }"#;
    assert_eq!(output_of(&[("a.c", source)], &[]), "43");

    // Only an object with atomics may have its memory shared.
    let folder = Folder::new();
    let link = |flags: &[&str]| {
        let source = "_Thread_local int own = 5; int get(int *p) { return own + __atomic_load_n(p, __ATOMIC_SEQ_CST); }";
        let object = folder.compile("t.c", source, flags, "t.o");
        let mut linker = llvm("wasm-ld");
        linker
            .args(["--no-entry", "--export=get", "--shared-memory", "-o"])
            .arg(folder.path("t.wasm"))
            .arg(object);
        String::from_utf8(linker.output().unwrap().stderr).unwrap()
    };
    assert!(link(&[]).contains("--shared-memory is disallowed by"));
    assert_eq!(link(&["-matomics"]), "");
    assert_eq!(with_host(&folder, "t.wasm", "{}", "own.get(0)"), "5\n");
}

/// Prints an expression, in which `own` is the module's exports.
fn with_host(folder: &Folder, module: &str, imports: &str, expression: &str) -> String {
    wasm::validate(&folder.path(module));
    let script = format!(
        "const code = new WebAssembly.Module(fs.readFileSync('{module}'));
        const own = new WebAssembly.Instance(code, {imports}).exports; {expression}"
    );
    run(Command::new("node").args(["--print", &script]).current_dir(folder.path("")))
}

#[test]
fn the_host_meets_imports_exports_and_custom_sections() {
    let source = r#"
        @note = constant [2 x i8] c"hi", section ".custom_section.note"
        @pointer = global ptr @indirect
        declare i32 @direct(i32) "wasm-import-module"="the host" "wasm-import-name"="twice"
        declare double @indirect(double, i64) "wasm-import-module"="the host" "wasm-import-name"="sum"
        define hidden double @"odd \22name\22"(i32 %x) "wasm-export-name"="run it" {
            %y = call i32 @direct(i32 %x)
            %z = sitofp i32 %y to double
            %f = load volatile ptr, ptr @pointer
            %r = call double %f(double %z, i64 2)
            ret double %r
        }"#;
    let folder = Folder::new();
    let object = folder.compile("a.ll", source, &[], "a.o");
    run(llvm("wasm-ld").args(["--no-entry", "-o"]).arg(folder.path("a.wasm")).arg(object));
    let imports = "{ 'the host': { twice: x => 2 * x, sum: (x, y) => x + Number(y) } }";
    let expression = "own['run it'](20) + Buffer.from(WebAssembly.Module.customSections(code, 'note')[0]).toString()";
    assert_eq!(with_host(&folder, "a.wasm", imports, expression), "42hi\n");
    assert!(run(llvm("llvm-nm").arg(folder.path("a.wasm"))).contains("odd \"name\""));
}

#[test]
fn intrinsics_and_bulk_memory() {
    let source = r#"#include <stdio.h>
        #include <string.h>
        #include <wasm_simd128.h>
        volatile int nothing;
        volatile float real = -7.9f;
        int main(void) {
            char text[40] = "abcdefgh", *beyond = (char *)-1;
            memcpy(beyond, beyond - 1, nothing), memmove(beyond, beyond - 1, nothing), memset(beyond, 1, nothing);
            memmove(text + 1, text, nothing + 4), memset(text + 6, '-', nothing + 3);
            unsigned long pages = __builtin_wasm_memory_size(0), old = __builtin_wasm_memory_grow(0, 2);
            printf("%s %lu %d ", text, __builtin_wasm_memory_size(0) - pages + (old - pages), __builtin_wasm_trunc_s_i32_f32(real));
            v128_t a = wasm_v128_load(text), b = wasm_i8x16_splat('0' + nothing);
            wasm_v128_store(text, wasm_i8x16_shuffle(a, b, 3, 16, 2, 31, 0, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9));
            printf("%s %d", text, wasm_i8x16_bitmask(wasm_i8x16_eq(a, wasm_i8x16_splat('a'))));
        }"#;
    assert_eq!(output_of(&[("a.c", source)], &["-msimd128"]), "aabcdf--- 2 -7 c0b0a 3");
}

#[test]
fn an_offset_that_may_wrap_stays_out_of_the_access() {
    let source = r#"@letters = constant [2 x i8] c"xy"
        declare i32 @putchar(i32)
        define i32 @at(ptr %base) noinline {
            %place = getelementptr i8, ptr %base, i32 200000000
            %byte = load i8, ptr %place
            %letter = zext i8 %byte to i32
            %result = call i32 @putchar(i32 %letter)
            ret i32 0
        }
        define i32 @main() {
            %result = call i32 @at(ptr getelementptr (i8, ptr @letters, i32 -199999999))
            ret i32 %result
        }"#;
    assert_eq!(output_of(&[("a.ll", source)], &[]), "y");
}
