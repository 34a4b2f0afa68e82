//! What only GPUs have: tensor cores, rows that stay in shared memory, the split, and the vendors' checks.

use std::path::Path;
use std::process::Command;

use crate::devices::Place;
use crate::graphs::{Array, Writer, counters};
use crate::random::{self, module};
use crate::seeds;
use crate::suite::{Folder, Suite};
use crate::support::{bisel, run};

/// `spirv-val` and `ptxas` must accept the module's kernels, the latter without spills.
pub fn validate(module: &Path, flags: &[&str]) {
    let ptxas =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/cuda/nvidia/cuda_nvcc/bin/ptxas");
    let compile = |triple: &str, cpu: &[&str], extension: &str| {
        run(bisel().arg(format!("-mtriple={triple}")).args(cpu).args(flags).arg(module));
        module.with_extension(extension)
    };
    let shader = compile("spirv-unknown-vulkan", &[], "spv");
    if std::fs::read_to_string(module.with_extension("plan.json")).unwrap().contains("\"launch\"") {
        run(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(shader));
    }
    // Each module for one of them keeps the tests quick.
    let cpu = ["sm_80", "sm_90"][(module.file_name().unwrap().len() + flags.len()) % 2];
    let text = compile("nvptx64-nvidia-cuda", &["-mcpu", cpu], "ptx");
    let strict =
        ["--warn-on-spills", "--warn-on-local-memory-usage", "--warning-as-error", "-arch", cpu];
    run(Command::new(ptxas).args(strict).arg(&text).arg("-o").arg(text.with_extension("cubin")));
}

/// Often with rows of whole chunks, so that an operand is read as it lies.
fn narrow_product(writer: &mut Writer) -> Vec<Array> {
    let unit = writer.random.pick(&[1, 8, 16]);
    let extents = [150, 150, 230].map(|most| (writer.extent(most) + 1).next_multiple_of(unit));
    let operands = [[0, 2], [2, 1], [0, 1]].map(|mut dims| {
        dims.rotate_left(writer.random.below(2));
        (dims.map(|dim| extents[dim]).into(), counters(dims))
    });
    let types =
        writer.random.pick(&[["f16", "f16", "f32"], ["bf16", "bf16", "f32"], ["i8", "i8", "i32"]]);
    random::product(writer, 3, operands, types)
}

#[test]
fn tensor_cores_take_every_layout() {
    for seed in seeds(1..=1) {
        let mut suite = Suite::new(&format!("narrow-{seed}"), &module(seed, 12, narrow_product));
        let plans: String =
            (0..5).map(|candidate| suite.check_at(Place::Cuda(80), candidate, false)).collect();
        assert_eq!(
            plans.matches("launch mma").count(),
            2 * 12,
            "each has five candidates, and two sizes of tile"
        );
        suite.finish();
    }
}

fn matmul([m, n, k]: [usize; 3], [element, sum]: [&str; 2]) -> String {
    let (a, b, c) = (
        format!("tensor<{m}x{k}x{element}>"),
        format!("tensor<{k}x{n}x{element}>"),
        format!("tensor<{m}x{n}x{sum}>"),
    );
    format!(
        "func.func @{element}_{n}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{\n  \
         %d = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}\n  return %d : {c}\n}}\n"
    )
}

#[test]
fn large_products_do_not_spill() {
    let kinds = [
        ([4096; 3], ["f16"; 2]),
        ([1000, 1001, 1002], ["bf16", "f32"]),
        ([2048; 3], ["i8", "i32"]),
        ([999; 3], ["f32"; 2]),
    ];
    let folder = Folder::new("spills");
    let module =
        folder.write("large.mlir", kinds.map(|(shape, types)| matmul(shape, types)).concat());
    [&[][..], &["--candidate=0"]].into_iter().for_each(|flags| validate(&module, flags));
    let text = std::fs::read_to_string(module.with_extension("ptx")).unwrap();
    for wanted in [
        "cp.async.cg",
        "ldmatrix.sync.aligned.m8n8.x4.trans",
        "f32.f16.f16.f32",
        "f32.bf16.bf16.f32",
        "s32.s8.s8.s32",
    ] {
        assert!(text.contains(wanted), "no {wanted}");
    }
}

#[test]
fn explain_says_why_there_are_no_tensor_cores() {
    let folder = Folder::new("reasons");
    for (shape, types, device, wanted) in [
        ([512; 3], ["f32"; 2], "cuda", "no tensor cores: it multiplies f32 by f32 into f32"),
        (
            [512, 1, 512],
            ["f16"; 2],
            "cuda",
            "no tensor cores: it is not one sum of products with several rows",
        ),
        ([3; 3], ["f16"; 2], "cuda", "no tensor cores: the product is too small"),
        ([512; 3], ["f16"; 2], "vulkan", "no tensor cores: Vulkan's"),
        (
            [512; 3],
            ["i8", "i32"],
            "cuda",
            "the right operand has bytes that do not run along the sum, so it is packed",
        ),
        (
            [512, 512, 511],
            ["f16"; 2],
            "cuda",
            "the left operand has rows that are not aligned to 16 bytes",
        ),
    ] {
        let text = run(bisel()
            .args(["explain", "--device", device])
            .arg(folder.write("it.mlir", matmul(shape, types))));
        assert!(text.contains(wanted), "{text}");
    }
}

