//! The Vulkan device: its copies, the order of its work, and its errors.

use std::fmt::Debug;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use bisel_device::{Entry, Result};
use bisel_ir::{Op, Type, Value};
use bisel_spirv::Kernel;

use crate::support::*;

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, cause: &str) {
    let message = outcome.unwrap_err();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn copies_of_any_size_and_alignment() {
    let (Gpu(mut device), mut random) = (Gpu::open(), Random(3));
    // Beyond the staging buffer, and beyond the buffer that small allocations share.
    let sizes = [0, 1, 255, 257, 17_000_003].into_iter().chain([1_900_001; 5]);
    let mut all = Vec::new();
    for size in sizes {
        let words = Vec::from_iter((0..size / 8 + 1).map(|_| random.word().to_le_bytes()));
        let (mut contents, address) =
            (words.as_flattened()[..size].to_vec(), device.allocate(size as u64).unwrap());
        assert_eq!(address % 256, 0);
        device.upload(address, &contents).unwrap();
        let middle = &mut contents[size / 3..size / 2];
        middle.reverse();
        device.upload(address + size as u64 / 3, middle).unwrap();
        all.push((address, contents));
    }
    for (address, contents) in all {
        let skipped = contents.len() / 7;
        let mut found = vec![0; contents.len() - skipped];
        device.download(address + skipped as u64, &mut found).unwrap();
        assert!(found == contents[skipped..], "{} bytes", contents.len());
    }
}

#[test]
fn launches_and_copies_keep_their_order() {
    let update = |op| {
        function(&[Type::I64; 2], |out| {
            let base = own_bytes(out, 8);
            let [old, operand] = [base, Value(1)].map(|address| load(out, Type::I64, address, 0));
            let new = out.binary(op, Type::I64, old, operand);
            store(out, new, base, 0);
        })
    };
    let (mut gpu, [add, multiply]) = (Gpu::open(), [Op::Add, Op::Mul].map(update));
    let loaded = gpu.load(&[
        Kernel { name: "add", ..kernel(&add) },
        Kernel { name: "a \"product\" ×", ..kernel(&multiply) },
    ]);
    let mut expected = Vec::from_iter(0..2 * u64::from(THREADS));
    let [address, operand] = [gpu.upload(&expected), gpu.upload(&[0])];
    for number in (3..300u64).step_by(2) {
        gpu.0.upload(operand, &number.to_le_bytes()).unwrap();
        for (kernel, grid) in [(0, [2, 1]), (1, [0, 1]), (1, [2, 1])] {
            gpu.0.launch(loaded[kernel], grid, &[address, operand]).unwrap();
        }
        expected.iter_mut().for_each(|it| *it = it.wrapping_add(number).wrapping_mul(number));
    }
    gpu.0.synchronize().unwrap();
    assert_eq!(gpu.download(address, expected.len()), expected);
}

#[test]
fn misuse_is_an_error_and_does_no_harm() {
    let Gpu(mut device) = Gpu::open();
    assert!(!device.properties().name.is_empty());
    let address = device.allocate(100).unwrap();
    assert_fails(device.allocate(u64::MAX), "bytes are too many for");
    assert_fails(device.upload(address + 1, &[0; 100]), "not within one allocation");
    assert_fails(device.download(address - 1, &mut [0]), "not within one allocation");
    assert_fails(device.download(u64::MAX, &mut [0; 2]), "not within one allocation");

    let code = compile(&[kernel(&function(&[], |_| {}))]);
    let entry = Entry { name: "kernel", threads: THREADS, shared: 0 };
    assert_fails(device.load(b".version 8.0\n.target sm_80\n", &[entry]), "not a SPIR-V module");
    for cut in [1, 4, 12] {
        assert_fails(device.load(&code[..code.len() - cut], &[entry]), "cut short");
    }
    assert_fails(device.load(&code, &[Entry { name: "kern", ..entry }]), "no kernel `kern`");
    assert_fails(device.load(&code, &[Entry { threads: 64, ..entry }]), "128 threads, not 64");
    assert_fails(
        device.load(&code, &[Entry { shared: 1 << 30, ..entry }]),
        "bytes of shared memory, but",
    );

    let loaded = device.load(&code, &[entry]).unwrap()[0];
    assert_fails(device.launch(bisel_device::Kernel(1), [1, 1], &[]), "has not loaded");
    assert_fails(device.launch(loaded, [1, 1], &[0; 17]), "at most 16 arguments");
    assert_fails(device.launch(loaded, [1, u32::MAX], &[]), "is beyond the device's");
    device.launch(loaded, [1, 1], &[]).unwrap();
    device.synchronize().unwrap();
}

/// Runs the test of that name again with these variables, and there opens the device.
fn assert_cannot_open(test: &str, variables: &[&str], path: &Path, cause: &str) {
    const IS_CHILD: &str = "BISEL_TEST_IS_CHILD";
    if env::var_os(IS_CHILD).is_some() {
        return assert_fails(bisel_device::open_vulkan().map(drop), cause);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", test])
        .env(IS_CHILD, "1")
        .envs(variables.iter().map(|name| (name, path)));
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

#[test]
fn without_a_loader() {
    // The search ends at a file that is no library.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-vulkan");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("libvulkan.so.1"), "").unwrap();
    assert_cannot_open(
        "device::without_a_loader",
        &["LD_LIBRARY_PATH"],
        &folder,
        "(Debian: libvulkan1)",
    );
}

#[test]
fn without_a_driver() {
    let (variables, missing) = (
        ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"],
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("none.json"),
    );
    assert_cannot_open(
        "device::without_a_driver",
        &variables,
        &missing,
        "(Debian: mesa-vulkan-drivers)",
    );
}
