//! What the command does around the code: refusals, the header, `explain`, and damaged input.

use std::fs;
use std::process::Command;

use crate::machines::{AVX2, NEON, RV64, SSE2};
use crate::numbers::Random;
use crate::suite::{Folder, compile};
use crate::support::{bisel, run};
use crate::written::{CASES, case};
use crate::{seeds, source};

fn matmul([m, n, k]: [usize; 3]) -> String {
    let [a, b, c] =
        [(m, k), (k, n), (m, n)].map(|(rows, columns)| format!("memref<{rows}x{columns}xf32>"));
    format!(
        "func.func @product(%a: {a}, %b: {b}, %c: {c}) {{\n  \
         linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})\n  return\n}}\n"
    )
}

/// The second line of a function, and what the error must say.
const REFUSALS: [(&str, &str); 12] = [
    (
        "%y = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>",
        "`tosa.abs` is not supported; lower it first with `mlir-opt --tosa-to-linalg-pipeline",
    ),
    ("%y = \"tosa.abs\"(%x) : (tensor<4xf32>) -> tensor<4xf32>", "--tosa-to-linalg-pipeline"),
    ("%y = stablehlo.abs %x : tensor<4xf32>", "stablehlo-opt --stablehlo-legalize-to-linalg"),
    (
        "%y = torch.aten.relu %x : !torch.vtensor<[4],f32> -> !torch.vtensor<[4],f32>",
        "torch-mlir-opt",
    ),
    ("scf.forall (%i) in (4) {}", "`scf.forall` is not supported"),
    ("%y = tensor.cast %x : tensor<4xf32> to tensor<?xf32>", "static"),
    ("%y = tensor.empty() : tensor<4xcomplex<f32>>", "complex"),
    ("%y = arith.addf %x, %z : tensor<4xf32>", "`%z` is not defined"),
    (
        "%y = arith.addi %x, %x : tensor<4xf32>",
        "`addi` is not supported for the operands (f32, f32)",
    ),
    ("%y = math.exp %x : tensor<5xf32>", "expected a `tensor<5xf32>`"),
    (
        "%y = tensor.extract_slice %x[2] [3] [1] : tensor<4xf32> to tensor<3xf32>",
        "does not lie within",
    ),
    ("%y = arith.constant dense_resource<gone> : tensor<4xf32>", "gone"),
];

#[test]
fn refusals_name_the_cause_and_the_line_and_keep_the_output() {
    let folder = Folder::new("refusals");
    for (line, cause) in REFUSALS {
        let module = folder.write(
            "bad.mlir",
            format!("func.func @f(%x: tensor<4xf32>) {{\n  {line}\n  return\n}}\n"),
        );
        let object = folder.write("bad.o", "old");
        let done = bisel().arg("-O2").arg(module).arg("-o").arg(&object).output().unwrap();
        let error = String::from_utf8(done.stderr).unwrap();
        assert!(
            done.status.code() == Some(1) && error.contains(cause) && error.contains("bad.mlir:2:"),
            "{line}\n{error}"
        );
        assert_eq!(fs::read(object).unwrap(), b"old");
    }
}

#[test]
fn a_torch_signature_gets_the_command_that_lowers_it() {
    let text = "func.func @f(%x: !torch.vtensor<[4],f32>) {\n  return\n}\n";
    let folder = Folder::new("torch");
    let error = compile(&SSE2, &folder.write("torch.mlir", text), &[]).unwrap_err();
    assert!(error.contains("torch-mlir-opt"), "{error}");
}

#[test]
fn the_header_serves_c_and_cxx() {
    let folder = Folder::new("header");
    let (module, header) = (
        folder.write("m.mlir", fs::read(source("header/module.mlir")).unwrap()),
        folder.0.join("module.h"),
    );
    let (main, program) =
        (folder.write("main.c", fs::read(source("header/main.c")).unwrap()), folder.0.join("main"));
    for (machine, language) in [(&SSE2, "c"), (&SSE2, "c++"), (&NEON, "c"), (&RV64, "c")] {
        let object =
            compile(machine, &module, &[&format!("--emit-header={}", header.display())]).unwrap();
        let mut cc = machine.target.cc();
        cc.args(["-O2", "-Wall", "-Werror", "-x", language]).arg(&main).args(["-x", "none"]);
        run(cc.arg(&object).arg("-o").arg(&program));
        assert_eq!(
            machine.target.execute(&program),
            "3 6 9 | 6 | 42\n508 0 1\n",
            "{}",
            machine.name
        );
    }
    // The copy beside `main.c` lets a linter read that.
    assert_eq!(
        fs::read_to_string(header).unwrap(),
        fs::read_to_string(source("header/module.h")).unwrap()
    );
}

