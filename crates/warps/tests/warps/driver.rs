//! The CUDA device, with this crate's shared library in the place of the driver.

use crate::{HEADER, assemble, output};
use bisel_device::{Entry, open_cuda};
use std::env;
use std::path::Path;
use std::process::Command;

const IS_CHILD: &str = "BISEL_WARPS_TEST_CHILD";

/// The loader reads its path when a process starts, so the test runs again in a new one.
fn with_driver(library: &str, settings: &[(&str, &str)], test: impl FnOnce()) {
    if env::var_os(IS_CHILD).is_some() {
        return test();
    }
    let (program, folder) = (env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let library = program.with_file_name("").join(Path::new(library));
    assert!(library.exists(), "{library:?}");
    std::os::unix::fs::symlink(library, folder.path().join("libcuda.so.1")).unwrap();
    let mut command = Command::new(program);
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.env_remove("BISEL_WARPS_SM").env_remove("CUDA_VISIBLE_DEVICES");
    command.env(IS_CHILD, "1").env("LD_LIBRARY_PATH", folder.path()).envs(settings.iter().copied());
    assert!(String::from_utf8_lossy(&output(&mut command)).contains(" 1 passed"));
}

const STAND_IN: &str = "libbisel_warps.so";

/// Each block of the grid swaps the warps' words and adds to them, by way of the end of 100,000
/// bytes of shared memory.
const SWAP: &str = "
.extern .shared .align 16 .b8 words[];
.entry swap(.param .u64 data, .param .u64 addend) {
    .reg .b32 %t, %r, %s, %base; .reg .b64 %at;
    mov.u32 %t, %tid.x; mov.u32 %base, words; mov.u32 %r, %ctaid.y; mov.u32 %s, %ctaid.x;
    mad.lo.u32 %r, %r, 2, %s; mad.lo.u32 %r, %r, 64, %t;
    ld.param.u64 %at, [data]; mad.wide.u32 %at, %r, 4, %at;
    ld.global.u32 %r, [%at]; mad.lo.u32 %s, %t, 4, %base; st.shared.u32 [%s+99744], %r;
    bar.sync 0;
    xor.b32 %t, %t, 32; mad.lo.u32 %s, %t, 4, %base; ld.shared.u32 %r, [%s+99744];
    ld.param.u32 %s, [addend]; add.u32 %r, %r, %s; st.global.u32 [%at], %r;
}";
const ENTRY: Entry = Entry { name: "swap", threads: 64, shared: 100_000 };

fn bytes(words: impl Iterator<Item = u32>) -> Vec<u8> {
    words.flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_kernel_runs() {
    with_driver(STAND_IN, &[("BISEL_WARPS_SM", "90")], || {
        let (mut device, ptx) = (open_cuda().unwrap(), format!("{HEADER}{SWAP}"));
        assemble(&ptx);
        assert_eq!(device.properties().capability, 90);
        assert_eq!(device.properties().name, "Bisel's PTX interpreter");
        let kernel = device.load(ptx.as_bytes(), &[ENTRY]).unwrap()[0];
        let (data, mut found) = (device.allocate(4 * 384).unwrap(), vec![0; 4 * 383]);
        assert!(data % 256 == 0 && device.allocate(0).is_ok());
        device.upload(data, &bytes(0..384)).unwrap();
        device.launch(kernel, [2, 3], &[data, 1000]).unwrap();
        device.launch(kernel, [0, 3], &[data, 1000]).unwrap();
        device.synchronize().unwrap();
        device.download(data + 4, &mut found).unwrap();
        assert_eq!(found, bytes((1..384).map(|word| (word ^ 32) + 1000)));
    });
}

#[test]
fn errors_name_their_causes() {
    with_driver(STAND_IN, &[], || {
        let (mut device, ptx) = (open_cuda().unwrap(), format!("{HEADER}{SWAP}"));
        for (ptx, entry, expected) in [
            (
                ptx.replace("xor", "nor"),
                ENTRY,
                "JIT compilation failed (CUDA error 218)\nline 13, `nor.b32",
            ),
            (ptx.replace("sm_80", "sm_90"), ENTRY, "the device is sm_80"),
            (ptx.clone(), Entry { name: "other", ..ENTRY }, "cannot find the kernel `other`"),
            (
                ptx.clone(),
                Entry { shared: 200_000, ..ENTRY },
                "needs 200000 bytes of shared memory",
            ),
        ] {
            let error = device.load(ptx.as_bytes(), &[entry]).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
        assert!(device.allocate(1 << 40).unwrap_err().contains("out of memory"));
        let data = device.allocate(256).unwrap();
        assert!(device.upload(data + 1, &[0; 256]).unwrap_err().contains("out of bounds"));

        let kernel = device.load(ptx.replace("bar.sync 0;", "").as_bytes(), &[ENTRY]).unwrap()[0];
        let report = device.launch(kernel, [1, 1], &[data, 0]).unwrap_err();
        assert!(report.contains("line 13") && report.contains("thread 0 reads"), "{report}");
        assert!(device.synchronize().unwrap_err().contains("thread 0 reads"));
        drop(device);
        assert_eq!(open_cuda().unwrap().synchronize(), Ok(()));
    });
}

fn refuses_to_open(library: &str, settings: &[(&str, &str)], expected: &str) {
    with_driver(library, settings, || {
        let error = open_cuda().err().unwrap();
        assert!(error.contains(expected), "{error}");
    });
}

#[test]
fn a_driver_that_does_not_load() {
    refuses_to_open(
        concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"),
        &[],
        "cannot load CUDA's driver",
    );
}

#[test]
fn no_device() {
    refuses_to_open(STAND_IN, &[("CUDA_VISIBLE_DEVICES", "")], "finds no GPU");
}

#[test]
fn an_old_device() {
    refuses_to_open(STAND_IN, &[("BISEL_WARPS_SM", "75")], "capability 7.5, and Bisel needs 8.0");
}