fn softmax(name: &str, shape: &str, dim: usize) -> String {
    format!(
        "// inputs: -9.0..9.0\n// within: 1e-6\nfunc.func @{name}(%x: tensor<{shape}>) -> tensor<{shape}> {{\n  \
         %e = tensor.empty() : tensor<{shape}>\n  \
         %y = linalg.softmax dimension({dim}) ins(%x : tensor<{shape}>) outs(%e : tensor<{shape}>) -> tensor<{shape}>\n  \
         return %y : tensor<{shape}>\n}}\n"
    )
}

#[test]
fn a_softmax_is_one_launch() {
    let module = [
        softmax("long", "3x2999xf32", 1),
        softmax("doubles", "2x5x333xf64", 2),
        softmax("alone", "700xf32", 0),
    ];
    let mut suite = Suite::new("rows", &module.concat());
    let plans = [Place::Vulkan, Place::Cuda(80)].map(|place| suite.check_at(place, 0, false));
    validate(&suite.module, &[]);
    suite.finish();
    for plan in plans {
        assert!(
            plan.matches("launch rows").count() == 3
                && plan.contains(": 3 launches")
                && !plan.contains("temporary"),
            "{plan}"
        );
    }
}

/// Too long for shared memory, across the rows, and with more blocks than one dimension of a grid has.
#[test]
fn rows_of_other_shapes() {
    let mut suite = Suite::new(
        "shapes",
        &[softmax("long", "2x30001xf32", 1), softmax("across", "70x3x5xf32", 0)].concat(),
    );
    [Place::Vulkan, Place::Cuda(90)]
        .into_iter()
        .for_each(|place| _ = suite.check_at(place, 0, false));
    suite.finish();
    let mut suite = Suite::new("many", &matmul([65_537, 1, 2], ["f32"; 2]));
    let plan = suite.check_at(Place::Cuda(80), 1, false);
    suite.finish();
    assert!(plan.contains("32769 x 2 blocks"), "{plan}");
}

#[test]
fn long_sums_are_taken_in_parts() {
    let reduce = |name: &str, element: &str, [from, to, dims]: [&str; 3]| {
        let (from, to) = (format!("tensor<{from}{element}>"), format!("tensor<{to}{element}>"));
        format!(
            "func.func @{name}(%x: {from}, %y: {to}) -> {to} {{\n  \
             %z = linalg.reduce {{ arith.{name} }} ins(%x : {from}) outs(%y : {to}) dimensions = [{dims}]\n  return %z : {to}\n}}\n"
        )
    };
    let sums = [
        reduce("addf", "f32", ["99999x", "", "0"]),
        reduce("xori", "i1", ["7x2x7000x", "2x", "0, 2"]),
        reduce("maxsi", "i64", ["30000x3x", "3x", "0"]),
    ];
    let mut suite = Suite::new("parts", &sums.concat());
    let plans = [Place::Vulkan, Place::Cuda(80)]
        .map(|place| (0..3).map(|it| suite.check_at(place, it, false)).collect::<String>());
    suite.finish();
    plans.iter().for_each(|plan| assert_eq!(plan.matches("  launch ").count(), 3 * 4, "{plan}"));
}

#[test]
fn the_plan_shows_the_split_and_the_copies() {
    let ty = "tensor<1024x1024xf32>";
    let text = format!(
        "func.func @f(%a: {ty}, %small: tensor<4xf32>) -> ({ty}, tensor<4xf32>) {{
           %zeros = arith.constant dense<0.0> : {ty}
           %b = linalg.matmul ins(%a, %a : {ty}, {ty}) outs(%zeros : {ty}) -> {ty}
           %c = linalg.matmul ins(%b, %b : {ty}, {ty}) outs(%zeros : {ty}) -> {ty}
           %d = math.sin %c : {ty}
           %twice = arith.addf %small, %small : tensor<4xf32>
           return %d, %twice : {ty}, tensor<4xf32>
         }}"
    );
    let folder = Folder::new("split");
    let plan =
        run(bisel().args(["explain", "--device=cuda"]).arg(folder.write("split.mlir", text)));
    let action = |line: &str| {
        Some(line.trim().split(['(', ':']).next()?.to_string())
            .filter(|it| it.starts_with(['c', 'l', 'o']))
    };
    let actions: Vec<String> = plan.lines().filter_map(action).collect();
    let expected = [
        "copy b0 to the device",
        "launch tiles0",
        "launch tiles1",
        "copy b2 to the host",
        "on the CPU",
        "on the CPU",
    ];
    assert!(
        actions == expected
            && plan.contains("has no `sin`")
            && plan.contains("not worth its copies"),
        "{plan}"
    );
}
