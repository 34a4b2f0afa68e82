//! `bisel run` on a graph: its files, its devices and its errors; and the check for real GPUs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::numbers::F32;
use crate::suite::Folder;
use crate::support::{bisel, run};

const MODULE: &str =
    "func.func @f(%x: tensor<2x3xf32>, %by: f32, %sums: memref<2xf32>) -> (tensor<2x3xf32>, f32) {
  %all = tensor.splat %by : tensor<2x3xf32>
  %y = arith.mulf %x, %all : tensor<2x3xf32>
  linalg.add ins(%sums, %sums : memref<2xf32>, memref<2xf32>) outs(%sums : memref<2xf32>)
  return %y, %by : tensor<2x3xf32>, f32
}";

fn floats(numbers: &[f64]) -> Vec<u8> {
    F32.bytes(numbers.iter().map(|&it| F32.encode(it)))
}

/// In the format's first version, as NumPy writes it.
fn npy(descr: &str, is_fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {is_fortran}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

fn desk() -> Folder {
    let folder = Folder::new("run");
    folder.write("f.mlir", MODULE);
    folder.write("x.npy", npy("<f4", "False", "2, 3", &floats(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])));
    folder.write("by.npy", npy("<f4", "False", "", &floats(&[0.5])));
    folder.write("sums.npy", npy("<f4", "False", "2,", &floats(&[7.0, -8.0])));
    folder
}

fn command(folder: &Folder, line: &str) -> Command {
    let mut command = bisel();
    command.current_dir(&folder.0).arg("run").args(line.split(' '));
    command
}

fn built(name: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_bisel")).with_file_name(name)
}

/// Puts the interpreter in the place of CUDA's driver.
fn with_stand_in<'c>(command: &'c mut Command, folder: &Folder) -> &'c mut Command {
    fs::copy(built("deps/libbisel_warps.so"), folder.0.join("libcuda.so.1")).unwrap();
    command.env("LD_LIBRARY_PATH", &folder.0)
}

fn assert_results(folder: &Folder) {
    let expected = [
        ("y.npy", "2,3,", &[0.5, 1.0, 1.5, 2.0, 2.5, 3.0][..]),
        ("result1.npy", "", &[0.5]),
        ("result2.npy", "2,", &[14.0, -16.0]),
    ];
    for (name, shape, numbers) in expected {
        assert_eq!(
            fs::read(folder.0.join(name)).unwrap(),
            npy("<f4", "False", shape, &floats(numbers)),
            "{name}"
        );
    }
}

#[test]
fn each_device_gives_the_results() {
    for device in ["cpu", "vulkan", "cuda"] {
        let (folder, line) = (
            desk(),
            format!("f.mlir --device {device} x.npy by.npy sums.npy -o y.npy --offload all --plan"),
        );
        let plan = run(with_stand_in(&mut command(&folder, &line), &folder));
        assert_eq!(plan.matches("launch ").count(), if device == "cpu" { 0 } else { 3 }, "{plan}");
        assert_results(&folder);
    }
}

#[test]
fn columns_first_and_big_endian_are_read() {
    let (folder, mut data) = (desk(), floats(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    data.chunks_mut(4).for_each(<[u8]>::reverse);
    folder.write("x.npy", npy(">f4", "True", "2, 3", &data));
    run(&mut command(&folder, "--device cpu -o y.npy f.mlir x.npy by.npy sums.npy"));
    assert_results(&folder);
}

fn refusal(command: &mut Command) -> String {
    let done = command.output().unwrap();
    assert_eq!(done.status.code(), Some(1), "{done:?}");
    String::from_utf8(done.stderr).unwrap()
}

#[test]
fn what_does_not_fit_is_refused() {
    let folder = desk();
    folder.write("doubles.npy", npy("<f8", "False", "2, 3", &[0; 48]));
    folder.write("short.npy", npy("<f4", "False", "2, 3", &[0; 23]));
    folder.write("vast.npy", npy("<f4", "False", "4294967296, 4294967296, 3", &[]));
    for (line, cause) in [
        ("x.npy", "takes (tensor<2x3xf32>, f32, memref<2xf32>): a .npy file for each, not 1"),
        (
            "doubles.npy by.npy sums.npy",
            "doubles.npy: error: its elements are '<f8', but a `tensor<2x3xf32>` needs float32",
        ),
        ("sums.npy by.npy sums.npy", "its shape is [2]"),
        ("short.npy by.npy sums.npy", "it has 23 bytes of data, but its shape needs 24"),
        ("vast.npy by.npy sums.npy", "vast.npy: error: "),
        ("f.mlir by.npy sums.npy", "it is not a .npy file"),
        ("x.npy by.npy gone.npy", "gone.npy: error: cannot read it"),
        ("--func g", "name one of its functions with `--func`: `f`"),
        ("x.npy by.npy sums.npy -o result1.npy", "two outputs would go to it"),
    ] {
        let error = refusal(&mut command(&folder, &format!("f.mlir {line}")));
        assert!(error.contains(cause) && !folder.0.join("result1.npy").exists(), "{error}");
    }
}

#[test]
fn a_missing_driver_is_named() {
    let folder = desk();
    folder.write("libcuda.so.1", "no library");
    for (device, driver) in [("cuda", "NVIDIA"), ("vulkan", "Vulkan")] {
        let mut command =
            command(&folder, &format!("f.mlir --device {device} x.npy by.npy sums.npy"));
        let error =
            refusal(command.env("LD_LIBRARY_PATH", &folder.0).env("VK_ICD_FILENAMES", "none.json"));
        assert!(
            error.starts_with("error: ") && error.contains(driver) && error.contains("driver"),
            "{error}"
        );
    }
}

#[test]
fn compiled_code_comes_with_its_plan() {
    let folder = desk();
    run(bisel().current_dir(&folder.0).args(["-mtriple=nvptx64-nvidia-cuda", "f.mlir"]));
    let plan: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.0.join("f.plan.json")).unwrap()).unwrap();
    let launch = &plan["steps"][0]["actions"][1];
    let expected = serde_json::json!({
        "launch": "points0", "grid": [1, 1], "threads": 128, "shared": 0,
        "arguments": [{ "buffer": 0 }, { "buffer": 1 }, { "scalar": "argument 1" }],
    });
    assert_eq!((launch, &plan["buffers"][0]["is"]), (&expected, &"argument 0".into()), "{plan:#}");
    assert!(fs::read_to_string(folder.0.join("f.ptx")).unwrap().contains(".entry points0"));
}

#[test]
fn the_check_for_real_gpus_passes_in_the_interpreter() {
    let hint = "`cargo test` builds it, unless `--test` is given";
    assert!(built("examples/gpu_check").exists(), "the example is missing; {hint}");
    let (folder, mut check) = (Folder::new("check"), Command::new(built("examples/gpu_check")));
    let report = run(with_stand_in(check.arg("--results-only"), &folder));
    assert_eq!(report.matches("right: ").count(), 10, "{report}");
}
