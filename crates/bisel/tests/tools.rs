//! The commands that find and shrink faults, and the properties of the writer that they rest on.

mod support;

use std::collections::BTreeSet;
use std::io::sink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use bisel::internal::compile_program;
use bisel::{OptLevel, Options};
use bisel_interp::{Choices, Machine};
use bisel_ir::Type;
use bisel_llvm::{read_program, write};
use bisel_tools::{Job, Repertoire, Runner, generate, generate_for};
use object::{Object, ObjectSection, SectionKind};
use support::{TARGETS, bisel, llvm, run};

/// A folder with these files, in which `sh` finds the command as `bisel`.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new(files: &[(&str, &str)]) -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| std::fs::write(desk.path(name), text).unwrap());
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn attempt(&self, script: &str) -> (Option<i32>, String, String) {
        let folder = Path::new(env!("CARGO_BIN_EXE_bisel")).parent().unwrap().display();
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        let Output { status, stdout, stderr } = shell.current_dir(&self.0).output().unwrap();
        (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    fn run(&self, script: &str) -> String {
        let (status, printed, complaints) = self.attempt(script);
        assert_eq!(status, Some(0), "{script}: {printed}{complaints}");
        printed
    }

    #[track_caller]
    fn fails(&self, script: &str, expected: i32, words: &str) {
        let (status, _, complaints) = self.attempt(script);
        assert!(
            status == Some(expected) && complaints.contains(words),
            "{script}: {status:?}: {complaints}"
        );
    }
}

const FAILURES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/fuzz-failures");

/// Stands in for a compiler with a fault: it takes every arithmetic shift for a logical one.
const FAULTY: &str = r#"for word; do case $word in *.ll) sed -i 's/= ashr/= lshr/' "$word";; esac; done; exec bisel "$@""#;

const PROGRAM: &str = r#"
#include <stdio.h>
static const char *names[] = {"zero", "one", "two"};
static int counter = 5;
static int halve(int x) { return x >> 1; }
static int pick(int which) {
    static void *places[] = {&&first, &&second};
    goto *places[which & 1];
first:
    return counter++;
second:
    return halve(-8 * which);
}
int unrelated(int x) { return x >> 2; }
int main(int count, char **words) {
    int total = 0;
    for (int index = 0; index < 3; index++) total += pick(index) + printf("%s ", names[index]);
    printf("%d\n", total);
}
"#;

fn with_program() -> Desk {
    let desk = Desk::new(&[("program.c", PROGRAM), ("faulty", FAULTY)]);
    desk.run("clang-22 -c -emit-llvm -fPIC program.c");
    desk
}

#[test]
fn the_fuzzer_finds_nothing_in_a_fixed_range() {
    assert!(
        run(bisel().args(["fuzz", "--seeds", "1-100", "-o", FAILURES]))
            .starts_with("100 programs on x86_64, aarch64, riscv64, wasm32: 0 failed")
    );
}

#[test]
fn the_fuzzer_agrees_with_llc_on_the_abi() {
    let peer = "llc-22 -O0 -global-isel=0 -fast-isel=0";
    assert!(
        run(bisel().args(["fuzz", "--seeds", "1-12", "--peer", peer, "-o", FAILURES]))
            .ends_with(": 0 failed\n")
    );
}

#[test]
fn the_fuzzer_saves_a_failure_as_a_small_test() {
    let desk = Desk::new(&[("faulty", &FAULTY.replace("ashr/= lshr", "xor/= or"))]);
    desk.fails(
        "bisel fuzz --seeds 1-9 --target x86_64 --failures 1 --peer 'sh faulty'",
        1,
        "1 failed",
    );
    let saved = desk.run("cat fuzz-failures/x86_64-*.ll");
    assert!(read_program(saved.as_bytes()).unwrap().instruction_count() < 30, "{saved}");
    desk.run("cp fuzz-failures/*.ll saved.ll; llvm-as-22 saved.ll; bisel run saved.ll; bisel run --interpret saved.ll");
    assert_eq!(desk.attempt("sh faulty run saved.ll").0, Some(1));
}

/// The fuzzer's reducer relies on that to keep addresses out of a program's results.
#[test]
fn the_interpreter_can_move_every_object() {
    let text = "target triple = \"wasm32-wasi\"
        @variable = global i8 0
        define void @tell(ptr %to) { %slot = alloca i8  store ptr %to, ptr %to
            %second = getelementptr ptr, ptr %to, i32 1  store ptr %slot, ptr %second
            %third = getelementptr ptr, ptr %to, i32 2  store ptr @variable, ptr %third  ret void }";
    let program = read_program(text.as_bytes()).unwrap();
    let [here, there] = [Machine::new, Machine::elsewhere].map(|make| {
        let machine = make(&program, Choices::Mark, [Box::new(sink()), Box::new(sink())]);
        machine.unwrap().run_on(program.find(b"tell").unwrap(), &[0; 12]).unwrap()
    });
    assert!(here.iter().zip(&there).all(|(a, b)| a != b), "{here:?} {there:?}");
}

/// A worker reuses its memory, and which functions it has met before depends on the threads.
#[test]
fn optimised_code_does_not_depend_on_the_functions_before() {
    for (seed, target) in (1..=12).zip(TARGETS.iter().cycle()) {
        let (mut program, mut options) =
            (generate(seed, Repertoire::Everything).program, Options::default());
        (options.triple, options.opt_level) = (Some(target.triple.into()), OptLevel::Speed);
        options.function_sections = true;
        let sections = |program: &_| {
            let bytes = compile_program(program, &options).unwrap().0;
            let file = object::File::parse(&*bytes).unwrap();
            let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
            code.map(|section| section.data().unwrap().to_vec()).collect::<BTreeSet<_>>()
        };
        let forwards = sections(&program);
        program.functions.reverse();
        assert!(sections(&program) == forwards, "seed {seed}");
    }
}

#[test]
fn bisect_tells_the_tiers_apart() {
    // Only the optimising tier folds the sum, to 0x5eed.
    let test = r#"--test '! llvm-objdump-22 -d "$2" | grep -q 0x5eed'"#;
    let ir = "target triple = \"x86_64-linux-gnu\"
        define i32 @folds(i32 %x) { %zero = sub i32 %x, %x  %sum = add i32 %zero, 24300
            %next = add i32 %sum, 1  ret i32 %next }
        define i32 @stays(i32 %x) { ret i32 %x }";
    let command = format!("bisel bisect two.ll --good 'bisel -O0' --bad 'bisel -O2' {test}");
    assert_eq!(Desk::new(&[("two.ll", ir)]).run(&command), "folds\n");
}

#[test]
fn bisect_names_the_miscompiled_function() {
    let (desk, test) =
        (with_program(), r#"--test 'cc "$@" && ./a.out | grep -qx "zero one two 20"'"#);
    assert_eq!(
        desk.run(&format!("bisel bisect program.bc --good llc-22 --bad 'sh faulty' {test}")),
        "halve\n"
    );
    desk.fails(
        &format!("bisel bisect program.bc --good bisel {test}"),
        1,
        "the test passes with all",
    );
    desk.fails(
        "bisel bisect program.bc --good bisel --test 'echo no; false'",
        1,
        "exit status: 1\nno",
    );
}

#[test]
fn the_halves_of_a_wasm32_module_link_and_keep_their_host_s_names() {
    let source = r#"
        __attribute__((import_module("host"), import_name("tell"))) void report(long long);
        int halve(int x) { return x >> 1; }
        __attribute__((export_name("run"))) int start(void) {
            int (*volatile chosen)(int) = halve;
            return chosen(-8);
        }
        void (*reporter(void))(long long) { return report; }"#;
    let desk = Desk::new(&[("it.c", source), ("faulty", FAULTY)]);
    let text = desk.run("clang-22 --target=wasm32-wasi -w -c -emit-llvm it.c
        bisel extract it.bc --func start --func reporter -o part.ll; llvm-as-19 part.ll; cat part.ll");
    for words in [
        "declare hidden i32 @halve(i32)",
        r#"@report(i64) "wasm-import-module"="host" "wasm-import-name"="tell""#,
        r#""wasm-export-name"="run""#,
    ] {
        assert!(text.contains(words), "{words}: {text}");
    }
    let test = r#"wasm-ld-22 --fatal-warnings --no-entry "$@" -o a.out && node -e "
        WebAssembly.instantiate(fs.readFileSync('a.out'), { host: { tell() {} } })
            .then(it => assert.equal(it.instance.exports.run(), -4))""#;
    std::fs::write(desk.path("check"), test).unwrap();
    let command = r#"bisel bisect it.bc --good llc-22 --bad 'sh faulty' --test 'sh check "$@"'"#;
    assert_eq!(desk.run(command), "halve\n");
}

#[test]
fn extract_keeps_a_function_and_its_data() {
    let desk = with_program();
    let text = desk
        .run("bisel extract program.bc --func pick -o pick.ll; llvm-as-19 pick.ll; cat pick.ll");
    assert!(
        text.contains("define hidden i32 @pick(")
            && text.contains("declare hidden i32 @halve(i32)"),
        "{text}"
    );
    assert!(text.contains("@counter = internal global") && !text.contains("@names"), "{text}");
    assert_eq!(
        desk.run("bisel extract program.bc --func main --recursive | bisel run -"),
        "zero one two 20\n"
    );
    desk.fails("bisel extract program.bc --func printf", 1, "it defines no function `printf`");
    desk.fails("bisel extract pick.ll --func pick -o pick.ll", 1, "it is the input");
}

#[test]
fn reduce_keeps_a_wrong_result() {
    // Each step that made a loop endless would wait for the timeout.
    let source = PROGRAM.replace("for (int index = 0; index < 3; index++)", "int index = count;");
    let desk = Desk::new(&[("program.c", &source), ("faulty", FAULTY)]);
    desk.run("clang-22 -c -emit-llvm -fPIC program.c");
    let test = r#"bisel run --interpret "$1" > right && cp "$1" copy.ll && sh faulty run copy.ll > wrong && ! cmp right wrong"#;
    desk.run(&format!("bisel reduce program.bc --timeout 1 --test '{test}'; llvm-as-22 reduced.ll; llvm-as-19 reduced.ll"));
    let text = desk.read("reduced.ll");
    assert!(
        text.contains("ashr") && read_program(text.as_bytes()).unwrap().instruction_count() < 20,
        "{text}"
    );
    desk.fails("bisel reduce program.bc --test false", 1, "it does not show the fault");
    desk.fails(
        "bisel reduce program.bc --timeout 1 --test 'sleep 99'",
        1,
        "it does not show the fault",
    );
    assert_eq!(desk.read("reduced.ll"), text);
}

#[test]
fn reduce_keeps_an_error() {
    let source =
        PROGRAM.replace("return counter++;", r#"__asm__("nonsense %0" :: "r"(which)); return 1;"#);
    let desk = Desk::new(&[("program.c", &source)]);
    let text = desk.run("clang-22 -c -emit-llvm program.c; bisel reduce --same-error program.bc -o - -- -mcpu=znver3");
    assert!(
        text.contains("nonsense")
            && read_program(text.as_bytes()).unwrap().instruction_count() == 2,
        "{text}"
    );
}

#[test]
fn the_interpreter_reports_undefined_behaviour() {
    let cases = [
        (
            "int a[2]; a[0] = a[1] = 0; return a[count + 1];",
            "a read of 4 bytes at offset 8 of an object of 8",
        ),
        ("int *p = malloc(4); free(p); *p = 1;", "a write of an object whose life has ended"),
        ("void *p = malloc(4); free(p); free(p);", "freed before"),
        ("int unset; if (unset) puts(\"\");", "the condition of a branch is poison"),
        ("printf(\"%d\", 1 << (count + 31));", "what is printed is poison"),
        ("return (int)(1e30 * count);", "the result of `main` is poison"),
        ("return 1 / (count - 1);", "division by zero"),
        ("return (-2147483647 - count) / -count;", "signed division overflows"),
        ("*(char *)\"text\" = 0;", "a write to a constant"),
        (
            "long a[2] = {0}; int *p = (int *)((char *)a + count); return *p;",
            "not aligned to 4 bytes",
        ),
        ("return **(int **)(words + 1);", "a read through a null pointer"),
        ("__builtin_unreachable();", "`unreachable` is reached"),
    ];
    for (body, words) in cases {
        let source = format!(
            "#include <stdio.h>\n#include <stdlib.h>\nint main(int count, char **words) {{\n{body}\n}}"
        );
        let desk = Desk::new(&[("bad.c", &source)]);
        for target in ["", "--target=wasm32-wasi"] {
            let compile = format!("clang-22 {target} -w -g -c -emit-llvm bad.c");
            desk.fails(&format!("{compile}; bisel run --interpret bad.bc # {words}"), 125, words);
        }
    }
    let desk = Desk::new(&[(
        "bad.c",
        "void abort(void), *getpwuid(int);\nint main(int n, char **w) { n > 1 ? abort() : (void)getpwuid(0); }",
    )]);
    desk.fails(
        "clang-22 -g -c -emit-llvm bad.c; bisel run --interpret bad.bc now",
        134,
        "in `main` (bad.c:2): call @abort()",
    );
    desk.fails("bisel run --interpret bad.bc", 1, "does not support the function `getpwuid`");
}

#[test]
fn the_interpreter_s_libc_prints_what_the_real_one_does() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/libc.c");
    let desk = Desk::new(&[
        ("libc.c", &std::fs::read_to_string(source).unwrap()),
        ("input", "line\nrest!"),
    ]);
    let expected = desk.run("cc libc.c -lm; ./a.out one < input");
    for target in &TARGETS {
        let script = format!(
            "clang-22 --target={} -fno-builtin -c -emit-llvm libc.c; bisel run --interpret libc.bc one < input",
            target.triple
        );
        assert_eq!(desk.run(&script), expected, "{}", target.name);
    }
    let narrowed = expected
        .replace(&format!("{:x}", u64::MAX), &format!("{:x}", u32::MAX))
        .replace(&u64::MAX.to_string(), &u32::MAX.to_string());
    desk.run("clang-22 --target=wasm32-wasi -w -fno-builtin -c -emit-llvm libc.c");
    assert_eq!(desk.run("bisel run --interpret libc.bc one < input"), narrowed);
}

#[test]
fn the_interpreter_runs_programs_for_wasm32() {
    let source = r#"
        #include <errno.h>
        #include <stdarg.h>
        #include <stdio.h>
        #include <stdlib.h>
        struct pair { int low; double high; };
        static double sum(int first, ...) {
            va_list list;
            va_start(list, first);
            double total = va_arg(list, int);
            total += va_arg(list, long long);
            total += va_arg(list, struct pair).high;
            total += *va_arg(list, int *);
            return total + (double)va_arg(list, long double);
        }
        int main(void) {
            int four = 4;
            errno = 3;
            printf("%zu %ld %ld %lld %d ", sizeof &four, labs(-7), strtol("-9999999999", 0, 10),
                strtoll("9999999999", 0, 10), errno);
            printf("%.1f\n", sum(0, 1, 1LL << 32, (struct pair){0, 0.5}, &four, 8.0L));
        }"#;
    let desk = Desk::new(&[("narrow.c", source), ("program.c", PROGRAM)]);
    desk.run("clang-22 --target=wasm32-wasi -w -fno-builtin -c -emit-llvm narrow.c program.c");
    assert_eq!(
        desk.run("bisel run --interpret narrow.bc; bisel run --interpret program.bc"),
        "4 7 -2147483648 9999999999 3 4294967309.5\nzero one two 20\n"
    );
    let rewritten = "bisel extract program.bc --func __main_argc_argv --recursive -o all.ll
        llvm-as-19 all.ll; llvm-as-22 all.ll; bisel run --interpret all.bc";
    assert_eq!(desk.run(rewritten), "zero one two 20\n");
    desk.fails(
        "echo 'int main() {}' | clang-22 --target=i686-linux-gnu -xc -c -emit-llvm - -o x86.bc
        bisel run --interpret x86.bc",
        1,
        "does not support pointers of 32 bits, except on wasm32",
    );
}

#[test]
fn the_runner_blames_the_function_that_traps_under_node() {
    let source =
        "void stop(char *at) { __builtin_trap(); } void step(char *at) { at[1] += at[0]; }";
    let desk = Desk::new(&[("two.c", source)]);
    desk.run("clang-22 --target=wasm32-wasi -w -fvisibility=default -c two.c");
    let runner = Runner::new("wasm32").unwrap();
    runner.link(&[&std::fs::read(desk.path("two.o")).unwrap()]).unwrap();
    let jobs = ["step", "stop", "step"].map(|name| Job { name, size: 2, images: &[1, 2, 3, 4] });
    let (right, death) = (Ok(vec![1, 3, 3, 7]), Err("it dies (RuntimeError: unreachable)".into()));
    assert_eq!(runner.run(&jobs).unwrap(), [right.clone(), death, right]);
}

/// Reading first folds a few things, and from then on nothing changes.
#[test]
fn writing_and_reading_is_the_identity() {
    let narrow = (1..=30).map(|seed| (seed, Type::I32));
    for (seed, pointer) in (1..=150).map(|seed| (seed, Type::I64)).chain(narrow) {
        let program = generate_for(pointer, seed, Repertoire::Everything).program;
        let first = read_program(write(&program).as_bytes()).unwrap();
        assert_eq!(first.module.pointer, pointer);
        let text = write(&first);
        let second = read_program(text.as_bytes()).unwrap();
        assert!(write(&second) == text, "seed {seed}");
        assert_eq!(first.module.to_string(), second.module.to_string(), "seed {seed}");
    }
}

#[test]
fn text_and_bitcode_give_the_same_code() {
    let desk = Desk::new(&[]);
    for (seed, target) in (1..=45).zip(TARGETS.iter().cycle()) {
        let text = write(&generate(seed, Repertoire::Everything).program);
        std::fs::write(desk.path("it.ll"), format!("source_filename = \"it\"\n{text}")).unwrap();
        run(llvm("llvm-as").arg(desk.path("it.ll")));
        let [from_text, from_bitcode] = ["it.ll", "it.bc"].map(|name| {
            target.compile(bisel(), &desk.path(name), &desk.path("it.o"), &[]);
            std::fs::read(desk.path("it.o")).unwrap()
        });
        assert!(from_text == from_bitcode, "seed {seed}");
    }
}

#[test]
fn llvm_accepts_what_is_written_for_every_file_test() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../llvm/tests/files");
    let (desk, mut count) = (Desk::new(&[]), 0);
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "ll")) {
        for program in std::fs::read_to_string(&path)
            .unwrap()
            .split("; ---\n")
            .flat_map(|it| read_program(it.as_bytes()))
        {
            let text = write(&program);
            std::fs::write(desk.path("it.ll"), &text).unwrap();
            let (status, _, complaints) = desk.attempt("llvm-as-22 it.ll");
            assert_eq!(status, Some(0), "{}: {complaints}", path.display());
            let again = write(&read_program(text.as_bytes()).unwrap());
            let third = write(&read_program(again.as_bytes()).unwrap());
            assert!(
                again == third || text.contains("callbr"),
                "{}:\n{again}\n{third}",
                path.display()
            );
            count += 1;
        }
    }
    assert!(count > 10, "{count}");
}