#[test]
fn explain_lists_the_candidates_in_order() {
    let folder = Folder::new("explain");
    let module = folder.write("product.mlir", matmul([67, 35, 129]));
    let text = run(bisel()
        .args(["explain", "-mtriple=x86_64-linux-gnu", "-mcpu=icelake-server", "--blas"])
        .arg(module));
    for wanted in [
        "linalg.matmul at line 2",
        "scalar",
        "128-bit",
        "256-bit",
        "512-bit",
        "cblas_sgemm",
        "*  0",
    ] {
        assert!(text.contains(wanted), "no `{wanted}` in\n{text}");
    }
    let estimate =
        |line: &str| line.replace('*', "").split_whitespace().nth(1)?.parse::<u64>().ok();
    let estimates: Vec<u64> = text.lines().filter_map(estimate).collect();
    assert!(estimates.len() > 5 && estimates.is_sorted(), "{text}");
}

#[test]
fn only_what_is_allowed_and_large_enough_is_called() {
    let folder = Folder::new("calls");
    let imports = |machine, size, flags: &[&str]| {
        let object =
            compile(machine, &folder.write("product.mlir", matmul([size; 3])), flags).unwrap();
        run(Command::new("nm").arg("-u").arg(object))
    };
    assert!(!imports(&SSE2, 1024, &[]).contains("cblas"));
    assert!(imports(&SSE2, 1024, &["--blas"]).contains("cblas_sgemm"));
    assert!(imports(&AVX2, 512, &["--threads=4"]).contains("pthread_create"));
    assert_eq!(imports(&AVX2, 8, &["--blas", "--threads=4"]), "");
}

#[test]
fn a_layer_with_its_bias_and_activation_is_one_kernel() {
    let text =
        run(bisel().args(["explain", "-mtriple=x86_64-linux-gnu"]).arg(source("cases/mlp.mlir")));
    let kernels: Vec<&str> = text.lines().filter(|it| it.starts_with("kernel")).collect();
    assert!(
        !kernels.is_empty()
            && kernels.iter().all(|it| it.contains("matmul") && it.contains("fused")),
        "{text}"
    );
}

#[test]
fn minima_and_maxima_are_taken_in_lanes() {
    let folder = Folder::new("extrema");
    for (name, ty) in
        [("maximumf", "f32"), ("minnumf", "f64"), ("maxnumf", "f16"), ("minsi", "i32")]
    {
        let text = format!(
            "func.func @f(%x: memref<999x{ty}>, %y: memref<{ty}>) {{
               linalg.reduce {{ arith.{name} }} ins(%x : memref<999x{ty}>) outs(%y : memref<{ty}>) dimensions = [0]
               return
             }}"
        );
        let text = run(bisel()
            .args(["explain", "-mtriple=x86_64", "-mcpu=haswell"])
            .arg(folder.write("it.mlir", text)));
        assert!(text.lines().any(|it| it.starts_with("  *") && it.contains("summed")), "{text}");
    }
}

/// One function of a case, with a word dropped, or replaced by another of its words or by a number.
fn damaged(random: &mut Random) -> String {
    let whole = case(random.pick(CASES));
    let (opening, functions) = whole.split_once("func.func @").unwrap();
    let text = random.pick(&Vec::from_iter(functions.split("func.func @")));
    let mut words: Vec<&str> = text.split_inclusive(|it: char| " ,x<>[]()".contains(it)).collect();
    let (at, other) = (random.below(words.len()), random.pick(&words));
    let number = format!(
        "{}{}",
        random.pick(&["0", "1", "-1", "65", "4294967296", "9223372036854775807"]),
        &words[at][words[at].len() - 1..]
    );
    words[at] = random.pick(&["", other, other, &number, &number]);
    format!("{opening}func.func @{}", words.concat())
}

#[test]
fn damaged_input_compiles_or_is_refused() {
    let folder = Folder::new("damaged");
    for seed in seeds(1..=300) {
        let module = folder.write("damaged.mlir", damaged(&mut Random(seed)));
        if let Err(error) = compile(&AVX2, &module, &[]) {
            assert!(
                error.starts_with("exit status: 1: ") && !error.contains("internal"),
                "seed {seed}: {error}"
            );
        }
    }
}
