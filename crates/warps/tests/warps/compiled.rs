//! CUDA as LLVM compiles it, against the host.

use crate::matrices::encode;
use crate::{Program, output, random};
use bisel_warps::Module;
use std::process::Command;

fn clang(language: &str) -> Command {
    let mut command = Command::new("clang-22");
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/warps/cuda"));
    command.args(["-std=c++20", "-ffp-contract=off", "-x", language]);
    command
}

fn ptx(file: &str, options: &[&str]) -> String {
    let mut command = clang("cuda");
    command.args(["--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-feature=+ptx80"]);
    String::from_utf8(output(command.args(options).args(["-S", "-o", "-", file]))).unwrap()
}

const BUILDS: [&[&str]; 3] = [
    &["--cuda-gpu-arch=sm_80", "-O0", "-g"],
    &["--cuda-gpu-arch=sm_80", "-O2"],
    &["--cuda-gpu-arch=sm_90", "-O2"],
];

#[test]
fn threads_compute_what_the_host_does() {
    let folder = tempfile::tempdir().unwrap();
    let host = folder.path().join("host");
    output(clang("c++").args(["scalar.cu", "-lm", "-o"]).arg(&host));
    let expected = output(&mut Command::new(host));
    for options in BUILDS {
        let words = Program::new(&ptx("scalar.cu", options)).run(
            "scalar",
            [2, 50],
            expected.len() / 4,
            &[],
        );
        for (at, (word, &expected)) in
            words.unwrap().into_iter().zip(expected.as_chunks().0).enumerate()
        {
            assert_eq!(
                word,
                u32::from_le_bytes(expected),
                "{options:?}: thread {}, word {}",
                at / 256,
                at % 256
            );
        }
    }
}

fn check_scan(program: &mut Program, values: &[u32]) {
    let odd_part = |value: &u32| value >> value.trailing_zeros();
    let sum = |last: usize| values[last / 128 * 128..=last].iter().map(odd_part).sum::<u32>();
    assert_eq!(program.run("scan", [3, 128], 384, &[values]), Ok((0..384).map(sum).collect()));
}

fn check_tally(program: &mut Program, values: &[u32]) {
    let mut expected = vec![0; 16];
    values.iter().for_each(|&value| expected[value as usize % 16] += 1);
    let sum: f32 = values.iter().map(|value| (value % 16) as f32).sum();
    expected.extend([*values.iter().max().unwrap(), 384 / 16, sum.to_bits()]);
    assert_eq!(program.run("tally", [3, 128], 19, &[values]), Ok(expected));
}

fn check_product(program: &mut Program) {
    let (size, depth, mut next) = (64, 80, random(2));
    let [a, b] =
        [(); 2].map(|()| (0..size * depth).map(|_| (next() % 41) as i32 - 20).collect::<Vec<_>>());
    let dot =
        |at: usize| (0..depth).map(|k| a[at / size * depth + k] * b[k * size + at % size]).sum();
    let expected: Vec<_> = (0..size * size).map(|at| encode("f32", dot(at))).collect();
    let pair = |pair: &[i32]| encode("f16", pair[0]) | encode("f16", pair[1]) << 16;
    let [a, b] = [&a, &b].map(|matrix| matrix.chunks(2).map(pair).collect::<Vec<_>>());
    assert_eq!(program.run("product", [16, 32], size * size, &[&a, &b]), Ok(expected));
}

#[test]
fn threads_work_together() {
    let mut next = random(1);
    let values: Vec<_> = (0..384).map(|_| next() % 100_000 + 1).collect();
    for options in BUILDS {
        let mut program = Program::new(&ptx("together.cu", options));
        check_scan(&mut program, &values);
        check_tally(&mut program, &values);
        check_product(&mut program);
        program.run("print", [1, 2], 1, &[]).unwrap();
        let expected = "thread 0: -00.5% -1099511627776 ff!\nthread 1: 000.5% -1099511627776 ff!\n";
        assert_eq!(program.gpu.take_printed(), expected);
    }
}

#[test]
fn damaged_text_gets_an_error_that_names_a_cause() {
    let (text, mut next, mut refused) = (ptx("together.cu", BUILDS[1]), random(3), 0);
    let pieces = [
        "",
        ".",
        "{",
        "}",
        "-",
        "%r1",
        ".pred",
        ".b8",
        ".f16x2",
        "é",
        "18446744073709551615",
        "[",
        ",",
    ];
    for _ in 0..1000 {
        let mut damaged = text.clone();
        let start = next() as usize % (text.len() - 8);
        damaged.replace_range(
            start..start + next() as usize % 8,
            pieces[next() as usize % pieces.len()],
        );
        if let Err(error) = Module::parse(&damaged) {
            assert!(error.starts_with("line ") || error.contains("does not define"), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 500, "{refused}");
}
