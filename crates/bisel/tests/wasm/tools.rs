//! The wrapper for C, debug information, features and threads.

use std::process::Command;

use wasmparser::{Validator, WasmFeatures};

use crate::Folder;
use crate::support::project::Project;
use crate::support::{WASM32, bisel, llvm, run, wasm};

#[test]
fn bisel_cc_builds_under_make_and_gives_way_for_what_it_lacks() {
    let project = Project::copy("make");
    let cc = "bisel cc --target=wasm32-wasi -Wno-deprecated";
    project.shell(&format!("make -s CC='{cc}'"));
    wasm::validate(&project.path("main"));
    assert_eq!(WASM32.execute(&project.path("main")), "hello, world\n");
    // LLVM signs its objects in that section.
    assert!(!project.shell("llvm-objdump-22 -h main.o").contains("producers"));
    assert!(project.failure(&format!("{cc} -fPIC -c main.c")).contains("position-independent"));
    assert!(
        project
            .failure(&format!("{cc} -mllvm -wasm-enable-sjlj -c main.c"))
            .contains("-wasm-enable-sjlj")
    );
}

#[test]
fn a_trap_is_traced_to_its_lines() {
    let source = "int table[4] = {1, 2, 3, 0};
        __attribute__((noinline)) int quotient(int a, int b) {
            int sum = a + table[1];
            return sum / b;
        }
        int main(void) {
            int total = 0;
            for (int i = 0; i < 4; i++)
                total += quotient(total, table[i]);
            return total;
        }";
    let folder = Folder::new();
    for (flags, output) in [
        (["-O0", "-gdwarf-4"], "a.o"),
        (["-O1", "-gdwarf-5"], "a.o"),
        (["-O0", "-gdwarf-5"], "a.s"),
    ] {
        let program = folder.path("a.wasm");
        WASM32.link(&[folder.compile("a.c", source, &flags, output)], &program);
        run(llvm("llvm-dwarfdump").args(["--verify", "--quiet"]).arg(&program));
        let trace = Command::new(wasm::NODE[0])
            .args(&wasm::NODE[1..])
            .arg(&program)
            .output()
            .unwrap()
            .stderr;
        let trace = String::from_utf8(trace).unwrap();
        // The engine counts from the start of the file, and DWARF from that of the code.
        let bytes = std::fs::read(&program).unwrap();
        let start = wasmparser::Parser::new(0).parse_all(&bytes).find_map(|payload| match payload
            .unwrap()
        {
            wasmparser::Payload::CodeSectionStart { range, .. } => Some(range.start),
            _ => None,
        });
        let offsets = trace.lines().filter_map(|line| line.split_once("]:0x")?.1.strip_suffix(')'));
        let addresses = offsets
            .take(2)
            .map(|it| (usize::from_str_radix(it, 16).unwrap() - start.unwrap()).to_string());
        let places = run(llvm("llvm-symbolizer")
            .args(["--functions=short", "--obj"])
            .arg(&program)
            .args(addresses));
        assert_eq!(
            places.replace(folder.path("").to_str().unwrap(), ""),
            "quotient\na.c:4:24\n\nmain\na.c:9:26\n\n",
            "{flags:?}: {trace}"
        );
        let variables =
            run(llvm("llvm-dwarfdump").args(["--name=sum", "--name=table"]).arg(&program));
        assert!(
            variables.contains("DW_OP_addr")
                && variables.contains("DW_OP_fbreg") == (flags[0] == "-O0"),
            "{variables}"
        );
    }
}

#[test]
fn each_feature_is_used_only_if_it_is_there() {
    let ir = "declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
        declare void @other(i32)
        define void @f(ptr %p, i32 %n, float %x) {
            %v = load <4 x i32>, ptr %p
            %w = add <4 x i32> %v, %v
            store <4 x i32> %w, ptr %p
            call void @llvm.memcpy.p0.p0.i32(ptr %p, ptr null, i32 %n, i1 0)
            %i = fptosi float %x to i32
            %old = atomicrmw add ptr %p, i32 %i seq_cst
            %low = trunc i32 %old to i8
            %wide = sext i8 %low to i32
            tail call void @other(i32 %wide)
            ret void
        }";
    let folder = Folder::new();
    let (input, output) = (folder.write("a.ll", ir), folder.path("a.o"));
    // The stack pointer is a mutable global in any object.
    let least = WasmFeatures::MVP | WasmFeatures::MUTABLE_GLOBAL;
    for (name, feature) in [
        ("", WasmFeatures::empty()),
        ("sign-ext", WasmFeatures::SIGN_EXTENSION),
        ("nontrapping-fptoint", WasmFeatures::SATURATING_FLOAT_TO_INT),
        ("bulk-memory", WasmFeatures::BULK_MEMORY),
        ("simd128", WasmFeatures::SIMD),
        ("tail-call", WasmFeatures::TAIL_CALL),
        ("atomics", WasmFeatures::THREADS),
    ] {
        run(bisel()
            .args(["-O2", "-mtriple=wasm32", "-mcpu=mvp", &format!("-mattr=+{name}"), "-o"])
            .args([&output, &input]));
        let is_valid = |features| {
            Validator::new_with_features(features)
                .validate_all(&std::fs::read(&output).unwrap())
                .is_ok()
        };
        assert_eq!([is_valid(least), is_valid(least | feature)], [name.is_empty(), true], "{name}");
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let function = |n: usize| {
        let params = ["i32", "i64", "float", "i128"]
            .map(|ty| format!(", {ty} 0").replace("float 0", "float 0.0"))[..n % 5]
            .concat();
        let steps: String =
            (0..40).map(|it| format!("%v{} = udiv i128 %v{it}, {}\n", it + 1, n + 3)).collect();
        format!(
            "define i128 @f{n}(i128 %v0, ptr %p) {{\n{steps}call void %p(i32 0{params})\ncall void @f{}()\nret i128 %v40\n}}\n",
            n / 2
        )
    };
    let folder = Folder::new();
    let input = folder.write("a.ll", &(0..800).map(function).collect::<String>());
    let [one, several] = ["-j1", "-j4"].map(|jobs| {
        WASM32.compile(bisel(), &input, &folder.path("a.o"), &[jobs]);
        std::fs::read(folder.path("a.o")).unwrap()
    });
    assert!(one == several);
}
