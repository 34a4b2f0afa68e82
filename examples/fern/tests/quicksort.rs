//! Runs the example in every way that `docs/embedding.md` shows.

use std::path::Path;
use std::process::Command;

const SORTED: &str = "\
[1, 1, 2, 3, 4, 5, 6, 9]
[apple, fig, pear]
[Venus, Earth, Mars]
Mars has 2 moons
there is none
{count: 10000, sorted: Yes}
";

/// Gives all that the script prints, in a folder with the example's files.
fn shell(script: &str) -> String {
    shell_in(tempfile::tempdir().unwrap().path(), script)
}

fn shell_in(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.arg("-ec").arg(format!("exec 2>&1; cp \"$0\"/builtins.c \"$0\"/*.fern .; {script}"));
    shell.arg(env!("CARGO_MANIFEST_DIR")).env("FERN", env!("CARGO_BIN_EXE_fern"));
    String::from_utf8(shell.current_dir(folder).output().unwrap().stdout).unwrap()
}

#[test]
fn in_memory_with_a_loaded_object() {
    assert_eq!(
        shell("cc -O2 -fPIC -c builtins.c; \"$FERN\" quicksort.fern --load builtins.o"),
        SORTED
    );
}

#[test]
fn in_memory_with_merged_bitcode() {
    let script =
        "clang-22 -O2 -g -emit-llvm -c builtins.c; \"$FERN\" quicksort.fern --merge builtins.bc";
    assert_eq!(shell(script), SORTED);
    assert_eq!(shell(&format!("{script} -O2")), SORTED);
}

#[test]
fn as_an_executable_on_each_target() {
    for name in ["x86_64", "aarch64", "riscv64"] {
        let emulator = match name == std::env::consts::ARCH {
            true => String::new(),
            false => format!("qemu-{name} -L /usr/{name}-linux-gnu"),
        };
        let script = format!(
            "T={name}-linux-gnu
            \"$FERN\" quicksort.fern --target $T -o alone.o
            $T-gcc alone.o builtins.c; {emulator} ./a.out
            clang-22 --target=$T -g -emit-llvm -c builtins.c
            for level in -O0 -O2; do
            \"$FERN\" quicksort.fern $level --target $T --merge builtins.bc -o merged.o
            $T-gcc merged.o; {emulator} ./a.out
            llvm-dwarfdump-22 --verify --quiet a.out || echo bad debug information
            done"
        );
        assert_eq!(shell(&script), SORTED.repeat(3), "{name}");
    }
}

#[test]
fn as_webassembly_under_node() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"CC='clang-22 --target=wasm32-wasi -w -Qunused-arguments -Wl,-z,stack-size=8388608'
        $CC -g -emit-llvm -c builtins.c
        echo 'fun down(n, again) = if n == 0 then Done(n) else again(n - 1, again)
            fun main() = print(down(1000000, down))' > deep.fern
        "$FERN" quicksort.fern --target wasm32-wasi -o alone.o; $CC alone.o builtins.c -o alone.wasm
        "$FERN" quicksort.fern -O2 --target wasm32-wasi --merge builtins.bc -o merged.o; $CC merged.o -o merged.wasm
        "$FERN" deep.fern --target wasm32-wasi --merge builtins.bc -o deep.o; $CC deep.o -o deep.wasm
        llvm-dwarfdump-22 --verify --quiet merged.o || echo bad debug information
        for name in alone merged deep; do node --no-warnings --no-turbo-fast-api-calls --stack-size=6000 -e '
            const host = new (require("wasi").WASI)({ version: "preview1" });
            const code = new WebAssembly.Module(fs.readFileSync(process.argv[1]));
            host.start(new WebAssembly.Instance(code, host.getImportObject()))' $name.wasm
        done"#;
    assert_eq!(shell_in(folder.path(), script), SORTED.repeat(2) + "Done(0)\n");
    for name in ["alone", "merged", "deep"]
        .into_iter()
        .flat_map(|it| [format!("{it}.o"), format!("{it}.wasm")])
    {
        let verdict = wasmparser::validate(&std::fs::read(folder.path().join(&name)).unwrap());
        assert_eq!(verdict.err().map(|error| error.to_string()), None, "{name}");
    }
}

#[test]
fn gdb_stops_in_the_program_and_in_its_builtins() {
    let printed = shell(
        "clang-22 -g -emit-llvm -c builtins.c
        gdb-multiarch -batch -nx -ex 'set breakpoint pending on' -ex 'break quicksort.fern:30' -ex run \
            -ex 'break fern_field' -ex continue -ex 'print name' -ex backtrace \
            --args \"$FERN\" quicksort.fern --merge builtins.bc",
    );
    let expected = [
        "30\t  Some(planet) =>",
        "\"name\"",
        "#0  fern_field",
        "fern.describe () at quicksort.fern:30",
        "fern.main",
        "src/main.rs",
    ];
    expected.iter().fold(&printed[..], |rest, text| match rest.split_once(text) {
        Some((_, after)) => after,
        None => panic!("no `{text}` in:\n{printed}"),
    });
}

#[test]
fn tail_calls_take_no_stack_and_faults_are_reported() {
    let run = |program: &str| {
        shell(&format!(
            "cc -fPIC -c builtins.c; echo '{program}' > p.fern; \"$FERN\" p.fern --load builtins.o"
        ))
    };
    let count = "fun down(n, again) = if n == 0 then Done(n) else again(n - 1, again)";
    assert_eq!(run(&format!("{count} fun main() = print(down(10000000, down))")), "Done(0)\n");
    assert_eq!(run("fun main() = print(1 + (match 2 { 1 => 10, n => n * n }))"), "5\n");
    assert_eq!(run("fun main() = 1 / 0"), "error: division by zero\n");
    assert_eq!(run("fun main() = 1(2)"), "error: this is no function of that many parameters\n");
    assert_eq!(run("fun main() = x"), "error: p.fern:1:14: `x` is not defined\n");
    assert_eq!(run("fun main() = [1"), "error: p.fern:1:16: expected `,`\n");
}
