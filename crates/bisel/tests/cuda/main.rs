//! CUDA sources, as clang compiles them. NVIDIA's assembler must accept our PTX, and each kernel must
//! leave the same results in the interpreter as with `llc`'s.

#[path = "../support/mod.rs"]
mod support;

mod modules;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bisel_tools::Random;
use support::{bisel, gpu, llvm, run};

const BYTES: usize = 4096 * 4;

/// By kernel.
type Results = BTreeMap<String, Vec<u32>>;

/// Gives bitcode, or with `-S` text.
fn front_end(name: &str, cpu: &str, flags: &[&str], folder: &Path) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cuda/{name}.cu"));
    let output = folder.join(format!("{name}{}.ll", flags.concat()));
    let mut clang = llvm("clang");
    clang.args("-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-feature=+ptx80".split(' '));
    // Whether a product is fused would be up to each compiler.
    clang
        .args(["-w", "-c", "-emit-llvm", "-ffp-contract=off"])
        .arg(format!("--cuda-gpu-arch={cpu}"));
    run(clang.args(flags).arg(source).arg("-o").arg(&output));
    output
}

fn ours(input: &Path, level: &str, cpu: &str) -> String {
    let output = input.with_extension("ptx");
    run(bisel().arg(level).arg(input).arg("-o").arg(&output));
    gpu::assemble(&output, cpu);
    std::fs::read_to_string(output).unwrap()
}

fn theirs(input: &Path, cpu: &str) -> String {
    run(llvm("llc").args(["-mattr=+ptx80", "-mcpu", cpu, "-o", "-"]).arg(input))
}

/// The numbers in a kernel's name are the sizes of its further parameters.
fn launch_all(text: &str) -> Results {
    let (mut gpu, module) = gpu::load(text);
    let mut random = Random(1);
    let words: Vec<u8> = (0..BYTES).map(|_| random.below(256) as u8).collect();
    let input = gpu.allocate(BYTES as u64);
    gpu.memory(input, BYTES).unwrap().copy_from_slice(&words);
    let names = text.split(".entry ").skip(1).map(|rest| rest.split('(').next().unwrap());
    let launch = |name: &str| {
        let output = gpu.allocate(BYTES as u64);
        gpu.memory(output, BYTES).unwrap().fill(0);
        let addresses = [input, output].map(u64::to_le_bytes);
        let further = name
            .split('_')
            .filter_map(|it| it.parse().ok())
            .map(|size: usize| &words[size..2 * size]);
        let params: Vec<&[u8]> = addresses.iter().map(|it| &it[..]).chain(further).collect();
        let outcome = gpu.launch(module, name, [2, 1, 1], [64, 1, 1], 512, &params);
        outcome.unwrap_or_else(|fault| panic!("{name}: {fault}"));
        let bytes = gpu.memory(output, BYTES).unwrap().as_chunks().0;
        let results: Vec<_> = bytes.iter().map(|&word| u32::from_le_bytes(word)).collect();
        assert!(results.iter().filter(|&&word| word != 0).count() > 64, "{name} does too little");
        (name.to_string(), results)
    };
    names.map(launch).collect()
}

fn compare(text: &str, expected: &Results, what: &str) {
    let found = launch_all(text);
    assert!(!found.is_empty() && found.keys().eq(expected.keys()), "{what}: {:?}", found.keys());
    for ((name, found), expected) in found.iter().zip(expected.values()) {
        if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
            panic!("{what}: word {at} of `{name}` is {:#x}, not {:#x}", found[at], expected[at]);
        }
    }
}

/// Both of clang's levels, in both tiers; each as text and as bitcode, which must make no difference.
fn check(name: &str, cpu: &str) {
    let folder = tempfile::tempdir().unwrap();
    for clang_level in ["-O0", "-O2"] {
        let text = front_end(name, cpu, &[clang_level, "-S"], folder.path());
        let bitcode = text.with_extension("bc");
        run(llvm("llvm-as").arg(&text).arg("-o").arg(&bitcode));
        let expected = launch_all(&theirs(&bitcode, cpu));
        for level in ["-O0", "-O2"] {
            let (ptx, what) =
                (ours(&text, level, cpu), format!("clang {clang_level}, bisel {level}"));
            compare(&ptx, &expected, &what);
            assert!(
                ptx == run(bisel().args([level, "-o", "-"]).arg(&bitcode)),
                "{what}: bitcode differs"
            );
        }
    }
}

#[test]
fn spaces() {
    check("spaces", "sm_80");
}

#[test]
fn calls() {
    check("calls", "sm_80");
}

#[test]
fn control() {
    check("control", "sm_86");
}

#[test]
fn warps() {
    check("warps", "sm_80");
}

#[test]
fn numbers() {
    check("numbers", "sm_90");
}

/// The first module's definitions go before the second's, which may declare them.
fn link(first: &str, second: &str) -> String {
    let mut rest = second.split_once(".address_size 64").unwrap().1;
    let mut text = first.to_string();
    while let Some((before, declaration)) = rest.split_once(".extern .func") {
        text += before;
        rest = declaration.split_once(';').unwrap().1;
    }
    text + rest
}

#[test]
fn calls_cross_between_compilers() {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), "sm_80");
    let [callees, callers] = ["-DCALLEES", "-DCALLERS"]
        .map(|half| front_end("calls", cpu, &["-O2", half], folder.path()));
    let [their_callees, their_callers] = [&callees, &callers].map(|it| theirs(it, cpu));
    let [our_callees, our_callers] = [&callees, &callers].map(|it| ours(it, "-O2", cpu));
    let expected = launch_all(&link(&their_callees, &their_callers));
    for (what, text) in [
        ("our callers", link(&their_callees, &our_callers)),
        ("our callees", link(&our_callees, &their_callers)),
    ] {
        // The assembler compares the sizes and alignments on both sides.
        let path = folder.path().join("linked.ptx");
        std::fs::write(&path, text.replace(".version 7.8", ".version 8.0")).unwrap();
        gpu::assemble(&path, cpu);
        compare(&text, &expected, what);
    }
}
